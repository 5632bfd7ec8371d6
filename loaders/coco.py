"""COCO ground truth. Keys that COCO does not define become attributes."""

from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH, Label, LabelledPhotos, Photo
from fiftyone_fairness.errors import FairnessError, counted, listing, tell
from fiftyone_fairness.loaders import coco_parts, fields, files, photos
from fiftyone_fairness.loaders.boxes import RawBoxes
from fiftyone_fairness.loaders.coco_parts import CocoImage, key, required

_STANDARD = {"id", "image_id", "category_id", "bbox", "segmentation", "iscrowd", "person_id"}
_IMAGE_BOOKKEEPING = {"license", "coco_url", "flickr_url", "date_captured"}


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
    images, categories = coco_parts.read_images(document, source), coco_parts.read_categories(document, source)
    annotations = coco_parts.entries(document, "annotations", source)
    if not images:
        raise FairnessError(f"{source} lists no images. Check the file.")
    found = _photos(images, folder, source, missing_images, progress)

    kept: list[tuple[dict[str, Any], str, Photo]] = []
    for position, entry in enumerate(annotations, start=1):
        where = f"{source}, annotation {key(entry['id']) if 'id' in entry else f'number {position}'}"
        for name, known in (("image_id", images), ("category_id", categories)):
            if key(required(entry, name, where)) not in known:
                raise FairnessError(
                    f"{where}: {name} {key(entry[name])} is not in the file, which has {listing(known)}."
                )
        if key(entry["image_id"]) in found:
            kept.append((entry, where, found[key(entry["image_id"])]))

    boxes = _boxes(kept, source, box_format, box_units)
    extras = _extras([entry for entry, _, _ in kept], _STANDARD, source)
    flat = []
    with track(progress, "Reading annotations", len(kept)) as advance:
        for (entry, where, photo), box, own in zip(kept, boxes, extras, strict=True):
            width, height = photo.header.width, photo.header.height
            runs = coco_parts.read_mask(entry.get("segmentation"), width, height, f"{where} ({Path(photo.path).name})")
            box, mask = (box, None) if runs is None else masks.from_runs(runs, box, width, height)
            if box is None:
                raise FairnessError(f"{where} has neither a bbox nor a segmentation. Add one, or delete it.")
            if box[2] * box[3] == 0:
                flat.append(where.rpartition("annotation ")[2])
            own["iscrowd"] = int(coco_parts.number(entry.get("iscrowd") or 0, "iscrowd", where) != 0)
            if entry.get("person_id", entry.get("id")) is not None:
                own["person_id"] = key(entry.get("person_id", entry.get("id")))
            photo.add(GROUND_TRUTH, Label(categories[key(entry["category_id"])], box, mask=mask, fields=own))
            advance(1)
    if flat:
        tell(
            f"{source}: {counted(len(flat), 'box', 'boxes')} with no area can only count as missed: "
            f"annotation {listing(flat)}."
        )
    used = {key(entry["category_id"]) for entry, _, _ in kept}
    classes = list(dict.fromkeys(name for category, name in categories.items() if category in used))
    return LabelledPhotos(list(found.values()), classes, {"source": source, "categories": list(categories.items())})


def _photos(
    images: dict[str, CocoImage], folder: Path, source: str, missing: str, progress: Progress
) -> dict[str, Photo]:
    index = photos.ImageIndex(photos.list_images(folder))
    names = [image.file_name for image in images.values()]
    located = index.locate(names, source)
    paths = {name: index.paths[located[name]] if name in located else None for name in names}
    if len(paths) < len(names):
        twice = next(name for name in paths if names.count(name) > 1)
        raise FairnessError(f"{source} lists the image {twice} twice, under two ids. Merge them.")
    headers = photos.read_headers(paths, source, folder, missing, progress)
    extras = _extras([image.extras for image in images.values()], _IMAGE_BOOKKEEPING, source)
    found = {}
    for (image_id, image), own in zip(images.items(), extras, strict=True):
        header = headers.get(image.file_name)
        if header is not None:
            coco_parts.check_size(image, header, source)
        elif missing != "keep":
            continue
        elif image.width is None or image.height is None:
            raise FairnessError(f"{source} gives no size for {image.file_name}, which is missing. Add the image.")
        else:
            header = Header(image.width, image.height)
        path = paths[image.file_name] or str(folder / image.file_name)
        found[image_id] = Photo(path, header, {GROUND_TRUTH: []}, {**own, "coco_id": image_id})
    return found


def _boxes(
    kept: list[tuple[dict[str, Any], str, Photo]], source: str, box_format: str | None, units: str | None
) -> list[masks.Box | None]:
    given = [coco_parts.read_box(entry, where) for entry, where, _ in kept]
    rows = [i for i, box in enumerate(given) if box is not None]
    numbers = np.array([given[i] for i in rows], dtype=float).reshape(-1, 4)
    sizes = np.array([(kept[i][2].header.width, kept[i][2].header.height) for i in rows], dtype=float).reshape(-1, 2)
    resolved = RawBoxes(numbers, box_format, units, "xywh", source, lambda row: kept[rows[row]][1]).resolve(sizes)
    by_row = dict(zip(rows, map(tuple, resolved.tolist()), strict=True))
    return [by_row.get(i) for i in range(len(kept))]


def _extras(entries: list[dict[str, Any]], skipped: set[str], source: str) -> list[dict[str, Any]]:
    """Each entry's own keys, with those that CVAT nests under "attributes" brought up."""
    flat = [
        {**entry["attributes"], **{name: value for name, value in entry.items() if name != "attributes"}}
        if isinstance(entry.get("attributes"), dict)
        else entry
        for entry in entries
    ]
    names = fields.storable_names(dict.fromkeys(n for entry in flat for n in entry if n not in skipped), source)
    columns = {stored: fields.one_type([entry.get(name) for entry in flat]) for name, stored in names.items()}
    return [{name: cells[i] for name, cells in columns.items() if cells[i] is not None} for i in range(len(flat))]
