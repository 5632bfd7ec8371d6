"""A table's attributes, whether they are plain columns, one-hot, votes, lists or plus and minus one."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.values import UNKNOWN_WORDS, fold
from fiftyone_fairness.errors import FairnessError, listing, tell
from fiftyone_fairness.loaders.table import Table

Spread = Sequence[str] | Mapping[str, Sequence[str]]
"""Attributes that have a column per value: the prefixes of their columns, or each attribute's columns."""


@dataclass(frozen=True)
class AttributeColumns:
    """Which columns are attributes, and how they are written.

    Attributes:
        plain: the plain columns to read, or None for all that have no other use.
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

    def read(self, table: Table, used: Collection[str] = ()) -> dict[str, list[Any]]:
        """A cell per row for each attribute."""
        attributes: dict[str, list[Any]] = {}
        used = set(used)
        for spread, most in ((self.one_hot, 1), (self.votes, np.inf)):
            for name, meanings in _spread_columns(table, spread).items():
                attributes[name] = self._gather(table, meanings, most)
                used.update(meanings)
        separators = {table.require(name): separator for name, separator in self.lists.items()}
        if self.plain is None:
            columns = [column for column in table.columns if column not in used]
        else:
            columns = [table.require(name) for name in self.plain if name not in attributes]
        signed = []
        for column in columns:
            cells = table.attribute(column, self.unknown, separators.get(column))
            values = {cell for cell in cells if not isinstance(cell, list)} - {None}
            if values == {1, -1} or (self.signs and values and values <= {1, -1}):
                cells = [None if cell is None else cell == 1 for cell in cells]
                signed.append(column)
            attributes[column] = cells
        if signed and not self.signs:
            tell(f"{table.name}: read 1 and -1 as True and False in {listing(signed)}.")
        return attributes

    def _gather(self, table: Table, columns: dict[str, str], most: float) -> list[list[Any]]:
        limits.enforce("GROUPS", len(columns), table.name, "columns for one attribute")
        unknown = UNKNOWN_WORDS | {"na"} | {fold(word) for word in self.unknown}
        cells: list[list[Any]] = [[] for _ in range(len(table))]
        for column, value in columns.items():
            marks = table.numbers(column, required=False)
            for row in np.flatnonzero((marks > most) | (marks < -1) | (marks % 1 > 0))[:1]:
                allowed = "0 or 1" if most == 1 else "a count of votes"
                raise FairnessError(
                    f"{table.where(row)}: {column} is {marks[row]:g}, but must be {allowed}. Correct it."
                )
            if fold(value) not in unknown:
                for row in np.flatnonzero(marks > 0).tolist():
                    cells[row].append(int(value) if re.fullmatch(r"[1-9]\d{0,8}|0", value) else value)
        return cells


def _spread_columns(table: Table, spread: Spread) -> dict[str, dict[str, str]]:
    """For each attribute, the value that each of its columns stands for."""
    found = {}
    for name in [spread] if isinstance(spread, str) else spread:
        prefix = re.compile(
            r"[\s_.-]*".join(map(re.escape, re.split(r"[\s_.-]+", name.strip("_ ")))) + r"[\s_.:=-]+(?=.)", re.I
        )
        if isinstance(spread, Mapping):
            columns = [table.require(column) for column in spread[name]]
        else:
            columns = [column for column in table.columns if prefix.match(column)]
        if not columns:
            raise FairnessError(
                f"{table.name} has no columns such as '{name}_...'. It has {listing(table.columns, 15)}."
            )
        found[name.strip("_ ")] = {column: prefix.sub("", column, count=1) for column in columns}
    return found
