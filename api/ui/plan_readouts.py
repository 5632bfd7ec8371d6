"""What the App shows of a label plan."""

import json
from typing import Any

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.plans import offer, text
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import audits
from fiftyone_fairness.api.plans.plan import LabelPlan
from fiftyone_fairness.api.ui import readouts
from fiftyone_fairness.api.ui.readouts import Readout, Section
from fiftyone_fairness.store import plans
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples

USUAL_BUDGET = offer.USUAL_BUDGET


@reporting_lost_connection
def keys_with_plans(dataset: Samples) -> list[str]:
    return plans.keys(audits.open_dataset(dataset))


@reporting_lost_connection
def has_answers(dataset: Samples, key: str) -> bool:
    stored = plans.load(audits.open_dataset(dataset), key)
    return stored is not None and bool(text.decode(json.loads(stored), f"The plan of {key!r}")[1])


def preview(audit: Audit, budget: int) -> str:
    """How precise a plan of this size would be. Nothing is stored."""
    return offer.sentence(audit.outcomes, budget)


def of_plan(plan: LabelPlan) -> dict[str, Any]:
    """Where a plan stands, for an operator's result or a tab."""
    table = plan.source.outcomes
    strata = plan.strata
    n_answered = len(plan) - len(plan.unanswered)
    precision = offer.describe(table, plan.forecast().iloc[0])
    counts = strata.drop(columns="weight").rename(columns=wording.opening)
    title = f"Label plan for {plan.source.key!r}: {wording.count(len(plan), table.unit)}, with {n_answered:,} answered"
    return {
        "key": plan.source.key,
        "rounds": plan.rounds,
        "n_answered": n_answered,
        "attributes": plan.attributes,
        "strata": strata,
        "forecast": plan.forecast(),
        "summary": str(plan),
        "readout": Readout(title, [Section(paragraphs=[precision]), Section(table=readouts.table(counts))]),
    }
