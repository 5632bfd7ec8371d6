"""`apply_detector` and `apply_clip` on photos of FACET's size, against the bare forward pass and FiftyOne's own way."""

import os
import time
from pathlib import Path

import fiftyone as fo
import numpy as np
from measuring import faster, heading, longer, seconds
from PIL import Image

import fiftyone_fairness as fof
from fiftyone_fairness.models import base
from support import weights

IMAGES = 28
CLASSES = ("skier", "chef", "cyclist", "baseball_player", "tennis_player", "surfer", "skateboarder", "pedestrian")


def _photos(work):
    """The test data's COCO photos, enlarged to FACET's size, with one or two of each one's largest people."""
    source = Path(os.environ["FAIRNESS_TEST_DATA"]) / "coco_people"
    originals = list(fof.load_coco(source / "images", source / "instances.json", name="originals", overwrite=True))
    (work / "photos").mkdir(exist_ok=True)
    samples = []
    for i in range(IMAGES):
        original, path = originals[i % len(originals)], work / "photos" / f"{i}.jpg"
        image = Image.open(original.filepath).convert("RGB")
        image.resize((2250, 1500) if image.width >= image.height else (1500, 2250), Image.Resampling.BICUBIC).save(
            path, quality=92
        )
        persons = sorted((p for p in original.ground_truth.detections if not p.iscrowd), key=lambda p: -p.area)[
            : 1 + i % 2
        ]
        boxes = [fo.Detection(label="person", bounding_box=p.bounding_box) for p in persons]
        samples.append(fo.Sample(filepath=str(path), ground_truth=fo.Detections(detections=boxes)))
    dataset = fo.Dataset()
    dataset.add_samples(samples)
    dataset.compute_metadata(num_workers=1)
    return dataset


def _running(apply):
    """The seconds from a run's first progress report, when its model is loaded, to its end."""

    started = []
    apply(lambda *_: started.append(time.perf_counter()))
    return time.perf_counter() - started[0]


def _forward(network, shape, count, batch):
    import torch

    device = base.choose_device("auto")
    inputs = torch.rand(batch, *shape, device=device)

    def run():
        with torch.inference_mode():
            for _ in range(count // batch):
                network(inputs)
        if device.startswith("cuda"):
            torch.cuda.synchronize()

    with torch.inference_mode():
        network(inputs)
    return seconds(run) * count / (count // batch * batch)


def inference(work, _):
    if "FAIRNESS_TEST_DATA" not in os.environ:
        print("\nInference is skipped: it needs the photos in FAIRNESS_TEST_DATA.")
        return
    dataset, device = _photos(work), base.choose_device("auto")
    heading(f"Inference on {device}, {IMAGES} photos of 2250 x 1500")
    _detector(dataset, device)
    _clip(dataset, device)


def _detector(dataset, device):
    from fiftyone_fairness.models.yolo import import_ultralytics

    load = import_ultralytics().YOLO

    def ours(field, **options):
        return _running(
            lambda report: fof.apply_detector(dataset, weights.yolo(), label_field=field, progress=report, **options)
        )

    reduced, full = ours("reduced"), ours("full", reduced_decode=False)
    network = load(weights.yolo()).model.fuse(verbose=False).eval().to(device)
    bare = min(_forward(network, (3, 448, 640), IMAGES, batch) for batch in ((1, 4) if device == "cpu" else (32,)))
    model = load(weights.yolo())
    theirs = seconds(lambda: dataset.apply_model(model, label_field="theirs", confidence_thresh=0.001))
    longer("`apply_detector`, YOLOv8s", reduced, "bare forward pass", bare, 1.15)
    longer("the same, full decode", full, "bare forward pass", bare)
    faster("`apply_detector`, YOLOv8s", reduced, "`apply_model`", theirs, 1.5)
    audits = [fof.evaluate(dataset, field, person_labels=["Normal", "Fall"]) for field in ("full", "reduced")]
    print(
        f"| mAR at full decode {audits[0].recall().value:.3f}; "
        f"its change at reduced decode {fof.compare(*audits).change().value:+.3f} | | | | | |"
    )


def _clip(dataset, device):
    import open_clip
    from fiftyone.utils.open_clip import TorchOpenClipModel, TorchOpenClipModelConfig
    from fiftyone.utils.patches import ImagePatchesExtractor

    name, n = weights.siglip(), dataset.count("ground_truth.detections")

    def ours(field, **options):
        return _running(
            lambda report: fof.apply_clip(dataset, name, label_field=field, classes=CLASSES, progress=report, **options)
        )

    reduced = ours("clip")
    ours("clip_full", reduced_decode=False)
    model = open_clip.create_model(name, device=device)
    bare = _forward(model.eval().encode_image, (3, 224, 224), n, 16 if device == "cpu" else n)
    # FiftyOne's own wrapper, a patch at a time, as the tutorial runs it.
    config = {"clip_model": name, "pretrained": None, "classes": list(CLASSES), "text_prompt": "A photo of a"}
    config |= {"entrypoint_fcn": "", "image_size": [224, 224], "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    config["output_processor_cls"] = "fiftyone.utils.torch.ClassifierOutputProcessor"
    wrapper = TorchOpenClipModel(TorchOpenClipModelConfig({**config, "device": device}))
    theirs = seconds(lambda: [wrapper.predict(patch) for patch in ImagePatchesExtractor(dataset, "ground_truth")])
    longer(f"`apply_clip`, SigLIP B/16, {n} people", reduced, "bare forward pass", bare, 1.15)
    faster("`apply_clip`, SigLIP B/16", reduced, "FiftyOne's open_clip model on each patch", theirs, 1.5)
    same = np.mean(
        np.equal(*dataset.values([f"ground_truth.detections.{field}" for field in ("clip", "clip_full")], unwind=True))
    )
    print(f"| same class at full and reduced decode: {same:.1%} | | | | | |")
