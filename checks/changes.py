"""Bounds on each group's paired change: from a baseline, and from clean photos to worse ones."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import changes, second_error, wording
from fiftyone_fairness.analysis.changes import Pair
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.queries import ALPHA
from fiftyone_fairness.analysis.results import Gap
from fiftyone_fairness.analysis.second_error import Growth, SecondErrors
from fiftyone_fairness.analysis.stats.intervals import LEVEL
from fiftyone_fairness.checks.engine import options
from fiftyone_fairness.checks.engine.check import Check
from fiftyone_fairness.checks.engine.concluding import PLAIN, conclude
from fiftyone_fairness.checks.engine.grouping import metric_of
from fiftyone_fairness.checks.engine.judging import by_group, judge
from fiftyone_fairness.checks.engine.limits import TOLERANCE, behind, require_fitting
from fiftyone_fairness.checks.engine.options import POINT, SEQUENCE, Decide, Option
from fiftyone_fairness.checks.engine.phrases import described, mid_sentence, sentences
from fiftyone_fairness.checks.engine.results import FAIL, INCONCLUSIVE, CheckResult, worst
from fiftyone_fairness.checks.engine.subject import Subject
from fiftyone_fairness.core import alterations as alteration_tools
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import FairnessError, listing

# With none named, every attribute is judged in turn.
_ATTRIBUTES = replace(options.ATTRIBUTES, required=False)
_RATIO = Option("ratio", "amount", "Most that the second error may grow, as a factor", default=1.25)
_MOST_NAMED = 3


def no_regression(
    subject: Subject,
    *,
    attribute: Sequence[str] | None,
    limit: float,
    metric: str | None,
    concept: Value | None,
    ratio: float,
    decide: Decide,
) -> CheckResult:
    """Nobody is more than `limit` worse than in the baseline. With no `metric`, the second error is judged too."""
    if ratio < 1:
        raise FairnessError(f"ratio is {ratio:g}, but it is the new error over the old. For 25% more, write 1.25.")
    pair = subject.paired
    measured = _changing(pair, metric, limit)
    names = _attributes(pair, attribute, measured)
    result = _bounded(
        f"No group of {described(names, concept, in_turn=True)} is more than {wording.size(limit, measured)} "
        f"worse in {mid_sentence(measured.label)} than in the baseline",
        lambda level: _changes(pair, names, concept, measured, level),
        measured,
        limit,
        decide,
        lead=_unshared(subject),
    )
    if metric is not None:
        _RATIO.warn_unused(ratio, "`metric` names the one thing to judge")
        return result
    if pair.before.lacks_second_error or pair.after.lacks_second_error:
        cannot_judge = (
            "False positives cannot be judged, as an earlier release made one of the audits. Rerun it, or add "
            f"`metric: {measured.name}` to judge that alone."
        )
        return replace(
            result, verdict=worst([result.verdict, INCONCLUSIVE]), summary=sentences(cannot_judge, result.summary)
        )
    errors = second_error.of(pair, concept)
    if errors is None:
        _RATIO.warn_unused(ratio, "this task has no second error")
        return result
    return _with_second_error(result, errors, names, ratio, decide)


NO_REGRESSION = Check(
    name="no_regression",
    title="No regression from a baseline",
    run=no_regression,
    honours_weights=True,
    repeatable=True,
    options=(_ATTRIBUTES, options.LIMIT, options.METRIC, options.CONCEPT, _RATIO),
    needs_baseline=True,
    attributes_in_turn=True,
    judges_both_errors=True,
)


def _unshared(subject: Subject) -> str:
    """Who is in only one of the two audits, and so not judged."""
    shared = subject.paired.after
    counts = {
        "the baseline lacks": subject.table.headcount - shared.headcount,
        "only the baseline has": subject.baseline().headcount - shared.headcount,
    }
    parts = [f"{wording.count(n, shared.unit)} that {which}" for which, n in counts.items() if n]
    return f"This check does not judge {', nor '.join(parts)}." if parts else ""


def _with_second_error(
    result: CheckResult, errors: SecondErrors, names: Sequence[str], ratio: float, decide: Decide
) -> CheckResult:
    """Fail on a clear growth. An unclear one does not stand in the way, or no model with few errors could ever pass."""
    growths = errors.growth(names)
    if math.isnan(growths[0].before + growths[0].after):
        unjudged = f"It does not judge {errors.metric.noun}, which the rows that both audits have cannot measure."
        return replace(result, summary=sentences(result.summary, unjudged))
    above = [growth for growth in growths if growth.ratio.value > ratio + TOLERANCE]
    failing = above if decide == POINT else errors.clearly_above(names, ratio)
    verdict = FAIL if failing else result.verdict
    # The wider intervals of repeated runs must not turn a growth that one run would fail into a pass.
    unsettled = bool(failing) and decide == SEQUENCE and not errors.clearly_above(names, ratio, at_any_look=True)
    if unsettled:
        verdict = worst([result.verdict, INCONCLUSIVE])
    noun = errors.metric.noun
    if failing:
        has_grown = "seems to have grown" if unsettled else "has grown"
        said = [f"{wording.opening(noun)} {has_grown} by more than a factor of {ratio:g}."]
        said += [errors.sentence(growth) for growth in failing[:_MOST_NAMED]]
        summary = sentences(*said, f"As for the main metric: {result.summary}")
    else:
        said = [errors.sentence(growths[0])]
        if above:
            said.append(
                f"It may have grown by more than {ratio:g} for {listing(g.label for g in above)}, but not clearly."
            )
        summary = sentences(result.summary, *said)
    unsplit = [name for name in names if name not in errors.usable(names)]
    if unsplit:
        summary = sentences(
            summary, f"False positives belong to no person, so they are not split by {listing(unsplit, 3)}."
        )

    passed = result.figures["passed"] and not above
    return replace(
        result,
        verdict=verdict,
        more_needed=None if failing else result.more_needed,
        title=f"{result.title}, and {noun} has not grown by more than a factor of {ratio:g}",
        summary=summary,
        figures=result.figures | {"ratios": {growth.label: growth.ratio.value for growth in growths}, "passed": passed},
        exhibits=[*result.exhibits, _growth_exhibit(errors, growths, failing)],
    )


def _growth_exhibit(errors: SecondErrors, growths: Sequence[Growth], failing: Sequence[Growth]) -> Exhibit:
    rows = [
        [
            growth.label,
            *wording.levels(errors.metric, growth.before, growth.after),
            wording.interval(growth.ratio.value, growth.ratio.low, growth.ratio.high, PLAIN),
            growth.ratio.n,
            "yes" if growth in failing else "no",
        ]
        for growth in growths
    ]
    table = pd.DataFrame(rows, columns=["", "Baseline", "Now", "Ratio (95% interval)", "n", "Beyond the limit"])
    return Exhibit(errors.metric.label, f"These are counted {errors.basis}." if errors.basis else "", table)


def robustness(
    subject: Subject,
    *,
    attribute: Sequence[str] | None,
    limit: float,
    alterations: Sequence[str] | None,
    metric: str | None,
    concept: Value | None,
    decide: Decide,
) -> CheckResult:
    """Nobody loses more than `limit` when the model runs on worse photos."""
    # The options are checked first, as running the model takes long.
    table = subject.table
    measured = _changing(Pair(table, table), metric, limit)
    names = _attributes(Pair(table, table), attribute, measured)
    table.in_concept(concept)
    kinds = dict.fromkeys(alteration_tools.spelled_out(kind) for kind in alterations or alteration_tools.KINDS)
    pairs = {kind: changes.pair(table, subject.altered(kind)) for kind in kinds}

    def changes_at(level: float) -> dict[tuple[str, str], Gap]:
        return {
            (kind, group): change
            for kind, pair in pairs.items()
            for group, change in _changes(pair, names, concept, measured, level).items()
        }

    hardest = _hardest_hit(pairs, names, concept, measured)
    clear = hardest[hardest["Clear"] == "yes"]
    lead = " ".join(
        f"Under {kind}, the group {group} loses clearly more than the others."
        for kind, group in zip(clear["Alteration"], clear["Group"], strict=True)
    )
    note = (
        "Each row shows the group of 10 or more that loses the most, and how its gap to everyone else changes. That "
        "change is clear if it survives correction for all groups and alterations."
    )
    return _bounded(
        f"On worse photos, no group of {described(names, concept, in_turn=True)} loses more than "
        f"{wording.size(limit, measured)} of {mid_sentence(measured.label)}",
        changes_at,
        measured,
        limit,
        decide,
        lead=lead or "No group is shown to lose more than others.",
        after=[Exhibit("Who loses the most", note, hardest)] if len(hardest) > 0 else [],
    )


ROBUSTNESS = Check(
    name="robustness",
    title="Robustness to worse photos",
    run=robustness,
    repeatable=True,
    options=(
        _ATTRIBUTES,
        options.LIMIT,
        Option("alterations", "names", "Alterations", choices=tuple(alteration_tools.KINDS), offers="alteration"),
        options.METRIC,
        options.CONCEPT,
    ),
    needs_vision_model=True,
    attributes_in_turn=True,
)


def _bounded(
    title: str,
    changes_at: Callable[[float], Mapping[Any, Gap]],
    metric: Metric,
    limit: float,
    decide: Decide,
    *,
    lead: str,
    after: Sequence[Exhibit] = (),
) -> CheckResult:
    """`changes_at` gives each change at a confidence level, under its label or the parts of its label."""
    at_level = functools.cache(changes_at)
    keys = list(at_level(LEVEL))
    labels = [key if isinstance(key, str) else ", ".join(key) for key in keys]
    rows = judge(labels, lambda level: list(at_level(level).values()), behind(metric, limit), decide)
    return conclude(
        title,
        rows,
        by_group(keys, rows, "changes"),
        decide=decide,
        metric=metric,
        axis=f"Change in {mid_sentence(metric.label)}",
        line=-limit * metric.sign,
        signed=True,
        lead=lead,
        after=after,
    )


def _changing(pair: Pair, name: str | None, limit: float) -> Metric:
    metric = metric_of(pair.before, name)
    require_fitting(metric, limit)
    if metric.best_at_zero:
        raise FairnessError(
            f"A change in {mid_sentence(metric.label)} is not better or worse by its sign. Use metric: mae."
        )
    return metric


def _attributes(pair: Pair, asked: Sequence[str] | None, metric: Metric) -> list[str]:
    return pair.before.searched_for(metric) if asked is None else [pair.before.name_of(name) for name in asked]


def _changes(pair: Pair, names: Sequence[str], concept: object, metric: Metric, level: float) -> dict[str, Gap]:
    """Everyone's change, and that of each value that somebody has."""
    by_label = {"everyone": pair.change(None, concept, metric.name, level)}
    rows = pair.before.rows_for(metric)
    for name in names:
        for value, change in pair.changes_by_value(name, concept, metric.name, level).items():
            if (pair.before.members({name: [value]}) & rows).any():
                by_label[f"{name} = {value}"] = change
    return by_label


def _hardest_hit(pairs: Mapping[str, Pair], names: Sequence[str], concept: object, metric: Metric) -> pd.DataFrame:
    rows = []
    for kind, pair in pairs.items():
        by_value = {
            (name, value): change
            for name in names
            for value, change in pair.changes_by_value(name, concept, metric.name).items()
        }
        judged = {
            key: change for key, change in by_value.items() if not change.too_small and not math.isnan(change.value)
        }
        if not judged:
            continue
        (name, value), fall = min(judged.items(), key=lambda item: item[1].value * metric.sign)
        of_gap = pair.gap_change({name: value}, None, concept, metric.name)
        survives = of_gap.p_value * len(pairs) * len(by_value) <= ALPHA
        is_clear = of_gap.value * metric.sign < 0 and not of_gap.too_small and survives
        spans = [wording.interval(gap.value, gap.low, gap.high, metric, signed=True) for gap in (fall, of_gap)]
        rows.append([kind, f"{name} = {value}", fall.n, *spans, "yes" if is_clear else "no"])
    return pd.DataFrame(rows, columns=["Alteration", "Group", "n", "Change", "Change in its gap", "Clear"])
