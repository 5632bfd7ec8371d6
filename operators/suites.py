"""Operators for test suites."""

from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api.ui import choices, readouts
from fiftyone_fairness.errors import FairnessError, counted, listing
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context


def _suite_input(ctx: Context, inputs: types.Object) -> None:
    names = list(fof.list_suites(ctx.dataset))
    if names:
        forms.choice(ctx, inputs, "name", "Suite", names, required=True, default=names[0])
    else:
        forms.block(inputs, "This dataset has no test suite. Save one first.")


def _edited_cases(ctx: Context) -> dict[str, Any]:
    """The cases of the suite that the form is changing. The Suites tab names it in "_edits"."""
    return fof.list_suites(ctx.dataset).get(ctx.params.get("_edits", ""), {})


def _chosen_cases(ctx: Context) -> dict[str, Any]:
    """The cases that are kept, and one for each group and each saved view that is chosen in the form."""
    kept = ctx.params.get("_kept") or ()
    cases = {name: what for name, what in _edited_cases(ctx).items() if name in kept}
    groups = choices.groups(ctx.dataset)
    cases |= {name: groups[name] for name in ctx.params.get("_groups") or ()}
    cases |= {name: name for name in ctx.params.get("_views") or ()}
    return cases


def _replace_input(ctx: Context, inputs: types.Object) -> None:
    """Adding cases to a suite loses nothing, so it needs no tick."""
    name = ctx.params.get("name")
    if name not in fof.list_suites(ctx.dataset):
        return
    if name != ctx.params.get("_edits"):
        warning = "A suite of that name exists. Choose another name, or replace it."
        forms.confirm_replacing(ctx, inputs, warning, "Replace the suite")
        return
    chosen = _chosen_cases(ctx)
    lost = [case for case, what in _edited_cases(ctx).items() if chosen.get(case) != what]
    if lost:
        warning = f"The suite will lose {counted(len(lost), 'case')}: {listing(lost)}."
        forms.confirm_replacing(ctx, inputs, warning, "Replace the suite")


class SaveSuite(FairnessOperator):
    NAME = "save_suite"
    LABEL = "Save a test suite"
    ICON = "checklist"
    SLOW = False
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        inputs.str("name", label="Suite name", required=True)
        if not forms.in_app(ctx):
            return
        edited = _edited_cases(ctx)
        if edited:
            forms.several(inputs, "_kept", "Cases to keep", edited, "Under another name, the suite is saved as a copy")
        forms.several(inputs, "_groups", "Groups", choices.groups(ctx.dataset), "From the audits. Each is a case")
        forms.several(inputs, "_views", "Saved views", choices.saved_views(ctx.dataset), "Each is a case")
        _replace_input(ctx, inputs)

    def run(self, ctx: Context, progress: Report) -> Result:
        name = ctx.params["name"]
        cases = _chosen_cases(ctx) if forms.in_app(ctx) else ctx.params.get("cases")
        if forms.in_app(ctx) and not cases:
            raise FairnessError("A suite needs cases. Choose some groups or saved views.")
        fof.save_suite(ctx.dataset, name, cases)
        return {"name": name, "summary": f"Saved {name}, with {counted(len(cases), 'case')}."}

    def __call__(self, dataset: Any, name: str, cases: dict[str, Any]) -> Any:
        return self.call(dataset, {"name": name, "cases": cases})


class RunSuite(FairnessOperator):
    NAME = "run_suite"
    LABEL = "Run a test suite"
    ICON = "checklist"
    RISK = types.RiskLevel.MEDIUM  # it stores an audit of predictions that have none

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _suite_input(ctx, inputs)
        # A Python caller may also name a field of predictions that has no audit yet.
        from_python = not forms.in_app(ctx)
        forms.several(inputs, "models", "Audits", choices.audits(ctx.dataset), "Of one task", free=from_python)
        inputs.str("metric", label="Metric", description="By default the main one")

    def run(self, ctx: Context, progress: Report) -> Result:
        options = arguments(ctx, fof.run_suite)
        options.setdefault("models", [])  # with none, `run_suite` says which there are
        scores = fof.run_suite(ctx.dataset, **options)
        return {
            "table": scores.table,
            "worst": scores.summary,
            "summary": str(scores),
            "readout": readouts.of_suite(scores),
        }

    def __call__(self, dataset: Any, name: str, models: list[str], *, delegate: bool = False, **options: Any) -> Any:
        return self.call(dataset, {"name": name, "models": models, "delegate": delegate, **options})


class DeleteSuite(FairnessOperator):
    NAME = "delete_suite"
    LABEL = "Delete a test suite"
    ICON = "delete"
    SLOW = False
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _suite_input(ctx, inputs)

    def run(self, ctx: Context, progress: Report) -> Result:
        name = ctx.params["name"]
        fof.delete_suite(ctx.dataset, name)
        return {"name": name, "summary": f"Deleted {name}."}

    def __call__(self, dataset: Any, name: str) -> Any:
        return self.call(dataset, {"name": name})
