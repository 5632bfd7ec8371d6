"""COCO ground truth. Keys that COCO does not define become attributes."""

import itertools
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH, Label, LabelledPhotos, Photo
from fiftyone_fairness.core.values import UNSET_WORDS, is_number
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import coco_parts, fields, files, photos
from fiftyone_fairness.loaders.boxes import RawBoxes, enclosing
from fiftyone_fairness.loaders.coco_parts import CocoImages, Entry, key
from fiftyone_fairness.loaders.labelled_columns import Columns, LabelledColumns, as_columns, row_of

_ANNOTATION_KEYS = {"id", "image_id", "category_id", "bbox", "segmentation", "iscrowd", "person_id"}
_IMAGE_BOOKKEEPING = {"license", "coco_url", "flickr_url", "date_captured"}


class _Photos(NamedTuple):
    """The images that are loaded. `headers` are those that were read from a file, by path."""

    paths: list[str]
    sizes: Floats
    fields: Columns
    headers: dict[str, Header]


@dataclass(frozen=True)
class _Annotations:
    """Entries of "annotations". `positions` are their places in the file's list."""

    source: str
    entries: list[Entry]
    positions: Ints

    def name(self, row: int) -> str:
        entry = self.entries[row]
        return key(entry["id"]) if "id" in entry else f"number {self.positions[row] + 1}"

    def where(self, row: int) -> str:
        return f"{self.source}, annotation {self.name(row)}"

    @cached_property
    def columns(self) -> Columns:
        return as_columns(self.entries)

    def column(self, name: str) -> list[Any]:
        return self.columns.get(name) or [None] * len(self.entries)

    def take(self, rows: Ints) -> "_Annotations":
        return _Annotations(self.source, list(map(self.entries.__getitem__, rows.tolist())), self.positions[rows])


def read_coco(
    folder: Path,
    labels: Path,
    *,
    missing_images: str,
    box_format: str | None,
    box_units: str | None,
    progress: Progress,
) -> LabelledPhotos:
    truth, headers = read_columns(
        folder, labels, missing_images=missing_images, box_format=box_format, box_units=box_units, progress=progress
    )
    loaded = []
    for position, (path, size) in enumerate(zip(truth.paths, truth.sizes.astype(int).tolist(), strict=True)):
        header = headers.get(path) or Header(*size)
        loaded.append(Photo(path, header, {GROUND_TRUTH: []}, row_of(truth.image_fields, position)))
    for row, (image, box) in enumerate(zip(truth.images.tolist(), truth.boxes.tolist(), strict=True)):
        label = Label(truth.classes[row], tuple(box), fields=row_of(truth.fields, row))
        if row in truth.masks:
            label.mask = truth.masks[row][0]
        loaded[image].add(GROUND_TRUTH, label)

    used = set(truth.classes)
    classes = list(dict.fromkeys(name for _, name in truth.info["categories"] if name in used))
    return LabelledPhotos(loaded, classes, truth.info)


def read_columns(
    folder: Path | None,
    labels: Path,
    *,
    missing_images: str,
    box_format: str | None,
    box_units: str | None,
    progress: Progress,
    keep_masks: bool = True,
) -> tuple[LabelledColumns, dict[str, Header]]:
    """The labels, and by path the header of each photo that was read.

    Args:
        folder: that of the photos. With None, the sizes that the file lists are trusted.
        keep_masks: whether to crop the masks. They are checked either way.
    """
    source = labels.name
    document = files.read_json(labels)
    images = coco_parts.read_image_columns(document, source)
    categories = coco_parts.read_categories(document, source)
    entries = coco_parts.entries(document, "annotations", source)
    if not images.ids:
        raise FairnessError(f"{source} lists no images. Check the file.")
    loaded = _photos(images, folder, source, missing_images, progress)

    annotations = _Annotations(source, entries, np.arange(len(entries)))
    position_of_id = dict.fromkeys(images.ids, -1)
    position_of_id.update(zip(loaded.fields["coco_id"], itertools.count()))
    on_images = _looked_up(annotations, "image_id", position_of_id).astype(np.intp)
    classes = _looked_up(annotations, "category_id", categories).tolist()
    if (on_images < 0).any():
        kept = np.flatnonzero(on_images >= 0)
        annotations, on_images = annotations.take(kept), on_images[kept]
        classes = [classes[row] for row in kept.tolist()]

    attributes = _attributes(annotations.entries, annotations.columns, _ANNOTATION_KEYS, source)
    truth = LabelledColumns(
        paths=loaded.paths,
        sizes=loaded.sizes,
        image_fields=loaded.fields,
        images=on_images,
        classes=classes,
        boxes=_boxes(annotations, loaded.sizes[on_images], box_format, box_units),
        fields=attributes | _standard_fields(annotations),
        info={"source": source, "categories": list(categories.items())},
    )
    _add_masks(truth, annotations, keep_masks, progress)
    without_area = np.flatnonzero(truth.boxes[:, 2] * truth.boxes[:, 3] == 0).tolist()
    if without_area:
        warn(
            f"{source}: {counted(len(without_area), 'box', 'boxes')} with no area can only count as missed: "
            f"annotation {listing(map(annotations.name, without_area))}."
        )
    return truth, loaded.headers


def _photos(images: CocoImages, folder: Path | None, source: str, missing: str, progress: Progress) -> _Photos:
    names = images.file_names
    if len(set(names)) < len(names):
        repeated = next(name for name, count in Counter(names).items() if count > 1)
        raise FairnessError(f"{source} lists the image {repeated} twice, under two ids. Merge them.")
    attributes = _attributes(images.entries, images.columns, _IMAGE_BOOKKEEPING, source, unread=coco_parts.IMAGE_KEYS)
    attributes["coco_id"] = images.ids
    if folder is None:
        unsized = np.flatnonzero(np.isnan(images.sizes[:, 0]))
        if len(unsized):
            raise FairnessError(
                f"{source} gives no size for {names[unsized[0]]}. Add its width and height, or pass images= with the "
                "folder of the photos."
            )
        return _Photos(names, images.sizes, attributes, {})

    path_of_name = photos.find_files(photos.ImageIndex(photos.list_images(folder)), names, source)
    header_of_name = photos.read_headers(path_of_name, source, folder, missing, progress)
    kept = [position for position, name in enumerate(names) if name in header_of_name or missing == "keep"]
    paths, sizes, headers = [], [], {}
    for position in kept:
        image = images.at(position)
        path = path_of_name[image.file_name] or str(folder / image.file_name)
        if image.file_name in header_of_name:
            header = headers[path] = header_of_name[image.file_name]
            coco_parts.check_size(image, header, source)
        elif image.width is None or image.height is None:
            raise FairnessError(f"{source} gives no size for {image.file_name}, which is missing. Add the image.")
        else:
            header = Header(image.width, image.height)
        paths.append(path)
        sizes.append((header.width, header.height))
    of_kept = {name: [cells[position] for position in kept] for name, cells in attributes.items()}
    return _Photos(paths, np.array(sizes, dtype=float).reshape(-1, 2), of_kept, headers)


def _looked_up(annotations: _Annotations, name: str, known: dict[str, Any]) -> NDArray[np.object_]:
    """What the id under `name` stands for in each annotation. It must be one that the file lists."""
    ids = coco_parts.keys(annotations.column(name), name, annotations.where)
    try:
        return np.array(list(map(known.__getitem__, ids.distinct)), dtype=object)[ids.codes]
    except KeyError as error:
        unknown = error.args[0]
        where = annotations.where(ids.each().index(unknown))
        raise FairnessError(f"{where}: {name} {unknown} is not in the file, which has {listing(known)}.") from None


def _boxes(annotations: _Annotations, sizes: Floats, box_format: str | None, units: str | None) -> Floats:
    """Each annotation's relative box, or NaN if it has no bbox. `sizes` are those of each one's image."""
    source = annotations.source
    boxes = coco_parts.boxes(annotations.column("bbox"), annotations.where)
    has_box = ~np.isnan(boxes[:, 0])
    raw = RawBoxes(boxes, box_format, units, "xywh", source, annotations.where)
    boxes[has_box] = raw.take(np.flatnonzero(has_box)).resolve(sizes[has_box])

    rotated = []
    for row in itertools.compress(range(len(boxes)), annotations.column("attributes")):
        degrees = _rotation(annotations.entries[row])
        if degrees and has_box[row]:
            boxes[row] = enclosing(tuple(boxes[row].tolist()), degrees, aspect=sizes[row, 0] / sizes[row, 1])
            rotated.append(annotations.name(row))
    if rotated:
        warn(
            f"{source}: each rotated box is replaced by the upright box that encloses it, as a detector would draw "
            f"it: annotation {listing(rotated)}."
        )
    return boxes


def _rotation(entry: Entry) -> float:
    """CVAT exports a turned rectangle as it was before the turn, with the degrees among its attributes."""
    nested = entry.get("attributes")
    degrees = nested.get("rotation") if isinstance(nested, dict) else None
    if degrees is not None and is_number(degrees) and abs(degrees) <= 360:
        return degrees
    return 0


def _add_masks(truth: LabelledColumns, annotations: _Annotations, keep_masks: bool, progress: Progress) -> None:
    """Read each segmentation. An annotation without a bbox gets the box round its mask."""
    segmentations = annotations.column("segmentation")
    segmented = [row for row, segmentation in enumerate(segmentations) if segmentation is not None]
    with track(progress, "Reading annotations", len(segmented)) as advance:
        for row in segmented:
            advance(1)
            image = truth.images[row]
            width, height = truth.sizes[image].astype(int).tolist()
            where = f"{annotations.where(row)} ({Path(truth.paths[image]).name})"
            runs = coco_parts.read_mask(segmentations[row], width, height, where)
            given_box = None if math.isnan(truth.boxes[row, 0]) else tuple(truth.boxes[row].tolist())
            if runs is not None and (keep_masks or given_box is None):
                box, mask = masks.from_runs(runs, given_box, width, height)
                truth.boxes[row] = box
                truth.masks[row] = (mask, box)
    shapeless = np.flatnonzero(np.isnan(truth.boxes[:, 0]))
    if len(shapeless):
        where = annotations.where(int(shapeless[0]))
        raise FairnessError(f"{where} has neither a bbox nor a segmentation. Add one, or delete it.")


def _standard_fields(annotations: _Annotations) -> Columns:
    crowd_flags = [flag or 0 for flag in annotations.column("iscrowd")]
    is_crowd = coco_parts.numbers(crowd_flags, "iscrowd", annotations.where) != 0
    standard: Columns = {"iscrowd": is_crowd.astype(int).tolist()}
    person_ids = annotations.column("id")
    if "person_id" in annotations.columns:
        person_ids = [entry.get("person_id", entry.get("id")) for entry in annotations.entries]
    if set(map(type, person_ids)) == {int}:
        standard["person_id"] = list(map(str, person_ids))
    elif any(person_id is not None for person_id in person_ids):
        standard["person_id"] = [None if person_id is None else key(person_id) for person_id in person_ids]
    return standard


def _attributes(
    entries: list[Entry], columns: Columns, skipped: set[str], source: str, unread: Collection[str] = ()
) -> Columns:
    """A column of one type for each key that holds a value, but for the `skipped` and `unread`.

    Under "attributes", a key that is among the `skipped` gets another name, and one among the `unread` keeps its own.
    """
    if "attributes" in columns:
        read_entries = [{name: entry[name] for name in entry if name not in unread} for entry in entries]
        columns = as_columns(_without_nesting(read_entries, skipped, source))
    else:
        skipped = {*skipped, *unread}
    stored_names = fields.storable_names([name for name in columns if name not in skipped], source)
    stored = {new_name: fields.one_type(_without_unset(columns[name])) for name, new_name in stored_names.items()}
    return {name: cells for name, cells in stored.items() if any(cell is not None for cell in cells)}


def _without_unset(cells: list[Any]) -> list[Any]:
    """A labelling tool's word for "not set" must not turn a key's numbers into text."""
    types = set(map(type, cells))
    if str not in types:
        return cells
    if types == {str}:
        # Equal texts also become one object here, which makes every later pass over them quicker.
        meaning = {text: None if text.casefold() in UNSET_WORDS else text for text in set(cells)}
        return list(map(meaning.__getitem__, cells))
    return [None if type(cell) is str and cell.casefold() in UNSET_WORDS else cell for cell in cells]


def _without_nesting(entries: list[Entry], skipped: set[str], source: str) -> list[Entry]:
    """The entries, with the keys that CVAT nests under "attributes" brought up."""
    # An "area" that says rural or urban must not vanish under COCO's "area" in pixels.
    new_names = {}
    for entry in filter(_has_nesting, entries):
        for name, value in entry["attributes"].items():
            if name in skipped or entry.get(name, value) != value:
                new_names[name] = f"{name}_attribute"
    if new_names:
        changes = listing(f"{name!r} as {new_name!r}" for name, new_name in new_names.items())
        warn(f'{source}: some keys under "attributes" have the name of another key, so it has {changes}.')

    flat_entries = []
    for entry in entries:
        if _has_nesting(entry):
            nested = {new_names.get(name, name): value for name, value in entry["attributes"].items()}
            entry = nested | {name: value for name, value in entry.items() if name != "attributes"}
        flat_entries.append(entry)
    return flat_entries


def _has_nesting(entry: Entry) -> bool:
    return isinstance(entry.get("attributes"), dict)
