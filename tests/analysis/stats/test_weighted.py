import numpy as np
import plan_simulations
import pytest

from fiftyone_fairness.analysis.stats.weighted import Design, WeightedShares


def side_of(scores, weights, clusters, members, drawn_from=None):
    design = Design(weights, clusters, drawn_from, float(np.average(weights, weights=weights)))
    return WeightedShares(scores, None, design, np.arange(len(scores))).side(np.flatnonzero(members))[0]


def test_the_variance_is_a_survey_ratio_estimators():
    rng = np.random.default_rng(1)
    scores, weights, clusters = rng.random(300), rng.lognormal(size=300), rng.integers(80, size=300)
    members = rng.random(300) < 0.4

    mean = np.average(scores[members], weights=weights[members])
    linearised = members * weights * (scores - mean) / weights[members].sum()
    side = side_of(scores, weights, clusters, members)

    assert side.mean == pytest.approx(mean)
    assert side.squares == pytest.approx(sum(linearised[clusters == code].sum() ** 2 for code in range(80)))


def test_a_draw_from_strata_has_the_variance_of_two_phase_sampling():
    drawn_from = np.repeat([0, 1], 2000)
    scores, weights = drawn_from.astype(float), np.array([2.5, 47.5])[drawn_from]
    members = np.random.default_rng(2).random(4000) < 0.6

    mean = np.average(scores[members], weights=weights[members])
    linearised = members * (scores - mean) / weights[members].sum()
    first_phase = (weights * linearised**2).sum()
    second_phase = sum(
        size**2 * (1 - 2000 / size) * linearised[drawn_from == code].var(ddof=1) / 2000
        for code, size in enumerate((5000, 95_000))
    )

    side = side_of(scores, weights, np.arange(4000), members, drawn_from)
    assert side.squares == pytest.approx(first_phase + second_phase, rel=0.005)


def test_a_group_drawn_only_among_the_missed_is_not_called_hopeless():
    drawn_from = np.repeat([0, 1], 150)
    weights = np.array([10.0, 190.0])[drawn_from]
    side = side_of(drawn_from.astype(float), weights, np.arange(300), np.arange(300) < 12, drawn_from)

    # Twelve misses stand for 120 people, and a single found person for 190.
    assert side.mean == 0
    assert side.size < 1


def test_a_plan_saves_labels_and_its_intervals_cover():
    scenario = plan_simulations.Scenario("binary", missed=0.05, share=0.2, gap=0.0, labels=300, people=6000)
    figures = plan_simulations.measure(scenario, runs=200)

    assert figures["saving"] > 3.5
    assert min(figures["coverage"], figures["group_coverage"]) >= 0.94
    assert figures["width"] < 1.3
    assert figures["forecast"] == pytest.approx(1, abs=0.15)
