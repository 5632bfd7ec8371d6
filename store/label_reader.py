"""One field's labels, gathered from raw documents into arrays, chunk by chunk."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from PIL import Image

from fiftyone_fairness.core import fields, masks
from fiftyone_fairness.core.columns import Labels
from fiftyone_fairness.core.records import MASKS, PERSON
from fiftyone_fairness.core.values import ascii_to_text, fold
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import schema
from fiftyone_fairness.store.private import Document

MASK_KEYS = ("mask", "mask_path", "mask_overflow")
HIDDEN = "_hidden"
"""The key that marks a label which the view hides."""
_NO_BOX = (np.nan,) * 4
_OUTLINES = (fields.POLYLINES, fields.KEYPOINTS)
_TRACK_KEYS = {"index", "instance"}


class LabelReader:
    """`path` is where the labels are in a sample, and `paths` what must be fetched of it."""

    def __init__(
        self,
        field: str | None,
        kind: str | None,
        *,
        attributes: Collection[str] | None,
        with_masks: bool = False,
        skipped: Collection[str] = (),
    ) -> None:
        """`attributes` are those to read, or None for a ground truth's: all but the `skipped`."""
        self.kind = kind
        self.path = "" if field is None else fields.label_path(field, kind)
        self.with_masks = with_masks
        self.attributes = attributes
        self.skipped = {*schema.LABEL_BUILTINS, *skipped} - _TRACK_KEYS
        if kind == fields.HEATMAP:
            self.skipped |= {"map", "map_path", "range"}
        if kind in _OUTLINES:
            self.skipped |= {"points", "closed", "filled"}
        self._chunks: list[tuple[np.ndarray, ...]] = []
        self._fields: dict[str, list[Any]] = {}
        self._masks: dict[int, tuple[masks.Mask, masks.Box]] = {}
        self._shapes: dict[int, Any] = {}
        self._count = 0

    @property
    def paths(self) -> list[str]:
        if self.kind is None:
            return []
        if self.attributes is None or self.kind not in (*fields.BOXES, fields.CLASSIFICATION, *fields.WHOLE_MASKS):
            return [self.path]
        keys = ["_id", "label", "bounding_box", "confidence", *self.attributes]
        if self.with_masks:
            keys += MASK_KEYS
        return [f"{self.path}.{key}" for key in keys]

    def listed(self, chunk: list[Document]) -> list[list[Document]]:
        """The labels of each document."""
        if self.kind is None:
            return [[] for _ in chunk]
        values = dig_each(chunk, self.path)
        if self.kind == fields.DETECTIONS:
            return [labels or [] for labels in values]
        if self.kind in _OUTLINES:
            return [[_outlined(label, self.kind) for label in labels or ()] for labels in values]
        labels = [self._single_label(document, value) for document, value in zip(chunk, values, strict=True)]
        return [[] if label is None else [label] for label in labels]

    def add(self, listed: list[list[Document]], first_image: int, beside: list[dict[str, Document]] | None) -> None:
        """Add a chunk's labels. `beside` holds each image's masks by person id, where they are in another field."""
        labels = list(itertools.chain.from_iterable(listed))
        images = np.repeat(np.arange(len(listed)), [len(of_image) for of_image in listed])
        # Turning all the ids into text at once is several times as quick as `str` on each.
        ids = np.frombuffer(b"".join([label["_id"].binary for label in labels]).hex().encode(), dtype="S24")
        boxes = [box if box and len(box) == 4 else _NO_BOX for box in _each(labels, "bounding_box")]
        self._chunks.append(
            (
                ids,
                images + first_image,
                np.fromiter(_each(labels, "label"), object, len(labels)),
                np.fromiter(itertools.chain.from_iterable(boxes), float, 4 * len(labels)).reshape(-1, 4),
                np.fromiter(_each(labels, "confidence"), float, len(labels)),
                np.fromiter(_each(labels, HIDDEN), bool, len(labels)),
            )
        )
        self._add_attributes(labels)
        if self.with_masks:
            self._add_masks(labels, None if beside is None else [beside[image] for image in images.tolist()])
        if self.kind in _OUTLINES:
            self._shapes |= {row: label.get("points") or [] for row, label in enumerate(labels, start=self._count)}
        self._count += len(labels)

    def done(self) -> Labels:
        if not self._chunks:
            self.add([], 0, None)
        ids, images, names, boxes, confidences, hidden = map(np.concatenate, zip(*self._chunks, strict=True))
        if "instance" in self._fields:
            self._fields["instance"] = [_instance_id(cell) for cell in self._fields["instance"]]
        return Labels(
            ascii_to_text(ids), images, names, boxes, confidences, hidden, self._masks, self._fields, self._shapes
        )

    def _single_label(self, document: Document, value: Any) -> Document | None:
        if value is None:
            return None
        if self.kind == fields.CLASSIFICATIONS:
            return {"_id": document["_id"], "label": self._label_set(value)}
        if self.kind == fields.VALUE:
            return {"_id": document["_id"], "label": value}
        # `map_labels` leaves an empty shell where there was no label.
        if "_id" not in value:
            return None
        if self.kind == fields.REGRESSION:
            return {**value, "label": value.get("value"), "value": None}
        return value

    def _label_set(self, labels: list[Document]) -> tuple[Any, ...]:
        """The truth's names, or the predictions' names with their confidences."""
        if self.attributes is None:
            return tuple(label.get("label") for label in labels)
        return tuple((label.get("label"), label.get("confidence")) for label in labels)

    def _add_attributes(self, labels: list[Document]) -> None:
        names = self._attribute_names(labels) if self.attributes is None else self.attributes
        for name in dict.fromkeys([*self._fields, *names]):
            cells = self._fields.setdefault(name, [])
            cells += [None] * (self._count - len(cells))
            cells += _each(labels, name)

    def _attribute_names(self, labels: list[Document]) -> list[str]:
        keys: Document = {}
        for label in labels:
            if label.get("attributes"):
                # FiftyOne's older form keeps attributes in a dict of their own.
                for name, attribute in label["attributes"].items():
                    label.setdefault(name, attribute.get("value"))
            keys |= label
        return [name for name in keys if name not in self.skipped and not name.startswith("_")]

    def _add_masks(self, labels: list[Document], beside: list[dict[str, Document]] | None) -> None:
        for position, label in enumerate(labels):
            if beside is not None and not _has_mask(label):
                label = beside[position].get(str(label.get("person_id")), label)
            if _has_mask(label) and len(label.get("bounding_box") or ()) == 4:
                self._masks[self._count + position] = (_mask(label), tuple(label["bounding_box"]))


def _each(labels: list[Document], key: str) -> Iterator[Any]:
    return map(dict.get, labels, itertools.repeat(key))


def dig(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document.get(key)
        if document is None:
            return None
    return document


def dig_each(documents: list[Any], path: str) -> list[Any]:
    """As `dig`, for many documents."""
    for key in path.split("."):
        documents = [None if document is None else document.get(key) for document in documents]
    return documents


def person_masks(document: Document) -> dict[str, Document]:
    """FACET keeps masks in a field of their own, linked by the person's id."""
    masks = dig(document, f"{MASKS}.detections") or []
    of_people = (mask for mask in masks if fold(mask.get("label")) == PERSON)
    return {str(mask.get("person_id", mask.get("facet_person_id"))): mask for mask in of_people}


def _instance_id(cell: Any) -> Any:
    return str(cell.get("_id")) if isinstance(cell, dict) else cell


def _outlined(label: Document, kind: str) -> Document:
    """A polygon or a pose with a box around it. A pose also gets COCO's flat list, in fractions of the image."""
    listed = label.get("points") or []
    if kind == fields.POLYLINES:
        listed = [point for outline in listed for point in outline]
    points = np.array(listed, dtype=float).reshape(-1, 2)
    is_shown = np.isfinite(points).all(axis=1)
    shown = points[is_shown] if is_shown.any() else np.zeros((1, 2))
    label = {**label, "bounding_box": [*shown.min(axis=0), *np.ptp(shown, axis=0)]}
    if kind == fields.KEYPOINTS:
        scores = [score for score in label.get("confidence") or () if score is not None and not np.isnan(score)]
        label["confidence"] = label.get("score", np.mean(scores) if scores else None)
        label["keypoints"] = np.column_stack((points, is_shown)).ravel().tolist()
    return label


def _has_mask(label: Document) -> bool:
    return label.get("mask") is not None or label.get("mask_path") is not None


def _mask(label: Document) -> masks.Mask:
    if label.get("mask") is not None:
        return masks.Mask(bytes(label["mask"]), label.get("mask_overflow"))
    try:
        with Image.open(label["mask_path"]) as image:
            return masks.Mask(masks.encode(np.asarray(image.convert("L")) > 0))
    except (OSError, ImportError) as error:
        raise FairnessError(
            f"The mask {label['mask_path']} cannot be read. Restore it, or pass use_masks=False."
        ) from error
