"""The model card's chapter on what would help the groups that are worse served."""

from collections.abc import Iterator, Sequence

import pandas as pd

from fiftyone_fairness.analysis import remedies, thresholds, wording
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.thresholds import Question
from fiftyone_fairness.reports.blocks import Block, Heading, Text, Together
from fiftyone_fairness.reports.chapters import Model, shortened
from fiftyone_fairness.reports.summary import Finding

_MOST_FINDINGS = 3
_NEXT_STEPS = (
    "One threshold applies to everyone. A gap that stays at the most lenient one needs a better model. Training on "
    "these people's images would spoil this audit for the next model, so collect others that resemble them."
)


def having_any(models: Sequence[Model]) -> list[Model]:
    """The models that have a finding, and more to say about it than its size."""
    return [model for model in models if any(map(_says_anything, _of_findings(model).values()))]


def chapter(model: Model, level: int) -> Iterator[Block]:
    shown: set[tuple[str, object]] = set()
    for label, remedy in _of_findings(model).items():
        yield Heading(label, level)
        if remedy.asked is not None:
            yield Text(remedy.about_thresholds)
            if (remedy.asked.name, remedy.asked.concept) not in shown:
                shown.add((remedy.asked.name, remedy.asked.concept))
                yield Together([Text(_caption(remedy.asked), "note"), _prices(remedy.asked)])
        if remedy.causes is not None:
            yield from shortened(_causes(remedy.causes, model.metric))
    yield Text(_NEXT_STEPS, "note")


def _of_findings(model: Model) -> dict[str, remedies.Remedies]:
    findings: list[Finding] = model.summary.worse(model.metric)[:_MOST_FINDINGS]
    return {
        wording.label(finding["group"], finding["concept"]): remedies.for_group(
            model.summary.table, finding["group"], finding["concept"]
        )
        for finding in findings
    }


def _says_anything(remedy: remedies.Remedies) -> bool:
    return remedy.asked is not None or remedy.causes is not None


def _caption(asked: Question) -> str:
    return f"{wording.opening(asked.sweep.recall.noun)} by {asked.name}, and its cost, at some thresholds:"


def _prices(asked: Question) -> pd.DataFrame:
    sweep = asked.sweep
    prices = thresholds.prices(asked, remedies.few_thresholds(asked))
    rows = []
    for threshold, groups in prices.groupby("threshold", sort=False):
        (cost,) = wording.levels(sweep.second_error, groups[sweep.second_error.name].iloc[0])
        rows.append([f"{threshold:.4g}", *wording.levels(sweep.recall, *groups["recall"]), cost])
    values, sizes = groups.iloc[:, 1], groups["n"]
    headings = [f"{value} (n={n:,})" for value, n in zip(values, sizes, strict=True)]
    return pd.DataFrame(rows, columns=["Threshold", *headings, sweep.second_error.label])


def _causes(causes: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    lost = [f"{100 * share:.1f}" for share in causes["lost"]]
    return pd.DataFrame({"Cause": causes["cause"], f"Points of {metric.noun} lost": lost, "People": causes["n"]})
