"""Label files and a source of predictions as the `Scenes` that a dataset of them would give."""

import contextlib
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.api.files import ground_truth, identity, predictions
from fiftyone_fairness.core import fields
from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.core.records import StoredImage
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.evaluators.shared import people
from fiftyone_fairness.loaders import fit, fit_check, plain_results, results
from fiftyone_fairness.loaders.labelled_columns import Columns, LabelledColumns
from fiftyone_fairness.loaders.plain_results import PlainResults
from fiftyone_fairness.loaders.reader import ReadOptions, TableSource
from fiftyone_fairness.loaders.table import Table

PREDICTION = "prediction"
"""The people's attribute that holds a class that was predicted for each of them."""


@dataclass(frozen=True)
class Reading:
    """What the user said about the predictions. With `numbers`, a table's answers are numbers rather than classes."""

    stated: results.Stated
    table_options: ReadOptions
    categories: fit.Categories | None
    check: bool
    numbers: bool


@dataclass(frozen=True)
class Predicted:
    """A source's predictions.

    Attributes:
        kind: that of the field that they would be imported into; None for an attribute of the people.
        mentioned: the images of which the source says anything.
        of_people: for that attribute, the columns to add to the true labels.
        classes: those that a detector can name.
    """

    source: str
    kind: str | None
    labels: Labels
    mentioned: NDArray[np.bool_]
    of_people: Columns
    classes: tuple[str, ...] | None = None


def read_ahead(source: TableSource) -> PlainResults | None:
    """What can be read of the predictions before the labels are known."""
    return plain_results.read(Path(source)) if isinstance(source, str | os.PathLike) else None


def read_predictions(
    source: TableSource, plain: PlainResults | None, truth: LabelledColumns, reading: Reading
) -> Predicted:
    """`plain` is what `read_ahead` gave."""
    images = ground_truth.stored_images(truth)
    content: results.Results | Table | None = None
    if plain is not None:
        name = Path(str(source)).name
        content = results.from_plain(plain, name, images, reading.stated)
    if content is None:
        content, name = predictions.read_source(source, images, (), reading.stated, reading.table_options)
    if isinstance(content, Table):
        return _classes(content, truth, images, reading)
    if not truth.has_boxes:
        raise FairnessError(f"{name} holds detections, but the labels have no boxes to match them to. Check the files.")

    # Only the people whom the checks will look at are made into objects.
    readings = [positions for positions in (content.images, content.images_by_stem) if positions is not None]
    ground_truth.add_people(images, truth, np.concatenate(list(map(fit_check.sampled_images, readings))).tolist())
    numbering = dict(truth.info.get("categories", []))
    fitted = fit.to_columns(content, images, numbering, reading.categories, reading.check)

    labels = _labels(_numbers_as_ids(len(fitted.images)), fitted.images, fitted.labels, fitted.boxes, fitted.scores)
    labels.masks = {row: (label.mask, label.box) for row, label in fitted.shaped.items() if label.mask and label.box}
    if content.keypoints:
        labels.fields["keypoints"] = [None] * len(labels)
        for row in content.keypoints:
            labels.fields["keypoints"][row] = fitted.shaped[row].fields["keypoints"]
    mentioned = np.zeros(len(images), dtype=bool)
    mentioned[fitted.images] = True
    mentioned[list(content.listed_images)] = True
    return Predicted(name, fields.DETECTIONS, labels, mentioned, {}, tuple(fitted.classes))


def _classes(table: Table, truth: LabelledColumns, images: list[StoredImage], reading: Reading) -> Predicted:
    row_of = ground_truth.add_people(images, truth, range(len(images)))
    classes = predictions.read_classes(table, images, reading.stated)
    answers = _answers(table, reading.numbers)
    if classes.of_people:
        names: list[Any] = [None] * len(truth.images)
        confidences: list[Any] = [None] * len(truth.images)
        for person, label in classes.labels.items():
            names[row_of[person]] = answers[classes.rows[person]]
            confidences[row_of[person]] = label.confidence
        columns = {PREDICTION: names, f"{PREDICTION}_confidence": confidences}
        no_labels = _labels(_numbers_as_ids(0), np.zeros(0, dtype=np.intp), [])
        return Predicted(table.name, None, no_labels, np.ones(len(images), dtype=bool), columns)

    on_images = np.array([image for image, _ in classes.labels], dtype=np.intp)
    scores = np.array([label.confidence for label in classes.labels.values()], dtype=float)
    of_images = [answers[row] for row in classes.rows.values()]
    labels = _labels(_numbers_as_ids(len(on_images)), on_images, of_images, None, scores)
    return Predicted(table.name, fields.CLASSIFICATION, labels, np.isin(np.arange(len(images)), on_images), {})


def _answers(table: Table, are_numbers: bool) -> list[Any]:
    """Numbers for a task that wants them, or if they are scores for yes or no. Otherwise, the names of classes."""
    column = predictions.class_column(table)
    if are_numbers:
        return table.numbers(column).tolist()
    with contextlib.suppress(FairnessError):
        numbers = table.numbers(column)
        if ((numbers >= 0) & (numbers <= 1)).all() and (numbers % 1 != 0).any():
            return numbers.tolist()
    return table.text(column).tolist()


def build(
    truth: LabelledColumns,
    predicted: Predicted,
    folder: Path | None,
    *,
    ran: NDArray[np.bool_],
    asked: Collection[str | None],
    use_masks: bool,
) -> Scenes:
    """What loaders keep that is no attribute is skipped, unless it is `asked` for by name."""
    wanted = set(map(fold_name, asked))
    unread = {name for name in people.UNREAD if fold_name(name) not in wanted}
    image_ids = identity.image_ids(truth.paths, folder)
    label_ids = np.array(identity.label_ids(truth, image_ids), dtype=str)
    true_labels = _labels(label_ids, truth.images, truth.classes, truth.boxes)
    true_labels.fields = {name: cells for name, cells in truth.fields.items() if name not in unread}
    true_labels.fields |= predicted.of_people
    true_labels.masks = truth.masks if use_masks else {}
    return Scenes(
        ids=np.array(image_ids, dtype=str),
        paths=truth.paths,
        sizes=truth.sizes,
        ran=ran,
        truth=_image_by_image(true_labels),
        predictions=_image_by_image(predicted.labels if use_masks else replace(predicted.labels, masks={})),
        fields={name: cells for name, cells in truth.image_fields.items() if name not in unread},
    )


def _labels(
    ids: NDArray[np.str_], images: Ints, names: list[Any], boxes: Floats | None = None, scores: Floats | None = None
) -> Labels:
    return Labels(
        ids=ids,
        images=images,
        labels=np.fromiter(names, object, len(names)),
        boxes=np.full((len(ids), 4), np.nan) if boxes is None else boxes,
        confidences=np.full(len(ids), np.nan) if scores is None else scores,
        hidden=np.zeros(len(ids), dtype=bool),
    )


def _numbers_as_ids(count: int) -> NDArray[np.str_]:
    """1 to `count` as text of one width. Writing the digits' codes is five times as quick as `astype(str)`."""
    width = len(str(count))
    place_values = 10 ** np.arange(width, dtype=np.uint32)[::-1]
    digits = np.arange(1, count + 1, dtype=np.uint32)[:, None] // place_values % 10
    return (digits + ord("0")).astype(np.uint32).view(f"U{width}").ravel()


def _image_by_image(labels: Labels) -> Labels:
    """In the order in which a dataset holds them."""
    if (np.diff(labels.images) >= 0).all():
        return labels
    order = np.argsort(labels.images, kind="stable")
    rows = order.tolist()
    return Labels(
        ids=labels.ids[order],
        images=labels.images[order],
        labels=labels.labels[order],
        boxes=labels.boxes[order],
        confidences=labels.confidences[order],
        hidden=labels.hidden[order],
        masks={new_row: labels.masks[row] for new_row, row in enumerate(rows) if row in labels.masks},
        fields={name: list(map(cells.__getitem__, rows)) for name, cells in labels.fields.items()},
    )
