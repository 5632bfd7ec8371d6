"""VerifyML's intervals, for those who must match its output. They take rows as independent, and decide no verdict."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from fiftyone_fairness.analysis import exhibits, metrics
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.results import Estimate
from fiftyone_fairness.checks.engine.grouping import GroupKey, Groups
from fiftyone_fairness.checks.engine.options import POINT, Decide
from fiftyone_fairness.checks.engine.phrases import axis_label

DEFAULT_ALPHA = 0.05

Intervals = dict[GroupKey, list[float] | None]
"""Each group's low and high end, or None if it has too few rows."""


def has_intervals(metric: Metric) -> bool:
    return metric.form in (metrics.SHARE, metrics.PAIRS) or metric.name in ("mse", "mae")


def figures_for(groups: Groups, alpha: float) -> dict[str, Intervals]:
    """The entry `verifyml_intervals` of a result's figures, if the metric has such intervals. They know no weights."""
    if not has_intervals(groups.metric) or groups.table.weights is not None:
        return {}
    return {"verifyml_intervals": _intervals(groups, alpha)}


def exhibits_for(groups: Groups, alpha: float, decide: Decide) -> list[Exhibit]:
    """Only a point comparison shows these intervals. Beside a verdict by other intervals, they would mislead."""
    metric = groups.metric
    if decide != POINT or not has_intervals(metric) or not groups.cells or groups.table.weights is not None:
        return []
    ends = np.array([interval or [math.nan, math.nan] for interval in _intervals(groups, alpha).values()])
    data = pd.DataFrame(
        {"label": groups.labels, "value": list(groups.values().values()), "low": ends[:, 0], "high": ends[:, 1]}
    )
    chart = Chart(exhibits.DOTS, data, axis_label(metric.label, metric), percent=metric.bounded)
    note = "These intervals take rows as independent, and are too narrow for small groups."
    return [Exhibit(f"VerifyML's {100 * (1 - alpha):g}% intervals", note, data.rename(columns={"label": ""}), chart)]


def _intervals(groups: Groups, alpha: float) -> Intervals:
    estimates = dict(zip(groups.keys, groups.estimates(), strict=True))
    if groups.metric.bounded:
        return {key: _wald(rate, alpha) for key, rate in estimates.items()}
    return {key: _of_error(error, groups.metric, alpha) for key, error in estimates.items()}


def _wald(rate: Estimate, alpha: float) -> list[float] | None:
    if rate.n < 1:
        return None
    reach = float(stats.norm.ppf(1 - alpha / 2)) * math.sqrt(rate.value * (1 - rate.value) / rate.n)
    return [rate.value - reach, rate.value + reach]


def _of_error(error: Estimate, metric: Metric, alpha: float) -> list[float] | None:
    """The chi-square interval, which treats MSE as a variance and MAE as a standard deviation."""
    if error.n < 2:
        return None
    freedom = error.n - 1
    factors = freedom / stats.chi2.isf([alpha / 2, 1 - alpha / 2], freedom)
    if metric.name == "mae":
        factors = np.sqrt(factors)
    return (error.value * factors).tolist()
