"""Small values that the kinds of evidence hold, or answer with."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Entries:
    """A table with any number of entries to a row of the outcome table. Each field is an array."""

    row: Ints

    def of_rows(self, rows: Ints, n_rows: int) -> Self:
        """The entries of some rows, renumbered for a table of only those."""
        new_position = np.full(n_rows, -1)
        new_position[rows] = np.arange(len(rows))
        moved = replace(self, row=new_position[self.row])
        return moved.where(moved.row >= 0)

    def where(self, chosen: Bools) -> Self:
        return replace(self, **{column.name: getattr(self, column.name)[chosen] for column in fields(self)})


class Cause(NamedTuple):
    """One reason for misses: the recall that is lost to it, and the rows of the people that it touches."""

    cause: str
    lost: float
    rows: Ints


@dataclass(frozen=True)
class Shown:
    """What a view holds.

    Attributes:
        label_ids: the people. None where the rows are no labels, as for pairs.
        prediction_ids: the predictions to draw, or None for all. Unless `whole_images`, one for each person.
        whole_images: whether the images show even if none of the people is in them, and in this order.
    """

    sample_ids: NDArray[Any]
    label_ids: NDArray[Any] | None
    prediction_ids: NDArray[Any] | None = None
    whole_images: bool = False


@dataclass(frozen=True)
class RankedBoxes:
    """A detector's boxes with their confidences.

    Attributes:
        match_confidence: for each row, the confidence at which it is found; NaN if it never is, or is an image.
        found: the rows that are found at the audit's threshold.
        false_rows, false_confidence: each false positive's image, as a row, and its confidence.
        false_counts: for each row, the false positives at the audit's threshold; NaN unless it is an image.
        has_threshold: whether the user set one.
    """

    match_confidence: Floats
    found: Bools
    false_rows: Ints
    false_confidence: NDArray[Any]
    false_counts: Floats
    has_threshold: bool
