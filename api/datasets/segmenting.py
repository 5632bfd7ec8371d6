"""Running a model of semantic segmentation or matting over a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fiftyone_fairness.api.arguments import optional_names
from fiftyone_fairness.api.datasets import model_runs, model_setup
from fiftyone_fairness.api.datasets.model_runs import PredictionRun
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.models import engines, segmenters
from fiftyone_fairness.models.categories import Categories, by_number
from fiftyone_fairness.models.segmenters import SegmenterSettings
from fiftyone_fairness.store import private, writing
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.places import Place
from fiftyone_fairness.store.predictions import PredictionField
from fiftyone_fairness.store.private import Samples

MATTE = "matte"
"""The key that the record of a segmenter has, and that of no other model."""


@reporting_lost_connection
def apply_segmenter(
    samples: Samples,
    model: Any,
    *,
    label_field: str,
    classes: Sequence[str] | None = None,
    categories: Categories | None = None,
    matte: bool = False,
    every: int = 1,
    device: str = "auto",
    scheduler: Any = None,
    batch_size: int | None = None,
    image_size: int | None = None,
    half: bool = False,
    reduced_decode: bool = True,
    alteration: str | None = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> PredictionRun:
    """Store a mask of each image or frame, and name its classes. A run that was stopped continues where it was.

    Args:
        samples: a dataset, or a view of the images or videos to run on. Nothing outside a view changes.
        model: "hf:ORG/NAME" of a model for semantic segmentation; a function from a PIL image to an array of its height
            and width, with a class number for each pixel; or "FILE.py:NAME" of such a function.
        label_field: the field for the masks.
        classes: the classes to keep, by default all. Every other becomes background.
        categories: the names of the model's class numbers, as a dict or a list.
        matte: store a soft matte, as a `Heatmap`: the probability of the kept classes, or a function's shares.
        every: for videos, run on the first frame and on every nth after it.
        device: "auto" (every CUDA GPU, else MPS, else the CPU), or one such as "cpu" or "cuda:1".
        scheduler: a Dask address or client, for an "hf:" model and images.
        batch_size: how many images run together, by default 4 on a CPU and 16 on a GPU.
        image_size: the network's input size, by default the model's own.
        half: run in half precision. On a CPU it has no effect.
        reduced_decode: decode a large JPEG at a smaller size, never below what the network takes in.
        alteration: show the model a worse version of each photo, as in `apply_detector`.
        overwrite: replace what these samples hold in the field. The old values stay until the run is whole.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        How many images were run, were done before or could not be read, and the record of the model.

    Example:
        >>> import numpy as np
        >>> def red_is_a_person(picture):
        ...     red, _, blue = np.asarray(picture).transpose(2, 0, 1)
        ...     return red > blue
        >>> fof.apply_segmenter(dataset, red_is_a_person, label_field="masks", categories={1: "person"}).processed
        4
        >>> dataset.mask_targets["masks"]
        {0: 'background', 1: 'person'}
    """
    given = samples
    samples, name, of_frames = model_setup.images_or_frames("apply_segmenter", given, label_field, every, scheduler)
    model_setup.check_batch_size(batch_size)
    wanted = optional_names(classes, "classes")
    kept_classes = None if wanted is None else tuple(wanted)
    settings = SegmenterSettings(
        device, half, kept_classes, image_size or None, reduced_decode, by_number(categories), matte=bool(matte)
    )
    alteration = model_setup.spelled_out(alteration)
    back_end = model_setup.choose_back_end(model, segmenters.BACK_ENDS, "segmenter", on_workers=scheduler is not None)

    with engines.start(back_end.load, back_end.locate(model), settings, scheduler) as engine:
        record = model_setup.record_of(engine, settings, alteration)
        null_keys = record.null_keys | {"kept_classes"}
        record = replace(record, kept_classes=kept_classes, null_keys=null_keys, other={MATTE: bool(matte)})
        model_setup.warn_of_unused(settings, record)
        place = Place.of_masks(samples, name, matte=bool(matte), of_frames=of_frames)
        targets = _class_names(PredictionField(place), record, matte=bool(matte))
        if private.stages(given) and overwrite:
            _require_same_numbering(place, targets)
        run = model_runs.run(
            samples,
            place,
            engine,
            record,
            batch_size=batch_size or engines.usual_batch(engine, on_cpu=4, on_gpu=16),
            overwrite=overwrite,
            progress=progress,
            every=every,
            before_writing=partial(_name_classes, place, targets),
        )
    model_setup.caution_if_continued(run, back_end)
    return run


def _class_names(field: PredictionField, record: Provenance, *, matte: bool) -> dict[int, str]:
    """The names that the field is to have. Those that the user gave to this model's classes stay."""
    held = dict(field.place.dataset.mask_targets.get(field.place.name, {}))
    if held and model_runs.is_same_model(field, record):
        return held
    if matte or record.classes is None:
        return {} if field.in_use else held
    return dict(enumerate(("background", *record.classes)))


def _name_classes(place: Place, targets: dict[int, str]) -> None:
    held = place.dataset.mask_targets.get(place.name)
    if held and not targets:
        warn(
            f"The class names of {place.path} ({listing(held.values())}) went with the masks that were replaced. Name "
            "the new classes in the dataset's mask_targets."
        )
    writing.name_mask_classes(place, targets)


def _require_same_numbering(place: Place, targets: dict[int, str]) -> None:
    """A field has one set of names, under which the masks outside a view would come to mean other classes."""
    if writing.in_use(place.dataset, place.path) and place.dataset.mask_targets.get(place.name, {}) != targets:
        raise FairnessError(
            f"{place.path} holds masks whose classes are numbered in another way. Choose another label_field, or "
            "overwrite it on the whole dataset."
        )
