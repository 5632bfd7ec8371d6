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

Window = tuple[int, int, int, int]
"""Left, top, right and bottom, in whole pixels."""

# The header of a `.npy` file of booleans. `np.save` and `np.load` take longer over it than over a mask's pixels.
_NPY_START = b"\x93NUMPY\x01\x00\x76\x00"
_NPY_SHAPE = b"{'descr': '|b1', 'fortran_order': False, 'shape': (%d, %d), }"
_NPY_SHAPE_LENGTH = 117
_NPY_HEADER = re.compile(re.escape(_NPY_START + _NPY_SHAPE).replace(b"%d", rb"(\d+)") + rb" *\n")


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


class Placed(NamedTuple):
    """A crop's pixels that lie within the image, where they start, and how many are set."""

    pixels: NDArray[np.bool_]
    left: int
    top: int
    area: int

    def shared(self, other: "Placed") -> int:
        """How many pixels are set in both masks."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        first = self.pixels[top - self.top :, left - self.left :]
        second = other.pixels[top - other.top :, left - other.left :]
        rows = min(first.shape[0], second.shape[0])
        columns = min(first.shape[1], second.shape[1])
        return int(np.count_nonzero(first[:rows, :columns] & second[:rows, :columns]))


def window(box: Box, width: int, height: int) -> Window:
    """The whole pixels of a relative box, at least one each way. It may reach outside the image."""
    x, y, w, h = box
    # The inner rounding removes float noise, which would send an edge at half a pixel either way.
    left = round(round(x * width, 6))
    top = round(round(y * height, 6))
    right = round(round((x + w) * width, 6))
    bottom = round(round((y + h) * height, 6))
    return left, top, max(right, left + 1), max(bottom, top + 1)


def from_runs(runs: rle.Runs, box: Box | None, width: int, height: int) -> tuple[Box, Mask]:
    """Crop a whole-image mask to a relative box, or to its bounds, without decoding the image."""
    strips = rle.to_segments(runs, height)
    if box is None:
        if len(strips.column):
            return _crop_to_bounds(strips, width, height)
        box = (0.0, 0.0, 0.0, 0.0)
    return box, _crop_to_window(strips, window(box, width, height), width, height)


def _crop_to_bounds(strips: rle.Strips, width: int, height: int) -> tuple[Box, Mask]:
    left = int(strips.column[0])
    top = int(strips.top.min())
    columns = int(strips.column[-1]) + 1 - left
    rows = int(strips.bottom.max()) - top
    pixels = _draw(strips.column - left, strips.top - top, strips.bottom - top, columns, rows)
    return (left / width, top / height, columns / width, rows / height), Mask(encode(pixels))


def _crop_to_window(strips: rle.Strips, edges: Window, width: int, height: int) -> Mask:
    left, top, right, bottom = edges
    limits.enforce("IMAGE_PIXELS", (right - left) * (bottom - top), "the mask's box", "pixels")
    inside = (strips.column >= left) & (strips.column < right)
    inner_top = np.minimum(np.maximum(strips.top[inside], top), bottom) - top
    inner_bottom = np.minimum(np.maximum(strips.bottom[inside], top), bottom) - top
    crop = encode(_draw(strips.column[inside] - left, inner_top, inner_bottom, right - left, bottom - top))
    if (inner_bottom - inner_top).sum() == (strips.bottom - strips.top).sum():
        return Mask(crop)

    # What lies outside is the strips beside the window and the parts above it, and then the parts below it.
    bottom_of_upper_part = np.where(inside, np.minimum(strips.bottom, top), strips.bottom)
    top_of_lower_part = np.maximum(strips.top[inside], bottom)
    outside = rle.from_segments(
        np.concatenate((strips.column, strips.column[inside])),
        np.concatenate((strips.top, top_of_lower_part)),
        np.concatenate((bottom_of_upper_part, strips.bottom[inside])),
        height,
        width,
    )
    counts = rle.to_coco(outside, height, width)["counts"].decode()
    return Mask(crop, f"{_window_text(edges)}:{counts}")


def from_pixels(pixels: NDArray[Any], box: Box) -> Mask:
    """Crop a whole-image array to a relative box."""
    height, width = pixels.shape
    _, mask = from_runs(_to_runs(pixels, 0, 0, width, height), box, width, height)
    return mask


def placed(mask: Mask, box: Box, width: int, height: int) -> Placed:
    """The mask in its image. A crop of another size than its box is stretched, as the App does."""
    edges = window(box, width, height)
    left, top, right, bottom = edges
    pixels = decode(mask.crop)
    if pixels.shape != (bottom - top, right - left):
        shape_within_image = (min(bottom, height) - max(top, 0), min(right, width) - max(left, 0))
        if pixels.shape == shape_within_image or pixels.size == 0:
            # Whoever wrote the crop has already cut it at the image's edge.
            left, top = max(left, 0), max(top, 0)
        else:
            pixels = _stretch(pixels, right - left, bottom - top)
    pixels = _within_image(pixels, left, top, width, height)
    left, top = max(left, 0), max(top, 0)

    window_of_overflow, _, counts = (mask.overflow or "").partition(":")
    if window_of_overflow == _window_text(edges):
        overflow = rle.to_segments(rle.parse(counts, height, width), height)
        pixels, left, top = _with_strips(pixels, left, top, overflow)
    return Placed(pixels, left, top, int(np.count_nonzero(pixels)))


def to_coco(mask: Mask, box: Box, width: int, height: int) -> dict[str, Any]:
    """The whole-image mask, for pycocotools."""
    crop = placed(mask, box, width, height)
    return rle.to_coco(_to_runs(crop.pixels, crop.left, crop.top, width, height), height, width)


def encode(pixels: NDArray[Any]) -> bytes:
    """An array as FiftyOne stores it: a zlib-compressed `.npy` file."""
    header = _NPY_START + (_NPY_SHAPE % pixels.shape).ljust(_NPY_SHAPE_LENGTH) + b"\n"
    body = np.ascontiguousarray(pixels, dtype=bool).ravel().data
    packer = zlib_ng.compressobj(1, strategy=zlib_ng.Z_RLE)
    return packer.compress(header) + packer.compress(body) + packer.flush()


def decode(crop: bytes) -> NDArray[np.bool_]:
    """The inverse of `encode`. It also reads the masks of numbers, or with channels, that other code stores."""
    # With room for a usual crop from the start, the buffer need not grow.
    data = zlib_ng.decompress(crop, bufsize=min(256 * len(crop), 2**22))
    header = _NPY_HEADER.match(data)
    if header:
        return np.frombuffer(data, bool, offset=header.end()).reshape(int(header[1]), int(header[2]))
    pixels = np.load(io.BytesIO(data), allow_pickle=False)
    if pixels.ndim == 3:
        pixels = pixels[..., 0]
    if pixels.dtype != bool:
        pixels = pixels > 0.5
    return pixels


def _stretch(pixels: NDArray[np.bool_], columns: int, rows: int) -> NDArray[np.bool_]:
    limits.enforce("IMAGE_PIXELS", columns * rows, "a mask's box", "pixels")
    return np.asarray(Image.fromarray(pixels).resize((columns, rows), Image.Resampling.NEAREST))


def _within_image(pixels: NDArray[Any], left: int, top: int, width: int, height: int) -> NDArray[Any]:
    """The part of a crop, whose corner is at (left, top), that lies in the image."""
    return pixels[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]


def _with_strips(pixels: NDArray[np.bool_], x: int, y: int, strips: rle.Strips) -> tuple[NDArray[np.bool_], int, int]:
    """A crop at (x, y) that is grown to hold these strips too, and its new corner."""
    rows, columns = pixels.shape
    left = int(strips.column.min(initial=x))
    top = int(strips.top.min(initial=y))
    right = int(strips.column.max(initial=x + columns - 1)) + 1
    bottom = int(strips.bottom.max(initial=y + rows))
    grown = _draw(strips.column - left, strips.top - top, strips.bottom - top, right - left, bottom - top)
    grown[y - top : y - top + rows, x - left : x - left + columns] |= pixels
    return grown, left, top


def _to_runs(pixels: NDArray[Any], left: int, top: int, width: int, height: int) -> rle.Runs:
    """The runs of an image that is empty but for `pixels`, whose corner is at (left, top)."""
    pixels = _within_image(pixels, left, top, width, height)
    rows, columns = pixels.shape
    # With an empty row above and below, every strip has two edges: its start and its end.
    padded = np.zeros((rows + 2, columns), dtype=bool)
    padded[1:-1] = pixels
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    row, column = np.divmod(edges, max(columns, 1))
    # Sorting the few edges by column is far cheaper than transposing the pixels.
    order = np.argsort(column, kind="stable")
    row = row[order] + max(top, 0)
    column = column[order] + max(left, 0)
    return rle.from_segments(column[::2], row[::2], row[1::2], height, width)


def _draw(column: rle.Runs, top: rle.Runs, bottom: rle.Runs, width: int, height: int) -> NDArray[np.bool_]:
    """Draw vertical strips by marking their ends, and carrying the marks down the columns."""
    # A pixel is a bit until the end, so each step of the carrying handles the 64 columns of a word at once.
    n_words = (width + 63) // 64
    marks = np.zeros((height + 1) * n_words * 8, dtype=np.uint8)
    byte, bit = column >> 3, (128 >> (column & 7)).astype(np.uint8)
    for row in (top, bottom):
        np.bitwise_xor.at(marks, row * (n_words * 8) + byte, bit)
    words = marks.view(np.uint64).reshape(height + 1, n_words)
    bits = np.bitwise_xor.accumulate(words[:height]).view(np.uint8)
    return np.unpackbits(bits, axis=1, count=width).view(bool)


def _window_text(edges: Window) -> str:
    return ",".join(map(str, edges))
