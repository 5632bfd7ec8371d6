"""Box conventions: reading them, and noticing when a file follows another one than it seems to."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.masks import Box
from fiftyone_fairness.errors import FairnessError, check_choice, shorten
from fiftyone_fairness.loaders import box_columns
from fiftyone_fairness.loaders.table import Table

FORMATS = {"xywh": "left, top, width, height", "xyxy": "two corners", "cxcywh": "centre, width, height"}
UNITS = ("pixels", "relative")

LARGEST_FRACTION = 1.5
"""A relative box may reach past its image, up to this. Larger numbers are pixels."""
FAR_OFF_ANY_IMAGE = 1e7

# A box counts as within its image if it sticks out by no more than this share of it.
_SLACK = 0.03
_CHOOSE_FORMAT = "Pass box_format=" + ", ".join(f"{name!r} ({meaning})" for name, meaning in FORMATS.items()) + "."


@dataclass(frozen=True)
class RawBoxes:
    """Four numbers a row, and what is known of their meaning.

    Attributes:
        format: None if neither the user nor the column names say.
        usual: the format to expect then, or None if there is no convention to go by.
        where: names a row, for messages.
    """

    numbers: Floats
    format: str | None
    units: str | None
    usual: str | None
    source: str
    where: Callable[[int], str]

    def __post_init__(self) -> None:
        check_choice("box_format", self.format, [None, *FORMATS])
        check_choice("box_units", self.units, [None, *UNITS])

    @cached_property
    def relative(self) -> bool:
        if self.units is not None:
            return self.units == "relative"
        largest = np.nanmax(np.abs(self.numbers), initial=0)
        return bool(0 < largest <= LARGEST_FRACTION)

    def take(self, rows: Ints) -> "RawBoxes":
        return replace(self, numbers=self.numbers[rows], where=lambda row: self.where(int(rows[row])))

    def read_as(self, box_format: str, sizes: Floats) -> Floats:
        """Relative (left, top, width, height), given each row's image width and height."""
        boxes = self.numbers.copy()
        if box_format == "xyxy":
            boxes[:, 2:] -= boxes[:, :2]
        elif box_format == "cxcywh":
            boxes[:, :2] -= boxes[:, 2:] / 2
        if self.relative:
            return boxes
        return boxes / np.tile(sizes, 2)

    def resolve(self, sizes: Floats) -> Floats:
        """Relative (left, top, width, height), or an error if the numbers allow two readings or none."""
        self._refuse_unreadable(sizes)
        box_format = self.format or self._infer_format(sizes)
        boxes = self.read_as(box_format, sizes)
        self._refuse_negative_sizes(boxes, box_format)
        if self.units is None:
            self._refuse_other_scale(boxes)
        return boxes

    def _refuse_unreadable(self, sizes: Floats) -> None:
        far_off = np.abs(self.numbers) > FAR_OFF_ANY_IMAGE
        if far_off.any():
            row = int(np.argmax(far_off.any(axis=1)))
            raise FairnessError(
                f"{self.where(row)}: the box {self.numbers[row].tolist()} is far off any image. Correct it."
            )
        size_unknown = np.isnan(sizes)
        if size_unknown.any() and not self.relative:
            row = int(np.argmax(size_unknown.any(axis=1)))
            raise FairnessError(
                f"{self.where(row)}: the box is in pixels, but the image's size is unknown. Add the image."
            )

    def _refuse_negative_sizes(self, boxes: Floats, box_format: str) -> None:
        negative = (boxes[:, 2] < 0) | (boxes[:, 3] < 0)
        if negative.any():
            row = int(np.argmax(negative))
            raise FairnessError(
                f"{self.where(row)}: the box {self.numbers[row].tolist()}, read as {FORMATS[box_format]}, has a "
                "negative size. Correct it, or pass the right box_format."
            )

    def _refuse_other_scale(self, boxes: Floats) -> None:
        outside = np.flatnonzero((boxes[:, 0] >= 1) | (boxes[:, 1] >= 1))
        if len(outside) >= max(3, 0.2 * len(boxes)):
            raise FairnessError(
                f"{self.where(int(outside[0]))}: {len(outside):,} of {len(boxes):,} boxes lie wholly outside their "
                "image, so they were drawn on pictures of another size. Scale them, or pass box_units='pixels' to "
                "keep them as they are."
            )

    def _infer_format(self, sizes: Floats) -> str:
        """The usual format, or the only one that keeps the boxes within their images."""
        if self.relative:
            raise FairnessError(
                f"{self.source}: the boxes are relative (fractions of the image), and nothing says whether they start "
                f"at a corner or at the centre. {_CHOOSE_FORMAT}"
            )
        n_boxes = len(self.numbers)
        # Another format is looked for only if this many boxes leave their image under the usual one.
        suspicious = max(3, 0.3 * n_boxes)
        if self.usual is not None and _count_leaving_image(self.read_as(self.usual, sizes)) < suspicious:
            return self.usual
        n_leaving = {name: _count_leaving_image(self.read_as(name, sizes)) for name in FORMATS}
        fitting = [name for name in FORMATS if n_leaving[name] <= 0.02 * n_boxes]
        if self.usual is None:
            if len(fitting) != 1:
                raise FairnessError(f"{self.source}: nothing says what a box's four numbers mean. {_CHOOSE_FORMAT}")
            return fitting[0]
        if fitting:
            better = fitting[0]
            raise FairnessError(
                f"{self.source}: read as {FORMATS[self.usual]}, {n_leaving[self.usual]:,} of {n_boxes:,} boxes leave "
                f"their image; read as {FORMATS[better]}, {n_leaving[better]} do. Pass box_format={better!r} if that "
                f"is what they are, or box_format={self.usual!r} to keep them."
            )
        return self.usual


def from_table(
    table: Table, columns: str | Sequence[str] | None, box_format: str | None, units: str | None
) -> tuple[RawBoxes | None, list[str]]:
    """The table's boxes, if it has any, and the columns that they are in."""
    names, implied_format, usual_format = box_columns.find(table, columns)
    if not names:
        return None, []
    if len(names) == 4:
        numbers = np.column_stack([table.numbers(name) for name in names])
    else:
        numbers = _four_numbers_a_cell(table, names[0])
    return RawBoxes(numbers, box_format or implied_format, units, usual_format, table.name, table.where), names


def enclosing(box: Box, degrees: float, aspect: float) -> Box:
    """The upright box round a relative box that is turned about its centre. `aspect` is the image's."""
    left, top, width, height = box
    cos = abs(math.cos(math.radians(degrees)))
    sin = abs(math.sin(math.radians(degrees)))
    # A turn trades width for height in pixels, and the two are fractions of different lengths.
    new_width = width * cos + height * sin / aspect
    new_height = height * cos + width * sin * aspect
    return left + (width - new_width) / 2, top + (height - new_height) / 2, new_width, new_height


def _four_numbers_a_cell(table: Table, column: str) -> Floats:
    boxes = []
    for row, text in enumerate(table.text(column, required=True)):
        try:
            box = [float(word) for word in re.split(r"[\s,;]+", text.strip("[]() "))]
        except ValueError:
            box = []
        if len(box) != 4 or not np.isfinite(box).all():
            raise FairnessError(
                f"{table.where(row)}: {column} is {shorten(text)!r}. Write four numbers: [10, 20, 30, 40]."
            )
        boxes.append(box)
    return np.array(boxes)


def _count_leaving_image(boxes: Floats) -> int:
    corners, sizes = boxes[:, :2], boxes[:, 2:]
    leaves = (corners < -_SLACK) | (sizes < 0) | (corners + sizes > 1 + _SLACK)
    return int(np.count_nonzero(leaves[:, 0] | leaves[:, 1]))
