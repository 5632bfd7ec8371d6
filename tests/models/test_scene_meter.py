import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from fiftyone_fairness.analysis.conditions import CONDITIONS, SHARPNESS
from fiftyone_fairness.models.scene_meter import measure


@pytest.fixture(scope="module")
def photo(photo_folder):
    return Image.open(min((photo_folder / "images").iterdir())).convert("RGB")


def test_the_colour_of_a_person_changes_nothing(photo):
    def with_person(colour):
        painted = photo.copy()
        width, height = photo.size
        ImageDraw.Draw(painted).rectangle((0.2 * width, 0.1 * height, 0.7 * width, 0.9 * height), fill=colour)
        return measure(painted, [(0.2, 0.1, 0.5, 0.8)])

    assert with_person("black") == with_person("white")


def test_exposure_moves_only_the_light_and_blur_moves_the_sharpness(photo):
    as_taken = measure(photo, [])
    darker = measure(ImageEnhance.Brightness(photo).enhance(0.5), [])
    blurred = measure(photo.filter(ImageFilter.GaussianBlur(max(photo.size) / 200)), [])

    assert darker == pytest.approx((as_taken.light / 2, as_taken.contrast, as_taken.sharpness), abs=0.02)
    assert blurred.sharpness < CONDITIONS[SHARPNESS].edges[0] < CONDITIONS[SHARPNESS].edges[1] < as_taken.sharpness


def test_two_grey_halves_have_the_light_and_contrast_of_the_definition():
    halves = Image.fromarray(np.repeat([[51, 153]], 20, axis=1).repeat(20, axis=0).astype(np.uint8))

    assert measure(halves, [])[:2] == pytest.approx((0.6, 0.2 / 0.4))


def test_a_photo_that_is_all_person_has_no_readings(photo):
    assert all(map(math.isnan, measure(photo, [(0, 0, 1, 1)])))
