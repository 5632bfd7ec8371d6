"""Synthetic streets whose right answers can be counted by eye. Nothing here needs an image file.

Even images are from the north site and odd ones from the south. Each has a curly-haired person on the left, a
wavy-haired one on the right, and an empty strip along the bottom for false positives.
"""

import uuid

import fiftyone_fairness as fof
from support import shortcuts

SIZE = 200
BOXES = {"curly": [0.1, 0.1, 0.2, 0.5], "wavy": [0.6, 0.1, 0.2, 0.5]}
SITES = ("north", "south")


def site_of(image):
    return SITES[image % 2]


def box(fo, where, label="person", **attributes):
    return fo.Detection(label=label, bounding_box=list(where), **attributes)


def hits(fo, hairs=tuple(BOXES), confidence=0.9):
    """An exact box on each of these people."""
    return [box(fo, BOXES[hair], confidence=confidence) for hair in hairs]


def junk(fo, count, confidence=0.95):
    """Boxes on nobody."""
    return [box(fo, [(slot % 50) / 50, 0.8, 0.02, 0.1], confidence=confidence) for slot in range(count)]


def sample(fo, image, truth, **fields):
    """Lists become `Detections`. A field that is None stays unset, as FiftyOne's own importers leave it."""
    values = {"ground_truth": truth, **fields}
    return fo.Sample(
        filepath=f"/synthetic/{image}.jpg",
        metadata=fo.ImageMetadata(width=SIZE, height=SIZE),
        **{
            name: fo.Detections(detections=value) if isinstance(value, list) else value
            for name, value in values.items()
        },
    )


def dataset_of(fo, samples):
    dataset = fo.Dataset(f"streets-{uuid.uuid4().hex[:10]}")
    shortcuts.add_samples(dataset, samples, dynamic=True)
    return dataset


def people(fo):
    return [box(fo, where, hair=hair) for hair, where in BOXES.items()]


def street(fo, n_images, **models):
    """Each model is a function from an image's number to its predictions, or to None."""
    samples = []
    for image in range(n_images):
        predictions = {name: model(image) for name, model in models.items()}
        samples.append(sample(fo, image, people(fo), site=site_of(image), **predictions))
    return dataset_of(fo, samples)


def audit_of(samples, field="pred", **options):
    return fof.evaluate(samples, field, progress=False, **options)


def flat(text):
    """A printout on one line, so that a sentence can be found wherever it was wrapped."""
    return " ".join(str(text).split())
