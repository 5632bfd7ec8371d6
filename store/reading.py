"""A collection's labels as arrays, read in chunks from raw documents, with no FiftyOne label objects."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from fiftyone_fairness.core import images
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.fields import BOXES, DETECTIONS, LISTS, OF_SAMPLES, Fields
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import MASKS, PERSON, Label, StoredImage
from fiftyone_fairness.core.values import fold
from fiftyone_fairness.store import private, schema
from fiftyone_fairness.store.label_reader import HIDDEN, MASK_KEYS, LabelReader, dig
from fiftyone_fairness.store.private import Document, Samples

_CHUNK = 2000
_OF_EVERY_IMAGE = ("filepath", "metadata.width", "metadata.height")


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


def read_scenes(samples: Samples, fields: Fields, request: Request, progress: Progress = False) -> Scenes:
    reader = _SceneReader(samples, fields, request)
    total = 0 if progress is False else len(samples)
    with no_garbage_collection(), track(progress, "Reading labels", total) as advance:
        for chunk in _chunks(private.documents(samples, reader.projections)):
            reader.add(chunk)
            advance(len(chunk))
        scenes = reader.done()
    if request.use_masks:
        _fill_sizes(scenes)
    return scenes


def read_values(samples: Samples, paths: Sequence[str]) -> Iterator[dict[str, list[Any]]]:
    """The fields' values as FiftyOne's own objects, by sample id, a chunk at a time."""
    all_ids = samples.values("id")
    for start in range(0, len(all_ids), _CHUNK):
        chunk = samples if len(all_ids) <= _CHUNK else samples.select(all_ids[start : start + _CHUNK])
        ids, *columns = chunk.values(["id", *paths])
        yield {sample_id: list(cells) for sample_id, *cells in zip(ids, *columns, strict=True)}


def read_images(samples: Samples, gt_field: str | None, keys: Collection[str] = ()) -> list[StoredImage]:
    """Each sample with its people's ids, labels and boxes, and these attributes of theirs."""
    kind = None if gt_field is None else schema.kind_of(samples, gt_field)
    reader = LabelReader(gt_field, kind if kind in BOXES else None, attributes=(*keys, "iscrowd"))
    projection = {"$project": dict.fromkeys([*_OF_EVERY_IMAGE, "coco_id", *reader.paths], True)}
    stored: list[StoredImage] = []
    with no_garbage_collection():
        for chunk in _chunks(private.documents(samples, [projection])):
            stored += map(_stored_image, chunk, reader.listed(chunk))
    return stored


class _SceneReader:
    def __init__(self, samples: Samples, fields: Fields, request: Request) -> None:
        gt_field, pred_field = request.gt_field, request.pred_field
        self.samples = samples
        self.request = request
        self.is_view = bool(private.stages(samples))
        self.truth = LabelReader(
            gt_field, fields.kind_of(gt_field), attributes=None, with_masks=request.use_masks, skipped=request.skipped
        )
        self.predictions = LabelReader(
            pred_field,
            fields.kind_of(pred_field),
            attributes=request.prediction_attributes,
            with_masks=request.use_masks,
        )
        unwanted = (gt_field, pred_field, *request.skipped)
        self.attributes = {name: path for name, path in fields.sample_attributes.items() if name not in unwanted}
        has_mask_field = fields.kind_of(MASKS) == DETECTIONS and MASKS not in (gt_field, pred_field)
        self.masks_beside = request.use_masks and has_mask_field
        self.take_path = _take_path(fields)
        self.projections = self._projections()

        self.ids: list[str] = []
        self.files: list[str] = []
        self.sizes: list[tuple[Any, Any]] = []
        self.ran: list[bool] = []
        self.takes: list[str | None] = []
        self.cells: dict[str, list[Any]] = {name: [] for name in self.attributes}

    def add(self, chunk: list[Document]) -> None:
        people = self.truth.listed(chunk)
        if self.is_view and self.truth.kind in LISTS:
            people = self._with_neighbours(chunk, people)
        masks = [_person_masks(document) for document in chunk] if self.masks_beside else None
        predictions = self.predictions.listed(chunk)
        self.truth.add(people, len(self.ids), masks)
        self.predictions.add(predictions, len(self.ids), None)
        self.ran += self._ran(chunk, predictions)
        self.ids += [str(document["_id"]) for document in chunk]
        self.files += [document["filepath"] for document in chunk]
        self.sizes += map(_size, chunk)
        if self.take_path is not None:
            self.takes += [str(take) if (take := dig(document, self.take_path)) else None for document in chunk]
        for name, path in self.attributes.items():
            self.cells[name] += [dig(document, path) for document in chunk]

    def done(self) -> Scenes:
        if schema.TAGS in self.cells:
            # Samples without a tag are a group to compare with, and not unknown.
            self.cells[schema.TAGS] = [tags or ["untagged"] for tags in self.cells[schema.TAGS]]
        return Scenes(
            ids=np.array(self.ids, dtype=str),
            paths=self.files,
            sizes=np.array(self.sizes, dtype=float).reshape(-1, 2),
            ran=np.array(self.ran, dtype=bool),
            truth=self.truth.done(),
            predictions=self.predictions.done(),
            fields=self.cells,
            takes=None if self.take_path is None else self.takes,
        )

    def _projections(self) -> list[Document]:
        """What to fetch, and then what to drop again of the true labels, whose keys are not known beforehand."""
        paths = [*_OF_EVERY_IMAGE, *self.attributes.values(), *self.truth.paths, *self.predictions.paths]
        if self.masks_beside:
            paths.append(MASKS)
        if self.take_path is not None:
            paths.append(self.take_path)
        projections: list[Document] = [{"$project": dict.fromkeys(paths, True)}]
        if self.truth.kind not in OF_SAMPLES:
            unread = ["_cls", "tags", *self.request.skipped]
            if not self.request.use_masks:
                unread += MASK_KEYS
            projections.append({"$project": {f"{self.truth.path}.{key}": False for key in unread}})
        return projections

    def _ran(self, chunk: list[Document], predictions: list[list[Document]]) -> list[bool]:
        """Whether each sample has the prediction field. A view can add or empty it, so the dataset is asked."""
        pred_field = self.request.pred_field
        if pred_field is None:
            return [True] * len(chunk)
        if not self.is_view:
            return [dig(document, pred_field) is not None for document in chunk]
        without_field = self._stored(chunk, [{"$match": {pred_field: None}}, {"$project": {"_id": True}}])
        lacking = {document["_id"] for document in without_field}
        both = zip(chunk, predictions, strict=True)
        return [bool(labels) or document["_id"] not in lacking for document, labels in both]

    def _with_neighbours(self, chunk: list[Document], shown: list[list[Document]]) -> list[list[Document]]:
        """Put back the people that a view hides, marked. Their predictions would otherwise go to their neighbours."""
        stored = self._stored(chunk, [{"$project": {self.truth.path: True}}, *self.projections[1:]])
        everyone = dict(zip((document["_id"] for document in stored), self.truth.listed(stored), strict=True))
        merged = []
        for document, labels in zip(chunk, shown, strict=True):
            visible = {label["_id"]: label for label in labels}
            in_stored_order = [
                visible.pop(label["_id"], {**label, HIDDEN: True}) for label in everyone.get(document["_id"], [])
            ]
            merged.append(in_stored_order + list(visible.values()))
        return merged

    def _stored(self, chunk: list[Document], further_stages: list[Document]) -> list[Document]:
        """These samples as the dataset holds them, whatever the view does to them."""
        these = {"$match": {"_id": {"$in": [document["_id"] for document in chunk]}}}
        return list(private.aggregate(private.root(self.samples), [these, *further_stages]))


def _take_path(fields: Fields) -> str | None:
    """Where a sample's group is or, in a dataset of frames, its video."""
    if fields.group_field is not None:
        return f"{fields.group_field}._id"
    return "_sample_id" if {"sample_id", "frame_number"} <= fields.paths else None


def _size(document: Document) -> tuple[Any, Any]:
    metadata = document.get("metadata") or {}
    return metadata.get("width"), metadata.get("height")


def _fill_sizes(scenes: Scenes) -> None:
    """A mask cannot be placed without its image's size, so that is read from the file where it is not stored."""
    for image in np.unique(scenes.truth.images[scenes.truth.masked]).tolist():
        if np.isnan(scenes.sizes[image]).any():
            header = images.read_header(scenes.paths[image])
            scenes.sizes[image] = header.width, header.height


def _stored_image(document: Document, labels: list[Document]) -> StoredImage:
    people = [
        Label(label.get("label"), tuple(label.get("bounding_box") or ()) or None, fields=label)
        for label in labels
        if not label.get("iscrowd")
    ]
    coco_id = None if document.get("coco_id") is None else str(document["coco_id"])
    return StoredImage(str(document["_id"]), document["filepath"], *_size(document), coco_id, people)


def _person_masks(document: Document) -> dict[str, Document]:
    """FACET keeps masks in a field of their own, linked by the person's id."""
    masks = dig(document, f"{MASKS}.detections") or []
    of_people = (mask for mask in masks if fold(mask.get("label")) == PERSON)
    return {str(mask.get("person_id", mask.get("facet_person_id"))): mask for mask in of_people}


def _chunks(documents: Iterator[Document]) -> Iterator[list[Document]]:
    """Each chunk is fetched while the caller works on the one before, so that the database does not wait."""

    def fetch() -> list[Document]:
        return list(itertools.islice(documents, _CHUNK))

    with ThreadPoolExecutor(1) as fetcher:
        coming = fetcher.submit(fetch)
        while chunk := coming.result():
            coming = fetcher.submit(fetch)
            yield chunk
