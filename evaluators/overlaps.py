"""The overlap of stored labels, by box or by mask."""

import numpy as np
from pycocotools import mask as coco_mask

from fiftyone_fairness.analysis.attributes import Floats, Ints
from fiftyone_fairness.core import masks
from fiftyone_fairness.core.boxes import Overlap, box_overlap
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.errors import FairnessError

_NOMINAL_SIZE = 1000.0


def of_boxes(scenes: Scenes, people: Ints, predictions: Ints) -> Overlap:
    """IoU in pixels, so that an IoU of exactly 0.5 in the user's file is exactly 0.5 here."""
    unsized = np.isnan(scenes.sizes).any(axis=1)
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
    """IoU by pixel count. Every one of these labels has a mask, and every image a size."""

    def whole(labels: Labels, rows: Ints, width: int, height: int) -> list[object]:
        return [masks.to_coco(*labels.masks[row], width, height) for row in rows.tolist()]

    def overlap(p: Ints, d: Ints) -> Floats:
        iou = np.zeros(len(p))
        images = scenes.truth.images[people[p]]
        for pairs in np.split(np.arange(len(p)), np.flatnonzero(np.diff(images)) + 1) if len(p) else ():
            width, height = scenes.sizes[images[pairs[0]]].astype(int).tolist()
            own_p, at_p = np.unique(p[pairs], return_inverse=True)
            own_d, at_d = np.unique(d[pairs], return_inverse=True)
            truths = whole(scenes.truth, people[own_p], width, height)
            found = whole(scenes.predictions, predictions[own_d], width, height)
            iou[pairs] = coco_mask.iou(found, truths, [0] * len(truths))[at_d, at_p]
        return iou

    return overlap
