"""Videos, a rig of cameras and masks, all made from COCO's photos of people and their labels."""

import json
from collections import defaultdict

import numpy as np
from PIL import Image, ImageOps

from support import footage

SIZE = (320, 240)
PAN = 8


def with_large_people(folder, n):
    """So many photos, each with its people's boxes in fractions. Everyone in them is large."""
    labels = json.loads((folder / "instances.json").read_text())
    person = next(category["id"] for category in labels["categories"] if category["name"] == "person")
    boxes = defaultdict(list)
    for label in labels["annotations"]:
        if label["category_id"] == person:
            boxes[label["image_id"]].append(label["bbox"])
    photos = []
    for image in labels["images"]:
        relative = np.reshape(boxes[image["id"]], (-1, 4)) / ([image["width"], image["height"]] * 2)
        if len(relative) and relative[:, 3].min() > 0.25:
            photos.append((Image.open(folder / "images" / image["file_name"]).convert("RGB"), relative))
    return photos[:n]


def write_pans(folder, photos, n_frames):
    """For each photo, a video in which it slides to the right, with labels in MOTChallenge's layout."""
    width, height = SIZE
    for position, (photo, boxes) in enumerate(photos):
        sequence = folder / f"pan{position}"
        (sequence / "gt").mkdir(parents=True)
        pictures, lines = [], []
        for step in range(n_frames):
            pictures.append(Image.new("RGB", (width + PAN * n_frames, height)))
            pictures[-1].paste(photo.resize(SIZE), (PAN * step, 0))
            for track, box in enumerate(boxes * (width, height, width, height) + (PAN * step + 1, 1, 0, 0), start=1):
                lines.append(",".join(map(str, [step + 1, track, *box.round(2), 1, 1, 1])))
        # Chromium plays VP8 without further codecs.
        footage.write_video(sequence / f"pan{position}.webm", pictures, "VP80")
        (sequence / "gt/gt.txt").write_text("\n".join(lines))
    return folder


def rig(fo, folder, photos):
    """The right camera sees each scene in a mirror."""
    samples = []
    for position, (photo, boxes) in enumerate(photos):
        group = fo.Group()
        mirrored = np.column_stack((1 - boxes[:, 0] - boxes[:, 2], boxes[:, 1:]))
        for camera, picture, seen in (("left", photo, boxes), ("right", ImageOps.mirror(photo), mirrored)):
            path = folder / f"{camera}{position}.jpg"
            picture.save(path)
            people = fo.Detections(detections=[fo.Detection(label="person", bounding_box=box) for box in seen.tolist()])
            samples.append(fo.Sample(path, group=group.element(camera), ground_truth=people))
    dataset = fo.Dataset()
    dataset.add_samples(samples)
    return dataset


def person_masks(folder):
    """By file name, the pixels of each photo that pycocotools gives to any person."""
    from pycocotools.coco import COCO

    coco = COCO(folder / "instances.json")
    masks = {}
    for image in coco.dataset["images"]:
        people = coco.loadAnns(coco.getAnnIds(imgIds=image["id"], catIds=coco.getCatIds(catNms=["person"])))
        empty = np.zeros((image["height"], image["width"]), dtype=bool)
        masks[image["file_name"]] = np.logical_or.reduce([empty, *map(coco.annToMask, people)])
    return masks
