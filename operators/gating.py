"""Operators that run a policy and write a report."""

from collections.abc import Callable
from typing import Any

from fiftyone.operators import types

import fiftyone_fairness as fof
from fiftyone_fairness.api import report_data
from fiftyone_fairness.api.ui import choices, readouts
from fiftyone_fairness.operators import forms
from fiftyone_fairness.operators.auditing import audit_input
from fiftyone_fairness.operators.base import FairnessOperator, Report, Result, arguments
from fiftyone_fairness.operators.forms import Context


def _gate_inputs(ctx: Context, inputs: types.Object, *, policy_required: bool) -> None:
    """The audit, the policy and the baseline. A field is left out where a Python caller gave what it cannot hold."""
    has_several_audits = isinstance(ctx.params.get("audit"), list)
    if not has_several_audits and "key" not in ctx.params:
        audit_input(ctx, inputs, "audit", "Audit")
    policy = ctx.params.get("policy")
    has_policy_as_dict = isinstance(policy, dict) and "checks" in policy
    if not has_policy_as_dict:
        forms.path(ctx, inputs, "policy", "Policy", "A YAML file", folder=False, required=policy_required)
    _baseline_input(ctx, inputs)
    if forms.in_app(ctx):
        hint = "For a robustness check, if the model is no longer where the audit recorded it"
        forms.path(ctx, inputs, "model", "Weights file", hint, folder=False, required=False)


def _baseline_input(ctx: Context, inputs: types.Object) -> None:
    audits = choices.audits(ctx.dataset)
    keys = list(audits)
    audit = ctx.params.get("audit")
    if forms.in_app(ctx) and audit in keys:  # a Python caller may check an audit against itself
        keys = [key for key in keys if key != audit and audits[key]["task"] == audits[audit]["task"]]
    baseline = ctx.params.get("baseline")
    if forms.in_app(ctx) and baseline and baseline == audit:
        forms.block(inputs, f"{audit} is both the audit and the baseline. Choose another audit for one of them.")
        keys.append(baseline)
    hint = "Another audit to compare with"
    forms.choice(ctx, inputs, "baseline", "Baseline", keys, description=hint)


def _arguments_with_audits(ctx: Context, function: Callable[..., Any]) -> dict[str, Any]:
    """The arguments, with audits in the place of their keys. `key` is another name for `audit`."""
    options = arguments(ctx, function, "key")
    key = options.pop("key", None)
    options["audit"] = _load_audits(ctx, options.get("audit", key))
    if "baseline" in options:
        options["baseline"] = _load_audits(ctx, options["baseline"])
    return options


def _load_audits(ctx: Context, keys: str | list[str]) -> "fof.Audit | list[fof.Audit]":
    if isinstance(keys, list):
        return [fof.load_audit(ctx.dataset, key) for key in keys]
    return fof.load_audit(ctx.dataset, keys)


class Check(FairnessOperator):
    NAME = "check"
    LABEL = "Run a policy's checks"
    ICON = "rule"
    RISK = types.RiskLevel.DANGEROUS  # a check of robustness loads the audit's model

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _gate_inputs(ctx, inputs, policy_required=True)

    def run(self, ctx: Context, progress: Report) -> Result:
        report = fof.check(**_arguments_with_audits(ctx, fof.check), progress=progress)
        return {**report_data.checks_as_data(report), "summary": str(report), "readout": readouts.of_checks(report)}

    def __call__(self, dataset: Any, audit: str, policy: Any, *, delegate: bool = False, **options: Any) -> Any:
        return self.call(dataset, {"audit": audit, "policy": policy, "delegate": delegate, **options})


class WriteReport(FairnessOperator):
    NAME = "write_report"
    LABEL = "Write a report"
    ICON = "description"
    RISK = types.RiskLevel.DANGEROUS

    def form(self, ctx: Context, inputs: types.Object) -> None:
        _gate_inputs(ctx, inputs, policy_required=False)
        inputs.str("path", label="File", description="On the server: .html, .md, .json or .csv", required=True)
        path = ctx.params.get("path")
        if path and choices.file_exists(path):
            forms.confirm_replacing(
                ctx, inputs, f"{path} exists. Choose another file, or replace it.", "Replace the file"
            )
        inputs.str("title", label="Title")
        inputs.str("intended_use", label="Intended use")
        forms.flag(inputs, "faces", "Include photos of missed people")
        forms.flag(inputs, "paths", "Keep file paths")

    def run(self, ctx: Context, progress: Report) -> Result:
        path = fof.write_report(**_arguments_with_audits(ctx, fof.write_report), progress=progress)
        return {"path": str(path), "summary": f"Wrote {path}."}

    def __call__(self, dataset: Any, audit: Any, path: Any, *, delegate: bool = False, **options: Any) -> Any:
        return self.call(dataset, {"audit": audit, "path": path, "delegate": delegate, **options})
