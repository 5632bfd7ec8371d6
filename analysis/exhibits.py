"""Tables and charts as plain data, which the panel, the report and notebooks all draw."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

DOTS, LINES, BARS, SCATTER, MATRIX = "dots", "lines", "bars", "scatter", "matrix"
MOST_ROWS = 40
"""The most rows that a chart of dots or bars draws."""


@dataclass(frozen=True, eq=False)
class Chart:
    """What to draw.

    Attributes:
        kind, data: "dots" takes `label, value, low, high` and perhaps `tone`; "lines" `series, x, y`; "bars" `label,
            series, value`; "scatter" `label, x, x_low, x_high, y, y_low, y_high`; "matrix" a table of counts.
        line: a value to mark, such as a limit, named by `line_label`.
        percent: whether the values are shares, to be shown times 100.
    """

    kind: str
    data: pd.DataFrame
    x_label: str = ""
    y_label: str = ""
    line: float | None = None
    line_label: str = ""
    percent: bool = False
    log: bool = False


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A titled table, chart or both."""

    title: str
    note: str = ""
    table: pd.DataFrame | None = None
    chart: Chart | None = None


def pack(exhibit: Exhibit) -> dict[str, Any]:
    """For storing as JSON."""
    chart = None if exhibit.chart is None else {f.name: getattr(exhibit.chart, f.name) for f in fields(Chart)}
    return {
        "title": exhibit.title,
        "note": exhibit.note,
        "table": None if exhibit.table is None else exhibit.table.to_dict("list"),
        "chart": chart and {**chart, "data": chart["data"].to_dict("list")},
    }


def unpack(stored: Mapping[str, Any]) -> Exhibit:
    table, chart = stored["table"], stored["chart"]
    return Exhibit(
        stored["title"],
        stored["note"],
        None if table is None else pd.DataFrame(table),
        chart and Chart(**{**chart, "data": pd.DataFrame(chart["data"])}),
    )


def lines(curves: Mapping[Any, pd.DataFrame], most: int = 200) -> pd.DataFrame:
    """The data of a line chart, from a table for each series whose first two columns are x and y."""
    parts = []
    for name, curve in curves.items():
        kept = sorted({*range(0, len(curve), max(len(curve) // most, 1)), *range(len(curve))[-1:]})
        x, y = (curve.iloc[kept, i].to_numpy(dtype=float) for i in (0, 1))
        parts.append(pd.DataFrame({"series": str(name), "x": x, "y": y}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["series", "x", "y"])
