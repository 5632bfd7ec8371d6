"""Joining a table of attributes onto a dataset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from fiftyone_fairness.api.layouts import TableReading
from fiftyone_fairness.core.fields import FRAMES
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.loaders import joins, people_table
from fiftyone_fairness.loaders.attribute_columns import Spread
from fiftyone_fairness.loaders.reader import TableSource, read_table
from fiftyone_fairness.store import private, reading, schema, views, writing
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.frames import Frames
from fiftyone_fairness.store.places import Place, Target, targets_of
from fiftyone_fairness.store.private import Samples

_LABEL_ID = "_id"


@dataclass(frozen=True)
class Joined:
    """What `add_attributes` wrote.

    Attributes:
        attributes: the names under which the columns were stored.
        matched: the samples or people that got a row.
        unmatched_rows: the keys of the rows that matched nothing.
        without_row: the samples or people that got none.
    """

    attributes: list[str]
    matched: int
    unmatched_rows: list[str]
    without_row: int


@reporting_lost_connection
def add_attributes(
    samples: Samples,
    table: TableSource,
    *,
    on: str,
    gt_field: str = GROUND_TRUTH,
    attributes: Sequence[str] | None = None,
    one_hot: Spread | None = None,
    votes: Spread | None = None,
    lists: Mapping[str, str] | None = None,
    unknown: Collection[str] | None = None,
    bins: Mapping[str, Sequence[float]] | None = None,
    overwrite: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Joined:
    """Join a table's columns onto the people or the samples, and report what matched nothing.

    Every value is written, or none is. Those who have no row keep what they had.

    Args:
        samples: a dataset, or a view of the samples or people to join onto. Nothing outside a view changes.
        table: a CSV, TSV, xlsx, Parquet or JSON Lines file, or a DataFrame.
        on: the table's key column. "person_id", "id" or the name of another attribute of the people joins onto
            people; any other column must hold file names, and joins onto samples.
        gt_field: the field of the people.
        attributes: the plain columns to add, by default all.
        one_hot: attributes with a column of 0 and 1 for each value: prefixes such as ["hair"], or {"hair": [columns]}.
        votes: the same for columns that count annotators' votes.
        lists: the separator of each column that holds several values, such as {"hair": ";"}.
        unknown: your words for unknown.
        bins: edges for numeric attributes, such as {"age": [18, 40, 65]}. They hold for the whole dataset.
        overwrite: replace attributes that already hold values.
        sheet: the sheet of a workbook.
        encoding: a text table's encoding, where the guess is wrong.
        separator: the character between a text table's columns.
        decimal: the decimal mark of the table's numbers.

    Returns:
        The attributes that were added, and how many rows and people found each other.

    Example:
        >>> import pandas as pd
        >>> ages = pd.DataFrame({"person_id": [1, 2, 3, 4, 5, 6], "age": [20, 34, 51, 67, 45, 72]})
        >>> fof.add_attributes(dataset, ages, on="person_id", bins={"age": [65]})
        Joined(attributes=['age'], matched=6, unmatched_rows=[], without_row=0)
    """
    options = TableReading(attributes, one_hot, votes, lists, unknown, bins, sheet, encoding, separator, decimal)
    layout = options.applied_to(people_table.Layout())
    schema.check_samples(samples)
    given = samples
    samples = views.every_slice(views.as_source(samples, gt_field))
    frame_field = FRAMES + gt_field.removeprefix(FRAMES)
    if not samples.has_field(gt_field) and frame_field in schema.describe(private.root(samples)).frame_fields:
        gt_field = frame_field
    rows = read_table(table, [on, *people_table.KNOWN_COLUMNS, *(attributes or ())], layout.reading)
    if fold_name(on) in map(fold_name, people_table.IMAGE_COLUMNS):
        key_column = rows.require(on, *people_table.IMAGE_COLUMNS)
        person_key = None
    else:
        key_column = rows.require(on)
        person_key = _person_key(samples, gt_field, on)

    if person_key is None:
        images = reading.read_images(samples, None)
        join = joins.by_file(rows, key_column, images)
    else:
        keys = [] if person_key == _LABEL_ID else [person_key]
        if private.is_frame_path(private.root(samples), gt_field):
            images = reading.read_frames(Frames(given), gt_field, keys)
        else:
            images = reading.read_images(samples, gt_field, keys)
        join = joins.by_person(rows, key_column, images, person_key)

    columns = joins.attribute_columns(rows, key_column, layout)
    with no_garbage_collection():
        values = {
            Target.at(images, *position): {name: cells[row] for name, cells in columns.items()}
            for position, row in join.rows.items()
        }
        place = Place.of_attributes(samples, columns, None if person_key is None else gt_field)
        in_view = targets_of(images, people=person_key is not None)
        writing.write_attributes(place, values, in_view, overwrite=overwrite)
    if layout.bins:
        writing.remember_bins(samples, layout.bins)
    return Joined(list(columns), len(join.rows), join.unmatched_rows, join.unmatched_targets)


def _person_key(samples: Samples, gt_field: str, on: str) -> str | None:
    """The people's attribute that a key column refers to, if any."""
    if schema.kind_of(samples, gt_field) not in (schema.DETECTIONS, schema.DETECTION):
        return None
    declared = {fold_name(name): name for name in schema.label_attributes(samples, gt_field)}
    if fold_name(on) in declared:
        return declared[fold_name(on)]
    path = schema.label_path(samples, gt_field)
    if fold_name(on) in ("personid", "id", "annotationid", "annid"):
        return "person_id" if writing.in_use(samples, f"{path}.person_id") else _LABEL_ID
    return on if on.isidentifier() and writing.in_use(samples, f"{path}.{on}") else None
