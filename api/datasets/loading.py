"""Loading labelled photos into a new dataset."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

import fiftyone as fo
import pandas as pd

from fiftyone_fairness.api.layouts import TableReading, table_layout
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import GROUND_TRUTH, LabelledPhotos
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import no_such
from fiftyone_fairness.loaders import coco, facet, files, people_table
from fiftyone_fairness.loaders.attribute_columns import Spread
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.loaders.reader import TableSource
from fiftyone_fairness.store import datasets
from fiftyone_fairness.store.database import reporting_lost_connection

logger = logging.getLogger("fiftyone_fairness")


@reporting_lost_connection
def load_facet(
    source: PathLike | Sequence[PathLike],
    *,
    name: str | None = None,
    masks: str = "all",
    overwrite: bool = False,
    unpack_dir: PathLike | None = None,
    progress: Progress = True,
) -> fo.Dataset:
    """Load FACET into a persistent dataset, with a detection per person in `ground_truth`.

    Args:
        source: the folder of the downloads, packed or unpacked, or a list of them. A part of FACET loads too.
        name: the dataset's name, by default "facet".
        masks: which masks go into `coco_masks`: "all", "person" or "none".
        overwrite: replace a dataset of that name, once the new one is whole.
        unpack_dir: where to unpack archives, by default `unpacked` beside them.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        The new dataset.

    Example:
        >>> facet = fof.load_facet("~/facet", masks="person")
        >>> facet.name, facet.has_field("ground_truth.detections.skin_tone")
        ('facet', True)
    """
    given = source if isinstance(source, list | tuple) and source else [source]
    sources = [files.existing(path) for path in given]  # type: ignore[arg-type]
    folder = None if unpack_dir is None else Path(unpack_dir).expanduser().absolute()

    def read() -> LabelledPhotos:
        return facet.read_facet(sources, masks=masks, unpack_dir=folder, progress=progress)

    dataset = create(name or "facet", overwrite, progress, read)
    if dataset.description == facet.LICENCE_NOTICE:
        logger.warning(facet.LICENCE_NOTICE)
    return dataset


@reporting_lost_connection
def load_coco(
    images: PathLike,
    labels: PathLike,
    *,
    name: str | None = None,
    overwrite: bool = False,
    missing_images: str = "skip",
    box_format: str | None = None,
    box_units: str | None = None,
    progress: Progress = True,
) -> fo.Dataset:
    """Load COCO ground truth into a persistent dataset. Extra keys on annotations and images become attributes.

    Args:
        images: the folder of the photos.
        labels: the COCO JSON file.
        name: the dataset's name, by default that of the label file's folder and its own.
        overwrite: replace a dataset of that name, once the new one is whole.
        missing_images: "skip" leaves out images that are missing or damaged and says so, "error" stops, and "keep"
            loads their labels all the same.
        box_format: "xywh", "xyxy" or "cxcywh", where the boxes are not COCO's.
        box_units: "pixels" or "relative".
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        The new dataset, with a detection for each annotation in `ground_truth`.

    Example:
        >>> street = fof.load_coco("photos", "labels.json", name="street")
        >>> len(street), street.distinct("ground_truth.detections.hair")
        (4, ['curly', 'wavy'])
    """
    folder = files.existing(images)
    path = files.existing(labels)

    def read() -> LabelledPhotos:
        return coco.read_coco(
            folder, path, missing_images=missing_images, box_format=box_format, box_units=box_units, progress=progress
        )

    return create(name or default_name(path), overwrite, progress, read)


@reporting_lost_connection
def load_table(
    images: PathLike,
    labels: TableSource | None = None,
    *,
    name: str | None = None,
    overwrite: bool = False,
    preset: str | None = None,
    image_column: str | None = None,
    box_columns: str | Sequence[str] | None = None,
    box_format: str | None = None,
    box_units: str | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    subject_column: str | None = None,
    attributes: Sequence[str] | None = None,
    one_hot: Spread | None = None,
    votes: Spread | None = None,
    lists: Mapping[str, str] | None = None,
    unknown: Collection[str] | None = None,
    bins: Mapping[str, Sequence[float]] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    missing_images: str = "skip",
    progress: Progress = True,
) -> fo.Dataset:
    """Load a folder of photos and a table into a persistent dataset.

    With boxes, a row is a person, and their attributes go on their detection in `ground_truth`. Without, a row is an
    image, and its attributes become sample fields. Columns are found by their usual names unless they are named here.

    Args:
        images: the folder of the photos.
        labels: a CSV, TSV, xlsx, Parquet or JSON Lines file, or a DataFrame.
        name: the dataset's name, by default the preset's, or that of the table's folder and its own.
        overwrite: replace a dataset of that name, once the new one is whole.
        preset: "miap", "fairface", "celeba", "fhibe" or "utkface" (with no `labels`). Other arguments override it.
        image_column: the column of file names.
        box_columns: four columns, or one that holds four numbers.
        box_format: "xywh", "xyxy" or "cxcywh", where the column names do not say.
        box_units: "pixels" or "relative".
        label_column: the true class.
        id_column: each person's id, which is stored as `person_id`.
        subject_column: who is shown. Photos of one subject count as one cluster in every interval.
        attributes: the plain columns to keep, by default all.
        one_hot: attributes with a column of 0 and 1 for each value: prefixes such as ["hair"], or {"hair": [columns]}.
        votes: the same for columns that count annotators' votes.
        lists: the separator of each column that holds several values, such as {"hair": ";"}.
        unknown: your words for unknown.
        bins: edges for numeric attributes, such as {"age": [18, 40, 65]}.
        sheet: the sheet of a workbook.
        encoding: a text table's encoding, where the guess is wrong.
        separator: the character between a text table's columns.
        decimal: the decimal mark of the table's numbers.
        missing_images: "skip" leaves out images that are missing or damaged and says so, "error" stops, and "keep"
            loads their labels all the same.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        The new dataset.

    Example:
        >>> people = fof.load_table("photos", "people.csv", name="people")
        >>> people.count("ground_truth.detections"), people.distinct("ground_truth.detections.hair")
        (6, ['curly', 'wavy'])
    """
    columns = table_layout(
        preset,
        image_column=image_column,
        box_columns=box_columns,
        box_format=box_format,
        box_units=box_units,
        label_column=label_column,
        id_column=id_column,
        subject_column=subject_column,
    )
    reading = TableReading(attributes, one_hot, votes, lists, unknown, bins, sheet, encoding, separator, decimal)
    layout = reading.applied_to(columns)
    folder = files.existing(images)
    source = folder if labels is None or isinstance(labels, pd.DataFrame) else files.existing(labels)

    def read() -> LabelledPhotos:
        content = people_table.read_people_table(
            folder, labels, layout, missing_images=missing_images, progress=progress
        )
        _require_attributes(content, layout.bins)
        return content

    return create(name or preset or default_name(source), overwrite, progress, read)


def _require_attributes(content: LabelledPhotos, binned: Collection[str]) -> None:
    if not binned:
        return
    stored: set[str] = set()
    for photo in content.photos:
        stored.update(photo.fields)
        if GROUND_TRUTH in photo.labels:
            stored.update(name for person in photo.listed(GROUND_TRUTH) for name in person.fields)
    for asked in binned:
        if fold_name(asked) not in map(fold_name, stored):
            raise no_such("attribute to bin named", asked, sorted(stored))


def default_name(path: Path) -> str:
    if path.is_dir():
        return path.name
    stem = path.name.partition(".")[0]
    return f"{path.parent.name}-{stem}".strip("-")


def create(name: str, overwrite: bool, progress: Progress, read: Callable[[], LabelledPhotos]) -> fo.Dataset:
    """Make sure of the name, read the labels, and store them. A dataset is replaced only by a whole one."""
    datasets.check_name(name, overwrite)
    with no_garbage_collection():
        return datasets.create(name, read(), overwrite=overwrite, progress=progress)
