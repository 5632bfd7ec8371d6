"""Comparing two sides by their ratio or by their difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.results import Estimate, Gap
from fiftyone_fairness.analysis.scope import to_gaps, to_ratios
from fiftyone_fairness.analysis.stats.intervals import LEVEL, Contrast
from fiftyone_fairness.checks.engine.concluding import PLAIN
from fiftyone_fairness.checks.engine.judging import corrected
from fiftyone_fairness.checks.engine.limits import Limits, require_fraction
from fiftyone_fairness.checks.engine.options import SEQUENCE, Decide
from fiftyone_fairness.errors import FairnessError

Method = Literal["ratio", "diff", "chi2"]


@dataclass(frozen=True)
class Scale:
    """The scale on which two values of a metric are compared: their ratio, or else their difference."""

    metric: Metric
    as_ratio: bool

    @property
    def shown_as(self) -> Metric:
        """The metric whose format fits the comparison. A ratio of two shares is not a share."""
        return replace(PLAIN, unit=self.metric.unit) if self.as_ratio else self.metric

    def require_fitting(self, limit: float) -> None:
        if self.as_ratio and limit < 1:
            raise FairnessError(
                f"The limit is {limit:g}, but the ratio is the larger value over the smaller, so it is 1 or more. "
                "For the four-fifths rule, write 1.25."
            )
        if not self.as_ratio and self.metric.bounded:
            require_fraction(limit)

    def either_way(self, limit: float) -> Limits:
        """The range in which neither side exceeds the other by more than the limit."""
        if self.as_ratio:
            return Limits(least=1 / limit, most=limit)
        return Limits(least=-limit, most=limit)

    def describe(self, limit: float) -> str:
        """Such as "a factor of 1.25" or "5 points"."""
        return f"a factor of {limit:g}" if self.as_ratio else wording.size(limit, self.metric)

    def measure(self, contrasts: Sequence[Contrast], level: float) -> Sequence[Estimate | Gap]:
        if self.as_ratio:
            return to_ratios(self.metric, contrasts, level)
        return to_gaps(self.metric, contrasts, level)

    def widest(self, contrasts: Sequence[Contrast], level: float, decide: Decide) -> Estimate:
        """The largest of the comparisons, which must each have their higher side first.

        The low end is corrected for their number. The high end need not be: it is too low only if the largest one's is.
        """
        if not contrasts:
            return Estimate(np.nan, np.nan, np.nan, 0)
        # Over repeated looks, `level` also allows for their number, which the high end needs too.
        usual = self.measure(contrasts, level if decide == SEQUENCE else LEVEL)
        widened = self.measure(contrasts, corrected(level, len(contrasts)))
        no_difference = 1.0 if self.as_ratio else 0.0
        return Estimate(
            value=max(figure.value for figure in usual),
            low=max(no_difference, *(figure.low for figure in widened)),
            # The side that looks lower may truly be the higher one, so the low end counts too, turned round.
            high=max(max(figure.high, self._turned_round(figure.low)) for figure in usual),
            n=min(figure.n for figure in usual),
        )

    def _turned_round(self, comparison: float) -> float:
        return _reciprocal(comparison) if self.as_ratio else -comparison


def higher_first(contrast: Contrast) -> Contrast:
    if contrast.a.mean >= contrast.b.mean:
        return contrast
    return contrast._replace(a=contrast.b, b=contrast.a)


def inverted(ratio: Estimate) -> Estimate:
    """The same ratio with its sides swapped."""
    return replace(ratio, value=_reciprocal(ratio.value), low=_reciprocal(ratio.high), high=_reciprocal(ratio.low))


def _reciprocal(number: float) -> float:
    with np.errstate(divide="ignore"):
        return float(np.divide(1, number))
