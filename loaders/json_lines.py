"""JSON Lines as a table: an object on each line, as in Hugging Face's `metadata.jsonl`."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError

Record = dict[str, Any]

SUFFIXES = (".jsonl", ".ndjson")
_START = re.compile(r'\s*\{\s*"')
# Hugging Face keeps an image's boxes under this key, in COCO's order unless the dataset's author chose another.
_OBJECTS = "objects"
_BOX = ("x", "y", "width", "height")
_POINTER = "For COCO labels use load_coco, and for other formats import_dataset."


def recognises(name: str, text: str) -> bool:
    """Whether a file is named, or starts, as JSON Lines are."""
    return name.lower().endswith(SUFFIXES) or _START.match(text) is not None


def read_frame(text: str, source: str) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """The table, and each row's line. A line with a list of objects gives a row for each."""
    rows = []
    lines = []
    # `splitlines` would also cut at the separators of Unicode, which JSON allows within a text.
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), start=1):
        if not line.strip():
            continue
        where = f"{source}, line {number}"
        for row in _rows(_parse(line, where), where):
            rows.append(row)
            lines.append(number)
    names = dict.fromkeys(name for row in rows for name in row)
    limits.enforce("TABLE_CELLS", len(rows) * len(names), source, "cells")
    # As objects, long ids stay exact in a column that has gaps.
    columns = {name: pd.Series([row.get(name) for row in rows], dtype=object) for name in names}
    return pd.DataFrame(columns), np.array(lines, dtype=np.intp)


def _parse(line: str, where: str) -> Record:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else "too long a number, or nested too deeply"
        raise FairnessError(
            f"{where} is not a whole JSON object ({reason}). A table in JSON has one on each line. {_POINTER}"
        ) from error
    if not isinstance(record, dict):
        raise FairnessError(f"{where} is not a JSON object. Each line must be {{...}}.")
    return record


def _rows(record: Record, where: str) -> Iterator[Record]:
    objects = record.get(_OBJECTS)
    if isinstance(objects, dict):
        objects = _one_for_each_box(objects, where)
    if not (isinstance(objects, list) and all(isinstance(entry, dict) for entry in objects)):
        if _OBJECTS not in record or objects is not None:
            yield _flat(record, where)
        return
    of_image = _flat({name: value for name, value in record.items() if name != _OBJECTS}, where)
    for entry in objects:
        row = _of_object(entry, where)
        for name, value in of_image.items():
            # The image's id, width and height must not pass for the object's.
            is_taken = name in row or name == "id"
            row.setdefault(f"image_{name}" if is_taken else name, value)
        yield row


def _one_for_each_box(lists: Record, where: str) -> list[Record]:
    lengths = {len(values) if isinstance(values, list) else None for values in lists.values()}
    if None in lengths or len(lengths) > 1:
        raise FairnessError(f"{where}: each key of {_OBJECTS!r} must hold a list with one entry for each box.")
    return [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]


def _of_object(entry: Record, where: str) -> Record:
    row = dict(entry)
    row.pop("segmentation", None)
    if "categories" in row:
        row.setdefault("category", row.pop("categories"))
    if "bbox" in row:
        box = row.pop("bbox")
        if not isinstance(box, list) or len(box) != len(_BOX):
            raise FairnessError(f"{where}: each bbox must be four numbers, [x, y, width, height]. Correct it.")
        row |= dict(zip(_BOX, box, strict=True))
    return _flat(row, where)


def _flat(record: Record, where: str) -> Record:
    """The record with the keys of each nested object brought up, as in "person_age"."""
    flat: Record = {}
    for name, value in record.items():
        cells = {f"{name}_{key}": cell for key, cell in value.items()} if isinstance(value, dict) else {name: value}
        for column, cell in cells.items():
            items = cell if isinstance(cell, list) else [cell]
            if any(isinstance(item, list | dict) for item in items):
                raise FairnessError(
                    f"{where}: {name} holds nested lists or objects, so this is JSON, not a table. {_POINTER}"
                )
            if column in flat:
                raise FairnessError(f"{where}: two keys would both be the column {column!r}. Rename one.")
            flat[column] = cell
    return flat
