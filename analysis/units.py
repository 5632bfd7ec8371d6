"""What a metric is taken over. Usually the rows; for a class against the rest, the calls on that class."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints

RATES: dict[str, Callable[[Bools, Bools], tuple[Bools, Bools]]] = {
    "recall": lambda actual, flagged: (actual, flagged),
    "fnr": lambda actual, flagged: (actual, ~flagged),
    "fpr": lambda actual, flagged: (~actual, flagged),
    "tnr": lambda actual, flagged: (~actual, ~flagged),
    "precision": lambda actual, flagged: (flagged, actual),
    "accuracy": lambda actual, flagged: (np.ones(len(actual), dtype=bool), actual == flagged),
    "selection_rate": lambda actual, flagged: (np.ones(len(actual), dtype=bool), flagged),
    "f1": lambda actual, flagged: (actual | flagged, actual & flagged),
}
"""Each rate of a 2 x 2 table: who is eligible, and who scores 1."""


@dataclass(frozen=True)
class Units:
    """An entry for each thing that a metric is taken over.

    Attributes:
        rows: the row of the outcome table that each belongs to.
        classes: each one's class, where that is not simply its row's.
        confidence: for AUC and AP, what they are ranked by.
        hits, counted: for AP, shape (units, IoU thresholds): whether a prediction is matched, and whether it counts.
        coco: for AP, whether precision is read at 101 recalls as in pycocotools.
        other_clusters: for a rate over pairs, the identity on the second side.
        worst: for amounts, a large one that is known to be possible, even if none of these units has it.
    """

    rows: Ints
    scores: Floats
    classes: Ints | None = None
    confidence: Floats | None = None
    hits: Bools | None = None
    counted: Bools | None = None
    coco: bool = False
    other_clusters: Ints | None = None
    worst: float = 0.0

    def take(self, chosen: NDArray[Any]) -> "Units":
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {name: cells[chosen] for name, cells in columns.items() if np.ndim(cells)}
        return replace(self, **arrays)

    def ranked(self) -> "Units":
        """Sorted by class and then by falling confidence, as AUC and AP need them."""
        if self.confidence is None:
            return self
        keys: list[NDArray[Any]] = [-self.confidence]
        if self.classes is not None:
            keys.append(self.classes)
        return self.take(np.lexsort(keys))


def rate(name: str, actual: Bools, flagged: Bools) -> Floats:
    """Each row's score for one of `RATES`, or NaN where it is not eligible."""
    eligible, success = RATES[name](actual, flagged)
    return np.where(eligible, success, np.nan)
