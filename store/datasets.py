"""Creating a dataset so that its name only ever holds a whole one."""

import datetime
import itertools
import random
from collections.abc import Callable
from typing import Any

import fiftyone as fo
from bson.errors import BSONError
from mongoengine.errors import NotUniqueError
from pymongo.errors import OperationFailure

from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH, LabelledPhotos, Photo
from fiftyone_fairness.errors import FairnessError, no_such, warn
from fiftyone_fairness.store import database, documents, private, tokens

INFO_KEY = "fairness"
# While a load runs, the new and the old dataset go by their name, one of these, a token and ")".
_LOADING = " (unfinished load "
_REPLACED = " (being replaced "
_BATCH = 1000


def load(name: str) -> fo.Dataset:
    database.connect()
    _recover(name)
    if not fo.dataset_exists(name):
        raise no_such("dataset", name, fo.list_datasets())
    return fo.load_dataset(name)


def names() -> list[str]:
    database.connect()
    return [name for name in fo.list_datasets() if _LOADING not in name]


def info(samples: private.Samples) -> dict[str, Any]:
    """What the loader recorded about the dataset."""
    recorded = private.root(samples).info.get(INFO_KEY)
    return recorded if isinstance(recorded, dict) else {}


def check_name(name: str, overwrite: bool) -> None:
    """Fail before the reading, rather than after it, if the name cannot be had."""
    database.connect()
    try:
        slug = fo.core.utils.to_slug(name)
    except (ValueError, TypeError) as error:
        raise FairnessError(f"{name!r} cannot name a dataset. Use letters and digits.") from error
    _recover(name)
    for other in fo.list_datasets():
        if not overwrite and (other == name or _is_being_replaced(other, name)):
            raise FairnessError(f"A dataset named {name!r} exists. Pass another name, or overwrite=True to replace it.")
        if other != name and fo.core.utils.to_slug(other) == slug:
            raise FairnessError(f"FiftyOne cannot tell {name!r} from the dataset {other!r}. Pass another name.")


def create(name: str, content: LabelledPhotos, *, overwrite: bool, progress: Progress) -> fo.Dataset:
    return build(name, lambda dataset: _fill(dataset, content, progress), overwrite=overwrite)


def build(name: str, fill: Callable[[fo.Dataset], None], *, overwrite: bool) -> fo.Dataset:
    """Fill a new dataset under a passing name, and take the real one in a last, short step."""
    token = tokens.new()
    loading_name = f"{name}{_LOADING}{token})"
    replaced_name = f"{name}{_REPLACED}{token})"
    dataset = fo.Dataset(loading_name)
    try:
        fill(dataset)
        check_name(name, overwrite)
        dataset.persistent = True
        if overwrite and fo.dataset_exists(name):
            _rename(fo.load_dataset(name), replaced_name)
        _rename(dataset, name)
    except BaseException:
        if fo.dataset_exists(loading_name):
            dataset.delete()
            if fo.dataset_exists(replaced_name) and not fo.dataset_exists(name):
                _rename(fo.load_dataset(replaced_name), name)
        raise
    if fo.dataset_exists(replaced_name):
        fo.delete_dataset(replaced_name)
    for leftover in [*_abandoned(name + _LOADING), *_abandoned(name + _REPLACED)]:
        fo.delete_dataset(leftover)
    return dataset


def _rename(dataset: fo.Dataset, name: str) -> None:
    """The database lets only one dataset have a name, which settles a race between two loads."""
    try:
        dataset.name = name
    except (ValueError, NotUniqueError) as error:
        raise FairnessError(
            f"Another load took the name {name!r} just now. Pass another name, or load again with overwrite=True."
        ) from error


def _is_being_replaced(passing_name: str, name: str) -> bool:
    prefix = name + _REPLACED
    return passing_name.startswith(prefix) and not tokens.is_abandoned(_token(passing_name, prefix))


def _abandoned(prefix: str) -> list[str]:
    """The datasets with such a passing name whose load is no longer running."""
    passing = [name for name in fo.list_datasets() if name.startswith(prefix)]
    return [name for name in passing if tokens.is_abandoned(_token(name, prefix))]


def _token(passing_name: str, prefix: str) -> str:
    return passing_name.removeprefix(prefix).removesuffix(")")


def _recover(name: str) -> None:
    """A process that was killed between the two renames left the old dataset under its passing name."""
    if fo.dataset_exists(name):
        return
    set_aside = _abandoned(name + _REPLACED)
    if set_aside:
        _rename(fo.load_dataset(set_aside[0]), name)
        warn(f"An earlier load was stopped as it replaced {name!r}. The old dataset has its name back.")


def _fill(dataset: fo.Dataset, content: LabelledPhotos, progress: Progress) -> None:
    dataset.media_type = "image"
    _declare(dataset, content.photos)
    _insert(dataset, content, progress)
    dataset.classes = {GROUND_TRUTH: content.classes}
    dataset.default_classes = content.classes
    dataset.info = {INFO_KEY: content.info}
    dataset.description = content.description
    dataset.save()
    dataset.reload()


def _insert(dataset: fo.Dataset, content: LabelledPhotos, progress: Progress) -> None:
    ids = documents.new_ids()
    now = datetime.datetime.now(datetime.UTC)
    dataset_id = private.dataset_id(dataset)

    def document_of(photo: Photo) -> private.Document:
        return {
            "_id": next(ids),
            "filepath": photo.path,
            "tags": list(content.tags),
            "metadata": _metadata(photo),
            "_media_type": "image",
            "_rand": random.random() * 0.001 + 0.999,  # the range that FiftyOne draws from
            "_dataset_id": dataset_id,
            "created_at": now,
            "last_modified_at": now,
            **{field: documents.of_labels(labels, ids) for field, labels in photo.labels.items()},
            **photo.fields,
        }

    with track(progress, "Storing samples", len(content.photos)) as advance:
        for start in range(0, len(content.photos), _BATCH):
            batch = [document_of(photo) for photo in content.photos[start : start + _BATCH]]
            try:
                private.insert(dataset, batch)
            except (BSONError, OperationFailure, UnicodeError) as error:
                raise FairnessError(
                    f"The labels of an image from {batch[0]['filepath']} on cannot be stored ({str(error)[:200]}). "
                    "A sample must be valid Unicode and under 16 MB."
                ) from error
            advance(len(batch))


def _metadata(photo: Photo) -> private.Document | None:
    header = photo.header
    if not header.width:
        return None
    known = {"size_bytes": header.size_bytes, "mime_type": header.mime_type, "num_channels": header.channels}
    stated = {name: value for name, value in known.items() if value is not None}
    return {"_cls": "ImageMetadata", "width": header.width, "height": header.height, **stated}


def _declare(dataset: fo.Dataset, photos: list[Photo]) -> None:
    """Declare the label fields, and every attribute of a sample or a label."""
    holds_list = {field: isinstance(labels, list) for photo in photos for field, labels in photo.labels.items()}
    attributes_by_prefix = {"": [photo.fields for photo in photos]}
    for field, is_list in holds_list.items():
        documents.declare_labels(dataset, field, detections=is_list)
        labels = (label for photo in photos if field in photo.labels for label in photo.listed(field))
        prefix = f"{field}.detections." if is_list else f"{field}."
        attributes_by_prefix[prefix] = [label.fields for label in labels]
    fields = {}
    for prefix, rows in attributes_by_prefix.items():
        for name in dict.fromkeys(itertools.chain.from_iterable(rows)):
            fields[prefix + name] = documents.field_for(row.get(name) for row in rows)
    if fields:
        documents.declare(dataset, fields)
