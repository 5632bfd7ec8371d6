"""Pearson's chi-square test as a check: it passes when groups are not shown to differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.checks.engine.limits import TOLERANCE
from fiftyone_fairness.checks.engine.options import POINT, SEQUENCE, Decide
from fiftyone_fairness.checks.engine.phrases import sentences
from fiftyone_fairness.checks.engine.results import FAIL, INCONCLUSIVE, PASS, CheckResult
from fiftyone_fairness.errors import FairnessError, listing

# Cochran's rule: with a smaller expected count in any cell, the p-value is unreliable.
_LEAST_EXPECTED = 5
# Counts are rates multiplied by sizes, so they are whole numbers only to within this.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Contingency:
    """A table of counts, with a row for each group.

    Attributes:
        effective: the counts of as many independent rows as would say as much as these do.
    """

    labels: Sequence[str]
    counts: Floats
    effective: Floats

    def too_few(self) -> Bools:
        """Which groups are too small to be tested."""
        expected = stats.contingency.expected_freq(_without_empty_columns(self.effective))
        too_few_people = self.counts.sum(axis=1) < MIN_PEOPLE - _ROUNDING
        return (expected < _LEAST_EXPECTED).any(axis=1) | too_few_people


def p_value(counts: Floats) -> float:
    """The p-value of independence, with Yates's correction on a 2 x 2 table. NaN without two groups that have rows."""
    # SciPy refuses a row or a column that nobody is in.
    occupied = _without_empty_columns(counts[counts.sum(axis=1) > _ROUNDING])
    if len(occupied) < 2:
        return math.nan
    return float(stats.chi2_contingency(occupied).pvalue)


def conclude(
    table: Contingency,
    limit: float,
    decide: Decide,
    *,
    tested: str,
    figures: dict[str, Any],
    shown: list[Exhibit],
    lead: str = "",
    alike: str = "The groups",
) -> CheckResult:
    """Require a p-value above the limit.

    Args:
        tested: what the title says is tested, such as "recall by hair".
        figures, shown, lead: the check's other figures, its exhibits, and sentences that start its summary.
        alike: what the summary says do or do not differ.
    """
    if decide == SEQUENCE:
        raise FairnessError("A chi-square test does not hold over repeated runs. Use method: diff or ratio.")
    plain_p = p_value(table.counts)
    passed = None if math.isnan(plain_p) else plain_p > limit + TOLERANCE
    if decide == POINT:
        p = plain_p
        untested = []
        caveat = "This takes the rows as independent, and tests every group, however small."
    else:
        too_few = table.too_few()
        p = p_value(table.effective[~too_few])
        untested = [table.labels[i] for i in np.flatnonzero(too_few).tolist()]
        caveat = f"There is too little data to test {listing(untested)}." if untested else ""

    if math.isnan(p):
        verdict = INCONCLUSIVE
        finding = "Fewer than two groups can be compared."
    elif p <= limit + TOLERANCE:
        verdict = FAIL
        finding = f"{alike} differ by more than chance would explain (p = {p:.2g})."
    else:
        verdict = INCONCLUSIVE if untested else PASS
        finding = f"{alike} are not shown to differ (p = {p:.2g}). That does not show that they are alike."

    row = {"group": "p-value", "value": p, "n": round(table.counts.sum()), "passed": passed, "verdict": verdict}
    return CheckResult(
        verdict=verdict,
        title=f"A chi-square test of {tested} gives a p-value above {limit:g}",
        summary=sentences(lead, finding, caveat),
        table=pd.DataFrame([row]),
        figures={**figures, "statistic": plain_p, "passed": passed},
        exhibits=shown,
    )


def _without_empty_columns(counts: Floats) -> Floats:
    return counts[:, counts.sum(axis=0) > _ROUNDING]
