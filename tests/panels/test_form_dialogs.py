"""Every form and dropdown in Chromium, what a failed run leaves, and the Checks and Suites tabs. They share a page."""

import pytest
import yaml
from playwright.sync_api import expect

import fiftyone_fairness as fof
from fiftyone_fairness.operators import OPERATORS
from support import browser
from support.app_forms import PREFIX, form
from support.scene import Scene

POLICY = """
name: Release gate
decide: point
checks:
  - {check: min_value, name: Floor, attribute: [hair], limit: 0.3, decide: interval}
  - {check: no_regression, limit: 0.5}
  - {check: max_gap, attribute: [hair], limit: 0.9, decide: point, allow_stale: true}
"""


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("scene"))


@pytest.fixture(scope="module")
def two_audits(fo, scene):
    dataset = fof.load_coco(scene.images, scene.coco(), name="two-audits")
    for field in ("old", "new"):
        fof.import_predictions(dataset, scene.results(), label_field=field)
        fof.evaluate(dataset, field)
    dataset.save_view("park", dataset.limit(1))
    fof.save_suite(dataset, "release", {"outdoors": "park", "either": {"hair": ["curly", "wavy"]}})
    fof.plan_labels(fof.load_audit(dataset, "new"), 4)
    return dataset


@pytest.fixture(scope="module")
def opened(chromium, session, two_audits):
    from fiftyone_fairness.store import app

    browser.show(session, two_audits, app.spaces())
    tab = browser.App(chromium, session, still=True)
    yield tab
    tab.page.close()


@pytest.fixture
def app(opened):
    opened.errors.clear()
    yield opened
    assert opened.errors == []


def filled_in(scene, operator):
    """Values with which a form shows the fields that depend on earlier ones."""
    table = {"absolute_path": str(scene.table())}
    pairs = scene.table([["a", "b", "same", "similarity"], ["park.jpg", "shop.jpg", 0, 0.3]], "pairs.csv")
    labels = {"absolute_path": str(scene.coco())} if operator == "load_coco" else table
    files = {"images": {"absolute_path": str(scene.images)}, "pairs": {"absolute_path": str(pairs)}}
    return {**files, "table": table, "labels": labels, "pred_field": "new", "_more": True}


def with_required_choices(operator, dataset, params):
    """The values, and the first choice of each required dropdown, on which further fields may wait."""
    for name, field in form(operator, dataset, **params).items():
        choices = getattr(field.view, "choices", ())
        if field.required and choices and name not in params and hasattr(field.type, "values"):
            return with_required_choices(operator, dataset, {**params, name: choices[0].value})
    return params


def open_form(app, operator, params):
    request = [PREFIX + "open_form", {"operator": operator.NAME, "params": params}]
    app.page.evaluate("([uri, params]) => window.__foo__.executeOperator(uri, params)", request)
    expect(app.form).to_contain_text(operator.LABEL)
    expect(app.form.locator("form .MuiGrid-item").first).to_be_visible()


def cancel(app):
    app.form.get_by_role("button", name="Cancel").click()
    expect(app.form).to_have_count(0)


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.NAME)
def test_the_form_and_each_of_its_dropdowns_open(app, two_audits, scene, operator, monkeypatch):
    # The App's server knows none of the workflows that earlier tests have run in this process.
    monkeypatch.setattr("fiftyone_fairness.api.ui.choices.workflows", list)
    params = with_required_choices(operator.NAME, two_audits, filled_in(scene, operator.NAME))
    fields = form(operator.NAME, two_audits, **params).values()
    views = [field.view for field in fields if type(field.view).__name__ in ("DropdownView", "AutocompleteView")]
    open_form(app, operator, params)

    dropdowns = app.form.get_by_role("combobox")
    expect(dropdowns).to_have_count(len(views))
    for dropdown, view in zip(dropdowns.all(), views, strict=True):
        if view.choices:
            dropdown.click()
            expect(app.page.get_by_role("option")).to_have_text([choice.label for choice in view.choices])
            app.page.keyboard.press("Tab")
            expect(app.page.get_by_role("listbox")).to_have_count(0)
    cancel(app)


def test_a_run_that_stops_names_the_field_and_keeps_what_was_typed(app, two_audits, scene):
    table = scene.table([["person_id", "hair"], [1, "curly"]], "hair.csv")
    app.action("Add attributes")
    app.fill({"Table": table})

    app._submit()
    expect(app.page.get_by_text("Tick \u201cReplace attributes of the same names\u201d (under More")).to_be_visible()
    app.page.get_by_role("button", name="Done").click()

    expect(app.form).to_contain_text("The last run stopped")
    expect(app.field("Table").locator("input").first).to_have_value(str(table))
    expect(app.field("Join on")).to_contain_text("person_id")
    cancel(app)


def test_a_result_reads_like_the_panel(app):
    app.action("Rerun this audit")
    app._submit()

    result = app.page.locator("[data-cy=operators-prompt-view-modal]")
    expect(result.locator("tr", has_text="mAR, %")).to_contain_text("50.0 (2.7 to 97.3)")
    expect(result.locator("code, pre")).to_have_count(0)
    result.get_by_role("button", name="Done").click()


def test_a_suite_outlives_a_renamed_view_and_can_be_edited(app, two_audits):
    two_audits.update_saved_view_info("park", {"name": "garden"})
    app.tab("Suites")
    expect(app.panel.locator("[data-cy=unscored]")).to_contain_text("its saved view 'park' was renamed")
    expect(app.card("suite").locator("tr", has_text="outdoors")).to_contain_text("not scored")
    expect(app.card("suite").locator("tr", has_text="either")).to_contain_text("50.0 (2.7 to 97.3), n=6")

    app.press("Edit")
    app.field("Cases to keep").get_by_role("button", name="outdoors").locator("svg").click()
    app.choose("Saved views", "garden")
    app.form.get_by_label("Replace the suite").check()
    app.execute("Saved release, with 2 cases")

    assert fof.list_suites(two_audits)["release"] == {"either": {"hair": ["curly", "wavy"]}, "garden": "garden"}
    expect(app.card("suite").locator("tr", has_text="garden")).to_contain_text("n=3")
    expect(app.panel.locator("[data-cy=unscored]")).to_have_count(0)


def open_policy(app, folder):
    (folder / "gate.yml").write_text(POLICY)
    app.pick("Audit", "new")
    app.tab("Checks")
    # An earlier test's policy may still be on show, so the checks alone do not tell that this one has arrived.
    with app.page.expect_response(lambda response: '"policy_form"' in (response.request.post_data or "")):
        app.panel.locator("input[type=file]").set_input_files(folder / "gate.yml")
    app.settle()
    expect(app.card("check-3")).to_be_visible()


def test_the_policy_takes_no_click_while_a_file_is_about_to_replace_it(app, tmp_path):
    def takes_clicks():
        add_a_check = app.panel.locator('[data-pick="Add a check"]')
        return add_a_check.evaluate("field => getComputedStyle(field).pointerEvents !== 'none'")

    with app.while_asking("policy_form", takes_clicks) as meanwhile:
        open_policy(app, tmp_path)

    assert meanwhile == [False]
    assert takes_clicks()


def test_a_policy_keeps_its_name_and_each_checks_own_settings_through_a_reload(app, tmp_path):
    open_policy(app, tmp_path)
    app.card("check-2").get_by_label("Limit").fill("0.4")

    app.reload()

    expect(app.panel.get_by_label("Policy name")).to_have_value("Release gate")
    expect(app.card("check-1").locator('[data-pick="Decide this check by"]')).to_contain_text("Intervals")
    expect(app.card("check-3").get_by_label("Pass on a stale audit")).to_be_checked()
    with app.page.expect_download() as saved:
        app.press("Save policy")
    assert yaml.safe_load(saved.value.path().read_text()) == yaml.safe_load(POLICY.replace("0.5", "0.4"))


def test_the_weights_file_reaches_the_robustness_check(app, tmp_path):
    open_policy(app, tmp_path)
    expect(app.panel.get_by_label("Weights file")).to_have_count(0)
    app.pick("Add a check", "Robustness to worse photos")
    app.panel.get_by_label("Weights file").fill("/models/best.pt")

    with app.page.expect_request(lambda request: '"weights":"/models/best.pt"' in (request.post_data or "")):
        app.press("Run checks")
    expect(app.panel.get_by_role("alert").last).to_contain_text("robustness needs \u201cLimit\u201d")


def test_a_baseline_is_followed_when_renamed_and_marked_when_stale_or_rerun(app, two_audits, tmp_path):
    open_policy(app, tmp_path)
    app.panel.locator("[data-pick=Baseline]").click()
    expect(app.page.get_by_role("option")).to_have_text(["None", "old"])
    app.page.get_by_role("option", name="old").click()

    fof.rename_audit(two_audits, "old", "shipped")
    two_audits.set_values(
        "old.detections.confidence", [[0.5] * len(row) for row in two_audits.values("old.detections")]
    )
    app.tab("Suites")
    expect(app.card("suite").locator("th").last).to_have_text("shipped (stale)")
    app.tab("Checks")
    expect(app.panel.locator("[data-pick=Baseline]")).to_contain_text("shipped")
    expect(app.panel.locator("[data-cy=stale]")).to_contain_text("shipped")
    app.press("Run checks")
    expect(app.card("result-2")).to_contain_text("tick \u201cPass on a stale audit\u201d")
    with app.page.expect_download() as saved:
        app.press("Download report")
    assert "is stale" in saved.value.path().read_text(encoding="utf-8")

    app.press("Rerun")
    app.execute("Audit 'shipped'")
    expect(app.panel.locator("[data-cy=outdated-checks]")).to_be_visible()
    expect(app.panel.locator("[data-cy=verdict], [data-cy=stale]")).to_have_count(0)

    app.pick("Audit", "shipped")
    expect(app.panel.locator("[data-pick=Baseline]")).to_contain_text("None")
