"""A ground truth as columns: what `LabelledPhotos` holds, without an object for each photo and label."""

import contextlib
import itertools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.masks import Box, Mask
from fiftyone_fairness.core.records import GROUND_TRUTH, MASKS, PERSON, Label, LabelledPhotos, Photo

Columns = dict[str, list[Any]]
_NO_BOX = (np.nan,) * 4


@dataclass
class LabelledColumns:
    """The first three columns have an entry for each image, and the next five for each label.

    Attributes:
        sizes: width and height; NaN where they are not known.
        images: the position of each label's image.
        boxes: relative; NaN for the label of a whole image.
        masks: by label, each with the box that it is cropped to.
        info: as that of `LabelledPhotos`.
        has_boxes: whether the labels are objects, rather than one class for each image.
    """

    paths: list[str]
    sizes: Floats
    image_fields: Columns
    images: Ints
    classes: list[Any]
    boxes: Floats
    fields: Columns
    masks: dict[int, tuple[Mask, Box]] = field(default_factory=dict)
    info: dict[str, Any] = field(default_factory=dict)
    has_boxes: bool = True

    @classmethod
    def of_photos(cls, content: LabelledPhotos) -> "LabelledColumns":
        photos = content.photos
        labels_of_photo = [photo.listed(GROUND_TRUTH) for photo in photos]
        labels = list(itertools.chain.from_iterable(labels_of_photo))
        masked = itertools.chain.from_iterable(map(_mask_holders, photos))
        sizes = [(photo.header.width or np.nan, photo.header.height or np.nan) for photo in photos]
        return cls(
            paths=[photo.path for photo in photos],
            sizes=np.array(sizes, dtype=float).reshape(-1, 2),
            image_fields=as_columns([photo.fields for photo in photos]),
            images=np.repeat(np.arange(len(photos)), [len(of_photo) for of_photo in labels_of_photo]),
            classes=[label.label for label in labels],
            boxes=np.array([label.box or _NO_BOX for label in labels], dtype=float).reshape(-1, 4),
            fields=as_columns([label.fields for label in labels]),
            masks={row: (label.mask, label.box) for row, label in enumerate(masked) if label.mask and label.box},
            info=content.info,
            has_boxes=any(isinstance(photo.labels[GROUND_TRUTH], list) for photo in photos),
        )


def as_columns(rows: Sequence[dict[str, Any]]) -> Columns:
    """A column for each key that any row has, with None where a row lacks it."""
    first_names = list(rows[0]) if rows else []
    if len(first_names) > 1 and set(map(len, rows)) == {len(first_names)}:
        # Where all rows have the same keys, one pass does. Each further one would fetch them all from memory again.
        with contextlib.suppress(KeyError):
            cells = list(itertools.chain.from_iterable(map(operator.itemgetter(*first_names), rows)))
            return {name: cells[offset :: len(first_names)] for offset, name in enumerate(first_names)}
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    return {name: column_of(rows, name) for name in names}


def column_of(rows: Sequence[dict[str, Any]], name: str) -> list[Any]:
    return list(map(dict.get, rows, itertools.repeat(name)))


def row_of(columns: Mapping[str, Sequence[Any]], row: int) -> dict[str, Any]:
    """The cells of one row that hold a value."""
    return {name: cells[row] for name, cells in columns.items() if cells[row] is not None}


def _mask_holders(photo: Photo) -> list[Label]:
    """For each person, the label that has their mask. FACET keeps those in a field of their own."""
    people = photo.listed(GROUND_TRUTH)
    if MASKS not in photo.labels:
        return people
    mask_of = {mask.fields["person_id"]: mask for mask in photo.listed(MASKS) if mask.label == PERSON}
    return [mask_of.get(person.fields["person_id"], person) for person in people]
