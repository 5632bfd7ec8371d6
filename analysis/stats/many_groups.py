"""Every group of one or two attributes against everyone else, at once. The moments are those of `Sample.contrast`.

That makes several passes over all the rows for each group. Here one pass gives every group's sums by stratum, and the
sums of everyone else are what is left of the totals.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.stats.intervals import Contrast, Sample, Side, compact
from fiftyone_fairness.core.boxes import ranges
from fiftyone_fairness.core.values import Value

# Groups are taken in parts, so that a table of them by stratum or by cluster has at most this many cells.
_MOST_CELLS = 2**18
_MOST_CODES_IN_TURN = 24


class Compared(NamedTuple):
    """A group, its size, and that of everyone else whose values are known.

    Attributes:
        contrast: None where it must be left to `Sample.contrast`.
    """

    group: dict[str, Value]
    n: int
    n_others: int
    contrast: Contrast | None


class _Bundles(NamedTuple):
    """Rows that are alike, each given by one example and a count, with their set of values in each attribute."""

    examples: Ints
    counts: Ints
    sets: list[Ints]

    def where(self, chosen: Bools) -> "_Bundles":
        return _Bundles(self.examples[chosen], self.counts[chosen], [codes[chosen] for codes in self.sets])


class _Sets:
    """An attribute's sets of values as arrays, and the set of each row that is alone in its cluster or is not."""

    def __init__(self, attribute: Attribute, alone: Bools) -> None:
        self.values = attribute.values
        self.sizes = np.array([len(members) for members in attribute.sets], dtype=np.intp)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.members = np.array([position for members in attribute.sets for position in members], dtype=np.intp)
        self.of_alone = attribute.codes[alone].astype(np.min_scalar_type(len(attribute.sets)))
        self.of_others = attribute.codes[~alone].astype(np.intp, copy=False)


class ManyGroups:
    """`sample` is a plain `Sample` of shares, and `attributes` have an entry for each of its rows."""

    def __init__(self, sample: Sample, attributes: Mapping[str, Attribute]) -> None:
        self.sample = sample
        self.alone = np.bincount(sample.clusters)[sample.clusters] == 1
        self.sets = {name: _Sets(attribute, self.alone) for name, attribute in attributes.items()}
        self.alone_rows, self.other_rows = np.flatnonzero(self.alone), np.flatnonzero(~self.alone)
        # The clusters of several rows get numbers of their own.
        self.clusters = np.zeros(len(self.alone), dtype=np.intp)
        self.clusters[self.other_rows] = compact(sample.clusters[self.other_rows])
        self.n_clusters = int(self.clusters.max(initial=0)) + 1

        # Rows that are alone in their cluster, and of one stratum and one score, are of one kind.
        _, score_codes = np.unique(sample.scores[self.alone_rows], return_inverse=True)
        self.kinds = compact(score_codes * sample.n_strata + sample.strata[self.alone_rows])
        self.example_of_kind = np.zeros(self.kinds.max(initial=-1) + 1, dtype=np.intp)
        self.example_of_kind[self.kinds] = self.alone_rows

    def compare(self, names: Sequence[str], fewest: int) -> Iterator[Compared]:
        """Each combination of these attributes' values that has at least the `fewest` rows, in their order."""
        crossed = [self.sets[name] for name in names]
        bundles = self._bundles(crossed)
        is_known = [sets.sizes[codes] > 0 for sets, codes in zip(crossed, bundles.sets, strict=True)]
        bundles = bundles.where(np.logical_and.reduce(is_known))
        members, groups = _memberships(bundles, crossed)
        sizes = np.bincount(groups, bundles.counts[members]).astype(int)
        large = np.flatnonzero(sizes >= fewest)
        n_known = int(bundles.counts.sum())

        at_once = max(_MOST_CELLS // max(self.sample.n_strata, self.n_clusters), 1)
        for start in range(0, len(large), at_once):
            part = large[start : start + at_once]
            position_in_part = np.full(len(sizes), -1)
            position_in_part[part] = np.arange(len(part))
            positions = position_in_part[groups]
            contrasts = self._contrasts(bundles, members[positions >= 0], positions[positions >= 0], len(part))
            by_name = np.unravel_index(part, [len(sets.values) for sets in crossed])
            for chosen, n, contrast in zip(
                np.transpose(by_name).tolist(), sizes[part].tolist(), contrasts, strict=True
            ):
                group = {name: self.sets[name].values[value] for name, value in zip(names, chosen, strict=True)}
                yield Compared(group, n, n_known - n, contrast)

    def _bundles(self, crossed: Sequence[_Sets]) -> _Bundles:
        """Most scores take few values, so a large table often comes down to a few bundles."""
        shape = [len(self.example_of_kind), *(len(sets.sizes) for sets in crossed)]
        if 0 < math.prod(shape) < len(self.alone_rows):
            # This is the one pass over all rows, and the narrowest type makes it several times as quick.
            cells = self.kinds.astype(np.min_scalar_type(math.prod(shape)))
            for sets in crossed:
                cells *= len(sets.sizes)
                cells += sets.of_alone
            counts = _count(cells, math.prod(shape))
            kinds, *codes = np.unravel_index(np.flatnonzero(counts), shape)
            examples, counts = self.example_of_kind[kinds], counts[counts > 0]
        else:
            examples, counts = self.alone_rows, np.ones_like(self.alone_rows)
            codes = [sets.of_alone for sets in crossed]
        return _Bundles(
            np.concatenate((examples, self.other_rows)),
            np.concatenate((counts, np.ones_like(self.other_rows))),
            [np.concatenate((first, sets.of_others)) for first, sets in zip(codes, crossed, strict=True)],
        )

    def _contrasts(self, bundles: _Bundles, members: Ints, groups: Ints, n_groups: int) -> list[Contrast | None]:
        """The arrays have the axes side (the group, then everyone else), group and stratum."""
        sample, rows = self.sample, bundles.examples
        strata, residuals, alone = sample.strata[rows], sample.residuals[rows], self.alone[rows]
        cells = groups * sample.n_strata + strata[members]

        def sums(values: Floats | Bools | int) -> Floats:
            of_bundles = values * bundles.counts
            inside = np.bincount(cells, of_bundles[members], n_groups * sample.n_strata).reshape(n_groups, -1)
            return np.stack((inside, np.bincount(strata, of_bundles, sample.n_strata) - inside))

        # A stratum counts by the precision of its gap, which is 0 if it lacks a side.
        counts = sums(1)
        precision = counts[0] * counts[1] / np.maximum(counts[0] + counts[1], 1)
        comparable = precision.any(axis=1)
        weights = precision / np.where(comparable, precision.sum(axis=1), 1)[:, None] / np.maximum(counts, 1)
        means = np.clip((weights * sums(sample.scores[rows])).sum(axis=2), 0, 1)
        centres = (weights * sums(residuals)).sum(axis=2, keepdims=True)

        # A row that is alone is its own cluster, and moves a mean by its weight times its residual from the centre.
        n_alone = sums(alone)
        about_centre = sums(alone * residuals**2) - 2 * centres * sums(alone * residuals) + centres**2 * n_alone
        squares = (weights**2 * np.maximum(about_centre, 0)).sum(axis=2)
        squared_shares = (weights**2 * n_alone).sum(axis=2)
        products = np.zeros(n_groups)
        if not alone.all():
            together = ~alone[members]
            shares, moves = self._by_cluster(rows[~alone], rows[members[together]], groups[together], weights)
            moves -= centres * shares
            squares += np.einsum("sgc,sgc->sg", moves, moves)
            squared_shares += np.einsum("sgc,sgc->sg", shares, shares)
            products = np.einsum("gc,gc->g", moves[0], moves[1])

        # At a mean of 0 or 1 the sides' correlation is a division by next to nothing, which hangs on the last digit.
        is_delicate = (means * (1 - means) < 1e-9).any(axis=0) & (np.abs(products) > 1e-20)
        with np.errstate(divide="ignore"):
            moments = np.stack((means, 1 / (weights**2 * counts).sum(axis=2), 1 / squared_shares, squares), axis=2)
        of_scope = [sample.spread, sample.correlation]
        sides_a, sides_b = ([Side(*row + of_scope) for row in side] for side in moments.tolist())
        n, n_reference = (counts * (precision > 0)).sum(axis=2).astype(int).tolist()
        contrasts = map(Contrast, sides_a, sides_b, [1.0] * n_groups, products.tolist(), n, n_reference)
        usable = (comparable & ~is_delicate).tolist()
        return [contrast if is_usable else None for contrast, is_usable in zip(contrasts, usable, strict=True)]

    def _by_cluster(self, known: Ints, members: Ints, groups: Ints, weights: Floats) -> Floats:
        """Each cluster's weight in each side of each group, and then its weighted residuals.

        Args:
            known: the rows that share a cluster, and whose values are known.
            members, groups: an entry for each of those rows in each group that it is in.
        """
        sample, n_groups = self.sample, weights.shape[1]
        cells = groups * self.n_clusters + self.clusters[members]
        in_group, as_others = weights[:, groups, sample.strata[members]]

        def of_members(values: Floats) -> np.ndarray:
            return np.bincount(cells, values, n_groups * self.n_clusters).reshape(n_groups, -1)

        sums = np.empty((2, 2, n_groups, self.n_clusters))
        for position, values in enumerate((np.ones(len(self.alone)), sample.residuals)):
            places = (self.clusters[known], sample.strata[known])
            by_stratum = sparse.coo_array((values[known], places), shape=(self.n_clusters, sample.n_strata))
            sums[position, 0] = of_members(in_group * values[members])
            sums[position, 1] = (by_stratum @ weights[1].T).T - of_members(as_others * values[members])
        return sums


def _count(codes: Ints, n_codes: int) -> Ints:
    """How often each code occurs. For a few narrow codes, a pass for each is quicker than `bincount`'s one."""
    if n_codes > _MOST_CODES_IN_TURN:
        return np.bincount(codes)
    return np.array([np.count_nonzero(codes == code) for code in range(n_codes)])


def _memberships(bundles: _Bundles, crossed: Sequence[_Sets]) -> tuple[Ints, Ints]:
    """An entry for each bundle in each group that it is in: the bundle, and the group's number."""
    members = np.arange(len(bundles.counts))
    groups = np.zeros_like(members)
    for sets, codes in zip(crossed, bundles.sets, strict=True):
        own = codes[members]
        positions = sets.starts[own]
        if sets.sizes.max(initial=0) > 1:
            n_values = sets.sizes[own]
            members, groups = np.repeat(members, n_values), np.repeat(groups, n_values)
            positions = ranges(positions, n_values)
        groups = groups * len(sets.values) + sets.members[positions]
    return members, groups
