"""Auditing a table of results, with no database."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import attributes as attribute_tools
from fiftyone_fairness.analysis import metrics
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.api.arguments import check_options, names_list, now, share
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.loading import table_layout
from fiftyone_fairness.core.values import UNKNOWN_WORDS, fold_name
from fiftyone_fairness.errors import FairnessError, check_choice, collect_notes, counted, listing, no_such, tell
from fiftyone_fairness.evaluators import classification
from fiftyone_fairness.evaluators.classification import Marks
from fiftyone_fairness.loaders.reader import TableSource, read_table
from fiftyone_fairness.loaders.table import Table

SCORES = "scores"
_LAYOUT_OPTIONS = ("one_hot", "votes", "lists", "unknown", "bins", "sheet", "encoding", "separator", "decimal")
_OPTIONS = (*_LAYOUT_OPTIONS, "header", "positive", "threshold")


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
    **task_options: Any,
) -> Audit:
    """Audit a DataFrame, or a CSV, TSV, xlsx or Parquet file, with a row per person or record.

    Name `score` alone for results that are already scored from 0 to 1; `truth` and `prediction` for classes; or
    `truth` and `score` for yes-or-no labels with the positive class's score.

    Args:
        attributes: the columns to group by. A cell may hold a list.
        concept: the column of classes to slice by, by default the true class.
        cluster: the column that rows share when they are not independent, such as the image or the subject.
        id: a column of unique ids, on which `compare` joins. Without it, rows are known by their number.
        task_options: `positive` (the positive class), `threshold` (0.5; a score at or above it is positive), `header`
            (column names for a file without any), and `one_hot`, `votes`, `lists`, `unknown`, `bins`, `sheet`,
            `encoding`, `separator` and `decimal` as in `load_table`.
    """
    check_options(task_options, _OPTIONS, "a table")
    check_choice("task", task, [None, SCORES, classification.TASK])
    names = names_list(attributes, "attributes")
    layout = table_layout(attributes=names, **{k: v for k, v in task_options.items() if k in _LAYOUT_OPTIONS})
    roles = {"score": score, "truth": truth, "prediction": prediction, "concept": concept, "cluster": cluster, "id": id}
    with collect_notes() as notes:
        reading = replace(layout.reading, header=task_options.get("header"))
        rows = read_table(table, [*names, *(name for name in roles.values() if name is not None)], reading)
        columns = {role: rows.require(name) for role, name in roles.items() if name is not None}
        ids = rows.unique_ids(columns["id"]).astype(str) if id is not None else np.arange(len(rows)).astype(str)
        kept, left_out = _complete_rows(rows, columns)
        rows, ids = rows.take(kept), ids[kept]
        marks, classes = _mark(rows, columns, task_options)
        found_task = SCORES if truth is None else classification.TASK
        if task not in (None, found_task):
            raise FairnessError(f"These columns are for the task {found_task!r}, not {task!r}. Leave `task` out.")
        if concept is not None:
            classes = rows.attribute(columns["concept"])
        outcomes = Outcomes(
            task=found_task,
            ids=ids,
            clusters=_clusters(rows, columns.get("cluster")),
            attributes=_attributes(
                layout.attributes.read(rows), classes, columns.get("concept", columns.get("truth")), layout.bins
            ),
            metrics=marks.metrics,
            scores=marks.scores,
            missed=marks.missed,
            details=marks.details,
            settings={**marks.settings, "numbered_rows": id is None, "own_concepts": concept is not None},
        )
    parameters = {"attributes": names, **roles, "task": found_task, **task_options}
    record = {"created": now(), "source": rows.name, "parameters": parameters, "model": None, "left_out": left_out}
    return Audit(outcomes, {**record, "notes": list(notes)})


def _complete_rows(rows: Table, columns: Mapping[str, str]) -> tuple[np.ndarray, dict[str, int]]:
    """The rows that have a truth and a result. Not run is not missed, so the others are left out and counted."""
    if not (
        {"score"} == set(columns) & {"score", "truth", "prediction"}
        or ("truth" in columns and {"score", "prediction"} & set(columns))
    ):
        raise FairnessError("Name the results: score= alone, truth= with prediction=, or truth= with score=.")
    keep, left_out = np.ones(len(rows), dtype=bool), {}
    for role in ("truth", "prediction" if "prediction" in columns else "score"):
        if role in columns:
            if role == "score":
                blank = np.isnan(rows.numbers(columns[role], required=False))
            else:
                # A model that answers "unknown" has answered, and wrongly.
                blank = (
                    pd.Series(rows.text(columns[role]))
                    .str.casefold()
                    .isin(UNKNOWN_WORDS - ({"unknown"} if role == "prediction" else set()))
                    .to_numpy()
                )
            blank = blank & keep
            if blank.any():
                left_out[f"no {role}"] = int(blank.sum())
                tell(
                    f"{rows.name}: {columns[role]} is empty on {counted(int(blank.sum()), 'row')}, now left out: "
                    f"row {listing(rows.lines[blank])}."
                )
            keep &= ~blank
    if not keep.any():
        raise FairnessError(f"No row of {rows.name} has a result, so there is nothing to audit.")
    return np.flatnonzero(keep), left_out


def _mark(rows: Table, columns: Mapping[str, str], options: Mapping[str, Any]) -> tuple[Marks, list[Any]]:
    """The scores, and the classes to use as concepts."""
    scores = None if "prediction" in columns else rows.numbers(columns["score"])
    for row in () if scores is None else np.flatnonzero((scores < 0) | (scores > 1))[:1]:
        raise FairnessError(
            f"{rows.where(row)}: {columns['score']} is {rows.text(columns['score'])[row]}. "
            "Scale scores to between 0 and 1."
        )
    nobody: list[Any] = [None] * len(rows)
    if "truth" not in columns:
        assert scores is not None
        return Marks((metrics.SCORE,), {metrics.SCORE.name: scores}, scores == 0, {}, {}), nobody

    truths = rows.attribute(columns["truth"])
    classes = [tuple(cell) if isinstance(cell, list) else (cell,) for cell in truths]
    if "prediction" in columns:
        predicted = rows.attribute(columns["prediction"])
        if any(isinstance(cell, list) for cell in predicted):
            raise FairnessError(f"{rows.name}: {columns['prediction']} holds lists. Give one class a row.")
        marks = classification.mark(classes, predicted, positive=options.get("positive"))
    else:
        assert scores is not None
        threshold = share(options.get("threshold", 0.5), "threshold")
        marks = classification.mark_scores([own[0] for own in classes], scores, threshold, options.get("positive"))
    return marks, truths


def _clusters(rows: Table, column: str | None) -> np.ndarray:
    if column is None:
        return np.arange(len(rows))
    cells = rows.columns[column]
    if cells.dtype.kind not in "iu":
        cells = rows.ids(column, required=False)
        cells[cells == ""] = None
    codes = pd.factorize(cells)[0]
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(rows)), codes)


def _attributes(
    cells: Mapping[str, list[Any]], classes: list[Any], class_column: str | None, bins: Mapping[str, Collection[float]]
) -> dict[str, attribute_tools.Attribute]:
    edges: dict[str, Any] = {fold_name(name): own for name, own in bins.items()}
    for name in bins:
        if fold_name(name) not in map(fold_name, cells):
            raise no_such("attribute to bin named", name, cells)
    table = {CONCEPT: attribute_tools.build(CONCEPT, classes, categorical=True)}
    for name, own in cells.items():
        if name == CONCEPT and not table[CONCEPT].values:
            table[CONCEPT] = attribute_tools.build(CONCEPT, own, categorical=True)
        elif name != CONCEPT or class_column != CONCEPT:
            table[f"{name}_attribute" if name == CONCEPT else name] = attribute_tools.build(
                name, own, edges=edges.get(fold_name(name))
            )
    if class_column is not None and fold_name(class_column) not in map(fold_name, table):
        table[class_column] = replace(table[CONCEPT], derived=True)
    return table
