"""A scene's light, contrast and sharpness, from the pixels outside its people.

A crop's brightness follows skin tone, so adjusting for it would explain a real gap by skin tone away.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.models.base import Job

# Photos are reduced to this longer side, so that sharpness means the same whatever the camera's resolution.
_LONGER_SIDE = 512
_BLUR_PIXELS = 1.0
# Reducing and blurring each carry a person's colours a few pixels past their box.
_MARGIN_PIXELS = 6
_LEAST_BACKGROUND = 0.02
# Steps of about a quarter of a grey level are rounding, not detail.
_LEAST_DETAIL = 1e-6


class Readings(NamedTuple):
    """Each is NaN where there is too little to measure.

    Attributes:
        light: the grey level, from 0 to 1, that a tenth of the background exceeds. Dark walls in good light lower a
            mean far more than they lower this.
        contrast: the standard deviation of the grey levels over their mean, which does not change with exposure.
        sharpness: the share of the detail that a slight blur takes away. A blurred photo has little left to lose.
    """

    light: float
    contrast: float
    sharpness: float


@dataclass(frozen=True)
class MeterSettings:
    device: str = "cpu"


class SceneMeter:
    """A `Model` with no weights, so that it runs wherever models do."""

    def __init__(self, name: str, settings: MeterSettings) -> None:
        self.device = settings.device
        self.identity = Provenance(name)

    def prepare(self, job: Job) -> tuple[Image.Image, list[masks.Box]]:
        image, _ = job.read(_LONGER_SIDE)
        return image, [box for _, box in job.people or ()]

    def predict(self, batch: Sequence[tuple[Image.Image, list[masks.Box]]]) -> list[Readings]:
        return [measure(image, boxes) for image, boxes in batch]


def measure(image: Image.Image, boxes: Sequence[masks.Box]) -> Readings:
    grey = image.convert("L")
    grey.thumbnail((_LONGER_SIDE, _LONGER_SIDE), reducing_gap=None)
    pixels = np.asarray(grey, dtype=np.float32) / 255
    outside = _outside(boxes, grey.width, grey.height)
    if outside.mean() < _LEAST_BACKGROUND:
        return Readings(math.nan, math.nan, math.nan)

    background = pixels[outside]
    mean = float(background.mean())
    detail = _detail(pixels, outside)
    detail_left = _detail(ndimage.gaussian_filter(pixels, _BLUR_PIXELS, truncate=3), outside)
    return Readings(
        light=float(np.quantile(background, 0.9)),
        contrast=float(background.std()) / mean if mean else math.nan,
        sharpness=1 - detail_left / detail if detail > _LEAST_DETAIL else math.nan,
    )


def _outside(boxes: Sequence[masks.Box], width: int, height: int) -> NDArray[np.bool_]:
    outside = np.ones((height, width), dtype=bool)
    for box in boxes:
        left, top, right, bottom = masks.window(box, width, height)
        rows = slice(max(top - _MARGIN_PIXELS, 0), max(bottom + _MARGIN_PIXELS, 0))
        columns = slice(max(left - _MARGIN_PIXELS, 0), max(right + _MARGIN_PIXELS, 0))
        outside[rows, columns] = False
    return outside


def _detail(pixels: NDArray[np.floating], outside: NDArray[np.bool_]) -> float:
    """The squared steps between neighbouring pixels of the background, for each of its pixels."""
    down = np.diff(pixels, axis=0)[outside[1:] & outside[:-1]]
    across = np.diff(pixels, axis=1)[outside[:, 1:] & outside[:, :-1]]
    return float(np.square(down).sum() + np.square(across).sum()) / int(outside.sum())
