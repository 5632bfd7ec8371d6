"""The pair lists of LFW and RFW: a name and two image numbers for one person, or two names with a number each."""

import re
from pathlib import Path

import numpy as np

from fiftyone_fairness.errors import FairnessError, shorten
from fiftyone_fairness.loaders import files
from fiftyone_fairness.loaders.table import Table

_COLUMNS = ("a", "b", "genuine", "id1", "id2")
_SEPARATORS = re.compile(r"[\s,;]+")


def is_list(path: Path) -> bool:
    """Whether a text file's first pair is written as LFW writes them."""
    if ".txt" not in map(str.lower, path.suffixes) or not path.is_file():
        return False
    rows = (words for _, words in _lines(path) if not all(map(str.isdecimal, words)))
    return _pair(next(rows, [])) is not None


def read_list(path: Path) -> Table:
    return _table(path.name, _COLUMNS, _rows(path, ""))


def read_rfw(folder: Path) -> Table:
    """RFW's four lists as one table, with the attribute `race`."""
    lists = sorted(path for path in folder.glob("**/*_pairs.txt") if not path.name.startswith("."))
    if not lists:
        raise FairnessError(f"{folder} holds no file such as txts/African/African_pairs.txt. Give a table of pairs.")
    groups = [path.name.removesuffix("_pairs.txt") for path in lists]
    rows = [(*row, group) for path, group in zip(lists, groups, strict=True) for row in _rows(path, f"{group}/")]
    return _table(folder.name, (*_COLUMNS, "race"), rows)


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    lines = enumerate(files.read_text(path).splitlines(), start=1)
    split = ((number, [word.strip('"') for word in _SEPARATORS.split(line) if word]) for number, line in lines)
    return [(number, words) for number, words in split if words]


def _pair(words: list[str]) -> tuple[str, str, str, str] | None:
    first = [words[0], words[1], words[0], words[2]] if len(words) == 3 else words
    whole = len(first) == 4 and all(number.isdecimal() and len(number) < 9 for number in first[1::2])
    return (first[0], first[1], first[2], first[3]) if whole else None


def _rows(path: Path, prefix: str) -> list[tuple[object, ...]]:
    lines, expected = _lines(path), None
    if lines and len(lines[0][1]) <= 2 and all(word.isdecimal() and len(word) < 10 for word in lines[0][1]):
        expected = 2 * int(np.prod([int(word) for word in lines.pop(0)[1]]))
    rows: list[tuple[object, ...]] = []
    for number, words in lines:
        pair = _pair(words)
        if pair is None:
            raise FairnessError(
                f"{path.name}, line {number}: {shorten(' '.join(words))!r} is neither 'name 1 2' nor "
                "'name 1 other 2'. Correct that line."
            )
        names = [f"{prefix}{name}/{name}_{int(i):04d}.jpg" for name, i in (pair[:2], pair[2:])]
        rows.append((number, *names, len(words) == 3, prefix + pair[0], prefix + pair[2]))
    if not rows:
        raise FairnessError(f"There are no pairs in {path.name}.")
    if expected not in (None, len(rows)):
        raise FairnessError(
            f"{path.name}, line 1 promises {expected:,} pairs, but there are {len(rows):,}. Copy the file again or, if "
            "you cut it on purpose, delete that line."
        )
    return rows


def _table(name: str, columns: tuple[str, ...], rows: list[tuple[object, ...]]) -> Table:
    lines, *cells = zip(*rows, strict=True)
    arrays = {column: np.array(own, dtype=object) for column, own in zip(columns, cells, strict=True)}
    return Table(name, arrays, np.array(lines), typed=True)
