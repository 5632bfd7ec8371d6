"""Making outside detections fit the dataset. A numbering or convention that does not fit is named, never scored."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.records import PERSON, Label, StoredImage
from fiftyone_fairness.core.values import natural_key
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.loaders import coco_parts
from fiftyone_fairness.loaders.boxes import FORMATS
from fiftyone_fairness.loaders.coco_parts import key
from fiftyone_fairness.loaders.fit_check import FitCheck, box_fit
from fiftyone_fairness.loaders.results import Results, is_class_number

Categories = Mapping[Any, str] | Sequence[str]
"""Class names by number; a list counts from 0."""

# Some pose models add up several confidences, to a score of about 3. Percentages run well past this.
_HIGHEST_POSE_SCORE = 10
# How many times better one reading of the image ids must fit than the other.
_CLEARLY_BETTER = 1.5


@dataclass(frozen=True)
class Fitted:
    """Detections as they are meant, with an entry for each of the source's.

    Attributes:
        boxes: relative.
        shaped: by entry, the labels of those that have a mask or a pose.
        classes: those that the source can name.
    """

    images: Ints
    labels: list[str]
    boxes: Floats
    scores: Floats
    shaped: dict[int, Label]
    classes: list[str]


def to_labels(
    results: Results,
    images: Sequence[StoredImage],
    numbering: Mapping[str, str],
    categories: Categories | None,
    check: bool,
) -> tuple[list[list[Label]], list[str]]:
    """The detections of each image, and the classes that the source can name. See `to_columns`."""
    fitted = to_columns(results, images, numbering, categories, check)
    labels: list[list[Label]] = [[] for _ in images]
    entries = zip(fitted.images.tolist(), fitted.labels, fitted.boxes.tolist(), fitted.scores.tolist(), strict=True)
    for entry, (image, name, box, score) in enumerate(entries):
        label = fitted.shaped.get(entry) or Label(name, tuple(box), score)
        if entry in results.tracks:
            label.fields["index"] = results.tracks[entry]  # where FiftyOne keeps a track's id
        labels[image].append(label)
    return labels, fitted.classes


def to_columns(
    results: Results,
    images: Sequence[StoredImage],
    numbering: Mapping[str, str],
    categories: Categories | None,
    check: bool,
) -> Fitted:
    """Settle the detections' images, classes, scores and boxes.

    Args:
        numbering: the dataset's COCO categories, if it has any.
        check: whether to compare the detections with the people, to catch a convention that does not fit.
    """
    if not len(results.images):
        warn(f"{results.boxes.source} holds no detections, so everyone counts as missed.")
    sizes = np.column_stack(([image.width or np.nan for image in images], [image.height or np.nan for image in images]))
    results = _on_the_right_images(results, images, sizes, check)
    if categories is None and _counts_as_the_labels_do(results, images, numbering):
        warn(
            f"{results.boxes.source} numbers its classes without naming them, so they are read as the labels number "
            f"them: {listing(f'{number} ({name})' for number, name in numbering.items())}. If not, pass categories=."
        )
        results = replace(results, names=dict(numbering))
    names = _class_names(results, numbering, categories)
    labels = list(map(names.__getitem__, results.categories))
    scores = _scores(results)
    boxes = _relative_boxes(results, sizes)

    shaped = {}
    without_box = np.flatnonzero(np.isnan(boxes[:, 0])).tolist()
    for entry in sorted({*without_box, *results.shapes, *results.keypoints}):
        box = boxes[entry].tolist()
        label = Label(labels[entry], None if math.isnan(box[0]) else tuple(box), float(scores[entry]))
        _add_shapes(label, results, entry, images[results.images[entry]])
        boxes[entry] = label.box
        shaped[entry] = label
    if check:
        FitCheck(results, images, sizes, boxes, names).run(stated_classes=categories is not None)
    return Fitted(results.images, labels, boxes, scores, shaped, sorted(set(names.values())))


def _on_the_right_images(results: Results, images: Sequence[StoredImage], sizes: Floats, check: bool) -> Results:
    """Where the image ids can be read both as COCO ids and as file names, let the boxes decide."""
    if results.images_by_stem is None:
        return results
    raw = results.boxes

    def fit_on(positions: Ints) -> float:
        # The boxes' format may be unknown too. If it is not the expected one, a later step says so.
        formats = [raw.format] if raw.format else list(FORMATS)
        return max(box_fit(images, positions, raw.read_as(box_format, sizes[positions])) for box_format in formats)

    as_ids = fit_on(results.images)
    as_stems = fit_on(results.images_by_stem)
    problem = f"{raw.source}: its image ids could be the labels' COCO ids or the photos' file names"
    if as_stems > _CLEARLY_BETTER * as_ids:
        warn(f"{problem}. They are read as file names, as the boxes then fit the people.")
        return replace(results, images=results.images_by_stem)
    if as_ids > _CLEARLY_BETTER * as_stems:
        warn(f"{problem}. They are read as COCO ids, as the boxes then fit the people.")
    elif check:
        raise FairnessError(
            f"{problem}, and the boxes do not settle which. Give each entry its whole file name, or pass check=False "
            "to read them as COCO ids."
        )
    return results


def _relative_boxes(results: Results, sizes: Floats) -> Floats:
    """Each entry's box; NaN where it has only a mask or a pose."""
    has_box = np.flatnonzero(~np.isnan(results.boxes.numbers).any(axis=1))
    boxes = np.full((len(results.images), 4), np.nan)
    boxes[has_box] = results.boxes.take(has_box).resolve(sizes[results.images[has_box]])
    return boxes


def _counts_as_the_labels_do(results: Results, images: Sequence[StoredImage], numbering: Mapping[str, str]) -> bool:
    """Whether YOLO text seems to come from a model of the labels' own classes, and not from one of COCO's."""
    if not results.from_yolo_text or results.names or "0" not in numbering:
        return False
    used = set(results.categories)
    if used <= {"0"} or not used <= set(numbering):
        return False
    # Roboflow's COCO files keep the number 0 for a heading that no label has, and its YOLO files do not.
    return any(label.label == numbering["0"] for image in images for label in image.people)


def _class_names(results: Results, numbering: Mapping[str, str], stated: Categories | None) -> dict[str, str]:
    """A name for each category in the results, and for any other that is known."""
    source = results.boxes.source
    used = sorted(set(results.categories), key=natural_key)
    numbers = [category for category in used if is_class_number(category)]
    if stated is not None:
        names = _stated_names(stated)
    elif results.names or not numbers:
        names = dict(results.names)
    elif numbering and not results.from_yolo_text:
        _check_numbering(numbers, numbering, source)
        names = dict(numbering)
    else:
        # YOLO counts COCO's classes from 0, and COCO's results count them from 1. Both start with the person.
        first = "0" if results.from_yolo_text or "0" in numbers else "1"
        names = {first: PERSON}
        warn(
            f"{source} numbers its classes without naming them, so {first} is read as 'person'. "
            "If not, pass categories=."
        )

    unnamed = [number for number in numbers if number not in names]
    if unnamed and len(names) > 1:
        warn(f"{source}: the category ids {listing(unnamed)} have no name, and become 'class {unnamed[0]}' and so on.")
    for category in used:
        names.setdefault(category, f"class {category}" if is_class_number(category) else category)
    return names


def _stated_names(stated: Categories) -> dict[str, str]:
    numbered = stated.items() if isinstance(stated, Mapping) else enumerate(stated)
    return {key(number): str(name) for number, name in numbered}


def _check_numbering(numbers: list[str], numbering: Mapping[str, str], source: str) -> None:
    starts_lower = "0" in numbers and "0" not in numbering
    if starts_lower or set(numbers).isdisjoint(numbering):
        labelled = listing(f"{number} ({name})" for number, name in numbering.items())
        raise FairnessError(
            f"{source} has the category ids {listing(numbers)}, but the labels have {labelled}, so they count classes "
            f"differently. Say which is which, as in categories={{{numbers[0]}: 'person'}}."
        )


def _scores(results: Results) -> Floats:
    scores = results.scores
    source = results.boxes.source
    if results.keypoints and scores.min() >= 0 and 1 < scores.max() <= _HIGHEST_POSE_SCORE:
        warn(
            f"{source}: the scores run up to {scores.max():g}, as those of some pose models do. They are kept as they "
            "are, so give min_confidence on that scale."
        )
        return scores
    return checked_scores(scores, source, results.boxes.where)


def checked_scores(scores: Floats, source: str, where: Callable[[int], str]) -> Floats:
    """Scores between 0 and 1. They are read as percentages only where they plainly are."""
    if not len(scores):
        return scores
    if scores.min() >= 0 and np.median(scores) > 1 and _HIGHEST_POSE_SCORE < scores.max() <= 100:
        warn(f"{source}: the scores run up to {scores.max():g}, so they are read as percentages.")
        return scores / 100
    out_of_range = (scores < 0) | (scores > 1)
    if out_of_range.any():
        row = int(np.argmax(out_of_range))
        raise FairnessError(f"{where(row)}: the score is {scores[row]:g}. Scale scores to between 0 and 1.")
    return scores


def _add_shapes(label: Label, results: Results, entry: int, image: StoredImage) -> None:
    """Give a label its mask and its pose, and from them a box if it has none."""
    where = f"{results.boxes.where(entry)} ({Path(image.path).name})"
    if not image.width or not image.height:
        raise FairnessError(f"{where}: the image's size is unknown. Add the image file.")
    size = (image.width, image.height)

    shape = results.shapes.get(entry)
    if shape is not None and results.from_yolo_text:
        shape = [(np.reshape(polygon, (-1, 2)) * size).ravel().tolist() for polygon in shape]
    runs = coco_parts.read_mask(shape, *size, where)
    if runs is not None:
        label.box, label.mask = masks.from_runs(runs, label.box, *size)

    if entry in results.keypoints:
        points = np.array(results.keypoints[entry]).reshape(-1, 3)
        if results.from_yolo_text and results.boxes.relative:
            points[:, :2] *= size
        label.fields["keypoints"] = points.ravel().tolist()
        label.box = label.box or _bounds(points[:, :2] / size)
    if label.box is None:
        raise FairnessError(f"{where} has neither a bbox nor a segmentation. Add one, or delete it.")


def _bounds(points: Floats) -> masks.Box:
    left, top = points.min(axis=0).tolist()
    width, height = np.ptp(points, axis=0).tolist()
    return left, top, width, height
