"""Wrong passes and untrue sentences where weights, plans, files, meters and slices meet. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main
from support import looks


def audit_of(found, *, attributes=None, **options):
    columns = {"id": [f"p{row}" for row in range(len(found))], "found": found, **(attributes or {})}
    if "weights" in options:
        columns["weight"], options["weights"] = options["weights"], "weight"
    return fof.evaluate_table(
        pd.DataFrame(columns), score="found", attributes=list(attributes or ()), **{"id": "id", **options}
    )


def answered(plan, hair):
    return plan.add_answers(pd.DataFrame({"id": plan.ids, "hair": [hair[int(name[1:])] for name in plan.ids]}))


def test_heavy_rows_that_all_succeed_by_luck_give_no_confident_pass():
    """The 50 heavy rows stand for 95% of everyone. If 2% of those fail, none of the 50 does in a third of samples."""
    found = np.r_[np.ones(50), np.arange(950) % 5 > 0]
    audit = audit_of(found, attributes={"site": "one"}, weights=np.r_[[190.0] * 50, [500 / 950] * 950])

    assert audit.estimate().low < 0.971
    assert fof.run_check("min_value", audit, attribute="site", limit=0.975).verdict == "inconclusive"


def test_a_plan_that_is_used_for_the_next_model_covers_its_new_misses(tmp_path):
    rng = np.random.default_rng(1)
    hair = np.where(rng.random(4000) < 0.2, "curly", "straight")
    found_before = rng.random(4000) > 0.02
    found_after = found_before & ~((hair == "curly") & (rng.random(4000) < 0.03))
    before, after = audit_of(found_before), audit_of(found_after)

    lows = []
    for seed in range(40):
        path = answered(fof.plan_labels(before, 200, seed=seed), hair).save(tmp_path / f"{seed}.json")
        lows.append(fof.open_plan(path, after).audit().estimate({"hair": "curly"}).low)

    assert np.sum(np.array(lows) > found_after[hair == "curly"].mean()) <= 1


class TestAnAttributeThatIsNewerThanTheBaseline:
    hair = np.where(np.arange(4000) < 200, "curly", "straight")
    found_before = ~np.isin(np.arange(4000), range(200, 300))
    found_after = np.arange(4000) >= 100

    def test_is_judged(self):
        before, after = audit_of(self.found_before), audit_of(self.found_after, attributes={"hair": self.hair})

        result = fof.run_check("no_regression", after, baseline=before, limit=0.02)

        assert result.verdict == "fail"
        assert fof.compare(before, after).change({"hair": "curly"}).value == pytest.approx(-0.5)

    def test_withholds_a_pass_if_it_was_only_filled_in(self):
        partly = np.where(self.hair == "curly", None, self.hair)
        before = audit_of(self.found_before, attributes={"hair": partly})
        after = audit_of(self.found_after, attributes={"hair": self.hair})

        result = fof.run_check("no_regression", after, baseline=before, limit=0.02)

        assert result.verdict == "inconclusive"
        assert "The baseline has another hair, or none, for 200 people" in result.summary


def test_answers_are_not_put_on_numbered_rows_in_another_order(tmp_path):
    found = np.arange(200) >= 20
    path = fof.plan_labels(audit_of(found, id=None), 40).save(tmp_path / "plan.json")

    assert len(fof.open_plan(path, audit_of(found, id=None))) == 40
    with pytest.raises(fof.FairnessError, match="knows people by row number"):
        fof.open_plan(path, audit_of(found[::-1], id=None))


def test_a_group_of_which_a_plan_drew_nobody_withholds_a_pass():
    sites = np.where(np.arange(5000) == 4999, "rare", "usual")
    plan = answered(
        fof.plan_labels(audit_of(np.arange(5000) >= 100, attributes={"site": sites}), 200), ["curly"] * 5000
    )
    assert "p4999" not in plan.ids

    result = fof.run_check("min_value", plan.audit(), attribute="site", limit=0.8)

    assert result.verdict == "inconclusive"
    assert "site = rare" in result.summary
    assert "score/worst_group/bound" not in plan.audit().to_dict(["site"])


def test_people_who_came_after_a_plan_withhold_a_pass(tmp_path):
    found = np.arange(2000) >= 100
    path = answered(fof.plan_labels(audit_of(found), 400), ["curly"] * 2000).save(tmp_path / "plan.json")
    weighted = fof.open_plan(path, audit_of(np.r_[found, [False] * 2000])).audit()

    result = fof.run_check("min_value", weighted, attribute="hair", limit=0.85)

    assert result.verdict == "inconclusive"
    assert "did not draw from 2,000 people" in result.summary
    assert fof.run_check("min_value", weighted, attribute="hair", limit=0.85, allow_unlabelled=True).verdict == "pass"


def test_an_attribute_that_only_the_found_have_withholds_a_pass():
    found = np.arange(1000) >= 300
    with pytest.warns(fof.FairnessWarning, match=r"hair is known for 0\.0% of the people that the model fails on"):
        audit = audit_of(found, attributes={"hair": np.where(found, "curly", None)})

    assert fof.run_check("min_value", audit, attribute="hair", limit=0.95).verdict == "inconclusive"


def test_a_plan_does_not_replace_a_file_with_answers_that_it_lacks(tmp_path):
    audit = audit_of(np.arange(200) >= 20)
    plan = answered(fof.plan_labels(audit, 40), ["curly"] * 200)
    path = plan.save(tmp_path / "plan.json")
    plan.extend(10).save(path)

    with pytest.raises(fof.FairnessError, match="holds what this plan lacks"):
        fof.plan_labels(audit, 40).save(path)

    assert fof.open_plan(path, audit).attributes == ["hair"]


def meter_of(ids, box=(0, 0, 10, 20), meter=None, **options):
    meter = meter or fof.Meter(attributes=["hair"], categories={1: "person"}, **options)
    hair = {image: "curly" if image < 300 else "straight" for image in ids}
    meter.update(
        [{"boxes": [box], "labels": [1], "scores": [0.9]} for _ in ids],
        [{"image_id": i, "boxes": [[0, 0, 10, 20]], "labels": [1], "hair": [hair[i]], "w": 1.0 + i} for i in ids],
    )
    return meter


def test_a_meter_that_lacks_a_group_of_its_baseline_cannot_pass():
    before, after = meter_of(range(1000)).compute(), meter_of(range(300, 1000)).compute()

    assert fof.run_check("no_regression", after, baseline=before, limit=0.02).verdict == "inconclusive"


def test_a_second_epoch_with_the_same_scores_and_other_boxes_is_refused():
    meter = meter_of(range(50), box=(50, 50, 60, 70), meter=meter_of(range(50)))

    with pytest.raises(fof.FairnessError, match="came again with other predictions"):
        meter.compute()


def test_a_meter_reads_its_weights():
    meter = meter_of([1], box=(50, 50, 60, 70), meter=meter_of([0], weights="w"))

    assert meter.compute().recall().value == pytest.approx(1 / 3)


def test_no_worst_group_is_logged_while_answers_are_missing():
    table = pd.DataFrame({"truth": ["x", "y", "z"] * 40, "hair": ["curly"] * 30 + ["straight"] * 90})
    table["answer"] = table["truth"].where(table["hair"] != "curly")

    logged = fof.evaluate_table(table, truth="truth", prediction="answer", attributes=["hair"]).to_dict()

    assert logged["left_out"] == 30
    assert [name for name in logged if "worst_group" in name] == []


def test_weights_are_named_beside_an_audit_without_them():
    found, sides = np.arange(200) >= 100, {"side": ["left", "right"] * 100}
    plain, weighted = audit_of(found, attributes=sides), audit_of(found, attributes=sides, weights=1.0 + found)
    policy = {"checks": [{"check": "no_regression", "limit": 0.02}]}

    assert "v2: Figures are weighted" in " ".join(fof.side_by_side({"v1": plain, "v2": weighted}, "side").notes)
    assert "In the baseline: Figures are weighted" in str(fof.check(plain, policy, baseline=weighted))


def test_a_comparison_says_that_a_slice_was_found_on_its_people():
    kept = fof.keep_slice(fof.discover(audit_of(looks.FOUND), looks.vectors()), 1, "odd_look")

    said = " ".join(str(fof.compare(kept, audit_of(np.ones(200)))).split())

    assert "odd_look was found on these same people" in said


def test_a_threshold_is_not_set_by_a_cost_that_ignores_the_weights(scene):
    weights = pd.DataFrame({"filename": ["park.jpg", "shop.jpg", "lane.jpg", "wall.jpg"], "w": [9, 1, 1, 1]})

    with pytest.raises(fof.FairnessError, match="target_fppi counts each image once"):
        fof.evaluate_files(scene.coco(), scene.results(), attribute_table=weights, weights="w", target_fppi=0.1)


def test_a_model_that_fails_does_not_become_its_own_baseline(tmp_path):
    baseline = audit_of(np.ones(200)).save(tmp_path / "release.audit")
    candidate = audit_of(np.zeros(200)).save(tmp_path / "candidate.audit")
    policy = tmp_path / "policy.yml"
    policy.write_text("checks: [{check: no_regression, limit: 0.02}]")
    command = ["check", policy, "--audit", candidate, "--baseline", baseline, "--save", baseline]

    assert [main(list(map(str, command))) for _ in range(2)] == [1, 1]


def test_a_stored_audit_or_field_is_not_lost_to_a_slice_or_a_plan(fo, name):
    people = looks.build(fo, name)
    older = fof.discover(fof.load_audit(people, "pred"), "look")
    audit = fof.evaluate(people, "pred", min_confidence=0.25)
    with pytest.raises(fof.FairnessError, match="was evaluated anew since this search"):
        fof.keep_slice(older, 1, "odd_look")

    audit = fof.keep_slice(fof.discover(audit, "look"), 1, "odd_look")
    people.clone_sample_field("ground_truth", "other")
    with pytest.raises(fof.FairnessError, match="already has odd_look"):
        fof.apply_slice(people, "odd_look", gt_field="other")

    plan = fof.plan_labels(audit, 20)
    assert "odd_look" not in str(plan.view().first().to_dict())
    plan.audit(pd.DataFrame({"id": plan.ids, "hat": "no"}), key="weighted")
    with pytest.raises(fof.FairnessError, match="holds hat, which would be lost"):
        plan.audit(pd.DataFrame({"id": plan.ids, "bag": "no"}), key="weighted")
    with pytest.raises(fof.FairnessError, match="holds a label plan's answers"):
        fof.evaluate(people, "pred", key="weighted")
