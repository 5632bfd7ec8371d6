"""`Audit.to_dict`."""

import re

import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.reports.flat import slug

AWKWARD = ["<18", "18", "18+", "a/b", "a b", "../..", "女性", "男性", "x" * 300, "-1", "1"]


def audit_of(values):
    table = pd.DataFrame({"found": [1, 0] * len(values), "Age (years)": [value for value in values for _ in "ab"]})
    return fof.evaluate_table(table, score="found", attributes=["Age (years)"])


def test_it_holds_both_errors_each_group_and_the_worst(scene):
    audit = fof.evaluate_files(scene.coco(), scene.results())

    figures = audit.to_dict()

    assert (figures["audited"], figures["mar/hair/curly/n"], figures["fppi/overall/value"]) == (6, 4, 0)
    assert figures["mar/hair/curly/gap"] == pytest.approx(0.35 - 0.8)
    assert figures["mar/worst_group/value"] == pytest.approx(0.35)
    assert figures["mar/worst_group/bound"] == audit.by_group("hair")["low"].min()
    assert not any(name.startswith("fppi/hair") for name in figures)


def test_for_an_error_the_worst_group_is_the_highest():
    table = pd.DataFrame({"age": [10, 20, 30, 40], "guess": [11, 22, 35, 47], "site": ["a", "a", "b", "b"]})
    audit = fof.evaluate_table(table, truth="age", prediction="guess", task="regression", attributes=["site"])

    figures = audit.to_dict()

    assert figures["mae/worst_group/value"] == 6
    assert figures["mae/worst_group/bound"] == audit.by_group("site")["high"].max()


def test_a_groups_name_does_not_depend_on_the_other_groups():
    assert [slug(value) for value in ("<18", "18+", "Dimly lit", -1, "3-9")] == [
        "under_18", "18_plus", "dimly_lit", "minus_1", "3_9",
    ]  # fmt: skip
    assert set(audit_of(["女性", "<18"]).to_dict()) <= set(audit_of(AWKWARD).to_dict())


def test_mlflow_stores_every_figure_under_a_name_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    mlflow = pytest.importorskip("mlflow")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    figures = audit_of(AWKWARD).to_dict()

    with mlflow.start_run() as run:
        mlflow.log_metrics(figures)

    assert mlflow.get_run(run.info.run_id).data.metrics == figures
    assert sum(name.endswith("/gap") for name in figures) == len(AWKWARD)
    assert all(re.fullmatch(r"[a-z0-9_]+(/[a-z0-9_]+)*", name) for name in figures)
