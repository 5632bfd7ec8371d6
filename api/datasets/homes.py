"""A stored audit's link to its dataset: storing it, telling whether it is stale, and views of its people."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import fiftyone as fo

from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.parts import Shown
from fiftyone_fairness.analysis.stored import codec
from fiftyone_fairness.analysis.stored.record import FileMark, Record
from fiftyone_fairness.api.audit import Audit, ExportRequest, require_home
from fiftyone_fairness.api.datasets import exporting, inputs
from fiftyone_fairness.api.datasets.inputs import Target
from fiftyone_fairness.core.fields import LISTS
from fiftyone_fairness.errors import FairnessError, quietly, warn
from fiftyone_fairness.evaluators import registry
from fiftyone_fairness.store import blind_views, copies, fingerprints, private, runs, schema, video_views, views
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples
from fiftyone_fairness.store.runs import Run


@dataclass(frozen=True)
class DatasetHome:
    """`evaluated` is the view that was evaluated, if it is at hand. It outlives a run that has been replaced."""

    dataset: fo.Dataset
    run: Run
    record: Record
    evaluated: Samples | None = None

    @property
    def key(self) -> str:
        return self.run.key

    def evaluated_view(self) -> Samples:
        return runs.load_view(self.dataset, self.run) if self.evaluated is None else self.evaluated

    @reporting_lost_connection
    def has_changed(self, *, trust_stamp: bool) -> bool:
        if self.dataset.deleted or files_have_changed(self.record):
            return True
        if trust_stamp and stamp(self.dataset, self.record.gt_field, self.record.pred_field) == self.record.stamp:
            return False
        assert self.record.fingerprint is not None
        try:
            with quietly():
                return self._digest() != self.record.fingerprint.sha256
        except FairnessError:
            return True

    @reporting_lost_connection
    def view(self, shown: Shown, *, patches: bool, beside: Mapping[str, Shown]) -> Samples:
        if self.is_of_frames:
            return self._view_of_frames(shown, clips=patches, beside=beside)
        pred_field = self.record.pred_field
        if shown.label_ids is None or pred_field is None:
            return views.of_images(self.dataset, shown.sample_ids, {})
        if shown.whole_images and shown.prediction_ids is not None:
            labels = {self._rows_field: shown.label_ids, pred_field: shown.prediction_ids}
            return views.of_images(self.dataset, shown.sample_ids, labels)
        drawn = {field: other.prediction_ids for field, other in beside.items()} | {pred_field: shown.prediction_ids}
        return views.of_people(
            self.dataset, self._rows_field, shown.label_ids, shown.sample_ids, drawn, patches=patches
        )

    @reporting_lost_connection
    def ids_in(self, view: Samples) -> tuple[set[str], set[str]]:
        schema.check_samples(view)
        view = copies.up_to_date(view)
        target = self._target
        if target is not None:
            fields = schema.describe(self.dataset)
            blind = blind_views.blind_to(view, fields, target.gt_field, target.pred_field, on_people=target.on_people)
            view = copies.up_to_date(blind.view) if blind.notes else blind.view
            for note in blind.notes:
                warn(f"{note} The figures stay those of the audit's own threshold.")
        if self.is_of_frames:
            label_ids, sample_ids = video_views.people_in(view, str(self.record.gt_field), self._rows_field)
        else:
            label_ids, sample_ids = views.people_in(view, self._rows_field)
        return set(label_ids), set(sample_ids)

    @reporting_lost_connection
    def export(self, request: ExportRequest) -> Path:
        self.refuse_frames("export")
        if self.has_changed(trust_stamp=False):
            raise FairnessError(f"The audit {self.key!r} is stale, and may name the wrong people. Rerun it first.")
        return exporting.export(self.dataset, self.record, request)

    @property
    def is_of_frames(self) -> bool:
        return private.is_frame_path(self.dataset, self.record.gt_field or "")

    def refuse_frames(self, who: str) -> None:
        """For what needs each image as a file of its own. `who` starts a sentence."""
        if self.is_of_frames:
            views.require_images(views.every_slice(self.dataset, "video"), who)

    def _view_of_frames(self, shown: Shown, *, clips: bool, beside: Mapping[str, Shown]) -> Samples:
        gt_field = str(self.record.gt_field)
        labels = {}
        if shown.label_ids is not None and schema.kind_of(self.dataset, self._rows_field) in LISTS:
            drawn = {field: other.prediction_ids for field, other in beside.items()}
            drawn |= {str(self.record.pred_field): shown.prediction_ids, gt_field: shown.label_ids}
            labels = {field: ids[ids != ""] for field, ids in drawn.items() if ids is not None}
        return video_views.of_frames(self.dataset, gt_field, shown.sample_ids, labels, clips=clips)

    @property
    def _rows_field(self) -> str:
        return str(self.record.rows_field or self.record.gt_field)

    @property
    def _target(self) -> Target | None:
        """None for pairs, which have no field of predictions."""
        gt_field, pred_field = self.record.gt_field, self.record.pred_field
        return Target(gt_field, pred_field, bool(self.record.on_people)) if gt_field and pred_field else None

    def _digest(self) -> str:
        record, target = self.record, self._target
        assert record.fingerprint is not None
        samples = copies.up_to_date(self.evaluated_view())
        fields = inputs.describe(samples)
        if target is not None:
            samples = inputs.audited_samples(samples, fields, target)
        if record.fingerprint.fields is not None:
            return fingerprints.of_fields(samples, record.fingerprint.fields, record.gt_field)
        task = registry.TASKS.get(record.task)
        if task is None or task.on_datasets is None or target is None:
            raise FairnessError(f"The task {record.task!r} is not registered.")
        asked = [*(record.parameters["attributes"] or ()), record.parameters.get("truth")]
        masks = {"use_masks": record.parameters["use_masks"], "true_masks": record.parameters.get("true_masks")}
        scenes = inputs.read_labels(samples, fields, target, task.on_datasets, asked=asked, **masks)
        return fingerprints.of_scenes(scenes, record.fingerprint.of or ())


def save(samples: Samples, key: str, table: Outcomes, record: Record) -> DatasetHome:
    earlier = runs.current(private.root(samples)).get(key)
    if record.plan is None and earlier is not None and Record.from_json(earlier.record).plan is not None:
        raise FairnessError(f"{key!r} holds a label plan's answers. Choose another key, or delete that audit.")
    run = runs.save(samples, key, record.to_json(), codec.encode(table))
    return DatasetHome(private.root(samples), run, record, samples)


def find(dataset: fo.Dataset, key: str) -> DatasetHome:
    run = runs.find(dataset, key)
    return DatasetHome(dataset, run, Record.from_json(run.record))


def of(audit: Audit) -> DatasetHome:
    """The home of a stored audit. Raises for the audit of a table."""
    home = require_home(audit)
    assert isinstance(home, DatasetHome)
    return home


def stamp(samples: Samples, *fields: str | None) -> str:
    return fingerprints.stamp(samples, [field for field in fields if field is not None])


def file_mark(path: Path) -> FileMark:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return FileMark(str(path), path.stat().st_mtime_ns, sha256)


def files_have_changed(record: Record) -> bool:
    """Whether a file that the audit read is still there, and differs."""
    for mark in record.files or ():
        path = Path(mark.path)
        if path.is_file() and path.stat().st_mtime_ns != mark.modified and file_mark(path).sha256 != mark.sha256:
            return True
    return False
