"""A gate that is run again and again."""

import math

import numpy as np
import pandas as pd
import pytest
import verdict_simulations
from scipy import stats

import fiftyone_fairness as fof
from fiftyone_fairness.checks.engine.catalog import CHECKS


def audit_of(**groups):
    """Each group's (found, all)."""
    rows = [(group, int(i < found)) for group, (found, n) in groups.items() for i in range(n)]
    return fof.evaluate_table(pd.DataFrame(rows, columns=["group", "found"]), score="found", attributes=["group"])


def classified(false_alarms, n=1000):
    """Two alike groups, in which every positive is found and so many of `n` negatives are flagged."""
    answers = np.tile(np.concatenate((np.ones(n, dtype=int), np.arange(n) < false_alarms)), 2)
    table = pd.DataFrame({"truth": np.tile(np.repeat([1, 0], n), 2), "answer": answers})
    table["group"] = np.repeat(["a", "b"], 2 * n)
    return fof.evaluate_table(table, truth="truth", prediction="answer", attributes=["group"])


def test_each_groups_interval_is_scipys_at_the_mixtures_quantile_for_its_size():
    groups = {"few": (90, 100), "many": (1440, 1600)}

    table = fof.run_check("min_value", audit_of(**groups), attribute="group", limit=0.5, repeated=True).table

    for row, (found, n) in zip(table.itertuples(), groups.values(), strict=True):
        quantile = math.sqrt((1 + 200 / n) * math.log((1 + n / 200) / 0.05**2))
        exact = stats.binomtest(found, n).proportion_ci(1 - 2 * stats.norm.sf(quantile))
        assert exact.low - 0.002 < row.low <= exact.low


def test_what_barely_passes_one_look_is_inconclusive_when_repeated():
    audit = audit_of(a=(920, 1000))
    policy = {"checks": [{"check": "min_value", "attribute": "group", "limit": 0.9}]}

    (repeated,) = fof.check(audit, {"repeated": True, **policy})

    assert (fof.check(audit, policy).verdict, repeated.verdict) == ("pass", "inconclusive")
    assert repeated.parameters["repeated"] is True
    assert "set `repeated: true`" not in repeated.summary


def test_an_inconclusive_single_look_mentions_the_option():
    result = fof.run_check("min_value", audit_of(a=(9, 10)), attribute="group", limit=0.9)

    assert "set `repeated: true`" in result.summary


@pytest.mark.parametrize(
    ("check", "options"),
    [
        ("max_gap", {}),
        ("max_value", {"metric": "fpr"}),
        ("min_max", {}),
        ("disparity", {"method": "diff"}),
        ("gaps", {}),
        ("gaps", {"measure": "tpr_gap"}),
        ("parity", {"measure": "eo_difference"}),
    ],
)
def test_the_end_that_decides_a_pass_is_widened(check, options):
    audit = classified(100)

    once, repeated = (
        fof.run_check(check, audit, attribute="group", limit=0.5, repeated=repeated, **options).table
        for repeated in (False, True)
    )

    assert (repeated["high"] - repeated["low"] > 1.3 * (once["high"] - once["low"])).all()


def test_wider_intervals_never_let_more_false_alarms_pass():
    def verdict(false_alarms, repeated):
        options = {"attribute": "group", "limit": 0.1, "baseline": classified(100), "repeated": repeated}
        return fof.run_check("no_regression", classified(false_alarms), **options).verdict

    assert [verdict(count, False) for count in (100, 139, 300)] == ["pass", "fail", "fail"]
    assert [verdict(count, True) for count in (100, 139, 300)] == ["pass", "inconclusive", "fail"]


@pytest.mark.parametrize(
    "options",
    [
        {"check": "max_gap", "decide": "point"},
        {"check": "disparity", "method": "chi2"},
        {"check": "freq_vs_freq", "target": "found"},
    ],
    ids=str,
)
def test_a_check_that_cannot_keep_the_promise_refuses(options):
    policy = {"repeated": True, "checks": [{"attribute": "group", "limit": 0.05, **options}]}

    with pytest.raises(fof.FairnessError, match="over repeated runs"):
        fof.check(audit_of(a=(90, 100), b=(90, 100)), policy)


def test_the_manual_names_the_checks_that_refuse():
    refusing = {name for name, check in CHECKS.items() if not check.repeatable}

    assert refusing == {"perturbation", "importance", "freq_vs_freq", "freq_vs_ref", "risk"}


def test_many_single_looks_pass_a_model_at_the_limit_and_repeated_ones_do_not():
    _, passes, fails = verdict_simulations.looked_at_often(0.0, runs=30, looks=25)

    singly, repeated = (passes | fails).any(axis=2).mean(axis=0)
    assert repeated <= 0.05 < singly
