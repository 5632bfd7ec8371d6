"""Detection with classes: precision, recall, F1 and AP.

The table has a row for each true object, and an auxiliary row for each image, which holds its false positives.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis import metrics
from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.evidence.classes import Calls
from fiftyone_fairness.analysis.evidence.objects import COCO, VOC, ObjectEvidence, Predictions
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.core import fields
from fiftyone_fairness.errors import FairnessError, listing, no_such, warn
from fiftyone_fairness.evaluators import options as kinds
from fiftyone_fairness.evaluators.options import Options, option
from fiftyone_fairness.evaluators.shared import labels, matching, object_matching, overlaps, person_matches
from fiftyone_fairness.evaluators.shared.labels import key
from fiftyone_fairness.evaluators.shared.matching import COCO_IOUS, MAX_PREDICTIONS
from fiftyone_fairness.evaluators.shared.object_matching import ObjectProblem
from fiftyone_fairness.evaluators.shared.rows import SceneRows
from fiftyone_fairness.evaluators.task import OnDatasets, Task, TaskScores

F1_OPTIMAL = "f1_optimal"
_AP_LABELS = {"ap": "AP", "ap50": "AP at IoU 0.5", "ap75": "AP at IoU 0.75"}


@dataclass(frozen=True, kw_only=True)
class DetectionOptions(Options):
    matching: str = option(
        kinds.CHOICE,
        "Matching",
        "coco, whose AP averages ten IoU thresholds, or PASCAL's voc",
        COCO,
        choices=(COCO, VOC),
        usual=True,
    )
    iou: float = option(kinds.SHARE, "IoU for a match", "What a match needs, for all but AP", 0.5, usual=True)
    threshold: float | str | None = option(
        kinds.SHARE,
        "Score threshold",
        "The least confidence that counts, for all but AP. By default 0.5; f1_optimal is each class's best",
        choices=(F1_OPTIMAL,),
        usual=True,
    )
    use_masks: bool = kinds.use_masks_option()
    min_confidence: float = option(kinds.SHARE, "Confidence threshold", "Another name for the threshold", 0.0)
    target_fppi: float | None = kinds.target_fppi_option()
    classes: Sequence[str] | None = option(
        kinds.NAMES, "Classes to audit", "The classes to audit. By default, all", offers=kinds.TRUE_CLASSES
    )
    min_score: float = option(kinds.NUMBER, "Lowest score", "Predictions under it are dropped, from AP too", 0.0)
    max_detections: int | None = kinds.max_detections_option(MAX_PREDICTIONS)


@dataclass(frozen=True)
class _Classes:
    """Each true label's and each prediction's class, as a position in `names`."""

    names: list[Any]
    of_truth: Ints
    of_predictions: Ints


@dataclass(frozen=True)
class _Matched:
    """What became of the predictions that were matched, in the order of `problem.predictions`.

    Attributes:
        taken: shape (predictions, ious). The true label that each took, or -1.
        rows: the same as a row of the table, or -1.
        ignored: the same shape: whether it is neither right nor wrong.
        main: the position of the audit's IoU in `ious`.
    """

    problem: ObjectProblem
    ious: list[float]
    main: int
    taken: Ints
    rows: Ints
    ignored: Bools

    @property
    def counted(self) -> Bools:
        return ~self.ignored[:, self.main]

    @property
    def hit(self) -> Bools:
        return self.rows[:, self.main] >= 0


def score(rows: SceneRows, options: DetectionOptions) -> TaskScores:
    """Match each class in each image."""
    if options.iou == 0:
        raise FairnessError("iou is 0. Give a number above 0, up to 1.")
    truth, predicted = rows.scenes.truth, rows.scenes.predictions
    ignorable = labels.flagged(truth, labels.IGNORE_FLAGS)
    rows.not_attributes += labels.IGNORE_FLAGS
    rows.drop_others(ignorable, "marked to be ignored")
    codes, names = labels.class_codes(np.concatenate((truth.labels, predicted.labels)))
    classes = _Classes(names, codes[: len(truth)], codes[len(truth) :])
    audited = _audited(classes, options.classes)
    rows.keep_classes(audited[classes.of_truth])
    rows.drop_not_run()
    predictions = np.flatnonzero(audited[classes.of_predictions])
    # With predictions and no objects, there are still false positives to report.
    objects = np.flatnonzero(rows.present) if len(predictions) else rows.kept()

    confidence = np.full(len(predicted), np.nan)
    confidence[predictions] = person_matches.confidences_of(rows.scenes, predictions)
    truths = np.flatnonzero(audited[classes.of_truth] & rows.ran[truth.images])
    problem = _problem(rows, options, classes, truths, predictions, confidence, ignorable)
    matched = _match(problem, options, objects, len(truth))
    thresholds = _thresholds(rows, options, classes, objects, matched)
    return _Table(rows, options, classes, objects, matched, thresholds).scores(predictions, confidence)


def accepts(kinds_of_fields: fields.Kinds) -> bool:
    return kinds_of_fields.both_objects and fields.KEYPOINTS not in kinds_of_fields


def _audited(classes: _Classes, asked: Sequence[str] | None) -> Bools:
    """Which classes are audited. One that the ground truth never has can only be a false positive."""
    keys = [key(name) for name in classes.names]
    for name in asked or ():
        if key(name) not in keys:
            raise no_such("class", name, filter(None, classes.names))
    wanted = set(keys if asked is None else map(key, asked)) - {""}
    audited = np.array([name in wanted for name in keys], dtype=bool)
    strangers = [
        classes.names[code] for code in np.setdiff1d(classes.of_predictions, classes.of_truth) if audited[code]
    ]
    if strangers and asked is None:
        warn(
            f"The ground truth has no {listing(strangers)}, so every such prediction is a false positive. If those "
            "classes were not labelled, pass classes=[...] with those that were."
        )
    return audited


def _problem(
    rows: SceneRows,
    options: DetectionOptions,
    classes: _Classes,
    truths: Ints,
    predictions: Ints,
    confidence: Floats,
    ignorable: Bools,
) -> ObjectProblem:
    scenes = rows.scenes
    truth_groups = scenes.truth.images * len(classes.names) + classes.of_truth
    prediction_groups = scenes.predictions.images * len(classes.names) + classes.of_predictions
    predictions = predictions[confidence[predictions] >= options.min_score]
    if options.matching == COCO:
        within_cap = matching.surest(prediction_groups[predictions], confidence[predictions], options.max_detections)
        if not within_cap.all():
            warn(
                f"Only the {options.max_detections:,} surest predictions of each class in an image count, as in COCO. "
                f"That drops {int((~within_cap).sum()):,}. max_detections=None lifts the cap."
            )
        predictions = predictions[within_cap]
    # Only COCO measures the overlap with a crowd by the share of the prediction that lies on it.
    coco_crowds = rows.crowds & (options.matching == COCO)
    return ObjectProblem(
        truths=truths,
        truth_groups=truth_groups[truths],
        ignorable=(rows.crowds | ignorable)[truths],
        predictions=predictions,
        prediction_groups=prediction_groups[predictions],
        confidences=confidence[predictions],
        overlap=overlaps.of_objects(scenes, truths, predictions, options.use_masks, coco_crowds),
    )


def _match(problem: ObjectProblem, options: DetectionOptions, objects: Ints, n_truths: int) -> _Matched:
    if options.matching == COCO:
        is_new = not np.isclose(COCO_IOUS, options.iou, rtol=0, atol=1e-9).any()
        ious = sorted([*COCO_IOUS, options.iou]) if is_new else list(COCO_IOUS)
        taken, ignored = object_matching.by_coco(problem, ious)
    else:
        ious = [options.iou]
        taken, ignored = object_matching.by_voc(problem, options.iou)
    table_rows = _rows_of(objects, n_truths)[taken]
    # A prediction that takes an object which the view hides is neither right nor wrong.
    ignored |= (taken >= 0) & (table_rows < 0)
    main = int(np.argmin(np.abs(np.array(ious) - options.iou)))
    return _Matched(problem, ious, main, taken, table_rows, ignored)


def _rows_of(objects: Ints, n_truths: int) -> Ints:
    """Each true label's row in the table, or -1. The entry at the end serves position -1."""
    rows = np.full(n_truths + 1, -1)
    rows[objects] = np.arange(len(objects))
    return rows


def _thresholds(
    rows: SceneRows, options: DetectionOptions, classes: _Classes, objects: Ints, matched: _Matched
) -> Floats:
    """Each class's confidence threshold."""
    if options.target_fppi is not None:
        if options.threshold is not None or options.min_confidence:
            raise FairnessError("target_fppi sets the threshold, so leave threshold and min_confidence out.")
        problem = matched.problem
        false_confidences = problem.confidences[matched.counted & ~matched.hit]
        by_cost = person_matches.by_its_cost(rows, options.target_fppi, false_confidences, problem.predictions)
        return np.full(len(classes.names), by_cost)
    if options.threshold != F1_OPTIMAL:
        fixed = (options.min_confidence or 0.5) if options.threshold is None else options.threshold
        return np.full(len(classes.names), fixed, dtype=float)
    warn("The thresholds are the best for these very images, so precision, recall and F1 are a little optimistic.")
    thresholds = np.zeros(len(classes.names))
    predicted_class = classes.of_predictions[matched.problem.predictions]
    for code, n_objects in zip(*np.unique(classes.of_truth[objects], return_counts=True), strict=True):
        of_class = matched.counted & (predicted_class == code)
        confidences = matched.problem.confidences[of_class]
        thresholds[code] = object_matching.best_threshold(confidences, matched.hit[of_class], int(n_objects))
    return thresholds


class _Table:
    """Lays the matches out as rows: the objects, and then the images."""

    def __init__(
        self,
        rows: SceneRows,
        options: DetectionOptions,
        classes: _Classes,
        objects: Ints,
        matched: _Matched,
        thresholds: Floats,
    ) -> None:
        self.scenes = rows.scenes
        self.options = options
        self.classes = classes
        self.objects = objects
        self.matched = matched
        self.thresholds = thresholds
        self.images = np.flatnonzero(rows.ran)
        self.image_row = len(objects) + np.searchsorted(self.images, self.scenes.predictions.images)
        self.predicted_class = classes.of_predictions[matched.problem.predictions]
        self.sure = matched.counted & (matched.problem.confidences >= thresholds[self.predicted_class])
        self.concepts = self._concepts()
        # The evidence numbers the classes with the concepts first.
        concept_keys = [key(name) for name in self.concepts.values]
        self.labels = [*self.concepts.values, *(name for name in classes.names if key(name) not in concept_keys)]
        label_keys = [key(name) for name in self.labels]
        self.label_of = np.array([label_keys.index(key(name)) for name in classes.names], dtype=np.intp)

    def scores(self, predictions: Ints, confidence: Floats) -> TaskScores:
        matched = self.matched
        n_rows = len(self.objects) + len(self.images)
        finders = matched.problem.predictions[matched.hit]
        found_rows = matched.rows[matched.hit, matched.main]
        match_confidence = np.full(n_rows, np.nan)
        match_confidence[found_rows] = confidence[finders]
        prediction_id = np.full(n_rows, "", dtype=self.scenes.predictions.ids.dtype)
        prediction_id[found_rows] = self.scenes.predictions.ids[finders]
        recalled = match_confidence[: len(self.objects)] >= self.thresholds[self.classes.of_truth[self.objects]]

        false = matched.problem.predictions[self.sure & ~matched.hit]
        evidence = ObjectEvidence(
            labels=self.labels,
            calls=self._calls(recalled, false),
            predictions=self._predictions(predictions, confidence),
            match_confidence=match_confidence,
            prediction_id=prediction_id,
            matching=self.options.matching,
            ious=matched.ious,
            main_layer=matched.main,
            ap_layers=self._ap_layers(),
            thresholds=self.thresholds[np.argsort(self.label_of)].tolist(),
            target_fppi=self.options.target_fppi,
        )
        return TaskScores(
            metrics=_metrics(list(evidence.ap_layers)),
            scores={"recall": np.concatenate((recalled, np.full(len(self.images), np.nan)))},
            missed=np.concatenate((~recalled, np.isin(self.images, self.scenes.predictions.images[false]))),
            evidence=evidence,
            concepts=self.concepts,
            unit="objects",
            images=self.images,
            mixes_images_and_people=True,
            unused=self._unused(),
        )

    def _concepts(self) -> Attribute:
        """The objects' classes, and then those that are only ever predicted."""
        concepts = labels.as_concepts(self.scenes.truth.labels[self.objects].tolist())
        predicted = [self.classes.names[code] for code in np.unique(self.predicted_class[self.matched.counted])]
        unseen = [name for name in predicted if key(name) not in map(key, concepts.values)]
        return replace(concepts, values=(*concepts.values, *unseen))

    def _calls(self, recalled: Bools, false: Ints) -> Calls:
        classes = np.concatenate((self.classes.of_truth[self.objects], self.classes.of_predictions[false]))
        return Calls(
            row=np.concatenate((np.arange(len(self.objects)), self.image_row[false])),
            label=self.label_of[classes],
            actual=np.arange(len(classes)) < len(self.objects),
            flagged=np.concatenate((recalled, np.ones(len(false), dtype=bool))),
        )

    def _predictions(self, predictions: Ints, confidence: Floats) -> Predictions:
        matched = self.matched
        were_matched = np.searchsorted(predictions, matched.problem.predictions)

        def of_all(of_matched: NDArray[Any], of_dropped: Any) -> NDArray[Any]:
            column = np.full(len(predictions), of_dropped, dtype=of_matched.dtype)
            column[were_matched] = of_matched
            return column

        hits = matched.rows >= 0
        first_object = matched.rows[np.arange(len(hits)), hits.argmax(axis=1)]
        owner = of_all(np.where(matched.hit, matched.rows[:, matched.main], first_object), -1)
        bits = (1 << np.arange(len(matched.ious))).astype(np.uint16)
        return Predictions(
            row=np.where(owner >= 0, owner, self.image_row[predictions]),
            label=self.label_of[self.classes.of_predictions[predictions]],
            id=self.scenes.predictions.ids[predictions].astype("S"),
            confidence=confidence[predictions],
            hits=of_all(hits @ bits, 0),
            ignored=of_all(matched.ignored @ bits, bits.sum()),
            dropped=of_all(np.zeros(len(hits), dtype=bool), True),
            flagged=of_all(self.sure, False),
            mistook=of_all(self._mistaken_for(), -1),
        )

    def _mistaken_for(self) -> Ints:
        """For each sure prediction that lies on a missed object of another class, that class's label; else -1."""
        classes, matched = self.classes, self.matched
        alphabetical = np.argsort(np.argsort([str(name) for name in classes.names], kind="stable"))
        truth = object_matching.ignoring_classes(
            matched.problem,
            self.scenes,
            taken=matched.taken[:, matched.main],
            spare=matched.counted & (matched.taken[:, matched.main] < 0),
            tie_ranks=(alphabetical[classes.of_truth], alphabetical[classes.of_predictions]),
            least_iou=self.options.iou,
        )
        true_class = np.append(classes.of_truth, -1)[truth]
        has_row = _rows_of(self.objects, len(classes.of_truth))[truth] >= 0
        return np.where(self.sure & has_row & (true_class != self.predicted_class), self.label_of[true_class], -1)

    def _ap_layers(self) -> dict[str, list[int]]:
        if self.options.matching == VOC:
            return {"ap": [0]}
        coco_layers = [self.matched.ious.index(iou) for iou in COCO_IOUS]
        return {"ap": coco_layers, "ap50": [coco_layers[0]], "ap75": [coco_layers[5]]}

    def _unused(self) -> dict[str, str]:
        unused = {}
        if self.options.threshold is not None:
            unused["min_confidence"] = "threshold is given"
        if self.options.matching == VOC:
            unused["max_detections"] = "PASCAL VOC's matching has no cap"
        return unused


def _metrics(kinds_of_ap: list[str]) -> tuple[Metric, ...]:
    def of_images(metric: Metric, unit: str) -> Metric:
        return replace(metric, unit=unit, by_class=True, within_classes=True, because=metrics.BELONGS_TO_NO_PERSON)

    averages = [
        Metric(name, _AP_LABELS[name], _AP_LABELS[name], form=metrics.AVERAGE_PRECISION) for name in kinds_of_ap
    ]
    return (
        replace(metrics.TPR, unit="objects"),
        of_images(metrics.PRECISION, "predictions"),
        of_images(metrics.F1, "cases"),
        *(of_images(average, "objects") for average in averages),
    )


TASK = Task(
    name="detection",
    title="Detection with classes",
    method=(
        "Predictions are matched to objects of their class. Recall is the share of objects that are found, and "
        "precision the share of predictions that find one."
    ),
    options=DetectionOptions,
    second_error=metrics.PRECISION.name,
    on_datasets=OnDatasets(accepts, score, reads_truth=labels.IGNORE_FLAGS),
)
