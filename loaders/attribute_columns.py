"""A table's attributes, whether they are plain columns, one-hot, votes, lists or plus and minus one."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.boxes import Floats
from fiftyone_fairness.core.coded import Coded
from fiftyone_fairness.core.values import UNKNOWN_WORDS, fold, fold_name
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.loaders.table import Table

Spread = Sequence[str] | Mapping[str, Sequence[str]]
"""Attributes that have a column per value: the prefixes of their columns, or each attribute's columns."""

_WHOLE_NUMBER = re.compile(r"[1-9]\d{0,8}|0")


@dataclass(frozen=True)
class AttributeColumns:
    """Which columns are attributes, and how they are written.

    Attributes:
        plain: the plain columns to read, or None for all that have no other use.
        only: narrows "all" to those of these columns that the table has.
        one_hot, votes: a person has every value whose column is above 0.
        lists: the separator of each column that holds several values.
        unknown: the user's words for unknown.
        signs: read 1 and -1 as yes and no even in a column that has only one of them.
    """

    plain: Sequence[str] | None = None
    one_hot: Spread = ()
    votes: Spread = ()
    lists: Mapping[str, str] = field(default_factory=dict)
    unknown: Collection[str] = ()
    signs: bool = False
    only: Collection[str] | None = None

    def read(self, table: Table, used: Collection[str] = ()) -> dict[str, list[Any]]:
        """A cell per row for each attribute.

        Args:
            used: the columns that have another use, such as the box's.
        """
        return {
            name: cells.to_list() if isinstance(cells, Coded) else cells
            for name, cells in self.read_coded(table, used).items()
        }

    def read_coded(self, table: Table, used: Collection[str] = ()) -> dict[str, Coded | list[Any]]:
        """As `read`, but a plain column comes with each distinct cell once."""
        attributes: dict[str, Coded | list[Any]] = {}
        used = set(used)
        for name, value_of_column in _spread_columns(table, self.one_hot).items():
            attributes[name] = self._marked_values(table, value_of_column, votes=False)
            used.update(value_of_column)
        for name, value_of_column in _spread_columns(table, self.votes).items():
            attributes[name] = self._marked_values(table, value_of_column, votes=True)
            used.update(value_of_column)

        if self.plain is None:
            plain_columns = [column for column in table.columns if column not in used]
            if self.only is not None:
                wanted = set(map(fold_name, self.only))
                plain_columns = [column for column in plain_columns if fold_name(column) in wanted]
        else:
            plain_columns = [table.require(name) for name in self.plain if name not in attributes]
        return attributes | self._read_plain(table, plain_columns)

    def _read_plain(self, table: Table, columns: list[str]) -> dict[str, Coded]:
        separators = {table.require(name): separator for name, separator in self.lists.items()}
        attributes = {}
        signed_columns = []
        for column in columns:
            cells = table.coded_attribute(column, self.unknown, separators.get(column))
            if self._holds_signs(cells.distinct):
                cells = cells.map(lambda cell: None if cell is None else cell == 1)
                signed_columns.append(column)
            attributes[column] = cells
        if signed_columns and not self.signs:
            warn(f"{table.name}: read 1 and -1 as True and False in {listing(signed_columns)}.")
        return attributes

    def _holds_signs(self, cells: Sequence[Any]) -> bool:
        values = {cell for cell in cells if not isinstance(cell, list)} - {None}
        if self.signs:
            return bool(values) and values <= {1, -1}
        return values == {1, -1}

    def _marked_values(self, table: Table, value_of_column: dict[str, str], *, votes: bool) -> list[list[Any]]:
        """For each row, the values whose columns are above 0."""
        limits.enforce("GROUPS", len(value_of_column), table.name, "columns for one attribute")
        unknown_words = UNKNOWN_WORDS | {"na"} | {fold(word) for word in self.unknown}
        cells: list[list[Any]] = [[] for _ in range(len(table))]
        for column, text in value_of_column.items():
            marks = _read_marks(table, column, votes=votes)
            if fold(text) in unknown_words:
                continue
            value = int(text) if _WHOLE_NUMBER.fullmatch(text) else text
            for row in np.flatnonzero(marks > 0).tolist():
                cells[row].append(value)
        return cells


def _read_marks(table: Table, column: str, *, votes: bool) -> Floats:
    """A column of 0 and 1, or of votes. Both an empty cell and -1 mean "not marked"."""
    marks = table.numbers(column, required=False)
    wrong = (marks < -1) | (marks % 1 > 0)
    if not votes:
        wrong |= marks > 1
    if wrong.any():
        row = int(np.argmax(wrong))
        allowed = "a count of votes" if votes else "0 or 1"
        raise FairnessError(f"{table.where(row)}: {column} is {marks[row]:g}, but must be {allowed}. Correct it.")
    return marks


def _spread_columns(table: Table, spread: Spread) -> dict[str, dict[str, str]]:
    """For each attribute, the value that each of its columns stands for."""
    if isinstance(spread, str):
        spread = [spread]
    attributes = {}
    for name in spread:
        attribute = name.strip("_ ")
        prefix = _prefix_pattern(attribute)
        if isinstance(spread, Mapping):
            columns = [table.require(column) for column in spread[name]]
        else:
            columns = [column for column in table.columns if prefix.match(column)]
        if not columns:
            raise FairnessError(
                f"{table.name} has no columns such as '{name}_...'. It has {listing(table.columns, 15)}."
            )
        attributes[attribute] = {column: prefix.sub("", column, count=1) for column in columns}
    return attributes


def _prefix_pattern(attribute: str) -> re.Pattern[str]:
    """For "skin tone", a pattern that matches all but the value in "skin_tone_3" and in "SkinTone: 3"."""
    words = [re.escape(word) for word in re.split(r"[\s_.-]+", attribute)]
    name_in_any_spacing = r"[\s_.-]*".join(words)
    gap_before_value = r"[\s_.:=-]+(?=.)"
    return re.compile(name_in_any_spacing + gap_before_value, re.IGNORECASE)
