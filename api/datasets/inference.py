"""Running a detector or CLIP over a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from fiftyone_fairness.api.arguments import optional_names
from fiftyone_fairness.api.datasets import model_runs, model_setup
from fiftyone_fairness.api.datasets.model_runs import PredictionRun
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import GROUND_TRUTH, MIN_STORED_CONFIDENCE
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models import base, clip, engines, hub_classifiers, huggingface, user_detectors, yolo
from fiftyone_fairness.models.base import BackEnd, DetectorSettings
from fiftyone_fairness.models.categories import Categories, by_number
from fiftyone_fairness.models.clip import DEFAULT_MODEL, DEFAULT_PROMPT, ClipSettings
from fiftyone_fairness.store import schema, views, writing, zoo, zoo_names
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.places import Place
from fiftyone_fairness.store.private import Samples

# The first that recognises a model runs it. The zoo has names that begin like those of Ultralytics, so it comes first.
# Ultralytics' and FiftyOne's objects can be called, so they come before the user's functions.
DETECTORS: list[BackEnd] = [
    huggingface.BACK_END,
    yolo.FILES,
    zoo.BACK_END,
    yolo.NAMES_AND_OBJECTS,
    user_detectors.BACK_END,
]


@reporting_lost_connection
def apply_detector(
    samples: Samples,
    model: Any,
    *,
    label_field: str,
    device: str = "auto",
    scheduler: Any = None,
    classes: Sequence[str] | None = None,
    categories: Categories | None = None,
    prompt: str | None = None,
    every: int = 1,
    batch_size: int | None = None,
    image_size: int | None = None,
    half: bool = False,
    reduced_decode: bool = True,
    alteration: str | None = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> PredictionRun:
    """Store a detector's predictions, down to confidence 0.001. A run that was stopped continues where it was.

    Args:
        samples: a dataset, or a view of the images, videos, clips or frames to run on. Nothing outside a view
            changes. A grouped dataset is run on all its slices.
        model: an Ultralytics name, file or model; "hf:ORG/NAME"; a FiftyOne zoo name or `Model`; or your own. That is
            a function from a PIL image to a dict of `boxes` (corners in pixels), `scores` and `labels`; a torch module
            in torchvision's detection convention; or "FILE.py:NAME" of either.
        label_field: the field for the predictions. For videos, it is a field of their frames.
        device: "auto" (every CUDA GPU, else MPS, else the CPU), or one such as "cpu" or "cuda:1". With "auto", a
            module of your own stays where it is.
        scheduler: a Dask address or client. Its workers must see the images and weights under the same paths.
        classes: the labels to store, by default all. ["person"] is all that a person audit needs. An open-vocabulary
            detector, such as OWL-ViT, needs them, and searches for them. Underscores become spaces in its prompts.
        categories: the names of the class numbers that your own or an "hf:" model gives, as a dict or a list.
        prompt: for an open-vocabulary "hf:" model, the sentence with {} where the class goes. By default, the name.
        every: for videos, run on the first frame and on every nth after it. Audits leave the others out.
        batch_size: how many images run together, by default 4 on a CPU and 64 on a GPU.
        image_size: the network's input size, by default the model's own.
        half: run in half precision. On a CPU it has no effect.
        reduced_decode: decode a large JPEG at 1/2, 1/4 or 1/8 size, never below what the network takes in.
        alteration: show the model a worse version of each photo: "darker", "brighter", "blur", "low_resolution" or
            "jpeg", or one of them with a strength, as in "darker:4". The files stay as they are.
        overwrite: replace what these samples hold in the field. The old values stay until the run is whole.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        How many images were run, were done before or could not be read, and the record of the model.

    Example:
        >>> first = fof.apply_detector(dataset.limit(1), "yolov5mu.pt", label_field="yolo")
        >>> rest = fof.apply_detector(dataset, "yolov5mu.pt", label_field="yolo")
        >>> rest.already_done, rest.processed, rest.provenance["model"]
        (1, 3, 'yolov5mu.pt')
    """
    samples, name, of_frames = model_setup.images_or_frames("apply_detector", samples, label_field, every, scheduler)
    model_setup.check_batch_size(batch_size)
    if isinstance(image_size, Real) and image_size < 0:
        raise FairnessError(f"image_size is {image_size!r}. Give a number of pixels, such as 640.")
    if prompt is not None:
        base.check_prompt(prompt)
    wanted = optional_names(classes, "classes")
    kept_classes = None if wanted is None else tuple(wanted)
    names = by_number(categories)
    settings = DetectorSettings(device, half, kept_classes, image_size or None, reduced_decode, names, prompt)
    alteration = model_setup.spelled_out(alteration)
    behind_zoo_name = zoo_names.detector_behind(model, settings)
    chosen = behind_zoo_name or model_setup.as_text_if_path(model)
    back_end = model_setup.choose_back_end(chosen, DETECTORS, "detector", on_workers=scheduler is not None)

    with engines.start(back_end.load, back_end.locate(chosen), settings, scheduler) as engine:
        record = model_setup.record_of(engine, settings, alteration)
        record = replace(
            record,
            model=model if behind_zoo_name else record.model,
            kept_classes=kept_classes,
            min_confidence=MIN_STORED_CONFIDENCE,
            null_keys=record.null_keys | {"kept_classes"},
        )
        model_setup.warn_of_unused(settings, record)
        place = Place.of_detections(samples, name, of_frames=of_frames)
        size = batch_size or engines.usual_batch(engine, on_cpu=4, on_gpu=64)
        run = model_runs.run(
            samples, place, engine, record, batch_size=size, overwrite=overwrite, progress=progress, every=every
        )
    model_setup.caution_if_continued(run, back_end)
    return run


@reporting_lost_connection
def apply_clip(
    samples: Samples,
    model: str = DEFAULT_MODEL,
    *,
    label_field: str = "clip",
    classes: Sequence[str] | None = None,
    prompt: str = DEFAULT_PROMPT,
    patches_field: str | None = GROUND_TRUTH,
    device: str = "auto",
    scheduler: Any = None,
    fit: str | None = None,
    batch_size: int | None = None,
    half: bool = False,
    reduced_decode: bool = True,
    alteration: str | None = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> PredictionRun:
    """Classify each person zero-shot, and write `label_field` and `<label_field>_confidence` onto them.

    Args:
        samples: a dataset, or a view of the samples or people to run on. Nothing outside a view changes.
        model: open_clip's "ARCHITECTURE:WEIGHTS" (a tag or a file), "hf-hub:ORG/NAME" or "local-dir:FOLDER";
            "hf:ORG/NAME" for a zero-shot model from transformers; or the name of either in FiftyOne's zoo.
        label_field: the name under which each person's class is stored.
        classes: the classes to choose from, by default the dataset's. Underscores become spaces in the prompt.
        prompt: the sentence that each picture is compared with, with {} where the class goes.
        patches_field: the people to crop. None classifies whole images into a sample field, as the FACET paper does.
        device: "auto" (every CUDA GPU, else MPS, else the CPU), or one such as "cpu" or "cuda:1".
        scheduler: a Dask address or client. Its workers must see the images and weights under the same paths.
        fit: how a picture becomes square: "squash" (the default for patches), "pad", "crop", or "model" (the
            default for whole images).
        batch_size: how many pictures run together, by default 32 on a CPU and 256 on a GPU.
        half: run in half precision.
        reduced_decode: decode a large JPEG at a smaller size, but never so that a crop is below the network's input.
        alteration: show the model a worse version of each photo, as in `apply_detector`.
        overwrite: replace what these samples or people hold. The old values stay until the run is whole.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        How many images were run, were done before or could not be read, and the record of the model.

    Example:
        >>> run = fof.apply_clip(dataset, classes=["red", "blue"], prompt="a plain {} background")
        >>> dataset.values("ground_truth.detections.clip", unwind=True)
        ['red', 'blue', 'red', 'blue', 'red', 'red']
    """
    samples = views.images_for("apply_clip", samples, patches_field)
    writing.check_field_name(label_field, GROUND_TRUTH, "class2", "person_id")
    model_setup.check_batch_size(batch_size)
    behind_zoo_name = zoo_names.zero_shot_classifier_behind(model)
    chosen = behind_zoo_name or model
    back_end = model_setup.choose_back_end(
        chosen, zero_shot_back_ends(), "CLIP model", on_workers=scheduler is not None
    )
    if patches_field is not None:
        model_setup.require_people(samples, patches_field)
    names = optional_names(classes, "classes") or schema.classes(samples, patches_field or GROUND_TRUTH)
    if not fit:
        fit = "model" if patches_field is None else "squash"
    settings = ClipSettings(tuple(dict.fromkeys(names)), prompt, fit, device, half, reduced_decode)
    alteration = model_setup.spelled_out(alteration)

    with engines.start(back_end.load, chosen, settings, scheduler) as engine:
        record = model_setup.record_of(engine, settings, alteration)
        record = replace(
            record,
            model=model if behind_zoo_name else record.model,
            prompt=prompt,
            fit=fit,
            patches_field=patches_field,
            null_keys=record.null_keys | {"patches_field"},
        )
        place = Place.of_classes(samples, label_field, patches_field)
        size = batch_size or engines.usual_batch(engine, on_cpu=32, on_gpu=256)
        return model_runs.run(samples, place, engine, record, batch_size=size, overwrite=overwrite, progress=progress)


def zero_shot_back_ends() -> list[BackEnd]:
    """open_clip takes any name, so it comes last."""
    return [hub_classifiers.ZERO_SHOT, clip.BACK_END]
