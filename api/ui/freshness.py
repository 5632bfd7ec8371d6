"""Whether what the panel shows is still true of the dataset."""

import datetime
import hashlib
from collections.abc import Sequence
from typing import Any

import fiftyone as fo

from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api.datasets import homes
from fiftyone_fairness.api.datasets.homes import DatasetHome
from fiftyone_fairness.api.ui import audit_cache, choices
from fiftyone_fairness.store import runs, schema


def listing(dataset: fo.Dataset) -> dict[str, Any]:
    """The audits, and a stamp that changes with whatever could make one stale. The panel asks at every click."""
    audits = []
    signs: list[object] = [homes.stamp(dataset), sorted(dataset.get_field_schema(flat=True))]
    for key, run in runs.current(dataset).items():
        record = Record.from_json(run.record)
        audits.append({"key": key, "task": record.task, "sequence": run.sequence, "version": run.run_key})
        signs.append(homes.files_have_changed(record))
    # Searches for slices and label plans are runs too.
    signs.append(dataset.list_runs())
    return {"audits": audits, "stamp": hashlib.sha256(repr(signs).encode()).hexdigest()[:16]}


def changes(dataset: fo.Dataset, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
    """What has happened to the dataset since each of these audits ran, by the audit's version."""
    by_version = {}
    for key in keys:
        home = homes.find(dataset, key)
        by_version[home.run.run_key] = {
            "stale": audit_cache.is_stale(dataset, key),
            "new_attributes": _new_attributes(home),
            "rerun_adds_them": home.record.parameters.get("attributes") is None,
        }
    return by_version


def _new_attributes(home: DatasetHome) -> list[str]:
    """The attributes that were declared after the audit ran. An older one that it lacks was left out on purpose."""
    dataset = home.dataset
    # An audit of pairs has no ground truth, and takes the attributes of its images.
    gt_field = home.record.gt_field or "filepath"
    if not dataset.has_field(gt_field):
        return []
    # A run's sequence is the time at which it was saved, in microseconds. FiftyOne's times are in UTC.
    saved = datetime.datetime.fromtimestamp(home.run.sequence / 1e6, datetime.UTC)
    newer = {
        path
        for path, field in dataset.get_field_schema(flat=True).items()
        if field.created_at is not None and _in_utc(field.created_at) > saved
    }
    if not newer:
        return []
    on_people = schema.label_path(dataset, gt_field)
    return [name for name in choices.attributes(dataset, gt_field) if {name, f"{on_people}.{name}"} & newer]


def _in_utc(time: datetime.datetime) -> datetime.datetime:
    return time.replace(tzinfo=datetime.UTC) if time.tzinfo is None else time
