"""What is said of a search for slices: in its printout, and in the model card's chapter."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import accounting, wording
from fiftyone_fairness.analysis.findings.explaining import in_words
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.slices.results import Slice, SliceSearch
from fiftyone_fairness.errors import counted
from fiftyone_fairness.reports.blocks import Block, Items, Pictures, Text
from fiftyone_fairness.reports.privacy import without_paths

_WIDTH = 116


@dataclass(frozen=True)
class SliceSummary:
    """A search's sentences. `pictures` are JPEGs of typical people, by the slice's number."""

    table: Outcomes
    search: SliceSearch
    synthetic: bool = False
    pictures: Mapping[int, list[bytes]] = field(default_factory=dict)

    @property
    def metric(self) -> Metric:
        return self.table.metric(self.search.metric)

    @property
    def headline(self) -> str:
        """One sentence, without its full stop."""
        if self.search.slices:
            return f"The model works worse for {counted(len(self.search.slices), 'slice')}"
        return "No slice is shown to be worse served"

    @property
    def qualification(self) -> str:
        search = self.search
        searched = (
            f"{counted(search.n_candidates, 'set')} of look-alikes among "
            f"{wording.count(search.n_searched, self.table.unit)} were searched for gaps in {self.metric.noun}, "
            f"in embeddings from {without_paths(str(search.source))}."
        )
        if self.synthetic:
            searched += " The data is synthetic."
        if search.slices:
            return f"{searched} The intervals and p-values allow for that search."
        return f"{searched} None survives correction for that search. There may still be one."

    def sentence(self, one: Slice) -> str:
        metric = self.metric
        value, others_value = wording.levels(metric, one.level, one.reference_level)
        levels = (
            f"For {wording.count(len(one.rows), self.table.unit)}, {metric.noun} is {value}, against {others_value}"
        )
        amount, span = wording.difference(one.gap, metric)
        lead = "That is"
        if self.search.adjusted_for:
            lead = f"Among those alike in {', '.join(map(in_words, self.search.adjusted_for))}, it is"
        both_levels = wording.ending(f"{levels} for everyone else", self.table.evidence.threshold_text)
        return f"{both_levels} {lead} {amount} (simultaneous 95% interval {span})."

    def traits(self, one: Slice) -> str:
        if not one.traits:
            return "No condition, class or attribute sets it apart."
        described = [
            f"{in_words(trait.attribute)} = {trait.value} ({trait.share:.0%}, against {trait.share_elsewhere:.0%})"
            for trait in one.traits
        ]
        return f"What sets it apart: {'; '.join(described)}."

    def limits(self) -> list[str]:
        search, said = self.search, []
        other = self.table.other_error()
        unsearched = self.table.metrics[0] if other == self.metric else other
        if unsearched is not None:
            said.append(f"This search says nothing about {unsearched.noun}.")
        if search.n_unembedded:
            said.append(f"Left out for lack of an embedding: {wording.count(search.n_unembedded, self.table.unit)}.")
        if search.n_copies:
            said.append(f"Counted together with another, as near copies: {search.n_copies:,}.")
        return [*said, *accounting.sentences(self.table, ())]

    def as_text(self) -> str:
        lines = [f"{self.headline}. {self.qualification}"]
        for number, one in enumerate(self.search.slices, start=1):
            lines += [f"  {number}. {self.sentence(one)}", f"     {self.traits(one)}"]
        lines += ["", *self.limits()]
        wrapped = (textwrap.fill(line, _WIDTH, subsequent_indent="     ", break_on_hyphens=False) for line in lines)
        return "\n".join(wrapped).rstrip()

    def as_data(self) -> dict[str, Any]:
        slices = [
            {
                "slice": number,
                **asdict(one.gap),
                "size": len(one.rows),
                "level": one.level,
                "reference_level": one.reference_level,
                "sentence": self.sentence(one),
                "set_apart_by": self.traits(one),
                "traits": [asdict(trait) for trait in one.traits],
            }
            for number, one in enumerate(self.search.slices, start=1)
        ]
        return {
            "metric": self.search.metric,
            "headline": self.headline,
            "qualification": self.qualification,
            "adjusted_for": self.search.adjusted_for,
            "slices": slices,
            "notes": self.limits(),
        }


def chapter(summary: SliceSummary | None) -> Iterator[Block]:
    assert summary is not None
    yield Text(f"{summary.headline}. {summary.qualification}")
    slices = summary.search.slices
    if slices:
        yield pd.DataFrame(
            {
                "Slice": range(1, len(slices) + 1),
                "Finding": [summary.sentence(one) for one in slices],
                "Who they are": [summary.traits(one) for one in slices],
            }
        )
    yield from (Pictures(jpegs, f"Typical of slice {number}") for number, jpegs in summary.pictures.items() if jpegs)
    if summary.limits():
        yield Items(summary.limits())
    yield Text("A slice is a set of people who look alike to an embedding model. It is no demographic group.", "note")
