"""Reading label files with the loaders, and joining a table of attributes onto them."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import Label, StoredImage
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders import archives, coco, facet, facet_download, files, joins, people_table
from fiftyone_fairness.loaders.labelled_columns import LabelledColumns
from fiftyone_fairness.loaders.people_table import Layout
from fiftyone_fairness.loaders.reader import TableSource, read_table
from fiftyone_fairness.loaders.table import Table

PERSON_ID = "person_id"
_PERSON_ID_COLUMNS = (PERSON_ID, "annotation_id", "ann_id")
_FACET_COLUMNS = (b"class1", b"bounding_box", b"skin_tone_na")
_BESIDE_FACET_TABLE = (facet_download.BOXES_FILE, facet_download.MASKS_FILE)
_HEADER_BYTES = 4096


def read(
    labels: TableSource, folder: Path | None, layout: Layout, *, use_masks: bool, progress: Progress
) -> LabelledColumns:
    """COCO's JSON, FACET or a table. With a `folder` of photos, labels whose photo is missing are kept."""
    path = None if isinstance(labels, pd.DataFrame) else files.existing(labels)
    if path is not None and _is_coco(path):
        return coco.read_columns(
            folder,
            path,
            missing_images="keep",
            box_format=layout.box_format,
            box_units=layout.box_units,
            progress=progress,
            keep_masks=use_masks,
        )[0]
    if path is not None and layout.from_names is None and _is_facet(path):
        masks = "person" if use_masks else "none"
        sources = _facet_sources(path, folder)
        content = facet.read_facet(sources, masks=masks, unpack_dir=None, progress=progress, need_photos=bool(folder))
    elif folder is None:
        content = people_table.read_without_photos(labels, layout)
    else:
        content = people_table.read_people_table(folder, labels, layout, missing_images="keep", progress=progress)
    return LabelledColumns.of_photos(content)


def _is_coco(path: Path) -> bool:
    """JSON Lines are a table."""
    return path.is_file() and ".json" in [suffix.lower() for suffix in path.suffixes]


def _is_facet(path: Path) -> bool:
    """Whether it is FACET's folder, an archive of it, or its annotations.csv."""
    if path.is_dir() or archives.is_archive(path):
        return True
    try:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
    except OSError:
        return False  # the table reader says why
    return all(column in header for column in _FACET_COLUMNS)


def _facet_sources(path: Path, folder: Path | None) -> list[Path]:
    sources = [path]
    if path.is_file():
        beside = [path.parent / name for name in _BESIDE_FACET_TABLE]
        markers = [place / facet.SYNTHETIC_MARKER for place in path.parents[:2]]
        sources += [file for file in (*beside, *markers) if file.is_file()]
    return sources if folder is None else [*sources, folder]


def stored_images(truth: LabelledColumns) -> list[StoredImage]:
    """The images as the loaders join onto them, as yet without people."""
    widths, heights = np.nan_to_num(truth.sizes).astype(int).T.tolist()
    coco_ids = truth.image_fields.get("coco_id") or [None] * len(truth.paths)
    return list(map(StoredImage, truth.paths, truth.paths, widths, heights, coco_ids))


def add_people(
    images: Sequence[StoredImage], truth: LabelledColumns, positions: Iterable[int], key: str = PERSON_ID
) -> dict[joins.Target, int]:
    """Give these images their people, each with the field `key`, and return each one's row in the labels."""
    if not truth.has_boxes:
        return {}
    rows = np.flatnonzero(np.isin(truth.images, list(positions)))
    no_cells = [None] * len(truth.images)
    keys, crowds = truth.fields.get(key, no_cells), truth.fields.get("iscrowd", no_cells)
    row_of: dict[joins.Target, int] = {}
    for row, image, box in zip(rows.tolist(), truth.images[rows].tolist(), truth.boxes[rows].tolist(), strict=True):
        if not crowds[row] and not math.isnan(box[0]):
            people = images[image].people
            row_of[image, len(people)] = row
            people.append(Label(truth.classes[row], tuple(box), fields={key: keys[row]}))
    return row_of


def add_attributes(truth: LabelledColumns, source: TableSource, on: str | None, layout: Layout) -> None:
    """Join a table's columns onto the people or the images, as the function of this name does for a dataset."""
    table = read_table(source, [*filter(None, [on]), *_PERSON_ID_COLUMNS, *people_table.KNOWN_COLUMNS], layout.reading)
    key_column = _key_column(table, on, truth)
    person_key = _person_key(truth, key_column)
    images = stored_images(truth)
    if person_key is None:
        join = joins.by_file(table, key_column, images)
        table_rows = {image: row for (image, _), row in join.rows.items()}
        fields, n_cells = truth.image_fields, len(images)
    else:
        row_of = add_people(images, truth, range(len(images)), person_key)
        join = joins.by_person(table, key_column, images, person_key)
        table_rows = {row_of[person]: row for person, row in join.rows.items()}
        fields, n_cells = truth.fields, len(truth.images)

    for name, cells in joins.attribute_columns(table, key_column, layout).items():
        if name in fields:
            raise FairnessError(f"{table.name} has the column {name}, and so do the labels. Rename or delete one.")
        fields[name] = [None] * n_cells
        for position, row in table_rows.items():
            fields[name][position] = cells[row]


def _key_column(table: Table, on: str | None, truth: LabelledColumns) -> str:
    if on is not None:
        return table.require(on)
    usual_names = [*_PERSON_ID_COLUMNS, *people_table.IMAGE_COLUMNS] if truth.has_boxes else people_table.IMAGE_COLUMNS
    return table.require(*usual_names, fix="Pass on= with the column of person ids or file names.")


def _person_key(truth: LabelledColumns, column: str) -> str | None:
    """The people's field that a key column refers to, if any."""
    name = fold_name(column)
    if not truth.has_boxes or name in map(fold_name, people_table.IMAGE_COLUMNS):
        return None
    if name in map(fold_name, (*_PERSON_ID_COLUMNS, "id")):
        return PERSON_ID
    return next((field for field in truth.fields if fold_name(field) == name), None)
