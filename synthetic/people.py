"""A synthetic population with FACET's attributes, and simulated models that serve it unequally."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fiftyone_fairness.core import facet

_TONE_SHARES = np.array([7, 15, 18, 15, 12, 9, 7, 7, 6, 4]) / 100
_SHARES = {
    "perceived_gender_presentation": (0.58, 0.41, 0.01),
    "perceived_age_presentation": (0.22, 0.66, 0.12),
    "haircolor": (0.27, 0.11, 0.08, 0.49, 0.03, 0.02),
    "hairtype": (0.06, 0.02, 0.06, 0.48, 0.1, 0.28),
    "lighting": (0.05, 0.2, 0.7, 0.05),
}
_FLAG_SHARES = {
    "has_facial_hair": 0.15,
    "has_tattoo": 0.02,
    "has_face_mask": 0.04,
    "has_headscarf": 0.03,
    "has_eyeware": 0.14,
}


@dataclass(frozen=True)
class Population:
    """A row per person, sorted by image. Boxes are (x, y, w, h) in pixels, in images of one size."""

    people: pd.DataFrame
    n_images: int
    width: int
    height: int

    @property
    def boxes(self) -> np.ndarray:
        return self.people[["x", "y", "w", "h"]].to_numpy()


@dataclass(frozen=True)
class Detector:
    """A simulated detector: how much less likely it is to find darker-skinned people, and those in poor light."""

    darker_gap: float
    dim_gap: float
    seed: int


def file_name(image: int) -> str:
    return f"synthetic_{image + 1:07d}.jpg"


def populate(n_images: int, n_people: int, classes: Sequence[str], size: tuple[int, int], seed: int = 0) -> Population:
    """Everyone in an image shares its light, and mostly its class and skin tone, as in real photos."""
    rng, (width, height) = np.random.default_rng(seed), size
    extra = rng.choice(n_images, n_people - n_images, p=(odds := rng.gamma(1.2, size=n_images)) / odds.sum())
    image = np.sort(np.concatenate((np.arange(n_images), extra)))

    def draw(values: Sequence[object], shares: Sequence[float] | np.ndarray, shared: float) -> np.ndarray:
        own, of_image = (rng.choice(len(values), n, p=shares) for n in (n_people, n_images))
        return np.array(values, dtype=object)[np.where(rng.random(n_people) < shared, of_image[image], own)]

    sizes = 1 / (np.arange(len(classes)) + 4.0)
    people = pd.DataFrame({"image": image, "class1": draw(classes, rng.permutation(sizes / sizes.sum()), 0.9)})
    second = draw(classes, np.full(len(classes), 1 / len(classes)), 0)
    people["class2"] = np.where(rng.random(n_people) < 0.04, second, "")
    people["tone"] = draw(facet.TONES, _TONE_SHARES, 0.6).astype(int)
    for name, shares in _SHARES.items():
        people[name] = draw(facet.CHOICES[name][1], shares, 1.0 if name == "lighting" else 0.2)
    for name, share in _FLAG_SHARES.items():
        people[name] = rng.random(n_people) < share

    heads = np.bincount(image)[image]
    place = np.arange(n_people) - np.searchsorted(image, image)
    scale = rng.beta(2.6, 1.8, n_people)
    # People in caps tend to stand far off: a gap that box size explains.
    people["has_cap"] = rng.random(n_people) < np.where(scale < 0.42, 0.6, 0.07)
    tall = np.minimum(height * (0.16 + 0.72 * scale), 2.9 * width / heads)
    people["w"], people["h"] = np.round(tall * 0.42, 1), np.round(tall, 1)
    centre = (place + 0.5 + rng.uniform(-0.22, 0.22, n_people)) / heads * width
    people["x"] = np.round(np.clip(centre - people["w"] / 2, 0, width - people["w"]), 1)
    people["y"] = np.round(np.clip(height * (0.66 + 0.32 * tall / height / 0.88) - tall, 0, height - tall), 1)
    people["person_id"] = 2**53 + 1 + rng.permutation(n_people)
    return Population(people, n_images, width, height)


def annotations(population: Population, seed: int = 0) -> pd.DataFrame:
    """The population as FACET's annotations.csv: votes, one-hot columns, some unknowns, sorted by person."""
    rng, people = np.random.default_rng(seed + 1), population.people
    n = len(people)
    boxes = [
        json.dumps(dict(zip(("x", "y", "width", "height"), box, strict=True))) for box in population.boxes.tolist()
    ]
    names = [file_name(i) for i in people["image"]]
    table = {
        "person_id": people["person_id"],
        "filename": names,
        "class1": people["class1"],
        "class2": people["class2"],
        "bounding_box": boxes,
    }
    votes = np.clip(people["tone"].to_numpy()[:, None] + rng.choice([-1, 0, 1], (n, 3), p=[0.12, 0.76, 0.12]), 1, 10)
    unsure = rng.random(n) < 0.05
    table |= {f"skin_tone_{tone}": (votes == tone).sum(axis=1) * ~unsure for tone in facet.TONES}
    table["skin_tone_na"] = 3 * unsure
    for name, (prefix, values) in facet.CHOICES.items():
        unsure = rng.random(n) < 0.05
        also = np.where(
            rng.random(n) < (0 if name in (*facet.SINGLE_VALUED, "lighting") else 0.03), rng.choice(values, n), ""
        )
        table |= {facet.column(prefix, v): (((people[name] == v) | (also == v)) & ~unsure).astype(int) for v in values}
        table[f"{prefix}_na"] = unsure.astype(int)
    shown = {"visible_torso": rng.random(n) < 0.95, "visible_face": rng.random(n) < 0.8}
    shown["visible_minimal"] = ~shown["visible_torso"]
    table |= {
        column: (shown[name] if name in shown else people[name]).astype(int) for name, column in facet.FLAGS.items()
    }
    return pd.DataFrame(table).sort_values("person_id", ignore_index=True)


def detect(population: Population, detector: Detector, strays: float) -> pd.DataFrame:
    """Simulated detections (`image, x, y, w, h, score`), with on average `strays` unsure boxes an image."""
    people, rng = population.people, np.random.default_rng(detector.seed)
    n = len(people)
    # Who is hard to find is mostly the same for every detector.
    common = np.random.default_rng(99)
    luck = np.where(rng.random(n) < 0.15, rng.random(n), common.random(n))
    wobble = np.where(rng.random((n, 1)) < 0.15, rng.standard_normal((n, 4)), common.standard_normal((n, 4)))
    small = np.clip(1 - people["h"].to_numpy() / population.height / 0.55, 0, 1)
    dim = people["lighting"].isin(["underexposed", "dimly lit"]).to_numpy()
    chance = 0.97 - 0.62 * small - detector.darker_gap * (people["tone"].to_numpy() >= 8) - detector.dim_gap * dim
    found, faint = luck < chance, (luck >= chance) & (luck < chance + 0.4 * (1 - chance))
    boxes = population.boxes + wobble * (0.028 + 0.06 * small)[:, None] * np.tile(population.boxes[:, 2:], 2)
    scores = np.where(found, rng.beta(5, 1.6, n) * 0.72 + 0.27, rng.uniform(0.03, 0.24, n))
    kept = found | faint

    m = round(strays * population.n_images)
    tall = rng.uniform(0.05, 0.2, m) * population.height
    corners = rng.random((m, 2)) * (population.width * 0.9, population.height * 0.4)
    frame = pd.DataFrame(
        np.vstack((boxes[kept], np.column_stack((corners, tall * 0.42, tall)))).round(2), columns=["x", "y", "w", "h"]
    )
    frame["image"] = np.concatenate((people["image"].to_numpy()[kept], rng.integers(population.n_images, size=m)))
    frame["score"] = np.concatenate((scores[kept], rng.uniform(0.001, 0.2, m))).round(4)
    return frame.sort_values("image", kind="stable", ignore_index=True)


def classify(population: Population, seed: int) -> pd.DataFrame:
    """A simulated classifier that takes feminine-presenting doctors for nurses."""
    people, rng = population.people, np.random.default_rng(seed)
    n = len(people)
    predicted = np.where(rng.random(n) < 0.8, people["class1"], rng.choice(people["class1"].unique(), n))
    stereotyped = (people["class1"] == "doctor") & (people["perceived_gender_presentation"] == "fem")
    predicted = np.where(stereotyped & (rng.random(n) < 0.6), "nurse", predicted)
    scores = np.where(predicted == people["class1"], rng.beta(5, 2, n), rng.beta(2, 3, n)).round(3)
    return pd.DataFrame({"person_id": people["person_id"], "prediction": predicted, "score": scores})
