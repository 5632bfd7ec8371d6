"""Near copies of a photo. They land in one slice and fail together, so they must count as one piece of evidence."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.neighbors import NearestNeighbors

from fiftyone_fairness.analysis.attributes import Ints
from fiftyone_fairness.analysis.slices.space import Points
from fiftyone_fairness.analysis.stats.intervals import compact

_MOST_COPIES = 20
# A row's copies end where the next neighbour is this many times as far away. Mere likeness fades gradually.
_LEAST_JUMP = 1.25
_ROWS_TO_A_BLOCK = 2000
# Distances under this are rounding.
_NO_DISTANCE = 2e-3


def find(points: Points, order: Ints) -> Ints:
    """The pairs of rows that each take the other for a copy. They are sought among rows that are near in `order`."""
    blocks = np.array_split(order, -(-len(order) // _ROWS_TO_A_BLOCK))
    return np.concatenate([block[_within(points[block])] for block in blocks])


def _within(points: Points) -> Ints:
    n_neighbours = min(_MOST_COPIES + 1, len(points) - 1)
    distances, neighbours = NearestNeighbors(n_neighbors=n_neighbours, algorithm="brute").fit(points).kneighbors()
    distances = np.maximum(distances, _NO_DISTANCE)
    is_jump = distances[:, 1:] >= _LEAST_JUMP * distances[:, :-1]
    # Copies differ among themselves too, so everything before the last jump is one.
    is_copy = np.logical_or.accumulate(is_jump[:, ::-1], axis=1)[:, ::-1]
    rows, ranks = np.nonzero(is_copy)
    others = neighbours[rows, ranks]
    is_mutual = np.isin(rows * len(points) + others, others * len(points) + rows)
    return np.column_stack((rows, others))[is_mutual & (rows < others)]


def joined(clusters: Ints, pairs: Ints) -> Ints:
    """The clusters, with those joined that are copies of each other.

    Two crowds that share one look-alike are not, so the copies must make up half of the smaller cluster.
    """
    clusters = compact(clusters)
    sizes = np.bincount(clusters)
    ends = np.sort(clusters[pairs], axis=1)
    links = sparse.coo_array((np.ones(len(ends)), (ends[:, 0], ends[:, 1])), shape=(len(sizes), len(sizes)))
    links.sum_duplicates()
    links.data *= 2 * links.data >= np.minimum(sizes[links.row], sizes[links.col])
    links.eliminate_zeros()
    _, components = csgraph.connected_components(links, directed=False)
    return components[clusters].astype(np.intp)
