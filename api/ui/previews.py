"""What a file holds, shown before anything is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import attributes
from fiftyone_fairness.api.layouts import table_layout
from fiftyone_fairness.core.values import UNKNOWN, fold_name, is_number
from fiftyone_fairness.errors import FairnessError, collect_notes, listing
from fiftyone_fairness.loaders import coco_parts, files, people_table, photos, results
from fiftyone_fairness.loaders.coco_parts import Entry
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.loaders.pairs import PairTable
from fiftyone_fairness.loaders.reader import ReadOptions, read_table
from fiftyone_fairness.loaders.table import Table

_ROWS = 5
_MOST_FILES = 200
_ENTRIES_SEARCHED_FOR_KEYS = 1000
_MOST_GROUPS_COUNTED = 100
_MOST_GROUPS_NAMED = 12
_TOO_LONG_TO_SHOW = ("segmentation", "keypoints")
_NOT_GROUPS = ("id", "image_id", "bbox", "score", "file", "file_name", "line", "person_id")
_CLASS_KEYS = ("class", "category_id")


@dataclass(frozen=True)
class Preview:
    """The first rows as text, and for each attribute the count of each group."""

    n_rows: int
    columns: list[str]
    rows: list[list[str]]
    groups: dict[str, str]
    notes: list[str]

    @property
    def group_lines(self) -> list[str]:
        return [f"{name}: {text}" for name, text in self.groups.items()]

    def __str__(self) -> str:
        head = pd.DataFrame(self.rows, columns=self.columns).to_string(index=False, max_colwidth=24)
        return "\n".join([f"{self.n_rows:,} rows", head, "", *self.group_lines])


def of_table(images: PathLike, labels: PathLike | None = None, **options: Any) -> Preview:
    """What `load_table` would read."""
    layout = table_layout(**options)
    with collect_notes() as notes:
        people = people_table.read_people(files.existing(images), labels, layout)
        return _preview(people.table, {"class": people.labels, **people.attributes}, layout.bins, notes)


def of_attributes(table: PathLike, on: str | None = None, **options: Any) -> Preview:
    """What `add_attributes` would read."""
    layout = table_layout(**options)
    stated = [on] if on else []
    with collect_notes() as notes:
        rows = read_table(table, [*people_table.KNOWN_COLUMNS, *stated], layout.reading)
        key_columns = [rows.find(name) for name in (*stated, *people_table.IMAGE_COLUMNS, "person_id")]
        cells = layout.attributes.read(rows, [column for column in key_columns if column is not None])
        return _preview(rows, cells, layout.bins, notes)


def of_labels(source: PathLike, **reading: Any) -> Preview:
    """The entries of COCO labels or results, of a YOLO folder, or of a table of predictions."""
    path = files.existing(source)
    with collect_notes() as notes:
        if path.is_dir():
            return _of_yolo_folder(path, notes)
        if results.is_json(path):
            return _of_entries(_coco_entries(files.read_json(path), path.name), path.name, notes)
        rows = read_table(path, [*people_table.KNOWN_COLUMNS, *results.SCORE_COLUMNS], ReadOptions(**reading))
        class_column = rows.find(*results.CLASS_COLUMNS)
        cells = {} if class_column is None else {class_column: rows.text(class_column).tolist()}
        return _preview(rows, cells, {}, notes)


def of_pairs(pairs: PathLike) -> Preview:
    """What `load_pairs` and `evaluate_pairs` would read."""
    with collect_notes() as notes:
        pair_table = PairTable(pairs, (), ReadOptions())
        cells = {}
        for name in pair_table.attribute_names():
            sided = pair_table.attribute(name, ())
            if sided is not None:
                cells[f"{name}, first side"] = [sided.values[code] for code in sided.a.tolist()]
        return _preview(pair_table.table, cells, {}, notes)


def columns(table: PathLike, sheet: str | None, encoding: str | None = None) -> list[str]:
    """A table's columns, or none if it cannot be read."""
    try:
        return list(read_table(table, people_table.KNOWN_COLUMNS, ReadOptions(sheet=sheet, encoding=encoding)).columns)
    except FairnessError:
        return []


def key_column(names: Sequence[str]) -> str | None:
    """The column that a join would most likely be on."""
    for usual_name in (*people_table.ID_COLUMNS, *people_table.IMAGE_COLUMNS):
        for name in names:
            if fold_name(name) == fold_name(usual_name):
                return name
    return None


def _of_yolo_folder(folder: Path, notes: list[str]) -> Preview:
    paths = [Path(path) for path in photos.walk(folder) if path.lower().endswith(".txt")]
    entries = []
    for path in paths[:_MOST_FILES]:
        for line in files.read_text(path).splitlines():
            if line.strip():
                entries.append({"file": path.name, "class": line.split()[0], "line": line})
    if len(paths) > _MOST_FILES:
        notes.append(f"This shows the first {_MOST_FILES} of {len(paths):,} files.")
    return _of_entries(entries, folder.name, notes)


def _coco_entries(document: Any, source: str) -> list[Entry]:
    """The results or annotations, with each category's name in the place of its id where the file gives one."""
    if isinstance(document, list):
        return coco_parts.objects(document, source)
    entries = coco_parts.entries(document, "annotations", source)
    names = coco_parts.read_categories(document, source) if "categories" in document else {}
    named_entries = []
    for entry in entries:
        category = entry.get("category_id")
        named_entries.append({**entry, "category_id": names.get(coco_parts.key(category), category)})
    return named_entries


def _of_entries(entries: list[Entry], source: str, notes: list[str]) -> Preview:
    keys = dict.fromkeys(key for entry in entries[:_ENTRIES_SEARCHED_FOR_KEYS] for key in entry)
    shown = {}
    groupable = {}
    for key in keys:
        if key in _TOO_LONG_TO_SHOW:
            continue
        cells = [entry.get(key) for entry in entries]
        shown[key] = np.array([str(cell) for cell in cells[:_ROWS]], dtype=object)
        # COCO's area is a count of pixels, but an area in words is a place.
        is_pixel_area = key == "area" and all(cell is None or is_number(cell) for cell in cells)
        if key not in _NOT_GROUPS and not is_pixel_area:
            groupable[key] = cells
    return _preview(Table(source, shown, np.arange(len(entries))), groupable, {}, notes)


def _preview(
    table: Table, cells: Mapping[str, list[Any]], bins: Mapping[str, Sequence[float]], notes: list[str]
) -> Preview:
    """The preview of a table, of which only the first rows are read, and of its attributes' `cells`."""
    edges = {fold_name(name): bin_edges for name, bin_edges in bins.items()}
    groups = {name: _count_groups(name, values, edges.get(fold_name(name))) for name, values in cells.items()}
    return Preview(len(table), list(table.columns), _first_rows(table), groups, list(dict.fromkeys(notes)))


def _count_groups(name: str, cells: list[Any], edges: Sequence[float] | None) -> str:
    """Such as "curly (4), wavy (2), unknown (1)"."""
    try:
        attribute = attributes.build(name, cells, edges=edges, categorical=name in _CLASS_KEYS)
    except FairnessError:
        return "too many or nested values to group by"
    levels = list(attribute.values)
    if not attribute.known.all():
        levels.append(UNKNOWN)
    counts = [f"{level} ({int(attribute.having([level]).sum()):,})" for level in levels[:_MOST_GROUPS_COUNTED]]
    return listing(counts, _MOST_GROUPS_NAMED)


def _first_rows(table: Table) -> list[list[str]]:
    first_cells = {name: np.asarray(cells[:_ROWS], dtype=object) for name, cells in table.columns.items()}
    head = Table(table.name, first_cells, table.lines[:_ROWS])
    texts = [head.text(name) for name in head.columns]
    return [list(row) for row in zip(*texts, strict=True)]
