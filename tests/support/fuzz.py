"""A bounded fuzz run of the parsers: `python -m support.fuzz FOLDER ROUNDS`. Any error but a FairnessError ends it."""

import copy
import json
import random
import resource
import sys
import warnings
import xml.etree.ElementTree as ET
from pathlib import Path

import pandas as pd

import fiftyone_fairness as fof
from fiftyone_fairness.core import rle
from fiftyone_fairness.core.records import StoredImage
from fiftyone_fairness.loaders import (
    bdd,
    boxes,
    coco,
    drafts,
    facet,
    fit,
    formats,
    label_studio,
    mot,
    mot_labels,
    people_table,
    results,
)
from fiftyone_fairness.loaders.presets import PRESETS
from fiftyone_fairness.loaders.reader import read_table
from fiftyone_fairness.store.importers import cvat, voc, yolo
from fiftyone_fairness.synthetic import writer
from support import exports, footage
from support.scene import IDS, SIZES, Scene

JUNK = [
    None,
    "",
    "x",
    "1e999",
    -1,
    0,
    1e300,
    10**400,
    float("nan"),
    True,
    [],
    {},
    [[]],
    [1, "a"],
    [[1, 2], {}],
    {"size": 1},
    "\ud800",
    "a\0b",
]
SPLICES = [
    b",",
    b";",
    b'"',
    b"\n",
    b"\0",
    b"\xff",
    b"-",
    b"1e999",
    b"nan",
    b"9" * 5000,
    b"[",
    b"]",
    b"\t",
    b" ",
    b"%",
    b"\xc2\xb2",
    b"../",
]


def garble_bytes(rng, data):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data = (
            data[:at] + rng.choice([*SPLICES, b"", data[at // 2 : at]]) + data[at + rng.choice([0, 1, 1, 5, 10**6]) :]
        )
    return data


def garble_json(rng, data):
    node = document = json.loads(data)
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85:
            node = node[key]
            continue
        text = garble_bytes(rng, node[key].encode()).decode("latin-1") if isinstance(node[key], str) else None
        node[key] = text if text and rng.random() < 0.6 else copy.deepcopy(rng.choice(JUNK))
        return json.dumps(document).encode()


def garble_json_lines(rng, data):
    lines = data.splitlines()
    at = rng.randrange(len(lines))
    lines[at] = garble_json(rng, lines[at])
    return b"\n".join(lines)


def garble_xml(rng, data):
    """Change, drop or repeat one part. The XML stays well-formed, so that it gets past the XML parser."""
    root = ET.fromstring(data)
    parent = rng.choice([element for element in root.iter() if len(element)])
    element = rng.choice(list(parent))
    junk = ascii(rng.choice(JUNK)).strip("'")
    change = rng.choice(["drop", "repeat", "empty", "text", "attribute", "attribute"])
    if change == "drop":
        parent.remove(element)
    elif change == "repeat":
        parent.append(copy.deepcopy(element))
    elif change == "empty":
        element.clear()
    elif change == "attribute" and element.attrib:
        element.set(rng.choice(list(element.attrib)), junk)
    else:
        element.text = junk
    return ET.tostring(root)


GARBLERS = {".json": garble_json, ".jsonl": garble_json_lines, ".xml": garble_xml}


def checked_to_coco(runs, height, width, original=rle.to_coco):
    assert runs.min() >= 0 and runs.sum() == height * width, "a garbled RLE reached pycocotools"
    return original(runs, height, width)


def targets(folder):
    """Each file to garble, and how to read it."""
    scene = Scene(folder)
    for entry in (scene.labels["annotations"][0], scene.detections[0]):
        entry["segmentation"] = {
            "size": [100, 200],
            "counts": rle.to_coco(rle.parse([1500, 60, 40, 60, 18340], 100, 200), 100, 200)["counts"].decode(),
        }
    for entry in (scene.labels["annotations"][1], scene.detections[1]):
        entry["segmentation"] = [[70, 20, 110, 20, 90, 80]]
    scene.detections[2]["keypoints"] = [160, 20, 2]
    stored = [StoredImage(name, str(scene.images / name), *size, str(IDS[name])) for name, size in SIZES.items()]
    writer.write_demo(folder / "facet", 2)
    records = pd.DataFrame(
        {"id": [1, 2, 3], "g": ["a", "b", "[1, 2]"], "age": [1.5, 30, 70], "t": [1, 0, 1], "p": [1, 1, 0]}
    )
    records.to_csv(folder / "records.csv")
    records.to_excel(folder / "records.xlsx")
    records.to_parquet(folder / "records.parquet")

    def imported(found):
        return fit.to_labels(found, stored, {"1": "person", "2": "dog"}, None, True)

    def detection_table(path):
        table = read_table(path, people_table.KNOWN_COLUMNS)
        raw = boxes.from_table(table, None, None, None)[0]
        return raw and imported(results.from_table(table, raw, stored, results.Stated()))

    def read_facet(_):
        return facet.read_facet([folder / "facet"], masks="all", unpack_dir=None, progress=False)

    def audit(path):
        return str(fof.evaluate_table(path, truth="t", prediction="p", attributes=["g", "age"], id="id"))

    common = {"missing_images": "skip", "progress": False}

    def labelled(read, labels):
        def read_labels(_):
            formats.find(labels)
            return drafts.finish(read(drafts.Request(labels)), None, False)

        return read_labels

    def table_with(layout):
        return lambda path: people_table.read_people_table(scene.images, path, layout, **common)

    yolo_yaml, voc_folder = exports.yolo(scene), exports.voc(scene)
    outlines = yolo_yaml.parent / "labels/val/park.txt"
    outlines.write_text(outlines.read_text() + "1 0.1 0.1 0.5 0.1 0.1 0.9\n")
    cvat_xml = exports.cvat(scene)
    more_shapes = '<polygon label="dog" points="0,0;10,0;0,10"/><tag label="night"/></image>'
    cvat_xml.write_text(cvat_xml.read_text().replace("</image>", more_shapes, 1))
    one_file_each = {cvat_xml: cvat.read, exports.bdd(scene): bdd.read, exports.label_studio(scene): label_studio.read}
    sequences, tracker = footage.write_mot(folder / "videos", ["north"], as_images=True)
    frames = [StoredImage(str(number), f"north_{number}.jpg", 200, 100) for number in range(12)]

    def tracked(path):
        positions = {"north": {number + 1: number for number in range(12)}}
        read = mot.to_results({"north": mot.read_rows(path, path.name)}, positions, path.name, results.Stated())
        return fit.to_labels(read, frames, {}, None, True)

    return {
        sequences / "north/gt/gt.txt": lambda _: mot_labels.read(formats.find(sequences).path, None, False),
        tracker / "north.txt": tracked,
        yolo_yaml: labelled(yolo.read, yolo_yaml),
        outlines: labelled(yolo.read, yolo_yaml),
        voc_folder / "Annotations/park.xml": labelled(voc.read, voc_folder),
        **{path: labelled(read, path) for path, read in one_file_each.items()},
        exports.json_lines(scene): table_with(people_table.Layout()),
        exports.fhibe(scene): table_with(PRESETS["fhibe"]),
        scene.coco(): lambda path: coco.read_coco(scene.images, path, box_format=None, box_units=None, **common),
        scene.results(): lambda path: imported(results.read_coco(path, stored, results.Stated())),
        scene.table(): table_with(people_table.Layout()),
        scene.detection_table(): detection_table,
        scene.yolo() / "park.txt": lambda path: imported(
            results.read_yolo(path.parent, stored, SIZES, results.Stated())
        ),
        folder / "facet/annotations/annotations.csv": read_facet,
        folder / "facet/annotations/coco_masks.json": read_facet,
        **{folder / f"records.{suffix}": audit for suffix in ("csv", "xlsx", "parquet")},
    }


def main(folder, rounds, seed=0):
    warnings.simplefilter("ignore")
    readers = targets(folder)
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60 + rounds // 3,) * 2)
    rle.to_coco = checked_to_coco
    rng, read, refused = random.Random(seed), 0, 0
    for path, reader in readers.items():
        clean = path.read_bytes()
        reader(path)
        for _ in range(rounds):
            garble = GARBLERS.get(path.suffix, garble_bytes) if rng.random() < 0.8 else garble_bytes
            path.write_bytes(garble(rng, clean))
            try:
                reader(path)
                read += 1
            except fof.FairnessError:
                refused += 1
        path.write_bytes(clean)
    print(read, refused)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
