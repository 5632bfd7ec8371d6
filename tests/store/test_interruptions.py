"""A failed or killed run loses nothing that existed, and the rerun equals an uninterrupted one."""

import random
from pathlib import Path

import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.store import private
from support.processes import exit_status, kill_during
from support.scene import RECALL, recalls
from support.snapshots import snapshot

pytestmark = pytest.mark.slow

DELAYS = [round(random.Random(seed).uniform(0.05, 1.5), 2) for seed in range(3)]
PEOPLE = ("filepath", "ground_truth.detections.person_id", "ground_truth.detections.bounding_box")


def test_an_existing_name_is_refused_without_overwrite(dataset, scene):
    with pytest.raises(fof.FairnessError, match="overwrite=True"):
        fof.load_coco(scene.images, scene.coco(), name=dataset.name)
    assert dataset.has_field("pred")


def test_a_failed_load_leaves_the_old_dataset_and_no_other(fo, dataset, scene, monkeypatch):
    before = fo.list_datasets()
    monkeypatch.setattr(private, "insert", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))

    with pytest.raises(KeyboardInterrupt):
        fof.load_coco(scene.images, scene.coco(), name=dataset.name, overwrite=True)

    assert fo.list_datasets() == before
    assert fo.load_dataset(dataset.name).count("pred.detections") == 6


def test_a_dataset_caught_between_the_two_renames_gets_its_name_back(fo, dataset, scene, name):
    dataset.name = f"{name} (being replaced 0123abcd)"

    with pytest.raises(fof.FairnessError, match="exists"):
        fof.load_coco(scene.images, scene.coco(), name=name)

    assert fo.load_dataset(name).count("pred.detections") == 6


@pytest.mark.parametrize("delay", DELAYS)
def test_a_killed_load(fo, demo, name, delay):
    source = str(Path(demo.first().filepath).parent.parent)
    load = f"fof.load_facet({source!r}, name={name!r}, masks='none', overwrite=True)"

    kill_during(load, load, delay)

    fof.list_audits(name)
    assert fo.load_dataset(name).values(PEOPLE) == demo.values(PEOPLE)
    assert fof.load_facet(source, name=name, masks="none", overwrite=True).values(PEOPLE) == demo.values(PEOPLE)
    assert [other for other in fo.list_datasets() if other.startswith(name)] == [name]


@pytest.mark.parametrize("delay", DELAYS)
def test_a_killed_evaluation(demo, name, delay):
    dataset, expected = demo.clone(name, persistent=True), fof.load_audit(demo, "detector").to_pandas()

    kill_during(f"dataset = fo.load_dataset({name!r})", "fof.rerun_audit(dataset, 'detector')", delay)

    assert fof.load_audit(dataset, "detector").to_pandas().equals(expected)
    assert fof.rerun_audit(dataset, "detector").to_pandas().equals(expected)
    assert len(dataset.list_runs()) == len(fof.list_audits(demo))


def test_a_stopped_import_is_never_evaluated(dataset, scene, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(private, "update", lambda *_: 1 / 0)
        fof.import_predictions(dataset, scene.results(), label_field="pred")

    with pytest.raises(fof.FairnessError, match="stopped before its end"):
        fof.evaluate(dataset, "pred")


def test_a_killed_import_changes_nothing_and_the_next_call_clears_up_after_it(dataset, scene):
    before = snapshot(dataset)
    code = f"""
import os
die = lambda share, _: share == 1 and os._exit(9)
fof.import_predictions(fo.load_dataset({dataset.name!r}), {str(scene.yolo())!r}, label_field="pred", progress=die)"""

    assert exit_status(code) == 9

    killed = snapshot(dataset)
    assert (killed["samples"], killed["dataset"]) == (before["samples"], before["dataset"])
    assert len(killed["collections"]) == len(before["collections"]) + 1
    fof.import_predictions(dataset, scene.yolo(), label_field="pred")
    assert snapshot(dataset)["collections"] == before["collections"]


def test_an_audit_is_a_stock_run_and_another_process_sees_it_at_once(dataset):
    assert exit_status(f"fof.evaluate(fo.load_dataset({dataset.name!r}), 'pred')") == 0

    assert recalls(fof.load_audit(dataset, "pred")) == RECALL
    assert dataset.get_run_info(dataset.list_runs()[0]).config.cls == "fiftyone.core.runs.RunConfig"
