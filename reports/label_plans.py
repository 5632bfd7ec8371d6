"""The report's chapter on sampling: whom a weighted audit's rows stand for, or what a label plan would show."""

from collections.abc import Iterator

import pandas as pd

from fiftyone_fairness.analysis import weighting, wording
from fiftyone_fairness.analysis.plans import drawing, forecast, offer
from fiftyone_fairness.reports.blocks import Block, Text
from fiftyone_fairness.reports.chapters import Model

TITLE = "Labels and weights"
_BUDGETS = (300, offer.USUAL_BUDGET, 3000)
_OF_WEIGHTS = (
    "A group's value is the weighted mean of its rows, and its interval allows for the weights. Counts by class and "
    "curves of one error against the other use no weights, so they are not given."
)


def applies(model: Model) -> bool:
    table = model.summary.table
    return table.weights is not None or (not table.searched and offer.can_plan(table))


def chapter(model: Model) -> Iterator[Block]:
    table, plan = model.summary.table, model.summary.record.plan
    if table.weights is None:
        yield from _offer(model)
        return
    if plan is not None:
        yield Text(
            f"A label plan chose whose attributes to label: {sum(plan['rounds']):,} in all, drawn at random from each "
            "stratum below. Each answer stands for as many as its weight says."
        )
        strata = pd.DataFrame(plan["strata"])
        yield strata.rename(columns=wording.opening)
    yield from map(Text, weighting.sentences(table))
    yield Text(_OF_WEIGHTS, "note")


def _offer(model: Model) -> Iterator[Block]:
    table = model.summary.table
    yield Text(
        "Nobody has an attribute, so nothing here is about any group of people. A label plan picks whom to label by "
        f"how the model did on them, and weights the answers back. {offer.sentence(table)}"
    )
    draw = drawing.draw(table, min(offer.USUAL_BUDGET, table.headcount), seed=0)
    budgets = sorted({min(budget, table.headcount) for budget in _BUDGETS})
    figures = forecast.forecast(table, draw, budgets).dropna()
    if len(figures):
        yield offer.as_text(table, figures)
