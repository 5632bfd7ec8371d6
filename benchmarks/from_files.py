"""`evaluate_files` against COCO's evaluators, each from the same two files to a mean average recall."""

import contextlib
import io
import json

import facet_sized
import hotcoco
import measuring
import pycocotools.coco
import pycocotools.cocoeval

import fiftyone_fairness as fof
from fiftyone_fairness.synthetic import people, writer

_ATTRIBUTES = ["tone", "perceived_gender_presentation", "perceived_age_presentation", "hairtype"]


def write_files(folder, scale):
    """Synthetic COCO labels with four attributes on each person, and a list of COCO results."""
    everyone = facet_sized.population(scale)
    size = {"width": everyone.width, "height": everyone.height}
    images = [{"id": image + 1, "file_name": people.file_name(image), **size} for image in range(everyone.n_images)]
    rows = zip(
        everyone.people["image"].tolist(),
        everyone.boxes.tolist(),
        everyone.people[_ATTRIBUTES].to_dict("records"),
        strict=True,
    )
    annotations = [
        {"id": number, "image_id": image + 1, "category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        | attributes
        for number, (image, box, attributes) in enumerate(rows, start=1)
    ]
    document = {"info": {}, "images": images, "categories": [{"id": 1, "name": "person"}], "annotations": annotations}
    labels, results = folder / "labels.json", folder / "results.json"
    labels.write_text(json.dumps(document))
    results.write_text(json.dumps(writer.coco_results(facet_sized.detections(everyone))["annotations"]))
    return str(labels), str(results)


def recall_by_peer(dataset_class, evaluation_class, labels, results):
    """The peer's usual steps, with its default settings."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = dataset_class(labels)
        run = evaluation_class(truth, truth.loadRes(results), "bbox")
        run.evaluate()
        run.accumulate()
        run.summarize()
    return run.stats[8]


def from_files(work, scale):
    measuring.heading("From two files")
    files = write_files(work, scale)
    ways = {
        "ours": lambda: fof.evaluate_files(*files, progress=False).recall().value,
        "hotcoco": lambda: recall_by_peer(hotcoco.COCO, hotcoco.COCOeval, *files),
        "pycocotools": lambda: recall_by_peer(pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval, *files),
    }
    recalls = {}

    def timed(name):
        return measuring.seconds(lambda: recalls.update({name: ways[name]()}))

    # Taking turns lets a busy moment slow both alike.
    our_times, hotcoco_times = zip(*((timed("ours"), timed("hotcoco")) for _ in range(5)), strict=True)
    measuring.longer("evaluate_files", min(our_times), "hotcoco", min(hotcoco_times))
    measuring.faster("evaluate_files", min(our_times), "pycocotools", timed("pycocotools"))
    assert max(recalls.values()) - min(recalls.values()) < 1e-9, recalls
