"""Paired changes between two outcome tables of the same people."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fiftyone_fairness.analysis import queries, weighting, wording
from fiftyone_fairness.analysis.attributes import Attribute, Bools
from fiftyone_fairness.analysis.metrics import COUNT, Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.queries import ALPHA
from fiftyone_fairness.analysis.results import Gap
from fiftyone_fairness.analysis.scope import Scope, between, to_gaps
from fiftyone_fairness.analysis.stats import amounts, intervals
from fiftyone_fairness.analysis.stats.corrections import holm
from fiftyone_fairness.analysis.stats.intervals import LEVEL
from fiftyone_fairness.core.values import UNKNOWN, Value, fold, fold_name
from fiftyone_fairness.errors import FairnessError, check_choice

NARROWED, WIDENED, REVERSED = "narrowed", "widened", "reversed"
LEVELLED_DOWN = "narrowed only because the better-served got worse"
UNCLEAR, TOO_FEW = "no clear change", "too few to judge"
Sides = tuple[Bools, Bools | None]
"""A group's members in one scope and, for a change in its gap, those of its reference."""


@dataclass(frozen=True)
class Pair:
    """Two tables with the same rows in the same order. Groups are the baseline's, unless it lacks an attribute.

    `after_as_given` is `after` before it took on the baseline's groups, and its numbering of classes.
    """

    before: Outcomes
    after: Outcomes
    after_as_given: Outcomes | None = None

    @cached_property
    def other_truth(self) -> str:
        """A sentence on the rows on whose ground truth the two disagree, if there are any."""
        if self.after_as_given is None:
            return ""
        n_rows = self.before.evidence.n_other_truth(self.before, self.after_as_given)
        if not n_rows:
            return ""
        rows = wording.count(n_rows, self.before.unit)
        return f"The two audits disagree on the ground truth of {rows}, so a change may be due to that."

    def other_groups(self, names: Collection[str]) -> str:
        """A sentence on the first of these attributes that was filled in or changed after the baseline was made."""
        if self.after_as_given is None:
            return ""
        of_after = {fold_name(name): attribute for name, attribute in self.after_as_given.attributes.items()}
        for name in names:
            if name == CONCEPT or fold_name(name) not in of_after:
                continue
            if n_rows := _n_regrouped(self.before.attributes[name], of_after[fold_name(name)], self.before.people):
                return (
                    f"The baseline has another {name}, or none, for {wording.count(n_rows, self.before.unit)}, and the "
                    "groups are the baseline's. Evaluate it again on today's labels."
                )
        return ""

    def change(self, group: Mapping[str, Any] | None, concept: object, metric: str | None, level: float = LEVEL) -> Gap:
        """The change in a group's value."""
        resolved = self.before.resolve(group)
        scopes = self.scopes(concept, metric, resolved)
        return _change(scopes, [(scope.members(resolved), None) for scope in scopes], level)

    def gap_change(
        self, group: Mapping[str, Any], reference: Mapping[str, Any] | None, concept: object, metric: str | None
    ) -> Gap:
        resolved, others = self.before.resolve_sides(group, reference)
        scopes = self.scopes(concept, metric, [*resolved, *(others or ())])
        return _change(scopes, [scope.sides(resolved, others) for scope in scopes])

    def changes_by_value(
        self, name: str, concept: object, metric: str | None, level: float = LEVEL
    ) -> dict[Value, Gap]:
        scopes = self.scopes(concept, metric, [name])
        return {
            value: _change(scopes, [(scope.having(name, value), None) for scope in scopes], level)
            for value in self.before.attributes[name].values
        }

    def scopes(self, concept: object, metric: str | None, by: Collection[str]) -> list[Scope]:
        """The baseline's scope, and the candidate's."""
        name = self.before.metric(metric).name
        return [Scope(table, table.metric(name), concept, by=by) for table in (self.before, self.after)]

    def unscored(self) -> Bools:
        """The rows on which only the baseline was put to the test."""
        unscored = self.after.evidence.excused(self.after) & ~self.before.evidence.excused(self.before)
        name = self.before.metrics[0].name
        if name in self.before.scores and name in self.after.scores:
            is_judged = self.after.has_score(name) | self.after.evidence.rightly_unscored(self.after)
            unscored |= self.before.has_score(name) & ~is_judged
        return unscored

    def moved(self, how: str) -> Bools:
        """Who "gained" (missed by the baseline only), "lost" (missed by the candidate only), or "either"."""
        check_choice("changed", how, ["gained", "lost", "either"])
        gained = self.before.missed & ~self.after.missed
        lost = ~self.before.missed & self.after.missed
        return {"gained": gained, "lost": lost, "either": gained | lost}[how]

    def by_group(
        self, attribute: str, reference: Mapping[str, Any] | None, concept: object, metric: str | None
    ) -> pd.DataFrame:
        name = self.before.name_of(attribute)
        scopes = self.scopes(concept, metric, [name])
        levels = self.before.levels(name)
        groups = [self.before.resolve_sides({name: value}, reference) for value in levels]
        sides = [[scope.sides(*group) for scope in scopes] for group in groups]
        changes = [_change(scopes, [(inside, None) for inside, _ in both]) for both in sides]
        gap_changes = [_change(scopes, both) for both in sides]
        gaps_before = queries.gaps_by_group(self.before, [name], reference, concept, metric)["value"]
        gaps_after = queries.gaps_by_group(self.after, [name], reference, concept, metric)["value"]

        verdicts = []
        for position, clear in enumerate(_survive_correction(gap_changes, levels)):
            enough = queries.has_enough_people(scopes[0], *sides[position][0])
            if gap_changes[position].too_small or not enough:
                verdicts.append(TOO_FEW)
            elif not clear:
                verdicts.append(UNCLEAR)
            else:
                of_others = _change(scopes, [(outside, None) for _, outside in sides[position]])
                before, after = gaps_before[position], gaps_after[position]
                verdicts.append(_verdict(before, after, changes[position], of_others, scopes[0].metric))

        in_scope = np.bincount(scopes[0].rows, minlength=len(self.before)).astype(bool) & self.before.people
        members = [self.before.members(group) & in_scope for group, _ in groups]
        columns = {
            "baseline": queries.by_group(self.before, [name], concept, metric)["value"],
            "candidate": queries.by_group(self.after, [name], concept, metric)["value"],
            **_columns("change", changes),
            "n": [change.n for change in changes],
            "gained": [int((rows & self.moved("gained")).sum()) for rows in members],
            "lost": [int((rows & self.moved("lost")).sum()) for rows in members],
            "gap_baseline": gaps_before,
            "gap_candidate": gaps_after,
            **_columns("gap_change", gap_changes),
            "verdict": verdicts,
        }
        return queries.frame([attribute], [(value,) for value in levels], columns)


def pair(baseline: Outcomes, candidate: Outcomes) -> Pair:
    """Join two tables on their row ids."""
    before, after = baseline, candidate
    if not np.array_equal(baseline.ids, candidate.ids):
        _, left, right = np.intersect1d(baseline.ids.astype(str), candidate.ids.astype(str), return_indices=True)
        order = np.argsort(left)
        before, after = baseline.take(left[order]), candidate.take(right[order])
    if baseline.numbered_rows or candidate.numbered_rows:
        _require_same_rows(before, after)
    weighting.require_one_draw(baseline, candidate, before.headcount)
    before, after = weighting.shared(before, after)
    # If only the candidate knows who is who, its clusters are the better ones.
    if after.subject is not None and before.subject is None:
        before = replace(before, clusters=after.clusters, subject=after.subject)
    before = _with_attributes_of(before, after)
    aligned = replace(
        after,
        attributes=before.attributes,
        clusters=before.clusters,
        subject=before.subject,
        evidence=after.evidence.aligned_with(before.evidence),
    )
    return Pair(before, aligned, after_as_given=after)


def _with_attributes_of(before: Outcomes, after: Outcomes) -> Outcomes:
    """The baseline with those attributes that were added after it was made, so that their groups are compared too."""
    held = {fold_name(name) for name in before.attributes}
    added = {name: attribute for name, attribute in after.attributes.items() if fold_name(name) not in held}
    if not added:
        return before
    blind_after = {name for metric in after.metrics if metric.of_images for name in metric.blind_to}
    blind = [name for name in added if name in blind_after]
    metrics = tuple(metric.blind_to_people(blind) for metric in before.metrics)
    return replace(before, attributes=before.attributes | added, metrics=metrics)


def _n_regrouped(before: Attribute, after: Attribute, rows: Bools) -> int:
    """How many rows have a value in `after` that they lack in `before`."""
    if before.numbers is not None or after.numbers is not None:
        # Automatic bins differ between audits of different people.
        return int((rows & after.known & ~before.known).sum())
    counts = pd.DataFrame({"before": before.codes[rows], "after": after.codes[rows]}).value_counts()
    n_regrouped = 0
    for (code_before, code_after), count in counts.to_dict().items():
        earlier = {fold(before.values[position]) for position in before.sets[code_before]}
        later = {fold(after.values[position]) for position in after.sets[code_after]}
        if later - earlier:
            n_regrouped += count
    return n_regrouped


def differences(baseline: Outcomes, candidate: Outcomes) -> list[str]:
    """How two audits' settings differ. Raises if comparing them would have no meaning."""
    before, after = baseline.metrics[0], candidate.metrics[0]
    if before.name != after.name:
        raise FairnessError(
            f"The baseline measures {before.name} ({baseline.task}) and the candidate {after.name} "
            f"({candidate.task}). Compare audits of one task."
        )
    if before.higher_is_better != after.higher_is_better:
        raise FairnessError(f"Higher is better for {before.name} in only one of these audits. Evaluate both alike.")
    sentences = baseline.evidence.comparable_with(candidate.evidence)
    if baseline.task != candidate.task:
        sentences.append(f"The baseline is an audit of {baseline.task}, and the candidate of {candidate.task}.")
    return sentences


def with_unshared_failed(baseline: Outcomes, candidate: Outcomes, unshared: Bools) -> Outcomes:
    """The candidate's shares on the baseline's rows, with the worst score on those that are `unshared`."""
    position = pd.Index(candidate.ids.astype(str)).get_indexer(pd.Index(baseline.ids.astype(str)))
    scores = {}
    for metric in baseline.metrics:
        if metric.bounded and metric.is_mean and metric.name in baseline.scores and metric.name in candidate.scores:
            worst = np.where(np.isnan(baseline.scores[metric.name]), np.nan, 0.0 if metric.higher_is_better else 1.0)
            scores[metric.name] = np.where(unshared, worst, candidate.scores[metric.name][position])
    metrics = tuple(metric for metric in baseline.metrics if metric.name in scores)
    if any(error not in metrics for error in (baseline.metrics[0], baseline.other_error()) if error is not None):
        raise FairnessError("An error that is not a share of the rows has no worst score.")
    failed = replace(baseline, metrics=metrics, scores=scores)
    return failed.take(np.flatnonzero(unshared | (position >= 0)))


def _require_same_rows(before: Outcomes, after: Outcomes) -> None:
    shared = [name for name in before.attributes if name in after.attributes]
    differing = [name for name in shared if before.attributes[name].cells() != after.attributes[name].cells()]
    of_after = after.evidence.identifying()
    for name, cells in before.evidence.identifying().items():
        if name in of_after and not np.array_equal(cells, of_after[name]):
            differing.append(name)
    if differing:
        # The concept is the true class, which the user knows by its column's name.
        name = next((name for name in differing if name != CONCEPT), CONCEPT)
        raise FairnessError(
            f"These audits know people by row number, and the same rows differ in {name!r}, so they are not "
            "the same people in the same order. Evaluate both tables again with `id=` naming an id column."
        )


def _change(scopes: Sequence[Scope], sides: Sequence[Sides], level: float = LEVEL) -> Gap:
    """After minus before: in a group's value or, where `sides` has a reference, in its gap."""
    before, after = scopes
    (group, reference), (group_after, reference_after) = sides
    metric = before.metric
    if metric.bounded != after.metric.bounded:
        raise FairnessError(f"{metric.name} is a share in only one of these audits. Evaluate both in the same way.")
    if _pairs_row_by_row(before, after):
        return _mean_change(before, after, group, reference, level)
    if reference is None or reference_after is None:
        return to_gaps(metric, [between(after, group_after, before, group)], level)[0]

    old_gap = to_gaps(metric, [before.sample.contrast(group, reference)], level)[0]
    new_gap = to_gaps(metric, [after.sample.contrast(group_after, reference_after)], level)[0]
    old_moves = before.influence(group)[1] - before.influence(reference)[1]
    new_moves = after.influence(group_after)[1] - after.influence(reference_after)[1]
    lengths = np.sqrt(intervals.dot(old_moves, old_moves) * intervals.dot(new_moves, new_moves))
    correlation = intervals.dot(old_moves, new_moves) / lengths if lengths else 0.0
    return _difference_of_gaps(old_gap, new_gap, correlation, level)


def _pairs_row_by_row(before: Scope, after: Scope) -> bool:
    """Counts are compared as two sides, as a change that is the same in every image would show no spread at all."""
    same_classes = np.array_equal(before.units_to_weigh.classes, after.units_to_weigh.classes)  # type: ignore[arg-type]
    same_units = np.array_equal(before.rows, after.rows) and same_classes
    return before.metric.is_mean and before.metric.form != COUNT and same_units


def _mean_change(before: Scope, after: Scope, group: Bools, reference: Bools | None, level: float) -> Gap:
    changes = after.units_to_weigh.scores.astype(float) - before.units_to_weigh.scores
    clusters = before.table.clusters[before.rows]
    if before.metric.bounded:
        contrast = intervals.paired(changes, clusters, group, reference, before.sample_of)
    else:
        sample = before.signed_sample(changes)
        contrast = sample.against_zero(group) if reference is None else sample.contrast(group, reference)
    return to_gaps(before.metric, [contrast], level)[0]


def _difference_of_gaps(old: Gap, new: Gap, correlation: float, level: float) -> Gap:
    """Join the two intervals as a gap joins its sides', and read the p-value off the result."""
    down, up = amounts.joined(
        np.array([new.value - new.low, new.high - new.value]),
        np.array([old.high - old.value, old.value - old.low]),
        np.clip(np.array(correlation), -intervals.MOST_CORRELATION, intervals.MOST_CORRELATION),
    ).tolist()
    value = new.value - old.value
    toward_zero = down if value > 0 else up
    z = abs(value) / (toward_zero or np.inf) * special.ndtri((1 + level) / 2)
    return Gap(value, value - down, value + up, float(2 * special.ndtr(-z)), new.n, new.n_reference)


def _survive_correction(gaps: Sequence[Gap], values: Sequence[Value]) -> list[bool]:
    """A verdict is a claim about one of several groups, so it is corrected for their number."""
    p_values = np.array([gap.p_value for gap in gaps], dtype=float)
    testable = [not gap.too_small and value != UNKNOWN for gap, value in zip(gaps, values, strict=True)]
    tested = np.array(testable, dtype=bool) & ~np.isnan(p_values)
    corrected = np.ones(len(gaps))
    corrected[tested] = holm(p_values[tested])
    return [bool(p <= ALPHA) and not gap.low <= 0 <= gap.high for p, gap in zip(corrected, gaps, strict=True)]


def _columns(name: str, gaps: list[Gap]) -> dict[str, list[float]]:
    return {
        name: [gap.value for gap in gaps],
        f"{name}_low": [gap.low for gap in gaps],
        f"{name}_high": [gap.high for gap in gaps],
    }


def _verdict(before: float, after: float, of_group: Gap, of_others: Gap, metric: Metric) -> str:
    """What a clear change of a gap from `before` to `after` means, given how each side changed."""
    if abs(after) >= abs(before):
        changed_sides = before * after < 0 and abs(before) > abs(after) / 4
        return REVERSED if changed_sides else WIDENED
    if metric.best_at_zero:
        return NARROWED
    sign = metric.sign
    behind, ahead = (of_group, of_others) if before * sign < 0 else (of_others, of_group)
    caught_up = min(behind.low * sign, behind.high * sign) > 0
    fell_further = -ahead.value * sign > behind.value * sign
    return LEVELLED_DOWN if fell_further and not caught_up else NARROWED
