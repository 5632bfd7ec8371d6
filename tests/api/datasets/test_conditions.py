import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main


def test_the_summary_reports_the_small_people_that_detr_misses(photos, data, tmp_path):
    fof.import_predictions(photos, data / "coco_people/detr_results.json", label_field="detr")
    audit = fof.evaluate(photos, "detr")
    summary = " ".join(str(audit).split())

    assert audit.conditions()["group"].tolist() == [{"height_in_pixels": "under 50"}]
    assert "For people who are under 50 pixels tall, mAR is 34.4%, against 74.8%" in summary
    assert "box_size = under 1%" in summary
    assert audit.findings().empty
    assert "under 50 pixels tall" in fof.write_report(audit, tmp_path / "card.md").read_text().split("## Conditions")[1]


def test_measuring_finds_the_demos_dim_scenes_and_changes_nothing_about_people(demo, name):
    dataset = demo.clone(name)
    before = fof.load_audit(dataset, "detector")

    fof.measure_conditions(dataset)
    assert not before.is_stale
    after = fof.rerun_audit(dataset, "detector")

    assert after.attributes == before.attributes
    assert after.findings().equals(before.findings())
    well_lit = after.by_group("lighting", "scene_light").query("lighting == 'well lit'").set_index("scene_light")["n"]
    assert well_lit["dim"] == 0
    assert after.recall({"lighting": "underexposed", "scene_light": "well lit"}).n == 0
    assert after.disparity({"scene_light": "dim"}).value < 0
    assert after.estimate({"scene_light": "dim"}, metric="fppi").n > 0
    assert "Adjusting for box size is what removes it." in " ".join(str(after).split())


def test_a_run_continues_and_keeps_to_its_view(dataset, scene, capsys):
    assert fof.measure_conditions(dataset.limit(1)).processed == 1
    assert dataset.count("scene_light") == 1
    (scene.images / "wall.jpg").write_text("no image")

    assert main(["conditions", "--dataset", dataset.name]) == 0

    printed = capsys.readouterr()
    assert "Measured 2 images; 1 were done before and 1 could not be read" in printed.out
    assert "wall.jpg cannot be read" in printed.err
    assert dataset.exists("scene_light").values("scene_light") == pytest.approx([128 / 255] * 3, abs=0.01)
    assert fof.measure_conditions(dataset.limit(2), overwrite=True).processed == 2


def test_the_users_own_fields_keep_their_names_and_values(dataset):
    dataset.set_values("scene_light", ["day", "night", "day", "day"])
    dataset.set_values("Box Shape", ["a", "b", "a", "b"])

    with pytest.raises(fof.FairnessError, match="has a field scene_light that was not measured here"):
        fof.measure_conditions(dataset)

    audit = fof.evaluate(dataset, "pred")
    assert (audit.values("scene_light"), audit.values("box_shape")) == (["day", "night"], ["a", "b"])
