"""From an audit without attributes to a weighted finding, in Chromium."""

from itertools import chain

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import fiftyone_fairness as fof

PEOPLE = "ground_truth.detections"
DARKER = ["darker"]


def with_a_look(demo, name):
    """The detector misses half of the people with darker skin, and synthetic vectors set those people apart."""
    dataset = demo.limit(200).clone(name)
    rng = np.random.default_rng(0)
    ids, tones = dataset.values([f"{PEOPLE}.id", f"{PEOPLE}.skin_tone_group"])
    looks = [[rng.normal(size=16) + 3 * (tone == DARKER) for tone in of_image] for of_image in tones]
    dataset.set_values(f"{PEOPLE}.look", looks)
    for sample in dataset.iter_samples(autosave=True):
        sample.detector.detections = [
            type(person)(label="person", bounding_box=person.bounding_box, confidence=0.9)
            for person in sample.ground_truth.detections
            if rng.random() < (0.5 if person.skin_tone_group == DARKER else 0.95)
        ]
    answers = [tone[0] if tone else "cannot tell" for tone in chain(*tones)]
    return dataset, dict(zip(chain(*ids), answers, strict=True))


def test_an_audit_without_attributes_leads_through_conditions_and_slices_to_a_plan(open_app, demo, name, tmp_path):
    dataset, tone_of = with_a_look(demo, name)
    fof.evaluate(dataset, "detector", key="blind", attributes=[], min_confidence=0.25)
    app = open_app(dataset)
    expect(app.panel.locator("[data-cy=headline]")).to_have_text("There are no attributes to compare groups by")

    app.press("Measure the scenes")
    app.execute("Measured 200 images")
    app.press("Rerun with the scenes")
    app.execute("There are no attributes")
    audit = fof.load_audit(dataset, "blind")
    expect(app.card("conditions").locator("[data-cy=sentence]")).to_have_text(audit.conditions()["sentence"].tolist())
    expect(app.card("conditions")).to_contain_text("in the number of false positives per image")
    assert "scene_light" in audit.derived_attributes
    expect(app.card("conditions").get_by_role("button", name="scenes")).to_have_count(0)

    app.press("Go on to Discover")
    app.press("Discover slices")
    app.fill({"Embeddings": "look"})
    app.execute("Slice 1")
    first = app.card("slices").locator("[data-cy=slice]").first
    expect(first.locator("img")).to_have_count(8)
    first.click()
    ids = fof.load_discovery(dataset, "blind").ids(1)
    assert sorted(app.view(len(ids), "patches").values("id")) == sorted(ids)
    expect(app.panel.locator("[data-cy=showing]")).to_contain_text("slice 1")
    app.press("\u2190 Back")

    first.locator("..").get_by_role("button", name="Name it and keep it").click()
    app.choose("Slice", f"Slice 1 (n={len(ids):,})")
    app.form.get_by_role("button", name="Cancel").click()

    app.press("Plan whom to label")
    app.fill({"People to label": 200})
    app.execute("with 0 answered")
    app.press("Write a sheet")
    sheet = tmp_path / "to label.csv"
    app.add("Attributes", "tone")
    app.fill({"File": sheet})
    app.execute("Wrote")
    answers = pd.read_csv(sheet, dtype=str)
    answers.assign(tone=answers["id"].map(tone_of)).to_csv(sheet, index=False)

    app.press("Audit the answers")
    app.fill({"Answers": sheet})
    app.execute("blind_labelled")
    app.tab("Overview")
    weighted = fof.load_audit(dataset, "blind_labelled")
    finding = weighted.findings().iloc[0]
    assert (finding["group"], len(weighted)) == ({"tone": "darker"}, 200)
    expect(app.card("findings").locator("[data-cy=sentence]").first).to_have_text(finding["sentence"])
    expect(app.panel).to_contain_text("weight")
