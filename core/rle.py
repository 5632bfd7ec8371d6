"""COCO's run-length masks, checked before anything else touches them.

Runs go down the columns of the whole image, zeros first. pycocotools hangs or crashes on a garbled run list, so
it only ever gets runs that `parse` has accepted or that we computed.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError

Runs = NDArray[np.int64]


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
    """Five bits a character, lowest first; 0x20 continues a number and 0x10 ends a negative one."""
    chars = np.frombuffer(text.encode("utf-8", "replace"), dtype=np.uint8).astype(np.int64) - 48
    if len(chars) == 0 or chars.min() < 0 or chars.max() > 63 or chars[-1] & 0x20:
        raise FairnessError("the mask's counts are cut off or garbled")
    ends = np.flatnonzero(chars < 0x20)
    starts = np.concatenate(([0], ends[:-1] + 1))
    lengths = ends - starts + 1
    if lengths.max() > 7:
        raise FairnessError("the mask's counts are garbled")
    place = np.arange(len(chars)) - np.repeat(starts, lengths)
    runs = np.add.reduceat((chars & 0x1F) << (5 * place), starts)
    runs -= ((chars[ends] >> 4) & 1) << (5 * lengths)
    # From the fourth on, each number is a difference from the run two places earlier.
    runs[1::2] = np.cumsum(runs[1::2])
    runs[2::2] = np.cumsum(runs[2::2])
    return runs


def to_coco(runs: Runs, height: int, width: int) -> dict[str, Any]:
    """The compressed form that pycocotools computes with."""
    return coco_mask.frPyObjects({"size": [height, width], "counts": runs}, height, width)


def from_polygons(polygons: list[list[float]], height: int, width: int) -> Runs:
    """Fill polygons exactly as pycocotools does. Each needs three or more finite points near the image."""
    merged = coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
    return _decompress(merged["counts"].decode())


def to_segments(runs: Runs, height: int) -> tuple[Runs, Runs, Runs]:
    """The vertical strips of the mask: column, first row, and the row after the last."""
    edges = np.cumsum(runs)
    starts, stops = edges[0:-1:2], edges[1::2]
    filled = stops > starts
    starts, stops = starts[filled], stops[filled]
    first = starts // height
    spans = (stops - 1) // height - first + 1
    column = np.repeat(first, spans) + np.arange(spans.sum()) - np.repeat(np.cumsum(spans) - spans, spans)
    top = np.maximum(np.repeat(starts, spans) - column * height, 0)
    bottom = np.minimum(np.repeat(stops, spans) - column * height, height)
    return column, top, bottom


def from_segments(column: Runs, top: Runs, bottom: Runs, height: int, width: int) -> Runs:
    """The inverse of `to_segments`, for strips that do not overlap."""
    filled = bottom > top
    starts, stops = np.sort((column * height + top)[filled]), np.sort((column * height + bottom)[filled])
    apart = starts[1:] > stops[:-1]
    starts, stops = np.concatenate((starts[:1], starts[1:][apart])), np.concatenate((stops[:-1][apart], stops[-1:]))
    runs = np.diff(np.column_stack((starts, stops)).ravel(), prepend=0, append=height * width)
    return runs[:-1] if runs[-1] == 0 else runs
