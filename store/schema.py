"""What a dataset's fields hold, and which model wrote them."""

import json
from typing import Any

import fiftyone as fo

from fiftyone_fairness.core.records import MASKS
from fiftyone_fairness.errors import FairnessError, no_such
from fiftyone_fairness.store import private
from fiftyone_fairness.store.datasets import INFO_KEY
from fiftyone_fairness.store.private import Samples

DETECTIONS, DETECTION, CLASSIFICATION, VALUE = "detections", "detection", "classification", "value"
POLYLINES, KEYPOINTS, CLASSIFICATIONS, REGRESSION = "polylines", "keypoints", "classifications", "regression"
LISTS = (DETECTIONS, POLYLINES, KEYPOINTS)
"""Kinds that hold any number of objects in an image, in a list of the kind's name."""
OBJECTS = (DETECTION, *LISTS)
OF_SAMPLES = (VALUE, CLASSIFICATIONS)
"""Kinds whose rows are known by their sample's id."""
_KINDS = {
    fo.Detections: DETECTIONS,
    fo.Detection: DETECTION,
    fo.Classification: CLASSIFICATION,
    fo.Polylines: POLYLINES,
    fo.Keypoints: KEYPOINTS,
    fo.Classifications: CLASSIFICATIONS,
    fo.Regression: REGRESSION,
}
_FITTING = {
    DETECTIONS: (DETECTIONS, POLYLINES, KEYPOINTS, CLASSIFICATION),
    DETECTION: (DETECTIONS, CLASSIFICATION),
    POLYLINES: (POLYLINES, DETECTIONS),
    KEYPOINTS: (KEYPOINTS, DETECTIONS),
    CLASSIFICATIONS: (CLASSIFICATIONS,),
    REGRESSION: (REGRESSION,),
}
_SCALARS = (fo.StringField, fo.IntField, fo.BooleanField, fo.FloatField)
_SAMPLE_BUILTINS = {"id", "filepath", "tags", "metadata", "created_at", "last_modified_at", "sample_id"}
LABEL_BUILTINS = {
    "id", "_id", "_cls", "tags", "label", "bounding_box", "mask", "mask_path", "mask_overflow", "confidence", "index",
    "attributes", "instance", "logits",
}  # fmt: skip


def check_samples(samples: object) -> None:
    if not isinstance(samples, fo.Dataset | fo.DatasetView):
        raise FairnessError(f"Expected a FiftyOne dataset or view, but got {type(samples).__name__}. Load one first.")
    if private.root(samples).deleted:
        raise FairnessError("That dataset has been deleted or replaced. Load it again.")


def kind_of(samples: Samples, field: str) -> str | None:
    """Which of the kinds above a field is, if any."""
    declared = samples.get_field(field) if isinstance(field, str) and field else None
    if isinstance(declared, fo.EmbeddedDocumentField):
        return _KINDS.get(declared.document_type)
    return VALUE if isinstance(declared, _SCALARS) and ".detections." not in field else None


def require_kind(samples: Samples, field: str, role: str) -> str:
    kind = kind_of(samples, field)
    if kind is None:
        raise no_such(f"{role} field", field, fields_of(samples, *_KINDS.values(), VALUE))
    return kind


def fields_of(samples: Samples, *kinds: str) -> list[str]:
    return [
        name for name in samples.get_field_schema() if name not in _SAMPLE_BUILTINS and kind_of(samples, name) in kinds
    ]


def label_path(samples: Samples, field: str) -> str:
    """Where a field's labels are."""
    kind = kind_of(samples, field)
    return f"{field}.{kind}" if kind in (*LISTS, CLASSIFICATIONS) else field


def exists(samples: Samples, path: object) -> bool:
    return isinstance(path, str) and bool(path) and samples.get_field(path) is not None


def holds_fractions(samples: Samples, path: str) -> bool:
    return isinstance(samples.get_field(path), fo.FloatField)


def label_attributes(samples: Samples, field: str) -> dict[str, fo.Field]:
    """The declared attributes of a field's labels."""
    prefix = label_path(samples, field) + "."
    schema = samples.get_field_schema(flat=True)
    own = {path.removeprefix(prefix): declared for path, declared in schema.items() if path.startswith(prefix)}
    return {name: declared for name, declared in own.items() if "." not in name and name not in LABEL_BUILTINS}


def sample_attributes(samples: Samples) -> dict[str, str]:
    """The sample fields that could be attributes, and the path of each one's value."""
    paths = {}
    for name, declared in samples.get_field_schema().items():
        if name not in _SAMPLE_BUILTINS:
            if isinstance(declared, _SCALARS) or (
                isinstance(declared, fo.ListField) and isinstance(declared.field, _SCALARS)
            ):
                paths[name] = name
            elif kind_of(samples, name) == CLASSIFICATION:
                paths[name] = f"{name}.label"
    return paths


def model_outputs(samples: Samples, gt_field: str) -> set[str]:
    """Names of sample fields and label attributes that a model or an evaluation wrote. They describe nobody."""
    dataset = private.root(samples)
    names = {name for name, declared in dataset.get_field_schema().items() if _recorded(declared)}
    names |= {name for name, declared in label_attributes(dataset, gt_field).items() if _recorded(declared)}
    for key in dataset.list_evaluations():
        names |= {key, *(f"{key}_{suffix}" for suffix in ("id", "iou", "tp", "fp", "fn"))}
    return names


def prediction_fields(samples: Samples, gt_field: str) -> list[str]:
    """What could be evaluated against this ground truth: label fields, and what models wrote onto the people."""
    kind = kind_of(samples, gt_field)
    fields = fields_of(samples, *_FITTING.get(kind or "", (CLASSIFICATION, CLASSIFICATIONS, REGRESSION)))
    if kind in (VALUE, CLASSIFICATION, REGRESSION):
        fields += [name for name in fields_of(samples, VALUE) if holds_fractions(samples, name)]
    fields = [name for name in fields if name not in (gt_field, MASKS)]
    own = label_attributes(samples, gt_field)
    return fields + [name for name, declared in own.items() if _recorded(declared) or f"{name}_confidence" in own]


def classes(samples: Samples, field: str) -> list[str]:
    """The class names of a ground-truth field: as the dataset lists them, else those that occur in it."""
    dataset = private.root(samples)
    listed = dataset.classes.get(field) or dataset.default_classes
    if listed or kind_of(dataset, field) is None:
        return list(listed)
    path = label_path(dataset, field)
    paths = [path] if kind_of(dataset, field) == VALUE else [f"{path}.label", f"{path}.class2"]
    return sorted({str(name) for path in paths for name in dataset.distinct(path)})


def provenance(samples: Samples, path: str) -> dict[str, Any] | None:
    """The model and settings that wrote a field, if this package did."""
    recorded = _recorded(private.root(samples).get_field(path))
    return json.loads(recorded) if recorded else None


def record_provenance(samples: Samples, path: str, record: dict[str, Any]) -> None:
    declared = private.root(samples).get_field(path)
    declared.info = {**(declared.info or {}), INFO_KEY: json.dumps(record)}
    declared.description = f"Predictions of {record['model']}"
    declared.save()


def _recorded(declared: fo.Field | None) -> str | None:
    return (declared.info or {}).get(INFO_KEY) if declared is not None else None
