"""COCO files as the dicts that a validation loop has."""

import json
from collections import defaultdict

import numpy as np
from pycocotools import mask as coco_mask


def read(labels, results, *, masks=False):
    """The categories, and a (prediction, target) for each image."""
    truth = json.loads(labels.read_text())
    true_of, predicted_of = defaultdict(list), defaultdict(list)
    for annotation in truth["annotations"]:
        true_of[annotation["image_id"]].append(annotation)
    for result in json.loads(results.read_text()):
        predicted_of[result["image_id"]].append(result)
    images = []
    for image in truth["images"]:
        annotations, detections = true_of[image["id"]], predicted_of[image["id"]]
        target = _shapes(annotations, image, masks) | {
            "image_id": image["id"],
            "image_size": (image["height"], image["width"]),
        }
        for name in ("iscrowd", "area", "parity"):
            target[name] = [annotation.get(name) for annotation in annotations]
        prediction = _shapes(detections, image, masks) | {"scores": np.array([d["score"] for d in detections])}
        images.append((prediction, target))
    return {category["id"]: category["name"] for category in truth["categories"]}, images


def _shapes(annotations, image, masks):
    shapes = {"labels": np.array([annotation["category_id"] for annotation in annotations], dtype=int)}
    if all("bbox" in annotation for annotation in annotations):
        boxes = np.array([annotation["bbox"] for annotation in annotations], dtype=float).reshape(-1, 4)
        shapes["boxes"] = np.hstack((boxes[:, :2], boxes[:, :2] + boxes[:, 2:]))
    if all("keypoints" in annotation for annotation in annotations):
        shapes["keypoints"] = np.array([annotation["keypoints"] for annotation in annotations]).reshape(-1, 17, 3)
    if masks:
        shapes["masks"] = np.array([_pixels(annotation["segmentation"], image) for annotation in annotations])
    return shapes


def _pixels(segmentation, image):
    if isinstance(segmentation, list):
        return coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(segmentation, image["height"], image["width"])))
    if isinstance(segmentation["counts"], list):
        segmentation = coco_mask.frPyObjects(segmentation, image["height"], image["width"])
    return coco_mask.decode(segmentation)


def feed(meter, images, size=8):
    for start in range(0, len(images), size):
        meter.update(*zip(*images[start : start + size], strict=True))
    return meter
