"""The two kinds of answer: a value with its interval, and a difference with its interval and p-value."""

import math
from dataclasses import dataclass

MIN_PEOPLE = 10
"""The fewest people on each side of a finding. Smaller groups are marked as too small to judge."""


def ratio(top: float, bottom: float) -> float:
    """Of two rates: 1 for 0/0, and infinite for anything else over 0."""
    return float(top / bottom) if bottom != 0 else 1.0 if top == 0 else float(top * math.inf)


def decimals(*values: float, least: int = 3) -> int:
    """Enough decimals to show two digits of the largest value, so that a false match rate never reads as 0."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return least if largest == 0 else min(max(least, 1 - math.floor(math.log10(largest))), 12)


@dataclass(frozen=True)
class Estimate:
    """A metric's value for `n` people, with its 95% interval. All three are NaN when `n` is 0."""

    value: float
    low: float
    high: float
    n: int

    @property
    def too_small(self) -> bool:
        return self.n < MIN_PEOPLE

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"undefined (n={self.n:,})"
        note = ", too few to judge" if self.too_small else ""
        d = decimals(self.value, self.high)
        return f"{self.value:.{d}f} ({self.low:.{d}f} to {self.high:.{d}f}; n={self.n:,}{note})"


@dataclass(frozen=True)
class Gap:
    """Group minus reference, with its 95% interval and its two-sided p-value, uncorrected for any search.

    Attributes:
        n, n_reference: the people compared on each side.
        n_dropped: people of either side that an adjusted gap left out, because nobody like them is on the other side.
    """

    value: float
    low: float
    high: float
    p_value: float
    n: int
    n_reference: int
    n_dropped: int = 0

    @property
    def too_small(self) -> bool:
        return min(self.n, self.n_reference) < MIN_PEOPLE

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        counts = f"n={self.n:,} against {self.n_reference:,}"
        counts += f", {self.n_dropped:,} left out" if self.n_dropped else ""
        if math.isnan(self.value):
            return f"undefined ({counts})"
        note = ", too few to judge" if self.too_small else ""
        d = decimals(self.low, self.high)
        return f"{self.value:+.{d}f} ({self.low:+.{d}f} to {self.high:+.{d}f}; p={self.p_value:.2g}; {counts}{note})"
