"""Operators that run a model."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api.datasets.inference import DEFAULT_MODEL, DEFAULT_PROMPT, PredictionRun
from fiftyone_fairness.api.ui import choices
from fiftyone_fairness.errors import counted
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context

_WHOLE_IMAGE = "(whole image)"
_SUGGESTED_CLASSIFIERS = ["hf:google/vit-base-patch16-224", "timm:resnet18.a1_in1k"]
_SUGGESTED_SEGMENTERS = ["hf:nvidia/segformer-b0-finetuned-ade-512-512"]
_FITS = {"squash": "Squash", "pad": "Pad", "crop": "Crop the centre", "model": "As the model does"}


def _running_options(ctx: Context, inputs: types.Object) -> None:
    inputs.str("device", label="Device", default="auto", description="auto, cpu, mps, cuda or cuda:N")
    inputs.int("batch_size", label="Batch size", min=1)
    inputs.str("scheduler", label="Dask scheduler", description="To run on a cluster, such as tcp://host:8786")
    hint = "To test robustness: darker, brighter, blur, low_resolution or jpeg"
    inputs.str("alteration", label="Alter the photos", description=hint)
    forms.flag(inputs, "half", "Half precision")
    forms.flag(inputs, "reduced_decode", "Decode large JPEGs at reduced size", default=True)
    forms.overwrite_option(ctx, inputs, "Start again, replacing what the field holds")


def _result(run: PredictionRun) -> Result:
    summary = f"Ran {run.provenance['model']} on {counted(run.processed, run.unit)} into {run.label_field}."
    if run.already_done:
        summary += f" {run.already_done:,} were done before."
    return {**asdict(run), "summary": summary}


def _classes_input(ctx: Context, inputs: types.Object, label_field: str) -> None:
    """The classes that CLIP chooses between, by default the labels in that field."""
    labels = choices.classes(ctx.dataset, label_field)
    forms.several(inputs, "classes", "Classes", labels, f"By default the dataset's {len(labels)}", free=True)
    classes = ctx.params.get("classes") or labels
    if forms.in_app(ctx) and len(classes) < 2:
        forms.block(inputs, "Give two or more classes to choose between.")


def _model_input(ctx: Context, inputs: types.Object, suggestions: list[str], hint: str) -> None:
    """The model's name. Python callers may give a function or a module in its place."""
    if not isinstance(ctx.params.get("model"), str | None):
        return
    models = types.AutocompleteView(allow_user_input=True)
    for name in suggestions:
        models.add_choice(name, label=name)
    inputs.str("model", label="Model", description=hint, required=True, view=models)


def _categories_input(ctx: Context, inputs: types.Object) -> None:
    hint = "If the model gives numbers, such as: 0=person; 1=bicycle"
    forms.text(ctx, inputs, "categories", "Class numbers", hint)


def _every_input(ctx: Context, inputs: types.Object) -> None:
    if choices.has_videos(ctx.dataset):
        inputs.int("every", label="Every nth frame", min=1, description="By default, every frame")


def _patches_input(ctx: Context, inputs: types.Object) -> str:
    """The people to classify, or whole images. Returns the choice so far."""
    fields = [*choices.people_fields(ctx.dataset), _WHOLE_IMAGE]
    return forms.choice(ctx, inputs, "patches_field", "Classify", fields, default=forms.usual(fields, "ground_truth"))


def _classify(ctx: Context, function: Callable[..., PredictionRun], progress: Report) -> Result:
    options = forms.without_hidden_overwrite(ctx, arguments(ctx, function))
    # `arguments` drops a None as blank, but here it has a meaning: the whole image.
    if "patches_field" in ctx.params and ctx.params["patches_field"] in (None, _WHOLE_IMAGE):
        options["patches_field"] = None
    return _result(function(ctx.target_view(), **options, progress=progress))


class ApplyDetector(FairnessOperator):
    NAME = "apply_detector"
    LABEL = "Run a detector"
    ICON = "center_focus_strong"
    RISK = types.RiskLevel.DANGEROUS

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "Run on")
        hint = "An Ultralytics name or file (AGPL), hf:ORG/NAME, a FiftyOne zoo name, or your own as FILE.py:NAME"
        _model_input(ctx, inputs, choices.detectors(), hint)
        inputs.str("label_field", label="Field", description="Where to store the predictions", required=True)
        hint = "By default all are stored. An open-vocabulary model, such as OWL-ViT, needs them to search for"
        forms.several(inputs, "classes", "Classes", ["person"], hint, free=True)
        _every_input(ctx, inputs)
        if forms.more_options(ctx, inputs):
            _categories_input(ctx, inputs)
            inputs.str("prompt", label="Prompt", description="For an open-vocabulary model, such as: a photo of a {}")
            inputs.int("image_size", label="Input size", min=32, description="By default the model's own")
            _running_options(ctx, inputs)

    def run(self, ctx: Context, progress: Report) -> Result:
        options = forms.without_hidden_overwrite(ctx, arguments(ctx, fof.apply_detector))
        return _result(fof.apply_detector(ctx.target_view(), **options, progress=progress))

    def __call__(self, samples: Any, model: Any, *, label_field: str, delegate: bool = False, **options: Any) -> Any:
        return self.call(samples, {"model": model, "label_field": label_field, "delegate": delegate, **options})


class ApplySegmenter(FairnessOperator):
    NAME = "apply_segmenter"
    LABEL = "Run a segmentation model"
    ICON = "layers"
    RISK = types.RiskLevel.DANGEROUS

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "Run on")
        _model_input(ctx, inputs, _SUGGESTED_SEGMENTERS, "hf:ORG/NAME, or your own function as FILE.py:NAME")
        inputs.str("label_field", label="Field", description="Where to store the masks", required=True)
        forms.several(inputs, "classes", "Classes", ["person"], "By default all. The rest are background", free=True)
        forms.flag(inputs, "matte", "Store a soft matte")
        _every_input(ctx, inputs)
        if forms.more_options(ctx, inputs):
            _categories_input(ctx, inputs)
            inputs.int("image_size", label="Input size", min=32, description="By default the model's own")
            _running_options(ctx, inputs)

    def run(self, ctx: Context, progress: Report) -> Result:
        options = forms.without_hidden_overwrite(ctx, arguments(ctx, fof.apply_segmenter))
        return _result(fof.apply_segmenter(ctx.target_view(), **options, progress=progress))

    def __call__(self, samples: Any, model: Any, *, label_field: str, delegate: bool = False, **options: Any) -> Any:
        return self.call(samples, {"model": model, "label_field": label_field, "delegate": delegate, **options})


class ApplyClassifier(FairnessOperator):
    NAME = "apply_classifier"
    LABEL = "Run a classifier"
    ICON = "label"
    RISK = types.RiskLevel.DANGEROUS

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "Run on")
        _model_input(ctx, inputs, _SUGGESTED_CLASSIFIERS, "hf:ORG/NAME, timm:NAME, or your own as FILE.py:NAME")
        _patches_input(ctx, inputs)
        inputs.str("label_field", label="Field", description="Where to store the class", required=True)
        _categories_input(ctx, inputs)
        if forms.more_options(ctx, inputs):
            hint = "For a torch module, FILE.py:NAME of what turns a picture into its tensor"
            forms.text(ctx, inputs, "transform", "Transform", hint)
            _running_options(ctx, inputs)

    def run(self, ctx: Context, progress: Report) -> Result:
        return _classify(ctx, fof.apply_classifier, progress)

    def __call__(self, samples: Any, model: Any, *, label_field: str, delegate: bool = False, **options: Any) -> Any:
        return self.call(samples, {"model": model, "label_field": label_field, "delegate": delegate, **options})


class ApplyClip(FairnessOperator):
    NAME = "apply_clip"
    LABEL = "Classify with CLIP"
    ICON = "sell"
    RISK = types.RiskLevel.DANGEROUS

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "Run on")
        hint = "ARCHITECTURE:WEIGHTS, hf-hub:ORG/NAME or local-dir:FOLDER; or hf:ORG/NAME for one from transformers"
        inputs.str("model", label="open_clip model", description=hint, default=DEFAULT_MODEL)
        patches_field = _patches_input(ctx, inputs)
        inputs.str("label_field", label="Field", description="Where to store the class", default="clip")
        inputs.str("prompt", label="Prompt", default=DEFAULT_PROMPT)
        _classes_input(ctx, inputs, "ground_truth" if patches_field == _WHOLE_IMAGE else patches_field)
        if forms.more_options(ctx, inputs):
            forms.choice(ctx, inputs, "fit", "Making a picture square", _FITS)
            _running_options(ctx, inputs)

    def run(self, ctx: Context, progress: Report) -> Result:
        return _classify(ctx, fof.apply_clip, progress)

    def __call__(
        self,
        samples: Any,
        model: str = DEFAULT_MODEL,
        *,
        label_field: str = "clip",
        delegate: bool = False,
        **options: Any,
    ) -> Any:
        return self.call(samples, {"model": model, "label_field": label_field, "delegate": delegate, **options})
