import math

import numpy as np
import pandas as pd
import pytest
import simulations
from fairlearn.metrics import MetricFrame
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import fiftyone_fairness as fof
from fiftyone_fairness.analysis.stored import codec

TABLE = pd.DataFrame(
    {
        "found": [1, 0, 1, 1, 0, 0.5],
        "hair": ["curly", "curly", "wavy", "wavy", None, "bald"],
        "tone": [[1, 2], [2], [10], [], [9, 10], [2]],
        "job": [["nurse", "singer"], ["nurse"], ["singer"], ["nurse"], ["nurse"], ["singer"]],
    }
)


@pytest.fixture
def audit():
    return fof.evaluate_table(TABLE, score="found", attributes=["hair", "tone"], concept="job")


def test_unknown_people_count_in_the_total_but_not_in_the_reference(audit):
    gap = audit.disparity({"hair": "curly"})

    assert audit.recall().n == 6
    assert (gap.n, gap.n_reference, gap.value) == (2, 3, pytest.approx(0.5 - 2.5 / 3))
    assert audit.by_group("hair")["hair"].tolist() == ["bald", "curly", "wavy", "unknown"]
    with pytest.raises(fof.FairnessError, match="cannot be in a reference"):
        audit.disparity({"hair": "curly"}, {"hair": "unknown"})


def test_keys_combine_with_and_values_with_or_and_a_person_belongs_to_each_of_theirs(audit):
    assert audit.recall({"tone": [1, 2]}).n == 3
    assert audit.recall({"tone": [1, 2], "hair": "curly"}).n == 2
    assert audit.recall({"tone": "2"}, concept="singer").n == 2
    assert audit.by_group("tone")[["tone", "n"]].to_numpy().tolist() == [
        [1, 1],
        [2, 3],
        [9, 1],
        [10, 2],
        ["unknown", 1],
    ]


def test_an_empty_group_is_undefined_not_zero(audit):
    empty = {"hair": "bald", "tone": 10}

    assert audit.recall(empty).n == 0
    assert all(map(math.isnan, (audit.recall(empty).value, audit.recall(empty).high, audit.disparity(empty).p_value)))
    assert str(audit.recall(empty)) == "undefined (n=0)"


@pytest.mark.parametrize(
    ("question", "near"),
    [
        ({"group": {"hiar": "curly"}}, "'hair'"),
        ({"group": {"hair": "curl"}}, "'curly'"),
        ({"concept": "nurce"}, "'nurse'"),
        ({"metric": "scor"}, "'score'"),
    ],
)
def test_a_misspelling_is_an_error_with_its_near_matches(audit, question, near):
    with pytest.raises(fof.FairnessError, match=f"Did you mean {near}"):
        audit.estimate(**question)


def test_a_cell_reads_the_same_in_a_table_as_alone():
    table = simulations.facet_shaped(np.random.default_rng(0), "mar", n=3000)
    audit = fof.evaluate_table(table, score="score", attributes=["b"], concept="class", cluster="image")

    for cell, gap in zip(
        audit.by_group("concept", "b").tail(8).itertuples(),
        audit.disparities("concept", "b").tail(8).itertuples(),
        strict=True,
    ):
        alone, gap_alone = (
            audit.recall({"b": cell.b}, concept=cell.concept),
            audit.disparity({"b": cell.b}, concept=cell.concept),
        )
        np.testing.assert_equal((cell.value, cell.low, cell.n), (alone.value, alone.low, alone.n))
        np.testing.assert_equal(
            (gap.value, gap.high, gap.p_value), (gap_alone.value, gap_alone.high, gap_alone.p_value)
        )


def test_point_values_equal_fairlearn():
    table = simulations.facet_shaped(np.random.default_rng(1), "mar", n=5000)
    audit = fof.evaluate_table(table, score="score", attributes=["a"], concept="class", cluster="image")

    theirs = MetricFrame(
        metrics=lambda _, y: y.mean(),
        y_true=table["score"],
        y_pred=table["score"],
        sensitive_features=table[["class", "a"]],
    )

    np.testing.assert_allclose(audit.by_group("concept", "a")["value"], theirs.by_group.to_numpy(), atol=1e-12)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), st.sampled_from("ab")), min_size=1, max_size=30))
def test_yes_or_no_rates_equal_scikit_learn(rows):
    table = pd.DataFrame(rows, columns=["t", "p", "g"])
    audit = fof.evaluate_table(table, truth="t", prediction="p", attributes=["g"])

    for group, own in table.groupby("g"):
        expected = {
            "recall": metrics.recall_score(own.t, own.p, zero_division=np.nan),
            "precision": metrics.precision_score(own.t, own.p, zero_division=np.nan),
            "accuracy": metrics.accuracy_score(own.t, own.p),
            "fpr": 1 - metrics.recall_score(own.t, own.p, pos_label=0, zero_division=np.nan),
        }
        assert {m: audit.estimate({"g": group}, metric=m).value for m in expected} == pytest.approx(
            expected, nan_ok=True
        )


def test_a_score_at_the_threshold_is_positive():
    table = pd.DataFrame({"t": ["spam", "spam", "ham"], "s": [0.3, 0.29, 0.9], "g": "a"})

    assert (
        fof.evaluate_table(table, truth="t", score="s", attributes="g", positive="spam", threshold=0.3).recall().value
        == 0.5
    )
    with pytest.raises(fof.FairnessError, match="positive="):
        fof.evaluate_table(table, truth="t", score="s", attributes="g")


def test_classes_are_right_under_either_name_and_mistakes_are_listed():
    table = pd.DataFrame(
        {
            "t": [["singer", "dancer"], "disk_jockey", "doctor", "doctor"],
            "p": ["dancer", "Disk jockey", "nurse", "nurse"],
            "g": "a",
        }
    )
    audit = fof.evaluate_table(table, truth="t", prediction="p", attributes=["g"])

    assert (audit.recall().value, audit.recall(concept="singer").value) == (0.5, 1)
    assert audit.why_missed({"g": "a"}).to_dict("records") == [
        {"cause": "mistaken for nurse", "lost": 0.5, "share": 1, "n": 2}
    ]


def test_predictions_in_another_vocabulary_are_refused():
    with pytest.raises(fof.FairnessError, match="No prediction names a true class"):
        fof.evaluate_table(
            pd.DataFrame({"t": ["cat", "dog"], "p": [0, 1], "g": "a"}), truth="t", prediction="p", attributes="g"
        )


def test_rows_without_a_result_are_left_out_and_counted():
    with pytest.warns(fof.FairnessWarning, match="empty on 1 row"):
        audit = fof.evaluate_table(pd.DataFrame({"y": [1, None, 0], "g": "a"}), score="y", attributes="g")

    assert (audit.recall().n, audit.left_out) == (2, {"no score": 1})


def test_a_score_outside_the_unit_range_is_refused():
    with pytest.raises(fof.FairnessError, match="row 1: y is 87"):
        fof.evaluate_table(pd.DataFrame({"y": [1, 87], "g": "a"}), score="y", attributes="g")


def test_numbers_are_binned_at_the_users_edges_or_with_a_note():
    table = pd.DataFrame({"y": 1, "age": [*range(100), None]})

    chosen = fof.evaluate_table(table, score="y", attributes="age", bins={"age": [18, 65]}).by_group("age")
    with pytest.warns(fof.FairnessWarning, match="grouped as under 25, 25-49, 50-74, 75 or more"):
        fof.evaluate_table(table, score="y", attributes="age")

    assert dict(zip(chosen["age"], chosen["n"], strict=True)) == {
        "under 18": 18,
        "18-64": 47,
        "65 or more": 35,
        "unknown": 1,
    }


def test_too_many_groups_are_refused():
    with pytest.raises(fof.FairnessError, match="1,001 different values"):
        fof.evaluate_table(pd.DataFrame({"y": 1, "g": [f"id{i}" for i in range(1001)]}), score="y", attributes="g")


def test_an_outcome_table_survives_storage(audit):
    again = fof.Audit(codec.decode(codec.encode(audit.outcomes), audit.record), audit.record)

    pd.testing.assert_frame_equal(again.to_pandas(), audit.to_pandas())
    assert again.disparity({"tone": 2}) == audit.disparity({"tone": 2})
