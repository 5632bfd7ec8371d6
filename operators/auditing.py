"""Operators that compare and manage audits."""

from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api.ui import choices, readouts
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result
from fiftyone_fairness.operators.forms import Context


def audit_input(ctx: Context, inputs: types.Object, name: str, label: str, keys: list[str] | None = None) -> Any:
    """A dropdown of these audits, by default all. Returns the key that is chosen so far."""
    if keys is None:
        keys = list(choices.audits(ctx.dataset))
    if not keys:
        forms.block(inputs, "There is no audit to choose. Evaluate a model first.")
        return None
    return forms.choice(ctx, inputs, name, label, keys, required=True)


def audit_result(audit: "fof.Audit") -> Result:
    return {
        "key": audit.key,
        "task": audit.task,
        "overall": audit.estimate(),
        "findings": audit.findings(),
        "left_out": audit.left_out,
        "summary": str(audit),
        "readout": readouts.of_audit(audit),
    }


class Compare(FairnessOperator):
    NAME = "compare"
    LABEL = "Compare two audits"
    ICON = "compare_arrows"
    RISK = types.RiskLevel.LOW

    def form(self, ctx: Context, inputs: types.Object) -> None:
        audits = choices.audits(ctx.dataset)
        baseline = audit_input(ctx, inputs, "baseline", "Baseline", list(audits))
        if baseline is None:
            return
        candidates = [key for key, audit in audits.items() if audit["task"] == audits[baseline]["task"]]
        if forms.in_app(ctx):  # a Python caller may compare an audit with itself
            candidates.remove(baseline)
        audit_input(ctx, inputs, "candidate", "Candidate", candidates)

    def run(self, ctx: Context, progress: Report) -> Result:
        baseline = fof.load_audit(ctx.dataset, ctx.params.get("baseline"))
        candidate = fof.load_audit(ctx.dataset, ctx.params.get("candidate"))
        comparison = fof.compare(baseline, candidate)
        groups = {name: comparison.by_group(name) for name in baseline.attributes}
        return {
            "n": comparison.n,
            "change": comparison.change(),
            "by_group": groups,
            "summary": str(comparison),
            "readout": readouts.of_comparison(comparison),
        }

    def __call__(self, dataset: Any, baseline: str, candidate: str, *, delegate: bool = False) -> Any:
        return self.call(dataset, {"baseline": baseline, "candidate": candidate, "delegate": delegate})


class RerunAudit(FairnessOperator):
    NAME = "rerun_audit"
    LABEL = "Rerun an audit"
    ICON = "refresh"
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        audit_input(ctx, inputs, "key", "Audit")

    def run(self, ctx: Context, progress: Report) -> Result:
        return audit_result(fof.rerun_audit(ctx.dataset, ctx.params["key"], progress=progress))

    def __call__(self, dataset: Any, key: str, *, delegate: bool = False) -> Any:
        return self.call(dataset, {"key": key, "delegate": delegate})


class RenameAudit(FairnessOperator):
    NAME = "rename_audit"
    LABEL = "Rename an audit"
    ICON = "edit"
    SLOW = False
    RISK = types.RiskLevel.MEDIUM

    def form(self, ctx: Context, inputs: types.Object) -> None:
        audit_input(ctx, inputs, "key", "Audit")
        inputs.str("new_key", label="New name", required=True)

    def run(self, ctx: Context, progress: Report) -> Result:
        key, new_key = ctx.params["key"], ctx.params["new_key"]
        fof.rename_audit(ctx.dataset, key, new_key)
        return {"key": new_key, "summary": f"Renamed {key} to {new_key}."}

    def __call__(self, dataset: Any, key: str, new_key: str) -> Any:
        return self.call(dataset, {"key": key, "new_key": new_key})


class DeleteAudit(FairnessOperator):
    NAME = "delete_audit"
    LABEL = "Delete an audit"
    ICON = "delete"
    SLOW = False
    RISK = types.RiskLevel.HIGH

    def form(self, ctx: Context, inputs: types.Object) -> None:
        audit_input(ctx, inputs, "key", "Audit")
        inputs.view("_kept", types.Notice(label="Its labels and predictions stay."))

    def run(self, ctx: Context, progress: Report) -> Result:
        key = ctx.params["key"]
        fof.delete_audit(ctx.dataset, key)
        return {"key": key, "summary": f"Deleted {key}."}

    def __call__(self, dataset: Any, key: str) -> Any:
        return self.call(dataset, {"key": key})
