"""Fold findings that restate one gap under the strongest of them.

A primary finding about a worse-served group folds only into one about the same people. It is never explained away by
a different attribute: a gap by skin tone must not vanish under a gap by lighting.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.findings.search import PRIMARY, Test
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.queries import ALPHA
from fiftyone_fairness.analysis.scope import Scope
from fiftyone_fairness.analysis.stats.intervals import dot
from fiftyone_fairness.core.values import Value

_SAME_PEOPLE = 0.8
_EXPLAINED_SHARE = 1 / 3
# An effect on both sides of a gap alike accounts for none of it, but leaves a share of rounding error, of either sign.
_ROUNDING = 1e-9
# BLAS shares a longer product out between threads, and on a busy machine waits for them many times as long as it works.
_LONGEST_FOR_BLAS = 10_000


def fold(table: Outcomes, ranked: Sequence[Test], n_tests: int) -> list[int]:
    """For each ranked finding, the position of the one that it is folded under, or its own."""
    leads = list(range(len(ranked)))
    for metric in {test.metric for test in ranked}:
        positions = [position for position, test in enumerate(ranked) if test.metric == metric]
        of_metric = _fold_one_metric(table, metric, [ranked[position] for position in positions], n_tests)
        for position, lead in zip(positions, of_metric, strict=True):
            leads[position] = positions[lead]
    return leads


@dataclass(frozen=True)
class _Shape:
    """A finding's members among everyone with a score, and its gap as weights on the people in `where`."""

    members: Bools
    where: np.ndarray | slice
    weights: Floats

    def gap_from(self, effect: Floats) -> float:
        """The gap that this finding would show if each person's score were moved by `effect`."""
        if len(self.weights) <= _LONGEST_FOR_BLAS:
            return float(self.weights @ effect[self.where])
        return dot(self.weights, effect[self.where])


class _Shapes:
    def __init__(self, table: Outcomes, metric: Metric) -> None:
        self.everyone = Scope(table, metric, adjust=table.like_for_like(metric))
        self._masks: dict[tuple[str, Value], Bools] = {}
        self._known = functools.cache(lambda name: self.everyone.known([name]))

    def of(self, test: Test) -> _Shape:
        members = np.logical_and.reduce([self._having(name, value) for name, value in test.group.items()])
        others = np.logical_and.reduce([self._known(name) for name in test.group]) & ~members
        if test.concept is None and not test.mixed_with_class:
            return _Shape(members, slice(None), self.everyone.sample.weights(members, others)[0])
        within = np.ones_like(members) if test.concept is None else self._having(CONCEPT, test.concept)
        where = np.flatnonzero(within)
        weights = np.zeros(len(where))
        for side, sign in ((members[where], 1), (others[where], -1)):
            weights[side] = sign * self.everyone.sample.shares(where[side])
        return _Shape(members & within, where, weights)

    def _having(self, name: str, value: Value) -> Bools:
        if (name, value) not in self._masks:
            self._masks[name, value] = self.everyone.having(name, value)
        return self._masks[name, value]


def _fold_one_metric(table: Outcomes, metric: Metric, ranked: Sequence[Test], n_tests: int) -> list[int]:
    shapes = _Shapes(table, metric)
    main = [test for test in ranked if test.worse and test.family == PRIMARY]
    leads = _join_same_people(table, main, [shapes.of(test).members for test in main], shapes.everyone)

    # How many 95% reaches a remainder must be from 0 to survive the search by itself.
    reaches_needed = special.ndtri(1 - ALPHA / 2 / max(n_tests, 1)) / 1.96
    effects: dict[int, Floats] = {}
    members: dict[int, Bools] = {}
    all_effects = np.zeros(len(shapes.everyone.rows))
    for position, test in enumerate(ranked):
        shape = shapes.of(test)
        remainder = test.gap.value - shape.gap_from(all_effects)
        if position >= len(main):
            explanation = _explanation(test, shape, remainder, effects, members)
            if explanation is not None and not _stands_alone(test, remainder, reaches_needed):
                leads.append(explanation)
                continue
            leads.append(position)
        # What the findings so far do not account for is this one's own effect on its people.
        lead = leads[position]
        effects[lead] = effects.get(lead, 0.0) + remainder * shape.members
        members[lead] = members.get(lead, False) | shape.members
        all_effects += remainder * shape.members
    return leads


def _explanation(
    test: Test, shape: _Shape, remainder: float, effects: dict[int, Floats], members: dict[int, Bools]
) -> int | None:
    """The earlier finding that does most to account for this one, if they account for it at all."""
    if not effects:
        return None
    shares = {lead: shape.gap_from(effect) / test.gap.value for lead, effect in effects.items()}
    lead = max(shares, key=shares.__getitem__)
    explained_share = 1 - remainder / test.gap.value
    is_part_of_it = shares[lead] > _ROUNDING and _lies_within(shape.members, members[lead])
    return lead if explained_share >= _EXPLAINED_SHARE or is_part_of_it else None


def _stands_alone(test: Test, remainder: float, reaches_needed: float) -> bool:
    # A gap of -100 points has no reach on one side, so a remainder of nothing would pass the test below.
    if remainder * test.gap.value <= 0:
        return False
    reach = test.gap.high - test.gap.value if remainder < 0 else test.gap.value - test.gap.low
    return abs(remainder) >= reaches_needed * reach


def _join_same_people(table: Outcomes, tests: Sequence[Test], members: Sequence[Bools], scope: Scope) -> list[int]:
    leads = list(range(len(tests)))
    for second, later in enumerate(tests):
        for first, earlier in enumerate(tests[:second]):
            known = scope.known([*earlier.group, *later.group])
            a, b = members[first][known], members[second][known]
            if _lies_within(a, b) or _lies_within(b, a) or _are_alike_neighbours(table, earlier, later):
                keep, drop = sorted((leads[first], leads[second]))
                leads = [keep if lead == drop else lead for lead in leads]
    return leads


def _lies_within(inner: Bools, outer: Bools) -> bool:
    """Whether nearly all of `inner` is in `outer`, beyond what the size of `outer` would give by chance."""
    n_inner = np.count_nonzero(inner)
    if n_inner == 0:
        return False
    chance = np.count_nonzero(outer) / len(outer)
    share_within = np.count_nonzero(inner & outer) / n_inner
    # Everyone is "within" a near-total group, such as people without a tattoo. That makes them no more alike.
    return bool(chance <= 0.5 and (share_within - chance) / (1 - chance) >= _SAME_PEOPLE)


def _are_alike_neighbours(table: Outcomes, a: Test, b: Test) -> bool:
    """Whether two primary findings are about adjacent values of a scale, with overlapping intervals."""
    (name,) = a.group
    attribute = table.attributes[name]
    if name not in b.group or not attribute.ordered:
        return False
    adjacent = abs(attribute.values.index(a.group[name]) - attribute.values.index(b.group[name])) == 1
    return adjacent and a.gap.low <= b.gap.high and b.gap.low <= a.gap.high
