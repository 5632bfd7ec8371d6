"""Grouped datasets: a rig of two cameras, whose files have the same names."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main
from support import footage
from support.gates import passes

CAMERAS = ("left", "right")
N_GROUPS = 4
BOX = [8 / 200, 0.16, 32 / 200, 0.64]


@pytest.fixture
def rig(fo, name, tmp_path):
    """The left camera's pictures show the person. The right one's are dark, so that `find_red` misses them."""
    picture = footage.walking(1)[0][0]
    samples = []
    for number in range(N_GROUPS):
        group = fo.Group()
        for position, camera in enumerate(CAMERAS):
            path = tmp_path / camera / f"{number}.png"
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(picture if camera == "left" else picture // 8).save(path)
            person = fo.Detection(label="person", bounding_box=BOX, index=position, person_id=f"{camera}{number}")
            samples.append(
                fo.Sample(path, group=group.element(camera), ground_truth=fo.Detections(detections=[person]))
            )
    dataset = fo.Dataset(name)
    dataset.add_samples(samples)
    return dataset


def holders(rig, field):
    return rig.select_group_slices().exists(field).count_values("group.name")


def results_file(folder, names):
    entries = [
        {"image_id": n, "file_name": name, "category_id": 1, "bbox": [8, 16, 32, 64], "score": 0.9}
        for n, name in enumerate(names)
    ]
    (folder / "results.json").write_text(json.dumps(entries))
    return folder / "results.json"


def test_a_model_runs_on_one_slice_and_then_on_the_rest(rig):
    first = fof.apply_detector(rig.select_group_slices("right"), footage.find_red, label_field="pred")
    assert (first.processed, first.already_done, holders(rig, "pred")) == (4, 0, {"right": 4})

    rest = fof.apply_detector(rig, footage.find_red, label_field="pred")
    assert (rest.processed, rest.already_done, holders(rig, "pred")) == (4, 4, {"left": 4, "right": 4})


def test_an_audit_covers_every_camera_and_shows_the_right_people(rig):
    fof.apply_detector(rig, footage.find_red, label_field="pred")
    audit = fof.evaluate(rig, "pred")

    assert audit.by_group("camera")[["camera", "value", "n"]].to_numpy().tolist() == [["left", 1, 4], ["right", 0, 4]]
    assert audit.view(missed=True).values("group.name") == ["right"] * 4
    assert len(audit.view({"camera": "left"}, patches=True)) == 4
    assert len(audit.subset(rig.select_group_slices("right"))) == 4
    assert len(fof.evaluate(rig.select_group_slices("right"), "pred", key="right").view()) == 4


def test_a_group_is_one_cluster_although_each_camera_numbers_its_people(rig):
    fof.apply_detector(rig, footage.find_red, label_field="pred")
    table = fof.evaluate(rig, "pred").outcomes

    assert len(np.unique(table.clusters[table.people])) == N_GROUPS


def test_a_track_that_runs_through_many_groups_is_one_cluster(rig):
    everyone = rig.select_group_slices()
    everyone.set_values("ground_truth.detections.track_id", [["a"]] * 4 + [["b"]] * 4)
    fof.apply_detector(rig, footage.find_red, label_field="pred")
    table = fof.evaluate(rig, "pred").outcomes

    assert len(np.unique(table.clusters[table.people])) == 2


def test_an_index_never_parts_a_group_and_a_person_of_one_camera_is_still_a_person(rig):
    fof.apply_detector(rig, footage.find_red, label_field="pred")
    everyone = rig.select_group_slices()

    def clusters_with(name, ids):
        everyone.set_values(f"ground_truth.detections.{name}", [[each] for each in ids])
        table = fof.evaluate(rig, "pred", attributes=["camera"]).outcomes
        return pd.factorize(table.clusters[table.people])[0].tolist()

    for indexes in ([1] * 8, [1, 1, 2, 2, 1, 2, 3, 4]):
        assert clusters_with("index", indexes) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert clusters_with("person_id", ["driver", "passenger"] * 4) == [0, 1] * 4


def test_outside_a_rig_a_camera_is_an_attribute_like_any_other():
    people = [{"person_id": n, "camera": "ab"[n % 2], "found": int(n not in (1, 3))} for n in range(6)]
    audit = fof.evaluate_table(pd.DataFrame(people * 50), score="found", attributes=["camera"])

    assert len(np.unique(audit.outcomes.clusters)) == 6
    assert audit.findings().empty


def test_a_camera_without_predictions_cannot_pass(rig):
    fof.apply_detector(rig, footage.find_red, label_field="pred")
    rig.select_group_slices("right").set_values("pred", [None] * 4)
    audit = fof.evaluate(rig, "pred")

    assert audit.recall().value == 1
    assert audit.left_out_by("camera").set_index("camera")["left_out"].to_dict() == {"left": 0, "right": 4}
    assert not passes(audit) and not passes(audit, "camera")


def test_a_change_to_another_slice_makes_the_audit_stale(fo, rig):
    fof.apply_detector(rig, footage.find_red, label_field="pred")
    fof.evaluate(rig, "pred")
    rig.select_group_slices("right").set_values("ground_truth", [fo.Detections()] * 4)

    with pytest.warns(fof.FairnessWarning, match="stale"):
        fof.load_audit(rig, "pred")


def test_a_bare_file_name_means_the_views_own_camera(rig, tmp_path):
    source = results_file(tmp_path, [f"{number}.png" for number in range(4)])
    with pytest.raises(fof.FairnessError):
        fof.import_predictions(rig, source, label_field="pred")

    fof.import_predictions(rig.select_group_slices("right"), source, label_field="pred")
    assert holders(rig, "pred") == {"right": 4}
    assert fof.evaluate(rig.select_group_slices("right"), "pred").recall().value == 1


def test_one_cameras_results_are_not_given_to_another(rig, tmp_path):
    source = results_file(tmp_path, [f"left/{number}.png" for number in range(4)])
    fof.import_predictions(rig, source, label_field="pred")

    assert fof.evaluate(rig, "pred").by_group("camera")["value"].tolist() == [1, 0]


def test_attributes_classes_and_conditions_reach_every_slice(rig):
    ids = [f"{camera}{number}" for camera in CAMERAS for number in range(4)]
    joined = fof.add_attributes(rig, pd.DataFrame({"person_id": ids, "hat": ["cap", "hood"] * 4}), on="person_id")
    run = fof.apply_classifier(rig, lambda picture: "someone", label_field="guess")

    assert (joined.matched, joined.unmatched_rows, run.processed) == (8, [], 8)
    assert fof.measure_conditions(rig).processed == 8


def test_the_commands_take_slices(rig, tmp_path, capsys):
    model = f"{footage.__file__}:find_red"
    assert main(["predict", "detector", model, "--dataset", rig.name, "--label-field", "p", "--slices", "right"]) == 0
    assert main(["evaluate", "--dataset", rig.name, "--pred-field", "p", "--slices", "right"]) == 0
    assert "4 people" in capsys.readouterr().out
    assert main(["evaluate", "--dataset", rig.name, "--pred-field", "p", "--slices", "rear"]) == 2


def test_the_videos_of_a_rig_are_one_cluster_and_each_camera_has_its_tracks(fo):
    groups = [fo.Group() for _ in range(3)]
    patterns = {"left": "xxxx", "right": "..xx"}
    videos = [footage.walker(patterns[camera], group=group.element(camera)) for group in groups for camera in CAMERAS]
    dataset = footage.dataset_of(videos)

    for task, n_rows in (("person_detection", 24), ("tracks", 6)):
        audit = fof.evaluate(dataset, "frames.pred", task=task)
        assert (len(audit), len(np.unique(audit.outcomes.clusters[audit.outcomes.people]))) == (n_rows, 3)
        assert audit.by_group("camera")["value"].tolist() == [1, 0.5]
        assert audit.view({"camera": "right"}).values("group.name") == ["right"] * 3
        assert len(audit.view({"camera": "right"}, patches=True)) == 3
    assert len(fof.evaluate(dataset.select_group_slices("right"), "frames.pred", task="tracks")) == 3
