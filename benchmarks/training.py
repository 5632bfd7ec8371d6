"""`Meter` against torchmetrics at FACET's size, and the callback's share of a validation.

    python benchmarks/training.py [--peer-share 0.1] [--coco-people FOLDER]

It needs torchmetrics. Each side runs in a process of its own, on the same batches of tensors, and is timed in CPU
seconds.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import facet_sized
import measuring
import numpy as np

import fiftyone_fairness as fof

BATCH = 16
ATTRIBUTES = ["tone", "hairtype", "haircolor", "lighting"]


def batches(share):
    """Synthetic people and detections, as a validation loop has them."""
    import torch

    everyone = facet_sized.population(share)
    people = everyone.people
    results = facet_sized.detections(everyone)
    people_of, results_of = people.groupby("image").indices, results.groupby("image").indices
    true_boxes = torch.tensor(corners(everyone.boxes))
    boxes = torch.tensor(corners(results[["x", "y", "w", "h"]].to_numpy()))
    scores = torch.tensor(results["score"].to_numpy(np.float32))
    columns = {name: people[name].to_numpy(object) for name in ATTRIBUTES}
    images = []
    for image in range(everyone.n_images):
        rows, found = people_of.get(image, []), results_of.get(image, [])
        prediction = {"boxes": boxes[found], "scores": scores[found], "labels": torch.ones(len(found), dtype=int)}
        target = {"boxes": true_boxes[rows], "labels": torch.ones(len(rows), dtype=int), "image_id": image}
        target |= {name: cells[rows].tolist() for name, cells in columns.items()}
        images.append((prediction, target | {"image_size": (facet_sized.HEIGHT, facet_sized.WIDTH)}))
    return [tuple(map(list, zip(*images[i : i + BATCH], strict=True))) for i in range(0, len(images), BATCH)]


def corners(boxes):
    return np.hstack((boxes[:, :2], boxes[:, :2] + boxes[:, 2:])).astype(np.float32)


def measure(side, share):
    """CPU seconds, the mean recall, and the process's peak memory in GB before and after."""
    warnings.simplefilter("ignore")
    given = batches(share)
    if side == "ours":
        metric = fof.Meter(attributes=ATTRIBUTES, categories={1: "person"})
    else:
        from torchmetrics.detection import MeanAveragePrecision

        metric = MeanAveragePrecision()
    memory_before, start = measuring._peak_gigabytes(), time.process_time()
    for predictions, targets in given:
        metric.update(predictions, targets)
    result = metric.compute()
    recall = result.recall().value if side == "ours" else float(result["mar_100"])
    return time.process_time() - start, recall, memory_before, measuring._peak_gigabytes()


def alone(side, share):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, side, share).result()


def against_torchmetrics(peer_share):
    measuring.heading("Meter")
    for share in dict.fromkeys([peer_share, 1.0]):
        ours, recall, before, peak = alone("ours", share)
        peer = "MeanAveragePrecision"
        if share == peer_share:
            theirs, their_recall, _, their_peak = alone("theirs", share)
            assert abs(recall - their_recall) < 1e-4, (recall, their_recall)
            peer += f" (peak {their_peak:.2f} GB)"
        else:
            theirs /= peer_share
            peer += f", scaled up from {peer_share:.0%}"
        memory = f"peak {peak:.2f} GB, of which {before:.2f} is torch and the inputs"
        measuring.faster(f"Meter on {share:.0%} of FACET's size, mAR {recall:.4f} ({memory})", ours, peer, theirs)


def share_of_a_validation(coco_people):
    """The time inside the callback's own steps, as the difference of two whole runs is mostly noise."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from ultralytics import YOLO

    from fiftyone_fairness.models import yolo_validation
    from support import weights, yolo_datasets

    spent = {"in all": 0.0, "in Ultralytics": 0.0}

    def timed(function, account):
        def run(*arguments):
            start = time.process_time()
            function(*arguments)
            spent[account] += time.process_time() - start

        return run

    update = yolo_validation._update
    yolo_validation._update = timed(lambda to, step, *rest: update(to, timed(step, "in Ultralytics"), *rest), "in all")
    yolo_validation._gather = timed(yolo_validation._gather, "in all")
    yolo_validation._on_start = timed(yolo_validation._on_start, "in all")
    yolo_datasets.provide_font()
    with tempfile.TemporaryDirectory() as folder:
        dataset, table = yolo_datasets.write(coco_people, Path(folder) / "people")
        model = YOLO(weights.yolo())
        fof.audit_validations(model, attributes=["size", "box_size"], table=table)
        start = time.process_time()
        model.val(data=dataset, single_cls=True, plots=False, verbose=False, project=folder)
        whole = time.process_time() - start
    ours = spent["in all"] - spent["in Ultralytics"]
    print(f"\nThe callback adds {ours:.3f} s to a validation of {whole - ours:.1f} s: {ours / (whole - ours):.2%}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-share", type=float, default=1.0, help="run the peer on this share; 0 skips both")
    parser.add_argument("--coco-people", type=Path, help="the folder of photos with instances.json, for the callback")
    options = parser.parse_args()
    if options.peer_share:
        against_torchmetrics(options.peer_share)
    if options.coco_people:
        share_of_a_validation(options.coco_people)
