"""FiftyOne's own models, as plain callables."""

import contextlib
import hashlib
from collections.abc import Sequence
from typing import Any

import fiftyone as fo
import fiftyone.zoo as foz
import numpy as np

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE, Label
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models.base import DetectorSettings, Job, choose_device


def names() -> list[str]:
    """The zoo's detectors. Reading its list needs no network."""
    return sorted({*foz.list_zoo_models(tags="detection"), *foz.list_zoo_models(tags="instances")})


def is_model(model: object) -> bool:
    return isinstance(model, fo.Model)


class ZooDetector:
    def __init__(self, model: Any, settings: DetectorSettings) -> None:
        name = model if isinstance(model, str) else f"{type(model).__module__}.{type(model).__qualname__}"
        if isinstance(model, str):
            try:
                model = foz.load_zoo_model(model, device=choose_device(settings.device), cache=False)
            except Exception as error:  # each zoo model fails in its own library's way
                raise FairnessError(f"The zoo model {name} cannot be loaded: {error}") from error
        self.model, self.wanted = model, settings.classes
        config = getattr(model, "config", None)
        self.device = str(getattr(model, "device", "cpu"))
        self.identity = {
            "model": name,
            "library": f"fiftyone {fo.__version__}",
            "weights": _describe(config),
            "classes": list(getattr(model, "classes", None) or []),
        }

    def prepare(self, job: Job) -> Any:
        return np.array(job.read(None)[0])

    def predict(self, batch: Sequence[Any]) -> list[list[Label]]:
        with contextlib.ExitStack() as stack:
            if hasattr(getattr(self.model, "config", None), "confidence_thresh"):
                stack.enter_context(
                    fo.core.utils.SetAttributes(self.model.config, confidence_thresh=MIN_STORED_CONFIDENCE)
                )
            stack.enter_context(self.model)
            ragged = len({image.shape for image in batch}) > 1
            outputs = [self.model.predict(image) for image in batch] if ragged else self.model.predict_all(list(batch))
        return [self._labels(output) for output in outputs]

    def _labels(self, output: Any) -> list[Label]:
        if output is not None and not isinstance(output, fo.Detections):
            raise FairnessError(
                f"{self.identity['model']} gives {type(output).__name__}, not Detections. Use a detector."
            )
        return [
            Label(
                found.label,
                tuple(map(float, found.bounding_box)),  # type: ignore[arg-type]
                None if found.confidence is None else float(found.confidence),
                masks.Mask(masks.encode(np.asarray(found.get_mask()) > 0.5)) if found.has_mask else None,
            )
            for found in (output.detections if output is not None else [])
            if self.wanted is None or found.label in self.wanted
        ]


def _describe(config: Any) -> str | None:
    """The checkpoint that a config names, and a digest of its plain settings, which tells two such models apart."""
    settings = {
        name: value
        for name, value in sorted(getattr(config, "__dict__", {}).items())
        if isinstance(value, str | int | float) and name not in ("device", "confidence_thresh")
    }
    checkpoint = settings.get("name_or_path") or settings.get("model_path") or settings.get("model_name") or ""
    return (
        f"{checkpoint} config:{hashlib.sha256(repr(settings).encode()).hexdigest()[:12]}".strip() if settings else None
    )
