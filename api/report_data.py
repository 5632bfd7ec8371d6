"""A report's figures, unrounded: as JSON can hold them, and as the rows of a spreadsheet."""

import json
import os
from typing import Any

import pandas as pd

from fiftyone_fairness.api.json_values import to_json
from fiftyone_fairness.reports.card import Card
from fiftyone_fairness.reports.chapters import Model
from fiftyone_fairness.reports.privacy import without_paths
from fiftyone_fairness.reports.verdicts import PolicyVerdict

FORMAT_VERSION = 1
_LONGEST_OPTION = 5000


def checks_as_data(report: PolicyVerdict) -> dict[str, Any]:
    results = [
        {
            "check": result.check,
            "title": result.title,
            "verdict": result.verdict,
            "summary": result.summary,
            "more_needed": result.more_needed,
            "parameters": {name: _stated(value) for name, value in result.parameters.items()},
            "figures": result.figures,
            "table": result.table,
        }
        for result in report
    ]
    head = {"name": report.name, "verdict": report.verdict, "summary": report.summary, "notes": report.notes}
    return to_json({**head, "results": results}, infinite=True)


def as_data(card: Card, paths: bool) -> Any:
    data = {
        "format_version": FORMAT_VERSION,
        "title": card.title,
        "created": card.created,
        "version": card.version,
        "intended_use": card.intended_use,
        "sign_off": card.sign_off,
        "baseline": card.baseline,
        "models": [_model_as_data(model, paths) for model in card.models],
        "method": card.method,
    }
    return to_json(data, infinite=True)


def as_rows(card: Card) -> pd.DataFrame:
    rows = []
    for model in card.models:
        marks: dict[str, Any] = {"threshold": model.threshold}
        if model.provenance.get("synthetic"):
            marks["synthetic"] = True
        for attribute in model.groups:
            head = {"model": model.name, "metric": model.metric.name, "attribute": attribute}
            rows += [{**head, **row, **marks} for row in _both_errors(model, attribute).to_dict("records")]
    return pd.DataFrame(rows, dtype=object)


def _both_errors(model: Model, attribute: str) -> pd.DataFrame:
    """A row for each group, with the second error in further columns."""
    if attribute not in model.other_groups:
        return model.groups[attribute]
    other = model.other_groups[attribute].drop(columns=["group", "left_out"])
    other.insert(0, "metric", model.summary.errors[1].name)
    return model.groups[attribute].join(other.add_prefix("other_"))


def _model_as_data(model: Model, paths: bool) -> dict[str, Any]:
    summary, change = model.summary, model.change
    other = summary.table.other_error()
    checks = None if model.checks is None else checks_as_data(model.checks)
    if checks is not None and not paths:
        for result in checks["results"]:
            result["parameters"] = without_paths(result["parameters"])
    return {
        "name": model.name,
        "task": summary.table.task,
        "metric": model.metric.name,
        "threshold": model.threshold,
        "n": summary.table.headcount,
        "left_out": summary.table.left_out.counts,
        "warnings": model.warnings,
        "headline": summary.headline,
        "notes": [*summary.limits(), *summary.accounting()],
        "overall": summary.overall,
        "findings": summary.inquiry.findings(model.metric),
        "conditions": summary.inquiry.conditions(model.metric),
        "other_conditions": None if other is None else summary.inquiry.conditions(other),
        "slices": None if model.slices is None else model.slices.as_data(),
        "blind_spots": summary.blind_spots(model.metric),
        "groups": model.groups,
        "other_error": None if other is None else other.name,
        "other_findings": None if other is None else summary.inquiry.findings(other),
        "other_blind_spots": None if other is None else summary.blind_spots(other),
        "other_groups": model.other_groups,
        "checks": checks,
        "change": None if change is None else change.overall,
        "changes": {} if change is None else change.groups,
        "other_changes": {} if change is None else change.other_groups,
        "provenance": model.provenance,
    }


def _stated(value: Any) -> Any:
    """An option as JSON can hold it. Data that was given in its place is only named."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    try:
        text = json.dumps(to_json(value))
    except TypeError:
        return "(data)"
    return json.loads(text) if len(text) < _LONGEST_OPTION else "(data)"
