import csv
import dataclasses
import json
import re
from xml.etree import ElementTree

import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.reports.privacy import without_paths
from support import browser

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
HOSTILE = [SCRIPT, FORMULA, "a|b $x$ [c](d)", "@team \x07"]
POLICY = {"checks": [{"check": "max_gap", "attribute": "<b>group", "limit": 0.05}]}


@pytest.fixture(scope="module")
def hostile():
    rows = [(value, int(i < (20 if value == SCRIPT else 90))) for value in HOSTILE for i in range(100)]
    return fof.evaluate_table(pd.DataFrame(rows, columns=["<b>group", "found"]), score="found", attributes=["<b>group"])


@pytest.mark.browser
def test_in_chromium_text_stays_text_nothing_is_fetched_and_it_prints(hostile, tmp_path):
    if browser.chromium() is None:
        pytest.skip("Chromium is not on PATH; set FAIRNESS_CHROMIUM")
    path = fof.write_report(
        {SCRIPT: hostile, FORMULA: hostile}, tmp_path / "card.html", policy=POLICY, intended_use=SCRIPT
    )

    with browser.open_browser() as chromium:
        page, events = chromium.new_page(), []
        page.on("dialog", lambda dialog: events.append(dialog.message))
        page.on("request", lambda request: events.append(request.url))
        page.goto(path.as_uri())

        assert events == [path.as_uri()]
        assert page.locator("script, b").count() == 0
        for where in ("td", "svg text"):
            assert {SCRIPT, FORMULA, HOSTILE[2]} <= set(page.locator(where).all_text_contents())
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
        assert page.pdf().startswith(b"%PDF")


def test_text_stays_text_in_csv_markdown_json_and_junit(hostile, tmp_path):
    def written(suffix):
        return fof.write_report(hostile, tmp_path / f"card{suffix}", policy=POLICY).read_text(encoding="utf-8-sig")

    rows = {row["group"]: row for row in csv.DictReader(written(".csv").splitlines())}
    assert {SCRIPT, f"'{FORMULA}"} <= set(rows)
    assert float(rows[SCRIPT]["gap"]) == pytest.approx(-0.7)
    assert r"\<script\>alert(1)\</script\>" in written(".md")
    assert not re.search(r"(?<!\\)[<\[]|a\|b|@team", written(".md"))
    assert json.loads(written(".json"))["models"][0]["findings"][0]["group"] == {"<b>group": SCRIPT}
    assert SCRIPT in ElementTree.fromstring(fof.check(hostile, POLICY).to_junit()).find(".//failure").text


def test_the_card_has_every_section_and_the_audits_own_figures(demo, tmp_path):
    before, after = fof.load_audit(demo, "detector"), fof.load_audit(demo, "retrained_detector")
    options = {"policy": {"checks": [{"check": "no_regression", "limit": 0.1}]}, "baseline": before}

    text = fof.write_report([before, after], tmp_path / "card.md", sign_off={"Decision": "Hold"}, **options).read_text(
        "utf-8"
    )

    assert re.findall(r"^## (.*)", text, re.MULTILINE) == [
        "Summary", "Side by side", "Intended use", "Checks", "Findings", "Conditions", "What would help",
        "Blind spots", "Groups", "Change from detector", "Method", "Provenance", "Sign-off",
    ]  # fmt: skip
    darker = before.recall({"skin_tone_group": "darker"})
    value, low, high = (f"{100 * own:.1f}" for own in (darker.value, darker.low, darker.high))
    assert f"| darker | {value} ({low} to {high}) | {darker.n:,} |" in text
    assert all(own in text for own in (before.findings()["sentence"][0], "synthetic", "**Decision:** Hold"))
    assert not re.search(r"\b(fair|compliant)\b", text)


def test_faces_and_paths_only_on_request(demo, tmp_path):
    audit = fof.load_audit(demo, "detector")
    model = dataclasses.replace(audit.record.model, model="hf:/home/a b/net")
    audit.record = dataclasses.replace(audit.record, model=model, notes=["/data/who/a_0001.jpg is odd."])

    def written(name, **options):
        return fof.write_report(audit, tmp_path / name, attributes=["has_cap"], **options).read_text(encoding="utf-8")

    for name in ("card.html", "card.json"):
        assert not re.search("<img|/home|/data|a_0001", written(name))
    assert all(own in written("card.html", faces=True, paths=True) for own in ("<img", "/home/a b/net", "a_0001.jpg"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hf:facebook/detr-resnet-50", "hf:facebook/detr-resnet-50"),
        ("ViT-B-32:/srv/my models/clip.pt", "ViT-B-32:clip.pt"),
        (r"C:\Users\me\pairs.csv, row 3: read 'N/A' and '#DIV/0!'", "pairs.csv, row 3: read 'N/A' and '#DIV/0!'"),
        ("runs/me/best.pt and '/tmp/a, b/c.csv'", "best.pt and 'c.csv'"),
        ("Skipped lfw/A_One/A_One_0001.JPG.", "Skipped (a photo)."),
    ],
)
def test_paths_lose_their_folders(text, expected):
    assert without_paths(text) == expected


def test_a_report_that_cannot_be_made_leaves_the_old_file(hostile, tmp_path):
    (tmp_path / "card.html").write_text("old")

    for name, options, message in (
        ("card.pdf", {}, "End it in .html"),
        ("card.html", {"attributes": ["nope"]}, "no attribute 'nope'"),
        ("card.html/inside.md", {}, "cannot be written"),
    ):
        with pytest.raises(fof.FairnessError, match=message):
            fof.write_report(hostile, tmp_path / name, **options)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("card.html", "old")]
