"""A plan's spreadsheet: writing it for those who label, and reading their answers."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis.outcomes import CONCEPT
from fiftyone_fairness.analysis.plans.drawing import Draw
from fiftyone_fairness.analysis.plans.labelled import Answers
from fiftyone_fairness.core import output_files
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, counted, listing, shorten, warn
from fiftyone_fairness.loaders.reader import TableSource, read_table
from fiftyone_fairness.loaders.table import Table
from fiftyone_fairness.reports import spreadsheet

ID, CROP = "id", "crop"
CANNOT_TELL = "cannot tell"
_WORDS_FOR_CANNOT_TELL = (CANNOT_TELL, "can't tell", "can\u2019t tell", "cant tell", "cannot_tell", "unsure")
# A workbook measures a row's height in points, and a column's width in characters.
_POINTS_PER_PIXEL, _PIXELS_PER_CHARACTER = 0.75, 7
_TEXT_WIDTH = 28

Choices = Mapping[str, Sequence[Any]]
"""The values to offer for each attribute. With none, any answer can be typed."""


def check_names(names: Sequence[str]) -> None:
    if not names:
        raise FairnessError('Name the attributes to label, such as ["age_group"].')
    folded = [fold_name(name) for name in names]
    for name, spelling in zip(names, folded, strict=True):
        if spelling in ("", ID, CROP, CONCEPT) or folded.count(spelling) > 1 or not name.isprintable():
            raise FairnessError(f"{shorten(repr(name))} cannot be an attribute to label. Give it a name of its own.")


def check_target(path: object) -> Path:
    file = output_files.target(path)
    if file.suffix.lower() not in (".xlsx", ".csv"):
        raise FairnessError(f"{file.name} does not say which format to write. End it in .xlsx or .csv.")
    if file.exists():
        raise FairnessError(f"{file} exists, and may hold answers. Choose another name, or delete it first.")
    return file


def write(file: Path, ids: Sequence[str], choices: Choices, crops: Mapping[str, bytes]) -> Path:
    if file.suffix.lower() == ".xlsx":
        return output_files.write_bytes(file, _workbook(ids, choices, crops))
    columns: dict[str, Any] = {ID: ids}
    if crops:
        # The ids of a dataset are hexadecimal, so they are safe as the names of files.
        names = {row_id: f"{file.stem}_crops/{row_id}.jpg" for row_id in crops}
        for row_id, jpeg in crops.items():
            output_files.write_bytes(file.parent / names[row_id], jpeg)
        columns[CROP] = [names.get(row_id, "") for row_id in ids]
    return output_files.write_text(file, spreadsheet.render(pd.DataFrame(columns | dict.fromkeys(choices, ""))))


def read(source: TableSource, names: Sequence[str] | None, draw: Draw, known_ids: Sequence[str]) -> Answers:
    """The answers of the people that the plan asks for. `known_ids` are others whom the audit has heard of."""
    table = read_table(source, [ID, *(names or ())])
    id_column = table.require(ID, fix="Keep the sheet's column of ids.")
    if names is None:
        names = [column for column in table.columns if column != id_column and fold_name(column) != CROP]
    check_names(names)
    ids = _known_ids(table, id_column, {*draw.ids.tolist(), *known_ids})

    # Rows go before the columns are read, so that those outside the plan have no say in how values are spelled.
    is_asked = np.isin(ids, draw.ids[: draw.budget])
    asked = table.take(np.flatnonzero(is_asked))
    answers = {}
    is_filled = np.zeros(len(table), dtype=bool)
    for name in names:
        column = table.require(name)
        filled = table.text(column) != ""
        cells = asked.attribute(column, _WORDS_FOR_CANNOT_TELL) if is_asked.any() else []
        rows = zip(ids[is_asked].tolist(), cells, filled[is_asked], strict=True)
        answers[name] = {row_id: cell for row_id, cell, has_answer in rows if has_answer}
        is_filled |= filled

    unasked = is_filled & ~is_asked
    if unasked.any():
        warn(
            f"{table.name}: the plan did not ask for {counted(int(unasked.sum()), 'row')}, whose answers cannot be "
            f"weighted and are not used: row {listing(table.lines[unasked], 3)}."
        )
    return answers


def _known_ids(table: Table, column: str, known: set[str]) -> np.ndarray:
    ids = []
    for row, text in enumerate(table.unique_ids(column).tolist()):
        # An id that looks like a formula is written after an apostrophe.
        row_id = text if text in known else text.removeprefix("'")
        if row_id not in known:
            raise FairnessError(
                f"{table.where(row)}: the audit has nobody with the id {shorten(repr(text))}. Use the ids as the plan "
                "gave them, and the plan of the audit that the sheet was made for."
            )
        ids.append(row_id)
    return np.array(ids, dtype=str)


def _workbook(ids: Sequence[str], choices: Choices, crops: Mapping[str, bytes]) -> bytes:
    # openpyxl takes long to import, and most calls never need it.
    from openpyxl import Workbook
    from openpyxl.drawing.image import Image
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Answers"
    sheet.freeze_panes = "A2"
    header = [ID, CROP, *choices] if crops else [ID, *choices]
    for column, name in enumerate(header, start=1):
        _as_text(sheet.cell(1, column), name)
        sheet.column_dimensions[get_column_letter(column)].width = _TEXT_WIDTH

    widest = 0
    for row, row_id in enumerate(ids, start=2):
        _as_text(sheet.cell(row, 1), row_id)
        if row_id in crops:
            picture = Image(io.BytesIO(crops[row_id]))
            sheet.add_image(picture, f"B{row}")
            sheet.row_dimensions[row].height = (picture.height + 4) * _POINTS_PER_PIXEL
            widest = max(widest, picture.width)
    if crops:
        sheet.column_dimensions["B"].width = widest / _PIXELS_PER_CHARACTER + 1

    for name, values in choices.items():
        letter = get_column_letter(header.index(name) + 1)
        rule = DataValidation(showInputMessage=True, prompt=f'Write "{CANNOT_TELL}" rather than guess or skip.')
        if values:
            rule.type = "list"
            rule.formula1 = _listed(name, [*values, CANNOT_TELL])
        rule.add(f"{letter}2:{letter}{len(ids) + 1}")
        sheet.add_data_validation(rule)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _as_text(cell: Any, text: str) -> None:
    """Text that a spreadsheet neither runs as a formula nor rounds as a number."""
    cell.value = text
    cell.data_type = "s"
    cell.number_format = "@"


def _listed(name: str, values: Sequence[Any]) -> str:
    """A dropdown's values as a workbook holds them: one text of at most 255 characters, split at commas."""
    texts = [str(value) for value in values]
    joined = ",".join(texts)
    unfit = [text for text in texts if "," in text or '"' in text or not text.isprintable() or text[:1] in "=+-@"]
    if unfit or len(joined) > 255:
        raise FairnessError(
            f"The values of {name} do not fit in a dropdown, which takes 255 characters and no commas, quotes or "
            "formulas. Shorten them, or name the attribute without its values."
        )
    return f'"{joined}"'
