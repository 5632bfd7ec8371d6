"""Classification metrics against scikit-learn's and Fairlearn's, on any small table."""

import math

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

import fiftyone_fairness as fof
from support.draws import draws

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SCORES = st.integers(0, 10).map(lambda tenths: tenths / 10)
LABELS = ["cat", "dog", "owl"]
A = {"group": "a"}


def tables(**columns):
    rows = st.fixed_dictionaries({"group": st.sampled_from("ab"), **columns})
    return st.lists(rows, min_size=4, max_size=40).map(lambda own: pd.DataFrame([{**own[0], **A}, *own]))


def close(expected):
    return pytest.approx(expected, abs=1e-12, nan_ok=True)


@settings(max_examples=draws(40))
@given(tables(truth=st.integers(0, 1), score=SCORES), SCORES)
def test_binary(table, threshold):
    audit = fof.evaluate_table(table, attributes=["group"], truth="truth", score="score", threshold=threshold)

    own = table[table.group == "a"]
    truth, given = own.truth, (own.score >= threshold).astype(int)
    recall, specificity = (sk.recall_score(truth, given, pos_label=yes, zero_division=np.nan) for yes in (1, 0))
    expected = {
        "recall": recall,
        "fnr": 1 - recall,
        "fpr": 1 - specificity,
        "precision": sk.precision_score(truth, given, zero_division=np.nan),
        "f1": sk.f1_score(truth, given, zero_division=np.nan),
        "accuracy": sk.accuracy_score(truth, given),
        "selection_rate": given.mean(),
        "auc": sk.roc_auc_score(truth, own.score) if truth.nunique() == 2 else math.nan,
    }
    assert {name: audit.estimate(A, metric=name).value for name in expected} == close(expected)
    assert audit.confusion(A).to_numpy().tolist() == sk.confusion_matrix(truth, given, labels=[1, 0]).tolist()
    if truth.nunique() == 2:
        roc, pr = sk.roc_curve(truth, own.score, drop_intermediate=False), sk.precision_recall_curve(truth, own.score)
        assert close(np.array(roc)) == audit.curve("roc", A)[["fpr", "tpr", "threshold"]].to_numpy().T
        assert close(np.array(pr[:2])[:, -2::-1]) == audit.curve("pr", A)[["precision", "recall"]].to_numpy().T


@settings(max_examples=draws(30))
@given(tables(truth=st.integers(0, 1), prediction=st.integers(0, 1)))
def test_parity(table):
    assume(table.groupby("group").truth.nunique().tolist() == [2, 2] and table.prediction.any())

    found = fof.evaluate_table(table, attributes=["group"], truth="truth", prediction="prediction").parity("group")

    measures = ("demographic_parity_difference", "demographic_parity_ratio", "equalized_odds_difference")
    expected = [
        getattr(fairlearn, own)(table.truth, table.prediction, sensitive_features=table.group) for own in measures
    ]
    assert [found.dp_difference, found.dp_ratio, found.eo_difference] == close(expected)


@settings(max_examples=draws(30))
@given(tables(truth=st.sampled_from(LABELS), **dict.fromkeys(LABELS, SCORES)))
def test_multiclass(table):
    audit = fof.evaluate_table(table, attributes=["group"], truth="truth", labels=LABELS)

    own = table[table.group == "a"]
    given, present = own[LABELS].idxmax(axis=1), sorted(set(own.truth))
    expected = sk.precision_recall_fscore_support(own.truth, given, labels=present, zero_division=np.nan)
    for metric, values in zip(("precision", "recall", "f1"), expected, strict=False):
        assert audit.class_report(A).classes[metric].tolist() == close(values)
        assert [audit.estimate(A, concept=label, metric=metric).value for label in present] == close(values)
    assert audit.recall(A).value == close(sk.accuracy_score(own.truth, given))
    matrix = audit.confusion(A).reindex(index=LABELS, columns=LABELS, fill_value=0)
    assert matrix.to_numpy().tolist() == sk.confusion_matrix(own.truth, given, labels=LABELS).tolist()
    for label in present if len(present) > 1 else ():
        assert audit.estimate(A, concept=label, metric="auc").value == close(
            sk.roc_auc_score(own.truth == label, own[label])
        )


@settings(max_examples=draws(30))
@given(tables(truth=st.lists(st.sampled_from(LABELS), unique=True), **dict.fromkeys(LABELS, SCORES)))
def test_multilabel(table):
    audit = fof.evaluate_table(table, attributes=["group"], truth="truth", labels=LABELS, task="multilabel")

    own, report = table[table.group == "a"], audit.class_report(A, zero_division=0)
    truth, given = np.array([[label in row for label in LABELS] for row in own.truth]), own[LABELS].to_numpy() >= 0.5
    for average in ("macro", "micro"):
        expected = sk.precision_recall_fscore_support(truth, given, average=average, zero_division=0)[:3]
        assert [getattr(report, average)[name] for name in ("precision", "recall", "f1")] == close(list(expected))
    assert report.overall["exact_match"] == close(sk.accuracy_score(truth, given))
    assert report.overall["jaccard"] == close(sk.jaccard_score(truth, given, average="samples", zero_division=0))
