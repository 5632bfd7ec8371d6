"""Bounds on one figure for a whole yes-or-no classifier: SenSeI's gaps, and Fairlearn's measures of parity."""

import functools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import metrics, queries
from fiftyone_fairness.analysis.evidence import parity as point_parity
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.results import Estimate
from fiftyone_fairness.analysis.stats.intervals import LEVEL, Contrast
from fiftyone_fairness.checks.engine import options
from fiftyone_fairness.checks.engine.check import Check
from fiftyone_fairness.checks.engine.concluding import conclude
from fiftyone_fairness.checks.engine.contrasts import Scale, inverted
from fiftyone_fairness.checks.engine.grouping import Groups
from fiftyone_fairness.checks.engine.judging import corrected, judge
from fiftyone_fairness.checks.engine.limits import Limits, require_fraction
from fiftyone_fairness.checks.engine.options import Decide
from fiftyone_fairness.checks.engine.phrases import described, sentences
from fiftyone_fairness.checks.engine.results import CheckResult
from fiftyone_fairness.checks.engine.subject import Subject
from fiftyone_fairness.checks.shared import group_values
from fiftyone_fairness.core.values import Value


@dataclass(frozen=True)
class _Measure:
    """A figure that a check can bound: its name in a sentence, and the rates whose spread it is made of."""

    noun: str
    rates: tuple[str, ...]
    as_ratio: bool = False


# The TNR is the TPR of the negative class.
_GAPS = {
    "gap_max": _Measure("larger of the TPR and TNR gaps", ("recall", "tnr")),
    "gap_rms": _Measure("root mean square of the TPR and TNR gaps", ("recall", "tnr")),
    "tpr_gap": _Measure("TPR gap", ("recall",)),
}
_PARITIES = {
    "dp_difference": _Measure("demographic parity difference", ("selection_rate",)),
    "dp_ratio": _Measure("demographic parity ratio", ("selection_rate",), as_ratio=True),
    "eo_difference": _Measure("equalized odds difference", ("recall", "fpr")),
    "eo_ratio": _Measure("equalized odds ratio", ("recall", "fpr"), as_ratio=True),
}
_AGGREGATE = options.choice("aggregate", "Joining TPR and FPR", point_parity.AGGREGATES)


def gaps(
    subject: Subject, *, attribute: Sequence[str], measure: str, limit: float, concept: Value | None, decide: Decide
) -> CheckResult:
    """The spread of the groups' TPR, alone or joined with the spread of their TNR, is at most `limit`."""
    table = subject.table
    point_parity.require_rates(table, concept)
    require_fraction(limit)
    by_rate = {rate: Groups(table, attribute, table.metric(rate), concept) for rate in ("recall", "tnr")}
    tpr_pairs = list(by_rate["recall"].pairs().values())
    tnr_pairs = list(by_rate["tnr"].pairs().values())

    gaps_at = functools.cache(functools.partial(_sensei_gaps, tpr_pairs, tnr_pairs, decide))
    limits = Limits(most=limit)
    rows = judge([measure], lambda level: [gaps_at(level)[measure]], limits, decide)

    balanced = float(np.mean([queries.estimate(table, None, concept, rate).value for rate in by_rate]))
    figures = {"balanced_accuracy": balanced, **{name: gap.value for name, gap in gaps_at(LEVEL).items()}}
    accuracy = "" if math.isnan(balanced) else f"The balanced accuracy is {100 * balanced:.1f}%."
    bounded = _GAPS[measure]
    grouping = described(by_rate["recall"].names, concept)
    result = conclude(
        f"The {bounded.noun} by {grouping} is {limits.describe(metrics.TPR, as_gap=True)}",
        rows,
        {**figures, "passed": rows["passed"][0]},
        decide=decide,
        metric=metrics.TPR,
        axis="Gap",
        line=limit,
        signed=True,
        noun=bounded.noun,
        of_groups=False,
        lead=sentences(accuracy, by_rate["recall"].unknown),
        after=[
            Exhibit("SenSeI's figures", "These are point figures.", pd.DataFrame([figures])),
            *map(group_values.exhibit, by_rate.values()),
        ],
    )
    return group_values.unless_undefined(result, [by_rate[rate] for rate in bounded.rates], decide)


GAPS = Check(
    name="gaps",
    title="TPR gaps and balanced accuracy (SenSeI)",
    run=gaps,
    honours_weights=True,
    repeatable=True,
    options=(options.ATTRIBUTES, options.choice("measure", "Measure", _GAPS), options.LIMIT, options.CONCEPT),
    judges=lambda given: _GAPS[given["measure"]].rates,
)


def parity(
    subject: Subject,
    *,
    attribute: Sequence[str],
    measure: str,
    limit: float,
    method: str,
    aggregate: str,
    concept: Value | None,
    decide: Decide,
) -> CheckResult:
    """A difference of demographic parity or equalized odds is at most `limit`, or their ratio is at least `limit`."""
    table = subject.table
    bounded = _PARITIES[measure]
    # Fairlearn's ratios are the smaller rate over the larger, so they too lie between 0 and 1.
    require_fraction(limit)
    if len(bounded.rates) == 1:
        _AGGREGATE.warn_unused(aggregate, f"it joins the two rates of equalized odds, and {measure} has only one")

    figures = asdict(point_parity.parity(table, attribute, concept, method, aggregate))
    by_rate = [Groups(table, attribute, table.metric(rate), concept) for rate in bounded.rates]
    contrasts = [_contrasts(groups, method) for groups in by_rate]
    scale = Scale(metrics.TPR, bounded.as_ratio)
    limits = Limits(least=limit) if bounded.as_ratio else Limits(most=limit)
    at_level = functools.partial(_with_interval, figures[measure], contrasts, scale, aggregate, decide)
    rows = judge([measure], lambda level: [at_level(level)], limits, decide)

    grouping = described(by_rate[0].names, concept)
    result = conclude(
        f"The {bounded.noun} by {grouping} is {limits.describe(scale.shown_as, as_gap=True)}",
        rows,
        {**figures, "passed": rows["passed"][0]},
        decide=decide,
        metric=scale.shown_as,
        axis="Ratio" if bounded.as_ratio else "Difference",
        line=limit,
        signed=not bounded.as_ratio,
        noun=bounded.noun,
        of_groups=False,
        lead=by_rate[0].unknown,
        after=[group_values.exhibit(groups) for groups in by_rate],
    )
    return group_values.unless_undefined(result, by_rate, decide)


PARITY = Check(
    name="parity",
    title="Demographic parity or equalized odds",
    run=parity,
    honours_weights=True,
    repeatable=True,
    judges=lambda given: _PARITIES[given["measure"]].rates,
    options=(
        options.ATTRIBUTES,
        options.choice("measure", "Measure", _PARITIES),
        options.LIMIT,
        options.choice("method", "Method", point_parity.METHODS),
        _AGGREGATE,
        options.CONCEPT,
    ),
)


def _sensei_gaps(
    tpr_pairs: Sequence[Contrast], tnr_pairs: Sequence[Contrast], decide: Decide, level: float
) -> dict[str, Estimate]:
    scale = Scale(metrics.TPR, as_ratio=False)
    # A figure that joins two gaps holds only if both of their intervals do.
    both = [scale.widest(pairs, corrected(level, 2), decide) for pairs in (tpr_pairs, tnr_pairs)]
    n = min(gap.n for gap in both)
    figures = np.array([(gap.value, gap.low, gap.high) for gap in both])

    def estimate(joined: Sequence[float]) -> Estimate:
        value, low, high = joined
        return Estimate(value, low, high, n)

    return {
        "gap_max": estimate(figures.max(axis=0).tolist()),
        "gap_rms": estimate(np.sqrt((figures**2).mean(axis=0)).tolist()),
        "tpr_gap": scale.widest(tpr_pairs, level, decide),
    }


def _contrasts(groups: Groups, method: str) -> list[Contrast]:
    labelled = groups.pairs() if method == "between_groups" else groups.against_everyone()
    return list(labelled.values())


def _with_interval(
    value: float,
    contrasts_by_rate: Sequence[Sequence[Contrast]],
    scale: Scale,
    aggregate: str,
    decide: Decide,
    level: float,
) -> Estimate:
    """Give Fairlearn's figure an interval, by joining the intervals of its rates as it joins their values."""
    level_of_each = corrected(level, len(contrasts_by_rate))
    spreads = [scale.widest(contrasts, level_of_each, decide) for contrasts in contrasts_by_rate if contrasts]
    if not spreads:
        return Estimate(math.nan, math.nan, math.nan, 0)
    if scale.as_ratio:
        spreads = [inverted(spread) for spread in spreads]

    ends = np.array([(spread.low, spread.high) for spread in spreads])
    if aggregate == "mean":
        joined = ends.mean(axis=0)
    elif scale.as_ratio:
        joined = ends.min(axis=0)
    else:
        joined = ends.max(axis=0)
    low, high = joined.tolist()
    return Estimate(value, low, high, min(spread.n for spread in spreads))
