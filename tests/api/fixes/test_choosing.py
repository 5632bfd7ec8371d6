import numpy as np
import pandas as pd
import pytest
import threshold_simulations
from scipy import stats

import fiftyone_fairness as fof
from support import streets


def scored(**positives):
    """Each group's positives have these scores. Its 100 negatives score 0.005, 0.015 and so on."""
    rows = [(group, 1, score) for group, scores in positives.items() for score in scores]
    rows += [(group, 0, (step + 0.5) / 100) for group in positives for step in range(100)]
    table = pd.DataFrame(rows, columns=["group", "truth", "score"])
    return fof.evaluate_table(table, truth="truth", score="score", attributes=["group"])


def test_the_threshold_is_the_last_at_which_scipys_one_sided_bound_clears_the_floor():
    behind, ahead = np.linspace(0.2, 0.9, 200), np.linspace(0.5, 0.9, 200)

    choice = fof.choose_threshold(scored(behind=behind, ahead=ahead), "group", min_recall=0.8)

    def bound(threshold):
        return stats.binomtest(int((behind >= threshold).sum()), 200, alternative="greater").proportion_ci().low

    assert bound(choice.threshold) >= 0.8 > bound(choice.threshold + 0.01)
    assert choice.binding_group == "behind"
    assert (choice.cost.value, choice.current_cost.value) == pytest.approx((1 - choice.threshold, 0.5))
    assert "the false positive rate is 70.0% (200 people), against 50.0% at the audit's own threshold" in choice.summary


def test_a_few_people_clear_no_floor_however_well_they_do():
    audit = scored(few=[0.99] * 6, many=[0.9] * 200)

    choice = fof.choose_threshold(audit, "group", min_recall=0.8)

    assert (choice.threshold, choice.cost, choice.binding_group) == (None, None, "few")
    assert "more people could settle this" in choice.summary
    assert fof.choose_threshold(audit, "group", min_recall=0.8, groups=["many"]).threshold == 0.9


def test_a_group_without_positives_is_not_skipped():
    choice = fof.choose_threshold(scored(none=[], many=[0.9] * 200), "group", min_recall=0.8)

    assert (choice.threshold, choice.binding_group) == (None, "none")
    assert "has nobody to measure it on" in choice.summary


def test_people_who_have_no_box_at_all_are_a_gap_that_no_threshold_closes(fo):
    dataset = streets.street(fo, 40, pred=lambda image: streets.hits(fo, ["wavy"] if image < 16 else ["curly", "wavy"]))

    choice = fof.choose_threshold(streets.audit_of(dataset), "hair", min_recall=0.8)

    assert (choice.threshold, choice.binding_group, choice.gap.value) == (None, "curly", pytest.approx(-0.4))
    assert "It stays 40.0 points lower than everyone else's" in choice.summary
    assert "The faintest prediction has the confidence 0.9" in choice.summary


def test_deleting_the_predictions_of_misses_earns_no_threshold(fo):
    dataset = streets.street(fo, 40, pred=lambda image: None if image < 16 else streets.hits(fo))

    choice = fof.choose_threshold(streets.audit_of(dataset), "hair", min_recall=0.8)

    assert choice.threshold is None
    assert "count as missed" in choice.summary


def test_the_floor_is_kept_in_a_quick_simulation_with_shared_images():
    assert threshold_simulations.floor_kept((0.5, 2), 100, runs=10) >= 0.9


def test_the_operator_and_the_report_give_the_same_threshold_and_its_cost(fo, demo, tmp_path):
    import fiftyone.operators as foo

    audit = fof.load_audit(demo, "detector")
    choice = fof.choose_threshold(audit, "skin_tone_group", min_recall=0.6)
    operator = foo.get_operator("@community/fairness/choose_threshold")

    result = operator(demo, "detector", "skin_tone_group", min_recall=0.6).result
    chapter = fof.write_report(audit, tmp_path / "card.md").read_text().split("## What would help")[1].split("\n## ")[0]

    assert (result["threshold"], result["binding_group"]) == (choice.threshold, "darker")
    at_the_audits = audit.thresholds("skin_tone", at=[0.25])
    assert all(f"{100 * recall:.1f}" in chapter for recall in at_the_audits["recall"])
    assert "elow the confidence threshold" in chapter
