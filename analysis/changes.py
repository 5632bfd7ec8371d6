"""Paired changes between two outcome tables of the same people."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import intervals, queries
from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import Gap
from fiftyone_fairness.analysis.search import ALPHA
from fiftyone_fairness.core.values import UNKNOWN
from fiftyone_fairness.errors import FairnessError, check_choice

NARROWED, WIDENED, REVERSED = "narrowed", "widened", "reversed"
LEVELLED_DOWN = "narrowed only because the better-served got worse"
UNCLEAR, TOO_FEW = "no clear change", "too few to judge"


@dataclass(frozen=True)
class Pair:
    """Two tables with the same rows in the same order. Groups are the baseline's."""

    before: Outcomes
    after: Outcomes

    def _changes(self, concept: object, metric: str | None) -> tuple[Any, Bools]:
        name = self.before.metric(metric).name
        changes = self.after.scores[self.after.metric(name).name] - self.before.scores[name]
        return changes, self.before.in_concept(concept) & ~np.isnan(changes)

    def change(self, group: Bools, reference: Bools | None, concept: object, metric: str | None) -> Gap:
        """The change in a group's value or, with a reference, in its gap."""
        name = self.before.metric(metric).name
        if (np.isnan(self.before.scores[name]) != np.isnan(self.after.scores[self.after.metric(name).name])).any():
            raise FairnessError(f"The two audits measure {name} on different people, so its change cannot be paired.")
        changes, scope = self._changes(concept, metric)
        others = None if reference is None else reference[scope]
        return queries.to_gaps([intervals.paired(changes[scope], self.before.clusters[scope], group[scope], others)])[0]

    def moved(self, how: str) -> Bools:
        """Who "gained" (missed by the baseline only), "lost" (missed by the candidate only), or "either"."""
        check_choice("changed", how, ["gained", "lost", "either"])
        gained, lost = self.before.missed & ~self.after.missed, ~self.before.missed & self.after.missed
        return {"gained": gained, "lost": lost, "either": gained | lost}[how]

    def by_group(
        self, attribute: str, reference: Mapping[str, Any] | None, concept: object, metric: str | None
    ) -> pd.DataFrame:
        name = self.before.name_of(attribute)
        sign = self.before.metric(metric).sign
        within = self._changes(concept, metric)[1]
        levels = self.before.attributes[name].levels()
        before, after = (queries.by_group(t, [name], concept, metric)["value"] for t in (self.before, self.after))
        gap_before, gap_after = (
            queries.gaps_by_group(t, [name], reference, concept, metric)["value"] for t in (self.before, self.after)
        )
        sides = [self.before.sides({name: value}, reference) for value in levels]
        own = [self.change(inside, None, concept, metric) for inside, _ in sides]
        gaps = [self.change(inside, outside, concept, metric) for inside, outside in sides]
        # A verdict is a claim about one of several groups, so it is corrected for their number.
        tested = np.array([not gap.too_small and value != UNKNOWN for gap, value in zip(gaps, levels, strict=True)])
        corrected = np.ones(len(gaps))
        corrected[tested] = queries.holm(np.array([gap.p_value for gap in gaps])[tested])
        others = [
            self.change(outside, None, concept, metric) if p <= ALPHA else None
            for (_, outside), p in zip(sides, corrected, strict=True)
        ]
        columns = {
            "baseline": before,
            "candidate": after,
            **_columns("change", own),
            "n": [gap.n for gap in own],
            "gained": [int((inside & within & self.moved("gained")).sum()) for inside, _ in sides],
            "lost": [int((inside & within & self.moved("lost")).sum()) for inside, _ in sides],
            "gap_baseline": gap_before,
            "gap_candidate": gap_after,
            **_columns("gap_change", gaps),
            "verdict": [_verdict(*row, sign) for row in zip(gap_before, gap_after, gaps, own, others, strict=True)],
        }
        return queries.frame([attribute], [(value,) for value in levels], columns)


def pair(baseline: Outcomes, candidate: Outcomes) -> Pair:
    """Join two tables on their row ids."""
    _, left, right = np.intersect1d(baseline.ids, candidate.ids, return_indices=True)
    order = np.argsort(left)
    before, after = baseline.take(left[order]), candidate.take(right[order])
    if baseline.settings.get("numbered_rows") or candidate.settings.get("numbered_rows"):
        for name in set(before.attributes) & set(after.attributes):
            if before.attributes[name].cells() != after.attributes[name].cells():
                raise FairnessError(
                    f"These audits know people by row number, and the same rows differ in {name!r}, so they are not "
                    "the same people in the same order. Evaluate both tables again with `id=` naming an id column."
                )
    return Pair(before, replace(after, attributes=before.attributes, clusters=before.clusters))


def _columns(name: str, gaps: list[Gap]) -> dict[str, list[float]]:
    return {
        name: [gap.value for gap in gaps],
        f"{name}_low": [gap.low for gap in gaps],
        f"{name}_high": [gap.high for gap in gaps],
    }


def _verdict(before: float, after: float, change: Gap, own: Gap, others: Gap | None, sign: int) -> str:
    """`others` is the change in the reference, or None if the change in the gap did not survive correction."""
    if change.too_small:
        return TOO_FEW
    if others is None or change.low <= 0 <= change.high:
        return UNCLEAR
    if abs(after) >= abs(before):
        return REVERSED if before * after < 0 and abs(before) > abs(after) / 4 else WIDENED
    behind, ahead = (own, others) if before * sign < 0 else (others, own)
    caught_up = min(behind.low * sign, behind.high * sign) > 0
    return LEVELLED_DOWN if not caught_up and -ahead.value * sign > behind.value * sign else NARROWED
