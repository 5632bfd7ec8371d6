import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof


def population(chance, n=12_000, seed=0):
    """People with independent attributes, each found with the chance that a function of the table gives."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "skin_tone": rng.integers(1, 11, n),
            "hair": rng.choice(["curly", "wavy", "bald"], n),
            "lighting": rng.choice(["dim", "bright"], n),
            "job": rng.choice(["nurse", "guard", "singer", "judge"], n),
        }
    )
    table["skin_tone_group"] = pd.cut(table["skin_tone"], [0, 3, 7, 10], labels=["lighter", "medium", "darker"])
    return table.assign(found=rng.random(n) < chance(table))


def audit_of(table):
    return fof.evaluate_table(
        table, score="found", attributes=["skin_tone", "skin_tone_group", "hair", "lighting"], concept="job"
    )


def test_one_gap_is_one_finding_however_many_ways_it_shows():
    audit = audit_of(population(lambda t: 0.8 - 0.15 * (t.skin_tone >= 8)))

    findings = audit.findings()

    assert findings["group"].tolist() == [{"skin_tone_group": "darker"}]
    assert {"skin_tone = 8", "skin_tone = 9", "skin_tone = 10", "skin_tone_group = lighter"} <= set(
        findings["restates"][0]
    )
    assert len(audit.findings(folded=True)) == 1 + len(findings["restates"][0])
    assert findings["value"][0] == audit.disparity({"skin_tone_group": "darker"}, adjust=["concept"]).value


def test_a_sentence_gives_the_gap_its_interval_and_the_people():
    table = pd.DataFrame(
        {"y": [1] * 600 + [0] * 400 + [1] * 1600 + [0] * 400, "skin_tone_group": ["darker"] * 1000 + ["lighter"] * 2000}
    )

    findings = fof.evaluate_table(table, score="y", attributes="skin_tone_group").findings()

    assert findings["sentence"].tolist() == [
        "For people with darker skin tone, the mean score is 60.0%, against 80.0% for everyone else. "
        "That is 20.0 points lower (95% interval 16.4 to 23.6; 1,000 people)."
    ]


def test_two_gaps_stay_two_findings_worst_first():
    findings = audit_of(population(lambda t: 0.85 - 0.1 * (t.skin_tone >= 8) - 0.2 * (t.hair == "curly"))).findings()

    assert findings["group"].tolist() == [{"hair": "curly"}, {"skin_tone_group": "darker"}]


def test_a_gap_in_one_cell_or_one_intersection_is_found():
    cell = audit_of(population(lambda t: 0.8 - 0.4 * ((t.job == "nurse") & (t.hair == "bald")))).findings()
    both = audit_of(population(lambda t: 0.8 - 0.4 * ((t.skin_tone == 2) & (t.hair == "bald")))).findings()

    assert ("nurse", {"hair": "bald"}, "exploratory") in zip(
        cell["concept"], cell["group"], cell["family"], strict=True
    )
    assert {"skin_tone": 2, "hair": "bald"} in both["group"].tolist()


def test_a_gap_that_light_explains_is_shown_with_both_figures_and_is_not_hidden():
    table = population(lambda t: 0.8)
    rng = np.random.default_rng(1)
    table["lighting"] = np.where(rng.random(len(table)) < np.where(table.hair == "curly", 0.8, 0.2), "dim", "bright")
    table["found"] = rng.random(len(table)) < 0.85 - 0.3 * (table.lighting == "dim")

    curly = next(row for row in audit_of(table).findings().itertuples() if row.group == {"hair": "curly"})

    assert curly.raw == pytest.approx(-0.18, abs=0.03)
    assert curly.adjusted_low < 0 < curly.adjusted_high
    assert curly.adjusted_for == ["concept", "lighting"]


def test_findings_follow_the_metrics_direction():
    table = pd.DataFrame({"t": 0, "p": [1] * 60 + [0] * 40 + [1] * 10 + [0] * 90, "g": ["a"] * 100 + ["b"] * 100})

    findings = fof.evaluate_table(table, truth="t", prediction="p", attributes="g").findings(metric="fpr")

    assert (findings["group"][0], findings["worse"][0]) == ({"g": "a"}, True)
    assert "the false positive rate is 60.0%, against 10.0% for everyone else" in findings["sentence"][0]


def test_a_gap_in_precision_is_not_adjusted_away_by_the_true_class():
    table = pd.DataFrame({"t": [1] * 50 + [0] * 50 + [1] * 90 + [0] * 10, "p": 1, "g": ["a"] * 100 + ["b"] * 100})

    findings = fof.evaluate_table(table, truth="t", prediction="p", attributes="g").findings(metric="precision")

    assert (findings["group"][0], findings["value"][0]) == ({"g": "a"}, pytest.approx(-0.4))


def test_six_people_make_a_blind_spot_never_a_finding():
    table = pd.DataFrame({"y": [0] * 6 + [1] * 994, "g": ["rare"] * 6 + ["common"] * 994})
    audit = fof.evaluate_table(table, score="y", attributes="g")

    assert audit.findings().empty
    assert audit.coverage()[["group", "n", "reason"]].to_numpy().tolist() == [
        [{"g": "rare"}, 6, "fewer than 10 people"]
    ]
    assert "does not show that there is no gap" in " ".join(str(audit).split())
    assert "g = rare (n=6)" in str(audit)


def test_the_people_that_coverage_asks_for_settle_the_blind_spot():
    def audit(times):
        rows = [(y, "small") for y in [1, 1, 1, 0] * 10] + [(y, "large") for y in [1, 1, 1, 0] * 100]
        return fof.evaluate_table(pd.DataFrame(rows * times, columns=["y", "g"]), score="y", attributes="g")

    (spot,) = audit(1).coverage().itertuples()

    assert audit(round(1 + spot.more_needed / spot.n)).coverage().empty
    assert not audit(round(spot.more_needed / spot.n / 4)).coverage().empty


def test_the_summary_fits_a_screen_and_keeps_text_as_text():
    table = population(lambda t: 0.9 - 0.3 * (t.hair == "curly")).replace("curly", "<script>$a$</script>")
    audit = audit_of(table)

    assert len(str(audit).splitlines()) <= 24
    assert "&lt;script&gt;" in audit._repr_html_()
    assert "<script>" not in audit._repr_html_()


def test_a_plot_draws_each_groups_interval():
    audit = audit_of(population(lambda t: 0.7, n=300))
    frame = audit.by_group("hair")

    (axes,) = audit.plot("hair").axes

    assert [label.get_text() for label in axes.get_yticklabels()] == [f"{r.hair} (n={r.n})" for r in frame.itertuples()]
    assert [line.get_segments()[0][:, 0].tolist() for line in axes.collections] == frame[
        ["low", "high"]
    ].to_numpy().tolist()


def test_a_search_reports_its_progress():
    shares = []

    audit_of(population(lambda t: 0.8, n=500)).findings(progress=lambda share, _: shares.append(share))

    assert shares == sorted(shares) and (shares[0], len(shares), shares[-1]) == (0, 11, 1)
