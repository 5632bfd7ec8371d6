"""Operators that lead from a gap to its fix."""

from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api.ui import audit_cache, choices, remedies
from fiftyone_fairness.errors import counted
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.auditing import audit_input
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context


def chosen_audit(ctx: Context, inputs: types.Object) -> "fof.Audit | None":
    """The dropdown of audits, and the one that is chosen so far. A Python caller gets no further fields."""
    key = audit_input(ctx, inputs, "audit", "Audit")
    if key is None or not forms.in_app(ctx):
        return None
    return audit_cache.open_audit(ctx.dataset, key)


def group_inputs(ctx: Context, inputs: types.Object, audit: "fof.Audit") -> None:
    """A group as one value of one attribute, unless the panel has sent a whole one."""
    if ctx.params.get("group"):
        inputs.view(
            "_group", types.Notice(label="Group", description=forms.literal(remedies.label(ctx.params["group"])))
        )
    else:
        names = [*audit.attributes, *audit.derived_attributes]
        name = forms.choice(ctx, inputs, "_attribute", "Attribute", names, description="By default, everyone")
        if name is not None:
            forms.choice(ctx, inputs, "_value", "Value", list(map(str, audit.values(name))), required=True)
    _concept_input(ctx, inputs, audit)


def with_group(ctx: Context, options: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with the group that `group_inputs` asked for."""
    if "group" in options or not ctx.params.get("_attribute"):
        return options
    return {**options, "group": {ctx.params["_attribute"]: ctx.params.get("_value")}}


def _concept_input(ctx: Context, inputs: types.Object, audit: "fof.Audit") -> None:
    if len(audit.concepts) > 1:
        forms.choice(ctx, inputs, "concept", "Concept", list(map(str, audit.concepts)), description="By default, all")


class ChooseThreshold(FairnessOperator):
    NAME = "choose_threshold"
    LABEL = "Choose one threshold for every group"
    ICON = "tune"
    RISK = types.RiskLevel.LOW

    def form(self, ctx: Context, inputs: types.Object) -> None:
        audit = chosen_audit(ctx, inputs)
        if audit is None:
            return
        names = [*audit.attributes, *audit.derived_attributes]
        name = forms.choice(ctx, inputs, "attribute", "Attribute", names, required=True)
        hint = "The recall that every group must reach with 95% confidence, such as 0.9"
        inputs.float("min_recall", label="Floor", description=hint, min=0, max=1, required=True)
        if name is not None:
            forms.several(inputs, "groups", "Only these groups", map(str, audit.values(name)), "By default, all")
        _concept_input(ctx, inputs, audit)

    def run(self, ctx: Context, progress: Report) -> Result:
        options = arguments(ctx, fof.choose_threshold)
        choice = fof.choose_threshold(fof.load_audit(ctx.dataset, options.pop("audit", None)), **options)
        return {**vars(choice), "readout": remedies.readout_of_choice(choice)}

    def __call__(self, dataset: Any, audit: str, attribute: str, *, delegate: bool = False, **options: Any) -> Any:
        return self.call(dataset, {"audit": audit, "attribute": attribute, "delegate": delegate, **options})


class Export(FairnessOperator):
    NAME = "export"
    LABEL = "Export a group's images for training"
    ICON = "drive_folder_upload"
    RISK = types.RiskLevel.MEDIUM

    def form(self, ctx: Context, inputs: types.Object) -> None:
        audit = chosen_audit(ctx, inputs)
        if audit is None:
            return
        group_inputs(ctx, inputs, audit)
        forms.flag(inputs, "missed", "Only the images of people who were missed")
        if causes := remedies.causes(audit):
            forms.choice(ctx, inputs, "cause", "Cause", causes, description="By default, any")
        forms.choice(ctx, inputs, "format", "Format", {"coco": "COCO", "yolo": "YOLO"}, default="coco")
        inputs.str("folder", label="Folder", description="On the server. It must be new or empty", required=True)
        inputs.view("_spoils", types.Warning(label="Before you train", description=remedies.SPOILS_THE_AUDIT))

    def run(self, ctx: Context, progress: Report) -> Result:
        options = with_group(ctx, arguments(ctx, fof.Audit.export, "audit"))
        audit = fof.load_audit(ctx.dataset, options.pop("audit", None), check_stale=False)
        folder = audit.export(**options, progress=progress)
        return {"folder": str(folder), "summary": f"Wrote {folder}."}

    def __call__(self, dataset: Any, audit: str, folder: Any, *, delegate: bool = False, **options: Any) -> Any:
        return self.call(dataset, {"audit": audit, "folder": folder, "delegate": delegate, **options})


class Similar(FairnessOperator):
    NAME = "similar"
    LABEL = "Find images that resemble a group's misses"
    ICON = "image_search"
    RISK = types.RiskLevel.DANGEROUS

    def form(self, ctx: Context, inputs: types.Object) -> None:
        audit = chosen_audit(ctx, inputs)
        if audit is None:
            return
        group_inputs(ctx, inputs, audit)
        hint = "The dataset to choose from. It needs no labels"
        forms.choice(ctx, inputs, "pool", "Pool", choices.dataset_names(), required=True, description=hint)
        inputs.int("k", label="Images", min=1, default=100)
        inputs.str("tag", label="Tag", description="The chosen images get it", default="to-collect", required=True)
        if forms.more_options(ctx, inputs):
            hint = "A field of both datasets, hf:ORG/NAME or an open_clip model. By default DINOv2, downloaded once"
            inputs.str("embeddings", label="Embeddings", description=hint)
            inputs.str("pool_field", label="Boxes in the pool", description="To compare crops, not whole images")
            inputs.int("image_size", label="Input size", min=16, description="By default the model's own")
            inputs.str("device", label="Device", default="auto", description="auto, cpu, mps, cuda or cuda:N")
            inputs.str("scheduler", label="Dask scheduler", description="To run on a cluster, such as tcp://host:8786")

    def run(self, ctx: Context, progress: Report) -> Result:
        options = with_group(ctx, arguments(ctx, fof.similar, "tag"))
        tag = options.pop("tag", None)
        audit = fof.load_audit(ctx.dataset, options.pop("audit", None), check_stale=False)
        view = fof.similar(audit, **options, progress=progress)
        summary = f"Chose {counted(len(view), 'image')} of {view.dataset_name}."
        if tag is not None:
            view.tag_samples(tag)
            summary += f" They have the tag {tag}."
        return {"sample_ids": view.values("id"), "summary": summary}

    def __call__(self, dataset: Any, audit: str, pool: str, *, delegate: bool = False, **options: Any) -> Any:
        return self.call(dataset, {"audit": audit, "pool": pool, "delegate": delegate, **options})
