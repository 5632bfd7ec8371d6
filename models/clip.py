"""Zero-shot classification with open_clip, of each person's patch or of the whole image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError, check_choice, listing
from fiftyone_fairness.models import base, patches
from fiftyone_fairness.models.base import BackEnd, Job

DEFAULT_MODEL = "ViT-B-32-quickgelu:openai"
DEFAULT_PROMPT = "A photo of a {}"
# open_clip's `image_resize_mode` for each `fit`.
_FITS = {"squash": "squash", "pad": "longest", "crop": "shortest", "model": None}
_MOST_PROMPTS = 64


@dataclass(frozen=True)
class ClipSettings:
    """`fit` is how a picture becomes square: "squash", "pad", "crop" (which cuts heads off), or as the "model" does."""

    classes: tuple[str, ...]
    prompt: str = DEFAULT_PROMPT
    fit: str = "squash"
    device: str = "auto"
    half: bool = False
    reduced_decode: bool = False

    def __post_init__(self) -> None:
        check_choice("fit", self.fit, _FITS)
        base.check_prompt(self.prompt)
        if len(set(self.classes)) < 2:
            raise FairnessError(
                f"Choosing a class takes two or more, but there is {listing(self.classes) or 'none'}. "
                "Pass classes=[...]."
            )


class ClipClassifier:
    def __init__(self, name: str, settings: ClipSettings) -> None:
        open_clip = base.need("open_clip", "open_clip_torch")
        import torch

        self.device = base.choose_device(settings.device)
        self.settings = settings
        architecture, pretrained = split_name(name, open_clip)
        try:
            self.model, _, transform = open_clip.create_model_and_transforms(
                architecture, pretrained, require_pretrained=True, image_resize_mode=_FITS[settings.fit]
            )
            tokenizer = open_clip.get_tokenizer(architecture)
        except Exception as error:  # the hub, torch and open_clip each fail in their own way
            raise FairnessError(
                f"The CLIP model {name} cannot be loaded with trained weights: {base.first_line(error)} "
                "Check the connection, or give 'ARCHITECTURE:/path/to/weights' or 'local-dir:FOLDER'."
            ) from error
        self.identity = Provenance(
            architecture if pretrained is None else f"{architecture}:{pretrained}",
            library=f"{BACK_END.library} {open_clip.__version__}",
            weights=base.weights_digest(self.model),
            classes=settings.classes,
        )
        self.model.to(self.device).eval()
        # The last two steps make floats and normalise them. `predict` does that to a whole batch, on the device.
        *self.steps, _, normalise = transform.transforms
        self.mean = torch.tensor(normalise.mean, device=self.device)[:, None, None]
        self.std = torch.tensor(normalise.std, device=self.device)[:, None, None]
        size = open_clip.get_model_preprocess_cfg(self.model)["size"]
        self.size = size if isinstance(size, int) else max(size)
        self.class_vectors = self._encode_classes(tokenizer)
        self.least_pixels = self.size if settings.reduced_decode else None
        squash = _squashing(self.steps)
        self.portable_prepare = squash and partial(patches.cut_out, preprocess=squash, least_pixels=self.least_pixels)

    def _encode_classes(self, tokenizer: Any) -> Any:
        """A column for each class, scaled so that its product with a picture's vector is a logit."""
        import torch

        prompts = base.sentences(self.settings.prompt, self.settings.classes)
        with torch.inference_mode():
            parts = tokenizer(prompts).split(_MOST_PROMPTS)
            vectors = [self.model.encode_text(part.to(self.device), normalize=True) for part in parts]
            return torch.cat(vectors).T * self.model.logit_scale.exp()

    def prepare(self, job: Job) -> patches.Pictures:
        return patches.cut_out(job, self._pixels, self.least_pixels)

    def _pixels(self, crop: Any) -> np.ndarray:
        for step in self.steps:
            crop = step(crop)
        return _planes(crop)

    def predict(self, batch: Sequence[patches.Pictures]) -> list[patches.Answer]:
        return patches.answer(batch, self._classify)

    def _classify(self, pictures: list[np.ndarray]) -> list[Label]:
        import torch

        with torch.inference_mode():
            stacked = base.empty_pixels((len(pictures), *pictures[0].shape), self.device)
            np.stack(pictures, out=stacked.numpy())
            pixels = base.as_fractions(stacked, self.device).sub_(self.mean).div_(self.std)
            with base.precision(self.device, self.settings.half):
                features = self.model.encode_image(pixels, normalize=True)
            return patches.best_classes(features.float() @ self.class_vectors, self.settings.classes)


def _squashing(steps: Sequence[Any]) -> Callable[[Image.Image], np.ndarray] | None:
    """These steps without torch, if all that they do to an RGB picture is to give it a set width and height."""
    if [type(step).__name__ for step in steps] != ["Resize", "MaybeConvertMode"] or np.size(steps[0].size) != 2:
        return None
    height, width = steps[0].size
    return partial(_squashed, size=(width, height), resample=Image.Resampling[steps[0].interpolation.name])


def _squashed(picture: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> np.ndarray:
    return _planes(picture.resize(size, resample))


def _planes(picture: Image.Image) -> np.ndarray:
    return np.stack([np.asarray(band) for band in picture.split()])


def split_name(name: str, open_clip: Any) -> tuple[str, str | None]:
    """The architecture and the weights. A bare architecture means OpenAI's weights, if there are any."""
    if name.startswith(("hf-hub:", "local-dir:")):
        return name, None
    architecture, _, pretrained = name.partition(":")
    architecture = architecture.replace("/", "-")
    tags = open_clip.list_pretrained_tags_by_model(architecture)
    if not pretrained and "openai" not in tags:
        example = f"{architecture}:{tags[0]}" if tags else DEFAULT_MODEL
        raise FairnessError(
            f"{name!r} names no weights, and would run with random ones. Write 'ARCHITECTURE:WEIGHTS', as in "
            f"{example!r}, or 'hf-hub:ORG/NAME' or 'local-dir:FOLDER'."
        )
    # OpenAI trained with another activation than open_clip's default.
    if pretrained in ("", "openai") and f"{architecture}-quickgelu" in open_clip.list_models():
        architecture += "-quickgelu"
    return architecture, pretrained or "openai"


BACK_END = BackEnd(
    library="open_clip",
    takes="'ARCHITECTURE:WEIGHTS', 'hf-hub:ORG/NAME' or 'local-dir:FOLDER'",
    recognises=lambda model: isinstance(model, str),
    load=ClipClassifier,
)
