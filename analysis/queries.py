"""Estimates and gaps for groups of an outcome table."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import intervals
from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.intervals import LEVEL, Contrast, Sample, Side
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Estimate, Gap
from fiftyone_fairness.core import limits
from fiftyone_fairness.core.values import UNKNOWN, Value
from fiftyone_fairness.errors import FairnessError


class Scope:
    """The rows that one question is about: those of a concept that have a score for the metric."""

    def __init__(
        self, table: Outcomes, metric: Metric, within: Bools | None = None, adjust: Sequence[str] = ()
    ) -> None:
        self.table, self.metric = table, metric
        scores = table.scores[metric.name]
        eligible = ~np.isnan(scores)
        self.rows = np.flatnonzero(eligible if within is None else eligible & within)
        self.sample = Sample(scores[self.rows], table.clusters[self.rows], _strata(table, adjust, self.rows))

    def having(self, name: str, value: Value) -> Bools:
        """Which of these rows have a value."""
        return self.table.attributes[name].having([value], self.rows)

    def known(self, names: Iterable[str]) -> Bools:
        masks = [self.table.attributes[name].known[self.rows] for name in names]
        return np.logical_and.reduce([np.ones(len(self.rows), dtype=bool), *masks])


def to_estimates(sides: Sequence[Side], counts: Sequence[int], level: float = LEVEL) -> list[Estimate]:
    columns = [column.tolist() for column in intervals.estimates(sides, level)]
    return [Estimate(*row) for row in zip(*columns, counts, strict=True)]


def to_gaps(contrasts: Sequence[Contrast], level: float = LEVEL) -> list[Gap]:
    rows = np.column_stack(intervals.gaps(contrasts, level)).tolist()
    return [Gap(v, low, high, p, c.n, c.n_reference) for (v, low, high, p), c in zip(rows, contrasts, strict=True)]


def estimate(table: Outcomes, group: Mapping[str, Any] | None, concept: object, metric: str | None) -> Estimate:
    scope = Scope(table, table.metric(metric), table.in_concept(concept))
    rows = np.flatnonzero(table.members(table.resolve(group))[scope.rows])
    return to_estimates([scope.sample.side(rows)[0]], [len(rows)])[0]


def disparity(
    table: Outcomes,
    group: Mapping[str, Any],
    reference: Mapping[str, Any] | None,
    concept: object,
    metric: str | None,
    adjust: str | Iterable[str] = (),
) -> Gap:
    inside, outside = table.sides(group, reference)
    covariates = [table.name_of(name) for name in ([adjust] if isinstance(adjust, str) else adjust)]
    for name in set(covariates) & set(table.resolve(group)):
        raise FairnessError(f"A gap in {name!r} cannot be adjusted for {name!r}. Take it out of `adjust`.")
    scope = Scope(table, table.metric(metric), table.in_concept(concept), covariates)
    inside, outside = inside[scope.rows], outside[scope.rows]
    gap = to_gaps([scope.sample.contrast(inside, outside)])[0]
    if not covariates:
        return gap
    shared = np.intersect1d(scope.sample.strata[inside], scope.sample.strata[outside])
    return replace(gap, n_dropped=int(((inside | outside) & ~np.isin(scope.sample.strata, shared)).sum()))


def cells(
    table: Outcomes, names: Sequence[str], concept: object, metric: Metric, adjust: Sequence[str] = ()
) -> Iterator[tuple[tuple[Value, ...], Scope, Bools]]:
    """Every combination of the attributes' values: the values, its scope, and its members within that scope.

    A cell with a concept has that concept as its scope, so it reads the same as when it is asked for alone.
    """
    if len(set(names)) != len(names) or not names:
        raise FairnessError(f"Name one or more different attributes. Choose from: {', '.join(table.attributes)}.")
    levels = [table.attributes[name].levels() for name in names]
    limits.enforce("CELLS", math.prod(map(len, levels)), f"The table of {' by '.join(names)}", "cells")
    within = table.in_concept(concept)
    scopes: dict[Value | None, Scope] = {}
    masks: dict[tuple[Value | None, str, Value], Bools] = {}
    for values in itertools.product(*levels):
        cell = dict(zip(names, values, strict=True))
        own = cell.pop(CONCEPT, None)
        if own not in scopes:
            rows = within if own is None else within & table.attributes[CONCEPT].having([own])
            scopes[own] = Scope(table, metric, rows, adjust)
        members = np.ones(len(scopes[own].rows), dtype=bool)
        for name, value in cell.items():
            if (own, name, value) not in masks:
                masks[own, name, value] = scopes[own].having(name, value)
            members &= masks[own, name, value]
        yield values, scopes[own], members


def by_group(
    table: Outcomes, attributes: Sequence[str], concept: object, metric: str | None, level: float = LEVEL
) -> pd.DataFrame:
    keys, sides, counts = [], [], []
    for values, scope, members in cells(table, [table.name_of(a) for a in attributes], concept, table.metric(metric)):
        rows = np.flatnonzero(members)
        keys.append(values)
        sides.append(scope.sample.side(rows)[0])
        counts.append(len(rows))
    value, low, high = intervals.estimates(sides, level)
    return frame(attributes, keys, {"value": value, "low": low, "high": high, "n": np.array(counts, dtype=int)})


def gaps_by_group(
    table: Outcomes,
    attributes: Sequence[str],
    reference: Mapping[str, Any] | None,
    concept: object,
    metric: str | None,
    adjust: Sequence[str] = (),
    level: float = LEVEL,
) -> pd.DataFrame:
    """Each cell against the reference, or against everyone else. With "concept", against others of that concept."""
    names = [table.name_of(name) for name in attributes]
    fixed = None if reference is None else table.sides(reference, reference)[1]
    keys, contrasts = [], []
    known: dict[Scope, Bools] = {}
    if names == [CONCEPT]:
        scope = Scope(table, table.metric(metric), table.in_concept(concept), adjust)
        found: Iterable[Any] = [((v,), scope, scope.having(CONCEPT, v)) for v in table.attributes[CONCEPT].levels()]
    else:
        found = cells(table, names, concept, table.metric(metric), adjust)
    for values, scope, members in found:
        if scope not in known:
            known[scope] = scope.known(names) if fixed is None else fixed[scope.rows]
        keys.append(values)
        contrasts.append(scope.sample.contrast(members, known[scope] & ~members if fixed is None else known[scope]))
    value, low, high, p_value = intervals.gaps(contrasts, level)
    counts = np.array([(contrast.n, contrast.n_reference) for contrast in contrasts], dtype=int).reshape(-1, 2)
    columns = {"value": value, "low": low, "high": high, "p_value": p_value}
    tested = (counts.min(axis=1) >= MIN_PEOPLE) & np.array([UNKNOWN not in key for key in keys], dtype=bool)
    evidence = np.zeros(len(keys), dtype=bool)
    evidence[tested] = (benjamini_hochberg(p_value[tested]) <= 0.05) & ((low > 0) | (high < 0))[tested]
    return frame(attributes, keys, {**columns, "n": counts[:, 0], "n_reference": counts[:, 1], "evidence": evidence})


def frame(attributes: Sequence[str], keys: Sequence[tuple[Value, ...]], columns: Mapping[str, Any]) -> pd.DataFrame:
    """A column per attribute, then the figures. An attribute that is named like a figure gets a suffix."""
    named = {
        f"{name} (attribute)" if name in columns else name: pd.Series([key[i] for key in keys], dtype=object)
        for i, name in enumerate(attributes)
    }
    return pd.DataFrame({**named, **columns})


def to_pandas(table: Outcomes) -> pd.DataFrame:
    figures: dict[str, Any] = {**table.scores, "missed": table.missed}
    figures |= {name: detail for name, detail in table.details.items() if detail.ndim == 1}
    reserved = {"id", "cluster", *figures}
    people = {
        f"{name} (attribute)" if name in reserved else name: pd.Series(attribute.cells(), dtype=object)
        for name, attribute in table.attributes.items()
        if attribute.values or name != CONCEPT
    }
    return pd.DataFrame({"id": table.ids, "cluster": table.clusters, **people, **figures})


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def benjamini_hochberg(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")[::-1]
    corrected = np.empty(len(order))
    corrected[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _strata(table: Outcomes, names: Sequence[str], rows: Ints) -> Ints | None:
    strata = None
    for name in names:
        codes = table.attributes[name].strata(rows)
        crossed = codes if strata is None else strata * (codes.max(initial=0) + 1) + codes
        strata = crossed if len(names) == 1 else np.unique(crossed, return_inverse=True)[1]
    return strata
