"""Importing predictions from files into a dataset."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fiftyone_fairness.api.arguments import now
from fiftyone_fairness.api.datasets import model_setup, video_results
from fiftyone_fairness.api.files.predictions import read_classes, read_source
from fiftyone_fairness.core import images as image_files
from fiftyone_fairness.core.fields import FRAMES
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.provenance import IMPORTED, Provenance, classes_of_both
from fiftyone_fairness.core.records import GROUND_TRUTH, Label, StoredImage
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.loaders import files, fit, results
from fiftyone_fairness.loaders.reader import ReadOptions, TableSource
from fiftyone_fairness.loaders.table import Table
from fiftyone_fairness.store import datasets, private, reading, views, writing
from fiftyone_fairness.store.changes import scope_of
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.places import Place, Target, targets_of
from fiftyone_fairness.store.predictions import PredictionChange, PredictionField
from fiftyone_fairness.store.private import Samples

_BATCH = 1000


@dataclass(frozen=True)
class Imported:
    """What `import_predictions` wrote: how many predictions, onto how many samples."""

    label_field: str
    samples: int
    predictions: int


@dataclass(frozen=True)
class _Images:
    """The images that a source may name, and those of them that the view shows, with the people that it shows."""

    known: list[StoredImage]
    in_view: list[StoredImage]


@dataclass(frozen=True)
class _Import:
    """A source that has been read and checked.

    Attributes:
        in_view: the samples or people that the model is taken to have been given.
        predictions: what the source says of them.
        classes: the classes that a detector can name.
        passed_over: frames of the view that the model is known not to have been given.
    """

    place: Place
    in_view: set[Target]
    predictions: Mapping[Target, list[Label] | Label]
    classes: tuple[str, ...] | None = None
    passed_over: frozenset[Target] = frozenset()


@reporting_lost_connection
def import_predictions(
    samples: Samples,
    source: TableSource,
    *,
    label_field: str,
    gt_field: str = GROUND_TRUTH,
    model: str | None = None,
    categories: fit.Categories | None = None,
    box_format: str | None = None,
    box_units: str | None = None,
    every: int | None = None,
    skip_unknown_images: bool = False,
    check: bool = True,
    overwrite: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    progress: Progress = True,
) -> Imported:
    """Import COCO results, a folder of YOLO text files, a table, or a tracker's results for videos.

    A detector is taken to have run on every sample, so one that the source does not mention holds an empty list. A
    table without boxes holds classes: of images by file name, or of people by `person_id`. The import replaces an
    earlier one on these samples, and changes nothing outside them.

    Args:
        samples: the dataset, or a view of the samples or people that the model ran on.
        source: a COCO results file, a folder of YOLO text files, a table's file, or a DataFrame. For videos, a file
            of MOTChallenge results that is named after its video, a folder of those, or Ultralytics' text files.
        label_field: the field for the predictions.
        gt_field: the field of the people.
        model: what to record as the model's name, by default the source's. To import one model's predictions in
            several parts, give each part the same name.
        categories: the source's class names by number, such as {0: "person"}.
        box_format: "xywh", "xyxy" or "cxcywh", where it is not the format's own.
        box_units: "pixels" or "relative".
        every: for videos, that the model ran on every nth frame only, as with Ultralytics' `vid_stride`.
        skip_unknown_images: leave out entries for images that the dataset lacks, rather than stop.
        check: compare the boxes with the people, and stop if another numbering or convention fits far better.
        overwrite: replace values that did not come from an earlier import.
        sheet: the sheet of a workbook.
        encoding: a text table's encoding, where the guess is wrong.
        separator: the character between a text table's columns.
        decimal: the decimal mark of a table's numbers.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        The field, the number of samples that were written to, and the number of predictions.

    Example:
        >>> fof.import_predictions(dataset, "results.json", label_field="detr", model="DETR")
        Imported(label_field='detr', samples=4, predictions=6)
    """
    # A table of classes is about whole videos.
    of_frames = views.means_frames(samples, label_field) and (
        video_results.is_a_trackers(source) or str(label_field).startswith(FRAMES) or private.shows_frames(samples)
    )
    if of_frames:
        label_field = model_setup.name_of_frame_field(label_field, gt_field)
    else:
        samples = views.every_slice(views.as_source(samples, gt_field))
        writing.check_field_name(label_field, gt_field)
    if every is not None:
        model_setup.check_every(every)
    if model is not None and not isinstance(model, str):
        raise FairnessError(f"model is a {type(model).__name__}. Give the model's name as text.")
    stated = results.Stated(box_format, box_units, skip_unknown_images)
    with no_garbage_collection():
        tracked: video_results.VideoResults | None
        if of_frames:
            people = FRAMES + gt_field.removeprefix(FRAMES)
            tracked = video_results.of_videos(samples, source, people, stated, every)
        else:
            tracked = video_results.of_image_sequences(samples, source, gt_field, stated, every)
        if tracked is not None:
            place = Place.of_detections(samples, label_field, of_frames=of_frames)
            ready, source_name = _of_frames(place, tracked, categories, check=check), tracked.name
        elif every is not None:
            raise FairnessError("every= is for a tracker's results on videos. Leave it out.")
        else:
            options = ReadOptions(sheet, encoding, separator, decimal)
            ready, source_name = _of_images(samples, source, stated, options, categories, label_field, gt_field, check)
        record = Provenance(model or source_name, IMPORTED, classes=ready.classes, source=source_name, created=now())
        _write(samples, ready, record, _digest(source), named=bool(model), overwrite=overwrite, progress=progress)
    sample_ids = {target.sample_id for target in ready.predictions}
    count = sum(len(labels) if isinstance(labels, list) else 1 for labels in ready.predictions.values())
    if private.shows_frames(samples):
        samples.reload()  # a view of frames is a copy, which would not show what has been written
    return Imported(ready.place.path if of_frames else label_field, len(sample_ids), count)


def _of_frames(
    place: Place, tracked: video_results.VideoResults, categories: fit.Categories | None, *, check: bool
) -> _Import:
    labels, classes = fit.to_labels(tracked.results, tracked.known, {}, categories, check)
    both = zip(tracked.known, labels, strict=True)
    predictions = {Target(frame.id): listed for frame, listed in both if frame.id in tracked.covered}
    if not predictions:
        raise FairnessError(f"{tracked.name} is for none of the frames in this view. Check the view.")
    in_view, passed_over = (set(map(Target, ids)) for ids in (tracked.in_view, tracked.passed_over))
    return _Import(place, in_view, predictions, tuple(classes), frozenset(passed_over))


def _of_images(
    samples: Samples,
    source: TableSource,
    stated: results.Stated,
    options: ReadOptions,
    categories: fit.Categories | None,
    label_field: str,
    gt_field: str,
    check: bool,
) -> tuple[_Import, str]:
    """The import, and the source's name."""

    def among(known: Samples) -> tuple[_Import, str]:
        images = _read_images(samples, known, gt_field)
        content, name = _read(source, images, stated, options)
        if isinstance(content, Table):
            return _classes(samples, content, images, stated, label_field=label_field, gt_field=gt_field), name
        advice = "For videos, give MOTChallenge's results, or the folder of Ultralytics' text files."
        views.require_images(samples, f"Importing the boxes of {name}", advice)
        return _detections(samples, content, images, categories, label_field=label_field, check=check), name

    dataset = private.root(samples)
    own_slices = views.slices_beside(samples)
    try:
        return among(views.every_slice(dataset, samples.media_type))
    except FairnessError:
        if own_slices is None:
            raise
    # The cameras of a rig often name their files alike. A name then means the file of the view's own camera.
    return among(own_slices)


def _read_images(samples: Samples, every_image: Samples, gt_field: str) -> _Images:
    known = reading.read_images(every_image, gt_field, ["person_id"])
    if not private.stages(samples):
        return _Images(known, known)
    in_view = {image.id: image for image in reading.read_images(samples, gt_field, ["person_id"])}
    return _Images(known, list(in_view.values()))


def _read(
    source: TableSource, images: _Images, stated: results.Stated, options: ReadOptions
) -> tuple[results.Results | Table, str]:
    """Detections, or a table that has no boxes; and the source's name."""
    matchable = _with_unique_coco_ids(images)
    content, name = read_source(source, matchable, {image.id for image in images.in_view}, stated, options)
    if not isinstance(content, Table):
        _refuse_shared_coco_ids(content, matchable, images, name)
    return content, name


def _with_unique_coco_ids(images: _Images) -> list[StoredImage]:
    """The known images, in their order, such that no `coco_id` leads to the wrong one of two.

    An id that the view has belongs to the view's sample. One that the view has twice is given to a stand-in at the
    end of the list, so that a source which relies on it can be told from one that goes by file names.
    """
    in_view = {image.id for image in images.in_view}
    uses = Counter(image.coco_id for image in images.known if image.id in in_view)
    del uses[None]
    matchable = []
    for image in images.known:
        uses_in_view = uses.get(image.coco_id, 0)
        keeps_id = uses_in_view == 0 or (uses_in_view == 1 and image.id in in_view)
        matchable.append(image if keeps_id else replace(image, coco_id=None))
    shared = [coco_id for coco_id, count in uses.items() if count > 1]
    return matchable + [StoredImage("", f"(coco_id {coco_id})", None, None, coco_id) for coco_id in shared]


def _refuse_shared_coco_ids(
    detections: results.Results, matchable: Sequence[StoredImage], images: _Images, source_name: str
) -> None:
    stand_ins = np.unique(detections.images[detections.images >= len(images.known)])
    if not len(stand_ins):
        return
    shared = [matchable[position].coco_id for position in stand_ins]
    paths = [image.path for image in images.in_view if image.coco_id == shared[0]]
    raise FairnessError(
        f"{source_name} names images by ids that several samples have as their coco_id ({listing(shared)}). "
        f"{shared[0]} could be {listing(paths)}. Import onto a view that has each id once, delete the repeated "
        "samples, or give each entry a file_name."
    )


def _detections(
    samples: Samples,
    detections: results.Results,
    images: _Images,
    categories: fit.Categories | None,
    *,
    label_field: str,
    check: bool,
) -> _Import:
    _fill_sizes([images.known[position] for position in np.unique(detections.images).tolist()])
    numbering = dict(datasets.info(samples).get("categories", []))
    labels, classes = fit.to_labels(detections, images.known, numbering, categories, check)
    by_image = {Target(image.id): listed for image, listed in zip(images.known, labels, strict=True)}
    predictions = {Target(image.id): by_image[Target(image.id)] for image in images.in_view}
    return _Import(Place.of_detections(samples, label_field), set(predictions), predictions, tuple(classes))


def _classes(
    samples: Samples, table: Table, images: _Images, stated: results.Stated, *, label_field: str, gt_field: str
) -> _Import:
    classes = read_classes(table, images.known, stated)
    if classes.of_people:
        writing.check_field_name(label_field, "class2", "person_id")
    place = Place.of_classes(samples, label_field, gt_field if classes.of_people else None)
    in_view = targets_of(images.in_view, people=classes.of_people)
    by_target = {Target.at(images.known, *position): label for position, label in classes.labels.items()}
    predictions = {target: label for target, label in by_target.items() if target in in_view}
    if not predictions:
        raise FairnessError(f"{table.name}: none of its rows is for a sample or person in this view. Check the view.")
    return _Import(place, in_view, predictions)


def _write(
    samples: Samples,
    ready: _Import,
    record: Provenance,
    digest: str | None,
    *,
    named: bool,
    overwrite: bool,
    progress: Progress,
) -> None:
    """Replace the predictions of everyone in the view; or, for a further part of one model's, of those it names."""
    field = PredictionField(ready.place)
    if not overwrite:
        _require_earlier_import(field)
    # Two files of one name may well come from two models, so that alone does not show that they are one.
    same_file = digest is not None and digest == field.state.source_digest
    same_model = field.earlier is not None and field.earlier.model == record.model and (named or same_file)
    further_part = same_model and not overwrite and not _repeats_stopped_replacement(field, ready)
    targets = set(ready.predictions) if further_part else ready.in_view
    if field.earlier is not None and same_model and field.holders - targets:
        record = replace(record, classes=classes_of_both(field.earlier, record))

    with PredictionChange(samples, field, targets, record, same_model=same_model) as change:
        if field.earlier is not None and not field.earlier.unfinished and not overwrite:
            _warn_of_replacing(change, field.earlier, ready)
        entries = list(ready.predictions.items())
        with track(progress, "Storing predictions", len(entries)) as advance:
            for start in range(0, len(entries), _BATCH):
                batch = dict(entries[start : start + _BATCH])
                change.add_predictions(batch)
                advance(len(batch))
        answered = change.written | change.kept(ready.place.name)
        change.finish(everyone_answered=answered >= ready.in_view - ready.passed_over, source_digest=digest)


def _repeats_stopped_replacement(field: PredictionField, ready: _Import) -> bool:
    """Whether the record names this model only because an import onto this view was stopped in its last step."""
    if field.earlier is None or not field.earlier.unfinished:
        return False
    return scope_of(ready.predictions) not in field.state.stopped


def _require_earlier_import(field: PredictionField) -> None:
    """Only an earlier import of the same kind is written over unasked."""
    place = field.place
    if field.in_use and not (field.earlier is not None and field.earlier.imported and place.fits(place.name)):
        raise FairnessError(
            f"{place.path} already holds other labels. Choose another label_field, or pass overwrite=True."
        )


def _warn_of_replacing(change: PredictionChange, earlier: Provenance, ready: _Import) -> None:
    replaced = change.replaced()
    if not replaced:
        return
    note = f"{ready.place.path} held predictions from {earlier.source}. This import replaces those of its samples."
    without_row = len(replaced - ready.predictions.keys())
    if without_row:
        note += (
            f" It has no row for {without_row:,} of them, which are left with no prediction. To import one model's "
            "predictions in parts, give each part the same model= name."
        )
    warn(note)


def _digest(source: TableSource) -> str | None:
    """A digest of the source, if it is one file."""
    if isinstance(source, pd.DataFrame):
        return None
    path = files.existing(source)
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fill_sizes(images: list[StoredImage]) -> None:
    for image in images:
        if not image.width or not image.height:
            try:
                header = image_files.read_header(image.path)
            except FairnessError:
                continue  # only a box in pixels needs the size, and is refused by name later
            image.width, image.height = header.width, header.height
