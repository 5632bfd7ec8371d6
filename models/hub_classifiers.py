"""Classifiers from Hugging Face's transformers: trained ones such as ViT, and zero-shot ones such as SigLIP."""

from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageOps

from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models import base, categories, hub, patches
from fiftyone_fairness.models.base import BackEnd, ClassifierSettings, Job
from fiftyone_fairness.models.clip import ClipSettings

_MOST_PROMPTS = 64
# SigLIP was trained on text padded to this length, and gives nonsense on any other.
_SIGLIP_TOKENS = 64


class TrainedClassifier:
    def __init__(self, name: str, settings: ClassifierSettings) -> None:
        checkpoint = hub.Checkpoint(name, "an image classifier")
        config = checkpoint.config
        if type(config) in checkpoint.transformers.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING:
            _require_classification_head(checkpoint)
        if config.problem_type not in (None, "single_label_classification"):
            raise FairnessError(
                f"{name} is a model for {config.problem_type.replace('_', ' ')}, and does not choose one class. "
                "Write its scores to a table, and use import_predictions."
            )
        self.device = base.choose_device(settings.device)
        self.settings = settings
        self.processor = checkpoint.part(checkpoint.transformers.AutoImageProcessor)
        self.model = checkpoint.network(checkpoint.transformers.AutoModelForImageClassification)
        names = categories.renamed(self.model.config.id2label, settings.categories, name)
        self.names = categories.of_outputs(len(names), names, name)
        self.least_pixels = _least_pixels(self.processor) if settings.reduced_decode else None
        self.identity = checkpoint.identity(
            self.model,
            classes=categories.distinct_names(names),
            categories=categories.as_recorded(settings.categories),
        )
        self.model.to(self.device)

    def prepare(self, job: Job) -> patches.Pictures:
        return patches.cut_out(job, self._tensors, self.least_pixels)

    def _tensors(self, picture: Image.Image) -> dict[str, Any]:
        return dict(self.processor(images=picture, return_tensors="pt"))

    def predict(self, batch: Sequence[patches.Pictures]) -> list[patches.Answer]:
        return patches.answer(batch, lambda pictures: base.by_shape(pictures, hub.shape_of, self._classify))

    def _classify(self, pictures: list[dict[str, Any]]) -> list[Label]:
        import torch

        with torch.inference_mode(), base.precision(self.device, self.settings.half):
            logits = self.model(**hub.stacked(pictures, self.device)).logits
        return patches.best_classes(logits, self.names)


class ZeroShotClassifier:
    def __init__(self, name: str, settings: ClipSettings) -> None:
        checkpoint = hub.Checkpoint(name, "a zero-shot classifier")
        transformers = checkpoint.transformers
        if type(checkpoint.config) not in transformers.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING:
            raise FairnessError(
                f"{name} is not a zero-shot classifier. Use apply_classifier for a trained classifier, and "
                "apply_detector for a detector."
            )
        self.device = base.choose_device(settings.device)
        self.settings = settings
        self.processor = checkpoint.part(transformers.AutoImageProcessor)
        self.model = checkpoint.network(transformers.AutoModelForZeroShotImageClassification)
        if not hasattr(self.model, "logit_scale"):
            raise FairnessError(
                f"{name} does not score pictures as CLIP and SigLIP do. Wrap it in a function for apply_classifier."
            )
        self.least_pixels = _least_pixels(self.processor) if settings.reduced_decode else None
        self.identity = checkpoint.identity(self.model, classes=settings.classes)
        self.model.to(self.device)
        self.class_vectors = self._encode_classes(checkpoint.part(transformers.AutoTokenizer))

    def _encode_classes(self, tokenizer: Any) -> Any:
        """A column for each class, scaled so that its product with a picture's unit vector is a logit."""
        import torch

        padding: dict[str, Any] = {"padding": True}
        if self.model.config.model_type.startswith("siglip"):
            padding = {"padding": "max_length", "max_length": _SIGLIP_TOKENS}
        prompts = base.sentences(self.settings.prompt, self.settings.classes)
        vectors = []
        with torch.inference_mode():
            for start in range(0, len(prompts), _MOST_PROMPTS):
                part = prompts[start : start + _MOST_PROMPTS]
                tokens = tokenizer(part, return_tensors="pt", truncation=True, **padding).to(self.device)
                vectors.append(self.model.get_text_features(**tokens).pooler_output)
            return torch.nn.functional.normalize(torch.cat(vectors), dim=1).T * self.model.logit_scale.exp()

    def prepare(self, job: Job) -> patches.Pictures:
        return patches.cut_out(job, self._tensors, self.least_pixels)

    def _tensors(self, picture: Image.Image) -> dict[str, Any]:
        return dict(self.processor(images=self._fitted(picture), return_tensors="pt"))

    def _fitted(self, picture: Image.Image) -> Image.Image:
        """The picture as a square, which the processor then only has to scale."""
        longer, shorter = max(picture.size), min(picture.size)
        if self.settings.fit == "pad":
            return ImageOps.pad(picture, (longer, longer))
        if self.settings.fit == "crop":
            return ImageOps.fit(picture, (shorter, shorter))
        # A processor that does not crop squashes the picture by itself, or takes any shape.
        if self.settings.fit == "squash" and getattr(self.processor, "do_center_crop", False):
            side = min(hub.input_size(self.processor).values())
            return picture.resize((side, side), Image.Resampling.BICUBIC)
        return picture

    def predict(self, batch: Sequence[patches.Pictures]) -> list[patches.Answer]:
        return patches.answer(batch, lambda pictures: base.by_shape(pictures, hub.shape_of, self._classify))

    def _classify(self, pictures: list[dict[str, Any]]) -> list[Label]:
        import torch

        with torch.inference_mode():
            with base.precision(self.device, self.settings.half):
                features = self.model.get_image_features(**hub.stacked(pictures, self.device)).pooler_output
            logits = torch.nn.functional.normalize(features.float(), dim=1) @ self.class_vectors
        return patches.best_classes(logits, self.settings.classes)


def _require_classification_head(checkpoint: hub.Checkpoint) -> None:
    """CLIP and SigLIP can be given a head and trained on. Without one, they have no classes of their own."""
    architectures = checkpoint.config.architectures or ()
    if not any(architecture.endswith("ForImageClassification") for architecture in architectures):
        raise FairnessError(f"{checkpoint.name} is a zero-shot model, with no classes of its own. Use apply_clip.")


def _least_pixels(processor: Any) -> int | None:
    """The pixels that a picture must keep each way. None, for a processor with no fixed size, keeps them all."""
    if not getattr(processor, "size", None):
        return None
    return round(max(hub.input_size(processor).values()) / (getattr(processor, "crop_pct", None) or 1))


TRAINED = BackEnd(library=hub.LIBRARY, takes=hub.TAKES, recognises=hub.recognises, load=TrainedClassifier)
ZERO_SHOT = BackEnd(library=hub.LIBRARY, takes=hub.TAKES, recognises=hub.recognises, load=ZeroShotClassifier)
