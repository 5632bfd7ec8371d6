"""A meter gives `evaluate`'s table, however its batches come, and a bad batch changes nothing."""

import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from support import batches, processes
from support.draws import draws

REAL = {"voc100": "results.json", "cocoapi100": "fake_bbox_results.json", "coco_people": "detr_results.json"}
# The two sources number their labels and images differently.
IDS = ["id", "sample_id", "prediction_id", "taken_by"]


def labels_with_groups(source, folder, every=1):
    """The images in the order of their ids, and each label in a group by the parity of its id."""
    document = json.loads(source.read_text())
    document["images"].sort(key=lambda image: image["id"])
    document["images"] = document["images"][::every]
    kept = {image["id"] for image in document["images"]}
    document["annotations"] = [annotation for annotation in document["annotations"] if annotation["image_id"] in kept]
    for annotation in document["annotations"]:
        annotation["parity"] = "odd" if annotation["id"] % 2 else "even"
    (folder / "labels.json").write_text(json.dumps(document))
    return folder / "labels.json"


def loaded(labels, results, name):
    dataset = fof.load_coco(labels.parent, labels, name=name, missing_images="keep")
    fof.import_predictions(dataset, results, label_field="pred")
    return dataset


def assert_same_audit(ours, theirs):
    pd.testing.assert_frame_equal(*(audit.to_pandas().drop(columns=IDS, errors="ignore") for audit in (ours, theirs)))
    assert ours.left_out == theirs.left_out
    assert ours.metrics == theirs.metrics
    for metric in theirs.metrics:
        assert vars(ours.estimate(metric=metric)) == pytest.approx(vars(theirs.estimate(metric=metric)), nan_ok=True)


@pytest.fixture(scope="module")
def real(fo, data, tmp_path_factory):
    """For each folder: its dataset, its categories, and its images in a shuffled order."""
    sets = {}
    for folder, results in REAL.items():
        labels = labels_with_groups(data / folder / "instances.json", tmp_path_factory.mktemp(folder))
        categories, images = batches.read(labels, data / folder / results)
        random.Random(0).shuffle(images)
        sets[folder] = loaded(labels, data / folder / results, f"meter-{folder}"), categories, images
    yield sets
    for dataset, _, _ in sets.values():
        dataset.delete()


@pytest.mark.parametrize("folder", REAL)
@pytest.mark.parametrize(
    "options",
    [
        {"min_confidence": 0.3, "max_detections": 5},
        {"task": "detection", "threshold": "f1_optimal"},
        {"task": "detection", "matching": "voc"},
    ],
    ids=["people", "best thresholds", "voc"],
)
def test_shuffled_batches_give_the_table_of_evaluate(real, folder, options):
    dataset, categories, images = real[folder]
    # The quartiles of the area are known only once every batch is in.
    attributes = ["parity", "area"]

    meter = batches.feed(fof.Meter(attributes=attributes, categories=categories, **options), images, size=7)

    assert_same_audit(meter.compute(), fof.evaluate(dataset, "pred", attributes=attributes, **options))


def test_meters_of_two_processes_merge_to_the_table_of_evaluate_with_no_fiftyone_or_torch(real, tmp_path):
    (tmp_path / "sets").write_bytes(pickle.dumps({folder: rest for folder, (_, *rest) in real.items()}))

    def worker(rank):
        # Like a distributed sampler, the second process pads its share with images of the first.
        processes.python(f"""
import pickle, sys, fiftyone_fairness as fof
meters = {{}}
for folder, (categories, images) in pickle.load(open({str(tmp_path / "sets")!r}, "rb")).items():
    meters[folder] = fof.Meter(attributes=["parity"], categories=categories)
    for prediction, target in images[{rank}::2] + images[:3 * {rank}]:
        meters[folder].update([prediction], [target])
    meters[folder].compute()
assert not {{"fiftyone", "torch"}} & set(sys.modules)
pickle.dump(meters, open({str(tmp_path / str(rank))!r}, "wb"))
""")
        return pickle.loads((tmp_path / str(rank)).read_bytes())

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(worker, (0, 1))

    for folder, (dataset, _, _) in real.items():
        merged = second[folder].merge(first[folder]).compute()
        assert_same_audit(merged, fof.evaluate(dataset, "pred", attributes=["parity"]))
    assert merged.recall().value == pytest.approx(0.628261, abs=1e-6)


def test_masks_give_the_table_of_evaluate_and_are_not_kept(data, tmp_path, name):
    labels = labels_with_groups(data / "cocoapi100/instances.json", tmp_path, every=4)
    kept = {image["id"] for image in json.loads(labels.read_text())["images"]}
    every_result = json.loads((data / "cocoapi100/fake_segm_results.json").read_text())
    results = tmp_path / "results.json"
    results.write_text(json.dumps([result for result in every_result if result["image_id"] in kept]))
    categories, images = batches.read(labels, results, masks=True)

    meter = batches.feed(fof.Meter(attributes=["parity"], categories=categories, use_masks=True), images[::-1])

    assert meter.compute().left_out["crowd regions"] > 0
    dataset = loaded(labels, results, name)
    assert_same_audit(meter.compute(), fof.evaluate(dataset, "pred", attributes=["parity"], use_masks=True))
    assert len(pickle.dumps(meter)) < 100_000


def test_poses_give_the_table_of_evaluate(data, tmp_path, name):
    labels = labels_with_groups(data / "coco_people/keypoints.json", tmp_path)
    rng = np.random.default_rng(0)
    results = []
    for person in json.loads(labels.read_text())["annotations"] * 2:
        points = np.reshape(person["keypoints"], (17, 3)).astype(float)
        points[points[:, 2] == 0, :2] = person["bbox"][:2]
        points += rng.normal(0, 4, (17, 3)) * (1, 1, 0)
        of_person = {key: person[key] for key in ("image_id", "category_id", "bbox")}
        results.append(of_person | {"keypoints": points.ravel().tolist(), "score": rng.random()})
    (tmp_path / "results.json").write_text(json.dumps(results))
    categories, images = batches.read(labels, tmp_path / "results.json")

    audit = batches.feed(fof.Meter(attributes=["parity"], categories=categories, task="keypoints"), images, 3).compute()

    dataset = loaded(labels, tmp_path / "results.json", name)
    assert_same_audit(audit, fof.evaluate(dataset, "pred", attributes=["parity"], task="keypoints"))
    assert 0.2 < audit.recall().value < 1


@pytest.mark.parametrize("task", ["classes", "logits", "yes or no", "regression"])
def test_answers_give_the_figures_of_a_table(task):
    rng = np.random.default_rng(0)
    truth, logits = rng.integers(0, 2 if task == "yes or no" else 3, 90), rng.normal(size=(90, 3))
    outputs = {"classes": logits.argmax(1), "logits": logits, "yes or no": rng.random(90), "regression": logits[:, :1]}
    table = pd.DataFrame({"labels": truth, "age": rng.uniform(0, 80, 90), "image_id": range(90)})
    table["answer"] = logits.argmax(1) if task == "logits" else outputs[task].ravel()
    name = "regression" if task == "regression" else "classification"
    meter = fof.Meter(attributes=["age"], task=name)

    for rows in np.array_split(rng.permutation(90), 7):
        meter.update(outputs[task][rows], {column: table[column].to_numpy()[rows] for column in table})

    answer = {"score" if task == "yes or no" else "prediction": "answer"}
    expected = fof.evaluate_table(table, truth="labels", attributes=["age"], task=name, **answer)
    assert meter.compute().metrics == expected.metrics
    for metric in expected.metrics:
        pd.testing.assert_frame_equal(*(audit.by_group("age", metric=metric) for audit in (meter.compute(), expected)))


def image(image_id=0, *, label="person", predicted="person", **changes):
    """Two people, of whom the first is found. A change to None takes a key out."""
    prediction = {"boxes": np.array([[0.0, 0, 10, 20]]), "labels": [predicted], "scores": [0.9]}
    target = {"boxes": np.array([[0.0, 0, 10, 20], [30, 0, 40, 20]]), "labels": [label] * 2, "hair": ["curly", "wavy"]}
    target["image_id"] = image_id
    for key, value in changes.items():
        side = prediction if key.startswith("p_") else target
        side[key.removeprefix("p_")] = value
    return tuple({key: value for key, value in side.items() if value is not None} for side in (prediction, target))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"p_boxes": [[0, 0, np.nan, 5]]}, r"predictions\[1\]: boxes\[0\] is \[0.0, 0.0, nan"),
        ({"boxes": [[0, 0, 1, 1], [0, np.inf, 5, 5]]}, r"targets\[1\]: boxes\[1\] is"),
        ({"p_boxes": [[30, 0, 10, 20]]}, "Give corners"),
        ({"p_boxes": np.zeros((1, 5))}, r"shape \(1, 5\). Give it the shape \(1, 4\)"),
        ({"boxes": [[0, 0, 1, 1], [0, 0]]}, "rows of one length"),
        ({"p_scores": [0.9, 0.8]}, r"'scores' has the shape \(2,\)"),
        ({"p_scores": [-3.0]}, "from 0 to 1"),
        ({"p_scores": None}, "there is no 'scores'"),
        ({"p_labels": [7]}, "labels.0. is 7. Add it to `categories`"),
        ({"p_labels": [np.nan]}, "labels.0. is nan"),
        ({"p_image_id": 5}, "image_id"),
        ({"hair": None}, r"targets\[1\]: there is no 'hair'"),
        ({"hair": ["curly"]}, "'hair' has a length of 1, and the labels of 2"),
        ({"hair": [{"a": 1}, None]}, "Give text, numbers or None"),
        ({"image_size": (0, 5)}, "height and width"),
        ({"image_id": None}, "there is no 'image_id'"),
        ({"image_id": 0, "hair": ["wavy", "wavy"]}, "0 has come before, with other labels"),
    ],
)
def test_a_bad_batch_is_named_and_leaves_the_meter_as_it_was(changes, message):
    meter = batches.feed(fof.Meter(attributes=["hair"], categories={1: "person"}), [image(0)])
    before = pickle.dumps(meter)

    with pytest.raises(fof.FairnessError, match=f"^Batch 2.*{message}"):
        batches.feed(meter, [image(1), image(**{"image_id": 2, **changes})])

    assert pickle.dumps(meter) == before


def test_fractions_against_pixels_are_refused():
    with pytest.raises(fof.FairnessError, match="Batch 1: only the predictions are in fractions"):
        batches.feed(fof.Meter(attributes=["hair"]), [image(p_boxes=[[0, 0, 0.1, 0.2]])])


def test_a_second_epoch_without_reset_is_refused():
    meter = batches.feed(fof.Meter(attributes=["hair"]), [image(0), image(1)])
    batches.feed(meter, [image(0, p_scores=[0.1]), image(1, p_scores=[0.2])])

    with pytest.raises(fof.FairnessError, match="reset"):
        meter.compute()


def test_meters_that_differ_do_not_merge():
    with pytest.raises(fof.FairnessError, match="Make both alike"):
        fof.Meter(attributes=["hair"]).merge(fof.Meter(attributes=["hair"], min_confidence=0.5))


def test_a_batch_of_things_alone_is_not_taken_for_people():
    things = image(0, label="kite", predicted="kite")

    audit = batches.feed(fof.Meter(attributes=["hair"]), [things, image(1)], size=1).compute()

    assert (len(audit), audit.left_out) == (2, {"labels of other classes": 2})


def test_a_detector_that_finds_nobody_yet_has_a_recall_of_0():
    meter = fof.Meter(attributes=["hair"], categories=["person", "dog"])

    assert batches.feed(meter, [image(label=0, predicted=1)]).compute().recall().value == 0


def test_false_positives_are_grouped_by_an_attribute_of_the_image_even_where_it_shows_nobody():
    empty = image(1, boxes=[], labels=[], hair=None, site="b")

    audit = batches.feed(fof.Meter(attributes=["hair", "site"]), [empty, image(0, site="a")], size=1).compute()

    assert audit.by_group("site", metric="fppi")["value"].tolist() == [0, 1]


def test_changing_the_inputs_afterwards_changes_nothing():
    prediction, target = image()
    meter = batches.feed(fof.Meter(attributes=["hair"]), [(prediction, target)])

    prediction["boxes"] += 100
    target["hair"].reverse()

    assert meter.compute().recall({"hair": "curly"}).value == 1


@settings(max_examples=draws(8))
@given(order=st.permutations([*range(6), 0, 3]), size=st.integers(1, 8), cut=st.integers(0, 8))
def test_no_order_batching_or_split_changes_the_table(order, size, cut):
    images = [image(i, p_boxes=[[0, 0, 10, 20 - 2 * i]], subject_id=[i // 2, None] if i else None) for i in range(6)]
    shuffled = [images[i] for i in order]

    first, second = (
        batches.feed(fof.Meter(attributes=["hair"]), part, size) for part in (shuffled[:cut], shuffled[cut:])
    )

    whole = batches.feed(fof.Meter(attributes=["hair"]), images)
    pd.testing.assert_frame_equal(first.merge(second).compute().to_pandas(), whole.compute().to_pandas())
