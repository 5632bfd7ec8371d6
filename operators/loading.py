"""Operators that load a new dataset."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api.datasets import label_formats
from fiftyone_fairness.api.layouts import LAYOUT_OPTIONS
from fiftyone_fairness.api.ui import choices, previews
from fiftyone_fairness.errors import counted
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context

_MISSING = {"skip": "Leave them out", "error": "Stop", "keep": "Keep their labels"}
_FACET_MASKS = {"all": "People, clothing and hair", "person": "People only", "none": "None"}
_COLUMN_ROLES = {
    "image_column": "Image file column",
    "label_column": "True class column",
    "id_column": "Person id column",
    "subject_column": "Subject id column",
}


class _Load(FairnessOperator):
    """Calls the public function of the operator's name, and opens the new dataset."""

    ICON = "upload_file"
    NEEDS_DATASET = False
    RISK = types.RiskLevel.DANGEROUS

    def run(self, ctx: Context, progress: Report) -> Result:
        load: Callable[..., Any] = getattr(fof, self.NAME)
        dataset = load(**arguments(ctx, load), progress=progress)
        summary = f"Loaded {counted(len(dataset), dataset.media_type or 'image')} into {dataset.name}."
        if dataset.description:
            summary += f" {dataset.description}"
        return {"dataset": dataset.name, "samples": len(dataset), "summary": summary}

    async def refresh(self, ctx: Context, result: Result) -> AsyncIterator[Any]:
        if ctx.request_params.get("dataset_name") == result["dataset"]:
            yield ctx.ops.reload_dataset()
        else:  # an operator of the browser's, in panels/web/panel.js
            yield ctx.trigger(f"{self.plugin_name}/open_with_panel", {"dataset": result["dataset"]})


def _name_input(ctx: Context, inputs: types.Object, default: str | None = None) -> None:
    """The dataset's name and, if that is taken, whether to replace it."""
    inputs.str("name", label="Dataset name", default=default, required=forms.in_app(ctx))
    if ctx.params.get("name", default) not in choices.dataset_names():
        return
    forms.flag(inputs, "overwrite", "Replace the dataset of that name")
    if forms.in_app(ctx) and not ctx.params.get("overwrite"):
        forms.block(inputs, "A dataset of that name exists. Choose another name, or replace it.")


def _photos_input(ctx: Context, inputs: types.Object) -> Any:
    return forms.path(ctx, inputs, "images", "Photos", "The folder of images", folder=True)


def _missing_images_input(ctx: Context, inputs: types.Object) -> None:
    forms.choice(ctx, inputs, "missing_images", "Missing images", _MISSING, default="skip")


def _column_inputs(ctx: Context, inputs: types.Object, columns: list[str]) -> None:
    for name, label in _COLUMN_ROLES.items():
        forms.choice(ctx, inputs, name, label, columns)
    forms.several(inputs, "box_columns", "Box columns", columns, "Four in order, or one that holds four numbers")


class ImportDataset(_Load):
    NAME = "import_dataset"
    LABEL = "Import YOLO, VOC, CVAT and other labels"

    def form(self, ctx: Context, inputs: types.Object) -> None:
        hint = "The label file, such as data.yaml or gt.txt, or the dataset's folder"
        forms.path(ctx, inputs, "path", "Labels", hint, folder=False)
        _name_input(ctx, inputs)
        inputs.str("split", label="Split", description="Only this part, such as val. By default, all")
        if forms.more_options(ctx, inputs):
            titles = label_formats.format_titles()
            forms.choice(ctx, inputs, "format", "Format", titles, description="By default, it is recognised")
            hint = "The folder of images or videos, if they are not with the labels"
            forms.path(ctx, inputs, "images", "Photos", hint, folder=True, required=False)

    def __call__(self, path: Any, *, name: str | None = None, delegate: bool = False, **options: Any) -> Any:
        return self.call(None, {"path": path, "name": name, "delegate": delegate, **options})


class LoadFacet(_Load):
    NAME = "load_facet"
    LABEL = "Load FACET"

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.path(ctx, inputs, "source", "Download folder", "FACET's downloads, packed or unpacked", folder=True)
        forms.choice(ctx, inputs, "masks", "Masks", _FACET_MASKS, default="all")
        _name_input(ctx, inputs, "facet")
        inputs.view("_licence", types.Notice(label="FACET is licensed by Meta for evaluation only."))
        if forms.more_options(ctx, inputs):
            hint = "For packed downloads in a folder that cannot be written"
            forms.path(ctx, inputs, "unpack_dir", "Unpack into", hint, folder=True, required=False)

    def __call__(self, source: Any, *, name: str | None = None, delegate: bool = False, **options: Any) -> Any:
        return self.call(None, {"source": source, "name": name, "delegate": delegate, **options})


class LoadCoco(_Load):
    NAME = "load_coco"
    LABEL = "Load photos with COCO labels"

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _photos_input(ctx, inputs)
        labels = forms.path(ctx, inputs, "labels", "Labels", "The COCO JSON file", folder=False)
        _name_input(ctx, inputs)
        if labels:
            forms.preview(ctx, inputs, lambda: previews.of_labels(labels))
        if forms.more_options(ctx, inputs):
            _missing_images_input(ctx, inputs)
            forms.box_options(ctx, inputs)

    def __call__(
        self, images: Any, labels: Any, *, name: str | None = None, delegate: bool = False, **options: Any
    ) -> Any:
        return self.call(None, {"images": images, "labels": labels, "name": name, "delegate": delegate, **options})


class LoadTable(_Load):
    NAME = "load_table"
    LABEL = "Load photos with a spreadsheet"

    def form(self, ctx: Context, inputs: types.Object) -> None:
        images = _photos_input(ctx, inputs)
        labels_are_in_file_names = ctx.params.get("preset") == "utkface"
        hint = "CSV, TSV, xlsx, Parquet or JSON Lines: a row per person or per image"
        labels = forms.path(ctx, inputs, "labels", "Table", hint, folder=False, required=not labels_are_in_file_names)
        forms.choice(ctx, inputs, "preset", "Preset", choices.PRESET_NAMES, description="Only for a public benchmark")
        _name_input(ctx, inputs)
        if images and (labels or labels_are_in_file_names):
            forms.preview(ctx, inputs, lambda: previews.of_table(images, labels, **forms.values(ctx, LAYOUT_OPTIONS)))
        if forms.more_options(ctx, inputs):
            columns = forms.columns(ctx, labels) if labels else []
            _column_inputs(ctx, inputs, columns)
            forms.box_options(ctx, inputs)
            forms.attribute_options(ctx, inputs, columns)
            _missing_images_input(ctx, inputs)

    def __call__(
        self, images: Any, labels: Any = None, *, name: str | None = None, delegate: bool = False, **options: Any
    ) -> Any:
        return self.call(None, {"images": images, "labels": labels, "name": name, "delegate": delegate, **options})


class LoadPairs(_Load):
    NAME = "load_pairs"
    LABEL = "Load the faces of a list of pairs"

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _photos_input(ctx, inputs)
        pairs = forms.path(ctx, inputs, "pairs", "Pairs", "A table, LFW's pairs.txt or RFW's folder", folder=False)
        _name_input(ctx, inputs)
        if pairs:
            forms.preview(ctx, inputs, lambda: previews.of_pairs(pairs))

    def __call__(
        self, images: Any, pairs: Any, *, name: str | None = None, delegate: bool = False, **options: Any
    ) -> Any:
        return self.call(None, {"images": images, "pairs": pairs, "name": name, "delegate": delegate, **options})
