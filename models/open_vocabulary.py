"""Detectors from Hugging Face's transformers that search for whatever they are asked: OWL-ViT and its like."""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE, Label
from fiftyone_fairness.errors import FairnessError, counted
from fiftyone_fairness.models import base, hub, patches
from fiftyone_fairness.models.base import DetectorSettings, Job

_BARE_NAME = "{}"
# These read all classes as one sentence, and score each of its tokens.
_SENTENCE_READERS = ("grounding-dino", "mm-grounding-dino")


class _Input(NamedTuple):
    """The processor's tensors, and the size of the photo that they show."""

    tensors: dict[str, Any]
    width: int
    height: int


class PromptedDetector:
    """Gives each box the class whose prompt suits it best."""

    def __init__(self, checkpoint: hub.Checkpoint, settings: DetectorSettings) -> None:
        if not settings.classes:
            raise FairnessError(
                f"{checkpoint.name} searches for whatever you name, so it needs classes. Pass classes=['person'], or "
                "the classes of your dataset."
            )
        self.name = checkpoint.name
        self.device = base.choose_device(settings.device)
        self.settings = settings
        self.half = base.detects_in_half(self.device, settings.half)
        self.classes = tuple(dict.fromkeys(settings.classes))
        prompt = settings.prompt or _BARE_NAME
        self.processor = checkpoint.part(checkpoint.transformers.AutoProcessor)
        self.model = checkpoint.network(checkpoint.transformers.AutoModelForZeroShotObjectDetection)
        self.prompts = base.sentences(prompt, self.classes)
        self.text = self._text()
        self.size = hub.input_size(self.processor.image_processor, settings.image_size)
        self.options = self._size_options()
        self.identity = checkpoint.identity(
            self.model, classes=self.classes, prompt=prompt, image_size=self.size, half=self.half
        )
        self.model.to(self.device)

    def _text(self) -> Any:
        """The prompts, as the processor takes them for one image."""
        tokenizer = self.processor.tokenizer
        for prompt in self.prompts:
            if len(tokenizer(prompt, verbose=False)["input_ids"]) > tokenizer.model_max_length:
                raise FairnessError(
                    f"{self.name} reads {tokenizer.model_max_length} tokens at most, and {prompt!r} has more. "
                    "Shorten the class or the prompt."
                )
        return [self.prompts]

    def _size_options(self) -> dict[str, bool]:
        """A vision transformer takes another size than its own only if it is told to stretch its positions."""
        resized = self.size != hub.input_size(self.processor.image_processor)
        if resized and "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters:
            return {"interpolate_pos_encoding": True}
        return {}

    def prepare(self, job: Job) -> _Input:
        # A photo may be squashed to a square, so its shorter side must keep the network's size too.
        least_pixels = max(self.size.values()) if self.settings.reduced_decode else None
        [image] = patches.cut_out(job, lambda whole: whole, least_pixels).inputs
        tensors = self.processor(images=image, text=self.text, size=self.size, return_tensors="pt")
        return _Input(dict(tensors), image.width, image.height)

    def predict(self, batch: Sequence[_Input]) -> list[list[Label]]:
        return base.by_shape(batch, lambda item: hub.shape_of(item.tensors), self._run)

    def _run(self, batch: list[_Input]) -> list[list[Label]]:
        import torch

        inputs = hub.stacked([item.tensors for item in batch], self.device)
        with torch.inference_mode(), base.precision(self.device, self.half):
            outputs = self.model(**inputs, **self.options)
        # Scaled to pixels in half precision, the boxes would be rounded.
        for name, value in list(outputs.items()):
            if torch.is_tensor(value) and value.is_floating_point():
                outputs[name] = value.float()
        return self._labels(outputs, batch)

    def _labels(self, outputs: Any, batch: list[_Input]) -> list[list[Label]]:
        # The true sizes are needed, because OWLv2 pads each photo to a square.
        results = self.processor.post_process_grounded_object_detection(
            outputs, threshold=MIN_STORED_CONFIDENCE, target_sizes=[(item.height, item.width) for item in batch]
        )
        labels = []
        for result, item in zip(results, batch, strict=True):
            corners = result["boxes"].cpu().numpy() / np.tile([item.width, item.height], 2)
            names = [self.classes[number] for number in result["labels"].tolist()]
            labels.append(base.box_labels(corners, result["scores"].cpu().numpy(), names))
        return labels


class SentenceDetector(PromptedDetector):
    """Grounding DINO. A box's score for a class is the highest among that class's tokens.

    The library's own labels are whichever words pass a threshold, so they may be empty, or part of two classes.
    """

    def _text(self) -> str:
        sentence = ""
        spans = []
        for prompt in self.prompts:
            start = len(sentence)
            sentence += prompt.strip().lower()
            spans.append((start, len(sentence)))
            sentence += ". "
        sentence = sentence.rstrip()
        offsets = self.processor.tokenizer(sentence, return_offsets_mapping=True, verbose=False)["offset_mapping"]
        most_tokens = self.model.config.max_text_len
        if len(offsets) > most_tokens:
            raise FairnessError(
                f"{self.name} reads {most_tokens} tokens at most, and the prompts of "
                f"{counted(len(spans), 'class', 'classes')} have {len(offsets)}. Give fewer, or shorter ones."
            )
        self.tokens_by_class = [
            [token for token, (first, last) in enumerate(offsets) if start <= first < last <= end]
            for start, end in spans
        ]
        return sentence

    def _labels(self, outputs: Any, batch: list[_Input]) -> list[list[Label]]:
        labels = []
        token_scores = outputs.logits.sigmoid().cpu().numpy()
        for by_token, boxes in zip(token_scores, outputs.pred_boxes.cpu().numpy(), strict=True):
            by_class = np.column_stack([by_token[:, tokens].max(axis=1) for tokens in self.tokens_by_class])
            scores = by_class.max(axis=1)
            kept = scores > MIN_STORED_CONFIDENCE
            centres, sizes = boxes[kept, :2], boxes[kept, 2:]
            corners = np.column_stack((centres - sizes / 2, centres + sizes / 2))
            names = [self.classes[number] for number in by_class[kept].argmax(axis=1)]
            labels.append(base.box_labels(corners, scores[kept], names))
        return labels


def takes_prompts(checkpoint: hub.Checkpoint) -> bool:
    return type(checkpoint.config) in checkpoint.transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING


def load(checkpoint: hub.Checkpoint, settings: DetectorSettings) -> PromptedDetector:
    if checkpoint.config.model_type in _SENTENCE_READERS:
        return SentenceDetector(checkpoint, settings)
    return PromptedDetector(checkpoint, settings)
