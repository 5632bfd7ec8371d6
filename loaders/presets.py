"""Public benchmarks, each a declaration for the table loader."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core.values import clean
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders.attribute_columns import AttributeColumns
from fiftyone_fairness.loaders.cells import split
from fiftyone_fairness.loaders.people_table import Layout
from fiftyone_fairness.loaders.reader import ReadOptions
from fiftyone_fairness.loaders.table import Table

_UTK_NAME = re.compile(r"(\d{1,3})_([01])_(?:([0-4])?_)?\d{15,17} ?\.")
_UTK_GENDERS = {"0": "male", "1": "female"}
_UTK_RACES = {"0": "White", "1": "Black", "2": "Asian", "3": "Indian", "4": "Others"}

_FHIBE_ATTRIBUTES = (
    "age", "pronoun", "ancestry", "natural_skin_color", "apparent_skin_color", "hairstyle", "natural_hair_type",
    "apparent_hair_type", "natural_hair_color", "apparent_hair_color", "facial_hairstyle", "apparent_facial_haircolor",
    "apparent_left_eye_color", "apparent_right_eye_color", "facial_marks", "action_body_pose",
    "action_subject_object_interaction", "action_subject_subject_interaction", "head_pose", "camera_distance",
    "camera_position", "lighting", "scene", "weather",
)  # fmt: skip
_FHIBE_NUMBERED = re.compile(r"""[\s\['"]*\d{1,3}\.\s""")
_FHIBE_OPTION = re.compile(r"(?P<number>\d{1,3})\. (?P<text>.+)")


def _utkface_table(folder: Path, paths: Sequence[str]) -> Table:
    """UTKFace's labels are its file names: age_gender_race_timestamp. A few lack the race."""
    rows = []
    misnamed = []
    for path in paths:
        name = Path(path).name
        match = _UTK_NAME.match(name)
        if match is None:
            misnamed.append(name)
        else:
            age, gender, race = match.groups()
            rows.append((path, age, _UTK_GENDERS[gender], _UTK_RACES.get(race, "")))
    if not rows:
        raise FairnessError(f"No image in {folder} is named like 34_1_2_20170101120000000.jpg. Give UTKFace's folder.")
    if misnamed:
        warn(f"{counted(len(misnamed), 'image')} not named age_gender_race_timestamp left out: {listing(misnamed)}.")
    columns = dict(zip(("filename", "age", "gender", "race"), np.array(rows, dtype=object).T, strict=True))
    return Table("UTKFace's file names", columns, np.arange(1, len(rows) + 1))


def _fhibe_table(table: Table) -> Table:
    """FHIBE writes each answer after its number on the form, as in "['0. Africa']". The numbers are dropped."""
    columns = dict(table.columns)
    for name, cells in table.columns.items():
        if any(isinstance(cell, str) and _FHIBE_NUMBERED.match(cell) for cell in cells):
            columns[name] = np.fromiter(map(_fhibe_cell, cells), object, len(cells))
    return replace(table, columns=columns)


def _fhibe_cell(cell: Any) -> tuple[Any, ...]:
    answers = []
    for answer in split(clean(cell) if isinstance(cell, str) else cell, None):
        option = _FHIBE_OPTION.fullmatch(str(answer).strip())
        if option is None:
            answers.append(answer)
        elif option["text"].startswith("["):
            # A skin colour is "2. [164, 131, 103]", and only its number says where it lies on the scale.
            answers.append(int(option["number"]))
        else:
            answers.append(option["text"])
    return tuple(answers)


PRESETS = {
    "miap": Layout(
        image="ImageID",
        box_columns=("XMin", "YMin", "XMax", "YMax"),
        box_units="relative",
        attributes=AttributeColumns(
            (
                "GenderPresentation",
                "AgePresentation",
                "IsOccluded",
                "IsTruncated",
                "IsGroupOf",
                "IsDepictionOf",
                "IsInsideOf",
            ),
            unknown=("-1",),
        ),
        unlabelled=False,
    ),
    "fairface": Layout(attributes=AttributeColumns(("age", "gender", "race"))),
    "celeba": Layout(
        image="image_id",
        attributes=AttributeColumns(signs=True),
        reading=ReadOptions(unnamed_first="image_id", expected=("5_o_Clock_Shadow", "Male", "Smiling", "Young")),
    ),
    "utkface": Layout(from_names=_utkface_table, bins={"age": (3, 10, 20, 30, 40, 50, 60, 70)}),
    "fhibe": Layout(
        image="filepath",
        box_format="xywh",
        box_units="pixels",
        attributes=AttributeColumns(only=_FHIBE_ATTRIBUTES),
        bins={"age": (30, 40, 50, 60)},
        unlabelled=False,
        rewrite=_fhibe_table,
    ),
}
