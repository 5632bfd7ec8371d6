"""The candidates for slices. They are built without a look at any outcome, so all the data can then test them."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors

from fiftyone_fairness.analysis.attributes import Bools, Ints
from fiftyone_fairness.analysis.slices import copies
from fiftyone_fairness.analysis.slices.space import Points, Projection, Space, Vectors
from fiftyone_fairness.errors import FairnessError

MOST_ANCHORS = 10_000
_DIMENSIONS = 128
_CLUSTER_COUNTS = (8, 16, 32, 64, 128)
_FEWEST_TO_A_CLUSTER = 8
_NEIGHBOURS = 15
_SPREADING_STEPS = 8
_LARGEST_SHARE = 0.35
# A cluster is spread to sizes from a quarter of its own to ten times its own.
_SHRINKING, _GROWING = 4, 10


@dataclass(frozen=True, eq=False)
class Candidates:
    """Sets of rows that look alike.

    Attributes:
        points: each row's point.
        anchor_of: each row's nearest anchor.
        members: a row for each candidate and a column for each anchor, with 1 where it holds that anchor.
        copies: pairs of rows that are near copies of each other, in two columns.
    """

    space: Space
    points: Points
    anchor_of: Ints
    members: sparse.csr_array
    copies: Ints

    def __len__(self) -> int:
        return self.members.shape[0]

    def anchors_in(self, candidate: int) -> Bools:
        inside = np.zeros(len(self.space.anchors), dtype=bool)
        inside[self.members.indices[self.members.indptr[candidate] : self.members.indptr[candidate + 1]]] = True
        return inside

    def rows_in(self, candidate: int) -> Bools:
        return self.anchors_in(candidate)[self.anchor_of]


def build(vectors: Vectors, rows: Ints, seed: int) -> Candidates:
    """The candidates among these rows of the embeddings, numbered by their position in `rows`."""
    rng = np.random.default_rng(seed)
    sampled = np.sort(rng.permutation(len(rows))[:MOST_ANCHORS])
    projection = _projection(vectors[rows[sampled]].astype(np.float64), seed)
    points = projection.points(vectors, rows)
    anchors, anchor_of_sampled = np.unique(points[sampled], axis=0, return_inverse=True)
    space = Space(projection, anchors)
    anchor_of = anchor_of_sampled.ravel() if len(sampled) == len(rows) else space.nearest_anchors(points)

    labellings = _cluster(anchors, seed)
    clusters = [members for labels in labellings for members in _members_of(labels)]
    clusters += _unions(anchors, _members_of(labellings[-1]))
    grown = _spread(clusters, _neighbour_graph(anchors), _sizes(len(anchors), len(rows)))
    # In this order, rows that look alike stand near each other.
    order = np.lexsort((points[:, 0], labellings[-1][anchor_of], labellings[0][anchor_of]))
    members = _as_matrix([*clusters, *grown], len(anchors))
    return Candidates(space, points, anchor_of, members, copies.find(points, order))


def _projection(vectors: NDArray[np.float64], seed: int) -> Projection:
    """Onto the principal components, in units of the vectors' spread."""
    if not np.ptp(vectors, axis=0).any():
        raise FairnessError("The embeddings are all the same, so they tell nobody apart. Check how they were made.")
    centre = vectors.mean(axis=0)
    spread = np.sqrt(vectors.var(axis=0).sum())
    if vectors.shape[1] <= _DIMENSIONS:
        return Projection(centre, np.eye(vectors.shape[1]) / spread)
    components = PCA(min(_DIMENSIONS, len(vectors)), random_state=seed).fit(vectors.astype(np.float32)).components_
    return Projection(centre, components.T.astype(np.float64) / spread)


def _cluster(anchors: Points, seed: int) -> list[Ints]:
    """Each anchor's cluster in each k-means, from coarse to fine."""
    most = max(len(anchors) // _FEWEST_TO_A_CLUSTER, min(len(anchors), _CLUSTER_COUNTS[1]))
    counts = sorted({min(count, most) for count in _CLUSTER_COUNTS})
    # Fewer clusters than were asked for are as good.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [KMeans(count, n_init=1, max_iter=30, random_state=seed).fit(anchors).labels_ for count in counts]


def _members_of(labels: Ints) -> list[Ints]:
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def _unions(anchors: Points, clusters: list[Ints]) -> list[Ints]:
    """The branches of a tree that joins the most alike clusters first. A look often spans several."""
    if len(clusters) < 3:
        return []
    centres = np.array([anchors[members].mean(axis=0) for members in clusters], dtype=float)
    centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-12)
    branches = list(clusters)
    for first, second in hierarchy.linkage(centres, "average", metric="sqeuclidean")[:, :2].astype(int):
        branches.append(np.concatenate((branches[first], branches[second])))
    return [members for members in branches[len(clusters) :] if len(members) <= _LARGEST_SHARE * len(anchors)]


def _neighbour_graph(anchors: Points) -> sparse.csr_array:
    """A matrix whose product with values of the anchors gives each the mean of its neighbours' values."""
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(anchors) - 1), algorithm="brute")
    nearest = sparse.csr_array(search.fit(anchors).kneighbors_graph(), dtype=np.float32)
    both_ways = nearest + nearest.T
    return sparse.csr_array(both_ways.multiply(1 / both_ways.sum(axis=1)[:, None]))


def _sizes(n_anchors: int, n_rows: int) -> Ints:
    """Numbers of anchors, each 1.4 times the one before. The smallest stands for 1% of the rows, or for 100."""
    fewest_rows = min(n_rows / 100, 100)
    smallest = max(fewest_rows * n_anchors / n_rows, 20)
    sizes = np.round(smallest * np.sqrt(2) ** np.arange(20)).astype(np.intp)
    return sizes[sizes <= _LARGEST_SHARE * n_anchors]


def _spread(clusters: list[Ints], graph: sparse.csr_array, sizes: Ints) -> list[Ints]:
    """Let each cluster seep along the graph, and take the anchors that it reaches most. This follows a look's shape."""
    reach = _as_matrix(clusters, graph.shape[0], distinct=False).T.toarray(order="C")
    for _ in range(_SPREADING_STEPS):
        reach = graph @ reach
    grown = []
    for members, of_cluster in zip(clusters, np.ascontiguousarray(reach.T), strict=True):
        reached = np.flatnonzero(of_cluster)
        ranked = reached[np.argsort(-of_cluster[reached])]
        fitting = sizes[(sizes * _SHRINKING >= len(members)) & (sizes <= _GROWING * len(members))]
        grown += [ranked[:size] for size in fitting]
    return grown


def _as_matrix(sets: list[Ints], n_anchors: int, *, distinct: bool = True) -> sparse.csr_array:
    ordered = [np.sort(members).astype(np.int32) for members in sets]
    if distinct:
        ordered = list({members.tobytes(): members for members in ordered}.values())
    ends = np.cumsum([0, *map(len, ordered)])
    ones = np.ones(ends[-1], dtype=np.float32)
    return sparse.csr_array((ones, np.concatenate(ordered), ends), shape=(len(ordered), n_anchors))
