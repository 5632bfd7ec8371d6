"""Comparing imported detections with the labelled people, to catch a numbering or convention that does not fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.core.boxes import Floats, Ints, box_overlap, ranges
from fiftyone_fairness.core.records import PERSON, StoredImage
from fiftyone_fairness.core.values import fold, natural_key
from fiftyone_fairness.errors import FairnessError, warn
from fiftyone_fairness.loaders.boxes import FORMATS, RawBoxes
from fiftyone_fairness.loaders.results import Results, is_class_number

Flags = NDArray[np.bool_]

_MOST_IMAGES = 2_000
_COVERING_IOU = 0.5
# Detections that cover more than this share of the people are plainly read as they were meant.
_PLAUSIBLE_SHARE = 0.4
_IF_REALLY_POOR = "If the model really is this poor, pass check=False."


@dataclass(frozen=True)
class _People:
    """The labelled boxes of a sample of the images, sorted by image."""

    sampled_images: Ints
    images: Ints
    boxes: Floats
    classes: NDArray[np.object_]

    @classmethod
    def of(cls, images: Sequence[StoredImage], positions: Ints) -> "_People":
        """The labels named "person" or, where none is, all labels."""
        sampled = sampled_images(positions)
        labels = [(i, label) for i in sampled.tolist() for label in images[i].people if label.box is not None]
        folded = {name: fold(name) for name in {label.label for _, label in labels}}
        labels = [(i, label) for i, label in labels if folded[label.label] == PERSON] or labels
        return cls(
            sampled,
            images=np.array([i for i, _ in labels], dtype=np.intp),
            boxes=np.array([label.box for _, label in labels], dtype=float).reshape(-1, 4),
            classes=np.array([folded[label.label] for _, label in labels], dtype=object),
        )

    def __len__(self) -> int:
        return len(self.images)

    def overlaps(self, images: Ints, boxes: Floats) -> tuple[Ints, Ints, Floats]:
        """Each person with each detection of their image: the person, the detection and their IoU."""
        starts = np.searchsorted(self.images, images)
        counts = np.searchsorted(self.images, images, side="right") - starts
        person = ranges(starts, counts)
        detection = np.repeat(np.arange(len(images)), counts)
        return person, detection, box_overlap(self.boxes, boxes)(person, detection)

    def covered(self, images: Ints, boxes: Floats) -> int:
        """How many of the people one of these detections covers."""
        person, _, iou = self.overlaps(images, boxes)
        return len(np.unique(person[iou >= _COVERING_IOU]))


def sampled_images(positions: Ints) -> Ints:
    """Of the images that have detections, those whose people are looked at."""
    return np.flatnonzero(np.bincount(positions))[:_MOST_IMAGES]


def box_fit(images: Sequence[StoredImage], positions: Ints, boxes: Floats) -> float:
    """The people's mean IoU with their closest detection, if the detections are on the images at `positions`."""
    people = _People.of(images, positions)
    person, _, iou = people.overlaps(positions, np.nan_to_num(boxes))
    best = np.zeros(len(people))
    np.maximum.at(best, person, iou)
    return float(best.sum() / max(len(people), 1))


class FitCheck:
    """Counts the people that the detections cover as they were read, and refuses if another reading covers far more.

    Args:
        sizes: the width and height of each image.
        boxes: each detection's box, as it was read.
        names: the name that each category was given.
    """

    def __init__(
        self, results: Results, images: Sequence[StoredImage], sizes: Floats, boxes: Floats, names: Mapping[str, str]
    ) -> None:
        self.results = results
        self.source = results.boxes.source
        self.sizes = sizes[results.images]
        self.boxes = boxes
        self.names = names
        self.people = _People.of(images, results.images)
        self.categories = np.array(results.categories, dtype=object)
        self.in_sample = np.isin(results.images, self.people.sampled_images)

        classes_of_people = {*self.people.classes, PERSON}
        person_categories = {category for category, name in names.items() if fold(name) in classes_of_people}
        self.is_person = np.fromiter(map(person_categories.__contains__, results.categories), bool, len(boxes))
        self.hits = self._covered(self.is_person, boxes)

    def run(self, *, stated_classes: bool) -> None:
        if len(self.people) == 0:
            return
        looks_wrong = self.hits <= _PLAUSIBLE_SHARE * len(self.people)
        if not stated_classes:
            if looks_wrong:
                self._refuse_other_person_category()
            self._refuse_shifted_classes()
        if looks_wrong:
            self._refuse_other_box_format()
            self._refuse_score_before_box()
            self._compare_with_chance()

    def _covered(self, chosen: Flags, boxes: Floats) -> int:
        rows = chosen & self.in_sample
        return self.people.covered(self.results.images[rows], boxes[rows])

    def _is_far_better(self, hits: int, than: int) -> bool:
        return hits >= max(3 * than, _PLAUSIBLE_SHARE * len(self.people), 3)

    def _refuse_other_person_category(self) -> None:
        for category in sorted(set(self.categories[~self.is_person]), key=natural_key):
            # What the source itself has named needs no second guess.
            if not is_class_number(category) or category in self.results.names:
                continue
            hits = self._covered(self.categories == category, self.boxes)
            if self._is_far_better(hits, than=self.hits):
                raise FairnessError(
                    f"{self.source}: category {category} ({self.names[category]}) covers {hits:,} of "
                    f"{len(self.people):,} people, and the category read as person covers {self.hits:,}, so the "
                    f"classes are numbered differently. Say which is which, as in categories={{{category}: 'person'}}. "
                    f"{_IF_REALLY_POOR}"
                )

    def _refuse_shifted_classes(self) -> None:
        """Labels that count their classes from 1 and results that count from 0, or the other way round."""
        numbers = [category for category in set(self.results.categories) if is_class_number(category)]
        if self.results.names or not numbers or len(self.names) == 1:
            return
        as_read = self._covered_by_right_class(self.names)
        if not self._is_far_better(len(self.people), than=as_read):
            return  # not even a perfect reading would be far better
        for shift in (1, -1):
            shifted_names = {
                number: self.names[str(int(number) + shift)]
                for number in sorted(numbers, key=int)
                if str(int(number) + shift) in self.names
            }
            hits = self._covered_by_right_class(shifted_names)
            if self._is_far_better(hits, than=as_read):
                example = ", ".join(f"{number}: {name!r}" for number, name in list(shifted_names.items())[:3])
                raise FairnessError(
                    f"{self.source}: as read, {as_read:,} of {len(self.people):,} people get their class; with "
                    f"{shift:+} on each category id, {hits:,} do. So the classes are numbered differently. Say which "
                    f"is which, as in categories={{{example}}}. {_IF_REALLY_POOR}"
                )

    def _covered_by_right_class(self, names: Mapping[str, str]) -> int:
        rows = np.flatnonzero(self.in_sample)
        person, detection, iou = self.people.overlaps(self.results.images[rows], self.boxes[rows])
        covers = iou >= _COVERING_IOU
        folded_names = {category: fold(name) for category, name in names.items()}
        called = np.array([folded_names.get(category) for category in self.categories[rows[detection[covers]]]], object)
        covered = person[covers]
        return len(np.unique(covered[called == self.people.classes[covered]]))

    def _refuse_other_box_format(self) -> None:
        for box_format, meaning in FORMATS.items():
            hits = self._covered(self.is_person, self.results.boxes.read_as(box_format, self.sizes))
            if self._is_far_better(hits, than=self.hits):
                raise FairnessError(
                    f"{self.source}: as read, its boxes cover {self.hits:,} of {len(self.people):,} people; read as "
                    f"{meaning} they cover {hits:,}. Pass box_format={box_format!r}. {_IF_REALLY_POOR}"
                )

    def _refuse_score_before_box(self) -> None:
        """Text has no column names, and tools that compute mAP write the score before the box."""
        if not self.results.from_yolo_text:
            return
        raw = self.results.boxes
        last_four = np.column_stack((raw.numbers[:, 1:], self.results.scores))
        reordered = RawBoxes(last_four, raw.format, raw.units, raw.usual, raw.source, raw.where)
        hits = max(self._covered(self.is_person, reordered.read_as(box_format, self.sizes)) for box_format in FORMATS)
        if self._is_far_better(hits, than=self.hits):
            raise FairnessError(
                f"{self.source}: the score seems to come second. As read, its boxes cover {self.hits:,} of "
                f"{len(self.people):,} people; with the last four numbers as the box they cover {hits:,}. Write each "
                f"line in the order 'class cx cy w h score'. {_IF_REALLY_POOR}"
            )

    def _compare_with_chance(self) -> None:
        """Move every image's detections to its neighbour. Right ones cover far fewer people there."""
        if not self.is_person.any():
            return
        used_images, codes = np.unique(self.results.images, return_inverse=True)
        wrong_images = np.roll(used_images, 1)[codes]
        rows = self.is_person & self.in_sample
        by_chance = self.people.covered(wrong_images[rows], self.boxes[rows])

        n_people = len(self.people)
        # Among few people, only covering nobody says anything.
        is_telling = self.hits == 0 or n_people >= 50
        if self.hits > 1.5 * by_chance or not is_telling:
            return
        problem = (
            f"{self.source}: its boxes cover {self.hits:,} of {n_people:,} people, no more than they do on the wrong "
            "images. Check that its image ids are the dataset's, and that the boxes are in the original images' pixels."
        )
        if n_people >= 8 and self.hits <= 0.2 * n_people:
            raise FairnessError(f"{problem} {_IF_REALLY_POOR}")
        warn(problem)
