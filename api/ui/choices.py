"""The valid choices for a form, given a dataset."""

import re
from dataclasses import dataclass, replace
from typing import Any

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api import workflows as workflow_tools
from fiftyone_fairness.api.datasets import targets
from fiftyone_fairness.api.ui import audit_cache
from fiftyone_fairness.core import fields, output_files
from fiftyone_fairness.core.dataset_scenes import FRAME_NUMBER
from fiftyone_fairness.core.fields import Fields
from fiftyone_fairness.core.records import MASKS
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.evaluators import options as kinds
from fiftyone_fairness.evaluators.options import Option
from fiftyone_fairness.evaluators.shared.labels import PERSON_WORDS
from fiftyone_fairness.evaluators.shared.labels import key as label_key
from fiftyone_fairness.evaluators.shared.people import could_describe_people
from fiftyone_fairness.evaluators.task import Task
from fiftyone_fairness.loaders.presets import PRESETS
from fiftyone_fairness.store import datasets, provenance, runs, schema, views, writing, zoo
from fiftyone_fairness.store.private import Samples

PRESET_NAMES = tuple(PRESETS)
SUGGESTED_DETECTORS = (
    "yolo11n.pt",
    "yolo11n-seg.pt",
    "yolov5mu.pt",
    "hf:facebook/detr-resnet-50",
    "hf:google/owlvit-base-patch32",
)
_LABEL_KINDS = (*fields.OBJECTS, fields.CLASSIFICATION, fields.CLASSIFICATIONS, fields.REGRESSION, *fields.WHOLE_MASKS)
_NAME_OF_AN_OUTPUT = re.compile(r"pred|score|prob|conf|logit|estimat|output|model|guess|_hat$", re.IGNORECASE)
_NAME_OF_A_TRUTH = re.compile(r"truth|true|\bgt\b|^gt_|_gt$", re.IGNORECASE)
# A form is drawn anew at every keystroke, so it looks at the first samples only.
_SAMPLES_FOR_MASKS, _SAMPLES_FOR_LABELS, _VIDEOS_FOR_LABELS = 200, 2000, 5


@dataclass(frozen=True)
class Offer:
    """An option as a form offers it, with the values that the dataset suggests for it."""

    option: Option
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class FieldInUse:
    """A field that holds values, with the model that they are recorded to come from."""

    path: str
    model: str | None = None
    imported: bool = False


def offers(samples: Samples, gt_field: str, pred_field: str, declared: list[Option]) -> list[Offer]:
    """Those of a task's options that can apply to these fields."""
    candidates = (_offer(samples, gt_field, pred_field, option) for option in declared)
    return [offer for offer in candidates if offer is not None]


def people_fields(samples: Samples) -> list[str]:
    """Fields of boxes that no model is known to have written."""
    return _truths(schema.describe(samples), *fields.BOXES)


def truth_fields(samples: Samples) -> list[str]:
    return _truths(schema.describe(samples), *_LABEL_KINDS)


def truths_to_evaluate(samples: Samples) -> list[str]:
    """The label fields, and then the plain fields for which there is a prediction."""
    described = schema.describe(samples)
    plain = [name for name in _truths(described, fields.VALUE) if described.predictions_for(name)]
    return _truths(described, *_LABEL_KINDS) + [name for name in plain if name != fields.FRAMES + FRAME_NUMBER]


def to_evaluate(samples: Samples, gt_field: str | None) -> list[str]:
    """The prediction fields, and the people's fractions, which may be scores or estimates."""
    if gt_field is None:
        return []
    described = schema.describe(samples)
    names = described.predictions_for(gt_field)
    if gt_field in _truths(described, *fields.BOXES):
        for name in described.label_attributes[gt_field]:
            if _could_be_attribute(described, gt_field, name) and _is_fraction(described, gt_field, name):
                names.append(name)
    return list(dict.fromkeys(names))


def known_predictions(samples: Samples, gt_field: str | None) -> list[str]:
    """Those of `to_evaluate` that show signs of a model. People's ages, or a second set of drawn boxes, show none."""
    names = to_evaluate(samples, gt_field)
    described = schema.describe(samples)
    if gt_field is None:
        return []
    predictions = described.predictions_for(gt_field)
    return [name for name in names if name in predictions and not _looks_annotated(samples, described, name)]


def tasks(samples: Samples, gt_field: str, pred_field: str) -> list[Task]:
    """The built-in tasks that fit, the usual one first."""
    described = schema.describe(samples)
    return targets.fitting_tasks(described, targets.find(samples, described, gt_field, pred_field))


def workflows() -> list[str]:
    return list(workflow_tools.known())


def all_fields(samples: Samples) -> list[str]:
    return [*schema.describe(samples).names, "filepath"]


def has_videos(samples: Samples) -> bool:
    return bool(schema.describe(samples).frame_fields)


def has_frames(samples: Samples) -> bool:
    """Whether the samples are videos, or images that are the frames of some."""
    return has_videos(samples) or samples.has_field(FRAME_NUMBER)


def vector_fields(samples: Samples) -> list[str]:
    return schema.vector_fields(samples)


def saved_views(samples: Samples) -> list[str]:
    return views.saved_names(samples)


def groups(samples: Samples) -> dict[str, dict[str, Any]]:
    """Everyone, and each value of each attribute of the newest audit, by name."""
    stored = runs.current(samples)
    if not stored:
        return {}
    audit = audit_cache.open_audit(samples, max(stored, key=lambda key: stored[key].sequence))
    names = [*audit.attributes, *audit.derived_attributes]
    singles = [{name: value} for name in names for value in audit.values(name)]
    return {wording.label(group): group for group in ({}, *singles)}


def prediction_fields(samples: Samples, gt_field: str) -> list[str]:
    return known_predictions(samples, gt_field)


def attributes(samples: Samples, gt_field: str) -> list[str]:
    """The declared attributes of the people and of their samples."""
    described = schema.describe(samples)
    names = dict.fromkeys([*described.label_attributes.get(gt_field, ()), *described.attributes_beside(gt_field)])
    outputs = {gt_field.removeprefix(fields.FRAMES), *described.model_outputs(gt_field)}
    return [name for name in names if name not in outputs and _could_be_attribute(described, gt_field, name)]


def field_in_use(samples: Samples, name: str, gt_field: str) -> FieldInUse | None:
    """The field of the samples, or else the attribute of the people, that has this name and holds values."""
    described = schema.describe(samples)
    for path in (name, fields.FRAMES + name.removeprefix(fields.FRAMES), f"{described.label_path(gt_field)}.{name}"):
        if path in described.paths and writing.in_use(samples, path):
            recorded = provenance.read(samples, path)
            return FieldInUse(path) if recorded is None else FieldInUse(path, recorded.model, recorded.imported)
    return None


def file_exists(path: str) -> bool:
    """Whether writing to this path would replace a file."""
    try:
        return output_files.target(path).is_file()
    except (FairnessError, OSError):
        return False  # the writing says what is wrong with the path


def has_masks(samples: Samples, field: str) -> bool:
    if schema.kind_of(samples, field) != fields.DETECTIONS:
        return False
    paths = [f"{field}.detections.{key}" for key in ("mask", "mask_path")]
    return any(writing.in_use(samples, path, among=_SAMPLES_FOR_MASKS) for path in paths)


def predicted_labels(samples: Samples, field: str) -> list[str]:
    """The labels that a field of detections can hold; none for any other field."""
    if schema.kind_of(samples, field) != fields.DETECTIONS:
        return []
    recorded = provenance.read(samples, field)
    if recorded is not None and recorded.classes:
        return list(recorded.classes)
    n_samples = _VIDEOS_FOR_LABELS if field.startswith(fields.FRAMES) else _SAMPLES_FOR_LABELS
    media_type = "video" if field.startswith(fields.FRAMES) else None
    return views.every_slice(samples, media_type).limit(n_samples).distinct(f"{field}.detections.label")


def classes(samples: Samples, field: str) -> list[str]:
    return schema.classes(samples, field)


def detectors() -> list[str]:
    return [*SUGGESTED_DETECTORS, *zoo.names()]


def dataset_names() -> list[str]:
    return datasets.names()


def audits(samples: Samples) -> dict[str, dict[str, Any]]:
    """The task of each stored audit, when it was saved, and a version that changes with every save."""
    return {
        key: {"task": Record.from_json(run.record).task, "sequence": run.sequence, "version": run.run_key}
        for key, run in runs.current(samples).items()
    }


def _offer(samples: Samples, gt_field: str, pred_field: str, option: Option) -> Offer | None:
    if option.offers == kinds.IF_MASKS:
        return Offer(option) if has_masks(samples, pred_field) else None
    if option.offers == kinds.ATTRIBUTES:
        return Offer(option, tuple(attributes(samples, gt_field))) if gt_field in people_fields(samples) else None
    if option.offers == kinds.TRUE_CLASSES:
        return Offer(option, tuple(classes(samples, gt_field)))
    if option.offers == kinds.PREDICTED_LABELS:
        labels = predicted_labels(samples, pred_field)
        if labels and not any(label_key(label) in PERSON_WORDS for label in labels):
            # The default would then find nobody, so the option must not hide behind "More options".
            option = replace(option, usual=True)
        return Offer(option, tuple(labels))
    return Offer(option)


def _looks_annotated(samples: Samples, described: Fields, name: str) -> bool:
    """Whether this field has no recorded model, no confidences, and no name such as a model's output has."""
    if name not in described.names or name in described.written_by_models:
        return False
    kind = described.kind_of(name)
    # A predicted number or class often has no confidence, and then only its name tells it from a true one.
    if kind not in fields.OBJECTS and _NAME_OF_AN_OUTPUT.search(name):
        return False
    if kind in fields.WHOLE_MASKS:
        return bool(_NAME_OF_A_TRUTH.search(name))
    if kind == fields.VALUE:
        return True
    return not writing.in_use(samples, f"{described.label_path(name)}.confidence", among=_SAMPLES_FOR_LABELS)


def _truths(described: Fields, *of_kinds: str) -> list[str]:
    names = described.of_kinds(*of_kinds)
    return [name for name in names if name != MASKS and name not in described.written_by_models]


def _is_fraction(described: Fields, gt_field: str, name: str) -> bool:
    return f"{described.label_path(gt_field)}.{name}" in described.fractions


def _could_be_attribute(described: Fields, gt_field: str, name: str) -> bool:
    is_cocos_area = name == "area" and _is_fraction(described, gt_field, name)
    return could_describe_people(name) and not is_cocos_area
