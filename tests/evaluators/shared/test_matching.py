"""Per-person matches against pycocotools, at all ten thresholds."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask

import fiftyone_fairness as fof
from fiftyone_fairness.core.boxes import box_overlap
from fiftyone_fairness.evaluators.shared.matching import match
from support.draws import draws
from support.oracle import matched_confidences

SIZE = 24
# Few distinct numbers, so that IoUs tie with each other and land exactly on thresholds.
boxes = st.tuples(*[st.sampled_from([0, 1, 2, 2.1, 4])] * 2, *[st.sampled_from([4, 6, 8, 8.4, 12])] * 2).map(list)
people = st.lists(st.tuples(st.integers(0, 2), boxes, st.sampled_from([0, 0, 0, 1])), min_size=1, max_size=12)
prediction = st.tuples(st.integers(0, 2), boxes, st.sampled_from([0.1, 0.5, 0.5, 0.9]))
flood = st.integers(95, 130).map(lambda n: [(0, [20, 20, 2, 2], 0.5)] * n)
predictions = st.tuples(st.lists(prediction, max_size=12), st.just([]) | flood, st.lists(prediction, max_size=12)).map(
    lambda parts: [p for part in parts for p in part]
)


def coco_files(truths, found):
    labels = {
        "images": [{"id": i, "file_name": f"{i}.png", "width": SIZE, "height": SIZE + 3} for i in range(3)],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [
            {"id": i + 1, "image_id": image, "category_id": 1, "bbox": box, "iscrowd": crowd}
            for i, (image, box, crowd) in enumerate(truths)
        ],
    }
    return labels, [{"image_id": image, "category_id": 1, "bbox": box, "score": score} for image, box, score in found]


def assert_equals_pycocotools(dataset, audit, labels, results, kind):
    ids = dict(
        zip(
            *dataset.values(["ground_truth.detections.id", "ground_truth.detections.person_id"], unwind=True),
            strict=True,
        )
    )
    table = audit.outcomes
    person_ids = [int(ids[label_id]) for label_id in table.ids[table.people]]
    ours = dict(zip(person_ids, table.evidence.matched_confidence[table.people], strict=True))
    np.testing.assert_equal(ours, matched_confidences(labels, results, kind))


@settings(max_examples=draws(400))
@given(people, predictions)
def test_the_matcher_equals_pycocotools(truths, found):
    persons = [(i + 1, image, box) for i, (image, box, crowd) in enumerate(truths) if not crowd]
    scores = np.array([score for _, _, score in found])

    matches = match(
        np.array([image for _, image, _ in persons], dtype=int),
        np.array([image for image, _, _ in found], dtype=int),
        scores,
        box_overlap(
            np.reshape([p[2] for p in persons], (-1, 4)) * 1.0, np.reshape([f[1] for f in found], (-1, 4)) * 1.0
        ),
    )

    ours = dict(zip((p[0] for p in persons), np.append(scores, np.nan)[matches.prediction], strict=True))
    np.testing.assert_equal(ours, matched_confidences(*coco_files(truths, found)))


@pytest.mark.parametrize("kind", ["bbox", "segm"])
@settings(max_examples=draws(20))
@given(truths=people.filter(lambda listed: not listed[0][2]), found=predictions)
def test_a_stored_dataset_equals_pycocotools(tmp_path, name, kind, truths, found):
    labels, results = coco_files(truths, found)
    for entry in [*labels["annotations"], *results]:
        x, y, w, h = entry["bbox"]
        # A triangle that spills out of its box.
        shape = coco_mask.frPyObjects([[x, y, x + w + 2, y, x, y + h + 2]], SIZE + 3, SIZE)[0]
        entry["segmentation"] = {"size": shape["size"], "counts": shape["counts"].decode()}
    for i in range(3):
        Image.new("RGB", (SIZE, SIZE + 3)).save(tmp_path / f"{i}.png")
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    (tmp_path / "results.json").write_text(json.dumps(results))

    dataset = fof.load_coco(tmp_path, tmp_path / "labels.json", name=name, overwrite=True, box_format="xywh")
    fof.import_predictions(dataset, tmp_path / "results.json", label_field="pred", box_format="xywh", check=False)
    audit = fof.evaluate(dataset, "pred", use_masks=kind == "segm")

    assert_equals_pycocotools(dataset, audit, labels, results, kind)


@pytest.mark.parametrize(
    ("folder", "file", "kind", "expected"),
    [
        ("coco_people", "detr_results.json", "bbox", (138, 0.628261, 0.913043, 0.637681)),
        ("voc100", "results.json", "bbox", (91, 0.530769, 0.857143, 0.538462)),
        ("cocoapi100", "fake_bbox_results.json", "bbox", (250, 0.604, 0.796, 0.672)),
        ("cocoapi100", "fake_segm_results.json", "segm", (250, 0.4096, 0.688, 0.368)),
    ],
)
def test_real_labels_equal_pycocotools(data, name, folder, file, kind, expected):
    labels, results = data / folder / "instances.json", data / folder / file
    dataset = fof.load_coco(data / folder, labels, name=name, missing_images="keep")
    fof.import_predictions(dataset, results, label_field="pred")

    audit = fof.evaluate(dataset, "pred", use_masks=kind == "segm")

    recalls = [audit.estimate(metric=metric).value for metric in audit.metrics if metric != "fppi"]
    assert (len(audit), *recalls) == pytest.approx(expected, abs=1e-6)
    assert_equals_pycocotools(dataset, audit, json.loads(labels.read_text()), json.loads(results.read_text()), kind)


def test_a_whole_coco_file_of_detections_is_joined_by_name_not_by_its_own_ids(data, name):
    dataset = fof.load_coco(data / "voc100", data / "voc100/instances.json", name=name, missing_images="keep")
    fof.import_predictions(dataset, data / "voc100/detections_own_ids.json", label_field="pred")

    assert fof.evaluate(dataset, "pred").recall().value == pytest.approx(0.530769, abs=1e-6)


def test_other_classes_are_each_matched_as_pycocotools_does(data, name):
    labels, results = (json.loads((data / "voc100" / file).read_text()) for file in ("instances.json", "results.json"))
    dataset = fof.load_coco(data / "voc100", data / "voc100/instances.json", name=name, missing_images="keep")
    fof.import_predictions(dataset, data / "voc100/results.json", label_field="pred")

    audit = fof.evaluate(dataset, "pred", classes=["person", "bicycle", "chair"])

    for category in (c for c in labels["categories"] if c["name"] in audit.concepts):
        expected = ~np.isnan(list(matched_confidences(labels, results, category=category["id"]).values()))
        assert audit.recall(concept=category["name"]).value == pytest.approx(expected.mean())
    assert len(audit.concepts) == 3
