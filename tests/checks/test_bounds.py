"""When a check passes, fails or cannot tell."""

import numpy as np
import pandas as pd
import pytest
import verdict_simulations
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression

import fiftyone_fairness as fof
from support.draws import bound, draws


def audit_of(**groups):
    """Each group's (found, all)."""
    rows = [(group, int(i < found)) for group, (found, n) in groups.items() for i in range(n)]
    return fof.evaluate_table(pd.DataFrame(rows, columns=["group", "found"]), score="found", attributes=["group"])


def verdict(name, audit, **options):
    return fof.run_check(name, audit, attribute="group", **options).verdict


def classified(n=8000, seed=1, shift=0.0):
    rng = np.random.default_rng(seed)
    group, truth = rng.choice(["a", "b"], n), rng.integers(2, size=n)
    score = 1 / (1 + np.exp(-(2 * truth - 1 + rng.normal(size=n) + shift * (group == "b"))))
    return pd.DataFrame({"group": group, "truth": truth, "score": score})


def test_twelve_of_twenty_against_ninety_of_a_hundred_needs_thirty_more():
    audit = audit_of(few=(12, 20), many=(90, 100))

    result = fof.run_check("max_gap", audit, attribute="group", limit=0.1)

    assert (result.verdict, result.more_needed) == ("inconclusive", 30)
    assert "is -30.0 (-54.5 to -7.8) points, based on 20 people. About 30 more would settle it." in result.summary
    assert [verdict("max_gap", audit, limit=limit) for limit in (0.02, 0.55)] == ["fail", "pass"]
    assert verdict("max_gap", audit, limit=0.1, decide="point") == "fail"


@settings(max_examples=draws(25))
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=1, max_size=4), st.floats(0.05, 0.95))
def test_min_value_follows_scipys_exact_intervals(counts, limit):
    groups = {f"g{i}": (found, found + missed + 1) for i, (found, missed) in enumerate(counts)}
    tests = [stats.binomtest(*own) for own in groups.values()]

    found = verdict("min_value", audit_of(**groups), limit=limit)

    passes = all(test.proportion_ci().low >= limit for test in tests)
    fails = any(test.proportion_ci(1 - 0.05 / len(tests)).high < limit for test in tests)
    assert found == ("pass" if passes else "fail" if fails else "inconclusive")


def test_failing_is_corrected_for_the_number_of_groups():
    others = {f"g{i}": (95, 100) for i in range(9)}

    assert verdict("min_value", audit_of(low=(69, 100)), limit=0.79) == "fail"
    assert verdict("min_value", audit_of(low=(69, 100), **others), limit=0.79) == "inconclusive"


@pytest.mark.parametrize("groups", [2, 10])
def test_a_true_gap_at_the_limit_seldom_passes_or_fails(groups):
    passed, failed = verdict_simulations.at_the_limit("max_gap", groups, 400, runs=draws(300))

    assert max(passed, failed) <= bound(0.05, expected=0.025)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("max_gap", {"limit": 0.1}),
        ("disparity", {"metric": "fpr", "limit": 1.6}),
        ("disparity", {"metric": "f1", "method": "diff", "limit": 0.05}),
        ("disparity", {"metric": "pr", "method": "chi2", "limit": 0.01}),
        ("min_max", {"metric": "tpr", "limit": 0.75}),
        ("gaps", {"limit": 0.1}),
        ("parity", {"limit": 0.8, "measure": "dp_ratio"}),
        ("parity", {"limit": 0.08, "measure": "eo_difference", "method": "to_overall"}),
        ("freq_vs_freq", {"target": "score", "bins": 10, "limit": 0.15}),
        ("freq_vs_freq", {"target": "prediction", "distance": "js", "limit": 0.01}),
        ("freq_vs_ref", {"target": "prediction", "reference": [0.5, 0.5]}),
    ],
    ids=str,
)
def test_each_check_passes_an_even_model_fails_a_skewed_one_and_claims_nothing_from_a_few(name, options):
    def run(table):
        audit = fof.evaluate_table(table, attributes=["group"], truth="truth", score="score")
        return fof.run_check(name, audit, attribute="group", **options)

    even, skewed, few = run(classified()), run(classified(shift=-1.2)), run(classified(12))

    assert (even.verdict, skewed.verdict, few.verdict) == ("pass", "fail", "inconclusive")
    assert skewed.plot().axes[0].has_data()


def test_equal_distributions_do_not_fail_brio_by_sampling_noise():
    options = {"attribute": "group", "target": "score", "bins": 10}

    verdicts = [
        [fof.run_check("freq_vs_freq", classified(300, seed), **options, decide=way).verdict for seed in range(30)]
        for way in ("interval", "point")
    ]

    assert (verdicts[0].count("fail"), verdicts[1].count("fail")) == (0, 30)


def test_a_group_without_positives_keeps_the_gate_shut_unless_it_is_left_out():
    table = pd.concat([classified(), pd.DataFrame({"group": ["c"] * 50, "truth": 0, "score": 0.2})])
    audit = fof.evaluate_table(table, attributes=["group"], truth="truth", score="score")

    for name in ("max_gap", "disparity", "gaps"):
        assert verdict(name, audit, limit=2 if name == "disparity" else 0.2) == "inconclusive"
    assert verdict("max_gap", audit, limit=0.2, groups=["a", "b"]) == "pass"
    assert verdict("max_gap", audit_of(only=(900, 1000)), limit=0.2) == "inconclusive"


def test_the_unknown_are_counted_but_not_judged():
    result = fof.run_check("min_value", audit_of(a=(95, 100), unknown=(0, 40)), attribute="group", limit=0.8)

    assert (result.verdict, result.table["group"].tolist()) == ("pass", ["a"])
    assert "does not judge 40 people whose group is unknown" in result.summary


def test_errors_are_behind_when_they_are_higher():
    rng = np.random.default_rng(0)
    group = np.repeat(["a", "b"], 500)
    table = pd.DataFrame(
        {"group": group, "age": 40, "guess": 40 + rng.normal(size=1000) * np.where(group == "b", 6, 2)}
    )
    audit = fof.evaluate_table(table, attributes=["group"], truth="age", prediction="guess", task="regression")

    assert fof.run_check("max_gap", audit, attribute="group", limit=2).table["verdict"].tolist() == ["pass", "fail"]
    assert [verdict("max_value", audit, limit=limit) for limit in (3, 6)] == ["fail", "pass"]
    with pytest.raises(fof.FairnessError, match="Lower is better for MAE"):
        verdict("min_value", audit, limit=1)


def test_no_regression_is_paired_and_by_group():
    before, after = audit_of(a=(800, 1000), b=(800, 1000)), audit_of(a=(900, 1000), b=(740, 1000))

    result = fof.run_check("no_regression", after, baseline=before, margin=0.03)

    assert result.figures["changes"] == pytest.approx({"everyone": 0.02, "group = a": 0.1, "group = b": -0.06})
    assert result.table["verdict"].tolist() == ["pass", "pass", "fail"]
    assert fof.run_check("no_regression", before, baseline=before, margin=0.01).verdict == "pass"


def test_data_shift_compares_views_and_bins_numbers_alike(fo, demo):
    capped = demo.filter_labels("ground_truth", fo.ViewField("has_cap"))
    ages = pd.DataFrame({"age": np.arange(20, 60).repeat(30)})

    shifted = fof.run_check("data_shift", capped, baseline=demo, attribute="has_cap", method="diff", limit=0.1)
    older = fof.run_check("data_shift", ages + 40, baseline=ages, attribute="age", method="diff", limit=0.1)

    counts = demo.count_values("ground_truth.detections.has_cap")
    assert shifted.figures["reference_share"][True] == counts[True] / (counts[True] + counts[False])
    assert (shifted.figures["current_share"][True], shifted.verdict, older.verdict) == (1, "fail", "fail")


def test_shap_ranks_a_linear_models_features_by_their_effect():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(300, 3)), columns=["sex", "hours", "image_width"])
    model = LinearRegression().fit(rows, rows @ [2, 5, 0.1])

    result = fof.run_check("importance", rows, model=model, attribute="sex", top_n=1)

    assert (result.verdict, result.figures["ranks"]) == ("pass", {"sex": 2})
    assert list(result.figures["importance"].values()) == pytest.approx(np.array([2, 5, 0.1]) * 0.8, rel=0.15)


def test_an_estimator_with_named_classes_is_probed_on_its_own_columns():
    table = classified(3000).assign(
        group=lambda t: (t.group == "b") * 1, truth=lambda t: t.truth.map({0: "bad", 1: "good"})
    )
    model = LogisticRegression().fit(table[["group", "score"]], table.truth)
    model.coef_[0, 0] = 2.0
    options = {"model": model, "positive": "good"}

    shuffled = fof.run_check("perturbation", table, attribute="group", metric="fpr", limit=1.1, **options)
    swapped = fof.run_check("consistency", table, variants=[{"group": 0}, {"group": 1}], limit=0.95, **options)

    flagged = model.predict(table[["group", "score"]]) == "good"
    assert shuffled.figures["original"][1] == flagged[(table.group == 1) & (table.truth == "bad")].mean()
    assert (shuffled.table["verdict"].tolist(), swapped.verdict) == (["pass", "fail"], "fail")


def test_robustness_runs_the_same_model_on_worse_photos(fo, photos, trained, tmp_path):
    view, weights = photos.filter_labels("ground_truth", fo.ViewField("area") > 96**2), trained("yolo")
    fof.apply_detector(view, weights, label_field="yolo", image_size=192, reduced_decode=False)
    audit = fof.evaluate(view, "yolo", person_labels=["Normal", "Fall"], min_confidence=0.1)
    options = {"attribute": "box_size", "limit": 0.02, "alterations": ["darker:0", "low_resolution:8"]}

    result = fof.run_check("robustness", audit, model=weights, **options)

    changes, coarse = result.figures["changes"], fof.load_audit(photos, "yolo_low_resolution_8")
    assert (changes["darker:0", "everyone"], changes["low_resolution:8", "everyone"] < -0.2) == (0, True)
    assert fof.run_check("robustness", audit, model=weights, decide="point", **options).verdict == "fail"
    assert changes["low_resolution:8", "everyone"] == pytest.approx(coarse.recall().value - audit.recall().value)
    assert "low_resolution:8" in result.exhibits[-1].table["Alteration"].tolist()
    with pytest.raises(fof.FairnessError, match="does not have the weights"):
        fof.run_check("robustness", audit, model=trained("yolo_seg", tmp_path / "other.pt"), limit=0.1)
    assert not photos.has_field("yolo_darker_3")


def test_robustness_finds_a_classifiers_model_by_its_record(dataset, trained):
    fof.apply_clip(dataset, ":".join(trained("untrained_clip")), classes=["person", "dog"])
    audit = fof.evaluate(dataset, "clip")

    result = fof.run_check("robustness", audit, limit=0.1, alterations=["blur"])

    blurred = fof.load_audit(dataset, "clip_blur_0_004")
    assert (result.verdict, blurred.info["model"]["alteration"]) == ("inconclusive", "blur:0.004")
    assert (blurred.attributes, audit.is_stale) == (["hair"], False)
