"""Conditions: what a photo and a box say of how hard someone is to see. They never describe who that is.

Their levels are fixed, so that each means the same in every dataset.
"""

from dataclasses import dataclass

BOX_SIZE = "box_size"
HEIGHT = "height_in_pixels"
HEAD_COUNT = "people_per_image"
CUT = "cut_by_frame"
OVERLAP = "overlap_with_others"
SHAPE = "box_shape"
LIGHT = "scene_light"
CONTRAST = "scene_contrast"
SHARPNESS = "scene_sharpness"

SIZES = (BOX_SIZE, HEIGHT)
MEASURED = (LIGHT, CONTRAST, SHARPNESS)
"""Those that `measure_conditions` takes from the pixels, and writes to the samples under these names."""


@dataclass(frozen=True)
class Condition:
    """A number, cut into named levels.

    Attributes:
        edges: where each level after the first starts.
        phrase: what follows "people" or "images", with {} for the level.
    """

    edges: tuple[float, ...]
    levels: tuple[str, ...]
    phrase: str


CONDITIONS = {
    BOX_SIZE: Condition((0.01, 0.05, 0.2), ("under 1%", "1-5%", "5-20%", "20% or more"), "who fill {} of the image"),
    HEAD_COUNT: Condition((2, 3, 6), ("1", "2", "3-5", "6 or more"), "in images with a head count of {}"),
    HEIGHT: Condition((50, 100, 200), ("under 50", "50-99", "100-199", "200 or more"), "who are {} pixels tall"),
    CUT: Condition((1,), ("not cut", "cut"), "who are {} by the frame"),
    OVERLAP: Condition((0.05, 0.35), ("under 5%", "5-35%", "35% or more"), "with {} of their box in someone else's"),
    SHAPE: Condition((1,), ("upright", "wide"), "whose box is {}"),
    LIGHT: Condition((0.3, 0.6), ("dark", "dim", "well lit"), "in {} scenes"),
    CONTRAST: Condition((0.25, 0.6), ("low", "medium", "high"), "in scenes of {} contrast"),
    SHARPNESS: Condition((0.35, 0.6), ("blurred", "soft", "sharp"), "in {} photos"),
}
