"""Detections from outside, before they are checked against the dataset: COCO results, YOLO text or a table."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.records import PERSON, StoredImage
from fiftyone_fairness.errors import FairnessError, counted, listing, shorten, tell
from fiftyone_fairness.loaders import coco_parts, files, people_table, photos
from fiftyone_fairness.loaders.boxes import RawBoxes
from fiftyone_fairness.loaders.coco_parts import key
from fiftyone_fairness.loaders.table import Table

SCORE_COLUMNS = ("score", "confidence", "conf", "probability", "prob")
CLASS_COLUMNS = (*people_table.LABEL_COLUMNS, "prediction", "predicted", "name", "category_id", "class_id")


@dataclass(frozen=True)
class Stated:
    """What the user said about the source."""

    box_format: str | None = None
    box_units: str | None = None
    skip_unknown_images: bool = False


@dataclass
class Results:
    """One entry per detection.

    Attributes:
        images: positions in the dataset's images.
        categories: a class name or a class number, as text.
        boxes: NaN where only a mask is given.
        names: the source's own names for its class numbers.
        first_class: the number at which this format starts its classes, where the dataset's numbering does not apply.
        shapes: COCO segmentations by entry; polygons in fractions of the image if `boxes` are relative.
    """

    images: Ints
    categories: list[str]
    scores: Floats
    boxes: RawBoxes
    names: dict[str, str] = field(default_factory=dict)
    first_class: int | None = None
    shapes: dict[int, Any] = field(default_factory=dict)
    keypoints: dict[int, list[float]] = field(default_factory=dict)


def is_json(path: Path) -> bool:
    return any(suffix.lower() in (".json", ".jsonl", ".ndjson") for suffix in path.suffixes)


def read_coco(path: Path, images: Sequence[StoredImage], stated: Stated) -> Results:
    source, document = path.name, files.read_json(path)
    own_images: dict[str, coco_parts.CocoImage] = {}
    names: dict[str, str] = {}
    if isinstance(document, dict) and "image_id" not in document:
        # A whole COCO file has its own ids, which mean nothing outside it.
        own_images = coco_parts.read_images(document, source) if "images" in document else {}
        names = coco_parts.read_categories(document, source) if "categories" in document else {}
        document = coco_parts.entries(document, "annotations", source)
    if not isinstance(document, list | dict):
        raise FairnessError(f"{source} is not a list of COCO results. Check the file.")
    listed = coco_parts.objects(document if isinstance(document, list) else [document], source)

    def where(i: int) -> str:
        return f"{source}, entry {i + 1}"

    ids = [key(coco_parts.required(entry, "image_id", where(i))) for i, entry in enumerate(listed)]
    file_names = {i: image.file_name for i, image in own_images.items()}
    file_names |= {i: e["file_name"] for i, e in zip(ids, listed, strict=True) if isinstance(e.get("file_name"), str)}
    located = _locate_ids(ids, file_names, images, source)
    kept = _known(ids, located, source, stated, where)
    entries = [listed[i] for i in kept]
    places = [where(i) for i in kept]
    for entry, place in zip(entries, places, strict=True):
        if entry.get("score") is None:
            n = sum(other.get("score") is None for other in entries)
            raise FairnessError(f"{place} has no score ({n:,} such entries). Matching goes by score: give each one.")
    given = [coco_parts.read_box(entry, place) or [np.nan] * 4 for entry, place in zip(entries, places, strict=True)]
    return Results(
        images=np.array([located[ids[i]] for i in kept], dtype=np.intp),
        categories=[
            key(coco_parts.required(e, "category_id", place)) for e, place in zip(entries, places, strict=True)
        ],
        scores=np.array(
            [coco_parts.number(e["score"], "score", place) for e, place in zip(entries, places, strict=True)]
        ),
        boxes=RawBoxes(
            np.reshape(given, (-1, 4)), stated.box_format, stated.box_units, "xywh", source, places.__getitem__
        ),
        names=names,
        shapes={i: entry["segmentation"] for i, entry in enumerate(entries) if entry.get("segmentation")},
        keypoints={i: _keypoints(e["keypoints"], places[i]) for i, e in enumerate(entries) if e.get("keypoints")},
    )


def read_yolo(folder: Path, images: Sequence[StoredImage], targets: Collection[str], stated: Stated) -> Results:
    """A text file per image, with lines of `class cx cy w h score`, or of a class, a polygon and a score."""
    texts = [Path(path) for path in photos.walk(folder) if path.lower().endswith(".txt")]
    listing_file = next((path for path in texts if path.name.lower() == "classes.txt"), None)
    stems = {path: str(path.relative_to(folder).with_suffix("")) for path in texts if path != listing_file}
    if not stems:
        raise FairnessError(f"{folder} holds no .txt files. Give the folder of YOLO's label files.")
    index = photos.ImageIndex([image.path for image in images])
    names = {path: stem.removeprefix("labels/") for path, stem in stems.items()}
    located = index.locate(names.values(), folder.name)
    kept = _known(list(names.values()), located, folder.name, stated, lambda i: str(list(names)[i]))
    covered = set(located.values())
    silent = [Path(image.path).name for i, image in enumerate(images) if i not in covered and image.id in targets]
    if silent:
        tell(
            f"{folder.name} has no file for {counted(len(silent), 'image')} ({listing(silent)}). YOLO writes none "
            "when it finds nothing, so everyone there counts as missed. If it was not run on them, import onto a view."
        )

    rows: list[tuple[float, ...]] = []
    places, shapes = [], {}
    paths = list(names)
    for path in (paths[i] for i in kept):
        for number, line in enumerate(files.read_text(path).splitlines(), start=1):
            if line.strip() and not line.lstrip().startswith("#"):
                places.append(f"{path.name}, line {number}")
                category, *shape, score = _yolo_numbers(line, places[-1])
                if len(shape) > 4:
                    shapes[len(rows)] = [shape]
                rows.append((located[names[path]], category, score, *(shape if len(shape) == 4 else [np.nan] * 4)))
    grid = np.reshape(rows, (-1, 7))
    for row in np.flatnonzero((np.abs(grid[:, 3:]) > 1.5).any(axis=1) & (stated.box_units is None))[:1]:
        raise FairnessError(f"{places[row]}: the box is not in fractions of the image. Pass box_units and box_format.")
    raw = RawBoxes(
        grid[:, 3:],
        stated.box_format or "cxcywh",
        stated.box_units or "relative",
        None,
        folder.name,
        places.__getitem__,
    )
    listed = [] if listing_file is None else [line.strip() for line in files.read_text(listing_file).splitlines()]
    own_names = {str(i): name for i, name in enumerate(listed) if name}
    return Results(grid[:, 0].astype(np.intp), [key(c) for c in grid[:, 1]], grid[:, 2], raw, own_names, 0, shapes)


def from_table(table: Table, raw: RawBoxes, images: Sequence[StoredImage], stated: Stated) -> Results:
    kept, positions = locate_rows(table, images, stated)
    score = table.require(*SCORE_COLUMNS, fix="Matching goes by score: give each detection one.")
    label = table.find(*CLASS_COLUMNS)
    if label is None:
        tell(f"{table.name} has no column named label or class, so every row is read as a person.")
    categories = [PERSON] * len(table) if label is None else table.ids(label).tolist()
    return Results(positions, [categories[i] for i in kept], table.numbers(score)[kept], raw.take(kept))


def locate_rows(table: Table, images: Sequence[StoredImage], stated: Stated) -> tuple[Ints, Ints]:
    """The rows whose image is in the dataset, and each one's image."""
    names = table.ids(
        table.require(*people_table.IMAGE_COLUMNS, fix="Name the column of image files 'filename'.")
    ).tolist()
    located = _locate_ids(names, {}, images, table.name)
    kept = _known(names, located, table.name, stated, table.where)
    return np.array(kept, dtype=np.intp), np.array([located[names[i]] for i in kept], dtype=np.intp)


def _locate_ids(
    ids: Sequence[str], file_names: dict[str, str], images: Sequence[StoredImage], source: str
) -> dict[str, int]:
    """By file name if the source gives one; else by the dataset's COCO ids or by file stem, whichever finds more."""
    index = photos.ImageIndex([image.path for image in images])
    distinct = list(dict.fromkeys(ids))
    by_file = index.locate((file_names[i] for i in distinct if i in file_names), source)
    rest = [i for i in distinct if i not in file_names]
    coco_ids = {image.coco_id: position for position, image in enumerate(images) if image.coco_id is not None}
    by_id = {i: coco_ids[i] for i in rest if i in coco_ids}
    by_stem = {} if len(by_id) == len(rest) else index.locate(rest, source)
    if not coco_ids and not by_stem:
        # Tools number "000000000785.jpg" as 785.
        stems = [Path(image.path).stem.lstrip("0") or "0" for image in images]
        numbered = {stem: position for position, stem in enumerate(stems) if stem.isdigit()}
        by_stem = {i: numbered[i] for i in rest if i in numbered} if len(set(stems)) == len(stems) else {}
    named = {i: by_file[file_names[i]] for i in distinct if file_names.get(i) in by_file}
    return named | (by_id if len(by_id) >= len(by_stem) else by_stem)


def _known(
    names: Sequence[str], located: dict[str, int], source: str, stated: Stated, where: Callable[[int], str]
) -> list[int]:
    """The entries whose image was found. Any other is an error unless the user said to skip them."""
    strays = [i for i, name in enumerate(names) if name not in located]
    if strays:
        unknown = list(dict.fromkeys(names[i] for i in strays))
        problem = (
            f"{len(strays):,} of {len(names):,} entries are for "
            f"{counted(len(unknown), 'image')} that the dataset lacks ({listing(unknown)})."
        )
        if not located:
            raise FairnessError(f"{where(strays[0])}: {problem} Use the dataset's image ids or file names.")
        if not stated.skip_unknown_images:
            raise FairnessError(
                f"{where(strays[0])}: {problem} If the ids are the dataset's and it is a subset, "
                "pass skip_unknown_images=True."
            )
        tell(f"{source}: {problem} They are skipped.")
    return [i for i, name in enumerate(names) if name in located]


def _yolo_numbers(line: str, where: str) -> list[float]:
    words = re.split(r"[\s;]+", line.strip())
    decimal_commas = len(words) > 1 and not any(word.endswith(",") for word in words)
    words = [word.replace(",", ".") for word in words] if decimal_commas else re.split(r"[\s,]+", line.strip())
    values = [coco_parts.number(word, "a value", where) for word in words]
    if len(values) < 6 or len(values) % 2 or values[0] % 1:
        raise FairnessError(
            f"{where} is {shorten(line.strip(), 60)!r}, but must be 'class cx cy w h score', or a class, a polygon and "
            "a score. Run YOLO with save_conf=True."
        )
    return values


def _keypoints(listed: Any, where: str) -> list[float]:
    if not isinstance(listed, list) or len(listed) % 3:
        raise FairnessError(f"{where}: keypoints must be a flat list of x, y and visibility. Correct it.")
    return [coco_parts.number(value, "a keypoint", where) for value in listed]
