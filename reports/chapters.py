"""The model card's chapters about one audit, each as a run of blocks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import accounting, exhibits, wording
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Gap
from fiftyone_fairness.core.values import UNKNOWN
from fiftyone_fairness.errors import listing
from fiftyone_fairness.reports import method, verdicts
from fiftyone_fairness.reports.blocks import Block, Facts, Figure, Heading, Items, Pictures, Text, Together
from fiftyone_fairness.reports.change_summary import ChangeSummary
from fiftyone_fairness.reports.slices import SliceSummary
from fiftyone_fairness.reports.summary import Finding, Summary, size_of

_MOST_SAID, _MOST_ROWS = 3, 60
_SUBSECTION = 4


@dataclass(frozen=True)
class Change:
    """From the baseline: `overall` for everyone, and each error's `Comparison.by_group` by attribute."""

    summary: ChangeSummary
    overall: Gap
    groups: dict[str, pd.DataFrame]
    other_groups: dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Model:
    """One audit's figures.

    Attributes:
        groups: by attribute, a row for each `group`: `value, low, high, n, left_out, gap, gap_low, gap_high, evidence`.
        other_groups: the same for the second error, by the attributes that can split it.
        method: how its task scores.
        pictures: photos of missed people, by caption.
    """

    name: str
    summary: Summary
    groups: dict[str, pd.DataFrame]
    other_groups: dict[str, pd.DataFrame]
    details: dict[str, list[Exhibit]]
    method: str
    provenance: dict[str, Any]
    warnings: list[str]
    checks: verdicts.PolicyVerdict | None = None
    change: Change | None = None
    slices: SliceSummary | None = None
    pictures: dict[str, list[bytes]] = field(default_factory=dict)

    @property
    def metric(self) -> Metric:
        return self.summary.table.metrics[0]

    @property
    def threshold(self) -> str:
        return self.summary.table.evidence.threshold_text

    def by_error(
        self, main: dict[str, pd.DataFrame], other: dict[str, pd.DataFrame]
    ) -> Iterator[tuple[Metric, str, pd.DataFrame]]:
        """Each attribute's table of the main metric, followed by that of the second error if it has one."""
        for name, frame in main.items():
            yield self.metric, name, frame
            if name in other:
                yield self.summary.errors[1], name, other[name]


def summary(model: Model) -> Iterator[Block]:
    said = model.summary
    if model.change is not None:
        change = model.change.summary
        heading = wording.qualified(f"What changed from {change.baseline_name}", change.shared_threshold)
        yield Text(f"{heading}:", "lead")
        yield Items([change.main_change, *change.second_error, *change.gap_changes[:_MOST_SAID], *change.mismatches])
    yield Text(f"{said.headline}.", "lead")
    yield Text(said.qualification)
    listed = [sentence for metric in said.errors for sentence in _first_findings(said, said.worse(metric))]
    if listed:
        yield Items(listed)
    if said.about_conditions:
        yield Text(said.about_conditions)
    worst_conditions = [row["sentence"] for metric in said.errors for row in said.worse_conditions(metric)[:1]]
    if worst_conditions:
        yield Items(worst_conditions)
    if model.slices is not None:
        yield Text(f"{model.slices.headline}, in a search of people who look alike.")
    yield Text(_for_everyone(model))
    yield from map(Text, [*said.limits(), *(text for text in said.accounting() if text not in model.warnings)])
    if model.checks is not None:
        yield Text(f"The policy's verdict is: {model.checks.verdict} ({model.checks.summary}).", "lead")


def checks(model: Model, level: int) -> Iterator[Block]:
    assert model.checks is not None
    yield verdicts.overview(model.checks).drop(columns="Result")
    for result in model.checks:
        # A single exhibit needs no heading besides the check's.
        titled = len(result.exhibits) > 1
        first, *rest = [_exhibit(exhibit, titled=titled) for exhibit in result.exhibits] or [[]]
        yield Together([Heading(result.title, level, result.verdict), Text(result.summary), *first])
        yield from map(Together, rest)


def findings(model: Model) -> Iterator[Block]:
    said = model.summary
    if not said.table.searched:
        yield Text("There are no attributes to compare groups by, so nothing was searched.")
        return
    yield Text(method.FINDINGS, "note")
    for metric in said.errors:
        frame = said.inquiry.findings(metric)
        if len(frame):
            yield from _findings_in(frame, metric)
        elif said.inquiry.searched(metric).n_tests:
            yield Text(
                f"No gap in {metric.noun} survives correction for the search. That does not show that there is none."
            )
        else:
            yield Text(f"No group could be tested for a gap in {metric.noun}.")
    yield from (Pictures(jpegs, caption) for caption, jpegs in model.pictures.items())


def blind_spots(model: Model) -> Iterator[Block]:
    said = model.summary
    if not said.table.searched:
        yield Text("The data has no attributes, so every group is a blind spot.")
        return
    for metric in said.errors:
        spots = said.blind_spots(metric)
        gap = f"a gap of {wording.size(metric.margin, metric)} in {metric.noun}"
        if len(spots):
            yield Text(f"For these groups, the data neither shows {gap} nor rules one out.")
            rounded = [round(float(f"{more:.2g}")) for more in spots["more_needed"]]
            columns = {"Group": spots["label"], "n": spots["n"], "Why": spots["reason"]}
            yield from shortened(pd.DataFrame({**columns, "About this many more would settle it": rounded}))
        elif said.inquiry.searched(metric).n_tests:
            yield Text(f"Among single attributes, {gap} is either shown or ruled out for every group in the data.")
    yield from map(Text, said.unmeasured())
    yield Text("A group that the data does not record cannot appear here at all.", "note")


def groups(model: Model, level: int) -> Iterator[Block]:
    for name, frame in model.groups.items():
        yield _groups_in(model, model.metric, name, frame, level)
        if name in model.other_groups:
            yield _groups_in(model, model.summary.errors[1], name, model.other_groups[name], level)
        yield from (Together(_exhibit(exhibit, titled=True)) for exhibit in model.details.get(name, ()))


def changes(model: Model) -> Iterator[Block]:
    assert model.change is not None
    yield Text(f"{wording.opening(model.change.summary.title)}.")
    yield from map(Text, model.change.summary.cautions)
    for metric, name, frame in model.by_error(model.change.groups, model.change.other_groups):
        table = {
            "Group": frame.iloc[:, 0],
            "n": frame["n"],
            f"Change{wording.axis(metric, gap=True)}": wording.intervals(frame, metric, "change", signed=True),
            "Change in its gap": wording.intervals(frame, metric, "gap_change", signed=True),
            "The gap": frame["verdict"],
        }
        yield Together([Heading(f"{metric.label} by {name}", _SUBSECTION), *shortened(pd.DataFrame(table))])


def provenance(model: Model) -> Iterator[Block]:
    record, table = model.provenance, model.summary.table
    facts = {
        "Audit": model.summary.key,
        "Evaluated": record["created"],
        "Data": record.get("dataset") or record.get("source"),
        "Size": size_of(table),
        "Left out": accounting.reasons_text(table) or "Nobody",
        "Samples without predictions": f"{record['samples_not_run']:,}" if record.get("samples_not_run") else None,
        "Model": (record["model"] or {}).get("model", "Not recorded"),
        "Model settings": _settings(record["model"] or {}),
        "Evaluation settings": _settings(record["parameters"]),
        "SHA-256 of the inputs": record.get("sha256"),
        "SHA-256 of the outcomes": record["outcomes_sha256"],
    }
    yield Facts({name: str(value) for name, value in facts.items() if value})
    if record["notes"]:
        yield Items(record["notes"])


def shortened(frame: pd.DataFrame) -> list[Block]:
    if len(frame) <= _MOST_ROWS:
        return [frame]
    return [frame[:_MOST_ROWS], Text(f"And {len(frame) - _MOST_ROWS:,} more rows, which the JSON report has.", "note")]


def _first_findings(summary: Summary, worse: list[Finding]) -> list[str]:
    said = []
    for finding in worse[:_MOST_SAID]:
        fades = finding["adjusted_for"] and finding["adjusted_low"] <= 0 <= finding["adjusted_high"]
        caveat = f" Among those alike in {_in_words(finding['adjusted_for'])}, the gap is no longer clear."
        said.append(finding["sentence"] + (f"{caveat} {summary.why_it_fades(finding)}" if fades else ""))
    if len(worse) > _MOST_SAID:
        said.append(f"Findings has {len(worse) - _MOST_SAID} more.")
    return said


def _for_everyone(model: Model) -> str:
    figures = []
    for metric in model.summary.errors:
        estimate = model.summary.overall[metric.name]
        span = wording.interval(estimate.value, estimate.low, estimate.high, metric, unit="%")
        direction = "higher" if metric.higher_is_better else "lower"
        figures.append(
            f"{metric.noun} is {span} over {wording.count(estimate.n, metric.unit)}, where {direction} is better"
        )
    lead = wording.qualified("For everyone", model.threshold)
    return f"{lead}, {'; and '.join(figures)}. Ranges in brackets are 95% intervals."


def _in_words(attributes: list[str]) -> str:
    return ", ".join("class" if name == CONCEPT else name.replace("_", " ") for name in attributes)


def _findings_in(frame: pd.DataFrame, metric: Metric) -> Iterator[Block]:
    labels = [wording.label(row["group"], row["concept"]) for row in frame.to_dict("records")]
    data = frame[["value", "low", "high"]].assign(label=labels, tone=frame["worse"].map({True: "worse", False: ""}))
    axis = f"Gap in {metric.noun}{wording.axis(metric, gap=True)}"
    chart = Chart(exhibits.DOTS, data, axis, line=0, line_label="no gap", percent=metric.bounded)
    yield Figure(chart, f"Findings in {metric.noun}")

    shown: dict[str, Any] = {"Finding": frame["sentence"], "Kind": frame["family"]}
    shown["Raw gap"] = wording.intervals(frame, metric, "raw", signed=True)
    adjusted_for = list(dict.fromkeys(name for names in frame["adjusted_for"] for name in names))
    if adjusted_for:
        shown["Adjusted gap"] = wording.intervals(frame, metric, "adjusted", signed=True)
    yield from shortened(pd.DataFrame(shown))
    if adjusted_for:
        yield Text(
            f"The adjusted gap compares people who are alike in {_in_words(adjusted_for)}, except in whatever the "
            "group itself is made of.",
            "note",
        )


def _groups_in(model: Model, metric: Metric, name: str, frame: pd.DataFrame, level: int) -> Block:
    rows = frame.to_dict("records")
    data = frame[["value", "low", "high"]].assign(label=frame["group"], tone=[_tone(row, metric) for row in rows])
    axis = wording.axis(metric)
    overall = model.summary.overall[metric.name].value
    chart = Chart(exhibits.DOTS, data, axis, line=overall, line_label="everyone", percent=metric.bounded)
    table: dict[str, Any] = {"Group": frame["group"], axis: wording.intervals(frame, metric), "n": frame["n"]}
    if frame["left_out"].fillna(0).any():
        table["Left out"] = frame["left_out"]
    table[f"Gap to everyone else{wording.axis(metric, gap=True)}"] = wording.intervals(
        frame, metric, "gap", signed=True
    )
    table["Reading"] = [_reading(row, metric) for row in rows]
    title = wording.qualified(f"{metric.label} by {name}", model.threshold)
    return Together([Heading(title, level), Figure(chart, title), *shortened(pd.DataFrame(table))])


def _is_clearly_worse(row: Mapping[Any, Any], metric: Metric) -> bool:
    return bool(row["evidence"] and row["gap"] * metric.sign < 0)


def _tone(row: Mapping[Any, Any], metric: Metric) -> str:
    if row["n"] < MIN_PEOPLE or row["group"] == UNKNOWN:
        return "muted"
    return "worse" if _is_clearly_worse(row, metric) else ""


def _reading(row: Mapping[Any, Any], metric: Metric) -> str:
    if row["n"] < MIN_PEOPLE:
        return "too few"
    if _is_clearly_worse(row, metric):
        return "clearly worse"
    return "clearly better" if row["evidence"] else ""


def _exhibit(exhibit: Exhibit, *, titled: bool) -> list[Block]:
    drawn: list[Block] = [Heading(exhibit.title, _SUBSECTION)] if titled else []
    if exhibit.note:
        drawn.append(Text(exhibit.note, "note"))
    if exhibit.chart is not None:
        drawn.append(Figure(exhibit.chart, exhibit.title))
    if exhibit.table is not None:
        drawn += shortened(exhibit.table)
    return drawn


def _settings(values: Mapping[str, Any]) -> str:
    given = {name: value for name, value in values.items() if value not in (None, [], {}, "") and name != "model"}
    return "; ".join(
        f"{name}: {listing(value, 12) if isinstance(value, list) else value}" for name, value in given.items()
    )
