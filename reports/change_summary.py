"""What is said of a change from a baseline, in both kinds of error. The printout, the panel and the report share it."""

from dataclasses import dataclass
from functools import cached_property

from fiftyone_fairness.analysis import accounting, changes, queries, second_error, wording
from fiftyone_fairness.analysis.changes import Pair
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.core.values import UNKNOWN

_MOST_GROUPS = 8


@dataclass(frozen=True)
class ChangeSummary:
    """`pair` holds the rows that `baseline` and `candidate` share, and `differences` how their settings differ."""

    baseline_name: str
    candidate_name: str
    baseline: Outcomes
    candidate: Outcomes
    pair: Pair
    differences: list[str]

    @property
    def shared_threshold(self) -> str:
        """Empty if the two differ in it, which `differences` then says."""
        threshold = self.candidate.evidence.threshold_text
        return threshold if threshold == self.baseline.evidence.threshold_text else ""

    @property
    def mismatches(self) -> list[str]:
        """How the two differ in their settings or their ground truth."""
        return list(filter(None, [*self.differences, self.pair.other_truth]))

    @property
    def title(self) -> str:
        shared = wording.count(self.pair.before.headcount, self.pair.before.unit)
        heading = f"{self.candidate_name} against {self.baseline_name}, on the {shared} that they share"
        return wording.qualified(heading, self.shared_threshold)

    @property
    def main_change(self) -> str:
        pair, metric = self.pair, self.pair.before.metrics[0]
        values = [queries.estimate(table, None, None, metric.name).value for table in (pair.before, pair.after)]
        before, after = wording.levels(metric, *values)
        change = pair.change(None, None, None)
        span = wording.interval(change.value, change.low, change.high, metric, signed=True, unit=" points")
        return f"For everyone, {metric.noun} goes from {before} to {after}, a change of {span}."

    @property
    def who_moved(self) -> str:
        people = self.pair.before.people
        gained, lost = (int((people & self.pair.moved(how)).sum()) for how in ("gained", "lost"))
        return (
            f"Of the {self.pair.before.unit}, {gained:,} are gained (only {self.baseline_name} misses them) "
            f"and {lost:,} lost (only {self.candidate_name} does)."
        )

    @cached_property
    def second_error(self) -> list[str]:
        """Everyone's change in the second error, and each group in which it has clearly grown."""
        if self.baseline.lacks_second_error or self.candidate.lacks_second_error:
            return ["False positives are not compared, as an earlier release made one of the audits. Rerun it."]
        errors = second_error.of(self.pair)
        if errors is None:
            return []
        everyone = errors.growth([])[0]
        grown = [
            growth for growth in errors.clearly_above(self.pair.before.searched, 1) if growth.label != everyone.label
        ]
        return [errors.sentence(growth) for growth in (everyone, *grown[:_MOST_GROUPS])]

    @cached_property
    def gap_changes(self) -> list[str]:
        """The gaps that changed clearly, in either error, or a sentence that none did."""
        before, after = self.pair.before, self.pair.after
        other = before.other_error() if after.other_error() is not None else None
        metrics = [
            metric for metric in (before.metrics[0], other) if metric is not None and before.searched_for(metric)
        ]
        if not metrics:
            return ["There are no attributes, so no gap was compared."]
        changed = [line for metric in metrics for line in self._changed_gaps(metric)]
        if not changed:
            nouns = " or in ".join(metric.noun for metric in metrics)
            return [f"No gap in {nouns} changed clearly. That does not show that none did."]
        more = [f"by_group() has {len(changed) - _MOST_GROUPS} more."] if len(changed) > _MOST_GROUPS else []
        return changed[:_MOST_GROUPS] + more

    @property
    def cautions(self) -> list[str]:
        """Why the two may not be comparable, and who is not compared."""
        said = self.mismatches
        if other_groups := self.pair.other_groups(self.pair.before.searched):
            said.append(other_groups)
        shared = self.pair.before.headcount
        only_baseline, only_candidate = self.baseline.headcount - shared, self.candidate.headcount - shared
        if only_baseline or only_candidate:
            said.append(
                f"Left out of the comparison: {only_baseline:,} only in {self.baseline_name}, and {only_candidate:,} "
                f"only in {self.candidate_name}."
            )
        for name, table in ((self.baseline_name, self.baseline), (self.candidate_name, self.candidate)):
            notes = [*accounting.sentences(table), accounting.both_figures(table), *table.cautions]
            about_it = " ".join(filter(None, notes))
            if about_it:
                said.append(f"In {name}: {about_it}")
        return said

    def _changed_gaps(self, metric: Metric) -> list[str]:
        """The group that was furthest behind comes first."""
        changed = []
        for name in self.pair.before.searched_for(metric):
            frame = self.pair.by_group(name, None, None, metric.name)
            known = frame[frame.iloc[:, 0] != UNKNOWN]
            if len(known) == 2:
                # Each of two values' gaps mirrors the other's, so the one that is ever furthest behind speaks.
                furthest = (known[["gap_baseline", "gap_candidate"]] * metric.sign).min(axis=1)
                known = known.iloc[[furthest.fillna(0).argmin()]]
            for value, row in zip(known.iloc[:, 0], known.to_dict("records"), strict=True):
                if row["verdict"] not in (changes.UNCLEAR, changes.TOO_FEW):
                    before, after = row["gap_baseline"], row["gap_candidate"]
                    crossed = row["verdict"] == changes.NARROWED and before * after < 0
                    how = "changed sides" if crossed else row["verdict"]
                    gaps = wording.signed_gaps(metric, before, after)
                    text = f"For {name} = {value}, the gap in {metric.noun} {how}: from {gaps}."
                    changed.append((min(before * metric.sign, after * metric.sign), text))
        return [text for _, text in sorted(changed)]
