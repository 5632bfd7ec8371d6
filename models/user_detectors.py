"""Detectors that are the user's own: a function of a picture, or a torch module in torchvision's convention."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE, Label
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.models import base, categories, torchvision_detectors, user_code
from fiftyone_fairness.models.base import DetectorSettings, Job, Model

_KEYS = ("boxes", "scores", "labels")
_CORNERS = "Give each box as its left, top, right and bottom in pixels."
# Boxes that all end within this many pixels of the corner are fractions of the image, which may overshoot it a little.
_LARGEST_FRACTION = 2


class _Photo(NamedTuple):
    path: str
    image: Image.Image


class _UsersDetector:
    """Gets each photo upright, in RGB and at its full size, and checks what comes back."""

    def __init__(self, model: Any, settings: DetectorSettings, image_size: int | None) -> None:
        self.model = model
        self.settings = settings
        classes = categories.distinct_names(settings.categories)
        self.identity = user_code.identity(
            model,
            classes=classes,
            categories=categories.as_recorded(settings.categories),
            image_size=image_size,
            half=False,
            reduced_decode=False,
        )
        if classes is not None:
            base.check_classes(settings.classes, classes, self.identity.model)

    def prepare(self, job: Job) -> _Photo:
        image, _ = job.read(None)
        return _Photo(job.path, image)

    def _source(self, photo: _Photo) -> str:
        return f"{self.identity.model}, on {photo.path},"


class FunctionDetector(_UsersDetector):
    device = "cpu"

    def __init__(self, function: Any, settings: DetectorSettings) -> None:
        super().__init__(function, settings, None)

    def predict(self, batch: Sequence[_Photo]) -> list[list[Label]]:
        results = []
        for photo in batch:
            size = photo.image.size
            with user_code.noting(f"{self.identity.model}, on {photo.path}"):
                output = self.model(photo.image)
            if photo.image.size != size:
                raise FairnessError(
                    f"{self._source(photo)} resizes the picture that it is given, so its boxes could be in either "
                    "size. Resize a copy, and give the boxes in the pixels of the original."
                )
            results.append(read_output(output, size, self.settings, self._source(photo)))
        return results


class ModuleDetector(_UsersDetector):
    def __init__(self, module: Any, settings: DetectorSettings) -> None:
        super().__init__(module, settings, torchvision_detectors.input_size(module, settings.image_size))
        self.device = user_code.place(module, settings.device)

    def predict(self, batch: Sequence[_Photo]) -> list[list[Label]]:
        with user_code.predicting(self.model), torchvision_detectors.adjusted(self.model, self.settings.image_size):
            return base.by_shape(batch, lambda photo: photo.image.size, self._run)

    def _run(self, batch: list[_Photo]) -> list[list[Label]]:
        import torch

        pictures = []
        for photo in batch:
            pixels = torch.from_numpy(np.array(photo.image)).permute(2, 0, 1).contiguous()
            pictures.append(user_code.as_input(pixels.float().div_(255), self.model, self.device))
        with user_code.noting(f"{self.identity.model}, on a list of 3 x H x W tensors from {batch[0].path} on"):
            outputs = self.model(pictures)
        # Under TorchScript, torchvision's detectors give their losses first.
        if isinstance(outputs, tuple) and len(outputs) == 2 and isinstance(outputs[1], list):
            outputs = outputs[1]
        if not isinstance(outputs, list | tuple) or len(outputs) != len(batch):
            raise FairnessError(
                f"{self.identity.model} must return a list with a dict for each image, as torchvision's detectors do. "
                "Wrap any other model in a function that takes a picture."
            )
        return [
            read_output(output, photo.image.size, self.settings, self._source(photo))
            for output, photo in zip(outputs, batch, strict=True)
        ]


def read_output(output: Any, size: tuple[int, int], settings: DetectorSettings, source: str) -> list[Label]:
    """The labels to store from one image's dict of boxes, scores and labels, and perhaps masks and keypoints.

    Args:
        size: the photo's width and height.
        source: the model and the photo, for messages.
    """
    arrays = _arrays(output, source)
    if not len(arrays["boxes"]):
        return []
    _check_numbers(arrays["boxes"], arrays["scores"], source)
    sure_enough = arrays["scores"] >= MIN_STORED_CONFIDENCE
    arrays = {key: values[sure_enough] for key, values in arrays.items()}
    _check_corners(arrays["boxes"], size, source)

    names = [_class_name(label, settings, source) for label in arrays["labels"].tolist()]
    labels = base.box_labels(arrays["boxes"] / np.tile(size, 2), arrays["scores"].astype(float), names)
    kept = []
    for row, label in enumerate(labels):
        if not settings.keeps(label.label):
            continue
        if "masks" in arrays:
            label.mask = _mask(arrays["masks"][row], label, size, source)
        if "keypoints" in arrays:
            label.fields["keypoints"] = _keypoints(arrays["keypoints"][row], source)
        kept.append(label)
    return kept


def _arrays(output: Any, source: str) -> dict[str, np.ndarray]:
    """The dict's values, each with a row for each box."""
    wanted = f"Return a dict of {listing(_KEYS)}, with empty lists if it finds nothing."
    if not isinstance(output, Mapping):
        raise FairnessError(f"{source} gives a {type(output).__name__}. {wanted}")
    missing = [key for key in _KEYS if output.get(key) is None]
    if missing:
        raise FairnessError(f"{source} gives no {listing(missing)}. {wanted}")
    arrays = {}
    for key in (*_KEYS, "masks", "keypoints"):
        if output.get(key) is not None:
            try:
                arrays[key] = user_code.as_array(output[key])
            except ValueError as error:
                raise FairnessError(f"{source} gives {key} of unequal lengths. {wanted}") from error
    shapes = {key: values.shape for key, values in arrays.items()}
    if any(not shape for shape in shapes.values()) or len({shape[0] for shape in shapes.values()}) > 1:
        given = listing(f"{key} of shape {shape}" for key, shape in shapes.items())
        raise FairnessError(f"{source} gives {given}. Each needs one entry for each box.")
    return arrays


def _check_numbers(corners: np.ndarray, scores: np.ndarray, source: str) -> None:
    if corners.shape[1:] != (4,) or corners.dtype.kind not in "iuf" or not np.isfinite(corners).all():
        raise FairnessError(
            f"{source} gives boxes that are not four numbers each: {listing(corners.tolist(), 2)}. {_CORNERS}"
        )
    if scores.ndim != 1 or scores.dtype.kind not in "iuf" or not ((scores >= 0) & (scores <= 1)).all():
        raise FairnessError(f"{source} gives the scores {listing(scores.tolist())}. Give one from 0 to 1 for each box.")


def _check_corners(corners: np.ndarray, size: tuple[int, int], source: str) -> None:
    """Refuse boxes that are in another layout or unit. They would miss everyone, and pass for a bad model."""
    backwards = (corners[:, 2:] < corners[:, :2]).any(axis=1)
    if backwards.any():
        raise FairnessError(
            f"{source} gives the box {corners[backwards][0].tolist()}, which ends before it begins. Are the last two "
            f"numbers its width and height? {_CORNERS}"
        )
    has_area = (corners[:, 2:] > corners[:, :2]).all(axis=1)
    if has_area.any() and corners.max() < _LARGEST_FRACTION < min(size):
        raise FairnessError(
            f"{source} gives boxes such as {corners[has_area][0].tolist()}, which look like fractions of the image. "
            f"{_CORNERS}"
        )


def _class_name(label: Any, settings: DetectorSettings, source: str) -> str:
    if isinstance(label, str):
        return label
    # Models that put everything into one array give their class numbers as floats.
    if isinstance(label, int | float) and float(label).is_integer():
        return categories.name_of(int(label), settings.categories, source)
    raise FairnessError(f"{source} gives the label {label!r}. Give a class's name or its whole number.")


def _mask(pixels: np.ndarray, label: Label, size: tuple[int, int], source: str) -> masks.Mask:
    width, height = size
    if pixels.shape not in ((height, width), (1, height, width)):
        raise FairnessError(f"{source} gives a mask of shape {pixels.shape}. Give the photo's: {(height, width)}.")
    assert label.box is not None
    return masks.from_pixels(pixels.reshape(height, width) > 0.5, label.box)


def _keypoints(points: np.ndarray, source: str) -> list[float]:
    """COCO's flat list of x, y and visibility."""
    if points.shape[1:] != (3,):
        raise FairnessError(f"{source} gives keypoints of shape {points.shape}. Give x, y and visibility for each.")
    return points.astype(float).ravel().tolist()


def _load(model: Any, settings: DetectorSettings) -> Model:
    if user_code.is_module(model):
        return ModuleDetector(model, settings)
    return FunctionDetector(model, settings)


BACK_END = user_code.back_end(_load)
