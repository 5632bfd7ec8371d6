"""Check, then write: a refused or killed call changes nothing, and a call on a view changes nothing outside it."""

import json

import pandas as pd
import pytest
from pymongo.errors import AutoReconnect

import fiftyone_fairness as fof
from fiftyone_fairness.store import private, provenance, schema
from support import stand_ins
from support.scene import SIZES
from support.snapshots import sample_bytes, snapshot

FILES = list(SIZES)
PEOPLE = "ground_truth.detections"
CLASSES = ["a", "b"]


@pytest.fixture(autouse=True)
def _stand_ins(monkeypatch):
    stand_ins.install(monkeypatch)


def of_files(count=4, **columns):
    return pd.DataFrame({"filename": FILES[:count], **columns})


def of_people(count=6, **columns):
    return pd.DataFrame({"person_id": range(1, count + 1), **columns})


def detect(samples, name, **options):
    return fof.apply_detector(samples, f"stand-in:{name}", **{"label_field": "found", **options})


def classify(samples, name, **options):
    return fof.apply_clip(samples, name, **{"classes": CLASSES, **options})


def import_classes(samples, table, **options):
    return fof.import_predictions(samples, table, **{"label_field": "guess", **options})


def stop(share, _):
    if share > 0.4:
        raise KeyboardInterrupt


def stopped_in_its_commit(monkeypatch, call):
    """Stop a call with half of its samples changed, as when the database itself is killed."""
    update = private.update

    def half_update(dataset, staged, *rest):
        for document in list(staged.find())[1::2]:
            staged.delete_one({"_id": document["_id"]})
        update(dataset, staged, *rest)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(private, "update", half_update)
        call()


@pytest.fixture
def full(dataset, scene):
    """The scene with something to lose for every function."""
    detect(dataset, "old")
    classify(dataset, "old")
    import_classes(dataset, of_files(prediction="old"))
    fof.add_attributes(dataset, of_files(site="north", lux=3), on="filename")
    fof.add_attributes(dataset, of_people(mine_confidence=0.5), on="person_id")
    locked = dataset.get_field("lux")
    locked.read_only = True
    locked.save()
    return dataset


def without_photos(scene, call):
    moved = scene.images.rename(scene.folder / "elsewhere")
    try:
        call()
    finally:
        moved.rename(scene.images)


def refusals(dataset, scene):
    """Calls that must fail, by the words of their refusal."""
    view = dataset.limit(2)
    force = {"overwrite": True}
    results = scene.results()
    strays = scene.write("strays.json", [{**scene.detections[0], "image_id": 99}, *scene.detections])
    again = {"name": dataset.name, **force}

    def import_boxes(samples, source, **options):
        fof.import_predictions(samples, source, **{"label_field": "pred", **force, **options})

    def add(samples, table, **options):
        fof.add_attributes(samples, table, on=table.columns[0], **{**force, **options})

    return {
        "apply_detector": [
            ("batch_size", lambda: detect(dataset, "new", batch_size=-1, **force)),
            ("batch_size", lambda: detect(dataset, "new", batch_size=1.5, label_field="fresh")),
            ("image_size", lambda: detect(dataset, "new", image_size=-1, **force)),
            ("alteration", lambda: detect(dataset, "new", alteration="fog", **force)),
            ("not a detector", lambda: fof.apply_detector(dataset, 3, label_field="found", **force)),
            ("differs in model", lambda: detect(dataset, "new")),
            ("other labels", lambda: detect(dataset, "new", label_field="site")),
            ("another type", lambda: detect(view, "new", label_field="site", **force)),
            ("read-only", lambda: detect(dataset, "new", label_field="lux", **force)),
            ("refuses", lambda: detect(dataset, "new1", label_field="fresh")),
            ("refuses", lambda: detect(dataset, "new1", label_field="site", **force)),
            ("refuses", lambda: detect(dataset, "new3", batch_size=1, **force)),
            ("No image could be read", lambda: without_photos(scene, lambda: detect(dataset, "new", **force))),
        ],
        "apply_clip": [
            ("batch_size", lambda: classify(dataset, "new", batch_size=-1, **force)),
            ("prompt", lambda: classify(dataset, "new", prompt="a photo", **force)),
            ("two or more", lambda: classify(dataset, "new", classes=["a"], **force)),
            ("field of people", lambda: classify(dataset, "new", patches_field="site", **force)),
            ("does not name", lambda: classify(dataset, 3, **force)),
            ("differs in model", lambda: classify(dataset, "new")),
            ("other labels", lambda: classify(dataset, "new", label_field="mine")),
            ("refuses", lambda: classify(dataset, "new1", label_field="fresh")),
            ("refuses", lambda: classify(dataset, "new2", batch_size=1, **force)),
            ("another type", lambda: classify(view, "new", patches_field=None, label_field="found", **force)),
        ],
        "import_predictions": [
            ("absent.json", lambda: import_boxes(dataset, scene.folder / "absent.json")),
            ("dataset lacks", lambda: import_boxes(dataset, strays)),
            ("name as text", lambda: import_boxes(dataset, results, model=object())),
            ("other labels", lambda: import_boxes(dataset, results, label_field="found", overwrite=False)),
            ("other labels", lambda: import_boxes(dataset, results, label_field="guess", overwrite=False)),
            ("another type", lambda: import_boxes(view, results, label_field="guess")),
            ("read-only", lambda: import_boxes(dataset, results, label_field="lux")),
            ("cannot be stored", lambda: import_classes(dataset, of_files(prediction="x" * 17_000_000, count=1))),
            ("match nothing", lambda: import_classes(dataset, of_people(7, prediction="new"), **force)),
            ("in this view", lambda: import_classes(dataset.skip(2), of_files(1, prediction="new"), **force)),
            ("other labels", lambda: import_classes(dataset, of_people(prediction="new"), label_field="mine")),
            (
                "label_field",
                lambda: import_classes(dataset, of_people(prediction="new"), label_field="person_id", **force),
            ),
        ],
        "add_attributes": [
            ("already has", lambda: add(dataset, of_files(fresh=1, site="x"), overwrite=False)),
            ("already has", lambda: add(dataset.exclude_fields("site"), of_files(site="x"), overwrite=False)),
            ("another type", lambda: add(view, of_files(2, fresh=1, site=5))),
            ("read-only", lambda: add(dataset, of_files(fresh=1, lux=4))),
            ("predictions", lambda: add(dataset, of_files(fresh=1, pred="x"))),
            ("predictions", lambda: add(dataset, of_people(clip="x"))),
            ("predictions", lambda: add(dataset, of_people(clip_confidence=0.1))),
            ("nothing to add", lambda: add(dataset, of_files())),
            ("bins", lambda: add(dataset, of_files(fresh=1), bins={"fresh": "x"})),
        ],
        "loaders": [
            ("exists", lambda: fof.load_coco(scene.images, scene.coco(), name=dataset.name)),
            ("cut.json", lambda: fof.load_coco(scene.images, scene.write("cut.json", '{"images": ['), **again)),
            ("to bin", lambda: fof.load_table(scene.images, scene.table(), bins={"age": [1]}, **again)),
            ("cannot be stored", lambda: fof.load_table(scene.images, of_files(1, note="x" * 17_000_000), **again)),
            ("", lambda: fof.load_facet(scene.images, **again)),
        ],
    }


@pytest.mark.parametrize(
    "function", ["apply_detector", "apply_clip", "import_predictions", "add_attributes", "loaders"]
)
def test_a_refused_call_leaves_the_dataset_byte_for_byte_as_it_was(full, scene, function):
    before = snapshot(full)

    for words, call in refusals(full, scene)[function]:
        with pytest.raises(fof.FairnessError, match=words or None):
            call()
        assert snapshot(full) == before, words


def test_an_interrupted_call_leaves_the_dataset_as_it_was(full, scene):
    before = snapshot(full)
    calls = [
        lambda: detect(full, "new", overwrite=True, batch_size=1, progress=stop),
        lambda: classify(full, "new", overwrite=True, batch_size=1, progress=stop),
        lambda: fof.import_predictions(full, scene.yolo(), label_field="pred", progress=stop),
        lambda: fof.import_predictions(full, scene.yolo(), label_field="fresh", progress=stop),
        lambda: import_classes(full, of_files(prediction="new"), progress=stop),
        lambda: fof.load_coco(scene.images, scene.coco(), name=full.name, overwrite=True, progress=stop),
    ]

    for number, call in enumerate(calls):
        with pytest.raises(KeyboardInterrupt):
            call()
        assert snapshot(full) == before, number


def test_a_run_into_an_empty_field_keeps_what_it_has_done(dataset):
    with pytest.raises(KeyboardInterrupt):
        detect(dataset, "new", batch_size=1, progress=stop)

    assert provenance.shows_never_run(dataset, "found")
    rest = detect(dataset, "new")
    assert (rest.already_done, rest.processed) == (1, 3)


def test_overwriting_on_a_view_changes_nothing_outside_it(full, scene):
    outside = sample_bytes(full)[1:]
    view = full.limit(1)

    detect(view, "new", overwrite=True)
    classify(view, "new", overwrite=True)
    import_classes(view, of_files(prediction="new"), overwrite=True)
    fof.import_predictions(view, scene.write("none.json", []), label_field="pred", overwrite=True)
    fof.add_attributes(view, of_files(site="south"), on="filename", overwrite=True)

    assert sample_bytes(full)[1:] == outside
    first = full.first()
    assert (first.found.detections[0].label, first.guess.label, first.site) == ("new", "new", "south")
    assert ([person.clip for person in first.ground_truth.detections], first.pred.detections) == (["new"] * 3, [])


def test_people_whom_a_view_hides_are_not_written_to(fo, dataset):
    wavy = dataset.filter_labels("ground_truth", fo.ViewField("hair") == "wavy")

    import_classes(wavy, of_people(prediction="new"))
    classify(wavy.to_patches("ground_truth"), "new")
    fof.add_attributes(wavy, of_people(hat="new"), on="person_id")

    for name in ("guess", "clip", "hat"):
        assert dataset.values(f"{PEOPLE}.{name}", unwind=True) == [None, "new", None, "new", None, None]
    assert provenance.shows_never_run(dataset, f"{PEOPLE}.guess")


def test_a_field_of_single_detections_and_text_that_looks_like_a_path_are_written_as_given(fo, dataset):
    dataset.set_values("one", [fo.Detection(label="person", person_id=str(i)) for i in range(1, 4)] + [None])

    fof.add_attributes(dataset, of_people(2, pay=["$filepath", "$$new"]), on="person_id", gt_field="one")

    assert dataset.values("one.pay") == ["$filepath", "$$new", None, None]
    assert dataset.values("one.label") == ["person", "person", "person", None]


def test_two_models_in_one_field_are_recorded_as_a_mix_until_one_replaces_the_other(dataset):
    detect(dataset, "old")

    with pytest.warns(fof.FairnessWarning, match="keeps 3 earlier predictions"):
        run = detect(dataset.limit(1), "new", overwrite=True)

    assert run.provenance["model"] == "a mix of stand-in:old and stand-in:new"
    assert provenance.read(dataset, "found").mixed_from == ("stand-in:old", "stand-in:new")
    with pytest.raises(fof.FairnessError, match="holds predictions of a mix"):
        detect(dataset, "new")
    assert detect(dataset, "new", overwrite=True).provenance["model"] == "stand-in:new"


def test_only_the_same_model_with_the_same_settings_is_no_mix(dataset):
    detect(dataset, "old")

    assert detect(dataset.limit(1), "old", overwrite=True).provenance["model"] == "stand-in:old"
    detect(dataset.limit(0), "new", overwrite=True)
    assert provenance.read(dataset, "found").model == "stand-in:old"
    assert detect(dataset.limit(1), "old", half=True, overwrite=True).provenance["model"].startswith("a mix of runs")


def test_another_file_of_the_same_name_is_not_taken_for_the_same_model(dataset, scene):
    fof.import_predictions(dataset.limit(1), scene.results(), label_field="pred")
    assert provenance.read(dataset, "pred").model == "results.json"

    fof.import_predictions(dataset.limit(1), scene.write("other/results.json", []), label_field="pred")
    assert provenance.read(dataset, "pred").model == "a mix of runs of results.json"


def test_an_image_that_cannot_be_read_does_not_keep_the_old_models_predictions(dataset, scene):
    detect(dataset, "old")
    (scene.images / "shop.jpg").unlink()

    run = detect(dataset, "new", overwrite=True)

    assert dataset.values("found.detections.label") == [["new"], None, ["new"], ["new"]]
    assert run.provenance["model"] == "stand-in:new"


def test_overwriting_the_whole_dataset_can_change_a_fields_type(dataset):
    import_classes(dataset, of_files(2, prediction="new"), label_field="pred", overwrite=True)

    assert dataset.values("pred.label") == ["new", "new", None, None]


@pytest.mark.parametrize(
    ("table", "path", "expected"),
    [(of_files, "guess.label", ["new"] * 2 + [None] * 2), (of_people, f"{PEOPLE}.guess", ["new"] * 2 + [None] * 4)],
)
def test_a_second_models_classes_leave_none_of_the_firsts(dataset, table, path, expected):
    import_classes(dataset, table(prediction="old", score=0.5), model="first")

    with pytest.warns(fof.FairnessWarning, match="left with no prediction"):
        import_classes(dataset, table(2, prediction="new"), model="second")

    assert dataset.values(path, unwind=True) == expected
    assert provenance.read(dataset, path.removesuffix(".label")).model == "second"
    assert dataset.count(f"{PEOPLE}.guess_confidence") == 0


def test_one_models_classes_can_come_in_parts(dataset, monkeypatch):
    import_classes(dataset, of_files(2, prediction="a"), model="one")
    assert not provenance.shows_never_run(dataset, "guess")

    def second_part():
        import_classes(dataset, of_files(prediction="b")[2:], model="one")

    stopped_in_its_commit(monkeypatch, second_part)
    second_part()

    assert dataset.values("guess.label") == ["a", "a", "b", "b"]
    assert provenance.shows_never_run(dataset, "guess")


def test_repeating_a_stopped_import_of_classes_leaves_none_of_the_old_ones(dataset, monkeypatch):
    import_classes(dataset, of_files(prediction="old"), model="first")

    def second():
        import_classes(dataset, of_files(2, prediction="new"), model="second")

    stopped_in_its_commit(monkeypatch, second)
    second()

    provenance.require_finished(dataset, ["guess"])
    assert dataset.values("guess.label") == ["new", "new", None, None]


def test_an_import_onto_a_view_leaves_another_imports_mark(dataset, scene, monkeypatch):
    def import_onto(samples):
        fof.import_predictions(samples, scene.results(), label_field="pred")

    stopped_in_its_commit(monkeypatch, lambda: import_onto(dataset.skip(1)))
    with pytest.warns(fof.FairnessWarning, match="earlier call was stopped"):
        import_onto(dataset.limit(1))
    with pytest.raises(fof.FairnessError, match="import into pred was stopped"):
        provenance.require_finished(dataset, ["pred"])

    import_onto(dataset.skip(1))
    assert fof.evaluate(dataset, "pred").recall().value == pytest.approx(0.5)


def test_the_mark_of_version_0_2_goes_only_with_an_import_onto_the_whole_dataset(dataset, scene):
    field = dataset.get_field("pred")
    field.info = {"fairness": json.dumps({**json.loads(field.info["fairness"]), "unfinished": True})}
    field.save()

    fof.import_predictions(dataset.limit(1), scene.results(), label_field="pred")
    assert provenance.read(dataset, "pred").unfinished
    fof.import_predictions(dataset, scene.results(), label_field="pred")
    assert not provenance.read(dataset, "pred").unfinished


def test_attributes_that_were_stopped_half_written_are_marked_until_added_again(dataset, monkeypatch):
    def add():
        fof.add_attributes(dataset, of_people(hair="bald"), on="person_id", overwrite=True)

    stopped_in_its_commit(monkeypatch, add)

    assert dataset.distinct(f"{PEOPLE}.hair") == ["bald", "curly", "wavy"]
    assert "hair" not in schema.describe(dataset).model_outputs("ground_truth")
    fof.add_attributes(dataset, of_people(1, hair="bald"), on="person_id", overwrite=True)
    with pytest.raises(fof.FairnessError, match="old and new values may be mixed"):
        provenance.require_finished(dataset, ["pred", f"{PEOPLE}.hair"])
    add()
    assert dataset.distinct(f"{PEOPLE}.hair") == ["bald"]
    assert private.field_info(dataset, f"{PEOPLE}.hair") == {}


def test_a_lost_connection_is_explained(dataset, scene, monkeypatch):
    def lost(*_):
        raise AutoReconnect("connection closed")

    monkeypatch.setattr(private, "aggregate", lost)
    monkeypatch.setattr(private, "insert", lost)
    calls = [
        lambda: detect(dataset, "new"),
        lambda: classify(dataset, "new"),
        lambda: fof.import_predictions(dataset, scene.results(), label_field="pred"),
        lambda: fof.add_attributes(dataset, of_files(site="north"), on="filename"),
        lambda: fof.load_coco(scene.images, scene.coco(), name=dataset.name, overwrite=True),
        lambda: fof.load_table(scene.images, scene.table(), name=dataset.name, overwrite=True),
    ]

    for call in calls:
        with pytest.raises(fof.FairnessError, match="database was lost"):
            call()


def test_results_for_a_coco_id_that_two_samples_share_are_refused_unless_a_view_or_names_settle_it(dataset, scene):
    dataset.set_values("coco_id", ["1", "2", "3", "1"])

    for source in (scene.results(), pd.read_csv(scene.detection_table()).replace({"park.jpg": "1"})[:3]):
        with pytest.raises(fof.FairnessError, match=r"coco_id \(1\).*park\.jpg.*wall\.jpg"):
            fof.import_predictions(dataset, source, label_field="by_id")
    fof.import_predictions(dataset.limit(3), scene.results(), label_field="by_id")
    fof.import_predictions(dataset, scene.detection_table(), label_field="by_name")

    for field in ("by_id", "by_name"):
        assert fof.evaluate(dataset, field).recall().value == pytest.approx(0.5)
