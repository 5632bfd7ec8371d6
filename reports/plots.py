"""Charts for notebooks and scripts, with Matplotlib."""

from typing import Any

import pandas as pd

from fiftyone_fairness.analysis.results import MIN_PEOPLE, Estimate


def groups(frame: pd.DataFrame, overall: Estimate, label: str, ax: Any, *, synthetic: bool) -> Any:
    """A dot and an interval for each row of a `by_group` table, hollow where there are too few people."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(7, 1.3 + 0.32 * len(frame)), layout="constrained")
    for y, (value, low, high, n) in enumerate(frame[["value", "low", "high", "n"]].itertuples(index=False)):
        colour = "#0072b2" if n >= MIN_PEOPLE else "#888888"
        ax.hlines(y, low, high, color=colour, linewidth=2)
        ax.plot(value, y, "o", color=colour, markerfacecolor=colour if n >= MIN_PEOPLE else "white")
    ax.axvline(overall.value, color="#888888", linestyle="--", linewidth=1, zorder=0)
    names = [f"{name} (n={n:,})" for name, n in zip(frame.iloc[:, 0], frame["n"], strict=True)]
    # Without parse_math, a value with two dollar signs would be typeset as a formula.
    ax.set_yticks(range(len(frame)), names, parse_math=False)
    ax.set_ylim(len(frame) - 0.5, -0.5)
    ax.set_xlabel(f"{label}, with 95% interval (dashed: everyone)", parse_math=False)
    ax.set_title(str(frame.columns[0]) + (" (synthetic data)" if synthetic else ""), loc="left", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax.figure
