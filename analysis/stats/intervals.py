"""Closed-form intervals and p-values for means of clustered scores in [0, 1]. `docs/statistics.md` derives them.

The idea is to ask how many independent yes-or-no trials would pin a mean down as well as its people do, and to use the
exact binomial interval for that many.

The work is in two steps. `Sample.side` and `Sample.contrast` reduce rows to a few moments. `estimates` and `gaps`
turn any number of those into intervals at once.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints

LEVEL = 0.95
_NO_VARIANCE = 1e-15
MOST_CORRELATION = 0.9
"""The cap on the correlation of two sides. It is an estimate, and near 1 it would shrink an interval to a point."""
FEWEST_CLUSTERS = 1.5
"""An effective number of clusters under this is as good as one cluster, which shows no spread."""


class Side(NamedTuple):
    """The moments of one weighted mean.

    Attributes:
        people: the effective number of people, which is their number when the weights are equal.
        clusters: the effective number of clusters, likewise.
        squares: the sum of the clusters' squared influences on the mean, which estimates its variance.
        spread: for shares, the variance of the whole scope's scores, over that of a coin with their mean.
        correlation: for shares, that of two people in one cluster, in the whole scope.
        size: the effective number of trials, where the form of the metric works that out itself.
        jump: for amounts, the most that one cluster adds to the mean.
        signed: for amounts, whether they can be negative.
        poisson: for amounts, whether they are counts, whose variance is taken to be at least Poisson's.
    """

    mean: float
    people: float
    clusters: float
    squares: float
    spread: float = 1.0
    correlation: float = 1.0
    size: float = np.nan
    jump: float = 0.0
    signed: bool = False
    poisson: bool = False


class SideColumns(NamedTuple):
    """Many sides, with an array for each field of `Side`."""

    mean: Floats
    people: Floats
    clusters: Floats
    squares: Floats
    spread: Floats
    correlation: Floats
    size: Floats
    jump: Floats
    signed: Bools
    poisson: Bools


class Contrast(NamedTuple):
    """A difference of two sides, `scale` x (a - b).

    Attributes:
        scale: 1, or less where people who are on both sides have cancelled. It is 0 if all of them have, and NaN if
            there is nobody to compare.
        products: the sum over clusters of the two sides' influences multiplied, which estimates their covariance.
        n, n_reference: the people in the group, and in the reference.
    """

    a: Side
    b: Side
    scale: float
    products: float
    n: int
    n_reference: int


NOBODY = Side(mean=np.nan, people=1.0, clusters=1.0, squares=0.0)


class Sample:
    """The scores of one scope (a concept, or everyone), with residuals taken within strata if there are any.

    A subclass for another form of metric overrides `side`.
    """

    def __init__(self, scores: Floats, clusters: Ints, strata: Ints | None = None) -> None:
        informative = self._index(scores, clusters, strata)
        n = int(informative.sum())
        mean = float(scores[informative].mean()) if n else 0.0
        squares = dot(self.residuals, self.residuals)
        # Adding 1 above and below makes a scope with few people, or with no failures, count as a coin.
        self.spread = (squares + 1) / (n * mean * (1 - mean) + 1)
        self.correlation = self._correlation_within_clusters(informative, squares, n)

    def _index(self, scores: Floats, clusters: Ints, strata: Ints | None) -> Bools:
        """Number the clusters and strata, and take the residuals. Returns who has a residual."""
        self.scores = scores
        self.clusters = compact(clusters)
        self.n_clusters = int(self.clusters.max(initial=-1)) + 1
        self.strata: np.ndarray = np.zeros(len(scores), dtype=np.intp) if strata is None else compact(strata)
        sizes = np.bincount(self.strata)
        self.n_strata = len(sizes)
        stratum_means = np.bincount(self.strata, scores) / sizes
        self.residuals = scores - stratum_means[self.strata]
        if self.n_strata <= 1:
            return np.ones(len(scores), dtype=bool)
        # Each stratum spends one degree of freedom on its mean, which matters when there are many small ones.
        self.residuals *= np.sqrt(sizes / np.maximum(sizes - 1, 1))[self.strata]
        # Someone alone in a stratum has no residual, and would make the scores look tighter than they are.
        return sizes[self.strata] > 1

    def _correlation_within_clusters(self, informative: Bools, squares: float, n: int) -> float:
        """The products of residuals that share a cluster, over what they would be if all in a cluster scored alike."""
        totals = np.bincount(self.clusters, self.residuals)
        observed = dot(totals, totals) - squares
        sizes = np.bincount(self.clusters[informative])
        pairs = float((sizes * (sizes - 1)).sum())
        possible = squares / max(n, 1) * pairs
        if possible > 1e-12:
            return min(max(observed / possible, 0.0), 1.0)
        # With no pairs or no spread to learn from, assume the worst.
        return 1.0

    def count(self, rows: Ints) -> int:
        """The `n` to report for these rows."""
        return len(rows)

    def shares(self, rows: Ints) -> Floats:
        """What each of these rows counts for in their mean."""
        return np.full(len(rows), 1 / max(len(rows), 1))

    def side(self, rows: Ints, weights: Floats | None = None) -> tuple[Side, Floats]:
        """The moments of the mean of `rows`, under weights that sum to 1, and each cluster's influence on it."""
        if len(rows) == 0:
            return NOBODY, np.zeros(self.n_clusters)
        clusters = self.clusters.take(rows)
        residuals = self.residuals.take(rows)
        if weights is None:
            people = float(len(rows))
            mean = float(self.scores[rows].sum()) / people
            shares: np.ndarray = np.bincount(clusters, minlength=self.n_clusters) / people
            weighted = residuals / people
        else:
            people = 1 / dot(weights, weights)
            # Rounding can take a mean of ones just past 1.
            mean = min(dot(weights, self.scores.take(rows)), 1.0)
            shares = np.bincount(clusters, weights, self.n_clusters)
            weighted = residuals * weights
        # The residuals are about the scope's mean. The second term centres them on that of these rows.
        influences = np.bincount(clusters, weighted, self.n_clusters) - weighted.sum() * shares
        effective_clusters = 1 / dot(shares, shares)
        squares = dot(influences, influences)
        return Side(mean, people, effective_clusters, squares, self.spread, self.correlation), influences

    def weights(self, group: Bools, reference: Bools) -> tuple[Floats, int, int]:
        """Each row's weight in group minus reference, and how many of each are in strata that have both."""
        # A row's role is 0 (on neither side), 1 (group), 2 (reference) or 3 (both), and its cell is its role in its
        # stratum. One count of the cells and one look-up are then the only passes over the rows.
        roles = group.view(np.uint8) + 2 * reference.view(np.uint8)
        cells = self._first_cells + roles
        _, only_group, only_reference, both = np.bincount(cells, minlength=self.n_strata * 4).reshape(-1, 4).T
        n_group = only_group + both
        n_reference = only_reference + both
        comparable = (n_group > 0) & (n_reference > 0)
        if not comparable.any():
            if self.n_strata == 1:
                # Nothing is adjusted for, so the side that has people keeps its count.
                return np.zeros(len(group)), int(n_group.sum()), int(n_reference.sum())
            return np.zeros(len(group)), 0, 0

        # A stratum counts by the precision of its gap, which is 0 if it lacks a side.
        precision = n_group * n_reference / np.maximum(n_group + n_reference, 1)
        stratum_weights = precision / precision.sum()
        in_group = stratum_weights / np.maximum(n_group, 1)
        in_reference = stratum_weights / np.maximum(n_reference, 1)
        cell_weights = np.array((np.zeros(len(in_group)), in_group, -in_reference, in_group - in_reference)).T
        return cell_weights.ravel().take(cells), int(n_group[comparable].sum()), int(n_reference[comparable].sum())

    @cached_property
    def _first_cells(self) -> Ints:
        return self.strata * 4

    def contrast(self, group: Bools, reference: Bools) -> Contrast:
        """Group minus reference. People in both cancel, so the sides are the positive and the negative weights."""
        weights, n, n_reference = self.weights(group, reference)
        above = np.flatnonzero(weights > 0)
        below = np.flatnonzero(weights < 0)
        if len(above) == 0 or len(below) == 0:
            return _contrast_without_sides(n, n_reference)
        positive = weights[above]
        scale = float(positive.sum())
        a, influences_a = self.side(above, positive / scale)
        b, influences_b = self.side(below, weights[below] / -scale)
        return Contrast(a, b, scale, dot(influences_a, influences_b), n, n_reference)

    def plain_contrast(self, group: Bools, reference: Bools) -> Contrast:
        """Group minus reference, each estimated whole. Overlap shows as correlation."""
        group_rows = np.flatnonzero(group)
        reference_rows = np.flatnonzero(reference)
        a, influences_a = self.side(group_rows)
        b, influences_b = self.side(reference_rows)
        products = dot(influences_a, influences_b)
        return Contrast(a, b, 1.0, products, self.count(group_rows), self.count(reference_rows))


def paired(
    changes: Floats,
    clusters: Ints,
    group: Bools,
    reference: Bools | None = None,
    sample: Callable[[Floats, Ints], Sample] = Sample,
) -> Contrast:
    """The mean change in a group's score, or in its gap to a reference, as gains minus losses.

    A change lies between -1 and 1, so it is no share. But the gains and the losses each are.
    """
    if reference is None:
        n = n_reference = int(group.sum())
        effects = changes
        of_gains = sample(np.maximum(effects, 0), clusters)
        rows = np.flatnonzero(group)
        sizes = of_gains.shares(rows)
    else:
        weights, n, n_reference = sample(np.zeros(len(changes)), clusters).weights(group, reference)
        # What the reference gains, the gap loses.
        effects = np.where(weights < 0, -changes, changes)
        of_gains = sample(np.maximum(effects, 0), clusters)
        rows = np.flatnonzero(weights)
        sizes = np.abs(weights[rows])
    if len(rows) == 0:
        return _contrast_without_sides(n, n_reference)
    scale = float(sizes.sum())
    gains, influences_gains = of_gains.side(rows, sizes / scale)
    losses, influences_losses = sample(np.maximum(-effects, 0), clusters).side(rows, sizes / scale)
    return Contrast(gains, losses, scale, dot(influences_gains, influences_losses), n, n_reference)


def _contrast_without_sides(n: int, n_reference: int) -> Contrast:
    """No weight is left: the gap is exactly 0 if the same people are on both sides, and undefined if one is empty."""
    scale = 0.0 if n and n_reference else np.nan
    return Contrast(NOBODY, NOBODY, scale, 0.0, n, n_reference)


def estimates(sides: Sequence[Side], level: float = LEVEL) -> tuple[Floats, Floats, Floats]:
    """Each side's value, and the ends of its interval."""
    mean, size = effective(sides)
    low, high = _clopper_pearson(mean, size, level)
    return mean, low, high


def gaps(contrasts: Sequence[Contrast], level: float = LEVEL) -> tuple[Floats, Floats, Floats, Floats]:
    """Each contrast's value, the ends of its interval, and its two-sided p-value."""
    mean_a, size_a = effective([contrast.a for contrast in contrasts])
    mean_b, size_b = effective([contrast.b for contrast in contrasts])
    scale = np.array([contrast.scale for contrast in contrasts], dtype=float)
    variance_a = _binomial_variance(mean_a, size_a)
    variance_b = _binomial_variance(mean_b, size_b)
    correlation = _correlation(contrasts, variance_a, variance_b)

    # The method of variance estimates recovery (MOVER): each end of the gap's interval comes from the ends of the
    # sides' intervals that push the same way, so it keeps their skew.
    low_a, high_a = _clopper_pearson(mean_a, size_a, level)
    low_b, high_b = _clopper_pearson(mean_b, size_b, level)
    value = scale * (mean_a - mean_b)
    low = np.maximum(value - scale * combined_reach(mean_a - low_a, high_b - mean_b, correlation), -scale)
    high = np.minimum(value + scale * combined_reach(high_a - mean_a, mean_b - low_b, correlation), scale)

    # The test is for independent sides. Sides that move together differ less by chance, as more trials would.
    if_independent = variance_a + variance_b
    as_correlated = if_independent - 2 * correlation * np.sqrt(variance_a * variance_b)
    gain = _divide(if_independent, as_correlated, undefined=1.0)
    p_value = _g_test(mean_a, size_a * gain, mean_b, size_b * gain)

    same_people = scale == 0
    return (
        np.where(same_people, 0.0, value),
        np.where(same_people, 0.0, low),
        np.where(same_people, 0.0, high),
        np.where(same_people, 1.0, p_value),
    )


def effective(sides: Sequence[Side]) -> tuple[Floats, Floats]:
    """Each mean, and the number of independent yes-or-no trials that would pin it down as well."""
    moments = columns(sides)
    # A single cluster is a single trial. It goes through the formulas as two, so that none divides by zero.
    single = moments.clusters < FEWEST_CLUSTERS
    people = np.where(single, 2.0, moments.people)
    clusters = np.where(single, 2.0, moments.clusters)

    # A small group can look tight by luck, and the scope can hide a group's larger spread, so the warier size is
    # taken. But a cluster's mean lies in [0, 1], so it is always worth one trial.
    size = np.minimum(_size_from_clusters(moments, people, clusters), _size_from_scope(moments, people, clusters))
    size = np.where(single, moments.clusters, np.maximum(moments.clusters, size))
    return moments.mean, np.where(np.isnan(moments.size), size, moments.size)


def _size_from_clusters(moments: SideColumns, people: Floats, clusters: Floats) -> Floats:
    """One trial's variance over that of the mean, as the side's clusters show it."""
    # The two factors cancel when everyone is alone in a cluster, so that n yes-or-no scores are n trials.
    variance = moments.squares * clusters / (clusters - 1) * (people - 1) / people
    # The small terms keep the ratio defined when all scores are equal, and make it the number of clusters then.
    size = (moments.mean * (1 - moments.mean) + 1 / people) / (variance + 1 / (people * clusters))
    # A variance from few clusters is itself unsure, which Student's t allows for.
    return size * (special.stdtrit(people - 1, 0.975) / special.stdtrit(clusters - 1, 0.975)) ** 2


def _size_from_scope(moments: SideColumns, people: Floats, clusters: Floats) -> Floats:
    """The size if the side has its scope's spread: by its people with no correlation, by its clusters with full."""
    return 1 / (moments.spread * (1 / people + moments.correlation * (1 / clusters - 1 / people)))


def student_discount(clusters: float) -> float:
    """What an effective size is multiplied by, as a variance from few clusters is itself unsure."""
    return (special.ndtri(0.975) / special.stdtrit(clusters - 1, 0.975)) ** 2


def columns(sides: Sequence[Side]) -> SideColumns:
    table = np.array(sides, dtype=float).reshape(-1, len(Side._fields))
    moments = SideColumns(*table.T)
    return moments._replace(signed=moments.signed.astype(bool), poisson=moments.poisson.astype(bool))


def correlations(contrasts: Sequence[Contrast]) -> Floats:
    """How the two sides of each contrast move together."""
    variance_a = _binomial_variance(*effective([contrast.a for contrast in contrasts]))
    variance_b = _binomial_variance(*effective([contrast.b for contrast in contrasts]))
    return _correlation(contrasts, variance_a, variance_b)


def combined_reach(first: Floats, second: Floats, correlation: Floats) -> Floats:
    """How far a difference reaches, when its two terms reach `first` and `second`. They add as standard errors do."""
    return np.sqrt(first * first + second * second - 2 * correlation * first * second)


def _binomial_variance(mean: Floats, size: Floats) -> Floats:
    return mean * (1 - mean) / size


def _correlation(contrasts: Sequence[Contrast], variance_a: Floats, variance_b: Floats) -> Floats:
    covariance = np.array([contrast.products for contrast in contrasts], dtype=float)
    # A mean that is 0 or 1 but for rounding has no spread, and dividing by its last digit would give any correlation.
    has_spread = np.minimum(variance_a, variance_b) > _NO_VARIANCE
    correlation = _divide(covariance, np.sqrt(variance_a * variance_b) * has_spread, undefined=0.0)
    return np.clip(correlation, -MOST_CORRELATION, MOST_CORRELATION)


def _clopper_pearson(mean: Floats, size: Floats, level: float) -> tuple[Floats, Floats]:
    """The exact binomial interval, as beta quantiles, which need no whole numbers of trials."""
    tail = (1 - level) / 2
    hits = mean * size
    misses = (1 - mean) * size
    low = np.where(hits < 1e-9, 0.0, special.betaincinv(np.maximum(hits, 1e-9), misses + 1, tail))
    high = np.where(misses < 1e-9, 1.0, special.betaincinv(hits + 1, np.maximum(misses, 1e-9), 1 - tail))
    return low, high


def _g_test(mean_a: Floats, size_a: Floats, mean_b: Floats, size_b: Floats) -> Floats:
    """The p-value of the likelihood-ratio test of each 2 x 2 table. The axes are side, hit or miss, and table."""
    observed = np.array([[mean_a * size_a, (1 - mean_a) * size_a], [mean_b * size_b, (1 - mean_b) * size_b]])
    expected = observed.sum(axis=1, keepdims=True) * observed.sum(axis=0, keepdims=True) / (size_a + size_b)
    # Yates's correction moves each count up to a half toward what is expected, as small counts come in whole steps.
    corrected = observed + np.clip(expected - observed, -0.5, 0.5)
    statistic = 2 * special.rel_entr(corrected, expected).sum(axis=(0, 1))
    # Chi-square with one degree of freedom is the square of a normal.
    return 2 * special.ndtr(-np.sqrt(np.maximum(statistic, 0)))


def _divide(top: Floats, bottom: Floats, *, undefined: float) -> Floats:
    return np.divide(top, bottom, out=np.full(len(top), undefined), where=bottom > 1e-15)


def dot(a: np.ndarray, b: np.ndarray) -> float:
    # Not BLAS: its sums depend on the number of threads, and the same input must give the same numbers.
    return float(np.einsum("i,i->", a, b))


def compact(codes: Ints) -> Ints:
    """Renumber non-negative codes from 0 without gaps."""
    # Counting is faster than sorting, unless the codes are so sparse that the table of counts would be huge.
    if codes.max(initial=0) > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    new_codes = np.cumsum(np.bincount(codes) > 0) - 1
    return new_codes[codes]
