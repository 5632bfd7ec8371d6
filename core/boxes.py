"""Box geometry on arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Overlap = Callable[[Ints, Ints], Floats]
"""The IoU of each (person, prediction) pair. Pairs arrive sorted by image."""


def box_overlap(people: Floats, predictions: Floats, crowds: NDArray[np.bool_] | None = None) -> Overlap:
    """IoU of (left, top, width, height) boxes, in the same floating-point steps as pycocotools.

    With one of `crowds`, it is the share of the prediction that lies on it.
    """
    px, py, pw, ph = np.ascontiguousarray(people.T)
    dx, dy, dw, dh = np.ascontiguousarray(predictions.T)
    p_right, p_bottom, p_area = px + pw, py + ph, pw * ph
    d_right, d_bottom, d_area = dx + dw, dy + dh, dw * dh

    def overlap(p: Ints, d: Ints) -> Floats:
        width = np.minimum(p_right[p], d_right[d]) - np.maximum(px[p], dx[d])
        height = np.minimum(p_bottom[p], d_bottom[d]) - np.maximum(py[p], dy[d])
        shared = np.maximum(width, 0) * np.maximum(height, 0)
        union = d_area[d] + p_area[p] - shared
        whole = union if crowds is None else np.where(crowds[p], d_area[d], union)
        return np.divide(shared, whole, out=np.zeros(len(p)), where=shared > 0)

    return overlap


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`range(start, start + count)` for each start, joined."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
