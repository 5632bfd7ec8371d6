"""A synthetic dataset with a truth and a prediction for every workflow. Each model does worse at the site "south"."""

import itertools

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from support import shortcuts

SIZE = 96
ITEMS = ("cap", "glasses", "scarf")
CLASSES = ("dancer", "guard", "singer")


def build(folder, name=None, identities=60):
    """Two images of each identity, and `pairs.csv` with every pair of images from one site."""
    import fiftyone as fo

    rng, samples = np.random.default_rng(0), []
    (folder / "faces").mkdir(exist_ok=True)
    common = rng.normal(size=16)
    for identity in range(identities):
        south = identity % 2 == 1
        face, colour = rng.normal(size=16) + 0.7 * south * common, tuple(rng.integers(60, 255, 3).tolist())
        for shot in range(2):
            path = folder / "faces" / f"{identity:03}_{shot}.png"
            image = Image.new("RGB", (SIZE, SIZE), (40 + 30 * shot,) * 3)
            ImageDraw.Draw(image).ellipse((24, 14, 72, 82), fill=colour)
            image.save(path)
            sample = fo.Sample(str(path), metadata=fo.ImageMetadata(width=SIZE, height=SIZE), **_fields(fo, rng, south))
            sample["subject_id"], sample["embedding"] = (
                f"id{identity}",
                face + rng.normal(size=16) * (0.3 + 0.4 * south),
            )
            samples.append(sample)
    dataset = fo.Dataset(name)
    shortcuts.add_samples(dataset, samples)
    dataset.info = {"fairness": {"synthetic": True}}
    dataset.save()
    rows = [
        (a.filename, b.filename, int(a.subject_id == b.subject_id), a.site, _cosine(a.embedding, b.embedding))
        for a, b in itertools.combinations(samples, 2)
        if a.site == b.site
    ]
    pd.DataFrame(rows, columns=["a", "b", "genuine", "site", "similarity"]).to_csv(folder / "pairs.csv", index=False)
    return dataset


def _cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def _fields(fo, rng, south):
    noise = 1 + 2 * south
    people, objects, poses = [], [], []
    for left in (0.05, 0.55):
        label, box = CLASSES[rng.integers(3)], [left, 0.1, 0.4, 0.8]
        points = (rng.random((17, 2)) * box[2:] + box[:2]) * SIZE
        hair = ("curly", "wavy")[rng.integers(2)]
        people.append(fo.Detection(label=label, bounding_box=box, hair=hair, area=2000.0, keypoints=_flat(points)))
        near = (box + rng.normal(size=4) * 0.02 * noise).tolist()
        given = label if rng.random() > 0.1 * noise else CLASSES[rng.integers(3)]
        objects.append(fo.Detection(label=given, bounding_box=near, confidence=rng.uniform(0.4, 1)))
        moved = _flat(points + rng.normal(size=(17, 2)) * noise**1.7)
        poses.append(fo.Detection(label="person", bounding_box=near, confidence=rng.uniform(0.4, 1), keypoints=moved))
    smiling, worn, age = rng.random() < 0.5, rng.random(3) < 0.4, rng.uniform(18, 70)
    scores = np.clip(np.append(worn, smiling) * 0.5 + 0.25 + rng.normal(size=4) * 0.1 * noise**2, 0.01, 0.99).tolist()
    words = rng.choice(["a", "person", "in", "red", "blue", "coat", "walks", "sits"], 5, replace=False)
    return {
        "site": "south" if south else "north",
        "ground_truth": fo.Detections(detections=people),
        "objects": fo.Detections(detections=objects),
        "poses": fo.Detections(detections=poses),
        "smiling": fo.Classification(label="yes" if smiling else "no"),
        "smile_score": scores[3],
        "wearing": fo.Classifications(classifications=[fo.Classification(label=own) for own in np.array(ITEMS)[worn]]),
        "wearing_pred": fo.Classifications(
            classifications=[fo.Classification(label=own, confidence=p) for own, p in zip(ITEMS, scores, strict=False)]
        ),
        "age": fo.Regression(value=age),
        "age_pred": fo.Regression(value=age + rng.normal() * 2 * noise + 2 * south),
        "caption": " ".join(words),
        "generated": " ".join(word if rng.random() > 0.1 * noise else "um" for word in words),
    }


def _flat(points):
    return np.column_stack((points, np.full(17, 2))).ravel().tolist()
