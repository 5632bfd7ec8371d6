"""COCO ground truth. Keys that COCO does not define become attributes."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH, Label, LabelledPhotos, Photo
from fiftyone_fairness.core.values import UNSET_WORDS, is_number
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import coco_parts, fields, files, photos
from fiftyone_fairness.loaders.boxes import RawBoxes, enclosing
from fiftyone_fairness.loaders.coco_parts import CocoImage, Entry, key, required

_ANNOTATION_KEYS = {"id", "image_id", "category_id", "bbox", "segmentation", "iscrowd", "person_id"}
_IMAGE_BOOKKEEPING = {"license", "coco_url", "flickr_url", "date_captured"}


class _Annotation(NamedTuple):
    """An annotation whose photo is loaded. `name` is its id, or else its place in the list."""

    entry: Entry
    name: str
    where: str
    category: str
    photo: Photo


def read_coco(
    folder: Path,
    labels: Path,
    *,
    missing_images: str,
    box_format: str | None,
    box_units: str | None,
    progress: Progress,
) -> LabelledPhotos:
    source = labels.name
    document = files.read_json(labels)
    images = coco_parts.read_images(document, source)
    categories = coco_parts.read_categories(document, source)
    entries = coco_parts.entries(document, "annotations", source)
    if not images:
        raise FairnessError(f"{source} lists no images. Check the file.")
    photo_of_id = _photos(images, folder, source, missing_images, progress)
    annotations = _annotations(entries, images, categories, photo_of_id, source)

    boxes = _boxes(annotations, source, box_format, box_units)
    attributes = _attributes([annotation.entry for annotation in annotations], _ANNOTATION_KEYS, source)
    without_area = []
    with track(progress, "Reading annotations", len(annotations)) as advance:
        for annotation, given_box, person_attributes in zip(annotations, boxes, attributes, strict=True):
            box, mask = _box_and_mask(annotation, given_box)
            if box[2] * box[3] == 0:
                without_area.append(annotation.name)
            person_fields = person_attributes | _standard_fields(annotation)
            label = Label(categories[annotation.category], box, mask=mask, fields=person_fields)
            annotation.photo.add(GROUND_TRUTH, label)
            advance(1)
    if without_area:
        warn(
            f"{source}: {counted(len(without_area), 'box', 'boxes')} with no area can only count as missed: "
            f"annotation {listing(without_area)}."
        )

    used = {annotation.category for annotation in annotations}
    classes = list(dict.fromkeys(name for category, name in categories.items() if category in used))
    info = {"source": source, "categories": list(categories.items())}
    return LabelledPhotos(list(photo_of_id.values()), classes, info)


def _photos(
    images: dict[str, CocoImage], folder: Path, source: str, missing: str, progress: Progress
) -> dict[str, Photo]:
    """A photo, as yet without labels, for the id of each image that is loaded."""
    names = [image.file_name for image in images.values()]
    paths = photos.find_files(photos.ImageIndex(photos.list_images(folder)), names, source)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise FairnessError(f"{source} lists the image {repeated[0]} twice, under two ids. Merge them.")
    headers = photos.read_headers(paths, source, folder, missing, progress)
    attributes = _attributes([image.extras for image in images.values()], _IMAGE_BOOKKEEPING, source)

    photo_of_id = {}
    for (image_id, image), image_attributes in zip(images.items(), attributes, strict=True):
        if image.file_name in headers:
            header = headers[image.file_name]
            coco_parts.check_size(image, header, source)
        elif missing == "keep":
            header = _listed_header(image, source)
        else:
            continue
        path = paths[image.file_name] or str(folder / image.file_name)
        photo_of_id[image_id] = Photo(path, header, {GROUND_TRUTH: []}, {**image_attributes, "coco_id": image_id})
    return photo_of_id


def _listed_header(image: CocoImage, source: str) -> Header:
    if image.width is None or image.height is None:
        raise FairnessError(f"{source} gives no size for {image.file_name}, which is missing. Add the image.")
    return Header(image.width, image.height)


def _annotations(
    entries: list[Entry],
    image_ids: Collection[str],
    category_ids: Collection[str],
    photo_of_id: dict[str, Photo],
    source: str,
) -> list[_Annotation]:
    annotations = []
    for position, entry in enumerate(entries, start=1):
        name = key(entry["id"]) if "id" in entry else f"number {position}"
        where = f"{source}, annotation {name}"
        image_id = _reference(entry, "image_id", image_ids, where)
        category = _reference(entry, "category_id", category_ids, where)
        if image_id in photo_of_id:
            annotations.append(_Annotation(entry, name, where, category, photo_of_id[image_id]))
    return annotations


def _reference(entry: Entry, name: str, known_ids: Collection[str], where: str) -> str:
    """The id under `name`, which must be one that the file lists."""
    value = key(required(entry, name, where))
    if value not in known_ids:
        raise FairnessError(f"{where}: {name} {value} is not in the file, which has {listing(known_ids)}.")
    return value


def _boxes(
    annotations: list[_Annotation], source: str, box_format: str | None, units: str | None
) -> list[masks.Box | None]:
    """Each annotation's relative box, or None if it has no bbox."""
    given = [coco_parts.read_box(annotation.entry, annotation.where) for annotation in annotations]
    positions = [position for position, box in enumerate(given) if box is not None]
    boxed = [annotations[position] for position in positions]
    numbers = np.array([given[position] for position in positions], dtype=float).reshape(-1, 4)
    headers = [annotation.photo.header for annotation in boxed]
    sizes = np.array([(header.width, header.height) for header in headers], dtype=float).reshape(-1, 2)
    resolved = RawBoxes(numbers, box_format, units, "xywh", source, lambda row: boxed[row].where).resolve(sizes)

    boxes: list[masks.Box | None] = [None] * len(annotations)
    rotated = []
    for position, annotation, box in zip(positions, boxed, map(tuple, resolved.tolist()), strict=True):
        degrees = _rotation(annotation.entry)
        if degrees:
            box = enclosing(box, degrees, annotation.photo.header)
            rotated.append(annotation.name)
        boxes[position] = box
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


def _box_and_mask(annotation: _Annotation, box: masks.Box | None) -> tuple[masks.Box, masks.Mask | None]:
    segmentation = annotation.entry.get("segmentation")
    if segmentation is not None:
        header = annotation.photo.header
        where = f"{annotation.where} ({Path(annotation.photo.path).name})"
        runs = coco_parts.read_mask(segmentation, header.width, header.height, where)
        if runs is not None:
            return masks.from_runs(runs, box, header.width, header.height)
    if box is None:
        raise FairnessError(f"{annotation.where} has neither a bbox nor a segmentation. Add one, or delete it.")
    return box, None


def _standard_fields(annotation: _Annotation) -> dict[str, Any]:
    entry = annotation.entry
    is_crowd = coco_parts.number(entry.get("iscrowd") or 0, "iscrowd", annotation.where) != 0
    standard: dict[str, Any] = {"iscrowd": int(is_crowd)}
    person_id = entry.get("person_id", entry.get("id"))
    if person_id is not None:
        standard["person_id"] = key(person_id)
    return standard


def _attributes(entries: list[Entry], skipped: set[str], source: str) -> list[dict[str, Any]]:
    """For each entry, its values under every key that is not skipped, with one type for each key."""
    flat_entries = _without_nesting(entries, skipped, source)
    names = dict.fromkeys(name for entry in flat_entries for name in entry if name not in skipped)
    attributes: list[dict[str, Any]] = [{} for _ in entries]
    for name, stored_name in fields.storable_names(names, source).items():
        cells = fields.one_type([_unless_unset(entry.get(name)) for entry in flat_entries])
        for entry_attributes, cell in zip(attributes, cells, strict=True):
            if cell is not None:
                entry_attributes[stored_name] = cell
    return attributes


def _unless_unset(value: Any) -> Any:
    """A labelling tool's word for "not set" must not turn a key's numbers into text."""
    return None if isinstance(value, str) and value.casefold() in UNSET_WORDS else value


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
