"""A workflow's own metrics and plots, for each group's rows and for all the groups together."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import exhibits, queries, wording
from fiftyone_fairness.analysis.evidence.numbers import WorkflowEvidence
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.errors import FairnessError, shorten
from fiftyone_fairness.evaluators.shared.workflow import Workflow

_RESAMPLES = 200
_MOST_GROUPS = 30


def with_exhibits(table: Outcomes, workflow: Workflow) -> Outcomes:
    """The table with each attribute's exhibits. They are made now, as the functions are not stored."""
    if not (workflow.group_metrics or workflow.group_plots or workflow.suite_metrics or workflow.suite_plots):
        return table
    table.require_unweighted("A workflow's own metric or plot")
    frame = queries.to_pandas(table)
    means = [metric.name for metric in table.metrics]
    packed = {}
    for name in table.searched:
        attribute = table.attributes[name]
        if len(attribute.values) <= _MOST_GROUPS:
            cases = {value: frame[attribute.having([value])] for value in attribute.values}
            packed[name] = [exhibits.pack(exhibit) for exhibit in of_cases(workflow, cases, means)]
    return replace(table, evidence=WorkflowEvidence(packed_exhibits=packed))


def of_cases(workflow: Workflow, cases: Mapping[Any, pd.DataFrame], means: Sequence[str]) -> list[Exhibit]:
    cases = {case: rows for case, rows in cases.items() if len(rows)}
    if not cases:
        return []
    figures = pd.DataFrame([{"case": case, "n": len(rows), **rows[list(means)].mean()} for case, rows in cases.items()])
    shown = []
    for name, function in workflow.group_metrics.items():
        spans = pd.DataFrame(
            [_resampled(name, function, rows) for rows in cases.values()], columns=["value", "low", "high"]
        )
        figures[name] = spans["value"]
        shown.append(_group_metric(name, spans, figures))
    for name, function in workflow.group_plots.items():
        shown.append(_plot(name, {case: _apply(name, function, rows) for case, rows in cases.items()}))
    if workflow.suite_metrics:
        values = {name: _number(name, function, figures) for name, function in workflow.suite_metrics.items()}
        shown.append(Exhibit("Across the cases", "These are point figures.", pd.DataFrame([values])))
    for name, function in workflow.suite_plots.items():
        shown.append(_plot(name, {name: _apply(name, function, figures)}))
    return shown


def _group_metric(name: str, spans: pd.DataFrame, figures: pd.DataFrame) -> Exhibit:
    names = [f"{case} ({wording.count(n, 'samples')})" for case, n in zip(figures["case"], figures["n"], strict=True)]
    note = (
        f"Intervals are 95% percentiles of {_RESAMPLES} resamplings, for groups of {MIN_PEOPLE} or more. They are "
        "not calibrated for this function."
    )
    table = pd.concat([figures[["case", "n"]], spans], axis=1)
    return Exhibit(name, note, table, Chart(exhibits.DOTS, spans.assign(label=names), name))


def _apply(name: str, function: Callable[[pd.DataFrame], Any], rows: pd.DataFrame) -> Any:
    try:
        return function(rows.copy())
    except Exception as error:
        raise FairnessError(f"The function for {name!r} raised {type(error).__name__}: {error}") from error


def _number(name: str, function: Callable[[pd.DataFrame], Any], rows: pd.DataFrame) -> float:
    number = _apply(name, function, rows)
    if not isinstance(number, Real | np.bool_ | None):
        raise FairnessError(f"The function for {name!r} gave {shorten(repr(number))}. Return one number.")
    return math.nan if number is None else float(number)


def _resampled(name: str, function: Callable[[pd.DataFrame], Any], rows: pd.DataFrame) -> list[float]:
    """A value, and its percentile interval from a seeded bootstrap of whole clusters."""
    value = _number(name, function, rows)
    clusters, distinct = pd.factorize(rows["cluster"])
    if len(distinct) < MIN_PEOPLE:
        return [value, math.nan, math.nan]
    rng = np.random.default_rng(0)
    values = []
    for _ in range(_RESAMPLES):
        times_drawn = np.bincount(rng.integers(len(distinct), size=len(distinct)), minlength=len(distinct))
        resample = rows.take(np.repeat(np.arange(len(rows)), times_drawn[clusters])).reset_index(drop=True)
        values.append(_number(name, function, resample))
    return [value, *pd.Series(values).quantile([0.025, 0.975]).tolist()]


def _plot(name: str, curves: Mapping[Any, Any]) -> Exhibit:
    """Lines where x is a number, and else bars."""
    for curve in curves.values():
        if not isinstance(curve, pd.DataFrame) or curve.shape[1] < 2 or curve.dtypes.iloc[1].kind not in "biuf":
            raise FairnessError(f"The plot {name!r} must return a DataFrame whose first two columns are x and y.")
    x, y = map(str, curve.columns[:2])
    if curve.dtypes.iloc[0].kind in "biuf":
        return Exhibit(name, chart=Chart(exhibits.LINES, exhibits.lines(curves), x, y))
    bars = [
        (str(label), str(case), float(value))
        for case, points in curves.items()
        for label, value in points.iloc[:, :2].to_numpy()
    ]
    return Exhibit(name, chart=Chart(exhibits.BARS, pd.DataFrame(bars, columns=["label", "series", "value"]), y, x))
