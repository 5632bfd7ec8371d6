"""A gap as sentences that can be signed: the metric, both levels, the threshold and the count."""

from collections.abc import Sequence
from dataclasses import dataclass

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Group, Outcomes
from fiftyone_fairness.analysis.results import Gap
from fiftyone_fairness.analysis.scope import Scope, to_gaps
from fiftyone_fairness.core.values import Value

MIXED_WITH_CLASS = "Class and group cannot be told apart here, so the gap may be due to either."


@dataclass(frozen=True)
class Levels:
    """A group's value and that of its reference, with no adjustment, and the gap between them."""

    group: float
    reference: float
    gap: Gap
    n_subjects: int | None


class Narrator:
    """Words the gaps of one table. It keeps the scopes that it needs, as many findings share them."""

    def __init__(self, table: Outcomes) -> None:
        self.table = table
        self._scopes: dict[tuple[str, Value | None, tuple[str, ...]], Scope] = {}
        self._gaps: dict[str, Gap] = {}

    def scope(self, metric: Metric, concept: Value | None, adjust: Sequence[str] = ()) -> Scope:
        key = (metric.name, concept, tuple(adjust))
        if key not in self._scopes:
            self._scopes[key] = Scope(self.table, metric, concept, adjust)
        return self._scopes[key]

    def gap(
        self,
        metric: Metric,
        group: Group,
        concept: Value | None,
        adjust: Sequence[str] = (),
        reference: Group | None = None,
    ) -> Gap:
        key = repr((metric.name, group, concept, list(adjust), reference))
        if key not in self._gaps:
            scope = self.scope(metric, concept, adjust)
            self._gaps[key] = to_gaps(metric, [scope.sample.contrast(*scope.sides(group, reference))])[0]
        return self._gaps[key]

    def levels(self, metric: Metric, group: Group, concept: Value | None, reference: Group | None = None) -> Levels:
        scope = self.scope(metric, concept)
        inside, outside = scope.sides(group, reference)
        gap = self.gap(metric, group, concept, reference=reference)
        return Levels(scope.side(inside)[0].mean, scope.side(outside)[0].mean, gap, scope.n_subjects(inside))

    def sentence(
        self,
        metric: Metric,
        group: Group,
        concept: Value | None,
        gap: Gap,
        *,
        reference: Group | None = None,
        adjusted_for: Sequence[str] = (),
    ) -> str:
        """Both levels as they are, and then `gap`, which may be adjusted."""
        raw = self.levels(metric, group, concept, reference)
        value, others_value = wording.levels(metric, raw.group, raw.reference)
        noun = self._noun(metric)
        who = wording.people(group, concept, noun)
        others = _everyone_else(noun, concept) if reference is None else wording.people(reference, None, noun)
        both_levels = f"For {who}, {metric.noun} is {value}, against {others_value} for {others}"
        said = [
            wording.ending(both_levels, self.table.evidence.threshold_text),
            _the_gap(metric, gap, raw, adjusted_for),
            self._found_rates(metric, group, concept, reference),
        ]
        return " ".join(filter(None, said))

    def _noun(self, metric: Metric) -> str:
        if metric.of_images:
            return "images"
        return "people" if self.table.unit == "pairs" else self.table.unit

    def _found_rates(self, metric: Metric, group: Group, concept: Value | None, reference: Group | None) -> str:
        """mAR also falls with loose boxes, so it does not say how many are found."""
        name = self.table.evidence.found_rate(metric)
        if name is None:
            return ""
        rate = self.table.metric(name)
        found = self.levels(rate, group, concept, reference)
        value, others_value = wording.levels(rate, found.group, found.reference)
        unclear = "which is no clear gap" if found.gap.low <= 0 <= found.gap.high else ""
        return wording.ending(f"The share found at all ({rate.noun}) is {value}, against {others_value}", unclear)


def _everyone_else(noun: str, concept: object) -> str:
    if concept is not None:
        return "the rest of that class"
    return "everyone else" if noun == "people" else f"the other {noun}"


def _the_gap(metric: Metric, gap: Gap, raw: Levels, adjusted_for: Sequence[str]) -> str:
    amount, span = wording.difference(gap, metric)
    headcount = wording.count(raw.gap.n, metric.unit, raw.n_subjects)
    dropped = raw.gap.n - gap.n
    if dropped:
        headcount += f", of whom {dropped:,} had nobody alike to compare with"
    lead = "That is"
    if adjusted_for and (dropped or amount != wording.difference(raw.gap, metric)[0]):
        alike = " and ".join("class" if name == CONCEPT else name.replace("_", " ") for name in adjusted_for)
        lead = f"Among those of the same {alike}, it is"
    return f"{lead} {amount} (95% interval {span}; {headcount})."
