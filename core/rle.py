"""COCO's run-length masks, checked before anything else touches them.

Runs go down the columns of the whole image, zeros first. pycocotools hangs or crashes on a garbled run list, so
it only ever gets runs that `parse` has accepted or that we computed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.boxes import ranges
from fiftyone_fairness.errors import FairnessError

Runs = NDArray[np.int64]


# The compressed form writes each number as characters that count from "0". Each holds five bits, lowest first.
_FIRST_CHARACTER = ord("0")
_BITS = 5
_CONTINUES_BIT = 0x20  # set in every character of a number but its last
_LONGEST_NUMBER = 7
# What each character is worth. A number is in two's complement, so its last character counts from -16 to 15.
_DIGITS = np.array([*range(16), *range(-16, 0), *range(32)], dtype=np.int64)


class Strips(NamedTuple):
    """A mask as vertical strips: each one's column, its first row, and the row after its last."""

    column: Runs
    top: Runs
    bottom: Runs


def parse(counts: object, height: int, width: int) -> Runs:
    """Read `counts`, compressed or a list, as runs that cover exactly `height` x `width` pixels."""
    if not isinstance(counts, str | list):
        raise FairnessError("the mask's counts are neither text nor a list")
    limits.enforce("RLE_LENGTH", len(counts), "the mask", "entries")
    pixels = height * width
    if isinstance(counts, str):
        runs = _decompress(counts)
    elif all(type(run) is int and 0 <= run <= pixels for run in counts):
        runs = np.array(counts, dtype=np.int64)
    else:
        raise FairnessError("the mask's counts are not all whole numbers of pixels")
    if len(runs) == 0 or runs.min() < 0 or runs.max() > pixels or runs.sum() != pixels:
        raise FairnessError(f"the mask's runs do not add up to {height} x {width} pixels, so it is cut off or garbled")
    return runs


def _decompress(text: str) -> Runs:
    # A character below the first wraps around, and so lies above the last.
    codes = np.frombuffer(text.encode("utf-8", "replace"), dtype=np.uint8) - np.uint8(_FIRST_CHARACTER)
    if len(codes) == 0 or codes.max() > 63 or codes[-1] & _CONTINUES_BIT:
        raise FairnessError("the mask's counts are cut off or garbled")

    (lasts,) = (codes < _CONTINUES_BIT).nonzero()
    firsts = np.concatenate(([0], lasts[:-1] + 1))
    places = np.arange(len(codes)) - firsts.repeat(lasts + 1 - firsts)
    if places.max() >= _LONGEST_NUMBER:
        raise FairnessError("the mask's counts are garbled")
    runs = np.add.reduceat(_DIGITS.take(codes) << (_BITS * places), firsts)
    # From the fourth on, each number is a difference from the run two places earlier.
    runs[1::2] = runs[1::2].cumsum()
    runs[2::2] = runs[2::2].cumsum()
    return runs


def to_coco(runs: Runs, height: int, width: int) -> dict[str, Any]:
    """The compressed form that pycocotools computes with."""
    return coco_mask.frPyObjects({"size": [height, width], "counts": runs}, height, width)


def from_polygons(polygons: list[list[float]], height: int, width: int) -> Runs:
    """Fill polygons exactly as pycocotools does. Each needs three or more finite points near the image."""
    merged = coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
    return _decompress(merged["counts"].decode())


def to_segments(runs: Runs, height: int) -> Strips:
    """Cut the runs of ones into strips, one for each column that a run passes through."""
    edges = runs.cumsum()
    starts, stops = edges[0:-1:2], edges[1::2]
    filled = stops > starts
    starts, stops = starts[filled], stops[filled]

    first_column = starts // height
    column_starts = first_column * height
    bottom = stops - column_starts
    if bottom.max(initial=0) <= height:
        # As in most masks, no run goes on in the next column.
        return Strips(first_column, starts - column_starts, bottom)
    n_columns = (stops - 1) // height - first_column + 1
    column = ranges(first_column, n_columns)
    top = np.maximum(np.repeat(starts, n_columns) - column * height, 0)
    bottom = np.minimum(np.repeat(stops, n_columns) - column * height, height)
    return Strips(column, top, bottom)


def from_segments(column: Runs, top: Runs, bottom: Runs, height: int, width: int) -> Runs:
    """The inverse of `to_segments`, for strips that do not overlap."""
    filled = bottom > top
    starts = np.sort((column * height + top)[filled])
    stops = np.sort((column * height + bottom)[filled])
    # A strip that starts where the one before it stops continues the same run.
    apart = starts[1:] > stops[:-1]
    starts = np.concatenate((starts[:1], starts[1:][apart]))
    stops = np.concatenate((stops[:-1][apart], stops[-1:]))

    edges = np.column_stack((starts, stops)).ravel()
    runs = np.diff(edges, prepend=0, append=height * width)
    if runs[-1] == 0:
        return runs[:-1]
    return runs
