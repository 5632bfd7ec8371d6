"""Which of a pool's images are most like some misses, with variety, and without copies of the audited photos."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.slices.space import Points, Vectors, parts
from fiftyone_fairness.errors import FairnessError

NEAR_COPY = 0.9
"""Two embeddings whose cosine, about the mean of all, reaches this are taken for copies of one photo."""

# One miss may be a fluke or a wrong label, so a row must resemble a few.
_NEAREST_MISSES = 3
# How much of its likeness to an image that is already chosen counts against a candidate.
_VARIETY = 0.3
_CANDIDATES_TO_A_PLACE = 5
# With fewer, unrelated images point the same way by chance.
_FEWEST_DIMENSIONS = 8


@dataclass(frozen=True)
class Ranking:
    """`images` are codes of the pool's images, the best first. `n_copies` counts those that were left out."""

    images: Ints
    n_copies: int


def rank(audited: Vectors, missed: Bools, pool: Vectors, images: Ints, k: int) -> Ranking:
    """Choose up to k images. `images` has a code for each row of `pool`, as an image may have several crops."""
    _require_one_space(audited, pool)
    centre = (audited.sum(axis=0, dtype=float) + pool.sum(axis=0, dtype=float)) / (len(audited) + len(pool))
    audited_points = _directions(audited, centre)
    pool_points = _directions(pool, centre)

    copies = np.unique(images[_mean_cosine(pool_points, audited_points, 1) >= NEAR_COPY])
    resemblance = _mean_cosine(pool_points, audited_points[missed], _NEAREST_MISSES)
    falling = np.argsort(-resemblance, kind="stable")
    falling = falling[~np.isin(images[falling], copies)]
    # An image stands for its best crop.
    _, first_of_image = np.unique(images[falling], return_index=True)
    candidates = falling[np.sort(first_of_image)][: _CANDIDATES_TO_A_PLACE * k]
    chosen = _with_variety(pool_points[candidates], resemblance[candidates], k)
    return Ranking(images[candidates[chosen]], len(copies))


def _require_one_space(audited: Vectors, pool: Vectors) -> None:
    if audited.shape[1] != pool.shape[1]:
        raise FairnessError(
            f"The audit's embeddings have the length {audited.shape[1]}, and the pool's {pool.shape[1]}. Make both "
            "with one model."
        )
    if pool.shape[1] < _FEWEST_DIMENSIONS:
        raise FairnessError(
            f"The embeddings have only {pool.shape[1]} dimensions, too few to tell copies. Give whole vectors."
        )


def _directions(vectors: Vectors, centre: Floats) -> Points:
    points = np.empty(vectors.shape, dtype=np.float32)
    for part in parts(len(vectors)):
        centred = vectors[part] - centre
        points[part] = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    return points


def _mean_cosine(points: Points, others: Points, n_nearest: int) -> Floats:
    """Each point's mean cosine with the nearest of the others. All have the length 1."""
    index = NearestNeighbors(n_neighbors=min(n_nearest, len(others)), algorithm="brute").fit(others)
    distances, _ = index.kneighbors(points)
    return (1 - distances**2 / 2).mean(axis=1)


def _with_variety(points: Points, resemblance: Floats, k: int) -> Ints:
    """Maximal marginal relevance: each pick is the best once likeness to the earlier picks is held against it."""
    likeness = np.zeros(len(points))
    is_open = np.ones(len(points), dtype=bool)
    chosen: list[int] = []
    while len(chosen) < k and is_open.any():
        # A copy of an earlier pick adds nothing, so it waits until nothing else is left.
        merit = resemblance - np.where(likeness >= NEAR_COPY, 2.0, _VARIETY * likeness)
        pick = int(np.argmax(np.where(is_open, merit, -np.inf)))
        chosen.append(pick)
        is_open[pick] = False
        likeness = np.maximum(likeness, points @ points[pick])
    return np.array(chosen, dtype=np.intp)
