"""Bounds on each group: on its gap to everyone else, and on its own score."""

from collections.abc import Sequence
from dataclasses import replace

from fiftyone_fairness.analysis import units, wording
from fiftyone_fairness.analysis.evidence.yes_or_no import YesOrNoEvidence
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.scope import to_gaps
from fiftyone_fairness.checks.engine import options
from fiftyone_fairness.checks.engine.check import Check
from fiftyone_fairness.checks.engine.concluding import conclude
from fiftyone_fairness.checks.engine.grouping import Groups, metric_of
from fiftyone_fairness.checks.engine.judging import by_group, judge
from fiftyone_fairness.checks.engine.limits import Limits, behind, require_fitting
from fiftyone_fairness.checks.engine.options import Decide
from fiftyone_fairness.checks.engine.phrases import described, mid_sentence
from fiftyone_fairness.checks.engine.results import CheckResult
from fiftyone_fairness.checks.engine.subject import Subject
from fiftyone_fairness.checks.shared import roc, verifyml
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import FairnessError

_WHAT_TO_MEASURE = (options.METRIC, options.CONCEPT, options.GROUPS)
# A signed error can be negative, and so can a bound on it.
_SIGNED_LIMIT = replace(options.LIMIT, kind="number")
# With no threshold, the audit's own decisions stand.
_SCORE_THRESHOLD = replace(options.SCORE_THRESHOLD, default=None)


def max_gap(
    subject: Subject,
    *,
    attribute: Sequence[str],
    limit: float,
    metric: str | None,
    concept: Value | None,
    groups: Sequence[Value] | None,
    decide: Decide,
) -> CheckResult:
    """No group is more than `limit` behind everyone else."""
    measured = metric_of(subject.table, metric)
    require_fitting(measured, limit)
    judged = Groups(subject.table, attribute, measured, concept, groups)
    contrasts = judged.against_the_rest()
    rows = judge(judged.labels, lambda level: to_gaps(measured, contrasts, level), behind(measured, limit), decide)

    direction = "away from" if measured.best_at_zero else "behind"
    label = mid_sentence(measured.label)
    return conclude(
        f"No group of {described(judged.names, concept)} is more than {wording.size(limit, measured)} {direction} "
        f"everyone else in {label}",
        rows,
        by_group(judged.keys, rows, "gaps"),
        decide=decide,
        metric=measured,
        axis=f"Gap in {label}",
        line=-limit * measured.sign,
        signed=True,
        lead=judged.unknown,
    )


MAX_GAP = Check(
    name="max_gap",
    title="Largest gap to everyone else",
    run=max_gap,
    honours_weights=True,
    repeatable=True,
    options=(options.ATTRIBUTES, options.LIMIT, *_WHAT_TO_MEASURE),
)


def min_value(
    subject: Subject,
    *,
    attribute: Sequence[str],
    limit: float,
    metric: str | None,
    concept: Value | None,
    groups: Sequence[Value] | None,
    decide: Decide,
) -> CheckResult:
    """Every group's value is at least `limit`."""
    measured = metric_of(subject.table, metric)
    if metric is None and not measured.higher_is_better:
        raise _wrong_direction(measured, better="Lower", asked=MIN_VALUE, instead=MAX_VALUE)
    judged = Groups(subject.table, attribute, measured, concept, groups)
    return _bound_each(judged, Limits(least=limit), concept, decide)


MIN_VALUE = Check(
    name="min_value",
    title="Lowest score of any group",
    run=min_value,
    honours_weights=True,
    repeatable=True,
    options=(options.ATTRIBUTES, _SIGNED_LIMIT, *_WHAT_TO_MEASURE),
)


def max_value(
    subject: Subject,
    *,
    attribute: Sequence[str],
    limit: float,
    metric: str | None,
    concept: Value | None,
    groups: Sequence[Value] | None,
    decide: Decide,
) -> CheckResult:
    """Every group's value is at most `limit`."""
    measured = metric_of(subject.table, metric)
    if metric is None and measured.higher_is_better:
        raise _wrong_direction(measured, better="Higher", asked=MAX_VALUE, instead=MIN_VALUE)
    judged = Groups(subject.table, attribute, measured, concept, groups)
    return _bound_each(judged, Limits(most=limit), concept, decide)


MAX_VALUE = Check(
    name="max_value",
    title="Highest error of any group",
    run=max_value,
    honours_weights=True,
    repeatable=True,
    options=(options.ATTRIBUTES, _SIGNED_LIMIT, *_WHAT_TO_MEASURE),
)


def min_max(
    subject: Subject,
    *,
    attribute: Sequence[str],
    limit: float,
    metric: str | None,
    concept: Value | None,
    groups: Sequence[Value] | None,
    score_threshold: float | None,
    decide: Decide,
) -> CheckResult:
    """Every group's value is better than `limit`. As in VerifyML, a value that equals the limit does not pass."""
    table = subject.table if score_threshold is None else _with_threshold(subject.table, score_threshold)
    measured = metric_of(table, metric)
    if measured.best_at_zero:
        raise FairnessError(
            f"{measured.label} is best at 0, so neither a high nor a low value is good. Use min_value and max_value "
            "together, or metric: mae."
        )
    if measured.name not in units.RATES:
        _SCORE_THRESHOLD.warn_unused(score_threshold, f"{mid_sentence(measured.label)} does not depend on a threshold")

    limits = Limits(least=limit, strict=True) if measured.higher_is_better else Limits(most=limit, strict=True)
    return _bound_each(Groups(table, attribute, measured, concept, groups), limits, concept, decide)


MIN_MAX = Check(
    name="min_max",
    title="Minimum or maximum (VerifyML)",
    run=min_max,
    honours_weights=True,
    repeatable=True,
    options=(options.ATTRIBUTES, options.LIMIT, *_WHAT_TO_MEASURE, _SCORE_THRESHOLD),
)


def _bound_each(groups: Groups, limits: Limits, concept: Value | None, decide: Decide) -> CheckResult:
    metric = groups.metric
    require_fitting(metric, limits.bound)
    rows = judge(groups.labels, groups.estimates, limits, decide)

    figures = by_group(groups.keys, rows, "values")
    shown = verifyml.exhibits_for(groups, verifyml.DEFAULT_ALPHA, decide)
    if roc.has_scores(groups.table) and groups.table.weights is None:
        figures["roc"], curves = roc.by_group(groups, concept)
        shown.append(curves)
    return conclude(
        f"{metric.label} is {limits.describe(metric)} in every group of {described(groups.names, concept)}",
        rows,
        figures | verifyml.figures_for(groups, verifyml.DEFAULT_ALPHA),
        decide=decide,
        metric=metric,
        axis=metric.label,
        line=limits.bound,
        lead=groups.unknown,
        after=shown,
    )


def _with_threshold(table: Outcomes, threshold: float) -> Outcomes:
    """The table as it would be if only scores above the threshold were positive."""
    evidence = table.evidence
    if not isinstance(evidence, YesOrNoEvidence) or evidence.confidence is None:
        raise FairnessError("score_threshold needs an audit of yes-or-no labels with scores. Leave it out.")
    flagged = evidence.confidence > threshold
    rates = {name: units.rate(name, evidence.actual, flagged) for name in units.RATES}
    return replace(table, scores=table.scores | rates)


def _wrong_direction(metric: Metric, *, better: str, asked: Check, instead: Check) -> FairnessError:
    return FairnessError(
        f"{better} is better for {mid_sentence(metric.label)}, so {asked.name} would pass the worst model. "
        f"Use {instead.name}, or name the metric if you do mean this."
    )
