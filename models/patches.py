"""What all classifiers share: cutting people out of a photo, and handing each of them their class."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PIL import Image

from fiftyone_fairness.core import images, masks
from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models.base import Job

_WHOLE_IMAGE = (0.0, 0.0, 1.0, 1.0)
_MOST_PICTURES = 256

Answer = list[Label | None] | Label | None
"""The class of each person in an image, or that of the whole image."""


class Pictures(NamedTuple):
    """A model's input for a whole image, or for each person in it. A person whose box lies outside it has None."""

    inputs: list[Any]
    of_people: bool


def cut_out(job: Job, preprocess: Callable[[Image.Image], Any], least_pixels: int | None) -> Pictures:
    """Read a job's pictures. With `least_pixels`, a JPEG may decode smaller while each keeps that many each way."""
    boxes = [_WHOLE_IMAGE] if job.people is None else [box for _, box in job.people]
    if least_pixels is not None and job.alteration is None:
        smallest = (min(box[2] for box in boxes), min(box[3] for box in boxes))
        image = images.read_detailed(job.path, least_pixels, smallest)
    else:
        image, _ = job.read(None)
    crops = [image] if job.people is None else [crop(image, box) for box in boxes]
    inputs = [None if picture is None else preprocess(picture) for picture in crops]
    return Pictures(inputs, of_people=job.people is not None)


def answer(batch: Sequence[Pictures], classify: Callable[[list[Any]], list[Label]]) -> list[Answer]:
    """Classify all the pictures of a batch together, and sort the classes back by image."""
    inputs = [picture for item in batch for picture in item.inputs if picture is not None]
    classes: list[Label] = []
    for start in range(0, len(inputs), _MOST_PICTURES):
        classes += classify(inputs[start : start + _MOST_PICTURES])
    in_order = iter(classes)
    answers: list[Answer] = []
    for item in batch:
        labels = [None if picture is None else next(in_order) for picture in item.inputs]
        answers.append(labels if item.of_people else labels[0])
    return answers


def best_classes(logits: Any, names: Sequence[str]) -> list[Label]:
    """The top class of each row of a tensor, with its softmax as the confidence."""
    confidences, numbers = logits.float().softmax(dim=1).max(dim=1)
    if confidences.isnan().any():
        raise FairnessError("The model's scores are not numbers. Check its weights, or run it without half.")
    scored = zip(numbers.tolist(), confidences.tolist(), strict=True)
    return [Label(names[number], None, confidence) for number, confidence in scored]


def crop(image: Image.Image, box: masks.Box) -> Image.Image | None:
    left, top, right, bottom = masks.window(box, image.width, image.height)
    left, right = max(left, 0), min(right, image.width)
    top, bottom = max(top, 0), min(bottom, image.height)
    if right <= left or bottom <= top:
        return None
    return image.crop((left, top, right, bottom))
