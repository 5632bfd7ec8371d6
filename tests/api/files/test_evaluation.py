"""`evaluate_files` against a dataset of the same files, pycocotools' figures, and the scene's known answers."""

import json
import random
import shutil
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from fiftyone_fairness.synthetic import writer
from support.draws import draws
from support.processes import python
from support.scene import IDS, PEOPLE, RECALL, SIZES, Scene, recalls

# A dataset makes up its own ids.
IDS_OF_A_DATASET = ["id", "sample_id", "prediction_id", "taken_by"]


def assert_same_outcomes(of_files, of_dataset):
    ours = of_files.to_pandas().drop(columns=IDS_OF_A_DATASET, errors="ignore")
    theirs = of_dataset.to_pandas().drop(columns=IDS_OF_A_DATASET, errors="ignore")
    pd.testing.assert_frame_equal(ours, theirs, check_like=True, check_exact=True)
    assert of_files.left_out == of_dataset.left_out
    assert of_files.to_dict(metrics=of_files.metrics) == of_dataset.to_dict(metrics=of_dataset.metrics)
    for declared in fields(of_files.outcomes.evidence):
        column = getattr(of_files.outcomes.evidence, declared.name)
        if isinstance(column, np.ndarray) and column.dtype.kind == "f":
            np.testing.assert_array_equal(column, getattr(of_dataset.outcomes.evidence, declared.name))


@pytest.mark.parametrize(
    ("folder", "results", "options", "recall_by_pycocotools"),
    [
        ("coco_people", "detr_results.json", {}, 0.628261),
        ("voc100", "results.json", {}, 0.530769),
        ("cocoapi100", "fake_segm_results.json", {"use_masks": True}, 0.409600),
    ],
)
def test_real_files_give_the_outcomes_of_their_dataset(data, name, folder, results, options, recall_by_pycocotools):
    labels, results = data / folder / "instances.json", data / folder / results
    dataset = fof.load_coco(data / folder, labels, name=name, missing_images="keep")
    fof.import_predictions(dataset, results, label_field="pred")

    audit = fof.evaluate_files(labels, results, **options)
    by_class = fof.evaluate_files(labels, results, task="detection")

    assert audit.recall().value == pytest.approx(recall_by_pycocotools, abs=1e-6)
    assert_same_outcomes(audit, fof.evaluate(dataset, "pred", **options))
    assert_same_outcomes(by_class, fof.evaluate(dataset, "pred", task="detection"))


def sized_table(scene, width="image_width", height="image_height"):
    header, *rows = scene.rows
    return scene.table([[*header, width, height], *([*row, *SIZES[row[0]]] for row in rows)])


@pytest.mark.parametrize("predictions", [Scene.results, Scene.detection_table, Scene.yolo])
def test_every_format_of_detections_needs_no_photos(scene, predictions):
    shutil.rmtree(scene.images)

    assert recalls(fof.evaluate_files(scene.coco(), predictions(scene))) == RECALL


def test_a_table_of_labels_takes_its_sizes_from_columns_or_photos(scene):
    detections = scene.detection_table()

    assert recalls(fof.evaluate_files(sized_table(scene), detections)) == RECALL
    assert recalls(fof.evaluate_files(scene.table(), detections, images=scene.images)) == RECALL
    with pytest.raises(fof.FairnessError, match=r"people.csv has boxes in pixels, but not the images' sizes"):
        fof.evaluate_files(scene.table(), detections)


def test_plain_width_and_height_are_the_images_only_if_they_are_not_the_boxes(scene):
    def labels(size_of):
        rows = [[name, x, y, x + w, y + h, *size_of(name, w, h), hair] for name, (x, y, w, h), hair, *_ in PEOPLE]
        return pd.DataFrame(rows, columns=["filename", "xmin", "ymin", "xmax", "ymax", "width", "height", "hair"])

    assert recalls(fof.evaluate_files(labels(lambda name, *_: SIZES[name]), scene.detection_table())) == RECALL
    with pytest.raises(fof.FairnessError, match="not the images' sizes"):
        fof.evaluate_files(labels(lambda _, *size: size), scene.detection_table())


def test_facet_needs_no_photos_where_its_coco_file_gives_the_sizes(tmp_path, name):
    writer.write_demo(tmp_path / "facet", 8)
    results = next((tmp_path / "facet/predictions").glob("detector*.json"))
    dataset = fof.load_facet(tmp_path / "facet", name=name, masks="none")
    fof.import_predictions(dataset, results, label_field="pred")
    of_dataset = fof.evaluate(dataset, "pred")

    assert_same_outcomes(fof.evaluate_files(tmp_path / "facet", results), of_dataset)
    without_photos = fof.evaluate_files(tmp_path / "facet/annotations/annotations.csv", results)
    assert_same_outcomes(without_photos, of_dataset)
    assert without_photos.info["synthetic"]


def test_attributes_come_from_a_table_of_people_or_of_images(scene):
    ages = pd.DataFrame({"annotation_id": [6, 5, 4, 3, 2, 1], "age": ["old"] * 4 + ["young"] * 2})
    sites = pd.DataFrame({"filename": ["shop.jpg", "park.jpg"], "site": ["inside", "outside"]})

    by_age = fof.evaluate_files(scene.coco(), scene.results(), attribute_table=ages)
    by_site = fof.evaluate_files(scene.coco(), scene.results(), attribute_table=sites)

    assert recalls(by_age, "age") == {"young": 1.0, "old": 0.25}
    assert recalls(by_site, "site") == {"inside": 0.45, "outside": 0.7, "unknown": 0.0}
    with pytest.raises(fof.FairnessError, match="has the column hair, and so do the labels"):
        fof.evaluate_files(scene.coco(), scene.results(), attribute_table=ages.assign(hair="bald"))


def test_poses_are_matched_by_their_keypoints(scene):
    for person, (_, (x, y, w, h), *_) in zip(scene.labels["annotations"], PEOPLE, strict=True):
        person.update(area=w * h, keypoints=[x + 5, y + 5, 2] * 17)
    poses = [
        {"image_id": person["image_id"], "category_id": 1, "keypoints": person["keypoints"], "bbox": person["bbox"]}
        for person in reversed(scene.labels["annotations"][:3])
    ]
    results = scene.write("poses.json", [pose | {"score": 0.9} for pose in poses])

    assert recalls(fof.evaluate_files(scene.coco(), results, task="keypoints")) == {"curly": 0.5, "wavy": 0.5}


def test_classes_of_people_and_numbers_of_images(scene):
    guesses = pd.DataFrame({"person_id": [5, 4, 3, 2, 1], "prediction": ["curly", "curly", "wavy", "wavy", "curly"]})
    ages = pd.DataFrame({"filename": ["a.jpg", "b.jpg", "c.jpg"], "age": [20, 30, 40], "site": ["x", "x", "y"]})
    estimates = pd.DataFrame({"filename": ["c.jpg", "a.jpg", "b.jpg"], "prediction": [46, 21, 27]})

    of_people = fof.evaluate_files(scene.coco(), guesses, truth="hair")
    of_images = fof.evaluate_files(ages, estimates, task="regression", truth="age")

    assert of_people.to_pandas()["missed"].tolist() == [False, False, True, True, False]
    assert sum(of_people.left_out.values()) == 1
    assert recalls(of_images, "site") == {"x": 2.0, "y": 6.0}
    labelled_by_age = fof.evaluate_files(ages.rename(columns={"age": "label"}), estimates, task="regression")
    assert recalls(labelled_by_age, "site") == {"x": 2.0, "y": 6.0}


def test_predictions_between_0_and_1_are_scores_for_yes(scene):
    labels = pd.DataFrame({"filename": ["a.jpg", "b.jpg", "c.jpg"], "label": ["yes", "yes", "no"], "site": "x"})
    scores = scene.write("scores.csv", "filename;prediction\na.jpg;0,9\nb.jpg;0,2\nc.jpg;0,1\n")

    assert fof.evaluate_files(labels, scores).to_pandas()["missed"].tolist() == [False, True, False]


def test_an_image_that_the_file_lacks_counts_as_missed_unless_the_user_says_otherwise(scene):
    scene.detections = [entry for entry in scene.detections if entry["image_id"] != IDS["shop.jpg"]]

    with pytest.warns(fof.FairnessWarning, match=r"nothing for 1 labelled image \(shop.jpg\)"):
        missed = fof.evaluate_files(scene.coco(), scene.results())
    left_out = fof.evaluate_files(scene.coco(), scene.results(), unpredicted="left_out")

    assert (len(missed), recalls(missed)["wavy"]) == (6, 0.5)
    assert any("shop.jpg" in note for note in missed.info["notes"])
    assert (len(left_out), sum(left_out.left_out.values())) == (4, 2)


def test_an_empty_yolo_file_says_that_the_model_ran(scene):
    folder = scene.yolo()
    (folder / "shop.txt").write_text("")

    assert len(fof.evaluate_files(scene.coco(), folder, unpredicted="left_out")) == 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bbox": [1, 2, float("nan"), 4]}, "results.json, entry 2: a value in bbox is nan"),
        ({"bbox": [1, 2, 3]}, "results.json, entry 2: bbox must be four numbers"),
        ({"score": None}, "results.json, entry 2 has no score"),
        ({"image_id": 99}, "results.json, entry 2: 1 of 6 entries are for 1 image that the dataset lacks"),
        ({"category_id": 0}, "they count classes differently"),
    ],
)
def test_bad_predictions_are_refused_as_in_an_import(scene, change, message):
    scene.detections[1].update(change)

    with pytest.raises(fof.FairnessError, match=message):
        fof.evaluate_files(scene.coco(), scene.results())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attributes": ["hare"]}, "no attribute 'hare'. Did you mean 'hair'"),
        ({"task": "regression"}, "results.json holds predictions for person_detection or"),
        ({"treshold": 0.5}, "no option for person_detection named 'treshold'"),
        ({"use_masks": True}, "None of these people has a mask"),
    ],
)
def test_arguments_that_do_not_fit_the_files_are_refused(scene, options, message):
    with pytest.raises(fof.FairnessError, match=message):
        fof.evaluate_files(scene.coco(), scene.results(), **options)


@settings(max_examples=draws(5))
@given(st.integers(0, 1000))
def test_an_export_in_another_order_with_other_numbers_is_of_the_same_people(tmp_path_factory, seed):
    scene = Scene(tmp_path_factory.mktemp("export"))
    earlier = fof.evaluate_files(scene.coco(), scene.detection_table())
    for section in ("images", "annotations"):
        random.Random(seed).shuffle(scene.labels[section])
    for number, annotation in enumerate(scene.labels["annotations"]):
        annotation["id"] = number

    later = fof.evaluate_files(scene.coco(), scene.detection_table())

    assert later.to_pandas().set_index("id")["mar"].to_dict() == earlier.to_pandas().set_index("id")["mar"].to_dict()
    assert later.record.truth_sha256 == earlier.record.truth_sha256
    assert "park.jpg#70,20,40,60" in later.to_pandas()["id"].tolist()


def test_two_labels_on_one_box_and_two_files_of_one_name_have_ids_of_their_own(scene):
    scene.labels["annotations"].append(scene.labels["annotations"][0] | {"id": 7})
    scene.labels["images"][1]["file_name"] = "night/park.jpg"

    ids = fof.evaluate_files(scene.coco(), scene.results()).to_pandas()["id"]

    assert ids.is_unique
    assert "night/park.jpg#50,20,40,70" in ids.tolist()


def test_the_command_gates_two_files_without_fiftyone_or_torch(scene):
    policy = scene.write("policy.yml", "checks: [{check: no_regression, limit: 0.1, decide: point}]")
    saved = scene.folder / "release.audit"
    files = ["--ground-truth", str(scene.coco()), "--predictions", str(scene.results())]
    code = f"""
import sys
from fiftyone_fairness.cli.main import main
assert main(["evaluate", *{files!r}, "--save", {str(saved)!r}]) == 0
assert main(["check", {str(policy)!r}, *{files!r}, "--baseline", {str(saved)!r}]) == 0
print(sorted({{"fiftyone", "torch", "pymongo"}} & set(sys.modules)))"""

    assert json.loads(python(code).splitlines()[-1]) == []
