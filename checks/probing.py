"""Checks that call a model on changed copies of a table: with an attribute shuffled, or with columns set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import attributes, exhibits, metrics, units
from fiftyone_fairness.analysis.attributes import Attribute, Floats, Ints
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.scope import Scope, between, to_estimates
from fiftyone_fairness.analysis.stats import intervals
from fiftyone_fairness.checks.engine import options
from fiftyone_fairness.checks.engine.check import Check
from fiftyone_fairness.checks.engine.concluding import conclude
from fiftyone_fairness.checks.engine.contrasts import Scale
from fiftyone_fairness.checks.engine.judging import by_group, judge
from fiftyone_fairness.checks.engine.limits import Limits, require_fraction
from fiftyone_fairness.checks.engine.options import Decide, Option
from fiftyone_fairness.checks.engine.phrases import axis_label, joined, mid_sentence
from fiftyone_fairness.checks.engine.results import CheckResult
from fiftyone_fairness.checks.engine.subject import Subject
from fiftyone_fairness.checks.shared.predicting import Predictor, column_of
from fiftyone_fairness.core.values import Value, fold, plain
from fiftyone_fairness.errors import FairnessError, no_such, warn

_METRICS = {
    "fpr": metrics.FPR,
    "fnr": metrics.FNR,
    "pr": metrics.SELECTION_RATE,
    "selection_rate": metrics.SELECTION_RATE,
    "mae": Metric("mae", "MAE", "", higher_is_better=False, form=metrics.AMOUNT),
    "mse": Metric("mse", "MSE", "", higher_is_better=False, form=metrics.AMOUNT),
}


def perturbation(
    subject: Subject,
    *,
    attribute: str,
    limit: float,
    metric: str,
    method: Literal["ratio", "diff"],
    group_by: Literal["original", "shuffled"],
    permutation: Sequence[int] | None,
    seed: int,
    truth: str | None,
    score_threshold: float,
    positive: Value | None,
    decide: Decide,
) -> CheckResult:
    """No group's metric falls by more than `limit` when the attribute is shuffled among the model's inputs."""
    measured = _METRICS[metric]
    model = Predictor(subject, truth=truth, positive=positive, threshold=score_threshold)
    scale = Scale(measured, as_ratio=method == "ratio")
    scale.require_fitting(limit)

    source = subject.sources[0]
    column = column_of(model.frame, attribute)
    grouping = source.attribute(attribute)
    order = _shuffled_order(len(model.frame), permutation, seed)
    shuffled = model.frame.copy()
    shuffled[column] = model.frame[column].array.take(order)
    regrouped = grouping if group_by == "original" else grouping.take(order)

    actual = model.true_flags() if measured.bounded else model.true_numbers()
    clusters = source.clusters()
    before = _scope(measured, _row_scores(model, model.frame, actual, measured), attribute, grouping, clusters)
    after = _scope(measured, _row_scores(model, shuffled, actual, measured), attribute, regrouped, clusters)
    model.warn_of_unused_options()

    keys = [value for value in grouping.values if grouping.having([value]).any()]
    labels = [str(key) for key in keys]
    contrasts = [between(before, before.having(attribute, key), after, after.having(attribute, key)) for key in keys]
    rows = judge(labels, lambda level: scale.measure(contrasts, level), Limits(most=limit), decide)

    values = {
        "original": [contrast.a.mean for contrast in contrasts],
        "perturbed": [contrast.b.mean for contrast in contrasts],
    }
    figures = {name: dict(zip(keys, means, strict=True)) for name, means in values.items()}
    label = mid_sentence(measured.label)
    return conclude(
        f"Shuffling {column} lowers no group's {label} by more than {scale.describe(limit)}",
        rows,
        figures | by_group(keys, rows, "statistic"),
        decide=decide,
        metric=scale.shown_as,
        axis="Original over perturbed" if scale.as_ratio else "Original minus perturbed",
        line=limit,
        signed=not scale.as_ratio,
        noun=f"ratio of the original {label} to the perturbed one" if scale.as_ratio else f"fall in {label}",
        after=[_before_and_after(labels, values, measured, group_by)],
    )


PERTURBATION = Check(
    name="perturbation",
    title="Perturbation (VerifyML)",
    run=perturbation,
    options=(
        options.ONE_ATTRIBUTE,
        options.LIMIT,
        replace(options.choice("metric", "Metric", _METRICS), required=True),
        options.choice("method", "Method", ("ratio", "diff")),
        options.choice("group_by", "Group by", ("original", "shuffled")),
        Option("permutation", "wholes", "Permutation"),
        options.SEED,
        Option("truth", "name", "Column of the truth"),
        options.SCORE_THRESHOLD,
        options.POSITIVE,
    ),
    needs_table_model=True,
)


def consistency(
    subject: Subject,
    *,
    variants: Sequence[Mapping[str, Value]],
    limit: float,
    include_original: bool,
    score_threshold: float,
    positive: Value | None,
    decide: Decide,
) -> CheckResult:
    """On at least `limit` of the rows, every variant of the table gets the same prediction."""
    require_fraction(limit)
    if len(variants) < 2 and not include_original:
        raise FairnessError("One copy always agrees with itself. Give two variants, or include_original: true.")
    model = Predictor(subject, positive=positive, threshold=score_threshold)
    copies = [_with_columns_set(model.frame, variant) for variant in variants]
    if include_original:
        copies.append(model.frame)
    decisions = np.array([model.decisions(copy) for copy in copies])
    model.warn_of_unused_options()

    agreed = (decisions == decisions[0]).all(axis=0).astype(float)
    side, _ = intervals.Sample(agreed, subject.sources[0].clusters()).side(np.arange(len(agreed)))
    limits = Limits(least=limit)
    rows = judge(
        ["Consistency"], lambda level: to_estimates(metrics.SCORE, [(side, len(agreed))], level), limits, decide
    )

    changed = joined(list(dict.fromkeys(name for variant in variants for name in variant)), "and")
    return conclude(
        f"Changing {changed} leaves {limits.describe(metrics.SCORE)} of predictions the same",
        rows,
        {"consistency": float(agreed.mean()), "passed": rows["passed"][0]},
        decide=decide,
        metric=metrics.SCORE,
        axis="Rows on which all copies agree",
        line=limit,
        noun="share of predictions that stay the same",
        of_groups=False,
    )


CONSISTENCY = Check(
    name="consistency",
    title="Counterfactual consistency (SenSeI)",
    run=consistency,
    repeatable=True,
    options=(
        Option("variants", "mappings", "Variants", required=True),
        options.LIMIT,
        Option("include_original", "flag", "Compare with the original too", default=False),
        options.SCORE_THRESHOLD,
        options.POSITIVE,
    ),
    needs_table_model=True,
)


def _shuffled_order(n: int, permutation: Sequence[int] | None, seed: int) -> Ints:
    if permutation is None:
        return np.random.default_rng(seed).permutation(n)
    options.SEED.warn_unused(seed, "`permutation` gives the shuffle")
    order = np.asarray(permutation)
    if not np.array_equal(np.sort(order), np.arange(n)):
        raise FairnessError(f"permutation must hold each row number from 0 to {n - 1:,} once.")
    return order


def _row_scores(model: Predictor, inputs: pd.DataFrame, actual: Floats, metric: Metric) -> Floats:
    """The scores whose mean is the metric. NaN where a row has no truth, or does not count towards the rate."""
    if metric.bounded:
        scores = units.rate(metric.name, actual == 1, model.flags(inputs))
    else:
        errors = model.numbers(inputs) - actual
        scores = errors**2 if metric.name == "mse" else np.abs(errors)
    return np.where(np.isnan(actual), np.nan, scores)


def _scope(metric: Metric, scores: Floats, name: str, grouping: Attribute, clusters: Ints) -> Scope:
    """Put the scores into an outcome table, so that they get the same intervals as an audit's."""
    n = len(scores)
    described = {CONCEPT: attributes.build(CONCEPT, [None] * n), name: grouping}
    nobody = np.zeros(n, dtype=bool)
    return Scope(Outcomes("", np.arange(n), clusters, described, (metric,), {metric.name: scores}, nobody), metric)


def _before_and_after(labels: list[str], values: Mapping[str, list[float]], metric: Metric, group_by: str) -> Exhibit:
    bars = pd.DataFrame({"label": labels, **values}).melt("label", var_name="series")
    chart = Chart(exhibits.BARS, bars, axis_label(metric.label, metric), percent=metric.bounded)
    return Exhibit("Before and after", f"Rows are grouped by their {group_by} value.", chart=chart)


def _with_columns_set(frame: pd.DataFrame, variant: Mapping[str, Value]) -> pd.DataFrame:
    copy = frame.copy()
    for name, value in variant.items():
        column = column_of(frame, name)
        copy[column] = _filled(frame[column], value)
    return copy


def _filled(cells: pd.Series, value: Value) -> pd.Series:
    """The column with the value in every row, spelled and typed as the table has it."""
    seen = cells.dropna().unique()
    alike = [cell for cell in seen if fold(cell) == fold(value)]
    if alike:
        return pd.Series([alike[0]] * len(cells), index=cells.index, dtype=cells.dtype)

    is_numeric = cells.dtype.kind in "biuf"
    if (is_numeric and isinstance(plain(value), str)) or isinstance(cells.dtype, pd.CategoricalDtype):
        raise no_such(f"{cells.name} value", value, seen)
    # A number that nobody has is still a sensible input. A new word is probably a typing error.
    if not is_numeric:
        warn(f"No row has {cells.name} = {value!r}, so the model may never have seen it. Check the spelling.")
    return pd.Series(value, index=cells.index)
