"""An audit or a comparison on one screen, as text or as a notebook's table."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import changes, wording
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import Estimate, Gap, decimals
from fiftyone_fairness.core.values import UNKNOWN
from fiftyone_fairness.errors import counted, listing

_MOST_FINDINGS = 5
_MOST_CHANGES = 8
_WIDTH = 116


@dataclass(frozen=True)
class Summary:
    key: str | None
    table: Outcomes
    record: Mapping[str, Any]
    overall: Mapping[str, Estimate]
    findings: pd.DataFrame
    blind_spots: pd.DataFrame
    other_findings: pd.DataFrame | None = None

    @property
    def of_other_error(self) -> list[str]:
        """What a search of `Outcomes.other_error` found, if the task has one."""
        metric, found = self.table.other_error, self.other_findings
        if metric is None or found is None or not self.table.searched:
            return []
        worse = found["sentence"][found["worse"]].tolist()
        lead = f"That is for {self.table.metrics[0].label}. In {metric.label}"
        if not worse:
            return [f"{lead}, no group is shown to be worse served."]
        return [f"{lead}, it works worse for {counted(len(worse), 'group')}:", *(f"{own}." for own in worse[:3])]

    @property
    def title(self) -> str:
        model = self.record.get("model")
        return (
            f"Audit{'' if self.key is None else ' ' + repr(self.key)}: {self.table.task.replace('_', ' ')}, "
            f"{wording.count(self.table.headcount, self.table.unit)}{', ' + model['model'] if model else ''}"
            f"{' [SYNTHETIC DATA]' if self.record.get('synthetic') else ''}"
        )

    @property
    def worse(self) -> list[dict[Any, Any]]:
        return self.findings[self.findings["worse"]].to_dict("records")

    @property
    def verdict(self) -> str:
        if not self.table.searched:
            return "There are no attributes to compare groups by. Add some, or use by_group on a derived one."
        if self.worse:
            return f"The model works worse for {counted(len(self.worse), 'group')}, after correction for the search:"
        if len(self.findings):
            return f"No group is shown to be worse served. One is better served: {self.findings['sentence'].iloc[0]}."
        return "No gap survives correction for the search. That does not show that there is none."

    @property
    def footnotes(self) -> list[str]:
        lines = []
        if len(self.worse) > _MOST_FINDINGS:
            lines.append(f"findings() has {len(self.worse) - _MOST_FINDINGS} more.")
        lines += self.of_other_error
        if len(self.blind_spots):
            named = [f"{row.label} (n={row.n:,})" for row in self.blind_spots.itertuples()]
            lines.append(
                f"Too few people to judge {counted(len(named), 'group')}: {listing(named, 3)}. See coverage()."
            )
        lines += self.table.settings.get("cautions", [])
        left_out = [f"{count:,} ({reason})" for reason, count in self.record["left_out"].items()]
        if left_out:
            lines.append(f"Left out: {', '.join(left_out)}.")
        if self.record.get("samples_not_run"):
            lines.append(f"The model was not run on {counted(self.record['samples_not_run'], 'sample')}.")
        return lines


def text(summary: Summary) -> str:
    width = max(map(len, summary.overall))
    lines = [
        summary.title,
        *(f"  {label:<{width}}  {value}" for label, value in summary.overall.items()),
        "",
        summary.verdict,
    ]
    for rank, finding in enumerate(summary.worse[:_MOST_FINDINGS], start=1):
        lines += [f"  {rank}. {finding['sentence']}", f"     {beside(finding, summary.table.metrics[0])}"]
    lines += ["", *summary.footnotes]
    return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="     ") for line in lines).rstrip()


def html(summary: Summary) -> str:
    def table(header: list[str], rows: list[list[str]]) -> str:
        cells = [("th", header), *(("td", row) for row in rows)]
        body = "".join(
            "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in row) + "</tr>"
            for tag, row in cells
        )
        return f"<table>{body}</table>"

    findings = [[row["sentence"], beside(row, summary.table.metrics[0])] for row in summary.worse[:_MOST_FINDINGS]]
    parts = [
        f"<p><b>{escape(summary.title)}</b></p>",
        table(["Metric", "Value (95% interval)"], [[label, str(value)] for label, value in summary.overall.items()]),
        f"<p>{escape(summary.verdict)}</p>",
        table(["Finding", "Gap in points" if summary.table.metrics[0].bounded else "Gap"], findings)
        if findings
        else "",
        *(f"<p>{escape(line)}</p>" for line in summary.footnotes),
    ]
    return f"<div>{''.join(parts)}</div>"


def comparison(
    names: tuple[str, str],
    metric: Metric,
    change: Gap,
    moved: tuple[int, int],
    unshared: tuple[int, int],
    groups: Mapping[str, pd.DataFrame],
) -> str:
    d = decimals(change.low, change.high)
    lines = [
        f"{names[1]} against {names[0]}, on the {wording.count(change.n, metric.unit)} that they share",
        f"  {metric.label} changes by {change.value:+.{d}f} ({change.low:+.{d}f} to {change.high:+.{d}f}). "
        f"{moved[0]:,} gained and {moved[1]:,} lost.",
    ]
    if any(unshared):
        lines.append(f"  Left out: {unshared[0]:,} only in {names[0]} and {unshared[1]:,} only in {names[1]}.")
    clear = [
        (
            row["gap_baseline"],
            f"  {name} = {value}: gap {row['gap_baseline']:+.{d}f} to {row['gap_candidate']:+.{d}f}, {row['verdict']}",
        )
        for name, frame in groups.items()
        for value, row in zip(frame.iloc[:, 0], frame.to_dict("records"), strict=True)
        if value != UNKNOWN and row["verdict"] not in (changes.UNCLEAR, changes.TOO_FEW)
    ]
    lines += [line for _, line in sorted(clear)[:_MOST_CHANGES]] or [
        "  No gap changed clearly. That does not show that none did."
    ]
    if len(clear) > _MOST_CHANGES:
        lines.append(f"  by_group() has {len(clear) - _MOST_CHANGES} more.")
    return "\n".join(lines)


def beside(finding: Mapping[Any, Any], metric: Metric) -> str:
    def points(name: str) -> str:
        value, low, high = (finding[key] for key in (name, f"{name}_low", f"{name}_high"))
        return "nobody comparable" if pd.isna(value) else wording.interval(value, low, high, metric, signed=True)

    adjusted = (
        f"; alike in {', '.join(finding['adjusted_for'])} {points('adjusted')}" if finding["adjusted_for"] else ""
    )
    return f"{finding['family']}; raw {points('raw')}{adjusted}"
