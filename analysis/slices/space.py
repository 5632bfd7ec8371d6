"""The space in which slices lie. A slice is a set of anchors, and holds whoever is nearest to one of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Ints

Vectors = NDArray[np.floating[Any]]
Points = NDArray[np.float32]

# In a map of two or three dimensions, the distance from the centre is much of what is known of a row.
_FEWEST_DIMENSIONS_TO_SCALE = 8
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Projection:
    """From embeddings to points. `axes` has a column for each of the points' dimensions."""

    centre: NDArray[np.float64]
    axes: NDArray[np.float64]

    def points(self, vectors: Vectors, rows: Ints) -> Points:
        """The points of these rows. The vectors may fill most of the memory, so they are never copied whole."""
        points = np.empty((len(rows), self.axes.shape[1]), dtype=np.float32)
        for part in parts(len(rows)):
            projected = (vectors[rows[part]] - self.centre) @ self.axes
            if self.axes.shape[1] >= _FEWEST_DIMENSIONS_TO_SCALE:
                projected /= np.maximum(np.linalg.norm(projected, axis=1, keepdims=True), 1e-12)
            # Half precision halves what is stored, and makes rows equal that differ only by rounding.
            points[part] = projected.astype(np.float16)
        return points


@dataclass(frozen=True, eq=False)
class Space:
    """`anchors` are the distinct points of the searched people, or of a sample of them."""

    projection: Projection
    anchors: Points

    def nearest_anchors(self, points: Points) -> Ints:
        half_squares = np.square(self.anchors).sum(axis=1) / 2
        nearest = np.empty(len(points), dtype=np.intp)
        for part in parts(len(points)):
            closeness = points[part] @ self.anchors.T
            closeness -= half_squares
            nearest[part] = closeness.argmax(axis=1)
        return nearest


def parts(n_rows: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, n_rows, _ROWS_AT_ONCE))
