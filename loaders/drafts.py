"""Labels as a format's reader finds them, and the steps that make checked, labelled photos of them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import GROUND_TRUTH, Label, LabelledPhotos, Photo
from fiftyone_fairness.core.values import UNKNOWN_WORDS, clean, fold, plain, unify
from fiftyone_fairness.errors import FairnessError, counted, listing, no_such, warn
from fiftyone_fairness.loaders import boxes, coco_parts, fields, photos
from fiftyone_fairness.loaders.table import Table

SPLIT = "split"
_IDS = ("person_id", "subject_id")


@dataclass(frozen=True)
class Request:
    """What a format's reader is asked for.

    Attributes:
        labels: the file or the folder of the labels.
        images: the folder of the photos, if the user stated it.
        split: the only part that is wanted, if any. A reader may leave the labels of the others unread.
    """

    labels: Path
    images: Path | None = None
    progress: Progress = False
    split: str | None = None


@dataclass
class Shape:
    """One labelled object.

    Attributes:
        where: its place in the file, for messages.
        corners: left, top, right and bottom, or None if only the polygons say.
        polygons: the parts of its outline, each a flat list of x and y.
        degrees: how far the box is turned about its centre.
        keypoints: x, y and visibility for each point.
    """

    label: str
    where: str
    corners: Sequence[float] | None = None
    polygons: list[list[float]] = field(default_factory=list)
    degrees: float = 0
    keypoints: list[float] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass
class Draft:
    """One image's labels.

    Attributes:
        names: what its file may be called, the likeliest first.
        size: the width and height that the labels were drawn on, if the file says.
        split: the part of the dataset that it is in, such as "val".
    """

    names: list[str]
    shapes: list[Shape] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    size: tuple[int, int] | None = None
    split: str | None = None


@dataclass
class Drafts:
    """All that a reader found.

    Attributes:
        source: the labels' name, for messages.
        folder: where the photos are.
        relative: whether coordinates are fractions of the image, and not pixels.
        categories: the class names by number, in a format that numbers them.
        paths: the photos to choose from, if not all of the folder's.
    """

    source: str
    folder: Path
    drafts: list[Draft]
    relative: bool
    categories: dict[str, str] = field(default_factory=dict)
    paths: list[str] | None = None


def finish(read: Drafts, split: str | None, progress: Progress) -> LabelledPhotos:
    """Find the photos, check the labels against them, and give each attribute one type and spelling."""
    drafts = _of_split(read, split)
    pairs = _with_photos(read, drafts, progress)
    shapes = [(shape, photo) for draft, photo in pairs for shape in draft.shapes]
    _refuse_fractions_as_pixels(read, [shape for shape, _ in shapes])

    of_images = _typed([_image_attributes(draft) for draft, _ in pairs], read.source)
    for (_, photo), attributes in zip(pairs, of_images, strict=True):
        photo.fields = attributes
        # Labels of whole images alone make no field of boxes.
        if shapes:
            photo.labels[GROUND_TRUTH] = []
    labels = []
    of_shapes = _typed([shape.attributes for shape, _ in shapes], read.source)
    class_names = _class_names([shape for shape, _ in shapes], read.source)
    for (shape, photo), attributes in zip(shapes, of_shapes, strict=True):
        labels.append(_label(shape, class_names[shape.label], attributes, photo.header, read.relative))
        photo.add(GROUND_TRUTH, labels[-1])
    if not shapes and not any(set(attributes) - {SPLIT} for attributes in of_images):
        raise FairnessError(f"{read.source} has no labels for any of its images. Check the export.")
    _check_boxes([shape for shape, _ in shapes], labels, read.source)

    info: dict[str, Any] = {"source": read.source}
    if read.categories:
        info["categories"] = list(read.categories.items())
    classes = sorted({str(label.label) for label in labels})
    return LabelledPhotos([photo for _, photo in pairs], classes, info)


def _of_split(read: Drafts, split: str | None) -> list[Draft]:
    if not read.drafts:
        raise FairnessError(f"{read.source} lists no labelled images. Check the export.")
    splits = sorted({draft.split for draft in read.drafts if draft.split is not None})
    if split is not None:
        if split not in splits:
            raise no_such("split", split, splits)
        return [draft for draft in read.drafts if draft.split == split]
    if len(splits) > 1:
        warn(
            f"{read.source} has the splits {listing(splits)}, and all are loaded. A model looks better than it is on "
            "the photos that it was trained on, so pass split= to load only those that it has not seen."
        )
    return read.drafts


def _with_photos(read: Drafts, drafts: list[Draft], progress: Progress) -> list[tuple[Draft, Photo]]:
    """Each draft whose image can be read, with a photo that has no labels yet."""
    index = photos.ImageIndex(read.paths or photos.list_images(read.folder))
    paths = find_paths(index, [draft.names for draft in drafts], read.source)
    if not any(paths):
        raise FairnessError(
            f"{read.folder} has none of the images that {read.source} names, such as {drafts[0].names[0]}. "
            "Pass images= with the folder that holds them."
        )
    path_of_name: dict[str, str | None] = {}
    name_of_path: dict[str, str] = {}
    for draft, path in zip(drafts, paths, strict=True):
        if path in name_of_path or draft.names[0] in path_of_name:
            raise FairnessError(f"{read.source} labels the image {path or draft.names[0]} twice. Merge the two.")
        path_of_name[draft.names[0]] = path
        if path is not None:
            name_of_path[path] = draft.names[0]

    headers = photos.read_headers(path_of_name, read.source, read.folder, "skip", progress)
    pairs = []
    for draft, path in zip(drafts, paths, strict=True):
        header = headers.get(draft.names[0])
        if path is None or header is None:
            continue
        if draft.size is not None:
            _check_size(draft.size, Path(path).name, header, read)
        pairs.append((draft, Photo(path, header)))
    return pairs


def find_paths(index: photos.ImageIndex, names: list[list[str]], source: str) -> list[str | None]:
    """For each list of names, the file of the first one that the folder has."""
    paths: list[str | None] = [None] * len(names)
    for choice in range(max(map(len, names))):
        wanted = {row: choices[choice] for row, choices in enumerate(names) if not paths[row] and choice < len(choices)}
        located = photos.find_files(index, list(wanted.values()), source)
        for row, name in wanted.items():
            paths[row] = located[name]
    return paths


def _check_size(size: tuple[int, int], name: str, header: Header, read: Drafts) -> None:
    width, height = size
    # Fractions suit a scaled copy of the picture as well, but not one that is turned or cut.
    has_same_shape = abs(width * header.height - height * header.width) <= 0.01 * width * header.height
    if not (read.relative and has_same_shape):
        coco_parts.check_size(coco_parts.CocoImage(name, width, height), header, read.source)


def _image_attributes(draft: Draft) -> dict[str, Any]:
    if draft.split is None:
        return draft.attributes
    return {**draft.attributes, SPLIT: draft.split}


def _typed(rows: list[dict[str, Any]], source: str) -> list[dict[str, Any]]:
    """The attributes under the names and in the types that they are stored with. They are read as a table's are."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = {name: np.fromiter((_cell(row.get(name)) for row in rows), object, len(rows)) for name in names}
    table = Table(source, columns, np.arange(1, len(rows) + 1), decimal=".")
    typed_rows: list[dict[str, Any]] = [{} for _ in rows]
    for name, stored_name in fields.storable_names(names, source).items():
        if name in _IDS:
            cells = [text or None for text in table.ids(name, required=False)]
        else:
            cells = table.attribute(name)
        for typed_row, cell in zip(typed_rows, fields.one_type(cells), strict=True):
            if cell is not None:
                typed_row[stored_name] = cell
    return typed_rows


def _cell(value: Any) -> Any:
    """A value that a table can hold. What is nested more deeply than a list is kept as text."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        return json.dumps(value)
    return tuple(value) if isinstance(value, list) else plain(value)


def _refuse_fractions_as_pixels(read: Drafts, shapes: list[Shape]) -> None:
    corners = [abs(value) for shape in shapes for value in shape.corners or ()]
    if corners and not read.relative and max(corners) <= boxes.LARGEST_FRACTION:
        raise FairnessError(
            f"{shapes[0].where}: the boxes are fractions of the image, but this format has pixels. Export them again."
        )


def _class_names(shapes: list[Shape], source: str) -> dict[str, str]:
    """One name for all the spellings of a class, such as "person" and "Person "."""
    for shape in shapes:
        if not clean(shape.label):
            raise FairnessError(f"{shape.where} has no class. Give it one, or delete it.")
    # A class may well be called "unknown", which `unify` would take for none.
    counts = Counter(shape.label for shape in shapes)
    spellings = unify({name: count for name, count in counts.items() if fold(name) not in UNKNOWN_WORDS}, source)
    names = fields.one_type([spellings.get(name) or clean(name) for name in counts])
    return dict(zip(counts, names, strict=True))


def _label(shape: Shape, name: str, attributes: dict[str, Any], header: Header, relative: bool) -> Label:
    to_pixels = (header.width, header.height) if relative else (1, 1)
    box = None if shape.corners is None else _box(shape, shape.corners, header, relative)
    mask = None
    polygons = [(np.reshape(polygon, (-1, 2)) * to_pixels).ravel().tolist() for polygon in shape.polygons]
    runs = coco_parts.read_mask(polygons, header.width, header.height, shape.where)
    if runs is not None:
        box, mask = masks.from_runs(runs, box or _box_round(polygons, header), header.width, header.height)
    if box is None:
        raise FairnessError(f"{shape.where} has neither a box nor a polygon of three points. Correct it.")
    if shape.keypoints is not None:
        attributes["keypoints"] = (np.reshape(shape.keypoints, (-1, 3)) * (*to_pixels, 1.0)).ravel().tolist()
    return Label(name, box, mask=mask, fields=attributes)


def _box(shape: Shape, corners: Sequence[float], header: Header, relative: bool) -> masks.Box:
    left, top, right, bottom = corners
    if not all(abs(value) <= boxes.FAR_OFF_ANY_IMAGE for value in corners):
        raise FairnessError(f"{shape.where}: the box {list(corners)} is far off any image. Correct it.")
    if right < left or bottom < top:
        raise FairnessError(f"{shape.where}: the box with the corners {list(corners)} has a negative size. Correct it.")
    width, height = (1, 1) if relative else (header.width, header.height)
    box = (left / width, top / height, (right - left) / width, (bottom - top) / height)
    return boxes.enclosing(box, shape.degrees, header.width / header.height) if shape.degrees else box


def _box_round(polygons: list[list[float]], header: Header) -> masks.Box:
    points = np.concatenate(polygons).reshape(-1, 2) / (header.width, header.height)
    left, top = points.min(axis=0).tolist()
    width, height = np.ptp(points, axis=0).tolist()
    return left, top, width, height


def _check_boxes(shapes: list[Shape], labels: list[Label], source: str) -> None:
    relative_boxes = np.array([label.box for label in labels], dtype=float).reshape(-1, 4)
    outside = np.flatnonzero((relative_boxes[:, :2] >= 1).any(axis=1))
    if len(outside) >= max(3, 0.2 * len(labels)):
        raise FairnessError(
            f"{shapes[outside[0]].where}: {len(outside):,} of {len(labels):,} boxes lie wholly outside their image, so "
            "they were drawn on pictures of another size. Use the pictures that were labelled."
        )
    without_area = np.flatnonzero(relative_boxes[:, 2] * relative_boxes[:, 3] == 0)
    unfindable = [shapes[row].where for row in np.union1d(outside, without_area)]
    if unfindable:
        warn(
            f"{counted(len(unfindable), 'box', 'boxes')} with no area in the image can only count as missed: "
            f"{listing(unfindable, 3)}."
        )
    rotated = [shape.where for shape in shapes if shape.degrees]
    if rotated:
        warn(
            f"{source}: each rotated box is replaced by the upright box that encloses it, as a detector would draw "
            f"it: {listing(rotated, 3)}."
        )
