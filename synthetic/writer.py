"""Writing a synthetic population as FACET's files."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pycocotools import mask as coco_mask

from fiftyone_fairness.core.progress import track
from fiftyone_fairness.loaders.facet import SYNTHETIC_MARKER, SYNTHETIC_NOTICE
from fiftyone_fairness.synthetic import drawing, people
from fiftyone_fairness.synthetic.people import Detector, Population

FOLDERS = ("annotations", "imgs_1", "imgs_2", "imgs_3", "predictions")
DETECTORS = {
    "detector": Detector(darker_gap=0.22, dim_gap=0.1, seed=1),
    "retrained_detector": Detector(0.04, 0.1, seed=2),
}
MASK_KINDS = ("person", "clothing", "hair")


def write_demo(folder: Path, n_images: int) -> dict[str, Path]:
    """Write drawn people, and return the file of each simulated model's predictions."""
    population = people.populate(n_images, round(n_images * 2.2), list(drawing.OUTFITS), (420, 300))
    write_annotations(folder, population)
    masks = []
    with track(True, "Drawing synthetic people", n_images) as advance:
        everyone: list[list[Any]] = [[] for _ in range(n_images)]
        for person in population.people.itertuples():
            everyone[person.image].append(person)
        for image, own in enumerate(everyone):
            picture, parts = drawing.draw(own, (population.width, population.height), image)
            picture.save(image_path(folder, image), quality=88)
            # As in FACET, only some people have masks.
            for person, part in zip(own, parts, strict=True) if image % 4 == 0 else ():
                shapes = (part > 0, part == drawing.CLOTHING, part == drawing.HAIR)
                masks += [
                    mask_annotation(
                        image, person.person_id, kind, coco_mask.encode(np.asfortranarray(shape, dtype=np.uint8))
                    )
                    for kind, shape in enumerate(shapes)
                    if shape.any()
                ]
            advance(1)
    write_masks(folder, population, masks)

    sources = {name: folder / "predictions" / f"{name}.json" for name in DETECTORS}
    for name, detector in DETECTORS.items():
        sources[name].write_text(json.dumps(coco_results(people.detect(population, detector, strays=0.15))))
    sources["classifier"] = folder / "predictions" / "classifier.csv"
    people.classify(population, seed=3).to_csv(sources["classifier"], index=False)
    return sources


def write_annotations(folder: Path, population: Population) -> None:
    for name in FOLDERS:
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / SYNTHETIC_MARKER).write_text(SYNTHETIC_NOTICE + "\n")
    people.annotations(population).to_csv(folder / "annotations" / "annotations.csv")


def image_path(folder: Path, image: int) -> Path:
    return folder / f"imgs_{image % 3 + 1}" / people.file_name(image)


def mask_annotation(image: int, person_id: int, kind: int, encoded: dict[str, Any]) -> dict[str, Any]:
    segmentation = {"size": encoded["size"], "counts": encoded["counts"].decode()}
    link = {"image_id": image + 1, "category_id": kind + 1, "facet_person_id": int(person_id)}
    return {**link, "bbox": coco_mask.toBbox(encoded).tolist(), "segmentation": segmentation}


def write_masks(folder: Path, population: Population, annotations: Iterable[dict[str, Any]]) -> None:
    size = {"width": population.width, "height": population.height}
    document = {
        "images": [{"id": i + 1, "file_name": people.file_name(i), **size} for i in range(population.n_images)],
        "categories": [{"id": i + 1, "name": name} for i, name in enumerate(MASK_KINDS)],
        "annotations": [{"ann_id": i + 1, **entry} for i, entry in enumerate(annotations)],
    }
    (folder / "annotations" / "coco_masks.json").write_text(json.dumps(document))


def coco_results(detections: pd.DataFrame) -> dict[str, Any]:
    """A COCO file of detections, which names its class and refers to images by file name."""
    rows = zip(
        detections["image"].tolist(),
        detections[["x", "y", "w", "h"]].to_numpy().tolist(),
        detections["score"].tolist(),
        strict=True,
    )
    return {
        "images": [{"id": i + 1, "file_name": people.file_name(i)} for i in detections["image"].unique().tolist()],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [{"image_id": i + 1, "category_id": 1, "bbox": box, "score": score} for i, box, score in rows],
    }
