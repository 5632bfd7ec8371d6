"""A collection's labels as arrays, read in chunks from raw documents, with no FiftyOne label objects."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core import images
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.dataset_scenes import DatasetScenes
from fiftyone_fairness.core.fields import BOXES, DETECTIONS, FRAMES, HEATMAP, LISTS, OF_SAMPLES, WHOLE_MASKS, Fields
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import MASKS, Label, StoredImage
from fiftyone_fairness.errors import counted, warn
from fiftyone_fairness.store import origins, private, schema, selecting
from fiftyone_fairness.store.frames import FRAME_NUMBER_PATH, VIDEO_ID, Frames, frame_key
from fiftyone_fairness.store.label_reader import HIDDEN, MASK_KEYS, LabelReader, dig, dig_each, person_masks
from fiftyone_fairness.store.mask_reader import StoredMasks
from fiftyone_fairness.store.private import Document, Samples

# So few documents stay in the processor's cache while they are turned into arrays, which halves the time.
_CHUNK = 200
_VALUES_AT_ONCE = 2000
_OF_EVERY_IMAGE = ("filepath", "metadata.width", "metadata.height")


@dataclass(frozen=True)
class Request:
    """What to read.

    Attributes:
        pred_field: a sample field, or None if the predictions are attributes of the people.
        skipped: attributes that are not wanted.
        prediction_attributes: what to read from predictions besides their label, box and confidence.
        true_masks: for people and a predicted mask of their image, the field of that image's true mask.
        labelled_in: the ground truth that says which images are read, where `gt_field` only makes a row of each.
    """

    gt_field: str
    pred_field: str | None
    use_masks: bool = False
    skipped: Collection[str] = ()
    prediction_attributes: Collection[str] = ()
    true_masks: str | None = None
    labelled_in: str | None = None


def read_scenes(samples: Samples, fields: Fields, request: Request, progress: Progress = False) -> Scenes:
    origin = origins.of_truth(samples, request.labelled_in or request.gt_field)
    reader = _SceneReader(origin, fields, request)
    total = 0 if progress is False else len(origin)
    with no_garbage_collection(), track(progress, "Reading labels", total) as advance:
        for chunk in _chunks(origin.read(reader.paths, reader.unread)):
            reader.add(chunk)
            advance(len(chunk))
        scenes = reader.done()
    if request.use_masks:
        _fill_sizes(scenes)
    if request.pred_field is not None and fields.kind_of(request.pred_field) in WHOLE_MASKS:
        masks = StoredMasks(
            origin, reader.ids, fields, request.gt_field, request.pred_field, request.true_masks, progress
        )
        masks.refuse_changes(samples)
        scenes.masks = masks
    if origin.n_unlabelled:
        warn(
            f"Nothing is labelled in {counted(origin.n_unlabelled, 'frame')}, so predictions there count neither as "
            "right nor as wrong. If they show nobody, give them an empty list of labels."
        )
    return scenes


def read_values(samples: Samples, paths: Sequence[str]) -> Iterator[dict[str, list[Any]]]:
    """The fields' values as FiftyOne's own objects, by sample id, a chunk at a time.

    The first path is the ground truth. If it is of frames, the ids are the frames'.
    """
    origin = origins.of_truth(samples, paths[0])
    if isinstance(origin, Frames):
        yield from _values_of_frames(origin, paths)
        return
    all_ids = samples.values("id")
    for start in range(0, len(all_ids), _VALUES_AT_ONCE):
        is_whole = len(all_ids) <= _VALUES_AT_ONCE
        chunk = samples if is_whole else samples.select(all_ids[start : start + _VALUES_AT_ONCE])
        ids, *columns = chunk.values(["id", *paths])
        yield {sample_id: list(cells) for sample_id, *cells in zip(ids, *columns, strict=True)}


def _values_of_frames(frames: Frames, paths: Sequence[str]) -> Iterator[dict[str, list[Any]]]:
    declared = [frames.dataset.get_field(path) for path in paths]

    def values(document: Document) -> list[Any]:
        cells = (dig(document, path) for path in paths)
        return [None if cell is None else field.to_python(cell) for field, cell in zip(declared, cells, strict=True)]

    for chunk in _chunks(frames.read(paths)):
        yield {str(document["_id"]): values(document) for document in chunk}


def read_frames(frames: Frames, gt_field: str | None, keys: Collection[str] = ()) -> list[StoredImage]:
    """As `read_images`, for every frame of a view, with or without labels. Each is named as in "street_12.jpg"."""
    kind = None if gt_field is None else schema.kind_of(frames.dataset, gt_field)
    reader = LabelReader(gt_field, kind if kind in BOXES else None, attributes=(*keys, "iscrowd"))
    people = {}
    for chunk in _chunks(frames.read(reader.paths)) if reader.paths else ():
        for document, labels in zip(chunk, reader.listed(chunk), strict=True):
            people[frame_key(document[VIDEO_ID], dig(document, FRAME_NUMBER_PATH))] = _people(labels)
    stored = []
    for video in frames.videos():
        stem = Path(video.path).with_suffix("")
        for number in video.numbers:
            key = frame_key(video.id, number)
            stored.append(
                StoredImage(key, f"{stem}_{number}.jpg", video.width, video.height, None, people.get(key, []))
            )
    return stored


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
    def __init__(self, origin: origins.Origin, fields: Fields, request: Request) -> None:
        gt_field, pred_field = request.gt_field, request.pred_field
        self.origin = origin
        self.of_frames = isinstance(origin, Frames)
        self.request = request
        self.is_view = origin.is_view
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
        beside = fields.attributes_beside(request.labelled_in or gt_field)
        self.attributes = {
            name: path for name, path in beside.items() if name not in unwanted and FRAMES + name not in unwanted
        }
        # A frame that has no value of its own takes its video's.
        self.fallbacks = {
            name: path for name, path in fields.sample_attributes.items() if self.attributes.get(name, path) != path
        }
        has_mask_field = fields.kind_of(MASKS) == DETECTIONS and MASKS not in (gt_field, pred_field)
        self.masks_beside = request.use_masks and has_mask_field and not self.of_frames
        has_videos = self.of_frames or {"sample_id", "frame_number"} <= fields.paths
        self.video_path = VIDEO_ID if has_videos else None
        self.group_path = None if fields.group_field is None else f"{fields.group_field}._id"
        self.paths = self._paths()
        self.unread = self._unread()

        self.ids: list[str] = []
        self.files: list[str] = []
        self.sizes: list[tuple[Any, Any]] = []
        self.ran: list[bool] = []
        self.videos: list[str | None] = []
        self.groups: list[str | None] = []
        self.frame_rates: list[float | None] = []
        self.cells: dict[str, list[Any]] = {name: [] for name in self.attributes}

    def add(self, chunk: list[Document]) -> None:
        people = self.truth.listed(chunk)
        if self.is_view and self.truth.kind in LISTS:
            people = self._with_neighbours(chunk, people)
        masks = [person_masks(document) for document in chunk] if self.masks_beside else None
        predictions = self.predictions.listed(chunk)
        self.truth.add(people, len(self.ids), masks)
        self.predictions.add(predictions, len(self.ids), None)
        self.ran += self._ran(chunk, predictions)
        self.ids += [str(document["_id"]) for document in chunk]
        if self.of_frames:
            self.files += [f"{frame['filepath']}, frame {frame['frames']['frame_number']}" for frame in chunk]
            self.frame_rates += [frame["metadata"]["frame_rate"] for frame in chunk]
        else:
            self.files += [document["filepath"] for document in chunk]
        self.sizes += map(_size, chunk)
        self.videos += _ids_at(chunk, self.video_path)
        self.groups += _ids_at(chunk, self.group_path)
        for name, path in self.attributes.items():
            cells = dig_each(chunk, path)
            if name in self.fallbacks:
                both = zip(cells, chunk, strict=True)
                cells = [dig(frame, self.fallbacks[name]) if cell is None else cell for cell, frame in both]
            self.cells[name] += cells

    def done(self) -> DatasetScenes:
        if schema.TAGS in self.cells:
            # Samples without a tag are a group to compare with, and not unknown.
            self.cells[schema.TAGS] = [tags or ["untagged"] for tags in self.cells[schema.TAGS]]
        return DatasetScenes(
            ids=np.array(self.ids, dtype=str),
            paths=self.files,
            sizes=np.array(self.sizes, dtype=float).reshape(-1, 2),
            ran=np.array(self.ran, dtype=bool),
            truth=self.truth.done(),
            predictions=self.predictions.done(),
            fields=self.cells,
            takes=None if self.video_path is None else self.videos,
            groups=None if self.group_path is None else self.groups,
            frame_rates=np.array(self.frame_rates, dtype=float) if self.of_frames else None,
        )

    def _paths(self) -> list[str]:
        """What to fetch."""
        paths = [*_OF_EVERY_IMAGE, *self.attributes.values(), *self.truth.paths, *self.predictions.paths]
        paths += [*self.fallbacks.values(), *filter(None, (self.video_path, self.group_path))]
        return [*paths, MASKS] if self.masks_beside else paths

    def _unread(self) -> list[str]:
        """What to drop again of the true labels, whose keys are not known beforehand."""
        if self.truth.kind in OF_SAMPLES:
            return []
        keys = ["_cls", "tags", *self.request.skipped]
        if not self.request.use_masks:
            keys += MASK_KEYS
        if self.truth.kind == HEATMAP:
            keys.append("map")
        return [f"{self.truth.path}.{key}" for key in keys]

    def _ran(self, chunk: list[Document], predictions: list[list[Document]]) -> list[bool]:
        """Whether each sample has the prediction field. A view can add or empty it, so the dataset is asked."""
        pred_field = self.request.pred_field
        if pred_field is None:
            return [True] * len(chunk)
        if not self.is_view:
            return [value is not None for value in dig_each(chunk, pred_field)]
        without_field = self._stored(chunk, [{"$match": {pred_field: None}}, {"$project": {"_id": True}}])
        lacking = {document["_id"] for document in without_field}
        both = zip(chunk, predictions, strict=True)
        return [bool(labels) or document["_id"] not in lacking for document, labels in both]

    def _with_neighbours(self, chunk: list[Document], shown: list[list[Document]]) -> list[list[Document]]:
        """Put back the people that a view hides, marked. Their predictions would otherwise go to their neighbours."""
        stored = self._stored(chunk, selecting.projections([self.truth.path], self.unread))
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
        return list(self.origin.stored([document["_id"] for document in chunk], further_stages))


def _ids_at(chunk: list[Document], path: str | None) -> list[str | None]:
    if path is None:
        return []
    return [str(cell) if cell else None for cell in dig_each(chunk, path)]


def _size(document: Document) -> tuple[Any, Any]:
    metadata = document.get("metadata") or {}
    return metadata.get("width"), metadata.get("height")


def _fill_sizes(scenes: Scenes) -> None:
    """A mask cannot be placed without its image's size, so that is read from the file where it is not stored."""
    for image in np.unique(scenes.truth.images[scenes.truth.masked]).tolist():
        if np.isnan(scenes.sizes[image]).any():
            header = images.read_header(scenes.paths[image])
            scenes.sizes[image] = header.width, header.height


def _people(labels: list[Document]) -> list[Label]:
    return [
        Label(label.get("label"), tuple(label.get("bounding_box") or ()) or None, fields=label)
        for label in labels
        if not label.get("iscrowd")
    ]


def _stored_image(document: Document, labels: list[Document]) -> StoredImage:
    coco_id = None if document.get("coco_id") is None else str(document["coco_id"])
    return StoredImage(str(document["_id"]), document["filepath"], *_size(document), coco_id, _people(labels))


def _chunks(documents: Iterator[Document]) -> Iterator[list[Document]]:
    while chunk := list(itertools.islice(documents, _CHUNK)):
        yield chunk
