"""A table that remembers where each cell came from, and reads its columns as text, numbers, ids or attributes."""

import ast
import datetime
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.core.values import UNKNOWN_WORDS, clean, fold, fold_name, plain, unify
from fiftyone_fairness.errors import FairnessError, listing, shorten, tell
from fiftyone_fairness.loaders import numbers

_NO_NUMBER = UNKNOWN_WORDS | {"na", "none", "-", "--", "."}
_TRUTH = {"true": True, "false": False, "wahr": True, "falsch": False, "vrai": True, "faux": False}
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?e\+\d+|\d[.,]\d+e\d+", re.IGNORECASE)
_SPREADSHEET_DIGITS = 15


@dataclass
class Table:
    """Columns of raw cells.

    Attributes:
        name: the file's name, for messages.
        lines: each row's line in the file, or its row in the sheet.
        decimal: the decimal mark, if the user stated it.
        typed: whether the source has real types (a DataFrame or Parquet), so that text is never a number.
    """

    name: str
    columns: dict[str, NDArray[Any]]
    lines: NDArray[np.intp]
    decimal: str | None = None
    typed: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: NDArray[Any]) -> "Table":
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return Table(self.name, columns, self.lines[rows], self.decimal, self.typed)

    def only(self, columns: Sequence[str]) -> "Table":
        return Table(self.name, {name: self.columns[name] for name in columns}, self.lines, self.decimal, self.typed)

    def where(self, row: int) -> str:
        return f"{self.name}, row {self.lines[row]}"

    def find(self, *names: object) -> str | None:
        """The first column with one of these names, in any case and spacing."""
        for name in names:
            if str(name) in self.columns:
                return str(name)
            alike = [column for column in self.columns if fold_name(column) == fold_name(name)]
            if len(alike) > 1:
                raise FairnessError(f"{self.name}: {name!r} could be the column {' or '.join(alike)}. Rename one.")
            if alike:
                return alike[0]
        return None

    def require(self, *names: object, fix: str = "Check the header row.") -> str:
        column = self.find(*names)
        if column is None:
            wanted = " or ".join(repr(name) for name in names[:3])
            raise FairnessError(f"{self.name} has no column {wanted}. It has {listing(self.columns, 15)}. {fix}")
        return column

    def text(self, column: str, *, required: bool = False) -> NDArray[np.object_]:
        """Each cell as text without stray space; "" if empty."""
        texts = self._map(column, _as_text)
        if required:
            self._refuse_blanks(column, texts == "")
        return texts

    def numbers(self, column: str, *, required: bool = True) -> NDArray[np.float64]:
        """Each cell as a finite number; NaN if it is empty and not required."""
        cells = self.columns[column]
        if cells.dtype.kind in "biuf":
            values = cells.astype(float)
            for row in np.flatnonzero(np.isinf(values))[:1]:
                raise FairnessError(f"{self.where(row)}: {column} is infinite. Correct it.")
        else:
            mark = self._mark(column)

            def number(cell: Any) -> float:
                text = _as_text(cell)
                if text.casefold() in _NO_NUMBER:
                    return np.nan
                value = _TRUTH.get(text.casefold(), numbers.parse(text, mark if isinstance(cell, str) else "."))
                if value is None:
                    raise _BadCell(f"{column} is {shorten(text)!r}, which is not a number. Correct that cell.")
                return float(value)

            values = self._map(column, number).astype(float)
        if required:
            self._refuse_blanks(column, np.isnan(values))
        return values

    def ids(self, column: str, *, required: bool = True) -> NDArray[np.object_]:
        """Each cell as an exact id. Ids that a spreadsheet or a float has rounded are refused."""

        def exact(cell: Any) -> str:
            text = _as_text(cell)
            whole = re.sub(r"^(\d+)[.,]0+$", r"\1", text)
            inexact = isinstance(cell, float) and abs(cell) >= (2**53 if self.typed else 10**_SPREADSHEET_DIGITS)
            if (
                inexact
                or _SCIENTIFIC.fullmatch(text)
                or (whole != text and len(whole) > 15 and int(whole[:20]) >= 2**53)
            ):
                raise _BadCell(
                    f"{column} is {text!r}, so a spreadsheet or a float has rounded it. "
                    "Export it again from the original, with that column as text."
                )
            return whole

        ids = self._map(column, exact)
        if required:
            self._refuse_blanks(column, ids == "")
        long = [row for row, text in enumerate(ids.tolist()) if len(text) > _SPREADSHEET_DIGITS and text.isdigit()]
        if not self.typed and len(long) >= 6 and all(not ids[row][_SPREADSHEET_DIGITS:].strip("0") for row in long):
            raise FairnessError(
                f"{self.where(long[0])}: {column} is {ids[long[0]]!r}, and every long id ends in zeros "
                "after 15 digits, "
                "so a spreadsheet has rounded them. Export it again from the original, with that column as text."
            )
        return ids

    def unique_ids(self, column: str) -> NDArray[np.object_]:
        ids = self.ids(column)
        for row in np.flatnonzero(pd.Series(ids, dtype=object).duplicated().to_numpy())[:1]:
            first = self.lines[np.flatnonzero(ids == ids[row])[0]]
            raise FairnessError(
                f"{self.where(row)}: {column} {ids[row]!r} is on row {first} too. "
                "Give each row its own, or delete the copy."
            )
        return ids

    def attribute(self, column: str, unknown: Collection[str] = (), separator: str | None = None) -> list[Any]:
        """Each cell as None, a bool, a number or text, spelled one way; or as a list of those if any cell has several.

        Args:
            unknown: further words for unknown.
            separator: what splits a cell into several values. Without it, `[...]` does, as do ";", "|" and "," between
                values that also occur alone.
        """
        codes, distinct = self._distinct(column)
        own_words = {fold(word) for word in unknown}
        separator = separator or self._list_separator(column, distinct)
        parts = [_split(cell, separator) for cell in distinct]
        meaning = self._meanings(column, {part for cell in parts for part in cell}, own_words)
        counts: dict[Any, int] = {}
        for cell, count in zip(parts, np.bincount(codes, minlength=len(parts)).tolist(), strict=True):
            for part in cell:
                counts[meaning[part]] = counts.get(meaning[part], 0) + count
        tidy = unify(counts, f"{self.name}, {column}", unknown)
        values = [list(dict.fromkeys(v for part in cell if (v := tidy[meaning[part]]) is not None)) for cell in parts]
        if separator or any(len(cell) > 1 for cell in parts):
            return [list(values[code]) for code in codes.tolist()]
        singles = [cell[0] if cell else None for cell in values]
        return [singles[code] for code in codes.tolist()]

    def _meanings(self, column: str, parts: set[Any], own_words: set[str]) -> dict[Any, Any]:
        """Read a column's text as booleans or numbers only if all of it reads that way."""
        texts = {part: _as_text(part) for part in parts if isinstance(part, str)}
        meaning = {part: part if isinstance(part, str | int | float | None) else _as_text(part) for part in parts}
        meaning |= {part: None for part, text in texts.items() if fold(text) in own_words or text == ""}
        filled = {part: text for part, text in texts.items() if meaning[part] is not None}
        if self.typed:
            return meaning
        stated = {part: text for part, text in filled.items() if text.casefold() not in _NO_NUMBER}
        typed: dict[Any, Any] = {part: _TRUTH.get(text.casefold()) for part, text in stated.items()}
        if None in typed.values():
            codes = any(re.fullmatch(r"0\d+|\d{16,}", text) for text in stated.values())
            if codes or not all(
                any(numbers.parse(text, mark) is not None for mark in ".,") for text in stated.values()
            ):
                return meaning
            mark = self._mark(column, stated.values())
            typed = {part: numbers.parse(text, mark) for part, text in stated.items()}
        if None in typed.values() or not (typed or any(isinstance(part, int | float) for part in parts)):
            return meaning
        blanks = [part for part in filled if part not in stated]
        if blanks:
            tell(f"{self.name}, {column}: read {listing(map(repr, blanks))} as unknown.")
        return meaning | dict.fromkeys(blanks) | typed

    def _list_separator(self, column: str, distinct: Sequence[Any]) -> str | None:
        texts = {fold(cell) for cell in distinct if isinstance(cell, str) and not cell.lstrip().startswith("[")}
        for separator in ";|,":
            joined = [text for text in texts if separator in text]
            parts = {part.strip() for text in joined for part in text.split(separator)}
            numeric = separator == "," and any(numbers.parse(text, m) is not None for text in joined for m in ".,")
            if joined and not numeric and 2 * len(parts & texts) >= len(parts):
                tell(f"{self.name}, {column}: read cells such as {min(joined)!r} as several values.")
                return separator
        return None

    def _mark(self, column: str, texts: Iterable[str] | None = None) -> str:
        """The column's decimal mark: as stated, or as its own cells prove, or as the rest of the table does."""
        if self.decimal is not None:
            return self.decimal
        own = list(self._texts(column) if texts is None else texts)
        if not any("," in text or "." in text for text in own):
            return "."
        shown = numbers.marks_shown(own) or self._marks_in_table
        if len(shown) == 1:
            return next(iter(shown))
        with_comma = [text for text in own if "," in text and any(numbers.parse(text, m) is not None for m in ".,")]
        if with_comma:
            row = next((row for row, text in enumerate(self.text(column)) if with_comma[0] in text), 0)
            raise FairnessError(
                f"{self.where(row)}: {column} is {with_comma[0]!r}, and the table does not settle whether its decimal "
                "mark is a comma or a point. Use one mark throughout, or pass decimal=',' or decimal='.'."
            )
        return "."

    @cached_property
    def _marks_in_table(self) -> set[str]:
        return set().union(*(numbers.marks_shown(self._texts(column)[:2000]) for column in self.columns))

    def _texts(self, column: str) -> list[str]:
        return [_as_text(cell) for cell in self._distinct(column)[1] if isinstance(cell, str)]

    def _distinct(self, column: str) -> tuple[NDArray[np.intp], list[Any]]:
        cells = self.columns[column]
        try:
            codes, distinct = pd.factorize(cells)
        except TypeError:
            flat = [tuple(cell) if isinstance(cell, list | set | np.ndarray) else cell for cell in cells]
            try:
                codes, distinct = pd.factorize(pd.Series(flat, dtype=object).to_numpy())
            except TypeError as error:
                raise FairnessError(
                    f"{self.name}: {column} holds nested data. Use single values or flat lists."
                ) from error
        values = list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
        return (np.where(codes < 0, len(values), codes), [*values, None]) if (codes < 0).any() else (codes, values)

    def _map(self, column: str, read: Callable[[Any], Any]) -> NDArray[np.object_]:
        """Read each distinct cell once."""
        codes, distinct = self._distinct(column)
        values = np.empty(len(distinct), dtype=object)
        for code, cell in enumerate(distinct):
            try:
                values[code] = read(cell)
            except _BadCell as problem:
                raise FairnessError(f"{self.where(int(np.argmax(codes == code)))}: {problem}") from None
        return values[codes]

    def _refuse_blanks(self, column: str, blank: NDArray[np.bool_]) -> None:
        for row in np.flatnonzero(blank)[:1]:
            others = f", as on {blank.sum() - 1:,} more rows" if blank.sum() > 1 else ""
            raise FairnessError(f"{self.where(row)}: {column} is empty{others}. Fill it in, or delete the row.")


class _BadCell(Exception):  # noqa: N818
    """A cell's problem, before its row is known."""


def _as_text(cell: Any) -> str:
    if type(cell) is str:
        text = cell.strip() if cell.isascii() else clean(cell)
        # Spreadsheets keep a cell as text by writing ="0012".
        return text[2:-1] if text.startswith('="') and text.endswith('"') else text
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    value = plain(cell)
    return "" if value is None else clean(str(value))


def _split(cell: Any, separator: str | None) -> tuple[Any, ...]:
    """The values in one cell."""
    if isinstance(cell, tuple):
        return tuple(map(plain, cell))
    if not isinstance(cell, str):
        return (plain(cell),)
    text = cell.strip()
    if text.startswith("[") and text.endswith("]") and len(text) < 10_000:
        try:
            listed = ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            listed = text[1:-1].split(",")
        if isinstance(listed, list) and all(isinstance(item, str | int | float | None) for item in listed):
            return tuple(listed)
    if separator is not None:
        return tuple(part.strip() for part in text.split(separator))
    return (_as_text(cell) if text.startswith('="') else cell,)
