"""The Compare tab's table of groups by models."""

import io

import pandas as pd
from playwright.sync_api import expect

import fiftyone_fairness as fof


def shown(estimate):
    return f"{100 * estimate.value:.1f} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"


def test_the_compare_tab_sets_the_models_side_by_side(open_app, demo):
    keys = ["detector", "retrained_detector"]
    audits = [fof.load_audit(demo, key) for key in keys]
    app = open_app(demo)

    app.tab("Compare")
    app.pick("Attribute", "hairtype")

    table = app.card("side-by-side-mar-")
    straight = table.locator("tbody tr", has_text="straight").locator("td")
    for column, (key, audit) in enumerate(zip(keys, audits, strict=True), start=2):
        expect(table.locator("th").nth(column)).to_have_text(key)
        expect(straight.nth(column)).to_have_text(shown(audit.recall({"hairtype": "straight"})))
    expect(app.card("side-by-side-false-positives-per-image").locator("tbody tr")).to_have_count(1)
    expect(app.card("each-gap-model-by-model").locator("img")).to_be_visible()


def test_a_download_of_two_audits_gives_each_its_own_threshold(open_app, dataset):
    fof.evaluate(dataset, "pred", key="loose", min_confidence=0.25)
    fof.evaluate(dataset, "pred", key="strict", min_confidence=0.65)
    app = open_app(dataset)
    app.pick("Audit", "loose")
    app.tab("Compare")
    app.pick("Attribute", "hair")

    beside = pd.read_csv(io.StringIO(app.download("each-gap-model-by-model", "CSV")))
    assert set(beside["model"]) == {"loose", "strict"}
    assert set(beside["about_audits"]) == {"loose, strict"}
    assert set(beside["about_threshold"]) == {"loose at confidence 0.25 or more; strict at confidence 0.65 or more"}
    assert "about_audit" not in beside

    warning = app.panel.locator("[data-cy=difference]").inner_text()
    assert "0.65" in warning
    for card in ("gaps", "changes"):
        assert set(pd.read_csv(io.StringIO(app.download(card, "CSV")))["about_caution"]) == {warning}
