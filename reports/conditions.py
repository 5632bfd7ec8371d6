"""The model card's chapter about conditions: how the photo, rather than the person, bears on the results."""

from collections.abc import Iterator

import pandas as pd

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.conditions import HEIGHT, LIGHT
from fiftyone_fairness.analysis.findings import explaining
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.reports.blocks import Block, Text
from fiftyone_fairness.reports.chapters import Model
from fiftyone_fairness.reports.summary import Summary

TOO_FEW = "There are too few people to test any condition."
_METHOD = (
    "Each level of each condition is compared with the other levels, and corrected by Holm's method among the "
    "conditions alone. The levels are fixed, so they mean the same in every dataset."
)


def applies(summary: Summary) -> bool:
    return bool(summary.inquiry.condition_names(summary.table.metrics[0]))


def chapter(model: Model) -> Iterator[Block]:
    summary = model.summary
    yield Text(summary.about_conditions or TOO_FEW)
    for metric in summary.errors:
        if summary.worse_conditions(metric):
            yield _table(summary, metric)
    names = summary.inquiry.condition_names(model.metric)
    yield Text(f"The conditions are {', '.join(map(explaining.in_words, names))}. {_METHOD}", "note")
    if HEIGHT not in summary.table.attributes:
        yield Text("Height in pixels and shape are not in this audit. They need the images' metadata.", "note")
    if LIGHT not in summary.table.attributes:
        yield Text("The scenes' light, contrast and sharpness were not measured for this audit.", "note")


def _table(summary: Summary, metric: Metric) -> pd.DataFrame:
    frame = summary.inquiry.conditions(metric)
    sentences = [f"{row['sentence']} {summary.why_it_fades(row)}".strip() for row in summary.worse_conditions(metric)]
    columns = {"Condition": sentences, "Raw gap": wording.intervals(frame, metric, "raw", signed=True)}
    adjusted_for = dict.fromkeys(name for names in frame["adjusted_for"] for name in names)
    if adjusted_for:
        heading = f"Adjusted for {', '.join(map(explaining.in_words, adjusted_for))}"
        columns[heading] = wording.intervals(frame, metric, "adjusted", signed=True)
    columns["Restated by"] = ["; ".join(labels) for labels in frame["restates"]]
    return pd.DataFrame(columns)
