"""A batch of boxes, masks or poses, checked and cut down to its overlaps."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.api.training.batches import Side, to_python
from fiftyone_fairness.api.training.settings import OF_BOXES, Settings
from fiftyone_fairness.api.training.tallies import Tally
from fiftyone_fairness.core import masks
from fiftyone_fairness.core.boxes import Floats
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.core.measured import MeasuredOverlaps
from fiftyone_fairness.errors import FairnessError, shorten
from fiftyone_fairness.evaluators import keypoints
from fiftyone_fairness.evaluators.shared import labels, overlaps
from fiftyone_fairness.evaluators.shared.rows import CROWD_FLAGS

BOXES, LABELS, SCORES, MASKS, KEYPOINTS, IMAGE_SIZE = "boxes", "labels", "scores", "masks", "keypoints", "image_size"
# Boxes in fractions of the image may reach a little outside it.
_MOST_AS_FRACTION = 1.5
_LEAST_AS_PIXELS = 8


def of_boxes_or_masks(predictions: Side, targets: Side, settings: Settings) -> Tally:
    if settings.use_masks:
        return _tally(predictions, targets, settings, _measure_masks)
    return _tally(predictions, targets, settings, _measure_boxes)


def of_poses(predictions: Side, targets: Side, settings: Settings) -> Tally:
    return _tally(predictions, targets, settings, _measure_poses)


Measure = Callable[[Scenes, Side, Side, Settings], tuple[MeasuredOverlaps, Floats]]
"""Reads the shapes into scenes that lack them. Gives the overlaps, and the true boxes in pixels."""


def _tally(predictions: Side, targets: Side, settings: Settings, measure: Measure) -> Tally:
    targets.count_by(LABELS)
    predictions.count_by(LABELS)
    label_fields, image_fields = settings.fields_of(targets)
    truth = replace(_shapeless(targets, settings), fields=label_fields)
    predicted = _shapeless(predictions, settings)
    confidences = predictions.shares(SCORES)
    sizes = _image_sizes(targets, settings)

    # In images of size 1, relative boxes are the boxes in pixels.
    names = [f"Batch {targets.batch_number}"] * len(targets)
    scenes = Scenes(np.array(names), names, np.ones(sizes.shape), np.ones(len(names), dtype=bool), truth, predicted)
    measured, true_boxes = measure(scenes, predictions, targets, settings)
    return Tally(
        sizes=sizes,
        image_fields=image_fields,
        n_labels=np.array(targets.counts),
        labels=truth.labels,
        boxes=true_boxes / np.concatenate((sizes, sizes), axis=1)[truth.images],
        label_fields=label_fields,
        answers={},
        n_predictions=np.array(predictions.counts),
        predicted_labels=predicted.labels,
        confidences=confidences,
        overlaps=measured,
    )


def _shapeless(side: Side, settings: Settings) -> Labels:
    names = side.class_names(LABELS, settings.categories)
    return Labels(
        ids=np.full(len(names), ""),
        images=side.images(),
        labels=names,
        boxes=np.full((len(names), 4), np.nan),
        confidences=np.full(len(names), np.nan),
        hidden=np.zeros(len(names), dtype=bool),
    )


def _image_sizes(targets: Side, settings: Settings) -> Floats:
    """Each image's width and height, from `image_size` or else from its masks. NaN where neither tells."""
    sizes = []
    for image, target in enumerate(targets.dicts):
        height = width = math.nan
        if IMAGE_SIZE in target:
            height, width = _stated_size(targets, image)
        elif settings.use_masks and targets.counts[image]:
            height, width = _masks(targets, image).shape[1:]
        elif targets.counts[image]:
            wanted = [name for name in settings.attributes if name in OF_BOXES and name not in target]
            if wanted:
                raise targets.error(image, f"{wanted[0]} needs {IMAGE_SIZE!r}. Give the height and width in pixels.")
        sizes.append((width, height))
    return np.array(sizes, dtype=float)


def _stated_size(targets: Side, image: int) -> list[float]:
    match size := to_python(targets.dicts[image][IMAGE_SIZE]):
        case [int() | float() as height, int() | float() as width] if 0 < height < math.inf and 0 < width < math.inf:
            return size
    raise targets.error(image, f"{IMAGE_SIZE} is {shorten(repr(size))}. Give the height and width in pixels.")


def _boxes(side: Side) -> Floats:
    """Left, top, width and height, in pixels."""
    corners = side.numbers(BOXES, 4)
    extents = corners[:, 2:] - corners[:, :2]
    side.refuse(extents < 0, BOXES, corners, "Give corners in pixels: left, top, right and bottom.")
    return np.concatenate((corners[:, :2], extents), axis=1)


def _measure_boxes(
    scenes: Scenes, predictions: Side, targets: Side, settings: Settings
) -> tuple[MeasuredOverlaps, Floats]:
    scenes.truth.boxes = _boxes(targets)
    scenes.predictions.boxes = _boxes(predictions)
    _require_one_unit(scenes.predictions.boxes, scenes.truth.boxes, targets)
    return overlaps.measure(scenes, labels.flagged(scenes.truth, CROWD_FLAGS), use_masks=False), scenes.truth.boxes


def _require_one_unit(predicted: Floats, true: Floats, targets: Side) -> None:
    """Refuse fractions against pixels, which would all miss."""
    reach = {"predictions": np.abs(predicted).max(initial=0), "targets": np.abs(true).max(initial=0)}
    in_fractions = [role for role, largest in reach.items() if 0 < largest <= _MOST_AS_FRACTION]
    if in_fractions and max(reach.values()) >= _LEAST_AS_PIXELS:
        raise FairnessError(
            f"Batch {targets.batch_number}: only the {in_fractions[0]} are in fractions of the image, so nothing "
            "would match. Give both sides in pixels."
        )


def _measure_masks(
    scenes: Scenes, predictions: Side, targets: Side, settings: Settings
) -> tuple[MeasuredOverlaps, Floats]:
    for image in range(len(targets)):
        shapes = set()
        for side, with_masks in ((targets, scenes.truth), (predictions, scenes.predictions)):
            if side.counts[image] == 0:
                continue
            pixels = _masks(side, image)
            shapes.add(pixels.shape[1:])
            for mask in pixels:
                with_masks.masks[len(with_masks.masks)] = _cropped(mask)
            scenes.sizes[image] = pixels.shape[2], pixels.shape[1]
        if len(shapes) > 1:
            raise predictions.error(image, f"its masks and the target's differ in size: {sorted(shapes)}. Resize them.")
    if targets.has(BOXES):
        true_boxes = _boxes(targets)
    else:
        bounds = np.reshape([box for _, box in scenes.truth.masks.values()], (-1, 4))
        true_boxes = bounds * np.tile(scenes.sizes, 2)[scenes.truth.images]
    return overlaps.measure(scenes, labels.flagged(scenes.truth, CROWD_FLAGS), use_masks=True), true_boxes


def _masks(side: Side, image: int) -> NDArray[np.bool_]:
    pixels = side.array(image, MASKS)
    # torchvision's models give each mask a channel, and probabilities.
    if pixels.ndim == 4 and pixels.shape[1] == 1:
        pixels = pixels[:, 0]
    count = side.counts[image]
    if pixels.ndim != 3 or len(pixels) != count or pixels.size == 0 or pixels.dtype.kind not in "biuf":
        raise side.error(image, f"{MASKS!r} has the shape {pixels.shape}. Give numbers as ({count}, height, width).")
    if pixels.dtype.kind != "f":
        return pixels.astype(bool, copy=False)
    if not 0 <= pixels.min() <= pixels.max() <= 1:
        raise side.error(image, f"{MASKS!r} holds NaN or numbers outside 0 to 1. Give booleans, or probabilities.")
    return pixels > 0.5


def _cropped(pixels: NDArray[np.bool_]) -> tuple[masks.Mask, masks.Box]:
    height, width = pixels.shape
    rows, columns = np.flatnonzero(pixels.any(axis=1)), np.flatnonzero(pixels.any(axis=0))
    if len(rows) == 0:
        return masks.Mask(masks.encode(pixels[:1, :1])), (0.0, 0.0, 0.0, 0.0)
    crop = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    box = (columns[0] / width, rows[0] / height, crop.shape[1] / width, crop.shape[0] / height)
    return masks.Mask(masks.encode(crop)), box


def _measure_poses(
    scenes: Scenes, predictions: Side, targets: Side, settings: Settings
) -> tuple[MeasuredOverlaps, Floats]:
    sigmas = settings.options.get("sigmas", keypoints.COCO_SIGMAS)
    true_points = targets.numbers(KEYPOINTS, len(sigmas), 3)
    predicted_points = _predicted_points(predictions, len(sigmas))
    _require_one_unit(predicted_points[..., :2], true_points[..., :2], targets)
    truth = replace(scenes.truth, boxes=_boxes(targets), fields=scenes.truth.fields | _as_field(true_points))
    predicted = replace(scenes.predictions, fields=_as_field(predicted_points))
    return keypoints.measure(replace(scenes, truth=truth, predictions=predicted), sigmas), truth.boxes


def _predicted_points(predictions: Side, n_points: int) -> Floats:
    """A prediction's visibility is not scored, so it may be left out."""
    first = next((image for image, count in enumerate(predictions.counts) if count), 0)
    if predictions.array(first, KEYPOINTS).shape[-1:] != (2,):
        return predictions.numbers(KEYPOINTS, n_points, 3)
    points = predictions.numbers(KEYPOINTS, n_points, 2)
    return np.concatenate((points, np.ones((len(points), n_points, 1))), axis=2)


def _as_field(points: Floats) -> dict[str, list[Any]]:
    return {KEYPOINTS: [pose.ravel().tolist() for pose in points]}
