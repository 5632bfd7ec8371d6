"""Images' labels as the files that a trainer reads: COCO's JSON, or YOLO's text files."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import yaml

from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.core import masks
from fiftyone_fairness.core.columns import Scenes

IMAGES = "images"
"""The folder of the photos, beside the label files."""

_OF_COCO_ITSELF = ("iscrowd", "keypoints", "area", "ignore")


@dataclass(frozen=True)
class Labelled:
    """Images with a known size, whose every label has a box and a class.

    Attributes:
        names: each image's file name. No two have the same stem.
        classes: those of the whole dataset, so that two exports of it number them alike.
        crowds: the labels that are regions of many people.
    """

    scenes: Scenes
    names: Sequence[str]
    classes: Sequence[str]
    crowds: Bools


def coco(labelled: Labelled) -> dict[str, str]:
    """The text of each file, by its path in the export."""
    sizes = labelled.scenes.sizes.astype(int).tolist()
    document = {
        "info": {},
        "images": [
            {"id": number, "file_name": name, "width": width, "height": height}
            for number, (name, (width, height)) in enumerate(zip(labelled.names, sizes, strict=True), start=1)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(labelled.classes, start=1)],
        "annotations": [_annotation(labelled, row) for row in range(len(labelled.scenes.truth))],
    }
    return {"labels.json": json.dumps(document)}


def yolo(labelled: Labelled) -> dict[str, str]:
    """Boxes only. The format has no crowd regions, so they are left out, as Ultralytics' own converter leaves them."""
    truth = labelled.scenes.truth
    # Ultralytics drops the whole image if one box reaches outside it.
    top_left = truth.boxes[:, :2].clip(0, 1)
    bottom_right = (truth.boxes[:, :2] + truth.boxes[:, 2:]).clip(0, 1)
    centred = np.hstack(((top_left + bottom_right) / 2, bottom_right - top_left))

    lines: list[list[str]] = [[] for _ in labelled.names]
    for row in np.flatnonzero(~labelled.crowds).tolist():
        box = " ".join(f"{number:.6f}" for number in centred[row])
        lines[truth.images[row]].append(f"{labelled.classes.index(truth.labels[row])} {box}\n")
    files = {
        f"labels/{PurePath(name).stem}.txt": "".join(of_image)
        for name, of_image in zip(labelled.names, lines, strict=True)
    }
    settings = {"train": IMAGES, "names": dict(enumerate(labelled.classes))}
    return {**files, "data.yaml": yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)}


FORMATS: dict[str, Callable[[Labelled], dict[str, str]]] = {"coco": coco, "yolo": yolo}


def _annotation(labelled: Labelled, row: int) -> dict[str, Any]:
    truth = labelled.scenes.truth
    image = int(truth.images[row])
    width, height = labelled.scenes.sizes[image].astype(int).tolist()
    box = (truth.boxes[row] * (width, height, width, height)).round(3).tolist()
    stored = {name: cells[row] for name, cells in truth.fields.items() if _is_plain(cells[row])}
    annotation = {
        "id": row + 1,
        "image_id": image + 1,
        "category_id": labelled.classes.index(truth.labels[row]) + 1,
        "bbox": box,
        "area": box[2] * box[3],
        **{name: stored[name] for name in _OF_COCO_ITSELF if name in stored},
        "iscrowd": int(labelled.crowds[row]),
        "attributes": {name: value for name, value in stored.items() if name not in _OF_COCO_ITSELF},
    }
    if row in truth.masks:
        encoded = masks.to_coco(*truth.masks[row], width, height)
        annotation["segmentation"] = {"size": encoded["size"], "counts": encoded["counts"].decode()}
    elif row in truth.shapes and "keypoints" in truth.fields:
        # FiftyOne's own Keypoints are in fractions of the image, and COCO marks a visible point with 2.
        points = np.reshape(truth.fields["keypoints"][row], (-1, 3)) * (width, height, 2)
        annotation["keypoints"] = np.nan_to_num(points).ravel().tolist()
    elif row in truth.shapes:
        outlines = truth.shapes[row]
        annotation["segmentation"] = [(np.array(outline) * (width, height)).ravel().tolist() for outline in outlines]
    if "keypoints" in annotation:
        annotation["num_keypoints"] = int(np.count_nonzero(annotation["keypoints"][2::3]))
    return annotation


def _is_plain(value: object) -> bool:
    """Whether JSON can hold it. That leaves out blanks, embeddings and the labels that models wrote on people."""
    if isinstance(value, list):
        return all(map(_is_plain, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, str | int)
