import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof


def audit(**found):
    """Each group has 100 people, of whom so many are found."""
    scores = np.concatenate([np.arange(100) < n for n in found.values()])
    table = pd.DataFrame({"id": range(len(scores)), "g": np.repeat(list(found), 100), "y": scores})
    return fof.evaluate_table(table, score="y", attributes="g", id="id")


def test_the_table_has_a_row_for_each_group_and_columns_for_each_model():
    old, new = audit(a=60, b=90), audit(a=80, b=90)

    versions = fof.side_by_side({"old": old, "new": new}, "g")

    assert versions.table.index.tolist() == ["a", "b", "(everyone)"]
    assert versions.table["old", "value"].tolist() == pytest.approx([0.6, 0.9, 0.75])
    assert versions.table["new", "gap"].tolist() == pytest.approx([-0.1, 0.1, np.nan], nan_ok=True)
    assert versions.table.loc["a", ("new", "low")] == new.estimate({"g": "a"}).low
    assert versions.table.loc["a", ("old", "gap_high")] == old.disparity({"g": "a"}).high
    assert versions.notes == []


def test_a_group_that_one_audit_lacks_is_undefined_there_and_the_other_people_are_named():
    with pytest.warns(fof.FairnessWarning, match="The people of new are not those of old"):
        versions = fof.side_by_side({"old": audit(a=60, b=90), "new": audit(a=60, b=90, c=10)}, "g")

    assert versions.table.loc["c", ("old", "n")] == 0
    assert "undefined, n=0" in str(versions)


def test_the_printout_shows_the_error_on_which_a_model_that_always_says_yes_loses():
    people = pd.DataFrame({"truth": [1, 0] * 20, "g": ["a"] * 20 + ["b"] * 20})
    audits = [
        fof.evaluate_table(people.assign(says=says), truth="truth", prediction="says", attributes="g")
        for says in (people["truth"], 1)
    ]

    recall, false_positives = str(fof.side_by_side(audits, "g")).split("False positive rate")

    assert recall.count("100.0 (") == 6
    assert false_positives.count("100.0 (") == 3


def test_the_plot_follows_each_gap_in_the_models_order():
    figure = fof.side_by_side({"z": audit(a=60, b=90), "$a$": audit(a=80, b=90)}, "g").plot()

    (ax,) = figure.axes
    assert [label.get_text() for label in ax.get_xticklabels()] == ["z", "$a$"]
    assert ax.lines[0].get_ydata() == pytest.approx([-30, -10])
    assert ax.lines[1].get_ydata() == pytest.approx([30, 10])


@pytest.mark.parametrize("audits", [[], "v1", None, {"v1": 3}])
def test_anything_but_audits_is_refused(audits):
    with pytest.raises(fof.FairnessError, match="takes a list of audits"):
        fof.side_by_side(audits, "g")


def test_a_missing_attribute_names_its_audit():
    with pytest.raises(fof.FairnessError, match="v1: There is no attribute 'h'"):
        fof.side_by_side({"v1": audit(a=1, b=2)}, "h")


def test_the_panel_names_an_audit_that_lacks_the_attribute_and_shows_the_rest():
    from fiftyone_fairness.api.ui import versions

    other = fof.evaluate_table(pd.DataFrame({"h": ["a"], "y": [1]}), score="y", attributes="h")
    audits = {"old": audit(a=60, b=90), "other": other, "new": audit(a=80, b=90)}

    answer = versions.side_by_side(audits, "g", None, None, dark=False)

    assert answer["tables"][0]["columns"] == ["g", "n", "old", "new"]
    assert answer["gaps"]["rows"]["gap"][:2].tolist() == pytest.approx([-0.3, -0.1])
    assert answer["notes"][0].startswith("other is not shown.")
    assert answer["sources"]["audits"] == "old, new"


def test_the_audit_that_has_gone_stale_is_named(dataset):
    dataset.clone_sample_field("pred", "copy")
    audits = [fof.evaluate(dataset, field) for field in ("pred", "copy")]
    dataset.limit(1).clear_sample_field("copy")

    with pytest.warns(fof.FairnessWarning) as caught:
        fof.side_by_side(audits, "hair")

    said = [str(warning.message) for warning in caught]
    assert [note.split(":")[0] for note in said if "is stale" in note] == ["copy"]
