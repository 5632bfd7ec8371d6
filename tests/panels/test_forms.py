"""Every operator, run from its form in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import fiftyone_fairness as fof
from support.scene import RECALL, recalls
from support.weights import DETR


@pytest.fixture
def unlabelled(fo, scene):
    """The App shows no panels on a dataset without samples."""
    return fo.Dataset.from_images_dir(str(scene.images))


def load(app, outcome):
    """Run a loader's form. The App must move to the new dataset, with the panel open."""
    app.execute(outcome)
    expect(app.panel).to_contain_text("Ground truth: ground_truth")


def test_real_photos_and_detr_by_clicking_from_the_start(unlabelled, open_app, data, trained, name):
    trained("from_hub", DETR)
    app = open_app(unlabelled)

    app.press("COCO labels")
    app.fill(
        {"Photos": data / "coco_people/images", "Labels": data / "coco_people/instances.json", "Dataset name": name}
    )
    expect(app.form).to_contain_text("person (141)")
    load(app, "Loaded 28 images")
    app.press("Run a detector")
    app.fill({"Model": f"hf:{DETR}", "Field": "detr"})
    app.execute(f"Ran hf:{DETR} on 28 images", progress=f"Running hf:{DETR}")
    app.press("Evaluate")
    app.execute("138 people")

    mar = fof.load_audit(name, "detr").recall().value
    expect(app.panel.locator("[data-cy=overall]")).to_have_text(f"{100 * mar:.1f}%")
    assert mar == pytest.approx(0.628261, abs=0.02)


def test_a_spreadsheet_from_preview_to_comparison(fo, unlabelled, open_app, scene, name):
    app = open_app(unlabelled)

    app.press("Photos and a spreadsheet")
    app.fill({"Photos": scene.images, "Table": scene.table(), "Dataset name": name})
    expect(app.form).to_contain_text("hair: curly (4), wavy (2)")
    assert not fo.dataset_exists(name)
    load(app, "Loaded 4 images")

    app.press("Add attributes")
    app.fill({"Table": scene.table([["person_id", "site"], [1, "![x](y)"], [77, "b"]], "sites.csv")})
    expect(app.form).to_contain_text("![x](y) (1)")
    app.execute("1 row matched no person")

    app.press("Import predictions")
    app.fill(
        {
            "Predictions": scene.write("bad_one.json", [{"image_id": "park", "category_id": 1, "bbox": [1, 1, 5, 5]}]),
            "Field": "pred",
        }
    )
    app.execute("bad_one.json, entry 1 has no score")
    app.fill({"Predictions": scene.detection_table()})  # the form is open again, and still names the field
    app.execute("Imported 6 predictions")

    app.press("Evaluate")
    app.execute("6 people")
    assert recalls(fof.load_audit(name, "pred")) == RECALL
    app.action("Evaluate")
    app.fill({"Confidence threshold": 0.65, "Audit name": "strict"})
    app.execute("Audit 'strict'")
    expect(app.panel.locator("[data-cy=provenance]")).to_contain_text("at confidence 0.65 or more")

    app.action("Compare two audits")
    app.choose("Baseline", "pred")
    app.choose("Candidate", "strict")
    app.execute("0 are gained (only pred misses them) and 2 lost")


def test_facet_clip_and_the_upkeep_of_audits(fo, unlabelled, open_app, trained, name, tmp_path):
    from fiftyone_fairness.synthetic import writer

    writer.write_demo(tmp_path, 3)
    app = open_app(unlabelled)

    app.press("Load FACET")
    app.fill({"Download folder": Path(tmp_path), "Dataset name": name})
    with app.slow_frames(seconds=4):  # longer than any fixed wait for the change of dataset
        load(app, "Loaded 3 images")
    app.press("Classify with CLIP")
    app.fill({"open_clip model": trained("siglip")})
    app.execute("on 3 images into clip")
    app.press("Evaluate")
    app.execute("classification, 7 people")

    dataset = fo.load_dataset(name)
    dataset.delete_samples(dataset.last())
    app.action("Rename this audit")
    app.fill({"New name": "v2.0"})
    live = app.page.locator("[data-cy=disparity][aria-busy=false] [data-pick=Audit]")
    with app.while_asking("start", live.all_inner_texts) as offered:
        app.execute("Renamed clip to v2.0")
        expect(live).to_contain_text("v2.0")
    assert offered
    assert not any("clip" in text for texts in offered for text in texts)
    expect(app.panel.locator("[data-cy=stale]")).to_be_visible()
    app.press("Rerun")
    app.execute("Audit 'v2.0'")
    expect(app.panel.locator("[data-cy=provenance]")).to_contain_text(
        f"{dataset.count('ground_truth.detections')} people"
    )
    expect(app.panel.locator("[data-cy=stale]")).to_have_count(0)

    app.action("Delete this audit")
    app.execute("Deleted v2.0")
    expect(app.panel.locator("[data-cy=start]")).to_be_visible()
    assert fof.list_audits(name) == []


def test_a_report_with_a_baseline_replaces_a_file_only_with_a_tick(dataset, open_app, tmp_path):
    fof.evaluate(dataset, "pred")
    report = tmp_path / "report.md"
    report.write_text("my notes")
    app = open_app(dataset)

    app.action("Evaluate")
    expect(app.form).to_contain_text("An audit named pred exists")
    app.fill({"Confidence threshold": 0.65, "Audit name": "strict"})
    app.execute("Audit 'strict'")
    app.action("Write a report")
    app.choose("Baseline", "pred")
    app.fill({"File": report})
    expect(app.form).to_contain_text("report.md exists")
    expect(app.form.get_by_role("button", name="Execute", exact=True)).to_be_disabled()
    app.form.get_by_label("Replace the file").check()
    app.execute("Wrote ")

    assert "Fairness report" in report.read_text(encoding="utf-8")


def test_the_form_returns_though_done_is_pressed_before_the_app_has_ended_the_run(dataset, open_app, scene):
    fof.evaluate(dataset, "pred")
    app = open_app(dataset)
    app.action("Import predictions")
    without_a_score = scene.write("bad_one.json", [{"image_id": "park", "category_id": 1, "bbox": [1, 1, 5, 5]}])
    app.fill({"Predictions": without_a_score, "Field": "typed"})
    held = []

    def hold_the_last_request(route):
        if route.request.post_data_json["target"] == "outputs":
            held.append(route)
        else:
            route.continue_()

    app.page.route("**/operators/resolve-type", hold_the_last_request)
    app.execute("entry 1 has no score")
    assert held
    for route in held:
        route.continue_()
    app.page.wait_for_timeout(2000)

    expect(app.field("Field").locator("input").first).to_have_value("typed")
