"""Many cells of text at once, through Arrow, which makes no Python object for a cell.

These functions take only what is plain. They leave anything else to the reader's own rules, which can name the row.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from fiftyone_fairness.core import limits
from fiftyone_fairness.loaders.cells import NO_NUMBER

_CHARACTERS_AT_ONCE = 2**23
_CODED = pa.dictionary(pa.int32(), pa.string())
_MOST_CATEGORIES = 1000


def parse_lines(
    text: str, start: int, stop: int, separator: str, repeating: Sequence[bool], source: str
) -> pa.Table | None:
    """The cells of the whole lines from `start` to `stop`, if each line is one row of the same width.

    Args:
        repeating: for each column, whether it seems to have few distinct cells. Each of those is then kept once.
    """
    types = {str(position): _CODED if repeats else pa.string() for position, repeats in enumerate(repeating)}
    parts: list[pa.Table] = []
    n_lines = 0
    for lines in _in_parts(text, start, stop):
        data = lines.encode()
        n_lines += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        limits.enforce("TABLE_CELLS", n_lines * len(types), source, "cells or more")
        try:
            part = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=list(types)),
                pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
            )
        except ValueError:
            return None
        has_lone_return = "\r" in lines and lines.count("\r") != lines.count("\r\n")
        if sum(map(len, parts)) + len(part) != n_lines or has_lone_return or lines.startswith("\ufeff"):
            return None
        if '"' in lines:
            # Arrow does not see a quote that follows a space, and it lets the last one stay open.
            if any(_starts_with(cells, " ") or "\n" in cells[-1].as_py() for cells in part.columns):
                return None
        elif " " in lines:
            part = pa.table(list(map(_without_leading_spaces, part.columns)), list(types))
        parts.append(part)
    return pa.concat_tables(parts)


def release_memory() -> None:
    """Arrow keeps what it has freed for its own later use, where NumPy cannot have it."""
    pa.default_memory_pool().release_unused()


def _starts_with(cells: pa.ChunkedArray, start: str) -> bool:
    return _any(pc.starts_with(cells.cast(pa.string()), start))


def _without_leading_spaces(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.ascii_ltrim(cells.cast(pa.string()), " ")
    return trimmed.dictionary_encode() if cells.type == _CODED else trimmed


def _in_parts(text: str, start: int, stop: int) -> Iterator[str]:
    """Whole lines, a part at a time, which spares a second copy of the file in memory."""
    while start < stop:
        end = text.find("\n", start + _CHARACTERS_AT_ONCE, stop) + 1 or stop
        yield text[start:end]
        start = end


def has_more_than_data(rows: pa.Table, header: Sequence[str]) -> bool:
    """Whether any row is empty, repeats the header, or starts as a comment does."""
    is_empty = _has_row(rows, lambda _, cells: pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)))
    is_header = len(header) == rows.num_columns and _has_row(rows, lambda i, cells: pc.equal(cells, header[i]))
    return is_empty or is_header or _starts_with(rows.column(0), "# ")


def _has_row(rows: pa.Table, fits: Callable[[int, pa.ChunkedArray], pa.ChunkedArray]) -> bool:
    """Whether any row fits in every column. `fits` takes a column's position and its cells."""
    for position in range(rows.num_columns):
        fitting = fits(position, rows.column(position).cast(pa.string()))
        if not _any(fitting):
            return False
        rows = rows.filter(fitting)
    return True


def inserted(cells: NDArray[np.object_], position: int, further: pa.ChunkedArray) -> Any:
    """A column of text with further cells put into it, as an array of pandas."""
    texts = pa.array(cells, pa.string()).fill_null("")
    if further.type == _CODED:
        texts = texts.dictionary_encode()
    column = pa.chunked_array([texts[:position], *further.chunks, texts[position:]])
    if column.type == _CODED:
        column = column.unify_dictionaries()
        # The first rows may have misled, and only plain text is read as numbers in bulk.
        categories = column.chunk(0).dictionary.to_pylist()
        if len(categories) <= _MOST_CATEGORIES:
            codes = np.concatenate([chunk.indices for chunk in column.chunks], dtype=np.int16, casting="unsafe")
            return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object), validate=False)
    return pd.arrays.ArrowExtensionArray(column.cast(pa.string()))


def as_texts(cells: Any) -> pa.Array | pa.ChunkedArray | None:
    """The cells in Arrow's form, if all are text or missing."""
    if isinstance(cells, np.ndarray) and pd.api.types.infer_dtype(cells) != "string":
        return None
    try:
        texts = pa.array(cells, from_pandas=True)
    except (ValueError, TypeError):
        return None
    return texts if texts.type in (pa.string(), pa.large_string()) else None


def as_numbers(texts: pa.Array | pa.ChunkedArray, decimal: str | None) -> NDArray[np.float64] | None:
    """The numbers, if each cell is a bare one or says that there is none. With no `decimal`, they must have no mark."""
    if decimal != "." and _any(pc.match_substring(texts, ".")):
        return None
    with_points = pc.replace_substring(texts, ",", ".") if decimal == "," else texts
    numbers = _finite_numbers(with_points)
    if numbers is None:
        is_blank = pc.is_in(pc.ascii_lower(texts), pa.array(NO_NUMBER))
        numbers = _finite_numbers(pc.if_else(is_blank, None, with_points))
    return numbers


def _finite_numbers(texts: pa.Array | pa.ChunkedArray) -> NDArray[np.float64] | None:
    try:
        numbers = pc.cast(texts, pa.float64())
    except ValueError:
        return None
    return None if _any(pc.invert(pc.is_finite(numbers))) else np.array(numbers)


def matching(cells: Any, pattern: str) -> NDArray[np.bool_]:
    """Which cells are text that this pattern matches whole. None is, unless all are text."""
    # NumPy's own kind of text is not yet what a reader returns.
    is_plain = not isinstance(cells, np.ndarray) or np.str_ not in set(map(type, cells))
    texts = as_texts(cells) if is_plain else None
    if texts is None:
        return np.zeros(len(cells), dtype=bool)
    return texts_matching(texts, pattern)


def texts_matching(texts: pa.Array | pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    """As `matching`, for cells that are in Arrow's form already."""
    return np.array(pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False))


def all_differ(texts: pa.Array | pa.ChunkedArray) -> bool:
    return len(pc.unique(texts)) == len(texts)


def ascii_array(texts: pa.Array | pa.ChunkedArray) -> NDArray[np.str_]:
    """ASCII texts as NumPy holds them: each letter in four bytes, and zeros up to the length of the longest."""
    width = pc.max(pc.binary_length(texts)).as_py()
    padded = pc.ascii_rpad(texts.cast(pa.large_string()), width, "\0").cast(pa.binary(width))
    if isinstance(padded, pa.ChunkedArray):
        padded = padded.combine_chunks()
    _, data = padded.buffers()
    letters = np.frombuffer(data, np.uint8, len(texts) * width)
    return letters.astype(np.uint32).view(f"U{width}")


def _any(flags: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())
