"""FiftyOne's own models as a back end. It is here because nothing in `models/` may import FiftyOne."""

import contextlib
import hashlib
from collections.abc import Sequence
from typing import Any

import fiftyone as fo
import fiftyone.zoo as foz
import numpy as np

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE, Label
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models import torchvision_detectors, yolo
from fiftyone_fairness.models.base import BackEnd, DetectorSettings, Job, check_classes, choose_device
from fiftyone_fairness.store import private, zoo_names

# What a zero-shot model from transformers searches for if it is given no classes.
_PLACEHOLDER_CLASSES = ("LABEL_0", "LABEL_1")


def names() -> list[str]:
    """The zoo's detectors. Reading its list needs no network."""
    return sorted({*foz.list_zoo_models(tags="detection"), *foz.list_zoo_models(tags="instances")})


class ZooDetector:
    def __init__(self, model: str | fo.Model, settings: DetectorSettings) -> None:
        if isinstance(model, str):
            name = model
            self.model = _load(model, settings)
        else:
            name = f"{type(model).__module__}.{type(model).__qualname__}"
            self.model = model
        self.settings = settings
        self.network = private.network_of(self.model)
        self.config: Any = getattr(self.model, "config", None)
        self.device = str(getattr(self.model, "device", "cpu"))
        classes = tuple(getattr(self.model, "classes", None) or ())
        if classes == _PLACEHOLDER_CLASSES and hasattr(self.model, "text_prompts"):
            raise FairnessError(
                f"{name} was loaded without classes, so it would search for {classes[0]!r}. Load it with "
                "classes=[...], or give its zoo name and classes here."
            )
        if classes:
            check_classes(settings.classes, classes, name)
        self.identity = Provenance(
            name,
            library=f"{BACK_END.library} {fo.__version__}",
            weights=_describe(self.config),
            classes=classes,
            image_size=torchvision_detectors.input_size(self.network, settings.image_size),
            # FiftyOne's models would scale their boxes to pixels in half precision too, which rounds them.
            half=False,
        )

    def prepare(self, job: Job) -> np.ndarray:
        image, _ = job.read(None)
        return np.array(image)

    def predict(self, batch: Sequence[np.ndarray]) -> list[list[Label]]:
        with contextlib.ExitStack() as stack:
            if hasattr(self.config, "confidence_thresh"):
                stack.enter_context(fo.core.utils.SetAttributes(self.config, confidence_thresh=MIN_STORED_CONFIDENCE))
            stack.enter_context(torchvision_detectors.adjusted(self.network, self.settings.image_size))
            stack.enter_context(self.model)
            if len({image.shape for image in batch}) > 1:
                outputs = [self.model.predict(image) for image in batch]
            else:
                outputs = self.model.predict_all(list(batch))
        return [self._labels(output) for output in outputs]

    def _labels(self, output: object) -> list[Label]:
        if output is None:
            return []
        if not isinstance(output, fo.Detections):
            raise FairnessError(f"{self.identity.model} gives {type(output).__name__}, not Detections. Use a detector.")
        return [_label(detection) for detection in output.detections if self.settings.keeps(detection.label)]


def _load(name: str, settings: DetectorSettings) -> fo.Model:
    listed = zoo_names.ZooEntry(name)
    options: dict[str, Any] = {"device": choose_device(settings.device), "cache": False}
    if listed.takes_prompts and settings.classes:
        options["classes"] = list(settings.classes)
    if listed.from_ultralytics:
        yolo.import_ultralytics()
        # The zoo looks for a distribution named "ultralytics", and our extra installs the headless one.
        options["ensure_requirements"] = False
    try:
        return foz.load_zoo_model(name, **options)
    except Exception as error:  # each zoo model fails in its own library's way
        raise FairnessError(f"The zoo model {name} cannot be loaded: {error}") from error


def _label(detection: fo.Detection) -> Label:
    x, y, width, height = map(float, detection.bounding_box)
    label = Label(detection.label, (x, y, width, height))
    if detection.confidence is not None:
        label.confidence = float(detection.confidence)
    if detection.has_mask:
        label.mask = masks.Mask(masks.encode(np.asarray(detection.get_mask()) > 0.5))
    return label


def _describe(config: object) -> str | None:
    """The checkpoint that a config names, and a digest of its plain settings, which tells two such models apart."""
    settings = {
        name: value
        for name, value in sorted(getattr(config, "__dict__", {}).items())
        if isinstance(value, str | int | float) and name not in ("device", "confidence_thresh")
    }
    if not settings:
        return None
    checkpoint = settings.get("name_or_path") or settings.get("model_path") or settings.get("model_name") or ""
    digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:12]
    return f"{checkpoint} config:{digest}".strip()


def _recognises(model: object) -> bool:
    if isinstance(model, str):
        name_without_version = model.partition("@")[0]
        return name_without_version in names()
    return isinstance(model, fo.Model)


BACK_END = BackEnd(
    library="fiftyone",
    takes="a FiftyOne zoo name or Model",
    recognises=_recognises,
    load=ZooDetector,
    names=names,
    runs_on_workers=False,
)
