"""Everyone who went in is a row or is left out. These queries say who, by reason and by group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import queries, weighting, wording
from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.left_out import NOT_RUN
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.core.values import UNKNOWN, Value
from fiftyone_fairness.errors import FairnessError, counted, listing

_CHOOSE = 'To say which is right, pass unpredicted="missed" or "left_out".'


def subset(table: Outcomes, label_ids: set[str], sample_ids: set[str]) -> Outcomes:
    """The table of the labels and samples that a view holds. The other people join those who are left out."""
    inside = table.evidence.rows_in(table, label_ids, sample_ids)
    outside = np.flatnonzero(table.people & ~inside)
    # Those of an audit in format 1 or 2 have no id, so any of them may be in the view.
    still_wanted = [row_id in label_ids or not row_id for row_id in table.left_out.ids.tolist()]
    left_out = table.left_out.narrowed(np.array(still_wanted, dtype=bool)).with_outsiders(
        table.ids[outside], {name: attribute.take(outside) for name, attribute in table.attributes.items()}
    )
    narrowed = table.take(np.flatnonzero(inside))
    if table.as_failures is None:
        return replace(narrowed, left_out=left_out)
    as_failures = subset(table.as_failures, label_ids, sample_ids)
    left_out = replace(left_out, n_unexplained_images=_n_images(as_failures) - _n_images(narrowed))
    return replace(narrowed, left_out=left_out, as_failures=as_failures if left_out.in_doubt else None)


def _n_images(table: Outcomes) -> int:
    """How many rows stand for an image rather than a person."""
    return len(table) - table.headcount


def by_group(table: Outcomes, attribute: str) -> pd.DataFrame:
    """For each value: how many were `audited` and how many `left_out`, and then the latter by reason."""
    name, left_out = table.name_of(attribute), table.left_out
    if len(left_out) and name not in left_out.attributes:
        raise FairnessError(
            f"The audit does not hold the {name} of those who were left out. If an earlier release made it, rerun it."
        )
    absent = left_out.attributes.get(name)
    values = list(table.attributes[name].values)
    if absent is not None:
        values += [value for value in absent.values if value not in values]
    reasons = list(dict.fromkeys(left_out.reasons.tolist()))

    keys, rows = [], []
    for value in [*values, UNKNOWN]:
        audited = int((table.attributes[name].having([value]) & table.people).sum())
        theirs = Counter([] if absent is None else left_out.reasons[absent.having([value])].tolist())
        if value != UNKNOWN or audited or theirs:
            keys.append((value,))
            rows.append([audited, theirs.total(), *(theirs[reason] for reason in reasons)])
    counts = pd.DataFrame(
        rows, columns=["audited", "left_out", *(_worded(table, reason) for reason in reasons)], dtype=int
    )
    return queries.frame([attribute], keys, dict(counts.items()))


def lost_groups(table: Outcomes, names: Sequence[str], concept: object = None) -> dict[tuple[Value, ...], int]:
    """The combinations of these attributes' values that went in but have no row, with how many people each had."""
    left_out = table.left_out
    # A label plan's figures are meant to be about those whom it did not draw, too.
    absent = left_out.wanted | (left_out.reasons == weighting.NOT_LABELLED)
    present = table.people
    if not absent.any() or any(name not in left_out.attributes for name in names):
        return {}
    if concept is not None and CONCEPT in left_out.attributes:
        absent = absent & left_out.attributes[CONCEPT].having(table.resolve({CONCEPT: concept})[CONCEPT])
        present = present & table.in_concept(concept)

    combinations: dict[tuple[Value, ...], tuple[Bools, Bools]] = {(): (absent, present)}
    for name in names:
        of_absent, of_present = left_out.attributes[name], table.attributes[name]
        combinations = {
            (*values, value): (gone & of_absent.having([value]), audited & of_present.having([value]))
            for values, (gone, audited) in combinations.items()
            for value in of_absent.values
            if (gone & of_absent.having([value])).any()
        }
    return {values: int(gone.sum()) for values, (gone, audited) in combinations.items() if not audited.any()}


def reasons_text(table: Outcomes) -> str:
    """Such as "3 (crowd regions), 120 (no mask)"."""
    return ", ".join(f"{count:,} ({_worded(table, reason)})" for reason, count in table.left_out.counts.items())


def _worded(table: Outcomes, reason: str) -> str:
    """Unless our own record shows it, nobody knows that the model was not run."""
    return "no prediction" if reason == NOT_RUN and table.left_out.n_maybe_failures else reason


def sentences(table: Outcomes, names: Sequence[str] | None = None, most: int = 4) -> list[str]:
    """How the rows are weighted, who is left out and why, and which groups of these attributes lose the most."""
    said = weighting.sentences(table)
    if not table.left_out.counts:
        return said
    said.append(f"Left out: {reasons_text(table)}.")
    losses = []
    if names is None:
        names = table.searched
    for name in names:
        if name in table.left_out.attributes and table.left_out.wanted.any():
            for value, audited, gone in by_group(table, name).iloc[:, :3].itertuples(index=False, name=None):
                if gone:
                    text = f"{gone:,} of {audited + gone:,} with {wording.label({name: value})}"
                    losses.append((gone / (audited + gone), text))
    if losses:
        losses.sort(key=lambda loss: -loss[0])
        said.append(f"By group, that is {listing((text for _, text in losses), most)}.")
    return said


def both_figures(table: Outcomes) -> str:
    """The figures without those who may be absent through the model's fault, and with them as failures."""
    n = table.left_out.n_maybe_failures
    if not n:
        return _both_figures_of_images(table)
    who = f"There is no prediction for {wording.count(n, table.unit)}, and nothing shows that the model was not run"
    if table.as_failures is None:
        return f"{who} on them. Rerun the audit to see what they would change."
    metric = table.metrics[0]
    without, with_them = _both_levels(table, table.as_failures, metric)
    return (
        f"{who} on them. Without them, {metric.noun} is {without}; with them as failures, it is {with_them}. {_CHOOSE}"
    )


def _both_figures_of_images(table: Outcomes) -> str:
    """Where only images of nobody lack the field, recall is settled, but not what is counted for each image."""
    n, metric = table.left_out.n_unexplained_images, table.other_error()
    if not n or metric is None or table.as_failures is None:
        return ""
    without, with_them = _both_levels(table, table.as_failures, metric)
    if without == with_them:
        return ""
    return (
        f"There is no prediction field on {counted(n, 'image')} of nobody. Without those, {metric.noun} is {without}; "
        f"if the model found nothing there, it is {with_them}. {_CHOOSE}"
    )


def _both_levels(table: Outcomes, as_failures: Outcomes, metric: Metric) -> list[str]:
    values = [queries.estimate(side, None, None, metric.name).value for side in (table, as_failures)]
    return wording.levels(metric, *values)
