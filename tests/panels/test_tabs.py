"""The panel in Chromium, against a real App: its numbers equal the API's, and its clicks give exactly the people."""

import csv
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

import fiftyone_fairness as fof

CAPS = {"has_cap": True}


def points(x, digits=1):
    text = f"{100 * x:+.{digits}f}".replace("-", "\u2212")
    return text[1:] if float(text[1:]) == 0 else text


def gap_text(value, low, high):
    return f"{points(value)} ({points(low)} to {points(high)})"


def cells(card, column):
    return card.locator(f'[data-cell="{column}"]').all_text_contents()


def assert_grid_holds(app, ids):
    assert sorted(app.view(len(ids), "patches").values("id")) == sorted(ids)


def ids_of(audit, keep):
    return [row.id for row in audit.to_pandas().itertuples() if keep(row)]


@pytest.fixture
def audit(demo):
    return fof.load_audit(demo, "detector")


def test_the_overview_and_the_way_from_a_finding_to_its_people_and_back(open_app, demo, audit):
    app = open_app(demo)
    findings = audit.findings()
    position = findings["group"].tolist().index(CAPS)
    finding = app.card("findings").locator("[data-cy=finding]").nth(position)
    row = findings.iloc[position]

    expect(app.panel.locator("[data-overall=mar]")).to_have_text(f"{100 * audit.recall().value:.1f}%")
    expect(app.card("findings").locator("[data-cy=sentence]")).to_have_text(findings["sentence"].tolist())
    expect(finding.locator("[data-gap]")).to_have_text(
        [gap_text(*row[[n, f"{n}_low", f"{n}_high"]]) for n in ("raw", "adjusted")]
    )
    unsettled = audit.coverage().query("not too_few").iloc[0]
    expect(app.panel.locator("[data-cy=not-settled]")).to_contain_text(
        f"{unsettled['n']} people: {unsettled['reason']}"
    )
    expect(app.panel.locator("[data-cy=provenance]")).to_contain_text("at confidence 0.25 or more")
    expect(app.panel.locator("[data-overall=fppi]")).to_have_text(f"{audit.estimate(metric='fppi').value:.2f}")
    expect(app.panel).to_contain_text("Synthetic data")

    finding.press("Enter")
    assert_grid_holds(app, ids_of(audit, lambda r: r.has_cap))
    app.press("Missed")
    missed = ids_of(audit, lambda r: r.has_cap and r.missed)
    assert_grid_holds(app, missed)
    app.press("Images")
    images = app.view(len(audit.view(CAPS, missed=True)), "samples")
    assert sorted(images.values("ground_truth.detections.id", unwind=True)) == sorted(missed)
    assert images.count("detector.detections") > 0
    app.press("\u2190 Back")
    app.expect_grid("500 samples")

    also = app.card("findings").locator("[data-cy=also-seen-as]").first
    restated = audit.findings(folded=True).query("folded_under == 'has_cap = True'")
    slices = also.locator("[data-cy=restatement]")
    expect(slices).to_have_count(2)
    also.get_by_role("button", name="more").click()
    expect(slices).to_have_count(len(findings["restates"][0]))
    assert not any("_" in text or "=" in text for text in slices.all_inner_texts() if "soccer_player" not in text)
    app.press("All")
    slices.first.click()
    first = restated.iloc[0]
    app.expect_grid(f"{len(audit.view(first['group'], concept=first['concept']))} samples")


def test_groups_grid_and_downloads(open_app, demo, audit):
    app = open_app(demo)
    app.tab("Groups")
    app.pick("Reference", "2")
    card, frame = app.card("groups"), audit.by_group("skin_tone")
    gaps = audit.disparities("skin_tone", reference={"skin_tone": 2})

    assert card.locator("[data-row]").evaluate_all("rows => rows.map(row => row.dataset.row)") == [
        *map(str, range(1, 11)),
        "unknown",
    ]
    assert card.locator("[data-swatch]").count() == 10
    assert cells(card, "Score") == [f"{100 * value:.1f}" for value in frame["value"]]
    assert cells(card, "People") == [f"{n:,}" for n in frame["n"]]
    assert cells(card, "Gap") == [gap_text(r.value, r.low, r.high) for r in gaps.itertuples()]
    assert [float(r["low"]) for r in csv.DictReader(app.download("groups", "CSV").splitlines())] == frame[
        "low"
    ].tolist()
    assert len(ElementTree.fromstring(app.download("groups", "SVG")).findall(".//{*}circle")) == len(frame)

    card.locator('[data-row="9"]').click()
    assert_grid_holds(app, ids_of(audit, lambda r: 9 in r.skin_tone))
    app.settle()
    causes = ", ".join(f"{r.cause} {100 * r.lost:.1f}" for r in audit.why_missed({"skin_tone": 9}).itertuples())
    expect(app.card("causes").locator('[data-row="9"]')).to_have_attribute("aria-label", f"9: {causes}")
    curve = [float(r["value"]) for r in csv.DictReader(app.download("iou-curve", "CSV").splitlines())]
    assert curve[10:] == audit.curve("iou", {"skin_tone": 9})["value"].tolist()

    app.tab("Grid")
    app.pick("Columns", "skin tone group")
    grid = audit.disparities("concept", "skin_tone_group").query("n > 0")
    drawn = app.card("grid").locator("[data-at]")
    assert drawn.locator("text").all_text_contents() == [
        points(r.value, 0) if r.n >= 10 else "\u00b7" for r in grid.itertuples()
    ]
    assert drawn.evaluate_all("all => all.map(cell => cell.dataset.evidence === 'true')") == grid["evidence"].tolist()
    drawn.first.focus()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        app.page.keyboard.press(key)
    assert_grid_holds(app, ids_of(audit, lambda r: "astronaut" in r.concept and "darker" in r.skin_tone_group))


def test_ask_and_compare(open_app, demo, audit, capsys):
    app = open_app(demo)
    app.tab("Ask")
    group, reference = app.card("group"), app.card("reference")
    app.pick("Attribute", "hairtype", within=group)
    app.pick("Is any of", "curly", "wavy", within=group)
    group.get_by_text("Add a condition").click()
    app.pick("And", "haircolor", within=group)
    app.pick("Is any of", "black", within=group)
    reference.get_by_text("Add a condition").click()
    app.pick("Is any of", "straight", within=reference)
    app.pick("Concept", "gymnast")

    gap = audit.disparity(
        {"hairtype": ["curly", "wavy"], "haircolor": "black"}, {"hairtype": "straight"}, concept="gymnast"
    )
    expect(app.panel.locator("[data-cy=gap]")).to_have_text(gap_text(gap.value, gap.low, gap.high))
    capsys.readouterr()
    exec(app.panel.locator("[data-cy=code]").inner_text(), {})
    assert capsys.readouterr().out == f"{gap}\n"
    app.card("answer").locator("[data-row=Reference]").click()
    assert_grid_holds(app, ids_of(audit, lambda r: "gymnast" in r.concept and "straight" in r.hairtype))

    app.tab("Compare")
    retrained = fof.load_audit(demo, "retrained_detector")
    comparison, found = fof.compare(audit, retrained), set(ids_of(retrained, lambda r: not r.missed))
    frame = comparison.by_group("skin_tone")
    summary = comparison.summary
    expect(app.panel.locator("[data-cy=error-change]")).to_have_text([summary.main_change, *summary.second_error])
    app.pick("Concept", "gymnast")
    change = comparison.change(concept="gymnast")
    expect(app.panel.locator("[data-cy=change]")).to_contain_text(gap_text(change.value, change.low, change.high))
    app.pick("Concept", "All")
    assert cells(app.card("changes"), "After") == [f"{100 * value:.1f}" for value in frame["candidate"]]
    assert app.card("gaps").locator("td:nth-child(4)").all_text_contents() == frame["verdict"].tolist()
    app.panel.locator("[data-cy=gained]").first.click()
    assert_grid_holds(app, ids_of(audit, lambda r: r.missed and r.id in found))
    assert {"detector", "retrained_detector"} <= set(app.session.view.get_field_schema())


def test_the_panel_follows_sidebar_filters_when_limited_to_the_view(fo, open_app, demo, audit):
    app = open_app(demo)
    app.panel.get_by_label("Limit to current view").check()
    app.page.locator(
        "[data-cy=sidebar-field-arrow-enabled-tags], [data-cy=sidebar-field-arrow-enabled-coco_id]"
    ).last.click()
    app.page.locator("[data-cy='selector-sidebar-search-coco_id']").fill("1")
    app.page.keyboard.press("Enter")
    first = audit.subset(demo.match(fo.ViewField("coco_id") == "1"))
    expect(app.panel.locator("[data-cy=left-out]")).to_contain_text(f"{len(audit) - len(first):,} (outside the view)")

    app.session.view = demo.limit(100)
    hundred = audit.subset(demo.limit(100))
    app.expect_grid("100 samples")
    expect(app.panel.locator("[data-cy=provenance]")).to_contain_text(f"{len(hundred)} people")
    app.settle()
    expect(app.panel.locator("[data-overall=mar]")).to_have_text(f"{100 * hundred.recall().value:.1f}%")

    app.tab("Groups")
    app.card("groups").locator('[data-row="3"]').click()
    assert_grid_holds(app, ids_of(hundred, lambda r: 3 in r.skin_tone))
    expect(app.panel.locator("[data-cy=provenance]")).to_contain_text(f"{len(hundred)} people")
    app.press("\u2190 Back")
    app.expect_grid("100 samples")

    app.tab("Overview")
    app.session.view = demo.filter_labels("detector", fo.ViewField("confidence") > 0.8)
    expect(app.panel.get_by_role("alert")).to_contain_text("The figures stay those of the audit's own threshold.")
    expect(app.panel.locator("[data-overall=mar]")).to_have_text(f"{100 * audit.recall().value:.1f}%")
    expect(app.card("findings").locator("[data-cy=sentence]")).to_have_text(audit.findings()["sentence"].tolist())


def test_labels_stay_text_and_a_failure_stays_inside_the_panel(open_app, dataset):
    hostile = ["<img src=x onerror=alert(1)>", "=1+1", "$where", "constructor"]
    fof.add_attributes(dataset, pd.DataFrame({"person_id": range(1, 7), "g": [*hostile, *hostile[:2]]}), on="person_id")
    fof.evaluate(dataset, "pred", attributes=["g"])
    app = open_app(dataset)
    expect(app.panel.locator("[data-cy=headline]")).to_have_text("No group could be tested")

    app.tab("Groups")
    assert sorted(
        app.card("groups").locator("[data-row]").evaluate_all("r => r.map(row => row.dataset.row)")
    ) == sorted(hostile)
    assert app.panel.locator("img").count() == 0
    assert "'=1+1" in [row["group"] for row in csv.DictReader(app.download("groups", "CSV").splitlines())]
    app.card("groups").locator('[data-row="$where"]').click()
    app.expect_grid("1 patch")

    app.press("\u2190 Back")
    app.expect_grid("4 samples")
    app.page.route("**/operators/execute", fail_the_grid)
    app.tab("Grid")
    expect(app.panel.get_by_role("alert")).to_contain_text("There is no audit")
    app.page.unroute_all(behavior="wait")


def fail_the_grid(route):
    """Ask the Grid tab's question of an audit that does not exist."""
    request = route.request.post_data_json
    if request.get("params", {}).get("what") == "grid":
        request["params"]["about"]["key"] = "absent"
    route.continue_(post_data=request)
