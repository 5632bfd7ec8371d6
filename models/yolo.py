"""Ultralytics models: boxes, masks from -seg models, and keypoints from -pose models."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE, Label
from fiftyone_fairness.errors import FairnessError, no_such
from fiftyone_fairness.models import base
from fiftyone_fairness.models.base import DetectorSettings, Job

SUFFIXES = (".pt", ".onnx", ".engine", ".torchscript", ".yaml", ".yml")
_NMS_SECONDS = 2.0


class _Input(NamedTuple):
    """BGR pixels, no larger than the network needs, and the size of the photo that they show."""

    pixels: np.ndarray
    width: int
    height: int
    gain: float


class YoloDetector:
    def __init__(self, model: Any, settings: DetectorSettings) -> None:
        ultralytics = import_ultralytics()
        self.device, self.settings = base.choose_device(settings.device), settings
        if isinstance(model, str | Path):
            path = _weights(str(model))
            try:
                self.model = (ultralytics.RTDETR if "rtdetr" in path.name.lower() else ultralytics.YOLO)(str(path))
            except Exception as error:  # a download, torch and Ultralytics each fail in their own way
                raise FairnessError(f"{model} cannot be loaded: {error}. Give the path of trained weights.") from error
            name, weights = path.name, base.file_digest(path) if path.is_file() else None
        elif getattr(model, "ckpt_path", None) or getattr(model, "ckpt", None) or isinstance(model.model, str | Path):
            self.model, name = model, Path(str(model.ckpt_path or model.model_name)).name
            weights = base.weights_digest(model.model) if hasattr(model.model, "state_dict") else None
        else:
            raise FairnessError(
                "This Ultralytics model was built from a .yaml, so its weights are random. Load a .pt file."
            )
        if self.model.task not in ("detect", "segment", "pose"):
            raise FairnessError(f"{name} is a {self.model.task} model. Use a detection, -seg or -pose model.")
        self.predictor = None
        # A model that the caller made keeps its own predictor, as the caller may use it again.
        if isinstance(model, str | Path) and path.suffix == ".pt" and type(self.model).__name__ == "YOLO":
            from fiftyone_fairness.models.yolo_batches import BatchPredictor

            self.predictor = BatchPredictor if self.model.task == "detect" else None
        self.names = dict(self.model.names)
        base.check_classes(settings.classes, list(self.names.values()), name)
        size = settings.image_size or self.model.overrides.get("imgsz") or 640
        self.size = int(max(size) if isinstance(size, list | tuple) else size)
        self.identity = {
            "model": name,
            "library": f"ultralytics {ultralytics.__version__}",
            "weights": weights,
            "classes": list(self.names.values()),
            "image_size": self.size,
        }

    def prepare(self, job: Job) -> _Input:
        """Shrink as Ultralytics would, but ahead of the model. Its masks then stay small too."""
        import cv2

        image, (width, height) = job.read(self.size if self.settings.reduced_decode else None)
        pixels, gain = np.asarray(image), min(self.size / max(width, height), 1.0)
        if gain < 1:
            target = (max(round(width * gain), 1), max(round(height * gain), 1))
            pixels = cv2.resize(pixels, target, interpolation=cv2.INTER_LINEAR)
        return _Input(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), width, height, gain)

    def predict(self, batch: Sequence[_Input]) -> list[list[Label]]:
        return base.by_shape(batch, lambda item: item.pixels.shape, self._run)

    def _run(self, batch: list[_Input]) -> list[list[Label]]:
        import torch

        wanted, threads = self.settings.classes, torch.get_num_threads()
        if self.model.predictor is None:
            # Ultralytics resets torch's thread count when it first sets a model up.
            self._call([np.zeros((32, 32, 3), dtype=np.uint8)], wanted)
            torch.set_num_threads(threads)
        results = self._call([item.pixels for item in batch], wanted)
        # Past its time limit, NMS gives up on the rest of a batch, whose people would then count as missed.
        if len(batch) > 1 and results[0].speed["postprocess"] * len(batch) > 1000 * _NMS_SECONDS:
            results = [
                r if len(r.boxes) else self._call([i.pixels], wanted)[0] for r, i in zip(results, batch, strict=True)
            ]
        return [self._labels(result, item) for result, item in zip(results, batch, strict=True)]

    def _call(self, pixels: list[np.ndarray], wanted: Sequence[str] | None) -> list[Any]:
        with base.precision(self.device, self.settings.half):
            return self.model.predict(
                pixels,
                predictor=self.predictor,
                conf=MIN_STORED_CONFIDENCE,
                imgsz=self.size,
                device=self.device,
                classes=None if wanted is None else [i for i, name in self.names.items() if name in wanted],
                retina_masks=True,
                verbose=False,
            )

    def _labels(self, result: Any, item: _Input) -> list[Label]:
        found = result.boxes.data
        found = found.astype(float) if isinstance(found, np.ndarray) else found.double().cpu().numpy()
        shown = np.array(item.pixels.shape[1::-1])
        corners = np.clip(found[:, :4] / np.tile(shown, 2), 0, 1)
        boxes = np.column_stack((corners[:, :2], corners[:, 2:] - corners[:, :2])).tolist()
        scored = zip(boxes, found[:, -2].tolist(), found[:, -1].tolist(), strict=True)
        labels = [Label(self.names[int(c)], tuple(box), confidence) for box, confidence, c in scored]
        if result.masks is not None:
            for label, pixels in zip(labels, result.masks.data.bool().cpu().numpy(), strict=True):
                label.mask = _mask(pixels, label.box, item)  # type: ignore[arg-type]
        if result.keypoints is not None and labels:
            points = result.keypoints.data.double().cpu().numpy()
            points[..., :2] *= np.array([item.width, item.height]) / shown
            for label, own in zip(labels, points, strict=True):
                label.fields["keypoints"] = np.column_stack((own, np.ones(len(own))))[:, :3].ravel().tolist()
        return labels


def _mask(pixels: np.ndarray, box: masks.Box, item: _Input) -> masks.Mask:
    """Crop a mask to its box. One from a shrunk photo is sampled finer, so that it lines up with the box exactly."""
    if item.gain == 1:
        return masks.from_pixels(pixels, box)
    height, width = pixels.shape
    x, y, w, h = box[0] * width, box[1] * height, box[2] * width, box[3] * height
    scale = min(1 / item.gain, 2.0)
    size, area = (max(round(w * scale), 1), max(round(h * scale), 1)), (x, y, min(x + w, width), min(y + h, height))
    crop = Image.fromarray(pixels.view(np.uint8) * np.uint8(255)).resize(size, Image.Resampling.BILINEAR, box=area)
    return masks.Mask(masks.encode(np.asarray(crop) > 127))


def import_ultralytics() -> Any:
    """Import Ultralytics so that it runs no pip, sends no usage events and unpickles no code from a weights file."""
    base.need("torch", "torch")
    for name, value in (("YOLO_AUTOINSTALL", "false"), ("YOLO_OFFLINE", "true"), ("ULTRALYTICS_SAFE_LOAD", "1")):
        os.environ.setdefault(name, value)
    threads = os.environ.get("OMP_NUM_THREADS")
    ultralytics = base.need("ultralytics", "ultralytics-opencv-headless")
    if threads is None:
        os.environ.pop("OMP_NUM_THREADS", None)
    return ultralytics


def _weights(model: str) -> Path:
    """The weights file. An official name that is not here yet is downloaded into the user's cache."""
    from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES

    path = Path(model).expanduser()
    if path.suffix in (".yaml", ".yml"):
        raise FairnessError(f"{model} describes a network, and would run with random weights. Give a trained .pt file.")
    if path.exists():
        return path
    name = path.name if path.suffix in SUFFIXES else f"{path.name}.pt"
    if len(path.parts) > 1:
        raise FairnessError(f"{path} does not exist. Check the path.")
    if name not in GITHUB_ASSETS_NAMES:
        raise no_such("weights file here or official Ultralytics model named", model, sorted(GITHUB_ASSETS_NAMES))
    return Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "fiftyone-fairness" / name
