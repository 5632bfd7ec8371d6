"""A batch of classes or numbers: one answer for each person or image."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fiftyone_fairness.api.training.batches import Categories, Side, class_name, to_numpy, to_python
from fiftyone_fairness.api.training.settings import Settings
from fiftyone_fairness.api.training.tallies import Columns, Tally
from fiftyone_fairness.errors import FairnessError

LABELS, SCORES = "labels", "scores"
ANSWER = "the model's answer"
"""The people's attribute in which the evaluators find the predictions."""
_CONFIDENCE = f"{ANSWER}_confidence"


def as_dicts(predictions: Any, targets: Mapping[str, Any], batch_number: int) -> tuple[list[Any], list[Any]]:
    """Turn an array of outputs and a dict of columns, as a data loader collates them, into a dict for each row."""
    try:
        outputs = dict(predictions) if isinstance(predictions, Mapping) else _named(to_numpy(predictions))
        predicted_columns = {name: to_numpy(column) for name, column in outputs.items()}
    except (ValueError, TypeError, RuntimeError) as error:
        raise FairnessError(f"Batch {batch_number}: the predictions are no array. Give rows of one length.") from error
    # A batch may also hold its pixels, which must not be turned into lists.
    true_columns = {name: to_python(column) for name, column in targets.items() if getattr(column, "ndim", 1) <= 2}
    if not isinstance(true_columns.get(LABELS), list):
        raise FairnessError(f"Batch {batch_number}: the targets have no {LABELS!r}. Give one for each prediction.")
    n_rows = len(true_columns[LABELS])
    uneven = [repr(name) for name, cells in true_columns.items() if isinstance(cells, list) and len(cells) != n_rows]
    if any(column.shape[:1] != (n_rows,) for column in predicted_columns.values()):
        uneven.append("the predictions")
    if uneven:
        raise FairnessError(
            f"Batch {batch_number}: {LABELS!r} has {n_rows:,} rows, and {uneven[0]} another number. "
            "Give each a row for each example."
        )
    rows = range(n_rows)
    return (
        [{name: column[row : row + 1] for name, column in predicted_columns.items()} for row in rows],
        [{name: _cell(cells, row) for name, cells in true_columns.items()} for row in rows],
    )


def _named(outputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
    return {SCORES if outputs.dtype.kind == "f" else LABELS: outputs}


def _cell(cells: Any, row: int) -> Any:
    """A value for the whole batch is each row's. A row's list of values stays one cell, of its one label."""
    if not isinstance(cells, list):
        return cells
    return [cells[row]] if isinstance(cells[row], list) else cells[row]


def of_classes(predictions: Side, targets: Side, settings: Settings) -> Tally:
    _count(predictions, targets)
    true_classes = targets.class_names(LABELS, settings.categories)
    answers: Columns
    if predictions.has(LABELS):
        answers = {ANSWER: predictions.class_names(LABELS, settings.categories).tolist()}
        if predictions.has(SCORES):
            answers[_CONFIDENCE] = predictions.shares(SCORES).tolist()
    elif (n_classes := _n_columns(predictions)) > 1:
        answers = _best_classes(predictions, n_classes, settings.categories)
    else:
        answers = {ANSWER: predictions.shares(SCORES).tolist()}
    return _tally(targets, true_classes, answers, settings)


def of_numbers(predictions: Side, targets: Side, settings: Settings) -> Tally:
    _count(predictions, targets)
    true_numbers = targets.numbers(LABELS, finite=False)
    targets.refuse(np.isinf(true_numbers), LABELS, true_numbers, "Give a finite number, or NaN for unknown.")
    predicted = predictions.numbers(LABELS if predictions.has(LABELS) else SCORES)
    return _tally(targets, true_numbers.astype(object), {ANSWER: predicted.tolist()}, settings)


def _count(predictions: Side, targets: Side) -> None:
    targets.count_by(LABELS)
    predictions.counts = targets.counts


def _n_columns(predictions: Side) -> int:
    first = next((image for image, count in enumerate(predictions.counts) if count), 0)
    scores = predictions.array(first, SCORES)
    is_one_row = scores.ndim == 1 and predictions.counts[first] == 1
    return scores.shape[-1] if scores.ndim == 2 or is_one_row else 1


def _best_classes(predictions: Side, n_classes: int, categories: Categories) -> Columns:
    """Each row's best class and its probability. A row that is not probabilities already is taken as logits."""
    scores = predictions.numbers(SCORES, n_classes)
    names = [class_name(column, categories) for column in range(n_classes)]
    if None in names:
        raise predictions.error(0, f"{SCORES!r} has {n_classes} columns. Name each in `categories`, from 0 on.")
    are_probabilities = (scores >= 0).all(axis=1) & np.isclose(scores.sum(axis=1), 1, atol=0.01)
    confidences = np.where(are_probabilities, scores.max(axis=1), special.softmax(scores, axis=1).max(axis=1))
    return {ANSWER: [names[best] for best in scores.argmax(axis=1).tolist()], _CONFIDENCE: confidences.tolist()}


def _tally(targets: Side, truths: NDArray[np.object_], answers: Columns, settings: Settings) -> Tally:
    label_fields, image_fields = settings.fields_of(targets)
    return Tally(
        sizes=np.full((len(targets), 2), np.nan),
        image_fields=image_fields,
        n_labels=np.array(targets.counts),
        labels=truths,
        boxes=np.full((len(truths), 4), np.nan),
        label_fields=label_fields,
        answers=answers,
        n_predictions=np.zeros(len(targets), dtype=np.intp),
        predicted_labels=np.zeros(0, dtype=object),
        confidences=np.zeros(0),
        overlaps=None,
    )
