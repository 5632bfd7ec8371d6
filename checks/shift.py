"""Data shift: whether each group is as large a share of one set as of another."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import attributes, exhibits, metrics
from fiftyone_fairness.analysis.attributes import Attribute
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.stats import intervals
from fiftyone_fairness.analysis.stats.intervals import Contrast
from fiftyone_fairness.checks.engine import options
from fiftyone_fairness.checks.engine.check import Check
from fiftyone_fairness.checks.engine.concluding import conclude
from fiftyone_fairness.checks.engine.contrasts import Method, Scale, higher_first
from fiftyone_fairness.checks.engine.judging import all_passed, judge
from fiftyone_fairness.checks.engine.options import Decide, Option
from fiftyone_fairness.checks.engine.results import CheckResult
from fiftyone_fairness.checks.engine.subject import Columns, Subject
from fiftyone_fairness.checks.shared import chi_square
from fiftyone_fairness.core.values import UNKNOWN
from fiftyone_fairness.errors import FairnessError

_SETS = ("reference", "current")
_SHARE = replace(metrics.SCORE, unit="rows")


def data_shift(
    subject: Subject, *, attribute: str, method: Method, limit: float, reference: object, decide: Decide
) -> CheckResult:
    """No group's share differs by more than `limit` from its share of `reference`, or else of the baseline."""
    scale = Scale(_SHARE, as_ratio=method == "ratio")
    scale.require_fitting(limit)
    shares = _Shares(attribute, subject.earlier(reference), subject.columns(attribute))
    if method != "chi2":
        return _by_group(shares, scale, limit, decide)
    return chi_square.conclude(
        shares.contingency(),
        limit,
        decide,
        tested=f"{attribute} in the reference and the current data",
        alike="The two sets",
        figures=shares.figures(),
        shown=[shares.exhibit()],
    )


DATA_SHIFT = Check(
    name="data_shift",
    title="Data shift (VerifyML)",
    run=data_shift,
    repeatable=True,
    options=(options.ONE_ATTRIBUTE, options.METHOD, options.LIMIT, Option("reference", "data", "Reference table")),
    needs_earlier_data=True,
)


class _Shares:
    """Each group's share of the rows that have a known value, in both sets.

    Attributes:
        counts, shares: a row for each group, and a column for each of `_SETS`.
        contrasts: each group's current share against its reference share.
    """

    def __init__(self, name: str, reference: Columns, current: Columns) -> None:
        self.name = name
        earlier = reference.attribute(name)
        both = _joined(name, earlier, current.attribute(name))
        known = both.known
        is_current = (np.arange(len(known)) >= len(earlier.codes))[known]
        in_set = [~is_current, is_current]
        empty = [label for label, rows in zip(_SETS, in_set, strict=True) if not rows.any()]
        if empty:
            raise FairnessError(f"Nobody in the {empty[0]} data has a known {name}. Choose another attribute.")

        # The current clusters are numbered on from the earlier ones, so that the sets share none.
        earlier_clusters = reference.clusters()
        current_clusters = current.clusters() + earlier_clusters.max(initial=0) + 1
        clusters = np.concatenate((earlier_clusters, current_clusters))[known]

        self.groups = [value for value in both.values if value != UNKNOWN and both.having([value]).any()]
        self.labels = [str(group) for group in self.groups]
        self.total = len(is_current)
        self.contrasts: list[Contrast] = []
        counts = []
        for group in self.groups:
            members = both.having([group])[known]
            counts.append([(members & rows).sum() for rows in in_set])
            sample = intervals.Sample(members.astype(float), clusters)
            self.contrasts.append(sample.plain_contrast(is_current, ~is_current))
        self.counts = np.array(counts, dtype=float)
        self.shares = self.counts / [rows.sum() for rows in in_set]

    def figures(self) -> dict[str, Any]:
        return {
            f"{label}_share": dict(zip(self.groups, shares.tolist(), strict=True))
            for label, shares in zip(_SETS, self.shares.T, strict=True)
        }

    def exhibit(self) -> Exhibit:
        percent = 100 * self.shares
        table = pd.DataFrame({"": self.labels, "Reference, %": percent[:, 0], "Current, %": percent[:, 1]})
        bars = pd.DataFrame(
            {"label": np.repeat(self.labels, 2), "series": _SETS * len(self.labels), "value": self.shares.ravel()}
        )
        return Exhibit("Shares", table=table, chart=Chart(exhibits.BARS, bars, "Share, %", percent=True))

    def contingency(self) -> chi_square.Contingency:
        if self.counts.sum() > self.total:
            raise FairnessError(
                f"Some rows have several values of {self.name}, so chi2 does not fit. Use method: diff."
            )
        # Each group gives an estimate of a set's effective size. The smallest is the cautious one.
        _, reference_sizes = intervals.effective([contrast.b for contrast in self.contrasts])
        _, current_sizes = intervals.effective([contrast.a for contrast in self.contrasts])
        effective = self.shares * [reference_sizes.min(), current_sizes.min()]
        return chi_square.Contingency(self.labels, self.counts, effective)


def _by_group(shares: _Shares, scale: Scale, limit: float, decide: Decide) -> CheckResult:
    # The smaller set is the one that limits the precision, so it is the one that is counted.
    contrasts = [contrast._replace(n=min(contrast.n, contrast.n_reference)) for contrast in shares.contrasts]
    if scale.as_ratio:
        contrasts = [higher_first(contrast) for contrast in contrasts]
    rows = judge(shares.labels, lambda level: scale.measure(contrasts, level), scale.either_way(limit), decide)

    statistic = dict(zip(shares.groups, rows["value"].abs().tolist(), strict=True))
    return conclude(
        f"No group of {shares.name} changes its share of the data by more than {scale.describe(limit)}",
        rows,
        {**shares.figures(), "statistic": statistic, "passed": all_passed(rows["passed"])},
        decide=decide,
        metric=scale.shown_as,
        axis="Larger share over smaller" if scale.as_ratio else "Current share minus reference",
        line=limit,
        signed=not scale.as_ratio,
        noun="ratio of the larger share to the smaller" if scale.as_ratio else "change in share",
        before=[shares.exhibit()],
    )


def _joined(name: str, earlier: Attribute, current: Attribute) -> Attribute:
    """One attribute of both sets' rows, with one spelling. Numbers that were binned differently are binned again."""
    has_numbers = earlier.numbers is not None or current.numbers is not None
    if earlier.values == current.values or not has_numbers:
        return attributes.build(name, [*earlier.cells(), *current.cells()], categorical=True)
    return attributes.build(name, _unbinned(earlier) + _unbinned(current))


def _unbinned(attribute: Attribute) -> list[Any]:
    return attribute.cells() if attribute.numbers is None else attribute.numbers.tolist()
