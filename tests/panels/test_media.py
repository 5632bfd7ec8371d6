"""A real video, a rig of two cameras and a segmentation, each from a trained model to the panel in Chromium."""

import pytest
from playwright.sync_api import expect

import fiftyone_fairness as fof
from support import real_people
from support.weights import DETR


@pytest.fixture(scope="module")
def photos(data):
    return real_people.with_large_people(data / "coco_people", 2)


def click_group(app, attribute, value):
    app.tab("Groups")
    app.pick("Attribute", attribute)
    app.card("groups").locator(f'[data-row="{value}"]').click()


def test_a_video_goes_through_detr_to_its_peoples_clips(open_app, photos, trained, tmp_path, name):
    trained("from_hub", DETR)
    videos = fof.import_dataset(real_people.write_pans(tmp_path, photos, n_frames=5), name=name)
    videos.set_values("site", ["north", "south"])
    n_people = [len(boxes) for _, boxes in photos]
    app = open_app(videos)

    app.press("Run a detector")
    app.fill({"Model": f"hf:{DETR}", "Field": "detr", "Every nth frame": 2})
    app.execute(f"Ran hf:{DETR} on 6 frames", progress=f"Running hf:{DETR}")
    app.press("Evaluate")
    app.choose("Task", "People over time (tracks)")
    app.fill({"Confidence threshold": 0.5})
    app.execute(f"{sum(n_people)} people")

    found = fof.load_audit(name, "frames.detr").estimate().value
    assert found >= 0.7
    expect(app.panel.locator("[data-cy=overall]")).to_have_text(f"{100 * found:.1f}%")
    click_group(app, "site", "south")
    clips = app.view(n_people[1], "clip" if n_people[1] == 1 else "clips")
    assert (clips.values("support"), clips.distinct("site")) == ([[1, 5]] * n_people[1], ["south"])
    expect(app.panel.get_by_role("button", name="Clips")).to_be_visible()


def test_a_click_on_a_camera_shows_that_cameras_people(fo, open_app, photos, trained, tmp_path):
    trained("from_hub", DETR)
    rig = real_people.rig(fo, tmp_path, photos)
    fof.apply_detector(rig, f"hf:{DETR}", label_field="detr", image_size=320)
    n_people = sum(len(boxes) for _, boxes in photos)
    app = open_app(rig)

    app.press("Evaluate")
    app.execute(f"{2 * n_people} people")
    click_group(app, "camera", "right")

    assert all("right" in path for path in app.view(n_people, "patches").values("filepath"))
    assert fof.load_audit(rig, "detr").estimate({"camera": "right"}, metric="ar50").value >= 0.8


def test_a_segmentation_gives_each_person_a_row(open_app, data, trained, name):
    folder = data / "coco_people"
    model = trained("segformer", folder)
    dataset = fof.load_coco(folder / "images", folder / "instances.json", name=name)
    dataset.set_values("site", ["north", "south"] * 14)
    app = open_app(dataset)

    app.press("Run a segmentation model")
    app.fill({"Model": f"hf:{model}", "Field": "blur"})
    app.execute("on 28 images into blur")
    app.press("Evaluate")
    app.execute("138 people")

    audit = fof.load_audit(name, "blur")
    expect(app.panel.locator("[data-cy=overall]")).to_have_text(f"{100 * audit.estimate().value:.1f}%")
    click_group(app, "site", "south")
    app.view(audit.estimate({"site": "south"}).n, "patches")
