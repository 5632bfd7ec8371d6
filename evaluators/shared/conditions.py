"""The conditions of each person, from their boxes and from what was measured of their photos."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fiftyone_fairness.analysis import attributes
from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.conditions import (
    BOX_SIZE,
    CONDITIONS,
    CUT,
    HEAD_COUNT,
    HEIGHT,
    MEASURED,
    OVERLAP,
    SHAPE,
)
from fiftyone_fairness.core.columns import Labels, Scenes

EdgesOf = Callable[[str], Sequence[float] | None]
"""The user's own edges for a condition, if there are any."""

# Whoever draws a box around a cut person stops a pixel or two short of the frame.
_FRAME_MARGIN = 0.005


def of_boxes(scenes: Scenes, everyone: Bools, rows: Ints, edges_of: EdgesOf) -> dict[str, Attribute]:
    """The conditions of these rows of the ground truth. `everyone` are the labels that count as their neighbours."""
    truth = scenes.truth
    left, top, width, height = truth.boxes[rows].T
    if np.isnan(width * height).all():
        return {}
    images = truth.images[rows]
    image_width, image_height = scenes.sizes[images].T
    # Rounding keeps a number that lies exactly on an edge out of the level below.
    pixels_wide = np.round(width * image_width, 6)
    pixels_tall = np.round(height * image_height, 6)
    to_frame = np.minimum(np.minimum(left, 1 - left - width), np.minimum(top, 1 - top - height))
    numbers = {
        BOX_SIZE: np.round(width * height, 12),
        HEAD_COUNT: np.bincount(truth.images[everyone], minlength=len(scenes.ids))[images].astype(float),
        HEIGHT: pixels_tall,
        CUT: _flags(to_frame < _FRAME_MARGIN, known=~np.isnan(to_frame)),
        OVERLAP: np.round(_covered_shares(truth, everyone)[rows], 12),
        SHAPE: _flags(pixels_wide > pixels_tall, known=~np.isnan(pixels_tall)),
    }
    conditions = _in_levels(numbers, edges_of)
    # These are mostly one number, so adjusting for them goes by their levels rather than by deciles.
    for name in conditions.keys() & {CUT, OVERLAP, SHAPE}:
        conditions[name] = replace(conditions[name], numbers=None)
    return conditions


def of_photos(scenes: Scenes, images: Ints, edges_of: EdgesOf) -> dict[str, Attribute]:
    """What `measure_conditions` wrote, with a row for each of these images."""
    measured = [name for name, cells in scenes.fields.items() if is_measured(name, cells)]
    return _in_levels({name: np.array(scenes.fields[name], dtype=float)[images] for name in measured}, edges_of)


def is_measured(name: str, cells: Sequence[Any]) -> bool:
    """A field of the same name that holds words is the user's own attribute."""
    return name in MEASURED and all(cell is None or isinstance(cell, float) for cell in cells)


def _in_levels(numbers_by_name: dict[str, Floats], edges_of: EdgesOf) -> dict[str, Attribute]:
    """Cut at the user's edges, or else at the usual ones, which have names. What nobody has is left out."""
    conditions = {}
    for name, numbers in numbers_by_name.items():
        if np.isnan(numbers).all():
            continue
        edges = edges_of(name)
        if edges is None:
            conditions[name] = attributes.binned(name, numbers, CONDITIONS[name].edges, CONDITIONS[name].levels)
        else:
            conditions[name] = attributes.binned(name, numbers, edges)
    return conditions


def _flags(holds: Bools, *, known: Bools) -> Floats:
    return np.where(known, holds, np.nan)


def _covered_shares(truth: Labels, everyone: Bools) -> Floats:
    """For each label, the largest share of its box that lies in the box of one other person. NaN without a box."""
    all_areas = truth.boxes[:, 2] * truth.boxes[:, 3]
    people = np.flatnonzero(everyone & (all_areas > 0))
    # With the people in order of image and then of left edge, each one's overlaps come right after them.
    people = people[np.lexsort((truth.boxes[people, 0], truth.images[people]))]
    images = truth.images[people]
    left, top, width, height = np.ascontiguousarray(truth.boxes[people].T)
    right, bottom = left + width, top + height

    covered = np.zeros(len(people))
    first = np.arange(len(people))
    step = 1
    while len(first):
        first = first[first + step < len(people)]
        first = first[(images[first + step] == images[first]) & (left[first + step] < right[first])]
        second = first + step
        shared_width = np.minimum(right[first], right[second]) - left[second]
        shared_height = np.minimum(bottom[first], bottom[second]) - np.maximum(top[first], top[second])
        shared = shared_width * np.maximum(shared_height, 0)
        covered[first] = np.maximum(covered[first], shared)
        covered[second] = np.maximum(covered[second], shared)
        step += 1

    shares = np.full(len(truth), np.nan)
    shares[people] = covered / all_areas[people]
    return shares
