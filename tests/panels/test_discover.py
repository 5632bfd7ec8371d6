"""From an audit without attributes to a weighted finding, in Chromium."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import fiftyone_fairness as fof

PEOPLE = "ground_truth.detections"


def with_a_look(demo, name):
    """Synthetic vectors set the people with darker skin apart, as the detector does. Returns everyone's tone too."""
    dataset = demo.clone(name)
    for key in fof.list_audits(dataset):
        fof.delete_audit(dataset, key)
    ids, tones = dataset.values([f"{PEOPLE}.id", f"{PEOPLE}.skin_tone_group"])
    tone_of = {person: tone for pair in zip(ids, tones, strict=True) for person, tone in zip(*pair, strict=True)}
    rng = np.random.default_rng(0)
    looks = [[rng.normal(size=16) + 3 * (tone == "darker") for tone in of_image] for of_image in tones]
    dataset.set_values(f"{PEOPLE}.look", looks)
    return dataset, tone_of


def test_an_audit_without_attributes_leads_through_conditions_and_slices_to_a_plan(open_app, demo, name, tmp_path):
    dataset, tone_of = with_a_look(demo, name)
    fof.evaluate(dataset, "detector", key="blind", attributes=[], min_confidence=0.25)
    app = open_app(dataset)
    expect(app.panel.locator("[data-cy=headline]")).to_have_text("There are no attributes to compare groups by")

    app.press("Measure the scenes")
    app.execute("Measured 500 images")
    app.press("Rerun with the scenes")
    app.execute("There are no attributes")
    audit = fof.load_audit(dataset, "blind")
    expect(app.card("conditions").locator("[data-cy=sentence]")).to_have_text(audit.conditions()["sentence"].tolist())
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
    app.fill({"People to label": 500})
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
    assert (finding["group"], len(weighted)) == ({"tone": "darker"}, 500)
    expect(app.card("findings").locator("[data-cy=sentence]").first).to_have_text(finding["sentence"])
    expect(app.panel).to_contain_text("weight")
