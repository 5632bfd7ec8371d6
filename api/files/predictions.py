"""Reading a source of predictions. Importing into a dataset and auditing files both read it this way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from fiftyone_fairness.core.records import Label, StoredImage
from fiftyone_fairness.errors import FairnessError, counted, listing
from fiftyone_fairness.loaders import boxes, files, fit, joins, people_table, results
from fiftyone_fairness.loaders.reader import ReadOptions, TableSource, read_table
from fiftyone_fairness.loaders.table import Table


@dataclass(frozen=True)
class Classes:
    """A table's predicted classes, by the position of each one's image and, if `of_people`, of the person in it.

    `rows` says where in the table each one is.
    """

    labels: dict[joins.Target, Label]
    rows: dict[joins.Target, int]
    of_people: bool


def read_source(
    source: TableSource,
    images: Sequence[StoredImage],
    expected: Collection[str],
    stated: results.Stated,
    options: ReadOptions,
) -> tuple[results.Results | Table, str]:
    """Detections, or a table that has no boxes; and the source's name.

    Args:
        expected: the ids of the images for which a missing YOLO file is worth a warning.
    """
    path = None if isinstance(source, pd.DataFrame) else files.existing(source)
    if path is not None and path.is_dir():
        return results.read_yolo(path, images, expected, stated), path.name
    if path is not None and results.is_json(path):
        return results.read_coco(path, images, stated), path.name
    columns = [*people_table.KNOWN_COLUMNS, *results.SCORE_COLUMNS, *results.CLASS_COLUMNS]
    table = read_table(source, columns, options)
    raw_boxes = boxes.from_table(table, None, stated.box_format, stated.box_units)[0]
    if raw_boxes is None:
        return table, table.name
    return results.from_table(table, raw_boxes, images, stated), table.name


def read_classes(table: Table, images: Sequence[StoredImage], stated: results.Stated) -> Classes:
    """Join a table without boxes onto the people by `person_id`, or else onto the images by file name."""
    classes = table.text(class_column(table), required=True)
    scores = _scores(table)
    person_column = table.find("person_id") if any(image.people for image in images) else None
    if person_column is None:
        join = joins.by_file(table, people_table.image_column(table, None), images)
    else:
        join = joins.by_person(table, person_column, images, "person_id")
    if join.unmatched_rows and not stated.skip_unknown_images:
        raise FairnessError(
            f"{table.name}: {counted(len(join.unmatched_rows), 'row')} match nothing in the dataset "
            f"({listing(join.unmatched_rows)}). If the dataset is a subset, pass skip_unknown_images=True."
        )
    labels = {position: Label(classes[row], None, scores[row]) for position, row in join.rows.items()}
    return Classes(labels, join.rows, of_people=person_column is not None)


def class_column(table: Table) -> str:
    return table.require("prediction", "predicted", *results.CLASS_COLUMNS, fix="It has no boxes either.")


def _scores(table: Table) -> Sequence[float | None]:
    column = table.find(*results.SCORE_COLUMNS)
    if column is None:
        return [None] * len(table)
    return fit.checked_scores(table.numbers(column), table.name, table.where).tolist()
