"""The `check` and `report` commands."""

import importlib
import runpy
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fiftyone_fairness as fof
from fiftyone_fairness.cli import commands
from fiftyone_fairness.errors import FairnessError, listing, quietly

if TYPE_CHECKING:
    from fiftyone_fairness.checks.engine.policy import Policy

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}
_OF_REPORT = ("title", "intended_use", "faces", "paths")


@dataclass(frozen=True)
class _Inputs:
    """The audits, and what their checks need. `baseline` is an audit, or the path of a table."""

    audits: list["fof.Audit"]
    baseline: "fof.Audit | str | None"
    model: Any
    data: str | None


def check(
    *,
    policy: str,
    junit: str | None = None,
    markdown: str | None = None,
    report: str | None = None,
    save: str | None = None,
    **flags: Any,
) -> int:
    from fiftyone_fairness.api import checking
    from fiftyone_fairness.api.files.verdicts import write_verdicts

    checks = checking.read_policy(policy)
    inputs = _inputs(checks, **flags)
    (audit,) = inputs.audits
    results = fof.check(audit, checks, baseline=inputs.baseline, model=inputs.model, data=inputs.data)
    print(results)
    write_verdicts(results, junit=junit, markdown=markdown)
    if save is not None:
        _save_unless_a_failed_baseline(audit, save, flags.get("baseline"), passed=bool(results))
    if report is not None:
        fof.write_report(audit, report, policy=results, baseline=inputs.baseline)
    return EXIT_STATUS[results.verdict]


def _save_unless_a_failed_baseline(audit: "fof.Audit", path: str, baseline: str | None, *, passed: bool) -> None:
    """Were a model that did not pass to become the baseline, it would pass the next run."""
    is_baseline = baseline is not None and Path(path).expanduser().resolve() == Path(baseline).expanduser().resolve()
    if is_baseline and not passed:
        print(f"{path} is the baseline, and stays as it is, since the audit did not pass.")
    else:
        audit.save(path)


def report(*, path: str, policy: str | None = None, **flags: Any) -> None:
    from fiftyone_fairness.api import checking

    options = {name: flags.pop(name) for name in _OF_REPORT if name in flags}
    # A stored audit has its attributes, so these choose among them.
    if "attributes" in flags and ("dataset" in flags or "audit" in flags):
        options["attributes"] = flags.pop("attributes")
    checks = None if policy is None else checking.read_policy(policy)
    inputs = _inputs(checks, **flags)
    written = fof.write_report(
        inputs.audits, path, policy=checks, baseline=inputs.baseline, model=inputs.model, data=inputs.data, **options
    )
    print(f"Wrote {written}.")


def _inputs(
    policy: "Policy | None",
    *,
    dataset: str | None = None,
    audit: str | Sequence[str] | None = None,
    baseline: str | None = None,
    model: str | None = None,
    data: str | None = None,
    **flags: Any,
) -> _Inputs:
    names_a_table = "table" in flags or "pairs" in flags
    names_labels = commands.names_label_files(flags)
    names_an_audit = dataset is not None or audit is not None
    if sum((names_a_table, names_labels, names_an_audit)) != 1:
        raise FairnessError(
            "Name what to use: --dataset NAME with --audit KEY, or --table FILE, or --pairs FILE, or --ground-truth "
            "FILE with --predictions FILE, or --audit FILE."
        )
    earlier: fof.Audit | str | None
    if names_an_audit:
        commands.refuse_settings(flags)
        audits = [_stored(dataset, name) for name in _audit_names(dataset, audit)]
        earlier = _stored_baseline(dataset, baseline)
    elif names_labels:
        audits = [commands.of_label_files(flags)]
        earlier = None if baseline is None else commands.of_predictions_or_saved(baseline, flags)
    else:
        audits = [_of_file(policy, flags)]
        earlier = _baseline_of_file(policy, flags, baseline)
    # A vision model is named by its weights, so there is nothing to import.
    names_weights = policy is not None and policy.needs_vision_model
    loaded = model if model is None or names_weights else _imported(model)
    return _Inputs(audits, earlier, loaded, data or flags.get("table"))


def _audit_names(dataset: str | None, audit: str | Sequence[str] | None) -> Sequence[str]:
    if audit is not None:
        return [audit] if isinstance(audit, str) else audit
    keys = fof.list_audits(dataset)
    if len(keys) != 1:
        raise FairnessError(f"Name the audit with --audit. {dataset} has {listing(keys, 20) or 'none yet'}.")
    return keys


def _stored(dataset: str | None, name: str) -> "fof.Audit":
    # The checks and the report say themselves that an audit is stale.
    return commands.saved_or_stored(name, dataset, check_stale=False)


def _stored_baseline(dataset: str | None, baseline: str | None) -> "fof.Audit | str | None":
    from fiftyone_fairness.api.files.opening import is_audit_file

    if baseline is None:
        return None
    is_a_key = dataset is not None and baseline in fof.list_audits(dataset)
    is_a_table = not is_a_key and Path(baseline).is_file() and not is_audit_file(baseline)
    return baseline if is_a_table else _stored(dataset, baseline)


def _baseline_of_file(
    policy: "Policy | None", flags: Mapping[str, Any], baseline: str | None
) -> "fof.Audit | str | None":
    from fiftyone_fairness.api.files.opening import is_audit_file

    if baseline is not None and is_audit_file(baseline):
        return fof.open_audit(baseline)
    # A table whose rows are only counted may lack the model's results, and could then not be evaluated.
    is_only_counted = policy is not None and policy.needs_earlier_data and not policy.needs_baseline
    if baseline is None or is_only_counted:
        return baseline
    source = "table" if "table" in flags else "pairs"
    return _of_file(policy, {**flags, source: baseline})


def _of_file(policy: "Policy | None", flags: Mapping[str, Any]) -> "fof.Audit":
    """The audit of the file, by the attributes that the policy names unless --attributes is given."""
    if policy is None or "attributes" in flags:
        return commands.of_file([], flags)
    places: dict[str, str] = {}
    for name, step in policy.attributes():
        places.setdefault(name, step.where)
    try:
        return commands.of_file(list(places), flags)
    except FairnessError:
        if not _can_group_by([], flags):
            raise  # the fault does not lie in the policy's attributes
    return commands.of_file(_columns_among(places, flags), flags)


def _can_group_by(attributes: Sequence[str], flags: Mapping[str, Any]) -> bool:
    try:
        with quietly():
            commands.of_file(attributes, flags)
    except FairnessError:
        return False
    return True


def _columns_among(places: Mapping[str, str], flags: Mapping[str, Any]) -> list[str]:
    """The policy's attributes without those that the task adds. One that the file lacks is reported at its line."""
    with quietly():
        added_by_the_task = commands.of_file([], flags).derived_attributes
        columns = [name for name in places if name not in added_by_the_task]
        for name in columns:
            try:
                commands.of_file([name], flags)
            except FairnessError as error:
                raise FairnessError(f"{places[name]}{error}") from error
    return columns


def _imported(name: str) -> Any:
    module, _, attribute = name.rpartition(":")
    if not module or not attribute.isidentifier():
        raise FairnessError(
            f"--model is {name!r}. Give MODULE:NAME or FILE.py:NAME of a function or a fitted estimator."
        )
    is_a_file = module.endswith(".py")
    sys.path.append(str(Path(module).parent.absolute() if is_a_file else Path.cwd()))
    try:
        names = runpy.run_path(module) if is_a_file else vars(importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise FairnessError(f"{module} cannot be imported: {type(error).__name__}: {error}") from error
    if attribute not in names:
        raise FairnessError(f"{module} defines no {attribute!r}. Check the name after the colon.")
    return names[attribute]
