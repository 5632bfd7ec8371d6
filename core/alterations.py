"""Worse versions of a photo, at its own size, to see whose results suffer first."""

import io
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from fiftyone_fairness.errors import FairnessError, no_such


def _expose(image: Image.Image, stops: float) -> Image.Image:
    """Scale the light itself, as a camera would, rather than its sRGB codes."""
    codes = np.arange(256) / 255
    light = np.minimum(np.where(codes <= 0.04045, codes / 12.92, ((codes + 0.055) / 1.055) ** 2.4) * 2.0**stops, 1)
    codes = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return image.point(np.rint(255 * codes).astype(int).tolist() * 3)


def _blur(image: Image.Image, share: float) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(share * max(image.size)))


def _coarsen(image: Image.Image, longest: float) -> Image.Image:
    scale = min(longest / max(image.size), 1.0)
    small = image.resize(
        (max(round(image.width * scale), 1), max(round(image.height * scale), 1)), Image.Resampling.BOX
    )
    return small.resize(image.size, Image.Resampling.BILINEAR)


def _compress(image: Image.Image, quality: float) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=round(quality))
    return Image.open(buffer).convert("RGB")


class _Kind(NamedTuple):
    apply: Callable[[Image.Image, float], Image.Image]
    usual: float
    least: float
    most: float
    unit: str


KINDS = {
    "darker": _Kind(lambda image, stops: _expose(image, -stops), 3, 0, 12, "stops"),
    "brighter": _Kind(_expose, 2, 0, 12, "stops"),
    "blur": _Kind(_blur, 0.004, 0, 0.1, "the Gaussian's sigma, as a share of the longer side"),
    "low_resolution": _Kind(_coarsen, 200, 8, 10_000, "pixels on the longer side"),
    "jpeg": _Kind(_compress, 10, 1, 95, "the JPEG quality"),
}


def parse(alteration: object) -> tuple[str, float]:
    """The kind and the strength of "blur" or "blur:0.01"."""
    name, _, text = str(alteration).partition(":")
    if name not in KINDS:
        raise no_such("alteration", name, KINDS)
    kind = KINDS[name]
    try:
        strength = float(text or kind.usual)
    except ValueError:
        strength = math.nan
    if not kind.least <= strength <= kind.most:
        raise FairnessError(f"The strength of {name} is {text!r}. Give {kind.least} to {kind.most}: {kind.unit}.")
    return name, strength


def spelled_out(alteration: object) -> str:
    return "{}:{:g}".format(*parse(alteration))


def alter(image: Image.Image, alteration: str) -> Image.Image:
    name, strength = parse(alteration)
    return KINDS[name].apply(image, strength)
