"""The rows of a text file or a sheet, sorted into titles, header, data and footnotes."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fiftyone_fairness.core import images, limits
from fiftyone_fairness.core.values import clean, fold, fold_name
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import bulk
from fiftyone_fairness.loaders.cells import as_text, is_filled

Row = tuple[int, Sequence[Any]]
"""A line number and its cells."""
Column = NDArray[Any]

TOP_ROWS = 60
"""How many rows are searched for the header."""
MOST_FOOTER_ROWS = 4

_TOTALS = {"total", "totals", "grand total", "sum", "average", "summe", "gesamt"}
# What pandas calls a column that had no name when it read the file.
_NAMED_BY_PANDAS = re.compile(r"Unnamed: \d+(\.\d+)?")


class HeaderRow(NamedTuple):
    """The header's position among the rows, and how many of the expected names it has."""

    position: int
    known_names: int


class Middle(NamedTuple):
    """Rows of data that were read in bulk, each from one line."""

    cells: pa.Table
    first_line: int

    def rows(self) -> Iterator[Row]:
        columns = (column.to_pylist() for column in self.cells.columns)
        return enumerate(zip(*columns, strict=True), start=self.first_line)


def without_empty(rows: Iterable[Row], source: str) -> Iterator[Row]:
    """The rows that are not empty, up to the limit on cells."""
    most = limits.limit("TABLE_CELLS")
    total = 0
    for line, cells in rows:
        total += len(cells) + 1  # so that endless empty rows count too
        if total > most:
            limits.enforce("TABLE_CELLS", total, source, "cells or more")
        if any(map(is_filled, cells)):
            yield line, cells


def find_header(rows: Sequence[Row], hints: set[str]) -> HeaderRow:
    """The row with the most expected names. Rows above it are titles."""
    top = [cells for _, cells in rows[:TOP_ROWS]]
    known_names = [len({fold_name(cell) for cell in cells if isinstance(cell, str)} & hints) for cells in top]
    candidates = list(range(len(top)))
    if max(known_names) < 2:
        # A title may hold one expected name by chance, so the row must also be about as wide as the data.
        widths = [_count_filled(cells) for cells in top]
        usual_width = sorted(widths)[len(widths) // 2]
        least_width = 1 if usual_width == 1 else max(usual_width - 1, 2)
        candidates = [position for position in candidates if widths[position] >= least_width]
    best = max(candidates, key=lambda position: known_names[position])
    return HeaderRow(best, known_names[best])


def header_and_body(
    rows: list[Row], source: str, hints: set[str], stated_header: Sequence[str] | None
) -> tuple[list[str], list[Row]]:
    """The names of the columns, "" where there is none, and the rows of data."""
    if not rows:
        raise FairnessError(f"{source} is empty. Export it again.")
    if stated_header is None:
        position = find_header(rows, hints).position
        _, header_cells = rows[position]
        header = [_column_name(cell) for cell in header_cells]
        body = _only_data(rows[position + 1 :], header_cells, source)
    else:
        header = list(stated_header)
        body = rows
        if len(header) > 1:
            # A first line of a single cell is a title, or a count of the rows.
            body = list(itertools.dropwhile(lambda row: _count_filled(row[1]) == 1, rows))
    if not body:
        raise FairnessError(f"{source} has a header and no rows. Export it again.")
    return header, body


def to_columns(
    header: list[str], body: list[Row], middle: Middle | None, source: str, unnamed_first: str | None
) -> tuple[dict[str, Column], NDArray[np.intp]]:
    """The cells of each column that has a name, and each row's line.

    Args:
        unnamed_first: the name of the first column, if the header leaves it out.
    """
    _, first_cells = body[0]
    if unnamed_first and len(first_cells) == len(header) + 1:
        header = [unnamed_first, *header]
    has_short_rows = any(len(cells) < len(header) for _, cells in body)
    if middle is not None and (has_short_rows or not header[-1] or middle.cells.num_columns != len(header)):
        # Rows that may be too short or too long are checked one by one.
        body, middle = sorted([*body, *middle.rows()]), None
    even_rows = _even_out(body, header, source)
    limits.enforce("TABLE_CELLS", len(body) * len(header), source, "cells")
    grid = np.empty((len(body), len(header)), dtype=object)
    grid[:] = even_rows
    columns = list(grid.T)
    lines = np.array([line for line, _ in body])
    if middle is not None:
        n_above = int(np.searchsorted(lines, middle.first_line))
        columns = [bulk.inserted(cells, n_above, middle.cells.column(i)) for i, cells in enumerate(columns)]
        lines = np.concatenate((lines[:n_above], middle.first_line + np.arange(len(middle.cells)), lines[n_above:]))

    names = ["" if _NAMED_BY_PANDAS.fullmatch(name) else name for name in header]
    if not names[0] and _only_first_names_images(grid[0]):
        # pandas writes no name over its index, which often holds the file names.
        name = unnamed_first or "filename"
        if fold_name(name) not in map(fold_name, names):
            names[0] = name
    _warn_of_unnamed(names, columns, source)
    named = [(name, cells) for name, cells in zip(names, columns, strict=True) if name]
    return distinct_columns(named, source), lines


def distinct_columns(named: Iterable[tuple[str, Column]], source: str) -> dict[str, Column]:
    """The columns by name. A column may occur twice, as after a join, but only with the same cells."""
    columns: dict[str, Column] = {}
    for name, cells in named:
        if name not in columns:
            columns[name] = cells
        elif list(map(as_text, cells)) != list(map(as_text, columns[name])):
            raise FairnessError(f"{source} has two columns named {name!r}, which differ. Rename or delete one.")
    return columns


def _count_filled(cells: Sequence[Any]) -> int:
    return sum(map(is_filled, cells))


def _column_name(cell: Any) -> str:
    if cell is None:
        return ""
    # NumPy writes its header as a comment.
    return clean(str(cell)).lstrip("# ")


def _only_data(body: list[Row], header: Sequence[Any], source: str) -> list[Row]:
    """Leave out repeated headers, comment lines, and totals or notes under the table."""
    width = _count_filled(header)
    dropped = _footer_lines(body, width)
    for line, cells in body:
        is_comment = isinstance(cells[0], str) and cells[0].startswith("# ") and _count_filled(cells) < width
        if is_comment or cells == header:
            dropped.add(line)
    if not dropped:
        return body
    warn(f"{source}: left out row {listing(sorted(dropped))}: a repeated header, a comment or a total, not data.")
    return [(line, cells) for line, cells in body if line not in dropped]


def _footer_lines(body: list[Row], width: int) -> set[int]:
    """The lines of the totals and notes that end the table."""
    lines = set()
    last_rows = body[-MOST_FOOTER_ROWS - 1 :]
    for (previous_line, _), row in reversed(list(itertools.pairwise(last_rows))):
        if not (_is_note(row, previous_line, width) or _is_total(row, body)):
            break
        lines.add(row[0])
    return lines


def _is_note(row: Row, previous_line: int, width: int) -> bool:
    """Whether a row is a lone phrase that stands apart from a table of three or more columns."""
    line, cells = row
    filled = [cell for cell in cells if is_filled(cell)]
    is_phrase = len(filled) == 1 and " " in str(filled[0]).strip()
    stands_apart = line > previous_line + 1 or len(cells) == 1
    return width > 2 and is_phrase and stands_apart


def _is_total(row: Row, body: list[Row]) -> bool:
    line, cells = row
    caption = next(filter(is_filled, cells))
    if fold(caption).rstrip(":") not in _TOTALS:
        return False
    # Where other rows start with the same word, such as "average", it is a value.
    return all(other_cells[0] != cells[0] for other_line, other_cells in body[:50] if other_line != line)


def _even_out(body: list[Row], header: list[str], source: str) -> list[Sequence[Any]]:
    """Each row's cells, as many as the header has. A row with a filled cell too many is refused."""
    width = len(header)
    n_columns = _count_columns(header, body)
    even_rows = []
    short_lines = []
    for line, cells in body:
        if len(cells) > n_columns and any(map(is_filled, cells[n_columns:])):
            raise FairnessError(
                f"{source}, row {line}: there are {len(cells)} cells, but the header names {n_columns} columns. Name "
                "every column, and put quotes around cells that hold the separator."
            )
        # A sheet's rows end at their last filled cell, so only in text is a short row a sign of damage.
        if len(cells) < n_columns and isinstance(cells[-1], str) and not source.lower().endswith("xlsx"):
            short_lines.append(line)
        if len(cells) != width:
            cells = [*cells[:width], *[None] * (width - len(cells))]
        even_rows.append(cells)
    if short_lines:
        warn(
            f"{source}: {counted(len(short_lines), 'row')} ended early (row {listing(short_lines)}). "
            "The missing cells read as empty."
        )
    return even_rows


def _count_columns(header: list[str], body: list[Row]) -> int:
    count = max((position + 1 for position, name in enumerate(header) if name), default=0)
    # Past the last name, a column that every row fills is only unnamed. One that a few fill is a stray separator.
    while count < len(header) and all(len(cells) > count and is_filled(cells[count]) for _, cells in body):
        count += 1
    return count


def _only_first_names_images(cells: Column) -> bool:
    names_image = [as_text(cell).lower().endswith(images.SUFFIXES) for cell in cells]
    return names_image[0] and not any(names_image[1:])


def _warn_of_unnamed(names: list[str], columns: list[Column], source: str) -> None:
    for position, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if name:
            continue
        # Each time that pandas saves a table, it puts its row numbers before all the named columns.
        if not any(names[:position]):
            others = cells[~bulk.matching(cells, r"\d+")]
            cells = np.array([cell for cell in others if not as_text(cell).isdecimal()], dtype=object)
        if any(map(is_filled, cells)):
            warn(f"{source}: column {position + 1} has no name, so it is left out.")
