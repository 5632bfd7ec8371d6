"""The panel in Chromium keeps up with the dataset and the grid. Opening a page is slow, so the tests share one."""

import csv
import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

import fiftyone_fairness as fof
from support import browser

IMAGES = 60
# With its "query performance" on, the App leaves out the total.
EARLY_IN_THE_GRID = re.compile(rf"^25( of {IMAGES})? samples")
BACK = "\u2190 Back"
DARKER = {"skin_tone_group": "darker"}
SMALLEST_TILES = -15


@pytest.fixture(scope="module")
def people(fo, tmp_path_factory):
    from fiftyone_fairness.api.datasets.demo import demo

    dataset, _ = demo(tmp_path_factory.mktemp("demo"), name="panel-state", images=IMAGES)
    dataset.limit(25).tag_samples("early")
    return dataset


@pytest.fixture(scope="module")
def opened(chromium, session, people):
    from fiftyone_fairness.store import app

    browser.show(session, people, app.spaces())
    tab = browser.App(chromium, session, still=True)
    yield tab
    tab.page.close()


@pytest.fixture
def app(opened):
    """The page on the detector's groups, with the whole dataset in the grid."""
    opened.errors.clear()
    # A selection that the last test left on its way would land on the cleared grid.
    opened.settle()
    if (
        opened.page.locator("[data-cy=entry-counts]").first.inner_text() != f"{IMAGES} samples"
        or back_button(opened).count()
    ):
        operate(opened, "clear_view")
        operate(opened, "set_filters")
        opened.expect_grid(f"{IMAGES} samples")
        expect(back_button(opened)).to_have_count(0)
    # Only now, as a selection in the grid would be made anew for the change.
    limit(opened).uncheck()
    if opened.panel.get_by_role("button", name="Missed", pressed=True).count():
        opened.press("All")
    ensure(opened, "Audit", "detector")
    opened.tab("Groups")
    ensure(opened, "Attribute", "skin tone group")
    yield opened
    assert opened.errors == []


def ensure(app, label, option):
    """Opening a menu is slow, so it is spared if it holds the option already."""
    if app.panel.locator(f'[data-pick="{label}"] .MuiSelect-select').inner_text() != option:
        app.pick(label, option)


def part(app, name):
    return app.panel.locator(f"[data-cy={name}]")


def limit(app):
    return app.panel.get_by_label("Limit to current view")


def back_button(app):
    return app.panel.get_by_role("button", name=BACK)


def expect_toggles(app, *pressed):
    expect(app.panel.locator("[role=group] [aria-pressed=true]")).to_have_text(list(pressed))


def click_darker(app):
    app.card("groups").locator("[data-row=darker]").click()


def expect_selected(app, audit, missed=False):
    """The grid, the bar and the toggles all hold the darker people of this audit."""
    ids = audit.view(DARKER, missed=missed).values("ground_truth.detections.id", unwind=True)
    expect(part(app, "showing")).to_contain_text(re.compile(rf"In the grid: {len(ids)} people.* audit {audit.key}"))
    assert sorted(app.view(len(ids), "patches").values("id")) == sorted(ids)
    expect_toggles(app, "Missed" if missed else "All", "Patches")


def operate(app, operator, **params):
    app.page.evaluate("([name, params]) => window.__foo__.executeOperator(name, params)", [operator, params])


def filter_by_tag(app):
    """As a tick beside the tag "early" in the sidebar does."""
    operate(app, "set_filters", tags={"values": ["early"], "exclude": False, "isMatching": False})


def set_zoom(app, value):
    app.page.locator("[title=Zoom] input").evaluate(
        """(slider, value) => {
            Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(slider, value);
            slider.dispatchEvent(new Event("change", { bubbles: true }));
        }""",
        value,
    )


def test_the_selection_follows_the_audit_and_the_limit(app, people):
    detector, classifier = fof.load_audit(people, "detector"), fof.load_audit(people, "classifier")
    app.session.view = people.limit(40)
    app.expect_grid("40 samples")
    app.press("Missed")
    click_darker(app)
    expect_selected(app, detector, missed=True)

    app.pick("Audit", "classifier")
    expect_selected(app, classifier, missed=True)
    app.press("All")
    expect_selected(app, classifier)
    limit(app).check()
    expect_selected(app, classifier.subset(people.limit(40)))
    app.press(BACK)
    app.expect_grid("40 samples")


def test_the_bar_and_its_toggles_say_only_what_the_grid_holds(app, people):
    app.tab("Overview")
    app.press("Show everyone behind False positives per image")
    expect(part(app, "showing")).to_contain_text(f"In the grid: {IMAGES} images")
    expect_toggles(app, "All", "Images")

    app.press("Missed")  # this detector has no false positives
    expect(part(app, "showing")).to_contain_text("There are no images with a false positive")
    expect_toggles(app, "All", "Images")

    filter_by_tag(app)
    expect(part(app, "showing")).to_contain_text("before your own filters")

    app.session.view = people.limit(7)
    app.expect_grid("7 samples")
    expect(part(app, "showing")).to_have_text("Click any finding, dot or cell to see its people.")
    expect(back_button(app)).to_have_count(0)


def test_a_reload_keeps_the_state_and_back_gives_filters_as_filters(app, people):
    early = fof.load_audit(people, "retrained_detector").subset(people.match_tags("early"))
    app.pick("Audit", "retrained_detector")
    app.pick("Metric", "AR at IoU 0.75")
    filter_by_tag(app)
    limit(app).check()
    expect(part(app, "subset")).to_have_text("Limited to a view of the dataset: tags is early.")
    app.settle()
    click_darker(app)
    expect_selected(app, early)

    app.reload()

    expect_selected(app, early)
    expect(limit(app)).to_be_checked()
    scores = [f"{100 * value:.1f}" for value in early.by_group("skin_tone_group", metric="ar75")["value"]]
    expect(app.card("groups").locator('[data-cell="Score"]')).to_have_text(scores)
    app.press(BACK)
    app.expect_grid(EARLY_IN_THE_GRID)
    # The bar's one stage is the empty one, with which to add another.
    expect(app.page.locator("[data-cy=view-stage-container]")).to_have_text([re.compile(r"^\+ add stage|^$")])

    app.reload()

    app.expect_grid(EARLY_IN_THE_GRID)
    expect(app.card("groups").locator('[data-cell="Score"]')).to_have_text(scores)
    app.pick("Metric", "mAR")


def test_what_leaves_the_panel_says_what_it_is(app, people, capsys):
    filter_by_tag(app)
    limit(app).check()
    app.tab("Ask")
    app.pick("Attribute", "skin tone group", within=app.card("group"))
    app.pick("Is any of", "darker", within=app.card("group"))
    app.card("reference").get_by_text("Add a condition").click()
    app.pick("Is any of", "lighter", "darker", within=app.card("reference"))
    app.pick("Concept", "doctor")
    app.pick("Compare people alike in", "box size")
    early = fof.load_audit(people, "detector").subset(people.match_tags("early"))
    reference = {"skin_tone_group": ["lighter", "darker"]}
    gap = early.disparity(DARKER, reference, concept="doctor", adjust=["box_size"])

    expect(part(app, "overlap")).to_contain_text("The reference contains the group")
    capsys.readouterr()
    exec(part(app, "code").inner_text(), {})
    assert capsys.readouterr().out == f"{gap}\n"

    facts = {
        "audit": "detector",
        "subset": "Limited to a view of the dataset: tags is early.",
        "concept": "doctor",
        "group": "skin tone group: darker",
        "reference": "skin tone group: lighter or darker",
        "adjusted_for": "box size",
    }
    row = next(csv.DictReader(app.download("answer", "CSV").splitlines()))
    assert {name: row[f"about_{name}"] for name in facts} == facts
    caption = " ".join(ElementTree.fromstring(app.download("answer", "SVG")).itertext())
    assert all(f": {text}" in caption for text in facts.values())
    app.tab("Checks")
    with app.page.expect_download() as saved:
        app.press("Download report")
    assert facts["subset"] in saved.value.path().read_text(encoding="utf-8")


def test_a_classifiers_patches_and_details_can_be_read(app, people):
    zoom = app.page.locator("[title=Zoom] input")
    set_zoom(app, SMALLEST_TILES)
    app.pick("Audit", "classifier")
    ensure(app, "Attribute", "skin tone group")
    app.press("Missed")
    click_darker(app)
    missed = fof.load_audit(people, "classifier").view(DARKER, missed=True, patches=True).first().ground_truth

    tag = app.page.locator("[data-cy=fo-grid] [data-cy=tag-ground_truth]").first
    expect(tag).to_have_text(f"{missed.label}, {missed.classifier}")
    app.page.wait_for_function("document.querySelector('[data-cy=tag-ground_truth]')?.parentNode.clientWidth > 80")
    assert tag.evaluate("tag => tag.scrollWidth <= tag.clientWidth && tag.offsetHeight <= tag.parentNode.clientHeight")
    assert "(predicted)" in tag.evaluate("tag => getComputedStyle(tag, '::after').content")
    app.press(BACK)
    expect(zoom).to_have_value(str(SMALLEST_TILES))
    set_zoom(app, -1)

    app.tab("Details")
    app.pick("Attribute", "skin tone group")
    app.pick("Concept", "doctor")
    figures = app.card("every-metric").locator("tbody tr").first.locator("td + td")
    assert set(figures.evaluate_all("cells => cells.map(cell => getComputedStyle(cell).borderLeftWidth)")) == {"1px"}
    matrix = app.card("confusion-skin-tone-group-darker")
    expect(matrix).to_contain_text("This counts every class, whichever concept is chosen.")
    assert "whichever concept is chosen" in app.download("confusion-skin-tone-group-darker", "SVG")


def test_a_rename_and_a_rerun_keep_the_audit_and_its_candidate(app, people):
    app.pick("Audit", "retrained_detector")
    click_darker(app)
    expect_selected(app, fof.load_audit(people, "retrained_detector"))
    app.action("Rename this audit")
    app.fill({"New name": "second"})
    app.execute("Renamed retrained_detector to second")

    expect(app.panel.locator("[data-pick=Audit]")).to_contain_text("second")
    expect_selected(app, fof.load_audit(people, "second"))

    fof.rerun_audit(people, "second")
    fof.evaluate(people, "detector", min_confidence=0.9, key="strict")
    app.tab("Compare")
    expect(app.panel.locator("[data-pick=Candidate]")).to_be_visible()
    app.pick("Candidate", "strict")
    fof.rename_audit(people, "strict", "very strict")
    part(app, "provenance").click()
    expect(app.panel.locator("[data-pick=Candidate]")).to_contain_text("very strict")
    expect(app.panel.locator("[data-pick=Audit]")).to_contain_text("second")

    app.pick("Audit", "very strict")
    fof.rename_audit(people, "second", "retrained_detector")
    fof.delete_audit(people, "very strict")
    part(app, "provenance").click()
    expect(part(app, "gone")).to_have_text("The audit very strict is gone, so retrained_detector is open.")
    app.settle()
    expect_selected(app, fof.load_audit(people, "retrained_detector"))


def test_new_attributes_and_staleness_show_without_a_reload(app, people):
    ids = people.values("ground_truth.detections.person_id", unwind=True)
    fof.add_attributes(people, pd.DataFrame({"person_id": ids, "shift": "night"}), on="person_id")
    app.tab("Compare")
    expect(part(app, "new-attributes")).to_contain_text("newer than this audit: shift.")

    sample = people.first()
    sample.ground_truth.detections[0].bounding_box[0] += 0.05
    sample.save()
    part(app, "provenance").click()
    expect(part(app, "stale")).to_contain_text(["This audit is stale", "The candidate retrained_detector is stale"])
    app.settle()
    assert "detector" in next(csv.DictReader(app.download("gaps", "CSV").splitlines()))["about_stale"]

    part(app, "stale").first.get_by_role("button", name="Rerun").click()
    app.execute("Audit 'detector'")
    expect(part(app, "stale")).to_contain_text(["The candidate retrained_detector is stale"])
    expect(part(app, "stale")).to_have_count(1)
    expect(part(app, "new-attributes")).to_have_count(0)
    app.tab("Groups")
    app.pick("Attribute", "shift")
