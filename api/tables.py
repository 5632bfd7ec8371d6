"""Auditing a table of results, with no database."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Ints
from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api.arguments import names_list, now
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.auditing import Input, make_audit
from fiftyone_fairness.api.layouts import table_layout
from fiftyone_fairness.api.verification import evaluate_pairs
from fiftyone_fairness.errors import FairnessError, check_choice, no_such, warn
from fiftyone_fairness.evaluators import registry, verification
from fiftyone_fairness.evaluators.option_hints import TableOptions
from fiftyone_fairness.evaluators.options import TABLE
from fiftyone_fairness.evaluators.shared.rows import Roles
from fiftyone_fairness.evaluators.shared.sources import ResultsTable
from fiftyone_fairness.evaluators.task import Task
from fiftyone_fairness.loaders.people_table import Layout
from fiftyone_fairness.loaders.reader import ReadOptions, TableSource, read_table
from fiftyone_fairness.loaders.table import Table

LAYOUT_OPTIONS = ("one_hot", "votes", "lists", "unknown", "bins", "sheet", "encoding", "separator", "decimal")
READING_OPTIONS = (*LAYOUT_OPTIONS, "header", "labels")
"""The options that say how to read a table, whatever its task."""


def evaluate_table(
    table: TableSource,
    *,
    attributes: Sequence[str],
    score: str | None = None,
    truth: str | None = None,
    prediction: str | None = None,
    concept: str | None = None,
    cluster: str | None = None,
    id: str | None = None,
    task: str | None = None,
    **task_options: Unpack[TableOptions],
) -> Audit:
    """Audit a table of results, with a row for each person or record. This needs no database.

    Args:
        table: a DataFrame, or a CSV, TSV, xlsx or Parquet file.
        attributes: the columns to group by. A cell may hold a list.
        score: alone, a column of results that are already scored from 0 to 1. With `truth`, the positive class's score.
        truth: the column of true classes or numbers.
        prediction: the column of predicted classes or numbers.
        concept: the column of classes to slice by, by default the true class.
        cluster: the column that rows share when they are not independent. By default a column of subjects, tracks,
            videos or images, if the table has one under a usual name.
        id: a column of unique ids, on which `compare` joins. Without it, rows are known by their number.
        task: "multilabel" where the truth and the prediction are lists of labels, "regression" for numbers, or
            "verification" as a short form of `evaluate_pairs`.
        task_options: `labels`, a score column for each class; `header`, the columns' names for a file without any;
            the options of `load_table` that say how to read a table; and the task's own. `TableOptions` lists them.

    Returns:
        The audit, which is not stored.

    Example:
        >>> import pandas as pd
        >>> results = pd.DataFrame({"found": [1, 0, 1, 1], "hair": ["curly", "curly", "wavy", "wavy"]})
        >>> fof.evaluate_table(results, score="found", attributes=["hair"]).recall({"hair": "curly"}).value
        0.5
    """
    given: dict[str, Any] = dict(task_options)
    if task == verification.TASK.name:
        if any(column is not None for column in (prediction, concept, cluster, id)):
            raise FairnessError("Pairs take score= and truth= only. evaluate_pairs has their other arguments.")
        return evaluate_pairs(table, attributes=attributes, **{"similarity": score, "genuine": truth, **given})

    names = names_list(attributes, "attributes")
    labels = names_list(given.get("labels") or (), "labels")
    roles = Roles(truth, prediction, score, concept, dict(zip(labels, labels, strict=True)))
    chosen = _choose_task(task, roles)
    reading_options, task_values, foreign = _sorted_options(given, chosen)
    columns = {
        "score": score,
        "truth": truth,
        "prediction": prediction,
        "concept": concept,
        "cluster": cluster,
        "id": id,
    }
    parameters = {"attributes": names, **columns, "task": chosen.name, **reading_options}

    def read() -> Input:
        for name in foreign:
            warn(f"{name} has no effect here, as the task {chosen.name!r} does not take it.")
        layout = layout_of(parameters)
        hints = [*names, *labels, *filter(None, columns.values())]
        rows = read_table(table, hints, reading(layout, reading_options))
        return Input(chosen, _source(rows, layout, roles, cluster, id), Record(now(), parameters, source=rows.name))

    return make_audit(read, chosen.options.stated(task_values, TABLE, "a table"))


def layout_of(parameters: Mapping[str, Any]) -> Layout:
    """How the table of an audit with these parameters is read."""
    options = {name: parameters.get(name) for name in ("attributes", *LAYOUT_OPTIONS)}
    return table_layout(**options)


def reading(layout: Layout, parameters: Mapping[str, Any]) -> ReadOptions:
    return replace(layout.reading, header=parameters.get("header"))


def cluster_codes(rows: Table, column: str) -> Ints:
    """A row without a value is a cluster of its own."""
    cells = rows.columns[column]
    if cells.dtype.kind not in "iu":
        cells = rows.ids(column, required=False)
        cells[cells == ""] = None
    codes = pd.factorize(cells)[0]
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(rows)), codes)


def _choose_task(asked: str | None, roles: Roles) -> Task:
    check_choice("task", asked, [None, *(task.name for task in registry.TASKS.values() if task.on_tables)])
    has_results = roles.score is not None or roles.prediction is not None
    lacks_truth = roles.truth is None and (roles.prediction is not None or roles.score is None)
    if lacks_truth or has_results == bool(roles.labels):
        raise FairnessError(
            "Name the results: score= alone, truth= with prediction=, truth= with score=, or truth= with labels=."
        )
    fitting = {task.name: task for task in registry.for_columns(roles)}
    if asked is not None and asked not in fitting:
        raise FairnessError(
            f"These columns are for the task {' or '.join(map(repr, fitting))}, not {asked!r}. Leave `task` out."
        )
    return fitting[asked] if asked is not None else next(iter(fitting.values()))


def _sorted_options(given: Mapping[str, Any], task: Task) -> tuple[dict[str, Any], dict[str, Any], list[str]]:
    """The options for reading, those of this task, and the names of those that only other tasks take."""
    known = dict.fromkeys([*READING_OPTIONS, *registry.options_of(TABLE)])
    for name in given:
        if name not in known:
            raise no_such("option for a table named", name, known)
    declared = task.options.declared(TABLE)
    for_reading = {name: value for name, value in given.items() if name in READING_OPTIONS}
    for_task = {name: value for name, value in given.items() if name in declared}
    foreign = [name for name, value in given.items() if name not in for_reading | for_task and value is not None]
    return for_reading, for_task, foreign


def _source(rows: Table, layout: Layout, roles: Roles, cluster: str | None, id_column: str | None) -> ResultsTable:
    def spelled(name: str | None) -> str | None:
        return None if name is None else rows.require(name)

    roles = Roles(
        truth=spelled(roles.truth),
        prediction=spelled(roles.prediction),
        score=spelled(roles.score),
        concept=spelled(roles.concept),
        labels={label: rows.require(label) for label in roles.labels or ()},
    )
    cluster_column = spelled(cluster)
    ids = _row_numbers(len(rows)) if id_column is None else rows.unique_ids_as_text(rows.require(id_column))
    cells: dict[str, Any] = layout.attributes.read_coded(rows)
    return ResultsTable(
        table=rows,
        columns=list(rows.columns),
        roles=roles,
        separators={rows.require(name): separator for name, separator in layout.attributes.lists.items()},
        ids=ids,
        numbered=id_column is None,
        cells=cells,
        cluster=None if cluster_column is None else (cluster_column, cluster_codes(rows, cluster_column)),
    )


def _row_numbers(n_rows: int) -> NDArray[np.str_]:
    """The numbers from 0 as text. Joining thousands and last digits is several times as quick as writing each out."""
    small = np.array([str(number) for number in range(1000)])
    if n_rows <= len(small):
        return small[:n_rows]
    thousands = np.array([str(number) for number in range((n_rows - 1) // 1000 + 1)])
    numbers = np.char.add(thousands[:, None], np.char.zfill(small, 3)).ravel()
    numbers[: len(small)] = small
    return numbers[:n_rows]
