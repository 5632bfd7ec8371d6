"""The rows of CSV and its relatives, whichever mark separates their cells."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders import bulk
from fiftyone_fairness.loaders.cells import is_filled
from fiftyone_fairness.loaders.rows import MOST_FOOTER_ROWS, TOP_ROWS, Middle, Row, find_header, without_empty

_SEPARATORS = (",", ";", "\t", "|", " ")
# Excel reads and writes a first line such as "sep=;".
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])')
_JSON_START = re.compile(r'\s*\[\s*\{\s*"')
_TOP_CHARACTERS = 200_000
_LONGEST_CELL = 2**24
# These are always read one by one, as the header, the rows that it is compared with and the footnotes are among them.
_FIRST_LINES = 5 * TOP_ROWS
_LAST_LINES = TOP_ROWS


class _Fit(NamedTuple):
    """How well a separator explains the first rows. Fits compare field by field, in this order."""

    known_names: int = 0
    splits_header: bool = False
    share_as_wide_as_header: float = 0
    width: int = 0


def read_rows(text: str, source: str, hints: set[str], separator: str | None) -> tuple[list[Row], Middle | None]:
    """The rows that are not empty, split by the stated separator or else by the one that fits best.

    If there is nothing but data between the first rows and the last, that middle is read in bulk and comes apart.
    """
    if _JSON_START.match(text):
        raise FairnessError(
            f"{source} is a JSON list, not a table. Save it as CSV, or as JSON Lines: one object on each line."
        )
    separator_line = _SEPARATOR_LINE.match(text)
    if separator_line:
        separator = separator or separator_line[1]
        text = text[separator_line.end() :]
    if separator is None:
        top = text[:_TOP_CHARACTERS]
        separator = max(_SEPARATORS, key=lambda candidate: _fit(top, candidate, hints))
    if len(separator) != 1 or separator in '"\r\n':
        raise FairnessError(f"separator is {separator!r}. Give one character, such as ';'.")
    in_bulk = None if separator == " " else _read_in_bulk(text, separator, source, hints)
    return in_bulk or (list(without_empty(_parse(text, separator, source), source)), None)


def _read_in_bulk(text: str, separator: str, source: str, hints: set[str]) -> tuple[list[Row], Middle] | None:
    """None if the file is short, or if its middle has a row that needs a closer look."""
    line_ends = (match.end() for match in re.finditer("\n", text))
    start = next(itertools.islice(line_ends, _FIRST_LINES, None), len(text))
    stop = len(text)
    for _ in range(_LAST_LINES):
        stop = text.rfind("\n", 0, max(stop - 1, 0)) + 1
    if stop <= start:
        return None

    try:
        first_rows = list(_parse(text[:start], separator, source))
    except FairnessError:
        return None  # the cut may be at fault
    above = list(without_empty(first_rows, source))
    _, last_cells = first_rows[-1]
    is_whole_row = sum(map(is_filled, last_cells)) > 1 and "\n" not in last_cells[-1]
    if len(above) < 2 * TOP_ROWS or not is_whole_row:
        return None
    _, header = above[find_header(above, hints).position]
    samples = zip(*(cells for _, cells in above if len(cells) == len(last_cells)), strict=True)
    repeating = [len(set(sample)) < len(sample) / 4 for sample in samples]
    cells = bulk.parse_lines(text, start, stop, separator, repeating, source)
    if cells is None or bulk.has_more_than_data(cells, header):
        return None
    first_line = len(io.StringIO(text[:start], newline="").readlines()) + 1
    below = list(without_empty(_parse(text[stop:], separator, source, first_line + len(cells)), source))
    return None if len(below) <= MOST_FOOTER_ROWS else (above + below, Middle(cells, first_line))


def _parse(text: str, separator: str, source: str, first_line: int = 1) -> Iterator[Row]:
    lines: Iterable[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            next_line = first_line + reader.line_num
            spans_lines = next_line > line + 1
            if spans_lines and _has_swallowed_rows(cells, separator):
                raise csv.Error("a quote is never closed")
            yield line, cells
            line = next_line
    except csv.Error as error:
        raise FairnessError(f"{source}, row {line}: {error}. Check the quotation marks on that row.") from error


def _has_swallowed_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell holds a line end and a row's worth of separators, as it does after an unclosed quote."""
    many = max(len(cells), 3)
    return any(cell.count(separator) >= many and re.search("[\r\n]", cell) for cell in cells)


def _fit(top: str, separator: str, hints: set[str]) -> _Fit:
    rows = _top_rows(top, separator)
    if not rows:
        return _Fit()
    header = find_header(rows, hints)
    # Spaces stand within names and values too, so they separate cells only where that brings out known names.
    if separator == " " and header.known_names < 2:
        return _Fit()
    widths = np.array([len(cells) for _, cells in rows[header.position :]])
    width = int(widths[0])
    share_as_wide = round(float(np.mean(widths == width)), 1)
    return _Fit(header.known_names, width > 1, share_as_wide, width)


def _top_rows(top: str, separator: str) -> list[Row]:
    try:
        return list(itertools.islice(without_empty(_parse(top, separator, ""), ""), TOP_ROWS))
    except FairnessError:
        # A broken quote must not hide the right separator. Reading the whole file names its row.
        lines = enumerate(top.splitlines()[:TOP_ROWS])
        return [(number, line.split(separator)) for number, line in lines if line.strip()]
