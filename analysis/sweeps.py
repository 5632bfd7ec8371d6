"""Both errors of a model at any threshold, from what its audit keeps."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.metrics import Metric

CONFIDENCES = np.concatenate(([0.0, 0.001, 0.002, 0.005], np.arange(1, 100) / 100, [0.995, 0.998, 0.999]))
"""The thresholds that are tried for a confidence between 0 and 1."""


@dataclass(frozen=True)
class Sweep:
    """Thresholds are kept so that a higher one is stricter. Times `sign`, they are in the user's own terms.

    Attributes:
        recall, second_error: the two metrics.
        positives: the rows that should be found.
        found_up_to: shape (positives, overlap thresholds). The confidence at which each is found, or NaN.
        exposed: the rows on which false alarms are counted: images, negatives or impostor pairs.
        false_rows, false_confidence: each false alarm's row, and its confidence.
        steps: the thresholds to try, from lenient to strict. They never depend on who is found.
        current: the audit's own threshold, if it has a single one.
        current_false_counts: for each row, the false alarms as the audit counts them; NaN unless it is exposed.
        strictly_above: whether a confidence that equals the threshold does not count.
    """

    recall: Metric
    second_error: Metric
    positives: Ints
    found_up_to: Floats
    exposed: Bools
    false_rows: Ints
    false_confidence: NDArray[Any]
    current: float | None
    current_false_counts: Floats
    steps: Floats = field(default_factory=lambda: CONFIDENCES)
    sign: int = 1
    strictly_above: bool = False

    def scores_at(self, threshold: float) -> dict[str, Floats]:
        """Each row's score in both metrics, as in an outcome table."""
        n_rows = len(self.exposed)
        recall = np.full(n_rows, np.nan)
        recall[self.positives] = self._reaches(self.found_up_to, threshold).mean(axis=1)
        counted = self._reaches(self.false_confidence, threshold)
        false_counts = np.bincount(self.false_rows[counted], minlength=n_rows)
        return {self.recall.name: recall, self.second_error.name: np.where(self.exposed, false_counts, np.nan)}

    @property
    def faintest(self) -> float:
        """The lowest confidence that the audit holds. What the model did not report cannot be counted."""
        confidences = np.concatenate((self.found_up_to.ravel(), self.false_confidence))
        return float(np.nanmin(confidences, initial=math.inf))

    def _reaches(self, confidences: NDArray[Any], threshold: float) -> Bools:
        # The confidences may be stored in single precision, and a tie must stay a tie.
        cut = confidences.dtype.type(threshold)
        return confidences > cut if self.strictly_above else confidences >= cut


def threshold_for_fppi(target: float, n_images: int, false_confidences: Floats, confidences: Floats) -> float:
    """The lowest of the confidences at which there are at most `target` false positives to an image, or else 0."""
    allowed = math.floor(round(target * n_images, 9))
    if len(false_confidences) <= allowed:
        return 0.0
    first_too_many = np.sort(false_confidences)[-allowed - 1]
    higher = confidences[confidences > first_too_many]
    return float(higher.min()) if len(higher) else float(np.nextafter(first_too_many, math.inf))
