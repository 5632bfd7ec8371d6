"""An audit or a comparison on one screen: as text, or as a notebook's HTML."""

import math
import textwrap
from collections.abc import Iterable

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.findings import explaining
from fiftyone_fairness.analysis.findings.search import EXPLORATORY
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.errors import listing
from fiftyone_fairness.reports import templating
from fiftyone_fairness.reports.change_summary import ChangeSummary
from fiftyone_fairness.reports.summary import Finding, Summary

_MOST_OF_AN_ERROR = 5
_MOST_CONDITIONS = 3
_WIDTH = 116
_EXPLORATORY = "This is one of many small groups that were searched, so confirm it on new data."


def of_audit(summary: Summary) -> str:
    figures = _figures(summary)
    width = max(map(len, figures))
    lines = [summary.title, *(f"  {label:<{width}}  {value}" for label, value in figures.items())]
    lines += ["", f"{summary.headline}. {summary.qualification}"]
    lines += _numbered(_findings(summary))
    if summary.about_conditions:
        lines += ["", summary.about_conditions, *_numbered(_conditions(summary))]
    return _wrapped([*lines, "", *_footnotes(summary)])


def of_audit_as_html(summary: Summary) -> str:
    return templating.render(
        "summary.html.jinja",
        summary=summary,
        figures=_figures(summary),
        findings=_findings(summary),
        conditions=_conditions(summary),
        footnotes=_footnotes(summary),
    )


def of_comparison(summary: ChangeSummary) -> str:
    said = [summary.main_change, *summary.second_error, summary.who_moved, *summary.gap_changes, *summary.cautions]
    return _wrapped([summary.title, *(f"  {sentence}" for sentence in said)])


def _figures(summary: Summary) -> dict[str, str]:
    return {metric.label: str(summary.overall[metric.name]) for metric in summary.table.metrics}


def _findings(summary: Summary) -> list[tuple[str, str]]:
    """Each error's first findings, with what to say beside each."""
    shown = []
    for metric in summary.errors:
        for finding in summary.worse(metric)[:_MOST_OF_AN_ERROR]:
            shown.append((finding["sentence"], _beside(summary, finding, metric)))
    return shown


def _conditions(summary: Summary) -> list[tuple[str, str]]:
    shown = []
    for metric in summary.errors:
        for finding in summary.worse_conditions(metric)[:_MOST_CONDITIONS]:
            beside = _beside(summary, finding, metric) if explaining.fades(finding) else ""
            if finding["restates"]:
                beside = f"The same gap shows as {listing(finding['restates'], 3)}. {beside}".strip()
            shown.append((finding["sentence"], beside))
    return shown


def _numbered(findings: list[tuple[str, str]]) -> list[str]:
    lines = []
    for rank, (sentence, beside) in enumerate(findings, start=1):
        lines.append(f"  {rank}. {sentence}")
        if beside:
            lines.append(f"     {beside}")
    return lines


def _beside(summary: Summary, finding: Finding, metric: Metric) -> str:
    kind = _EXPLORATORY if finding["family"] == EXPLORATORY else ""
    if not finding["adjusted_for"] or math.isclose(finding["adjusted"], finding["value"]):
        return kind
    alike = ", ".join(map(explaining.in_words, finding["adjusted_for"]))
    if math.isnan(finding["adjusted"]):
        return f"{kind} Nobody outside the group is alike in {alike}.".strip()
    ends = finding["adjusted"], finding["adjusted_low"], finding["adjusted_high"]
    gap = wording.interval(*ends, metric, signed=True, unit=" points")
    is_clear = finding["adjusted_low"] > 0 or finding["adjusted_high"] < 0
    meaning = "" if is_clear else ", so those may explain it"
    return f"{kind} Among those alike in {alike}, the gap is {gap}{meaning}. {summary.why_it_fades(finding)}".strip()


def _footnotes(summary: Summary) -> list[str]:
    more = []
    for metric in summary.errors:
        n_more = len(summary.worse(metric)) - _MOST_OF_AN_ERROR
        if n_more > 0:
            more.append(f"findings(metric={metric.name!r}) has {n_more} more.")
        n_more = len(summary.worse_conditions(metric)) - _MOST_CONDITIONS
        if n_more > 0:
            more.append(f"conditions(metric={metric.name!r}) has {n_more} more.")
    return [*more, *summary.limits(), *summary.table.cautions, *summary.accounting()]


def _wrapped(lines: Iterable[str]) -> str:
    wrapped = (textwrap.fill(line, _WIDTH, subsequent_indent="     ", break_on_hyphens=False) for line in lines)
    return "\n".join(wrapped).rstrip()
