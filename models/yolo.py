"""Ultralytics models: boxes, masks from -seg models, and keypoints from -pose models."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE, Label
from fiftyone_fairness.errors import FairnessError, no_such, warn
from fiftyone_fairness.models import base
from fiftyone_fairness.models.base import BackEnd, DetectorSettings, Job

SUFFIXES = (".pt", ".onnx", ".engine", ".torchscript", ".yaml", ".yml")
_NMS_SECONDS = 2.0
# Earlier versions unpickle any code in a weights file, or take another GPU than the one that was chosen.
_LEAST_VERSION = "8.4.95"
_SECONDS_BEFORE_RETRIES = (1, 3, 9)


class _Input(NamedTuple):
    """A red, a green and a blue plane, no larger than the network needs, and the size of the photo that they show.

    `gain` is the factor by which the photo was shrunk, and 1 if it was not.
    """

    planes: np.ndarray
    width: int
    height: int
    gain: float

    @property
    def pixels(self) -> np.ndarray:
        """The same memory as Ultralytics takes it: rows, columns, and blue first."""
        return self.planes[::-1].transpose(1, 2, 0)


class YoloDetector:
    def __init__(self, model: Any, settings: DetectorSettings) -> None:
        ultralytics = import_ultralytics()
        self.device = base.choose_device(settings.device)
        self.settings = settings
        self.half = base.detects_in_half(self.device, settings.half)
        # None is Ultralytics' own. A model that the caller made keeps that, as the caller may use it again.
        self.predictor = None
        if isinstance(model, str):
            path = _weights(model)
            self.model = _load(ultralytics, path)
            self.predictor = _batch_predictor(self.model, path)
            name = path.name
            weights = base.file_digest(path) if path.is_file() else None
        else:
            _require_trained(model)
            self.model = model
            name = Path(str(model.ckpt_path or model.model_name)).name
            weights = base.weights_digest(model.model) if hasattr(model.model, "state_dict") else None
        if self.model.task not in ("detect", "segment", "pose"):
            raise FairnessError(f"{name} is a {self.model.task} model. Use a detection, -seg or -pose model.")
        if _is_exported(self.model):
            self.size = self._set_up_export(name)
        else:
            self.size = settings.image_size or _longer_side(self.model.overrides.get("imgsz") or 640)
        self.names = dict(self.model.names)
        base.check_classes(settings.classes, list(self.names.values()), name)
        self.identity = Provenance(
            name,
            library=f"{FILES.library} {ultralytics.__version__}",
            weights=weights,
            classes=tuple(self.names.values()),
            image_size=self.size,
            half=self.half,
        )

    def _set_up_export(self, name: str) -> int:
        """Open an exported model, which Ultralytics puts off until its first use, and return its input size."""
        try:
            self._warm_up()
        except Exception as error:  # each format's runtime fails in its own way
            raise _cannot_load(name, error) from error
        export = self.model.predictor.model
        exported_size = getattr(export, "imgsz", None)
        if exported_size is None:
            return self.settings.image_size or 640
        if getattr(export, "dynamic", False):
            return self.settings.image_size or _longer_side(exported_size)
        size = _longer_side(exported_size)
        if self.settings.image_size not in (None, size):
            warn(f"image_size has no effect on {name}, which was exported for {size} pixels.")
        return size

    def _warm_up(self) -> None:
        """Ultralytics resets torch's thread count when it first sets a model up, so do that now and put it back."""
        import torch

        threads = torch.get_num_threads()
        blank = np.zeros((32, 32, 3), dtype=np.uint8)
        size = {} if _is_exported(self.model) else {"imgsz": self.size}
        self.model.predict([blank], predictor=self.predictor, device=self.device, verbose=False, **size)
        torch.set_num_threads(threads)

    @property
    def portable_prepare(self) -> Callable[[Job], _Input]:
        return partial(_shrunk, size=self.size, reduced_decode=self.settings.reduced_decode)

    def prepare(self, job: Job) -> _Input:
        return self.portable_prepare(job)

    def predict(self, batch: Sequence[_Input]) -> list[list[Label]]:
        return base.by_shape(batch, lambda item: item.pixels.shape, self._run)

    def _run(self, batch: list[_Input]) -> list[list[Label]]:
        if self.model.predictor is None:
            self._warm_up()
        results = self._call([item.pixels for item in batch])
        # Past its time limit, NMS gives up on the rest of a batch, whose people would then count as missed.
        nms_seconds = results[0].speed["postprocess"] * len(batch) / 1000
        if len(batch) > 1 and nms_seconds > _NMS_SECONDS:
            for position, item in enumerate(batch):
                if not len(results[position].boxes):
                    results[position] = self._call([item.pixels])[0]
        return [self._labels(result, item) for result, item in zip(results, batch, strict=True)]

    def _call(self, pixels: list[np.ndarray]) -> list[Any]:
        wanted = self.settings.classes
        with base.precision(self.device, self.half):
            return self.model.predict(
                pixels,
                predictor=self.predictor,
                conf=MIN_STORED_CONFIDENCE,
                imgsz=self.size,
                device=self.device,
                classes=None if wanted is None else [number for number, name in self.names.items() if name in wanted],
                retina_masks=True,
                verbose=False,
            )

    def _labels(self, result: Any, item: _Input) -> list[Label]:
        # A row holds the corners in pixels first, and the confidence and the class last.
        rows = result.boxes.data
        rows = rows.astype(float) if isinstance(rows, np.ndarray) else rows.cpu().double().numpy()
        shown_height, shown_width = item.pixels.shape[:2]
        shown_size = np.array([shown_width, shown_height])
        corners = np.clip(rows[:, :4] / np.tile(shown_size, 2), 0, 1)
        boxes = np.column_stack((corners[:, :2], corners[:, 2:] - corners[:, :2])).tolist()
        scored = zip(boxes, rows[:, -2].tolist(), rows[:, -1].tolist(), strict=True)
        labels = [Label(self.names[int(number)], tuple(box), confidence) for box, confidence, number in scored]
        if result.masks is not None:
            for label, box, pixels in zip(labels, boxes, result.masks.data.bool().cpu().numpy(), strict=True):
                label.mask = _mask(pixels, tuple(box), item)
        if result.keypoints is not None and labels:
            poses = result.keypoints.data.cpu().double().numpy()
            poses[..., :2] *= np.array([item.width, item.height]) / shown_size
            for label, points in zip(labels, poses, strict=True):
                # COCO's flat list of x, y and visibility. A model that gives no visibility gets 1.
                label.fields["keypoints"] = np.column_stack((points, np.ones(len(points))))[:, :3].ravel().tolist()
        return labels


def _shrunk(job: Job, size: int, reduced_decode: bool) -> _Input:
    """Shrink as Ultralytics would, but ahead of the model. Its masks then stay small too."""
    import cv2

    image, (width, height) = job.read(size if reduced_decode else None)
    pixels = np.asarray(image)
    gain = min(size / max(width, height), 1.0)
    if gain < 1:
        target = (max(round(width * gain), 1), max(round(height * gain), 1))
        pixels = cv2.resize(pixels, target, interpolation=cv2.INTER_LINEAR)
    planes = np.empty((3, *pixels.shape[:2]), np.uint8)
    cv2.split(pixels, list(planes))
    return _Input(planes, width, height, gain)


def _mask(pixels: np.ndarray, box: masks.Box, item: _Input) -> masks.Mask:
    """Crop a mask to its box. One from a shrunk photo is sampled finer, so that it lines up with the box exactly."""
    if item.gain == 1:
        return masks.from_pixels(pixels, box)
    height, width = pixels.shape
    x, y, w, h = box[0] * width, box[1] * height, box[2] * width, box[3] * height
    scale = min(1 / item.gain, 2.0)
    size = (max(round(w * scale), 1), max(round(h * scale), 1))
    area = (x, y, min(x + w, width), min(y + h, height))
    crop = Image.fromarray(pixels.view(np.uint8) * np.uint8(255)).resize(size, Image.Resampling.BILINEAR, box=area)
    return masks.Mask(masks.encode(np.asarray(crop) > 127))


def _load(ultralytics: Any, path: Path) -> Any:
    model_class = ultralytics.RTDETR if "rtdetr" in path.name.lower() else ultralytics.YOLO
    try:
        return model_class(str(path))
    except Exception as error:  # torch and Ultralytics each fail in their own way
        raise _cannot_load(str(path), error) from error


def _cannot_load(name: str, error: Exception) -> FairnessError:
    return FairnessError(
        f"{name} cannot be loaded as an Ultralytics model: {base.first_line(error)} Give the path of trained weights. "
        "For a PyTorch model of your own, give the module itself."
    )


def _is_exported(model: Any) -> bool:
    return isinstance(model.model, str | Path)


def _longer_side(size: int | Sequence[int]) -> int:
    return int(max(size) if isinstance(size, Sequence) else size)


def _batch_predictor(model: Any, path: Path) -> Any:
    """The quicker predictor, for the models that it serves: plain YOLO detectors in PyTorch's format."""
    if path.suffix != ".pt" or type(model).__name__ != "YOLO" or model.task != "detect":
        return None
    from fiftyone_fairness.models.yolo_batches import BatchPredictor

    return BatchPredictor


def _require_trained(model: Any) -> None:
    from_checkpoint = getattr(model, "ckpt_path", None) or getattr(model, "ckpt", None)
    if not from_checkpoint and not _is_exported(model):
        raise FairnessError("This Ultralytics model was built from a .yaml, so it has random weights. Load a .pt file.")


def import_ultralytics() -> Any:
    """Import Ultralytics so that it runs no pip, sends no usage events and unpickles no code from a weights file."""
    base.need("torch", "torch")
    for name, value in (("YOLO_AUTOINSTALL", "false"), ("YOLO_OFFLINE", "true"), ("ULTRALYTICS_SAFE_LOAD", "1")):
        os.environ.setdefault(name, value)
    # Importing it sets OMP_NUM_THREADS to 1, which would slow every process that this one starts.
    threads = os.environ.get("OMP_NUM_THREADS")
    ultralytics = base.need("ultralytics", "ultralytics-opencv-headless")
    if threads is None:
        os.environ.pop("OMP_NUM_THREADS", None)
    if not ultralytics.utils.checks.check_version(ultralytics.__version__, f">={_LEAST_VERSION}"):
        warn(
            f"Ultralytics {ultralytics.__version__} may run code from a weights file, and may take the wrong GPU. "
            f"Upgrade it to {_LEAST_VERSION} or later."
        )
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
    cached = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "fiftyone-fairness" / name
    if not cached.exists():
        _download(cached)
    return cached


def _download(path: Path) -> None:
    """Ultralytics makes only one attempt in its offline mode, which we need to keep its usage events off."""
    from ultralytics.utils.downloads import attempt_download_asset

    pauses = list(_SECONDS_BEFORE_RETRIES)
    while True:
        try:
            attempt_download_asset(path)
            return
        except ConnectionError as error:
            if not pauses:
                raise FairnessError(
                    f"{path.name} cannot be downloaded: {base.first_line(error.__cause__ or error)} Check the "
                    f"connection, or put the file into {path.parent}."
                ) from error
            time.sleep(pauses.pop(0))


def _is_file(model: object) -> bool:
    return isinstance(model, str) and (model.endswith(SUFFIXES) or Path(model).expanduser().exists())


def _absolute(model: str) -> str:
    path = Path(model).expanduser()
    return str(path.absolute()) if path.exists() else model


def _is_name_or_object(model: object) -> bool:
    if isinstance(model, str):
        return model.lower().startswith(("yolo", "rtdetr"))
    return any(kind.__module__.startswith("ultralytics.engine") for kind in type(model).__mro__)


NAMES_AND_OBJECTS = BackEnd(
    library="ultralytics", takes="an Ultralytics name or model", recognises=_is_name_or_object, load=YoloDetector
)
FILES = replace(NAMES_AND_OBJECTS, takes="a file of Ultralytics weights", recognises=_is_file, locate=_absolute)
