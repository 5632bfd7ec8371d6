"""Records as the plain documents that FiftyOne stores, and the field declarations that go with them."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator
from typing import Any

import fiftyone as fo
from bson import ObjectId

from fiftyone_fairness.core.records import Label
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private
from fiftyone_fairness.store.private import Document

_FIELD_TYPES = {bool: fo.BooleanField, int: fo.IntField, float: fo.FloatField, str: fo.StringField}


def new_ids() -> Iterator[ObjectId]:
    """Rising object ids, several times as quick as `ObjectId()`."""
    while True:
        prefix = int(time.time()).to_bytes(4, "big") + os.urandom(5)
        yield from (ObjectId(prefix + count.to_bytes(3, "big")) for count in range(2**24))


def of_labels(labels: list[Label] | Label, ids: Iterator[ObjectId]) -> Document:
    if isinstance(labels, list):
        return {"_cls": "Detections", "detections": [_of_label(label, next(ids)) for label in labels]}
    return _of_label(labels, next(ids))


def _of_label(label: Label, label_id: ObjectId) -> Document:
    if label.box is None:
        document = {"_id": label_id, "_cls": "Classification", "tags": [], "label": label.label}
    else:
        document = {
            "_id": label_id,
            "_cls": "Detection",
            "attributes": {},
            "tags": [],
            "label": label.label,
            "bounding_box": list(label.box),
        }
    if label.confidence is not None:
        document["confidence"] = label.confidence
    if label.mask is not None:
        document["mask"] = label.mask.crop
        if label.mask.overflow is not None:
            document["mask_overflow"] = label.mask.overflow
    document.update(label.fields)
    return document


def declare_labels(dataset: fo.Dataset, name: str, *, detections: bool) -> None:
    kind = fo.Detections if detections else fo.Classification
    declare(dataset, {name: fo.EmbeddedDocumentField(kind)})


def field_for(cells: Iterable[Any]) -> fo.Field:
    """The field that holds cells of one type. With no value to go by, text."""
    filled = (cell for cell in cells if cell is not None)
    first = next(filled, "")
    if isinstance(first, list):
        return fo.ListField(field_for(itertools.chain.from_iterable(itertools.chain([first], filled))))
    return _FIELD_TYPES[type(first)]()


def declare(dataset: fo.Dataset, fields: dict[str, fo.Field]) -> None:
    """Add fields by path, in one step."""
    try:
        private.merge_schema(dataset, fields)
    except (ValueError, KeyError) as error:
        raise FairnessError(
            f"FiftyOne cannot store the field {', '.join(list(fields)[:3])}: {error}. Use another name."
        ) from error
