"""What a dataset's fields hold."""

import fiftyone as fo

from fiftyone_fairness.core import fields
from fiftyone_fairness.core.dataset_scenes import CAMERA
from fiftyone_fairness.core.fields import CLASSIFICATION, DETECTION, DETECTIONS, FRAMES, VALUE, Fields
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private
from fiftyone_fairness.store.datasets import INFO_KEY
from fiftyone_fairness.store.private import Samples

TAGS = "tags"
"""The attribute that holds a sample's tags."""
LABEL_BUILTINS = {
    "id", "_id", "_cls", "tags", "label", "bounding_box", "mask", "mask_path", "mask_overflow", "confidence", "index",
    "attributes", "instance", "logits",
}  # fmt: skip

_KINDS = {
    fo.Detections: DETECTIONS,
    fo.Detection: DETECTION,
    fo.Classification: CLASSIFICATION,
    fo.Polylines: fields.POLYLINES,
    fo.Keypoints: fields.KEYPOINTS,
    fo.Classifications: fields.CLASSIFICATIONS,
    fo.Regression: fields.REGRESSION,
    fo.Segmentation: fields.SEGMENTATION,
    fo.Heatmap: fields.HEATMAP,
}
_SCALARS = (fo.StringField, fo.IntField, fo.BooleanField, fo.FloatField)
_SAMPLE_BUILTINS = {"id", "filepath", "tags", "metadata", "created_at", "last_modified_at", "sample_id"}
_EVALUATION_SUFFIXES = ("", "_id", "_iou", "_tp", "_fp", "_fn")


def check_samples(samples: object) -> None:
    if not isinstance(samples, fo.Dataset | fo.DatasetView):
        raise FairnessError(f"Expected a FiftyOne dataset or view, but got {type(samples).__name__}. Load one first.")
    if private.root(samples).deleted:
        raise FairnessError("That dataset has been deleted or replaced. Load it again.")


def describe(samples: Samples) -> Fields:
    """Everything that choosing a task and reading its inputs need to know of the fields."""
    declared = _declared(samples)
    dataset = private.root(samples)
    names = tuple(path for path in declared if "." not in path and path not in _SAMPLE_BUILTINS)
    kinds = {path: kind for path, field in declared.items() if (kind := _kind(path, field))}
    sample_attributes = {name: path for name in names if (path := _value_path(name, declared[name], kinds.get(name)))}
    sample_attributes[TAGS] = TAGS
    frame_fields = _frame_fields(samples)
    frame_attributes = {
        name.removeprefix(FRAMES): path
        for name in frame_fields
        if (path := _value_path(name, declared[name], kinds.get(name)))
    }
    names += frame_fields
    if dataset.group_field is not None:
        sample_attributes.setdefault(CAMERA, f"{dataset.group_field}.name")
    return Fields(
        names=names,
        paths=frozenset(declared),
        kinds=kinds,
        sample_attributes=sample_attributes,
        label_attributes={
            name: _attributes_in(declared, fields.label_path(name, kind)) for name, kind in kinds.items()
        },
        fractions=frozenset(path for path, field in declared.items() if isinstance(field, fo.FloatField)),
        written_by_models=frozenset(path for path, info in private.field_infos(dataset).items() if info.get(INFO_KEY)),
        evaluation_results=frozenset(
            key + suffix for key in dataset.list_evaluations() for suffix in _EVALUATION_SUFFIXES
        ),
        group_field=dataset.group_field,
        frame_fields=frozenset(frame_fields),
        frame_attributes=frame_attributes,
        unsupported={name: _type_name(declared[name]) for name in names if name not in kinds},
    )


def kind_of(samples: Samples, field: str) -> str | None:
    """Which of the kinds of `core/fields.py` one field is, if any."""
    return _kind(field, samples.get_field(field)) if isinstance(field, str) and field else None


def fields_of(samples: Samples, *kinds: str) -> list[str]:
    return describe(samples).of_kinds(*kinds)


def label_path(samples: Samples, field: str) -> str:
    """Where a field's labels are."""
    return fields.label_path(field, kind_of(samples, field))


def label_attributes(samples: Samples, field: str) -> tuple[str, ...]:
    """The declared attributes of a field's labels."""
    return _attributes_in(_declared(samples), label_path(samples, field))


def vector_fields(samples: Samples) -> list[str]:
    declared = samples.get_field_schema()
    return [name for name, field in declared.items() if isinstance(field, fo.VectorField | fo.ArrayField)]


def classes(samples: Samples, field: str) -> list[str]:
    """The class names of a ground-truth field: as the dataset lists them, else those that occur in it."""
    dataset = private.root(samples)
    listed = dataset.classes.get(field) or dataset.default_classes
    kind = kind_of(dataset, field)
    if listed or kind is None:
        return list(listed)
    path = fields.label_path(field, kind)
    paths = [path] if kind == VALUE else [f"{path}.label", f"{path}.class2"]
    of_frames = private.is_frame_path(dataset, field)
    collection = private.frame_collection(dataset) if of_frames else private.sample_collection(dataset)
    names = (name for path in paths for name in collection.distinct(path.removeprefix(FRAMES) if of_frames else path))
    return sorted({str(name) for name in names if name is not None})


def _declared(samples: Samples) -> dict[str, fo.Field]:
    """Every field by its path, with those of a video's frames."""
    of_frames = samples.get_frame_field_schema(flat=True) or {}
    return {**samples.get_field_schema(flat=True), **{FRAMES + path: field for path, field in of_frames.items()}}


def _frame_fields(samples: Samples) -> tuple[str, ...]:
    return tuple(FRAMES + name for name in samples.get_frame_field_schema() or () if name not in _SAMPLE_BUILTINS)


def _type_name(field: fo.Field) -> str:
    return field.document_type.__name__ if isinstance(field, fo.EmbeddedDocumentField) else type(field).__name__


def _kind(path: str, field: fo.Field | None) -> str | None:
    if isinstance(field, fo.EmbeddedDocumentField):
        return _KINDS.get(field.document_type)
    return VALUE if isinstance(field, _SCALARS) and ".detections." not in path else None


def _value_path(name: str, field: fo.Field, kind: str | None) -> str | None:
    """Where a sample field's value is, if it could be an attribute."""
    if kind == CLASSIFICATION:
        return f"{name}.label"
    is_flat_list = isinstance(field, fo.ListField) and isinstance(field.field, _SCALARS)
    return name if kind == VALUE or is_flat_list else None


def _attributes_in(declared: dict[str, fo.Field], label_path: str) -> tuple[str, ...]:
    children = (path.rpartition(".") for path in declared)
    return tuple(name for parent, _, name in children if parent == label_path and name not in LABEL_BUILTINS)
