"""Joining a table's rows onto the samples or people of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fiftyone_fairness.core.records import StoredImage
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import fields, people_table, photos
from fiftyone_fairness.loaders.table import Table

Target = tuple[int, int | None]
"""The position of an image, and that of a person in it or None for the image itself."""


@dataclass(frozen=True)
class Join:
    """Which row belongs to which target.

    Attributes:
        rows: by (image, person) position; the person is None in a join by file name.
        unmatched_rows: the keys of rows that matched nothing.
        unmatched_targets: how many samples or people got no row.
    """

    rows: dict[Target, int]
    unmatched_rows: list[str]
    unmatched_targets: int


class _TargetKind(NamedTuple):
    """How messages speak of what is joined onto."""

    one: str
    many: str
    fix_for_two_rows: str


_IMAGES = _TargetKind("image", "images", "Keep one row for each image, or join on person_id.")
_PEOPLE = _TargetKind("person", "people", "Keep one row for each person.")


def by_file(table: Table, column: str, images: Sequence[StoredImage]) -> Join:
    """Join each row onto the image that its cell in `column` names."""
    keys = table.ids(column).tolist()
    located = photos.ImageIndex([image.path for image in images]).locate(keys, table.name)
    targets: dict[str, list[Target]] = {name: [(position, None)] for name, position in located.items()}
    return _join(table, column, keys, targets, len(images), _IMAGES)


def by_person(table: Table, column: str, images: Sequence[StoredImage], field: str) -> Join:
    """Join each row onto everyone whose `field` equals its cell in `column`."""
    keys = table.ids(column).tolist()
    targets: dict[str, list[Target]] = {}
    for image_position, image in enumerate(images):
        for person_position, person in enumerate(image.people):
            value = person.fields.get(field)
            if value is not None:
                targets.setdefault(str(value), []).append((image_position, person_position))
    if field == "person_id":
        _warn_of_shared_ids(targets)
    n_people = sum(len(image.people) for image in images)
    return _join(table, column, keys, targets, n_people, _PEOPLE)


def attribute_columns(rows: Table, key_column: str, layout: people_table.Layout) -> dict[str, list[Any]]:
    """The cells of each attribute, under the name and in the type that they are stored with."""
    subject_column = rows.find(*people_table.SUBJECT_COLUMNS)
    keys = [key_column, rows.find(*people_table.IMAGE_COLUMNS), rows.find("person_id"), subject_column]
    columns = layout.attributes.read(rows, [name for name in keys if name is not None])
    if subject_column is not None and subject_column != key_column:
        columns["subject_id"] = [text or None for text in rows.ids(subject_column, required=False)]
    if not columns:
        raise FairnessError(f"{rows.name} has no column besides its keys, so there is nothing to add.")
    stored_names = fields.storable_names(columns, rows.name)
    return {stored_names[name]: fields.one_type(cells) for name, cells in columns.items()}


def _warn_of_shared_ids(targets: dict[str, list[Target]]) -> None:
    for person_id, people in targets.items():
        if len({image for image, _ in people}) > 1:
            warn(f"person_id {person_id} is in several images. Each id's row goes to everyone who has that id.")
            return


def _join(
    table: Table, column: str, keys: list[str], targets: dict[str, list[Target]], n_targets: int, kind: _TargetKind
) -> Join:
    rows: dict[Target, int] = {}
    for row, key in enumerate(keys):
        for target in targets.get(key, ()):
            first_row = rows.setdefault(target, row)
            if first_row != row and _rows_differ(table, first_row, row):
                raise FairnessError(
                    f"{table.where(row)}: {column} {key!r} is on row {table.lines[first_row]} too, with other values. "
                    f"{kind.fix_for_two_rows}"
                )
    if not rows:
        raise FairnessError(
            f"{table.name}: no {column} ({listing(keys, 3)}) matches any {kind.one} in the dataset. Check `on`."
        )
    unmatched = [key for key in keys if key not in targets]
    if unmatched:
        warn(f"{table.name}: {counted(len(unmatched), 'row')} matched no {kind.one}: {column} {listing(unmatched)}.")
    without_row = n_targets - len(rows)
    if without_row:
        warn(f"{table.name} has no row for {counted(without_row, kind.one, kind.many)}.")
    return Join(rows, unmatched, without_row)


def _rows_differ(table: Table, first: int, second: int) -> bool:
    # As text, two NaNs are equal.
    return any(str(cells[first]) != str(cells[second]) for cells in table.columns.values())
