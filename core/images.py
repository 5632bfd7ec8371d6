"""Photos as a person sees them: turned upright by their EXIF orientation."""

import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".pgm", ".avif", ".jfif")
_ORIENTATION = 274
_SIDEWAYS = (5, 6, 7, 8)
_START_OF_FRAME, _START_OF_SCAN, _METADATA = (0xFFC0, 0xFFC1, 0xFFC2), 0xFFDA, 0xFFE1
_MOST_SEGMENTS = 64


@dataclass(frozen=True, slots=True)
class Header:
    """What is known of an image without decoding it. Width and height are the upright picture's."""

    width: int
    height: int
    channels: int | None = None
    mime_type: str | None = None
    size_bytes: int | None = None
    sideways: bool = False


def read_header(path: str) -> Header:
    try:
        header = _jpeg_header(path)
    except (OSError, ValueError, SyntaxError, struct.error):
        header = None
    if header is not None:
        limits.enforce("IMAGE_PIXELS", header.width * header.height, path, "pixels")
        return header
    with _opened(path) as image:
        size, size_bytes = _upright_size(image), Path(path).stat().st_size
        return Header(*size, len(image.getbands()), Image.MIME.get(image.format or ""), size_bytes, size != image.size)


def _jpeg_header(path: str) -> Header | None:
    """Walk a plain JPEG's segments, at a fifth of Pillow's cost. Anything unusual is None, and left to Pillow."""
    with open(path, "rb") as file:  # noqa: PTH123
        if file.read(2) != b"\xff\xd8":
            return None
        orientation = frame = None
        for _ in range(_MOST_SEGMENTS):
            marker, length = struct.unpack(">HH", file.read(4))
            if marker == _START_OF_SCAN and frame is not None:
                _, height, width, channels = struct.unpack_from(">BHHB", frame)
                sideways = orientation in _SIDEWAYS
                size = (height, width) if sideways else (width, height)
                return (
                    Header(*size, channels, "image/jpeg", os.fstat(file.fileno()).st_size, sideways)
                    if min(size)
                    else None
                )
            if marker < 0xFFC0 or length < 2:
                return None
            segment = file.read(length - 2)
            if marker in _START_OF_FRAME:
                frame = segment
            elif marker == _METADATA:
                if orientation is not None or not segment.startswith(b"Exif\0\0"):
                    return None
                exif = Image.Exif()
                exif.load(segment)
                orientation = exif.get(_ORIENTATION, 1)
    return None


def read_upright(path: str) -> Image.Image:
    return read_reduced(path, None)[0]


def read_reduced(path: str, longest: int | None) -> tuple[Image.Image, tuple[int, int]]:
    """The upright picture and its full size. A JPEG may come smaller, but with a side of at least `longest`."""
    with _opened(path) as image:
        size = _upright_size(image)
        return _decode(image, 1.0 if longest is None else longest / max(size)), size


def read_detailed(path: str, pixels: int | None, region: tuple[float, float]) -> Image.Image:
    """The upright picture. A JPEG may come smaller, while a region of this relative size keeps `pixels` each way."""
    with _opened(path) as image:
        width, height = _upright_size(image)
        return _decode(image, 1.0 if pixels is None else pixels / max(min(region[0] * width, region[1] * height), 1))


def _decode(image: Image.Image, scale: float) -> Image.Image:
    if scale <= 0.5:
        image.draft("RGB", (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    # Each block that is read hands Python's lock to another thread and back.
    image.decodermaxblock = 2**22  # type: ignore[attr-defined]
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image if image.mode == "RGB" else image.convert("RGB")


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Asking a PNG for EXIF that its header lacks would decode all of it. Pillow turns a TIFF's size by itself.
    tagged = ("exif" in image.info or "xmp" in image.info) and image.format != "TIFF"
    sideways = tagged and image.getexif().get(_ORIENTATION) in _SIDEWAYS
    return (image.height, image.width) if sideways else image.size


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            limits.enforce("IMAGE_PIXELS", image.width * image.height, path, "pixels")
            yield image
    except FairnessError:
        raise
    except Image.DecompressionBombError as error:
        raise FairnessError(f"{path} has more pixels than the limit. Scale it down.") from error
    # Once imported, Ultralytics answers any file that Pillow cannot open by importing a HEIF plugin.
    except (OSError, ValueError, SyntaxError, EOFError, ImportError) as error:
        reason = "the file is missing" if isinstance(error, FileNotFoundError) else "it is damaged or not an image"
        raise FairnessError(f"{path} cannot be read: {reason}.") from error
