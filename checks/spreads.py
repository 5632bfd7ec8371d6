"""VerifyML's subgroup disparity: how far apart any two groups are in one metric."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fiftyone_fairness.analysis import metrics
from fiftyone_fairness.analysis.attributes import Floats
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.results import ratio
from fiftyone_fairness.analysis.stats import intervals
from fiftyone_fairness.checks.engine import options
from fiftyone_fairness.checks.engine.check import Check
from fiftyone_fairness.checks.engine.concluding import conclude
from fiftyone_fairness.checks.engine.contrasts import Method, Scale
from fiftyone_fairness.checks.engine.grouping import Groups, metric_of
from fiftyone_fairness.checks.engine.judging import all_passed, judge
from fiftyone_fairness.checks.engine.options import POINT, Decide, Option
from fiftyone_fairness.checks.engine.phrases import described, mid_sentence
from fiftyone_fairness.checks.engine.results import CheckResult
from fiftyone_fairness.checks.engine.subject import Subject
from fiftyone_fairness.checks.shared import chi_square, group_values, verifyml
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import FairnessError

_ALPHA = Option("alpha", "chance", "Alpha of VerifyML's intervals", default=verifyml.DEFAULT_ALPHA)


def disparity(
    subject: Subject,
    *,
    attribute: Sequence[str],
    method: Method,
    limit: float,
    metric: str | None,
    concept: Value | None,
    groups: Sequence[Value] | None,
    alpha: float,
    decide: Decide,
) -> CheckResult:
    """The ratio or the difference of any two groups is at most `limit`, or the chi-square p-value is above it."""
    measured = metric_of(subject.table, metric)
    _require_method_fits(method, measured)
    if method == "chi2":
        subject.table.require_unweighted("The method 'chi2'")
    scale = Scale(measured, as_ratio=method == "ratio")
    scale.require_fitting(limit)
    _warn_about_alpha(alpha, measured, decide)

    judged = Groups(subject.table, attribute, measured, concept, groups)
    figures = {"values": judged.values(), **verifyml.figures_for(judged, alpha)}
    shown = [*verifyml.exhibits_for(judged, alpha, decide), group_values.exhibit(judged)]
    grouping = described(judged.names, concept)
    if method == "chi2":
        tested = f"{mid_sentence(measured.label)} by {grouping}"
        return chi_square.conclude(
            _contingency(judged), limit, decide, tested=tested, figures=figures, shown=shown, lead=judged.unknown
        )
    title = f"{measured.label} differs by at most {scale.describe(limit)} between the groups of {grouping}"
    return _by_pairs(title, judged, scale, limit, decide, figures, shown)


DISPARITY = Check(
    name="disparity",
    title="Subgroup disparity (VerifyML)",
    run=disparity,
    honours_weights=True,
    repeatable=True,
    options=(
        options.ATTRIBUTES,
        options.METHOD,
        options.LIMIT,
        options.METRIC,
        options.CONCEPT,
        options.GROUPS,
        _ALPHA,
    ),
)


def _require_method_fits(method: Method, metric: Metric) -> None:
    # A ratio needs values that are never negative, and a chi-square test needs counts.
    fits = {"diff": True, "ratio": metric.form != metrics.SIGNED, "chi2": metric.bounded}
    if not fits[method]:
        raise FairnessError(f"The method {method!r} does not fit {mid_sentence(metric.label)}. Use method: diff.")


def _warn_about_alpha(alpha: float, metric: Metric, decide: Decide) -> None:
    if not verifyml.has_intervals(metric):
        _ALPHA.warn_unused(alpha, f"VerifyML has no interval for {mid_sentence(metric.label)}")
    elif decide != POINT:
        _ALPHA.warn_unused(
            alpha, "verdicts and charts use 95% intervals. It sets only VerifyML's, which `decide: point` shows"
        )


def _by_pairs(
    title: str,
    groups: Groups,
    scale: Scale,
    limit: float,
    decide: Decide,
    figures: dict[str, Any],
    shown: list[Exhibit],
) -> CheckResult:
    pairs = groups.pairs()
    contrasts = list(pairs.values())
    rows = judge(list(pairs), lambda level: scale.measure(contrasts, level), scale.either_way(limit), decide)
    label = mid_sentence(groups.metric.label)
    result = conclude(
        title,
        rows,
        {**figures, "statistic": _highest_against_lowest(groups, scale), "passed": all_passed(rows["passed"])},
        decide=decide,
        metric=scale.shown_as,
        axis=f"Ratio of {label}" if scale.as_ratio else f"Difference in {label}",
        line=limit,
        signed=not scale.as_ratio,
        noun=f"{label} ratio" if scale.as_ratio else None,
        lead=groups.unknown,
        before=shown,
    )
    return group_values.unless_undefined(result, [groups], decide)


def _highest_against_lowest(groups: Groups, scale: Scale) -> float:
    values = [value for value in groups.values().values() if not math.isnan(value)]
    if len(values) < 2:
        return math.nan
    if scale.as_ratio:
        return ratio(max(values), min(values))
    return float(max(values) - min(values))


def _contingency(groups: Groups) -> chi_square.Contingency:
    """Each group's successes and failures."""
    rates, effective_sizes = intervals.effective(groups.sides())

    def split(sizes: Floats) -> Floats:
        # A group without a rate counts nobody.
        return np.nan_to_num(np.column_stack((rates * sizes, (1 - rates) * sizes))).clip(min=0)

    # A metric such as AUC is not a share of its rows, so the effective size is the only one that it has.
    sizes = np.array([estimate.n for estimate in groups.estimates()]) if groups.metric.is_mean else effective_sizes
    return chi_square.Contingency(groups.labels, counts=split(sizes), effective=split(effective_sizes))
