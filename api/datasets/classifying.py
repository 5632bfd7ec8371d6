"""Running a trained classifier over a dataset."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fiftyone_fairness.api.datasets import model_runs, model_setup
from fiftyone_fairness.api.datasets.model_runs import PredictionRun
from fiftyone_fairness.core import fields
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models import engines, hub_classifiers, timm_classifier, user_classifiers, user_code
from fiftyone_fairness.models.base import BackEnd, ClassifierSettings
from fiftyone_fairness.models.categories import Categories, by_number
from fiftyone_fairness.store import schema, views, writing
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.places import Place
from fiftyone_fairness.store.private import Samples

CLASSIFIERS: list[BackEnd] = [hub_classifiers.TRAINED, timm_classifier.BACK_END, user_classifiers.BACK_END]


@reporting_lost_connection
def apply_classifier(
    samples: Samples,
    model: Any,
    *,
    label_field: str,
    categories: Categories | None = None,
    patches_field: str | None = GROUND_TRUTH,
    transform: Callable[[Any], Any] | str | None = None,
    device: str = "auto",
    scheduler: Any = None,
    batch_size: int | None = None,
    half: bool = False,
    reduced_decode: bool = True,
    alteration: str | None = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> PredictionRun:
    """Store a classifier's class for each person or each image. A run that was stopped continues where it was.

    Args:
        samples: a dataset, or a view of the samples or people to run on. Nothing outside a view changes.
        model: "hf:ORG/NAME", "timm:NAME", a function, a torch module, or "FILE.py:NAME" of either. A function takes
            a PIL image, and returns a class, a class and its confidence, a dict of each class's probability, or a
            score for each of `categories`. A module takes a batch of tensors, and returns a row of scores for each.
        label_field: the name under which the class is stored. A person also gets `<label_field>_confidence`.
        categories: the names of the model's class numbers, as a list or a dict. They replace any that it has.
        patches_field: the people to crop, or None to classify whole images. Whole images are also the default for
            a dataset that has no boxes, or whose `ground_truth` is a class for each image.
        transform: for a module, what turns a PIL image into its tensor, or "FILE.py:NAME" of that. Without it, a
            timm module gets its own, and any other gets 224 x 224 pixels normalised as for ImageNet, with a warning.
        device: "auto" (every CUDA GPU, else MPS, else the CPU; a module stays where it is), or one such as "cuda:1".
        scheduler: a Dask address or client, for an "hf:" or "timm:" model.
        batch_size: how many pictures run together, by default 32 on a CPU and 256 on a GPU.
        half: run in half precision.
        reduced_decode: decode a large JPEG at a smaller size, but never so that a crop is below the network's input.
            Your own model always gets the full size.
        alteration: show the model a worse version of each photo, as in `apply_detector`.
        overwrite: replace what these samples or people hold. The old values stay until the run is whole.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        How many images were run, were done before or could not be read, and the record of the model.

    Example:
        >>> def redder_or_bluer(picture):
        ...     red, _, blue = picture.resize((1, 1)).getpixel((0, 0))
        ...     return "red" if red > blue else "blue"
        >>> run = fof.apply_classifier(dataset, redder_or_bluer, label_field="colour")
        >>> dataset.values("ground_truth.detections.colour", unwind=True)
        ['red', 'blue', 'red', 'blue', 'red', 'red']
    """
    samples = views.images_for("apply_classifier", samples, patches_field)
    writing.check_field_name(label_field, GROUND_TRUTH, "class2", "person_id")
    model_setup.check_batch_size(batch_size)
    if patches_field == GROUND_TRUTH and _labels_whole_images(samples):
        patches_field = None
    if patches_field is not None:
        model_setup.require_people(samples, patches_field)
    alteration = model_setup.spelled_out(alteration)
    back_end = model_setup.choose_back_end(model, CLASSIFIERS, "classifier", on_workers=scheduler is not None)
    settings = ClassifierSettings(device, half, reduced_decode, by_number(categories), _as_function(transform))

    with engines.start(back_end.load, back_end.locate(model), settings, scheduler) as engine:
        record = model_setup.record_of(engine, settings, alteration)
        model_setup.warn_of_unused(settings, record)
        null_keys = record.null_keys | {"patches_field", "transform", "prompt"}
        record = replace(record, fit="model", patches_field=patches_field, null_keys=null_keys)
        place = Place.of_classes(samples, label_field, patches_field)
        size = batch_size or engines.usual_batch(engine, on_cpu=32, on_gpu=256)
        run = model_runs.run(samples, place, engine, record, batch_size=size, overwrite=overwrite, progress=progress)
    model_setup.caution_if_continued(run, back_end)
    return run


def _labels_whole_images(samples: Samples) -> bool:
    """Whether the ground truth is of images; or where there is none, whether there are no boxes to crop."""
    if samples.has_field(GROUND_TRUTH):
        return schema.kind_of(samples, GROUND_TRUTH) not in fields.OBJECTS
    return not schema.fields_of(samples, *fields.OBJECTS)


def _as_function(transform: Callable[[Any], Any] | str | None) -> Callable[[Any], Any] | None:
    if transform is not None and not user_code.recognises(transform):
        raise FairnessError(f"transform is {transform!r}. Give a function of a PIL image, or 'FILE.py:NAME' of one.")
    return user_code.locate(transform)
