"""Every use of FiftyOne's private API. `tests/store/test_private.py` notices when one of them changes."""

from collections.abc import Iterator, Sequence
from typing import Any

import fiftyone as fo
from bson import json_util
from pymongo import UpdateOne

Samples = Any
"""A `fo.Dataset` or a view of one."""
Document = dict[str, Any]


def root(samples: Samples) -> fo.Dataset:
    return samples._root_dataset


def dataset_id(dataset: fo.Dataset) -> Any:
    return dataset._doc.id


def stages(samples: Samples) -> list[Any]:
    return list(samples.view()._stages)


def is_generated(samples: Samples) -> bool:
    """Whether the rows are not the dataset's samples, as in a patches view."""
    return bool(samples._is_generated)


def patches_field(samples: Samples) -> str | None:
    return getattr(samples, "patches_field", None) if samples._is_patches else None


def view_to_json(view: Samples) -> str:
    return json_util.dumps(view.view()._serialize(include_uuids=False))


def view_from_json(dataset: fo.Dataset, text: str) -> fo.DatasetView:
    return fo.DatasetView._build(dataset, json_util.loads(text))


def insert(dataset: fo.Dataset, documents: list[Document]) -> None:
    dataset._sample_collection.insert_many(documents, bypass_document_validation=True)


def update(dataset: fo.Dataset, changes: Sequence[tuple[Any, Document, list[Any] | None]]) -> None:
    """Apply (sample id, `$set`, array filters) changes, each whole or not at all, and refresh loaded samples."""
    operations = [UpdateOne({"_id": i}, {"$set": values}, array_filters=filters) for i, values, filters in changes]
    if operations:
        dataset._bulk_write(operations, ids=[str(i) for i, _, _ in changes])


def documents(samples: Samples, pipeline: list[Document]) -> Iterator[Document]:
    """The raw documents of a dataset or view, after further aggregation stages."""
    collection = samples._dataset._sample_collection
    return collection.aggregate([*samples._pipeline(), *pipeline], allowDiskUse=True, batchSize=2000)


def refresh_runs(dataset: fo.Dataset) -> None:
    """See runs that another process stored. `reload()` would also discard the user's unsaved edits."""
    dataset._doc.reload("runs")


def refresh_saved_views(dataset: fo.Dataset) -> None:
    dataset._doc.reload("saved_views")


def merge_schema(dataset: fo.Dataset, fields: dict[str, fo.Field]) -> None:
    """Declare many fields at once. `add_sample_field` reloads the dataset for each."""
    dataset._merge_sample_field_schema(fields)
