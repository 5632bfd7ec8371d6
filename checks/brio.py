"""BRIO's analyses: each group's distribution of an output against the others' or a reference, and the risk score."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import exhibits
from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.intervals import LEVEL
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Estimate
from fiftyone_fairness.checks import distances
from fiftyone_fairness.checks.distances import Observed, Span
from fiftyone_fairness.checks.judging import PLAIN, TOLERANCE, Limits, all_passed, conclude, judge
from fiftyone_fairness.checks.results import CheckResult
from fiftyone_fairness.checks.subject import Columns, Subject
from fiftyone_fairness.core import limits
from fiftyone_fairness.core.values import UNKNOWN, Value, fold, is_number
from fiftyone_fairness.errors import FairnessError, listing

AGGREGATES: dict[str, Any] = {"max": np.max, "min": np.min, "mean": np.mean, "median": np.median}
SENSITIVITIES = {"high": 0.0275, "low": 0.05}
WHOLE = "everyone"
_ROWS = replace(PLAIN, unit="rows")
_MOST_LABELS = 200


@dataclass(frozen=True)
class Line:
    """One distance: of the whole table or a sub-group, and for FreqVsRef of one `group` in it.

    Attributes:
        n, conditions: the rows under test, and how many conditions chose them.
        ends: its interval at a level.
    """

    key: str
    group: Value | None
    n: int
    conditions: int
    threshold: float
    distance: float
    ends: Callable[[float], tuple[float, float]] = lambda level: (math.nan, math.nan)
    std: float = math.nan
    n_group: int | None = None

    @property
    def passed(self) -> bool | None:
        return None if math.isnan(self.distance) else self.distance <= self.threshold + TOLERANCE


class Slices:
    """The rows of the whole table and of each conditioned sub-group, counted by group and label."""

    def __init__(
        self,
        subject: Subject,
        *,
        attribute: str,
        target: str,
        bins: int | None,
        conditions: Sequence[str] | None,
        min_rows: int,
        limit: float | None,
        sensitivity: str,
        labels: Sequence[Any] | None = None,
    ) -> None:
        self.limit, self.sensitivity, names = limit, sensitivity, list(dict.fromkeys(conditions or ()))
        if attribute in names:
            raise FairnessError(f"{attribute} is the attribute, so it cannot be a condition too.")
        source = subject.columns(attribute, target, *names)
        self.labels, self.codes = _labelled(source, target, bins, labels)
        self.grouping, self.clusters = source.attribute(attribute), source.clusters()
        known = self.grouping.known & (self.codes >= 0)
        self.members = {v: own for v in self.grouping.values if (own := self.grouping.having([v]) & known).any()}
        self.total, self.most_conditions = int(known.sum()), len(names)
        self.tested: list[tuple[str, int, Bools]] = [(WHOLE, 0, known)]
        self.skipped: dict[str, int] = {}
        self.order: list[str] = []
        for key, count, rows in _subgroups({name: source.attribute(name) for name in names}, len(self.members)):
            self.order.append(key)
            if (rows & known).sum() < min_rows:
                self.skipped[key] = int((rows & known).sum())
            else:
                self.tested.append((key, count, rows & known))

    def __iter__(self) -> Iterator[tuple[Line, dict[Value, Observed]]]:
        """Each slice's line without its distance, and the groups that have rows in it."""
        for key, count, rows in self.tested:
            n, seen = int(rows.sum()), {}
            for seed, (value, members) in enumerate(self.members.items()):
                if (own := rows & members).any():
                    sizes = np.unique(self.clusters[own], return_counts=True)[1]
                    counts = np.bincount(self.codes[own], minlength=len(self.labels)).astype(float)
                    seen[value] = Observed(counts, float(sizes.sum() ** 2 / (sizes**2).sum()), seed)
            yield Line(key, None, n, count, self._threshold(n), math.nan), seen

    def nested(self, figures: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        """Each slice's figures, as the whole table's with `subgroups`."""
        sizes = {key: int(rows.sum()) for key, _, rows in self.tested}
        subgroups = {
            key: {"n": self.skipped[key], "skipped": True} if key in self.skipped else {"n": sizes[key], **figures[key]}
            for key in self.order
        }
        return figures[WHOLE] | ({"subgroups": subgroups} if self.most_conditions else {})

    def exhibit(self, target: str) -> Exhibit:
        seen = next(iter(self))[1]
        rows = [
            (str(label), str(group), own.shares[i])
            for i, label in enumerate(self.labels)
            for group, own in seen.items()
        ]
        data = pd.DataFrame(rows, columns=["label", "series", "value"])
        chart = Chart(exhibits.BARS, data, "Share of the group, %", target, percent=True)
        return Exhibit(f"{target} in each group", "", chart=chart if rows else None)

    @property
    def note(self) -> str:
        return f"Sub-groups skipped for too few rows: {len(self.skipped):,}." if self.skipped else ""

    def _threshold(self, n: int) -> float:
        if self.limit is not None:
            return self.limit
        slack = (1 - 1 / max(len(self.members), 1)) * (1 - 1 / math.sqrt(max(n, 1)))
        return SENSITIVITIES[self.sensitivity] - 0.0225 * slack


def freq_vs_freq(subject: Subject, *, decide: str, **options: Any) -> CheckResult:
    slices, lines = between_groups(subject, **options)
    figures = {
        line.key: {"distance": line.distance, "passed": line.passed, "threshold": line.threshold, "std": line.std}
        for line in lines
    }
    title = f"FreqVsFreq: {options['target']} is distributed alike in the groups of {options['attribute']}"
    axis = f"{options['distance']}, the {options['aggregate']} over pairs of groups"
    return _conclude(title, axis, slices, lines, figures, options["target"], decide)


def freq_vs_ref(subject: Subject, *, decide: str, **options: Any) -> CheckResult:
    slices, lines = from_reference(subject, **options)
    figures: dict[str, dict[str, Any]] = {key: {"distances": {}, "group_passed": {}} for key, _, _ in slices.tested}
    for line in lines:
        own = figures[line.key]
        own["distances"][line.group], own["group_passed"][line.group] = line.distance, line.passed
        own["threshold"] = line.threshold
    title = f"FreqVsRef: {options['target']} follows the reference in each group of {options['attribute']}"
    axis = f"KL divergence, {options['normalization']}"
    return _conclude(title, axis, slices, lines, figures, options["target"], decide)


def risk(subject: Subject, *, tests: Sequence[Mapping[str, Any]], weighting: str, limit: float, decide: str) -> Any:
    series: list[list[list[tuple[Line, float]]]] = []
    for test in tests:
        options = {name: value for name, value in test.items() if name not in ("check", "decide")}
        slices, lines = (between_groups if test["check"] == "freq_vs_freq" else from_reference)(subject, **options)
        series.append(
            [_weighed(slices, lines, group, weighting) for group in dict.fromkeys(own.group for own in lines)]
        )
    count = sum(len(own) for test in series for own in test)

    def hazards(read: Callable[[Line], float]) -> list[float]:
        return [sum(w * _harm(read(line), line.threshold) for own in test for line, w in own) + 0.0 for test in series]

    def reading(level: float) -> list[Estimate]:
        strict = 1 - (1 - level) / max(count, 1)
        low, high = (np.mean(hazards(lambda line, i=i: line.ends(strict)[i])) for i in (0, 1))  # type: ignore[misc]
        n = max((line.n for test in series for own in test for line, _ in own), default=0)
        return [Estimate(float(np.mean(found)) if count else math.nan, float(low), float(high), n)]

    found = hazards(lambda line: line.distance)
    rows = judge(["risk"], reading, Limits(most=limit), decide)
    names = [f"{i}. {test['check']}: {test['target']} by {test['attribute']}" for i, test in enumerate(tests, start=1)]
    listed = pd.DataFrame({"Test": names, "Hazard": found})
    bars = pd.DataFrame({"label": names, "series": "hazard", "value": np.where(np.isinf(found), np.nan, found)})
    return conclude(
        f"BRIO's risk score is at most {limit:g}",
        rows,
        {"hazards": found, "risk": float(np.mean(found)), "passed": rows["passed"][0]},
        decide=decide,
        metric=_ROWS,
        axis="Risk",
        line=limit,
        after=[Exhibit("Hazards", "These are point figures.", listed, Chart(exhibits.BARS, bars, "Hazard"))],
    )


def between_groups(subject: Subject, *, distance: str, aggregate: str, **options: Any) -> tuple[Slices, list[Line]]:
    slices, measure, join, lines = Slices(subject, **options), distances.BETWEEN[distance], AGGREGATES[aggregate], []

    def ends(spans: list[tuple[Span, bool]], level: float) -> tuple[float, float]:
        strict = 1 - (1 - level) / len(spans)
        low, high = np.array([span.ends(strict, LEVEL if aggregate == "max" else strict) for span, _ in spans]).T
        thin = np.array([few for _, few in spans])
        return float(join(np.where(thin, 0, low))), float(join(np.where(thin, 1, high)))

    for line, seen in slices:
        spans = [
            (Span(measure, float(measure(a.shares, b.shares)), a, b), min(a.size, b.size) < MIN_PEOPLE)
            for a, b in itertools.combinations(seen.values(), 2)
        ]
        values = [span.value for span, _ in spans]
        if spans:
            std = float(np.std(values)) if len(values) > 1 else math.nan
            line = replace(line, distance=float(join(values)), std=std, ends=partial(ends, spans))
        lines.append(line)
    return slices, lines


def from_reference(
    subject: Subject, *, reference: Any, normalization: str, zeros: str, **options: Any
) -> tuple[Slices, list[Line]]:
    slices, scale, lines = Slices(subject, **options), distances.NORMALIZATIONS[normalization], []
    expected = _references(slices, reference, options["attribute"])

    def ends(span: Span | None, level: float) -> tuple[float, float]:
        low, high = (0.0, math.inf) if span is None else span.ends(level, level)
        return scale(low), scale(high)

    for line, seen in slices:
        for group, wanted in expected.items():
            found = replace(line, group=group, n_group=int(seen[group].counts.sum()) if group in seen else 0)
            if (own := seen.get(group)) is not None:
                smoothed = zeros == "laplace" and (own.counts == 0).any()
                shares = (own.counts + 1) / (own.counts + 1).sum() if smoothed else own.shares
                measure = partial(distances.kl, np.where(shares > 0, wanted, 0) if zeros == "zero" else wanted)
                if (divergence := float(measure(shares))) > -TOLERANCE:
                    span = Span(measure, max(divergence, 0), own) if own.size >= MIN_PEOPLE else None
                    found = replace(found, distance=scale(max(divergence, 0)), ends=partial(ends, span))
            lines.append(found)
    return slices, lines


def _conclude(
    title: str, axis: str, slices: Slices, lines: list[Line], figures: dict[str, Any], target: str, decide: str
) -> CheckResult:
    # A sub-group that lacks a group has no such distance to bound.
    judged = [line for line in lines if line.key == WHOLE or not math.isnan(line.distance)]
    labels = [
        line.key if line.group is None else f"{line.group}" + (f" ({line.key})" if line.key != WHOLE else "")
        for line in judged
    ]
    thresholds = np.array([line.threshold for line in judged])
    rows = judge(
        labels,
        lambda level: [
            Estimate(line.distance, *line.ends(level), line.n if line.n_group is None else line.n_group)
            for line in judged
        ],
        Limits(most=thresholds),
        decide,
    ).assign(threshold=thresholds)
    automatic = f"The automatic threshold is {thresholds[0]:.4f} for the whole set." if judged else ""
    return conclude(
        title + ("" if slices.limit is None else f", within {slices.limit:g}"),
        rows,
        slices.nested(figures) | {"all_passed": all_passed(line.passed for line in lines)},
        decide=decide,
        metric=_ROWS,
        axis=axis,
        line=thresholds[0] if judged else None,
        lead=f"{automatic * (slices.limit is None)} {slices.note}".strip(),
        after=[slices.exhibit(target)],
    )


def _weighed(slices: Slices, lines: list[Line], group: Value | None, weighting: str) -> list[tuple[Line, float]]:
    own = [line for line in lines if line.group == group and not math.isnan(line.distance)]
    weights = [
        1 + (slices.most_conditions - line.conditions if weighting == "group" else line.conditions) for line in own
    ]
    return [(line, weight / sum(weights) * line.n / slices.total) for line, weight in zip(own, weights, strict=True)]


def _harm(distance: float, threshold: float) -> float:
    return math.cbrt((distance - threshold) * threshold) if distance > threshold + TOLERANCE and threshold else 0.0


def _subgroups(conditions: Mapping[str, Attribute], groups: int) -> Iterator[tuple[str, int, Bools]]:
    masks = {
        name: {value: rows for value in own.values if (rows := own.having([value])).any()}
        for name, own in conditions.items()
    }
    size = math.prod(len(own) + 1 for own in masks.values()) * max(groups * (groups - 1) // 2, 1)
    limits.enforce("DISTANCES", size, "This analysis", "distances", "Use fewer groups or conditions.")
    for count in range(1, len(masks) + 1):
        for names in itertools.combinations(masks, count):
            for values in itertools.product(*(masks[name] for name in names)):
                chosen = list(zip(names, values, strict=True))
                rows = np.logical_and.reduce([masks[name][value] for name, value in chosen])
                yield " & ".join(f"{name}={value}" for name, value in chosen), count, rows


def _labelled(source: Columns, target: str, bins: int | None, labels: Sequence[Any] | None) -> tuple[list[Any], Ints]:
    """The labels, and each row's position among them, or -1."""
    if bins is not None:
        if bins > _MOST_LABELS:
            raise FairnessError(f"bins is {bins:,}. Give at most {_MOST_LABELS}; 10 is usual.")
        scores, edges = source.numbers(target), np.linspace(0, 1, bins + 1)
        for row in np.flatnonzero((scores < 0) | (scores > 1))[:1]:
            raise FairnessError(f"{source.where(row)}: {target} is {scores[row]:g}. Bins take scores from 0 to 1.")
        codes = np.minimum(np.searchsorted(edges, scores, side="right") - 1, bins - 1)
        names = [f"{low:.3g} to {high:.3g}" for low, high in itertools.pairwise(edges)]
        return names, np.where(np.isnan(scores), -1, codes)
    found = source.attribute(target, categorical=True)
    if len(found.values) > _MOST_LABELS or sum(isinstance(value, float) for value in found.values) > 20:
        raise FairnessError(f"{target} has {len(found.values):,} different values. If it is a score, add bins: 10.")
    if any(len(members) > 1 for members in found.sets):
        raise FairnessError(f"Some rows have several values of {target}, so it has no distribution. Choose another.")
    listed = list(found.values if labels is None else labels)
    folded = list(map(fold, listed))
    if strangers := [value for value in found.values if fold(value) not in folded and found.having([value]).any()]:
        raise FairnessError(f"{target} holds {listing(strangers)}, but `labels` has only {listing(listed)}. List all.")
    places = [folded.index(own) if (own := fold(value)) in folded else -1 for value in found.values]
    return listed, np.array([places[members[0]] if members else -1 for members in found.sets])[found.codes]


def _references(slices: Slices, reference: Any, attribute: str) -> dict[Value, Floats]:
    """Each group's distribution. One list stands for all groups."""
    given = reference if isinstance(reference, Mapping) else dict.fromkeys(slices.members, reference)
    named = {slices.grouping.resolve(group, attribute): shares for group, shares in given.items()}
    if lacking := [group for group in slices.members if group not in named]:
        raise FairnessError(f"`reference` has no distribution for {listing(lacking)}. Give one for every group.")
    found = {}
    for group in (value for value in slices.grouping.values if value in named and value != UNKNOWN):
        shares = named[group]
        fits = isinstance(shares, list | tuple) and len(shares) == len(slices.labels)
        if not fits or not all(is_number(share) and share >= 0 for share in shares) or not abs(sum(shares) - 1) < 0.02:
            raise FairnessError(
                f"The reference of {group} is {shares!r}. Give {len(slices.labels)} shares that sum to 1, for "
                f"{listing(slices.labels)}."
            )
        found[group] = np.array(shares, dtype=float)
    return found
