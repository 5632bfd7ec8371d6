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
_BFW = {"ethnicity": "e", "race": "e", "gender": "g", "subgroup": "att"}
_WORDS = {
    **dict.fromkeys(("1", "true", "yes", "y", "same", "genuine", "match", "mated"), True),
    **dict.fromkeys(
        ("0", "-1", "false", "no", "n", "different", "impostor", "imposter", "mismatch", "non-mated"), False
    ),
}


@dataclass(frozen=True)
class Sided:
    """A value for each side of each pair, as positions in `values`. A value of the whole pair is on both."""

    a: Codes
    b: Codes
    values: list[Any]


class PairTable:
    def __init__(self, source: TableSource, hints: Collection[object], options: ReadOptions) -> None:
        path = None if isinstance(source, pd.DataFrame) else files.existing(source)
        options = replace(options, compact=True, expected=(*GENUINE, *SIMILARITY, "a", "b", "p1", "p2"))
        if path is None:
            self.table = read_table(source, hints, options)
        elif path.is_dir():
            self.table = lfw.read_rfw(path)
        elif path.suffix.lower() in pickled.SUFFIXES:
            self.table = replace(read_table(pickled.read_frame(path), hints, options), name=path.name)
        else:
            self.table = lfw.read_list(path) if lfw.is_list(path) else read_table(path, hints, options)

    def two_columns(self, *stems: str) -> tuple[str, str] | None:
        """Such as race_a and race_b, race1 and race2, or left_race and right_race."""
        for stem in stems:
            for first, second in _SIDES:
                for names in ((stem + first, stem + second), (first + stem, second + stem)):
                    a, b = map(self.table.find, names)
                    if a is not None and b is not None:
                        return a, b
        return None

    def named(self, columns: Any, stems: Collection[str], role: str) -> Sided | None:
        """The images or identities, from the stated columns or from those with usual names. They come sorted."""
        if columns is not None and (isinstance(columns, str) or len(columns) != 2):
            raise FairnessError(f"{role} is {columns!r}. Name two columns, one for each side.")
        found = self.two_columns(*stems) if columns is None else [self.table.require(name) for name in columns]
        if found is None:
            return None
        (a, first), (b, second) = (self._distinct(column) for column in found)
        texts = np.concatenate((first.ids(found[0]), second.ids(found[1])))
        codes, values = pd.factorize(texts, sort=True)
        codes = codes.astype(np.int32)
        return Sided(codes[: len(first)][a], codes[len(first) :][b], values.tolist())

    def attribute(self, name: str, unknown: Collection[str]) -> Sided | None:
        """The pair's own column if there is one, else a column for each side."""
        column = self.table.find(name)
        if column is not None:
            codes, distinct = self._distinct(column)
            return Sided(codes, codes, distinct.attribute(column, unknown))
        found = self.two_columns(name, _BFW.get(fold_name(name), name))
        if found is None:
            return None
        (a, first), (b, second) = (self._distinct(column) for column in found)
        both = np.concatenate((first.columns[found[0]].astype(object), second.columns[found[1]].astype(object)))
        joined = replace(first, columns={name: both}, lines=np.concatenate((first.lines, second.lines)))
        return Sided(a, b + np.int32(len(first)), joined.attribute(name, unknown))

    def attribute_names(self) -> list[str]:
        """What has a column for each side, or BFW's and RFW's own."""
        own = ["race"] if self.table.find("race") else []
        stems = [column[:-1].rstrip("_ ") for column in self.table.columns if column[-1:] == "1" or column[-2:] == "_a"]
        taken = {*IMAGES, *IDENTITIES, "a"}
        sided = [stem for stem in stems if stem.casefold() not in taken and self.two_columns(stem)]
        return own + [{"e": "ethnicity", "g": "gender", "att": "subgroup"}.get(stem, stem) for stem in sided]

    def genuine(self, stated: str | None, identities: Sided | None) -> NDArray[np.bool_]:
        column = self.table.require(stated) if stated is not None else self.table.find(*GENUINE)
        if column is None and identities is not None:
            return identities.a == identities.b
        column = column or self.table.require(*GENUINE, fix="Name the column that is 1 for one person with genuine=.")
        codes, distinct = self._distinct(column)
        words = [re.sub(r"(?<=\d)[.,]0+$", "", fold(text)) for text in distinct.text(column, required=True)]
        for i in [i for i, word in enumerate(words) if word not in _WORDS][:1]:
            raise FairnessError(
                f"{distinct.where(i)}: {column} is {words[i]!r}. Write 1 for one person, and 0 for two."
            )
        genuine = np.array([_WORDS[word] for word in words])[codes]
        for row in () if identities is None else np.flatnonzero(genuine != (identities.a == identities.b))[:1]:
            assert identities is not None
            names = (identities.values[side[row]] for side in (identities.a, identities.b))
            raise FairnessError(
                f"{self.table.where(row)}: {column} says {'one person' if genuine[row] else 'two people'}, but the "
                f"identities are {listing(map(repr, names))}. Correct one of them."
            )
        return genuine

    def numbers(self, column: str) -> NDArray[np.float64]:
        cells = self.table.columns[column]
        table = self.table if isinstance(cells, np.ndarray) else replace(self.table, columns={column: _objects(cells)})
        return table.numbers(column, required=False)

    def _distinct(self, column: str) -> tuple[Codes, Table]:
        """Each row's position in a table of the column's distinct cells, each at the line where it first occurs."""
        cells = self.table.columns[column]
        try:
            codes, values = pd.factorize(cells, use_na_sentinel=False)
        except TypeError:
            return np.arange(len(cells), dtype=np.int32), replace(self.table, columns={column: _objects(cells)})
        codes = codes.astype(np.int32)
        first = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(values), dtype=np.int32))
        own = values if isinstance(values, np.ndarray) and values.dtype.kind in "biuf" else _objects(values)
        return codes, replace(self.table, columns={column: own}, lines=self.table.lines[first])


def _objects(cells: Any) -> NDArray[np.object_]:
    series = pd.Series(cells, dtype=object)
    return series.where(series.notna(), None).to_numpy()
