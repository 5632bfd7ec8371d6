"""The rows of CSV and its relatives, whichever mark separates their cells."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders.rows import TOP_ROWS, Row, find_header, without_empty

_SEPARATORS = (",", ";", "\t", "|", " ")
# Excel reads and writes a first line such as "sep=;".
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])')
_JSON_START = re.compile(r'\s*\[\s*\{\s*"')
_TOP_CHARACTERS = 200_000
_LONGEST_CELL = 2**24


class _Fit(NamedTuple):
    """How well a separator explains the first rows. Fits compare field by field, in this order."""

    known_names: int = 0
    splits_header: bool = False
    share_as_wide_as_header: float = 0
    width: int = 0


def read_rows(text: str, source: str, hints: set[str], separator: str | None) -> list[Row]:
    """The rows that are not empty, split by the stated separator or else by the one that fits best."""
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
    return list(without_empty(_parse(text, separator, source), source))


def _parse(text: str, separator: str, source: str) -> Iterator[Row]:
    lines: Iterable[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            spans_lines = reader.line_num > line
            if spans_lines and _has_swallowed_rows(cells, separator):
                raise csv.Error("a quote is never closed")
            yield line, cells
            line = reader.line_num + 1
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
