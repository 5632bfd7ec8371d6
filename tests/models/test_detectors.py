"""The real libraries, on trained weights, against their own output."""

import os
import random
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fiftyone_fairness as fof
from fiftyone_fairness.core import masks
from support.processes import kill_during
from support.weights import DETR

PREDICTED = [f"yolo.detections.{name}" for name in ("label", "bounding_box", "confidence")]


def corners(detections):
    boxes = np.array([found.bounding_box for found in detections])
    return np.column_stack((boxes[:, :2], boxes[:, :2] + boxes[:, 2:]))


def assert_same_predictions(ours, theirs):
    for (labels, boxes, scores), expected in zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True):
        assert labels == expected[0]
        np.testing.assert_allclose(np.reshape(boxes, (-1, 4)), np.reshape(expected[1], (-1, 4)), atol=1e-4)
        np.testing.assert_allclose(scores, expected[2], atol=1e-4)


def test_detr_gives_the_known_boxes(photos, trained, data):
    """The browser test of the forms runs it on all the photos, for the known mAR."""
    trained("from_hub", DETR)
    fof.import_predictions(photos, data / "coco_people/detr_results.json", label_field="known")
    view = photos.limit(3)

    run = fof.apply_detector(view, f"hf:{DETR}", label_field="detr")

    ours, known = (fof.evaluate(view, field, min_confidence=0.05) for field in ("detr", "known"))
    assert (run.processed, ours.recall().value > 0.3) == (3, True)
    assert ours.recall().value == pytest.approx(known.recall().value, abs=0.02)
    assert (ours.info["model"]["model"], ours.info["model"]["min_confidence"]) == (f"hf:{DETR}", 0.001)


@pytest.mark.parametrize("options", [{}, {"classes": ["Fall"]}], ids=str)
def test_whole_batches_give_the_stock_predictors_results(photos, trained, options):
    from ultralytics import YOLO

    view = photos.limit(12)

    fof.apply_detector(view, YOLO(trained("yolo")), label_field="yolo", image_size=160, batch_size=12, **options)
    stock = view.values(PREDICTED)
    fof.apply_detector(
        view, trained("yolo"), label_field="yolo", image_size=160, batch_size=12, overwrite=True, **options
    )

    assert any(stock[0])
    assert view.values(PREDICTED) == stock


def test_half_precision_rounds_no_box_on_a_cpu(photos, trained):
    view, options = photos.limit(2), {"label_field": "yolo", "image_size": 160, "device": "cpu", "overwrite": True}
    fof.apply_detector(view, trained("yolo"), **options)
    in_full = view.values(PREDICTED)

    with pytest.warns(fof.FairnessWarning, match="half has no effect on a CPU"):
        run = fof.apply_detector(view, trained("yolo"), half=True, **options)

    assert any(in_full[0])
    assert (view.values(PREDICTED), run.provenance["half"]) == (in_full, False)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_checkpoint_that_was_saved_in_half_precision_runs(photos, trained, tmp_path, dtype):
    import transformers

    folder = trained("from_hub", DETR)
    transformers.AutoModelForObjectDetection.from_pretrained(folder, dtype=dtype).save_pretrained(tmp_path)
    transformers.AutoImageProcessor.from_pretrained(folder).save_pretrained(tmp_path)
    view = photos.limit(1)

    fof.apply_detector(view, f"hf:{tmp_path}", label_field="detr", image_size=320)

    assert fof.evaluate(view, "detr").estimate(metric="ar50").value > 0


@pytest.mark.parametrize("enlarged", [False, True])
def test_yolo_equals_ultralytics(fo, photos, trained, tmp_path, enlarged):
    from ultralytics import YOLO

    view = photos.limit(5)
    for sample in view if enlarged else ():
        image, sample.filepath = Image.open(sample.filepath), str(tmp_path / sample.filename)
        image.resize((image.width * 3, image.height * 3)).save(sample.filepath)
        sample.save()

    fof.apply_detector(view, trained("yolo"), label_field="yolo", reduced_decode=False)

    for sample in view:
        theirs, ours = (
            YOLO(trained("yolo")).predict(sample.filepath, conf=0.001, verbose=False)[0],
            sample.yolo.detections,
        )
        assert [found.label for found in ours] == [theirs.names[int(c)] for c in theirs.boxes.cls]
        np.testing.assert_allclose([found.confidence for found in ours], theirs.boxes.conf, atol=1e-4)
        np.testing.assert_allclose(corners(ours), theirs.boxes.xyxyn, atol=2e-3 if enlarged else 1e-4)
    assert photos.exists("yolo").values("id") == view.values("id")


def test_yolo_masks_equal_ultralytics(photos, trained, tmp_path):
    from pycocotools import mask as coco_mask
    from ultralytics import YOLO

    weights, sample = trained("yolo_seg", tmp_path / "seg.pt"), photos.first()

    fof.apply_detector(photos.limit(1), weights, label_field="seg")

    theirs = YOLO(weights).predict(sample.filepath, conf=0.001, retina_masks=True, verbose=False)[0].masks.data.numpy()
    assert len(sample.seg.detections) == len(theirs) > 0
    for found, pixels in zip(sample.seg.detections, theirs, strict=True):
        stored = masks.Mask(masks.encode(found.mask), getattr(found, "mask_overflow", None))
        assert np.array_equal(coco_mask.decode(masks.to_coco(stored, found.bounding_box, *pixels.shape[::-1])), pixels)
    assert fof.evaluate(photos, "seg", use_masks=True).recall().n == len(sample.ground_truth.detections)


def test_masks_of_a_large_photo_line_up_with_those_of_the_small_one(fo, photos, trained, tmp_path):
    weights, sample = trained("yolo_seg", tmp_path / "seg.pt"), photos.first()
    fof.apply_detector(photos.limit(1), weights, label_field="small")
    image, sample.filepath = Image.open(sample.filepath), str(tmp_path / "large.png")
    image.resize((image.width * 3, image.height * 3), Image.Resampling.NEAREST).save(sample.filepath)
    sample.compute_metadata(overwrite=True)

    fof.apply_detector(photos.limit(1), weights, label_field="large")

    surest = photos.filter_labels("small", fo.ViewField("confidence") > 0.5)
    assert fof.evaluate(surest, "large", gt_field="small", use_masks=True).estimate(metric="ar75").value == 1


def test_a_turned_photo_gives_the_upright_ones_boxes_and_a_damaged_one_is_listed(fo, data, trained, tmp_path, name):
    upright, exif = Image.open(data / "coco_people/images/000000000785.jpg"), Image.Exif()
    exif[274] = 6
    upright.save(tmp_path / "a.png")
    upright.rotate(90, expand=True).save(tmp_path / "b.png", exif=exif)
    (tmp_path / "c.png").write_bytes((tmp_path / "a.png").read_bytes()[:3000])
    dataset = fo.Dataset(name)
    dataset.add_samples([fo.Sample(filepath=str(tmp_path / f"{file}.png")) for file in "abcd"])

    with pytest.warns(fof.FairnessWarning, match=r"Skipped 2 images.*c\.png"):
        run = fof.apply_detector(dataset, trained("yolo"), label_field="yolo")

    boxes = dataset.values("yolo.detections.bounding_box")
    np.testing.assert_allclose(boxes[0], boxes[1], atol=1e-5)
    assert (boxes[2:], [Path(path).name for path in run.unreadable]) == ([None, None], ["c.png", "d.png"])


def test_a_zoo_name_and_a_fiftyone_model_run(fo, photos, trained, monkeypatch):
    import fiftyone.utils.ultralytics as fou
    from ultralytics import YOLO

    monkeypatch.setattr("fiftyone.utils.transformers.DEFAULT_DETECTION_PATH", str(trained("from_hub", DETR)))
    view = photos.limit(2)

    converted = fou.convert_ultralytics_model(YOLO(trained("yolo")))
    with pytest.warns(fof.FairnessWarning, match="image_size has no effect"):
        fof.apply_detector(view, converted, label_field="model", image_size=320)
    fof.apply_detector(view, "detection-transformer-torch", label_field="zoo")
    smaller = fof.apply_detector(view.limit(1), "detection-transformer-torch", label_field="smaller", image_size=320)

    assert smaller.provenance["model"] == "detection-transformer-torch"
    assert smaller.provenance["image_size"]["shortest_edge"] == 320
    assert fof.evaluate(view, "model", person_labels=["Normal", "Fall"]).estimate(metric="ar50").value == 1
    assert fof.evaluate(view, "zoo").estimate(metric="ar50").value == 1
    assert min(view.values("zoo.detections.confidence", unwind=True)) < 0.05


def test_random_weights_and_missing_models_are_refused(dataset, tmp_path):
    import transformers
    from ultralytics import YOLO

    backbone = transformers.ResNetConfig(hidden_sizes=[8], depths=[1], out_features=["stage1"])
    transformers.DetrModel(
        transformers.DetrConfig(backbone_config=backbone, encoder_layers=1, decoder_layers=1)
    ).save_pretrained(tmp_path)
    transformers.DetrImageProcessor().save_pretrained(tmp_path)
    cases = {
        "yolov8n.yaml": "random",
        f"hf:{tmp_path}": "random",
        "yolo-nope.pt": "no weights file",
        "resnet": "hf:ORG/NAME",
    }

    for model, message in (*cases.items(), (YOLO("yolov8n.yaml"), "random"), (3, "not a detector")):
        with pytest.raises(fof.FairnessError, match=message):
            fof.apply_detector(dataset, model, label_field="new")
    assert not dataset.has_field("new")


@pytest.mark.parametrize("file", ["notes.txt", "broken.pt", "broken.onnx", "folder"])
def test_a_file_that_is_no_model_is_refused(dataset, tmp_path, file):
    if file == "folder":
        (tmp_path / file).mkdir()
    else:
        (tmp_path / file).write_text("not a model")

    with pytest.raises(fof.FairnessError, match=f"{file} cannot be loaded as an Ultralytics model"):
        fof.apply_detector(dataset, tmp_path / file, label_field="new")


def test_an_export_gets_photos_at_the_size_it_was_made_for(photos, trained, tmp_path):
    from ultralytics import YOLO

    shutil.copyfile(trained("yolo"), tmp_path / "fall.pt")
    exported = YOLO(tmp_path / "fall.pt").export(format="onnx", imgsz=960, simplify=False)
    sample = photos.first()
    image, sample.filepath = Image.open(sample.filepath), str(tmp_path / "large.png")
    image.resize((image.width * 3, image.height * 3)).save(sample.filepath)
    sample.save()

    with pytest.warns(fof.FairnessWarning, match="exported for 960 pixels"):
        run = fof.apply_detector(photos.limit(1), exported, label_field="onnx", image_size=640)

    theirs = YOLO(exported).predict(sample.filepath, conf=0.001, verbose=False)[0].boxes
    ours = photos.first().onnx.detections
    assert (run.provenance["image_size"], len(ours) > 0) == (960, True)
    np.testing.assert_allclose([detection.confidence for detection in ours], theirs.conf, atol=1e-4)
    np.testing.assert_allclose(corners(ours), theirs.xyxyn, atol=2e-3)


def test_a_run_continues_but_never_mixes_two_models_or_settings(dataset, trained):
    fof.apply_detector(dataset.limit(1), trained("yolo"), label_field="yolo", image_size=64)

    with pytest.raises(fof.FairnessError, match="differs in image_size"):
        fof.apply_detector(dataset, trained("yolo"), label_field="yolo", image_size=96)
    with pytest.raises(fof.FairnessError, match="holds predictions of results"):
        fof.apply_detector(dataset, trained("yolo"), label_field="pred")
    rest = fof.apply_detector(dataset, trained("yolo"), label_field="yolo", image_size=64)
    again = fof.apply_detector(dataset, trained("yolo"), label_field="yolo", image_size=96, overwrite=True)

    assert (rest.processed, rest.already_done, again.processed, again.provenance["image_size"]) == (3, 1, 4, 96)
    assert set(rest.provenance) == {
        *("model", "library", "weights", "classes", "image_size", "kept_classes", "half", "reduced_decode"),
        *("min_confidence", "alteration", "device", "created"),
    }


def test_images_that_nms_gave_up_on_are_run_again(photos, trained, monkeypatch):
    from ultralytics import YOLO
    from ultralytics.utils import nms

    from fiftyone_fairness.models import yolo

    view, original = photos.match({"metadata.width": 640, "metadata.height": 480}).limit(3), nms.non_max_suppression
    fof.apply_detector(view, trained("yolo"), label_field="yolo", image_size=160)
    expected = view.values(PREDICTED)
    monkeypatch.setattr(nms, "non_max_suppression", lambda *given, **more: original(*given, **more, max_time_img=-9))
    monkeypatch.setattr(yolo, "_NMS_SECONDS", 0)

    fof.apply_detector(view, YOLO(trained("yolo")), label_field="yolo", image_size=160, overwrite=True)

    assert len(view) == 3
    assert_same_predictions(view.values(PREDICTED), expected)


def test_a_killed_run_resumes_to_the_same_predictions(fo, photos, trained):
    options = {"label_field": "yolo", "image_size": 320, "batch_size": 2}
    run = f"fof.apply_detector(dataset, {str(trained('yolo'))!r}, **{options!r}, progress=report)"
    report = "report = lambda share, _: share > 0.2 and (ready.send(True), time.sleep(0.1))"
    setup = f"import time\ndataset = fo.load_dataset({photos.name!r})\n{report}"

    kill_during(f"{setup}\n{run}", run, random.Random(0).uniform(0, 0.3))

    photos.reload()
    resumed = fof.apply_detector(photos, trained("yolo"), **options)
    predictions = photos.values(PREDICTED)
    fof.apply_detector(photos, trained("yolo"), **options, overwrite=True)
    assert 0 < resumed.already_done < 28
    assert_same_predictions(predictions, photos.values(PREDICTED))


def test_two_dask_workers_one_killed_midway_give_the_same_predictions(photos, trained):
    from distributed import Client, LocalCluster

    options = {"label_field": "yolo", "image_size": 320, "batch_size": 2}
    fof.apply_detector(photos, trained("yolo"), **options)
    expected = photos.values(PREDICTED)
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "processes": True, "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        doomed = [next(iter(client.run(os.getpid).values()))]

        def kill_one(share, _):
            if share > 0.3 and doomed:
                os.kill(doomed.pop(), signal.SIGKILL)

        run = fof.apply_detector(
            photos, trained("yolo"), **options, overwrite=True, scheduler=cluster.scheduler_address, progress=kill_one
        )
        loaded = client.run(lambda: sorted({"fiftyone", "ultralytics"} & set(__import__("sys").modules)))

    assert (run.processed, doomed, run.provenance["device"]) == (28, [], "cpu (Dask)")
    assert ["ultralytics"] in loaded.values()
    assert not any("fiftyone" in modules for modules in loaded.values())
    assert_same_predictions(photos.values(PREDICTED), expected)
