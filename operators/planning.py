"""Operators for each step of a label plan: making it, handing it out, taking answers, and extending it."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api.plans.plan import audit_and_keep
from fiftyone_fairness.api.ui import choices, plan_readouts
from fiftyone_fairness.errors import FairnessError, quietly
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.auditing import audit_input, audit_result
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result
from fiftyone_fairness.operators.forms import Context


def _plan_input(ctx: Context, inputs: types.Object) -> str | None:
    """A dropdown of the audits that have a plan. Returns the key that is chosen so far."""
    keys = plan_readouts.keys_with_plans(ctx.dataset)
    if not keys:
        forms.block(inputs, "No audit has a label plan. Plan labels first.")
        return None
    return forms.choice(ctx, inputs, "key", "Audit", keys, default=keys[0], required=True)


def _plan(ctx: Context) -> "fof.LabelPlan":
    return fof.load_plan(ctx.dataset, ctx.params.get("key"))


class PlanLabels(FairnessOperator):
    NAME = "plan_labels"
    LABEL = "Plan whom to label"
    ICON = "checklist"
    SLOW = False
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        key = audit_input(ctx, inputs, "key", "Audit")
        usual = plan_readouts.USUAL_BUDGET
        inputs.int("budget", label="People to label", default=usual, required=True)
        budget = ctx.params.get("budget", usual)
        if key is not None and forms.in_app(ctx) and isinstance(budget, int) and budget > 0:
            self._preview(ctx, inputs, key, budget)
        if key in plan_readouts.keys_with_plans(ctx.dataset):
            warning = f"{key} has a plan, whose answers would be lost. To keep them, extend that plan instead."
            forms.confirm_replacing(ctx, inputs, warning, "Replace the plan")
        if forms.more_options(ctx, inputs):
            inputs.int("seed", label="Seed", description="The same seed picks the same people", default=0)

    def _preview(self, ctx: Context, inputs: types.Object, key: str, budget: int) -> None:
        try:
            with quietly():
                precision = plan_readouts.preview(fof.load_audit(ctx.dataset, key, check_stale=False), budget)
        except FairnessError as error:
            forms.block(inputs, str(error))
            return
        inputs.view("_precision", types.Notice(label="What to expect", description=forms.literal(precision)))

    def run(self, ctx: Context, progress: Report) -> Result:
        audit = fof.load_audit(ctx.dataset, ctx.params.get("key"))
        overwrite = forms.replacing_is_confirmed(ctx) or bool(ctx.params.get("overwrite"))
        plan = fof.plan_labels(audit, ctx.params.get("budget"), seed=ctx.params.get("seed") or 0, overwrite=overwrite)
        return plan_readouts.of_plan(plan)

    def __call__(self, dataset: Any, key: str, budget: int, *, seed: int = 0, overwrite: bool = False) -> Any:
        return self.call(dataset, {"key": key, "budget": budget, "seed": seed, "overwrite": overwrite})


class ShowPlan(FairnessOperator):
    NAME = "show_plan"
    LABEL = "Show the people to label"
    ICON = "visibility"
    SLOW = False
    RISK = types.RiskLevel.LOW

    def form(self, ctx: Context, inputs: types.Object) -> None:
        if _plan_input(ctx, inputs) is not None:
            forms.flag(inputs, "unanswered", "Only those whose answers the plan lacks")
            forms.flag(inputs, "patches", "A tile for each person", default=True)

    def run(self, ctx: Context, progress: Report) -> Result:
        return plan_readouts.of_plan(_plan(ctx))

    async def refresh(self, ctx: Context, result: Result) -> AsyncIterator[Any]:
        with quietly():
            view = _plan(ctx).view(**forms.values(ctx, ("unanswered", "patches")))
        yield ctx.ops.set_view(view=view)

    def __call__(self, dataset: Any, key: str) -> Any:
        return self.call(dataset, {"key": key})


class ExportPlan(FairnessOperator):
    NAME = "export_plan"
    LABEL = "Write a sheet of the people to label"
    ICON = "table_view"
    RISK = types.RiskLevel.MEDIUM

    def form(self, ctx: Context, inputs: types.Object) -> None:
        if _plan_input(ctx, inputs) is not None:
            forms.several(inputs, "attributes", "Attributes", (), "The columns to fill in", free=True)
            forms.path(ctx, inputs, "path", "File", "A new file that ends in .xlsx or .csv", folder=False)

    def run(self, ctx: Context, progress: Report) -> Result:
        given = forms.values(ctx, ("path", "attributes"))
        file = _plan(ctx).export(given.get("path", ""), given.get("attributes", ()))
        return {"path": str(file), "summary": f"Wrote {file}."}

    def __call__(self, dataset: Any, key: str, path: Any, attributes: Sequence[str], *, delegate: bool = False) -> Any:
        return self.call(dataset, {"key": key, "path": path, "attributes": attributes, "delegate": delegate})


class AuditPlan(FairnessOperator):
    NAME = "audit_plan"
    LABEL = "Audit a plan's answers"
    ICON = "fact_check"
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        key = _plan_input(ctx, inputs)
        if key is None:
            return
        hint = "The sheet, filled in wholly or in part. Without it, the attributes are read from the labels"
        forms.path(ctx, inputs, "path", "Answers", hint, folder=False, required=False)
        forms.several(inputs, "attributes", "Attributes", (), "By default, every column of the sheet", free=True)
        inputs.str(
            "new_key", label="Name of the weighted audit", description=forms.literal(f"By default, {key}_labelled")
        )
        if forms.in_app(ctx):
            self._replace_input(ctx, inputs, key)
        if forms.more_options(ctx, inputs):
            forms.text(ctx, inputs, "bins", "Bins", "Edges at which to cut a number, such as age=18,40,65")

    def _replace_input(self, ctx: Context, inputs: types.Object, key: str) -> None:
        new_key = ctx.params.get("new_key") or f"{key}_labelled"
        at_stake = []
        if new_key in choices.audits(ctx.dataset):
            at_stake.append(f"The audit {new_key} exists, and would be replaced.")
        if plan_readouts.has_answers(ctx.dataset, key):
            at_stake.append("The plan has answers. A new answer for the same person replaces the earlier one.")
        if at_stake:
            forms.confirm_replacing(ctx, inputs, " ".join(at_stake), "Replace")

    def run(self, ctx: Context, progress: Report) -> Result:
        given = forms.values(ctx, ("path", "attributes", "new_key", "bins"))
        path, attributes = given.get("path"), given.get("attributes")
        plan = _plan(ctx)
        new_key = given.get("new_key", f"{plan.source.key}_labelled")
        return audit_result(audit_and_keep(plan, path, attributes=attributes, bins=given.get("bins"), key=new_key))

    def __call__(
        self,
        dataset: Any,
        key: str,
        path: Any = None,
        *,
        attributes: Sequence[str] | None = None,
        bins: Mapping[str, Sequence[float]] | None = None,
        new_key: str | None = None,
        delegate: bool = False,
    ) -> Any:
        params = {"key": key, "path": path, "attributes": attributes, "bins": bins, "new_key": new_key}
        return self.call(dataset, {**params, "delegate": delegate})


class ExtendPlan(FairnessOperator):
    NAME = "extend_plan"
    LABEL = "Add a round to a label plan"
    ICON = "playlist_add"
    SLOW = False
    RISK = types.RiskLevel.MEDIUM

    def form(self, ctx: Context, inputs: types.Object) -> None:
        if _plan_input(ctx, inputs) is not None:
            inputs.int("budget", label="More people to label", required=True)

    def run(self, ctx: Context, progress: Report) -> Result:
        return plan_readouts.of_plan(_plan(ctx).extend(ctx.params.get("budget")))

    def __call__(self, dataset: Any, key: str, budget: int) -> Any:
        return self.call(dataset, {"key": key, "budget": budget})


class DeletePlan(FairnessOperator):
    NAME = "delete_plan"
    LABEL = "Delete a label plan"
    ICON = "delete"
    SLOW = False
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        if _plan_input(ctx, inputs) is not None:
            inputs.view("_lost", types.Notice(label="Its answers go with it. Audits that were made from them stay."))

    def run(self, ctx: Context, progress: Report) -> Result:
        key = ctx.params.get("key")
        fof.delete_plan(ctx.dataset, key)
        return {"key": key, "summary": f"Deleted the plan of {key}."}

    def __call__(self, dataset: Any, key: str) -> Any:
        return self.call(dataset, {"key": key})
