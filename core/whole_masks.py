"""Masks of whole images, as FiftyOne's `Segmentation` and `Heatmap` hold them: in the database, or in a file."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from zlib_ng import zlib_ng

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.masks import Box, Mask
from fiftyone_fairness.errors import FairnessError

Targets = Mapping[int | str, str]
"""The names of a mask's classes, by pixel value or by a colour such as "#ff0000"."""


class UnreadableMaskError(FairnessError):
    """A mask that is named but cannot be had. `reason` is what its row is counted under."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class WholeMask:
    """A mask that is not yet decoded.

    Attributes:
        data: a zlib-compressed `.npy` file, or None if the mask is at `path`.
        is_matte: whether it is a heat map, whose pixels say how much and not which class.
        span: the values of a heat map that stand for nothing and for all, if it states them.
    """

    data: bytes | None = None
    path: str | None = None
    is_matte: bool = False
    span: tuple[float, float] | None = None

    @classmethod
    def of_pixels(cls, pixels: NDArray[Any]) -> "WholeMask":
        file = io.BytesIO()
        np.save(file, np.ascontiguousarray(pixels), allow_pickle=False)
        return cls(zlib_ng.compress(file.getvalue(), 3))

    def load(self) -> NDArray[Any]:
        """The pixels: a number for each, or three for a mask in colours."""
        try:
            pixels = self._decode()
        except FileNotFoundError as error:
            raise UnreadableMaskError(f"{self.path} is missing", "file is missing") from error
        except Exception as error:  # Pillow, NumPy and zlib each fail in their own ways
            raise UnreadableMaskError(f"{self.path or 'the stored mask'} is damaged", "is damaged") from error
        if pixels.ndim == 3 and pixels.shape[2] == 1:
            pixels = pixels[..., 0]
        has_shape = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
        if not has_shape or pixels.size == 0 or pixels.dtype.kind not in "biuf":
            raise UnreadableMaskError(f"{self.path or 'the stored mask'} is no picture of numbers", "is damaged")
        return pixels

    def _decode(self) -> NDArray[Any]:
        if self.data is not None:
            return np.load(io.BytesIO(zlib_ng.decompress(self.data)), allow_pickle=False)
        with Image.open(str(self.path)) as image:
            limits.enforce("IMAGE_PIXELS", image.width * image.height, str(self.path), "pixels")
            # A picture with a palette gives its indices, which are the classes.
            return np.asarray(image)


@dataclass(frozen=True, slots=True)
class SceneMasks:
    """One image's masks.

    Attributes:
        image: its position among the scenes.
        instances: by label id, the mask and the box of each true label that has a mask. A mask on disk is a path.
    """

    image: int
    truth: WholeMask | None
    prediction: WholeMask | None
    instances: Mapping[str, tuple[Mask | str, Box]]


class MaskSource(Protocol):
    """The masks of some scenes. They are too large to hold together, so they come one image at a time."""

    @property
    def has_people(self) -> bool:
        """Whether the ground truth is people, and not a mask of each image."""

    @property
    def true_targets(self) -> Targets: ...

    @property
    def predicted_targets(self) -> Targets: ...

    def __iter__(self) -> Iterator[SceneMasks]: ...

    def digest(self) -> str:
        """A text that changes whenever a mask or a class's name does."""

    def true_digest(self) -> str:
        """As `digest`, of the ground truth alone. It stays the same when a file is merely copied or moved."""
