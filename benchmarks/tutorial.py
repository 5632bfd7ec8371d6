"""The peer for loading: the steps that Voxel51's FACET tutorial takes, written anew and mended to run on FiftyOne 1.22.

For each image it filters the whole table, reads each cell with `.loc` and saves label objects. For masks it scans all
annotations, and decodes and crops each mask at full size.
"""

import json

import fiftyone as fo
import numpy as np
import pandas as pd
from PIL import Image
from pycocotools import mask as coco_mask

from fiftyone_fairness.core import facet


def read(folder):
    table = pd.read_csv(folder / "annotations/annotations.csv").set_index("person_id")
    return table, json.loads((folder / "annotations/coco_masks.json").read_text())


def add_people(paths, table):
    dataset = fo.Dataset.from_images(paths)
    dataset.compute_metadata(num_workers=1)
    for sample in dataset.iter_samples(autosave=True):
        rows = table[table["filename"] == sample.filename]
        sample["ground_truth"] = fo.Detections(detections=[_person(rows, i, sample.metadata) for i in rows.index])
    return dataset


def _person(rows, i, size):
    box = json.loads(rows.loc[i, "bounding_box"])
    attributes = {field: bool(rows.loc[i, column]) for field, column in facet.FLAGS.items()}
    attributes["skin_tone"] = {
        f"skin_tone_{tone}": int(rows.loc[i, f"skin_tone_{tone}"]) for tone in (*facet.TONES, "na")
    }
    for field, (prefix, values) in facet.CHOICES.items():
        marked = [value for value in (*values, "na") if rows.loc[i, facet.column(prefix, value)]]
        attributes[field] = marked[0] if marked else None
    relative = [box["x"] / size.width, box["y"] / size.height, box["width"] / size.width, box["height"] / size.height]
    return fo.Detection(label=rows.loc[i, "class1"], bounding_box=relative, person_id=int(i), **attributes)


def add_masks(dataset, document):
    ids = {image["file_name"]: image["id"] for image in document["images"]}
    names = {category["id"]: category["name"] for category in document["categories"]}
    for sample in dataset.iter_samples(autosave=True):
        found, image_id, size = [], ids[sample.filename], sample.metadata
        for entry in [entry for entry in document["annotations"] if entry["image_id"] == image_id]:
            x, y, w, h = entry["bbox"]
            crop = Image.fromarray(255 * coco_mask.decode(entry["segmentation"])).crop((x, y, x + w, y + h))
            box = [x / size.width, y / size.height, w / size.width, h / size.height]
            found.append(fo.Detection(label=names[entry["category_id"]], bounding_box=box, mask=np.array(crop) > 0))
        sample["coco_masks"] = fo.Detections(detections=found)
