"""200 synthetic people, of whom the first 40 have an odd look. The model misses 32 of those, and nobody else."""

import numpy as np
import pandas as pd

import fiftyone_fairness as fof
from support import shortcuts

ODD = np.arange(200) < 40
FOUND = np.arange(200) >= 32
BOXES = ([0.1, 0.1, 0.3, 0.8], [0.6, 0.1, 0.3, 0.8])


def vectors(seed=0):
    return np.random.default_rng(seed).normal(size=(200, 16)) + 3 * ODD[:, None]


def table():
    return pd.DataFrame({"found": FOUND, "site": np.where(ODD, "north", "south")})


def discovery():
    return fof.discover(fof.evaluate_table(table(), score="found", attributes=["site"]), vectors())


def build(fo, name, seed=0):
    """Two people to a sample, with their vectors in "look" and an audit of "pred". The photos do not exist."""
    looks, samples = vectors(seed), []
    for image in range(100):
        rows = {2 * image + side: box for side, box in enumerate(BOXES)}
        people = [fo.Detection(label="person", bounding_box=box, look=looks[row]) for row, box in rows.items()]
        boxes = [
            fo.Detection(label="person", bounding_box=box, confidence=0.9) for row, box in rows.items() if FOUND[row]
        ]
        labels = {"ground_truth": fo.Detections(detections=people), "pred": fo.Detections(detections=boxes)}
        samples.append(fo.Sample(filepath=f"synthetic-{seed}-{image}.jpg", **labels))
    dataset = fo.Dataset(name)
    shortcuts.add_samples(dataset, samples)
    fof.evaluate(dataset, "pred", min_confidence=0.5)
    return dataset
