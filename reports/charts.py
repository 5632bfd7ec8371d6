"""Drawing a `Chart` with Matplotlib: as a figure for notebooks, or as SVG for the report and the panel."""

import io
import re
import threading
import warnings
from typing import Any

import numpy as np

from fiftyone_fairness.analysis import exhibits
from fiftyone_fairness.analysis.exhibits import MOST_ROWS, Chart
from fiftyone_fairness.errors import shorten

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c8c8c", "#b8a900")
_DASHES = ("-", "--", "-.", ":")
_TONES = {"pass": "#009e73", "fail": "#d55e00", "inconclusive": "#e69f00", "worse": "#d55e00", "muted": "#8c8c8c"}
_IDS = re.compile(r' id="|href="#|url\(#')
_settings = threading.Lock()


def figure(chart: Chart, title: str = "", *, dark: bool = False, width: float = 6.4) -> Any:
    import matplotlib
    from matplotlib.figure import Figure

    with _settings, matplotlib.rc_context(_style(dark)):
        data = chart.data[:MOST_ROWS] if chart.kind == exhibits.DOTS else chart.data
        rows = {
            exhibits.DOTS: len(data),
            exhibits.BARS: 0.75 * min(len(data), 2 * MOST_ROWS),
            exhibits.MATRIX: 1.3 * len(data) + 1,
        }
        drawn = Figure(figsize=(width, 0.85 + 0.24 * rows.get(chart.kind, 9) + 0.3 * bool(title)), layout="constrained")
        ax = drawn.add_subplot()
        scale = 100 if chart.percent else 1
        {
            exhibits.DOTS: _dots,
            exhibits.LINES: _lines,
            exhibits.BARS: _bars,
            exhibits.SCATTER: _scatter,
            exhibits.MATRIX: _matrix,
        }[chart.kind](ax, chart, data, scale)
        more = f" (the first {len(data)} of {len(chart.data)})" if len(data) < len(chart.data) else ""
        marked = "" if chart.line is None else f" (dashed: {chart.line_label})"
        ax.set(xlabel=_text(chart.x_label + marked + more, 110), ylabel=_text(chart.y_label, 60))
        ax.set_title(_text(title, 90), loc="left", fontsize=10)
        return drawn


def svg(chart: Chart, *, dark: bool = False, width: float = 6.4, prefix: str = "") -> str:
    """An `<svg>` element whose text is still text. `prefix` keeps its ids apart from those of others on a page."""
    import matplotlib

    drawn, buffer = figure(chart, dark=dark, width=width), io.StringIO()
    with _settings, matplotlib.rc_context(_style(dark)), warnings.catch_warnings():
        # The browser sets the text, in fonts that have the glyphs which Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        drawn.savefig(
            buffer, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    element = buffer.getvalue()[buffer.getvalue().index("<svg") :]
    return re.sub(r"<[^>]+>", lambda tag: _IDS.sub(rf"\g<0>{prefix}", tag.group()), element)


def _style(dark: bool) -> Any:
    ink, line = ("#d6d6d6", "#3d3d3d") if dark else ("#333333", "#e2e2e2")
    return {
        **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), ink),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "text.parse_math", "legend.frameon"), False),
        **dict.fromkeys(("axes.edgecolor", "grid.color"), line),
        "axes.axisbelow": True,
        "font.size": 8.5,
        "svg.fonttype": "none",
        "svg.hashsalt": "fairness",
    }


def _text(value: object, most: int = 36) -> str:
    return shorten("".join(c if c.isprintable() else " " for c in str(value)), most)


def _rows(ax: Any, chart: Chart, labels: Any, scale: int) -> None:
    ax.set_yticks(range(len(labels)), [_text(label, 44) for label in labels])
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.tick_params(length=0)
    ax.grid(axis="x")
    if chart.line is not None and np.isfinite(chart.line):
        ax.axvline(scale * chart.line, color="#777777", linestyle="--", linewidth=1)


def _dots(ax: Any, chart: Chart, data: Any, scale: int) -> None:
    numbers = data[["value", "low", "high"]].to_numpy(dtype=float) * scale
    shown = np.append(numbers.ravel(), np.nan if chart.line is None else scale * chart.line)
    shown = shown[np.isfinite(shown)] if np.isfinite(shown).any() else np.zeros(1)
    margin = 0.06 * (np.ptp(shown) or 1)
    ends = (shown.min() - margin, shown.max() + margin)
    for y, (value, low, high) in enumerate(np.clip(numbers, *ends)):
        colour = _TONES.get(data["tone"].iloc[y] if "tone" in data else "", _SERIES[0])
        ax.plot([low, high], [y, y], color=colour, linewidth=2, solid_capstyle="butt")
        ax.plot(value, y, "o" if value < ends[1] else ">", color=colour, markersize=5, clip_on=False)
    ax.set_xlim(*ends)
    _rows(ax, chart, data["label"], scale)


def _bars(ax: Any, chart: Chart, data: Any, scale: int) -> None:
    labels, series = list(dict.fromkeys(data["label"]))[:MOST_ROWS], list(dict.fromkeys(data["series"]))
    height, bars = 0.8 / max(len(series), 1), []
    for i, name in enumerate(series):
        own = data[(data["series"] == name) & data["label"].isin(labels)]
        places = [labels.index(label) - 0.4 + (i + 0.5) * height for label in own["label"]]
        bars.append(
            ax.barh(places, own["value"].to_numpy(dtype=float) * scale, height, color=_SERIES[i % len(_SERIES)])
        )
    _rows(ax, chart, labels, scale)
    if len(series) > 1:
        _legend(ax, bars, series)


def _lines(ax: Any, chart: Chart, data: Any, scale: int) -> None:
    from matplotlib import ticker

    series, drawn = list(dict.fromkeys(data["series"])), []
    for i, name in enumerate(series):
        points = data.loc[data["series"] == name, ["x", "y"]].to_numpy(dtype=float) * scale
        points = points[(points > 0).all(axis=1)] if chart.log else points
        drawn += ax.plot(*points.T, _DASHES[i % len(_DASHES)], color=_SERIES[i % len(_SERIES)], linewidth=1.5)
    if chart.log and any(len(line.get_xdata()) for line in drawn):
        ax.set(xscale="log", yscale="log")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(ticker.NullFormatter())
    ax.grid()
    if series:
        _legend(ax, drawn, series)


def _scatter(ax: Any, chart: Chart, data: Any, scale: int) -> None:
    drawn = []
    for i, row in enumerate(data.to_dict("records")):
        x, x_low, x_high, y, y_low, y_high = (scale * row[n + end] for n in "xy" for end in ("", "_low", "_high"))
        colour = _SERIES[i % len(_SERIES)]
        ax.plot([x_low, x_high, np.nan, x, x], [y, y, np.nan, y_low, y_high], color=colour, linewidth=1.2)
        drawn += ax.plot(x, y, "osD^v"[i % 5], color=colour)
    ax.grid()
    _legend(ax, drawn, data["label"])


def _matrix(ax: Any, chart: Chart, data: Any, scale: int) -> None:
    counts = data.to_numpy(dtype=float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.pcolormesh(*(np.arange(n + 1) - 0.5 for n in counts.shape[::-1]), shares, cmap="Blues", vmin=0, vmax=1)
    for (i, j), count in np.ndenumerate(counts):
        ink = "white" if shares[i, j] > 0.55 else "#222222" if count else "#aaaaaa"
        ax.text(j, i, f"{count:,.0f}", ha="center", va="center", color=ink, fontsize=7.5)
    turned = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if data.shape[1] > 5 else {}
    ax.set_xticks(range(data.shape[1]), [_text(name, 18) for name in data.columns], **turned)
    ax.set_yticks(range(len(data)), [_text(name, 18) for name in data.index])
    ax.set_ylim(max(len(data), 1) - 0.5, -0.5)
    ax.tick_params(length=0)


def _legend(ax: Any, handles: Any, names: Any) -> None:
    # Matplotlib leaves out a name that starts with "_".
    ax.legend(
        handles, [" " + _text(name, 26) for name in names], loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.3
    )
