"""An attribute of the rows of an outcome table. A row may have one value, several, or none (unknown)."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.coded import Coded
from fiftyone_fairness.core.values import UNKNOWN, Value, fold, is_number, natural_key, plain, unify
from fiftyone_fairness.errors import FairnessError, listing, no_such, warn

Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]
Floats = NDArray[np.float64]

MOST_NUMBERS_UNBINNED = 20
_FIRST_ROWS = 10_000
_SCALES = (
    ("lighter", "medium", "darker"),
    ("young", "middle", "older"),
    ("underexposed", "dimly lit", "well lit", "overexposed"),
    ("small", "medium", "large"),
    ("low", "medium", "high"),
)


@dataclass(frozen=True, eq=False)
class Attribute:
    """Who has which value.

    Attributes:
        values: the distinct values, in display order.
        sets: the distinct combinations of values that rows have, as positions in `values`. Unknown is ().
        codes: each row's position in `sets`.
        ordered: whether neighbouring values are more alike than distant ones.
        derived: whether it describes the scene rather than the person, so that findings skip it unless asked.
        numbers: the numbers behind binned values.
    """

    values: tuple[Value, ...]
    sets: tuple[tuple[int, ...], ...]
    codes: Ints
    ordered: bool = False
    derived: bool = False
    numbers: Floats | None = None

    @cached_property
    def known(self) -> Bools:
        return np.array([bool(members) for members in self.sets], dtype=bool)[self.codes]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {fold(value): position for position, value in enumerate(self.values)}

    def resolve(self, value: object, name: str) -> Value:
        """The value as this attribute spells it."""
        if value is None or fold(value) == UNKNOWN:
            return UNKNOWN
        for spelling in (fold(value), fold(value).replace("_", " "), fold(value).replace(" ", "_")):
            if spelling in self._positions:
                return self.values[self._positions[spelling]]
        if not isinstance(value, str) and value in (0, 1) and value in self.values:
            return self.values[self.values.index(value)]
        raise no_such(f"{name} value", value, self.values)

    @cached_property
    def _sets_with(self) -> dict[Value, list[int]]:
        holders: dict[Value, list[int]] = {}
        for code, members in enumerate(self.sets):
            values = [self.values[position] for position in members]
            for value in values or [UNKNOWN]:
                holders.setdefault(value, []).append(code)
        return holders

    def having(self, values: Collection[Value], rows: Ints | None = None) -> Bools:
        """Which rows have any of these resolved values."""
        chosen = np.zeros(len(self.sets), dtype=bool)
        for value in values:
            chosen[self._sets_with.get(value, [])] = True
        return chosen[self.codes if rows is None else self.codes[rows]]

    def take(self, rows: Ints) -> "Attribute":
        """The attribute of some rows. Values that none of them has stay, as empty groups."""
        return replace(self, codes=self.codes[rows], numbers=None if self.numbers is None else self.numbers[rows])

    def padded(self, n_rows: int) -> "Attribute":
        """The attribute with further rows, all unknown."""
        sets = self.sets if () in self.sets else (*self.sets, ())
        codes = np.concatenate((self.codes, np.full(n_rows, sets.index(()))))
        numbers = None if self.numbers is None else np.concatenate((self.numbers, np.full(n_rows, np.nan)))
        return replace(self, sets=sets, codes=codes, numbers=numbers)

    def strata(self, rows: Ints) -> Ints:
        """Codes under which rows are alike: the same set of values, or the same decile of a number."""
        if self.numbers is None:
            return self.codes[rows].astype(np.intp)
        numbers = self.numbers[rows]
        known = ~np.isnan(numbers)
        if not known.any():
            return np.zeros(len(rows), dtype=np.intp)
        edges = np.unique(np.quantile(numbers[known], np.arange(1, 10) / 10))
        return np.where(known, np.searchsorted(edges, numbers) + 1, 0)

    def cells(self) -> list[Any]:
        """A value per row, None if unknown; or a list per row if anyone has several."""
        lists = [[self.values[position] for position in members] for members in self.sets]
        if any(len(members) > 1 for members in lists):
            return [list(lists[code]) for code in self.codes.tolist()]
        singles = [members[0] if members else None for members in lists]
        return [singles[code] for code in self.codes.tolist()]


def build(
    name: str,
    cells: Sequence[Any],
    *,
    unknown: Collection[str] = (),
    edges: Sequence[float] | None = None,
    categorical: bool = False,
    n_people: int | None = None,
) -> Attribute:
    """Make an attribute from a cell per row: a value, a list of values or None.

    Args:
        unknown: further words that mean unknown.
        edges: where to cut numbers into bins. Without them, many distinct numbers are cut near their quartiles.
        categorical: never bin, as for class numbers.
        n_people: how many of the first cells the quartiles are taken from, if the others are images.
    """
    codes, value_sets = _tidy_sets(name, cells, unknown)
    present: set[Any] = set().union(*value_sets)

    numeric = all(map(is_number, present)) and all(len(members) <= 1 for members in value_sets)
    if edges is not None and not numeric:
        words = [value for value in present if not is_number(value)]
        raise FairnessError(f"{name!r} cannot be binned: it holds {listing(words) or 'lists'}, not a number a row.")
    too_many_numbers = numeric and not categorical and len(present) > MOST_NUMBERS_UNBINNED
    if edges is not None or too_many_numbers:
        numbers = np.array([next(iter(members), np.nan) for members in value_sets], dtype=float)[codes]
        return binned(name, numbers, edges, n_people=n_people)

    if not categorical:
        limits.enforce("GROUPS", len(present), f"The attribute {name!r}", "different values", "Is it an id?")
    if present and all(isinstance(value, bool) for value in present):
        present = {False, True}
    values, ordered = _in_order(present)
    sets, set_codes = _numbered_sets(values, value_sets)
    # The sets are numbered in the order of the cells, so the codes change only if two cells mean the same.
    if len(sets) < len(value_sets):
        codes = set_codes[codes]
    return Attribute(values, sets, codes, ordered)


def joined(first: Attribute, second: Attribute) -> Attribute:
    """The rows of one attribute followed by those of another, which spells its values alike."""
    values = tuple(dict.fromkeys((*first.values, *second.values)))
    value_sets = [{part.values[position] for position in members} for part in (first, second) for members in part.sets]
    sets, set_codes = _numbered_sets(values, value_sets)
    codes = np.concatenate((first.codes, len(first.sets) + second.codes.astype(np.intp)))
    return Attribute(values, sets, set_codes[codes], first.ordered, first.derived)


def _tidy_sets(name: str, cells: Sequence[Any], unknown: Collection[str]) -> tuple[Ints, list[set[Any]]]:
    """Each cell's position among the distinct cells, and each of those as a set of values in one spelling."""
    try:
        codes, distinct = factorize(cells)
    except TypeError as error:
        raise FairnessError(f"The attribute {name!r} holds nested data. Use single values or flat lists.") from error
    raw_sets = [cell if isinstance(cell, tuple) else (cell,) for cell in distinct]
    counts: Counter[Any] = Counter()
    for members, count in zip(raw_sets, np.bincount(codes, minlength=len(distinct)).tolist(), strict=True):
        counts.update(dict.fromkeys(members, count))
    spelling = unify(counts, name, unknown)
    return codes, [{spelling[raw] for raw in members} - {None} for members in raw_sets]


def _numbered_sets(values: Sequence[Value], value_sets: Sequence[set[Any]]) -> tuple[tuple[tuple[int, ...], ...], Ints]:
    """The distinct sets as positions in `values`, and which of them each given set is."""
    positions: dict[Any, int] = {value: position for position, value in enumerate(values)}
    sets: dict[tuple[int, ...], int] = {}
    codes = []
    for members in value_sets:
        key = tuple(sorted(positions[value] for value in members))
        codes.append(sets.setdefault(key, len(sets)))
    return tuple(sets), np.array(codes, dtype=np.intp)


def binned(
    name: str,
    numbers: Floats,
    edges: Sequence[float] | None,
    names: Sequence[str] | None = None,
    *,
    n_people: int | None = None,
) -> Attribute:
    """Cut numbers into bins that include their lower edge."""
    is_known = ~np.isnan(numbers)
    known = numbers[is_known]
    if not np.isfinite(known).all():
        raise FairnessError(f"{name!r} holds an infinite number. Leave that cell empty if it is unknown.")
    if edges is None:
        of_people = numbers[:n_people][is_known[:n_people]]
        cuts = _quartiles(of_people if len(of_people) else known)
    else:
        cuts = _checked_edges(name, edges)
    labels = tuple(names or bin_names(cuts, whole=bool((known % 1 == 0).all())))
    if edges is None:
        warn(
            f"{name} is a number, so it is grouped as {listing(labels)}. Pass bins={{{name!r}: [...]}} to choose edges."
        )
    # Each bin is a set of one value, and the empty set after them is unknown.
    sets = (*((position,) for position in range(len(labels))), ())
    codes = np.where(is_known, np.searchsorted(cuts, numbers, side="right"), len(labels))
    return Attribute(labels, sets, codes, ordered=True, numbers=numbers)


def checked_bins(bins: Any) -> dict[str, Sequence[float]]:
    if not isinstance(bins, Mapping):
        raise FairnessError(f'bins is {bins!r}. Give edges by attribute, such as {{"age": [18, 40, 65]}}.')
    return {str(name): _checked_edges(name, edges) for name, edges in bins.items()}


def _checked_edges(name: str, edges: Any) -> list[float]:
    cuts = [plain(edge) for edge in edges] if isinstance(edges, list | tuple | range | np.ndarray) else []
    if not cuts or not all(is_number(cut) and np.isfinite(cut) for cut in cuts) or cuts != sorted(set(cuts)):
        raise FairnessError(f"The bins of {name!r} are {edges!r}. Give rising numbers, such as [18, 40, 65].")
    return cuts


def bin_names(cuts: Sequence[float], *, whole: bool) -> list[str]:
    edges = [plain(float(cut)) for cut in cuts]
    if whole and all(isinstance(edge, int) and edge >= 0 for edge in edges):
        inner = [str(low) if high == low + 1 else f"{low}-{high - 1}" for low, high in pairwise(edges)]
    else:
        inner = [f"{low} to under {high}" for low, high in pairwise(edges)]
    return [f"under {edges[0]}", *inner, f"{edges[-1]} or more"]


def _quartiles(numbers: Floats) -> list[float]:
    exact = np.quantile(numbers, [0.25, 0.5, 0.75], method="higher")
    # Two significant digits of the distance between the quartiles give edges that read well.
    spread = exact[-1] - exact[0] or np.ptp(numbers) or 1
    digits = 1 - int(np.floor(np.log10(spread)))
    return sorted({round(float(edge), digits) for edge in exact})


def factorize(cells: Sequence[Any]) -> tuple[Ints, list[Any]]:
    """Each cell's position among the distinct cells, with lists as tuples. Nested data raises TypeError."""
    if isinstance(cells, Coded):
        codes, in_order_of_use = _in_order_of_use(cells)
        merged_codes, distinct = factorize([cells.distinct[code] for code in in_order_of_use.tolist()])
        return (codes if len(distinct) == len(merged_codes) else merged_codes[codes]), distinct
    kinds = set(map(type, cells))
    if kinds == {list}:
        cells = list(map(tuple, cells))
    elif list in kinds:
        cells = [tuple(cell) if type(cell) is list else cell for cell in cells]
    positions = {cell: position for position, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells)), list(positions)


def _in_order_of_use(cells: Coded) -> tuple[Ints, Ints]:
    """The codes, numbered as they first occur, and what each was. Often the first rows show that nothing changes."""
    first_used = pd.unique(cells.codes[:_FIRST_ROWS])
    if np.array_equal(first_used, np.arange(len(cells.distinct))):
        return cells.codes, first_used
    return pd.factorize(cells.codes)


def _in_order(values: set[Value]) -> tuple[tuple[Value, ...], bool]:
    for scale in _SCALES:
        if len(values) > 1 and {fold(value) for value in values} <= set(scale):
            return tuple(sorted(values, key=lambda value: scale.index(fold(value)))), True
    ranked = tuple(sorted(values, key=natural_key))
    return ranked, all(is_number(value) or (isinstance(value, str) and _starts_with_number(value)) for value in ranked)


def _starts_with_number(text: str) -> bool:
    words = fold(text).split()
    return words[0][0] in "0123456789<>" or (words[0] in ("under", "over", "more", "less") and words[-1].isdigit())
