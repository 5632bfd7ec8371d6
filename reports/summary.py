"""What is said of an audit. The printout, the notebook, the panel and the report all take their sentences from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import accounting, queries, wording
from fiftyone_fairness.analysis.findings import explaining
from fiftyone_fairness.analysis.findings.inquiry import Inquiry
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import Estimate
from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.errors import counted, listing

Finding = dict[Any, Any]
"""A row of `Audit.findings`."""


@dataclass(frozen=True)
class Summary:
    """An audit's sentences.

    Attributes:
        first: attributes whose blind spots lead the list, such as those of a policy.
        also: a further metric for the headline to cover, such as the one that the panel shows.
    """

    key: str | None
    inquiry: Inquiry
    record: Record
    first: Sequence[str] = ()
    also: Metric | None = None

    @property
    def table(self) -> Outcomes:
        return self.inquiry.table

    @property
    def errors(self) -> list[Metric]:
        """The main metric and, if there is one, that of the second error."""
        return list(dict.fromkeys(filter(None, (self.table.metrics[0], self.table.other_error(), self.also))))

    @cached_property
    def overall(self) -> dict[str, Estimate]:
        """Everyone's value, by the metric's name."""
        return {metric.name: queries.estimate(self.table, None, None, metric.name) for metric in self.table.metrics}

    @property
    def title(self) -> str:
        name = "Audit" if self.key is None else f"Audit {self.key!r}"
        parts = [self.table.task.replace("_", " "), size_of(self.table)]
        if self.record.model is not None:
            parts.append(self.record.model.model)
        title = wording.qualified(f"{name}: {', '.join(parts)}", self.table.evidence.threshold_text)
        return f"{title} [SYNTHETIC DATA]" if self.record.synthetic else title

    def worse(self, metric: Metric) -> list[Finding]:
        return self.inquiry.worse_served(metric).to_dict("records")

    @cached_property
    def n_worse_served(self) -> int:
        """How many different groups are worse served, in either error."""
        findings = [finding for metric in self.errors for finding in self.worse(metric)]
        return len({wording.label(finding["group"], finding["concept"]) for finding in findings})

    @property
    def headline(self) -> str:
        """One sentence, without its full stop."""
        if not self.table.searched:
            return "There are no attributes to compare groups by"
        if self.n_worse_served:
            return f"The model works worse for {counted(self.n_worse_served, 'group')}"
        if self.worse_as_failures:
            return "Whether a group is worse served depends on those who have no prediction"
        if not self._searched:
            return "No group could be tested"
        return "No group is shown to be worse served"

    @property
    def qualification(self) -> str:
        """What the headline does and does not mean."""
        if not self.table.searched:
            return "This says nothing about any group of people. Add attributes, or look for slices with discover."
        if not self._searched:
            return "A test needs 10 people in a group and 10 outside it. This does not show that there is no gap."
        searched = " and in ".join(metric.noun for metric in self._searched)
        if self.n_worse_served:
            return f"Every group was searched for gaps in {searched}, and these survive correction for that."
        return f"No gap against a group survives correction for the search, in {searched}. There may still be one."

    @cached_property
    def worse_as_failures(self) -> list[str]:
        """Findings that only appear when those without a prediction count as failures."""
        counterpart = self.inquiry.as_failures
        if counterpart is None:
            return []
        sentences = []
        for metric in self.errors:
            known = [(finding["group"], finding["concept"]) for finding in self.worse(metric)]
            for finding in counterpart.worse_served(counterpart.table.metric(metric.name)).to_dict("records"):
                if (finding["group"], finding["concept"]) not in known:
                    sentences.append(finding["sentence"])
        return sentences

    def worse_conditions(self, metric: Metric) -> list[Finding]:
        return self.inquiry.conditions(metric).to_dict("records")

    @property
    def about_conditions(self) -> str:
        """What the search of conditions found, in whole sentences. Empty if none could be tested."""
        searched = " and in ".join(metric.noun for metric in self.errors if self.inquiry.condition_tests(metric))
        if not searched:
            return ""
        worse = {wording.label(row["group"]) for metric in self.errors for row in self.worse_conditions(metric)}
        if worse:
            return (
                f"The model works worse under {counted(len(worse), 'condition')}. Conditions describe the photo and "
                f"not the person, and were searched apart, for gaps in {searched}."
            )
        return f"Under no condition of the photos is the model shown to work worse, in {searched}. It still may."

    def why_it_fades(self, finding: Finding) -> str:
        """Which covariate removes a finding's gap. Empty if the adjusted gap is still clear."""
        return explaining.sentence(self.table, finding) if explaining.fades(finding) else ""

    def blind_spots(self, metric: Metric) -> pd.DataFrame:
        spots = self.inquiry.coverage(metric)
        is_later = [not any(name in self.first for name in group) for group in spots["group"]]
        return spots.iloc[pd.Series(is_later, dtype=bool).argsort(kind="stable")].reset_index(drop=True)

    def limits(self) -> list[str]:
        """What the search could not settle."""
        said = self.depending_on_left_out()
        for metric in self.errors:
            said += self._blind_spot_sentences(metric)
        return said + self.unmeasured()

    def depending_on_left_out(self) -> list[str]:
        return [f"If those without a prediction count as failures: {text}" for text in self.worse_as_failures[:1]]

    def unmeasured(self) -> list[str]:
        """Which error is missing from the audit, or could not be compared between groups."""
        table, other = self.table, self.table.other_error()
        if table.lacks_second_error:
            return ["False positives are not measured in this audit, which an earlier release made. A rerun adds them."]
        if other is None or not table.searched:
            return []
        if not table.searched_for(other):
            return [
                f"{wording.opening(other.noun)} could not be compared between groups, as a false positive belongs to "
                "no person and the images have no attributes of their own."
            ]
        if self._searched and other not in self._searched:
            return [f"{wording.opening(other.noun)} could not be tested for any group."]
        return []

    def accounting(self) -> list[str]:
        """How the figures were counted, and who is not in them."""
        table = self.table
        said = [*table.evidence.statements(), *accounting.sentences(table), accounting.both_figures(table)]
        if self.record.samples_not_run and not table.left_out.n_maybe_failures:
            said.append(f"There is no prediction field on {counted(self.record.samples_not_run, 'sample')}.")
        return [sentence for sentence in said if sentence]

    @cached_property
    def _searched(self) -> list[Metric]:
        """The errors for which any group could be tested."""
        return [metric for metric in self.errors if self.inquiry.searched(metric).n_tests]

    def _blind_spot_sentences(self, metric: Metric) -> list[str]:
        spots = self.blind_spots(metric)
        is_unscored = spots["n"] == 0
        too_few = spots[spots["too_few"] & ~is_unscored]
        unsettled = spots[~spots["too_few"] & ~is_unscored]
        said = []
        if is_unscored.any():
            groups = listing(spots["label"][is_unscored], 3)
            said.append(f"{wording.opening(metric.noun)} could not be measured at all for {groups}.")
        if len(too_few):
            said.append(f"There are too few {metric.unit} to judge {metric.noun} for {_named(too_few)}.")
        if len(unsettled):
            gap = wording.size(metric.margin, metric)
            said.append(f"A gap of {gap} in {metric.noun} is neither shown nor ruled out for {_named(unsettled)}.")
        return said


def size_of(table: Outcomes) -> str:
    """Such as "1,800 rows of 60 people"."""
    n_subjects = None
    if table.subject is not None and table.unit != "pairs":
        n_subjects = len(pd.unique(table.clusters[table.people]))
    return wording.count(table.headcount, table.unit, n_subjects)


def _named(spots: pd.DataFrame) -> str:
    names = [f"{label} (n={n:,})" for label, n in zip(spots["label"], spots["n"], strict=True)]
    return f"{counted(len(names), 'group')}: {listing(names, 3)}"
