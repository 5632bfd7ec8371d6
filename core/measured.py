"""Overlaps that were measured earlier. They are all that matching needs of a box, a mask or a pose."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.core.boxes import Floats, Ints, Overlap, ranges


@dataclass(frozen=True)
class MeasuredOverlaps:
    """An entry for each true label and prediction that overlap at all, by their positions, in rising order of both.

    Attributes:
        as_person: their IoU, or their keypoint similarity.
        as_region: their overlap if the label is taken as a region, such as a crowd.
        matchable: for each true label, whether it has a shape to match. A pose with no labelled point has none.
    """

    truth: Ints
    prediction: Ints
    as_person: Floats
    as_region: Floats
    matchable: NDArray[np.bool_]

    def among(self, people: Ints, predictions: Ints, regions: NDArray[np.bool_] | None = None) -> Overlap:
        """The overlap by positions among these. `regions` are those of `people` that are taken as regions."""
        stride = 1 + max(self.prediction.max(initial=0), predictions.max(initial=0))
        keys = self.truth * stride + self.prediction

        def overlap(person: Ints, prediction: Ints) -> Floats:
            if len(keys) == 0:
                return np.zeros(len(person))
            wanted = people[person] * stride + predictions[prediction]
            entry = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            values = self.as_person[entry]
            if regions is not None:
                values = np.where(regions[person], self.as_region[entry], values)
            return np.where(keys[entry] == wanted, values, 0.0)

        return overlap

    @classmethod
    def of_pairs(
        cls, truth: Ints, prediction: Ints, as_person: Floats, as_region: Floats, matchable: NDArray[np.bool_]
    ) -> "MeasuredOverlaps":
        """Keep those of the pairs that overlap."""
        touching = (as_person > 0) | (as_region > 0)
        return cls(truth[touching], prediction[touching], as_person[touching], as_region[touching], matchable)


def pairs_in_images(truth_images: Ints, prediction_images: Ints) -> tuple[Ints, Ints]:
    """Every true label with every prediction of its image. Both sides are in the order of the images."""
    first = np.searchsorted(prediction_images, truth_images, side="left")
    counts = np.searchsorted(prediction_images, truth_images, side="right") - first
    return np.repeat(np.arange(len(truth_images)), counts), ranges(first, counts)
