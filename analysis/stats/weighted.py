"""The moments of means whose rows have sampling weights. `docs/label-plans.md` gives the method.

A weighted side is reduced to the same moments as any other, so `estimates` and `gaps` give its interval unchanged.
"""

from functools import cached_property

import numpy as np
from scipy import special

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.stats.amounts import AmountSample
from fiftyone_fairness.analysis.stats.counts import CountSample
from fiftyone_fairness.analysis.stats.intervals import FEWEST_CLUSTERS, NOBODY, Sample, Side, compact, dot

_NEXT_TO_NOTHING = 1e-12


class Design:
    """How the rows of a whole table were drawn.

    Args:
        weights: how many each row stands for.
        clusters: each row's cluster.
        drawn_from: each row's stratum, if a set number was drawn at random from each. A weight is then exactly its
            stratum's size over that number.
        typical_weight: what to expect of a kind of row that a group lacks.
        drawn_by: each row's score, if the strata are ranges of it.
    """

    def __init__(
        self,
        weights: Floats,
        clusters: Ints,
        drawn_from: Ints | None,
        typical_weight: float,
        drawn_by: Floats | None = None,
    ) -> None:
        self.weights = weights
        self.clusters = clusters
        self.n_clusters = int(clusters.max(initial=-1)) + 1
        self.drawn_from = drawn_from
        self.typical_weight = typical_weight
        self.drawn_by = drawn_by

    def foresees(self, rows: Ints, scores: Floats) -> bool:
        """Whether the draw went by these scores, so that a stratum cannot hold failures of which none was drawn."""
        if self.drawn_by is None:
            return False
        drawn_by = self.drawn_by[rows]
        # An error rate is the mirror of a score, and being found at all is a score above 0.
        return any(np.array_equal(scores, known) for known in (drawn_by, 1 - drawn_by, drawn_by > 0))

    def within_strata(self, rows: Ints, effects: Floats, influences: Floats) -> tuple[float, Floats]:
        """What drawing a set number from each stratum takes off a variance, and the clusters' influences without it.

        Args:
            effects: how each of `rows` moves a mean.
            influences: the same, summed by cluster.
        """
        if self.drawn_from is None:
            return 0.0, influences
        n_drawn, share_drawn, partly_drawn = self._strata
        totals = np.bincount(self.drawn_from[rows], effects, len(n_drawn))
        # Each stratum counts one person more, who is outside the group. A small draw may have none by luck.
        removed = float(((1 - share_drawn) * totals**2 / (n_drawn + 1)).sum())
        shifts = (1 - np.sqrt(share_drawn)) * totals / (n_drawn + 1)
        by_cluster = np.bincount(self.clusters[partly_drawn], shifts[self.drawn_from[partly_drawn]], self.n_clusters)
        return removed, influences - by_cluster

    @cached_property
    def _strata(self) -> tuple[Ints, Floats, Ints]:
        """Each stratum's number drawn and share drawn, and the rows of those that were not taken whole."""
        assert self.drawn_from is not None
        n_drawn = np.bincount(self.drawn_from)
        sizes = np.bincount(self.drawn_from, self.weights)
        return n_drawn, n_drawn / np.maximum(sizes, 1), np.flatnonzero(self.weights > 1)


class _Weighted(Sample):
    """What every form of weighted mean shares. `rows` holds each score's row in the design."""

    def _take_design(self, design: Design, rows: Ints) -> None:
        self.design = design
        self.table_rows = rows
        self.sampling_weights = design.weights[rows]

    def _index(self, scores: Floats, clusters: Ints, strata: Ints | None) -> Bools:
        # Clusters keep the table's numbers, as a draw from strata also ties the scope's rows to those outside it.
        self.scores = scores
        self.clusters = clusters
        self.n_clusters = self.design.n_clusters
        self.strata = np.zeros(len(scores), dtype=np.intp) if strata is None else compact(strata)
        totals = np.bincount(self.strata, self.sampling_weights)
        self.n_strata = len(totals)
        stratum_means = np.bincount(self.strata, self.sampling_weights * scores) / totals
        self.residuals = scores - stratum_means[self.strata]
        if self.n_strata <= 1:
            return np.ones(len(scores), dtype=bool)
        # A row pulls its stratum's mean toward itself by its share of the weight, which hides part of its residual.
        others_share = 1 - self.sampling_weights / totals[self.strata]
        has_company = others_share > _NEXT_TO_NOTHING
        self.residuals /= np.sqrt(np.where(has_company, others_share, 1.0))
        return has_company

    def shares(self, rows: Ints) -> Floats:
        weights = self.sampling_weights[rows]
        return weights / weights.sum() if len(rows) else weights

    def weights(self, group: Bools, reference: Bools) -> tuple[Floats, int, int]:
        of_group = np.bincount(self.strata, self.sampling_weights * group, self.n_strata)
        of_reference = np.bincount(self.strata, self.sampling_weights * reference, self.n_strata)
        comparable = (of_group > 0) & (of_reference > 0)
        if not comparable.any():
            return super().weights(group, reference)

        # A stratum counts as it would in the population, so that the gap estimates the population's.
        precision = of_group * of_reference / np.where(comparable, of_group + of_reference, 1.0)
        stratum_weights = precision / precision.sum()
        in_group = stratum_weights / np.where(comparable, of_group, 1.0)
        in_reference = stratum_weights / np.where(comparable, of_reference, 1.0)
        weights = self.sampling_weights * (group * in_group[self.strata] - reference * in_reference[self.strata])
        compared = comparable[self.strata]
        return weights, int((group & compared).sum()), int((reference & compared).sum())


class WeightedShares(_Weighted):
    """Weighted scores in [0, 1].

    Where weights follow the outcome, as when misses are drawn more often, the usual effective size of weighted rows is
    far from the truth. So the size here starts from what a success weighs and what a failure weighs.
    """

    def __init__(self, scores: Floats, strata: Ints | None, design: Design, rows: Ints) -> None:
        self._take_design(design, rows)
        informative = self._index(scores, design.clusters[rows], strata)
        weights = self.sampling_weights
        self.is_foreseen = design.foresees(rows, scores)
        self.success_weight = _typical_weight(weights, scores, design.typical_weight)
        self.failure_weight = _typical_weight(weights, 1 - scores, design.typical_weight)

        effects = weights * self.residuals
        squares = dot(effects, effects)
        total = float(weights[informative].sum())
        mean = dot(weights[informative], scores[informative]) / total if total else 0.0
        trial_weight = _trial_weight(mean, self.success_weight, self.failure_weight)
        # Adding one trial above and below makes a scope with few people, or with no failures, count as a coin.
        self.spread = (squares + trial_weight**2) / (total * mean * (1 - mean) * trial_weight + trial_weight**2)
        self.correlation = self._weighted_correlation(effects, informative)

    def side(self, rows: Ints, weights: Floats | None = None) -> tuple[Side, Floats]:
        if weights is None:
            weights = self.shares(rows)
        side, influences = super().side(rows, weights)
        if len(rows) == 0:
            return NOBODY, influences

        residuals = self.residuals[rows]
        effects = weights * (residuals - dot(weights, residuals))
        removed, influences = self.design.within_strata(self.table_rows[rows], effects, influences)
        # What the strata take off is worked out for independent rows, and must leave the population's own variance.
        of_population = dot(effects, effects / self.sampling_weights[rows]) if removed else 0.0
        squares = min(max(side.squares - removed, of_population), side.squares)
        trials = self._trials(rows, weights, side.mean)
        size = self._effective_size(side, squares, trials)
        if not self.is_foreseen:
            # The heavy rows may all have succeeded by luck, so the next failure is taken to be one of them.
            size = min(size, self._size_from_clusters(side, squares, min(trials, 1 / dot(weights, weights))))

        # `people` tells how many real people a comparison rests on, so the sampling weights are taken out of it.
        as_if_unweighted = weights / self.sampling_weights[rows]
        people = float(as_if_unweighted.sum()) ** 2 / dot(as_if_unweighted, as_if_unweighted)
        return side._replace(people=people, squares=squares, size=size), influences

    def _trials(self, rows: Ints, shares: Floats, mean: float) -> float:
        """How many plain yes-or-no trials these rows would be worth, were they independent and all 0 or 1."""
        share_per_weight = dot(shares, shares / self.sampling_weights[rows])
        scores = self.scores[rows]
        # A group may have no failures in the sample, or no successes. One of the scope's then says what they weigh.
        success = _typical_weight(shares, scores, self.success_weight * share_per_weight)
        failure = _typical_weight(shares, 1 - scores, self.failure_weight * share_per_weight)
        return 1 / _trial_weight(mean, success, failure)

    def _effective_size(self, side: Side, squares: float, trials: float) -> float:
        """The warier of two sizes, as without weights: from the side's clusters, and from its scope's spread."""
        if side.clusters < FEWEST_CLUSTERS:
            return self._size_from_clusters(side, squares, trials)
        if side.squares > 0:
            trials *= side.squares / squares
        people_per_cluster = side.people / side.clusters
        from_scope = trials / (self.spread * (1 + self.correlation * (people_per_cluster - 1)))
        return float(min(self._size_from_clusters(side, squares, trials), from_scope))

    def _size_from_clusters(self, side: Side, squares: float, trials: float) -> float:
        """The size that the clusters' variance gives, with one more failure that weighs as one of so many trials."""
        people_per_cluster = side.people / side.clusters
        if side.clusters < FEWEST_CLUSTERS:
            return trials / people_per_cluster
        variance = squares * side.clusters / (side.clusters - 1) * (side.people - 1) / side.people
        size = (side.mean * (1 - side.mean) + 1 / trials) / (variance + people_per_cluster / trials**2)
        return float(size * (special.stdtrit(side.people - 1, 0.975) / special.stdtrit(side.clusters - 1, 0.975)) ** 2)

    def _weighted_correlation(self, effects: Floats, informative: Bools) -> float:
        """The products of effects that share a cluster, over what they would be if all in a cluster scored alike."""
        squares = dot(effects, effects)
        by_cluster = np.bincount(self.clusters, effects)
        observed = dot(by_cluster, by_cluster) - squares
        weights = self.sampling_weights * informative
        weight_by_cluster = np.bincount(self.clusters, weights)
        weight_squares = dot(weights, weights)
        pairs = dot(weight_by_cluster, weight_by_cluster) - weight_squares
        if squares <= _NEXT_TO_NOTHING * weight_squares or pairs <= _NEXT_TO_NOTHING * weight_squares:
            # With no pairs or no spread to learn from, assume the worst.
            return 1.0
        return min(max(observed / (squares * pairs / weight_squares), 0.0), 1.0)


class WeightedAmounts(_Weighted, AmountSample):
    """Weighted scores without an upper bound. Their intervals take no credit for a draw from strata."""

    def __init__(self, scores: Floats, strata: Ints | None, design: Design, rows: Ints, *, signed: bool) -> None:
        self._take_design(design, rows)
        AmountSample.__init__(self, scores, design.clusters[rows], strata, signed=signed)


class WeightedCounts(_Weighted, CountSample):
    """Weighted whole counts."""

    def __init__(self, scores: Floats, strata: Ints | None, design: Design, rows: Ints) -> None:
        self._take_design(design, rows)
        CountSample.__init__(self, scores, design.clusters[rows], strata)


def _typical_weight(weights: Floats, parts: Floats, expected: float) -> float:
    """The weight of a row, as met by those that the rows stand for. One more row of the `expected` weight is counted.

    Args:
        parts: how far each row is of the kind in question, from 0 to 1.
    """
    total = dot(weights, parts)
    if total <= 0:
        return expected
    seen = dot(weights * parts, weights) / total
    n_rows = total / seen
    # The mean is geometric, as weights differ by factors.
    return float(seen * (expected / seen) ** (1 / (n_rows + 1)))


def _trial_weight(mean: float, success_weight: float, failure_weight: float) -> float:
    """The one weight that would give a share the same variance. The rarer outcome matters the more."""
    return success_weight * (1 - mean) + failure_weight * mean
