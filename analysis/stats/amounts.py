"""Intervals for means without an upper bound, such as errors in years: Student's if signed, else from a gamma.

`estimates`, `gaps` and `correlations` answer as those of `intervals` do, so a caller can use either module.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.analysis.stats.intervals import (
    FEWEST_CLUSTERS,
    LEVEL,
    MOST_CORRELATION,
    NOBODY,
    Contrast,
    Sample,
    Side,
    SideColumns,
    columns,
    combined_reach,
    dot,
)

# The number 0 as a side. It needs some spread, or its interval would be unbounded, so it has next to none.
_ZERO = Side(mean=0.0, people=np.inf, clusters=1e9, squares=1e-60, signed=True)
_SMALLEST_P = 1e-15
# Enough halvings of the range of log(p) to give five digits.
_BISECTIONS = 22


class AmountSample(Sample):
    """Scores without an upper bound. Unless they are `signed`, none is negative.

    Args:
        worst: a large score that is known to be possible. A group that happens to have none like it is not sure to.
    """

    def __init__(
        self, scores: Floats, clusters: Ints, strata: Ints | None = None, *, signed: bool, worst: float = 0.0
    ) -> None:
        self.signed = signed
        self.worst = worst
        self._index(scores, clusters, strata)

    def side(self, rows: Ints, weights: Floats | None = None) -> tuple[Side, Floats]:
        if len(rows) == 0:
            return NOBODY, np.zeros(self.n_clusters)
        if weights is None:
            weights = self.shares(rows)
        clusters = self.clusters[rows]
        weighted = self.residuals[rows] * weights
        shares = np.bincount(clusters, weights, self.n_clusters)
        about_mean = np.bincount(clusters, weighted, self.n_clusters) - weighted.sum() * shares
        # A large cluster pulls the mean toward itself, which hides part of its residual. Dividing by everyone else's
        # share gives how far the mean would move without the cluster.
        influences = about_mean / np.maximum(1 - shares, 1e-9)
        mean = dot(weights, self.scores[rows])
        of_one_more_worst = (self.worst - mean) * dot(shares, shares)
        side = Side(
            mean=mean,
            people=1 / dot(weights, weights),
            clusters=1 / dot(shares, shares),
            squares=dot(influences, influences),
            jump=0.0 if self.signed else max(float(influences.max()), of_one_more_worst, 0.0),
            signed=self.signed,
        )
        return side, influences

    def against_zero(self, group: Bools) -> Contrast:
        """A signed mean as a gap, so that it gets a p-value."""
        side, _ = self.side(np.flatnonzero(group))
        n = int(group.sum())
        all_zero = side.mean == 0 and side.squares == 0
        if all_zero and n >= MIN_PEOPLE:
            # Enough people who all score 0, such as unchanged ones, are a gap of exactly 0 and not an unknown one.
            return Contrast(NOBODY, NOBODY, scale=0.0, products=0.0, n=n, n_reference=n)
        return Contrast(side, _ZERO, scale=1.0, products=0.0, n=n, n_reference=n)


def estimates(sides: Sequence[Side], level: float = LEVEL) -> tuple[Floats, Floats, Floats]:
    """Each side's value, and the ends of its interval."""
    moments = columns(sides)
    low, high = _limits(moments, (1 - level) / 2)
    return moments.mean, low, high


def gaps(contrasts: Sequence[Contrast], level: float = LEVEL) -> tuple[Floats, Floats, Floats, Floats]:
    """Each contrast's value, the ends of its interval, and its two-sided p-value."""
    a = columns([contrast.a for contrast in contrasts])
    b = columns([contrast.b for contrast in contrasts])
    scale = np.array([contrast.scale for contrast in contrasts], dtype=float)
    correlation = correlations(contrasts)

    difference = a.mean - b.mean
    down, up = _reaches(a, b, correlation, (1 - level) / 2)
    same_people = scale == 0
    value = np.where(same_people, 0.0, difference) * scale
    low = np.where(same_people, 0.0, difference - down) * scale
    high = np.where(same_people, 0.0, difference + up) * scale
    p_value = np.where(np.isnan(value), np.nan, _p_values(a, b, correlation))
    return value, low, high, p_value


def correlations(contrasts: Sequence[Contrast]) -> Floats:
    """How the two sides of each contrast move together."""
    joint = np.sqrt([_variance(contrast.a) * _variance(contrast.b) for contrast in contrasts])
    products = np.array([contrast.products for contrast in contrasts], dtype=float)
    return np.clip(products / np.where(joint > 0, joint, np.inf), -MOST_CORRELATION, MOST_CORRELATION)


def joined(first: Floats, second: Floats, correlation: Floats) -> Floats:
    """How far a difference reaches, when its two terms reach `first` and `second`, which may be infinite."""
    endless = np.isinf(first) | np.isinf(second)
    first = np.where(endless, 0, first)
    second = np.where(endless, 0, second)
    return np.where(endless, np.inf, combined_reach(first, second, correlation))


def _variance(side: Side) -> float:
    if side.poisson:
        return max(side.squares, side.mean / side.clusters)
    return side.squares


def _reaches(a: SideColumns, b: SideColumns, correlation: Floats, tail: Floats | float) -> tuple[Floats, Floats]:
    """How far the interval of a - b reaches down, and up. It is lowest where a is low and b is high."""
    low_a, high_a = _limits(a, tail)
    low_b, high_b = _limits(b, tail)
    down = joined(a.mean - low_a, high_b - b.mean, correlation)
    up = joined(high_a - a.mean, b.mean - low_b, correlation)
    return down, up


def _p_values(a: SideColumns, b: SideColumns, correlation: Floats) -> Floats:
    """The level at which the interval of a - b just reaches 0. It has no closed form, so log(p) is bisected."""
    difference = a.mean - b.mean
    least = np.full(len(difference), np.log(_SMALLEST_P))
    most = np.zeros(len(difference))
    for _ in range(_BISECTIONS):
        middle = (least + most) / 2
        down, up = _reaches(a, b, correlation, np.exp(middle) / 2)
        excludes_zero = np.abs(difference) > np.where(difference > 0, down, up)
        least = np.where(excludes_zero, least, middle)
        most = np.where(excludes_zero, middle, most)
    return np.exp(most)


def _limits(sides: SideColumns, tail: Floats | float) -> tuple[Floats, Floats]:
    """The ends of each side's interval, with the chance `tail` beyond each. A mean of NaN has ends of NaN."""
    # At one half, Student's quantile and the normal one are both 0, and their ratio is undefined.
    tail = np.minimum(tail, 0.499)
    # One cluster, or scores that differ only by rounding, say nothing of the spread. Such sides go through the
    # arithmetic with harmless numbers, and are then left unbounded.
    has_spread = (sides.clusters >= FEWEST_CLUSTERS) & (np.sqrt(sides.squares) > 1e-12 * np.abs(sides.mean))
    unbounded = ~has_spread & ~np.isnan(sides.mean)
    degrees_of_freedom = np.where(has_spread, sides.clusters, 2) - 1
    reach = -special.stdtrit(degrees_of_freedom, tail) * np.sqrt(np.where(has_spread, sides.squares, 1))

    # A gamma needs a positive mean, so 1 stands in for any other. Its variance is that which a normal interval of
    # Student's reach would have, so that few clusters widen the gamma too.
    fits_gamma = has_spread & ~sides.signed & (sides.mean > 0)
    centre = np.where(fits_gamma, sides.mean, 1.0)
    variance = (reach / special.ndtri(tail)) ** 2
    low, high = _gamma_limits(centre, variance, sides.jump, tail)
    low = np.where(unbounded, 0.0, np.minimum(low, sides.mean))
    # With hardly two clusters the variance is so large that the gamma's mass collapses to 0, and its high end with it.
    students_high = sides.mean + np.where(fits_gamma, reach, 0.0)
    high = np.where(unbounded, np.inf, np.maximum(high, students_high))
    # Scores that are all 0 are bounded after all if the worst is known: it is then a rare event that has not occurred.
    none_occurred = unbounded & (sides.mean == 0) & (sides.jump > 0) & (sides.clusters >= FEWEST_CLUSTERS)
    high = np.where(none_occurred, -np.log(tail) * sides.jump, high)

    if sides.signed.any():
        reach = np.where(unbounded, np.inf, reach)
        low = np.where(sides.signed, sides.mean - reach, low)
        high = np.where(sides.signed, sides.mean + reach, high)
    if sides.poisson.any():
        count_low, count_high = _count_limits(sides, fits_gamma, variance, tail)
        low = np.where(sides.poisson, count_low, low)
        high = np.where(sides.poisson, np.maximum(count_high, students_high), high)
    return low, high


def _count_limits(
    sides: SideColumns, fits_gamma: Bools, variance: Floats, tail: Floats | float
) -> tuple[Floats, Floats]:
    """Poisson's exact interval, widened to the gamma's where the counts show a spread."""
    poisson_low, poisson_high = _poisson_limits(sides.mean, sides.clusters, tail)
    mean = np.where(fits_gamma, sides.mean, 1.0)
    gamma_low, gamma_high = _gamma_limits(mean, np.maximum(variance, mean / sides.clusters), sides.jump, tail)
    low = np.where(fits_gamma, np.minimum(gamma_low, poisson_low), poisson_low)
    high = np.where(fits_gamma, np.maximum(gamma_high, poisson_high), poisson_high)
    return low, high


def _gamma_limits(mean: Floats, variance: Floats, jump: Floats, tail: Floats | float) -> tuple[Floats, Floats]:
    """Quantiles of a gamma distribution, which is skewed as a mean of non-negative amounts is."""
    low = special.gammaincinv(mean**2 / variance, tail) * variance / mean
    # A sample tends to lack the rare large values, and then both its mean and its variance are too small. So the high
    # end is taken as if the most influential cluster had occurred once more.
    raised_mean = mean + jump
    raised_variance = variance + jump**2
    high = special.gammainccinv(raised_mean**2 / raised_variance, tail) * raised_variance / raised_mean
    return low, high


def _poisson_limits(mean: Floats, draws: Floats, tail: Floats | float) -> tuple[Floats, Floats]:
    """The exact interval for the rate of a Poisson distribution, from the mean of so many draws."""
    events = mean * draws
    low = np.where(events == 0, 0.0, special.gammaincinv(events, tail))
    high = special.gammainccinv(events + 1, tail)
    return low / draws, high / draws
