"""A synthetic set of FACET's size and layout: `python benchmarks/facet_sized.py FOLDER [--scale 0.1]`.

Its images are hard links to blank JPEGs of FACET's size, and its masks are ellipses.
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
from PIL import Image

from fiftyone_fairness.core import facet, rle
from fiftyone_fairness.synthetic import people, writer

IMAGES, PEOPLE, MASKS, PREDICTIONS = 31_702, 49_551, 69_105, 150_000
WIDTH, HEIGHT = 2250, 1500
# Of a person's box, as (left, top, right, bottom): the person, their clothing and their hair.
_PARTS = ((0, 0, 1, 1), (0.05, 0.25, 0.95, 0.7), (0.3, 0, 0.7, 0.12))
_LINKS_TO_ONE_FILE = 30_000


def population(scale):
    return people.populate(round(IMAGES * scale), round(PEOPLE * scale), facet.CLASSES, (WIDTH, HEIGHT))


def detections(everyone, name="detector", per_image=PREDICTIONS / IMAGES):
    real = len(people.detect(everyone, writer.DETECTORS[name], 0)) / everyone.n_images
    return people.detect(everyone, writer.DETECTORS[name], per_image - real)


def ellipse(x, y, w, h):
    columns = np.arange(max(int(x), 0), min(int(x + w) + 1, WIDTH))
    half = h / 2 * np.sqrt(np.clip(1 - ((columns + 0.5 - x - w / 2) / (w / 2)) ** 2, 0, 1))
    top, bottom = (np.clip(np.round(y + h / 2 + sign * half), 0, HEIGHT).astype(int) for sign in (-1, 1))
    return rle.to_coco(rle.from_segments(columns, top, bottom, HEIGHT, WIDTH), HEIGHT, WIDTH)


def write(folder, scale=1.0, masks=True):
    """Write the set, unless it is there already."""
    if (folder / "complete").exists():
        return folder
    everyone = population(scale)
    writer.write_annotations(folder, everyone)
    for image in range(everyone.n_images):
        path = writer.image_path(folder, image)
        path.unlink(missing_ok=True)
        if image % _LINKS_TO_ONE_FILE == 0:
            Image.new("RGB", (WIDTH, HEIGHT), "grey").save(original := path)
        else:
            os.link(original, path)
    if masks:
        masked = everyone.people.head(round(MASKS * scale / len(_PARTS)))
        shapes = (
            writer.mask_annotation(
                p.image, p.person_id, kind, ellipse(p.x + a * p.w, p.y + b * p.h, (c - a) * p.w, (d - b) * p.h)
            )
            for p in masked.itertuples()
            for kind, (a, b, c, d) in enumerate(_PARTS)
        )
        writer.write_masks(folder, everyone, shapes)
    for name in writer.DETECTORS:
        (folder / "predictions" / f"{name}.json").write_text(
            json.dumps(writer.coco_results(detections(everyone, name)))
        )
    (folder / "complete").touch()
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    options = parser.parse_args()
    write(options.folder, options.scale)
