"""What comes before any model's run: checking its options, choosing its back end, and making its record."""

import contextlib
import inspect
import os
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import replace
from numbers import Integral
from typing import Any

from fiftyone_fairness.api.arguments import now
from fiftyone_fairness.api.datasets.model_runs import PredictionRun
from fiftyone_fairness.core import alterations
from fiftyone_fairness.core.dataset_scenes import FRAME_NUMBER
from fiftyone_fairness.core.fields import FRAMES
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.errors import FairnessError, no_such, warn
from fiftyone_fairness.models.base import BackEnd, ClassifierSettings, DetectorSettings
from fiftyone_fairness.models.clip import ClipSettings
from fiftyone_fairness.models.engines import Engine
from fiftyone_fairness.store import schema, views, writing
from fiftyone_fairness.store.private import Samples

Settings = DetectorSettings | ClassifierSettings | ClipSettings

# A model's record has each of these only if the model applied it.
_OPTIONAL_SETTINGS = ("half", "image_size", "categories", "prompt", "transform")
_expected_weights: ContextVar[str | None] = ContextVar("fairness_weights", default=None)


def as_text_if_path(model: Any) -> Any:
    return os.fspath(model) if isinstance(model, os.PathLike) else model


def choose_back_end(model: object, back_ends: Sequence[BackEnd], kind: str, *, on_workers: bool) -> BackEnd:
    """The first back end that recognises a model. `kind` is what the model should be, such as "detector"."""
    back_end = next((back_end for back_end in back_ends if back_end.recognises(model)), None)
    if back_end is None:
        raise _not_recognised(model, back_ends, kind)
    if on_workers and not back_end.runs_on_workers:
        raise FairnessError(
            f"Dask workers cannot run {back_end.takes}. Leave scheduler out, or give "
            f"{_choices([other for other in back_ends if other.runs_on_workers])}."
        )
    return back_end


def _not_recognised(model: object, back_ends: Sequence[BackEnd], kind: str) -> FairnessError:
    if inspect.isclass(model):
        return FairnessError(f"{model.__name__} is a class. Build the model, load its weights, and give that.")
    if not isinstance(model, str):
        problem = f"A {type(model).__name__} is not a {kind}, and does not name one."
        return FairnessError(f"{problem} Give {_choices(back_ends)}.")
    suggestions = [name for back_end in back_ends for name in back_end.names()]
    if suggestions:
        problem = str(no_such(f"weights file or {kind} named", model, suggestions))
    else:
        problem = f"{model!r} does not name a {kind}."
    return FairnessError(f"{problem} A {kind} is {_choices(back_ends)}.")


def _choices(back_ends: Sequence[BackEnd]) -> str:
    return "; or ".join(back_end.takes for back_end in back_ends)


def record_of(engine: Engine, settings: Settings, alteration: str | None) -> Provenance:
    """The model's account of itself, with what is recorded of every run."""
    identity = engine.identity
    if _expected_weights.get() not in (None, identity.weights):
        raise FairnessError(f"{identity.model} does not have the weights that the audit's predictions came from.")
    return replace(
        identity,
        half=settings.half if identity.half is None else identity.half,
        reduced_decode=settings.reduced_decode if identity.reduced_decode is None else identity.reduced_decode,
        alteration=alteration,
        device=engine.device,
        created=now(),
        null_keys=identity.null_keys | {"weights", "alteration"},
    )


def warn_of_unused(settings: Settings, record: Provenance) -> None:
    for name in _OPTIONAL_SETTINGS:
        if not getattr(settings, name, None) or getattr(record, name):
            continue
        if name == "half" and isinstance(settings, DetectorSettings) and str(record.device).startswith("cpu"):
            warn("half has no effect on a CPU, where it would round the boxes by several pixels.")
        else:
            warn(f"{name} has no effect on {record.model}.")


def caution_if_continued(run: PredictionRun, back_end: BackEnd) -> None:
    if run.already_done and back_end.caution_on_continuing:
        warn(back_end.caution_on_continuing)


@contextlib.contextmanager
def expecting_weights(digest: str | None) -> Iterator[None]:
    """Refuse any model in this context that has other weights."""
    token = _expected_weights.set(digest)
    try:
        yield
    finally:
        _expected_weights.reset(token)


def images_or_frames(
    who: str, samples: Samples, label_field: str, every: object, scheduler: Any
) -> tuple[Samples, str, bool]:
    """What a model of whole pictures is to run on, the name of its field there, and whether that is of frames."""
    check_every(every)
    if not views.means_frames(samples, label_field):
        images = views.images_for(who, samples, None)
        writing.check_field_name(label_field, GROUND_TRUTH)
        if every != 1:
            raise FairnessError("every= picks frames of videos, and these samples are images. Leave it out.")
        return images, label_field, False
    if scheduler is not None:
        raise FairnessError("Dask workers do not run on videos. Leave scheduler out.")
    return samples, name_of_frame_field(label_field, GROUND_TRUTH), True


def name_of_frame_field(label_field: str, gt_field: str) -> str:
    name = label_field.removeprefix(FRAMES) if isinstance(label_field, str) else label_field
    writing.check_field_name(name, gt_field.removeprefix(FRAMES), FRAME_NUMBER)
    return name


def check_every(every: object) -> None:
    if not isinstance(every, Integral) or int(every) < 1:
        raise FairnessError(f"every is {every!r}. Give a whole number of 1 or more.")


def check_batch_size(batch_size: object) -> None:
    """None and 0 stand for the usual size."""
    if batch_size is not None and (not isinstance(batch_size, Integral) or int(batch_size) < 0):
        raise FairnessError(f"batch_size is {batch_size!r}. Give a whole number of 1 or more.")


def require_people(samples: Samples, field: str) -> None:
    if schema.kind_of(samples, field) not in (schema.DETECTIONS, schema.DETECTION):
        problem = no_such("field of people named", field, schema.fields_of(samples, schema.DETECTIONS))
        raise FairnessError(f"{problem} To classify whole images, pass patches_field=None.")


def spelled_out(alteration: str | None) -> str | None:
    return None if alteration is None else alterations.spelled_out(alteration)
