"""What the panel needs to know and say about an audit, beyond its figures."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fiftyone_fairness.analysis import accounting, changes, queries, wording
from fiftyone_fairness.analysis.evidence.pairs import PairEvidence
from fiftyone_fairness.analysis.metrics import COUNT, Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Estimate, Gap, decimals
from fiftyone_fairness.analysis.sentences import Narrator
from fiftyone_fairness.api.audit import Audit, GroupSpec
from fiftyone_fairness.api.comparison import Comparison
from fiftyone_fairness.api.ui.rewording import reword
from fiftyone_fairness.core import facet
from fiftyone_fairness.core.values import UNKNOWN, Value, fold_name
from fiftyone_fairness.reports.summary import Finding, Summary, size_of

label = wording.label
# With six or fewer tones, a scale may as well be Fitzpatrick's.
_FITZPATRICK_TONES = 6
# The names of the panel's colours. Any other change in a gap is bad news.
_TONE_OF_VERDICT = {
    changes.NARROWED: "better",
    changes.REVERSED: "soft",
    changes.UNCLEAR: "soft",
    changes.TOO_FEW: "soft",
}


def describe(audit: Audit) -> dict[str, Any]:
    """An audit's vocabulary and provenance."""
    table = audit.outcomes
    evidence = table.evidence
    attributes = [
        {
            "name": name,
            "values": table.levels(name),
            "derived": attribute.derived,
            "swatches": _swatches(name, attribute.values),
        }
        for name, attribute in table.attributes.items()
        if name != CONCEPT and attribute.values
    ]
    other = table.other_error()
    both_figures = accounting.both_figures(table)
    return {
        **audit.info,
        "key": audit.key,
        "task": audit.record.task,
        "n": len(audit),
        "size": size_of(table),
        "threshold": evidence.threshold_text,
        "left_out_text": " ".join(accounting.sentences(table)),
        "attributes": attributes,
        "concepts": audit.concepts,
        "metrics": [of_metric(metric) for metric in table.metrics],
        "unit": table.unit,
        "other_error": None if other is None else other.name,
        "explains": evidence.explains_misses,
        "has_pairs": isinstance(evidence, PairEvidence) and bool(evidence.sample_ids),
        "notes": _reworded(audit.record.notes),
        "cautions": _reworded([*table.cautions, both_figures]),
        "curves": evidence.recall_curves(),
        "min_people": MIN_PEOPLE,
    }


def vocabulary(audit: Audit) -> str:
    """A digest that two audits share if every question that can be put to one can be put to the other."""
    table = audit.outcomes
    words = [audit.record.task, audit.concepts, [(name, table.levels(name)) for name in table.attributes]]
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def overview(audit: Audit, metric: str | None) -> dict[str, Any]:
    """The Overview tab. Its headline covers both errors, whichever metric is chosen."""
    table = audit.outcomes
    chosen = table.metric(metric)
    summary = Summary(audit.key, audit.inquiry, audit.record, also=chosen)
    return {
        "overall": summary.overall,
        "headline": summary.headline,
        "worse": summary.n_worse_served > 0,
        "notes": _reworded([summary.qualification, *summary.depending_on_left_out(), *summary.unmeasured()]),
        "statements": _reworded(table.evidence.statements()),
        "has_attributes": bool(table.searched),
        "findings": explained(summary, audit.findings(metric=chosen.name).to_dict("records")),
        "tested": audit.inquiry.searched(chosen).n_tests > 0,
        "other_findings": [
            {"metric": error.name, "findings": explained(summary, summary.worse(error))}
            for error in summary.errors
            if error.name != chosen.name and summary.worse(error)
        ],
        "blind_spots": audit.inquiry.coverage(chosen),
        "slices": _slices(audit, [chosen, *summary.errors]),
    }


def explained(summary: Summary, findings: list[Finding]) -> list[Finding]:
    """The findings, each with the covariate that removes its gap, if one does."""
    return [{**finding, "why_it_fades": summary.why_it_fades(finding)} for finding in findings]


def _slices(audit: Audit, metrics: Sequence[Metric]) -> dict[str, dict[str, Any]]:
    """The group and the concept behind each label that a finding may list as a restatement."""
    return {
        label(test.group, test.concept): {"group": dict(test.group), "concept": test.concept}
        for metric in metrics
        for test in audit.inquiry.searched(metric).notable
        if test.survives
    }


def change(comparison: Comparison) -> dict[str, Any]:
    """What the Compare tab says of everyone, whichever metric and attribute are chosen."""
    summary = comparison.summary
    return {
        "title": summary.title,
        "both_errors": [summary.main_change, *summary.second_error],
        "differences": comparison.differences,
        "notes": _reworded(caution for caution in summary.cautions if caution not in comparison.differences),
    }


def tone_of(verdict_on_gap: str) -> str:
    return _TONE_OF_VERDICT.get(verdict_on_gap, "worse")


def of_everyone_else(audit: Audit, group: GroupSpec, concept: Any, metric: str | None) -> Estimate:
    return queries.estimate_of_others(audit.outcomes, group, concept, metric)


def everyone_else(audit: Audit, group: GroupSpec, concept: Any) -> Audit:
    """The audit of a group's default reference."""
    table = audit.outcomes
    rows = np.flatnonzero(table.everyone_else(group) & table.in_concept(concept))
    return Audit(table.take(rows), audit.record, audit.home)


def verdict(
    audit: Audit,
    gap: Gap,
    group: GroupSpec,
    reference: GroupSpec | None,
    *,
    concept: Any,
    metric: str | None,
    adjust: Sequence[str],
) -> str:
    """One gap in words that claim no more than it shows."""
    table = audit.outcomes
    measured = table.metric(metric)
    if math.isnan(gap.value):
        return "There is nobody to compare: one of the two sides is empty."
    if gap.too_small:
        sizes = f"{gap.n:,} against {gap.n_reference:,}"
        return f"There are too few {measured.unit} to judge: {sizes}. Each side needs at least {MIN_PEOPLE}."
    resolved, others = table.resolve_sides(group, reference or None)
    narrator = Narrator(table)
    scope = narrator.scope(measured, concept)
    if not queries.has_enough_people(scope, *scope.sides(resolved, others)):
        return f"There are too few people to judge: the rows of one side repeat fewer than {MIN_PEOPLE} people."
    if gap.low <= 0 <= gap.high:
        span = wording.signed_gaps(measured, gap.low, gap.high)
        no_gap = wording.ending(f"There is no clear gap in {measured.noun}", table.evidence.threshold_text)
        return f"{no_gap} It could be anywhere from {span}."
    return narrator.sentence(measured, resolved, concept, gap, reference=others, adjusted_for=adjust)


def overlap(audit: Audit, group: GroupSpec, reference: GroupSpec, concept: Any, metric: str | None) -> str | None:
    """A note for a group and a reference that share people."""
    table = audit.outcomes
    measured = table.metric(metric)
    scope = Narrator(table).scope(measured, concept)
    inside, others = scope.sides(*table.resolve_sides(group, reference))
    shared = inside & others
    if not shared.any():
        return None
    _, n_shared = scope.side(shared)
    counted = wording.count(n_shared, measured.unit)
    effect = "which pulls the gap towards zero"
    if not (inside & ~others).any():
        advice = "To compare with everyone else, remove the reference's conditions."
        return f"The reference contains the group, so both sides count the same {counted}, {effect}. {advice}"
    return f"The group and the reference overlap, so both sides count the same {counted}, {effect}."


def is_per_image(metric: Metric) -> bool:
    """Whether each image has a score and no person does, as for false positives per image."""
    return metric.of_images and metric.form == COUNT


def of_metric(metric: Metric) -> dict[str, Any]:
    """`scale` and `digits` show a gap that matters to two figures."""
    scale = 100 if metric.bounded else 1
    return {
        "name": metric.name,
        "label": metric.label,
        "noun": metric.noun,
        "higher_is_better": metric.higher_is_better,
        "best_at_zero": metric.best_at_zero,
        "bounded": metric.bounded,
        "is_mean": metric.is_mean,
        "unit": metric.unit,
        "margin": metric.margin,
        "blind_to": metric.blind_to,
        "because": metric.because,
        "per_image": is_per_image(metric),
        "scale": scale,
        "digits": decimals(scale * metric.margin, least=0),
        "caution": metric.caution(0),
        "margin_text": wording.size(metric.margin, metric),
    }


def _reworded(sentences: Iterable[str]) -> list[str]:
    """In the words of the App's forms rather than of Python, and without the empty ones."""
    return [reword(sentence) for sentence in sentences if sentence]


def _swatches(name: str, values: tuple[Any, ...]) -> dict[str, list[str]]:
    """Monk colours, where an attribute is named for skin tone and its values fit that scale."""
    named_for_monk = "monk" in fold_name(name)
    if "skintone" not in fold_name(name) and not named_for_monk:
        return {}
    tones: Mapping[Value, Sequence[int]] = facet.TONE_GROUPS  # type: ignore[assignment]
    if set(values) <= set(facet.TONES) and (max(values) > _FITZPATRICK_TONES or named_for_monk):
        tones = {value: (value,) for value in values}
    if not set(values) - {UNKNOWN} <= set(tones):
        return {}
    return {str(value): [facet.MONK_COLOURS[tone - 1] for tone in tones[value]] for value in values}
