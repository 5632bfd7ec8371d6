"""How results depend on the operating point. Each kind of evidence supplies the scores, and these draw the curve."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.outcomes import Group, Outcomes
from fiftyone_fairness.analysis.scope import shares_of
from fiftyone_fairness.analysis.stats import intervals
from fiftyone_fairness.errors import FairnessError, check_choice

CONFIDENCES = np.concatenate(([0.0, 0.01, 0.02], np.arange(1, 20) / 20, [0.99]))


def curve(table: Outcomes, kind: str, group: Group, concept: object) -> pd.DataFrame:
    kinds = [*table.evidence.recall_curves(), *table.evidence.trade_off_curves()]
    if not kinds:
        raise FairnessError("This audit has no confidences, so it has no curves.")
    check_choice("The kind of curve", kind, kinds)
    if kind not in table.evidence.recall_curves():
        table.require_unweighted(f"A curve of the kind {kind!r}")
    return table.evidence.curve(table, kind, group, concept)


def are_shares(confidences: Floats | None) -> bool:
    return confidences is not None and not ((confidences < 0) | (confidences > 1)).any()


def scored_rows(table: Outcomes, concept: object) -> Ints:
    """The rows of a concept that have the main metric."""
    return np.flatnonzero(table.in_concept(concept) & table.has_score(table.metrics[0].name))


def recall_by_confidence(table: Outcomes, group: Group, rows: Ints, confidence: Floats) -> pd.DataFrame:
    """`confidence` has a column for each IoU threshold, or a single one, and is NaN where a row is not found."""
    columns = np.ascontiguousarray(confidence.T)
    scores = [(columns >= step).sum(axis=0, dtype=np.uint8) / len(columns) for step in CONFIDENCES]
    return recall_at(table, group, rows, CONFIDENCES, scores)


def recall_at(table: Outcomes, group: Group, rows: Ints, steps: Floats, scores: Sequence[Floats]) -> pd.DataFrame:
    """A group's mean of each step's scores, with the interval that an audit at that threshold would give."""
    members = np.flatnonzero(table.members(group)[rows])
    sides = [shares_of(table, rows, at_step).side(members)[0] for at_step in scores]
    value, low, high = intervals.estimates(sides)
    return pd.DataFrame({"threshold": steps, "value": value, "low": low, "high": high, "n": len(members)})


def roc(confidence: Floats, positive: Bools) -> pd.DataFrame:
    """The rates when a score at or above each distinct one is positive. Empty without both classes."""
    if positive.all() or not positive.any():
        return pd.DataFrame(columns=["threshold", "fpr", "tpr"], dtype=float)
    thresholds, hits, tried = _cumulative(confidence, positive)
    return pd.DataFrame(
        {
            "threshold": np.append(math.inf, thresholds),
            "fpr": np.append(0, tried - hits) / (~positive).sum(),
            "tpr": np.append(0, hits) / positive.sum(),
        }
    )


def precision_recall(confidence: Floats, positive: Bools, n_truths: int) -> pd.DataFrame:
    """Empty where there is nothing to find."""
    thresholds, hits, tried = _cumulative(confidence, positive)
    frame = pd.DataFrame({"threshold": thresholds, "recall": hits / max(n_truths, 1), "precision": hits / tried})
    return frame if n_truths else frame[:0]


def trade_off(kind: str, confidence: Floats, positive: Bools) -> pd.DataFrame:
    if kind == "roc":
        return roc(confidence, positive)
    return precision_recall(confidence, positive, int(positive.sum()))


def _cumulative(confidence: Floats, positive: Bools) -> tuple[Floats, np.ndarray, np.ndarray]:
    """Each distinct confidence, falling, with how many calls down to it are right, and how many there are."""
    order = np.argsort(-confidence, kind="stable")
    falling = confidence[order]
    last_of_tie = np.flatnonzero(np.append(falling[1:] != falling[:-1], len(falling) > 0))
    return falling[last_of_tie], np.cumsum(positive[order])[last_of_tie], last_of_tie + 1
