import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof

# Each class's people in a group, and how many of them are found in the groups a and b.
CLASSES = {
    "five": (5, 0, 5),
    "even": (400, 300, 300),
    "noisy": (12, 4, 9),
    "sure": (400, 240, 320),
    "big": (200, 180, 80),
}


@pytest.fixture(scope="module")
def audit():
    parts = [
        pd.DataFrame({"job": job, "g": group, "y": np.arange(n) < n_found})
        for job, (n, *found) in CLASSES.items()
        for group, n_found in zip("ab", found, strict=True)
    ]
    return fof.evaluate_table(pd.concat(parts, ignore_index=True), score="y", attributes="g", concept="job")


def test_a_group_of_five_does_not_lead_with_the_largest_gap(audit):
    gaps = audit.class_gaps({"g": "a"}, {"g": "b"})

    assert gaps["concept"].tolist()[:2] == ["big", "sure"]
    assert gaps["evidence"].tolist() == [True, True, False, False, False]
    assert gaps.iloc[-1][["concept", "value", "too_few"]].tolist() == ["five", -1, True]
    assert gaps.iloc[1][["group_value", "reference_value"]].tolist() == pytest.approx([0.6, 0.8])
    assert gaps["low"][1] == audit.disparity({"g": "a"}, {"g": "b"}, concept="sure").low


def test_disparities_give_each_sides_score(audit):
    gaps = audit.disparities("g", concept="sure")

    assert gaps["group_value"].tolist() == pytest.approx([0.6, 0.8])
    assert gaps["reference_value"].tolist() == pytest.approx([0.8, 0.6])


def test_a_reference_that_overlaps_the_group_keeps_its_whole_score(audit):
    gaps = audit.disparities("g", reference={"g": ["a", "b"]}, concept="sure")
    against_itself = audit.disparities("g", reference={"g": "a"}, concept="sure")

    assert gaps["reference_value"].tolist() == pytest.approx([0.7, 0.7])
    assert against_itself.iloc[0][["group_value", "reference_value"]].tolist() == pytest.approx([0.6, 0.6])
