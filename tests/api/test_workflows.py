"""Each workflow on a dataset: its numbers against a plain computation, and all that it inherits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import fiftyone_fairness as fof
from support import workflows

SOUTH = {"site": "south"}


def overlap(caption, generated):
    shared = set(caption.split()) & set(generated.split())
    return {"exact": caption == generated, "words": len(shared)}


TASKS = {
    "detection": {"pred_field": "objects", "task": "detection"},
    "open_vocabulary": {"pred_field": "objects", "task": "open_vocabulary"},
    "keypoints": {"pred_field": "poses", "task": "keypoints"},
    "binary": {"pred_field": "smile_score", "gt_field": "smiling"},
    "multilabel": {"pred_field": "wearing_pred", "gt_field": "wearing"},
    "regression": {"pred_field": "age_pred", "gt_field": "age"},
    "custom": {"pred_field": "generated", "gt_field": "caption", "task": overlap},
    "verification": None,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workflows")


@pytest.fixture(scope="module")
def everything(fo, folder):
    return workflows.build(folder)


def evaluate(dataset, folder, task, key=None, **options):
    options = {"key": key or task, "attributes": ["site"], **options}
    if task == "verification":
        return fof.evaluate_pairs(folder / "pairs.csv", samples=dataset, **{"target_fmr": 0.01, **options})
    return fof.evaluate(dataset, **TASKS[task] | options)


def south_of(fo, dataset):
    return dataset.match(fo.ViewField("site") == "south")


@pytest.mark.parametrize("task", TASKS)
def test_every_workflow_inherits_findings_storage_comparison_views_the_gate_and_the_report(
    fo, everything, folder, task, tmp_path
):
    audit = evaluate(everything, folder, task)
    opened, gap = fof.load_audit(everything, task), audit.disparity(SOUTH)
    policy = {"checks": [{"check": "max_gap", "attribute": "site", "limit": 0.001}]}
    policy["checks"].append({"check": "no_regression", "limit": 0.9})

    assert SOUTH in audit.findings().query("worse")["group"].tolist()
    assert (str(opened), opened.is_stale) == (str(audit), False)
    assert fof.rerun_audit(everything, task).disparity(SOUTH) == gap
    assert set(audit.view(SOUTH, missed=True).values("site")) == {"south"}
    assert [result.verdict for result in fof.check(audit, policy, baseline=opened)] == ["fail", "pass"]
    comparison, subset = fof.compare(audit, opened), audit.subset(south_of(fo, everything))
    for metric in audit.metrics:
        assert comparison.change(SOUTH, metric=metric).value == comparison.gap_change(SOUTH, metric=metric).value == 0
        assert subset.estimate(metric=metric).value == pytest.approx(audit.estimate(SOUTH, metric=metric).value)
        assert len(audit.by_group("site", metric=metric)) == 2
        assert not audit.coverage(metric=metric)["more_needed"].isna().any()
    assert audit.exhibits("site")[0].table.shape == (2, 1 + len(audit.metrics))
    written = json.loads(fof.write_report(audit, tmp_path / "report.json", policy=policy, baseline=opened).read_text())
    assert written["models"][0]["groups"]["site"][1]["gap"] == gap.value
    assert "<svg" in fof.write_report(audit, tmp_path / "report.html", faces=True).read_text(encoding="utf-8")


def test_binary_scores_equal_scikit_learns(fo, everything, folder):
    audit, south = evaluate(everything, folder, "binary", threshold=0.6), south_of(fo, everything)
    truth, score = np.array(south.values("smiling.label")) == "yes", np.array(south.values("smile_score"))

    assert audit.estimate(SOUTH, metric="f1").value == pytest.approx(sk.f1_score(truth, score >= 0.6))
    assert audit.estimate(SOUTH, metric="auc").value == pytest.approx(sk.roc_auc_score(truth, score))


def test_label_sets_equal_scikit_learns(fo, everything, folder):
    report, south = evaluate(everything, folder, "multilabel").class_report(SOUTH), south_of(fo, everything)
    truth = [[item in own for item in workflows.ITEMS] for own in south.values("wearing.classifications.label")]
    given = np.array(south.values("wearing_pred.classifications.confidence")) >= 0.5

    assert report.classes["f1"].tolist() == pytest.approx(sk.f1_score(truth, given, average=None))
    assert report.overall["exact_match"] == pytest.approx(sk.accuracy_score(truth, given))


def test_errors_equal_scikit_learns_and_missed_follows_the_tolerance(fo, everything, folder):
    audit = evaluate(everything, folder, "regression", tolerance=5)
    truth, given = np.array(south_of(fo, everything).values(["age.value", "age_pred.value"]))

    assert [audit.estimate(SOUTH, metric=name).value for name in ("mae", "mse", "error")] == pytest.approx(
        [sk.mean_absolute_error(truth, given), sk.mean_squared_error(truth, given), np.mean(given - truth)]
    )
    assert len(audit.view(SOUTH, missed=True)) == (np.abs(given - truth) > 5).sum()


def test_a_number_on_each_person_is_a_regression_on_patches(dataset):
    dataset.set_values("ground_truth.detections.age", [[20, 30, 40], [50, 60], [70], []], dynamic=True)
    dataset.set_values("ground_truth.detections.guess", [[21.5, 30.0, 37.0], [50.0, 64.0], [70.5], []], dynamic=True)

    audit = fof.evaluate(dataset, "guess", task="regression", truth="age")

    assert audit.by_group("hair")["value"].tolist() == [(1.5 + 3 + 4 + 0.5) / 4, 0]


def test_precision_by_a_persons_attribute_is_refused_with_the_reason(everything, folder):
    audit = evaluate(everything, folder, "detection", attributes=["site", "hair"])

    assert audit.recall({"hair": "curly"}).n > 0
    for metric in ("precision", "f1", "ap"):
        with pytest.raises(fof.FairnessError, match="false positive belongs to no person"):
            audit.by_group("hair", metric=metric)


def test_an_open_vocabulary_prediction_must_name_one_of_the_persons_classes(fo):
    def box(left, label, **more):
        return fo.Detection(label=label, bounding_box=[left, 0, 0.2, 0.5], **more)

    people = [box(0, "guard"), box(0.3, "guard", class2="dancer"), box(0.6, "tennis_player"), box(0.8, "singer")]
    given = [box(0, "singer"), box(0.3, "dancer"), box(0.6, "Tennis player"), box(0.8, "person")]
    for own in given:
        own.confidence = 0.9
    dataset = fo.Dataset()
    dataset.add_sample(
        fo.Sample("a.jpg", ground_truth=fo.Detections(detections=people), pred=fo.Detections(detections=given))
    )

    assert fof.evaluate(dataset, "pred", task="open_vocabulary").to_pandas()["mar"].tolist() == [0, 1, 1, 0]


def test_a_workflow_gets_further_fields_and_its_own_metrics_and_plots(fo, everything):
    def error(truth, prediction, smile_score):
        return {"error": abs(prediction.value - truth.value), "upstream": smile_score}

    workflow = fof.Workflow(
        error,
        lower_is_better=["error"],
        group_metrics={"median": lambda rows: rows["error"].median()},
        group_plots={"sorted": lambda rows: pd.DataFrame({"rank": range(len(rows)), "error": sorted(rows["error"])})},
        suite_metrics={"range": lambda cases: np.ptp(cases["median"])},
        suite_plots={"medians": lambda cases: cases[["case", "median"]]},
    )
    fof.evaluate(everything, "age_pred", gt_field="age", task=workflow, key="own", attributes=["site"])

    audit = fof.load_audit(everything, "own")
    shown = {exhibit.title: exhibit for exhibit in audit.exhibits("site")}
    sizes = pd.Series(np.abs(np.subtract(*everything.values(["age.value", "age_pred.value"]))))
    medians = sizes.groupby(everything.values("site")).median()
    assert audit.estimate(metric="upstream").value == pytest.approx(everything.mean("smile_score"))
    assert shown["median"].table["value"].tolist() == pytest.approx(medians.tolist())
    assert shown["Across the cases"].table["range"][0] == pytest.approx(np.ptp(medians))
    assert (shown["sorted"].chart.kind, shown["medians"].chart.kind) == ("lines", "bars")


def test_a_workflow_runs_on_any_media(fo):
    dataset = fo.Dataset()
    dataset.add_samples([fo.Sample(f"{i}.wav", said="a b", heard="a b" if i else "a", accent="x") for i in range(4)])

    assert fof.evaluate(dataset, "heard", gt_field="said", task=overlap).estimate().value == 0.75


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda truth, prediction: 1 / 0, r"000_0\.png: <lambda> raised ZeroDivisionError"),
        (lambda truth, prediction: {"a": "text"}, "finite numbers"),
        (lambda truth, prediction, nope: {}, "no field for <lambda> named 'nope'"),
    ],
)
def test_a_faulty_workflow_is_told_where(everything, function, message):
    with pytest.raises(fof.FairnessError, match=message):
        fof.evaluate(everything, "generated", gt_field="caption", task=function)


def test_a_suite_of_groups_and_views_runs_on_several_models(fo, everything, folder):
    dataset = everything.clone()
    dataset.save_view("first", dataset.limit(20))
    dataset.save_view("tiny", dataset.limit(2))
    fof.save_suite(dataset, "release", {"south": SOUTH, "north": {"site": "north"}, "first": "first", "tiny": "tiny"})
    loose, strict = (evaluate(dataset, folder, "open_vocabulary", f"at {t}", min_confidence=t) for t in (0, 0.7))

    found = fof.run_suite(dataset.name, "release", ["at 0", strict])

    table, worst = found.to_pandas(), found.summary.set_index("model").loc["at 0"]
    assert table.loc["south"].tolist() == [loose.recall(SOUTH).value, strict.recall(SOUTH).value]
    assert table.loc["first", "at 0"] == loose.subset(dataset.limit(20)).recall().value
    assert (worst["worst_case"], worst["too_small"]) == ("south", ["tiny"])
    assert worst["spread"] == pytest.approx(np.ptp(table["at 0"][:3]))
    assert "(worst case)" in str(found)
    assert list(fof.list_suites(dataset.clone())) == ["release"]
    fof.delete_suite(dataset, "release")
    assert fof.list_suites(dataset) == {}


@pytest.mark.parametrize(
    "stored", json.loads((Path(__file__).parent / "format_2.json").read_text()), ids=lambda s: s["task"]
)
def test_audits_stored_in_format_2_open(dataset, stored):
    """`format_2.json` holds runs of a small synthetic dataset, as version 0.2 stored them. Never regenerate it."""
    dataset.register_run("fairness_old", dataset.init_run(**stored["config"]))
    dataset.save_run_results("fairness_old", dataset.init_run_results("fairness_old", **stored["results"]))

    audit = fof.load_audit(dataset, stored["task"], check_stale=False)

    assert {name: audit.estimate(SOUTH, metric=name).value for name in audit.metrics} == pytest.approx(stored["south"])


def test_the_interval_of_mse_is_flagged_under_200_rows(everything, folder):
    with pytest.warns(fof.FairnessWarning, match="interval of MSE can be too narrow"):
        evaluate(everything, folder, "regression").by_group("site", metric="mse")


def test_a_suite_stored_in_format_1_opens_and_runs_through_operators(fo, dataset):
    import fiftyone.operators as foo

    stored = {"format_version": 1, "suite": "old", "sequence": 1, "cases": '{"curly": {"hair": "curly"}}'}
    dataset.register_run("fairness_suite_old", dataset.init_run(method="fiftyone_fairness_suite", **stored))

    found = foo.get_operator("@community/fairness/run_suite")(dataset, "old", ["pred"]).result
    foo.get_operator("@community/fairness/save_suite")(dataset, "new", {"all": {}})
    foo.get_operator("@community/fairness/delete_suite")(dataset, "old")

    assert found["table"][0]["value"] == pytest.approx(0.35)
    assert fof.list_suites(dataset) == {"new": {"all": {}}}
