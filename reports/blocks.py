"""A document as a list of blocks, which HTML and Markdown both draw. All text in them is plain, never markup."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from fiftyone_fairness.analysis.exhibits import Chart
from fiftyone_fairness.analysis.results import decimals
from fiftyone_fairness.core.values import plain


@dataclass(frozen=True)
class Heading:
    text: str
    level: int
    verdict: str = ""


@dataclass(frozen=True)
class Text:
    """A paragraph. `style` is "", "lead", "note" or "warning"."""

    text: str
    style: str = ""


@dataclass(frozen=True)
class Items:
    texts: list[str]


@dataclass(frozen=True)
class Facts:
    """Values by name. An empty one is room to write in."""

    values: dict[str, str]


@dataclass(frozen=True)
class Figure:
    chart: Chart
    title: str


@dataclass(frozen=True)
class Pictures:
    jpegs: list[bytes]
    caption: str


@dataclass(frozen=True)
class Together:
    """Blocks to keep on one printed page, if they fit."""

    blocks: list["Block"]


Block: TypeAlias = Heading | Text | Items | Facts | Figure | Pictures | Together | pd.DataFrame


def printable(text: object) -> str:
    """One line, without control characters or those that turn the direction of text."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in str(text))


def cell(value: Any) -> str:
    """A table's cell as text."""
    value = plain(value)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.{decimals(value)}f}" if math.isfinite(value) else str(value).replace("inf", "\u221e")
    return f"{value:,}" if isinstance(value, int) else printable(value)


def cells(frame: pd.DataFrame) -> list[list[str]]:
    """The rows as text. A first column of groups is shown as it is spelled."""
    rows = [list(map(cell, row)) for row in frame.itertuples(index=False, name=None)]
    if frame.shape[1] and frame.dtypes.iloc[0] == "O":
        return [[printable(name), *row[1:]] for name, row in zip(frame.iloc[:, 0], rows, strict=True)]
    return rows
