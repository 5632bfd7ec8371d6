"""A table of people with boxes, or of whole-image labels, beside a folder of photos."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.boxes import Floats
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import GROUND_TRUTH, PERSON, Label, LabelledPhotos, Photo
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import boxes, fields, files, formats, numbers, photos
from fiftyone_fairness.loaders.attribute_columns import AttributeColumns
from fiftyone_fairness.loaders.box_columns import BOX_COLUMNS
from fiftyone_fairness.loaders.reader import ReadOptions, TableSource, read_table
from fiftyone_fairness.loaders.table import Table

IMAGE_COLUMNS = (
    "filename", "file", "filepath", "image", "image_name", "image_file", "image_path", "path", "photo", "image_id",
)  # fmt: skip
LABEL_COLUMNS = ("label", "class", "class_name", "class1", "category", "label_name")
ID_COLUMNS = ("person_id", "id")
SUBJECT_COLUMNS = ("subject_id", "subject", "identity")
KNOWN_COLUMNS = (*IMAGE_COLUMNS, *LABEL_COLUMNS, *ID_COLUMNS, *SUBJECT_COLUMNS, *BOX_COLUMNS)

# Open Images names its classes by their Freebase ids. These are the ones that mean a person.
_OPEN_IMAGES_PEOPLE = {
    "/m/01g317": PERSON,
    "/m/04yx4": "man",
    "/m/03bt1vf": "woman",
    "/m/01bl7v": "boy",
    "/m/05r655": "girl",
}


@dataclass(frozen=True)
class Layout:
    """What a table's columns mean. None is "find it by its usual names".

    Attributes:
        unlabelled: whether photos without a row load too, as pictures of nobody. Only for tables with boxes.
        from_names: makes the table from the images' names, for benchmarks that have no label file.
        rewrite: puts a benchmark's own way of writing cells into the usual one.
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
    rewrite: Callable[[Table], Table] | None = None


@dataclass
class People:
    """The table's content, before it meets the images. Each list has a cell per row.

    Attributes:
        labels: the class; "" if it is unknown.
        keys: `person_id` and `subject_id`, where the table has them.
    """

    table: Table
    images: list[str]
    labels: list[str]
    boxes: boxes.RawBoxes | None
    keys: dict[str, list[Any]]
    attributes: dict[str, list[Any]]


class _RowOnPhoto(NamedTuple):
    row: int
    photo: Photo


def read_people(folder: Path, labels: TableSource | None, layout: Layout) -> People:
    """Read the table, and sort its columns into images, boxes, classes, ids and attributes."""
    table = _read_table(folder, labels, layout)
    image = image_column(table, layout.image)
    raw_boxes, columns_of_box = boxes.from_table(table, layout.box_columns, layout.box_format, layout.box_units)
    label = _optional_column(table, layout.label, LABEL_COLUMNS)
    person = _optional_column(table, layout.id, ID_COLUMNS)
    subject = _optional_column(table, layout.subject, SUBJECT_COLUMNS)

    keys: dict[str, list[Any]] = {}
    if person is not None and person != image:
        keys["person_id"] = table.ids(person).tolist()
    if subject is not None:
        keys["subject_id"] = [text or None for text in table.ids(subject, required=False)]

    used = [image, *columns_of_box, person, subject]
    # A class that the user chose, such as gender, stays an attribute to group by.
    if layout.label is None:
        used.append(label)
    if columns_of_box:
        used += _size_columns(table)
    columns = layout.attributes.read(table, [name for name in used if name is not None])
    # An id column that is also asked for as an attribute is the same field, not a rival to it.
    taken = [name for name, column in (("person_id", person), ("subject_id", subject)) if column not in (None, name)]
    stored_names = fields.storable_names(columns, table.name, taken)
    attributes = {stored_names[name]: fields.one_type(cells) for name, cells in columns.items()}
    return People(table, table.ids(image).tolist(), _classes(table, label, layout), raw_boxes, keys, attributes)


def image_column(table: Table, stated: str | None) -> str:
    if stated is not None:
        return table.require(stated)
    return table.require(*IMAGE_COLUMNS, fix="Pass image_column= with the one that names the image files.")


def class_name(text: str) -> str:
    """A class as it is written, unless that is Open Images' id for a kind of person."""
    return _OPEN_IMAGES_PEOPLE.get(text, text)


def read_people_table(
    folder: Path, labels: TableSource | None, layout: Layout, *, missing_images: str, progress: Progress
) -> LabelledPhotos:
    people = read_people(folder, labels, layout)
    source = people.table.name
    index = photos.ImageIndex(photos.list_images(folder))
    paths = photos.find_files(index, people.images, source)
    headers = photos.read_headers(paths, source, folder, missing_images, progress)

    # Two spellings of a name may lead to one file, so the photos go by path.
    photo_of_path: dict[str, Photo] = {}
    rows = []
    for row, name in enumerate(people.images):
        if name not in headers and missing_images != "keep":
            continue
        path = paths[name] or str(folder / name)
        if path not in photo_of_path:
            photo_of_path[path] = Photo(path, headers.get(name, Header(0, 0)))
        rows.append(_RowOnPhoto(row, photo_of_path[path]))

    content = _labelled(people, rows, layout)
    if people.boxes is not None and layout.unlabelled:
        content.photos += _photos_of_nobody(index.paths, set(paths.values()), folder, progress)
    return content


def read_without_photos(labels: TableSource, layout: Layout) -> LabelledPhotos:
    """The images are those that the table names, with the sizes that it gives."""
    if layout.from_names is not None:
        raise FairnessError("This preset reads its labels from the photos' names. Pass images= with their folder.")
    people = read_people(Path(), labels, layout)
    photo_of_name: dict[str, Photo] = {}
    rows = []
    for row, (name, size) in enumerate(zip(people.images, _listed_sizes(people), strict=True)):
        photo = photo_of_name.setdefault(name, Photo(name, Header(size[0], size[1])))
        if [photo.header.width, photo.header.height] != size:
            raise FairnessError(
                f"{people.table.where(row)}: {name} is {size[0]} x {size[1]} here, and {photo.header.width} x "
                f"{photo.header.height} on an earlier row. Correct it, or pass images= with the folder of the photos."
            )
        rows.append(_RowOnPhoto(row, photo))
    return _labelled(people, rows, layout)


def _listed_sizes(people: People) -> list[list[int]]:
    """The width and height of each row's image, or 0 where they are not given and the labels can do without."""
    table, raw_boxes = people.table, people.boxes
    sizes = None if raw_boxes is None else _image_sizes(table, raw_boxes)
    if sizes is None:
        if raw_boxes is not None and not raw_boxes.relative:
            raise FairnessError(
                f"{table.name} has boxes in pixels, but not the images' sizes. Add the columns image_width and "
                "image_height, or pass images= with the folder of the photos."
            )
        return [[0, 0]] * len(table)
    most_pixels = limits.limit("IMAGE_PIXELS")
    impossible = np.flatnonzero((sizes < 1).any(axis=1) | (sizes.clip(1, most_pixels + 1).prod(axis=1) > most_pixels))
    if len(impossible):
        width, height = sizes[impossible[0]]
        raise FairnessError(f"{table.where(impossible[0])}: the image's size is {width:g} x {height:g}. Correct it.")
    return sizes.astype(int).tolist()


def _image_sizes(table: Table, raw_boxes: boxes.RawBoxes) -> Floats | None:
    columns = [column for column in _size_columns(table) if column is not None]
    stated = [table.find("image_width"), table.find("image_height")]
    if columns[:2] == stated:
        return np.column_stack([table.numbers(column) for column in columns[:2]])
    if columns != [table.find("width"), table.find("height")]:
        return None
    # Plain "width" and "height" are the image's, unless they are part of the box or repeat its size.
    sizes = np.column_stack([table.numbers(column) for column in columns])
    corners, ends = raw_boxes.numbers[:, :2], raw_boxes.numbers[:, 2:]
    is_of_boxes = np.array_equal(sizes, ends) or np.allclose(sizes, ends - corners, atol=1)
    return None if is_of_boxes else sizes


def _labelled(people: People, rows: list[_RowOnPhoto], layout: Layout) -> LabelledPhotos:
    """Put each row's label on its photo."""
    if people.boxes is None:
        _label_images(people, rows)
    else:
        _label_people(people, people.boxes, rows)
    loaded = list({photo.path: photo for _, photo in rows}.values())
    info = {"source": people.table.name, "bins": [[name, list(edges)] for name, edges in layout.bins.items()]}
    return LabelledPhotos(loaded, sorted(set(people.labels) - {""}), info)


def _read_table(folder: Path, labels: TableSource | None, layout: Layout) -> Table:
    if layout.from_names is not None:
        return layout.from_names(folder, photos.list_images(folder))
    if labels is None:
        raise FairnessError("Give `labels`: the table of people or labels.")
    if not isinstance(labels, pd.DataFrame):
        formats.refuse_as_table(files.existing(labels))
    stated = [layout.image, layout.label, layout.id, layout.subject, *(layout.attributes.plain or ())]
    table = read_table(labels, [*KNOWN_COLUMNS, *filter(None, stated)], layout.reading)
    return table if layout.rewrite is None else layout.rewrite(table)


def _optional_column(table: Table, stated: str | None, usual_names: Sequence[str]) -> str | None:
    if stated is not None:
        return table.require(stated)
    return table.find(*usual_names)


def _size_columns(table: Table) -> list[str | None]:
    """The columns that give the size of the image or the box, which the loader measures for itself."""
    columns = [table.find("image_width"), table.find("image_height")]
    width, height = table.find("width"), table.find("height")
    # Alone, or in words such as "tall", a height is about the person.
    if width is not None and height is not None:
        texts = {*table.text(width), *table.text(height)} - {""}
        if all(map(numbers.could_be_number, texts)):
            columns += [width, height]
    return columns


def _classes(table: Table, column: str | None, layout: Layout) -> list[str]:
    if column is None:
        return [PERSON] * len(table)
    cells = table.attribute(column, layout.attributes.unknown)
    if any(isinstance(cell, list) for cell in cells):
        raise FairnessError(
            f"{table.name}: {column} holds several classes in a cell. Give one, and a second as class2."
        )
    return ["" if cell is None else class_name(str(cell)) for cell in cells]


def _fields_of_row(people: People, row: int) -> dict[str, Any]:
    return {name: cells[row] for name, cells in (people.keys | people.attributes).items()}


def _label_images(people: People, rows: list[_RowOnPhoto]) -> None:
    for row, photo in rows:
        if photo.labels:
            raise FairnessError(
                f"{people.table.where(row)}: {people.images[row]} has a second row, and the table has no boxes to tell "
                "its people apart. Keep one row an image, or pass box_columns."
            )
        photo.labels[GROUND_TRUTH] = Label(people.labels[row] or None)
        photo.fields = _fields_of_row(people, row)


def _label_people(people: People, raw_boxes: boxes.RawBoxes, rows: list[_RowOnPhoto]) -> None:
    table = people.table
    kept = np.array([row for row, _ in rows], dtype=int)
    sizes = np.array([(photo.header.width or np.nan, photo.header.height or np.nan) for _, photo in rows])
    relative_boxes = raw_boxes.take(kept).resolve(sizes.reshape(-1, 2))

    first_rows: dict[tuple[Any, ...], int] = {}
    for (row, photo), box in zip(rows, relative_boxes.tolist(), strict=True):
        person_fields = _fields_of_row(people, row)
        first_row = first_rows.setdefault((photo.path, person_fields.get("person_id"), *box), row)
        if first_row != row:
            raise FairnessError(
                f"{table.where(row)} repeats the image and box of row {table.lines[first_row]}. Delete one."
            )
        photo.add(GROUND_TRUTH, Label(people.labels[row] or None, tuple(box), fields=person_fields))

    without_area = kept[relative_boxes[:, 2] * relative_boxes[:, 3] == 0]
    if len(without_area):
        warn(
            f"{table.name}: {counted(len(without_area), 'box', 'boxes')} with no area can only count as missed: "
            f"row {listing(table.lines[without_area])}."
        )


def _photos_of_nobody(
    all_paths: Sequence[str], named_paths: Collection[str | None], folder: Path, progress: Progress
) -> list[Photo]:
    """The folder's photos that no row names."""
    others = {path: path for path in all_paths if path not in named_paths}
    headers = photos.read_headers(others, "The folder", folder, "keep", progress)
    return [Photo(path, header, {GROUND_TRUTH: []}) for path, header in headers.items()]
