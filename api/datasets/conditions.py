"""Measuring the light, contrast and sharpness of a dataset's photos."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import fiftyone as fo

from fiftyone_fairness.analysis.conditions import MEASURED
from fiftyone_fairness.api.datasets import crops
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.models import engines
from fiftyone_fairness.models.base import Job
from fiftyone_fairness.models.runner import Done
from fiftyone_fairness.models.scene_meter import MeterSettings, SceneMeter
from fiftyone_fairness.store import private, provenance
from fiftyone_fairness.store.changes import Change
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.places import Place, Target
from fiftyone_fairness.store.private import Samples
from fiftyone_fairness.store.provenance import FieldNotes, WriteState

# This note on a field tells the measurements from a field of the user's that has the same name.
_MARK = "measure_conditions"
_NOTES = dict.fromkeys(MEASURED, FieldNotes(state=WriteState(source_digest=_MARK)))
_BATCH_SIZE = 32


@dataclass(frozen=True)
class ConditionsRun:
    """What `measure_conditions` did.

    Attributes:
        processed: the images that it measured in this call.
        already_done: the images that an earlier call had measured.
        unreadable: why each skipped image could not be read, by path. Its conditions are unknown.
    """

    processed: int
    already_done: int
    unreadable: dict[str, str]

    def __str__(self) -> str:
        return (
            f"Measured {counted(self.processed, 'image')}; {self.already_done:,} were done before and "
            f"{len(self.unreadable):,} could not be read. Evaluate again to search these conditions."
        )


@reporting_lost_connection
def measure_conditions(
    samples: Samples,
    *,
    gt_field: str = GROUND_TRUTH,
    scheduler: Any = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> ConditionsRun:
    """Measure each photo's light, contrast and sharpness. A run that was stopped continues where it was.

    They are measured outside every labelled box, and written to the samples as `scene_light`, `scene_contrast` and
    `scene_sharpness`. Audits that are made afterwards search them as conditions.

    Args:
        samples: a dataset, or a view of the samples to measure. Nothing outside a view changes.
        gt_field: the field of the people, whose pixels are left out.
        scheduler: a Dask address or client. Its workers must see the images under the same paths.
        overwrite: measure these samples again, as after their photos or boxes have changed.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        How many images were measured, were done before or could not be read.

    Example:
        >>> fof.measure_conditions(dataset).processed
        4
        >>> fof.evaluate(dataset, "pred").recall({"scene_light": "dim"}).n
        6
    """
    every_job = crops.with_every_box("measure_conditions", samples, gt_field)
    place = Place(private.root(samples), {name: fo.FloatField() for name in MEASURED})
    holders = place.holders()
    _refuse_other_values(place, holders)
    done_before = set() if overwrite else set.intersection(*holders.values())
    jobs = [job for job in every_job if Target(job.sample_id) not in done_before]

    unreadable: dict[str, str] = {}
    with Change(place, [Target(job.sample_id) for job in jobs], holders) as change:
        # Values that replace others wait until the run is whole. The rest are stored as they come.
        must_wait = bool(change.replaced())
        for done in _measured(jobs, scheduler, progress):
            unreadable.update(done.unreadable)
            if done.results and not change.written and not must_wait:
                change.declare()
                change.leave_notes(_NOTES)
            change.add(
                {Target(job.sample_id): dict(zip(MEASURED, readings, strict=True)) for job, readings in done.results}
            )
            if not must_wait:
                change.flush()
        if unreadable and not change.written and len(jobs) == len(every_job):
            raise FairnessError(f"No image could be read, so nothing was measured: {listing(unreadable.values(), 3)}")
        if must_wait:
            change.commit(_NOTES)

    if unreadable:
        warn(f"Skipped {counted(len(unreadable), 'image')}, with unknown conditions: {listing(unreadable.values())}")
    return ConditionsRun(len(change.written), len(every_job) - len(jobs), unreadable)


def _refuse_other_values(place: Place, holders: dict[str, set[Target]]) -> None:
    for name in MEASURED:
        state = provenance.read_notes(place.dataset, name).state
        is_measured = state is not None and state.source_digest == _MARK
        if holders[name] and not is_measured:
            raise FairnessError(f"The dataset has a field {name} that was not measured here. Rename it first.")


def _measured(jobs: list[Job], scheduler: Any, progress: Progress) -> Iterator[Done]:
    with (
        engines.start(SceneMeter, "the scene meter", MeterSettings(), scheduler) as engine,
        track(progress, "Measuring conditions", len(jobs)) as advance,
    ):
        for done in engine.run(jobs[first : first + _BATCH_SIZE] for first in range(0, len(jobs), _BATCH_SIZE)):
            advance(len(done.results) + len(done.unreadable))
            yield done
