"""Classifiers that are the user's own: a function of a picture, or a torch module that gives a score for each class."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from PIL import Image
from scipy import special

from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError, shorten, warn
from fiftyone_fairness.models import base, categories, patches, timm_classifier, user_code
from fiftyone_fairness.models.base import ClassifierSettings, Job, Model

_USUAL_SIZE = 224
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], dtype=np.float32)
_IMAGENET_STD = np.array([0.229, 0.224, 0.225], dtype=np.float32)
# How far from 1 the sum of probabilities may be, after rounding in half precision.
_ROUNDING = 0.02
_CONFIDENCE_KEYS = ("confidence", "score")


class FunctionClassifier:
    device = "cpu"

    def __init__(self, function: Callable[[Image.Image], Any], settings: ClassifierSettings) -> None:
        self.function = function
        self.categories = settings.categories
        self.identity = user_code.identity(
            function,
            classes=categories.distinct_names(settings.categories),
            categories=categories.as_recorded(settings.categories),
            half=False,
            reduced_decode=False,
        )

    def prepare(self, job: Job) -> patches.Pictures:
        return patches.cut_out(job, lambda picture: (job.path, picture), None)

    def predict(self, batch: Sequence[patches.Pictures]) -> list[patches.Answer]:
        return patches.answer(batch, self._classify)

    def _classify(self, pictures: list[tuple[str, Image.Image]]) -> list[Label]:
        labels = []
        for path, picture in pictures:
            where = f"{self.identity.model}, on {path}"
            with user_code.noting(where):
                output = self.function(picture)
            labels.append(read_output(output, self.categories, f"{where},"))
        return labels


class ModuleClassifier:
    def __init__(self, module: Any, settings: ClassifierSettings) -> None:
        self.module = module
        self.settings = settings
        self.identity = user_code.identity(
            module,
            classes=categories.distinct_names(settings.categories),
            categories=categories.as_recorded(settings.categories),
            transform=None if settings.transform is None else user_code.transform_digest(settings.transform),
            reduced_decode=False,
        )
        if settings.categories is None:
            raise FairnessError(f"{self.identity.model} gives scores with no names. Pass them in order as categories.")
        self.transform = settings.transform or self._usual_transform()
        self.device = user_code.place(module, settings.device)

    def _usual_transform(self) -> Callable[[Image.Image], Any]:
        if hasattr(self.module, "pretrained_cfg"):
            return timm_classifier.transform_of(self.module)
        warn(
            f"{self.identity.model} is given pictures of {_USUAL_SIZE} x {_USUAL_SIZE} pixels, normalised as for "
            "ImageNet. If it was trained on anything else, its results will be wrong: pass transform=."
        )
        return _as_for_imagenet

    def prepare(self, job: Job) -> patches.Pictures:
        with user_code.noting(f"the transform, on {job.path}"):
            return patches.cut_out(job, self.transform, None)

    def predict(self, batch: Sequence[patches.Pictures]) -> list[patches.Answer]:
        with user_code.predicting(self.module):
            return patches.answer(batch, lambda pictures: base.by_shape(pictures, _shape_of, self._classify))

    def _classify(self, pictures: list[Any]) -> list[Label]:
        import torch

        name = self.identity.model
        inputs = user_code.as_input(torch.stack(pictures), self.module, self.device)
        where = f"{name}, on a tensor of shape {tuple(inputs.shape)}"
        with user_code.noting(where), base.precision(self.device, self.settings.half):
            outputs = self.module(inputs)
        # A model from transformers wraps its scores.
        scores = getattr(outputs, "logits", outputs)
        if not torch.is_tensor(scores) or scores.ndim not in (1, 2) or len(scores) != len(pictures):
            raise FairnessError(
                f"{name} must return a tensor with a row of class scores for each picture. Wrap any other model in a "
                "function that takes a picture."
            )
        rows = user_code.as_array(scores).reshape(len(pictures), -1)
        return [_of_scores(row, self.settings.categories, name) for row in rows]


def read_output(output: Any, names: Mapping[int, str] | None, source: str) -> Label:
    """The class in what a function returned: a class, a class with its confidence, or a score for each class."""
    if isinstance(output, Mapping):
        return _of_dict(output, names, source)
    if isinstance(output, tuple) and len(output) == 2 and _is_class(output[0]) and not _is_class(output[1]):
        return Label(_class_name(output[0], names, source), None, _confidence(output[1], source))
    if _is_class(output):
        return Label(_class_name(output, names, source))
    # A ranking, as a transformers pipeline gives it.
    if isinstance(output, list) and output and all(isinstance(entry, Mapping) for entry in output):
        return max((_of_dict(entry, names, source) for entry in output), key=lambda label: label.confidence or 0)
    try:
        scores = user_code.as_array(output).squeeze()
    except ValueError as error:
        raise _not_a_class(output, source) from error
    if scores.dtype.kind not in "iuf" or scores.ndim > 1:
        raise _not_a_class(output, source)
    return _of_scores(scores.reshape(-1), names, source)


def _of_dict(output: Mapping[Any, Any], names: Mapping[int, str] | None, source: str) -> Label:
    if "label" in output:
        confidences = [_confidence(output[key], source) for key in _CONFIDENCE_KEYS if output.get(key) is not None]
        return Label(_class_name(output["label"], names, source), None, confidences[0] if confidences else None)
    if not output:
        raise _not_a_class(output, source)
    confidence_by_class = {label: _confidence(score, source) for label, score in output.items()}
    best = max(confidence_by_class, key=lambda label: confidence_by_class[label])
    return Label(_class_name(best, names, source), None, confidence_by_class[best])


def _of_scores(scores: np.ndarray, names: Mapping[int, str] | None, source: str) -> Label:
    """Scores that add up to 1 are probabilities, and any others are logits. The class is the same either way."""
    classes = categories.of_outputs(len(scores), names, source)
    scores = scores.astype(float)
    if np.isnan(scores).any() or not np.isfinite(scores.max()):
        raise FairnessError(f"{source} gives scores that are not numbers. Check its weights and its input.")
    are_probabilities = scores.min() >= 0 and scores.max() <= 1 and abs(scores.sum() - 1) <= _ROUNDING
    probabilities = scores if are_probabilities else special.softmax(scores)
    return Label(classes[int(scores.argmax())], None, float(probabilities.max()))


def _plain(value: Any) -> Any:
    """A tensor or an array of one value, as that value."""
    if hasattr(value, "item") and np.prod(getattr(value, "shape", ())) == 1:
        return value.item()
    return value


def _is_class(value: Any) -> bool:
    return isinstance(_plain(value), str | Integral)


def _class_name(label: Any, names: Mapping[int, str] | None, source: str) -> str:
    label = _plain(label)
    if not _is_class(label) or label == "":
        raise _not_a_class(label, source)
    if isinstance(label, str):
        return label
    if isinstance(label, bool) and names is None:
        return str(label)
    return categories.name_of(int(label), names, source)


def _confidence(score: Any, source: str) -> float:
    score = _plain(score)
    if not isinstance(score, Real) or not 0 <= float(score) <= 1:
        raise FairnessError(f"{source} gives the confidence {shorten(repr(score))}. Give a number from 0 to 1.")
    return float(score)


def _not_a_class(output: Any, source: str) -> FairnessError:
    return FairnessError(
        f"{source} gives {shorten(repr(output))}. Return a class, a class and its confidence, or a score for "
        "each class."
    )


def _as_for_imagenet(picture: Image.Image) -> Any:
    import torch

    square = picture.resize((_USUAL_SIZE, _USUAL_SIZE), Image.Resampling.BILINEAR)
    pixels = (np.asarray(square, dtype=np.float32) / 255 - _IMAGENET_MEAN) / _IMAGENET_STD
    return torch.from_numpy(pixels).permute(2, 0, 1)


def _shape_of(picture: Any) -> tuple[int, ...]:
    import torch

    if not torch.is_tensor(picture):
        raise FairnessError(f"The transform gives a {type(picture).__name__}. It must turn a picture into a tensor.")
    return tuple(picture.shape)


def _load(model: Any, settings: ClassifierSettings) -> Model:
    if user_code.is_module(model):
        return ModuleClassifier(model, settings)
    return FunctionClassifier(model, settings)


BACK_END = user_code.back_end(_load)
