"""Object detectors from Hugging Face's transformers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE, Label
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.models import base
from fiftyone_fairness.models.base import DetectorSettings, Job

PREFIX = "hf:"


class HuggingFaceDetector:
    def __init__(self, name: str, settings: DetectorSettings) -> None:
        transformers = base.need("transformers", "transformers timm torch torchvision")
        self.device, self.settings = base.choose_device(settings.device), settings
        repository = name.removeprefix(PREFIX)
        try:
            self.processor = transformers.AutoImageProcessor.from_pretrained(repository)
            self.model, loading = transformers.AutoModelForObjectDetection.from_pretrained(
                repository, output_loading_info=True
            )
        except (OSError, ValueError, ImportError, RuntimeError) as error:
            raise FairnessError(
                f"{name} cannot be loaded as an object detector: {str(error).strip().splitlines()[0]} Check the name "
                "and the connection, or give 'hf:' and a local folder."
            ) from error
        if loading["missing_keys"]:
            raise FairnessError(
                f"{name} has no weights for {listing(sorted(loading['missing_keys']), 3)}, which would be random. "
                "Use a checkpoint that was trained for detection."
            )
        self.names = {int(i): label for i, label in self.model.config.id2label.items()}
        base.check_classes(settings.classes, list(self.names.values()), name)
        size = {key: value for key, value in dict(self.processor.size).items() if value}
        if settings.image_size is not None:
            size = {key: round(value * settings.image_size / min(size.values())) for key, value in size.items()}
        self.size = size
        self.identity = {
            "model": name,
            "library": f"transformers {transformers.__version__}",
            "weights": base.weights_digest(self.model),
            "revision": getattr(self.model.config, "_commit_hash", None),
            "classes": list(dict.fromkeys(self.names.values())),
            "image_size": size,
        }
        self.model.to(self.device).eval()

    def prepare(self, job: Job) -> dict[str, Any]:
        image, _ = job.read(max(self.size.values()) if self.settings.reduced_decode else None)
        return dict(self.processor(images=image, size=self.size, return_tensors="pt"))

    def predict(self, batch: Sequence[dict[str, Any]]) -> list[list[Label]]:
        return base.by_shape(batch, lambda item: tuple(item["pixel_values"].shape), self._run)

    def _run(self, batch: list[dict[str, Any]]) -> list[list[Label]]:
        import torch

        inputs = {name: base.to_device(torch.cat([item[name] for item in batch]), self.device) for name in batch[0]}
        with torch.inference_mode(), base.precision(self.device, self.settings.half):
            outputs = self.model(**inputs)
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        unit = torch.ones((len(batch), 2))
        found = self.processor.post_process_object_detection(
            outputs, threshold=MIN_STORED_CONFIDENCE, target_sizes=unit
        )
        return [self._labels(*(own[name].cpu().numpy() for name in ("boxes", "scores", "labels"))) for own in found]

    def _labels(self, corners: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> list[Label]:
        corners = corners.astype(float)
        boxes = np.column_stack((corners[:, :2], corners[:, 2:] - corners[:, :2])).tolist()
        labels = [
            Label(self.names[c], tuple(box), score)
            for box, score, c in zip(boxes, scores.tolist(), classes.tolist(), strict=True)
        ]
        return [label for label in labels if self.settings.classes is None or label.label in self.settings.classes]
