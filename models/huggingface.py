"""Object detectors from Hugging Face's transformers."""

from collections.abc import Sequence
from typing import Any

from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE, Label
from fiftyone_fairness.models import base, categories, hub, open_vocabulary
from fiftyone_fairness.models.base import BackEnd, DetectorSettings, Job, Model


class HuggingFaceDetector:
    """A detector with a fixed list of classes, such as DETR."""

    def __init__(self, checkpoint: hub.Checkpoint, settings: DetectorSettings) -> None:
        self.device = base.choose_device(settings.device)
        self.settings = settings
        self.half = base.detects_in_half(self.device, settings.half)
        self.processor = checkpoint.part(checkpoint.transformers.AutoImageProcessor)
        self.model = checkpoint.network(checkpoint.transformers.AutoModelForObjectDetection)
        names = {int(number): label for number, label in self.model.config.id2label.items()}
        self.names = categories.renamed(names, settings.categories, checkpoint.name)
        base.check_classes(settings.classes, list(self.names.values()), checkpoint.name)
        self.size = hub.input_size(self.processor, settings.image_size)
        self.identity = checkpoint.identity(
            self.model,
            classes=tuple(dict.fromkeys(self.names.values())),
            categories=categories.as_recorded(settings.categories),
            image_size=self.size,
            half=self.half,
        )
        self.model.to(self.device)

    def prepare(self, job: Job) -> dict[str, Any]:
        image, _ = job.read(max(self.size.values()) if self.settings.reduced_decode else None)
        return dict(self.processor(images=image, size=self.size, return_tensors="pt"))

    def predict(self, batch: Sequence[dict[str, Any]]) -> list[list[Label]]:
        return base.by_shape(batch, hub.shape_of, self._run)

    def _run(self, batch: list[dict[str, Any]]) -> list[list[Label]]:
        import torch

        with torch.inference_mode(), base.precision(self.device, self.half):
            outputs = self.model(**hub.stacked(batch, self.device))
        outputs.logits = outputs.logits.float()
        outputs.pred_boxes = outputs.pred_boxes.float()
        # For images of one pixel by one, the boxes come out as fractions of the image.
        unit_sizes = torch.ones((len(batch), 2))
        results = self.processor.post_process_object_detection(
            outputs, threshold=MIN_STORED_CONFIDENCE, target_sizes=unit_sizes
        )
        return [self._labels(result) for result in results]

    def _labels(self, result: dict[str, Any]) -> list[Label]:
        names = [self.names[number] for number in result["labels"].tolist()]
        labels = base.box_labels(result["boxes"].cpu().numpy(), result["scores"].cpu().numpy(), names)
        return [label for label in labels if self.settings.keeps(label.label)]


def _load(name: str, settings: DetectorSettings) -> Model:
    checkpoint = hub.Checkpoint(name, "an object detector")
    if open_vocabulary.takes_prompts(checkpoint):
        return open_vocabulary.load(checkpoint, settings)
    return HuggingFaceDetector(checkpoint, settings)


BACK_END = BackEnd(library=hub.LIBRARY, takes=hub.TAKES, recognises=hub.recognises, load=_load)
