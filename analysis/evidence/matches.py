"""The evidence of person detection and keypoints: who was matched at which confidence, and the false positives."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.evidence import boxes, curves
from fiftyone_fairness.analysis.metrics import AR50, AR75, FPPI, MAR, Metric
from fiftyone_fairness.analysis.outcomes import Evidence, Group, Outcomes
from fiftyone_fairness.analysis.parts import Cause, Entries, RankedBoxes, Shown
from fiftyone_fairness.analysis.sweeps import Sweep
from fiftyone_fairness.errors import FairnessError, check_choice, listing

NEAR_IOU = 0.1
AT_75 = 5
"""The position of 0.75 among the overlap thresholds."""
IOU, OKS = "IoU", "OKS"
NOTHING_NEAR, TOO_LOOSE, POINTS_OFF = "no prediction near", "box too loose", "keypoints too far off"
TAKEN, BELOW_THRESHOLD, OVER_THE_CAP = "taken by a neighbour", "below the confidence threshold", "beyond max_detections"
# Enough for FACET's 52 classes. A label that should not count must not hide behind "and 3 more".
_MOST_LABELS = 60


@dataclass(frozen=True, eq=False)
class FalsePositives(Entries):
    """Predictions of any confidence that found nobody. `row` is the row of their image."""

    confidence: NDArray[np.float32]


@dataclass(frozen=True, eq=False, kw_only=True)
class MatchEvidence(Evidence):
    """What became of each person at each overlap threshold.

    Attributes:
        matched_confidence: shape (rows, ious). The confidence of the person's match; NaN for none.
        best_iou: their highest overlap with any prediction.
        free_iou: their highest overlap with a prediction that no other person took.
        capped_iou: their highest overlap with a prediction that `max_detections` dropped, if it dropped any.
        prediction_id, taken_by: their match or else the nearest prediction, and the neighbour who took that.
        false_positives: None in an audit that was stored in format 1 or 2.
        truth_labels, predicted_labels: the labels that were counted as people.
        bystanders_unlabelled: whether the images are known to hold people who have no label.
        target_fppi: the false positives per image that `min_confidence` was set for, if it was.
    """

    explains_misses = True

    matched_confidence: Floats
    best_iou: Floats
    free_iou: Floats
    prediction_id: NDArray[Any]
    taken_by: NDArray[Any]
    ious: list[float]
    min_confidence: float
    overlap: str = IOU
    use_masks: bool = False
    max_detections: int | None = None
    capped_iou: Floats | None = None
    false_positives: FalsePositives | None = None
    truth_labels: tuple[str, ...] = ()
    predicted_labels: tuple[str, ...] = ()
    bystanders_unlabelled: bool = False
    target_fppi: float | None = None

    @property
    def threshold_text(self) -> str:
        return boxes.threshold_text(self.min_confidence, self.target_fppi)

    def statements(self) -> list[str]:
        said = []
        if self.truth_labels:
            predictions = f"predictions labelled {listing(self.predicted_labels, _MOST_LABELS)}"
            said.append(
                f"Counted: people labelled {listing(self.truth_labels, _MOST_LABELS)}, and "
                f"{predictions if self.predicted_labels else 'no predictions, as none is of a person'}."
            )
        if self.capped_iou is not None:
            said.append("Some images have more predictions than max_detections allows, and only the surest count.")
        if not self.min_confidence and self.target_fppi is None:
            said.append(
                "No confidence threshold was set, so even the faintest prediction counts. That can hide a gap, and "
                "it inflates false positives. Set min_confidence to the threshold that you deploy."
            )
        if self.bystanders_unlabelled and self.false_positives is not None:
            said.append(
                "In data of FACET's kind bystanders have no labels, so false positives per image is an upper bound."
            )
        return said

    def columns(self) -> dict[str, NDArray[Any]]:
        return {
            "best_iou": self.best_iou,
            "own_iou": self.free_iou,
            "prediction_id": self.prediction_id,
            "taken_by": self.taken_by,
        }

    def comparable_with(self, candidate: Evidence) -> list[str]:
        differences = super().comparable_with(candidate)
        if not isinstance(candidate, MatchEvidence) or candidate.overlap != self.overlap:
            raise FairnessError("One audit scores poses and the other does not. Compare audits of one task.")
        if self.target_fppi is not None and self.target_fppi == candidate.target_fppi:
            # Two models' confidences have different scales, so at one cost their thresholds are bound to differ.
            differences = []
        if candidate.use_masks != self.use_masks:
            differences.append("One audit matches masks, and the other boxes.")
        if candidate.max_detections != self.max_detections:
            differences.append(
                f"The audits differ in max_detections: {self.max_detections} and {candidate.max_detections}."
            )
        return differences

    def found_rate(self, metric: Metric) -> str | None:
        return AR50.name if metric.name == MAR.name else None

    def ranked_boxes(self, table: Outcomes, concept: object) -> RankedBoxes | None:
        if self.false_positives is None:
            return None
        return RankedBoxes(
            match_confidence=self.matched_confidence[:, 0],
            found=self.matched_confidence[:, 0] >= self.min_confidence,
            false_rows=self.false_positives.row,
            false_confidence=self.false_positives.confidence,
            false_counts=table.scores_to_weigh(FPPI.name),
            has_threshold=self.min_confidence > 0,
        )

    def sweep(self, table: Outcomes, metric: str | None, concept: object) -> Sweep:
        layers = {AR50.name: [0], AR75.name: [AT_75], MAR.name: list(range(len(self.ious)))}
        name = AR50.name if metric is None else table.metric(metric).name
        check_choice("metric", name, layers)
        found_up_to = self.matched_confidence[:, layers[name]]
        return boxes.sweep(table, concept, table.metric(name), found_up_to, self.min_confidence)

    def recall_curves(self) -> list[str]:
        return ["confidence", "iou"]

    def curve(self, table: Outcomes, kind: str, group: Group, concept: object) -> pd.DataFrame:
        rows = curves.scored_rows(table, concept)
        confidence = self.matched_confidence[rows]
        if kind == "confidence":
            return curves.recall_by_confidence(table, group, rows, confidence)
        found_by_iou = (confidence >= self.min_confidence).T.astype(float)
        return curves.recall_at(table, group, rows, np.round(self.ious, 2), list(found_by_iou))

    def causes(self, table: Outcomes, rows: Bools) -> list[Cause]:
        positions = np.flatnonzero(rows)
        return [
            Cause(cause, table.mean_over(rows, applies), positions[applies.any(axis=1)])
            for cause, applies in self._where_causes_apply(rows).items()
        ]

    def shown(self, table: Outcomes, rows: Bools, patches: bool) -> Shown:
        return replace(super().shown(table, rows, patches), prediction_ids=self.prediction_id[rows & table.people])

    def _where_causes_apply(self, rows: Bools) -> dict[str, Bools]:
        """For each cause, the people and IoU thresholds at which it applies. Exactly one applies to each miss."""
        thresholds = np.array(self.ious)
        confidence = self.matched_confidence[rows]
        best = self.best_iou[rows, None]
        free = self.free_iou[rows, None]
        unmatched = np.isnan(confidence)
        of_the_cap = {}
        if self.capped_iou is not None:
            of_the_cap[OVER_THE_CAP] = unmatched & (self.capped_iou[rows, None] >= thresholds)
            unmatched = unmatched & ~of_the_cap[OVER_THE_CAP]
        # A box that would have done, or the only one that is at all close, went to somebody else.
        taken = unmatched & ((best >= thresholds) | ((free < NEAR_IOU) & (best >= thresholds[0])))
        loose = unmatched & ~taken & (free >= NEAR_IOU)
        return {
            NOTHING_NEAR: unmatched & ~taken & ~loose,
            (POINTS_OFF if self.overlap == OKS else TOO_LOOSE): loose,
            TAKEN: taken,
            BELOW_THRESHOLD: confidence < self.min_confidence,
            **of_the_cap,
        }
