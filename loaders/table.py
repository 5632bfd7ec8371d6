"""A table that remembers where each cell came from, and reads its columns as text, numbers, ids or attributes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.core.coded import Coded
from fiftyone_fairness.core.values import EXACT_INTEGERS, fold, fold_name, unify
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.loaders import bulk, numbers
from fiftyone_fairness.loaders.cells import (
    BOOLEANS,
    NO_NUMBER,
    SPREADSHEET_DIGITS,
    CellError,
    as_id,
    as_number,
    as_text,
    split,
)

# Digits that would not survive as a number: a leading zero, or more of them than a float holds.
_CODE = re.compile(r"0\d+|\d{16,}")
# One long id may end in a zero by chance, but not this many.
_FEWEST_ROUNDED_IDS = 6
_CELLS_SEARCHED_FOR_MARK = 2000
_FIRST_CELLS = 200
# Cells that read just as they are written, as a text or as an id: ASCII without stray space, and no float.
_PLAIN_TEXT = r"[!-<>-~]([ -~]*[!-~])?"
_PLAIN_ID = r"[\w-]+|[A-Za-z/][!-~]*"
_LONG_NUMBER = rf"\d{{{SPREADSHEET_DIGITS + 1},}}"


@dataclass
class Table:
    """Columns of raw cells, in arrays of NumPy or of pandas.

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
    # The column that was last read as numbers, and those. Checking a column and then using it parses it once.
    _parsed: tuple[Any, NDArray[np.float64]] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: NDArray[Any]) -> "Table":
        """The table of these rows."""
        if rows.dtype != bool and len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return replace(self, columns=dict(self.columns))
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def only(self, columns: Sequence[str]) -> "Table":
        """The table of these columns."""
        return replace(self, columns={name: self.columns[name] for name in columns})

    def where(self, row: int) -> str:
        """A row's place in the file, for messages."""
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
        """As `find`, but a table without such a column is refused."""
        column = self.find(*names)
        if column is None:
            wanted = " or ".join(repr(name) for name in names[:3])
            raise FairnessError(f"{self.name} has no column {wanted}. It has {listing(self.columns, 15)}. {fix}")
        return column

    def text(self, column: str, *, required: bool = False) -> NDArray[np.object_]:
        """Each cell as text without stray space; "" if empty."""
        texts = self.coded_text(column).to_array()
        if required:
            self._refuse_blanks(column, texts == "")
        return texts

    def coded_text(self, column: str) -> Coded:
        """As `text`, with each distinct cell once."""
        return self._read_cells(column, as_text, _PLAIN_TEXT)

    def numbers(self, column: str, *, required: bool = True) -> NDArray[np.float64]:
        """Each cell as a finite number; NaN if it is empty and not required."""
        cells = self.columns[column]
        if cells.dtype.kind in "biuf":
            values = cells.astype(float)
            infinite = np.flatnonzero(np.isinf(values))
            if len(infinite):
                raise FairnessError(f"{self.where(infinite[0])}: {column} is infinite. Correct it.")
        else:
            if self._parsed is None or self._parsed[0] is not cells:
                self._parsed = cells, self._text_as_numbers(column)
            values = self._parsed[1].copy()
        if required:
            self._refuse_blanks(column, np.isnan(values))
        return values

    def _text_as_numbers(self, column: str) -> NDArray[np.float64]:
        texts = bulk.as_texts(self.columns[column])
        if texts is not None:
            # If the first cells prove a mark, and all cells are numbers under it, then none proves the other.
            shown = numbers.marks_shown(texts[:_FIRST_CELLS].drop_null().to_pylist())
            values = bulk.as_numbers(texts, self.decimal or (shown.pop() if len(shown) == 1 else None))
            if values is not None:
                return values
        decimal = self._decimal_mark(column)
        return self._read_cells(column, lambda cell: as_number(cell, decimal)).to_array(float)

    def ids(self, column: str, *, required: bool = True) -> NDArray[np.object_]:
        """Each cell as an exact id. Ids that a spreadsheet or a float has rounded are refused."""
        exact_below = EXACT_INTEGERS if self.typed else 10**SPREADSHEET_DIGITS
        ids = self._read_cells(column, lambda cell: as_id(cell, exact_below), _PLAIN_ID).to_array()
        if required:
            self._refuse_blanks(column, ids == "")
        if not self.typed:
            self._refuse_ids_padded_with_zeros(column, ids)
        return ids

    def unique_ids(self, column: str) -> NDArray[np.object_]:
        """As `ids`, but an id that is on two rows is refused."""
        ids = self.ids(column)
        if len(set(ids.tolist())) < len(ids):
            row = int(np.argmax(pd.Series(ids, dtype=object).duplicated().to_numpy()))
            first_row = np.flatnonzero(ids == ids[row])[0]
            raise FairnessError(
                f"{self.where(row)}: {column} {ids[row]!r} is on row {self.lines[first_row]} too. "
                "Give each row a different one, or delete the copy."
            )
        return ids

    def unique_ids_as_text(self, column: str) -> NDArray[np.str_]:
        """As `unique_ids`, in NumPy's own kind of text. Plain ids get there without a Python object for each."""
        texts = bulk.as_texts(self.columns[column])
        if texts is not None and bulk.texts_matching(texts, _PLAIN_ID).all():
            may_be_rounded = bulk.texts_matching(texts, _LONG_NUMBER).any()
            if not may_be_rounded and bulk.all_differ(texts):
                return bulk.ascii_array(texts)
        return self.unique_ids(column).astype(str)

    def attribute(self, column: str, unknown: Collection[str] = (), separator: str | None = None) -> list[Any]:
        """Each cell as None, a bool, a number or text, spelled one way; or as a list of those if any cell has several.

        Args:
            unknown: further words for unknown.
            separator: what splits a cell into several values. Without it, `[...]` does, as do ";", "|" and "," between
                values that also occur alone.
        """
        return self.coded_attribute(column, unknown, separator).to_list()

    def coded_attribute(self, column: str, unknown: Collection[str] = (), separator: str | None = None) -> Coded:
        """As `attribute`, with each distinct cell once."""
        codes, distinct = self._distinct(column)
        distinct_cells = distinct.tolist()
        separator = separator or self._list_separator(column, distinct_cells)
        split_cells = [split(cell, separator) for cell in distinct_cells]
        rows_per_cell = np.bincount(codes, minlength=len(distinct_cells)).tolist()
        value_of = self._values_of_parts(column, split_cells, rows_per_cell, unknown)

        cell_values = []
        for parts in split_cells:
            known = [value_of[part] for part in parts if value_of[part] is not None]
            cell_values.append(list(dict.fromkeys(known)))
        if separator or any(len(parts) > 1 for parts in split_cells):
            return Coded(codes, cell_values)
        return Coded(codes, [values[0] if values else None for values in cell_values])

    def _values_of_parts(
        self, column: str, split_cells: list[tuple[Any, ...]], rows_per_cell: list[int], unknown: Collection[str]
    ) -> dict[Any, Any]:
        """What each part of a cell stands for: first its type is settled, and then its spelling."""
        meanings = self._meanings(column, {part for parts in split_cells for part in parts}, unknown)
        counts: Counter[Any] = Counter()
        for parts, n_rows in zip(split_cells, rows_per_cell, strict=True):
            for part in parts:
                counts[meanings[part]] += n_rows
        spellings = unify(counts, f"{self.name}, {column}", unknown)
        return {part: spellings[meaning] for part, meaning in meanings.items()}

    def _meanings(self, column: str, parts: set[Any], unknown: Collection[str]) -> dict[Any, Any]:
        """Each part under the column's type. Text is read as booleans or numbers only if all of it reads that way."""
        unknown_words = {fold(word) for word in unknown}
        meanings: dict[Any, Any] = {}
        texts: dict[str, str] = {}
        for part in parts:
            if not isinstance(part, str):
                meanings[part] = part if isinstance(part, int | float | None) else as_text(part)
                continue
            text = as_text(part)
            if text == "" or fold(text) in unknown_words:
                meanings[part] = None
            else:
                meanings[part] = part
                texts[part] = text
        if self.typed:
            return meanings

        stated = {part: text for part, text in texts.items() if text.casefold() not in NO_NUMBER}
        has_numbers = any(isinstance(part, int | float) for part in parts)
        if not stated and not has_numbers:
            return meanings
        parsed = self._as_booleans_or_numbers(column, stated)
        if parsed is None:
            return meanings
        blanks = [part for part in texts if part not in stated]
        if blanks:
            warn(f"{self.name}, {column}: read {listing(map(repr, blanks))} as unknown.")
        return meanings | dict.fromkeys(blanks) | parsed

    def _as_booleans_or_numbers(self, column: str, texts: dict[str, str]) -> dict[str, Any] | None:
        """The value of each text if all are booleans or all are numbers, and otherwise None."""
        if all(text.casefold() in BOOLEANS for text in texts.values()):
            return {part: BOOLEANS[text.casefold()] for part, text in texts.items()}
        if any(_CODE.fullmatch(text) or not numbers.could_be_number(text) for text in texts.values()):
            return None
        decimal = self._decimal_mark(column, texts.values())
        parsed = {part: numbers.parse(text, decimal) for part, text in texts.items()}
        if None in parsed.values():
            return None
        return parsed

    def _list_separator(self, column: str, distinct_cells: Sequence[Any]) -> str | None:
        """The mark that joins values which also occur alone. The comma in "Asian, not Hispanic" is no such mark."""
        texts = {fold(cell) for cell in distinct_cells if isinstance(cell, str) and not cell.lstrip().startswith("[")}
        for separator in ";|,":
            joined = [text for text in texts if separator in text]
            if not joined or (separator == "," and any(map(numbers.could_be_number, joined))):
                continue
            parts = {part.strip() for text in joined for part in text.split(separator)}
            if len(parts & texts) >= len(parts) / 2:
                warn(f"{self.name}, {column}: read cells such as {min(joined)!r} as several values.")
                return separator
        return None

    def _decimal_mark(self, column: str, texts: Iterable[str] | None = None) -> str:
        """The column's decimal mark: as stated, or as its cells prove, or as the rest of the table does."""
        if self.decimal is not None:
            return self.decimal
        if texts is None:
            texts = self._distinct_texts(column)
        marked = [text for text in texts if "," in text or "." in text]
        if not marked:
            return "."
        proven = numbers.marks_shown(marked) or self._marks_in_table
        if len(proven) == 1:
            return next(iter(proven))
        doubtful = next((text for text in marked if "," in text and numbers.could_be_number(text)), None)
        if doubtful is None:
            return "."
        row = next((row for row, text in enumerate(self.text(column)) if doubtful in text), 0)
        raise FairnessError(
            f"{self.where(row)}: {column} is {doubtful!r}, and the table does not settle whether its decimal "
            "mark is a comma or a point. Use one mark throughout, or pass decimal=',' or decimal='.'."
        )

    @cached_property
    def _marks_in_table(self) -> set[str]:
        marks: set[str] = set()
        for column in self.columns:
            marks |= numbers.marks_shown(self._distinct_texts(column)[:_CELLS_SEARCHED_FOR_MARK])
        return marks

    def _distinct_texts(self, column: str) -> list[str]:
        _, distinct_cells = self._distinct(column)
        return [as_text(cell) for cell in distinct_cells if isinstance(cell, str)]

    def _distinct(self, column: str) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
        """Each row's position among the column's distinct cells, and those cells."""
        codes, distinct = self._factorize(column)
        if distinct.dtype.kind in "mM":
            # `astype` would turn NumPy's dates and durations into counts of nanoseconds.
            cells = np.fromiter(distinct, object, len(distinct))
        else:
            cells = np.array(distinct, dtype=object)
        empty = codes < 0
        if empty.any():
            return np.where(empty, len(cells), codes), np.append(cells, np.array([None]))
        return codes, cells

    def _factorize(self, column: str) -> tuple[NDArray[np.intp], NDArray[Any]]:
        cells = self.columns[column]
        try:
            return pd.factorize(cells)
        except TypeError:
            # Lists cannot be hashed, but tuples can.
            hashable = [tuple(cell) if isinstance(cell, list | set | np.ndarray) else cell for cell in cells]
        try:
            return pd.factorize(pd.Series(hashable, dtype=object).to_numpy())
        except TypeError as error:
            raise FairnessError(f"{self.name}: {column} holds nested data. Use single values or flat lists.") from error

    def _read_cells(self, column: str, read: Callable[[Any], Any], unchanged: str | None = None) -> Coded:
        """Read each distinct cell once, unless it matches the pattern of those that stay `unchanged`."""
        codes, cells = self._distinct(column)
        to_read = range(len(cells)) if unchanged is None else np.flatnonzero(~bulk.matching(cells, unchanged)).tolist()
        for code in to_read:
            try:
                cells[code] = read(cells[code])
            except CellError as problem:
                first_row = int(np.argmax(codes == code))
                raise FairnessError(f"{self.where(first_row)}: {column} is {problem}") from None
        return Coded(codes, cells.tolist())

    def _refuse_blanks(self, column: str, blank: NDArray[np.bool_]) -> None:
        rows = np.flatnonzero(blank)
        if not len(rows):
            return
        problem = f"{column} is empty"
        placeholder = self.text(column)[rows[0]]
        if placeholder:
            problem += f" but for {placeholder!r}"
        if len(rows) > 1:
            problem += f", as on {len(rows) - 1:,} more rows"
        raise FairnessError(f"{self.where(rows[0])}: {problem}. Fill it in, or delete the row.")

    def _refuse_ids_padded_with_zeros(self, column: str, ids: NDArray[np.object_]) -> None:
        """A spreadsheet keeps 15 digits of a number, and writes zeros for the rest."""
        if max(map(len, ids.tolist()), default=0) <= SPREADSHEET_DIGITS:
            return
        long_rows = [row for row, text in enumerate(ids.tolist()) if len(text) > SPREADSHEET_DIGITS and text.isdigit()]
        if len(long_rows) < _FEWEST_ROUNDED_IDS:
            return
        if all(set(ids[row][SPREADSHEET_DIGITS:]) == {"0"} for row in long_rows):
            row = long_rows[0]
            raise FairnessError(
                f"{self.where(row)}: {column} is {ids[row]!r}, and every long id ends in zeros after 15 digits, "
                "so a spreadsheet has rounded them. Export it again from the original, with that column as text."
            )
