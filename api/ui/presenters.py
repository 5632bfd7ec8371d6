"""Exhibits, suites, pairs and checks as the panel shows them, and a policy from what its form holds."""

import base64
from collections.abc import Mapping
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.evidence import pairs as pair_evidence
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets.suites import SuiteResult
from fiftyone_fairness.api.ui import descriptions, pictures
from fiftyone_fairness.api.ui.rewording import reword
from fiftyone_fairness.checks.engine.results import CheckReport
from fiftyone_fairness.reports import blocks, charts

_MOST_ROWS = 200


def exhibit(shown: Exhibit, dark: bool) -> dict[str, Any]:
    table = pd.DataFrame() if shown.table is None else shown.table
    return {
        "title": shown.title,
        "note": shown.note,
        "svg": None if shown.chart is None else charts.svg(shown.chart, dark=dark),
        "columns": list(map(str, table.columns)),
        "cells": blocks.cells(table[:_MOST_ROWS]),
        "rows": table.loc[:, ~table.columns.duplicated()],
    }


def suite(result: SuiteResult, dark: bool) -> dict[str, Any]:
    other = None
    if result.other_metric is not None and result.other_table is not None:
        cells = result.other_table.assign(text=wording.intervals(result.other_table, result.other_metric))
        other = {"metric": descriptions.of_metric(result.other_metric), "cells": cells}
    return {
        "metric": descriptions.of_metric(result.metric),
        "cells": result.table.assign(text=wording.intervals(result.table, result.metric)),
        "summary": result.summary,
        "other": other,
        "notes": [reword(note) for note in result.notes],
        "unscored": result.unscored,
        "exhibits": [
            {**exhibit(shown, dark), "title": f"{model}: {shown.title}"}
            for model, exhibits in result.exhibits.items()
            for shown in exhibits
        ],
    }


def pairs(audit: Audit, group: Mapping[str, Any] | None, errors: str, most: int) -> dict[str, Any]:
    n, pictured = pictures.of_pairs(audit, group, errors, most)
    shown = [
        {
            "score": pair.score,
            "sides": [
                {"name": name, "jpeg": jpeg and base64.b64encode(jpeg).decode()}
                for name, jpeg in zip(pair.names, pair.jpegs, strict=True)
            ],
        }
        for pair in pictured
    ]
    return {"n": n, "pairs": shown, "threshold": pair_evidence.of(audit.outcomes).threshold}


def check_report(report: CheckReport, dark: bool) -> dict[str, Any]:
    results = [
        {
            "check": result.check,
            "title": result.title,
            "verdict": result.verdict,
            "summary": result.summary,
            "exhibits": [exhibit(shown, dark) for shown in result.exhibits],
        }
        for result in report
    ]
    return {"verdict": report.verdict, "summary": report.summary, "notes": report.notes, "results": results}
