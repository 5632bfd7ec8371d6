"""Every use of FiftyOne's private API. `tests/store/test_private.py` notices when one of them changes."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import fiftyone as fo
from bson import json_util
from fiftyone.core.odm import get_db_conn
from fiftyone.core.service import ServerService
from fiftyone.core.session import session as sessions
from fiftyone.core.stages import ViewStage
from pymongo.collection import Collection
from pymongo.database import Database

Samples: TypeAlias = fo.Dataset | fo.DatasetView
Document = dict[str, Any]


def root(samples: Samples) -> fo.Dataset:
    return samples._root_dataset


def dataset_id(dataset: fo.Dataset) -> Any:
    return dataset._doc.id


def stages(samples: Samples) -> list[Any]:
    """Every stage from the dataset on, also those that made a patches view."""
    return list(samples.view()._all_stages)


def stage_arguments(stage: ViewStage) -> dict[str, Any]:
    """The keyword arguments with which the stage's class makes it again."""
    return dict(stage._kwargs())


def with_stages(dataset: fo.Dataset, stages: Iterable[ViewStage]) -> fo.DatasetView:
    """A view of the dataset through these stages. They are copied, as adding a stage to a view changes it."""
    return fo.DatasetView._build(dataset, [stage._serialize(include_uuid=False) for stage in stages])


def is_dynamic_groups(samples: Samples) -> bool:
    """Whether the view comes from `group_by`, and so shows one sample for each group."""
    return bool(samples._is_dynamic_groups)


def is_generated(samples: Samples) -> bool:
    """Whether the rows are not the dataset's samples, as in a patches view."""
    return bool(samples._is_generated)


def patches_field(samples: Samples) -> str | None:
    return getattr(samples, "patches_field", None) if samples._is_patches else None


def view_to_json(view: Samples) -> str:
    return json_util.dumps(view.view()._serialize(include_uuids=False))


def run_view_stages(dataset: fo.Dataset, run_key: str) -> list[str]:
    """The JSON text of each stage of the view that a run was registered on."""
    return list(dataset._doc.runs[run_key].view_stages or ())


def view_from_json(dataset: fo.Dataset, text: str) -> fo.DatasetView:
    return fo.DatasetView._build(dataset, json_util.loads(text))


def insert(dataset: fo.Dataset, documents: list[Document]) -> None:
    dataset._sample_collection.insert_many(documents, bypass_document_validation=True)


def database() -> Database[Document]:
    return get_db_conn()


def update(
    dataset: fo.Dataset,
    staged: Collection[Document],
    steps: list[Document],
    sample_ids: list[str],
    how: str | list[Document],
) -> None:
    """Merge staged documents, after these steps, into the samples with their `_id`. Then refresh loaded samples.

    Args:
        how: the `whenMatched` of MongoDB's `$merge`.
    """
    collection_name = dataset._sample_collection_name
    staged.aggregate([*steps, {"$merge": {"into": collection_name, "whenMatched": how, "whenNotMatched": "discard"}}])
    fo.Sample._reload_docs(collection_name, sample_ids=sample_ids)


def pipeline(samples: Samples) -> list[Document]:
    """The MongoDB pipeline that gives the documents of a dataset or view."""
    return list(samples._pipeline())


def aggregate(samples: Samples, pipeline: list[Document]) -> Iterator[Document]:
    """Run exactly this pipeline on the samples' collection, without the view's stages."""
    return samples._dataset._sample_collection.aggregate(pipeline, allowDiskUse=True, batchSize=2000)


def documents(samples: Samples, further_stages: list[Document]) -> Iterator[Document]:
    """The raw documents of a dataset or view, after further aggregation stages."""
    return aggregate(samples, [*pipeline(samples), *further_stages])


def field_infos(dataset: fo.Dataset) -> dict[str, Document]:
    """The `info` of every sample field by path, from the database: another process may have changed it."""
    stored = database().datasets.find_one({"_id": dataset_id(dataset)}, {"sample_fields": True}) or {}
    return dict(_infos(stored.get("sample_fields", []), ""))


def field_info(dataset: fo.Dataset, path: str) -> Document:
    return field_infos(dataset).get(path, {})


def save_fields(dataset: fo.Dataset, fields: Iterable[fo.Field]) -> None:
    """Store the `info` and `description` of many fields in one step. `Field.save` takes a step for each."""
    schema = dataset._sample_doc_cls
    schema._reload_fields()
    for field in fields:
        stored = schema._get_field_doc(field.path)
        stored.info = field.info
        stored.description = field.description
    dataset.save()


def _infos(fields: list[Document], prefix: str) -> Iterator[tuple[str, Document]]:
    for field in fields:
        path = prefix + field["name"]
        yield path, field.get("info") or {}
        yield from _infos(field.get("fields") or [], f"{path}.")


def refresh_runs(dataset: fo.Dataset) -> None:
    """See runs that another process stored. `reload()` would also discard the user's unsaved edits."""
    dataset._doc.reload("runs")


def refresh_saved_views(dataset: fo.Dataset) -> None:
    dataset._doc.reload("saved_views")


def merge_schema(dataset: fo.Dataset, fields: dict[str, fo.Field]) -> None:
    """Declare many fields at once. `add_sample_field` reloads the dataset for each."""
    dataset._merge_sample_field_schema(fields)


def start_app_server(address: str, port: int) -> None:
    """Start the server that a session on this port would start. The session takes it over, and stops it."""
    if port not in sessions._server_services:
        sessions._server_services[port] = ServerService(port, address=address, do_not_track=fo.config.do_not_track)


def network_of(model: fo.Model) -> Any:
    """The library's own model inside one of FiftyOne's, or None if it has none."""
    return getattr(model, "_model", None)
