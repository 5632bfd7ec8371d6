"""Keypoints: person detection with COCO's object keypoint similarity (OKS) in the place of IoU."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.evidence.matches import OKS
from fiftyone_fairness.analysis.metrics import FPPI, Metric
from fiftyone_fairness.core import fields
from fiftyone_fairness.core.boxes import Overlap
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.core.measured import MeasuredOverlaps, pairs_in_images
from fiftyone_fairness.core.values import is_number
from fiftyone_fairness.errors import FairnessError, warn
from fiftyone_fairness.evaluators import options as kinds
from fiftyone_fairness.evaluators.options import Options, option
from fiftyone_fairness.evaluators.shared import labels, person_matches
from fiftyone_fairness.evaluators.shared.person_matches import MatchProblem, Settings
from fiftyone_fairness.evaluators.shared.rows import SceneRows
from fiftyone_fairness.evaluators.task import OnDatasets, Task, TaskScores

COCO_SIGMAS = tuple(sigma / 1000 for sigma in (26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89))
METRICS = (
    Metric("mar", "OKS recall", "OKS recall"),
    Metric("ar50", "Recall at OKS 0.5", "recall at OKS 0.5"),
    Metric("ar75", "Recall at OKS 0.75", "recall at OKS 0.75"),
)
_MOST_POSES = 20
# The share of its box that a person's mask usually fills.
_FILL = 0.53


@dataclass(frozen=True, kw_only=True)
class KeypointOptions(Options):
    min_confidence: float = kinds.min_confidence_option()
    target_fppi: float | None = kinds.target_fppi_option()
    sigmas: Sequence[float] = option(
        kinds.NUMBERS,
        "Sigmas",
        "Each keypoint's standard deviation, relative to the person's size. By default COCO's 17",
        COCO_SIGMAS,
    )
    max_detections: int | None = kinds.max_detections_option(_MOST_POSES)


def score(rows: SceneRows, options: KeypointOptions) -> TaskScores:
    """Match each image's surest poses to its people, as pycocotools does. People with no labelled point get no row."""
    scenes = rows.scenes
    truth, predicted = scenes.truth, scenes.predictions
    ignored = person_matches.drop_ignored(rows)
    rows.drop_not_run()
    similarity: _Similarity | _MeasuredSimilarity
    if scenes.measured is None:
        similarity = _Similarity(scenes, options.sigmas)
    else:
        similarity = _MeasuredSimilarity(scenes.measured, len(predicted))
    has_points, predictions = similarity.has_points, similarity.poses
    if not has_points.any():
        raise FairnessError("There are no keypoints on any person. Load COCO labels that have them.")
    if len(predicted) and not len(predictions):
        raise FairnessError("There are no keypoints on any prediction. Use a pose model.")
    rows.drop(~np.asarray(has_points), "no labelled keypoints")

    competing = rows.people & ~ignored & has_points & rows.ran[truth.images]
    people = np.flatnonzero(competing)
    _warn_of_missing_areas(truth, people)
    could_be_people = labels.among(truth.labels, truth.labels[has_points])
    problem = MatchProblem(
        people=people,
        predictions=predictions,
        excusing=np.flatnonzero(could_be_people & ~competing),
        people_groups=truth.images[people],
        prediction_groups=predicted.images[predictions],
        cap_groups=predicted.images[predictions],
        overlap=similarity.to_points,
        excusing_overlap=similarity.to_region,
    )
    settings = Settings(
        options.min_confidence, options.target_fppi, options.max_detections, overlap=OKS, metrics=METRICS
    )
    return person_matches.score(rows, problem, settings)


def accepts(kinds_of_fields: fields.Kinds) -> bool:
    only_boxes_and_poses = fields.KEYPOINTS in kinds_of_fields or fields.POLYLINES not in kinds_of_fields
    return kinds_of_fields.both_objects and only_boxes_and_poses


def measure(scenes: Scenes, sigmas: Sequence[float]) -> MeasuredOverlaps:
    """Every similarity that matching could ask for, so that the poses need not be kept."""
    similarity = _Similarity(scenes, sigmas)
    people, predictions = np.arange(len(scenes.truth)), np.arange(len(scenes.predictions))
    person, prediction = pairs_in_images(scenes.truth.images, scenes.predictions.images)
    with_points = similarity.has_points[person]
    as_person = np.zeros(len(person))
    as_person[with_points] = similarity.to_points(people, predictions)(person[with_points], prediction[with_points])
    as_region = similarity.to_region(people, predictions)(person, prediction)
    return MeasuredOverlaps.of_pairs(person, prediction, as_person, as_region, similarity.has_points)


class _MeasuredSimilarity:
    """What `_Similarity` answers, from what `measure` kept."""

    def __init__(self, measured: MeasuredOverlaps, n_predictions: int) -> None:
        self.measured = measured
        self.has_points = measured.matchable
        self.poses = np.arange(n_predictions)

    def to_points(self, people: Ints, predictions: Ints) -> Overlap:
        return self.measured.among(people, predictions)

    def to_region(self, people: Ints, predictions: Ints) -> Overlap:
        return self.measured.among(people, predictions, np.ones(len(people), dtype=bool))


class _Similarity:
    """OKS: the mean over keypoints of a Gaussian of their distance, scaled by the person's area."""

    def __init__(self, scenes: Scenes, sigmas: Sequence[float]) -> None:
        self.scenes = scenes
        self.variances = (2 * np.array(sigmas)) ** 2
        self.actual = _points(scenes, scenes.truth, len(sigmas))
        self.predicted = _points(scenes, scenes.predictions, len(sigmas))[..., :2]
        self.labelled = (self.actual[..., 2] > 0) & np.isfinite(self.actual).all(axis=2)
        self.has_points: Bools = np.asarray(self.labelled.any(axis=1))
        self.poses = np.flatnonzero([bool(cell) for cell in scenes.predictions.field_or_none("keypoints")])
        self.stated_areas = _stated_areas(scenes.truth)

    def to_points(self, people: Ints, predictions: Ints) -> Overlap:
        areas = self._areas(people)

        def overlap(person: Ints, prediction: Ints) -> Floats:
            offsets = self.predicted[predictions[prediction]] - self.actual[people[person], :, :2]
            counted = self.labelled[people[person]]
            return (self._closeness(offsets, areas[person]) * counted).sum(axis=1) / counted.sum(axis=1)

        return overlap

    def to_region(self, people: Ints, predictions: Ints) -> Overlap:
        """For crowds and people without keypoints, COCO measures the distance to their box, grown threefold."""
        people_images = self.scenes.truth.images[people]
        sizes = self.scenes.sizes[people_images]
        corner, extent = np.split(self.scenes.truth.boxes[people] * np.tile(sizes, 2), 2, axis=1)
        low, high = corner - extent, corner + 2 * extent
        areas = np.where(np.isnan(self.stated_areas[people]), _FILL * extent.prod(axis=1), self.stated_areas[people])

        def overlap(person: Ints, prediction: Ints) -> Floats:
            points = self.predicted[predictions[prediction]]
            offsets = np.maximum(low[person, None] - points, 0) + np.maximum(points - high[person, None], 0)
            return self._closeness(offsets, areas[person] + np.spacing(1)).mean(axis=1)

        return overlap

    def _closeness(self, offsets: Floats, areas: Floats) -> Floats:
        return np.nan_to_num(np.exp(-(offsets**2).sum(axis=2) / self.variances / areas[:, None] / 2))

    def _areas(self, people: Ints) -> Floats:
        truth = self.scenes.truth
        areas = self.stated_areas[people]
        for position in np.flatnonzero(np.isnan(areas)).tolist():
            person = people[position]
            areas[position] = _FILL * np.prod(truth.boxes[person, 2:] * _size(self.scenes, truth.images[person]))
        return areas + np.spacing(1)


def _stated_areas(truth: Labels) -> Floats:
    areas = np.array([cell if is_number(cell) else np.nan for cell in truth.field_or_none("area")], float)
    # Some exporters write 1 where they have no area.
    return np.where(areas > 1, areas, np.nan)


def _warn_of_missing_areas(truth: Labels, people: Ints) -> None:
    n_missing = int(np.isnan(_stated_areas(truth)[people]).sum())
    if n_missing:
        warn(f"{n_missing:,} people have no `area`, which scales OKS, so {_FILL:.0%} of their box stands in for it.")


def _points(scenes: Scenes, poses: Labels, count: int) -> Floats:
    """Shape (labels, keypoints, 3): x and y in pixels, and visibility."""
    points = np.zeros((len(poses), count, 3))
    for row, cell in enumerate(poses.field_or_none("keypoints")):
        if not cell:
            continue
        if not isinstance(cell, list) or len(cell) != 3 * count or not all(map(is_number, cell)):
            raise FairnessError(
                f"{scenes.paths[poses.images[row]]}: the label {poses.ids[row]} does not have {count} keypoints as a "
                "flat list of x, y and visibility. For another skeleton than COCO's, pass sigmas=[...] with a number "
                "for each keypoint."
            )
        points[row] = np.reshape(cell, (count, 3))
        # FiftyOne's own Keypoints are in fractions of the image.
        if row in poses.shapes:
            points[row, :, :2] *= _size(scenes, poses.images[row])
    return points


def _size(scenes: Scenes, image: int) -> Floats:
    if np.isnan(scenes.sizes[image]).any():
        raise FairnessError(f"{scenes.paths[image]} has no size, which OKS needs. Run dataset.compute_metadata().")
    return scenes.sizes[image]


TASK = Task(
    name="keypoints",
    title="Keypoints",
    method=person_matches.METHOD.format(overlap="keypoint similarity (OKS)", metric="OKS recall"),
    options=KeypointOptions,
    second_error=FPPI.name,
    on_datasets=OnDatasets(accepts, score, reads_truth=("keypoints", "area"), reads_predictions=("keypoints",)),
)
