"""Evaluating a dataset's predictions into a stored audit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.stored.record import Fingerprint, Record
from fiftyone_fairness.api import workflows
from fiftyone_fairness.api.arguments import now, optional_names, share
from fiftyone_fairness.api.audit import Audit, Home
from fiftyone_fairness.api.auditing import Input, make_audit
from fiftyone_fairness.api.datasets import homes, inputs, stored_slices, targets
from fiftyone_fairness.api.datasets.inputs import Target
from fiftyone_fairness.api.datasets.kept_findings import keeping_findings
from fiftyone_fairness.api.files import identity
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.fields import FRAMES, OBJECTS, Fields
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, check_choice, listing, no_such, quietly, warn
from fiftyone_fairness.evaluators import custom, registry
from fiftyone_fairness.evaluators.option_hints import DatasetOptions
from fiftyone_fairness.evaluators.shared import clusters, overlaps, people, workflow_exhibits
from fiftyone_fairness.evaluators.shared.people import Grouping
from fiftyone_fairness.evaluators.shared.rows import AboutTheModel
from fiftyone_fairness.evaluators.shared.sources import SceneSource
from fiftyone_fairness.evaluators.shared.workflow import Workflow
from fiftyone_fairness.evaluators.stated import stated_options
from fiftyone_fairness.evaluators.task import Task
from fiftyone_fairness.store import (
    blind_views,
    copies,
    datasets,
    fingerprints,
    private,
    provenance,
    reading,
    runs,
    schema,
)
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples


@reporting_lost_connection
def evaluate(
    samples: Samples,
    pred_field: str,
    *,
    gt_field: str = GROUND_TRUTH,
    key: str | None = None,
    task: str | Workflow | Callable[..., Any] | None = None,
    attributes: Sequence[str] | None = None,
    use_masks: bool = False,
    min_confidence: float = 0.0,
    progress: Progress = True,
    **task_options: Unpack[DatasetOptions],
) -> Audit:
    """Score every person, and store the audit with the dataset. An audit of the same key is replaced.

    Args:
        samples: a dataset, or a view. People that a view hides are not audited, but can still match a prediction.
            Steps of a view that pick by the predictions are ignored, with a warning. A grouped dataset is audited
            on every slice, and videos may be given as clips or as frames.
        pred_field: a sample field, a frame field such as "frames.pred", or an attribute of the people such as
            `apply_clip` writes.
        gt_field: the field of the true labels.
        key: the name to store it under. By default `pred_field`, plus "_masks" with masks.
        task: "person_detection", "detection", "open_vocabulary", "keypoints", "tracks", "segmentation",
            "classification", "multilabel", "regression", or your own function or `Workflow`. By default, the usual
            one for what the fields hold.
        attributes: of the people or their samples. By default, all that could describe a group.
        use_masks: match by mask IoU. People without a mask are left out.
        min_confidence: the threshold that you deploy. Predictions under it do not count.
        progress: True for a bar, False for none, or a function of the share done and a label.
        task_options: such as `unpredicted`, `max_detections`, `subject` and `bins`. `DatasetOptions` lists them all,
            with the tasks that take each.

    Returns:
        The audit. Print it for a summary.

    Example:
        >>> strict = fof.evaluate(dataset, "pred", key="strict", min_confidence=0.5)
        >>> round(strict.recall().value, 3)
        0.483
    """
    schema.check_samples(samples)
    samples = copies.up_to_date(samples)
    fields = inputs.describe(samples)
    gt_field, pred_field = targets.at_their_level(samples, fields, gt_field, pred_field)
    workflow = _workflow_of(task)
    if workflow is None:
        target = targets.find(samples, fields, gt_field, pred_field)
        chosen = targets.choose_task(fields, target, task if isinstance(task, str) else None)
    else:
        target, chosen = Target(gt_field, pred_field), custom.TASK
    task_name = chosen.name if workflow is None else workflow.name
    matching = {"use_masks": bool(use_masks), "min_confidence": share(min_confidence, "min_confidence")}
    options = stated_options(chosen, task_name, matching, dict(task_options))
    if key is None:
        key = f"{target.pred_field}_masks" if use_masks else target.pred_field
    runs.check_key(key)

    parameters = {
        "pred_field": target.pred_field,
        "gt_field": gt_field,
        "task": task_name,
        "attributes": optional_names(attributes, "attributes"),
        # These two are always recorded. If they take effect, their values replace these.
        "use_masks": False,
        "min_confidence": 0.0,
    }
    request = _Request(samples, fields, target, key, parameters, options, progress)
    if workflow is not None:
        return keeping_findings(make_audit(partial(request.for_workflow, workflow), options))
    with no_garbage_collection():
        return keeping_findings(make_audit(partial(request.for_task, chosen), options))


def _workflow_of(task: Any) -> Workflow | None:
    if task is None:
        return None
    if isinstance(task, str) and task in registry.TASKS:
        declared = registry.TASKS[task]
        if declared.on_datasets is not None:
            return None
        if task not in workflows.known():
            raise FairnessError(declared.elsewhere or f"The task {task!r} takes a table. Call evaluate_table.")
    workflow = workflows.resolve(task)
    if workflow is None:
        of_datasets = [name for name, declared in registry.TASKS.items() if declared.on_datasets]
        check_choice("task", task, [None, *of_datasets, *workflows.known()])
    return workflow


@dataclass(frozen=True)
class _Request:
    """One call's checked arguments, and the reading that follows from them."""

    given: Samples
    fields: Fields
    target: Target
    key: str
    parameters: dict[str, Any]
    options: Mapping[str, Any]
    progress: Progress

    def for_task(self, task: Task) -> Input:
        assert task.on_datasets is not None
        samples, record = self._start()
        asked = [*(self.parameters["attributes"] or ()), self.options.get("truth"), self.options.get("weights")]
        use_masks = self.options.get("use_masks", False)
        scenes = inputs.read_labels(
            samples,
            self.fields,
            self.target,
            task.on_datasets,
            asked=asked,
            use_masks=use_masks,
            true_masks=self.options.get("true_masks"),
            progress=self.progress,
        )
        record = replace(record, samples=len(scenes.ids), samples_not_run=int((~scenes.ran).sum()))

        def store(table: Outcomes, record: Record) -> Home:
            watched = [*self._watched(table), *people.BOOKKEEPING, *task.on_datasets.reads_truth]  # type: ignore[union-attr]
            fingerprint = Fingerprint(fingerprints.of_scenes(scenes, watched), of=watched)
            return self._save(
                table, replace(record, fingerprint=fingerprint, truth_sha256=identity.truth_digest(scenes))
            )

        if self.fields.kind_of(self.target.gt_field) in OBJECTS:
            prepared = overlaps.in_fractions(scenes)
        else:
            prepared = scenes.with_a_label_each()
        source = SceneSource(prepared, self._about_the_model(record.model), self._grouping(scenes))
        return Input(task, source, record, self._with_cautions(samples, record), store)

    def for_workflow(self, workflow: Workflow) -> Input:
        paths = [self.target.gt_field, self.target.pred_field]
        further = workflow.further_fields()
        for path in [*paths, *(name for name, needed in further.items() if needed)]:
            if not isinstance(path, str) or path not in self.fields.paths:
                raise no_such(f"field for {workflow.name} named", path, self.fields.names)
        named = [name for name in further if name in self.fields.paths]
        samples, record = self._start()
        scenes = inputs.read_samples(samples, self.fields, self.parameters["attributes"], self.progress, paths[0])
        numbers = custom.run(workflow, scenes, named, reading.read_values(samples, [*paths, *named]))
        record = replace(record, samples=len(scenes.ids), rows_field=inputs.EVERY_SAMPLE)

        def store(table: Outcomes, record: Record) -> Home:
            fingerprint = inputs.fingerprint_of_fields(samples, [*paths, *named, *self._watched(table)], paths[0])
            return self._save(table, replace(record, fingerprint=fingerprint, workflow=workflows.mark(workflow)))

        grouping = self._grouping(scenes)
        grouping = replace(
            grouping, ignored=(*grouping.ignored, *(path.removeprefix(FRAMES) for path in paths), *named)
        )
        source = SceneSource(scenes, self._about_the_model(record.model), grouping)
        finish = partial(workflow_exhibits.with_exhibits, workflow=workflow)
        return Input(custom.task_for(workflow, numbers), source, record, finish, store)

    def _start(self) -> tuple[Samples, Record]:
        """The samples to read, and what is known before reading. The stamp comes first, so that no write is missed."""
        target = self.target
        path = target.prediction_path(self.fields)
        provenance.require_finished(self.given, [path, *self._attribute_paths()])
        record = Record(
            created=now(),
            parameters=self.parameters,
            model=provenance.read(self.given, path),
            dataset=private.root(self.given).name,
            synthetic=bool(datasets.info(self.given).get("synthetic")),
            on_people=target.on_people,
            stamp=homes.stamp(self.given, target.gt_field, target.pred_field),
        )
        return inputs.audited_samples(self.given, self.fields, target), record

    def _attribute_paths(self) -> list[str]:
        """The fields that this audit could group by."""
        prefix = self.fields.label_path(self.target.gt_field)
        paths = {name: f"{prefix}.{name}" for name in self.fields.label_attributes.get(self.target.gt_field, ())}
        candidates = [*((name, name) for name in self.fields.sample_attributes), *paths.items()]
        asked = self.parameters["attributes"]
        if asked is None:
            return [path for _, path in candidates if path not in self.fields.written_by_models]
        return [path for name, path in candidates if fold_name(name) in map(fold_name, asked)]

    def _about_the_model(self, model: Provenance | None) -> AboutTheModel:
        path = self.target.prediction_path(self.fields)
        return AboutTheModel(
            attribute=self.target.pred_field if self.target.on_people else None,
            classes=() if model is None else model.kept_classes or model.classes or (),
            gaps_never_run=partial(provenance.shows_never_run, self.given, path),
            bystanders_unlabelled=datasets.info(self.given).get("source") == "FACET",
        )

    def _grouping(self, scenes: Scenes) -> Grouping:
        present = {fold_name(name) for name in (*scenes.fields, *scenes.truth.fields)}
        remembered = dict(datasets.info(self.given).get("bins", []))
        bins = {name: edges for name, edges in remembered.items() if fold_name(name) in present}
        ignored = [self.target.pred_field]
        if self.parameters["attributes"] is None:
            ignored += self._rival_predictions(scenes, [*bins, *self.options.get("bins", ())])
        return Grouping(self.parameters["attributes"], bins, (), ignored)

    def _rival_predictions(self, scenes: Scenes, binned: Sequence[str]) -> list[str]:
        """Where the prediction is a bare fraction, the fractions beside it are probably other models'."""
        path = self.target.prediction_path(self.fields)
        if path not in self.fields.fractions:
            return []
        parent, dot, _ = path.rpartition(".")
        accounted_for = (*binned, self.target.pred_field, self.target.gt_field, self.options.get("truth"))
        beside = scenes.truth.fields if dot else scenes.fields
        rivals = [name for name in beside if parent + dot + name in self.fields.fractions and name not in accounted_for]
        worth_naming = [name for name in rivals if people.could_describe_people(name) and fold_name(name) != "area"]
        if worth_naming:
            warn(
                f"{listing(worth_naming)} may be other models' output, so nobody is grouped by them. "
                "To use them, name them in `attributes`."
            )
        return rivals

    def _with_cautions(self, samples: Samples, record: Record) -> Callable[[Outcomes], Outcomes]:
        cautions = []
        if not self.target.on_people and blind_views.filters(samples, self.target.pred_field):
            cautions.append(f"The view filters {self.target.pred_field}, so only the predictions that pass it count.")
        if record.model is not None and record.model.mixed_from:
            cautions.append(f"The predictions come from several models or runs: {listing(record.model.mixed_from)}.")
        return lambda table: replace(
            table, cautions=(*table.cautions, *cautions, *stored_slices.cautions(samples, table))
        )

    def _watched(self, table: Outcomes) -> list[str]:
        """The attributes whose change would make the audit stale."""
        pred_field = self.target.pred_field
        of_options = [self.options.get(option) for option in ("subject", "truth", "weights")]
        named = filter(None, (*of_options, table.subject))
        return [*table.attributes, pred_field, f"{pred_field}_confidence", clusters.SUBJECT, *named]

    def _save(self, table: Outcomes, record: Record) -> Home:
        return homes.save(self._to_store(), self.key, table, record)

    def _to_store(self) -> Samples:
        """The view that a rerun starts from. Patches are stored as their images, which outlast them."""
        if not private.is_generated(self.given) or self.fields.is_of_frames(self.target.gt_field):
            return self.given
        with quietly():
            return inputs.audited_samples(self.given, self.fields, self.target)
