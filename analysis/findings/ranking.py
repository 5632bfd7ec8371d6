"""Findings: the gaps that survive correction, ranked, folded and put into words."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.conditions import BOX_SIZE, HEIGHT
from fiftyone_fairness.analysis.findings.folding import fold
from fiftyone_fairness.analysis.findings.search import PRIMARY, Test
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.queries import ALPHA
from fiftyone_fairness.analysis.results import Gap
from fiftyone_fairness.analysis.sentences import MIXED_WITH_CLASS, Narrator
from fiftyone_fairness.analysis.stats.corrections import benjamini_hochberg
from fiftyone_fairness.core.values import fold_name

COLUMNS = (
    "concept", "group", "value", "low", "high", "p_value", "family", "n", "n_reference", "n_group", "p_corrected",
    "worse", "sentence", "raw", "raw_low", "raw_high", "adjusted", "adjusted_low", "adjusted_high", "adjusted_for",
    "n_dropped", "restates", "folded_under", "metric", "level", "reference_level", "mixed_with_class",
)  # fmt: skip
_CONDITIONS = ("boxsize", "lighting", "truerange")


def findings(table: Outcomes, tests: Sequence[Test], *, folded: bool) -> pd.DataFrame:
    """A row for each finding. With `folded`, also for those that restate a stronger one."""
    narrator = Narrator(table)
    ranked = _ranked(narrator, tests)
    leads = fold(table, ranked, len(tests))
    labels = [wording.label(test.group, test.concept) for test in ranked]
    restated: dict[int, list[str]] = {}
    for position, lead in enumerate(leads):
        if lead != position:
            restated.setdefault(lead, []).append(labels[position])

    standing = _standing_alone(ranked, leads, sum(test.family != PRIMARY for test in tests))
    rows = [
        {
            **_figures(narrator, test),
            "restates": restated.get(position, []),
            "folded_under": None if lead == position else labels[lead],
        }
        for position, (test, lead) in enumerate(zip(ranked, leads, strict=True))
        if lead in standing and (folded or lead == position)
    ]
    frame = pd.DataFrame(rows, columns=COLUMNS)
    # pandas would turn None into NaN.
    for name in ("concept", "folded_under"):
        frame[name] = pd.Series([row[name] for row in rows], dtype=object)
    return frame.astype({"worse": bool, "mixed_with_class": bool})


def _ranked(narrator: Narrator, tests: Sequence[Test]) -> list[Test]:
    """Worse-served groups first, then primary ones, then by the end of the interval that is nearest to 0."""
    surviving: dict[Hashable, Test] = {}
    for test in tests:
        # A group's adjusted test comes before its raw one, and says more.
        if test.survives:
            surviving.setdefault((test.who, test.worse), test)
    n_about_as_large = Counter((test.worse, round(_least(test.gap), 9)) for test in surviving.values())

    def rank(test: Test) -> tuple[bool, bool, float]:
        is_close_call = n_about_as_large[test.worse, round(_least(test.gap), 9)] > 1
        gap = _tested_gap(narrator, test) if is_close_call else test.gap
        return not test.worse, test.family != PRIMARY, -_least(gap)

    return sorted(surviving.values(), key=rank)


def _least(gap: Gap) -> float:
    return min(abs(gap.low), abs(gap.high))


def _tested_within(table: Outcomes, test: Test) -> list[str]:
    is_raw = test.mixed_with_class or test.concept is not None
    return [] if is_raw else table.like_for_like(test.metric)


def _tested_gap(narrator: Narrator, test: Test) -> Gap:
    """The gap as `disparity` gives it, to the last digit. The search takes its sums in another order."""
    if not test.metric.is_mean:
        return test.gap
    table = narrator.table
    return narrator.gap(test.metric, table.resolve(test.group), test.concept, _tested_within(table, test))


def _standing_alone(ranked: Sequence[Test], leads: Sequence[int], n_exploratory: int) -> set[int]:
    """The leads that survive without help from restatements.

    Benjamini-Hochberg is the more lenient the more it finds, and one real gap shows in hundreds of slices. Counting
    those would let chance findings through beside it, so here only distinct ones count.
    """
    distinct = sorted(set(leads))
    exploratory = [lead for lead in distinct if ranked[lead].family != PRIMARY]
    p_values = np.ones(n_exploratory)
    p_values[: len(exploratory)] = [ranked[lead].gap.p_value for lead in exploratory]
    failing = {lead for lead, p in zip(exploratory, benjamini_hochberg(p_values), strict=False) if p > ALPHA}
    return set(distinct) - failing


def _confounders(table: Outcomes, test: Test) -> list[str]:
    """The concept, box size, lighting and true number, where the table has them and the group is not made of them."""
    if not test.metric.is_mean:
        return []
    names = [name for name in table.attributes if fold_name(name) in _CONDITIONS]
    if HEIGHT in test.group and table.attributes[HEIGHT].derived:
        # Height is size over again, so size is no rival explanation for it.
        names = [name for name in names if name != BOX_SIZE]
    if test.concept is None and len(table.concepts) > 1 and not test.mixed_with_class:
        names = [*table.like_for_like(test.metric), *names]
    return [name for name in names if name not in test.group and name not in test.metric.blind_to]


def _figures(narrator: Narrator, test: Test) -> dict[str, Any]:
    """The tested gap, beside the gap with no adjustment and the gap with every confounder adjusted for."""
    table, metric = narrator.table, test.metric
    group = table.resolve(test.group)
    levels = narrator.levels(metric, group, test.concept)
    raw = levels.gap
    confounders = _confounders(table, test)
    adjusted = narrator.gap(metric, group, test.concept, confounders)

    gap = _tested_gap(narrator, test)
    sentence = narrator.sentence(metric, group, test.concept, gap, adjusted_for=_tested_within(table, test))
    return {
        "concept": test.concept,
        "group": dict(test.group),
        "value": gap.value,
        "low": gap.low,
        "high": gap.high,
        "p_value": gap.p_value,
        "family": test.family,
        "n": gap.n,
        "n_reference": gap.n_reference,
        "n_group": raw.n,
        "p_corrected": max(test.p_corrected, gap.p_value),
        "worse": test.worse,
        "sentence": f"{sentence} {MIXED_WITH_CLASS}" if test.mixed_with_class else sentence,
        "raw": raw.value,
        "raw_low": raw.low,
        "raw_high": raw.high,
        "adjusted": adjusted.value,
        "adjusted_low": adjusted.low,
        "adjusted_high": adjusted.high,
        "adjusted_for": confounders,
        "n_dropped": raw.n + raw.n_reference - adjusted.n - adjusted.n_reference,
        "metric": metric.name,
        "level": levels.group,
        "reference_level": levels.reference,
        "mixed_with_class": test.mixed_with_class,
    }
