import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.evaluators.shared import conditions
from support.draws import draws


def scenes_of(boxes, images, size=(400.0, 200.0)):
    n, n_images = len(boxes), max(images) + 1
    truth = Labels(
        np.arange(n).astype(str),
        np.array(images),
        np.full(n, "person"),
        np.array(boxes, float),
        np.ones(n),
        np.zeros(n),
    )
    ids = np.arange(n_images).astype(str)
    return Scenes(ids, list(ids), np.tile(size, (n_images, 1)), np.ones(n_images, bool), truth, truth)


def levels(scenes):
    n = len(scenes.truth)
    derived = conditions.of_boxes(scenes, np.ones(n, bool), np.arange(n), lambda name: None)
    return {name: attribute.cells() for name, attribute in derived.items()}


def test_each_level_follows_from_the_box_in_pixels():
    # In pixels, these are 40 x 50, 120 x 100 and, in another image, 40 x 49.
    derived = levels(scenes_of([(0.1, 0.1, 0.1, 0.25), (0, 0.1, 0.3, 0.5), (0.1, 0.1, 0.1, 0.245)], [0, 0, 1]))

    assert derived["height_in_pixels"] == ["50-99", "100-199", "under 50"]
    assert derived["box_shape"] == ["upright", "wide", "upright"]
    assert derived["cut_by_frame"] == ["not cut", "cut", "not cut"]
    assert derived["overlap_with_others"] == ["35% or more", "5-35%", "under 5%"]


def test_without_the_images_size_height_and_shape_are_not_guessed():
    derived = levels(scenes_of([(0.1, 0.1, 0.1, 0.25)], [0], size=(np.nan, np.nan)))

    assert set(derived) == {"box_size", "people_per_image", "cut_by_frame", "overlap_with_others"}


@settings(max_examples=draws(25))
@given(st.integers(0, 10**6), st.integers(1, 30))
def test_overlap_is_what_pycocotools_gives_for_crowds(seed, n):
    rng = np.random.default_rng(seed)
    boxes, images = rng.uniform(0.01, 0.5, (n, 4)), rng.integers(3, size=n)
    shares = coco_mask.iou(boxes, boxes, np.ones(n, np.uint8))
    expected = np.where((images[:, None] == images) & ~np.eye(n, dtype=bool), shares, 0).max(axis=1)

    truth = scenes_of(boxes, images.tolist()).truth

    assert conditions._covered_shares(truth, np.ones(n, bool)) == pytest.approx(expected)
