"""Box conventions: reading them, and noticing when a file follows another one than it seems to."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.errors import FairnessError, check_choice, shorten
from fiftyone_fairness.loaders.table import Table

FORMATS = {"xywh": "left, top, width, height", "xyxy": "two corners", "cxcywh": "centre, width, height"}
UNITS = ("pixels", "relative")

_SIZES = (("width", "w", "box_width", "bbox_width", "bbox_w"), ("height", "h", "box_height", "bbox_height", "bbox_h"))
_LEFT, _TOP = ("xmin", "x1", "left", "x0", "bbox_left"), ("ymin", "y1", "top", "y0", "bbox_top")
# Corners come first: beside them, "width" and "height" are the image's. Plain x and y leave the format open.
_LAYOUTS: tuple[tuple[str | None, tuple[tuple[str, ...], ...]], ...] = (
    ("xyxy", (("x0",), ("y0",), ("x1",), ("y1",))),
    ("xyxy", (_LEFT, _TOP, ("xmax", "x2", "right"), ("ymax", "y2", "bottom"))),
    (
        "cxcywh",
        (("cx", "xc", "x_center", "x_centre", "center_x"), ("cy", "yc", "y_center", "y_centre", "center_y"), *_SIZES),
    ),
    ("xywh", (_LEFT, _TOP, *_SIZES)),
    (None, (("x", "bbox_x", "box_x"), ("y", "bbox_y", "box_y"), *_SIZES)),
)
_ONE_COLUMN = ("bbox", "box", "bounding_box", "person_bbox")
COLUMN_NAMES = (*{name for _, layout in _LAYOUTS for names in layout for name in names}, *_ONE_COLUMN)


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

    @property
    def relative(self) -> bool:
        if self.units is not None:
            return self.units == "relative"
        return bool(0 < np.abs(np.nan_to_num(self.numbers)).max(initial=0) <= 1.5)

    def take(self, rows: Ints) -> "RawBoxes":
        return replace(self, numbers=self.numbers[rows], where=lambda row: self.where(int(rows[row])))

    def read_as(self, box_format: str, sizes: Floats) -> Floats:
        """Relative (left, top, width, height), given each row's image width and height."""
        boxes = self.numbers.copy()
        if box_format == "xyxy":
            boxes[:, 2:] -= boxes[:, :2]
        elif box_format == "cxcywh":
            boxes[:, :2] -= boxes[:, 2:] / 2
        return boxes if self.relative else boxes / np.tile(sizes, 2)

    def resolve(self, sizes: Floats) -> Floats:
        """Relative (left, top, width, height), or an error if the numbers allow two readings or none."""
        for row in np.flatnonzero(np.abs(self.numbers).max(axis=1, initial=0) > 1e7)[:1]:
            raise FairnessError(
                f"{self.where(row)}: the box {self.numbers[row].tolist()} is far off any image. Correct it."
            )
        for row in np.flatnonzero(np.isnan(sizes).any(axis=1) & (not self.relative))[:1]:
            raise FairnessError(
                f"{self.where(row)}: the box is in pixels, but the image's size is unknown. Add the image."
            )
        box_format = self.format or self._infer(sizes)
        boxes = self.read_as(box_format, sizes)
        for row in np.flatnonzero((boxes[:, 2:] < 0).any(axis=1))[:1]:
            raise FairnessError(
                f"{self.where(row)}: the box {self.numbers[row].tolist()}, read as {FORMATS[box_format]}, has a "
                "negative size. Correct it, or pass the right box_format."
            )
        outside = (boxes[:, :2] >= 1).any(axis=1)
        if self.units is None and outside.sum() >= max(3, 0.2 * len(boxes)):
            raise FairnessError(
                f"{self.where(int(np.argmax(outside)))}: {outside.sum():,} of {len(boxes):,} boxes lie wholly outside "
                "their image, so they were drawn on pictures of another size. Scale them, or pass box_units='pixels' "
                "to keep them as they are."
            )
        return boxes

    def _infer(self, sizes: Floats) -> str:
        choices = "Pass box_format=" + ", ".join(f"{name!r} ({meaning})" for name, meaning in FORMATS.items()) + "."
        if self.relative:
            raise FairnessError(
                f"{self.source}: the boxes are relative (fractions of the image), and nothing says whether they start "
                f"at a corner or at the centre. {choices}"
            )
        strays = {name: int(_leaves_image(self.read_as(name, sizes)).sum()) for name in FORMATS}
        n = len(self.numbers)
        fitting = [name for name in FORMATS if strays[name] <= 0.02 * n]
        if self.usual is None:
            if len(fitting) != 1:
                raise FairnessError(f"{self.source}: nothing says what a box's four numbers mean. {choices}")
            return fitting[0]
        if fitting and strays[self.usual] >= max(3, 0.3 * n):
            raise FairnessError(
                f"{self.source}: read as {FORMATS[self.usual]}, {strays[self.usual]:,} of {n:,} boxes leave their "
                f"image; read as {FORMATS[fitting[0]]}, {strays[fitting[0]]} do. Pass box_format={fitting[0]!r} if "
                f"that is what they are, or box_format={self.usual!r} to keep them."
            )
        return self.usual


def from_table(
    table: Table, columns: str | Sequence[str] | None, box_format: str | None, units: str | None
) -> tuple[RawBoxes | None, list[str]]:
    """The table's boxes, if it has any, and the columns that they are in."""
    implied: str | None = None
    if columns is None:
        implied, found = _detect(table)
    else:
        found = [table.require(name) for name in ([columns] if isinstance(columns, str) else columns)]
        if len(found) not in (0, 1, 4):
            raise FairnessError(f"box_columns is {columns!r}. Name four columns, or one that holds four numbers.")
        detected, same = _detect(table.only(found))
        implied = detected if same == found else None
    if not found:
        return None, []
    numbers = np.column_stack([table.numbers(c) for c in found]) if len(found) == 4 else _listed(table, found[0])
    usual = "xywh" if len(found) == 4 and (columns is None or _detect(table.only(found))[1] == found) else None
    return RawBoxes(numbers, box_format or implied, units, usual, table.name, table.where), found


def _detect(table: Table) -> tuple[str | None, list[str]]:
    partial: list[str | None] = []
    for box_format, layout in _LAYOUTS:
        found = [table.find(*names) for names in layout]
        if None not in found:
            return box_format, [column for column in found if column]
        if found.count(None) == 1 and len(table.columns) > 4:
            partial = [column or names[0] + " (missing)" for column, names in zip(found, layout, strict=True)]
    single = table.find(*_ONE_COLUMN)
    if single is None and partial:
        raise FairnessError(
            f"{table.name} has three of a box's four columns: {partial}. Add the fourth, or pass box_columns."
        )
    return None, [] if single is None else [single]


def _listed(table: Table, column: str) -> Floats:
    rows = []
    for row, text in enumerate(table.text(column, required=True)):
        try:
            box = [float(part) for part in re.split(r"[\s,;]+", text.strip("[]() "))]
        except ValueError:
            box = []
        if len(box) != 4 or not np.isfinite(box).all():
            raise FairnessError(
                f"{table.where(row)}: {column} is {shorten(text)!r}. Write four numbers: [10, 20, 30, 40]."
            )
        rows.append(box)
    return np.array(rows)


def _leaves_image(boxes: Floats) -> np.ndarray:
    slack = 0.03
    astray = (boxes[:, :2] < -slack) | (boxes[:, 2:] < 0) | (boxes[:, :2] + boxes[:, 2:] > 1 + slack)
    return astray[:, 0] | astray[:, 1]
