"""Every use of FiftyOne's private API. `tests/store/test_private.py` notices when one of them changes."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import fiftyone as fo
from bson import decode_iter, json_util
from fiftyone.core.odm import get_db_conn
from fiftyone.core.service import ServerService
from fiftyone.core.session import session as sessions
from fiftyone.core.stages import ViewStage
from pymongo.collection import Collection
from pymongo.database import Database

Samples: TypeAlias = fo.Dataset | fo.DatasetView
Document = dict[str, Any]

_FRAMES = "frames."
_BATCH = 2000
AS_FRAME = {"$replaceWith": {"_id": "$_id", "_sample_id": "$_sample_id", "frames": "$$ROOT"}}
"""The step after which a path such as "frames.pred" holds in a frame's own document."""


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


def with_new_copies(view: fo.DatasetView, stages: Iterable[ViewStage]) -> tuple[fo.DatasetView, list[fo.Dataset]]:
    """The view through further stages, which copy their frames, clips or patches anew; and those copies."""
    copies = []
    for stage in stages:
        serialized = stage._serialize(include_uuid=False)
        arguments = {name: value for name, value in serialized["kwargs"] if name != "_state"}
        if isinstance(stage, fo.ToFrames):
            # Frames that are on disk already must not be written again.
            arguments["config"] = {**(arguments["config"] or {}), "force_sample": False}
        view = view._add_view_stage(ViewStage._from_dict({**serialized, "kwargs": list(arguments.items())}))
        if stage.has_view and view._dataset._is_generated:
            copies.append(view._dataset)
    return view, copies


def is_dynamic_groups(samples: Samples) -> bool:
    """Whether the view comes from `group_by`, and so shows one sample for each group."""
    return bool(samples._is_dynamic_groups)


def is_generated(samples: Samples) -> bool:
    """Whether the rows are not the dataset's samples, as in a patches view."""
    return bool(samples._is_generated)


def shows_frames(samples: Samples) -> bool:
    """Whether the view comes from `to_frames`, so that it names the frames' fields without "frames."."""
    return any(isinstance(stage, fo.ToFrames) for stage in stages(samples))


def looks_into_frames(samples: Samples) -> bool:
    """Whether a view of videos or clips has a stage that reads their frames, and so may hide some."""
    return bool(samples.view()._needs_frames())


def has_frames(dataset: fo.Dataset) -> bool:
    return bool(dataset._has_frame_fields())


def is_frame_path(dataset: fo.Dataset, path: str) -> bool:
    return path.startswith(_FRAMES) and has_frames(dataset)


def frame_collection(dataset: fo.Dataset) -> Collection[Document]:
    return dataset._frame_collection


def sample_collection(dataset: fo.Dataset) -> Collection[Document]:
    """Every sample of a dataset: in a grouped one, of every slice."""
    return dataset._sample_collection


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


def update_frames(
    dataset: fo.Dataset, staged: Collection[Document], steps: list[Document], how: list[Document], *, insert: bool
) -> None:
    """As `update`, into the frames with their `_sample_id` and `frame_number`. With `insert`, missing ones are made."""
    collection_name = dataset._frame_collection_name
    merge = {
        "into": collection_name,
        "on": ["_sample_id", "frame_number"],
        "whenMatched": how,
        "whenNotMatched": "insert" if insert else "discard",
    }
    staged.aggregate([*steps, {"$merge": merge}])
    fo.Frame._reload_docs(collection_name, sample_ids=staged.distinct("sample"))


def frames_pipeline(videos: Samples) -> list[Document]:
    """The pipeline that gives the frames of a view of videos or clips, each as a document of its own."""
    return list(videos._pipeline(frames_only=True))


def pipeline_with_frames(samples: Samples) -> list[Document]:
    """As `pipeline`, with a list of its `frames` on each video or clip."""
    return list(samples._pipeline(attach_frames=True))


def pipeline(samples: Samples) -> list[Document]:
    """The MongoDB pipeline that gives the documents of a dataset or view."""
    return list(samples._pipeline())


def aggregate(samples: Samples, pipeline: list[Document]) -> Iterator[Document]:
    """Run exactly this pipeline on the samples' collection, without the view's stages."""
    return _results(samples._dataset._sample_collection, pipeline)


def aggregate_at(dataset: fo.Dataset, path: str, pipeline: list[Document]) -> Iterator[Document]:
    """Run a pipeline on whatever holds a path in the whole dataset: its samples of every slice, or their frames."""
    if is_frame_path(dataset, path):
        return _results(dataset._frame_collection, [AS_FRAME, *pipeline])
    return aggregate(dataset, pipeline)


def _results(collection: Collection[Document], pipeline: list[Document]) -> Iterator[Document]:
    """The next batch is fetched as bytes while the caller works, and each document is decoded when it is asked for.

    Decoding a whole batch would push its first documents out of the processor's cache before they are used.
    """
    batches = collection.aggregate_raw_batches(pipeline, allowDiskUse=True, batchSize=_BATCH)
    with batches, ThreadPoolExecutor(1) as fetcher:
        batch = next(batches, None)
        while batch is not None:
            coming = fetcher.submit(next, batches, None) if batches.alive else None
            yield from decode_iter(batch, collection.codec_options)
            batch = None if coming is None else coming.result()


def documents(samples: Samples, further_stages: list[Document]) -> Iterator[Document]:
    """The raw documents of a dataset or view, after further aggregation stages."""
    return aggregate(samples, [*pipeline(samples), *further_stages])


def field_infos(dataset: fo.Dataset) -> dict[str, Document]:
    """The `info` of every field by path, from the database: another process may have changed it."""
    wanted = {"sample_fields": True, "frame_fields": True}
    stored = database().datasets.find_one({"_id": dataset_id(dataset)}, wanted) or {}
    return dict([*_infos(stored.get("sample_fields", []), ""), *_infos(stored.get("frame_fields") or [], _FRAMES)])


def field_info(dataset: fo.Dataset, path: str) -> Document:
    return field_infos(dataset).get(path, {})


def save_fields(dataset: fo.Dataset, fields: Mapping[str, fo.Field]) -> None:
    """Store the `info` and `description` of many fields in one step. `Field.save` takes a step for each."""
    dataset._sample_doc_cls._reload_fields()
    if has_frames(dataset):
        dataset._frame_doc_cls._reload_fields()
    for path, field in fields.items():
        if is_frame_path(dataset, path):
            stored = dataset._frame_doc_cls._get_field_doc(path.removeprefix(_FRAMES))
        else:
            stored = dataset._sample_doc_cls._get_field_doc(path)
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
    of_frames = {path: field for path, field in fields.items() if is_frame_path(dataset, path)}
    of_samples = {path: field for path, field in fields.items() if path not in of_frames}
    if of_samples:
        dataset._merge_sample_field_schema(of_samples)
    if of_frames:
        dataset._merge_frame_field_schema({path.removeprefix(_FRAMES): field for path, field in of_frames.items()})


def start_app_server(address: str, port: int) -> None:
    """Start the server that a session on this port would start. The session takes it over, and stops it."""
    if port not in sessions._server_services:
        sessions._server_services[port] = ServerService(port, address=address, do_not_track=fo.config.do_not_track)


def network_of(model: fo.Model) -> Any:
    """The library's own model inside one of FiftyOne's, or None if it has none."""
    return getattr(model, "_model", None)
