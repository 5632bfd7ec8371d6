"""The valid choices for a form, given a dataset."""

from typing import TYPE_CHECKING, Any

from fiftyone_fairness.core.records import MASKS
from fiftyone_fairness.loaders.presets import PRESETS

if TYPE_CHECKING:
    from fiftyone_fairness.store.private import Samples

PRESET_NAMES = tuple(PRESETS)
SUGGESTED_DETECTORS = ("yolo11n.pt", "yolo11n-seg.pt", "yolov5mu.pt", "hf:facebook/detr-resnet-50")


def people_fields(samples: "Samples") -> list[str]:
    """Fields of boxes that no model is known to have written."""
    from fiftyone_fairness.store import schema

    return _truth_fields(samples, schema.DETECTIONS, schema.DETECTION)


def truth_fields(samples: "Samples") -> list[str]:
    from fiftyone_fairness.store import schema

    return _truth_fields(samples, schema.DETECTIONS, schema.DETECTION, schema.CLASSIFICATION)


def _truth_fields(samples: "Samples", *kinds: str) -> list[str]:
    from fiftyone_fairness.store import schema

    return [
        name for name in schema.fields_of(samples, *kinds) if name != MASKS and not schema.provenance(samples, name)
    ]


def prediction_fields(samples: "Samples", gt_field: str) -> list[str]:
    from fiftyone_fairness.store import schema

    return schema.prediction_fields(samples, gt_field)


def attributes(samples: "Samples", gt_field: str) -> list[str]:
    """The declared attributes of the people and of their samples."""
    from fiftyone_fairness.evaluators.people import could_describe_people
    from fiftyone_fairness.store import schema

    names = dict.fromkeys([*schema.label_attributes(samples, gt_field), *schema.sample_attributes(samples)])
    outputs = {gt_field, *schema.model_outputs(samples, gt_field)}
    return [name for name in names if name not in outputs and could_describe_people(name)]


def has_masks(samples: "Samples", field: str) -> bool:
    from fiftyone_fairness.store import schema, writing

    paths = [f"{field}.detections.{key}" for key in ("mask", "mask_path")]
    return schema.kind_of(samples, field) == schema.DETECTIONS and any(
        writing.in_use(samples, p, among=200) for p in paths
    )


def predicted_labels(samples: "Samples", field: str) -> list[str]:
    """The labels that a field of detections can hold; none for any other field."""
    from fiftyone_fairness.store import schema

    if schema.kind_of(samples, field) != schema.DETECTIONS:
        return []
    recorded = (schema.provenance(samples, field) or {}).get("classes")
    return recorded or samples.limit(2000).distinct(f"{field}.detections.label")


def classes(samples: "Samples", field: str) -> list[str]:
    from fiftyone_fairness.store import schema

    return schema.classes(samples, field)


def detectors() -> list[str]:
    from fiftyone_fairness.store import zoo

    return [*SUGGESTED_DETECTORS, *zoo.names()]


def dataset_names() -> list[str]:
    from fiftyone_fairness.store import datasets

    return datasets.names()


def audits(samples: "Samples") -> dict[str, dict[str, Any]]:
    """The task of each stored audit, when it was saved, and a version that changes with every save."""
    from fiftyone_fairness.store import runs

    return {
        key: {"task": run.record["parameters"]["task"], "sequence": run.sequence, "version": run.run_key}
        for key, run in runs.current(samples).items()
    }
