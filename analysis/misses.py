"""Why people were missed, and how recall depends on the operating point. Both read what the evaluator kept."""

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import intervals
from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.errors import FairnessError, check_choice

NEAR_IOU = 0.1
NOTHING_NEAR, TOO_LOOSE = "no prediction near", "box too loose"
TAKEN, BELOW_THRESHOLD = "taken by a neighbour", "below the confidence threshold"
CONFIDENCES = np.concatenate(([0.0, 0.01, 0.02], np.arange(1, 20) / 20, [0.99]))


def why_missed(table: Outcomes, rows: Bools) -> pd.DataFrame:
    """Split the recall that `rows` lose. `lost` sums to 1 minus their recall; `n` counts the people affected."""
    rows = rows & ~np.isnan(table.scores[table.metrics[0].name])
    n = int(rows.sum())
    if "matched_confidence" in table.details:
        causes = _detection_causes(table, rows)
        lost = [(cause, hits.mean() if n else np.nan, int(hits.any(axis=1).sum())) for cause, hits in causes.items()]
    elif "predicted" in table.details:
        labels, counts = np.unique(table.details["predicted"][rows & table.missed], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        lost = [
            (f"mistaken for {labels[i]}" if labels[i] else "no prediction", counts[i] / n, counts[i]) for i in order
        ]
    else:
        raise FairnessError("This audit holds scores only, so it cannot say why anyone was missed.")
    frame = pd.DataFrame(lost, columns=["cause", "lost", "n"]).astype({"lost": float, "n": int})
    frame.insert(2, "share", frame["lost"] / frame["lost"].sum() if frame["lost"].sum() > 0 else np.nan)
    return frame


def _detection_causes(table: Outcomes, rows: Bools) -> dict[str, Bools]:
    """For each cause, the people and IoU thresholds at which it applies. Exactly one applies to each miss."""
    thresholds = np.array(table.settings["ious"])
    confidence = table.details["matched_confidence"][rows]
    best, free = table.details["best_iou"][rows, None], table.details["own_iou"][rows, None]
    unmatched = np.isnan(confidence)
    # A box that would have done, or the only one that is at all close, went to somebody else.
    taken = unmatched & ((best >= thresholds) | ((free < NEAR_IOU) & (best >= thresholds[0])))
    loose = unmatched & ~taken & (free >= NEAR_IOU)
    return {
        NOTHING_NEAR: unmatched & ~taken & ~loose,
        TOO_LOOSE: loose,
        TAKEN: taken,
        BELOW_THRESHOLD: confidence < table.settings["min_confidence"],
    }


def curve_kinds(table: Outcomes) -> list[str]:
    if "matched_confidence" in table.details:
        return ["confidence", "iou"]
    return ["confidence"] if "confidence" in table.details else []


def curve(table: Outcomes, kind: str, group: Bools, within: Bools) -> pd.DataFrame:
    """Recall at each threshold, with the interval that an audit at that threshold would give."""
    if not curve_kinds(table):
        raise FairnessError("This audit has no confidences, so it has no curves.")
    check_choice("The kind of curve", kind, curve_kinds(table))
    scope = np.flatnonzero(within & ~np.isnan(table.scores[table.metrics[0].name]))
    if "matched_confidence" in table.details:
        confidence = table.details["matched_confidence"][scope]
    else:
        confidence = np.where(table.details["right_label"], table.details["confidence"], np.nan)[scope, None]
    if kind == "iou":
        steps = np.round(table.settings["ious"], 2)
        scores = list((confidence >= table.settings["min_confidence"]).T.astype(float))
    else:
        steps = CONFIDENCES
        columns = np.ascontiguousarray(confidence.T)
        scores = [(columns >= step).sum(axis=0, dtype=np.uint8) / len(columns) for step in steps]
    rows, clusters = np.flatnonzero(group[scope]), table.clusters[scope]
    value, low, high = intervals.estimates([intervals.Sample(y, clusters).side(rows)[0] for y in scores])
    return pd.DataFrame({"threshold": steps, "value": value, "low": low, "high": high, "n": len(rows)})
