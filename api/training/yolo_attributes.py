"""The attributes of a YOLO dataset, whose label files have no room for them, from a table beside it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from fiftyone_fairness.api.layouts import table_layout
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.loaders.reader import read_table

FILENAME, LINE = "filename", "line"


class YoloAttributes:
    """A row for each image or, if there is a column `line`, for that line of the image's label file."""

    def __init__(self, table: Any, names: Sequence[str], unknown: Sequence[str]) -> None:
        rows = read_table(table, [FILENAME, *names], table_layout(attributes=list(names)).reading)
        self.name = rows.name
        self.cells = {name: rows.attribute(rows.require(name), unknown) for name in names}
        self.is_of_labels = LINE in rows.columns
        files = [PurePosixPath(text.replace("\\", "/")).name for text in rows.text(rows.require(FILENAME))]
        lines = rows.numbers(LINE) if self.is_of_labels else np.zeros(len(rows))

        self.rows: dict[str, dict[int, int]] = {}
        for row, (file, line) in enumerate(zip(files, lines.tolist(), strict=True)):
            if self.is_of_labels and not (line >= 1 and line.is_integer()):
                raise FairnessError(f"{rows.where(row)}: {LINE} is {line:g}. Count the label file's lines from 1.")
            if self.rows.setdefault(file, {}).setdefault(int(line), row) != row:
                raise FairnessError(
                    f"{rows.where(row)}: {file} has come before. Give one row for each image or, with a column "
                    f"{LINE!r}, one for each line of its label file."
                )
        self._label_lines: dict[Path, list[int]] = {}

    def check_images(self, paths: Sequence[Path]) -> None:
        names = Counter(path.name for path in paths)
        repeated = [name for name, count in names.items() if count > 1]
        if repeated:
            raise FairnessError(f"Several images are named {listing(repeated)}, so {self.name} fits both. Rename them.")
        unlisted = [name for name in names if name not in self.rows]
        if len(unlisted) == len(names):
            raise FairnessError(
                f"{self.name} names none of the validation's images. It has {listing(self.rows, 2)}, and they are "
                f"such as {listing(names, 2)}."
            )
        if unlisted:
            warn(f"{self.name} has no row for {len(unlisted):,} of {len(names):,} images, so their groups are unknown.")

    def of_image(self, path: Path, label_path: Path, n_labels: int) -> dict[str, Any]:
        """The attributes as a target holds them."""
        rows = self.rows.get(path.name)
        if rows is None:
            return dict.fromkeys(self.cells)
        if not self.is_of_labels:
            return {name: _of_whole_image(cells[rows[0]], n_labels) for name, cells in self.cells.items()}
        lines = self._lines_of(label_path)
        if len(lines) != n_labels:
            raise FairnessError(
                f"{label_path} has {len(lines):,} labels, and Ultralytics validates on {n_labels:,}, so {self.name} "
                "cannot be joined by line. Delete repeated lines, and give `classes` to the audit, not to Ultralytics."
            )
        strays = sorted(rows.keys() - set(lines))
        if strays:
            raise FairnessError(f"{self.name} describes line {strays[0]} of {label_path}, which holds no label.")
        return {
            name: [cells[rows[line]] if line in rows else None for line in lines] for name, cells in self.cells.items()
        }

    def _lines_of(self, label_path: Path) -> list[int]:
        """The numbers of the lines that hold a label."""
        if label_path not in self._label_lines:
            lines = label_path.read_bytes().splitlines() if label_path.is_file() else []
            self._label_lines[label_path] = [number for number, line in enumerate(lines, start=1) if line.strip()]
        return self._label_lines[label_path]


def _of_whole_image(cell: Any, n_labels: int) -> Any:
    """A target's list has an entry for each label, so several values go to each label."""
    return [cell] * n_labels if isinstance(cell, list) else cell
