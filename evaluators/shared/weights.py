"""Reading sampling weights from a table's column, or from a field of a dataset's people or samples."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fiftyone_fairness.analysis import weighting
from fiftyone_fairness.analysis.attributes import Floats, Ints
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.values import fold_name, is_number
from fiftyone_fairness.errors import FairnessError, no_such, shorten
from fiftyone_fairness.evaluators.shared.rows import Cells
from fiftyone_fairness.evaluators.task import TaskScores

# Fourth powers of weights are taken, and must stay within a float's range.
_LEAST, _MOST = 1e-30, 1e30


def from_column(table: Outcomes, rows: Cells, columns: Sequence[str], asked: str) -> Outcomes:
    """`rows` are those that the table kept."""
    column = _spelled(asked, columns, "column")
    return weighting.weighted(table, _checked(rows.numbers(column, required=False).tolist(), column, rows.where))


def from_field(table: Outcomes, scenes: Scenes, kept: Ints, scored: TaskScores, asked: str) -> Outcomes:
    """A person's own weight goes before their sample's. `kept` are the labels that have a row."""
    name = _spelled(asked, [*scenes.truth.fields, *scenes.fields], "field")
    of_samples = scenes.fields.get(name) or [None] * len(scenes.ids)
    of_labels = scenes.truth.field_or_none(name)
    images = scenes.truth.images[kept].tolist()
    cells = [of_labels[row] for row in kept.tolist()]
    cells = [of_samples[image] if cell is None else cell for cell, image in zip(cells, images, strict=True)]

    image_rows = [] if scored.images is None else scored.images.tolist()
    if any(cell is not None for cell in of_samples):
        if getattr(table.evidence, "target_fppi", None) is not None:
            raise FairnessError("target_fppi counts each image once, so it takes no weights. Give a threshold instead.")
        cells += [of_samples[image] for image in image_rows]
    elif scored.mixes_images_and_people:
        raise FairnessError(
            f"Only the labels have {name}, but a false positive belongs to no label and needs a weight too. Give the "
            "samples a field of that name as well."
        )
    elif image_rows:
        cells += [1.0] * len(image_rows)
        caution = f"The samples have no {name}, so each image counts once in the false positives per image."
        table = replace(table, cautions=(*table.cautions, caution))

    image_of_row = [*images, *image_rows]
    return weighting.weighted(table, _checked(cells, name, lambda row: scenes.paths[image_of_row[row]]))


def _spelled(asked: str, names: Sequence[str], kind: str) -> str:
    alike = [name for name in names if fold_name(name) == fold_name(asked)]
    if not alike:
        raise no_such(f"{kind} of weights named", asked, names)
    return asked if asked in alike else alike[0]


def _checked(cells: Sequence[Any], name: str, where: Callable[[int], str]) -> Floats:
    weights = np.array([cell if is_number(cell) else np.nan for cell in cells], dtype=float)
    unusable = np.flatnonzero(~((weights >= _LEAST) & (weights <= _MOST)))
    if len(unusable) == 0:
        return weights
    row = int(unusable[0])
    cell = cells[row]
    is_empty = cell is None or (isinstance(cell, float) and np.isnan(cell))
    raise FairnessError(
        f"{where(row)}: the weight {name} is {'empty' if is_empty else shorten(repr(cell))}. Give a number above 0, "
        "such as 1 over the chance of being drawn, or leave out whoever should not count."
    )
