import json
from pathlib import Path

import pytest
import yaml

import fiftyone_fairness as fof
from support.app_forms import PREFIX, form
from support.scene import RECALL, recalls


@pytest.fixture
def foo(fo):
    import fiftyone.operators

    return fiftyone.operators


def test_every_name_in_the_manifest_registers(foo):
    manifest = yaml.safe_load((Path(fof.__file__).parent / "fiftyone.yml").read_text())

    assert all(foo.operator_exists(PREFIX + name) for name in manifest["operators"] + manifest["panels"])
    of_methods = {"export", "show_plan", "export_plan", "audit_plan", "extend_plan"}
    assert set(manifest["operators"]) - set(fof.__all__) == of_methods
    assert manifest["version"] == fof.__version__


def test_the_main_job_runs_through_operators_and_returns_json(fo, foo, scene, name):
    def operator(operator_name):
        return foo.get_operator(PREFIX + operator_name)

    loaded = operator("load_table")(scene.images, scene.table(), name=name).result
    dataset = fo.load_dataset(loaded["dataset"])
    operator("add_attributes")(
        dataset, scene.table([["person_id", "age"], [1, 30]], "ages.csv"), on="person_id", bins={"age": [18]}
    )
    imported = operator("import_predictions")(
        dataset, scene.yolo(), label_field="pred", categories={"0": "person", "1": "dog"}
    ).result
    whole = operator("evaluate")(dataset, "pred").result
    part = operator("evaluate")(dataset.limit(1), "pred", key="part", min_confidence=0.5).result
    params = {"baseline": "pred", "candidate": "part"}
    compared = foo.execute_operator(PREFIX + "compare", {"dataset": dataset}, params=params).result
    operator("rename_audit")(dataset, "part", "park")
    operator("rerun_audit")(dataset, "park")
    operator("delete_audit")(dataset, "park")

    assert (imported["predictions"], whole["overall"]["value"], part["overall"]["n"], compared["n"]) == (6, 0.5, 3, 3)
    differing_thresholds, differing_people = compared["notes"]
    assert "differ in threshold" in differing_thresholds
    assert "the 3 that they share" in differing_people
    assert json.loads(json.dumps([whole, compared], allow_nan=False)) == [whole, compared]
    assert (fof.list_audits(dataset), recalls(fof.load_audit(dataset, "pred"))) == (["pred"], RECALL)


def test_a_python_caller_gets_the_functions_own_error(foo, dataset):
    for options, message in (
        ({"pred_field": "perd"}, "Did you mean 'pred'"),
        ({"pred_field": "pred", "mask": True}, "no argument 'mask'"),
    ):
        with pytest.raises(Exception, match=message):
            foo.get_operator(PREFIX + "evaluate")(dataset, **options)


def test_a_delegated_run_waits_its_turn_and_reports_progress(foo, dataset):
    from fiftyone.operators.delegated import DelegatedOperationService

    queued = foo.get_operator(PREFIX + "evaluate")(dataset, "pred", delegate=True).result
    assert fof.list_audits(dataset) == []

    DelegatedOperationService().execute_queued_operations(dataset_name=dataset.name)

    done = DelegatedOperationService().get(queued["id"])
    assert (done.run_state, done.status.progress, done.result.result["key"]) == ("completed", 1, "pred")
    assert recalls(fof.load_audit(dataset, "pred")) == RECALL


def test_forms_offer_only_valid_choices(foo, demo):
    evaluate = form("evaluate", demo, pred_field="detector")

    assert evaluate["gt_field"].type.values[0] == "ground_truth"
    assert not {"coco_masks", "detector"} & set(evaluate["gt_field"].type.values)
    assert evaluate["pred_field"].type.values == ["detector", "retrained_detector", "classifier"]
    assert "use_masks" not in evaluate
    assert not {"person_id", "classifier", "coco_id"} & {choice.value for choice in evaluate["attributes"].view.choices}
    assert form("compare", demo, baseline="detector")["candidate"].type.values == ["retrained_detector"]


def test_a_form_with_nothing_to_choose_cannot_be_sent(foo, scene, name):
    dataset = fof.load_coco(scene.images, scene.coco(), name=name)

    for operator in ("evaluate", "compare", "delete_audit", "apply_clip"):
        assert form(operator, dataset)["_blocked"].invalid


def test_each_operator_declares_the_worst_that_it_can_do(foo):
    from fiftyone_fairness.operators import OPERATORS

    by_risk = {}
    for operator in OPERATORS:
        declared = foo.get_operator(PREFIX + operator.NAME).config.to_json()["risk_level"]
        by_risk.setdefault(declared, set()).add(operator.NAME)

    loaders = {"load_facet", "load_coco", "load_table", "load_pairs", "import_dataset"}
    models = {"apply_detector", "apply_classifier", "apply_clip", "apply_segmenter"}
    models |= {"discover", "apply_slice", "similar"}
    of_plans = {"export_plan", "extend_plan"}
    assert by_risk["low"] == {"compare", "choose_threshold", "show_plan"}
    assert by_risk["medium"] == {"rename_audit", "run_suite", *of_plans, "export"}
    assert by_risk["dangerous"] == {*loaders, *models, "check", "write_report"}
