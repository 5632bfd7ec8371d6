import finding_simulations
import form_simulations
import numpy as np
import pandas as pd
import pytest
import simulations
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fiftyone_fairness as fof
from fiftyone_fairness.analysis.findings import coverage
from support.draws import bound, draws

tables = st.lists(
    st.tuples(
        st.sampled_from([0, 0.1, 0.5, 1]), st.sampled_from([["a"], ["b"], ["a", "b"], ["c"], []]), st.integers(0, 5)
    ),
    max_size=30,
).map(lambda rows: pd.DataFrame([(1, ["a"], 0), (0, ["b"], 1), *rows], columns=["y", "g", "image"]))


def audit_of(table, **options):
    return fof.evaluate_table(pd.DataFrame(table), score="y", attributes=["g"], **options)


def figures(result):
    return result.value, result.low, result.high


def test_twelve_of_twenty_against_ninety_of_a_hundred():
    audit = audit_of({"y": [1] * 12 + [0] * 8 + [1] * 90 + [0] * 10, "g": ["a"] * 20 + ["b"] * 100})

    gap = audit.disparity({"g": "a"})

    assert figures(audit.recall({"g": "a"}))[1:] == pytest.approx(stats.binomtest(12, 20).proportion_ci())
    assert (*figures(gap), gap.p_value) == pytest.approx((-0.3, -0.5448, -0.0777, 0.0052), abs=5e-5)
    assert coverage.more_people(20, gap.value, gap.high - gap.value, -0.1) == 30


def test_people_in_one_image_count_for_less():
    table = {"y": [0.9, 0.8, 0, 0.2, 0.7, 1, 0.6, 0.8], "g": "a", "image": [0, 0, 1, 1, 2, 3, 4, 5]}

    assert figures(audit_of(table, cluster="image").recall()) == pytest.approx((0.625, 0.1854, 0.9451), abs=5e-5)


def test_a_gap_that_is_all_class_mix_adjusts_to_zero():
    y = [1] * 9 + [0] + [1] * 81 + [0] * 9 + [1] * 45 + [0] * 45 + [1] * 5 + [0] * 5
    table = {"y": y, "g": ["a"] * 10 + ["b"] * 90 + ["a"] * 90 + ["b"] * 10, "class": ["easy"] * 100 + ["hard"] * 100}
    audit = audit_of(table, concept="class")

    assert figures(audit.disparity({"g": "a"})) == pytest.approx((-0.32, -0.4395, -0.1895), abs=5e-5)
    assert figures(audit.disparity({"g": "a"}, adjust=["concept"])) == pytest.approx((0, -0.2111, 0.2176), abs=5e-5)


def test_an_adjusted_gap_says_how_many_had_nobody_to_compare_with():
    audit = audit_of({"y": [1, 0, 1, 1, 0], "g": list("abaab"), "class": list("xxyyz")}, concept="class")

    gap = audit.disparity({"g": "a"}, adjust="concept")

    assert (gap.value, gap.n, gap.n_reference, gap.n_dropped) == (1, 1, 1, 3)


@given(tables)
def test_any_interval_holds_its_value_and_has_width(table):
    audit = audit_of(table, cluster="image")
    estimate, gap = audit.recall({"g": "a"}), audit.disparity({"g": "a"}, {"g": "b"})

    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.high > estimate.low
    assert -1 <= gap.low <= gap.value <= gap.high <= 1
    assert 0 <= gap.p_value <= 1
    assert gap.value == pytest.approx(estimate.value - audit.recall({"g": "b"}).value)


@given(tables)
def test_swapping_the_sides_mirrors_a_gap_and_row_order_changes_nothing(table):
    gap = audit_of(table, cluster="image").disparity({"g": "a"}, {"g": "b"})
    swapped = audit_of(table[::-1], cluster="image").disparity({"g": "b"}, {"g": "a"})

    assert (*figures(gap), gap.p_value) == pytest.approx(
        (-swapped.value, -swapped.high, -swapped.low, swapped.p_value), abs=1e-6
    )


def test_a_group_against_itself_has_a_gap_of_exactly_zero():
    assert audit_of({"y": [1, 0, 1], "g": "a"}).disparity({"g": "a"}, {"g": "a"}) == fof.Gap(0, 0, 0, 1, 3, 3)


@pytest.mark.parametrize("scenario", [s for s in simulations.SCENARIOS if s.n <= 10_000], ids=lambda s: s.name)
def test_intervals_cover_in_a_quick_simulation(scenario):
    covered, width = simulations.calibrate(scenario, runs=draws(300))

    # At 300 runs, coverage is known to about 0.013 and width to about 4%.
    assert covered >= bound(0.91, expected=0.95)
    assert width <= bound(1.35, expected=1.2) or not scenario.tight


def test_findings_are_rare_without_a_disparity():
    assert max(finding_simulations.false_findings(draws(20))) <= bound(0.15, expected=0.05)


def test_a_planted_gap_ranks_first():
    assert finding_simulations.planted_first(draws(10)) >= 0.9


def test_simpsons_paradox_is_a_raw_gap_and_no_finding():
    raw, holds_zero, no_finding = finding_simulations.simpson(30)

    assert raw == pytest.approx(-0.05, abs=0.01)
    assert min(holds_zero, no_finding) >= 0.85


@pytest.mark.parametrize(
    ("name", "widest"),
    [
        ("FMR 0.01, 200 identities", 1.3),
        ("FNMR 0.05, 200 identities", 1.25),
        ("MAE, 200 people, Laplace errors", 1.35),
        ("Signed error, 30 people, Laplace errors", 1.25),
        ("F1, 200 people", 1.25),
        ("AUC, 200 people", 1.3),
        ("AP, 200 objects in 20 classes", 1.8),
        ("FPPI 1, 200 images, over-dispersed", 1.3),
    ],
)
def test_every_form_of_metric_covers_its_truth(name, widest):
    """With 250 runs, the bounds allow for chance. `benchmarks/calibration.py` takes 4,000."""
    form = next(form for form in form_simulations.FORMS if form.name == name)

    coverage, width, of_gap, of_ratio = form_simulations.calibrate(form, draws(250))

    assert np.nanmin([coverage, of_gap, of_ratio]) >= bound(0.92, expected=0.95)
    assert width <= bound(widest, expected=0.9 * widest)


def test_fmrs_interval_is_the_jackknife_over_identities():
    first, second = np.triu_indices(30, 1)
    wrong = (np.random.default_rng(0).random(len(first)) < 0.05 + 0.4 * (first < 3)) * 1.0
    pairs = pd.DataFrame({"id1": first, "id2": second, "similarity": wrong})

    found = fof.evaluate_pairs(pairs, attributes=[], threshold=0.5).estimate(metric="fmr")

    rate, without = wrong.mean(), [wrong[(first != i) & (second != i)].mean() for i in range(30)]
    size = rate * (1 - rate) / (29 * np.var(without)) * (stats.norm.ppf(0.975) / stats.t.ppf(0.975, 29)) ** 2
    low = stats.beta.ppf(0.025, rate * size, (1 - rate) * size + 1)
    assert (found.value, found.low) == pytest.approx((rate, low))
