"""What a meter keeps of its batches, and how that becomes the scenes that every evaluator takes.

Which labels are people, the bins and the best thresholds depend on all the data, so a batch cannot be scored alone.
It is cut down to what no later batch can change: who is in it, what was predicted, and how well the two overlap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.api.training.batches import ImageId
from fiftyone_fairness.core.boxes import Floats, Ints, ranges
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.core.measured import MeasuredOverlaps

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Tally:
    """The images of one batch or of many. Labels and predictions are in the order of their images.

    Attributes:
        sizes: each image's width and height, or NaN.
        boxes: the true labels', relative, for the conditions such as box_size. NaN in an image of unknown size.
        answers: for each true label, what a classifier or a regressor said of it.
        overlaps: None for those two.
    """

    sizes: Floats
    image_fields: Columns
    n_labels: Ints
    labels: NDArray[np.object_]
    boxes: Floats
    label_fields: Columns
    answers: Columns
    n_predictions: Ints
    predicted_labels: NDArray[np.object_]
    confidences: Floats
    overlaps: MeasuredOverlaps | None

    def __len__(self) -> int:
        return len(self.sizes)

    def truth_of(self, image: int) -> str:
        """An image's labels and attributes, as text that tells it from another image with the same id."""
        start = int(self.n_labels[:image].sum())
        rows = slice(start, start + int(self.n_labels[image]))
        cells = [self.labels[rows].tolist(), self.boxes[rows].tolist()]
        # Whether a batch has a column depends on its other images, so what is blank here is left out.
        for name, column in sorted(self.label_fields.items()):
            if any(cell is not None for cell in column[rows]):
                cells.append((name, column[rows]))
        for name, column in sorted(self.image_fields.items()):
            if column[image] is not None:
                cells.append((name, column[image]))
        return repr(cells)

    def same_predictions(self, first: Ints, second: Ints) -> list[bool]:
        """Whether each of some images has the predictions of its counterpart, up to the noise of another device."""
        of_labels, of_predictions = _slices(self.n_labels), _slices(self.n_predictions)
        answers = [np.array(column, dtype=object) for column in self.answers.values()]
        if self.overlaps is not None:
            answers.append(self._best_overlaps(self.overlaps))
        alike = []
        for one, other in zip(first.tolist(), second.tolist(), strict=True):
            pairs = [(column[of_labels[one]], column[of_labels[other]]) for column in answers]
            for column in (self.confidences, self.predicted_labels):
                pairs.append((column[of_predictions[one]], column[of_predictions[other]]))
            alike.append(all(_are_close(left.tolist(), right.tolist()) for left, right in pairs))
        return alike

    def _best_overlaps(self, overlaps: MeasuredOverlaps) -> Floats:
        best = np.zeros(len(self.labels))
        np.maximum.at(best, overlaps.truth, overlaps.as_person)
        return best

    def to_scenes(self, images: Ints, ids: Sequence[ImageId], *, use_masks: bool) -> Scenes:
        """The scenes of these images, in this order, under these ids. A label's id is its image's and its position."""
        names = [str(image_id) for image_id in ids]
        n_labels, n_predictions = self.n_labels[images], self.n_predictions[images]
        labels = ranges(_starts(self.n_labels)[images], n_labels)
        predictions = ranges(_starts(self.n_predictions)[images], n_predictions)
        label_ids = []
        for name, count in zip(names, n_labels.tolist(), strict=True):
            label_ids += [f"{name}#{row}" for row in range(count)]
        truth = Labels(
            ids=np.array(label_ids, dtype=str),
            images=np.repeat(np.arange(len(images)), n_labels),
            labels=self.labels[labels],
            boxes=self.boxes[labels],
            confidences=np.full(len(labels), np.nan),
            hidden=np.zeros(len(labels), dtype=bool),
            fields=_picked(self.label_fields | self.answers, labels),
            masks_measured=use_masks,
        )
        # A prediction is known by its position in its image, as millions of longer ids would take most of the memory.
        positions = np.array([str(row) for row in range(n_predictions.max(initial=0))], dtype=str)
        predicted = Labels(
            ids=positions[ranges(np.zeros_like(n_predictions), n_predictions)],
            images=np.repeat(np.arange(len(images)), n_predictions),
            labels=self.predicted_labels[predictions],
            boxes=np.broadcast_to(np.nan, (len(predictions), 4)),
            confidences=self.confidences[predictions],
            hidden=np.zeros(len(predictions), dtype=bool),
            masks_measured=use_masks,
        )
        return Scenes(
            ids=np.array(names, dtype=str),
            paths=[f"image {name}" for name in names],
            sizes=self.sizes[images],
            ran=np.ones(len(images), dtype=bool),
            truth=truth,
            predictions=predicted,
            fields=_picked(self.image_fields, images),
            measured=self._overlaps_of(labels, predictions),
        )

    def _overlaps_of(self, labels: Ints, predictions: Ints) -> MeasuredOverlaps | None:
        overlaps = self.overlaps
        if overlaps is None:
            return None
        n_entries = np.bincount(overlaps.truth, minlength=len(self.labels))
        entries = ranges(_starts(n_entries)[labels], n_entries[labels])
        new_position = np.full(len(self.confidences), -1)
        new_position[predictions] = np.arange(len(predictions))
        return MeasuredOverlaps(
            truth=np.repeat(np.arange(len(labels)), n_entries[labels]),
            prediction=new_position[overlaps.prediction[entries]],
            as_person=overlaps.as_person[entries],
            as_region=overlaps.as_region[entries],
            matchable=overlaps.matchable[labels],
        )


def joined(tallies: Sequence[Tally]) -> Tally:
    n_labels = [len(tally.labels) for tally in tallies]
    return Tally(
        sizes=np.concatenate([tally.sizes for tally in tallies]),
        image_fields=_joined_columns([tally.image_fields for tally in tallies], list(map(len, tallies))),
        n_labels=np.concatenate([tally.n_labels for tally in tallies]),
        labels=np.concatenate([tally.labels for tally in tallies]),
        boxes=np.concatenate([tally.boxes for tally in tallies]),
        label_fields=_joined_columns([tally.label_fields for tally in tallies], n_labels),
        answers=_joined_columns([tally.answers for tally in tallies], n_labels),
        n_predictions=np.concatenate([tally.n_predictions for tally in tallies]),
        predicted_labels=np.concatenate([tally.predicted_labels for tally in tallies]),
        confidences=np.concatenate([tally.confidences for tally in tallies]),
        overlaps=_joined_overlaps(tallies),
    )


def _joined_overlaps(tallies: Sequence[Tally]) -> MeasuredOverlaps | None:
    parts = [tally.overlaps for tally in tallies if tally.overlaps is not None]
    if not parts:
        return None
    n_entries = [len(part.truth) for part in parts]
    labels_before = np.repeat(_starts(np.array([len(tally.labels) for tally in tallies])), n_entries)
    predictions_before = np.repeat(_starts(np.array([len(tally.confidences) for tally in tallies])), n_entries)
    return MeasuredOverlaps(
        truth=np.concatenate([part.truth for part in parts]) + labels_before,
        prediction=np.concatenate([part.prediction for part in parts]) + predictions_before,
        as_person=np.concatenate([part.as_person for part in parts]),
        as_region=np.concatenate([part.as_region for part in parts]),
        matchable=np.concatenate([part.matchable for part in parts]),
    )


def _joined_columns(parts: Sequence[Columns], lengths: Sequence[int]) -> Columns:
    """A batch that lacks a column has None in it."""
    columns: Columns = {name: [] for name in sorted(set(chain.from_iterable(parts)))}
    for part, length in zip(parts, lengths, strict=True):
        for name, cells in columns.items():
            cells += part.get(name) or [None] * length
    return columns


def _picked(columns: Columns, rows: Ints) -> Columns:
    positions = rows.tolist()
    return {name: [cells[row] for row in positions] for name, cells in columns.items()}


def _starts(counts: Ints) -> Ints:
    return np.cumsum(counts) - counts


def _slices(counts: Ints) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise([0, *np.cumsum(counts).tolist()])]


def _are_close(left: list[Any], right: list[Any]) -> bool:
    if len(left) != len(right):
        return False
    if all(isinstance(cell, float) for cell in (*left, *right)):
        return bool(np.allclose(left, right, rtol=1e-3, atol=1e-5))
    return left == right
