"""What person detection, open vocabulary and keypoints share: from matches to mAR and false positives per image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.evidence.matches import AT_75, IOU, NEAR_IOU, FalsePositives, MatchEvidence
from fiftyone_fairness.analysis.metrics import AR50, AR75, FPPI, MAR, Metric
from fiftyone_fairness.analysis.sweeps import threshold_for_fppi
from fiftyone_fairness.core import facet
from fiftyone_fairness.core.boxes import Overlap
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.errors import FairnessError, counted, warn
from fiftyone_fairness.evaluators.shared import labels, matching, overlaps
from fiftyone_fairness.evaluators.shared.matching import COCO_IOUS, Matches
from fiftyone_fairness.evaluators.shared.rows import SceneRows
from fiftyone_fairness.evaluators.task import TaskScores

METHOD = (
    "Predictions claim people by falling confidence, as in COCO's evaluation, at ten {overlap} thresholds from 0.50 to "
    "0.95. A person's score is the share of those at which they are matched, and a group's {metric} is the mean of its "
    "scores. A false positive is a prediction that reaches the confidence threshold and, at 0.50, matches nobody and "
    "lies on no crowd. Anyone who has no label counts as one."
)

OverlapOf = Callable[[Ints, Ints], Overlap]
"""Makes the overlap of some labels with some predictions, each given by their positions among all."""


@dataclass(frozen=True)
class MatchProblem:
    """Who competes for which predictions, each by their positions among all labels.

    Attributes:
        people: everyone who can be matched, whether or not they get a row.
        excusing: labels on which an unmatched prediction is neither right nor wrong, such as crowds.
        people_groups, prediction_groups: codes within which they compete: an image, or a class in it.
        cap_groups: codes within which only the surest `max_detections` predictions count.
        excusing_overlap: the overlap with `excusing`, if it is not that of their boxes.
    """

    people: Ints
    predictions: Ints
    excusing: Ints
    people_groups: Ints
    prediction_groups: Ints
    cap_groups: Ints
    overlap: OverlapOf
    excusing_overlap: OverlapOf | None = None


@dataclass(frozen=True)
class Settings:
    min_confidence: float
    target_fppi: float | None
    max_detections: int | None
    use_masks: bool = False
    overlap: str = IOU
    metrics: tuple[Metric, Metric, Metric] = (MAR, AR50, AR75)


@dataclass(frozen=True)
class _Matched:
    """What became of the people who get a row, and of the predictions that the cap let through.

    Attributes:
        kept: those people's positions in the problem.
        confidence: shape (kept, ious). That of each one's match, or NaN.
        within_cap, all_confidences: for each of the problem's predictions.
    """

    kept: Ints
    predictions: Ints
    prediction_confidences: Floats
    matches: Matches
    confidence: Floats
    within_cap: Bools
    all_confidences: Floats


def score(rows: SceneRows, problem: MatchProblem, settings: Settings) -> TaskScores:
    """The people's rows come first, and then a row for each image, which holds its false positives."""
    matched = _match(rows, problem, settings)
    images = np.flatnonzero(rows.ran)
    n_people, n_images = len(matched.kept), len(images)

    is_false = _false_positives(rows, problem, matched.predictions, matched.matches)
    false_images = np.searchsorted(images, rows.scenes.predictions.images[matched.predictions[is_false]])
    false_confidence = matched.prediction_confidences[is_false]
    if settings.target_fppi is not None:
        if settings.min_confidence:
            raise FairnessError("target_fppi sets the threshold, so leave min_confidence out.")
        threshold = by_its_cost(rows, settings.target_fppi, false_confidence, matched.predictions)
        settings = replace(settings, min_confidence=threshold)
    false_counts = np.bincount(false_images[false_confidence >= settings.min_confidence], minlength=n_images)
    false_positives = FalsePositives(n_people + false_images, false_confidence.astype(np.float32))

    is_found = matched.confidence >= settings.min_confidence
    mean_recall, at_50, at_75 = settings.metrics
    scores = {
        mean_recall.name: _padded(is_found.mean(axis=1), n_images),
        at_50.name: _padded(is_found[:, 0].astype(float), n_images),
        at_75.name: _padded(is_found[:, AT_75].astype(float), n_images),
        FPPI.name: np.concatenate((np.full(n_people, np.nan), false_counts)),
    }
    missed = _padded(~is_found[:, 0], n_images, False)
    evidence = _evidence(rows, problem, settings, matched, false_positives)
    unused = {}
    if len(problem.predictions) and np.isnan(rows.scenes.predictions.confidences[problem.predictions]).all():
        unused["min_confidence"] = "the predictions have no confidence"
    return TaskScores((*settings.metrics, FPPI), scores, missed, evidence, images=images, unused=unused)


def _match(rows: SceneRows, problem: MatchProblem, settings: Settings) -> _Matched:
    """Match everyone in each image once per threshold, and only then keep the people who were asked about."""
    kept = np.searchsorted(problem.people, rows.kept())
    all_confidences = confidences_of(rows.scenes, problem.predictions)
    within_cap = matching.surest(problem.cap_groups, all_confidences, settings.max_detections)
    predictions = problem.predictions[within_cap]
    confidences = all_confidences[within_cap]
    overlap = problem.overlap(problem.people, predictions)
    matches = matching.match(
        problem.people_groups, problem.prediction_groups[within_cap], confidences, overlap, most=None
    )
    # Position -1, for no prediction, lands on the entry that is appended.
    matched_confidence = np.append(confidences, np.nan)[matches.prediction[kept]]
    return _Matched(kept, predictions, confidences, matches, matched_confidence, within_cap, all_confidences)


def by_its_cost(rows: SceneRows, target_fppi: float, false_confidences: Floats, predictions: Ints) -> float:
    """The threshold that `target_fppi` asks for."""
    confidences = rows.scenes.predictions.confidences[predictions]
    if np.isnan(confidences).any():
        raise FairnessError("The predictions have no confidence, so target_fppi can set no threshold. Leave it out.")
    threshold = threshold_for_fppi(target_fppi, int(rows.ran.sum()), false_confidences, confidences)
    if threshold == 0:
        warn(
            f"Even with every prediction counted, there are at most {target_fppi:g} false positives per image. The "
            "model may have cut its faint predictions, so it is judged at a lower cost than the target."
        )
    return threshold


def _capped_iou(problem: MatchProblem, settings: Settings, matched: _Matched) -> Floats | None:
    """Each person's highest overlap with a prediction that the cap dropped, if it dropped any that count."""
    dropped = ~matched.within_cap & (matched.all_confidences >= settings.min_confidence)
    if not dropped.any():
        return None
    capped_iou = _best_beyond_cap(problem, dropped)[matched.kept]
    missed_for_it = np.isnan(matched.confidence[:, 0]) & (capped_iou >= COCO_IOUS[0])
    _warn_of_cap(settings, int((~matched.within_cap).sum()), missed_for_it)
    return capped_iou


def _evidence(
    rows: SceneRows, problem: MatchProblem, settings: Settings, matched: _Matched, false_positives: FalsePositives
) -> MatchEvidence:
    scenes, matches, kept = rows.scenes, matched.matches, matched.kept
    n_images = int(rows.ran.sum())
    nearest = np.where(matches.best_iou[kept] >= NEAR_IOU, matches.nearest[kept], -1)
    capped_iou = _capped_iou(problem, settings, matched)
    return MatchEvidence(
        matched_confidence=_padded(matched.confidence, n_images),
        best_iou=_padded(matches.best_iou[kept], n_images),
        free_iou=_padded(matches.free_iou[kept], n_images),
        capped_iou=None if capped_iou is None else _padded(capped_iou, n_images),
        prediction_id=_padded(_ids_or_blank(scenes.predictions.ids, matched.predictions, nearest), n_images, ""),
        taken_by=_padded(_ids_or_blank(scenes.truth.ids, problem.people, matches.taker[kept]), n_images, ""),
        false_positives=false_positives,
        ious=list(COCO_IOUS),
        min_confidence=settings.min_confidence,
        target_fppi=settings.target_fppi,
        overlap=settings.overlap,
        use_masks=settings.use_masks,
        max_detections=settings.max_detections,
        truth_labels=tuple(labels.names_in(scenes.truth.labels[rows.present])),
        predicted_labels=tuple(labels.names_in(scenes.predictions.labels[problem.predictions])),
        # FACET labels only some of the people in a photo.
        bystanders_unlabelled=rows.model.bystanders_unlabelled or facet.has_its_attributes(scenes.truth.fields),
    )


def _padded(of_people: NDArray[Any], n_images: int, filler: Any = np.nan) -> NDArray[Any]:
    """A column of the people, with `filler` in the images' rows."""
    return np.concatenate((of_people, np.full((n_images, *of_people.shape[1:]), filler)))


def drop_ignored(rows: SceneRows) -> Bools:
    """Leave out the labels that are marked `ignore` or `difficult`, and return them."""
    ignored = labels.flagged(rows.scenes.truth, labels.IGNORE_FLAGS) & rows.people
    rows.drop_others(ignored, "marked to be ignored")
    return ignored


def drop_unmasked(rows: SceneRows, counting: Bools) -> None:
    """For matching by mask: leave out the people without one, and refuse predictions without one."""
    scenes = rows.scenes
    if not (scenes.truth.masked & rows.present).any():
        raise FairnessError("None of these people has a mask. Load the dataset with masks, or pass use_masks=False.")
    bare = np.flatnonzero(counting & ~scenes.predictions.masked)
    if len(bare):
        raise FairnessError(
            f"There is no mask on {counted(len(bare), 'prediction')}, first in "
            f"{scenes.paths[scenes.predictions.images[bare[0]]]}. Use a segmentation model, or pass use_masks=False."
        )
    rows.drop(~scenes.truth.masked, "no mask")


def confidences_of(scenes: Scenes, predictions: Ints) -> Floats:
    confidences = scenes.predictions.confidences[predictions]
    unscored = np.flatnonzero(np.isnan(confidences))
    if 0 < len(unscored) < len(confidences):
        raise FairnessError(
            f"There is no confidence on {len(unscored):,} of {len(confidences):,} predictions, first in "
            f"{scenes.paths[scenes.predictions.images[predictions[unscored[0]]]]}. Matching goes by confidence: give "
            "every prediction one."
        )
    if len(unscored):
        warn("The predictions have no confidence, so each counts as 1 and they are matched in stored order.")
    return np.nan_to_num(confidences, nan=1.0)


def _ids_or_blank(ids: NDArray[np.str_], candidates: Ints, chosen: Ints) -> NDArray[np.str_]:
    """The id of each chosen candidate, and "" for -1."""
    result = np.full(len(chosen), "", dtype=ids.dtype)
    result[chosen >= 0] = ids[candidates[chosen[chosen >= 0]]]
    return result


def _false_positives(rows: SceneRows, problem: MatchProblem, predictions: Ints, matches: Matches) -> Bools:
    """Which predictions match nobody at the lowest threshold, and lie on nothing that excuses them."""
    scenes = rows.scenes
    is_false = np.ones(len(predictions), dtype=bool)
    claimed = matches.prediction[:, 0]
    is_false[claimed[claimed >= 0]] = False
    near_excuse = np.flatnonzero(
        is_false & np.isin(scenes.predictions.images[predictions], scenes.truth.images[problem.excusing])
    )
    if len(near_excuse) == 0:
        return is_false
    spare = predictions[near_excuse]
    if problem.excusing_overlap is None:
        overlap = overlaps.of_regions(scenes, problem.excusing, spare, rows.crowds[problem.excusing])
    else:
        overlap = problem.excusing_overlap(problem.excusing, spare)
    _, best = matching.best_overlaps(scenes.truth.images[problem.excusing], scenes.predictions.images[spare], overlap)
    is_false[near_excuse[best >= COCO_IOUS[0]]] = False
    return is_false


def _best_beyond_cap(problem: MatchProblem, beyond: Bools) -> Floats:
    """Each person's highest overlap with a prediction that the cap dropped."""
    overlap = problem.overlap(problem.people, problem.predictions[beyond])
    return matching.best_overlaps(problem.people_groups, problem.prediction_groups[beyond], overlap)[0]


def _warn_of_cap(settings: Settings, n_dropped: int, missed_for_it: Bools) -> None:
    victims = counted(int(missed_for_it.sum()), "person", "people")
    warn(
        f"Only each image's {settings.max_detections:,} surest predictions count, as in COCO. "
        f"The cap drops {counted(n_dropped, 'prediction')}, and causes the miss of {victims}. "
        "max_detections=None lifts it."
    )
