"""Classes, labels or numbers predicted in a dataset: for whole images, or for each person's patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Floats, Ints
from fiftyone_fairness.core import fields
from fiftyone_fairness.core.values import is_number
from fiftyone_fairness.errors import FairnessError, shorten, warn
from fiftyone_fairness.evaluators import options as kinds
from fiftyone_fairness.evaluators.options import Options, option
from fiftyone_fairness.evaluators.shared.labels import key
from fiftyone_fairness.evaluators.shared.rows import Cells, Roles, SceneRows


@dataclass(frozen=True, kw_only=True)
class AnswerOptions(Options):
    """What the tasks share whose prediction is one answer for a person or an image."""

    truth: str | None = option(
        kinds.NAME,
        "True value",
        "The attribute that holds the truth. By default, each person's label",
        offers=kinds.ATTRIBUTES,
        usual=True,
    )
    single_person: bool = option(
        kinds.FLAG,
        "Only images of one person",
        "With a prediction for the whole image, score only images of one person, as the FACET paper does",
        True,
    )


class Answers(NamedTuple):
    """Each label's prediction and confidence. Several classes are a tuple of (name, confidence)."""

    cells: NDArray[np.object_]
    confidences: Floats


class ClassScores(NamedTuple):
    """Class names, and a score for each row and class."""

    names: Sequence[Any]
    scores: Floats

    def top(self) -> tuple[list[Any], Floats]:
        """Each row's best class, the first on a tie, and its score. None for a row with no score."""
        best = np.nan_to_num(self.scores, nan=-np.inf).argmax(axis=1)
        top_scores = self.scores[np.arange(len(best)), best]
        unscored = np.isnan(top_scores).tolist()
        return [None if lacks else self.names[i] for i, lacks in zip(best.tolist(), unscored, strict=True)], top_scores

    def reaching(self, threshold: float) -> list[tuple[Any, ...]]:
        return [tuple(self.names[i] for i in np.flatnonzero(row).tolist()) for row in self.scores >= threshold]


def are_answers(kinds_of_fields: fields.Kinds) -> bool:
    has_masks = any(kind in kinds_of_fields for kind in fields.WHOLE_MASKS)
    return kinds_of_fields.prediction not in fields.OBJECTS and not has_masks


def read(rows: SceneRows, options: AnswerOptions) -> Answers:
    """The answer for every label, having dropped the people who have none of their own."""
    attribute = rows.model.attribute
    return _of_images(rows, options.single_person) if attribute is None else _of_people(rows, attribute)


def unused(rows: SceneRows) -> dict[str, str]:
    return {} if rows.model.attribute is None else {"single_person": "each person has a prediction of their own"}


def class_scores(rows: SceneRows, kept: Ints, cells: Sequence[Any]) -> ClassScores:
    """NaN where a row has no such label, and 1 where it has no confidence."""
    columns: dict[str, int] = {}
    names: list[Any] = []
    entries = []
    for row, cell in enumerate(cells):
        for name, confidence in cell or ():
            if name is None:
                continue
            if key(name) not in columns:
                columns[key(name)] = len(names)
                names.append(name)
            entries.append((row, columns[key(name)], 1.0 if confidence is None else confidence))
    if not names:
        raise FairnessError(f"No prediction has a label, from {rows.path_of(kept[0])} on.")
    entry_rows, entry_columns, confidences = zip(*entries, strict=True)
    scores = np.full((len(cells), len(names)), np.nan)
    np.fmax.at(scores, (np.array(entry_rows), np.array(entry_columns)), np.array(confidences, dtype=float))
    return ClassScores(names, scores)


def table_class_scores(table: Cells, roles: Roles) -> ClassScores | None:
    if not roles.labels:
        return None
    columns = [table.numbers(column, required=False) for column in roles.labels.values()]
    return ClassScores(list(roles.labels), np.column_stack(columns))


def numbers(rows: SceneRows, kept: Ints, cells: Any, what: str, fix: str) -> Floats:
    """The cells of the kept rows as finite numbers; NaN for those who count as failures for having none."""
    values = np.full(len(kept), np.nan)
    for position, (row, cell) in enumerate(zip(kept.tolist(), cells, strict=True)):
        if is_number(cell) and np.isfinite(cell):
            values[position] = cell
        elif not (rows.failed[row] and is_blank(cell)):
            raise FairnessError(
                f"{rows.path_of(row)}: {what} is {shorten(repr(cell))}, which is not a finite number. {fix}"
            )
    return values


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and np.isnan(cell))


def _of_people(rows: SceneRows, attribute: str) -> Answers:
    truth = rows.scenes.truth
    cells = truth.field_or_none(attribute)
    rows.drop_not_run(np.array([cell is None for cell in cells], dtype=bool))
    confidences = truth.field_or_none(f"{attribute}_confidence")
    answers = [_unwrapped(cell, confidence, attribute) for cell, confidence in zip(cells, confidences, strict=True)]
    return Answers(
        np.fromiter((answer for answer, _ in answers), object, len(answers)),
        np.array([confidence for _, confidence in answers], dtype=float),
    )


def _of_images(rows: SceneRows, single_person: bool) -> Answers:
    scenes, images = rows.scenes, rows.scenes.truth.images
    rows.drop_not_run()
    shares_an_image = np.bincount(images[rows.people], minlength=len(scenes.ids))[images] > 1
    n_sharing = int((shares_an_image & rows.present).sum())
    if single_person and n_sharing:
        warn(
            f"{n_sharing:,} people share an image, so its one prediction is not about them. "
            "They are left out. Pass single_person=False to score them against it."
        )
        rows.drop(shares_an_image, "several people in the image")
    cells = np.full(len(scenes.ids), None, dtype=object)
    confidences = np.full(len(scenes.ids), np.nan)
    cells[scenes.predictions.images] = scenes.predictions.labels
    confidences[scenes.predictions.images] = scenes.predictions.confidences
    return Answers(cells[images], confidences[images])


def _unwrapped(cell: Any, confidence: Any, attribute: str) -> tuple[Any, Any]:
    """A person's attribute may be a plain value, a list of names, or one of FiftyOne's labels."""
    if isinstance(cell, dict) and "classifications" in cell:
        return tuple((label.get("label"), label.get("confidence")) for label in cell["classifications"] or ()), None
    if isinstance(cell, dict):
        return cell.get("label", cell.get("value")), cell.get("confidence")
    if isinstance(cell, list) and all(isinstance(name, str | int) for name in cell):
        return tuple((name, None) for name in cell), None
    if not isinstance(cell, str | int | float | None):
        raise FairnessError(f"The people's {attribute!r} does not hold class names. Name another `pred_field`.")
    return cell, confidence
