"""Whom to label. People are split into strata by their outcome, and those far from the mean are drawn most often."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis import weighting
from fiftyone_fairness.analysis.attributes import Floats, Ints
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.errors import FairnessError

LEAST_OF_A_STRATUM = 2
_MOST_STRATA = 8
_LABELS_PER_STRATUM = 25
# Those who score exactly the mean say nothing of a gap, but they make up a group's size. So everyone's distance from
# the mean is taken to be this many standard deviations more.
_LEAST_DISTANCE = 0.05


@dataclass(frozen=True)
class Draw:
    """Everyone who could be labelled, in the order in which they are asked for.

    Any start of that order is a random sample of each stratum, with the numbers that make a gap most precise. So a
    further round only takes the next people, and nothing that was labelled is wasted.

    Attributes:
        ids: everyone's id, in that order.
        strata: each one's stratum.
        names: what each stratum's people have in common.
        rounds: how many people each round has asked for.
    """

    ids: NDArray[Any]
    strata: Ints
    names: tuple[str, ...]
    rounds: tuple[int, ...]
    seed: int

    @property
    def budget(self) -> int:
        return sum(self.rounds)

    def asked(self) -> NDArray[Any]:
        """The ids of every round. Each round is shuffled, as the order of drawing would tell who was missed."""
        ends = np.cumsum(self.rounds)
        rounds = np.split(self.ids[: self.budget], ends[:-1])
        shuffler = np.random.default_rng([self.seed, 1])
        return np.concatenate([shuffler.permutation(ids) for ids in rounds])

    def extended(self, more: int) -> "Draw":
        return replace(self, rounds=(*self.rounds, more))

    def positions_of(self, table: Outcomes) -> Ints:
        """Each row's place in the order, or -1 for an image's row and for someone whom the draw does not know."""
        positions = pd.Index(self.ids).get_indexer(pd.Index(table.ids.astype(str)))
        return np.where(table.people, positions, -1)

    def was_made_for(self, table: Outcomes) -> bool:
        """Whether this table puts everyone in the stratum that they have here. Another model's does not."""
        positions = self.positions_of(table)
        strata = _stratify(table, self.rounds[0])
        covers_everyone = (positions >= 0).sum() == table.headcount == len(self.ids)
        return covers_everyone and all(
            (self.strata[positions[stratum.rows]] == code).all() for code, stratum in enumerate(strata)
        )


@dataclass(frozen=True)
class _Stratum:
    """`need` is its share of the labels, before all shares are scaled to add up."""

    name: str
    rows: Ints
    need: float


def draw(table: Outcomes, budget: int, seed: int) -> Draw:
    """The budget must not exceed the table's head count."""
    rows, strata, names = in_order(table, budget, seed)
    return Draw(table.ids[rows].astype(str), strata, names, (budget,), seed)


def in_order(table: Outcomes, budget: int, seed: int) -> tuple[Ints, Ints, tuple[str, ...]]:
    """The people's rows in the order of a `Draw`, their strata, and the strata's names."""
    require_plannable(table)
    strata = _stratify(table, budget)
    least = sum(min(len(stratum.rows), LEAST_OF_A_STRATUM) for stratum in strata)
    if budget < least:
        raise FairnessError(f"budget is {budget}, but a plan needs two people of each outcome. Give {least} or more.")

    rng = np.random.default_rng(seed)
    rows = np.concatenate([rng.permutation(stratum.rows) for stratum in strata])
    codes = np.repeat(np.arange(len(strata)), [len(stratum.rows) for stratum in strata])
    order = np.argsort(-np.concatenate([_gains(stratum) for stratum in strata]), kind="stable")
    return rows[order], codes[order], tuple(stratum.name for stratum in strata)


def require_plannable(table: Outcomes) -> None:
    table.require_unweighted("A label plan")
    main = table.metrics[0]
    if main.form not in weighting.WEIGHABLE:
        raise FairnessError(f"{main.label} has no weighted interval, so this task has no label plans.")
    if table.headcount == 0:
        raise FairnessError("This audit has nobody to label.")
    if table.left_out.in_doubt:
        raise FairnessError(
            "Some have no prediction, and a plan must know whether the model failed on them. Evaluate again with "
            'unpredicted="missed" or "left_out".'
        )


def main_scores(table: Outcomes) -> tuple[Ints, Floats]:
    """The people who have a score for the main metric, and those scores."""
    name = table.metrics[0].name
    if name not in table.scores:
        return np.zeros(0, dtype=np.intp), np.zeros(0)
    rows = np.flatnonzero(table.people & table.has_score(name))
    return rows, table.scores[name][rows].astype(float)


def drawn_by(table: Outcomes) -> Floats:
    """The score that decides each row's stratum: the main one or, without that, whether the model was right."""
    scores = (~table.missed).astype(float)
    rows, main = main_scores(table)
    scores[rows] = main
    return scores


def _gains(stratum: _Stratum) -> Floats:
    """How much each further label of a stratum lowers a gap's variance. Taking the best first is Neyman's rule."""
    n_before = np.arange(len(stratum.rows), dtype=float)
    gains = stratum.need**2 / np.maximum(n_before * (n_before + 1), 1)
    gains[:LEAST_OF_A_STRATUM] = np.inf
    return gains


def _stratify(table: Outcomes, budget: int) -> list[_Stratum]:
    most = int(np.clip(budget // _LABELS_PER_STRATUM, 2, _MOST_STRATA))
    scored, scores = main_scores(table)
    of_scored = _by_score(scored, scores, most, table.metrics[0].label)
    # The main metric may skip people, as recall skips the negatives. The second error is measured on them.
    is_other = table.people.copy()
    is_other[scored] = False
    others = np.flatnonzero(is_other)
    of_others = _by_score(others, (~table.missed[others]).astype(float), 2, "Others: right")
    second = table.other_error()
    if not of_scored or second is None or second.of_images:
        return [*of_scored, *of_others]
    # Both errors count, so each gets half of the labels.
    return [*_scaled_to_one(of_scored), *_scaled_to_one(of_others)]


def _by_score(rows: Ints, scores: Floats, most: int, label: str) -> list[_Stratum]:
    """Up to `most` ranges of scores, which need about equally many labels. So none is left with a mere handful."""
    if len(rows) == 0:
        return []
    distances = np.abs(scores - scores.mean()) / (scores.std() or 1.0)
    _, value_of_row = np.unique(scores, return_inverse=True)
    needs = np.bincount(value_of_row, distances + _LEAST_DISTANCE)
    middles = (np.cumsum(needs) - needs / 2) / needs.sum()
    range_of_row = (middles * most).astype(np.intp)[value_of_row]

    strata = []
    for code in np.unique(range_of_row):
        inside = range_of_row == code
        lowest, highest = f"{scores[inside].min():.3g}", f"{scores[inside].max():.3g}"
        name = f"{label} {lowest}" if lowest == highest else f"{label} {lowest} to {highest}"
        typical_distance = np.sqrt(np.mean(distances[inside] ** 2)) + _LEAST_DISTANCE
        strata.append(_Stratum(name, rows[inside], float(inside.sum() * typical_distance)))
    return strata


def _scaled_to_one(strata: list[_Stratum]) -> list[_Stratum]:
    total = sum(stratum.need for stratum in strata)
    return [replace(stratum, need=stratum.need / total) for stratum in strata]
