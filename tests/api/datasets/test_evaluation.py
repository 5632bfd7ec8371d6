import numpy as np
import pytest

import fiftyone_fairness as fof
from support.scene import PEOPLE, RECALL, recalls


def make(fo, name, *images):
    """A dataset as a user would build it. An image is its people's (box, attributes) and its (box, confidence)s."""
    dataset = fo.Dataset(name)
    for i, (people, found) in enumerate(images):
        sample = fo.Sample(filepath=f"/nowhere/{i}.jpg")
        sample["ground_truth"] = fo.Detections(
            detections=[fo.Detection(**{"label": "nurse", **own}, bounding_box=box) for box, own in people]
        )
        if found is not None:
            sample["pred"] = fo.Detections(
                detections=[fo.Detection(label="person", bounding_box=b, confidence=c) for b, c in found]
            )
        dataset.add_sample(sample)
    return dataset


def box(height=0.6, left=0.1):
    return [left, 0.1, 0.3, height]


def person_ids(view):
    return sorted(view.values("ground_truth.detections.person_id", unwind=True))


def test_a_missed_person_scores_zero_and_only_person_predictions_count(dataset):
    audit = fof.evaluate(dataset, "pred")

    assert recalls(audit) == RECALL
    assert [audit.estimate(metric=metric).value for metric in ("ar50", "ar75")] == pytest.approx([5 / 6, 3 / 6])
    assert audit.attributes == ["hair"]
    of_boxes = ["box_size", "people_per_image", "height_in_pixels", "cut_by_frame", "overlap_with_others", "box_shape"]
    assert audit.derived_attributes == ["label", *of_boxes]
    assert audit.recall({"people_per_image": "3-5"}).n == 3


def test_not_run_is_not_missed(fo, name):
    dataset = make(fo, name, ([(box(), {})], [(box(), 0.9)]), ([(box(), {})], []), ([(box(), {})], None))

    with pytest.warns(fof.FairnessWarning, match="Without them, mAR is 50.0%; with them as failures, it is 33.3%"):
        audit = fof.evaluate(dataset, "pred")

    assert (audit.recall().value, audit.recall().n) == (0.5, 2)
    assert (audit.left_out, audit.info["samples_not_run"]) == ({"the model was not run on them": 1}, 1)


def test_an_iou_exactly_on_a_threshold_counts_even_without_image_sizes(fo, name):
    dataset = make(fo, name, ([([1 / 3, 1 / 7, 1 / 3, 4 / 7], {})], [([1 / 3, 1 / 7, 1 / 3, 3 / 7], 0.9)]))

    assert fof.evaluate(dataset, "pred").recall().value == 0.6


@pytest.mark.parametrize("patches", [False, True])
def test_hiding_a_neighbour_does_not_free_their_prediction(fo, name, patches):
    dataset = make(fo, name, ([(box(0.5), {"g": "a"}), (box(0.6), {"g": "b"})], [(box(0.6), 0.9)]))
    view = dataset.filter_labels("ground_truth", fo.ViewField("g") == "a")

    audit = fof.evaluate(view.to_patches("ground_truth") if patches else view, "pred")

    assert (audit.recall().value, audit.recall().n) == (0, 1)


def test_a_view_that_hides_misses_is_named(fo, dataset):
    with pytest.warns(fof.FairnessWarning, match="hides the people missed"):
        fof.evaluate(dataset.filter_labels("pred", fo.ViewField("confidence") > 0.5), "pred")


def test_each_lost_point_has_one_cause(fo, name):
    dataset = make(
        fo,
        name,
        ([(box(), {"g": "alone"})], [(box(left=0.65), 0.9)]),
        ([(box(), {"g": "loose"})], [(box(0.6 * 0.62), 0.9)]),
        ([(box(0.59), {"g": "crowded"}), (box(), {"g": "winner"})], [(box(), 0.9)]),
        ([(box(), {"g": "faint"})], [(box(), 0.2)]),
    )
    audit = fof.evaluate(dataset, "pred", min_confidence=0.5)

    lost = {
        g: audit.why_missed({"g": g}).query("lost > 0")[["cause", "lost"]].to_numpy().tolist()
        for g in audit.values("g")
    }

    assert lost == {
        "alone": [["no prediction near", 1]],
        "crowded": [["taken by a neighbour", 1]],
        "faint": [["below the confidence threshold", 1]],
        "loose": [["box too loose", 0.7]],
        "winner": [],
    }
    assert audit.why_missed()["lost"].sum() == pytest.approx(1 - audit.recall().value)


def test_curves_equal_evaluating_again_at_each_threshold(fo, demo):
    audit, group = fof.load_audit(demo, "detector"), {"skin_tone_group": "darker"}
    dataset = demo.clone()

    curve = audit.curve("confidence", group).set_index("threshold")

    for threshold in (0.0, 0.6):
        surer = dataset.filter_labels("detector", fo.ViewField("confidence") >= threshold, only_matches=False)
        again = fof.evaluate(surer, "detector").recall(group)
        assert tuple(curve.loc[threshold]) == pytest.approx((again.value, again.low, again.high, again.n))
    by_iou = audit.curve("iou", group).set_index("threshold")["value"]
    assert (by_iou.mean(), by_iou[0.75]) == pytest.approx(
        (audit.recall(group).value, audit.estimate(group, metric="ar75").value)
    )


def test_box_size_explains_the_demos_gap_for_caps_but_not_for_skin_tone(demo):
    audit, adjust = fof.load_audit(demo, "detector"), ["concept", "box_size", "lighting"]

    caps, darker = (
        audit.disparity(group, adjust=adjust) for group in ({"has_cap": True}, {"skin_tone_group": "darker"})
    )

    assert audit.disparity({"has_cap": True}).high < 0 < caps.high
    assert darker.high < 0


def test_predictions_without_a_person_label_are_refused_until_named(dataset):
    dataset.map_labels("pred", {"person": "walker"}).save()
    dataset.clone_sample_field("pred", "theirs")
    field = dataset.get_field("theirs")
    field.info = None
    field.save()

    with pytest.raises(fof.FairnessError, match=r"dog, walker.*person_labels"):
        fof.evaluate(dataset, "theirs")
    assert recalls(fof.evaluate(dataset, "theirs", person_labels=["walker"])) == RECALL


def test_another_class_than_person_evaluates_as_it_is(dataset):
    faces = dataset.map_labels("ground_truth", {"person": "face"}).map_labels("pred", {"person": "face"}).clone()
    field = faces.get_field("pred")
    field.info = None
    field.save()

    assert recalls(fof.evaluate(faces, "pred")) == RECALL


def test_attributes_come_from_the_label_or_the_sample_but_never_from_a_model(fo, dataset):
    dataset.set_values("site", ["North", "north ", "south", None])
    dataset.set_values("weather", [fo.Classification(label="rain") for _ in range(4)])
    dataset.evaluate_detections("pred", eval_key="stock")

    audit = fof.evaluate(dataset, "pred")

    assert sorted(audit.attributes) == ["hair", "site", "weather"]
    assert audit.by_group("site")["n"].tolist() == [5, 1]
    assert fof.evaluate(dataset, "pred", attributes=["Site"]).attributes == ["site"]


def test_a_dataset_from_the_facet_tutorial_evaluates(fo, name):
    votes = {f"skin_tone_{tone}": 0 for tone in [*range(1, 11), "na"]}
    first = {
        "person_id": 1,
        "skin_tone": {**votes, "skin_tone_7": 1, "skin_tone_8": 2},
        "hairtype": "curly",
        "lighting": "well lit",
    }
    second = {
        "person_id": 2,
        "skin_tone": {**votes, "skin_tone_na": 3},
        "hairtype": "na",
        "lighting": None,
        "class2": "singer",
    }
    dataset = make(fo, name, ([(box(), first), (box(left=0.6), second)], [(box(), 0.9)]))

    audit = fof.evaluate(dataset, "pred")

    assert recalls(audit, "skin_tone") == {"7": 1, "8": 1, "unknown": 0}
    assert recalls(audit, "skin_tone_group") == {"medium": 1, "darker": 1, "unknown": 0}
    assert recalls(audit, "hairtype") == {"curly": 1, "unknown": 0}
    assert audit.recall(concept="singer").n == 1


def test_facets_masks_are_found_beside_the_people_and_those_without_are_counted(fo, demo):
    dataset = demo.clone()
    dataset.clone_sample_field("coco_masks", "perfect")
    dataset.exists("perfect", False).set_values("perfect", [fo.Detections()] * len(dataset.exists("perfect", False)))
    with_mask = dataset.count_values("coco_masks.detections.label")["person"]

    audit = fof.evaluate(dataset, "perfect", use_masks=True)

    assert (audit.key, audit.recall().value, audit.recall().n) == ("perfect_masks", 1, with_mask)
    assert audit.left_out == {"no mask": dataset.count("ground_truth.detections") - with_mask}
    with pytest.raises(fof.FairnessError, match="no mask on"):
        fof.evaluate(dataset, "detector", use_masks=True)


def test_a_class_on_the_people_is_right_under_either_of_their_classes(fo, name):
    people = [{"guess": "nurse"}, {"guess": "singer", "class2": "singer"}, {"guess": "judge"}, {}]
    dataset = make(fo, name, ([(box(), own) for own in people], None))

    audit = fof.evaluate(dataset, "guess")

    assert (audit.task, audit.recall().value, audit.attributes) == ("classification", pytest.approx(2 / 3), [])
    assert audit.left_out == {"the model was not run on them": 1}


def test_a_whole_image_class_is_scored_on_images_of_one_person(fo, name):
    dataset = make(fo, name, ([(box(), {})], None), ([(box(), {}), (box(), {"label": "judge"})], None))
    dataset.set_values("clip", [fo.Classification(label="nurse", confidence=0.6) for _ in range(2)])

    assert fof.evaluate(dataset, "clip").left_out == {"several people in the image": 2}
    assert fof.evaluate(dataset, "clip", single_person=False).recall().value == pytest.approx(2 / 3)
    assert fof.evaluate(dataset, "clip", min_confidence=0.7).recall().value == 0


def test_plain_sample_fields_can_be_truth_and_prediction(fo, dataset):
    dataset.set_values("is", ["cat", "dog", "cat", "owl"])
    dataset.set_values("says", ["cat", "cat", "cat", None])

    audit = fof.evaluate(dataset, "says", gt_field="is")

    assert audit.recall().value == pytest.approx(2 / 3)
    assert audit.view(missed=True).values("is") == ["dog"]


def test_a_view_holds_exactly_the_group_with_their_own_predictions(dataset):
    audit = fof.evaluate(dataset, "pred")

    patches = audit.view({"hair": "curly"}, patches=True)

    assert person_ids(audit.view({"hair": "curly"})) == ["1", "3", "5", "6"]
    assert person_ids(audit.view(missed=True)) == ["6"]
    assert len(audit.view({"hair": "wavy"}, missed=True)) == 0
    assert patches.values("pred.detections.confidence") == [
        [c] if c else [] for *_, hair, _, c in PEOPLE if hair == "curly"
    ]
    dataset.save_view("curly", patches)
    assert len(dataset.load_saved_view("curly")) == 4


def test_a_subset_is_the_audit_of_a_views_people(fo, dataset):
    audit = fof.evaluate(dataset, "pred")
    wavy = dataset.filter_labels("ground_truth", fo.ViewField("hair") == "wavy")

    for view in (wavy, wavy.to_patches("ground_truth")):
        assert (audit.subset(view).recall().value, len(audit.subset(view))) == (pytest.approx(RECALL["wavy"]), 2)
    assert len(audit.subset(dataset.limit(1).exclude_fields("ground_truth"))) == 3
    assert np.isnan(audit.subset(dataset.limit(0)).recall().value)
    assert "0 people" in str(audit.subset(dataset.limit(0)))


def test_a_comparison_shows_who_only_one_model_finds(dataset):
    comparison = fof.compare(
        fof.evaluate(dataset, "pred"), fof.evaluate(dataset, "pred", key="strict", min_confidence=0.65)
    )

    assert person_ids(comparison.view(changed="lost")) == ["3", "5"]
    assert len(comparison.view(changed="gained")) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pred_field": "perd"}, "Did you mean 'pred'"),
        ({"pred_field": "$where"}, "no field of predictions"),
        ({"gt_field": "truth"}, "no ground-truth field"),
        ({"pred_field": "ground_truth"}, "both"),
        ({"attributes": ["hare"]}, "Did you mean 'hair'"),
        ({"min_confidence": 25}, "from 0 to 1"),
        ({"use_masks": True}, "None of these people has a mask"),
        ({"task": "classification"}, "for person_detection"),
        ({"colour": "red"}, "no option"),
        ({"key": " "}, "key"),
    ],
)
def test_a_bad_argument_is_named_and_stores_nothing(dataset, arguments, message):
    with pytest.raises(fof.FairnessError, match=message):
        fof.evaluate(dataset, **{"pred_field": "pred", **arguments})
    assert fof.list_audits(dataset) == []
