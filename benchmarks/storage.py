"""Loading, evaluating and matching, at FACET's size and at ten times that."""

import contextlib
import io
import json
import random

import facet_sized
import fiftyone as fo
import numpy as np
import tutorial
from measuring import alone, faster, heading, longer, seconds
from pycocotools import coco, cocoeval
from pycocotools import mask as coco_mask

import fiftyone_fairness as fof
from fiftyone_fairness.core.boxes import box_overlap
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.evaluators.shared.matching import match
from fiftyone_fairness.synthetic import writer


def _load(folder, name, masks):
    return alone(f"fof.load_facet({str(folder)!r}, name={name!r}, masks={masks!r}, overwrite=True, progress=False)")


def _evaluate(name, field, options=""):
    return alone(f"fof.evaluate(dataset, {field!r}, progress=False, {options})", f"dataset = fo.load_dataset({name!r})")


def _import(dataset, predictions, field, folder, shapes=False):
    document = writer.coco_results(predictions)
    if shapes:
        for entry in document["annotations"]:
            encoded = facet_sized.ellipse(*entry["bbox"])
            entry["segmentation"] = {"size": encoded["size"], "counts": encoded["counts"].decode()}
            del entry["bbox"]  # FiftyOne's mask IoU fails on a box that leaves the image
    (folder / "predictions/passing.json").write_text(json.dumps(document))
    fof.import_predictions(dataset, folder / "predictions/passing.json", label_field=field, progress=False)


def loading(work, scale):
    folder = facet_sized.write(work / f"facet-{scale:g}", scale)
    heading("Loading")
    bare, bare_memory = _load(folder, "bare", "none")
    whole, whole_memory = _load(folder, "whole", "all")
    dataset = fo.load_dataset("bare")

    table, document = tutorial.read(folder)
    paths = random.Random(0).sample(dataset.values("filepath"), min(600, len(dataset)))
    built = []
    times = len(dataset) / len(paths)
    loop = seconds(lambda: built.append(tutorial.add_people(paths, table))) * times
    masks = seconds(lambda: tutorial.add_masks(built[0], document)) * times
    faster(
        f"`load_facet`, no masks ({bare_memory:.1f} GB)",
        bare,
        f"the tutorial's loop ({len(paths)} images, scaled)",
        loop,
    )
    faster(f"`load_facet`, masks ({whole_memory:.1f} GB)", whole, "the same, with its mask loop", loop + masks)

    samples = [sample.copy() for sample in dataset.limit(3000)]
    adding = seconds(lambda: fo.Dataset().add_samples(samples)) * len(dataset) / len(samples)
    faster("`load_facet`, no masks", bare, f"`add_samples` of ready objects ({len(samples):,} images, scaled)", adding)


def _against_peers(label, dataset, field, subset, options="", gt_field="ground_truth"):
    ours, memory = _evaluate(dataset.name, field, options)
    part = dataset.limit(subset).select_fields([gt_field, field]).clone()
    if gt_field == "ground_truth":
        part.set_field(f"{gt_field}.detections.label", "person").save()
    else:
        part.filter_labels(gt_field, fo.ViewField("label") == "person", only_matches=False).save()
    theirs = seconds(lambda: part.evaluate_detections(field, gt_field, compute_mAP=True, use_masks=bool(options)))
    ran = len(dataset.exists(field))
    faster(
        f"`evaluate`, {label} ({memory:.1f} GB)",
        ours,
        f"`evaluate_detections` with mAP ({len(part):,} images, scaled)",
        theirs * ran / len(part),
    )
    collection = fo.core.odm.get_db_conn()[dataset._sample_collection_name]
    longer(f"`evaluate`, {label}", ours, "plain `list(find())`", seconds(lambda: list(collection.find())))
    with no_garbage_collection():
        longer(
            f"`evaluate`, {label}", ours, "the same, garbage collector paused", seconds(lambda: list(collection.find()))
        )
    part.delete()


def with_predicted_masks(work, scale):
    """The images whose people have masks, with a mask for each prediction."""
    folder = facet_sized.write(work / f"facet-{scale:g}", scale)
    dataset = fof.load_facet(folder, name="masked", masks="person", overwrite=True, progress=False)
    masked = dataset.exists("coco_masks")
    predictions = facet_sized.detections(facet_sized.population(scale))
    _import(masked, predictions[predictions["image"] < len(masked)], "seg", folder, True)
    return dataset.exists("seg").clone("masked-only", persistent=True)


def evaluating(work, scale):
    folder = facet_sized.write(work / f"facet-{scale:g}", scale)
    heading("Evaluating")
    dataset = fof.load_facet(folder, name="bare", masks="none", overwrite=True, progress=False)
    fof.import_predictions(dataset, folder / "predictions/detector.json", label_field="detector", progress=False)
    _against_peers("boxes", dataset, "detector", 800)

    # A fifth of the images: the peers' time and memory grow too large beyond that.
    fifth = facet_sized.write(work / f"facet-{scale / 5:g}", scale / 5)
    everyone = facet_sized.population(scale / 5)
    dataset = fof.load_facet(fifth, name="dense", masks="none", overwrite=True, progress=False)
    _import(dataset, facet_sized.detections(everyone, per_image=100), "dense", fifth)
    _against_peers("100 predictions an image, a fifth of the images", dataset, "dense", 60)

    masked = with_predicted_masks(work, scale / 5)
    _against_peers("masks, a fifth of the masked images", masked, "seg", 40, "use_masks=True", "coco_masks")
    masked.delete()


def _coco_evaluation(library, everyone, predictions, shapes):
    """A COCOeval of pycocotools or hotcoco, ready to run."""
    rows = zip(everyone.people["image"].tolist(), everyone.boxes.tolist(), strict=True)
    truths = [
        {"id": i + 1, "image_id": image + 1, "category_id": 1, "bbox": box, "area": 1.0, "iscrowd": 0}
        for i, (image, box) in enumerate(rows)
    ]
    results = writer.coco_results(predictions)["annotations"]
    for entry, shape in zip([*truths, *results], shapes, strict=False):
        entry["segmentation"] = {"size": shape["size"], "counts": shape["counts"].decode()}
    images = [
        {"id": i + 1, "file_name": "", "width": everyone.width, "height": everyone.height}
        for i in range(everyone.n_images)
    ]
    document = {"info": {}, "images": images, "categories": [{"id": 1, "name": "person"}], "annotations": truths}
    if library is None:
        truth = coco.COCO()
        truth.dataset = document
        truth.createIndex()
        run = cocoeval.COCOeval(truth, truth.loadRes(results), "segm" if shapes else "bbox")
        run.params.areaRng = [[0, 1e10]]
        return run
    truth = library.COCO(document)
    return library.COCOeval(truth, truth.loadRes(results), "segm" if shapes else "bbox")


def rle_overlap(people, predictions):
    """The peers start from run-length masks, so here we do too, with pycocotools' IoU of those that touch."""
    near = box_overlap(coco_mask.toBbox(people), coco_mask.toBbox(predictions))

    def overlap(p, d):
        iou, touching = np.zeros(len(p)), np.flatnonzero(near(p, d) > 0)
        iou[touching] = [coco_mask.iou([predictions[d[i]]], [people[p[i]]], [0])[0, 0] for i in touching]
        return iou

    return overlap


def matching(_, scale):
    heading("Matching alone")
    try:
        import hotcoco
    except ImportError:
        hotcoco = None
    cases = (
        ("boxes", 1, None, False),
        ("100 predictions an image, a tenth of the images", 0.1, 100, False),
        ("masks, a tenth of the images", 0.1, None, True),
    )
    for label, share, per_image, masks in cases:
        everyone = facet_sized.population(scale * share)
        predictions = facet_sized.detections(everyone, **({"per_image": per_image} if per_image else {}))
        boxes = predictions[["x", "y", "w", "h"]].to_numpy()
        shapes = [facet_sized.ellipse(*box) for box in (*everyone.boxes, *boxes)] if masks else []
        columns = everyone.people["image"].to_numpy(), predictions["image"].to_numpy(), predictions["score"].to_numpy()

        def ours(everyone=everyone, boxes=boxes, shapes=shapes, columns=columns):
            if shapes:
                n = len(everyone.people)
                return match(*columns, rle_overlap(shapes[:n], shapes[n:]))
            return match(*columns, box_overlap(everyone.boxes, boxes))

        our_time = seconds(ours, 5)
        for name, library in (("pycocotools", None), *([("hotcoco", hotcoco)] if hotcoco else [])):
            with contextlib.redirect_stdout(io.StringIO()):
                their_time = seconds(_coco_evaluation(library, everyone, predictions, shapes).evaluate)
            faster(label, our_time, f"{name}, `evaluate()` only", their_time)


def ten_times(work, scale):
    heading("Ten times the size")
    times = {}
    for name, size in (("bare", scale), ("large", 10 * scale)):
        folder = facet_sized.write(work / f"facet-{size:g}", size, masks=name == "bare")
        load = _load(folder, name, "none")
        source = str(folder / "predictions/detector.json")
        imported = alone(
            f"fof.import_predictions(fo.load_dataset({name!r}), {source!r}, label_field='detector', progress=False)"
        )
        times[name] = {
            "`load_facet`, no masks": load,
            "`import_predictions`": imported,
            "`evaluate`": _evaluate(name, "detector"),
        }
    for step, (large, memory) in times["large"].items():
        longer(
            f"{step} ({memory:.1f} GB)",
            large,
            "the same at FACET's size",
            times["bare"][step][0],
        )

    opened = []
    opening = seconds(lambda: opened.append(fof.load_audit("large", "detector")))
    group = {"skin_tone_group": "medium"}
    viewing = seconds(lambda: opened.append(opened[0].view(group).count("ground_truth.detections")))
    assert opened[1] == opened[0].recall(group).n
    print(
        f"\nThe audit of {len(opened[0]):,} people opens in {opening:.1f} s. "
        f"A view of {opened[1]:,} of them is built and counted in {viewing:.1f} s."
    )
    fo.delete_dataset("large")
