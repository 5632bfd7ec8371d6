import io
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask

from fiftyone_fairness import FairnessError
from fiftyone_fairness.core import masks, rle

pictures = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14))


def counts_of(pixels):
    return coco_mask.encode(np.asfortranarray(pixels, dtype=np.uint8))["counts"].decode()


@given(pictures, st.tuples(st.floats(-0.5, 1), st.floats(-0.5, 1), st.floats(0, 1.5), st.floats(0, 1.5)))
def test_a_mask_comes_back_whole_from_any_box(pixels, box):
    height, width = pixels.shape
    _, mask = masks.from_runs(rle.parse(counts_of(pixels), height, width), box, width, height)

    assert (coco_mask.decode(masks.to_coco(mask, box, width, height)) == pixels).all()


@given(pictures.filter(np.any))
def test_a_crop_equals_decoding_and_cropping(pixels):
    height, width = pixels.shape
    box, mask = masks.from_runs(rle.parse(counts_of(pixels), height, width), None, width, height)

    rows, columns = np.nonzero(pixels)
    assert (masks.decode(mask.crop) == pixels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]).all()
    assert box[:2] == (columns.min() / width, rows.min() / height)
    assert mask.overflow is None


def test_overflow_is_ignored_once_the_box_has_moved():
    mask = masks.from_pixels(np.ones((10, 10), dtype=bool), (0, 0, 0.5, 0.5))

    assert coco_mask.area(masks.to_coco(mask, (0, 0, 0.5, 0.5), 10, 10)) == 100
    assert coco_mask.area(masks.to_coco(mask, (0.5, 0.5, 0.5, 0.5), 10, 10)) == 25


def test_a_small_mask_is_stretched_over_its_box():
    mask = masks.Mask(masks.encode(np.array([[True, False]])))

    assert coco_mask.toBbox(masks.to_coco(mask, (0.2, 0.2, 0.4, 0.6), 100, 100)).tolist() == [20, 20, 20, 60]


GOOD = counts_of(np.tri(30, 40, dtype=bool))


@pytest.mark.parametrize(
    "counts",
    [
        GOOD[:-5],
        GOOD * 2,
        "X" + GOOD[1:],
        "not a mask",
        "",
        "é",
        "o" * 30 + "0",
        [600, -1, 601],
        [1199],
        [0.5],
        [],
        None,
        7,
    ],
    ids=repr,
)
def test_garbled_counts_are_refused(counts):
    with pytest.raises(FairnessError):
        rle.parse(counts, 30, 40)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (1, 1), (7, 1200)])
def test_a_crop_is_what_numpy_and_zlib_would_write_and_read(shape):
    pixels, saved = np.random.default_rng(0).random(shape) < 0.5, io.BytesIO()
    np.save(saved, pixels)

    assert zlib.decompress(masks.encode(np.asfortranarray(pixels))) == saved.getvalue()
    assert np.array_equal(masks.decode(zlib.compress(saved.getvalue())), pixels)
