"""The reasons not to believe a pass: stale audits, another ground truth, lost groups and absent people."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fiftyone_fairness.analysis import accounting, changes, weighting, wording
from fiftyone_fairness.analysis.metrics import MISSES, Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.checks.engine import options
from fiftyone_fairness.checks.engine.grouping import metric_of
from fiftyone_fairness.checks.engine.policy import Step
from fiftyone_fairness.checks.engine.results import FAIL, INCONCLUSIVE, PASS
from fiftyone_fairness.checks.engine.subject import Subject
from fiftyone_fairness.core.values import fold, fold_name
from fiftyone_fairness.errors import FairnessError, counted, listing, quietly


class Doubt(NamedTuple):
    """`waiver` is the option with which a policy passes regardless."""

    sentence: str
    waiver: str


def about(step: Step, subject: Subject) -> list[Doubt]:
    doubts = [
        Doubt(_staleness(step, subject), options.ALLOW_STALE.name),
        Doubt(_other_truth(step, subject), options.ALLOW_STALE.name),
    ]
    # A check that calls a model on the user's own rows does not rest on the audit's.
    if not step.declaration.needs_table_model:
        absences = _Absences(step, subject)
        doubts.append(Doubt(_lost_groups(step, subject), options.ALLOW_LOST_GROUPS.name))
        doubts.append(Doubt(_unlabelled(step, subject.table), options.ALLOW_UNLABELLED.name))
        doubts.append(Doubt(absences.in_the_audit() or absences.in_the_baseline(), options.ALLOW_UNPREDICTED.name))
        doubts.append(Doubt(absences.from_the_baselines_file(), options.ALLOW_UNPREDICTED.name))
    if step.declaration.needs_baseline:
        doubts.append(Doubt(subject.fewer_frames(), options.ALLOW_UNPREDICTED.name))
    return [doubt for doubt in doubts if doubt.sentence]


def judged_metrics(step: Step, table: Outcomes) -> list[Metric]:
    return [metric_of(table, name) for name in step.declaration.judged_metrics(step.options)]


def _staleness(step: Step, subject: Subject) -> str:
    uses_baseline = step.declaration.needs_baseline or (step.declaration.needs_earlier_data and not step.names_data)
    stale = [f"the audit {subject.stale!r}"] if subject.stale else []
    if uses_baseline and subject.stale_baseline:
        stale.append(f"the baseline {subject.stale_baseline!r}")
    if not stale:
        return ""
    verb = "is" if len(stale) == 1 else "are"
    return wording.opening(
        f"{' and '.join(stale)} {verb} stale: labels or predictions have changed since. Rerun first."
    )


def _other_truth(step: Step, subject: Subject) -> str:
    if not step.declaration.needs_baseline:
        return ""
    pair = subject.paired
    judged = [name for names in _groupings(step, pair.before) for name in names]
    return pair.other_truth or subject.other_people() or pair.other_groups(judged)


def _unlabelled(step: Step, table: Outcomes) -> str:
    """Why those whose attributes are known may not stand for everyone."""
    judged = [name for names in _groupings(step, table) for name in names]
    # Where none of the missed has a value, no group has a miss, whatever the model does.
    missed = table.people & table.missed
    only_of_the_found = [name for name in judged if not table.attributes[name].known[missed].any()]
    return " ".join(filter(None, [weighting.uncovered(table), *weighting.lopsided_labels(table, only_of_the_found)]))


def _groupings(step: Step, table: Outcomes) -> list[list[str]]:
    """The sets of the audit's attributes whose combinations the check judges."""
    known = {fold_name(name): name for name in table.attributes}
    names = [known[fold_name(name)] for name in step.attributes() if fold_name(name) in known]
    if step.declaration.attributes_in_turn:
        return [[name] for name in names or table.searched]
    names = list(dict.fromkeys(names))
    is_combined = options.ATTRIBUTES in step.declaration.options
    return [names] if names and is_combined else [[name] for name in names]


def _lost_groups(step: Step, subject: Subject) -> str:
    table = subject.table
    only = step.options.get(options.GROUPS.name)
    lost = {}
    for names in _groupings(step, table):
        for values, n in accounting.lost_groups(table, names, step.options.get(options.CONCEPT.name)).items():
            if only is None or fold(values[0]) in map(fold, only):
                lost[wording.label(dict(zip(names, values, strict=True)))] = n
    if step.declaration.needs_baseline:
        lost = _lost_since_the_baseline(step, subject) | lost
    if not lost:
        return ""
    groups = listing(f"{label} (all {n:,})" for label, n in lost.items())
    return f"{counted(len(lost), 'group has', 'groups have')} lost all rows, and cannot be judged: {groups}."


def _lost_since_the_baseline(step: Step, subject: Subject) -> dict[str, int]:
    baseline, shared = subject.baseline(), subject.paired.before
    lost = {}
    for (name,) in _groupings(step, baseline):
        for value in baseline.attributes[name].values:
            n = int((baseline.select({name: value}, None) & subject.unshared.in_view).sum())
            if n and not shared.select({name: value}, None).any():
                lost[wording.label({name: value})] = n
    return lost


class _Absences:
    """Whether a pass stands when everyone who may be absent through a model's fault counts as a failure."""

    def __init__(self, step: Step, subject: Subject) -> None:
        self.step = step
        self.subject = subject

    def in_the_audit(self) -> str:
        step, table = self.step, self.subject.table
        n_unshared = int(self.subject.unshared.suspects.sum()) if step.declaration.needs_baseline else 0
        n_absent = table.left_out.n_maybe_failures + n_unshared
        if n_absent == 0:
            return ""

        people = wording.count(n_absent, table.unit)
        who = f"There is no prediction for {people}, perhaps because the model failed on them."
        if not all(metric.bounded or metric.of_images for metric in judged_metrics(step, table)):
            return f"{who} Their errors could be of any size."
        if table.left_out.n_maybe_failures and table.as_failures is None:
            return f"{who} Rerun the audit to see what they would change."
        if n_unshared and step.options.get(options.CONCEPT.name) is not None:
            return f"{who} Nothing says which class they would have been given."
        try:
            verdict = self._verdict_with_unshared_failed() if n_unshared else self._verdict_with_failures
        except FairnessError:
            return f"{who} This check cannot count them as failures."
        if verdict == PASS:
            return ""
        return f"{who} With them as failures, the check {'is inconclusive' if verdict == INCONCLUSIVE else 'fails'}."

    def in_the_baseline(self) -> str:
        """Images on which the baseline found nothing may lack its field. Leaving them out would hide new junk there."""
        if not self.step.declaration.needs_baseline:
            return ""
        n_images = self.subject.baseline().left_out.n_unexplained_images
        if not n_images or self._verdict_with_failures != FAIL:
            return ""
        return (
            f"The baseline has no prediction field on {counted(n_images, 'image')}. If it found nothing there, the "
            'check fails. To say whether it did, evaluate it with unpredicted="missed" or "left_out".'
        )

    def from_the_baselines_file(self) -> str:
        """A file that was cut short makes the baseline look worse than it is, and so any other model better."""
        subject = self.subject
        silent = subject.baseline_silent_on() if self.step.declaration.needs_baseline else []
        if not silent:
            return ""
        at_its_best = _found_everyone_in(subject.baseline(), silent)
        # AP and F1 have no score for each person, so there is no best case to try.
        of_misses = [metric for metric in judged_metrics(self.step, at_its_best) if metric.sees(MISSES)]
        has_best_case = all(metric.name in at_its_best.scores for metric in of_misses)
        if has_best_case and self._verdict(subject.with_tables(subject.table, lambda: at_its_best)) != FAIL:
            return ""
        return (
            f"The baseline's file has nothing for {counted(len(silent), 'labelled image')}. If it was not run on them, "
            'the check may fail. To say whether it was, evaluate it with unpredicted="missed" or "left_out".'
        )

    @cached_property
    def _verdict_with_failures(self) -> str:
        """Those whom both audits lack are failures of both."""
        subject = self.subject
        table = _counting_failures(subject.table)
        return self._verdict(subject.with_tables(table, lambda: _counting_failures(subject.baseline())))

    def _verdict_with_unshared_failed(self) -> str:
        subject = self.subject
        table = _counting_failures(subject.table)
        failed = changes.with_unshared_failed(subject.baseline(), table, subject.unshared.suspects)
        return self._verdict(subject.with_tables(failed, subject.baseline))

    def _verdict(self, subject: Subject) -> str:
        with quietly():
            return self.step.run(subject).verdict


def _found_everyone_in(table: Outcomes, sample_ids: Sequence[str]) -> Outcomes:
    assert table.sample_ids is not None
    rows = np.isin(table.sample_ids, sample_ids) & table.people
    shares = {metric.name for metric in table.metrics if metric.bounded and metric.higher_is_better}
    perfect = {name: np.where(rows, 1.0, scores) for name, scores in table.scores.items() if name in shares}
    scores = dict(table.scores.items()) | perfect
    return replace(table, scores=scores, missed=table.missed & ~rows)


def _counting_failures(table: Outcomes) -> Outcomes:
    return table.as_failures or table
