"""What would help one group that is worse served: another threshold, or mending the causes of its misses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import queries, thresholds, wording
from fiftyone_fairness.analysis.evidence import misses
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.thresholds import Question
from fiftyone_fairness.errors import FairnessError

_FEW_STEPS = 7


@dataclass(frozen=True)
class Remedies:
    """The remedies for one group.

    Attributes:
        asked: the thresholds, by the group's first attribute. None if the audit has no threshold to move.
        about_thresholds: what the most lenient threshold would do for the group, or why there is none to try.
        causes: the rows of `why_missed` that touch anyone, the costliest first. None if the task names no causes.
    """

    asked: Question | None
    about_thresholds: str
    causes: pd.DataFrame | None


def for_group(table: Outcomes, group: Mapping[str, Any], concept: object) -> Remedies:
    resolved, _ = table.resolve_sides(group, None)
    causes = None
    if table.evidence.explains_misses:
        causes = misses.why_missed(table, table.select(resolved, concept))
        causes = causes[causes["n"] > 0].sort_values("lost", ascending=False, kind="stable")
    try:
        asked = thresholds.question(table, next(iter(resolved)), concept, None)
    except FairnessError as error:
        return Remedies(None, str(error), causes)
    return Remedies(asked, _about_thresholds(asked, resolved), causes)


def few_thresholds(asked: Question) -> list[float]:
    """Some thresholds from lenient to strict, with the audit's own among them, in the user's terms."""
    sweep = asked.sweep
    positions = np.linspace(0, len(sweep.steps) - 1, _FEW_STEPS + 1)[:-1].round().astype(int)
    return with_the_current(asked, sweep.steps[positions].tolist())


def with_the_current(asked: Question, steps: list[float]) -> list[float]:
    """These of the sweep's steps and the audit's own threshold, from lenient to strict, in the user's terms."""
    sweep = asked.sweep
    if sweep.current is not None and np.isfinite(sweep.current):
        steps = [*steps, sweep.current]
    return [step * sweep.sign for step in sorted(set(steps))]


def _about_thresholds(asked: Question, group: Mapping[str, Any]) -> str:
    sweep = asked.sweep
    lenient = float(sweep.steps[0])
    if sweep.current is None:
        return _at(asked, group, lenient, "the most lenient")
    at_current = _at(asked, group, sweep.current, "the audit's own")
    if sweep.current <= lenient:
        return f"{at_current} No threshold is more lenient."
    return f"{at_current} {_at(asked, group, lenient, 'the most lenient')}"


def _at(asked: Question, group: Mapping[str, Any], threshold: float, which: str) -> str:
    sweep, table = asked.sweep, asked.at(threshold)
    recall = queries.estimate(table, group, asked.concept, sweep.recall.name)
    gap = queries.disparity(table, group, None, asked.concept, sweep.recall.name)
    (level,) = wording.levels(sweep.recall, recall.value)
    (cost,) = wording.levels(sweep.second_error, asked.cost(table).value)
    span = wording.interval(gap.value, gap.low, gap.high, sweep.recall, signed=True, unit=" points")
    return (
        f"At {threshold * sweep.sign:.4g}, {which} threshold, {sweep.recall.noun} is {level} for "
        f"{wording.count(recall.n, sweep.recall.unit)} in this group, its gap to everyone else is {span}, and "
        f"{sweep.second_error.noun} is {cost}."
    )
