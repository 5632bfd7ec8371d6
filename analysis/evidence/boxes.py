"""What every kind of detector's evidence says about its threshold."""

from dataclasses import replace

import numpy as np

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.attributes import Floats
from fiftyone_fairness.analysis.metrics import FPPI, Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.sweeps import Sweep
from fiftyone_fairness.errors import FairnessError


def threshold_text(threshold: float, target_fppi: float | None) -> str:
    text = wording.at_confidence(threshold)
    return text if target_fppi is None else f"{text} (set for at most {target_fppi:g} false positives per image)"


def sweep(table: Outcomes, concept: object, recall: Metric, found_up_to: Floats, current: float | None) -> Sweep:
    """`found_up_to` has a row for each row of the table, and a column for each overlap that the recall averages."""
    boxes = table.evidence.ranked_boxes(table, concept)
    second_error = table.other_error()
    if boxes is None or second_error is None:
        raise FairnessError("This audit was stored without false positives, so no threshold has a cost. Rerun it.")
    confidences = np.concatenate((found_up_to[~np.isnan(found_up_to)], boxes.false_confidence))
    if ((confidences < 0) | (confidences > 1)).any():
        raise FairnessError("Some confidences lie outside 0 to 1, where thresholds are tried. Rescale them.")
    return Sweep(
        recall=recall,
        second_error=replace(FPPI, blind_to=second_error.blind_to),
        positives=np.flatnonzero(table.people),
        found_up_to=found_up_to[table.people],
        exposed=~np.isnan(boxes.false_counts),
        false_rows=boxes.false_rows,
        false_confidence=boxes.false_confidence,
        current=current,
        current_false_counts=boxes.false_counts,
    )
