"""Operators that make, compare and manage audits."""

from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api import choices
from fiftyone_fairness.api.evaluation import TASK_OPTIONS
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context


def _audit_input(ctx: Context, inputs: types.Object, name: str, label: str, keys: list[str] | None = None) -> Any:
    keys = list(choices.audits(ctx.dataset)) if keys is None else keys
    if not keys:
        forms.block(inputs, "There is no audit to choose. Evaluate a model first.")
        return None
    return forms.choice(ctx, inputs, name, label, keys, required=True)


def _result(audit: "fof.Audit") -> Result:
    return {
        "key": audit.key,
        "task": audit.task,
        "overall": audit.estimate(),
        "findings": audit.findings(),
        "left_out": audit.left_out,
        "summary": str(audit),
    }


class Evaluate(FairnessOperator):
    NAME, LABEL = "evaluate", "Evaluate a model"

    def form(self, ctx: Context, inputs: types.Object) -> None:
        dataset = ctx.dataset
        truths = choices.truth_fields(dataset)
        if not truths and "gt_field" not in ctx.params:
            forms.block(inputs, "This dataset has no ground truth. Load labelled photos first.")
            return
        forms.target(ctx, inputs, "Evaluate")
        truth = forms.choice(
            ctx, inputs, "gt_field", "Ground truth", truths, default=forms.usual(truths, "ground_truth")
        )
        predictions = choices.prediction_fields(dataset, truth) if truth else []
        if not predictions and (forms.in_app(ctx) or "pred_field" not in ctx.params):
            forms.block(inputs, "This dataset has no predictions. Run a model or import its results first.")
            return
        only = predictions[0] if len(predictions) == 1 and forms.in_app(ctx) else None
        field = forms.choice(ctx, inputs, "pred_field", "Predictions", predictions, required=True, default=only)
        if field is None:
            return
        inputs.float(
            "min_confidence",
            label="Confidence threshold",
            description="As deployed. 0 counts every prediction",
            default=0.0,
            min=0,
            max=1,
        )
        if choices.has_masks(dataset, field):
            forms.flag(inputs, "use_masks", "Match by mask rather than by box")
        labels = choices.predicted_labels(dataset, field)
        if labels and "person" not in map(str.casefold, labels):
            forms.several(
                inputs, "person_labels", "Labels that mean a person", labels, "No prediction is labelled 'person'"
            )
        forms.several(
            inputs, "attributes", "Attributes", choices.attributes(dataset, truth), "By default all", free=True
        )
        inputs.str("key", label="Audit name", description="By default the predictions' field")
        if (ctx.params.get("key") or field + "_masks" * bool(ctx.params.get("use_masks"))) in choices.audits(dataset):
            inputs.view("_replaces", types.Notice(label="This replaces the audit of that name."))
        if forms.more_options(ctx, inputs):
            forms.text(ctx, inputs, "bins", "Bins", "Edges for numbers, such as: age=18,40,65")
            forms.several(inputs, "unknown", "Words for unknown", [], "Such as: prefer not to say", free=True)
            if labels:
                forms.several(
                    inputs, "classes", "Classes to audit", choices.classes(dataset, truth), "By default the people"
                )

    def run(self, ctx: Context, progress: Report) -> Result:
        return _result(
            fof.evaluate(ctx.target_view(), **arguments(ctx, fof.evaluate, *TASK_OPTIONS), progress=progress)
        )

    def __call__(
        self, samples: Any, pred_field: str, *, key: str | None = None, delegate: bool = False, **options: Any
    ) -> Any:
        return self.call(samples, {"pred_field": pred_field, "key": key, "delegate": delegate, **options})


class Compare(FairnessOperator):
    NAME, LABEL, ICON = "compare", "Compare two audits", "compare_arrows"

    def form(self, ctx: Context, inputs: types.Object) -> None:
        audits = choices.audits(ctx.dataset)
        baseline = _audit_input(ctx, inputs, "baseline", "Baseline", list(audits))
        if baseline is not None:
            alike = [key for key, audit in audits.items() if audit["task"] == audits[baseline]["task"]]
            _audit_input(
                ctx, inputs, "candidate", "Candidate", [k for k in alike if k != baseline or not forms.in_app(ctx)]
            )

    def run(self, ctx: Context, progress: Report) -> Result:
        baseline, candidate = (fof.load_audit(ctx.dataset, ctx.params.get(role)) for role in ("baseline", "candidate"))
        comparison = fof.compare(baseline, candidate)
        groups = {name: comparison.by_group(name) for name in baseline.attributes}
        return {"n": comparison.n, "change": comparison.change(), "by_group": groups, "summary": str(comparison)}

    def __call__(self, dataset: Any, baseline: str, candidate: str, *, delegate: bool = False) -> Any:
        return self.call(dataset, {"baseline": baseline, "candidate": candidate, "delegate": delegate})


class RerunAudit(FairnessOperator):
    NAME, LABEL, ICON = "rerun_audit", "Rerun an audit", "refresh"

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _audit_input(ctx, inputs, "key", "Audit")

    def run(self, ctx: Context, progress: Report) -> Result:
        return _result(fof.rerun_audit(ctx.dataset, ctx.params["key"], progress=progress))

    def __call__(self, dataset: Any, key: str, *, delegate: bool = False) -> Any:
        return self.call(dataset, {"key": key, "delegate": delegate})


class RenameAudit(FairnessOperator):
    NAME, LABEL, ICON, SLOW = "rename_audit", "Rename an audit", "edit", False

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _audit_input(ctx, inputs, "key", "Audit")
        inputs.str("new_key", label="New name", required=True)

    def run(self, ctx: Context, progress: Report) -> Result:
        fof.rename_audit(ctx.dataset, ctx.params["key"], ctx.params["new_key"])
        return {"key": ctx.params["new_key"], "summary": f"Renamed {ctx.params['key']} to {ctx.params['new_key']}."}

    def __call__(self, dataset: Any, key: str, new_key: str) -> Any:
        return self.call(dataset, {"key": key, "new_key": new_key})


class DeleteAudit(FairnessOperator):
    NAME, LABEL, ICON, SLOW = "delete_audit", "Delete an audit", "delete", False

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _audit_input(ctx, inputs, "key", "Audit")
        inputs.view("_kept", types.Notice(label="Its labels and predictions stay."))

    def run(self, ctx: Context, progress: Report) -> Result:
        fof.delete_audit(ctx.dataset, ctx.params["key"])
        return {"key": ctx.params["key"], "summary": f"Deleted {ctx.params['key']}."}

    def __call__(self, dataset: Any, key: str) -> Any:
        return self.call(dataset, {"key": key})
