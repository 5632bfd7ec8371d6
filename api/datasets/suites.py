"""Test suites: named groups and saved views, stored with a dataset, on which any number of models are scored."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import accounting, wording
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Group
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Estimate
from fiftyone_fairness.api import checking, workflows
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import audits, evaluation
from fiftyone_fairness.api.json_values import to_json
from fiftyone_fairness.api.reporting import distinct_names
from fiftyone_fairness.errors import FairnessError, listing, no_such, warn
from fiftyone_fairness.evaluators.shared import workflow_exhibits
from fiftyone_fairness.store import runs, suites, views
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples

_UNDEFINED = Estimate(math.nan, math.nan, math.nan, 0)


@dataclass(frozen=True, eq=False)
class SuiteResult:
    """A suite's cases against several models.

    Attributes:
        name: the suite's.
        metric: what `table` and `summary` measure.
        table: a row for each `model` and `case`, with `value, low, high, n`, and how many of the case are `left_out`.
        summary: a row for each `model`: its `worst_case` with that case's `value, low, high, n`, its `best_case`, and
            the `spread` between the two. Cases of under 10 people take no part in those, and are listed in `too_small`.
        exhibits: by model, what a `Workflow` with its own metrics and plots makes of the cases.
        other_metric, other_table: the same for the model's other kind of error, if the task has two.
        notes: each model's threshold, who it leaves out, and whatever else a reader must know.
        unscored: why, for each case that could not be scored because its saved view is gone. Its values are NaN.

    Example:
        >>> fof.save_suite(dataset, "release", {"everyone": {}, "curly": {"hair": "curly"}})
        >>> fof.run_suite(dataset, "release", ["pred"]).table["n"].tolist()
        [6, 4]
    """

    name: str
    metric: Metric
    table: pd.DataFrame
    summary: pd.DataFrame
    exhibits: dict[str, list[Exhibit]]
    other_metric: Metric | None = None
    other_table: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    unscored: dict[str, str] = field(default_factory=dict)

    def to_pandas(self) -> pd.DataFrame:
        """Give the values alone, as a wide table.

        Returns:
            A row for each case and a column for each model.

        Example:
            >>> fof.save_suite(dataset, "release", {"everyone": {}, "curly": {"hair": "curly"}})
            >>> fof.run_suite(dataset, "release", ["pred"]).to_pandas()["pred"].round(2).to_dict()
            {'everyone': 0.5, 'curly': 0.35}
        """
        wide = self.table.pivot(index="case", columns="model", values="value")
        return wide.loc[self.table["case"].unique(), self.table["model"].unique()]

    def __str__(self) -> str:
        (heading, cells), *others = text_tables(self)
        lines = [f"Suite {self.name!r}: {heading}, with 95% intervals", cells.to_string()]
        for heading, cells in others:
            lines += ["", heading, cells.to_string()]
        return "\n".join([*lines, "", *self.notes]).rstrip()

    def __repr__(self) -> str:
        return str(self)


class _Case(NamedTuple):
    """A group within an audit, or within the part of it that a saved view holds."""

    audit: Audit
    group: Group


def text_tables(result: SuiteResult) -> list[tuple[str, pd.DataFrame]]:
    """For each kind of error, its heading and its cases by models, as text."""
    cells = _as_text(result.table, result.metric, result.unscored)
    for row in result.summary.to_dict("records"):
        spread = "-" if math.isnan(row["spread"]) else wording.size(float(f"{row['spread']:.3g}"), result.metric)
        cells[row["model"]] |= {"(worst case)": row["worst_case"] or "-", "(spread)": spread}
    tables = [(wording.axis(result.metric), pd.DataFrame(cells))]
    if result.other_metric is not None and result.other_table is not None:
        other_cells = _as_text(result.other_table, result.other_metric, result.unscored)
        tables.append((wording.axis(result.other_metric), pd.DataFrame(other_cells)))
    return tables


@reporting_lost_connection
def save_suite(dataset: Samples | str, name: str, cases: Mapping[str, Mapping[str, Any] | str]) -> None:
    """Store a suite with the dataset, in the place of any of that name.

    Args:
        dataset: the dataset, a view of it, or its name.
        name: the suite's name.
        cases: by name, each a group such as `{"hairtype": "curly"}`, or the name of a saved view. `{}` is everyone.

    Example:
        >>> fof.save_suite(dataset, "release", {"everyone": {}, "curly": {"hair": "curly"}})
        >>> list(fof.list_suites(dataset)["release"])
        ['everyone', 'curly']
    """
    root = audits.open_dataset(dataset)
    runs.check_key(name, "a suite's name")
    if not isinstance(cases, Mapping) or not cases:
        raise FairnessError(
            'A suite needs cases by name, such as {"curly": {"hairtype": "curly"}, "night": "my view"}.'
        )
    for case, what in cases.items():
        runs.check_key(case, "a case's name")
        if isinstance(what, str):
            _saved_view(root, what)
        elif not isinstance(what, Mapping):
            raise FairnessError(f"The case {case!r} is a {type(what).__name__}. Give a group, or a saved view's name.")
    suites.save(root, name, to_json(cases))


@reporting_lost_connection
def list_suites(dataset: Samples | str) -> dict[str, dict[str, Any]]:
    """List a dataset's suites.

    Args:
        dataset: the dataset, a view of it, or its name.

    Returns:
        Each suite's cases, by its name.

    Example:
        >>> fof.save_suite(dataset, "release", {"curly": {"hair": "curly"}})
        >>> fof.list_suites(dataset)["release"]
        {'curly': {'hair': 'curly'}}
    """
    return suites.current(audits.open_dataset(dataset))


@reporting_lost_connection
def delete_suite(dataset: Samples | str, name: str) -> None:
    """Delete a suite. The audits and the saved views stay.

    Args:
        dataset: the dataset, a view of it, or its name.
        name: the suite's name.

    Example:
        >>> fof.save_suite(dataset, "draft", {"everyone": {}})
        >>> fof.delete_suite(dataset, "draft")
        >>> "draft" in fof.list_suites(dataset)
        False
    """
    suites.delete(audits.open_dataset(dataset), name)


@reporting_lost_connection
def run_suite(
    dataset: Samples | str, name: str, models: Sequence[str | Audit], *, metric: str | None = None
) -> SuiteResult:
    """Score each model on each case, in both kinds of error.

    A case whose saved view was renamed or deleted is left unscored, with a warning. The other cases are scored.

    Args:
        dataset: the dataset, a view of it, or its name.
        name: the suite's name.
        models: audits or their keys. A field of predictions that has no audit yet is evaluated first.
        metric: one of the audits' metrics. By default, the main one.

    Returns:
        Each model's value and interval on each case, and its worst case.

    Example:
        >>> fof.save_suite(dataset, "release", {"everyone": {}, "curly": {"hair": "curly"}})
        >>> fof.run_suite(dataset, "release", ["pred"]).other_metric.name
        'fppi'
    """
    root = audits.open_dataset(dataset)
    stored = suites.find(root, name)
    if isinstance(models, str | Audit):
        models = [models]
    opened = [_audit(root, model) for model in models]
    if not opened:
        raise FairnessError(f"Name the models to run the suite on. The audits are: {audits.list_audits(root)}.")
    names = distinct_names([audit.key or f"model {number}" for number, audit in enumerate(opened, start=1)])
    named = dict(zip(names, opened, strict=True))
    measured = _common_metric(named, metric)
    unscored = _lost_views(root, stored)
    scored = {case: what for case, what in stored.items() if case not in unscored}
    cases = {
        model: {case: _case(root, audit, case, what) for case, what in scored.items()} for model, audit in named.items()
    }
    table = _scores(cases, list(stored), measured)
    scored_rows = table[~table["case"].isin(unscored)]
    summary = pd.DataFrame([_extremes(model, scored_rows[scored_rows["model"] == model], measured) for model in named])
    for column in ("worst_case", "best_case"):
        summary[column] = summary[column].astype(object).where(summary[column].notna(), None)
    other = _other_metric(opened, measured)
    return SuiteResult(
        name=name,
        metric=measured,
        table=table,
        summary=summary,
        exhibits=_workflow_exhibits(named, cases),
        other_metric=other,
        other_table=None if other is None else _scores(cases, list(stored), other, where_it_splits=True),
        notes=[*unscored.values(), *_notes(named, cases, other)],
        unscored=unscored,
    )


def _audit(dataset: fo.Dataset, model: str | Audit) -> Audit:
    if isinstance(model, Audit):
        return model
    if isinstance(model, str) and model not in audits.list_audits(dataset) and dataset.has_field(model):
        return evaluation.evaluate(dataset, model)
    return audits.load_audit(dataset, model)


def _saved_view(dataset: fo.Dataset, name: str) -> Samples:
    if name not in views.saved_names(dataset):
        raise no_such("saved view", name, views.saved_names(dataset))
    return dataset.load_saved_view(name)


def _lost_views(dataset: fo.Dataset, cases: Mapping[str, Any]) -> dict[str, str]:
    """What to say of each case whose saved view is gone."""
    saved = views.saved_names(dataset)
    lost = {}
    for case, what in cases.items():
        if isinstance(what, str) and what not in saved:
            lost[case] = (
                f"The case {case!r} is not scored, and may be the worst one: its saved view {what!r} was renamed or "
                "deleted. Edit the suite, or save a view of that name."
            )
            warn(lost[case])
    return lost


def _case(dataset: fo.Dataset, audit: Audit, name: str, what: Any) -> _Case:
    try:
        if isinstance(what, str):
            return _Case(audit.subset(_saved_view(dataset, what)), {})
        return _Case(audit, audit.outcomes.resolve(what))
    except FairnessError as error:
        raise FairnessError(f"The case {name!r} does not fit the audit {audit.key!r}. {error}") from error


def _common_metric(named: Mapping[str, Audit], asked: str | None) -> Metric:
    metrics = {model: audit.outcomes.metric(asked) for model, audit in named.items()}
    if len({(metric.name, metric.label) for metric in metrics.values()}) > 1:
        said = ", ".join(f"{model} {metric.label}" for model, metric in metrics.items())
        raise FairnessError(f"These audits measure different things ({said}). Choose audits of one task.")
    return next(iter(metrics.values()))


def _other_metric(opened: Sequence[Audit], measured: Metric) -> Metric | None:
    """The second error or, if that is what was asked for, the first."""
    for audit in opened:
        other = audit.outcomes.other_error()
        if other is not None:
            return audit.outcomes.metrics[0] if other.name == measured.name else other
    return None


def _scores(
    cases: Mapping[str, Mapping[str, _Case]], names: Sequence[str], metric: Metric, *, where_it_splits: bool = False
) -> pd.DataFrame:
    """With `where_it_splits`, a case that the metric cannot be split by is undefined rather than an error."""
    rows = []
    for model, of_model in cases.items():
        for name in names:
            if name not in of_model:  # it is unscored
                rows.append({"model": model, "case": name, **asdict(_UNDEFINED), "left_out": None})
                continue
            case = of_model[name]
            applies = not where_it_splits or _splits(case, metric)
            estimate = case.audit.estimate(case.group, metric=metric.name) if applies else _UNDEFINED
            rows.append({"model": model, "case": name, **asdict(estimate), "left_out": _left_out(case)})
    return pd.DataFrame(rows)


def _splits(case: _Case, metric: Metric) -> bool:
    return metric.name in case.audit.metrics and set(case.group).isdisjoint(
        case.audit.outcomes.metric(metric.name).blind_to
    )


def _left_out(case: _Case) -> int | None:
    """None if the audit does not hold the groups of those who were left out."""
    left_out = case.audit.outcomes.left_out
    if len(left_out) and not set(case.group) <= set(left_out.attributes):
        return None
    members = [left_out.attributes[name].having(values) for name, values in case.group.items() if len(left_out)]
    return int(np.logical_and.reduce([left_out.wanted, *members]).sum())


def _notes(named: Mapping[str, Audit], cases: Mapping[str, Mapping[str, _Case]], other: Metric | None) -> list[str]:
    notes = []
    for model, audit in named.items():
        table = audit.outcomes
        said = [f"is scored {table.evidence.threshold_text}."] if table.evidence.threshold_text else []
        is_stale = audit.home is not None and audit.home.has_changed(trust_stamp=True)
        said += [*checking.cautions(audit, stale=is_stale), *accounting.sentences(table)]
        if table.lacks_second_error:
            said.append("It does not hold false positives, which a rerun adds.")
        if said:
            notes.append(f"{model}{' ' if table.evidence.threshold_text else ': '}{' '.join(said)}")
    if other is not None and other.of_images:
        unsplit = [
            name for name, case in next(iter(cases.values())).items() if not set(case.group).isdisjoint(other.blind_to)
        ]
        if unsplit:
            notes.append(f"A false positive belongs to no person, so {other.noun} is undefined for {listing(unsplit)}.")
    return notes


def _workflow_exhibits(
    named: Mapping[str, Audit], cases: Mapping[str, Mapping[str, _Case]]
) -> dict[str, list[Exhibit]]:
    exhibits = {}
    for model, audit in named.items():
        workflow = None if audit.record.task == audit.task else workflows.of_audit(audit.record)
        # A workflow's own metrics and plots know nothing of sampling weights.
        if workflow is not None and cases[model] and audit.outcomes.weights is None:
            frames = {
                name: case.audit.to_pandas()[case.audit.outcomes.select(case.group, None)]
                for name, case in cases[model].items()
            }
            exhibits[model] = workflow_exhibits.of_cases(workflow, frames, audit.metrics)
    return exhibits


def _extremes(model: str, rows: pd.DataFrame, metric: Metric) -> dict[str, Any]:
    enough = (rows["n"] >= MIN_PEOPLE) & rows["value"].notna()
    goodness = -rows["value"].abs() if metric.best_at_zero else rows["value"] * metric.sign
    worst_first = rows.loc[goodness[enough].sort_values(kind="stable").index].to_dict("records")
    worst = worst_first[0] if worst_first else {"case": None, **asdict(_UNDEFINED)}
    values = [row["value"] for row in worst_first]
    return {
        "model": model,
        "worst_case": worst["case"],
        **{name: worst[name] for name in ("value", "low", "high", "n")},
        "best_case": worst_first[-1]["case"] if worst_first else None,
        "spread": max(values) - min(values) if len(values) > 1 else math.nan,
        "too_small": rows["case"][~enough].tolist(),
    }


def _as_text(table: pd.DataFrame, metric: Metric, unscored: Container[str]) -> dict[str, dict[str, str]]:
    """Each model's cells, by case."""
    cells: dict[str, dict[str, str]] = {}
    for row, span in zip(table.to_dict("records"), wording.intervals(table, metric), strict=True):
        text = f"{span}, n={row['n']:,}"
        if row["left_out"] and not pd.isna(row["left_out"]) and not metric.of_images:
            text += f", {row['left_out']:,.0f} left out"
        cells.setdefault(row["model"], {})[row["case"]] = "not scored" if row["case"] in unscored else text
    return cells
