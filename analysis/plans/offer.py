"""Offering a label plan among the blind spots, where what is missing is labels rather than people."""

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import weighting, wording
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.plans import drawing, forecast
from fiftyone_fairness.errors import FairnessError

USUAL_BUDGET = 1000


def with_offer(spots: pd.DataFrame, table: Outcomes) -> pd.DataFrame:
    """The blind spots, with the offer in their `reason`. An audit without attributes gets a row for everyone."""
    if weighting.NOT_LABELLED in table.left_out.counts:
        n_more = table.left_out.counts[weighting.NOT_LABELLED]
        return spots.assign(
            reason=[f"{reason}; extend the plan, which has {n_more:,} left" for reason in spots["reason"]]
        )
    if not can_plan(table):
        return spots
    if not table.searched:
        everyone = _row_for_everyone(table)
        rows = pd.DataFrame([everyone], columns=spots.columns)
        return pd.concat([rows, spots], ignore_index=True) if len(spots) else rows

    unknown = {name: int((table.people & ~table.attributes[name].known).sum()) for name in table.searched}
    reasons = []
    for group, reason in zip(spots["group"], spots["reason"], strict=True):
        lacking = [name for name in group if 2 * unknown.get(name, 0) >= table.headcount]
        if lacking:
            name = lacking[0]
            reason = f"{reason}; {name} is unknown for {unknown[name]:,}, and plan_labels picks whom to label"
        reasons.append(reason)
    return spots.assign(reason=reasons)


def can_plan(table: Outcomes) -> bool:
    try:
        drawing.require_plannable(table)
    except FairnessError:
        return False
    return True


def sentence(table: Outcomes, budget: int = USUAL_BUDGET) -> str:
    """What a plan of this size would show."""
    budget = min(budget, table.headcount)
    return describe(table, forecast.forecast(table, drawing.draw(table, budget, seed=0), [budget]).iloc[0])


def describe(table: Outcomes, figures: pd.Series) -> str:
    """A row of a forecast for the usual share, in words."""
    metric = table.metrics[0]
    if np.isnan(figures["margin"]):
        return f"There is no forecast for {metric.noun}, as it is not a mean over the {table.unit}."
    margin = _size(figures["margin"], table)
    said = (
        f"With {int(figures['budget']):,} labels, the gap in {metric.noun} of a group that is "
        f"{forecast.USUAL_SHARE:.0%} of everyone will be known to within about {margin} either way."
    )
    if figures["random_budget"] <= figures["budget"]:
        return said
    return f"{said} A random sample would need about {_two_digits(figures['random_budget']):,.0f} for that."


def as_text(table: Outcomes, figures: pd.DataFrame) -> pd.DataFrame:
    """A forecast as a table to read."""
    return pd.DataFrame(
        {
            "Labels": figures["budget"],
            "Margin with a plan": [_size(margin, table) for margin in figures["margin"]],
            "Margin at random": [_size(margin, table) for margin in figures["random_margin"]],
        }
    )


def _size(margin: float, table: Outcomes) -> str:
    return wording.size(_two_digits(margin), table.metrics[0])


def _two_digits(number: float) -> float:
    """A forecast is rough, so it gets two significant digits."""
    return float(f"{number:.2g}")


def _row_for_everyone(table: Outcomes) -> dict[str, object]:
    return {
        "concept": None,
        "group": {},
        "n": table.headcount,
        "value": np.nan,
        "low": np.nan,
        "high": np.nan,
        "more_needed": min(USUAL_BUDGET, table.headcount),
        "reason": f"nobody has an attribute, and plan_labels picks whom to label. {sentence(table)}",
        "label": "everyone",
        "too_few": False,
    }
