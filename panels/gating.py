"""The data behind the Checks tab. Its `form` holds a policy's `name`, its `decide` and its checks' `entries`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fiftyone as fo

import fiftyone_fairness as fof
from fiftyone_fairness.api import checking, reporting
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.ui import audit_cache, policy_forms, presenters
from fiftyone_fairness.errors import FairnessError


def kinds(dataset: fo.Dataset, key: str, view: str | None = None) -> dict[str, Any]:
    return policy_forms.check_kinds(audit_cache.open_audit(dataset, key, view))


def run(
    dataset: fo.Dataset,
    key: str,
    dark: bool,
    view: str | None = None,
    baseline: str | None = None,
    weights: str | None = None,
    **form: Any,
) -> Any:
    audit, earlier = _audits(dataset, key, view, baseline)
    with _errors_in_the_forms_words(form):
        checked = fof.check(audit, _policy(view, form), baseline=earlier, model=weights or None, progress=False)
    shown = presenters.check_report(checked, dark)
    shown["notes"] = [policy_forms.reword(note, form["entries"]) for note in shown["notes"]]
    for result in shown["results"]:
        result["summary"] = policy_forms.reword(result["summary"], form["entries"])
    return shown


def as_yaml(dataset: fo.Dataset, **form: Any) -> str:
    with _errors_in_the_forms_words(form):
        return policy_forms.policy_text(policy_forms.policy_of_form(**form))


def from_yaml(dataset: fo.Dataset, text: str, name: str) -> dict[str, Any]:
    return policy_forms.form_of_policy(text, name)


def report(
    dataset: fo.Dataset,
    key: str,
    others: list[str],
    view: str | None = None,
    baseline: str | None = None,
    weights: str | None = None,
    **form: Any,
) -> str:
    audit, earlier = _audits(dataset, key, view, baseline)
    if baseline in others:
        raise FairnessError(
            f"{baseline} is the baseline, and the report already compares with it. "
            "Take it out of \u201cAlso in the report\u201d."
        )
    audits = [audit, *(audit_cache.open_audit(dataset, other, view) for other in others)]
    with _errors_in_the_forms_words(form):
        policy = _policy(view, form) if form["entries"] else None
        if weights and others:
            raise FairnessError("A weights file is of one model. Clear it, or \u201cAlso in the report\u201d.")
        contents = reporting.Contents(policy=policy, baseline=earlier, model=weights or None, progress=False)
        return reporting.render(audits, "html", contents)


@contextmanager
def _errors_in_the_forms_words(form: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except FairnessError as error:
        raise FairnessError(policy_forms.reword(str(error), form["entries"])) from error


def _audits(dataset: fo.Dataset, key: str, view: str | None, baseline: str | None) -> tuple[Audit, Audit | None]:
    if baseline == key:
        raise FairnessError(f"{key} is both the audit and the baseline. Choose another baseline.")
    earlier = None if baseline is None else audit_cache.open_audit(dataset, baseline, view)
    return audit_cache.open_audit(dataset, key, view), earlier


def _policy(view: str | None, form: dict[str, Any]) -> dict[str, Any]:
    policy = policy_forms.policy_of_form(**form)
    if view is not None and checking.read_policy(policy).needs_vision_model:
        raise FairnessError("Robustness runs the model on the whole audit. Switch off 'Limit to current view'.")
    return policy
