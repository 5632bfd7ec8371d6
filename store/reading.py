"""A collection's labels as arrays, read in chunks from raw documents, with no FiftyOne label objects."""

import hashlib
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from fiftyone_fairness.core import images, masks
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import MASKS, PERSON, Label, StoredImage
from fiftyone_fairness.core.values import fold
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private, schema
from fiftyone_fairness.store.private import Document, Samples

_CHUNK = 2000
_NO_BOX = (np.nan,) * 4
_MASK_KEYS = ("mask", "mask_path", "mask_overflow")


@dataclass(frozen=True)
class Request:
    """What to read.

    Attributes:
        pred_field: a sample field, or None if the predictions are attributes of the people.
        skipped: attributes that are not wanted.
        prediction_attributes: what to read from predictions besides their label, box and confidence.
    """

    gt_field: str
    pred_field: str | None
    use_masks: bool = False
    skipped: Collection[str] = ()
    prediction_attributes: Collection[str] = ()


def read_scenes(samples: Samples, request: Request, progress: Progress = False) -> Scenes:
    gt, pred = request.gt_field, request.pred_field
    attributes = {n: p for n, p in schema.sample_attributes(samples).items() if n not in (gt, pred, *request.skipped)}
    truth = _Reader(samples, gt, request.use_masks, None, request.skipped)
    predictions = _Reader(samples, pred, request.use_masks, request.prediction_attributes, ())
    beside = request.use_masks and schema.kind_of(samples, MASKS) == schema.DETECTIONS and MASKS not in (gt, pred)
    paths = ["filepath", "metadata.width", "metadata.height", *attributes.values(), *truth.paths, *predictions.paths]
    pipeline: list[Document] = [{"$project": dict.fromkeys([*paths, *([MASKS] if beside else [])], True)}]
    if truth.kind not in schema.OF_SAMPLES:
        unread = ("_cls", "tags", *request.skipped, *(() if request.use_masks else _MASK_KEYS))
        pipeline.append({"$project": {f"{truth.path}.{key}": False for key in unread}})

    ids: list[str] = []
    files, sizes, ran = [], [], []
    fields: dict[str, list[Any]] = {name: [] for name in attributes}
    filtered = truth.kind in schema.LISTS and bool(private.stages(samples))
    with (
        no_garbage_collection(),
        track(progress, "Reading labels", 0 if progress is False else len(samples)) as advance,
    ):
        for chunk in _chunks(private.documents(samples, pipeline)):
            people = truth.listed(chunk)
            if filtered:
                people = _with_neighbours(private.root(samples), truth, chunk, people, pipeline)
            truth.add(people, len(ids), [_person_masks(document) for document in chunk] if beside else None)
            predictions.add(predictions.listed(chunk), len(ids), None)
            ran += [pred is None or _dig(document, pred) is not None for document in chunk]
            ids += [str(document["_id"]) for document in chunk]
            files += [document["filepath"] for document in chunk]
            sizes += [((m := document.get("metadata") or {}).get("width"), m.get("height")) for document in chunk]
            for name, path in attributes.items():
                fields[name] += [_dig(document, path) for document in chunk]
            advance(len(chunk))
        size_array = np.array(sizes, dtype=float).reshape(-1, 2)
        scenes = Scenes(
            np.array(ids, dtype=str),
            files,
            size_array,
            np.array(ran, dtype=bool),
            truth.done(),
            predictions.done(),
            fields,
        )
    if request.use_masks:
        for image in np.unique(scenes.truth.images[scenes.truth.masked]).tolist():
            if np.isnan(size_array[image]).any():
                header = images.read_header(files[image])
                size_array[image] = header.width, header.height
    return scenes


def fingerprint(scenes: Scenes, attributes: Collection[str]) -> str:
    """A digest of the labels, the predictions and these attributes."""
    digest = hashlib.sha256(scenes.ids.tobytes() + scenes.ran.tobytes())
    for labels in (scenes.truth, scenes.predictions):
        for array in (labels.ids, labels.images.astype("<i8"), labels.boxes, labels.confidences, labels.hidden):
            digest.update(np.ascontiguousarray(array).data)
        digest.update(repr(labels.labels.tolist()).encode())
        for mask, _ in labels.masks.values():
            digest.update(mask.crop)
        digest.update(repr(labels.shapes).encode() if labels.shapes else b"")
    for fields in (scenes.fields, scenes.truth.fields, scenes.predictions.fields):
        for name in sorted(name for name in fields if name in attributes):
            digest.update(repr((name, fields[name])).encode())
    return digest.hexdigest()


def digest(samples: Samples, paths: Collection[str]) -> str:
    """A digest of whatever these fields hold."""
    found = hashlib.sha256()
    for document in private.documents(samples, [{"$project": dict.fromkeys(["filepath", *paths], True)}]):
        found.update(repr(sorted(document.items())).encode())
    return found.hexdigest()


def read_values(samples: Samples, paths: Sequence[str]) -> Iterator[dict[str, list[Any]]]:
    """The fields' values as FiftyOne's own objects, by sample id, a chunk at a time."""
    ids = samples.values("id")
    for start in range(0, len(ids), _CHUNK):
        some = samples if len(ids) <= _CHUNK else samples.select(ids[start : start + _CHUNK])
        own, *columns = some.values(["id", *paths])
        yield {sample_id: list(cells) for sample_id, *cells in zip(own, *columns, strict=True)}


def stamp(samples: Samples, fields: Collection[str]) -> str:
    """A quick sign of change: while it stays the same, no sample was written, added or deleted."""
    dataset = private.root(samples)
    return f"{len(dataset)} {dataset.max('last_modified_at')} {[dataset.has_field(field) for field in fields]}"


def read_images(samples: Samples, gt_field: str | None, keys: Collection[str] = ()) -> list[StoredImage]:
    """Each sample with its people's ids, labels and boxes, and these attributes of theirs."""
    kind = None if gt_field is None else schema.kind_of(samples, gt_field)
    reader = _Reader(
        samples, gt_field if kind in (schema.DETECTIONS, schema.DETECTION) else None, False, (*keys, "iscrowd"), ()
    )
    paths = ["filepath", "coco_id", "metadata.width", "metadata.height", *reader.paths]
    found = []
    with no_garbage_collection():
        for chunk in _chunks(private.documents(samples, [{"$project": dict.fromkeys(paths, True)}])):
            for document, listed in zip(chunk, reader.listed(chunk), strict=True):
                people = [
                    Label(own.get("label"), tuple(own.get("bounding_box") or ()) or None, fields=own)
                    for own in listed
                    if not own.get("iscrowd")
                ]
                size, coco_id = document.get("metadata") or {}, document.get("coco_id")
                coco_id = None if coco_id is None else str(coco_id)
                found.append(
                    StoredImage(
                        str(document["_id"]),
                        document["filepath"],
                        size.get("width"),
                        size.get("height"),
                        coco_id,
                        people,
                    )
                )
    return found


class _Reader:
    """Gathers one field's labels, chunk by chunk."""

    def __init__(
        self,
        samples: Samples,
        field: str | None,
        with_masks: bool,
        attributes: Collection[str] | None,
        skipped: Collection[str],
    ) -> None:
        self.kind = None if field is None else schema.kind_of(samples, field)
        self.path = "" if field is None else schema.label_path(samples, field)
        self.with_masks, self.attributes, self.skipped = with_masks, attributes, {*schema.LABEL_BUILTINS, *skipped}
        if self.kind in (schema.POLYLINES, schema.KEYPOINTS):
            self.skipped |= {"points", "closed", "filled"}
        keys = ("_id", "label", "bounding_box", "confidence", *(attributes or ()), *(_MASK_KEYS if with_masks else ()))
        whole = attributes is None or self.kind not in (schema.DETECTIONS, schema.DETECTION, schema.CLASSIFICATION)
        self.paths = [] if field is None else [self.path] if whole else [f"{self.path}.{key}" for key in keys]
        self._parts: list[tuple[np.ndarray, ...]] = []
        self._fields: dict[str, list[Any]] = {}
        self._masks: dict[int, tuple[masks.Mask, masks.Box]] = {}
        self._shapes: dict[int, Any] = {}
        self._count = 0

    def listed(self, chunk: list[Document]) -> list[list[Document]]:
        """The labels of each document."""
        if self.kind is None:
            return [[] for _ in chunk]
        found = [_dig(document, self.path) for document in chunk]
        if self.kind == schema.DETECTIONS:
            return [labels or [] for labels in found]
        if self.kind in schema.LISTS:
            return [[_outlined(label, self.kind) for label in labels or ()] for labels in found]
        if self.kind == schema.CLASSIFICATIONS:
            found = [None if own is None else self._label_set(own) for own in found]
        if self.kind in schema.OF_SAMPLES:
            return [[] if v is None else [{"_id": d["_id"], "label": v}] for d, v in zip(chunk, found, strict=True)]
        if self.kind == schema.REGRESSION:
            found = [own and {**own, "label": own.get("value"), "value": None} for own in found]
        return [[] if label is None else [label] for label in found]

    def _label_set(self, labels: list[Document]) -> tuple[Any, ...]:
        """The truth's names, or the predictions' names with their confidences."""
        is_truth = self.attributes is None
        return tuple(own.get("label") if is_truth else (own.get("label"), own.get("confidence")) for own in labels)

    def add(self, listed: list[list[Document]], first_image: int, beside: list[dict[str, Document]] | None) -> None:
        flat = list(itertools.chain.from_iterable(listed))
        positions = np.repeat(np.arange(len(listed)), [len(labels) for labels in listed])
        names = np.fromiter(map(dict.get, flat, itertools.repeat("label")), object, len(flat))
        boxes = [box if len(box := label.get("bounding_box") or ()) == 4 else _NO_BOX for label in flat]
        self._parts.append(
            (
                np.frombuffer(b"".join([label["_id"].binary for label in flat]).hex().encode(), dtype="S24"),
                positions + first_image,
                names,
                np.array(boxes, dtype=float).reshape(-1, 4),
                np.array([label.get("confidence") for label in flat], dtype=float),
                np.array(["_hidden" in label for label in flat], dtype=bool),
            )
        )
        self._add_attributes(flat)
        for i, label in enumerate(flat if self.with_masks else ()):
            if beside is not None and not _has_mask(label):
                label = beside[positions[i]].get(str(label.get("person_id")), label)
            if _has_mask(label) and len(label.get("bounding_box") or ()) == 4:
                self._masks[self._count + i] = (_mask(label), tuple(label["bounding_box"]))
        if self.kind in (schema.POLYLINES, schema.KEYPOINTS):
            self._shapes |= {self._count + i: label.get("points") or [] for i, label in enumerate(flat)}
        self._count += len(flat)

    def _add_attributes(self, flat: list[Document]) -> None:
        if self.attributes is None:
            for label in flat:
                # FiftyOne's older form keeps attributes in a dict of their own.
                for name, attribute in (label.get("attributes") or {}).items():
                    label.setdefault(name, attribute.get("value"))
            keys = dict.fromkeys(itertools.chain.from_iterable(dict.fromkeys(map(tuple, flat))))
            names = [name for name in keys if name not in self.skipped and not name.startswith("_")]
        else:
            names = list(self.attributes)
        for name in dict.fromkeys([*self._fields, *names]):
            cells = self._fields.get(name) or self._fields.setdefault(name, [])
            cells += [None] * (self._count - len(cells))
            cells += map(dict.get, flat, itertools.repeat(name))

    def done(self) -> Labels:
        if not self._parts:
            self.add([], 0, None)
        ids, at, names, boxes, confidences, hidden = map(np.concatenate, zip(*self._parts, strict=True))
        return Labels(ids.astype("U24"), at, names, boxes, confidences, hidden, self._masks, self._fields, self._shapes)


def _with_neighbours(
    dataset: Samples, truth: _Reader, chunk: list[Document], shown: list[list[Document]], pipeline: list[Document]
) -> list[list[Document]]:
    """Put back the people that a view hides, marked: without them, their predictions would go to their neighbours."""
    wanted = {"$match": {"_id": {"$in": [document["_id"] for document in chunk]}}}
    stored = list(private.documents(dataset, [wanted, {"$project": {truth.path: True}}, *pipeline[1:]]))
    everyone = dict(zip((document["_id"] for document in stored), truth.listed(stored), strict=True))
    merged = []
    for document, labels in zip(chunk, shown, strict=True):
        visible = {label["_id"]: label for label in labels}
        own = [visible.pop(label["_id"], {**label, "_hidden": True}) for label in everyone.get(document["_id"], [])]
        merged.append(own + list(visible.values()))
    return merged


def _outlined(label: Document, kind: str) -> Document:
    """A polygon or a pose with a box around it. A pose also gets COCO's flat list, in fractions of the image."""
    listed = label.get("points") or []
    points = np.array(listed if kind == schema.KEYPOINTS else [p for own in listed for p in own], dtype=float)
    points = points.reshape(-1, 2)
    shown = np.isfinite(points).all(axis=1)
    seen = points[shown] if shown.any() else np.zeros((1, 2))
    label = {**label, "bounding_box": [*seen.min(axis=0), *np.ptp(seen, axis=0)]}
    if kind == schema.KEYPOINTS:
        scores = [own for own in label.get("confidence") or () if own is not None and own == own]
        label["confidence"] = label.get("score", np.mean(scores) if scores else None)
        label["keypoints"] = np.column_stack((points, shown)).ravel().tolist()
    return label


def _person_masks(document: Document) -> dict[str, Document]:
    """FACET keeps masks in a field of their own, linked by the person's id."""
    listed = (document.get(MASKS) or {}).get("detections") or []
    return {str(m.get("person_id", m.get("facet_person_id"))): m for m in listed if fold(m.get("label")) == PERSON}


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


def _dig(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document.get(key)
        if document is None:
            return None
    return document


def _chunks(documents: Iterator[Document]) -> Iterator[list[Document]]:
    while chunk := list(itertools.islice(documents, _CHUNK)):
        yield chunk
