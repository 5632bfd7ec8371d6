"""The Checks tab's questions, without a browser."""

import pytest
import yaml

import fiftyone_fairness as fof
from fiftyone_fairness.api import checking
from support import stand_ins

CHECK = {"check": "max_gap", "attribute": ["hair"], "limit": 0.1}


@pytest.fixture
def gating(fo):
    from fiftyone_fairness.panels import gating

    return gating


def meaning(text):
    policy = checking.from_text(text, "policy.yml")
    return policy.name, [(step.name, step.check, step.stated) for step in policy.steps]


@pytest.mark.parametrize(
    "policy",
    [
        {"checks": [CHECK]},
        {"name": "Gate", "checks": [{**CHECK, "decide": "point", "name": "First"}, CHECK]},
        {"name": "2025", "decide": "point", "checks": [{**CHECK, "decide": "interval"}, CHECK]},
        {"allow_stale": True, "repeated": True, "checks": [CHECK, {**CHECK, "allow_stale": False, "repeated": False}]},
    ],
)
def test_a_policy_means_the_same_after_open_and_save(gating, policy):
    text = yaml.safe_dump(policy)

    form = gating.from_yaml(None, text, "policy.yml")

    assert meaning(gating.as_yaml(None, **form)) == meaning(text)
    assert [entry["decide"] for entry in form["entries"]] == [check.get("decide") for check in policy["checks"]]


def test_an_audit_is_not_checked_against_itself(gating, dataset):
    fof.evaluate(dataset, "pred")
    fof.evaluate(dataset, "pred", key="other")
    form = {"decide": "interval", "entries": [{"check": "no_regression", "limit": "0.1"}]}

    with pytest.raises(fof.FairnessError, match="both the audit and the baseline"):
        gating.run(dataset, "pred", False, baseline="pred", **form)
    with pytest.raises(fof.FairnessError, match="other is the baseline"):
        gating.report(dataset, "pred", ["other"], baseline="other", **form)
    with pytest.raises(fof.FairnessError, match=r"Fill in \u201cBaseline\u201d\.$"):
        gating.run(dataset, "pred", False, **form)


def test_robustness_runs_the_model_of_the_weights_field(gating, dataset, monkeypatch):
    stand_ins.install(monkeypatch)
    fof.apply_detector(dataset, "stand-in:person", label_field="found", progress=False)
    fof.evaluate(dataset, "found")
    form = {"decide": "interval", "entries": [{"check": "robustness", "limit": "0.1", "alterations": ["blur"]}]}

    with pytest.raises(fof.FairnessError, match="weights"):
        gating.run(dataset, "found", False, weights="stand-in:another", **form)
    assert gating.run(dataset, "found", False, weights="stand-in:person", **form)["verdict"] == "inconclusive"
