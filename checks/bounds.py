"""Bounds on each group: on its gap to everyone else, on its own score, and on its change from a baseline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import classes, curves, exhibits, queries, units, wording
from fiftyone_fairness.analysis.changes import Pair
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import Gap
from fiftyone_fairness.analysis.scope import to_gaps
from fiftyone_fairness.checks import verifyml
from fiftyone_fairness.checks.grouping import Groups, described, metric_of
from fiftyone_fairness.checks.judging import TOLERANCE, Limits, all_passed, conclude, judge
from fiftyone_fairness.checks.results import CheckResult
from fiftyone_fairness.checks.subject import Subject
from fiftyone_fairness.core import alterations as alteration_tools
from fiftyone_fairness.errors import FairnessError

_MOST_CURVES = 8


def max_gap(
    subject: Subject, *, attribute: list[str], limit: float, metric: Any, concept: Any, groups: Any, decide: str
) -> CheckResult:
    measured = _with_limit(metric_of(subject.table, metric), limit)
    found = Groups(subject.table, attribute, measured, concept, groups)
    contrasts = found.against_the_rest()
    rows = judge(found.labels, lambda level: to_gaps(measured, contrasts, level), _behind(measured, limit), decide)
    return conclude(
        f"No group of {described(found.names, concept)} is more than {wording.size(limit, measured)} "
        f"{'from' if measured.best_at_zero else 'behind'} everyone else in {measured.label}",
        rows,
        _by_group(found.keys, rows, "gaps"),
        decide=decide,
        metric=measured,
        axis=f"Gap in {measured.label}",
        line=-limit * measured.sign,
        signed=True,
        lead=found.unknown,
    )


def min_value(subject: Subject, *, limit: float, metric: Any, **options: Any) -> CheckResult:
    return _each(subject.table, _directed(subject.table, metric, "min_value", True), Limits(least=limit), **options)


def max_value(subject: Subject, *, limit: float, metric: Any, **options: Any) -> CheckResult:
    return _each(subject.table, _directed(subject.table, metric, "max_value", False), Limits(most=limit), **options)


def min_max(subject: Subject, *, limit: float, metric: Any, score_threshold: Any, **options: Any) -> CheckResult:
    table = subject.table if score_threshold is None else _above(subject.table, score_threshold)
    measured = metric_of(table, metric)
    if measured.best_at_zero:
        raise FairnessError(f"{measured.label} is best at 0, not high or low. Use min_value and max_value, or 'mae'.")
    limits = Limits(least=limit, strict=True) if measured.higher_is_better else Limits(most=limit, strict=True)
    return _each(table, measured, limits, **options)


def no_regression(subject: Subject, *, attribute: Any, limit: float, metric: Any, concept: Any, decide: str) -> Any:
    pair = subject.paired()
    measured = _changing(pair, metric, limit)
    names = _attributes(pair, attribute, measured)
    labels = list(_changes(pair, names, concept, measured, 0.95))
    rows = judge(
        labels,
        lambda level: list(_changes(pair, names, concept, measured, level).values()),
        _behind(measured, limit),
        decide,
    )
    unshared = subject.table.headcount - pair.after.headcount
    return conclude(
        f"No group of {described(names, concept) or 'people'} is more than {wording.size(limit, measured)} worse in "
        f"{measured.label} than in the baseline",
        rows,
        _by_group(labels, rows, "changes"),
        decide=decide,
        metric=measured,
        axis=f"Change in {measured.label}",
        line=-limit * measured.sign,
        signed=True,
        lead=f"Not judged, as the baseline lacks them: {wording.count(unshared, pair.after.unit)}."
        if unshared > 0
        else "",
    )


def robustness(
    subject: Subject, *, attribute: Any, limit: float, alterations: Any, metric: Any, concept: Any, decide: str
) -> CheckResult:
    itself = Pair(subject.table, subject.table)
    measured = _changing(itself, metric, limit)
    names = _attributes(itself, attribute, measured)
    subject.table.in_concept(concept)
    kinds = [alteration_tools.spelled_out(kind) for kind in alterations or alteration_tools.KINDS]
    pairs = {kind: subject.altered(kind) for kind in dict.fromkeys(kinds)}

    def changes(level: float) -> dict[tuple[str, str], Gap]:
        found = {kind: _changes(pair, names, concept, measured, level) for kind, pair in pairs.items()}
        return {(kind, group): gap for kind, own in found.items() for group, gap in own.items()}

    keys = list(changes(0.95))
    rows = judge(
        [f"{kind}, {group}" for kind, group in keys],
        lambda level: list(changes(level).values()),
        _behind(measured, limit),
        decide,
    )
    hardest = _hardest_hit(pairs, names, concept, measured)
    clear = hardest[hardest["Clear"] == "yes"]
    lead = " ".join(f"{kind} costs {group} clearly more than others." for kind, group in clear.iloc[:, :2].to_numpy())
    note = (
        "The group of 10 or more that loses the most, and how its gap to everyone else changes. That is clear if it "
        "survives correction for all groups and alterations."
    )
    return conclude(
        f"On worse photos, no group of {described(names, concept) or 'people'} loses more than "
        f"{wording.size(limit, measured)} of {measured.label}",
        rows,
        _by_group(keys, rows, "changes"),
        decide=decide,
        metric=measured,
        axis=f"Change in {measured.label}",
        line=-limit * measured.sign,
        signed=True,
        lead=lead or "No group is shown to lose more than others.",
        after=[Exhibit("Who loses the most", note, hardest)] if len(hardest) > 0 else [],
    )


def _each(
    table: Outcomes, metric: Metric, limits: Limits, *, attribute: list[str], concept: Any, groups: Any, decide: str
) -> CheckResult:
    floor = math.isfinite(limits.least)
    limit = limits.least if floor else limits.most
    found = Groups(table, attribute, _with_limit(metric, limit), concept, groups)
    rows = judge(found.labels, found.estimates, limits, decide)
    figures, shown = _by_group(found.keys, rows, "values"), verifyml.exhibits_for(found, 0.05, decide)
    if "positive" in table.settings and "confidence" in table.details:
        figures["roc"], drawn = _roc(found, concept)
        shown.append(drawn)
    relation = (("of at least", "above"), ("of at most", "below"))[not floor][limits.strict]
    return conclude(
        f"Every group of {described(found.names, concept)} has {metric.label} {relation} "
        + (f"{100 * limit:.4g}%" if metric.bounded else f"{limit:.4g}"),
        rows,
        figures | verifyml.figures_for(found, 0.05),
        decide=decide,
        metric=metric,
        axis=metric.label,
        line=limit,
        lead=found.unknown,
        after=shown,
    )


def _roc(found: Groups, concept: object) -> tuple[dict[Any, Any], Exhibit]:
    """Each group's AUC, and the highest threshold with the largest TPR minus FPR."""
    table, points, lines = found.table, dict[Any, Any](), {}
    own = concept if table.settings.get("own_concepts") else None
    for cell in found.cells:
        group = table.resolve(dict(zip(found.names, cell.key if len(found.names) > 1 else [cell.key], strict=True)))
        curve, points[cell.key] = curves.curve(table, "roc", group, own), None
        if len(curve):
            gain = (curve["tpr"] - curve["fpr"]).to_numpy()[1:]
            best = curve.iloc[1 + int(np.argmax(gain >= gain.max() - TOLERANCE))]
            points[cell.key] = {"auc": queries.estimate(table, group, own, "auc").value}
            points[cell.key] |= {f"best_{name}": float(best[name]) for name in ("threshold", "tpr", "fpr")}
            lines[cell.label] = curve[["fpr", "tpr"]]
    data = exhibits.lines(dict(list(lines.items())[:_MOST_CURVES]))
    chart = Chart(exhibits.LINES, data, "False positive rate, %", "True positive rate, %", percent=True)
    listed = pd.DataFrame([{"": cell.label, **(points[cell.key] or {})} for cell in found.cells])
    note = (f"The first {_MOST_CURVES} groups. " if len(lines) > _MOST_CURVES else "") + "These are point figures."
    return points, Exhibit("ROC curves", note, listed, chart if lines else None)


def _above(table: Outcomes, threshold: float) -> Outcomes:
    """The table as it would be if only scores above the threshold were positive."""
    if "positive" not in table.settings or "confidence" not in table.details:
        raise FairnessError("score_threshold needs an audit of yes-or-no labels with scores. Leave it out.")
    actual, flagged = classes.two_by_two(table)[0], table.details["confidence"] > threshold
    return replace(table, scores=table.scores | {name: units.rate(name, actual, flagged) for name in units.RATES})


def _directed(table: Outcomes, name: str | None, check: str, higher_is_better: bool) -> Metric:
    metric = metric_of(table, name)
    if name is None and metric.higher_is_better != higher_is_better:
        other = "max_value" if higher_is_better else "min_value"
        raise FairnessError(
            f"{'Lower' if higher_is_better else 'Higher'} is better for {metric.label}, so {check} would pass the "
            f"worst model. Use {other}, or name the metric if you do mean this."
        )
    return metric


def _with_limit(metric: Metric, limit: float) -> Metric:
    if metric.bounded and not 0 <= limit <= 1:
        raise FairnessError(f"The limit is {limit:g}, but {metric.label} lies from 0 to 1. For 5%, write 0.05.")
    return metric


def _behind(metric: Metric, limit: float) -> Limits:
    if metric.best_at_zero:
        return Limits(-limit, limit)
    return Limits(least=-limit) if metric.higher_is_better else Limits(most=limit)


def _by_group(keys: Sequence[Any], rows: pd.DataFrame, name: str) -> dict[str, Any]:
    return {
        name: dict(zip(keys, rows["value"].tolist(), strict=True)),
        "group_passed": dict(zip(keys, rows["passed"], strict=True)),
        "passed": all_passed(rows["passed"]),
    }


def _changing(pair: Pair, name: str | None, limit: float) -> Metric:
    metric = _with_limit(metric_of(pair.before, name), limit)
    if metric.best_at_zero:
        raise FairnessError(f"A change in {metric.label} is not better or worse by its sign. Use metric: mae.")
    return metric


def _attributes(pair: Pair, asked: Sequence[str] | None, metric: Metric) -> list[str]:
    usable = [name for name in pair.before.searched if name not in metric.blind_to]
    return usable if asked is None else [pair.before.name_of(name) for name in asked]


def _changes(pair: Pair, names: Sequence[str], concept: object, metric: Metric, level: float) -> dict[str, Gap]:
    """Everyone's change, and that of each value that somebody has."""
    found = {"everyone": pair.change(None, concept, metric.name, level)}
    for name in names:
        own = pair.changes_by_value(name, concept, metric.name, level)
        found |= {f"{name} = {value}": gap for value, gap in own.items() if pair.before.members({name: [value]}).any()}
    return found


def _hardest_hit(pairs: Mapping[str, Pair], names: Sequence[str], concept: object, metric: Metric) -> pd.DataFrame:
    rows = []
    for kind, pair in pairs.items():
        own = {(n, v): gap for n in names for v, gap in pair.changes_by_value(n, concept, metric.name).items()}
        judged = {key: gap for key, gap in own.items() if not gap.too_small and not math.isnan(gap.value)}
        if judged:
            (name, value), fall = min(judged.items(), key=lambda item: item[1].value * metric.sign)
            gap = pair.gap_change({name: value}, None, concept, metric.name)
            clear = gap.value * metric.sign < 0 and not gap.too_small and gap.p_value * len(pairs) * len(own) <= 0.05
            spans = [wording.interval(g.value, g.low, g.high, metric, signed=True) for g in (fall, gap)]
            rows.append([kind, f"{name} = {value}", fall.n, *spans, "yes" if clear else "no"])
    return pd.DataFrame(rows, columns=["Alteration", "Group", "n", "Change", "Change in its gap", "Clear"])
