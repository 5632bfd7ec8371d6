"""Instance masks as FiftyOne stores them, cropped to their box, to and from whole-image runs."""

import io
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from zlib_ng import zlib_ng  # on masks, four to seven times as fast as zlib, in the same format

from fiftyone_fairness.core import limits, rle

Box = tuple[float, float, float, float]
"""Left, top, width and height."""

# The header of a `.npy` file of booleans. `np.save` and `np.load` take longer over it than over a mask's pixels.
_START = b"\x93NUMPY\x01\x00\x76\x00"
_SHAPE = b"{'descr': '|b1', 'fortran_order': False, 'shape': (%d, %d), }"
_USUAL = re.compile(re.escape(_START + _SHAPE).replace(b"%d", rb"(\d+)") + rb" *\n")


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
    if box is None and len(column):
        x, y = int(column[0]), int(top.min())
        w, h = int(column[-1]) + 1 - x, int(bottom.max()) - y
        return (x / width, y / height, w / width, h / height), Mask(
            encode(_fill(column - x, top - y, bottom - y, w, h))
        )
    box = (0.0, 0.0, 0.0, 0.0) if box is None else box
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


class Placed(NamedTuple):
    """A crop's pixels that lie within the image, where they start, and how many are set."""

    pixels: NDArray[np.bool_]
    left: int
    top: int
    area: int

    def shared(self, other: "Placed") -> int:
        left, top = max(self.left, other.left), max(self.top, other.top)
        a, b = (own.pixels[top - own.top :, left - own.left :] for own in (self, other))
        rows, columns = min(len(a), len(b)), min(a.shape[1], b.shape[1])
        return int(np.count_nonzero(a[:rows, :columns] & b[:rows, :columns]))


def placed(mask: Mask, box: Box, width: int, height: int) -> Placed:
    """The mask in its image. A crop of another size than its box is stretched, as the App does."""
    x0, y0, x1, y1 = edges = window(box, width, height)
    pixels = decode(mask.crop)
    cut_at_edge = (min(y1, height) - max(y0, 0), min(x1, width) - max(x0, 0))
    if pixels.shape != (y1 - y0, x1 - x0):
        if pixels.shape == cut_at_edge or pixels.size == 0:
            x0, y0 = max(x0, 0), max(y0, 0)
        else:
            limits.enforce("IMAGE_PIXELS", (x1 - x0) * (y1 - y0), "a mask's box", "pixels")
            pixels = np.asarray(Image.fromarray(pixels).resize((x1 - x0, y1 - y0), Image.Resampling.NEAREST))
    pixels = pixels[max(-y0, 0) : max(height - y0, 0), max(-x0, 0) : max(width - x0, 0)]
    x0, y0 = max(x0, 0), max(y0, 0)
    name, _, counts = (mask.overflow or "").partition(":")
    if name == _name(edges):
        pixels, x0, y0 = _with_strips(pixels, x0, y0, *rle.to_segments(rle.parse(counts, height, width), height))
    return Placed(pixels, x0, y0, int(np.count_nonzero(pixels)))


def to_coco(mask: Mask, box: Box, width: int, height: int) -> dict[str, Any]:
    """The whole-image mask, for pycocotools."""
    return rle.to_coco(_place(*placed(mask, box, width, height)[:3], width, height), height, width)


def encode(pixels: NDArray[Any]) -> bytes:
    packer = zlib_ng.compressobj(1, strategy=zlib_ng.Z_RLE)
    header = _START + (_SHAPE % pixels.shape).ljust(117) + b"\n"
    return (
        packer.compress(header)
        + packer.compress(np.ascontiguousarray(pixels, dtype=bool).ravel().data)
        + packer.flush()
    )


def decode(crop: bytes) -> NDArray[np.bool_]:
    # With room for a usual crop from the start, the buffer need not grow.
    data = zlib_ng.decompress(crop, bufsize=min(256 * len(crop), 2**22))
    if usual := _USUAL.match(data):
        return np.frombuffer(data, bool, offset=usual.end()).reshape(int(usual[1]), int(usual[2]))
    pixels = np.load(io.BytesIO(data), allow_pickle=False)
    pixels = pixels[..., 0] if pixels.ndim == 3 else pixels
    return pixels if pixels.dtype == bool else pixels > 0.5


def _with_strips(
    pixels: NDArray[np.bool_], x: int, y: int, column: rle.Runs, top: rle.Runs, bottom: rle.Runs
) -> tuple[NDArray[np.bool_], int, int]:
    """A crop that is grown to hold these vertical strips too, and its new corner."""
    rows, columns = pixels.shape
    left, upper = int(column.min(initial=x)), int(top.min(initial=y))
    right, lower = int(column.max(initial=x + columns - 1)) + 1, int(bottom.max(initial=y + rows))
    grown = _fill(column - left, top - upper, bottom - upper, right - left, lower - upper)
    grown[y - upper : y - upper + rows, x - left : x - left + columns] |= pixels
    return grown, left, upper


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
