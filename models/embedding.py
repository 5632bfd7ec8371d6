"""Image encoders, from Hugging Face or open_clip, which turn each person's crop into a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models import base, clip, hub, patches
from fiftyone_fairness.models.base import Job
from fiftyone_fairness.models.patches import Pictures

DEFAULT_MODEL = "hf:facebook/dinov2-small"
TAKES = f"{hub.TAKES}, or {clip.BACK_END.takes} for open_clip"
_MOST_PICTURES = 256


@dataclass(frozen=True)
class EmbedderSettings:
    """`image_size` is the side of the square that a crop is squashed to, by default the model's own."""

    device: str = "auto"
    image_size: int | None = None


def spelled_out(model: str) -> str | None:
    """The name of an embedding model as `load` takes it, or None if this names none."""
    if hub.PREFIX + model == DEFAULT_MODEL:
        return DEFAULT_MODEL
    return model if ":" in model else None


def load(name: str, settings: EmbedderSettings) -> "Embedder":
    return HuggingFaceEmbedder(name, settings) if hub.recognises(name) else OpenClipEmbedder(name, settings)


class Embedder:
    """A `Model` whose result is a vector for each box of a job, or None for a box that lies outside its image."""

    device: str
    identity: Provenance
    side: int

    def tensor_of(self, square: Image.Image) -> Any:
        raise NotImplementedError

    def encode(self, pixels: Any) -> Any:
        raise NotImplementedError

    def prepare(self, job: Job) -> Pictures:
        return patches.cut_out(job, self._squashed, self.side)

    def predict(self, batch: Sequence[Pictures]) -> list[list[np.ndarray | None]]:
        import torch

        tensors = [tensor for item in batch for tensor in item.inputs if tensor is not None]
        vectors: list[np.ndarray] = []
        for start in range(0, len(tensors), _MOST_PICTURES):
            with torch.inference_mode():
                pixels = base.to_device(torch.stack(tensors[start : start + _MOST_PICTURES]), self.device)
                vectors.extend(self._encode_or_explain(pixels).flatten(1).float().cpu().numpy())
        in_order = iter(vectors)
        return [[None if tensor is None else next(in_order) for tensor in item.inputs] for item in batch]

    def _squashed(self, crop: Image.Image) -> Any:
        # The usual centre crop would cut a standing person's head off.
        return self.tensor_of(crop.resize((self.side, self.side), Image.Resampling.BICUBIC))

    def _encode_or_explain(self, pixels: Any) -> Any:
        try:
            return self.encode(pixels)
        except (ValueError, TypeError) as error:
            raise FairnessError(
                f"{self.identity.model} cannot embed pictures of {self.side} pixels: {base.first_line(error)} "
                "Leave image_size out, or choose an image encoder."
            ) from error


class HuggingFaceEmbedder(Embedder):
    def __init__(self, name: str, settings: EmbedderSettings) -> None:
        checkpoint = hub.Checkpoint(name, "an image encoder")
        transformers = checkpoint.transformers
        self.device = base.choose_device(settings.device)
        self.processor = checkpoint.part(transformers.AutoImageProcessor)
        # A classifier's checkpoint may lack the pooling layer that the bare network has.
        if any(kind.endswith("ForImageClassification") for kind in checkpoint.config.architectures or ()):
            self.network = checkpoint.network(transformers.AutoModelForImageClassification).base_model
        else:
            self.network = checkpoint.network(transformers.AutoModel)
        self.side = settings.image_size or _usual_side(self.processor)
        self.identity = checkpoint.identity(self.network, image_size=self.side)
        self.network.to(self.device)

    def tensor_of(self, square: Image.Image) -> Any:
        inputs = self.processor(images=square, do_resize=False, do_center_crop=False, return_tensors="pt")
        return inputs["pixel_values"][0]

    def encode(self, pixels: Any) -> Any:
        # A model of images and text, such as CLIP, has a method for its image half.
        outputs = getattr(self.network, "get_image_features", self.network)(pixel_values=pixels)
        pooled = outputs.get("pooler_output")
        return outputs.last_hidden_state[:, 0] if pooled is None else pooled


class OpenClipEmbedder(Embedder):
    def __init__(self, name: str, settings: EmbedderSettings) -> None:
        open_clip = base.need("open_clip", "open_clip_torch")
        self.device = base.choose_device(settings.device)
        architecture, pretrained = clip.split_name(name, open_clip)
        try:
            self.network, _, self.transform = open_clip.create_model_and_transforms(
                architecture, pretrained, require_pretrained=True, force_image_size=settings.image_size
            )
        except Exception as error:  # the hub, torch and open_clip each fail in their own way
            raise FairnessError(
                f"{name} cannot be loaded with trained weights: {base.first_line(error)} Check the connection, "
                f"or give {TAKES}."
            ) from error
        self.side = int(np.max(open_clip.get_model_preprocess_cfg(self.network)["size"]))
        self.identity = Provenance(
            name,
            library=f"{clip.BACK_END.library} {open_clip.__version__}",
            weights=base.weights_digest(self.network),
            image_size=self.side,
        )
        self.network.to(self.device).eval()

    def tensor_of(self, square: Image.Image) -> Any:
        return self.transform(square)

    def encode(self, pixels: Any) -> Any:
        return self.network.encode_image(pixels, normalize=True)


def _usual_side(processor: Any) -> int:
    crops = getattr(processor, "do_center_crop", False)
    size = dict(processor.crop_size) if crops else hub.input_size(processor)
    return min(pixels for pixels in size.values() if pixels)
