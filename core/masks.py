"""Instance masks as FiftyOne stores them, cropped to their box, to and from whole-image runs."""

import io
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pycocotools import mask as coco_mask

from fiftyone_fairness.core import limits, rle

Box = tuple[float, float, float, float]
"""Left, top, width and height."""


@dataclass(frozen=True, slots=True)
class Mask:
    """A mask in its stored form.

    Attributes:
        crop: the pixels in the box, as a zlib-compressed `.npy` file.
        overflow: the pixels outside the box, which FiftyOne has no place for but which count in an IoU. It is
            "left,top,right,bottom:counts", and is ignored once the box has moved.
    """

    crop: bytes
    overflow: str | None = None


def window(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """The whole pixels of a relative box: left, top, right, bottom. It may reach outside the image."""
    x, y, w, h = box
    left, top = round(round(x * width, 6)), round(round(y * height, 6))
    right, bottom = round(round((x + w) * width, 6)), round(round((y + h) * height, 6))
    return left, top, max(right, left + 1), max(bottom, top + 1)


def from_runs(runs: rle.Runs, box: Box | None, width: int, height: int) -> tuple[Box, Mask]:
    """Crop a whole-image mask to a relative box, or to its own bounds, without decoding the image."""
    column, top, bottom = rle.to_segments(runs, height)
    if box is None and len(column) == 0:
        box = (0.0, 0.0, 0.0, 0.0)
    elif box is None:
        x, y = int(column[0]), int(top.min())
        box = (x / width, y / height, (int(column[-1]) + 1 - x) / width, (int(bottom.max()) - y) / height)
    x0, y0, x1, y1 = edges = window(box, width, height)
    w, h = x1 - x0, y1 - y0
    limits.enforce("IMAGE_PIXELS", w * h, "the mask's box", "pixels")
    inside = (column >= x0) & (column < x1)
    inner_top, inner_bottom = (np.minimum(np.maximum(end[inside], y0), y1) - y0 for end in (top, bottom))
    crop = encode(_fill(column[inside] - x0, inner_top, inner_bottom, w, h))
    if (inner_bottom - inner_top).sum() == runs[1::2].sum():
        return box, Mask(crop)
    outer = rle.from_segments(
        np.concatenate((column, column[inside])),
        np.concatenate((top, np.maximum(top, y1)[inside])),
        np.concatenate((np.where(inside, np.minimum(bottom, y0), bottom), bottom[inside])),
        height,
        width,
    )
    return box, Mask(crop, f"{_name(edges)}:{rle.to_coco(outer, height, width)['counts'].decode()}")


def from_pixels(pixels: NDArray[Any], box: Box) -> Mask:
    """Crop a whole-image array to a relative box."""
    height, width = pixels.shape
    return from_runs(_place(pixels, 0, 0, width, height), box, width, height)[1]


def to_coco(mask: Mask, box: Box, width: int, height: int) -> dict[str, Any]:
    """The whole-image mask, for pycocotools. A crop of another size than its box is stretched, as the App does."""
    x0, y0, x1, y1 = edges = window(box, width, height)
    pixels = decode(mask.crop)
    cut_at_edge = (min(y1, height) - max(y0, 0), min(x1, width) - max(x0, 0))
    if pixels.shape != (y1 - y0, x1 - x0):
        if pixels.shape == cut_at_edge or pixels.size == 0:
            x0, y0 = max(x0, 0), max(y0, 0)
        else:
            limits.enforce("IMAGE_PIXELS", (x1 - x0) * (y1 - y0), "a mask's box", "pixels")
            pixels = np.asarray(Image.fromarray(pixels).resize((x1 - x0, y1 - y0), Image.Resampling.NEAREST))
    whole = rle.to_coco(_place(pixels, x0, y0, width, height), height, width)
    name, _, counts = (mask.overflow or "").partition(":")
    if name != _name(edges):
        return whole
    return coco_mask.merge([whole, rle.to_coco(rle.parse(counts, height, width), height, width)])


def encode(pixels: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(pixels, dtype=bool), allow_pickle=False)
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    return packer.compress(buffer.getbuffer()) + packer.flush()


def decode(crop: bytes) -> NDArray[np.bool_]:
    pixels = np.load(io.BytesIO(zlib.decompress(crop)), allow_pickle=False)
    pixels = pixels[..., 0] if pixels.ndim == 3 else pixels
    return pixels if pixels.dtype == bool else pixels > 0.5


def _place(pixels: NDArray[Any], x0: int, y0: int, width: int, height: int) -> rle.Runs:
    """The runs of an image that is empty but for `pixels`, whose top left corner is at (x0, y0)."""
    pixels = pixels[max(-y0, 0) : max(height - y0, 0), max(-x0, 0) : max(width - x0, 0)]
    rows, columns = pixels.shape
    padded = np.zeros((rows + 2, columns), dtype=bool)
    padded[1:-1] = pixels
    # Sorting the few edges by column is far cheaper than transposing the pixels.
    row, column = np.divmod(np.flatnonzero(padded[1:] != padded[:-1]), max(columns, 1))
    order = np.argsort(column, kind="stable")
    row, column = row[order] + max(y0, 0), column[order] + max(x0, 0)
    return rle.from_segments(column[::2], row[::2], row[1::2], height, width)


def _fill(column: rle.Runs, top: rle.Runs, bottom: rle.Runs, width: int, height: int) -> NDArray[np.bool_]:
    """Draw vertical strips by marking their ends, and carrying the marks down eight columns at a time."""
    marks = np.zeros((height + 1, -(-width // 8) * 8), dtype=bool)
    filled = bottom > top
    marks[top[filled], column[filled]] = True
    marks[bottom[filled], column[filled]] ^= True
    return np.bitwise_xor.accumulate(marks.view(np.uint64)).view(bool)[:height, :width]


def _name(edges: tuple[int, int, int, int]) -> str:
    return ",".join(map(str, edges))
