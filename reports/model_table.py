"""One metric of several models, group by group: as numbers, as text, and as a plot of the gaps."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import queries, wording
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.core.values import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

EVERYONE = "(everyone)"
_GAP_COLUMNS = {"value": "gap", "low": "gap_low", "high": "gap_high", "n_reference": "n_reference"}
_MARKERS = "osD^v"
_COLOURS_IN_A_CYCLE = 10
_SPREAD = 0.3


@dataclass(frozen=True)
class ModelTable:
    """`figures` has a row for each group and then for everyone, and a column for each (model, figure)."""

    metric: Metric
    figures: pd.DataFrame

    @classmethod
    def of(cls, tables: Mapping[str, Outcomes], attribute: str, concept: object, metric: Metric) -> "ModelTable":
        """A metric that cannot be split by the attribute has only the row for everyone."""
        frames = {model: _of_one_model(table, attribute, concept, metric) for model, table in tables.items()}
        groups = list(dict.fromkeys(group for frame in frames.values() for group in frame.index))
        groups.sort(key=lambda group: (group == EVERYONE, group == UNKNOWN))
        index = pd.Index(groups, dtype=object, name=attribute)
        aligned = {}
        for model, frame in frames.items():
            counts = frame[["n", "n_reference"]].reindex(index).fillna(0).astype(int)
            aligned[model] = frame.reindex(index).assign(n=counts["n"], n_reference=counts["n_reference"])
        return cls(metric, pd.concat(aligned, axis=1, names=["model", "figure"]))

    @property
    def models(self) -> list[str]:
        return list(self.figures.columns.unique("model"))

    def as_text(self) -> pd.DataFrame:
        """A column of intervals for each model. They share a column `n` if their counts agree."""
        counts = self.figures.xs("n", axis=1, level="figure")
        same_counts = bool((counts.nunique(axis=1) == 1).all())
        cells = pd.DataFrame(index=self.figures.index)
        for model in self.models:
            intervals = wording.intervals(self.figures[model], self.metric)
            pairs = zip(intervals, counts[model], strict=True)
            cells[model] = [_cell(interval, n, with_count=not same_counts) for interval, n in pairs]
        if same_counts:
            cells.insert(0, "n", [f"{n:,}" for n in counts.iloc[:, 0]], allow_duplicates=True)
        return cells.reset_index(allow_duplicates=True)

    def plot_gaps(self, ax: "Axes | None", *, synthetic: bool) -> "Figure":
        """A line for each group across the models, with hollow marks where a side has too few people."""
        if ax is None:
            # A notebook shows only the figures that pyplot made. It is imported late because it is slow to load.
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=(4.5 + 1.1 * len(self.models), 4), layout="constrained")
        groups = [group for group in self.figures.index if group not in (EVERYONE, UNKNOWN)]
        lines = [self._draw_group(ax, group, position, len(groups)) for position, group in enumerate(groups)]
        ax.axhline(0, color="#777777", linestyle="--", linewidth=1)

        # With parse_math, a name with two dollar signs would be typeset as a formula.
        ax.set_xticks(range(len(self.models)), self.models, parse_math=False)
        ax.set_xlim(-0.5, len(self.models) - 0.5)
        unit = wording.axis(self.metric, gap=True)
        ax.set_ylabel(f"Gap in {self.metric.noun}{unit}", parse_math=False)
        title = f"{self.figures.index.name}: each group against the rest, with 95% interval"
        ax.set_title(f"{title} (synthetic data)" if synthetic else title, loc="left", fontsize=10, parse_math=False)
        legend = ax.legend(lines, list(map(str, groups)), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
        ax.spines[["top", "right"]].set_visible(False)
        return cast("Figure", ax.figure)

    def _draw_group(self, ax: "Axes", group: object, position: int, n_groups: int) -> "Line2D":
        by_model = self.figures.iloc[self.figures.index.get_loc(group)].unstack("figure").loc[self.models]
        scale = 100 if self.metric.bounded else 1
        gap, low, high = (scale * by_model[name].to_numpy(float) for name in ("gap", "gap_low", "gap_high"))
        too_few = by_model[["n", "n_reference"]].min(axis=1).to_numpy() < MIN_PEOPLE
        # Each group stands a little to the side, so that the intervals do not cover each other.
        x = np.arange(len(self.models)) + _SPREAD * ((position + 0.5) / n_groups - 0.5)
        colour = f"C{position}"
        marker = _MARKERS[position // _COLOURS_IN_A_CYCLE % len(_MARKERS)]
        (line,) = ax.plot(x, gap, color=colour, marker=marker)
        ax.vlines(x, low, high, color=colour)
        ax.scatter(x[too_few], gap[too_few], marker=marker, facecolors="white", edgecolors=colour, zorder=3)
        return line


def can_split(table: Outcomes, attribute: str, metric: Metric) -> bool:
    return table.name_of(attribute) not in table.metric(metric.name).blind_to


def _of_one_model(table: Outcomes, attribute: str, concept: object, metric: Metric) -> pd.DataFrame:
    rows = {}
    if can_split(table, attribute, metric):
        values = queries.by_group(table, [attribute], concept, metric.name)
        gaps = queries.gaps_by_group(table, [attribute], None, concept, metric.name)
        figures = values[["value", "low", "high", "n"]].join(gaps[list(_GAP_COLUMNS)].rename(columns=_GAP_COLUMNS))
        rows = dict(zip(values.iloc[:, 0], figures.to_dict("records"), strict=True))
    everyone = queries.estimate(table, None, concept, metric.name)
    rows[EVERYONE] = asdict(everyone) | dict.fromkeys(_GAP_COLUMNS.values(), np.nan)
    return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), dtype=object))


def _cell(interval: str, n: int, *, with_count: bool) -> str:
    text = f"{interval}, n={n:,}" if with_count else interval
    return f"{text}, too few" if 0 < n < MIN_PEOPLE else text
