import json

import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof
from support import looks


def audit_of(found, **columns):
    table = pd.DataFrame({"found": found, **columns})
    return fof.evaluate_table(table, score="found", attributes=list(columns))


@pytest.fixture(scope="module")
def discovery():
    return looks.discovery()


def test_a_planted_look_is_the_one_slice_with_a_wider_interval_than_a_single_gap(discovery):
    (row,) = discovery.table.to_dict("records")
    single = discovery.audit.disparity({"site": "north"})

    assert discovery.ids(1) == discovery.audit.to_pandas()["id"][looks.ODD].tolist()
    assert (row["slice"], row["value"], row["n"]) == (1, pytest.approx(-32 / 40), 40)
    assert row["low"] < single.low < single.high < row["high"] < 0
    assert single.p_value < row["p_value"] < 0.05
    assert discovery.traits(1).to_numpy().tolist() == [["site", "north", 1.0, 0.0]]
    assert discovery.contains(1, looks.vectors(seed=1)).tolist() == looks.ODD.tolist()


def test_a_kept_slice_works_in_comparisons_checks_and_reports(discovery, tmp_path):
    kept = fof.keep_slice(discovery, 1, "odd_look")
    fixed = fof.evaluate_table(looks.table().assign(found=True), score="found", attributes=["site"])

    assert fof.compare(kept, fixed).change({"odd_look": True}).value == pytest.approx(0.8)
    assert fof.run_check("min_value", kept, attribute="odd_look", limit=0.5).verdict == "fail"
    assert "was found on these same people" in " ".join(str(kept).split())
    assert "is 20.0%, against 100.0%" in fof.write_report(kept, tmp_path / "card.md").read_text().split("## Slices")[1]
    (model,) = json.loads(fof.write_report(kept, tmp_path / "card.json").read_text())["models"]
    assert model["slices"]["slices"][0]["size"] == 40


def test_near_copies_of_a_few_misses_are_no_slice():
    rng = np.random.default_rng(0)
    photo = np.repeat(np.arange(60), 10)
    vectors = rng.normal(size=(60, 16))[photo] + 0.02 * rng.normal(size=(600, 16))

    discovery = fof.discover(audit_of((rng.random(60) < 0.8)[photo]), vectors)

    assert discovery.table.empty
    # Two photos that are far more alike than any others may be joined as well.
    assert 540 <= discovery.search.n_copies <= 545
    assert "There may still be one" in " ".join(str(discovery).split())


def test_a_slice_that_only_repeats_size_is_adjusted_away():
    rng = np.random.default_rng(0)
    size = rng.random(800)
    vectors = rng.normal(size=(800, 12)) + 4 * size[:, None]
    audit = audit_of(rng.random(800) < 0.2 + 0.8 * size, box_size=size)

    assert fof.discover(audit, vectors).table.empty
    assert fof.discover(audit, vectors, adjust=[]).traits(1)["attribute"].tolist() == ["box_size"]


def test_where_lower_is_better_the_slice_is_the_one_with_large_errors():
    rng = np.random.default_rng(0)
    truth = rng.uniform(20, 60, 200)
    table = pd.DataFrame({"age": truth, "guess": truth + rng.normal(size=200) + 9 * looks.ODD})
    audit = fof.evaluate_table(table, truth="age", prediction="guess", task="regression", attributes=[])

    first = fof.discover(audit, looks.vectors()).table.iloc[0]

    assert first["n"] == 40
    assert 0 < first["low"] < first["value"] < first["high"]


def test_embeddings_of_two_kinds_only_give_those_two_sets():
    discovery = fof.discover(audit_of(looks.FOUND), np.eye(2)[looks.ODD.astype(int)])

    assert discovery.table["n"].tolist() == [40]


@pytest.mark.parametrize(
    ("embeddings", "message"),
    [
        (looks.vectors()[:-1], "199 rows, and the audit has 200"),
        (np.where(np.arange(200)[:, None] == 7, np.nan, looks.vectors()), "row 7 holds NaN"),
        (looks.vectors()[:, 0], r"the shape \(200,\)"),
        ([[1.0, 2.0]] * 199 + [[1.0]], "rows of one length"),
        (np.ones((200, 4)), "all the same"),
        (None, "no photos to embed"),
    ],
)
def test_bad_embeddings_are_refused(discovery, embeddings, message):
    with pytest.raises(fof.FairnessError, match=message):
        fof.discover(discovery.audit, embeddings)


def test_a_weighted_audit_is_refused_with_the_reason():
    weighted = fof.evaluate_table(looks.table().assign(w=1 + looks.ODD), score="found", attributes=[], weights="w")

    with pytest.raises(fof.FairnessError, match="Slice discovery cannot use sampling weights"):
        fof.discover(weighted, looks.vectors())
