"""What each threshold gives every group and what it costs, and the strictest one that keeps a floor for them all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import accounting, queries, wording
from fiftyone_fairness.analysis.attributes import Floats
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Estimate, Gap
from fiftyone_fairness.analysis.scope import to_estimates
from fiftyone_fairness.analysis.stats.intervals import NOBODY
from fiftyone_fairness.analysis.sweeps import Sweep
from fiftyone_fairness.core import limits
from fiftyone_fairness.core.values import UNKNOWN, Value
from fiftyone_fairness.errors import FairnessError

# The low end of a 90% interval is a one-sided 95% bound.
_ONE_SIDED = 0.90


@dataclass(frozen=True)
class Question:
    """One attribute's groups, at any threshold. Thresholds are in the sweep's terms, where higher is stricter."""

    table: Outcomes
    name: str
    concept: object
    sweep: Sweep

    def at(self, threshold: float) -> Outcomes:
        """The table as an audit at that threshold would have it, with only the two errors."""
        return self._with_scores(self.sweep.scores_at(threshold))

    def recalls(self, table: Outcomes) -> pd.DataFrame:
        return _by_value(queries.by_group(table, [self.name], self.concept, self.sweep.recall.name))

    def gaps(self, table: Outcomes) -> pd.DataFrame:
        return _by_value(queries.gaps_by_group(table, [self.name], None, self.concept, self.sweep.recall.name))

    def cost(self, table: Outcomes) -> Estimate:
        return queries.estimate(table, None, None, self.sweep.second_error.name)

    def current_cost(self) -> Estimate:
        return self.cost(self._with_scores({self.sweep.second_error.name: self.sweep.current_false_counts}))

    def _with_scores(self, scores: dict[str, Floats]) -> Outcomes:
        return replace(self.table, metrics=(self.sweep.recall, self.sweep.second_error), scores=scores)


@dataclass(frozen=True)
class Choice:
    """The outcome of a walk from lenient to strict.

    Attributes:
        threshold: the last at which every group cleared the floor, or None if the first already failed.
        binding: the group with the lowest bound at the first threshold that failed, or else at the last of all.
        groups: each one's recall at `threshold` or, without one, at the most lenient. `low` is one-sided.
        gap: the binding group against everyone else, at that same threshold.
    """

    threshold: float | None
    binding: Value
    groups: dict[Value, Estimate]
    gap: Gap


def question(table: Outcomes, attribute: str, concept: object, metric: str | None) -> Question:
    return Question(table, table.name_of(attribute), concept, table.evidence.sweep(table, metric, concept))


def prices(asked: Question, steps: Sequence[float] | None = None) -> pd.DataFrame:
    """A row for each threshold and group. `steps` and the result are in the user's own terms."""
    sweep = asked.sweep
    thresholds = sweep.steps if steps is None else np.array(steps, dtype=float) * sweep.sign
    n_rows = len(thresholds) * len(asked.table.attributes[asked.name].values)
    limits.enforce("CELLS", n_rows, f"The table of thresholds by {asked.name}", "rows")
    return pd.concat([_prices_at(asked, threshold) for threshold in thresholds.tolist()], ignore_index=True)


def choose(asked: Question, floor: float, only: Sequence[Value] | None) -> Choice:
    """Walk on while every group's bound clears the floor. A fixed order of tests needs no correction."""
    judged = _judged_groups(asked, only)
    cleared: float | None = None
    for threshold in asked.sweep.steps.tolist():
        # A group with nobody to measure has no bound, and so clears nothing.
        lows = np.nan_to_num([recall.low for recall in _bounds(asked, threshold, judged).values()], nan=-math.inf)
        if (lows < floor).any():
            break
        cleared = threshold

    binding = judged[int(np.argmin(lows))]
    shown_at = float(asked.sweep.steps[0]) if cleared is None else cleared
    gap = Gap(math.nan, math.nan, math.nan, math.nan, 0, 0)
    if binding in asked.table.attributes[asked.name].values:
        gap = queries.disparity(asked.at(shown_at), {asked.name: binding}, None, asked.concept, asked.sweep.recall.name)
    return Choice(cleared, binding, _bounds(asked, shown_at, judged), gap)


def _prices_at(asked: Question, threshold: float) -> pd.DataFrame:
    table = asked.at(threshold)
    second_error = asked.sweep.second_error
    recalls = asked.recalls(table)
    gaps = asked.gaps(table)
    large_enough = (gaps["n"] >= MIN_PEOPLE) & (gaps["n_reference"] >= MIN_PEOPLE)
    cost = asked.cost(table)
    columns = {
        "threshold": threshold * asked.sweep.sign,
        "recall": recalls["value"].to_numpy(),
        "low": recalls["low"].to_numpy(),
        "high": recalls["high"].to_numpy(),
        "n": recalls["n"].to_numpy(),
        "gap": gaps["value"].to_numpy(),
        "largest_gap": 0.0 - gaps["value"][large_enough].min(),
        second_error.name: cost.value,
        f"{second_error.name}_low": cost.low,
        f"{second_error.name}_high": cost.high,
    }
    if asked.name not in second_error.blind_to:
        of_groups = _by_value(queries.by_group(table, [asked.name], None, second_error.name))
        columns[f"group_{second_error.name}"] = of_groups["value"].to_numpy()
    frame = queries.frame([asked.name], [(value,) for value in recalls.index], columns)
    return frame[["threshold", *frame.columns.drop("threshold")]]


def _judged_groups(asked: Question, only: Sequence[Value] | None) -> list[Value]:
    """Every group that went into the audit, also one that has lost all its rows or has no positives."""
    table, name = asked.table, asked.name
    if only is not None:
        groups = table.resolve({name: list(only)})[name]
        if UNKNOWN in groups:
            raise FairnessError("Unknown is not a value, so it cannot be judged. Take it out of `groups`.")
        return list(dict.fromkeys(groups))
    present = [value for value in table.attributes[name].values if table.select({name: value}, asked.concept).any()]
    lost = [value for (value,) in accounting.lost_groups(table, [name], asked.concept)]
    if not present and not lost:
        raise FairnessError(f"There are no {wording.people({}, asked.concept, table.unit)} whose {name} is known.")
    return [*present, *lost]


def _bounds(asked: Question, threshold: float, groups: Sequence[Value]) -> dict[Value, Estimate]:
    cells = queries.cells(asked.at(threshold), [asked.name], asked.concept, asked.sweep.recall)
    sides = {value: scope.side(members) for (value,), scope, members in cells}
    counted = [sides.get(value, (NOBODY, 0)) for value in groups]
    return dict(zip(groups, to_estimates(asked.sweep.recall, counted, _ONE_SIDED), strict=True))


def _by_value(frame: pd.DataFrame) -> pd.DataFrame:
    """A table of groups, indexed by their value. Those whose value is unknown are no group."""
    values = pd.Index(frame.iloc[:, 0], dtype=object, name=None)
    return frame.iloc[:, 1:].set_axis(values)[values != UNKNOWN]
