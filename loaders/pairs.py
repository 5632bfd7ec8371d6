"""Pairs of faces, from a table or from the files of LFW, RFW and BFW. Text is read once for each distinct value."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.core.values import fold, fold_name
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.loaders import files, lfw, pickled
from fiftyone_fairness.loaders.reader import ReadOptions, TableSource, read_table
from fiftyone_fairness.loaders.table import Table

Codes = NDArray[np.int32]
IMAGES = ("", "p", "image", "img", "path", "file", "filename", "filepath", "face")
IDENTITIES = ("id", "identity", "subject", "subject_id", "person", "person_id")
GENUINE = ("genuine", "label", "is_same", "same", "mated", "match", "is_match", "truth")
SIMILARITY = ("similarity", "score", "cosine", "cosine_similarity")
_SIDES = (("a", "b"), ("1", "2"), ("left", "right"))
# BFW's columns are e1 and e2, g1 and g2, and att1 and att2.
_BFW_ATTRIBUTES = {"e": "ethnicity", "g": "gender", "att": "subgroup"}
_BFW_STEMS = {"ethnicity": "e", "race": "e", "gender": "g", "subgroup": "att"}
_GENUINE_WORDS = {"1", "true", "yes", "y", "same", "genuine", "match", "mated"}
_IMPOSTOR_WORDS = {"0", "-1", "false", "no", "n", "different", "impostor", "imposter", "mismatch", "non-mated"}
_ZERO_FRACTION = re.compile(r"(?<=\d)[.,]0+$")


@dataclass(frozen=True)
class Sided:
    """A value for each side of each pair, as positions in `values`. A value of the whole pair is on both."""

    a: Codes
    b: Codes
    values: list[Any]


class PairTable:
    """A table with a row for each pair, whose columns mostly come in twos."""

    def __init__(self, source: TableSource, hints: Collection[object], options: ReadOptions) -> None:
        options = replace(options, compact=True, expected=(*GENUINE, *SIMILARITY, "a", "b", "p1", "p2"))
        self.table = _read(source, hints, options)

    def two_columns(self, *stems: str) -> tuple[str, str] | None:
        """Such as race_a and race_b, race1 and race2, or left_race and right_race."""
        for stem in stems:
            for first, second in _SIDES:
                for name_a, name_b in ((stem + first, stem + second), (first + stem, second + stem)):
                    column_a = self.table.find(name_a)
                    column_b = self.table.find(name_b)
                    if column_a is not None and column_b is not None:
                        return column_a, column_b
        return None

    def named(self, columns: Any, stems: Collection[str], role: str) -> Sided | None:
        """The images or identities, from the stated columns or from those with usual names. They come sorted."""
        if columns is None:
            columns = self.two_columns(*stems)
            if columns is None:
                return None
        elif isinstance(columns, str) or len(columns) != 2:
            raise FairnessError(f"{role} is {columns!r}. Name two columns, one for each side.")
        column_a, column_b = map(self.table.require, columns)
        codes_a, distinct_a = self._distinct(column_a)
        codes_b, distinct_b = self._distinct(column_b)

        # One numbering for both sides, so that equal codes mean the same image or person.
        names = np.concatenate((distinct_a.ids(column_a), distinct_b.ids(column_b)))
        shared_codes, values = pd.factorize(names, sort=True)
        shared_a, shared_b = np.split(shared_codes.astype(np.int32), [len(distinct_a)])
        return Sided(shared_a[codes_a], shared_b[codes_b], values.tolist())

    def attribute(self, name: str, unknown: Collection[str]) -> Sided | None:
        """From the column of the whole pair if there is one, else from a column for each side."""
        column = self.table.find(name)
        if column is not None:
            codes, distinct = self._distinct(column)
            return Sided(codes, codes, distinct.attribute(column, unknown))
        columns = self.two_columns(name, _BFW_STEMS.get(fold_name(name), name))
        if columns is None:
            return None
        column_a, column_b = columns
        codes_a, distinct_a = self._distinct(column_a)
        codes_b, distinct_b = self._distinct(column_b)

        # The sides are read as one column, so that they get one type and one spelling.
        cells = np.concatenate((distinct_a.columns[column_a], distinct_b.columns[column_b]), dtype=object)
        lines = np.concatenate((distinct_a.lines, distinct_b.lines))
        both_sides = replace(self.table, columns={name: cells}, lines=lines)
        return Sided(codes_a, codes_b + np.int32(len(distinct_a)), both_sides.attribute(name, unknown))

    def attribute_names(self) -> list[str]:
        """What has a column for each side, and RFW's `race`."""
        names = ["race"] if self.table.find("race") else []
        not_attributes = {*IMAGES, *IDENTITIES, "a"}
        for column in self.table.columns:
            if not column.endswith(("1", "_a")):
                continue
            stem = column[:-1].rstrip("_ ")
            if stem.casefold() not in not_attributes and self.two_columns(stem):
                names.append(_BFW_ATTRIBUTES.get(stem, stem))
        return names

    def genuine(self, stated: str | None, identities: Sided | None) -> NDArray[np.bool_]:
        """Whether each pair shows one person: as a column says, or else as the identities do."""
        if stated is not None:
            column = self.table.require(stated)
        elif identities is not None and self.table.find(*GENUINE) is None:
            return identities.a == identities.b
        else:
            column = self.table.require(*GENUINE, fix="Name the column that is 1 for one person with genuine=.")
        genuine = self._read_genuine(column)
        if identities is not None:
            self._check_agreement(column, genuine, identities)
        return genuine

    def numbers(self, column: str) -> NDArray[np.float64]:
        """Each cell as a number; NaN if it is empty."""
        cells = self.table.columns[column]
        table = self.table
        if table.typed and not isinstance(cells, np.ndarray):
            table = replace(table, columns={column: _objects(cells)})
        return table.numbers(column, required=False)

    def _read_genuine(self, column: str) -> NDArray[np.bool_]:
        codes, distinct = self._distinct(column)
        answers = []
        for row, text in enumerate(distinct.text(column, required=True)):
            word = _ZERO_FRACTION.sub("", fold(text))
            if word not in _GENUINE_WORDS and word not in _IMPOSTOR_WORDS:
                raise FairnessError(
                    f"{distinct.where(row)}: {column} is {word!r}. Write 1 for one person, and 0 for two."
                )
            answers.append(word in _GENUINE_WORDS)
        return np.array(answers)[codes]

    def _check_agreement(self, column: str, genuine: NDArray[np.bool_], identities: Sided) -> None:
        disagrees = genuine != (identities.a == identities.b)
        if not disagrees.any():
            return
        row = int(np.argmax(disagrees))
        claim = "one person" if genuine[row] else "two people"
        names = [identities.values[identities.a[row]], identities.values[identities.b[row]]]
        raise FairnessError(
            f"{self.table.where(row)}: {column} says {claim}, but the identities are {listing(map(repr, names))}. "
            "Correct one of them."
        )

    def _distinct(self, column: str) -> tuple[Codes, Table]:
        """Each row's position in a table of the column's distinct cells, each at the line where it first occurs."""
        cells = self.table.columns[column]
        try:
            codes, values = pd.factorize(cells, use_na_sentinel=False)
        except TypeError:
            # Lists cannot be hashed, so each row counts as distinct.
            return np.arange(len(cells), dtype=np.int32), replace(self.table, columns={column: _objects(cells)})
        codes = codes.astype(np.int32)
        # Codes are handed out in order, so each first occurs where the running maximum reaches it.
        first_rows = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(values), dtype=np.int32))
        is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
        if not is_numeric:
            values = _objects(values)
        return codes, replace(self.table, columns={column: values}, lines=self.table.lines[first_rows])


def _read(source: TableSource, hints: Collection[object], options: ReadOptions) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_table(source, hints, options)
    path = files.existing(source)
    if path.is_dir():
        return lfw.read_rfw(path)
    if path.suffix.lower() in pickled.SUFFIXES:
        return replace(read_table(pickled.read_frame(path), hints, options), name=path.name)
    if lfw.is_list(path):
        return lfw.read_list(path)
    return read_table(path, hints, options)


def _objects(cells: Any) -> NDArray[np.object_]:
    """The cells as Python objects, with None for the missing."""
    series = pd.Series(cells, dtype=object)
    return series.where(series.notna(), None).to_numpy()
