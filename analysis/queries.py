"""Estimates and gaps for groups of an outcome table."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Estimate, Gap
from fiftyone_fairness.analysis.scope import Scope, method, to_estimates, to_gaps
from fiftyone_fairness.analysis.stats.corrections import benjamini_hochberg
from fiftyone_fairness.analysis.stats.intervals import LEVEL, Contrast
from fiftyone_fairness.core import limits
from fiftyone_fairness.core.values import UNKNOWN, Value
from fiftyone_fairness.errors import FairnessError

ALPHA = 0.05
Cell = tuple[tuple[Value, ...], Scope, Bools]
"""A combination of values, its scope, and its members within that scope."""


def estimate(table: Outcomes, group: Mapping[str, Any] | None, concept: object, metric: str | None) -> Estimate:
    resolved = table.resolve(group)
    scope = Scope(table, table.metric(metric), concept, by=resolved)
    return to_estimates(scope.metric, [scope.side(scope.members(resolved))])[0]


def estimate_of_others(table: Outcomes, group: Mapping[str, Any], concept: object, metric: str | None) -> Estimate:
    """The value of a group's default reference."""
    resolved = table.resolve(group)
    scope = Scope(table, table.metric(metric), concept, by=resolved)
    _, others = scope.sides(resolved, None)
    return to_estimates(scope.metric, [scope.side(others)])[0]


def disparity(
    table: Outcomes,
    group: Mapping[str, Any],
    reference: Mapping[str, Any] | None,
    concept: object,
    metric: str | None,
    adjust: Iterable[str] = (),
) -> Gap:
    resolved, others = table.resolve_sides(group, reference)
    covariates = [table.name_of(name) for name in adjust]
    circular = [name for name in covariates if name in resolved]
    if circular:
        raise FairnessError(
            f"A gap in {circular[0]!r} cannot be adjusted for {circular[0]!r}. Take it out of `adjust`."
        )
    scope = Scope(table, table.metric(metric), concept, covariates, by=[*resolved, *(others or ())])
    inside, outside = scope.sides(resolved, others)
    gap = to_gaps(scope.metric, [scope.sample.contrast(inside, outside)])[0]
    if not covariates:
        return gap
    strata = scope.sample.strata
    comparable = np.isin(strata, np.intersect1d(strata[inside], strata[outside]))
    return replace(gap, n_dropped=int(((inside | outside) & ~comparable).sum()))


def cells(
    table: Outcomes,
    names: Sequence[str],
    concept: object,
    metric: Metric,
    adjust: Sequence[str] = (),
    also_by: Iterable[str] = (),
) -> Iterator[Cell]:
    """Every combination of the attributes' values.

    A cell with a concept has that concept as its scope, so it reads the same as when it is asked for alone.
    """
    if len(set(names)) != len(names) or not names:
        raise FairnessError(f"Name one or more different attributes. Choose from: {', '.join(table.attributes)}.")
    levels = [table.levels(name) for name in names]
    limits.enforce("CELLS", math.prod(map(len, levels)), f"The table of {' by '.join(names)}", "cells")
    scopes: dict[Value | None, Scope] = {}
    masks: dict[tuple[Value | None, str, Value], Bools] = {}
    for values in itertools.product(*levels):
        cell = dict(zip(names, values, strict=True))
        within = cell.pop(CONCEPT, None)
        if within not in scopes:
            scopes[within] = Scope(table, metric, concept, adjust, by=[*names, *also_by], within=within)
        scope = scopes[within]
        members = np.ones(len(scope.rows), dtype=bool)
        for name, value in cell.items():
            if (within, name, value) not in masks:
                masks[within, name, value] = scope.having(name, value)
            members &= masks[within, name, value]
        yield values, scope, members


def by_group(
    table: Outcomes, attributes: Sequence[str], concept: object, metric: str | None, level: float = LEVEL
) -> pd.DataFrame:
    measured = table.metric(metric)
    names = [table.name_of(name) for name in attributes]
    sides = {values: scope.side(members) for values, scope, members in cells(table, names, concept, measured)}
    value, low, high = method(measured).estimates([side for side, _ in sides.values()], level)
    counts = np.array([n for _, n in sides.values()], dtype=int)
    return frame(attributes, list(sides), {"value": value, "low": low, "high": high, "n": counts})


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
    measured = table.metric(metric)
    fixed = None if reference is None else table.resolve_sides(reference, reference)[1]
    compared: Iterable[Cell]
    if names == [CONCEPT]:
        whole = Scope(table, measured, concept, adjust, by=[CONCEPT, *(fixed or ())])
        compared = (((value,), whole, whole.having(CONCEPT, value)) for value in table.levels(CONCEPT))
    else:
        compared = cells(table, names, concept, measured, adjust, fixed or ())

    keys, contrasts, testable, scores = [], [], [], []
    references: dict[Scope, Bools] = {}
    for values, scope, members in compared:
        if scope not in references:
            references[scope] = scope.known(names) if fixed is None else scope.members(fixed)
        others = references[scope] & ~members if fixed is None else references[scope]
        contrast = scope.sample.contrast(members, others)
        keys.append(values)
        contrasts.append(contrast)
        scores.append(_both_scores(scope, members, others, contrast))
        enough = min(contrast.n, contrast.n_reference) >= MIN_PEOPLE and has_enough_people(scope, members, others)
        testable.append(enough and UNKNOWN not in values)

    value, low, high, p_value = method(measured).gaps(contrasts, level)
    tested = np.array(testable, dtype=bool) & ~np.isnan(p_value)
    evidence = np.zeros(len(keys), dtype=bool)
    evidence[tested] = benjamini_hochberg(p_value[tested]) <= ALPHA
    columns = {
        "value": value,
        "low": low,
        "high": high,
        "p_value": p_value,
        "n": np.array([contrast.n for contrast in contrasts], dtype=int),
        "n_reference": np.array([contrast.n_reference for contrast in contrasts], dtype=int),
        "evidence": evidence & ((low > 0) | (high < 0)),
        "group_value": np.array([of_group for of_group, _ in scores], dtype=float),
        "reference_value": np.array([of_reference for _, of_reference in scores], dtype=float),
    }
    return frame(attributes, keys, columns)


def _both_scores(scope: Scope, members: Bools, others: Bools, contrast: Contrast) -> tuple[float, float]:
    """The group's score and the reference's. A contrast holds them, unless a side is empty or the two overlap."""
    if contrast.n and contrast.n_reference and not (members & others).any():
        return contrast.a.mean, contrast.b.mean
    return scope.side(members)[0].mean, scope.side(others)[0].mean


def has_enough_people(scope: Scope, *sides: Bools) -> bool:
    """False if a side's rows, however many, repeat fewer than ten people."""
    subjects = (scope.n_subjects(side) for side in sides)
    return all(n is None or n >= MIN_PEOPLE for n in subjects)


def frame(attributes: Sequence[str], keys: Sequence[tuple[Value, ...]], columns: Mapping[str, Any]) -> pd.DataFrame:
    """A column per attribute, then the figures. An attribute that is named like a figure gets a suffix."""
    groups = {
        _apart_from(name, columns): pd.Series([key[position] for key in keys], dtype=object)
        for position, name in enumerate(attributes)
    }
    return pd.DataFrame({**groups, **columns})


def to_pandas(table: Outcomes) -> pd.DataFrame:
    """The people's rows."""
    figures: dict[str, Any] = {
        metric.name: table.scores_to_weigh(metric.name).astype(float) for metric in row_metrics(table)
    }
    figures["missed"] = table.missed
    if table.weights is not None:
        figures["weight"] = table.weights
    if table.sample_ids is not None:
        figures["sample_id"] = table.sample_ids
    figures |= table.evidence.columns()
    groups = {
        _apart_from(name, {"id", "cluster", *figures}): pd.Series(attribute.cells(), dtype=object)
        for name, attribute in table.attributes.items()
        if attribute.values or name != CONCEPT
    }
    whole = pd.DataFrame({"id": table.ids, "cluster": table.clusters, **groups, **figures})
    return whole if table.auxiliary is None else whole[table.people].reset_index(drop=True)


def row_metrics(table: Outcomes) -> list[Metric]:
    """The metrics for which each person has a score."""
    return [
        metric for metric in table.metrics if metric.is_mean and metric.name in table.scores and not metric.of_images
    ]


def _apart_from(name: str, taken: Iterable[str]) -> str:
    return f"{name} (attribute)" if name in taken else name
