"""From judged figures to a check's result: its verdict, its summary in words, and its chart."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import exhibits, wording
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.metrics import AMOUNT, Metric
from fiftyone_fairness.checks.engine.options import POINT, SEQUENCE, Decide
from fiftyone_fairness.checks.engine.phrases import axis_label, mid_sentence, sentences
from fiftyone_fairness.checks.engine.results import FAIL, INCONCLUSIVE, PASS, CheckResult, worst

PLAIN = Metric("", "", "", form=AMOUNT)
"""Stands in for the metric of figures that are not shares, such as ratios and distances."""

_MOST_NAMED = 3


def conclude(
    title: str,
    rows: pd.DataFrame,
    figures: dict[str, Any],
    *,
    decide: Decide,
    metric: Metric,
    axis: str,
    line: float | None,
    signed: bool = False,
    noun: str | None = None,
    of_groups: bool = True,
    lead: str = "",
    before: Sequence[Exhibit] = (),
    after: Sequence[Exhibit] = (),
) -> CheckResult:
    """Make the result of the rows from `judge`.

    Args:
        metric: gives the figures' format, and what `n` counts.
        axis, line: the chart's name for the figure, and where it draws the limit.
        signed: whether the figures are differences.
        noun: the summary's name for the figure, as it follows "the". By default, `axis`.
        of_groups: False where the one row is a figure of the whole table, so that no group is named.
        lead: sentences that start the summary.
        before, after: exhibits to show around the main chart.
    """
    # A point comparison skips an undefined figure, as other libraries do. A gate that goes by intervals cannot.
    counted_rows = rows[rows["value"].notna()] if decide == POINT else rows
    verdict = worst(counted_rows["verdict"])
    worst_first = rows.sort_values("excess", ascending=False, kind="stable")
    deciding = worst_first[worst_first["verdict"] == verdict]

    style = _Style(metric, signed, noun or mid_sentence(axis), of_groups, decide)
    summary = sentences(lead, _summary(verdict, deciding, len(rows), style), metric.caution(rows["n"].min()))
    # A chart that cannot draw every row should draw the worst ones.
    drawn = rows if len(rows) <= exhibits.MOST_ROWS else worst_first
    return CheckResult(
        verdict=verdict,
        title=title,
        summary=summary,
        table=rows.drop(columns=["excess"]),
        figures=figures,
        exhibits=[*before, _exhibit(drawn, axis, line, style), *after],
        more_needed=_total_needed(deciding) if verdict == INCONCLUSIVE else None,
    )


@dataclass(frozen=True)
class _Style:
    """How a check's figures are written. The fields are arguments of `conclude`."""

    metric: Metric
    signed: bool
    noun: str
    of_groups: bool
    decide: Decide

    def state(self, row: Mapping[Hashable, Any]) -> str:
        """Such as "For curly, the recall is 60.0 (36.1 to 80.9) percent, based on 20 people."."""
        subject = f"For {row['group']}, the {self.noun}" if self.of_groups else f"The {self.noun}"
        count = wording.count(row["n"], self.metric.unit)
        if math.isnan(row["value"]):
            return f"{subject} is undefined ({count})."
        amount = wording.interval(row["value"], row["low"], row["high"], self.metric, signed=self.signed)
        if self.metric.bounded:
            amount += " points" if self.signed else " percent"
        return f"{subject} is {amount}, based on {count}."


def _total_needed(unsettled: pd.DataFrame) -> int | None:
    needed = unsettled["more_needed"].tolist()
    if not needed or None in needed:
        return None
    return sum(needed)


def _summary(verdict: str, deciding: pd.DataFrame, total: int, style: _Style) -> str:
    """`deciding` holds the rows that have the check's verdict, worst first, out of `total` rows."""
    if total == 0:
        return "There is nothing to compare."
    named = deciding.head(_MOST_NAMED).to_dict("records")
    unnamed = len(deciding) - len(named)
    the_rest = "One more is" if unnamed == 1 else f"Another {unnamed:,} are"

    if verdict == PASS:
        parts = _passed(named[0], total, style)
    elif verdict == FAIL:
        parts = ["The limit is not met." if style.decide == POINT else "The limit is clearly not met."]
        parts += [style.state(row) for row in named]
        if unnamed:
            parts.append(f"{the_rest} beyond the limit too.")
    else:
        parts = ["The data does not settle this check."]
        for row in named:
            parts += [style.state(row), _advice(row)]
        if unnamed:
            parts.append(f"{the_rest} not settled either.")

    if style.decide == POINT:
        parts.append("This is a point comparison, with no allowance for sampling error.")
    if style.decide == SEQUENCE:
        parts.append("The intervals are widened to hold however often this check is run as the data grows.")
    return sentences(*parts)


def _passed(closest: Mapping[Hashable, Any], total: int, style: _Style) -> list[str]:
    claim = "value is within the limit" if style.decide == POINT else "interval clears the limit"
    if total == 1:
        return [f"The {claim}.", style.state(closest)]
    return [f"Every {claim}.", style.state(closest), "That is the closest to the limit."]


def _advice(row: Mapping[Hashable, Any]) -> str:
    if math.isnan(row["value"]):
        return ""
    if row["more_needed"] is None:
        return "There is no estimate of how many more would settle it."
    # The estimate is rough, so it gets two significant digits.
    rounded = float(f"{row['more_needed']:.2g}")
    return f"About {rounded:,.0f} more would settle it."


def _exhibit(rows: pd.DataFrame, axis: str, line: float | None, style: _Style) -> Exhibit:
    table = pd.DataFrame(
        {
            "": rows["group"],
            "Value (95% interval)": wording.intervals(rows, style.metric, signed=style.signed),
            "n": rows["n"],
            "Verdict": rows["verdict"],
        }
    )
    if rows["more_needed"].notna().any():
        table["More needed"] = rows["more_needed"]
    if rows["value"].isna().all():
        return Exhibit(axis, table=table)

    chart = Chart(
        exhibits.DOTS,
        rows[["value", "low", "high"]].assign(label=rows["group"], tone=rows["verdict"]),
        axis_label(axis, style.metric, signed=style.signed),
        line=line,
        line_label="the limit",
        percent=style.metric.bounded,
    )
    return Exhibit(axis, table=table, chart=chart)
