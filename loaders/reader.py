"""The one table reader: CSV, TSV, xlsx, Parquet and DataFrames, as people really save them."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.values import clean, fold, fold_name
from fiftyone_fairness.errors import FairnessError, check_choice, counted, listing, no_such, tell
from fiftyone_fairness.loaders import files
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.loaders.table import Table

TableSource: TypeAlias = PathLike | pd.DataFrame
Row = tuple[int, Sequence[Any]]
"""A line number and its cells."""

_SEPARATORS = (",", ";", "\t", "|", " ")
_PREVIEW_ROWS = 60
_TOTALS = {"total", "totals", "grand total", "sum", "average", "summe", "gesamt"}


@dataclass(frozen=True)
class ReadOptions:
    """What the user can state where a file does not.

    Attributes:
        header: the column names of a file that has no header row.
        unnamed_first: the name of a first column that the header leaves out, as CelebA's does.
        expected: further names that the header may hold.
        compact: leave a DataFrame's text and categories in pandas' own arrays, for a caller that can read those.
    """

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: Sequence[str] | None = None
    unnamed_first: str | None = None
    expected: Sequence[str] = ()
    compact: bool = False


def read_table(source: TableSource, expected: Collection[object] = (), options: ReadOptions | None = None) -> Table:
    """Read a table.

    Args:
        expected: names that the header may hold. They find the header row, the separator and the sheet.
    """
    options = options or ReadOptions()
    check_choice("decimal", options.decimal, [None, ".", ","])
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the table", options.compact)
    path = files.existing(source)
    hints = {fold_name(name) for name in (*expected, *options.expected)}
    data = files.read_bytes(path)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _from_frame(_read_parquet(data, path), path.name, options.compact)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise FairnessError(f"{path.name} is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        return _from_rows(_sheet_rows(data, path, hints, options.sheet), path.name, hints, options)
    text = files.decode(data, path.name, options.encoding)
    return _from_rows(_text_rows(text, path.name, hints, options), path.name, hints, options)


def _from_frame(frame: pd.DataFrame, name: str, compact: bool) -> Table:
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    names = _unique_names([clean(str(column)) for column in frame.columns], name)
    columns: dict[str, Any] = {}
    for i, column in enumerate(names):
        series = frame.iloc[:, i]
        numeric = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf"
        if numeric or compact:
            columns[column] = series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array
        else:
            columns[column] = series.astype(object).where(series.notna(), None).to_numpy()
    if frame.empty:
        raise FairnessError(f"There are no rows in {name}.")
    return Table(name, columns, np.arange(len(frame)), typed=True)


def _read_parquet(data: bytes, path: Path) -> pd.DataFrame:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise FairnessError(f"Reading {path.name} needs pyarrow. Run `pip install pyarrow`.") from error
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        limits.enforce("TABLE_CELLS", file.metadata.num_rows * file.metadata.num_columns, path.name, "cells")
        return file.read().to_pandas(integer_object_nulls=True)
    except FairnessError:
        raise
    except Exception as error:  # damaged metadata fails in pyarrow, pandas or json
        raise FairnessError(f"{path.name} is not a whole Parquet file ({error}). Export it again.") from error


def _sheet_rows(data: bytes, path: Path, hints: set[str], wanted: str | None) -> list[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as zipped:
            files.check_expansion(path, sum(info.file_size for info in zipped.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            if wanted is None or fold(sheet.title) == fold(wanted):
                sheet.reset_dimensions()
                sheets[sheet.title] = list(_bounded(enumerate(sheet.iter_rows(values_only=True), start=1), path.name))
    except FairnessError:
        raise
    except Exception as error:  # openpyxl lets any error of a damaged part through
        raise FairnessError(
            f"{path.name} is not a readable .xlsx workbook ({error}). Save it again, or as CSV."
        ) from error
    if not sheets:
        raise no_such(f"sheet in {path.name} named", wanted, book.sheetnames)
    fits = {title: _find_header(rows[:_PREVIEW_ROWS], hints)[1] for title, rows in sheets.items() if rows}
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise FairnessError(f"{path.name}: the sheets {listing(map(repr, best))} could each be the table. Pass sheet=.")
    if len(fits) > 1:
        tell(f"{path.name}: read the sheet {best[0]!r} only.")
    # A workbook's numbers are floats of 15 digits, even when they read as integers.
    return [
        (line, [float(cell) if type(cell) is int and 10**15 <= abs(cell) < 10**300 else cell for cell in cells])
        for line, cells in (sheets[best[0]] if best else [])
    ]


def _text_rows(text: str, name: str, hints: set[str], options: ReadOptions) -> list[Row]:
    separator = options.separator
    stated = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text)
    if stated:
        separator, text = separator or stated.group(1), text[stated.end() :]
    if separator is None:
        head = text[:200_000]
        separator = max(_SEPARATORS, key=lambda candidate: _fit(head, candidate, hints))
    if len(separator) != 1 or separator in '"\r\n':
        raise FairnessError(f"separator is {separator!r}. Give one character, such as ';'.")
    return list(_bounded(_parse(text, separator, name), name))


def _parse(text: str, separator: str, name: str) -> Iterator[Row]:
    lines: Iterable[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and any(
                cell.count(separator) >= max(len(cells), 3) and re.search("[\r\n]", cell) for cell in cells
            ):
                raise csv.Error("a quote is never closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise FairnessError(f"{name}, row {line}: {error}. Check the quotation marks on that row.") from error


def _fit(head: str, separator: str, hints: set[str]) -> tuple[int, bool, float, int]:
    """How well a separator explains the first rows: known names, then rows as wide as the header."""
    try:
        rows = list(itertools.islice(_bounded(_parse(head, separator, ""), ""), _PREVIEW_ROWS))
    except FairnessError:
        rows = [(i, line.split(separator)) for i, line in enumerate(head.splitlines()[:_PREVIEW_ROWS]) if line.strip()]
    if not rows:
        return 0, False, 0, 0
    at, known = _find_header(rows, hints)
    width = len(rows[at][1])
    even = float(np.mean([len(cells) == width for _, cells in rows[at:]]))
    if separator == " " and known < 2:
        return 0, False, 0, 0
    return known, width > 1, round(even, 1), width


def _bounded(rows: Iterable[Row], name: str) -> Iterator[Row]:
    """The rows that are not empty, up to the limit on cells."""
    most, total = limits.limit("TABLE_CELLS"), 0
    for line, cells in rows:
        total += len(cells) + 1
        if total > most:
            limits.enforce("TABLE_CELLS", total, name, "cells or more")
        if any(map(_filled, cells)):
            yield line, cells


def _filled(cell: Any) -> bool:
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def _find_header(rows: Sequence[Row], hints: set[str]) -> tuple[int, int]:
    """The header's position, and how many expected names it has. Rows above it are titles."""
    known = [len({fold_name(cell) for cell in cells if isinstance(cell, str)} & hints) for _, cells in rows]
    widths = [sum(map(_filled, cells)) for _, cells in rows]
    usual = sorted(widths)[len(widths) // 2]
    wide = [at for at, width in enumerate(widths) if width >= usual - 1 and (width > 1 or usual == 1)]
    at = max(wide, key=lambda i: known[i]) if max(known) < 2 else known.index(max(known))
    return at, known[at]


def _from_rows(rows: list[Row], name: str, hints: set[str], options: ReadOptions) -> Table:
    if not rows:
        raise FairnessError(f"{name} is empty. Export it again.")
    if options.header is None:
        at = _find_header(rows[:_PREVIEW_ROWS], hints)[0]
        header = ["" if cell is None else clean(str(cell)).lstrip("# ") for cell in rows[at][1]]
        body = _without_furniture(rows[at + 1 :], rows[at][1], name)
    else:
        header = list(options.header)
        body = list(itertools.dropwhile(lambda row: sum(map(_filled, row[1])) == 1 < len(header), rows))
    if not body:
        raise FairnessError(f"{name} has a header and no rows. Export it again.")
    if options.unnamed_first and len(body[0][1]) == len(header) + 1:
        header.insert(0, options.unnamed_first)

    width = len(header)
    named = max((i + 1 for i, cell in enumerate(header) if cell), default=0)
    # Past the last name, a column that every row fills is only unnamed. One that a few fill is a stray separator.
    while named < width and all(len(cells) > named and _filled(cells[named]) for _, cells in body):
        named += 1
    short = []
    for i, (line, cells) in enumerate(body):
        if len(cells) > named and any(map(_filled, cells[named:])):
            raise FairnessError(
                f"{name}, row {line}: there are {len(cells)} cells, but the header names {named} columns. Name every "
                "column, and put quotes around cells that hold the separator."
            )
        if len(cells) != width:
            body[i] = (line, [*cells[:width], *[None] * (width - len(cells))])
            if len(cells) < named and isinstance(cells[-1], str) and not name.lower().endswith("xlsx"):
                short.append(line)
    if short:
        tell(
            f"{name}: {counted(len(short), 'row')} ended early (row {listing(short)}). The missing cells read as empty."
        )

    limits.enforce("TABLE_CELLS", len(body) * width, name, "cells")
    grid = np.empty((len(body), width), dtype=object)
    grid[:] = [cells for _, cells in body]
    kept = [i for i, cell in enumerate(header) if cell and not re.fullmatch(r"Unnamed: \d+(\.\d+)?", cell)]
    for i in [i for i in range(1, named) if not header[i] and any(map(_filled, grid[:, i]))][:1]:
        tell(f"{name}: column {i + 1} has no name, so it is left out.")
    names = _unique_names([header[i] for i in kept], name)
    columns = {column: grid[:, i] for column, i in zip(names, kept, strict=True)}
    return Table(name, columns, np.array([line for line, _ in body]), options.decimal)


def _without_furniture(body: list[Row], header: Sequence[Any], name: str) -> list[Row]:
    """Leave out repeated headers, comment lines, and totals or notes under the table."""
    width = sum(map(_filled, header))
    dropped = {
        line
        for line, cells in body
        if (cells[0] == header[0] and cells == header)
        or (isinstance(cells[0], str) and cells[0].startswith("# ") and sum(map(_filled, cells)) < width)
    }
    for (previous, _), (line, cells) in reversed(list(itertools.pairwise(body[-5:]))):
        filled = [cell for cell in cells if _filled(cell)]
        is_note = (
            len(filled) == 1 < width - 1 and " " in str(filled[0]).strip() and (line > previous + 1 or len(cells) == 1)
        )
        if not (
            is_note
            or (fold(filled[0]).rstrip(":") in _TOTALS and all(c[0] != cells[0] for n, c in body[:50] if n != line))
        ):
            break
        dropped.add(line)
    if dropped:
        tell(f"{name}: left out row {listing(sorted(dropped))}: a repeated header, a comment or a total, not data.")
    return [row for row in body if row[0] not in dropped] if dropped else body


def _unique_names(names: list[str], source: str) -> list[str]:
    for column in pd.Index(names)[pd.Index(names).duplicated()][:1]:
        raise FairnessError(f"{source} has two columns named {column!r}. Rename or delete one.")
    return names
