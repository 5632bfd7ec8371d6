"""A table of people with boxes, or of whole-image labels, beside a folder of photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import GROUND_TRUTH, PERSON, Label, LabelledPhotos, Photo
from fiftyone_fairness.errors import FairnessError, counted, listing, tell
from fiftyone_fairness.loaders import boxes, fields, photos
from fiftyone_fairness.loaders.attribute_columns import AttributeColumns
from fiftyone_fairness.loaders.reader import ReadOptions, TableSource, read_table
from fiftyone_fairness.loaders.table import Table

IMAGE_COLUMNS = (
    "filename", "file", "filepath", "image", "image_name", "image_file", "image_path", "path", "photo", "image_id",
)  # fmt: skip
LABEL_COLUMNS = ("label", "class", "class_name", "class1", "category")
ID_COLUMNS = ("person_id", "id")
SUBJECT_COLUMNS = ("subject_id", "subject", "identity")
KNOWN_COLUMNS = (*IMAGE_COLUMNS, *LABEL_COLUMNS, *ID_COLUMNS, *SUBJECT_COLUMNS, *boxes.COLUMN_NAMES)
_IMAGE_SIZE_COLUMNS = ("width", "height", "image_width", "image_height")


@dataclass(frozen=True)
class Layout:
    """What a table's columns mean. None is "find it by its usual names".

    Attributes:
        unlabelled: whether photos without a row load too, as pictures of nobody. Only for tables with boxes.
        from_names: makes the table from the images' names, for benchmarks that have no label file.
    """

    image: str | None = None
    box_columns: str | Sequence[str] | None = None
    box_format: str | None = None
    box_units: str | None = None
    label: str | None = None
    id: str | None = None
    subject: str | None = None
    attributes: AttributeColumns = field(default_factory=AttributeColumns)
    reading: ReadOptions = field(default_factory=ReadOptions)
    bins: dict[str, Sequence[float]] = field(default_factory=dict)
    unlabelled: bool = True
    from_names: Callable[[Path, Sequence[str]], Table] | None = None


@dataclass
class People:
    """The table's content, before it meets the images."""

    table: Table
    images: list[str]
    labels: list[str]
    boxes: boxes.RawBoxes | None
    keys: dict[str, list[Any]]
    attributes: dict[str, list[Any]]


def read_people(folder: Path, labels: TableSource | None, layout: Layout) -> People:
    if layout.from_names is not None:
        table = layout.from_names(folder, photos.list_images(folder))
    elif labels is None:
        raise FairnessError("Give `labels`: the table of people or labels.")
    else:
        stated = [layout.image, layout.label, layout.id, layout.subject, *(layout.attributes.plain or ())]
        table = read_table(labels, [*KNOWN_COLUMNS, *filter(None, stated)], layout.reading)

    def column(stated: str | None, usual: Sequence[str]) -> str | None:
        return table.find(*usual) if stated is None else table.require(stated)

    image = image_column(table, layout.image)
    raw_boxes, box_columns = boxes.from_table(table, layout.box_columns, layout.box_format, layout.box_units)
    label, person, subject = (
        column(layout.label, LABEL_COLUMNS),
        column(layout.id, ID_COLUMNS),
        column(layout.subject, SUBJECT_COLUMNS),
    )
    keys: dict[str, list[Any]] = {}
    if person is not None and person != image:
        keys["person_id"] = table.ids(person).tolist()
    if subject is not None:
        keys["subject_id"] = [text or None for text in table.ids(subject, required=False)]
    # A class that the user chose, such as gender, stays an attribute to group by.
    used = [image, *box_columns, person, subject, label if layout.label is None else None]
    used += [table.find(name) for name in _IMAGE_SIZE_COLUMNS] if box_columns else []
    found = layout.attributes.read(table, [name for name in used if name is not None])
    names = fields.storable_names(found, table.name)
    attributes = {names[name]: fields.one_type(cells) for name, cells in found.items()}
    return People(table, table.ids(image).tolist(), _classes(table, label, layout), raw_boxes, keys, attributes)


def image_column(table: Table, stated: str | None) -> str:
    if stated is not None:
        return table.require(stated)
    return table.require(*IMAGE_COLUMNS, fix="Pass image_column= with the one that names the image files.")


def read_people_table(
    folder: Path, labels: TableSource | None, layout: Layout, *, missing_images: str, progress: Progress
) -> LabelledPhotos:
    people = read_people(folder, labels, layout)
    table = people.table
    index = photos.ImageIndex(photos.list_images(folder))
    located = index.locate(people.images, table.name)
    paths = {name: index.paths[located[name]] if name in located else None for name in people.images}
    headers = photos.read_headers(paths, table.name, folder, missing_images, progress)

    found: dict[str, Photo] = {}
    homes: list[Photo | None] = []
    for name in people.images:
        path = paths[name] or str(folder / name)
        if path not in found and (name in headers or missing_images == "keep"):
            found[path] = Photo(path, headers.get(name, Header(0, 0)))
        homes.append(found.get(path))
    rows = [(row, photo) for row, photo in enumerate(homes) if photo is not None]
    if people.boxes is None:
        _label_images(people, rows)
    else:
        _label_people(people, people.boxes, rows)
        named = set(paths.values())
        others = {path: path for path in index.paths if path not in named and layout.unlabelled}
        for path, header in photos.read_headers(others, "The folder", folder, "keep", progress).items():
            found[path] = Photo(path, header, {GROUND_TRUTH: []})
    info = {"source": table.name, "bins": [[name, list(edges)] for name, edges in layout.bins.items()]}
    return LabelledPhotos(list(found.values()), sorted(set(people.labels) - {""}), info)


def _classes(table: Table, column: str | None, layout: Layout) -> list[str]:
    if column is None:
        return [PERSON] * len(table)
    cells = table.attribute(column, layout.attributes.unknown)
    if any(isinstance(cell, list) for cell in cells):
        raise FairnessError(
            f"{table.name}: {column} holds several classes in a cell. Give one, and a second as class2."
        )
    return ["" if cell is None else str(cell) for cell in cells]


def _own(people: People, row: int) -> dict[str, Any]:
    return {name: cells[row] for name, cells in (people.keys | people.attributes).items()}


def _label_images(people: People, rows: list[tuple[int, Photo]]) -> None:
    for row, photo in rows:
        if photo.labels:
            raise FairnessError(
                f"{people.table.where(row)}: {people.images[row]} has a second row, and the table has no boxes to tell "
                "its people apart. Keep one row an image, or pass box_columns."
            )
        photo.labels[GROUND_TRUTH] = Label(people.labels[row] or None)
        photo.fields = _own(people, row)


def _label_people(people: People, raw: boxes.RawBoxes, rows: list[tuple[int, Photo]]) -> None:
    table, kept = people.table, np.array([row for row, _ in rows], dtype=int)
    sizes = np.array([(photo.header.width or np.nan, photo.header.height or np.nan) for _, photo in rows])
    resolved = raw.take(kept).resolve(sizes.reshape(-1, 2))
    seen: dict[tuple[Any, ...], int] = {}
    for (row, photo), box in zip(rows, resolved.tolist(), strict=True):
        own = _own(people, row)
        first = seen.setdefault((photo.path, own.get("person_id"), *box), row)
        if first != row:
            raise FairnessError(
                f"{table.where(row)} repeats the image and box of row {table.lines[first]}. Delete one."
            )
        photo.add(GROUND_TRUTH, Label(people.labels[row] or None, tuple(box), fields=own))
    flat = table.lines[kept[resolved[:, 2] * resolved[:, 3] == 0]]
    if len(flat):
        tell(
            f"{table.name}: {counted(len(flat), 'box', 'boxes')} with no area can only count as missed: "
            f"row {listing(flat)}."
        )
