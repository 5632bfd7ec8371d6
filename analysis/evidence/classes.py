"""What all evidence about classes offers: a group's counts and rates for each class, and what is mistaken for what.

These are point figures.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import metrics, wording
from fiftyone_fairness.analysis.attributes import Bools, Ints
from fiftyone_fairness.analysis.exhibits import MATRIX, Chart, Exhibit
from fiftyone_fairness.analysis.outcomes import CONCEPT, Evidence, Group, Outcomes
from fiftyone_fairness.analysis.parts import Entries
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.analysis.scope import Scope
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import FairnessError, check_choice

MISSED, BACKGROUND, NO_PREDICTION = "(missed)", "(background)", "(no prediction)"
POINT_FIGURES = "These are point figures, with no allowance for sampling error."
_MOST_MATRICES, _MOST_CLASSES = 6, 12


@dataclass(frozen=True)
class ClassReport:
    """Each class against the rest. For intervals, use `Audit.estimate(group, concept=..., metric=...)`.

    Attributes:
        classes: a row for each class: `tp`, `fp`, `fn` and the rates that the task has.
        macro, micro: the plain mean of each rate over the classes, and the rates of the summed counts.
        overall: `accuracy`; `exact_match` and `jaccard`; or for detection, how many were `confused`.
    """

    classes: pd.DataFrame
    macro: dict[str, float]
    micro: dict[str, float]
    overall: dict[str, float]

    def __str__(self) -> str:
        means = pd.DataFrame([self.macro, self.micro], index=["macro", "micro"])
        whole = pd.concat([self.classes.astype(object), means.astype(object)])
        return whole.to_string(float_format="{:.3f}".format, na_rep="-")


@dataclass(frozen=True, eq=False)
class Calls(Entries):
    """An entry for each class that a row has (`actual`) or is given (`flagged`). `label` is the class's position."""

    label: Ints
    actual: Bools
    flagged: Bools


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassEvidence(Evidence):
    """Evidence that can be counted by class."""

    def class_calls(self) -> tuple[list[Any], Calls]:
        """The classes, and the calls on them."""
        raise NotImplementedError

    def confusion(self, table: Outcomes, rows: Bools) -> pd.DataFrame:
        """Counts, with a row for each true class and a column for each prediction."""
        raise NotImplementedError

    def class_counts(self, table: Outcomes, rows: Bools) -> pd.DataFrame:
        """The counts of the classes worth listing, by their position."""
        counts = self.errors_by_class(rows)
        counts["tn"] = int(rows.sum()) - counts.sum(axis=1)
        return counts

    def overall(self, table: Outcomes, rows: Bools, undefined: float) -> dict[str, float]:
        return mean_scores(table, rows, ["accuracy"], undefined)

    def errors_by_class(self, rows: Bools) -> pd.DataFrame:
        labels, calls = self.class_calls()
        calls = calls.where(rows[calls.row])
        kinds = {
            "tp": calls.actual & calls.flagged,
            "fp": calls.flagged & ~calls.actual,
            "fn": calls.actual & ~calls.flagged,
        }
        return pd.DataFrame(
            {kind: np.bincount(calls.label[is_kind], minlength=len(labels)) for kind, is_kind in kinds.items()}
        )


def report(table: Outcomes, group: Group, zero_division: float | None) -> ClassReport:
    check_choice("zero_division", zero_division, [None, 0, 1])
    undefined = math.nan if zero_division is None else float(zero_division)
    evidence, rows = _countable(table, group)
    labels, _ = evidence.class_calls()
    counts = evidence.class_counts(table, rows)
    rates = pd.DataFrame([_rates(row, undefined) for row in counts.to_dict("records")], index=counts.index)
    for metric in table.metrics:
        if len(counts) and metric.form == metrics.RANKING:
            rates[metric.name] = _by_class(table, metric, group, counts.index)
        elif len(counts) and metric.form == metrics.AVERAGE_PRECISION:
            rates[metric.name] = _by_class(table, metric, group, counts.index).fillna(undefined)
    names = pd.Index([labels[position] for position in counts.index], dtype=object)
    return ClassReport(
        classes=pd.concat([counts, rates], axis=1).set_axis(names),
        macro={str(name): float(rates[name].mean()) for name in rates},
        micro=_rates(counts.sum().to_dict(), undefined),
        overall=evidence.overall(table, rows, undefined),
    )


def confusion(table: Outcomes, group: Group) -> pd.DataFrame:
    evidence, rows = _countable(table, group)
    return evidence.confusion(table, rows)


def mean_scores(table: Outcomes, rows: Bools, names: list[str], undefined: float) -> dict[str, float]:
    return {name: float(pd.Series(table.scores[name][rows]).fillna(undefined).mean()) for name in names}


def matrix(counts: np.ndarray, truths: list[Any], guesses: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(
        counts, pd.Index(truths, dtype=object, name="truth"), pd.Index(guesses, dtype=object, name="predicted")
    )


def open_matrix(counts: np.ndarray, labels: list[Any], no_answer: str) -> pd.DataFrame:
    """A matrix with a last row for no truth and a last column for no answer, without the classes that never occur."""
    occurs = counts.sum(axis=1) > 0
    used = occurs | (counts.sum(axis=0) > 0)
    used[-1] = counts[:, -1].any()
    return matrix(counts, [*labels, BACKGROUND], [*labels, no_answer]).loc[occurs, used]


def each_class_exhibit(table: Outcomes) -> Exhibit:
    classes = report(table, {}, None).classes.rename_axis("class").reset_index()
    return Exhibit("Each class, for everyone", POINT_FIGURES, classes, supplementary=True)


def confusion_exhibits(table: Outcomes, attribute: str) -> list[Exhibit]:
    exhibits = []
    for value in largest_groups(table, attribute, _MOST_MATRICES):
        counts = confusion(table, {attribute: [value]})
        note = ""
        if len(counts) > _MOST_CLASSES:
            kept = counts.sum(axis=1).nlargest(_MOST_CLASSES).index
            counts = counts.loc[counts.index.isin(kept), counts.columns.isin([*kept, MISSED])]
            note = f"The {_MOST_CLASSES} commonest classes."
        chart = Chart(MATRIX, counts, "Predicted", "Truth")
        exhibits.append(
            Exhibit(f"Confusion: {wording.label({attribute: value})}", note, None, chart, supplementary=True)
        )
    return exhibits


def largest_groups(table: Outcomes, attribute: str, most: int) -> list[Value]:
    """Up to `most` of the values with enough people, in display order."""
    sizes = {value: int(table.select({attribute: value}, None).sum()) for value in table.attributes[attribute].values}
    large_enough = [value for value, size in sizes.items() if size >= MIN_PEOPLE]
    largest = sorted(large_enough, key=lambda value: -sizes[value])[:most]
    return [value for value in large_enough if value in largest]


def _countable(table: Outcomes, group: Group) -> tuple[ClassEvidence, Bools]:
    if not isinstance(table.evidence, ClassEvidence):
        raise FairnessError(
            "This audit keeps no counts by class. It takes classification without concept=, multilabel or detection."
        )
    table.require_unweighted("A count by class")
    if CONCEPT in group:
        raise FairnessError("Each class has its own row here, so leave the concept out of the group.")
    precision = table.metric("precision")
    refused = [name for name in group if name in precision.blind_to]
    if refused:
        raise FairnessError(f"These counts cannot be split by {refused[0]}. {precision.because}")
    return table.evidence, table.members(group)


def _by_class(table: Outcomes, metric: metrics.Metric, group: Group, positions: pd.Index) -> pd.Series:
    scope = Scope(table, metric)
    members = scope.members(group)
    # Yes-or-no labels have only the positive class, at position 0.
    classes = np.zeros(len(members)) if scope.units.classes is None else scope.units.classes
    return pd.Series([scope.side(members & (classes == position))[0].mean for position in positions], positions)


def _rates(counts: dict[Any, Any], undefined: float) -> dict[str, float]:
    tp, fp, fn = counts["tp"], counts["fp"], counts["fn"]
    fractions = {"precision": (tp, tp + fp), "recall": (tp, tp + fn), "f1": (2 * tp, 2 * tp + fp + fn)}
    if "tn" in counts:
        tn = counts["tn"]
        fractions |= {"fpr": (fp, fp + tn), "accuracy": (tp + tn, tp + fp + fn + tn)}
    return {name: top / bottom if bottom else undefined for name, (top, bottom) in fractions.items()}
