"""Operators for data without attributes: conditions and slices."""

from dataclasses import asdict
from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api.datasets import slice_inputs, slices
from fiftyone_fairness.api.datasets.embedding import DEFAULT_MODEL
from fiftyone_fairness.api.discovery import latest
from fiftyone_fairness.api.ui import audit_cache, choices
from fiftyone_fairness.api.ui.readouts import Readout, Section
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.auditing import audit_input, audit_result
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context


def _scheduler_input(inputs: types.Object) -> None:
    inputs.str("scheduler", label="Dask scheduler", description="To run on a cluster, such as tcp://host:8786")


def _device_input(inputs: types.Object) -> None:
    inputs.str("device", label="Device", default="auto", description="auto, cpu, mps, cuda or cuda:N")


def _readout(discovery: "fof.Discovery") -> Readout:
    summary = discovery.summary
    sections = [Section(paragraphs=[summary.qualification])]
    for number, one in enumerate(discovery.search.slices, start=1):
        sections.append(Section(f"Slice {number}", [summary.sentence(one), summary.traits(one)]))
    return Readout(summary.headline, [*sections, Section(paragraphs=summary.limits())])


class MeasureConditions(FairnessOperator):
    NAME = "measure_conditions"
    LABEL = "Measure light, contrast and sharpness"
    ICON = "light_mode"
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "Measure")
        fields = choices.people_fields(ctx.dataset)
        if not fields and forms.in_app(ctx):
            forms.block(inputs, "Conditions are measured outside the people, so this needs a field of boxes.")
            return
        forms.choice(ctx, inputs, "gt_field", "People", fields, default=forms.usual(fields, "ground_truth"))
        if forms.more_options(ctx, inputs):
            _scheduler_input(inputs)
            forms.overwrite_option(ctx, inputs, "Measure again what was measured before")

    def run(self, ctx: Context, progress: Report) -> Result:
        options = forms.without_hidden_overwrite(ctx, arguments(ctx, fof.measure_conditions))
        run = fof.measure_conditions(ctx.target_view(), **options, progress=progress)
        return {**asdict(run), "summary": str(run)}

    def __call__(self, samples: Any, *, delegate: bool = False, **options: Any) -> Any:
        return self.call(samples, {"delegate": delegate, **options})


class Discover(FairnessOperator):
    NAME = "discover"
    LABEL = "Discover slices"
    ICON = "travel_explore"
    RISK = types.RiskLevel.DANGEROUS

    def form(self, ctx: Context, inputs: types.Object) -> None:
        key = audit_input(ctx, inputs, "key", "Audit")
        if key not in choices.audits(ctx.dataset):
            return
        audit = audit_cache.open_audit(ctx.dataset, key)
        sources = types.AutocompleteView(allow_user_input=True)
        for name in (DEFAULT_MODEL, *slice_inputs.vector_fields(ctx.dataset, slice_inputs.box_field(audit))):
            sources.add_choice(name, label=name)
        hint = "A field of vectors, hf:ORG/NAME, or open_clip's ARCHITECTURE:WEIGHTS. A model is downloaded once"
        inputs.str("embeddings", label="Embeddings", description=hint, default=DEFAULT_MODEL, view=sources)
        if forms.more_options(ctx, inputs):
            forms.choice(ctx, inputs, "metric", "Metric", audit.metrics)
            covariates = ["concept", *audit.attributes, *audit.derived_attributes]
            forms.several(inputs, "adjust", "Adjust for", covariates, "By default class and size")
            inputs.int("image_size", label="Input size", min=16, description="By default the model's own")
            inputs.int("seed", label="Seed", min=0, default=0)
            _device_input(inputs)
            _scheduler_input(inputs)

    def run(self, ctx: Context, progress: Report) -> Result:
        options = arguments(ctx, fof.discover, "key")
        audit = fof.load_audit(ctx.dataset, options.pop("key", ""), check_stale=False)
        discovery = fof.discover(audit, **options, progress=progress)
        return {
            "key": audit.key,
            **discovery.summary.as_data(),
            "summary": str(discovery),
            "readout": _readout(discovery),
        }

    def __call__(
        self, dataset: Any, key: str, embeddings: str | None = None, *, delegate: bool = False, **options: Any
    ) -> Any:
        return self.call(dataset, {"key": key, "embeddings": embeddings, "delegate": delegate, **options})


class KeepSlice(FairnessOperator):
    NAME = "keep_slice"
    LABEL = "Keep a slice as an attribute"
    ICON = "bookmark_add"
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        key = audit_input(ctx, inputs, "key", "Audit")
        if key not in choices.audits(ctx.dataset):
            return
        discovery = latest.discovery_of(audit_cache.open_audit(ctx.dataset, key))
        if discovery is None or discovery.table.empty:
            forms.block(inputs, "This audit has no slices. Discover slices first.")
            return
        sizes = zip(discovery.table["slice"], discovery.table["n"], strict=True)
        labels = {str(number): f"Slice {number} (n={n:,})" for number, n in sizes}
        forms.choice(ctx, inputs, "slice", "Slice", labels, required=True)
        hint = "For what you see in it, such as behind_glass. A look is no evidence of who someone is"
        inputs.str("name", label="Name", description=hint, required=True)

    def run(self, ctx: Context, progress: Report) -> Result:
        discovery = fof.load_discovery(ctx.dataset, ctx.params["key"])
        return audit_result(fof.keep_slice(discovery, ctx.params["slice"], ctx.params["name"], progress=progress))

    def __call__(self, dataset: Any, key: str, slice: int, name: str, *, delegate: bool = False) -> Any:
        return self.call(dataset, {"key": key, "slice": str(slice), "name": name, "delegate": delegate})


class ApplySlice(FairnessOperator):
    NAME = "apply_slice"
    LABEL = "Apply a kept slice to new photos"
    ICON = "content_paste_go"
    RISK = types.RiskLevel.DANGEROUS

    def form(self, ctx: Context, inputs: types.Object) -> None:
        forms.target(ctx, inputs, "Apply to")
        names = types.AutocompleteView(allow_user_input=True)
        for name in slices.kept_names(ctx.dataset):
            names.add_choice(name, label=name)
        inputs.str("name", label="Slice", description="The name that it was kept under", required=True, view=names)
        inputs.str("source", label="Kept in", description="The name of its dataset, if that is another")
        if (name := ctx.params.get("name")) in slices.kept_names(ctx.dataset):
            warning = f"Some people have a value for {name}. Those that it is applied to get a new one."
            forms.confirm_replacing(ctx, inputs, warning, "Replace their values, also any that were corrected")
        if forms.more_options(ctx, inputs):
            inputs.str("embeddings", label="Embeddings", description="By default those that it was found with")
            forms.choice(ctx, inputs, "gt_field", "People", choices.people_fields(ctx.dataset))
            _device_input(inputs)
            _scheduler_input(inputs)

    def run(self, ctx: Context, progress: Report) -> Result:
        applied = fof.apply_slice(ctx.target_view(), **arguments(ctx, fof.apply_slice), progress=progress)
        return {**asdict(applied), "summary": str(applied)}

    def __call__(self, samples: Any, name: str, *, delegate: bool = False, **options: Any) -> Any:
        return self.call(samples, {"name": name, "delegate": delegate, **options})
