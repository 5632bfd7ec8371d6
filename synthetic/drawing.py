"""Drawing the synthetic people, each as their attributes say, with masks to match."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

from fiftyone_fairness.core import facet

OUTFITS = {
    "doctor": ("#f4f6f8", "#3c6e91"),
    "nurse": ("#58b3c4", "#3f97a8"),
    "gymnast": ("#c2377f", "#6d2a77"),
    "soccer_player": ("#e23d3d", "#f2f2f2"),
    "farmer": ("#7a9a45", "#46628f"),
    "guitarist": ("#2e2e38", "#4a5a78"),
    "laborer": ("#ff9f1c", "#55606e"),
    "skateboarder": ("#8059c9", "#33373f"),
}
_HAIR = {
    "brown": "#6b4423",
    "blonde": "#e0bd62",
    "grey": "#bfc2c7",
    "black": "#15131a",
    "colored": "#3f9de0",
    "red": "#b5482a",
}
_SCENES = (("#9fd3f2", "#7db36a"), ("#f6d9b0", "#c9a877"), ("#c9d8e8", "#9aa3ad"), ("#bfe6dd", "#6fa88f"))
_EXPOSURE = {"underexposed": 0.42, "dimly lit": 0.66, "well lit": 1.0, "overexposed": 1.28}
_SMOOTHING = 2
CLOTHING, HAIR, SKIN = 1, 2, 3


def draw(people: Sequence[Any], size: tuple[int, int], seed: int) -> tuple[Image.Image, list[np.ndarray]]:
    """The picture, and for each person an array that says which part of them each pixel is."""
    rng, (width, height) = np.random.default_rng(seed), (side * _SMOOTHING for side in size)
    sky, ground = _SCENES[rng.integers(len(_SCENES))]
    image = Image.new("RGB", (width, height), sky)
    pen = ImageDraw.Draw(image)
    for x, y, r in rng.random((3, 3)) * (width, height * 0.25, height * 0.05):
        pen.rounded_rectangle((x - 60 - r * 2, y, x + 60 + r * 2, y + 34 + r), 40, fill="#fafcff")
    for x, w, h in rng.random((4, 3)) * (width, width * 0.2, height * 0.22):
        pen.ellipse((x - w - 90, height * 0.52 - h, x + w + 90, height * 0.75 + h), fill=_blend(sky, ground))
    pen.rectangle((0, height * 0.62, width, height), fill=ground)

    parts = [Image.new("L", size) for _ in people]
    for person, part in sorted(zip(people, parts, strict=True), key=lambda pair: pair[0].h):
        _Figure(person, pen, ImageDraw.Draw(part)).draw()
    image = ImageEnhance.Brightness(image.reduce(_SMOOTHING)).enhance(_EXPOSURE[people[0].lighting])
    ImageDraw.Draw(image).text((6, 4), "SYNTHETIC", fill="#ffffff", stroke_width=1, stroke_fill="#555555")
    return image, [np.asarray(part) for part in parts]


def _blend(a: str, b: str) -> tuple[int, ...]:
    return tuple((int(a[i : i + 2], 16) + int(b[i : i + 2], 16)) // 2 for i in (1, 3, 5))


class _Figure:
    """Draws in a frame of 42 by 100 units that fills the person's box."""

    def __init__(self, person: Any, pen: ImageDraw.ImageDraw, part_pen: ImageDraw.ImageDraw) -> None:
        self.person, self.pen, self.part_pen = person, pen, part_pen

    def shape(
        self, frame: tuple[float, float, float, float], colour: str, part: int, radius: float | None = None
    ) -> None:
        """An ellipse, or with `radius` a rounded rectangle."""
        person, unit = self.person, self.person.h / 100
        corners = [origin + v * unit for origin, v in zip((person.x, person.y) * 2, frame, strict=True)]
        for pen, scale, fill in ((self.pen, _SMOOTHING, colour), (self.part_pen, 1, part)):
            at = [round(v * scale) for v in corners]
            if radius is None:
                pen.ellipse(at, fill=fill)
            else:
                pen.rounded_rectangle(
                    at,
                    min(int(radius * unit * scale), (at[2] - at[0]) // 2 - 1, (at[3] - at[1]) // 2 - 1)
                    if min(at[2] - at[0], at[3] - at[1]) > 3
                    else 0,
                    fill=fill,
                )

    def pair(
        self, frame: tuple[float, float, float, float], colour: str, part: int, radius: float | None = None
    ) -> None:
        left, top, right, bottom = frame
        self.shape(frame, colour, part, radius)
        self.shape((42 - right, top, 42 - left, bottom), colour, part, radius)

    def draw(self) -> None:
        person = self.person
        skin, (shirt, trousers) = facet.MONK_COLOURS[person.tone - 1], OUTFITS[person.class1]
        self._hair_behind()
        self.pair((11, 56, 20, 96), trousers, CLOTHING, 3)
        self.pair((8, 94, 20, 100), "#25252b", CLOTHING, 3)
        self.pair((0, 29, 7, 62), skin, SKIN, 3.5)
        self.shape((18, 20, 24, 30), skin, SKIN, 1)
        self.shape((9, 27, 33, 61), shirt, CLOTHING, 4)
        self.pair((0, 27, 12, 41), shirt, CLOTHING, 5)
        if person.has_tattoo:
            self.shape((1.5, 46, 5.5, 51), "#27608a", SKIN)
        self.shape((12, 3, 30, 24), skin, SKIN)
        self._face(shirt)

    def _hair_behind(self) -> None:
        person, colour = self.person, _HAIR[self.person.haircolor]
        length = 32 if person.perceived_gender_presentation == "fem" else 17
        if person.has_headscarf:
            self.shape((9, 0, 33, 30), "#2f8f83", CLOTHING, 11)
        elif person.hairtype == "coily":
            self.shape((7, 0, 35, 20), colour, HAIR)
        elif person.hairtype == "dreadlocks":
            for x in (8, 11.5):
                self.pair((x, 4, x + 2.6, 31), colour, HAIR, 1.3)
        elif person.hairtype in ("curly", "wavy"):
            for y in range(2, length - 4, 5):
                self.pair((8 + (y % 2), y, 16, y + 7), colour, HAIR)
        elif person.hairtype == "straight":
            self.shape((10, 1, 32, length), colour, HAIR, 6)

    def _face(self, shirt: str) -> None:
        person, colour = self.person, _HAIR[self.person.haircolor]
        if person.hairtype != "bald" and not person.has_headscarf:
            self.shape((12, 0, 30, 9), colour, HAIR)
        if person.has_facial_hair:
            self.shape((14, 17, 28, 25), colour, HAIR)
        if person.has_eyeware:
            self.pair((13.5, 11, 21.2, 14.6), "#5f7fa6", SKIN, 1.5)
        if person.has_face_mask:
            self.shape((13.5, 16, 28.5, 23.5), "#bfe3f5", CLOTHING, 3)
        if person.has_cap:
            self.shape((11.5, 0, 30.5, 8), shirt, CLOTHING, 4)
            self.shape((11.5, 6, 36, 8.6), "#33373f", CLOTHING, 1.2)
