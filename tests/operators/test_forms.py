"""What all forms keep to."""

import pytest

import fiftyone_fairness as fof
from support.app_forms import PREFIX, form, plain, send, shown


def can_be_sent(operator, dataset, **params):
    return not any(field.invalid for field in form(operator, dataset, **params).values())


def chosen(path):
    return {"absolute_path": str(path)}


def test_a_report_replaces_a_file_only_with_a_tick(fo, dataset, tmp_path):
    fof.evaluate(dataset, "pred")
    labels = tmp_path / "labels.csv"
    labels.write_text("my labels")

    assert can_be_sent("write_report", dataset, audit="pred", path=str(tmp_path / "new.csv"))
    with pytest.raises(AssertionError, match=r"labels\.csv exists"):
        send("write_report", dataset, audit="pred", path=str(labels))
    send("write_report", dataset, audit="pred", path=str(labels), _replace=True)
    assert labels.read_text() != "my labels"

    labels.write_text("my labels")
    fo.operators.get_operator(PREFIX + "write_report")(dataset, "pred", labels)
    assert labels.read_text() != "my labels"


def test_an_import_replaces_another_models_results_only_with_a_tick(dataset, scene):
    source = chosen(scene.detection_table())
    send("import_predictions", dataset, source=source, label_field="second", model="DETR")

    with pytest.raises(AssertionError, match="second holds the predictions of DETR"):
        send("import_predictions", dataset, source=source, label_field="second", model="YOLO")
    send("import_predictions", dataset, source=source, label_field="second", model="YOLO", _replace=True)

    dataset.reload()
    assert dataset.get_field("second").description == "Predictions of YOLO"


def test_a_further_part_of_a_models_predictions_keeps_the_earlier_part(dataset, scene):
    for person in (1, 2):
        part = chosen(scene.table([["person_id", "prediction"], [person, "guard"]], f"part{person}.csv"))
        send("import_predictions", dataset, source=part, label_field="job", model="CLIP", _replace=person == 2)

    assert dataset.count("ground_truth.detections.job") == 2
    assert not can_be_sent("import_predictions", dataset, label_field="job")


def test_an_audit_or_a_suite_is_replaced_only_with_a_tick(dataset):
    fof.evaluate(dataset, "pred")
    fof.save_suite(dataset, "release", {"everyone": {}})

    assert can_be_sent("evaluate", dataset, pred_field="pred", key="another")
    assert not can_be_sent("evaluate", dataset, pred_field="pred")
    assert can_be_sent("evaluate", dataset, pred_field="pred", _replace=True)
    assert not can_be_sent("save_suite", dataset, name="release")
    assert can_be_sent("save_suite", dataset, name="release", _replace=True)


def test_a_tick_that_more_options_hides_does_not_apply(dataset, scene):
    fof.add_attributes(dataset, scene.table([["person_id", "team"], [1, "red"]], "old.csv"), on="person_id")
    table = chosen(scene.table([["person_id", "team"], [1, "blue"]], "new.csv"))

    with pytest.raises(fof.FairnessError, match="already has"):
        send("add_attributes", dataset, table=table, on="person_id", overwrite=True, _more=False)
    send("add_attributes", dataset, table=table, on="person_id", overwrite=True, _more=True)

    assert dataset.distinct("ground_truth.detections.team") == ["blue"]


def test_every_choice_of_every_form_is_labelled_with_text(dataset, scene):
    """The App crashes on opening a dropdown with any other label."""
    from fiftyone_fairness.operators import OPERATORS

    fof.evaluate(dataset, "pred")
    fof.evaluate(dataset, "pred", key="strict", min_confidence=0.6)
    fof.save_suite(dataset, "release", {"everyone": {}})
    table = chosen(scene.table())
    filled = {"_more": True, "pred_field": "pred", "baseline": "pred", "table": table, "labels": table}

    labels = {}
    for operator in OPERATORS:
        for name, field in form(operator.NAME, dataset, **filled).items():
            labels[operator.NAME, name] = [choice.label for choice in getattr(field.view, "choices", ())]

    assert labels["check", "baseline"] == labels["write_report", "baseline"] == ["pred", "strict"]
    assert [place for place, texts in labels.items() if not all(isinstance(text, str) for text in texts)] == []


def test_more_options_says_how_to_turn_schedule_on_while_it_is_off(fo, dataset, monkeypatch):
    monkeypatch.setattr(fo.config, "allow_legacy_orchestrators", False)
    assert "ORCHESTRATORS" in form("apply_detector", dataset, _more=True)["_schedule"].view.description

    monkeypatch.setattr(fo.config, "allow_legacy_orchestrators", True)
    assert "_schedule" not in form("apply_detector", dataset, _more=True)


def test_evaluate_offers_annotations_only_on_request(fo, dataset):
    dataset.clone_sample_field("ground_truth", "second_annotator")
    dataset.add_sample_field("ground_truth.detections.weight", fo.FloatField)
    dataset.set_values("foreign", dataset.values("pred"))

    assert form("evaluate", dataset)["pred_field"].type.values == ["pred", "foreign"]
    assert {"second_annotator", "weight"} < set(form("evaluate", dataset, _any_field=True)["pred_field"].type.values)


def test_evaluate_offers_no_measurement_as_the_prediction_of_a_number(fo, dataset):
    for field in ("age", "height", "age_pred"):
        dataset.set_values(field, [20.5, 30.5, 40.5, 50.5])

    assert form("evaluate", dataset, gt_field="age")["pred_field"].type.values == ["age_pred"]
    assert "height" in form("evaluate", dataset, gt_field="age", _any_field=True)["pred_field"].type.values


def test_an_error_names_the_forms_field_and_leads_back_to_what_was_typed(dataset, scene):
    table = chosen(scene.table([["person_id", "hair"], [1, "red"]], "hair.csv"))

    output = shown("add_attributes", dataset, table=table, on="person_id")

    message = plain(output["error"].view.description)
    assert "Tick \u201cReplace attributes of the same names\u201d (under More options), or rename" in message
    typed = output["_return"].view.to_json()["typed"]
    assert (typed["table"], typed["on"]) == (table, "person_id")
    assert plain(form("add_attributes", dataset, **typed)["_stopped"].view.description) == message


def test_a_preview_that_fails_names_the_forms_field(dataset, scene):
    table = chosen(scene.table([["what", "age"], ["x", 30], ["y", 40]], "nameless.csv"))
    filled = {"images": chosen(scene.images), "labels": table}

    blocked = form("load_table", dataset, **filled)["_blocked"]

    assert "Fill in \u201cImage file column\u201d (under More options) with the one" in blocked.error_message
    assert plain(blocked.view.description) == blocked.error_message
    assert "More options" not in form("load_table", dataset, **filled, _more=True)["_blocked"].error_message


def test_a_result_is_in_the_panels_units_and_not_a_block_of_code(dataset):
    readout = plain(shown("evaluate", dataset, pred_field="pred")["readout"].default)

    assert "**No group could be tested**" in readout
    assert "| mAR, % | 50.0 (2.7 to 97.3) | 6, too few to judge |" in readout
    assert "```" not in readout


def test_an_audit_is_not_its_own_baseline(dataset):
    fof.evaluate(dataset, "pred")
    fof.evaluate(dataset, "pred", key="strict", min_confidence=0.6)

    for operator in ("check", "write_report"):
        assert form(operator, dataset, audit="pred")["baseline"].type.values == ["strict"]
        assert not can_be_sent(operator, dataset, audit="pred", baseline="pred")
        assert form(operator, dataset)["model"].view.label == "Weights file"


def test_an_edit_of_a_suite_keeps_cases_that_the_form_could_not_make(dataset):
    fof.evaluate(dataset, "pred")
    cases = {"either": {"hair": ["curly", "wavy"]}, "all": {}}
    fof.save_suite(dataset, "release", cases)
    editing = {"name": "release", "_edits": "release"}

    send("save_suite", dataset, **editing, _kept=["either", "all"], _groups=["hair = wavy"])
    assert fof.list_suites(dataset)["release"] == {**cases, "hair = wavy": {"hair": "wavy"}}

    with pytest.raises(AssertionError, match="will lose 2 cases: all, hair = wavy"):
        send("save_suite", dataset, **editing, _kept=["either"])
    send("save_suite", dataset, **editing, _kept=["either"], _replace=True)
    assert fof.list_suites(dataset)["release"] == {"either": cases["either"]}


def test_a_renamed_view_fails_only_its_own_case(dataset):
    audit = fof.evaluate(dataset, "pred")
    dataset.save_view("park", dataset.limit(1))
    fof.save_suite(dataset, "release", {"outdoors": "park", "curly": {"hair": "curly"}})
    fof.save_suite(dataset, "only", {"outdoors": "park"})
    dataset.update_saved_view_info("park", {"name": "garden"})

    with pytest.warns(fof.FairnessWarning, match="'outdoors' is not scored, and may be the worst"):
        result, nothing = (fof.run_suite(dataset, name, [audit]) for name in ("release", "only"))

    assert result.table["value"].tolist() == pytest.approx([float("nan"), 0.35], nan_ok=True)
    assert (list(result.unscored), result.summary["too_small"][0]) == (["outdoors"], ["curly"])
    assert "not scored" in str(nothing).splitlines()[2]
    assert (
        "| outdoors | not scored |" in shown("run_suite", dataset, name="release", models=["pred"])["readout"].default
    )
