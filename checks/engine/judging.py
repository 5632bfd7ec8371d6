"""The one rule behind every verdict: pass if all intervals clear the limit, fail if a corrected one lies beyond it."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.findings.coverage import more_people
from fiftyone_fairness.analysis.results import Estimate, Gap
from fiftyone_fairness.analysis.stats.intervals import LEVEL
from fiftyone_fairness.analysis.stats.sequences import level_of_one_look
from fiftyone_fairness.checks.engine.limits import Limits
from fiftyone_fairness.checks.engine.options import POINT, SEQUENCE, Decide
from fiftyone_fairness.checks.engine.results import FAIL, INCONCLUSIVE, PASS

Measure = Callable[[float], Sequence[Estimate | Gap]]
"""Gives the figures to judge, with their intervals at a confidence level."""

# More people than this is no advice that anyone can follow.
_MOST_PEOPLE_TO_ASK_FOR = 10_000_000


class _Figures(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    n: Floats


def judge(labels: Sequence[str], measure: Measure, limits: Limits, decide: Decide) -> pd.DataFrame:
    """Give each figure a verdict.

    Returns:
        A row for each label: `group, value, low, high, n, passed, verdict, more_needed, excess`. `passed` is the
        point comparison, and None for an undefined value. `excess` is how far the value lies beyond the limit.
    """
    if decide == SEQUENCE:
        measure = at_any_look(measure)
    estimates = measure(LEVEL)
    figures = _as_columns(estimates)
    defined = ~np.isnan(figures.value)
    within = limits.hold(figures.value, figures.value)
    if decide == POINT:
        passes = within
        fails = defined & ~within
    else:
        # A check passes only if every figure does, so passing needs no correction for their number.
        passes = limits.hold(figures.low, figures.high)
        fails = _clearly_beyond(figures, measure, limits)
    verdicts = np.select([passes, fails], [PASS, FAIL], INCONCLUSIVE)

    least = np.broadcast_to(limits.least, figures.value.shape)
    most = np.broadcast_to(limits.most, figures.value.shape)
    more_needed: list[int | None] = [None] * len(estimates)
    if decide != POINT:
        for row in np.flatnonzero(verdicts == INCONCLUSIVE).tolist():
            more_needed[row] = _more_needed(estimates[row], least[row], most[row])
    with np.errstate(invalid="ignore"):
        excess = np.fmax(least - figures.value, figures.value - most)

    return pd.DataFrame(
        {
            "group": pd.Series(labels, dtype=object),
            "value": figures.value,
            "low": figures.low,
            "high": figures.high,
            "n": figures.n.astype(int),
            "passed": pd.Series(np.where(defined, within.astype(object), np.array(None)), dtype=object),
            "verdict": verdicts,
            "more_needed": pd.Series(more_needed, dtype=object),
            "excess": excess,
        }
    )


def at_any_look(measure: Measure) -> Measure:
    """The same figures, with intervals that hold together over any number of looks. Each is widened for its size."""
    at_level = functools.cache(measure)
    sizes = [figure.n for figure in at_level(LEVEL)]

    def widened(level: float) -> list[Estimate | Gap]:
        return [at_level(level_of_one_look(level, n))[row] for row, n in enumerate(sizes)]

    return widened


def corrected(level: float, count: int) -> float:
    """Bonferroni's level: if each of `count` intervals has it, they all hold together at `level`."""
    return 1 - (1 - level) / count


def all_passed(comparisons: Iterable[bool | None]) -> bool | None:
    """Whether every point comparison that could be made passed, or None if none could be made."""
    known = [passed for passed in comparisons if passed is not None]
    return all(known) if known else None


def by_group(keys: Sequence[Hashable], rows: pd.DataFrame, name: str) -> dict[str, Any]:
    """The rows from `judge` as a result's `figures`, with their values under `name`."""
    return {
        name: dict(zip(keys, rows["value"].tolist(), strict=True)),
        "group_passed": dict(zip(keys, rows["passed"], strict=True)),
        "passed": all_passed(rows["passed"]),
    }


def _as_columns(estimates: Sequence[Estimate | Gap]) -> _Figures:
    rows = [(estimate.value, estimate.low, estimate.high, estimate.n) for estimate in estimates]
    return _Figures(*np.array(rows, dtype=float).reshape(-1, 4).T)


def _clearly_beyond(figures: _Figures, measure: Measure, limits: Limits) -> Bools:
    """One figure is enough to fail a check, so its interval is widened for the number of figures."""
    beyond = limits.exclude(figures.low, figures.high)
    count = int(np.count_nonzero(~np.isnan(figures.value)))
    if count <= 1 or not beyond.any():
        return beyond
    widened = _as_columns(measure(corrected(LEVEL, count)))
    return beyond & limits.exclude(widened.low, widened.high)


def _more_needed(figure: Estimate | Gap, least: float, most: float) -> int | None:
    """About how many more people would shrink the interval to one side of the limit, if the value stayed as it is."""
    value, low, high = figure.value, figure.low, figure.high
    if not math.isfinite(value) or math.isnan(high - low):
        return None

    # Each limit that the interval must draw back from, with how far the interval reaches towards it.
    reaches = []
    if value < least:
        reaches.append((high - value, least))
    elif value > most:
        reaches.append((value - low, most))
    else:
        if low < least:
            reaches.append((value - low, least))
        if high > most:
            reaches.append((high - value, most))
    more = max((more_people(int(figure.n), value, reach, limit) for reach, limit in reaches), default=math.inf)
    if more > _MOST_PEOPLE_TO_ASK_FOR:
        return None

    # An interval that is beyond the limit, but not by enough to survive correction, would ask for next to nobody.
    if high < least or low > most:
        more = max(more, math.ceil(figure.n / 2))
    return int(more)
