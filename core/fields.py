"""What a dataset's fields hold, as a plain value. The store describes them once, and the tasks choose from that."""

from dataclasses import dataclass, field

from fiftyone_fairness.core.records import MASKS
from fiftyone_fairness.errors import FairnessError, no_such

DETECTIONS, DETECTION, CLASSIFICATION, VALUE = "detections", "detection", "classification", "value"
POLYLINES, KEYPOINTS, CLASSIFICATIONS, REGRESSION = "polylines", "keypoints", "classifications", "regression"
SEGMENTATION, HEATMAP = "segmentation", "heatmap"
WHOLE_MASKS = (SEGMENTATION, HEATMAP)
"""Kinds that hold one mask of the whole image: of classes, or a soft matte."""
FRAMES = "frames."
"""What the name of a field of a video's frames starts with."""
LISTS = (DETECTIONS, POLYLINES, KEYPOINTS)
"""Kinds that hold any number of objects in an image, in a list of the kind's name."""
BOXES = (DETECTIONS, DETECTION)
OBJECTS = (DETECTION, *LISTS)
OF_SAMPLES = (VALUE, CLASSIFICATIONS)
"""Kinds whose rows are known by their sample's id."""

_PREDICTIONS_FOR = {
    DETECTIONS: (DETECTIONS, POLYLINES, KEYPOINTS, CLASSIFICATION, *WHOLE_MASKS),
    DETECTION: (DETECTIONS, CLASSIFICATION, *WHOLE_MASKS),
    POLYLINES: (POLYLINES, DETECTIONS),
    KEYPOINTS: (KEYPOINTS, DETECTIONS),
    CLASSIFICATIONS: (CLASSIFICATIONS,),
    REGRESSION: (REGRESSION,),
    SEGMENTATION: WHOLE_MASKS,
    HEATMAP: WHOLE_MASKS,
}


@dataclass(frozen=True)
class Kinds:
    """The kinds of a ground truth and of its predictions. `prediction` is None for an attribute of the people.

    Attributes:
        of_frames: whether the images are frames of videos, and know their place in them.
    """

    truth: str
    prediction: str | None
    of_frames: bool = False

    def __contains__(self, kind: str) -> bool:
        return kind in (self.truth, self.prediction)

    @property
    def both_objects(self) -> bool:
        return self.truth in OBJECTS and self.prediction in OBJECTS


@dataclass(frozen=True)
class Fields:
    """A dataset's declared fields. Paths are such as "site" or "ground_truth.detections.hair".

    Attributes:
        names: the sample's fields, in order, and then those of a video's frames, such as "frames.pred".
        paths: every declared path.
        kinds: by path, for those of a kind above.
        sample_attributes: the sample fields that could be attributes, and the path of each one's value.
        label_attributes: by field, the attributes that are declared on its labels.
        fractions: the paths that hold floating-point numbers.
        written_by_models: the paths whose provenance this package recorded.
        evaluation_results: the names under which FiftyOne's own evaluations wrote their results.
        group_field: in a grouped dataset, the field that names each sample's group and slice.
        frame_fields: those of the names that belong to a video's frames.
        frame_attributes: as `sample_attributes`, of a video's frames. Their names are without "frames.".
        unsupported: by name, the type of each field that no task takes.
    """

    names: tuple[str, ...]
    paths: frozenset[str]
    kinds: dict[str, str]
    sample_attributes: dict[str, str]
    label_attributes: dict[str, tuple[str, ...]]
    fractions: frozenset[str]
    written_by_models: frozenset[str]
    evaluation_results: frozenset[str]
    group_field: str | None
    frame_fields: frozenset[str] = frozenset()
    frame_attributes: dict[str, str] = field(default_factory=dict)
    unsupported: dict[str, str] = field(default_factory=dict)

    def kind_of(self, field: object) -> str | None:
        return self.kinds.get(field) if isinstance(field, str) else None

    def require_kind(self, field: str, role: str) -> str:
        kind = self.kind_of(field)
        if kind is None:
            self.refuse_unsupported(field)
            raise no_such(f"{role} field", field, self.of_kinds(*self.kinds.values()))
        return kind

    def refuse_unsupported(self, name: object) -> None:
        if isinstance(name, str) and name in self.unsupported:
            raise FairnessError(
                f"{name} is a field of the type {self.unsupported[name]}, which no task supports. They take "
                "Detections, Polylines, Keypoints, Classification, Classifications, Regression, Segmentation, Heatmap "
                "and plain values. For any other, pass a function of your own as `task`."
            )

    def is_of_frames(self, path: object) -> bool:
        return isinstance(path, str) and ".".join(path.split(".")[:2]) in self.frame_fields

    def attributes_beside(self, gt_field: str) -> dict[str, str]:
        """The fields that could describe the images of a ground truth. A frame's go before its video's."""
        return self.sample_attributes | self.frame_attributes if self.is_of_frames(gt_field) else self.sample_attributes

    def of_kinds(self, *kinds: str) -> list[str]:
        return [name for name in self.names if name != "filepath" and self.kind_of(name) in kinds]

    def label_path(self, field: str) -> str:
        return label_path(field, self.kind_of(field))

    def model_outputs(self, gt_field: str) -> set[str]:
        """Names of sample fields and label attributes that a model or an evaluation wrote. They describe nobody."""
        prefix = self.label_path(gt_field) + "."
        return {
            path.removeprefix(prefix).removeprefix(FRAMES) for path in self.written_by_models
        } | self.evaluation_results

    def predictions_for(self, gt_field: str) -> list[str]:
        """What could be evaluated against this ground truth: label fields, and what models wrote onto the people."""
        kind = self.kind_of(gt_field)
        names = self.of_kinds(*_PREDICTIONS_FOR.get(kind or "", (CLASSIFICATION, CLASSIFICATIONS, REGRESSION)))
        if kind in (VALUE, CLASSIFICATION, REGRESSION):
            names += [name for name in self.of_kinds(VALUE) if name in self.fractions]
        names = [name for name in names if name not in (gt_field, MASKS)]
        names = [name for name in names if self.is_of_frames(name) == self.is_of_frames(gt_field)]
        of_people = self.label_attributes.get(gt_field, ())
        for name in of_people:
            if f"{self.label_path(gt_field)}.{name}" in self.written_by_models or f"{name}_confidence" in of_people:
                names.append(name)
        return names


def label_path(field: str, kind: str | None) -> str:
    """Where a field's labels are."""
    return f"{field}.{kind}" if kind in (*LISTS, CLASSIFICATIONS) else field
