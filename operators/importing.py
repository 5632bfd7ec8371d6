"""Operators that add a file's predictions or attributes to the open dataset."""

from dataclasses import asdict
from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api.layouts import LAYOUT_OPTIONS
from fiftyone_fairness.api.ui import choices, previews
from fiftyone_fairness.errors import counted
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context

_SOURCE_KINDS = {"file": "COCO results or a table", "folder": "A folder of YOLO text files"}
_TRACKER_KINDS = {"file": "One video's MOTChallenge results", "folder": "A folder of those, or of Ultralytics' text"}
_READING = ("sheet", "encoding", "decimal")


def _people_input(ctx: Context, inputs: types.Object) -> None:
    """The field of people, which is asked for only where there is one besides the usual."""
    fields = choices.people_fields(ctx.dataset)
    if fields and fields not in (["ground_truth"], ["frames.ground_truth"]):
        forms.choice(ctx, inputs, "gt_field", "People", fields, default=forms.usual(fields, "ground_truth"))


def _field_in_use(ctx: Context) -> choices.FieldInUse | None:
    label_field = ctx.params.get("label_field")
    if not label_field or not forms.in_app(ctx):
        return None
    return choices.field_in_use(ctx.dataset, label_field, ctx.params.get("gt_field") or "ground_truth")


def _replace_input(ctx: Context, inputs: types.Object) -> None:
    field = _field_in_use(ctx)
    if field is None:
        return
    if _is_further_part(ctx, field):
        warning = f"{field.path} holds other predictions of {field.model}. Those for the same images and classes go."
        forms.confirm_replacing(ctx, inputs, warning, "Add to the field")
        return
    contents = "values" if field.model is None else f"the predictions of {field.model}"
    warning = f"{field.path} holds {contents}. Choose another field, or replace them."
    forms.confirm_replacing(ctx, inputs, warning, "Replace what the field holds")


def _overwrites(ctx: Context) -> bool:
    field = _field_in_use(ctx)
    if field is None or not forms.replacing_is_confirmed(ctx):
        return False
    # With `overwrite`, a further part of one model's predictions would clear its earlier parts.
    return not _is_further_part(ctx, field)


def _is_further_part(ctx: Context, field: choices.FieldInUse) -> bool:
    return field.imported and field.model == ctx.params.get("model")


class ImportPredictions(FairnessOperator):
    NAME = "import_predictions"
    LABEL = "Import predictions"
    ICON = "upload_file"
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "The model ran on")
        has_frames = choices.has_frames(ctx.dataset)
        kinds = _TRACKER_KINDS if choices.has_videos(ctx.dataset) else _SOURCE_KINDS
        kind = forms.choice(ctx, inputs, "_kind", "Format", kinds, default="file")
        source = forms.path(ctx, inputs, "source", "Predictions", kinds[kind], folder=kind == "folder")
        inputs.str("label_field", label="Field", description="Where to store them", required=True)
        _replace_input(ctx, inputs)
        _people_input(ctx, inputs)
        if has_frames:
            inputs.int("every", label="Every nth frame", min=1, description="If the model did not run on every frame")
        # A tracker's files have no header, and so no preview as a table.
        if source and not has_frames:
            forms.preview(ctx, inputs, lambda: previews.of_labels(source, **forms.values(ctx, _READING)))
        if forms.more_options(ctx, inputs):
            inputs.str("model", label="Model name", description="For the record. By default the file's name")
            forms.text(ctx, inputs, "categories", "Class numbers", "Such as: 0=person; 1=bicycle")
            forms.box_options(ctx, inputs)
            forms.reading_options(ctx, inputs)
            forms.flag(inputs, "skip_unknown_images", "Skip images that the dataset lacks")
            forms.flag(inputs, "check", "Stop if another convention fits the people far better", default=True)

    def run(self, ctx: Context, progress: Report) -> Result:
        options = arguments(ctx, fof.import_predictions)
        if forms.in_app(ctx):
            options["overwrite"] = _overwrites(ctx)
        imported = fof.import_predictions(ctx.target_view(), **options, progress=progress)
        summary = f"Imported {counted(imported.predictions, 'prediction')} as {imported.label_field}."
        return {**asdict(imported), "summary": summary}

    def __call__(self, samples: Any, source: Any, *, label_field: str, delegate: bool = False, **options: Any) -> Any:
        return self.call(samples, {"source": source, "label_field": label_field, "delegate": delegate, **options})


class AddAttributes(FairnessOperator):
    NAME = "add_attributes"
    LABEL = "Add attributes from a spreadsheet"
    ICON = "table_view"
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "Add to")
        table = forms.path(ctx, inputs, "table", "Table", "CSV, TSV, xlsx or Parquet", folder=False)
        if not table:
            return
        columns = forms.columns(ctx, table) if forms.in_app(ctx) else []
        hint = "The column of file names or of person ids"
        likely_key = previews.key_column(columns)
        on = forms.choice(ctx, inputs, "on", "Join on", columns, required=True, description=hint, default=likely_key)
        _people_input(ctx, inputs)
        forms.preview(ctx, inputs, lambda: previews.of_attributes(table, on, **forms.values(ctx, LAYOUT_OPTIONS)))
        if forms.more_options(ctx, inputs):
            forms.attribute_options(ctx, inputs, columns)
            forms.overwrite_option(ctx, inputs, "Replace attributes of the same names")

    def run(self, ctx: Context, progress: Report) -> Result:
        options = forms.without_hidden_overwrite(ctx, arguments(ctx, fof.add_attributes))
        joined = fof.add_attributes(ctx.target_view(), **options)
        summary = f"Added {', '.join(joined.attributes)} to {joined.matched:,} people or images."
        return {**asdict(joined), "summary": summary}

    def __call__(self, samples: Any, table: Any, *, on: str, delegate: bool = False, **options: Any) -> Any:
        return self.call(samples, {"table": table, "on": on, "delegate": delegate, **options})
