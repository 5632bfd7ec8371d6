"""The audits that a dataset holds."""

from collections.abc import Sequence

import fiftyone as fo

from fiftyone_fairness.analysis.stored import codec
from fiftyone_fairness.api import verification, workflows
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import evaluation, homes
from fiftyone_fairness.api.datasets.kept_findings import keeping_findings
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.errors import FairnessError, listing, no_such, warn
from fiftyone_fairness.store import datasets, plans, private, runs, schema, slices
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples


@reporting_lost_connection
def load_audit(dataset: Samples | str, key: str, *, check_stale: bool = True) -> Audit:
    """Open a stored audit, without matching again.

    Args:
        dataset: the dataset, a view of it, or its name.
        key: the audit's key.
        check_stale: warn if its labels or predictions have changed since it ran.

    Returns:
        The audit, as it was stored.

    Example:
        >>> len(fof.load_audit(dataset, "pred"))
        6
    """
    home = homes.find(open_dataset(dataset), key)
    table = codec.decode(runs.load_table(home.dataset, home.run), home.record)
    if check_stale and home.has_changed(trust_stamp=True):
        warn(f"The audit {key!r} is stale: its labels or predictions have changed since. Evaluate again to update it.")
    return keeping_findings(Audit(table, home.record, home))


@reporting_lost_connection
def list_audits(dataset: Samples | str) -> list[str]:
    """List a dataset's audits.

    Args:
        dataset: the dataset, a view of it, or its name.

    Returns:
        Their keys, in alphabetical order.

    Example:
        >>> "pred" in fof.list_audits(dataset)
        True
    """
    return list(runs.current(open_dataset(dataset)))


@reporting_lost_connection
def rename_audit(dataset: Samples | str, key: str, new_key: str) -> None:
    """Give a stored audit another key.

    Args:
        dataset: the dataset, a view of it, or its name.
        key: the audit's key.
        new_key: one that no other audit has.

    Example:
        >>> fof.rename_audit(dataset, "pred", "release 1")
        >>> fof.load_audit(dataset, "release 1").key
        'release 1'
    """
    root = open_dataset(dataset)
    runs.rename(root, key, new_key)
    plans.follow_audit(root, key, new_key)


@reporting_lost_connection
def delete_audit(dataset: Samples | str, key: str) -> None:
    """Delete an audit. Its labels and predictions stay.

    Args:
        dataset: the dataset, a view of it, or its name.
        key: the audit's key.

    Example:
        >>> fof.delete_audit(dataset, "pred")
        >>> "pred" in fof.list_audits(dataset)
        False
    """
    opened = open_dataset(dataset)
    runs.delete(opened, key)
    slices.SEARCHES.delete_owned_by(opened, key)


@reporting_lost_connection
def rerun_audit(dataset: Samples | str, key: str, *, progress: Progress = True) -> Audit:
    """Evaluate again, with the view and the settings of a stored audit, and replace it.

    Args:
        dataset: the dataset, a view of it, or its name.
        key: the audit's key.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        The new audit.

    Example:
        >>> fof.rerun_audit(dataset, "pred").is_stale
        False
    """
    home = homes.find(open_dataset(dataset), key)
    record, view = home.record, home.evaluated_view()
    parameters = dict(record.parameters)
    if record.plan is not None:
        raise FairnessError(
            f"The audit {key!r} holds the answers of a label plan. Rerun the audit {record.plan['audit']!r}, and then "
            "take the plan's audit again."
        )
    if record.unstored:
        raise FairnessError(
            f"The audit {key!r} was given {listing(record.unstored)} as Python objects, which are not "
            "stored. Call evaluate_pairs again."
        )
    if record.pred_field is None:
        del parameters["task"]
        return verification.evaluate_pairs(samples=view, key=key, progress=progress, **parameters)
    if record.rows_field is not None:
        parameters["task"] = workflows.of_audit(record)
        if parameters["task"] is None:
            raise FairnessError(
                f"The audit {key!r} was made by the function {record.task}, and no code is stored. Call "
                f"evaluate again, or name its file in {workflows.VARIABLE}."
            )
    return evaluation.evaluate(view, key=key, progress=progress, **parameters)


def open_slices(dataset: Samples | str, names: Sequence[str]) -> Samples:
    """Some slices of a grouped dataset, such as one camera's."""
    opened = open_dataset(dataset)
    for name in names:
        if name not in (opened.group_slices or ()):
            raise no_such(f"slice of {opened.name!r} named", name, opened.group_slices or ())
    if len({opened.group_media_types[name] for name in names}) > 1:
        raise FairnessError(f"The slices {listing(names)} hold different kinds of media. Name those of one kind.")
    return opened.select_group_slices(list(names))


def open_dataset(dataset: Samples | str) -> fo.Dataset:
    """The dataset of a name or a view."""
    if isinstance(dataset, str):
        return datasets.load(dataset)
    schema.check_samples(dataset)
    return private.root(dataset)
