"""Creating a dataset so that its name only ever holds a whole one."""

import datetime
import itertools
import random
import uuid
from typing import Any

import fiftyone as fo
from bson.errors import BSONError
from pymongo.errors import BulkWriteError

from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH, LabelledPhotos, Photo
from fiftyone_fairness.errors import FairnessError, no_such, tell
from fiftyone_fairness.store import database, documents, private

INFO_KEY = "fairness"
_LOADING, _REPLACED = " (unfinished load ", " (being replaced "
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
        if other == name and not overwrite:
            raise FairnessError(f"A dataset named {name!r} exists. Pass another name, or overwrite=True to replace it.")
        if other != name and fo.core.utils.to_slug(other) == slug:
            raise FairnessError(f"FiftyOne cannot tell {name!r} from the dataset {other!r}. Pass another name.")


def create(name: str, content: LabelledPhotos, *, overwrite: bool, progress: Progress) -> fo.Dataset:
    """Build under a passing name, and take the real one in a last, short step."""
    token = uuid.uuid4().hex[:8]
    dataset = fo.Dataset(f"{name}{_LOADING}{token})")
    previous = None
    try:
        _fill(dataset, content, progress)
        check_name(name, overwrite)
        dataset.persistent = True
        if fo.dataset_exists(name):
            previous = fo.load_dataset(name)
            previous.name = f"{name}{_REPLACED}{token})"
        dataset.name = name
    except BaseException:
        if dataset.name != name:
            dataset.delete()
            if previous is not None:
                previous.name = name
        raise
    if previous is not None:
        previous.delete()
    for leftover in fo.list_datasets():
        if leftover.startswith((name + _LOADING, name + _REPLACED)):
            fo.delete_dataset(leftover)
    return dataset


def _recover(name: str) -> None:
    """A process that was killed between the two renames left the old dataset under its passing name."""
    if not fo.dataset_exists(name):
        for other in [other for other in fo.list_datasets() if other.startswith(name + _REPLACED)][:1]:
            fo.load_dataset(other).name = name
            tell(f"An earlier load was stopped as it replaced {name!r}. The old dataset has its name back.")


def _fill(dataset: fo.Dataset, content: LabelledPhotos, progress: Progress) -> None:
    dataset.media_type = "image"
    _declare(dataset, content.photos)
    ids, now, owner = documents.new_ids(), datetime.datetime.now(datetime.UTC), private.dataset_id(dataset)
    with track(progress, "Storing samples", len(content.photos)) as advance:
        for start in range(0, len(content.photos), _BATCH):
            batch = [
                {
                    "_id": next(ids),
                    "filepath": photo.path,
                    "tags": list(content.tags),
                    "metadata": _metadata(photo),
                    "_media_type": "image",
                    "_rand": random.random() * 0.001 + 0.999,
                    "_dataset_id": owner,
                    "created_at": now,
                    "last_modified_at": now,
                    **{field: documents.of_labels(labels, ids) for field, labels in photo.labels.items()},
                    **photo.fields,
                }
                for photo in content.photos[start : start + _BATCH]
            ]
            try:
                private.insert(dataset, batch)
            except (BSONError, BulkWriteError, UnicodeError) as error:
                raise FairnessError(
                    f"The labels of an image from {batch[0]['filepath']} on cannot be stored ({str(error)[:200]}). "
                    "A sample must be valid Unicode and under 16 MB."
                ) from error
            advance(len(batch))
    dataset.classes = {GROUND_TRUTH: content.classes}
    dataset.default_classes = content.classes
    dataset.info = {INFO_KEY: content.info}
    dataset.description = content.description
    dataset.save()
    dataset.reload()


def _metadata(photo: Photo) -> private.Document | None:
    header = photo.header
    if not header.width:
        return None
    known = {"size_bytes": header.size_bytes, "mime_type": header.mime_type, "num_channels": header.channels}
    stated = {name: value for name, value in known.items() if value is not None}
    return {"_cls": "ImageMetadata", "width": header.width, "height": header.height, **stated}


def _declare(dataset: fo.Dataset, photos: list[Photo]) -> None:
    kinds = {field: isinstance(labels, list) for photo in photos for field, labels in photo.labels.items()}
    holders = {"": [photo.fields for photo in photos]}
    for field, is_list in kinds.items():
        documents.declare_labels(dataset, field, detections=is_list)
        labels = (label for photo in photos if field in photo.labels for label in photo.listed(field))
        holders[f"{field}.detections." if is_list else f"{field}."] = [label.fields for label in labels]
    fields = {
        prefix + name: documents.field_for(own.get(name) for own in listed)
        for prefix, listed in holders.items()
        for name in dict.fromkeys(itertools.chain.from_iterable(listed))
    }
    if fields:
        documents.declare(dataset, fields)
