"""Running a loaded model over samples, and storing what it predicts."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.core.records import Label, StoredImage
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.models import video_frames
from fiftyone_fairness.models.base import Job
from fiftyone_fairness.models.engines import Engine
from fiftyone_fairness.models.runner import Done, batches
from fiftyone_fairness.models.video_frames import VideoJob
from fiftyone_fairness.store import private, reading
from fiftyone_fairness.store.frames import Frames, frame_key
from fiftyone_fairness.store.places import Place, Target
from fiftyone_fairness.store.predictions import PredictionChange, PredictionField
from fiftyone_fairness.store.private import Samples

# What may differ between two runs into one field.
_INCIDENTAL = ("created", "device", "library", "revision", "unreadable")
_MOST_RECORDED_PATHS = 1000
_MOST_NAMED_VIDEOS = 6


@dataclass(frozen=True)
class PredictionRun:
    """What a model did.

    Attributes:
        label_field: where the predictions are.
        processed: the images that it ran on in this call.
        already_done: the images that an earlier run of the same model had covered.
        unreadable: why each skipped image could not be read, by path. Its people are left out of audits.
        provenance: the model and settings, as recorded on the field.
        unit: what was counted: "image" or, for videos, "frame". `unreadable` then names whole videos.
    """

    label_field: str
    processed: int
    already_done: int
    unreadable: dict[str, str]
    provenance: dict[str, Any]
    unit: str = dataclasses.field(default="image", repr=False)


@dataclass(frozen=True)
class _Work:
    """What is still to be predicted.

    Attributes:
        targets: whose values the run replaces.
        results: runs the model.
    """

    targets: list[Target]
    n_waiting: int
    n_done: int
    results: Callable[[], Iterator[Done]]


def run(
    samples: Samples,
    place: Place,
    engine: Engine,
    record: Provenance,
    *,
    batch_size: int,
    overwrite: bool,
    progress: Progress,
    every: int = 1,
    before_writing: Callable[[], object] = bool,
) -> PredictionRun:
    """Predict for the samples, frames or people that have no prediction yet, or with `overwrite` for all of them.

    Args:
        before_writing: called once nothing can refuse the run any more, and before the field changes.
    """
    field = PredictionField(place)
    if not overwrite:
        _require_same_model(field, record)
    same_model = is_same_model(field, record)

    if place.of_frames:
        work = _of_frames(samples, field.holders, engine, record, batch_size, every=every, overwrite=overwrite)
    else:
        work = _of_images(samples, place, set() if overwrite else field.holders, engine, record, batch_size)
    targets = work.targets
    if field.earlier is not None and same_model and not field.holders.issubset(targets):
        record = replace(record, created=field.earlier.created)

    with PredictionChange(samples, field, targets, record, same_model=same_model) as change:
        # Predictions that replace others wait until the run is whole, so that a failure costs none of the old ones.
        # The rest are stored as they come, so that a long run can be continued.
        must_wait = bool(change.replaced()) or (field.earlier is not None and field.earlier.unfinished)
        unreadable: dict[str, str] = {}

        def store(done: Done) -> None:
            unreadable.update(done.unreadable)
            predictions = _predictions(done, unreadable)
            if predictions and not must_wait and not change.written:
                before_writing()
            change.add_predictions(predictions)
            if predictions and not must_wait:
                change.store_so_far()

        processed = _predict(work, store, f"Running {record.model}", progress)
        if change.replaced() and not change.written:
            raise FairnessError(
                f"No image could be read, so {place.path} stays as it is: {listing(unreadable.values())}"
            )
        if unreadable:
            change.note_unreadable(list(unreadable)[:_MOST_RECORDED_PATHS])
        if must_wait:
            before_writing()
        change.finish(everyone_answered=True)

    if place.of_frames:
        return _run_of_frames(
            samples, PredictionRun(place.path, processed, work.n_done, unreadable, change.record.to_json(), "frame")
        )
    if unreadable:
        skipped = counted(len(unreadable), "image")
        warn(f"Skipped {skipped}, which audits will leave out: {listing(unreadable.values())}")
    return PredictionRun(place.name, processed, work.n_done, unreadable, change.record.to_json())


def is_same_model(field: PredictionField, record: Provenance) -> bool:
    """Whether this model, with these settings, wrote what the field holds."""
    return field.earlier is not None and not _differences(field.earlier, record)


def _run_of_frames(samples: Samples, run: PredictionRun) -> PredictionRun:
    if run.unreadable:
        problems = " ".join(list(run.unreadable.values())[:_MOST_NAMED_VIDEOS])
        warn(
            f"Could not read all of {counted(len(run.unreadable), 'video')}, and audits leave the rest out. {problems}"
        )
    # A view of frames is a copy, which would not show what has been written.
    if private.shows_frames(samples):
        samples.reload()
    return run


def _of_images(
    samples: Samples, place: Place, done: set[Target], engine: Engine, record: Provenance, batch_size: int
) -> _Work:
    images = {image.id: image for image in reading.read_images(samples, place.gt_field)}
    every_job = _jobs(list(images.values()), place, record.alteration)
    jobs = [rest for job in every_job if (rest := _rest_of(job, done)) is not None]
    targets = [target for job in jobs for target in _targets(job)]
    return _Work(targets, len(jobs), len(every_job) - len(jobs), lambda: engine.run(batches(jobs, batch_size)))


def _of_frames(
    samples: Samples,
    holders: set[Target],
    engine: Engine,
    record: Provenance,
    batch_size: int,
    *,
    every: int,
    overwrite: bool,
) -> _Work:
    jobs, targets, n_done = [], [], 0
    for video in Frames(samples).videos():
        keys = {number: frame_key(video.id, number) for number in video.numbers}
        wanted = [number for number in keys if (number - 1) % every == 0]
        waiting = [number for number in wanted if overwrite or Target(keys[number]) not in holders]
        n_done += len(wanted) - len(waiting)
        # A new run also takes away what an earlier one left on the frames that it passes over.
        targets += [Target(keys[number]) for number in (keys if overwrite else waiting)]
        if waiting or not keys:
            jobs.append(VideoJob(video.path, waiting, [keys[number] for number in waiting]))
    n_waiting = sum(len(job.numbers) for job in jobs)
    return _Work(targets, n_waiting, n_done, lambda: video_frames.run(engine, jobs, batch_size, record.alteration))


def _require_same_model(field: PredictionField, record: Provenance) -> None:
    """Refuse to add to a field that holds anything but this model's predictions, made with these settings."""
    if not field.in_use:
        return
    path = field.place.path
    fix = "Choose another label_field, or pass overwrite=True to start again."
    if field.earlier is None:
        raise FairnessError(f"{path} already holds other labels. {fix}")
    differences = _differences(field.earlier, record)
    if differences:
        raise FairnessError(
            f"{path} holds predictions of {field.earlier.model}, and this run differs in {listing(differences)}. "
            f"Two models or settings cannot share a field. {fix}"
        )
    if field.earlier.unfinished:
        raise FairnessError(f"The writing of {path} was stopped before its end. {fix}")


def _differences(earlier: Provenance, later: Provenance) -> list[str]:
    stored = earlier.to_json()
    # A run without categories lists none, and yet differs from one that had them.
    wanted = {"categories": None, **later.to_json()}
    return [key for key, value in wanted.items() if key not in _INCIDENTAL and stored.get(key) != value]


def _jobs(images: Sequence[StoredImage], place: Place, alteration: str | None) -> list[Job]:
    """A job for each image. A classifier of people has none for an image of nobody."""
    if place.gt_field is None:
        return [Job(image.id, image.path, None, alteration) for image in images]
    jobs = []
    for image in images:
        boxes = {str(person.fields["_id"]): person.box for person in image.people if person.box is not None}
        if boxes:
            jobs.append(Job(image.id, image.path, tuple(boxes.items()), alteration))
    return jobs


def _rest_of(job: Job, done: set[Target]) -> Job | None:
    """What is still to be predicted of a job, if anything."""
    if job.people is None:
        return None if Target(job.sample_id) in done else job
    waiting = tuple((person, box) for person, box in job.people if Target(job.sample_id, person) not in done)
    return replace(job, people=waiting) if waiting else None


def _targets(job: Job) -> list[Target]:
    if job.people is None:
        return [Target(job.sample_id)]
    return [Target(job.sample_id, person) for person, _ in job.people]


def _predictions(done: Done, unreadable: dict[str, str]) -> dict[Target, list[Label] | Label]:
    """A batch's results by target. An image with people who could not be cropped is added to `unreadable`."""
    predictions = {}
    for job, result in done.results:
        if job.people is None:
            predictions[Target(job.sample_id)] = result
            continue
        answered = {target: label for target, label in zip(_targets(job), result, strict=True) if label is not None}
        predictions.update(answered)
        if len(answered) < len(job.people):
            unreadable[job.path] = f"{job.path}: {len(job.people) - len(answered)} of its boxes lie outside it."
    return predictions


def _predict(work: _Work, store: Callable[[Done], None], label: str, progress: Progress) -> int:
    """Run the jobs, and count those that gave a result. Each batch is stored while the model runs on the next."""
    processed = 0
    with ThreadPoolExecutor(1) as writer, track(progress, label, work.n_waiting) as advance:
        storing: Future[None] | None = None
        for done in work.results():
            processed += len(done.results)
            advance(len(done.results) + len(done.unreadable))
            if storing is not None:
                storing.result()
            storing = writer.submit(store, done)
        if storing is not None:
            storing.result()
    return processed
