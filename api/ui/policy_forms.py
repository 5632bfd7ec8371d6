"""The Checks tab's form: its fields, a policy from what it holds, and what it holds for a policy's file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from fiftyone_fairness.api import checking
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.ui import rewording
from fiftyone_fairness.checks.engine import catalog, option_values, yaml_text
from fiftyone_fairness.checks.engine.options import ALLOWANCES, DECIDE, NAME, REPEATED, Option
from fiftyone_fairness.checks.engine.subject import OutcomeColumns
from fiftyone_fairness.errors import FairnessError

_TYPED = ("number", "amount", "chance", "count", "whole", "shares", "values")
# Every check takes these. The form has them under the check's "More options".
_FLAGS = (REPEATED, *ALLOWANCES)


def check_kinds(audit: Audit) -> dict[str, Any]:
    """The checks that need no model of a table, and what the audit offers as BRIO's target."""
    kinds = [
        {
            "check": name,
            "title": check.title,
            "sums_up": _sums_up(check.options),
            "options": [asdict(option) for option in _shown_options(name)],
            "runs_model": check.needs_vision_model,
        }
        for name, check in catalog.CHECKS.items()
        if not check.needs_table_model
    ]
    outputs = list(OutcomeColumns(audit.outcomes).outputs)
    outputs.sort(key=lambda name: name != "prediction")
    return {"kinds": kinds, "outputs": outputs, "flags": [asdict(option) for option in _FLAGS]}


def _shown_options(check: str) -> list[Option]:
    return [option for option in catalog.CHECKS[check].options if not (option.names_a_file or option.lists_checks)]


def _sums_up(options: Sequence[Option]) -> dict[str, str] | None:
    """For a check of other checks: the option that lists them, and which checks of the form fill it."""
    for option in options:
        if option.lists_checks:
            return {"option": option.name, "checks": " and ".join(_summable_titles())}
    return None


def _summable_titles() -> list[str]:
    return [check.title for check in catalog.CHECKS.values() if check.in_risk_score]


def policy_of_form(entries: Sequence[Mapping[str, Any]], decide: str, name: str | None = None) -> dict[str, Any]:
    """Typed text is read as in a policy file. A risk score without tests is that of the form's BRIO analyses."""
    checks = [_check_of_form(entry, number) for number, entry in enumerate(entries, start=1)]
    _fill_in_tests(checks)
    policy: dict[str, Any] = {}
    if name:
        policy[NAME.name] = name
    if decide != DECIDE.default:
        policy[DECIDE.name] = decide
    return {**policy, "checks": checks}


def _check_of_form(entry: Mapping[str, Any], number: int) -> dict[str, Any]:
    """Without the fields that are blank, or that hold their default."""
    options = {option.name: option for option in catalog.CHECKS[entry["check"]].options}
    check = {}
    for name, value in entry.items():
        option = options.get(name)
        if value in (None, "", []):
            continue
        if option is not None and isinstance(value, str) and option.kind in _TYPED:
            value, _ = yaml_text.read(_bracketed(value, option), f"check {number}, {option.label}")
        if option is None or option.required or value != option.default:
            check[name] = value
    return check


def _bracketed(text: str, option: Option) -> str:
    """In a form, a list or a mapping may be typed without its brackets."""
    if option.kind not in ("shares", "values") or text.strip()[:1] in ("[", "{"):
        return text
    return f"{{{text}}}" if ":" in text else f"[{text}]"


def _fill_in_tests(checks: Sequence[dict[str, Any]]) -> None:
    """The form has no field for a list of checks, so such an option gets those of the form that can be in it."""
    tests = [entry for entry in checks if catalog.CHECKS[entry["check"]].in_risk_score]
    for entry in checks:
        check = catalog.CHECKS[entry["check"]]
        unfilled = [option.name for option in check.options if option.lists_checks and option.name not in entry]
        if unfilled and not tests:
            raise FairnessError(f"{check.title} sums up other checks. Add {' or '.join(_summable_titles())}.")
        entry.update(dict.fromkeys(unfilled, tests))


def policy_text(policy: Mapping[str, Any]) -> str:
    checking.read_policy(policy)
    return yaml_text.write(dict(policy))


def form_of_policy(text: str, file_name: str) -> dict[str, Any]:
    """What `policy_of_form` takes. A check has a `decide` only where the file gives it one of its own."""
    steps = checking.from_text(text, file_name).steps
    unfit = [step for step in steps if step.declaration.needs_table_model or step.files]
    if unfit:
        step = unfit[0]
        raise FairnessError(f"{step.where}{step.check} needs a table or a model. Run it from Python or the command.")
    document, _ = yaml_text.read(text, file_name)
    entries = []
    for step, written in zip(steps, document["checks"], strict=True):
        entry = {"check": step.check, "name": step.name, **step.stated}
        if written.get(DECIDE.name) is None:
            entry[DECIDE.name] = None
        entries.append(entry)
    return {"name": _setting(document, NAME), "decide": _setting(document, DECIDE), "entries": entries}


def _setting(document: Mapping[str, Any], option: Option) -> Any:
    """An option at the top of a valid policy."""
    value = document.get(option.name)
    return option.default if value is None else option_values.read(option, value, option.name)


def reword(text: str, entries: Sequence[Mapping[str, Any]]) -> str:
    """A message about these checks, with each option called by its label in the form."""
    fields = {option.name: rewording.Field(option.label, folded=True) for option in _FLAGS}
    fields[DECIDE.name] = rewording.Field(DECIDE.label, {"interval": "Intervals", "point": "Point figures"})
    fields |= {"baseline": rewording.Field("Baseline"), "model": rewording.Field("Weights file")}
    for entry in entries:
        fields |= {option.name: rewording.Field(option.label) for option in _shown_options(entry["check"])}
    return rewording.reword(text, fields)
