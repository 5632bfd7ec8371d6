"""Writing predictions and attributes onto samples that exist. Each sample is written whole or not at all."""

import datetime
import re
from collections.abc import Iterable, Mapping
from typing import Any

import fiftyone as fo
from bson import ObjectId

from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import documents, private, schema
from fiftyone_fairness.store.datasets import INFO_KEY
from fiftyone_fairness.store.private import Samples

PersonValues = Mapping[Any, Mapping[str, Any]]
"""Attribute values by label id."""


def check_field_name(name: object, *taken: str) -> None:
    builtin = {*schema.LABEL_BUILTINS, "filepath", "metadata", "created_at", "last_modified_at", "has_mask", *taken}
    if not isinstance(name, str) or not re.fullmatch(r"[^\W_][\w -]*", name) or name in builtin:
        raise FairnessError(f"{name!r} cannot be the label_field. Choose a new name of letters, digits, '_' and '-'.")


def in_use(samples: Samples, path: str, *, whole_dataset: bool = True, among: int | None = None) -> bool:
    """Whether anything is stored at a path, declared or not; or in the first `among` samples that have its parent."""
    holding: list[private.Document] = [{"$match": {path: {"$ne": None}}}, {"$limit": 1}, {"$project": {"_id": 1}}]
    if ".detections." in path:
        parent, _, name = path.rpartition(".")
        holding[0] = {"$match": {parent: {"$elemMatch": {name: {"$ne": None}}}}}
        holding[:0] = [] if among is None else [{"$match": {f"{parent}.0": {"$exists": True}}}, {"$limit": among}]
    return next(private.documents(private.root(samples) if whole_dataset else samples, holding), None) is not None


def lacking(samples: Samples, field: str) -> Samples:
    """The samples on which a field was never written, whatever a view hides of it."""
    waiting = private.root(samples).exists(field, False)
    return waiting.select(samples.values("id")) if private.stages(samples) else waiting


def delete_fields(samples: Samples, paths: Iterable[str]) -> None:
    dataset = private.root(samples)
    for path in paths:
        if dataset.has_field(path):
            dataset.delete_sample_field(path)
        elif in_use(dataset, path):
            dataset.clear_sample_field(path)


def declare_values(samples: Samples, columns: Mapping[str, Iterable[Any]]) -> None:
    """Declare a field at each path, of the type of its cells."""
    documents.declare(private.root(samples), {path: documents.field_for(cells) for path, cells in columns.items()})


def declare_labels(samples: Samples, field: str, *, detections: bool) -> None:
    documents.declare_labels(private.root(samples), field, detections=detections)


def write_labels(samples: Samples, field: str, labels: Mapping[str, list[Label] | Label]) -> None:
    ids = documents.new_ids()
    write_values(samples, {i: {field: documents.of_labels(own, ids)} for i, own in labels.items()})


def write_values(samples: Samples, values: Mapping[str, Mapping[str, Any]]) -> None:
    """Set paths of samples, by sample id."""
    now = {"last_modified_at": datetime.datetime.now(datetime.UTC)}
    private.update(private.root(samples), [(ObjectId(i), {**own, **now}, None) for i, own in values.items()])


def write_people(samples: Samples, gt_field: str, values: Mapping[str, PersonValues]) -> None:
    """Set attributes of people, by sample id and then label id."""
    if schema.kind_of(samples, gt_field) != schema.DETECTIONS:
        flat = {
            i: {f"{gt_field}.{k}": v for own in people.values() for k, v in own.items()} for i, people in values.items()
        }
        write_values(samples, flat)
        return
    now = datetime.datetime.now(datetime.UTC)
    changes = []
    for sample_id, people in values.items():
        listed = [(person, own) for person, own in people.items() if own]
        paths = {f"{gt_field}.detections.$[p{i}].{k}": v for i, (_, own) in enumerate(listed) for k, v in own.items()}
        filters = [{f"p{i}._id": ObjectId(person)} for i, (person, _) in enumerate(listed)]
        if listed:
            changes.append((ObjectId(sample_id), {**paths, "last_modified_at": now}, filters))
    private.update(private.root(samples), changes)


def remember_bins(samples: Samples, bins: Mapping[str, Any]) -> None:
    dataset: fo.Dataset = private.root(samples)
    recorded = dict(dataset.info.get(INFO_KEY) or {})
    recorded["bins"] = [[name, list(edges)] for name, edges in {**dict(recorded.get("bins", [])), **bins}.items()]
    dataset.info = {**dataset.info, INFO_KEY: recorded}
    dataset.save()
