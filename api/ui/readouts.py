"""What a form shows when it has run: the panel's sentences and units, as headings, text and tables."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.findings.search import EXPLORATORY
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.comparison import Comparison
from fiftyone_fairness.api.datasets import suites
from fiftyone_fairness.checks.engine.results import CheckReport
from fiftyone_fairness.errors import counted
from fiftyone_fairness.reports.summary import Summary

_MOST_OF_AN_ERROR = 3
_EXPLORATORY = "It is one of many small groups that were searched, so confirm it on new data."


@dataclass(frozen=True)
class Section:
    """A heading, paragraphs and a table, each of which may be missing. The table's first row names its columns."""

    heading: str = ""
    paragraphs: list[str] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Readout:
    """An operator returns this under "readout". `verdict` is "pass", "fail" or "inconclusive" for a policy."""

    title: str
    sections: list[Section]
    verdict: str | None = None


def table(frame: pd.DataFrame) -> list[list[str]]:
    """A section's table, from a frame whose cells are ready to be read."""
    return [[str(cell) for cell in row] for row in (frame.columns, *frame.to_numpy(dtype=object))]


def of_audit(audit: Audit) -> Readout:
    summary = Summary(audit.key, audit.inquiry, audit.record)
    figures = [["Everyone", "Value (95% interval)", "n"]]
    for metric in summary.table.metrics:
        estimate = summary.overall[metric.name]
        size = f"{estimate.n:,}, too few to judge" if estimate.too_small else f"{estimate.n:,}"
        span = wording.interval(estimate.value, estimate.low, estimate.high, metric)
        figures.append([wording.axis(metric), span, size])
    findings = [sentence for metric in summary.errors for sentence in _first_findings(summary, metric)]
    conditions = [finding["sentence"] for metric in summary.errors for finding in summary.worse_conditions(metric)[:1]]
    limits = [*summary.limits(), *summary.table.cautions, *summary.accounting()]
    sections = [
        Section(summary.headline, [summary.qualification, *findings, summary.about_conditions, *conditions]),
        Section(table=figures),
        Section(paragraphs=limits),
    ]
    return Readout(summary.title, sections)


def of_comparison(comparison: Comparison) -> Readout:
    summary = comparison.summary
    sections = [
        Section("Everyone", [summary.main_change, *summary.second_error, summary.who_moved]),
        Section("Gaps between groups", summary.gap_changes),
        Section(paragraphs=summary.cautions),
    ]
    return Readout(summary.title, sections)


def of_checks(report: CheckReport) -> Readout:
    sections = [
        Section(f"{number}. {result.verdict.upper()}: {result.title}", [result.summary])
        for number, result in enumerate(report, start=1)
    ]
    sections.append(Section(paragraphs=list(report.notes)))
    return Readout(f"{report.subject}. {report.summary}.", sections, report.verdict)


def of_suite(result: suites.SuiteResult) -> Readout:
    sections = [
        Section(heading, table=table(cells.rename_axis("Case").reset_index(allow_duplicates=True)))
        for heading, cells in suites.text_tables(result)
    ]
    # The form shows the warning about an unscored case by itself.
    sections.append(Section(paragraphs=[note for note in result.notes if note not in result.unscored.values()]))
    return Readout(f"Suite {result.name!r}, with 95% intervals", sections)


def _first_findings(summary: Summary, metric: Metric) -> Iterable[str]:
    findings = summary.worse(metric)
    for finding in findings[:_MOST_OF_AN_ERROR]:
        caution = _EXPLORATORY if finding["family"] == EXPLORATORY else ""
        yield " ".join(filter(None, [finding["sentence"], caution, summary.why_it_fades(finding)]))
    if findings:
        count = counted(len(findings), "finding")
        yield f"The panel's Overview has the {count} in {metric.noun}, with what may explain a gap."
