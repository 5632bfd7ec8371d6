import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main
from support import app_forms

CURLY = {"hair": "curly"}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    curly = rng.random(4000) < 0.25
    found = rng.random(4000) > np.where(curly, 0.14, 0.03)
    later = np.where(rng.random(4000) < 0.5, True, found)
    columns = {"found": found.astype(int), "later": later.astype(int), "hair": np.where(curly, "curly", "wavy")}
    return pd.DataFrame({"id": [f"p{row}" for row in range(4000)], **columns}).set_index("id", drop=False)


def audit_of(people, score="found", attributes=()):
    return fof.evaluate_table(people.reset_index(drop=True), score=score, id="id", attributes=attributes)


@pytest.fixture(scope="module")
def audit(people):
    return audit_of(people)


def answers(people, ids):
    return people.loc[ids, ["id", "hair"]].reset_index(drop=True)


def weighted_recall(people, ids, value):
    """Each labelled person stands for an equal share of those with their outcome."""
    labelled = people.loc[ids]
    weights = labelled["found"].map(people["found"].value_counts() / labelled["found"].value_counts())
    return np.average(labelled["found"], weights=weights * (labelled["hair"] == value))


def test_a_plan_draws_about_half_misses_in_shuffled_order(people, audit):
    plan = fof.plan_labels(audit, 300)
    found = people.loc[plan.ids, "found"].to_numpy()

    assert len(set(plan.ids)) == 300
    assert 0.45 < found.mean() < 0.6
    assert abs(found[:150].mean() - found[150:].mean()) < 0.15
    assert plan.ids == fof.plan_labels(audit, 300).ids != fof.plan_labels(audit, 300, seed=1).ids


@pytest.mark.parametrize("n_answered", [300, 120])
def test_answers_in_whole_or_in_part_are_weighted_back(people, audit, n_answered):
    plan = fof.plan_labels(audit, 300)
    ids = plan.ids[:n_answered]
    weighted = plan.audit(answers(people, ids))

    assert weighted.recall().value == pytest.approx(people["found"].mean())
    assert weighted.recall(CURLY).value == pytest.approx(weighted_recall(people, ids, "curly"))
    assert (len(weighted), weighted.left_out) == (n_answered, {"not labelled under the plan": 4000 - n_answered})
    assert weighted.findings().iloc[0]["group"] == CURLY


def test_cannot_tell_is_an_answer_and_an_empty_cell_is_none(people, audit):
    plan = fof.plan_labels(audit, 300)
    sheet = answers(people, plan.ids)
    sheet.loc[:9, "hair"] = "Cannot tell"
    sheet.loc[10:14, "hair"] = ""

    groups = plan.add_answers(sheet).audit().by_group("hair").set_index("hair")["n"]
    assert plan.unanswered == plan.ids[10:15]
    assert (groups["unknown"], groups.sum()) == (10, 295)


def test_a_second_round_keeps_the_first_and_everyone_gives_the_plain_audit(people, audit):
    plan = fof.plan_labels(audit, 300)
    first = plan.ids
    plan.add_answers(answers(people, first)).extend(3700)

    assert (plan.ids[:300], len(plan.unanswered)) == (first, 3700)
    whole = plan.audit(answers(people, plan.unanswered))
    assert whole.disparity(CURLY) == audit_of(people, attributes=["hair"]).disparity(CURLY)


def test_an_attribute_that_a_round_lacks_is_weighted_by_those_who_have_it(people, audit):
    plan = fof.plan_labels(audit, 300)
    first = plan.ids
    plan.add_answers(answers(people, first)).extend(900)
    plan.add_answers(pd.DataFrame({"id": plan.ids, "hat": "no"}))

    with pytest.warns(fof.FairnessWarning, match="900 people have an answer for only some"):
        assert plan.audit().recall(CURLY).value == pytest.approx(weighted_recall(people, first, "curly"))
    assert len(plan.audit(attributes=["hat"])) == 1200


def test_a_plan_serves_the_next_model_but_two_plans_are_not_compared(people, audit, tmp_path):
    plan = fof.plan_labels(audit, 300)
    weighted = plan.add_answers(answers(people, plan.ids)).audit()
    candidate = audit_of(people, "later")

    reopened = fof.open_plan(plan.save(tmp_path / "plan.json"), candidate).audit()
    change = reopened.recall(CURLY).value - weighted.recall(CURLY).value
    assert fof.compare(weighted, candidate).change(CURLY).value == pytest.approx(change)

    other = fof.plan_labels(audit, 300, seed=1)
    with pytest.raises(fof.FairnessError, match="different label plans"):
        fof.compare(weighted, other.audit(answers(people, other.ids)))


def test_answers_that_would_bias_the_figures_are_refused_or_not_used(people, audit):
    plan = fof.plan_labels(audit, 300)
    missed = [row_id for row_id in plan.ids if not people.loc[row_id, "found"]]
    with pytest.raises(fof.FairnessError, match="No answer yet stands for"):
        plan.audit(answers(people, missed))
    with pytest.raises(fof.FairnessError, match="nobody with the id 'q1'"):
        plan.audit(pd.DataFrame({"id": ["q1"], "hair": ["wavy"]}))
    with pytest.warns(fof.FairnessWarning, match="did not ask for 3,700 rows"):
        assert len(plan.audit(answers(people, people["id"]))) == 300


@pytest.mark.parametrize("budget", [0, 3, 2.5, True, "many", None])
def test_a_budget_must_be_a_large_enough_whole_number(audit, budget):
    with pytest.raises(fof.FairnessError, match="budget is"):
        fof.plan_labels(audit, budget)


@pytest.mark.parametrize("part", ["ids", "strata", "names", "rounds", "seed", "answers"])
def test_a_damaged_plan_file_is_refused(audit, tmp_path, part):
    file = fof.plan_labels(audit, 20).save(tmp_path / "plan.json")
    file.write_text(json.dumps({**json.loads(file.read_text()), part: [-1]}))
    with pytest.raises(fof.FairnessError, match=f"damaged in its part '{part}'"):
        fof.open_plan(file, audit)


def test_coverage_and_the_report_offer_a_plan(people, audit, tmp_path):
    assert "plan_labels" in audit.coverage()["reason"].item()
    assert "Margin with a plan" in fof.write_report(audit, tmp_path / "card.md").read_text()

    few_known = people.assign(hair=people["hair"].where(np.arange(4000) < 30))
    assert audit_of(few_known, attributes=["hair"]).coverage()["reason"].str.contains("unknown for 3,970").all()


def test_a_stored_plan_goes_from_a_sheet_to_a_stored_weighted_audit(dataset, tmp_path, capsys):
    fof.evaluate(dataset, "pred", attributes=[])
    where = ["--dataset", dataset.name, "--audit", "pred"]
    sheet = tmp_path / "to_label.xlsx"
    assert main(["plan", "new", *where, "--budget", "4"]) == 0
    assert main(["plan", "export", str(sheet), *where, "--attributes", "=hat"]) == 0

    book = openpyxl.load_workbook(sheet)
    assert (len(book.active._images), book.active["C1"].data_type) == (4, "s")
    for row, answer in enumerate(["yes", "no", "no", "cannot tell"], start=2):
        book.active.cell(row, 3, answer)
    book.save(sheet)
    assert main(["plan", "audit", str(sheet), *where]) == 0, capsys.readouterr().err

    weighted = fof.load_audit(dataset, "pred_labelled")
    assert weighted.to_pandas()["weight"].sum() == 6
    assert weighted.estimate(metric="fppi") == fof.load_audit(dataset, "pred").estimate(metric="fppi")
    assert "A label plan chose" in fof.write_report(weighted, tmp_path / "card.md").read_text()
    with pytest.raises(fof.FairnessError, match="holds answers"):
        fof.plan_labels(fof.load_audit(dataset, "pred"), 5)
    with pytest.raises(fof.FairnessError, match="not from a label plan"):
        fof.load_plan(dataset, "pred").audit(key="pred")

    fof.rename_audit(dataset, "pred", "first")
    assert fof.load_plan(dataset, "first").unanswered == []


def test_the_view_hides_the_outcome_and_its_labels_are_the_answers(dataset):
    dataset.evaluate_detections("pred", gt_field="ground_truth", eval_key="stock")
    plan = fof.plan_labels(fof.evaluate(dataset, "pred", attributes=[]), 5)

    view = plan.view()
    assert view.values("id") == plan.ids
    for shown in (view, plan.view(patches=False)):
        stored = json.dumps([sample.to_dict() for sample in shown], default=str)
        assert "stock" not in stored and '"pred"' not in stored

    view.set_values("ground_truth.hat", ["yes", "no", "cannot tell", "no", None])
    assert plan.add_answers(attributes=["hat"]).answers["hat"].tolist() == ["yes", "no", "cannot tell", "no", None]
    assert plan.view(unanswered=True).values("id") == plan.ids[4:]
    assert set(dataset.values("ground_truth.detections.stock", unwind=True)) == {"tp", "fn"}


def test_each_step_is_an_operator(dataset, tmp_path):
    import fiftyone.operators as foo

    def run(name, *arguments, **options):
        return foo.get_operator(f"@community/fairness/{name}")(dataset, "pred", *arguments, **options).result

    fof.evaluate(dataset, "pred", attributes=[])
    assert run("plan_labels", 4)["rounds"] == [4]
    assert run("extend_plan", 2)["rounds"] == [4, 2]
    run("export_plan", tmp_path / "sheet.csv", ["hair"])
    assert len(list((tmp_path / "sheet_crops").iterdir())) == 6
    assert run("audit_plan", attributes=["hair"])["key"] == "pred_labelled"
    assert run("show_plan")["n_answered"] == 6
    run("delete_plan")
    with pytest.raises(fof.FairnessError, match="has no label plan"):
        fof.load_plan(dataset, "pred")


def test_the_form_asks_before_it_replaces_answers_and_a_refusal_changes_none(dataset, scene):
    plan = fof.plan_labels(fof.evaluate(dataset, "pred", attributes=[]), 6)
    sheet = scene.table([["id", "hat"], *([person, "no"] for person in plan.ids)], "answers.csv")
    assert "_replaces" not in app_forms.form("audit_plan", dataset, key="pred")
    plan.add_answers(pd.DataFrame({"id": plan.ids, "hat": "yes"}))

    refused = app_forms.shown("audit_plan", dataset, key="pred", path={"absolute_path": str(sheet)}, new_key="pred")

    assert "Choose another" in str([field.view.to_json() for field in refused.values()])
    assert set(fof.load_plan(dataset, "pred").answers["hat"]) == {"yes"}
    assert app_forms.form("audit_plan", dataset, key="pred")["_replaces"].invalid
