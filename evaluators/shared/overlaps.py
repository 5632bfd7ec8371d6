"""The overlap of stored labels, by box, by mask or by polygon.

Each function takes some true labels and some predictions, and gives an `Overlap` by positions among those. With
`crowds`, the overlap with a crowd is the share of the prediction that lies on it.
"""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.core import masks, workers
from fiftyone_fairness.core.boxes import Overlap, box_overlap
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.core.measured import MeasuredOverlaps, pairs_in_images
from fiftyone_fairness.errors import FairnessError, warn

_NOMINAL_SIZE = 1000.0
_PAIRS_AT_ONCE = 500
_MOST_THREADS = 4
_MOST_UNPACKED = 128
_WHOLE_IMAGE = (0.0, 0.0, 1.0, 1.0)
# No box in fractions of the image is twice as wide and as high as it, and ends four times as far out.
_LEAST_PIXELS, _LEAST_PIXEL_END = 2, 4


def in_fractions(scenes: Scenes) -> Scenes:
    """Refuse boxes that were stored in pixels, which would all miss, unless every box on both sides was."""
    sides = {"label": scenes.truth, "prediction": scenes.predictions}
    in_pixels = {kind: _look_like_pixels(labels.boxes) for kind, labels in sides.items()}
    if not any(flags.any() for flags in in_pixels.values()):
        return scenes
    with_boxes = {kind: flags for kind, flags in in_pixels.items() if not np.isnan(sides[kind].boxes).all()}
    any_in_fractions = any(_look_like_fractions(labels.boxes).any() for labels in sides.values())
    all_in_pixels = not any_in_fractions and all(flags.mean() > 0.9 for flags in with_boxes.values())
    if all_in_pixels and not np.isnan(scenes.sizes).any():
        warn(
            "The boxes are stored in pixels, not in fractions of the image. They are read as left, top, width, height."
        )
        scales = np.tile(scenes.sizes, 2)
        truth, predictions = (replace(labels, boxes=labels.boxes / scales[labels.images]) for labels in sides.values())
        return replace(scenes, truth=truth, predictions=predictions)
    kind = "label" if in_pixels["label"].any() else "prediction"
    labels, row = sides[kind], int(np.argmax(in_pixels[kind]))
    raise FairnessError(
        f"{scenes.paths[labels.images[row]]}: the {kind} {labels.ids[row]} has the bounding box "
        f"{labels.boxes[row].tolist()}, which is in pixels. FiftyOne's boxes are left, top, width and height in "
        "fractions of the image. Divide them by the image's width and height."
    )


def _look_like_fractions(boxes: Floats) -> Bools:
    """No real box lies within an image's first pixel."""
    has_size = (boxes[:, 2:] > 0).all(axis=1)
    return np.asarray(has_size & (boxes[:, :2] + boxes[:, 2:] <= 1).all(axis=1))


def of_objects(scenes: Scenes, truths: Ints, predictions: Ints, use_masks: bool, crowds: Bools) -> Overlap:
    """The overlap that fits these labels. Unlike the others, it takes positions among all labels."""
    truth, predicted = scenes.truth, scenes.predictions
    if use_masks:
        _require_masks(scenes, truth, truths)
        _require_masks(scenes, predicted, predictions)
    if truth.shapes and predicted.shapes:
        overlap = of_polygons(scenes, truths, predictions, crowds[truths])
    else:
        if (truth.shapes or predicted.shapes) and len(truths) and len(predictions):
            warn("Only one side has polygons, so they are compared by their bounding boxes.")
        overlap = (of_masks if use_masks else of_boxes)(scenes, truths, predictions, crowds[truths])
    return lambda truth, prediction: overlap(np.searchsorted(truths, truth), np.searchsorted(predictions, prediction))


def of_regions(scenes: Scenes, regions: Ints, predictions: Ints, crowds: Bools) -> Overlap:
    """The overlap with labels that get no row: by mask where both sides have one, and else by box."""
    boxes = scenes.truth.boxes[regions]
    has_box = np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] >= 0).all(axis=1)
    has_mask = scenes.truth.masked[regions] & scenes.predictions.masked[predictions].all()
    ways = []
    for usable, make in ((has_mask, of_masks), (has_box & ~has_mask, of_boxes)):
        if usable.any():
            ways.append((usable, np.cumsum(usable) - 1, make(scenes, regions[usable], predictions, crowds[usable])))

    def overlap(region: Ints, prediction: Ints) -> Floats:
        iou = np.zeros(len(region))
        for usable, position, measure in ways:
            fits = usable[region]
            iou[fits] = measure(position[region[fits]], prediction[fits])
        return iou

    return overlap


def of_polygons(scenes: Scenes, people: Ints, predictions: Ints, crowds: Bools) -> Overlap:
    """IoU by exact area. Polygons may be concave, and may have several parts."""
    try:
        import shapely
    except ImportError as error:
        raise FairnessError("Matching polygons needs shapely. Run `pip install shapely`.") from error

    def shapes_of(labels: Labels, rows: Ints) -> np.ndarray:
        shapes = np.empty(len(rows), dtype=object)
        for position, row in enumerate(rows.tolist()):
            outlines = [np.array(points, dtype=float) for points in labels.shapes.get(row, ()) if len(points) > 2]
            if not all(np.isfinite(points).all() for points in outlines):
                raise FairnessError(
                    f"{scenes.paths[labels.images[row]]}: the polygon {labels.ids[row]} has a point that is not a "
                    "number. Correct it, or delete it."
                )
            shapes[position] = shapely.union_all([shapely.make_valid(shapely.Polygon(points)) for points in outlines])
        return shapes

    true_shapes = shapes_of(scenes.truth, people)
    predicted_shapes = shapes_of(scenes.predictions, predictions)

    def overlap(person: Ints, prediction: Ints) -> Floats:
        shared = shapely.area(shapely.intersection(true_shapes[person], predicted_shapes[prediction]))
        predicted_area = shapely.area(predicted_shapes[prediction])
        whole = np.where(crowds[person], predicted_area, shapely.area(true_shapes[person]) + predicted_area - shared)
        # Rounding undoes the error of having been stored as fractions of the image.
        return np.round(np.divide(shared, whole, out=np.zeros(len(person)), where=shared > 0), 12)

    return overlap


def of_boxes(scenes: Scenes, people: Ints, predictions: Ints, crowds: Bools | None = None) -> Overlap:
    """IoU in pixels, so that an IoU of exactly 0.5 in the user's file is exactly 0.5 here."""
    if scenes.measured is not None:
        return scenes.measured.among(people, predictions, crowds)
    unsized = np.isnan(scenes.sizes.sum(axis=1))
    scales = np.tile(np.where(unsized[:, None], _NOMINAL_SIZE, scenes.sizes), 2)

    def pixels(labels: Labels, rows: Ints, kind: str) -> Floats:
        boxes = labels.boxes[rows]
        broken = rows[~np.isfinite(boxes).all(axis=1) | (boxes[:, 2:] < 0).any(axis=1)]
        if len(broken):
            row = broken[0]
            raise FairnessError(
                f"{scenes.paths[labels.images[row]]}: the {kind} {labels.ids[row]} has the bounding box "
                f"{labels.boxes[row].tolist()}. Give it four numbers, with no negative width or height, or delete it."
            )
        # Rounding undoes the error of having been stored as fractions of the image.
        return np.round(boxes * scales[labels.images[rows]], 9)

    true_boxes = pixels(scenes.truth, people, "label")
    exact = box_overlap(true_boxes, pixels(scenes.predictions, predictions, "prediction"), crowds)
    if not unsized.any():
        return exact
    in_unsized_image = unsized[scenes.truth.images[people]]

    def overlap(person: Ints, prediction: Ints) -> Floats:
        iou = exact(person, prediction)
        return np.where(in_unsized_image[person], np.round(iou, 9), iou)

    return overlap


def of_masks(scenes: Scenes, people: Ints, predictions: Ints, crowds: Bools | None = None) -> Overlap:
    """IoU by pixel count. Every one of these labels has a mask, and every image with people a size."""
    if scenes.measured is not None:
        return scenes.measured.among(people, predictions, crowds)
    frames_touch = box_overlap(_frames(scenes, scenes.truth, people), _frames(scenes, scenes.predictions, predictions))

    def measure_pairs(person: Ints, prediction: Ints) -> list[float]:
        true_masks = _unpacked(scenes, scenes.truth, people[person])
        predicted_masks = _unpacked(scenes, scenes.predictions, predictions[prediction])
        on_crowd = np.zeros(len(person), dtype=bool) if crowds is None else crowds[person]
        ious = []
        for truth, predicted, is_crowd in zip(true_masks, predicted_masks, on_crowd.tolist(), strict=True):
            shared = truth.shared(predicted)
            whole = predicted.area if is_crowd else truth.area + predicted.area - shared
            ious.append(shared / whole if shared else 0.0)
        return ious

    def overlap(person: Ints, prediction: Ints) -> Floats:
        iou = np.zeros(len(person))
        # Unpacking a mask is most of the work, so only those whose boxes touch are unpacked.
        touching = np.flatnonzero(frames_touch(person, prediction) > 0)
        parts = np.array_split(touching, len(touching) // _PAIRS_AT_ONCE + 1)
        # Unpacking and counting leave Python's lock to other threads, but the steps between them soon fill it.
        with ThreadPoolExecutor(min(workers.cores(), _MOST_THREADS)) as pool:
            measured = pool.map(lambda pairs: measure_pairs(person[pairs], prediction[pairs]), parts)
            for pairs, ious in zip(parts, measured, strict=True):
                iou[pairs] = ious
        return iou

    return overlap


def measure(scenes: Scenes, crowds: Bools, *, use_masks: bool) -> MeasuredOverlaps:
    """Every overlap that matching could ask for, so that the boxes and masks need not be kept."""
    of_shapes = of_masks if use_masks else of_boxes
    people, predictions = np.arange(len(scenes.truth)), np.arange(len(scenes.predictions))
    person, prediction = pairs_in_images(scenes.truth.images, scenes.predictions.images)
    as_person = of_shapes(scenes, people, predictions)(person, prediction)
    as_region = as_person.copy()
    on_crowd = crowds[person]
    if on_crowd.any():
        as_region[on_crowd] = of_shapes(scenes, people, predictions, crowds)(person[on_crowd], prediction[on_crowd])
    return MeasuredOverlaps.of_pairs(person, prediction, as_person, as_region, np.ones(len(people), dtype=bool))


def _look_like_pixels(boxes: Floats) -> Bools:
    is_large = (boxes[:, 2] > _LEAST_PIXELS) & (boxes[:, 3] > _LEAST_PIXELS)
    return is_large & (np.maximum(boxes[:, 0] + boxes[:, 2], boxes[:, 1] + boxes[:, 3]) > _LEAST_PIXEL_END)


def _require_masks(scenes: Scenes, labels: Labels, rows: Ints) -> None:
    bare = rows[~labels.masked[rows]]
    if len(bare):
        raise FairnessError(
            f"{scenes.paths[labels.images[bare[0]]]}: the label {labels.ids[bare[0]]} has no mask. Give every object "
            "and prediction one, or pass use_masks=False."
        )


def _frames(scenes: Scenes, labels: Labels, rows: Ints) -> Floats:
    """A box around each mask: its own with a margin for rounding, or the whole image if it overflows."""
    boxes = [_WHOLE_IMAGE if mask.overflow else box for mask, box in map(labels.masks.__getitem__, rows.tolist())]
    scales = np.tile(np.nan_to_num(scenes.sizes[labels.images[rows]]), 2)
    return np.reshape(boxes, (-1, 4)) * scales + (-1, -1, 3, 3)


def _unpacked(scenes: Scenes, labels: Labels, rows: Ints) -> Iterator[masks.Placed]:
    """The mask of each row. One is kept until its last use and no longer, so that its memory serves again at once."""
    uses_left = Counter(rows.tolist())
    kept: dict[int, masks.Placed] = {}
    sizes = scenes.sizes[labels.images[rows]].astype(int).tolist()
    for row, (width, height) in zip(rows.tolist(), sizes, strict=True):
        mask = kept.pop(row, None) or masks.placed(*labels.masks[row], width, height)
        uses_left[row] -= 1
        if uses_left[row] and len(kept) < _MOST_UNPACKED:
            kept[row] = mask
        yield mask
