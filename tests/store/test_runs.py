import json
import warnings
from pathlib import Path

import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.analysis.stored import codec
from support.scene import RECALL, recalls


def test_an_audit_reopens_whole_even_without_its_predictions(dataset):
    audit = fof.evaluate(dataset, "pred", key="yolo-v8 (new)")
    clone = dataset.clone()
    clone.delete_sample_field("pred")

    with pytest.warns(fof.FairnessWarning, match="stale"):
        again = fof.load_audit(clone, "yolo-v8 (new)")

    pd.testing.assert_frame_equal(again.to_pandas(), audit.to_pandas())
    assert (again.info, again.disparity({"hair": "wavy"})) == (audit.info, audit.disparity({"hair": "wavy"}))


def test_audits_are_replaced_renamed_and_deleted(dataset):
    fof.evaluate(dataset, "pred", min_confidence=0.99)
    fof.evaluate(dataset, "pred")
    fof.evaluate(dataset, "pred", key="other")

    with pytest.raises(fof.FairnessError, match="exists"):
        fof.rename_audit(dataset, "pred", "other")
    fof.rename_audit(dataset, "pred", "v1.0")
    fof.delete_audit(dataset, "other")

    assert (fof.list_audits(dataset), len(dataset.list_runs())) == (["v1.0"], 1)
    assert recalls(fof.load_audit(dataset.name, "v1.0")) == RECALL
    with pytest.raises(fof.FairnessError, match=r"Choose from: v1\.0"):
        fof.load_audit(dataset, "pred")


@pytest.mark.parametrize("step", ["save_run_results", "update_run_config"])
def test_a_save_that_fails_midway_leaves_the_old_audit(fo, dataset, monkeypatch, step):
    fof.evaluate(dataset, "pred")
    monkeypatch.setattr(fo.Dataset, step, lambda *_, **__: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        fof.evaluate(dataset, "pred", min_confidence=0.99)

    assert recalls(fof.load_audit(dataset, "pred")) == RECALL


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        (lambda s: setattr(s.pred.detections[0], "confidence", 0.11), True),
        (lambda s: setattr(s.ground_truth.detections[0], "hair", "bald"), True),
        (lambda s: setattr(s.ground_truth.detections[0], "bounding_box", [0, 0, 0.1, 0.1]), True),
        (lambda s: s.ground_truth.detections.pop(), True),
        (lambda s: s.tags.append("seen"), False),
        (lambda s: setattr(s.ground_truth.detections[0], "clip", "nurse"), False),
    ],
)
def test_an_audit_is_stale_only_when_its_own_inputs_change(dataset, change, stale):
    audit, sample = fof.evaluate(dataset, "pred"), dataset.first()
    change(sample)
    sample.save()

    with warnings.catch_warnings(record=True, action="always", category=fof.FairnessWarning) as caught:
        fof.load_audit(dataset, "pred")

    assert audit.is_stale == stale == any("stale" in str(warning.message) for warning in caught)


def test_a_rerun_keeps_the_view_and_the_settings(dataset):
    fof.evaluate(dataset.limit(1), "pred", key="park", min_confidence=0.5)
    dataset.set_values("pred.detections.confidence", [[0.1, 0.8, 0.1]], skip_none=True)

    audit = fof.rerun_audit(dataset, "park")

    assert (audit.recall().value, len(audit), audit.is_stale) == (pytest.approx(1 / 3), 3, False)


def test_an_audit_stored_in_format_1_opens(fo, dataset):
    """`format_1.json` is a run of the synthetic test scene, as the first release stored it. Never regenerate it."""
    stored = json.loads((Path(__file__).parent / "format_1.json").read_text())
    dataset.register_run("fairness_old", dataset.init_run(**stored["config"]))
    dataset.save_run_results("fairness_old", dataset.init_run_results("fairness_old", **stored["results"]))

    audit = fof.load_audit(dataset, "pred")

    assert recalls(audit) == RECALL
    assert audit.why_missed()["lost"].sum() == pytest.approx(0.5)
    assert "6 people" in str(audit)


def test_an_audit_from_a_newer_release_says_to_upgrade(dataset, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(codec, "FORMAT_VERSION", 99)
        fof.evaluate(dataset, "pred")

    with pytest.raises(fof.FairnessError, match="Upgrade"):
        fof.load_audit(dataset, "pred")
