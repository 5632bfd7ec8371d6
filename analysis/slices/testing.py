"""Which candidates are worse than the search alone would make them look.

A quick score ranks all the candidates at once. The best then face the test and the interval that every other gap does,
at a level that allows for the search. That level comes from a multiplier bootstrap of the largest score.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Gap
from fiftyone_fairness.analysis.scope import Scope, to_gaps
from fiftyone_fairness.analysis.slices.candidates import Candidates
from fiftyone_fairness.analysis.stats.intervals import compact

MOST_SLICES = 8
# The 5% by which the intervals may miss is spent mostly on the end near 0, which decides what is reported.
_NEAR_TAIL, _FAR_TAIL = 0.045, 0.005
_DRAWS, _DRAWS_AT_ONCE = 600, 40
_MOST_RIVALS = 60
_MOST_TRIED = 6
_AS_STEADY = 0.015
_MOST_OVERLAP = 0.25


@dataclass(frozen=True)
class Confirmed:
    """A candidate, and its gap with a simultaneous interval and a corrected p-value."""

    candidate: int
    gap: Gap


class Trial:
    """The candidates against one set of outcomes.

    Args:
        rows: for each of the candidates' rows, its position in the scope. `clusters` and `strata` line up with it.
    """

    def __init__(self, candidates: Candidates, scope: Scope, rows: Ints, clusters: Ints, strata: Ints) -> None:
        self.candidates = candidates
        self.metric = scope.metric
        self.clusters = compact(clusters)
        self.strata = compact(strata)
        scores = scope.units.scores[rows].astype(float)
        self.badness = -self.metric.sign * scores
        self.sample = scope.sample_of(scores, clusters, strata)
        self.n_anchors = len(candidates.space.anchors)
        self.sizes = self._totals(np.ones(len(rows)))

    def largest_by_chance(self, seed: int) -> Floats:
        """Draws of the largest cluster-robust score, if no slice were real."""
        residuals = self._residuals(np.ones(len(self.badness), dtype=bool))
        sums = np.hstack(list(self._chance_sums(residuals, np.random.default_rng(seed))))
        errors = np.sqrt(np.square(sums).mean(axis=1, keepdims=True))
        return (sums / np.maximum(errors, 1e-12)).max(axis=0).astype(float)

    def confirm(self, maxima: Floats) -> list[Confirmed]:
        """The slices that stand out from those draws, strongest first."""
        remaining = np.ones(len(self.badness), dtype=bool)
        confirmed: list[Confirmed] = []
        while len(confirmed) < MOST_SLICES:
            strongest = next(self._passing(remaining, maxima), None)
            if strongest is None:
                break
            confirmed.append(strongest)
            remaining &= ~self.candidates.rows_in(strongest.candidate)
        return confirmed

    def _passing(self, remaining: Bools, maxima: Floats) -> Iterator[Confirmed]:
        """The candidates that survive both as they are, and without the rows of the slices found so far."""
        # With very few candidates the draws are rough, and one test alone sets a floor.
        threshold = max(np.quantile(maxima, 1 - _NEAR_TAIL, method="higher"), special.ndtri(1 - _NEAR_TAIL))
        tail = float(special.ndtr(-threshold))
        for candidate in self._best_first(remaining, threshold):
            inside = self.candidates.rows_in(candidate)
            if not remaining.all() and not self._survives(inside & remaining, ~inside & remaining, tail):
                continue
            if self._survives(inside, ~inside, tail):
                yield Confirmed(candidate, self._simultaneous_gap(inside, tail, maxima))

    def _best_first(self, remaining: Bools, threshold: float) -> list[int]:
        """The candidates that may survive, with the one first that is expected to match the true slice best.

        The highest score is partly luck. The candidate that overlaps most with all the high scorers is steadier.
        """
        scores = self._scores(remaining)
        is_new = self._totals(remaining) >= (1 - _MOST_OVERLAP) * self.sizes
        hopeful = np.flatnonzero(is_new & (scores >= threshold))
        if len(hopeful) == 0:
            return []
        # Rows of large clusters say less than their number suggests.
        cluster_sizes = self._totals(np.bincount(self.clusters)[self.clusters])[hopeful] / self.sizes[hopeful]
        evidence = scores[hopeful] ** 2 / 2 / (1 + self._correlation_in_clusters(remaining) * (cluster_sizes - 1))
        strongest = np.argsort(-evidence, kind="stable")[:_MOST_RIVALS]
        rivals = hopeful[strongest]
        # The square root of the likelihood allows for no candidate being exactly right.
        belief = np.exp((evidence[strongest] - evidence.max()) / 2)
        members = self.candidates.members[rivals].toarray()
        rows_of_anchors = np.bincount(self.candidates.anchor_of, minlength=self.n_anchors).astype(np.float32)
        shared = (members * rows_of_anchors) @ members.T
        f1 = 2 * shared / (self.sizes[rivals, None] + self.sizes[rivals])
        expected_f1 = f1 @ belief / belief.sum()
        # Among those that are about as steady, the evidence decides, so that a clean-cut slice comes out exact.
        shortfall = np.maximum(expected_f1.max() - expected_f1, _AS_STEADY)
        steadiest = rivals[np.argsort(shortfall, kind="stable")]
        return list(dict.fromkeys([*steadiest[:_MOST_TRIED].tolist(), *rivals[:_MOST_TRIED].tolist()]))

    def _scores(self, among: Bools) -> Floats:
        """By how many standard errors each candidate is worse than others of its strata, were the rows independent."""
        residuals = self._residuals(among)
        stratum_sizes = np.maximum(np.bincount(self.strata, among), 1)
        counts = self.candidates.members @ self._by_anchor(among.astype(np.float32), self.strata)
        sizes = self._totals(among)
        information = sizes - counts.power(2) @ (1 / stratum_sizes)
        # A variance a third of the way from everyone's to the candidate's makes this the root of a likelihood ratio.
        squares = np.square(residuals)
        variance = (2 * squares.sum() / max(among.sum(), 1) + self._totals(squares) / np.maximum(sizes, 1)) / 3
        testable = (information >= MIN_PEOPLE / 2) & (variance > 1e-18)
        scores = np.zeros(len(sizes))
        scores[testable] = self._totals(residuals)[testable] / np.sqrt(information[testable] * variance[testable])
        return scores

    def _correlation_in_clusters(self, among: Bools) -> float:
        """How alike the residuals of two rows of one cluster are, from 0 to 1."""
        residuals = self._residuals(among)
        squares = np.square(residuals).sum()
        products = np.square(np.bincount(self.clusters, residuals)).sum() - squares
        sizes = np.bincount(self.clusters, among)
        if_all_alike = squares / among.sum() * (sizes * (sizes - 1)).sum()
        return float(np.clip(products / if_all_alike, 0, 1)) if if_all_alike > 0 else 0.0

    def _chance_sums(self, residuals: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        """Each candidate's excess when each cluster's residuals are multiplied by a normal draw; a column a draw."""
        by_anchor = self._by_anchor(residuals, self.clusters).astype(np.float32)
        stratum_sizes = np.bincount(self.strata)[self.strata]
        stratum_means = sparse.csr_array((residuals / stratum_sizes, (self.strata, self.clusters)), dtype=np.float32)
        anchor_strata = self._by_anchor(np.ones(len(residuals)), self.strata).astype(np.float32)
        for _ in range(_DRAWS // _DRAWS_AT_ONCE):
            multipliers = rng.standard_normal((by_anchor.shape[1], _DRAWS_AT_ONCE), dtype=np.float32)
            excess = by_anchor @ multipliers - anchor_strata @ (stratum_means @ multipliers)
            yield self.candidates.members @ excess

    def _survives(self, inside: Bools, outside: Bools, tail: float) -> bool:
        """Both the test and the interval must rule out 0, so that a slice never contradicts itself."""
        if min(np.count_nonzero(np.bincount(self.clusters[side])) for side in (inside, outside)) < MIN_PEOPLE:
            return False
        (gap,) = to_gaps(self.metric, [self.sample.contrast(inside, outside)], 1 - 2 * tail)
        is_worse = gap.high < 0 if self.metric.higher_is_better else gap.low > 0
        return is_worse and gap.p_value / 2 <= tail and not gap.too_small

    def _simultaneous_gap(self, inside: Bools, near_tail: float, maxima: Floats) -> Gap:
        contrast = self.sample.contrast(inside, ~inside)
        (near,) = to_gaps(self.metric, [contrast], 1 - 2 * near_tail)
        # The draws are too few to place so small a tail, so Bonferroni's bound does.
        (far,) = to_gaps(self.metric, [contrast], 1 - 2 * _FAR_TAIL / len(self.candidates))
        one_sided = near.p_value / 2
        by_draws = (1 + np.count_nonzero(maxima >= -special.ndtri(one_sided))) / (1 + len(maxima))
        gap = replace(near, p_value=float(min(by_draws, one_sided * len(self.candidates))))
        return replace(gap, low=far.low) if self.metric.higher_is_better else replace(gap, high=far.high)

    def _residuals(self, among: Bools) -> Floats:
        """How much worse each of these rows is than the mean of its stratum. The other rows have 0."""
        means = np.bincount(self.strata, self.badness * among) / np.maximum(np.bincount(self.strata, among), 1)
        return np.where(among, self.badness - means[self.strata], 0)

    def _totals(self, values: np.ndarray) -> Floats:
        """The sum over each candidate's rows."""
        of_anchors = np.bincount(self.candidates.anchor_of, values, self.n_anchors)
        return (self.candidates.members @ of_anchors.astype(np.float32)).astype(float)

    def _by_anchor(self, values: np.ndarray, codes: Ints) -> sparse.csr_array:
        """The sum over the rows of each anchor and each code."""
        shape = (self.n_anchors, int(codes.max()) + 1)
        return sparse.csr_array((values, (self.candidates.anchor_of, codes)), shape=shape)
