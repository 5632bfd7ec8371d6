"""What the panel is told, with no browser."""

import datetime
import itertools
import json
import math

import pandas as pd
import pytest
from bson import ObjectId

import fiftyone_fairness as fof
from fiftyone_fairness.analysis import changes
from fiftyone_fairness.api.ui import descriptions
from fiftyone_fairness.errors import quietly
from support import workflows
from support.strays import with_strays

SOUTH = {"site": "south"}


@pytest.fixture(scope="module")
def answers(fo):
    from fiftyone_fairness.panels import answers

    return answers


@pytest.fixture(scope="module")
def sites(fo, tmp_path_factory):
    return with_strays(fo, workflows.build(tmp_path_factory.mktemp("sites")))


def test_a_confidence_filter_neither_raises_mar_nor_hides_a_finding(fo, answers, demo):
    from fiftyone_fairness.api.ui import audit_cache

    confident = audit_cache.save_view(demo.filter_labels("detector", fo.ViewField("confidence") > 0.8))

    whole = answers.overview(demo, "detector")
    limited = answers.overview(demo, "detector", view=confident)

    assert len(audit_cache.restore_view(demo, confident)) < len(demo)
    assert limited["overall"] == whole["overall"]
    assert len(whole["findings"]) > 0
    assert [row["sentence"] for row in limited["findings"]] == [row["sentence"] for row in whole["findings"]]
    assert "own threshold" in " ".join(answers.audit(demo, "detector", view=confident)["cautions"])


def test_a_gap_in_false_positives_alone_makes_the_headline(answers, sites):
    overview = answers.overview(sites, "strays")

    assert overview["findings"] == []
    assert (overview["headline"], overview["worse"]) == ("The model works worse for 1 group", True)
    [other] = overview["other_findings"]
    assert (other["metric"], [finding["group"] for finding in other["findings"]]) == ("fppi", [SOUTH])


def test_a_face_audit_with_a_gap_in_fmr_alone_opens_with_it():
    rows = []
    for site in ("north", "south"):
        names = [f"{site}{number}" for number in range(40)]
        rows += [(f"{name}_0", f"{name}_1", name, name, site, 0.9) for name in names]
        for position, (one, other) in enumerate(itertools.combinations(names, 2)):
            is_false_match = site == "south" and position % 7 == 0
            rows.append((f"{one}_0", f"{other}_0", one, other, site, 0.8 if is_false_match else 0.1))
    pairs = pd.DataFrame(rows, columns=["a", "b", "who_a", "who_b", "site", "similarity"])
    audit = fof.evaluate_pairs(
        pairs, attributes=["site"], image_columns=["a", "b"], identity_columns=["who_a", "who_b"], threshold=0.5
    )

    overview = descriptions.overview(audit, None)

    assert overview["findings"] == []
    assert overview["headline"] == "The model works worse for 1 group"
    assert [other["metric"] for other in overview["other_findings"]] == ["fmr"]


def test_a_threshold_of_zero_is_stated(answers, sites):
    assert answers.audit(sites, "strays")["threshold"] == "with no confidence threshold"


def test_a_figure_of_false_positives_shows_whole_images(answers, sites):
    view, about = answers.show(sites, "strays", metric="fppi", missed=True, patches=True)

    assert (about["n"], about["unit"], about["which"]) == (60, "images", "with a false positive")
    assert view.count_values("site") == {"south": 60}
    assert answers.show(sites, "strays", group={"site": "north"}, metric="fppi", missed=True)[0] is None
    assert len(answers.show(sites, "strays", group={"site": "north"}, metric="fppi")[0]) == 60


def test_a_comparison_gives_both_errors_even_with_no_attribute(answers, sites):
    compared = answers.compare(sites, "exact", "strays")

    assert compared["change"].value == 0
    assert "false positives" in compared["both_errors"][1]
    assert compared["rows"] == []


def test_only_a_gap_that_narrowed_is_good_news():
    verdicts = [changes.NARROWED, changes.UNCLEAR, changes.WIDENED, changes.LEVELLED_DOWN]

    assert [descriptions.tone_of(verdict) for verdict in verdicts] == ["better", "soft", "worse", "worse"]


def test_a_suite_gives_the_second_error_where_a_case_can_have_it(answers, sites):
    fof.save_suite(sites, "release", {"south": SOUTH, "curly": {"hair": "curly"}})

    other = answers.suite(sites, "release", ["strays"], "mar", dark=True)["other"]

    assert other["metric"]["name"] == "fppi"
    assert other["cells"]["value"][0] == pytest.approx(2)
    assert other["cells"]["text"][1] == "undefined"


def test_the_python_of_a_limited_question_runs_alone_and_gives_the_same_gap(fo, answers, sites, capsys):
    from fiftyone_fairness.api.ui import audit_cache

    fof.evaluate(sites, "poses", key="poses")
    views = [
        sites.take(70).match(fo.ViewField("created_at") > datetime.datetime(2001, 2, 3)),
        sites.match({"_id": {"$ne": ObjectId(sites.first().id)}}).match(fo.ViewField("age.value") < math.inf),
        sites.to_patches("ground_truth").skip(31),
        sites.filter_labels("poses", fo.ViewField("confidence") > 0.8).limit(90),
    ]
    label, n_of_label = sites.count_values("ground_truth.detections.label").popitem()
    sidebar = {"stages": [], "filters": {"ground_truth.detections.label": {"values": [label], "exclude": False}}}
    sizes = set()
    for view in [*map(audit_cache.save_view, views), json.dumps(sidebar)]:
        answer = answers.question(sites, "poses", SOUTH, view=view)
        capsys.readouterr()

        with quietly():
            exec(answer["code"], {})

        assert capsys.readouterr().out == f"{answer['gap']}\n"
        sizes.add(answer["gap"].n + answer["gap"].n_reference)
    assert sizes == {140, 238, 209, 180, n_of_label}


def test_a_limit_is_put_into_words_that_name_no_photo(fo, answers, sites):
    from fiftyone_fairness.api.ui import audit_cache

    parts = json.loads(audit_cache.save_view(sites.select(sites.values("id")).limit(5)))
    parts["filters"] = {
        "age.value": {"range": [20, None]},
        "site": {"values": ["north"], "exclude": True},
        "filepath": {"values": ["/home/someone/face.png"]},
    }

    assert audit_cache.limit_sentence(json.dumps(parts)) == (
        "Limited to a view of the dataset: Select(sample_ids=120 items, ordered=False); Limit(limit=5); "
        "age.value is from 20; site is not north; filepath is (a photo)."
    )


def test_a_reference_that_shares_people_with_the_group_is_noted(answers, sites):
    curly_in_south = fof.load_audit(sites, "exact").recall({"hair": "curly", **SOUTH}).n

    def note(reference):
        return answers.question(sites, "exact", SOUTH, reference=reference)["overlap"]

    containing = note({"site": ["south", "north"]})
    assert containing.startswith("The reference contains the group, so both sides count the same 120")
    assert f"overlap, so both sides count the same {curly_in_south} people" in note({"hair": "curly"})
    assert note({"site": "north"}) is None
    assert note(None) is None


def test_the_stamp_changes_with_a_write_and_only_a_later_attribute_is_new(answers, dataset):
    from fiftyone_fairness.api.ui import freshness

    dataset.set_values("left_out_on_purpose", ["a", "a", "b", "b"])
    fof.evaluate(dataset, "pred", attributes=["hair"])
    before = freshness.listing(dataset)
    version = before["audits"][0]["version"]
    assert freshness.listing(dataset) == before

    dataset.set_values("site", ["a", "a", "b", "b"])

    assert freshness.listing(dataset)["stamp"] != before["stamp"]
    assert freshness.changes(dataset, ["pred"]) == {
        version: {"stale": False, "new_attributes": ["site"], "rerun_adds_them": False}
    }


def test_no_tab_waits_for_the_labels_to_be_read_again(answers, dataset, monkeypatch):
    from fiftyone_fairness.api.datasets import homes

    dataset.clone_sample_field("pred", "copy")
    for field in ("pred", "copy"):
        fof.evaluate(dataset, field)
    dataset.limit(1).clear_sample_field("copy")
    reads = []
    digest = homes.DatasetHome._digest
    monkeypatch.setattr(homes.DatasetHome, "_digest", lambda home: reads.append(home.key) or digest(home))

    answers.audit(dataset, "pred")
    answers.overview(dataset, "pred")
    answers.groups(dataset, "pred", "hair")
    answers.compare(dataset, "pred", "copy", "hair")
    answers.side_by_side(dataset, "pred", ["copy"], "hair", dark=False)
    answers.what_would_help(dataset, "pred", {"hair": "curly"})
    answers.details(dataset, "pred", "hair", dark=False)

    assert reads == []


def test_the_panel_is_as_risky_as_the_checks_that_it_runs(fo):
    import fiftyone.operators as foo

    panel, check = (foo.get_operator(f"@community/fairness/{name}") for name in ("disparity_panel", "check"))

    assert panel.risk_level == check.risk_level


def test_settings_are_shared_by_views_and_by_audits_of_the_same_people(answers, demo):
    from fiftyone_fairness.api.ui import audit_cache

    whole = answers.audit(demo, "detector")["vocabulary"]

    assert answers.audit(demo, "detector", view=audit_cache.save_view(demo.limit(2)))["vocabulary"] == whole
    assert answers.audit(demo, "retrained_detector")["vocabulary"] == whole
    assert answers.audit(demo, "classifier")["vocabulary"] != whole
