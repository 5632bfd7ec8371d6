"""Making outside detections fit the dataset. A numbering or convention that does not fit is named, never scored."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.boxes import Floats, Ints, box_overlap, ranges
from fiftyone_fairness.core.records import PERSON, Label, StoredImage
from fiftyone_fairness.core.values import fold, natural_key
from fiftyone_fairness.errors import FairnessError, listing, tell
from fiftyone_fairness.loaders import coco_parts
from fiftyone_fairness.loaders.boxes import FORMATS
from fiftyone_fairness.loaders.coco_parts import key
from fiftyone_fairness.loaders.results import Results

Categories = Mapping[Any, str] | Sequence[str]
"""Class names by number; a list counts from 0."""

_SAMPLE = 2_000


def to_labels(
    results: Results,
    images: Sequence[StoredImage],
    numbering: Mapping[str, str],
    categories: Categories | None,
    check: bool,
) -> tuple[list[list[Label]], list[str]]:
    """The detections of each image, and the classes that the source can name.

    Args:
        numbering: the dataset's own COCO categories, if it has any.
        check: whether to compare the detections with the people, to catch a convention that does not fit.
    """
    source = results.boxes.source
    sizes = np.array([(image.width or np.nan, image.height or np.nan) for image in images], dtype=float).reshape(-1, 2)
    if not len(results.images):
        tell(f"{source} holds no detections, so everyone counts as missed.")
    names = _names(results, numbering, categories)
    scores = checked_scores(results.scores, source, results.boxes.where)
    boxed = np.flatnonzero(~np.isnan(results.boxes.numbers).any(axis=1))
    boxes = np.full((len(scores), 4), np.nan)
    boxes[boxed] = results.boxes.take(boxed).resolve(sizes[results.images[boxed]])

    found: list[list[Label]] = [[] for _ in images]
    columns = zip(results.images.tolist(), results.categories, boxes.tolist(), scores.tolist(), strict=True)
    for i, (image, category, box, score) in enumerate(columns):
        label = Label(names[category], None if box[0] != box[0] else tuple(box), score)
        if label.box is None or i in results.shapes or i in results.keypoints:
            _add_shapes(label, results, i, images[image])
            boxes[i] = label.box
        found[image].append(label)
    if check:
        _Check(results, images, sizes, boxes, names).run(stated_classes=categories is not None)
    return found, sorted(set(names.values()))


def _names(results: Results, numbering: Mapping[str, str], stated: Categories | None) -> dict[str, str]:
    """A name for each category in the results."""
    source, used = results.boxes.source, sorted(set(results.categories), key=natural_key)
    numbers = [category for category in used if category.lstrip("-").isdigit()]
    if stated is not None:
        known = {
            key(i): str(name) for i, name in (stated.items() if isinstance(stated, Mapping) else enumerate(stated))
        }
    elif results.names or not numbers:
        known = results.names
    elif numbering and results.first_class is None:
        known = dict(numbering)
        if ("0" in numbers and "0" not in known) or not set(numbers) & set(known):
            raise FairnessError(
                f"{source} has the category ids {listing(numbers)}, but the labels have "
                f"{listing(f'{i} ({name})' for i, name in known.items())}, so they count classes differently. "
                f"Say which is which, as in categories={{{numbers[0]}: 'person'}}."
            )
    else:
        # YOLO counts COCO's classes from 0 and COCO's own results from 1. Both start with the person.
        first = str(results.first_class if results.first_class is not None else 0 if "0" in numbers else 1)
        known = {first: PERSON}
        tell(
            f"{source} numbers its classes without naming them, so {first} is read as 'person'. "
            "If not, pass categories=."
        )
    unnamed = [category for category in numbers if category not in known]
    if unnamed and len(known) > 1:
        tell(f"{source}: the category ids {listing(unnamed)} have no name, and become 'class {unnamed[0]}' and so on.")
    return known | {c: f"class {c}" if c in numbers else c for c in used if c not in known}


def checked_scores(scores: Floats, source: str, where: Callable[[int], str]) -> Floats:
    if len(scores) and scores.min() >= 0 and 1 < np.median(scores) <= scores.max() <= 100:
        tell(f"{source}: the scores run up to {scores.max():g}, so they are read as percentages.")
        return scores / 100
    for row in np.flatnonzero((scores < 0) | (scores > 1))[:1]:
        raise FairnessError(f"{where(row)}: the score is {scores[row]:g}. Scale scores to between 0 and 1.")
    return scores


def _add_shapes(label: Label, results: Results, i: int, image: StoredImage) -> None:
    where = f"{results.boxes.where(i)} ({Path(image.path).name})"
    if not image.width or not image.height:
        raise FairnessError(f"{where}: the image's size is unknown. Add the image file.")
    shape = results.shapes.get(i)
    if shape is not None and results.first_class is not None:
        shape = [(np.reshape(polygon, (-1, 2)) * (image.width, image.height)).ravel().tolist() for polygon in shape]
    runs = coco_parts.read_mask(shape, image.width, image.height, where)
    if runs is not None:
        label.box, label.mask = masks.from_runs(runs, label.box, image.width, image.height)
    if i in results.keypoints:
        label.fields["keypoints"] = results.keypoints[i]
        points = np.reshape(results.keypoints[i], (-1, 3))[:, :2] / (image.width, image.height)
        label.box = label.box or (*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist())
    if label.box is None:
        raise FairnessError(f"{where} has neither a bbox nor a segmentation. Add one, or delete it.")


class _Check:
    """Counts the labelled people that detections cover at IoU 0.5, as they stand and under other readings."""

    def __init__(
        self, results: Results, images: Sequence[StoredImage], sizes: Floats, boxes: Floats, names: dict[str, str]
    ) -> None:
        self.results, self.sizes, self.boxes, self.names = results, sizes, boxes, names
        chosen = np.unique(results.images)[:_SAMPLE].tolist()
        labels = [(i, person) for i in chosen for person in images[i].people if person.box is not None]
        persons = [(i, person) for i, person in labels if fold(person.label) == PERSON]
        self.own_classes = {fold(person.label) for _, person in persons or labels} | {PERSON}
        self.person_images = np.array([i for i, _ in persons or labels], dtype=np.intp)
        self.person_boxes = np.array([person.box for _, person in persons or labels], dtype=float).reshape(-1, 4)
        self.categories = np.array(results.categories, dtype=object)
        self.sampled = np.isin(results.images, chosen)

    def covered(self, rows: np.ndarray, boxes: Floats, images: Ints | None = None) -> int:
        at = np.flatnonzero(rows & self.sampled)
        own = (self.results.images if images is None else images)[at]
        starts = np.searchsorted(self.person_images, own)
        counts = np.searchsorted(self.person_images, own, side="right") - starts
        person = ranges(starts, counts)
        return len(np.unique(person[box_overlap(self.person_boxes, boxes)(person, np.repeat(at, counts)) >= 0.5]))

    def run(self, *, stated_classes: bool) -> None:
        raw, n = self.results.boxes, len(self.person_images)
        counting = np.isin(self.categories, [c for c, name in self.names.items() if fold(name) in self.own_classes])
        hits = self.covered(counting, self.boxes)
        if n == 0 or hits > 0.4 * n:
            return

        def much_better(other: int) -> bool:
            return other >= max(3 * hits, 0.4 * n, 3)

        escape = "If the model really is this poor, pass check=False."
        for category in sorted(set(self.categories[~counting]), key=natural_key) if not stated_classes else ():
            other = self.covered(self.categories == category, self.boxes)
            if much_better(other) and category.lstrip("-").isdigit() and category not in self.results.names:
                raise FairnessError(
                    f"{raw.source}: category {category} ({self.names[category]}) covers {other:,} of {n:,} people, and "
                    f"the category read as person covers {hits:,}, so the classes are numbered differently. Say which "
                    f"is which, as in categories={{{category}: 'person'}}. {escape}"
                )
        for box_format in FORMATS:
            other = self.covered(counting, raw.read_as(box_format, self.sizes[self.results.images]))
            if much_better(other):
                raise FairnessError(
                    f"{raw.source}: as read, its boxes cover {hits:,} of {n:,} people; read as {FORMATS[box_format]} "
                    f"they cover {other:,}. Pass box_format={box_format!r}. {escape}"
                )
        used, codes = np.unique(self.results.images, return_inverse=True)
        by_chance = self.covered(counting, self.boxes, np.roll(used, 1)[codes])
        if counting.any() and hits <= 1.5 * by_chance and (hits == 0 or n >= 50):
            problem = (
                f"{raw.source}: its boxes cover {hits:,} of {n:,} people, no more than they do on the wrong images. "
                "Check that its image ids are the dataset's, and that the boxes are in the original images' pixels."
            )
            if n >= 8 and hits <= 0.2 * n:
                raise FairnessError(f"{problem} {escape}")
            tell(problem)
