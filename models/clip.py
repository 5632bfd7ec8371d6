"""Zero-shot classification with open_clip, of each person's patch or of the whole image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from fiftyone_fairness.core import images, masks
from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError, check_choice, listing
from fiftyone_fairness.models import base
from fiftyone_fairness.models.base import Job

DEFAULT_MODEL = "ViT-B-32-quickgelu:openai"
DEFAULT_PROMPT = "A photo of a {}"
_FITS = {"squash": "squash", "pad": "longest", "crop": "shortest", "model": None}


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
        if self.prompt.count("{}") != 1:
            raise FairnessError(f"The prompt {self.prompt!r} must hold {{}} once, where the class goes.")
        if len(set(self.classes)) < 2:
            raise FairnessError(
                f"Choosing a class takes two or more, but there is {listing(self.classes) or 'none'}. "
                "Pass classes=[...]."
            )


class ClipClassifier:
    def __init__(self, name: str, settings: ClipSettings) -> None:
        open_clip = base.need("open_clip", "open_clip_torch")
        import torch

        self.device, self.settings = base.choose_device(settings.device), settings
        architecture, pretrained = _split(name, open_clip)
        try:
            self.model, _, transform = open_clip.create_model_and_transforms(
                architecture, pretrained, require_pretrained=True, image_resize_mode=_FITS[settings.fit]
            )
            tokenizer = open_clip.get_tokenizer(architecture)
        except Exception as error:  # the hub, torch and open_clip each fail in their own way
            raise FairnessError(
                f"The CLIP model {name} cannot be loaded with trained weights: {str(error).strip().splitlines()[0]} "
                "Check the connection, or give 'ARCHITECTURE:/path/to/weights' or 'local-dir:FOLDER'."
            ) from error
        self.identity = {
            "model": architecture if pretrained is None else f"{architecture}:{pretrained}",
            "library": f"open_clip {open_clip.__version__}",
            "weights": base.weights_digest(self.model),
            "classes": list(settings.classes),
        }
        self.model.to(self.device).eval()
        # The last two steps make floats and normalise them. `predict` does that to a whole batch, on the device.
        *self.steps, _, normalise = transform.transforms
        self.mean, self.std = (
            torch.tensor(own, device=self.device)[:, None, None] for own in (normalise.mean, normalise.std)
        )
        size = open_clip.get_model_preprocess_cfg(self.model)["size"]
        self.size = size if isinstance(size, int) else max(size)
        prompts = [settings.prompt.replace("{}", name.replace("_", " ")) for name in settings.classes]
        with torch.inference_mode():
            parts = [
                self.model.encode_text(part.to(self.device), normalize=True) for part in tokenizer(prompts).split(64)
            ]
            self.text = torch.cat(parts).T * self.model.logit_scale.exp()

    def prepare(self, job: Job) -> list[Any]:
        """The pixels of each person, from one decoding of the image; None for a box that lies outside it."""
        boxes = [(0.0, 0.0, 1.0, 1.0)] if job.people is None else [box for _, box in job.people]
        smallest = (min(box[2] for box in boxes), min(box[3] for box in boxes))
        reduced = self.settings.reduced_decode and job.alteration is None
        image = images.read_detailed(job.path, self.size, smallest) if reduced else job.read(None)[0]
        crops = [image] if job.people is None else [_crop(image, box) for box in boxes]
        return [None if crop is None else self._pixels(crop) for crop in crops]

    def _pixels(self, crop: Any) -> np.ndarray:
        for step in self.steps:
            crop = step(crop)
        return np.asarray(crop)

    def predict(self, batch: Sequence[list[Any]]) -> list[list[Label | None]]:
        import torch

        crops = [crop for item in batch for crop in item if crop is not None]
        answers: list[Label] = []
        for part in torch.from_numpy(np.stack(crops)).split(256) if crops else ():
            with torch.inference_mode():
                pixels = base.to_device(part, self.device).permute(0, 3, 1, 2).contiguous()
                pixels = pixels.float().div_(255).sub_(self.mean).div_(self.std)
                with base.precision(self.device, self.settings.half):
                    features = self.model.encode_image(pixels, normalize=True)
                confidences, best = (features.float() @ self.text).softmax(dim=1).max(dim=1)
            answers += [
                Label(self.settings.classes[i], None, c)
                for i, c in zip(best.tolist(), confidences.tolist(), strict=True)
            ]
        remaining = iter(answers)
        return [[None if crop is None else next(remaining) for crop in item] for item in batch]


def _crop(image: Image.Image, box: masks.Box) -> Image.Image | None:
    left, top, right, bottom = masks.window(box, image.width, image.height)
    left, top, right, bottom = max(left, 0), max(top, 0), min(right, image.width), min(bottom, image.height)
    return image.crop((left, top, right, bottom)) if right > left and bottom > top else None


def _split(name: str, open_clip: Any) -> tuple[str, str | None]:
    """The architecture and the weights. A bare architecture means OpenAI's weights, if there are any."""
    if name.startswith(("hf-hub:", "local-dir:")):
        return name, None
    architecture, _, pretrained = name.partition(":")
    architecture = architecture.replace("/", "-")
    tags = open_clip.list_pretrained_tags_by_model(architecture)
    if not pretrained and "openai" not in tags:
        raise FairnessError(
            f"{name!r} names no weights, and would run with random ones. Write 'ARCHITECTURE:WEIGHTS', as in "
            f"{f'{architecture}:{tags[0]}' if tags else DEFAULT_MODEL!r}, or 'hf-hub:ORG/NAME' or 'local-dir:FOLDER'."
        )
    # OpenAI trained with another activation than open_clip's default.
    if pretrained in ("", "openai") and f"{architecture}-quickgelu" in open_clip.list_models():
        architecture += "-quickgelu"
    return architecture, pretrained or "openai"
