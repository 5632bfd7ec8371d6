"""From a plan's answers to the weighted table of those who were labelled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import attributes, weighting, wording
from fiftyone_fairness.analysis.attributes import Attribute, Bools, Ints
from fiftyone_fairness.analysis.left_out import LeftOut
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.plans.drawing import Draw, drawn_by
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, counted, listing, warn

Answers = Mapping[str, Mapping[str, Any]]
"""By attribute and then by id: a value, a list of values, or None for "cannot tell". Unanswered ids are absent."""


def answered(draw: Draw, answers: Answers) -> Bools:
    """Who, in the draw's order, was asked for and has an answer for every attribute."""
    complete = np.zeros(len(draw.ids), dtype=bool)
    if answers:
        asked = draw.ids[: draw.budget].tolist()
        complete[: draw.budget] = [all(row_id in by_id for by_id in answers.values()) for row_id in asked]
    return complete


def strata_table(table: Outcomes, draw: Draw, answers: Answers) -> pd.DataFrame:
    """A row for each `stratum`: its `people`, how many are `asked` and `answered`, and the latter's `weight`."""
    positions = draw.positions_of(table)
    positions = positions[positions >= 0]

    def count(among: Ints) -> Ints:
        return np.bincount(draw.strata[among], minlength=len(draw.names))

    people, n_answered = count(positions), count(positions[answered(draw, answers)[positions]])
    return pd.DataFrame(
        {
            "stratum": draw.names,
            "people": people,
            "asked": count(positions[positions < draw.budget]),
            "answered": n_answered,
            "weight": np.divide(people, n_answered, out=np.full(len(people), np.nan), where=n_answered > 0),
        }
    )


def weighted_table(table: Outcomes, draw: Draw, answers: Answers, bins: Mapping[str, Sequence[float]]) -> Outcomes:
    """The labelled people with their answers as attributes, each standing for their share of their stratum."""
    _warn_of_partial_rows(draw, answers)
    strata = strata_table(table, draw, answers)
    _require_every_stratum(strata, table.unit)
    positions = draw.positions_of(table)
    covered = positions >= 0
    is_labelled = covered & answered(draw, answers)[positions]
    described = _with_answers(table, is_labelled, answers, bins)
    if draw.was_made_for(table):
        described = replace(described, drawn_by=drawn_by(table))

    # The images' rows stay whole, as nothing about them needs a label. They are a last stratum.
    rows = np.flatnonzero(is_labelled | ~table.people)
    drawn_from = np.where(covered, draw.strata[positions], len(draw.names))[rows]
    weights = np.append(strata["weight"].to_numpy(), 1.0)[drawn_from]
    left_out = _left_out(described, covered & ~is_labelled, table.people & ~covered)
    labelled = replace(described.take(rows), left_out=left_out)
    labelled = weighting.weighted(labelled, weights, drawn_from)
    return replace(labelled, cautions=(*labelled.cautions, *_cautions(labelled, list(answers), strata)))


def _warn_of_partial_rows(draw: Draw, answers: Answers) -> None:
    """Counting a blank as unknown would give that attribute the wrong weights, if a later round alone lacks it."""
    n_partial = len(set().union(*answers.values())) - int(answered(draw, answers).sum())
    if n_partial:
        warn(
            f"{counted(n_partial, 'person has', 'people have')} an answer for only some of {listing(answers)}, and "
            'so cannot count. Fill in the rest, with "cannot tell" if need be, or name fewer in `attributes`.'
        )


def _require_every_stratum(strata: pd.DataFrame, unit: str) -> None:
    if not strata["answered"].any():
        raise FairnessError("Nobody in the plan has an answer yet. Fill in the sheet, or label the plan's view.")
    lacking = strata[(strata["people"] > 0) & (strata["answered"] == 0)]
    if len(lacking):
        raise FairnessError(
            f"No answer yet stands for the {wording.count(int(lacking['people'].sum()), unit)} with "
            f"{listing(lacking['stratum'])}, so any figure would be biased. Answer more, in the plan's order."
        )


def _with_answers(
    table: Outcomes, is_labelled: Bools, answers: Answers, bins: Mapping[str, Sequence[float]]
) -> Outcomes:
    """The whole table with the answers, which replace attributes of the same names."""
    edges = {fold_name(name): cuts for name, cuts in bins.items()}
    ids = table.ids[is_labelled].astype(str).tolist()
    # Everyone else takes the one unknown row that follows the labelled.
    source_of_row = np.where(is_labelled, np.cumsum(is_labelled) - 1, len(ids))
    added = {}
    for name, by_id in answers.items():
        attribute = attributes.build(name, [by_id[row_id] for row_id in ids], edges=edges.get(fold_name(name)))
        added[name] = attribute.padded(1).take(source_of_row)

    replaced = [name for name in table.attributes if fold_name(name) in map(fold_name, answers)]
    outdated = weighting.lopsided_labels(table, replaced)
    absent = {name: _nobody_known(attribute, len(table.left_out)) for name, attribute in added.items()}
    return replace(
        table,
        attributes=_without(table.attributes, replaced) | added,
        metrics=tuple(metric.blind_to_people(added) for metric in table.metrics),
        cautions=tuple(caution for caution in table.cautions if caution not in outdated),
        left_out=replace(table.left_out, attributes=_without(table.left_out.attributes, replaced) | absent),
    )


def _without(described: Mapping[str, Attribute], names: Sequence[str]) -> dict[str, Attribute]:
    return {name: attribute for name, attribute in described.items() if name not in names}


def _nobody_known(attribute: Attribute, n_rows: int) -> Attribute:
    return attribute.take(np.zeros(0, dtype=np.intp)).padded(n_rows)


def _left_out(table: Outcomes, unlabelled: Bools, uncovered: Bools) -> LeftOut:
    left_out = table.left_out
    for reason, absent in ((weighting.NOT_LABELLED, unlabelled), (weighting.NOT_COVERED, uncovered)):
        rows = np.flatnonzero(absent)
        theirs = {name: attribute.take(rows) for name, attribute in table.attributes.items()}
        left_out = left_out.with_outsiders(table.ids[rows], theirs, reason)
    return left_out


def _cautions(table: Outcomes, names: Sequence[str], strata: pd.DataFrame) -> list[str]:
    cautions = []
    n_asked, n_answered = int(strata["asked"].sum()), int(strata["answered"].sum())
    if n_answered < n_asked:
        cautions.append(
            f"Only {n_answered:,} of the plan's {n_asked:,} are answered. The figures hold if the others were not "
            "skipped for how they look."
        )
    if uncovered := weighting.uncovered(table):
        cautions.append(uncovered)
    missed, others = table.people & table.missed, table.people & ~table.missed
    for name in names:
        untold = ~table.attributes[name].known
        if (untold & table.people).any() and missed.any() and others.any():
            of_missed, of_others = (table.mean_over(rows, untold[rows]) for rows in (missed, others))
            cautions.append(
                f"{name} could not be told for {of_missed:.0%} of the {table.unit} that the model fails on, and for "
                f"{of_others:.0%} of the rest. Its gaps are among the others."
            )
    return cautions
