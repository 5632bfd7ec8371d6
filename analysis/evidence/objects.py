"""The evidence of detection with classes: every prediction, and what became of it at each IoU threshold."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis import metrics
from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.evidence import boxes, classes, curves
from fiftyone_fairness.analysis.evidence.several_classes import CallEvidence
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Evidence, Group, Outcomes
from fiftyone_fairness.analysis.parts import Entries, RankedBoxes, Shown
from fiftyone_fairness.analysis.scope import Scope
from fiftyone_fairness.analysis.sweeps import Sweep
from fiftyone_fairness.analysis.units import Units
from fiftyone_fairness.errors import FairnessError, check_choice, listing

COCO, VOC = "coco", "voc"


@dataclass(frozen=True, eq=False)
class Predictions(Entries):
    """`row` is the object that a prediction matches at some IoU threshold, or else its image.

    Attributes:
        hits, ignored: a bit for each IoU threshold.
        dropped: whether `min_score` or `max_detections` kept it out of the matching.
        flagged: whether it counts at the audit's threshold.
        mistook: the class of the object that it lies on, if that is another class; else -1.
    """

    label: Ints
    id: NDArray[Any]
    confidence: Floats
    hits: NDArray[np.uint16]
    ignored: NDArray[np.uint16]
    dropped: Bools
    flagged: Bools
    mistook: Ints

    def is_hit(self, layer: int) -> Bools:
        return (self.hits >> layer) & 1 == 1

    def is_ignored(self, layer: int) -> Bools:
        return (self.ignored >> layer) & 1 == 1


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjectEvidence(CallEvidence):
    """The objects' matches, and every prediction.

    Attributes:
        match_confidence, prediction_id: of each object's match at the audit's IoU.
        ious: the IoU thresholds, or layers, that were matched at.
        main_layer: the position of the audit's IoU among them.
        ap_layers: the layers that each kind of AP averages.
        thresholds: each label's confidence threshold.
        target_fppi: the false positives per image that they were set for, if they were.
    """

    predictions: Predictions
    match_confidence: Floats
    prediction_id: NDArray[Any]
    matching: str
    ious: list[float]
    main_layer: int
    ap_layers: dict[str, list[int]]
    thresholds: list[float]
    target_fppi: float | None = None

    @property
    def threshold_text(self) -> str:
        distinct = set(self.thresholds)
        if len(distinct) > 1:
            return "at each class's best threshold"
        return boxes.threshold_text(max(distinct, default=0), self.target_fppi)

    def statements(self) -> list[str]:
        counted = [self.labels[position] for position in np.union1d(self.calls.label, self.predictions.label)]
        return [f"Counted: the classes {listing(counted)}, matched at IoU {self.ious[self.main_layer]:.2g}."]

    def columns(self) -> dict[str, NDArray[Any]]:
        return {"match_confidence": self.match_confidence, "prediction_id": self.prediction_id}

    def comparable_with(self, candidate: Evidence) -> list[str]:
        differences = super().comparable_with(candidate)
        if isinstance(candidate, ObjectEvidence):
            if self.target_fppi is not None and self.target_fppi == candidate.target_fppi:
                differences = []
            rules = [f"{side.matching.upper()}'s at IoU {side.ious[side.main_layer]:.2g}" for side in (self, candidate)]
            if rules[0] != rules[1]:
                differences.append(f"The audits differ in matching: {rules[0]}, and {rules[1]}.")
        return differences

    def renumbered(self, labels: list[Any], new_position: NDArray[np.intp]) -> Self:
        predictions = replace(self.predictions, label=new_position[self.predictions.label])
        return replace(super().renumbered(labels, new_position), predictions=predictions)

    def units_of_classes(self, table: Outcomes, metric: Metric, wanted: list[int]) -> Units:
        if metric.form != metrics.AVERAGE_PRECISION:
            return super().units_of_classes(table, metric, wanted)
        # AP is taken over the truths, which score 1, followed by the predictions.
        truths, predictions = self.calls.where(self.calls.actual), self.predictions
        layers = self.ap_layers[metric.name]
        for_truths = np.zeros((len(truths.row), len(layers)), dtype=bool)
        hits = np.column_stack([predictions.is_hit(layer) for layer in layers])
        counted = np.column_stack([~predictions.is_ignored(layer) for layer in layers])
        return Units(
            rows=np.concatenate((truths.row, predictions.row)),
            scores=np.repeat([1.0, 0.0], [len(truths.row), len(predictions.row)]),
            classes=np.concatenate((truths.label, predictions.label)),
            confidence=np.concatenate((np.full(len(truths.row), np.inf), predictions.confidence)),
            hits=np.concatenate((for_truths, hits)),
            counted=np.concatenate((for_truths, counted)),
            coco=self.matching == COCO,
        )

    def ranked_boxes(self, table: Outcomes, concept: object) -> RankedBoxes | None:
        is_false = ~self.predictions.is_hit(self.main_layer) & ~self.predictions.is_ignored(self.main_layer)
        if concept is not None:
            wanted = table.resolve({CONCEPT: concept})[CONCEPT]
            is_false &= np.isin(self.predictions.label, [self.labels.index(name) for name in wanted])
        false = self.predictions.where(is_false)
        # A false positive may be filed under an object that it matches at another IoU.
        assert table.sample_ids is not None
        image_rows = np.flatnonzero(~table.people)
        position = pd.Index(table.ids[image_rows]).get_indexer(pd.Index(table.sample_ids[false.row]))
        false, false_rows = false.where(position >= 0), image_rows[position[position >= 0]]
        counts = np.bincount(false_rows[false.flagged], minlength=len(table))
        within = table.in_concept(concept)
        return RankedBoxes(
            match_confidence=np.where(within, self.match_confidence, np.nan),
            found=within & table.people & ~table.missed,
            false_rows=false_rows,
            false_confidence=false.confidence,
            false_counts=np.where(table.people, np.nan, counts),
            has_threshold=any(self.thresholds),
        )

    def sweep(self, table: Outcomes, metric: str | None, concept: object) -> Sweep:
        check_choice("metric", metric, (None, metrics.TPR.name))
        current = self.thresholds[0] if len(set(self.thresholds)) == 1 else None
        return boxes.sweep(table, concept, table.metrics[0], self.match_confidence[:, None], current)

    def trade_off_curves(self) -> list[str]:
        return ["pr"]

    def curve(self, table: Outcomes, kind: str, group: Group, concept: object) -> pd.DataFrame:
        at_main_iou = replace(table, evidence=replace(self, ap_layers={"ap": [self.main_layer]}))
        scope = Scope(at_main_iou, table.metric("ap"), concept, by=group)
        units = scope.units.take(scope.members(group))
        assert units.confidence is not None and units.hits is not None and units.counted is not None
        counted = units.counted[:, 0]
        return curves.precision_recall(units.confidence[counted], units.hits[counted, 0], int(units.scores.sum()))

    def exhibits(self, table: Outcomes, attribute: str, concept: object) -> list[Exhibit]:
        return [classes.each_class_exhibit(table), *classes.confusion_exhibits(table, attribute)]

    def shown(self, table: Outcomes, rows: Bools, patches: bool) -> Shown:
        assert table.sample_ids is not None
        objects = rows & table.people
        if patches:
            return Shown(table.sample_ids[objects], table.ids[objects], self.prediction_id[objects])
        images = np.unique(table.sample_ids[objects | (rows & table.missed)])
        drawn = self.predictions.flagged & rows[self.predictions.row]
        return Shown(images, table.ids[objects], self.predictions.id[drawn].astype(str), whole_images=True)

    def class_counts(self, table: Outcomes, rows: Bools) -> pd.DataFrame:
        counts = self.errors_by_class(rows)
        is_predicted = np.bincount(self._counted(rows).label, minlength=len(self.labels)) > 0
        counts.insert(0, "threshold", self.thresholds)
        return counts[(counts["tp"] + counts["fn"] > 0) | is_predicted]

    def overall(self, table: Outcomes, rows: Bools, undefined: float) -> dict[str, float]:
        return {"confused": float((self._counted(rows).mistook >= 0).sum())}

    def confusion(self, table: Outcomes, rows: Bools) -> pd.DataFrame:
        calls = self.calls.where(rows[self.calls.row])
        nothing = len(self.labels)
        counts = np.zeros((nothing + 1, nothing + 1), dtype=int)
        np.add.at(
            counts, (np.where(calls.actual, calls.label, nothing), np.where(calls.flagged, calls.label, nothing)), 1
        )
        # A box of the wrong class has so far counted as a miss and as a false positive.
        swapped = self.predictions.where(rows[self.predictions.row] & (self.predictions.mistook >= 0))
        np.add.at(counts, (swapped.mistook, swapped.label), 1)
        np.subtract.at(counts[:, nothing], swapped.mistook, 1)
        np.subtract.at(counts[nothing], swapped.label, 1)
        return classes.open_matrix(np.maximum(counts, 0), self.labels, classes.MISSED)

    def _counted(self, rows: Bools) -> Predictions:
        return self.predictions.where(rows[self.predictions.row] & ~self.predictions.is_ignored(self.main_layer))


def matches(table: Outcomes) -> pd.DataFrame:
    """Each prediction's status, and the object that it matched."""
    evidence = table.evidence
    if not isinstance(evidence, ObjectEvidence) or table.sample_ids is None:
        raise FairnessError("Only an audit with task='detection' keeps every prediction. to_pandas() has the people.")
    predictions = evidence.predictions
    hit = predictions.is_hit(evidence.main_layer)
    ignored = predictions.is_ignored(evidence.main_layer)
    return pd.DataFrame(
        {
            "id": predictions.id.astype(str),
            "sample_id": table.sample_ids[predictions.row],
            "label": np.array(evidence.labels, dtype=object)[predictions.label],
            "confidence": predictions.confidence,
            "status": np.select([predictions.dropped, ignored, hit], ["dropped", "ignored", "matched"], "unmatched"),
            "truth_id": np.where(hit, table.ids[predictions.row], ""),
            "reaches_threshold": predictions.flagged,
        }
    )
