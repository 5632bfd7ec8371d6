"""Models that give a mask of the whole image: semantic segmentation from Hugging Face, or the user's own function.

A stored mask has 0 for the background. Every other value is a position, from 1, in the `classes` of the model's record.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fiftyone_fairness.core.whole_masks import WholeMask
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models import base, categories, hub, user_code
from fiftyone_fairness.models.base import BackEnd, DetectorSettings, Job, Model

_BACKGROUND_NAMES = ("background", "__background__", "bg")
# At a photo's full size, the scores of all of a model's classes could take gigabytes.
_CLASSES_AT_ONCE = 8


@dataclass(frozen=True)
class SegmenterSettings(DetectorSettings):
    """With `matte`, what is stored is how much of each pixel belongs to any of the kept classes."""

    matte: bool = False


class _Input(NamedTuple):
    path: str
    size: tuple[int, int]
    content: Any


class HubSegmenter:
    """A model with a fixed list of classes, such as SegFormer."""

    def __init__(self, name: str, settings: SegmenterSettings) -> None:
        checkpoint = hub.Checkpoint(name, "a model of semantic segmentation")
        self.device = base.choose_device(settings.device)
        self.settings = settings
        self.half = base.detects_in_half(self.device, settings.half)
        self.processor = checkpoint.part(checkpoint.transformers.AutoImageProcessor)
        self.model = checkpoint.network(checkpoint.transformers.AutoModelForSemanticSegmentation)
        own_names = {int(number): label.strip() for number, label in self.model.config.id2label.items()}
        names = categories.renamed(own_names, settings.categories, name)
        base.check_classes(settings.classes, list(names.values()), name)
        classes = _kept_classes(names.values(), settings)
        if settings.matte and len(classes) == len(names) > 1:
            raise FairnessError(
                f"{name} has no class for the background. Name those to keep, such as classes=['person']."
            )
        self.stored_values = _stored_values([names[number] for number in sorted(names)], classes)
        self.size = hub.input_size(self.processor, settings.image_size)
        self.identity = checkpoint.identity(
            self.model,
            classes=classes,
            categories=categories.as_recorded(settings.categories),
            image_size=self.size,
            half=self.half,
        )
        self.model.to(self.device)

    def prepare(self, job: Job) -> _Input:
        image, size = job.read(max(self.size.values()) if self.settings.reduced_decode else None)
        # A picture that was cropped or padded would give a mask that does not lie on the photo.
        whole = {step: False for step in ("do_center_crop", "do_pad") if getattr(self.processor, step, None)}
        return _Input(job.path, size, dict(self.processor(images=image, size=self.size, return_tensors="pt", **whole)))

    def predict(self, batch: Sequence[_Input]) -> list[WholeMask]:
        return base.by_shape(batch, lambda item: hub.shape_of(item.content), self._run)

    def _run(self, batch: list[_Input]) -> list[WholeMask]:
        import torch

        with torch.inference_mode():
            with base.precision(self.device, self.half):
                logits = self.model(**hub.stacked([item.content for item in batch], self.device)).logits
            draw = self._matte if self.settings.matte else self._classes
            return [draw(scores.float(), item.size) for scores, item in zip(logits, batch, strict=True)]

    def _matte(self, logits: Any, size: tuple[int, int]) -> WholeMask:
        shares = logits.sigmoid() if len(logits) == 1 else logits.softmax(dim=0)
        kept = shares[np.flatnonzero(self.stored_values).tolist()].sum(dim=0, keepdim=True)
        return _as_matte(_stretched(kept, size)[0].clamp(0, 1).cpu().numpy())

    def _classes(self, logits: Any, size: tuple[int, int]) -> WholeMask:
        if len(logits) == 1:
            return WholeMask.of_pixels(self.stored_values[0] * (_stretched(logits, size)[0] > 0).cpu().numpy())
        top, best = _stretched(logits[:_CLASSES_AT_ONCE], size).max(dim=0)
        for start in range(_CLASSES_AT_ONCE, len(logits), _CLASSES_AT_ONCE):
            scores, positions = _stretched(logits[start : start + _CLASSES_AT_ONCE], size).max(dim=0)
            best = best.where(scores <= top, positions + start)
            top = top.maximum(scores)
        return WholeMask.of_pixels(self.stored_values[best.cpu().numpy()])


class FunctionSegmenter:
    """Gets each photo upright, in RGB and at its full size, and checks what comes back."""

    device = "cpu"

    def __init__(self, function: Any, settings: SegmenterSettings) -> None:
        if user_code.is_module(function):
            raise FairnessError("Wrap a torch module in a function that takes a picture and returns its mask.")
        self.function = function
        self.settings = settings
        names = categories.distinct_names(settings.categories)
        if settings.classes is not None:
            base.check_classes(settings.classes, names or (), f"{user_code.name_of(function)}'s categories")
        self.identity = user_code.identity(
            function,
            classes=None if names is None else _kept_classes(names, settings),
            categories=categories.as_recorded(settings.categories),
            half=False,
            reduced_decode=False,
        )

    def prepare(self, job: Job) -> _Input:
        image, size = job.read(None)
        return _Input(job.path, size, image)

    def predict(self, batch: Sequence[_Input]) -> list[WholeMask]:
        return [self._mask(item) for item in batch]

    def _mask(self, item: _Input) -> WholeMask:
        source = f"{self.identity.model}, on {item.path},"
        with user_code.noting(source.removesuffix(",")):
            output = self.function(item.content)
        pixels = np.asarray(output) if isinstance(output, Image.Image) else user_code.as_array(output)
        shape = (item.size[1], item.size[0])
        if pixels.shape not in (shape, (1, *shape)) or pixels.dtype.kind not in "biuf":
            raise FairnessError(f"{source} gives a mask of shape {pixels.shape}. Give numbers in the photo's: {shape}.")
        pixels = pixels.reshape(shape)
        if self.settings.matte:
            return _as_matte(_shares(pixels, source))
        if pixels.dtype.kind == "f" or pixels.min() < 0:
            raise FairnessError(
                f"{source} gives no class numbers. Give whole ones or, for a soft matte, pass matte=True."
            )
        if self.identity.classes is None:
            return WholeMask.of_pixels(pixels.astype(np.min_scalar_type(int(pixels.max()))))
        numbers, positions = np.unique(pixels.astype(int), return_inverse=True)
        known = {0: _BACKGROUND_NAMES[0], **(self.settings.categories or {})}
        names = [categories.name_of(number, known, source) for number in numbers.tolist()]
        return WholeMask.of_pixels(_stored_values(names, self.identity.classes)[positions].reshape(shape))


def _kept_classes(names: Iterable[str], settings: SegmenterSettings) -> tuple[str, ...]:
    distinct = dict.fromkeys(names)
    return tuple(name for name in distinct if name.casefold() not in _BACKGROUND_NAMES and settings.keeps(name))


def _stored_values(names: Sequence[str], classes: Sequence[str]) -> NDArray[Any]:
    values = [classes.index(name) + 1 if name in classes else 0 for name in names]
    return np.array(values, dtype=np.min_scalar_type(len(classes)))


def _stretched(channels: Any, size: tuple[int, int]) -> Any:
    import torch

    return torch.nn.functional.interpolate(channels[None], size=(size[1], size[0]), mode="bilinear")[0]


def _shares(pixels: NDArray[Any], source: str) -> NDArray[Any]:
    """A matte of bytes runs to 255, unless it is a hard one of 0 and 1."""
    shares = pixels / 255 if pixels.dtype == np.uint8 and pixels.max() > 1 else pixels.astype(float)
    if not ((shares >= 0) & (shares <= 1)).all():
        span = f"{pixels.min():g} to {pixels.max():g}"
        raise FairnessError(f"{source} gives a matte with values from {span}. Give shares from 0 to 1.")
    return shares


def _as_matte(shares: NDArray[Any]) -> WholeMask:
    return WholeMask(WholeMask.of_pixels(np.round(shares * 255).astype(np.uint8)).data, is_matte=True)


def _load_function(function: Any, settings: SegmenterSettings) -> Model:
    return FunctionSegmenter(function, settings)


BACK_ENDS = [
    BackEnd(library=hub.LIBRARY, takes=hub.TAKES, recognises=hub.recognises, load=HubSegmenter),
    user_code.back_end(_load_function),
]
