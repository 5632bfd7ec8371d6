"""Detections from outside, before they are checked against the dataset: COCO results, YOLO text or a table."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.records import PERSON, StoredImage
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import coco_parts, files, image_ids, people_table, photos, yolo_text
from fiftyone_fairness.loaders.boxes import LARGEST_FRACTION, RawBoxes
from fiftyone_fairness.loaders.coco_parts import Keys, Where
from fiftyone_fairness.loaders.plain_results import PlainResults
from fiftyone_fairness.loaders.table import Table

SCORE_COLUMNS = ("score", "confidence", "conf", "probability", "prob")
CLASS_COLUMNS = (*people_table.LABEL_COLUMNS, "prediction", "predicted", "name", "category_id", "class_id")
_NO_BOX = [np.nan] * 4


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
        boxes: NaN where only a mask or a pose is given.
        names: the source's names for its class numbers.
        from_yolo_text: classes then count from 0 whatever the dataset's numbering, and shapes are in fractions.
        shapes: COCO segmentations, by entry.
        keypoints: x, y and visibility for each point, by entry.
        tracks: a tracker's ids, by entry.
        images_by_stem: the other reading of `images`, where the source's ids are both COCO ids and file stems.
        listed_images: the images that the source names whether or not it has a detection for them.
    """

    images: Ints
    categories: list[str]
    scores: Floats
    boxes: RawBoxes
    names: dict[str, str] = field(default_factory=dict)
    from_yolo_text: bool = False
    shapes: dict[int, Any] = field(default_factory=dict)
    keypoints: dict[int, list[float]] = field(default_factory=dict)
    tracks: dict[int, int] = field(default_factory=dict)
    images_by_stem: Ints | None = None
    listed_images: Sequence[int] = ()


class _Entry(msgspec.Struct, gc=False):
    """One COCO result, as yet unchecked. A struct is made in half the time of a dict."""

    image_id: Any = None
    file_name: Any = None
    category_id: Any = None
    score: Any = None
    bbox: Any = None
    segmentation: Any = None
    keypoints: Any = None


class _CocoResults(NamedTuple):
    """The entries of a file, and the names that a whole COCO file gives to its image ids and category ids."""

    entries: list[_Entry]
    file_names: dict[str, str]
    class_names: dict[str, str]


def is_json(path: Path) -> bool:
    return any(suffix.lower() in (".json", ".jsonl", ".ndjson") for suffix in path.suffixes)


def is_class_number(category: str) -> bool:
    return category.removeprefix("-").isdecimal()


def read_coco(path: Path, images: Sequence[StoredImage], stated: Stated) -> Results:
    """A list of COCO results, or a whole COCO file whose annotations have scores."""
    source = path.name
    entries, file_names, class_names = _coco_results(files.read_json(path, list[_Entry] | dict), source)

    def where_in_file(position: int) -> str:
        return f"{source}, entry {position + 1}"

    ids = coco_parts.keys([entry.image_id for entry in entries], "image_id", where_in_file)
    for position, name in _given([entry.file_name for entry in entries]).items():
        if isinstance(name, str):
            file_names[ids.distinct[ids.codes[position]]] = name
    located = image_ids.locate([*ids.distinct, *file_names], file_names, images, source)
    kept: Sequence[int] = range(len(entries))
    if not all(map(located.images.__contains__, ids.distinct)):
        skip = stated.skip_unknown_images
        kept = image_ids.known_entries(ids.each(), located.images, source, where_in_file, skip_unknown=skip)
        entries = [entries[position] for position in kept]

    def where(row: int) -> str:
        return where_in_file(kept[row])

    scores = _scores([entry.score for entry in entries], where)
    boxes = coco_parts.boxes([entry.bbox for entry in entries], where)
    poses = _given([entry.keypoints for entry in entries])
    return Results(
        _found_images(ids, located.images),
        coco_parts.keys([entry.category_id for entry in entries], "category_id", where).each(),
        scores,
        RawBoxes(boxes, stated.box_format, stated.box_units, "xywh", source, where),
        names=class_names,
        shapes=_given([entry.segmentation for entry in entries]),
        keypoints={row: _keypoints(pose, where(row)) for row, pose in poses.items()},
        images_by_stem=None if located.by_stem is None else _found_images(ids, located.by_stem),
        listed_images=[located.images[image_id] for image_id in file_names if image_id in located.images],
    )


def from_plain(plain: PlainResults, source: str, images: Sequence[StoredImage], stated: Stated) -> Results | None:
    """What `read_coco` gives for the same file, or None if the dataset lacks any of its images."""
    ids = coco_parts.whole_keys(plain.image_ids)
    located = image_ids.locate(ids.distinct, {}, images, source)
    if not all(map(located.images.__contains__, ids.distinct)):
        return None

    def where(row: int) -> str:
        return f"{source}, entry {row + 1}"

    return Results(
        _found_images(ids, located.images),
        coco_parts.whole_keys(plain.category_ids).each(),
        plain.scores,
        RawBoxes(plain.boxes, stated.box_format, stated.box_units, "xywh", source, where),
        images_by_stem=None if located.by_stem is None else _found_images(ids, located.by_stem),
    )


def _found_images(ids: Keys, located: Mapping[str, int]) -> Ints:
    """The image of each entry that has one."""
    positions = np.array([located.get(image_id, -1) for image_id in ids.distinct], dtype=np.intp)[ids.codes]
    return positions[positions >= 0]


def _given(values: list[Any]) -> dict[int, Any]:
    """The values that are not empty, by position."""
    if not any(values):
        return {}
    return dict(itertools.compress(enumerate(values), values))


def _coco_results(document: Any, source: str) -> _CocoResults:
    if isinstance(document, list):
        return _CocoResults(_as_entries(document, source), {}, {})
    if not isinstance(document, dict):
        raise FairnessError(f"{source} is not a list of COCO results. Check the file.")
    if "image_id" in document:
        return _CocoResults(_as_entries([document], source), {}, {})  # JSON lines, with just one line
    # The ids of a whole COCO file mean nothing outside it, so its names are what is joined on.
    file_names = {}
    if "images" in document:
        listed_images = coco_parts.read_image_columns(document, source)
        file_names = dict(zip(listed_images.ids, listed_images.file_names, strict=True))
    class_names = coco_parts.read_categories(document, source) if "categories" in document else {}
    entries = _as_entries(coco_parts.entries(document, "annotations", source), source)
    return _CocoResults(entries, file_names, class_names)


def _as_entries(listed: list[Any], source: str) -> list[_Entry]:
    if listed and isinstance(listed[0], _Entry):
        return listed
    return [_Entry(*map(entry.get, _Entry.__struct_fields__)) for entry in coco_parts.objects(listed, source)]


def _scores(values: list[Any], where: Where) -> Floats:
    n_unscored = values.count(None)
    if n_unscored:
        raise FairnessError(
            f"{where(values.index(None))} has no score ({n_unscored:,} such entries). Matching goes by score: give "
            "each one."
        )
    return coco_parts.numbers(values, "score", where)


def _keypoints(listed: Any, where: str) -> list[float]:
    if not isinstance(listed, list) or len(listed) % 3:
        raise FairnessError(f"{where}: keypoints must be a flat list of x, y and visibility. Correct it.")
    return [coco_parts.number(value, "a keypoint", where) for value in listed]


def read_yolo(folder: Path, images: Sequence[StoredImage], targets: Collection[str], stated: Stated) -> Results:
    """A text file for each image, and perhaps a classes.txt.

    Args:
        targets: the ids of the images that the model is taken to have run on.
    """
    source = folder.name
    paths = [Path(path) for path in photos.walk(folder) if path.lower().endswith(".txt")]
    class_list = next((path for path in paths if path.name.lower() == "classes.txt"), None)
    paths = [path for path in paths if path != class_list]
    if not paths:
        raise FairnessError(f"{folder} holds no .txt files. Give the folder of YOLO's label files.")
    stems = [str(path.relative_to(folder).with_suffix("")).removeprefix("labels/") for path in paths]
    located = photos.ImageIndex([image.path for image in images]).locate(stems, source)
    kept = image_ids.known_entries(
        stems, located, source, lambda position: str(paths[position]), skip_unknown=stated.skip_unknown_images
    )
    _warn_of_images_without_file(images, set(located.values()), targets, source)

    detections = yolo_text.read_files([paths[position] for position in kept], source)
    image_of_file = _positions(stems, kept, located)
    return Results(
        image_of_file[[detection.file for detection in detections]],
        [str(detection.category) for detection in detections],
        np.array([detection.score for detection in detections]),
        _yolo_boxes(detections, source, stated),
        names=_yolo_class_names(class_list),
        from_yolo_text=True,
        shapes={entry: [detection.polygon] for entry, detection in enumerate(detections) if detection.polygon},
        keypoints={entry: detection.pose for entry, detection in enumerate(detections) if detection.pose},
        tracks={entry: detection.track for entry, detection in enumerate(detections) if detection.track},
        listed_images=image_of_file.tolist(),
    )


def _warn_of_images_without_file(
    images: Sequence[StoredImage], with_file: set[int], targets: Collection[str], source: str
) -> None:
    names = [
        Path(image.path).name
        for position, image in enumerate(images)
        if position not in with_file and image.id in targets
    ]
    if names:
        warn(
            f"{source} has no file for {counted(len(names), 'image')} ({listing(names)}). YOLO writes none "
            "when it finds nothing, so everyone there counts as missed. If it was not run on them, import onto a view."
        )


def _yolo_boxes(detections: list[yolo_text.Detection], source: str, stated: Stated) -> RawBoxes:
    numbers = np.reshape([detection.box or _NO_BOX for detection in detections], (-1, 4))
    places = [detection.place for detection in detections]
    in_pixels = (np.abs(numbers) > LARGEST_FRACTION).any(axis=1)
    if stated.box_units is None and in_pixels.any():
        place = places[np.argmax(in_pixels)]
        raise FairnessError(f"{place}: the box is not in fractions of the image. Pass box_units and box_format.")
    box_format = stated.box_format or "cxcywh"
    units = stated.box_units or "relative"
    return RawBoxes(numbers, box_format, units, None, source, places.__getitem__)


def _yolo_class_names(class_list: Path | None) -> dict[str, str]:
    if class_list is None:
        return {}
    names = [line.strip() for line in files.read_text(class_list).splitlines()]
    return {str(number): name for number, name in enumerate(names) if name}


def from_table(table: Table, raw: RawBoxes, images: Sequence[StoredImage], stated: Stated) -> Results:
    """A table with a row for each detection, whose boxes are `raw`."""
    image_column = table.require(*people_table.IMAGE_COLUMNS, fix="Name the column of image files 'filename'.")
    ids = table.ids(image_column).tolist()
    located = image_ids.locate(ids, {}, images, table.name)
    kept = image_ids.known_entries(
        ids, located.images, table.name, table.where, skip_unknown=stated.skip_unknown_images
    )
    score_column = table.require(*SCORE_COLUMNS, fix="Matching goes by score: give each detection one.")
    class_column = table.find(*CLASS_COLUMNS)
    if class_column is None:
        warn(f"{table.name} has no column named label or class, so every row is read as a person.")
        categories = [PERSON] * len(table)
    else:
        categories = [people_table.class_name(text) for text in table.ids(class_column)]
    return Results(
        _positions(ids, kept, located.images),
        [categories[row] for row in kept],
        table.numbers(score_column)[list(kept)],
        raw.take(np.array(kept, dtype=np.intp)),
        images_by_stem=_positions_by_stem(ids, kept, located),
    )


def _positions(ids: Sequence[str], kept: Sequence[int], located: Mapping[str, int]) -> Ints:
    """The image of each entry that is kept."""
    kept_ids = ids if len(kept) == len(ids) else [ids[entry] for entry in kept]
    return np.fromiter(map(located.__getitem__, kept_ids), np.intp, len(kept))


def _positions_by_stem(ids: Sequence[str], kept: Sequence[int], located: image_ids.Located) -> Ints | None:
    if located.by_stem is None:
        return None
    return _positions(ids, kept, located.by_stem)
