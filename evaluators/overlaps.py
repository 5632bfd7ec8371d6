"""The overlap of stored labels, by box or by mask."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from fiftyone_fairness.analysis.attributes import Floats, Ints
from fiftyone_fairness.core import masks
from fiftyone_fairness.core.boxes import Overlap, box_overlap
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.errors import FairnessError

_NOMINAL_SIZE = 1000.0
_WHOLE_IMAGE = (0.0, 0.0, 1.0, 1.0)


def of_boxes(scenes: Scenes, people: Ints, predictions: Ints) -> Overlap:
    """IoU in pixels, so that an IoU of exactly 0.5 in the user's file is exactly 0.5 here."""
    unsized = np.isnan(scenes.sizes.sum(axis=1))
    scales = np.tile(np.where(unsized[:, None], _NOMINAL_SIZE, scenes.sizes), 2)

    def pixels(labels: Labels, rows: Ints, kind: str) -> Floats:
        boxes = labels.boxes[rows]
        for bad in rows[~np.isfinite(boxes).all(axis=1) | (boxes[:, 2:] < 0).any(axis=1)][:1]:
            raise FairnessError(
                f"{scenes.paths[labels.images[bad]]}: the {kind} {labels.ids[bad]} has the bounding box "
                f"{labels.boxes[bad].tolist()}. Give it four numbers, with no negative width or height, or delete it."
            )
        # Rounding undoes the error of having been stored as fractions of the image.
        return np.round(boxes * scales[labels.images[rows]], 9)

    exact = box_overlap(pixels(scenes.truth, people, "label"), pixels(scenes.predictions, predictions, "prediction"))
    if not unsized.any():
        return exact
    rough = unsized[scenes.truth.images[people]]

    def overlap(p: Ints, d: Ints) -> Floats:
        iou = exact(p, d)
        return np.where(rough[p], np.round(iou, 9), iou)

    return overlap


def of_masks(scenes: Scenes, people: Ints, predictions: Ints) -> Overlap:
    """IoU by pixel count. Every one of these labels has a mask, and every image with people a size."""

    def frames(labels: Labels, rows: Ints) -> Floats:
        """A box around each mask: its own with a margin for rounding, or the whole image if it overflows."""
        listed = [_WHOLE_IMAGE if mask.overflow else box for mask, box in map(labels.masks.__getitem__, rows.tolist())]
        scales = np.tile(np.nan_to_num(scenes.sizes[labels.images[rows]]), 2)
        return np.reshape(listed, (-1, 4)) * scales + (-1, -1, 3, 3)

    def whole(labels: Labels, rows: Ints) -> Callable[[int], Any]:
        @functools.lru_cache(maxsize=256)
        def one(at: int) -> Any:
            width, height = scenes.sizes[labels.images[rows[at]]].astype(int).tolist()
            return masks.to_coco(*labels.masks[int(rows[at])], width, height)

        return one

    near = box_overlap(frames(scenes.truth, people), frames(scenes.predictions, predictions))
    return _of_runs(near, whole(scenes.truth, people), whole(scenes.predictions, predictions))


def rle_overlap(people: list[Any], predictions: list[Any]) -> Overlap:
    """IoU of masks that are already in pycocotools' form."""
    near = box_overlap(coco_mask.toBbox(people), coco_mask.toBbox(predictions))
    return _of_runs(near, people.__getitem__, predictions.__getitem__)


def _of_runs(near: Overlap, person: Callable[[int], Any], prediction: Callable[[int], Any]) -> Overlap:
    """Only masks whose boxes touch are fetched, as fetching a stored one is most of the work."""

    def overlap(p: Ints, d: Ints) -> Floats:
        iou = np.zeros(len(p))
        touching = np.flatnonzero(near(p, d) > 0)
        pairs = zip(p[touching].tolist(), d[touching].tolist(), strict=True)
        iou[touching] = [coco_mask.iou([prediction(j)], [person(i)], [0])[0, 0] for i, j in pairs]
        return iou

    return overlap
