"""Giving a table its sampling weights, and saying what they mean. `Outcomes.require_unweighted` is their guard."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import special

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.metrics import AMOUNT, COUNT, SHARE, SIGNED
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.errors import FairnessError, listing

NOT_LABELLED = "not labelled under the plan"
NOT_COVERED = "not among those that the plan drew from"
WEIGHABLE = (SHARE, SIGNED, AMOUNT, COUNT)
"""The forms of metric that have a weighted interval."""
# An attribute is suspect if it is known this many times as often on either side, with a p-value under this.
_LOPSIDED, _BEYOND_CHANCE = 1.5, 1e-4


def weighted(table: Outcomes, weights: Floats, drawn_from: Ints | None = None) -> Outcomes:
    """The table with these weights, and without the metrics that have no weighted interval."""
    kept = tuple(metric for metric in table.metrics if metric.form in WEIGHABLE)
    lost = [metric for metric in table.metrics if metric.form not in WEIGHABLE]
    for metric in lost:
        if metric is table.metrics[0] or metric.name == table.second_error:
            raise FairnessError(f"{metric.label} has no weighted interval, so this task takes no sampling weights.")
    of_people = weights[table.people]
    return replace(
        table,
        metrics=kept,
        unweighable=(*table.unweighable, *(metric.name for metric in lost)),
        weights=weights,
        drawn_from=drawn_from,
        typical_weight=float(np.average(of_people, weights=of_people)) if len(of_people) else 1.0,
    )


def shared(before: Outcomes, after: Outcomes) -> tuple[Outcomes, Outcomes]:
    """Two tables of the same rows, both with the weights that either has.

    A sample that was drawn for one model stays a valid weighted sample for another.
    """
    source = before if before.weights is not None else after
    if source.weights is None or len(source) == 0:
        return before, after
    if after.weights is not None:
        ratios = after.weights / source.weights
        if not np.allclose(ratios, ratios[0], rtol=1e-6, atol=0):
            raise FairnessError(
                "These audits give the same people different sampling weights, so a change would be partly due to "
                "those. Give both the same weights, or compare one of them with the other model's unweighted audit."
            )
    before, after = (weighted(table, source.weights, source.drawn_from) for table in (before, after))
    return replace(before, typical_weight=source.typical_weight), replace(after, typical_weight=source.typical_weight)


def require_one_draw(baseline: Outcomes, candidate: Outcomes, n_shared: int) -> None:
    """Those whom two plans both happened to draw are a sample with other weights than either plan's."""
    both_planned = all(NOT_LABELLED in table.left_out.counts for table in (baseline, candidate))
    if both_planned and n_shared < min(baseline.headcount, candidate.headcount):
        raise FairnessError(
            "These audits come from different label plans, so the sampling weights of neither fit the people that "
            "they share. Compare one of them with the other model's unweighted audit."
        )


def sentences(table: Outcomes) -> list[str]:
    """What a reader must know about a table's weights, if it has any."""
    if table.weights is None or table.headcount == 0:
        return []
    weights = table.weights[table.people]
    rows = wording.count(table.headcount, table.unit)
    said = [
        f"Figures are weighted: the {rows} have sampling weights from {weights.min():,.4g} to {weights.max():,.4g}, "
        f"which sum to {_rounded(float(weights.sum()))}. Counts are of the {table.unit} themselves."
    ]
    if table.unweighable:
        said.append(f"These have no weighted interval, and are not given: {listing(table.unweighable)}.")
    return said


def uncovered(table: Outcomes) -> str:
    """A sentence on those who joined the audit after its label plan was made, if anyone did."""
    n = table.left_out.counts.get(NOT_COVERED, 0)
    return f"The plan did not draw from {wording.count(n, table.unit)}, so nothing here is about them." if n else ""


def lopsided_labels(table: Outcomes, among: Collection[str] | None = None) -> list[str]:
    """A caution for each attribute that is known far more, or less, often for the missed, without weights."""
    incomplete = [name for name in table.searched if () in table.attributes[name].sets]
    if among is not None:
        incomplete = [name for name in incomplete if name in among]
    if table.weights is not None or not incomplete:
        return []
    missed = table.people & table.missed
    others = table.people & ~table.missed
    cautions = []
    for name in incomplete:
        known = table.attributes[name].known
        if _is_lopsided(known, missed, others) or _is_lopsided(known, others, missed):
            cautions.append(
                f"{name} is known for {known[missed].mean():.1%} of the {table.unit} that the model fails on, but for "
                f"{known[others].mean():.1%} of the rest, so every figure by {name} is biased. If plan_labels chose "
                "them, use the plan's audit. Otherwise pass weights=, or label a random sample."
            )
    return cautions


def _is_lopsided(known: Bools, favoured: Bools, others: Bools) -> bool:
    n_favoured, n_others = np.count_nonzero(favoured), np.count_nonzero(others)
    known_favoured, known_others = np.count_nonzero(known & favoured), np.count_nonzero(known & others)
    if known_favoured < MIN_PEOPLE or known_favoured * n_others <= _LOPSIDED * known_others * n_favoured:
        return False
    # The chance that so many of the labels would fall to the favoured, if labels fell at random.
    p_value = special.bdtrc(known_favoured - 1, known_favoured + known_others, n_favoured / (n_favoured + n_others))
    return bool(p_value < _BEYOND_CHANCE)


def _rounded(total: float) -> str:
    return f"{total:,.0f}" if total >= 100 else f"{total:.3g}"
