"""Joining a table's rows onto the samples or people of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass

from fiftyone_fairness.core.records import StoredImage
from fiftyone_fairness.errors import FairnessError, counted, listing, tell
from fiftyone_fairness.loaders import photos
from fiftyone_fairness.loaders.table import Table


@dataclass(frozen=True)
class Join:
    """Which row belongs to which target.

    Attributes:
        rows: by (image, person) position; the person is None in a join by file name.
        unmatched_rows: the keys of rows that matched nothing.
        unmatched_targets: how many samples or people got no row.
    """

    rows: dict[tuple[int, int | None], int]
    unmatched_rows: list[str]
    unmatched_targets: int


def by_file(table: Table, column: str, images: Sequence[StoredImage]) -> Join:
    keys = table.ids(column).tolist()
    located = photos.ImageIndex([image.path for image in images]).locate(keys, table.name)
    targets = [[(located[name], None)] if name in located else [] for name in keys]
    return _join(table, column, keys, targets, len(images), "image")


def by_person(table: Table, column: str, images: Sequence[StoredImage], field: str) -> Join:
    keys = table.ids(column).tolist()
    people: dict[str, list[tuple[int, int | None]]] = {}
    for i, image in enumerate(images):
        for j, person in enumerate(image.people):
            people.setdefault(str(person.fields.get(field)), []).append((i, j))
    total = sum(map(len, people.values()))
    people.pop("None", None)
    for name, places in people.items() if field == "person_id" else ():
        if len({i for i, _ in places}) > 1:
            tell(f"person_id {name} is in several images. Each id's row goes to everyone who has that id.")
            break
    return _join(table, column, keys, [people.get(name, []) for name in keys], total, "person")


def _join(
    table: Table,
    column: str,
    keys: list[str],
    targets: Sequence[Sequence[tuple[int, int | None]]],
    total: int,
    kind: str,
) -> Join:
    rows: dict[tuple[int, int | None], int] = {}
    for row, own in enumerate(targets):
        for target in own:
            first = rows.setdefault(target, row)
            if first != row and any(str(cells[first]) != str(cells[row]) for cells in table.columns.values()):
                raise FairnessError(
                    f"{table.where(row)}: {column} {keys[row]!r} is on row {table.lines[first]} too, "
                    "with other values. "
                    f"Keep one row for each {kind}" + (", or join on person_id." if kind == "image" else ".")
                )
    strays = [name for name, own in zip(keys, targets, strict=True) if not own]
    if not rows:
        raise FairnessError(
            f"{table.name}: no {column} ({listing(keys, 3)}) matches any {kind} in the dataset. Check `on`."
        )
    if strays:
        tell(f"{table.name}: {counted(len(strays), 'row')} matched no {kind}: {column} {listing(strays)}.")
    if len(rows) < total:
        tell(f"{table.name} has no row for {counted(total - len(rows), kind, 'people' if kind == 'person' else None)}.")
    return Join(rows, strays, total - len(rows))
