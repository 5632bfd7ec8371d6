"""What release 0.2.0 stored opens with the values that it gave. `write_fixtures.py` recorded them with its code."""

import json
import lzma
import warnings
from pathlib import Path

import pytest

import fiftyone_fairness as fof
from released import answers, documents

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parent.resolve() / "fixtures"
_TEXT = lzma.decompress((FIXTURES / "values.json.xz").read_bytes()).decode()
RELEASED = json.loads(_TEXT.replace(documents.FOLDER, FIXTURES.as_posix()))
KEYS = list(RELEASED["audits"])
# The release also tested groups whose rows repeat fewer than ten people. A rerun does not, which corrects these.
SEARCHES_CORRECTED = {"binary": ("fpr", "tnr"), "keypoints": ("ar75",)}
# Here the release listed two restatements as findings of their own, or folded them, as the processor happened to round.
FOLDING_CORRECTED = ("keypoints", "findings", {"metric": "ar75"})


def assert_same(released, current):
    differences = list(answers.differences(released, current))
    assert not differences, "\n".join(differences[:30])


def assert_same_answers(audit, questions):
    called = {f"{asked['name']}(*{asked['args']}, **{asked['kwargs']})": asked for asked in questions}
    assert_same(
        {call: asked["answer"] for call, asked in called.items()},
        {call: answers.ask(audit, asked) for call, asked in called.items()},
    )


def test_every_audit_is_listed(stored):
    assert fof.list_audits(stored) == KEYS


@pytest.mark.parametrize("key", KEYS)
def test_an_audit_opens_with_the_same_values(stored, key):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*stale", fof.FairnessWarning)
        audit = fof.load_audit(stored, key)

    assert_same_answers(audit, [asked for asked in RELEASED["audits"][key] if not is_folded_anew(key, asked)])
    assert key in str(audit)


def is_folded_anew(key, asked):
    return (key, asked["name"], asked["kwargs"]) == FOLDING_CORRECTED


def test_restatements_of_a_total_failure_keep_their_figures_and_fold_under_it(stored):
    (asked,) = (asked for asked in RELEASED["audits"]["keypoints"] if is_folded_anew("keypoints", asked))
    expected = {
        who: finding | {"folded_under": "site = south" if finding["concept"] else None}
        for who, finding in asked["answer"].items()
    }
    with_the_folded = asked | {"kwargs": asked["kwargs"] | {"folded": True}}

    assert len(expected) == 3
    assert_same(expected, answers.ask(fof.load_audit(stored, "keypoints"), with_the_folded))


@pytest.mark.parametrize("key", KEYS)
def test_a_rerun_gives_the_same_values(stored, key):
    questions = RELEASED["audits"][key]
    (info,) = (asked["answer"] for asked in questions if asked["name"] == "info")

    fof.rerun_audit(stored, key)

    audit = fof.load_audit(stored, key)
    assert_same(info["parameters"], answers.plain(audit.info["parameters"]))
    assert_same_answers(audit, [asked for asked in questions if not is_info_or_corrected(key, asked)])


def is_info_or_corrected(key, asked):
    is_a_search = asked["name"] in ("findings", "disparities")
    return asked["name"] == "info" or (is_a_search and asked["kwargs"].get("metric") in SEARCHES_CORRECTED.get(key, ()))


def test_a_rerun_drops_a_finding_that_rested_on_fewer_than_ten_people(fo, stored):
    negatives = stored.match(fo.ViewField("smiling.label") == "no")
    n_people = [
        len(negatives.match(fo.ViewField("site") == site).distinct("subject_id")) for site in ("north", "south")
    ]
    assert min(n_people) < 10
    assert not fof.load_audit(stored, "binary").findings(metric="fpr").empty

    assert fof.rerun_audit(stored, "binary").findings(metric="fpr").empty


def test_every_audit_turns_stale_when_an_attribute_changes(stored):
    stored.limit(20).set_values("site", ["east"] * 20)

    assert [key for key in KEYS if not fof.load_audit(stored, key, check_stale=False).is_stale] == []


def test_the_suite_gives_the_same_table(stored):
    assert_same(RELEASED["suite"], answers.of_suite(stored))


def test_the_policy_gives_the_same_verdicts(stored):
    assert_same(RELEASED["policy"], answers.of_policy(stored, FIXTURES.parent / "policy.yml"))


def test_two_audits_compare_as_they_did(stored):
    assert_same(RELEASED["comparison"], answers.of_comparison(stored))


def test_only_additions_count_as_the_same():
    released = {"value": [0.5, float("nan")], "n": 2}

    assert list(answers.differences(released, {**released, "low": 0.1})) == []
    assert list(answers.differences(released, {"value": [0.5, 0.0]})) == [
        "['value'][1] was nan, and is 0.0",
        "['n'] is gone",
    ]
