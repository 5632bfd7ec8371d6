"""The units that one question is about, with the statistics that fit the metric's form."""

from collections.abc import Collection, Iterable, Sequence
from types import ModuleType

import numpy as np

from fiftyone_fairness.analysis import metrics
from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Group, Outcomes, no_weights
from fiftyone_fairness.analysis.results import Estimate, Gap
from fiftyone_fairness.analysis.stats import amounts, functions, intervals
from fiftyone_fairness.analysis.stats.counts import CountSample
from fiftyone_fairness.analysis.stats.intervals import LEVEL, Contrast, Sample, Side
from fiftyone_fairness.analysis.stats.pair_rates import PairSample
from fiftyone_fairness.analysis.stats.weighted import Design, WeightedAmounts, WeightedCounts, WeightedShares
from fiftyone_fairness.analysis.units import Units
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import FairnessError


class Scope:
    """The units of a concept that have a score for the metric. `rows` holds each one's row.

    Its figures honour the table's sampling weights.

    Args:
        adjust: the attributes whose combinations are the strata.
        by: the attributes that the units will be split by.
        within: one concept that narrows `concept` further.
    """

    def __init__(
        self,
        table: Outcomes,
        metric: Metric,
        concept: object = None,
        adjust: Sequence[str] = (),
        *,
        by: Collection[str] = (),
        within: Value | None = None,
    ) -> None:
        self.table = table
        self.metric = metric
        concepts = [table.resolve({CONCEPT: name})[CONCEPT] for name in (concept, within) if name is not None]
        _check_splits(metric, [*by, *adjust, CONCEPT] if concepts else [*by, *adjust])
        if adjust and not metric.is_mean:
            raise FairnessError(
                f"{metric.label} is not a mean, so it cannot be adjusted. Ask within one concept instead."
            )
        if metric.by_class and CONCEPT in by and not concepts:
            concepts = [list(table.concepts)]
        self.units_to_weigh = table.evidence.units(table, metric, concepts).ranked()
        self.rows = self.units_to_weigh.rows
        self._design = _design_of(table)
        self.sample = self.sample_of(self.units_to_weigh.scores, table.clusters[self.rows], self._strata(adjust))

    @property
    def units(self) -> Units:
        """The units and their scores. With weights this refuses: code that applies them reads `units_to_weigh`."""
        self.table.require_unweighted("This figure")
        return self.units_to_weigh

    def sample_of(self, scores: Floats, clusters: Ints, strata: Ints | None = None) -> Sample:
        """The statistics of the metric's form, for these units with the given scores."""
        form, units = self.metric.form, self.units_to_weigh
        if self._design is not None:
            return self._weighted_sample(scores.astype(float, copy=False), strata, self._design)
        if form == metrics.PAIRS:
            assert units.other_clusters is not None
            return PairSample(scores, clusters, strata, others=units.other_clusters)
        scores = scores.astype(float, copy=False)
        if form == metrics.SHARE:
            return Sample(scores, clusters, strata)
        if form == metrics.COUNT:
            return CountSample(scores, clusters, strata)
        if form in (metrics.SIGNED, metrics.AMOUNT):
            return amounts.AmountSample(scores, clusters, strata, signed=form == metrics.SIGNED, worst=units.worst)
        if form == metrics.HARMONIC:
            return functions.F1Sample(scores, clusters)
        assert units.confidence is not None
        if form == metrics.RANKING:
            return functions.AucSample(scores, clusters, units.classes, units.confidence)
        assert units.hits is not None and units.counted is not None
        return functions.ApSample(
            scores, clusters, units.classes, units.confidence, units.hits, units.counted, units.coco
        )

    def signed_sample(self, scores: Floats) -> amounts.AmountSample:
        """The statistics of numbers of either sign for these units, such as their changes."""
        if self._design is not None:
            return WeightedAmounts(scores, None, self._design, self.rows, signed=True)
        return amounts.AmountSample(scores, self.table.clusters[self.rows], signed=True)

    def _weighted_sample(self, scores: Floats, strata: Ints | None, design: Design) -> Sample:
        form = self.metric.form
        if form == metrics.SHARE:
            return WeightedShares(scores, strata, design, self.rows)
        if form == metrics.COUNT:
            return WeightedCounts(scores, strata, design, self.rows)
        if form in (metrics.SIGNED, metrics.AMOUNT):
            return WeightedAmounts(scores, strata, design, self.rows, signed=form == metrics.SIGNED)
        raise no_weights(self.metric.label)

    def having(self, name: str, *values: Value) -> Bools:
        """Which of these units have any of the values."""
        if name == CONCEPT and self.units_to_weigh.classes is not None:
            positions = [position for position, concept in enumerate(self.table.concepts) if concept in values]
            return np.isin(self.units_to_weigh.classes, positions)
        return self.table.attributes[name].having(values, self.rows)

    def members(self, group: Group) -> Bools:
        members = np.ones(len(self.rows), dtype=bool)
        for name, values in group.items():
            members &= self.having(name, *values)
        return members

    def known(self, names: Iterable[str]) -> Bools:
        known = np.ones(len(self.rows), dtype=bool)
        for name in names:
            # A unit with a class of its own always knows it, even if its row is an image.
            if name != CONCEPT or self.units_to_weigh.classes is None:
                known &= self.table.attributes[name].known[self.rows]
        return known

    def sides(self, group: Group, reference: Group | None) -> tuple[Bools, Bools]:
        inside = self.members(group)
        if reference is None:
            return inside, self.known(group) & ~inside
        return inside, self.members(reference)

    def side(self, members: Bools) -> tuple[Side, int]:
        rows = np.flatnonzero(members)
        return self.sample.side(rows)[0], self.sample.count(rows)

    def n_subjects(self, members: Bools) -> int | None:
        """How many different people these units are, if the table knows who is who."""
        if self.table.subject is None or self.metric.of_images:
            return None
        identities = self.table.clusters[self.rows[members]]
        if self.units_to_weigh.other_clusters is not None:
            identities = np.concatenate((identities, self.units_to_weigh.other_clusters[members]))
        return int(np.count_nonzero(np.bincount(identities)))

    def influence(self, members: Bools) -> tuple[Side, Floats, int]:
        """A side, how each of the table's clusters moves it, and its count. Two scopes of one table line up."""
        rows = np.flatnonzero(members)
        side, sums = self.sample.side(rows)
        if self._design is not None:
            # A weighted sample numbers its clusters as the table does.
            return side, sums, self.sample.count(rows)
        by_cluster = np.zeros(int(self.table.clusters.max(initial=-1)) + 1)
        if self.metric.form != metrics.PAIRS:
            by_cluster[np.unique(self.table.clusters[self.rows])] = sums
        return side, by_cluster, self.sample.count(rows)

    def _strata(self, names: Sequence[str]) -> Ints | None:
        """A code that units share when they are alike in all these attributes."""
        if not names:
            return None
        strata = self._codes(names[0])
        for name in names[1:]:
            codes = self._codes(name)
            strata = np.unique(strata * (codes.max(initial=0) + 1) + codes, return_inverse=True)[1]
        return strata

    def _codes(self, name: str) -> Ints:
        if name == CONCEPT and self.units_to_weigh.classes is not None:
            return self.units_to_weigh.classes.astype(np.intp)
        return self.table.attributes[name].strata(self.rows)


def shares_of(table: Outcomes, rows: Ints, scores: Floats) -> Sample:
    """The statistics of scores in [0, 1] for these rows of a table, with its weights."""
    design = _design_of(table)
    if design is None:
        return Sample(scores, table.clusters[rows])
    return WeightedShares(scores, None, design, rows)


def _design_of(table: Outcomes) -> Design | None:
    """None where every row counts the same."""
    if table.weights is None or np.allclose(table.weights, table.typical_weight, rtol=1e-12, atol=0):
        return None
    return Design(table.weights, table.clusters, table.drawn_from, table.typical_weight, table.drawn_by)


def _check_splits(metric: Metric, names: Sequence[str]) -> None:
    refused = [name for name in names if name in metric.blind_to]
    if refused:
        raise FairnessError(f"{metric.label} cannot be split by {refused[0]}. {metric.because}")


def between(first: Scope, members: Bools, second: Scope, others: Bools) -> Contrast:
    """A side of one scope minus a side of another, where both have the same clusters."""
    side_a, moves_a, n_a = first.influence(members)
    side_b, moves_b, n_b = second.influence(others)
    return Contrast(side_a, side_b, 1.0, intervals.dot(moves_a, moves_b), n_a, n_b)


def method(metric: Metric) -> ModuleType:
    """The module whose `estimates`, `gaps` and `correlations` fit a metric."""
    return intervals if metric.bounded else amounts


def to_estimates(metric: Metric, counted: Sequence[tuple[Side, int]], level: float = LEVEL) -> list[Estimate]:
    rows = np.column_stack(method(metric).estimates([side for side, _ in counted], level)).tolist()
    return [Estimate(value, low, high, n) for (value, low, high), (_, n) in zip(rows, counted, strict=True)]


def to_gaps(metric: Metric, contrasts: Sequence[Contrast], level: float = LEVEL) -> list[Gap]:
    rows = np.column_stack(method(metric).gaps(contrasts, level)).tolist()
    return [
        Gap(value, low, high, p_value, contrast.n, contrast.n_reference)
        for (value, low, high, p_value), contrast in zip(rows, contrasts, strict=True)
    ]


def to_ratios(metric: Metric, contrasts: Sequence[Contrast], level: float = LEVEL) -> list[Estimate]:
    """Side a over side b: the ratios L for which the interval of a - L x b holds 0. 0/0 is 1."""
    statistics = method(metric)
    a, low_a, high_a = statistics.estimates([contrast.a for contrast in contrasts], level)
    b, low_b, high_b = statistics.estimates([contrast.b for contrast in contrasts], level)
    correlation = statistics.correlations(contrasts)

    def least_ratio(top: Floats, top_low: Floats, bottom: Floats, bottom_high: Floats) -> Floats:
        """The smaller root of a quadratic in L, in the form that stays finite when `bottom` is 0."""
        half_linear = top * bottom - correlation * (top - top_low) * (bottom_high - bottom)
        constant = top_low * (2 * top - top_low)
        square = bottom_high * (2 * bottom - bottom_high)
        root = constant / (half_linear + np.sqrt(np.maximum(half_linear**2 - constant * square, 0)))
        return np.where((top_low <= 0) | np.isinf(bottom_high), 0.0, root)

    with np.errstate(all="ignore"):
        values = np.where((a == 0) & (b == 0), 1.0, a / b)
        lows = least_ratio(a, low_a, b, high_b)
        highs = 1 / least_ratio(b, low_b, a, high_a)
    rows = np.where(np.isnan(values), np.nan, (values, lows, highs)).T.tolist()
    return [
        Estimate(value, low, high, contrast.n) for (value, low, high), contrast in zip(rows, contrasts, strict=True)
    ]
