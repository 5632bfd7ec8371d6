"""Evaluating a file of predictions against a file of labels."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api.arguments import now, optional_names, share
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.auditing import Input, make_audit
from fiftyone_fairness.api.files import ground_truth, identity, scenes
from fiftyone_fairness.api.files.scenes import Predicted
from fiftyone_fairness.api.layouts import table_layout
from fiftyone_fairness.core import fields
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.provenance import IMPORTED, Provenance
from fiftyone_fairness.errors import FairnessError, check_choice, collect_notes, counted, listing, warn
from fiftyone_fairness.evaluators import registry
from fiftyone_fairness.evaluators.option_hints import DatasetOptions
from fiftyone_fairness.evaluators.options import LEFT_OUT
from fiftyone_fairness.evaluators.shared import overlaps
from fiftyone_fairness.evaluators.shared.people import Grouping
from fiftyone_fairness.evaluators.shared.rows import AboutTheModel
from fiftyone_fairness.evaluators.shared.sources import SceneSource
from fiftyone_fairness.evaluators.stated import stated_options
from fiftyone_fairness.evaluators.task import Task
from fiftyone_fairness.loaders import files, fit, results
from fiftyone_fairness.loaders.attribute_columns import Spread
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.loaders.labelled_columns import LabelledColumns
from fiftyone_fairness.loaders.reader import ReadOptions, TableSource


def evaluate_files(
    labels: TableSource,
    predictions: TableSource,
    *,
    images: PathLike | None = None,
    attribute_table: TableSource | None = None,
    on: str | None = None,
    task: str | None = None,
    attributes: Sequence[str] | None = None,
    use_masks: bool = False,
    min_confidence: float = 0.0,
    model: str | None = None,
    categories: fit.Categories | None = None,
    box_format: str | None = None,
    box_units: str | None = None,
    skip_unknown_images: bool = False,
    check: bool = True,
    preset: str | None = None,
    image_column: str | None = None,
    box_columns: str | Sequence[str] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    subject_column: str | None = None,
    label_box_format: str | None = None,
    label_box_units: str | None = None,
    one_hot: Spread | None = None,
    votes: Spread | None = None,
    lists: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    progress: Progress = True,
    **task_options: Unpack[DatasetOptions],
) -> Audit:
    """Score every person in a file of labels, with no database. The figures are those that `evaluate` gives.

    A detector is taken to have run on every image, so the people of an image that its file does not mention count as
    missed. `unpredicted="left_out"` leaves such images out instead.

    Args:
        labels: a COCO file, FACET's folder or annotations.csv, or a table or DataFrame as `load_table` takes.
        predictions: a COCO results file, a folder of YOLO text files, or a table or DataFrame. A table without boxes
            holds classes or numbers: of images by file name, or of people by `person_id`.
        images: the folder of the photos, of which only the sizes are read. Labels that give the sizes need none.
        attribute_table: a table of further attributes, with a row for each person or each image.
        on: its key column. By default `person_id` or `annotation_id`, or else the column of file names.
        task: as in `evaluate`, but for your own workflows. By default, the usual one for what the files hold.
        attributes: those to group by. By default, all that could describe a group.
        use_masks: match by mask IoU. People without a mask are left out.
        min_confidence: the threshold that you deploy. Predictions under it do not count.
        model: the model's name, by default that of the predictions' file.
        categories, box_format, box_units: how to read the predictions, as in `import_predictions`.
        skip_unknown_images: leave out predictions for images that the labels lack, rather than stop.
        check: compare the boxes with the people, and stop if another numbering or convention fits far better.
        preset, image_column, box_columns, label_column, id_column, subject_column: how to read a table of labels, as
            in `load_table`.
        label_box_format, label_box_units: the `box_format` and `box_units` of the labels.
        one_hot, votes, lists: attributes that are not one plain column, as in `load_table`. They are those of
            `attribute_table` if there is one.
        sheet, encoding, separator, decimal: how to read each table, where the guess is wrong.
        progress: True for a bar, False for none, or a function of the share done and a label.
        task_options: as in `evaluate`, such as `unpredicted`, `max_detections`, `subject` and `bins`.

    Returns:
        The audit. `save` writes it to a file.

    Example:
        >>> round(fof.evaluate_files("labels.json", "results.json").recall({"hair": "curly"}).value, 2)
        0.35
    """
    check_choice("task", task, [None, *(name for name, declared in registry.TASKS.items() if declared.on_datasets)])
    if model is not None and not isinstance(model, str):
        raise FairnessError(f"model is a {type(model).__name__}. Give the model's name as text.")
    if on is not None and attribute_table is None:
        raise FairnessError("on names a column of attribute_table. Pass that table too, or leave `on` out.")
    matching = {"use_masks": bool(use_masks), "min_confidence": share(min_confidence, "min_confidence")}
    names = optional_names(attributes, "attributes")
    folder = None if images is None else files.existing(images)

    of_tables: dict[str, Any] = {"sheet": sheet, "encoding": encoding, "separator": separator, "decimal": decimal}
    unknown = task_options.get("unknown")
    spread: dict[str, Any] = {"one_hot": one_hot, "votes": votes, "lists": lists}
    layout = table_layout(
        preset,
        image_column=image_column,
        box_columns=box_columns,
        box_format=label_box_format,
        box_units=label_box_units,
        label_column=label_column,
        id_column=id_column,
        subject_column=subject_column,
        unknown=unknown,
        **(spread if attribute_table is None else {}),
        **of_tables,
    )
    stated = results.Stated(box_format, box_units, skip_unknown_images)
    reading = scenes.Reading(stated, ReadOptions(**of_tables), categories, check, numbers=_takes_numbers(task))

    with no_garbage_collection(), collect_notes() as notes, ThreadPoolExecutor(1) as beside:
        plain = beside.submit(scenes.read_ahead, predictions)
        truth = ground_truth.read(labels, folder, layout, use_masks=bool(use_masks), progress=progress)
        if reading.numbers:
            truth.classes = list(map(_as_number, truth.classes))
        if attribute_table is not None:
            table_of_attributes = table_layout(unknown=unknown, **spread, **of_tables)
            ground_truth.add_attributes(truth, attribute_table, on, table_of_attributes)
        predicted = scenes.read_predictions(predictions, plain.result(), truth, reading)
        chosen = _choose_task(truth, predicted, task)
        options = stated_options(chosen, chosen.name, matching, dict(task_options))
        audit = make_audit(_Request(truth, predicted, folder, chosen, options, names, model).prepare, options)
    # What was said while reading belongs in the record too.
    return Audit(audit.outcomes, replace(audit.record, notes=list(dict.fromkeys(notes))))


def _takes_numbers(task: str | None) -> bool:
    on_datasets = None if task is None else registry.TASKS[task].on_datasets
    return on_datasets is not None and on_datasets.accepts(fields.Kinds(fields.REGRESSION, fields.REGRESSION))


def _as_number(label: str | None) -> Any:
    """The loaders read a column of numbers, and then write each as a class's name. Other names stay as they are."""
    try:
        return float(str(label))
    except ValueError:
        return label


def _choose_task(truth: LabelledColumns, predicted: Predicted, asked: str | None) -> Task:
    truth_kind = fields.DETECTIONS if truth.has_boxes else fields.CLASSIFICATION
    fitting = {task.name: task for task in registry.for_fields(fields.Kinds(truth_kind, predicted.kind))}
    if asked is None:
        return next(iter(fitting.values()))
    if asked not in fitting:
        raise FairnessError(
            f"{predicted.source} holds predictions for {' or '.join(fitting)}, not {asked}. Leave `task` out."
        )
    return fitting[asked]


@dataclass(frozen=True)
class _Request:
    """What one call has read, and its checked arguments."""

    truth: LabelledColumns
    predicted: Predicted
    folder: Path | None
    task: Task
    options: Mapping[str, Any]
    attributes: list[str] | None
    model: str | None

    def prepare(self) -> Input:
        assert self.task.on_datasets is not None
        truth, predicted = self.truth, self.predicted
        named = [self.options.get(option) for option in ("truth", "weights")]
        asked = [*(self.attributes or ()), *named, *self.task.on_datasets.reads_truth]
        use_masks = self.options.get("use_masks", False)
        labelled = scenes.build(truth, predicted, self.folder, ran=self._ran(), asked=asked, use_masks=use_masks)
        about_the_model = AboutTheModel(
            attribute=scenes.PREDICTION if predicted.of_people else None,
            classes=predicted.classes or (),
            bystanders_unlabelled=truth.info.get("source") == "FACET",
        )
        grouping = Grouping(self.attributes, dict(truth.info.get("bins", [])), (), list(predicted.of_people))
        prepared = overlaps.in_fractions(labelled) if truth.has_boxes else labelled
        return Input(self.task, SceneSource(prepared, about_the_model, grouping), self._record(labelled))

    def _ran(self) -> NDArray[np.bool_]:
        """A detector that finds nothing in an image writes nothing. A classifier always has an answer."""
        mentioned = self.predicted.mentioned
        if self.predicted.kind == fields.DETECTIONS and self.options.get("unpredicted") != LEFT_OUT:
            return np.ones_like(mentioned)
        return mentioned

    def _record(self, labelled: Scenes) -> Record:
        source, created = self.predicted.source, now()
        # use_masks and min_confidence are always recorded. If they take effect, their values replace these.
        parameters = {"task": self.task.name, "attributes": self.attributes, "use_masks": False, "min_confidence": 0.0}
        return Record(
            created=created,
            parameters=parameters,
            model=Provenance(self.model or source, IMPORTED, classes=self.predicted.classes, source=source),
            source=source,
            synthetic=bool(self.truth.info.get("synthetic")),
            samples=len(labelled.ids),
            samples_not_run=int((~labelled.ran).sum()),
            truth_sha256=identity.truth_digest(labelled),
            silent_images=self._silent_images(labelled) or None,
        )

    def _silent_images(self, labelled: Scenes) -> list[str]:
        """The labelled images that count as missed only because the file says nothing of them."""
        if self.options.get("unpredicted") is not None:
            return []
        has_labels = np.bincount(self.truth.images, minlength=len(labelled.ids)) > 0
        silent = labelled.ids[has_labels & labelled.ran & ~self.predicted.mentioned].tolist()
        if silent:
            warn(
                f"{self.predicted.source} has nothing for {counted(len(silent), 'labelled image')} "
                f"({listing(silent, 3)}), so everyone there counts as missed. If the model ran there, confirm that "
                'with unpredicted="missed". If it did not, pass unpredicted="left_out".'
            )
        return silent
