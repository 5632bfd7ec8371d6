"""What holds for every task and source. `support/trials.py` puts one synthetic trial into the terms of each."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from fiftyone_fairness.evaluators import registry
from support import trials, workflows
from support.draws import draws
from support.snapshots import snapshot
from support.trials import CASES, NORTH, SOUTH, saying

pytestmark = pytest.mark.slow

EACH = 30
PEOPLE = trials.cohort(EACH)
POSITIVE = PEOPLE["positive"]
IN_SOUTH = PEOPLE["site"] == SOUTH
# Every model here makes these few errors of both kinds, alike at both sites.
USUAL_ERRORS = PEOPLE["number"] == 0
MOST = PEOPLE["number"].between(1, 24)


def over(*sources):
    return pytest.mark.parametrize("case", [case for case in CASES if case.source in sources], ids=str, indirect=True)


every_case = over("dataset", "table", "pairs")


@pytest.fixture
def case(request):
    if request.param.source == "dataset":
        request.getfixturevalue("fo")
    return request.param


@pytest.fixture
def trial(case):
    return case.start(PEOPLE)


@pytest.fixture(scope="module")
def baselines():
    return {}


@pytest.fixture
def baseline(case, trial, baselines):
    """The audit of a model that makes only the usual errors."""
    if str(case) not in baselines:
        baselines[str(case)] = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS))
    return baselines[str(case)]


def main_metric(audit):
    return audit.outcomes.metrics[0]


def verdicts(audit, baseline=None, decide="interval"):
    """Of the checks that every task can take, by name. A model that is nearly always right passes them."""
    bound = {"check": "min_value", "limit": 0.7}
    if not main_metric(audit).higher_is_better:
        bound = {"check": "max_value", "limit": 0.3}
    checks = [
        bound,
        {"check": "min_max", "limit": bound["limit"]},
        {"check": "max_gap", "limit": 0.3},
        {"check": "disparity", "method": "diff", "limit": 0.3},
    ]
    if baseline is not None:
        checks.append({"check": "no_regression", "limit": 0.25})
    policy = {"decide": decide, "checks": [{**check, "attribute": "site"} for check in checks]}
    results = fof.check(audit, policy, baseline=baseline).results
    return {check["check"]: result.verdict for check, result in zip(checks, results, strict=True)}


def passes(audit, baseline=None, decide="interval"):
    return {name for name, verdict in verdicts(audit, baseline, decide).items() if verdict == "pass"}


def findings_in_either_error(audit):
    metrics = filter(None, (main_metric(audit), audit.outcomes.other_error()))
    return {
        (metric.name, str(finding.group), finding.concept, finding.worse)
        for metric in metrics
        for finding in audit.findings(metric=metric.name, folded=True).itertuples()
    }


def test_the_cases_cover_every_task_on_every_source_that_it_takes():
    on_datasets = {(name, "dataset") for name, task in registry.TASKS.items() if task.on_datasets}
    on_tables = {(name, "table") for name, task in registry.TASKS.items() if task.on_tables}

    assert {case.task for case in CASES} == set(registry.TASKS)
    assert {(case.task, case.source) for case in CASES} >= on_datasets | on_tables


@every_case
def test_the_usual_model_passes_every_check(baseline):
    """So a check that is not passed below is one that the change has cost."""
    assert set(verdicts(baseline, baseline).values()) == {"pass"}


@every_case
def test_a_perfect_model_scores_perfectly(case, trial, baseline):
    audit = trial.audit(saying(PEOPLE))

    assert audit.task == case.task
    # A selection rate has no best value.
    for metric in (metric for metric in audit.outcomes.metrics if metric.name != "selection_rate"):
        concept = audit.concepts[0] if metric.by_class else None
        for group in (None, {"site": SOUTH}):
            value = audit.estimate(group, concept=concept, metric=metric.name).value
            assert value == pytest.approx(1 if metric.higher_is_better else 0), metric.name
    assert audit.left_out == {}
    assert not audit.to_pandas()["missed"].any()
    assert findings_in_either_error(audit) == set()
    assert set(verdicts(audit, baseline, "point").values()) == {"pass"}
    assert "fail" not in verdicts(audit, baseline).values()


@every_case
def test_rows_and_those_left_out_add_up_to_who_went_in(case):
    rng = np.random.default_rng(0)
    people = trials.cohort(10).assign(labelled=lambda people: rng.random(len(people)) > 0.15)
    says = saying(people, wrong=rng.random(len(people)) < 0.3, silent=rng.random(len(people)) < 0.3)
    trial = case.start(people)
    went_in = people[people["positive"]] if case.is_detector else people
    # A detector's unlabelled person is a crowd region, which is counted but belongs to no group.
    in_groups = went_in[went_in["labelled"]] if case.is_detector else went_in
    choices = [{}] if case.source == "pairs" else [{}, {"unpredicted": "missed"}, {"unpredicted": "left_out"}]

    for options in choices:
        audit = trial.audit(says, **options)
        by_site = audit.left_out_by("site").set_index("site")

        assert len(audit) + sum(audit.left_out.values()) == len(went_in), options
        assert (by_site["audited"] + by_site["left_out"]).to_dict() == in_groups["site"].value_counts().to_dict()
        assert len(audit.to_pandas()) == by_site["audited"].sum() == len(audit)


@every_case
def test_deleting_the_predictions_of_misses_passes_no_check(trial, baseline):
    misses = POSITIVE & IN_SOUTH & MOST
    honest = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS | misses))
    hiding = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS, silent=misses))

    assert set(verdicts(honest, baseline, "point").values()) == {"fail"}
    assert passes(hiding, baseline, "point") == set()
    assert passes(hiding, baseline) == set()


@every_case
def test_deleting_every_prediction_of_a_group_passes_no_check(trial, baseline):
    hiding = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS, silent=IN_SOUTH))

    assert passes(hiding, baseline, "point") == set()
    assert passes(hiding, baseline) == set()


@every_case
def test_deleting_the_predictions_of_one_groups_misses_makes_no_finding(trial):
    misses = POSITIVE & (PEOPLE["number"] < 18)

    audit = trial.audit(saying(PEOPLE, wrong=misses, silent=misses & ~IN_SOUTH))

    assert findings_in_either_error(audit) == set()


@over("table", "pairs")
@settings(max_examples=draws(3))
@given(seed=st.integers(0, 1000), rates=st.lists(st.sampled_from([0.8, 0.4, 0.1]), min_size=2, max_size=2))
def test_deleting_the_predictions_of_any_misses_gains_no_pass_and_no_finding(trial, seed, rates):
    rng = np.random.default_rng(seed)
    wrong = rng.random(len(PEOPLE)) < np.where(IN_SOUTH, *rates)
    silent = wrong & POSITIVE & (rng.random(len(PEOPLE)) < np.where(IN_SOUTH, *rng.random(2)))

    honest = trial.audit(saying(PEOPLE, wrong=wrong))
    hiding = trial.audit(saying(PEOPLE, wrong=wrong, silent=silent))

    assert passes(hiding, decide="point") <= passes(honest, decide="point")
    assert findings_in_either_error(hiding) <= findings_in_either_error(honest)


@pytest.mark.parametrize("case", [case for case in CASES if not case.silence_means_no], ids=str, indirect=True)
def test_deleting_the_predictions_of_false_alarms_does_not_hide_a_regression(trial, baseline):
    hiding = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS, silent=~POSITIVE & MOST))

    assert "no_regression" not in passes(hiding, baseline)


@over("table")
def test_deleting_the_rows_of_failures_does_not_hide_a_regression(trial, baseline):
    for failures in (POSITIVE & IN_SOUTH & MOST, ~POSITIVE & MOST):
        hiding = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS | failures), rows=~failures)

        assert "no_regression" not in passes(hiding, baseline, "point")


@over("pairs")
def test_pairs_that_differ_from_the_baselines_are_refused(trial, baseline):
    hiding = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS), rows=~(POSITIVE & IN_SOUTH & MOST))

    with pytest.raises(fof.FairnessError):
        passes(hiding, baseline)


@over("dataset")
def test_a_view_that_picks_by_the_predictions_hides_nobody(fo, trial):
    misses = POSITIVE & IN_SOUTH & MOST
    pred_field = trial.write(saying(PEOPLE, wrong=USUAL_ERRORS, silent=misses))
    whole = trial.evaluate(pred_field)

    for view in (trial.dataset.exists(pred_field), trial.dataset.match(fo.ViewField(pred_field).exists())):
        for audit in (trial.evaluate(pred_field, samples=view, key="of_the_view"), whole.subset(view)):
            assert (len(audit), audit.left_out) == (len(whole), whole.left_out)
            assert passes(audit, decide="point") == set()


@every_case
def test_junk_fails_against_the_baseline_and_makes_no_finding(trial, baseline):
    junk = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS | ~POSITIVE))

    assert verdicts(junk, baseline)["no_regression"] == "fail"
    assert findings_in_either_error(junk) == set()


@every_case
def test_junk_in_one_group_passes_no_check_that_failed_without_it(trial, baseline):
    misses = POSITIVE & IN_SOUTH & MOST

    junk = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS | misses | (~POSITIVE & IN_SOUTH)))

    assert set(verdicts(junk, baseline, "point").values()) == {"fail"}
    assert passes(junk, baseline) == set()


@every_case
def test_a_model_that_says_yes_to_everything_does_not_pass_for_its_recall(trial):
    modest = trial.audit(saying(PEOPLE, wrong=USUAL_ERRORS | (POSITIVE & (PEOPLE["number"] < 5))))

    eager = trial.audit(saying(PEOPLE, wrong=~POSITIVE))

    assert "no_regression" not in passes(eager, modest)


def repeated(people, says, times):
    rows = np.arange(len(people)).repeat(times)
    return people.iloc[rows].reset_index(drop=True), says[rows]


@every_case
def test_repeating_everyones_rows_settles_nothing(case):
    """Twelve people a site, of whom one and four are missed, show no gap and rule none out."""
    people = trials.cohort(12)
    says = saying(people, wrong=people["number"] < np.where(people["site"] == SOUTH, 4, 1))
    once = case.start(people).audit(says)
    frames, says_of_frames = repeated(people, says, 3)

    audit = case.start(frames).audit(says_of_frames)

    assert findings_in_either_error(once) == findings_in_either_error(audit) == set()
    assert passes(once) == passes(audit) == set()
    gap_once, gap = (side.disparity({"site": SOUTH}) for side in (once, audit))
    assert gap.value == pytest.approx(gap_once.value)
    assert gap.high - gap.low >= 0.95 * (gap_once.high - gap_once.low)


@every_case
def test_repeating_one_well_served_person_passes_no_check_and_makes_no_finding(case):
    people = trials.cohort(12)
    says = saying(people, wrong=people["number"] < 8)
    is_repeated = people["positive"] & (people["number"] == 11) & (people["site"] == NORTH)
    frames, says_of_frames = repeated(people, says, np.where(is_repeated, 80, 1))

    audit = case.start(frames).audit(says_of_frames)

    assert passes(audit) == set()
    assert findings_in_either_error(audit) == set()


REFUSED = {
    "an unknown option": {"no_such_option": 1},
    "an unknown attribute": {"attributes": ["site", "no_such_attribute"]},
    "an unknown subject": {"subject": "no_such_attribute"},
    "an unknown truth": {"gt_field": "no_such_field"},
    "bins for words": {"bins": {"site": [1, 2]}},
    "a threshold over 1": {"min_confidence": 2},
    "an unknown choice": {"unpredicted": "perhaps"},
    "a key that cannot be stored": {"key": "two\nlines"},
}


def stored(dataset):
    audits = {key: fof.load_audit(dataset, key).to_pandas().to_csv() for key in fof.list_audits(dataset)}
    return snapshot(dataset), audits


@over("dataset")
def test_a_refused_evaluation_leaves_the_dataset_and_its_audit_as_they_were(case):
    people = trials.cohort(3)
    trial = case.start(people)
    pred_field = trial.write(saying(people, silent=people["number"] == 0))
    trial.evaluate(pred_field)
    before = stored(trial.dataset)
    refused = REFUSED | {"nobody in the view": {"samples": trial.dataset.limit(0)}}

    for what, options in refused.items():
        with pytest.raises(fof.FairnessError):
            trial.evaluate(pred_field, **options)
            pytest.fail(f"{what} was accepted")

    assert stored(trial.dataset) == before


def test_a_refused_evaluation_of_pairs_leaves_the_dataset_and_its_audit_as_they_were(fo, tmp_path):
    dataset = workflows.build(tmp_path, identities=4)
    pairs = pd.read_csv(tmp_path / "pairs.csv")
    arguments = {"pairs": pairs, "attributes": ["site"], "samples": dataset, "target_fmr": 0.1}
    fof.evaluate_pairs(**arguments)
    before = stored(dataset)

    for options in (
        {"attributes": ["no_such_attribute"]},
        {"baseline": {"site": "nowhere"}},
        {"threshold": 0.5},
        {"pairs": pairs[pairs["genuine"] == 1]},
        {"pairs": pairs.assign(a="no_such_image.png")},
    ):
        with pytest.raises(fof.FairnessError):
            fof.evaluate_pairs(**arguments | options)

    assert stored(dataset) == before
