"""The callback in real Ultralytics runs, on real photos."""

import json
import pickle
import socket

import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof
from support import yolo_datasets

QUIET = {"plots": False, "verbose": False, "device": "cpu", "workers": 0}


@pytest.fixture
def yolo(trained, monkeypatch):
    """The trained detector. Any attempt to reach a host is recorded, goes no further, and fails the test."""
    weights = trained("yolo")
    attempts = []

    def refuse(*arguments):
        attempts.append(arguments)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    from ultralytics import YOLO

    yolo_datasets.provide_font()
    yield YOLO(weights)
    assert attempts == []


def pycocotools_recall(labels, predictions_file, size):
    """Of the boxes that Ultralytics itself exported, for the people whose box has that size."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth = COCO(labels)
    truth.dataset.setdefault("info", {})
    image_ids = {image["file_name"]: image["id"] for image in truth.dataset["images"]}
    results = json.loads(predictions_file.read_text())
    for result in results:
        result.update(image_id=image_ids[result["file_name"]], category_id=1)
    run = COCOeval(truth, truth.loadRes(results), "bbox")
    run.params.areaRng = [[0, 1e10]]
    run.evaluate()
    found = []
    for image in filter(None, run.evalImgs):
        for person, matches in zip(truth.loadAnns(image["gtIds"]), image["gtMatches"].T, strict=True):
            is_large = person["bbox"][2] * person["bbox"][3] > 96**2
            if not person["iscrowd"] and is_large == (size == "large"):
                found.append((matches > 0).mean())
    return np.mean(found)


def test_a_validation_gains_each_groups_figure_and_makes_no_network_request(yolo, data, tmp_path):
    dataset, table = yolo_datasets.write(data / "coco_people", tmp_path / "people")
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "people.csv", index=False)
    replaced = fof.audit_validations(yolo, attributes=["box_size"])
    audits = fof.audit_validations(yolo, attributes=["size"], table=tmp_path / "people.csv")

    metrics = yolo.val(data=dataset, imgsz=320, batch=8, single_cls=True, save_json=True, project=tmp_path, **QUIET)

    figures = metrics.results_dict
    assert len(audits.latest) == 138
    assert replaced.latest is None
    for size in ("small", "large"):
        expected = pycocotools_recall(data / "coco_people/instances.json", metrics.save_dir / "predictions.json", size)
        assert figures[f"fairness/mar/size/{size}/value"] == pytest.approx(expected, abs=0.004)
    assert figures["fairness/mar/size/large/value"] > 0.3
    assert figures["fairness/mar/worst_group/bound"] == audits.latest.by_group("size")["low"].min()
    assert figures["fairness/fppi/overall/value"] > 0
    assert figures["metrics/mAP50(B)"] > 0
    assert pickle.loads(pickle.dumps(metrics)).results_dict == figures


def test_each_epoch_of_a_training_logs_the_same_columns(yolo, data, tmp_path):
    dataset, table = yolo_datasets.write(data / "coco_people", tmp_path / "people", n_images=4)
    sites = pd.DataFrame({"filename": table["filename"].unique(), "site": ["a", "b", "a", "b"]})
    audits = fof.audit_validations(yolo, attributes=["site"], table=sites, task="detection", threshold=1.0)

    yolo.train(data=dataset, epochs=2, imgsz=64, batch=4, amp=False, freeze=22, project=tmp_path, **QUIET)

    log = pd.read_csv(yolo.trainer.csv)
    assert log["fairness/recall/worst_group/bound"].tolist() == [0, 0]
    # No prediction reaches the threshold, so precision is undefined, and yet it has its columns.
    assert log["fairness/precision/site/a/value"].isna().tolist() == [True, True]
    assert log.columns[-1].startswith("lr/") and log.iloc[:, -1].notna().all()
    assert len(audits.latest) == len(table)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"filename": ["a.jpg", "a.jpg"], "site": "x"}, "a.jpg has come before"),
        ({"filename": ["a.jpg"], "line": [0], "site": "x"}, "lines from 1"),
        ({"filename": ["a.jpg"], "place": "x"}, "site"),
        (None, "Pass table="),
    ],
)
def test_a_bad_table_is_refused_before_anything_runs(rows, message):
    with pytest.raises(fof.FairnessError, match=message):
        fof.audit_validations(object(), attributes=["site"], table=rows and pd.DataFrame(rows))


def test_labels_that_ultralytics_dropped_stop_a_join_by_line(tmp_path):
    from fiftyone_fairness.api.training.yolo_attributes import YoloAttributes

    table = YoloAttributes(pd.DataFrame({"filename": ["a.jpg"], "line": [3], "hair": ["wavy"]}), ["hair"], ())
    (tmp_path / "a.txt").write_text("0 .5 .5 .1 .1\n\n0 .2 .2 .1 .1\n")

    assert table.of_image(tmp_path / "a.jpg", tmp_path / "a.txt", 2) == {"hair": [None, "wavy"]}
    with pytest.raises(fof.FairnessError, match="has 2 labels, and Ultralytics validates on 1"):
        table.of_image(tmp_path / "a.jpg", tmp_path / "a.txt", 1)
