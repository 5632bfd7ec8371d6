"""The price of each threshold equals an evaluation at it."""

import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof
from support import streets, workflows

STEPS = (0.3, 0.55, 0.8)


@pytest.fixture(scope="module")
def scenes(fo, tmp_path_factory):
    return workflows.build(tmp_path_factory.mktemp("thresholds"), identities=20)


def assert_same(prices, fresh, attribute, recall):
    groups = fresh.by_group(attribute, metric=recall)
    assert prices[["recall", "low", "high", "n"]].to_numpy() == pytest.approx(groups.iloc[:, 1:].to_numpy())
    assert prices["gap"].tolist() == pytest.approx(fresh.disparities(attribute, metric=recall)["value"].tolist())
    assert prices["largest_gap"].iloc[0] == pytest.approx(-prices["gap"].min())


@pytest.mark.parametrize(("task", "metric"), [("person_detection", None), ("keypoints", "mar")])
def test_a_detectors_prices_equal_evaluating_again(scenes, task, metric):
    audit = fof.evaluate(scenes, "poses", task=task, min_confidence=0.5)

    prices = audit.thresholds("site", at=STEPS, metric=metric)

    for threshold, rows in prices.groupby("threshold"):
        fresh = fof.evaluate(scenes, "poses", task=task, min_confidence=threshold)
        assert_same(rows, fresh, "site", metric or "ar50")
        cost = fresh.estimate(metric="fppi")
        assert rows.iloc[0][["fppi", "fppi_low", "fppi_high"]].tolist() == pytest.approx(
            [cost.value, cost.low, cost.high]
        )
        assert rows["group_fppi"].tolist() == pytest.approx(fresh.by_group("site", metric="fppi")["value"].tolist())
    assert prices["fppi"].iloc[0] > prices["fppi"].iloc[-1]


def test_with_classes_they_equal_evaluating_again(scenes):
    prices = fof.evaluate(scenes, "objects", task="detection").thresholds("hair", at=STEPS)

    assert "group_fppi" not in prices
    for threshold, rows in prices.groupby("threshold"):
        fresh = fof.evaluate(scenes, "objects", task="detection", threshold=threshold)
        assert_same(rows, fresh, "hair", "recall")
        assert rows["fppi"].iloc[0] == pytest.approx(fresh.class_report().classes["fp"].sum() / len(scenes))


def test_a_scores_prices_equal_evaluating_again():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"truth": rng.integers(2, size=300), "site": rng.choice(["a", "b", None], 300)})
    table["score"] = np.round(0.3 * table["truth"] + 0.7 * rng.random(300), 2)
    columns = {"truth": "truth", "score": "score", "attributes": ["site"]}

    prices = fof.evaluate_table(table, **columns).thresholds("site", at=STEPS)

    for threshold, rows in prices.groupby("threshold"):
        fresh = fof.evaluate_table(table, threshold=threshold, **columns)
        assert rows["recall"].tolist() == fresh.by_group("site")["value"].tolist()[:2]
        assert rows["fpr"].iloc[0] == fresh.estimate(metric="fpr").value


@pytest.mark.parametrize("column", ["similarity", "distance"])
def test_the_prices_of_pairs_equal_evaluating_again(column):
    rng = np.random.default_rng(0)
    first, second = rng.integers(12, size=(2, 900))
    table = pd.DataFrame({"id1": first, "id2": second, "site": first % 2})
    similarity = np.round(0.4 * (first == second) + 0.6 * rng.random(900), 2)
    table[column] = similarity if column == "similarity" else 1 - similarity

    audit = fof.evaluate_pairs(table, **{column: column}, attributes=["site"], target_fmr=0.1)

    for threshold, rows in audit.thresholds("site", at=STEPS).groupby("threshold"):
        fresh = fof.evaluate_pairs(table, **{column: column}, attributes=["site"], threshold=threshold)
        assert (1 - rows["recall"]).tolist() == pytest.approx(fresh.by_group("site", metric="fnmr")["value"].tolist())
        assert rows["fmr_high"].iloc[0] == pytest.approx(fresh.estimate(metric="fmr").high)
    assert audit.thresholds("site")["fmr"].is_monotonic_decreasing


def test_an_audit_without_a_threshold_says_so():
    audit = fof.evaluate_table(pd.DataFrame({"found": [1, 0], "site": "a"}), score="found", attributes=["site"])

    with pytest.raises(fof.FairnessError, match="no threshold to move"):
        audit.thresholds("site")


@pytest.fixture(scope="module")
def two_scales(fo):
    """Ten images with one false positive each, at 0.1 to 1.0. The second model's confidences are all half as high."""

    def model(scale):
        return lambda image: [
            *streets.hits(fo, ["curly"], 0.75 * scale),
            *streets.hits(fo, ["wavy"], 0.95 * scale),
            *streets.junk(fo, 1, (image + 1) / 10 * scale),
        ]

    return streets.street(fo, 10, bold=model(1.0), shy=model(0.5))


@pytest.mark.parametrize("task", ["person_detection", "detection"])
def test_a_target_sets_the_lowest_threshold_within_its_cost(two_scales, task):
    bold, shy = (streets.audit_of(two_scales, field, task=task, target_fppi=0.2) for field in ("bold", "shy"))

    assert "at confidence 0.9 or more (set for at most 0.2 false positives per image)" in streets.flat(bold)
    assert "at confidence 0.45 or more" in streets.flat(shy)
    assert bold.by_group("hair")["value"].tolist() == shy.by_group("hair")["value"].tolist() == [0, 1]
    assert bold.thresholds("hair", at=[0.9])["fppi"].iloc[0] == 0.2
    assert "differ in threshold" not in str(fof.compare(bold, shy))


def test_a_target_and_a_threshold_exclude_each_other(two_scales):
    with pytest.raises(fof.FairnessError, match="leave min_confidence out"):
        streets.audit_of(two_scales, "bold", target_fppi=0.2, min_confidence=0.5)


def test_a_view_of_one_cause_holds_those_whom_why_missed_counts(dataset):
    audit = fof.evaluate(dataset, "pred", min_confidence=0.6)

    for cause in audit.why_missed().itertuples():
        assert audit.view(cause=cause.cause).count("ground_truth.detections") == cause.n
    with pytest.raises(fof.FairnessError, match="box too loose"):
        audit.view(cause="box too lose")
