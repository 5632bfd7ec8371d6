"""Inputs that would give a wrong figure if they were taken at their word."""

import math

import pandas as pd
import pytest

import fiftyone_fairness as fof
from support import exports


def records(truths, answers, **options):
    table = pd.DataFrame({"truth": truths, "answer": answers, "site": "north"})
    return fof.evaluate_table(table, truth="truth", prediction="answer", attributes=["site"], **options)


def loaded(scene, name):
    dataset = fof.load_coco(scene.images, scene.coco(), name=name)
    fof.import_predictions(dataset, scene.results(), label_field="pred")
    return dataset


@pytest.mark.parametrize(("yes", "no", "options"), [(1, -1, {}), ("yes", "no", {"positive": "yes"})])
def test_yes_and_no_mean_the_same_in_any_code(yes, no, options):
    with pytest.warns(fof.FairnessWarning, match=f"0 is read as {no}"):
        audit = records([yes, yes, yes, no, no], [1, 1, 0, 0, 0], **options)

    assert audit.estimate(metric="accuracy").value == pytest.approx(4 / 5)
    assert audit.estimate().value == pytest.approx(2 / 3)


def test_rounded_probabilities_are_not_scored_as_classes():
    with pytest.raises(fof.FairnessError, match="name it as score="):
        records([0, 0, 0, 1, 1, 1], [0.0, 0.1, 0.4, 0.6, 0.9, 1.0])


def test_equalized_odds_is_undefined_if_no_rate_is_known_for_two_groups():
    table = pd.DataFrame({"truth": [1, 1, 0, 0], "answer": [0, 0, 1, 1], "site": ["east", "east", "west", "west"]})

    audit = fof.evaluate_table(pd.concat([table] * 10), truth="truth", prediction="answer", attributes=["site"])

    assert math.isnan(audit.parity("site").eo_difference)


def test_samples_without_a_truth_are_counted_as_left_out(fo, name):
    dataset = fo.Dataset(name)
    truths = [fo.Classification(label="cap"), fo.Classification(label="hat"), None]
    dataset.add_samples(
        fo.Sample(f"/photos/{number}.jpg", site="a", ground_truth=truth, answer=fo.Classification(label="cap"))
        for number, truth in enumerate(truths)
    )

    audit = fof.evaluate(dataset, "answer")

    assert (len(audit), sum(audit.left_out.values())) == (2, 1)


@pytest.mark.parametrize("flag", ["ignore", "difficult"])
def test_a_label_to_ignore_is_left_out_and_counted_in_every_task(scene, name, flag):
    scene.labels["annotations"][5][flag] = 1  # the one person who is missed
    dataset = loaded(scene, name)

    for task in ("person_detection", "open_vocabulary", "detection"):
        audit = fof.evaluate(dataset, "pred", task=task, key=task)

        assert (len(audit), audit.left_out) == (5, {"marked to be ignored": 1}), task


def test_a_difficult_person_in_voc_files_is_not_missed(scene, name):
    folder = exports.voc(scene)
    lane = folder / "Annotations/lane.xml"
    lane.write_text(lane.read_text().replace("<difficult>0", "<difficult>1"))
    dataset = fof.import_dataset(folder, name=name)
    fof.import_predictions(dataset, scene.detection_table(), label_field="pred")

    audit = fof.evaluate(dataset, "pred")

    assert (audit.recall().n, audit.recall().value) == (5, pytest.approx(0.6))  # of 1, 1, 0.1, 0.6 and 0.3


def test_a_placeholder_area_does_not_shrink_a_pose(scene, name):
    scene.labels["annotations"], scene.detections = scene.labels["annotations"][:1], scene.detections[:1]
    scene.labels["annotations"][0] |= {"area": 1, "keypoints": [20, 40, 2] * 17}
    scene.detections[0]["keypoints"] = [20.5, 40, 1] * 17

    with pytest.warns(fof.FairnessWarning, match="`area`"):
        audit = fof.evaluate(loaded(scene, name), "pred", task="keypoints")

    assert audit.recall().value == 1


def test_the_frames_of_a_cvat_track_are_one_cluster(scene, name):
    for annotation, track in zip(scene.labels["annotations"], [0, 1, 2, 0, 1, 0], strict=True):
        annotation["attributes"] = {"track_id": track}

    with pytest.warns(fof.FairnessWarning, match="track_id count as one cluster, so the intervals rest on 3 clusters"):
        fof.evaluate(loaded(scene, name), "pred")


def test_sample_tags_are_an_attribute_when_they_are_asked_for(dataset):
    dataset.skip(1).limit(1).tag_samples(["indoor", "night"])  # the shop

    audit = fof.evaluate(dataset, "pred", attributes=["tags"], key="by_tags")

    assert audit.recall({"tags": "night"}).value == pytest.approx(0.45)
    assert audit.disparity({"tags": "night"}).value == pytest.approx(0.45 - 0.525)
    assert "tags" not in fof.evaluate(dataset, "pred").attributes
