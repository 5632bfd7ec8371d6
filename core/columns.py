"""What the store hands to evaluators: the labels of many images as parallel arrays."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.core.masks import Box, Mask
from fiftyone_fairness.core.measured import MeasuredOverlaps


@dataclass
class Labels:
    """One entry per label, in stored order.

    Attributes:
        images: the position of each label's image.
        boxes: relative; NaN for a label without one.
        confidences: NaN for a label without one.
        masks: by position, each with the box that it is cropped to. Empty unless masks were asked for.
        shapes: by position, the relative points of each polygon or pose, as a list of outlines.
        fields: any other attributes that were asked for, a list each.
        hidden: labels that the view filtered out. They still compete for predictions, but get no row.
        masks_measured: whether every label had a mask, of which only `Scenes.measured` is left.
    """

    ids: NDArray[np.str_]
    images: NDArray[np.intp]
    labels: NDArray[np.object_]
    boxes: NDArray[np.float64]
    confidences: NDArray[np.float64]
    hidden: NDArray[np.bool_]
    masks: dict[int, tuple[Mask, Box]] = field(default_factory=dict)
    fields: dict[str, list[Any]] = field(default_factory=dict)
    shapes: dict[int, Any] = field(default_factory=dict)
    masks_measured: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def masked(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self)), list(self.masks)) | self.masks_measured

    def field_or_none(self, name: str) -> list[Any]:
        return self.fields.get(name) or [None] * len(self)


@dataclass
class Scenes:
    """The ground truth and predictions of a collection.

    Attributes:
        sizes: each image's width and height; NaN if its metadata is missing.
        ran: whether the image has a prediction field at all. Not run is not missed.
        fields: the sample's own attributes, a list each.
        takes: for frames or a rig's cameras, the id of each image's video or group. Images of one are not independent.
        measured: the overlaps, where the shapes that they were measured on are not kept.
    """

    ids: NDArray[np.str_]
    paths: list[str]
    sizes: NDArray[np.float64]
    ran: NDArray[np.bool_]
    truth: Labels
    predictions: Labels
    fields: dict[str, list[Any]] = field(default_factory=dict)
    takes: list[str | None] | None = None
    measured: MeasuredOverlaps | None = None

    def with_a_label_each(self) -> "Scenes":
        """For a truth of one label to an image: give an image without one an empty label, so that it is counted."""
        truth, n_images = self.truth, len(self.ids)
        if len(truth) == n_images:
            return self

        def spread(cells: Any, filler: NDArray[Any]) -> NDArray[Any]:
            filler[truth.images] = cells
            return filler

        def spread_cells(cells: list[Any]) -> list[Any]:
            of_image = dict(zip(truth.images.tolist(), cells, strict=True))
            return [of_image.get(image) for image in range(n_images)]

        everyone = Labels(
            ids=spread(truth.ids, self.ids.copy()),
            images=np.arange(n_images),
            labels=spread(truth.labels, np.full(n_images, None)),
            boxes=np.full((n_images, 4), np.nan),
            confidences=np.full(n_images, np.nan),
            hidden=np.zeros(n_images, dtype=bool),
            fields={name: spread_cells(cells) for name, cells in truth.fields.items()},
        )
        return replace(self, truth=everyone)
