"""The one table reader: CSV, TSV, xlsx, Parquet, JSON Lines and DataFrames, as people really save them."""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.values import clean, fold_name
from fiftyone_fairness.errors import FairnessError, check_choice
from fiftyone_fairness.loaders import bulk, delimited, files, json_lines, rows, workbooks
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.loaders.table import Table

TableSource: TypeAlias = PathLike | pd.DataFrame

# A file's first bytes tell its format more surely than its suffix does.
_PARQUET_MARK = b"PAR1"
_OLD_EXCEL_START = b"\xd0\xcf\x11\xe0"
_XLSX_START = b"PK\x03\x04"


@dataclass(frozen=True)
class ReadOptions:
    """What the user can state where a file does not.

    Attributes:
        header: the column names of a file that has no header row.
        unnamed_first: the name of a first column that the header leaves out, as CelebA's does.
        expected: further names that the header may hold.
        compact: leave a DataFrame's text and categories in pandas' arrays, for a caller that can read those.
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
    if data.startswith(_PARQUET_MARK) and data.endswith(_PARQUET_MARK):
        return _from_frame(_read_parquet(data, path), path.name, options.compact)
    if data.startswith(_OLD_EXCEL_START):
        raise FairnessError(f"{path.name} is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    if data.startswith(_XLSX_START):
        all_rows, middle = workbooks.read_rows(data, path, hints, options.sheet), None
    else:
        text = files.decode(data, path.name, options.encoding)
        del data  # a second copy of a large file
        if json_lines.recognises(path.name, text):
            frame, lines = json_lines.read_frame(text, path.name)
            return replace(_from_frame(frame, path.name, compact=False), lines=lines)
        all_rows, middle = delimited.read_rows(text, path.name, hints, options.separator)
        del text

    header, body = rows.header_and_body(all_rows, path.name, hints, options.header)
    columns, lines = rows.to_columns(header, body, middle, path.name, options.unnamed_first)
    del middle
    bulk.release_memory()
    return Table(path.name, columns, lines, options.decimal)


def _from_frame(frame: pd.DataFrame, name: str, compact: bool) -> Table:
    has_named_index = any(level is not None and level not in frame.columns for level in frame.index.names)
    if has_named_index:
        frame = frame.reset_index()
    if frame.empty:
        raise FairnessError(f"There are no rows in {name}.")
    named = [(clean(str(column)), _cells(series, compact)) for column, series in frame.items()]
    return Table(name, rows.distinct_columns(named, name), np.arange(len(frame)), typed=True)


def _cells(series: pd.Series, compact: bool) -> Any:
    """Numbers as they are, and other cells as objects with None for the missing, unless they are to stay compact."""
    if isinstance(series.dtype, np.dtype):
        if compact or series.dtype.kind in "biuf":
            return series.to_numpy()
    elif compact:
        return series.array
    return series.astype(object).where(series.notna(), None).to_numpy()


def _read_parquet(data: bytes, path: Path) -> pd.DataFrame:
    import pyarrow.parquet  # slow to import, and only Parquet needs it

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        limits.enforce("TABLE_CELLS", file.metadata.num_rows * file.metadata.num_columns, path.name, "cells")
        return file.read().to_pandas(integer_object_nulls=True)
    except FairnessError:
        raise
    except Exception as error:  # damaged metadata fails in pyarrow, pandas or json
        raise FairnessError(f"{path.name} is not a whole Parquet file ({error}). Export it again.") from error
