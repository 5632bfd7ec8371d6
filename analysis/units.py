"""What a metric is taken over. That is usually the rows; for a class against the rest, it is the calls on that class.

A table with classes has the part "calls": an entry for each class that a row has (`actual`) or is given (`flagged`).
Its `label` is a position in `settings["labels"]`, which starts with the concepts. Detection adds "predictions".
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.metrics import AVERAGE_PRECISION, RANKING, Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.core.values import Value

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
_WITHOUT_TRUE_NEGATIVES = ("recall", "fnr", "precision", "f1")


@dataclass(frozen=True)
class Units:
    """Each unit's row, its score, its class if it has one of its own, and what its form of metric needs besides."""

    rows: Ints
    scores: Floats
    classes: Ints | None = None
    more: dict[str, NDArray[Any]] = field(default_factory=dict)

    def take(self, at: NDArray[Any]) -> "Units":
        more = {name: cells[at] for name, cells in self.more.items()}
        return Units(self.rows[at], self.scores[at], None if self.classes is None else self.classes[at], more)


def rate(name: str, actual: Bools, flagged: Bools) -> Floats:
    eligible, success = RATES[name](actual, flagged)
    return np.where(eligible, success, np.nan)


def of(table: Outcomes, metric: Metric, concepts: Sequence[Sequence[Value]]) -> Units:
    """The units of a metric that lie in each of these sets of concepts."""
    if metric.by_class and (concepts or metric.name not in table.scores):
        labels = None if not concepts else [i for i, c in enumerate(table.concepts) if all(c in s for s in concepts)]
        units = _of_classes(table, metric, labels)
    else:
        eligible = ~np.isnan(table.scores[metric.name])
        for values in concepts:
            eligible &= table.attributes[CONCEPT].having(values)
        rows = np.flatnonzero(eligible)
        more = {"confidence": table.details["confidence"][rows]} if metric.form == RANKING else {}
        units = Units(rows, table.scores[metric.name][rows], None, more)
    if "confidence" not in units.more:
        return units
    return units.take(np.lexsort((-units.more["confidence"], *([] if units.classes is None else [units.classes]))))


def against_the_rest(table: Outcomes, label: int) -> tuple[Bools, Bools]:
    """Which rows have a class, and which are given it."""
    calls = table.parts["calls"]
    own = calls["label"] == label
    actual, flagged = np.zeros((2, len(table)), dtype=bool)
    actual[calls["row"][own]], flagged[calls["row"][own]] = calls["actual"][own], calls["flagged"][own]
    return actual, flagged


def _of_classes(table: Outcomes, metric: Metric, labels: list[int] | None) -> Units:
    calls = table.parts["calls"]
    if metric.form == AVERAGE_PRECISION:
        units = _ranked(table, table.settings["ap_layers"][metric.name])
    elif metric.name in _WITHOUT_TRUE_NEGATIVES:
        units = Units(calls["row"], rate(metric.name, calls["actual"], calls["flagged"]), calls["label"])
    else:
        units = _every_row(table, metric, list(range(len(table.concepts))) if labels is None else labels)
    assert units.classes is not None
    return units.take(~np.isnan(units.scores) & (labels is None or np.isin(units.classes, labels)))


def _every_row(table: Outcomes, metric: Metric, labels: list[int]) -> Units:
    rows, classes = np.tile(np.arange(len(table)), len(labels)), np.repeat(np.array(labels, dtype=np.intp), len(table))
    sides = np.array([against_the_rest(table, label) for label in labels], dtype=bool).reshape(-1, 2, len(table))
    actual, flagged = sides[:, 0].ravel(), sides[:, 1].ravel()
    if metric.form != RANKING:
        return Units(rows, rate(metric.name, actual, flagged), classes)
    confidence = table.details["class_scores"][rows, classes]
    return Units(rows, np.where(np.isnan(confidence), np.nan, actual), classes, {"confidence": confidence})


def _ranked(table: Outcomes, layers: list[int]) -> Units:
    """The truths, then the predictions. `hits` and `ignored` hold a bit for each IoU threshold."""
    calls, made = table.parts["calls"], table.parts["predictions"]
    truths, bits = calls["actual"], (1 << np.array(layers)).astype(np.uint16)
    n = int(truths.sum())

    def flags(column: NDArray[Any]) -> Bools:
        return np.concatenate((np.zeros((n, len(bits)), dtype=bool), column[:, None] & bits > 0))

    return Units(
        np.concatenate((calls["row"][truths], made["row"])),
        np.repeat([1.0, 0.0], [n, len(made["row"])]),
        np.concatenate((calls["label"][truths], made["label"])),
        {
            "confidence": np.concatenate((np.full(n, np.inf), made["confidence"])),
            "hits": flags(made["hits"]),
            "counted": flags(~made["ignored"]),
        },
    )
