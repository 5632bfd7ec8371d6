"""What the panel shows of the steps that need no attributes: conditions, slices and a label plan."""

import base64
from typing import Any

import numpy as np

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.conditions import LIGHT
from fiftyone_fairness.analysis.plans import drawing, offer
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import homes
from fiftyone_fairness.api.discovery import latest
from fiftyone_fairness.api.discovery.result import slice_numbered
from fiftyone_fairness.api.plans.plan import load_plan
from fiftyone_fairness.api.ui import descriptions, plan_readouts
from fiftyone_fairness.api.ui.rewording import reword
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.reports import conditions as about_conditions
from fiftyone_fairness.reports.summary import Summary


def conditions(audit: Audit) -> dict[str, Any] | None:
    """The conditions under which the model works worse, in either error. None for an audit without any."""
    summary = Summary(audit.key, audit.inquiry, audit.record)
    if not about_conditions.applies(summary):
        return None
    lists = []
    for metric in summary.errors:
        rows = descriptions.explained(summary, summary.worse_conditions(metric))
        if rows:
            lists.append({"metric": metric.name, "findings": rows})
    return {
        "sentence": summary.about_conditions or about_conditions.TOO_FEW,
        "lists": lists,
        "scene_is_audited": LIGHT in audit.outcomes.attributes,
        "scene_is_measured": homes.of(audit).dataset.has_field(LIGHT),
    }


def slices(audit: Audit) -> dict[str, Any] | None:
    """The latest search, with each slice's typical people as JPEGs in base64. None if there was no search."""
    summary = latest.summary_of(audit, with_pictures=True)
    if summary is None:
        return None
    search = summary.as_data()
    for one in search["slices"]:
        one["jpegs"] = [base64.b64encode(jpeg).decode() for jpeg in summary.pictures.get(one["slice"], ())]
    return {**search, "metric": descriptions.of_metric(summary.metric)}


def of_slice(whole: Audit, shown: Audit, number: int) -> Audit:
    """The audit of those of a slice's people who are in `shown`, which is the `whole` audit or a subset of it."""
    discovery = latest.discovery_of(whole)
    if discovery is None:
        raise FairnessError("These results have not been searched for slices.")
    ids = whole.outcomes.ids[slice_numbered(discovery, number).rows]
    table = shown.outcomes
    rows = np.flatnonzero(table.people & np.isin(table.ids, ids))
    return Audit(table.take(rows), shown.record, shown.home)


def plan(audit: Audit) -> dict[str, Any]:
    """Where the audit stands: `state` is "weighted", "planned", "offered" or "impossible"."""
    table, dataset = audit.outcomes, homes.of(audit).dataset
    if audit.record.plan is not None:
        source = audit.record.plan["audit"]
        text = f"This audit weights the answers to the label plan of {source!r}, so its figures are about everyone."
        return {"state": "weighted", "text": text}
    if audit.key in plan_readouts.keys_with_plans(dataset):
        stored = load_plan(dataset, str(audit.key))
        n_answered = len(stored) - len(stored.unanswered)
        progress = f"The plan asks for {wording.count(len(stored), table.unit)}, with {n_answered:,} answered."
        return {"state": "planned", "text": f"{progress} {offer.describe(table, stored.forecast().iloc[0])}"}
    try:
        drawing.require_plannable(table)
    except FairnessError as error:
        return {"state": "impossible", "text": reword(str(error))}
    return {"state": "offered", "text": offer.sentence(table)}
