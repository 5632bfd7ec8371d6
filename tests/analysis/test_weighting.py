"""With whole weights, every figure is that of the repeated rows, or is refused. No public name is left untried."""

import dataclasses
import inspect
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn_metrics

import fiftyone_fairness as fof
from fiftyone_fairness.checks.engine.catalog import CHECKS

GROUP = {"hair": "curly"}
REFUSAL = "sampling weights"


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    n = 240
    truth = rng.integers(2, size=n)
    hair = rng.choice(["curly", "wavy", "straight"], n)
    score = np.clip(0.25 + 0.45 * truth - 0.3 * (hair == "curly") + rng.normal(0, 0.18, n), 0, 1)
    frame = pd.DataFrame({"truth": truth, "score": score, "hair": hair, "site": rng.choice(["a", "b"], n)})
    frame["later"] = np.clip(score + rng.normal(0, 0.15, n), 0, 1)
    # The weights follow the outcome, so that ignoring them shows in every figure.
    frame["w"] = np.where((score >= 0.5) == truth, rng.integers(3, 7, n), 1)
    return frame


def repeated(frame):
    return frame.loc[frame.index.repeat(frame["w"])].reset_index(drop=True)


def classify(frame, score="score", **options):
    return fof.evaluate_table(frame, truth="truth", score=score, attributes=["hair", "site"], **options)


@pytest.fixture(scope="module")
def audits(rows):
    return classify(rows, weights="w"), classify(repeated(rows))


@pytest.fixture(scope="module")
def later(rows):
    return classify(rows, "later", weights="w"), classify(repeated(rows), "later")


def first_finding(audit):
    return audit.findings().query("worse").iloc[0][["value", "raw", "adjusted", "level", "reference_level"]]


def without_counts(figures):
    """The point figures that both audits give."""
    return [figures[name] for name in sorted(figures) if "hair" in name and name.endswith("curly")][:1]


FIGURES = {
    "estimate": lambda audit: [audit.estimate(GROUP, metric=name).value for name in ("fpr", "precision", "accuracy")],
    "recall": lambda audit: audit.recall(GROUP).value,
    "disparity": lambda audit: [audit.disparity(GROUP, adjust=adjust).value for adjust in ((), ["site"])],
    "by_group": lambda audit: audit.by_group("hair", "site")["value"],
    "disparities": lambda audit: audit.disparities("hair")[["value", "group_value", "reference_value"]],
    "findings": first_finding,
    "coverage": lambda audit: audit.coverage("site", margin=0.001).sort_values("label")["value"],
    "why_missed": lambda audit: audit.why_missed(GROUP)[["lost", "share"]],
    "curve": lambda audit: audit.curve("confidence", GROUP)["value"],
    "parity": lambda audit: dataclasses.astuple(audit.parity("hair", method="to_overall")),
    "exhibits": lambda audit: [float(cell.split()[0]) for cell in audit.exhibits("hair")[0].table.iloc[:, 1]],
    "plot": lambda audit: np.concatenate([line.get_xdata() for line in audit.plot("hair").axes[0].lines[:1]]),
    "to_dict": lambda audit: without_counts(audit.to_dict()),
    "thresholds": lambda audit: audit.thresholds("hair").select_dtypes("float").iloc[:, :2],
    "class_report": lambda audit: list(audit.class_report().micro.values()),
    "confusion": lambda audit: audit.confusion(),
    "class_gaps": lambda audit: audit.class_gaps(GROUP).select_dtypes("float").iloc[:, :1],
}
# These give rows, names or files, and take no figure over rows. Pairs take no weights at all.
NO_FIGURES = {
    "values",
    "left_out_by",
    "matches",
    "view",
    "export",
    "subset",
    "to_pandas",
    "save",
    "pairs",
    "verification",
}
# Conditions need boxes, and are found by the search that `findings` uses.
AS_FINDINGS = {"conditions"}
CHANGES = {
    "change": lambda change: [change.change(GROUP, metric=name).value for name in ("recall", "precision")],
    "gap_change": lambda change: [change.gap_change(GROUP, metric=name).value for name in ("recall", "precision")],
    "by_group": lambda change: change.by_group("hair")[["baseline", "candidate", "change", "gap_change"]],
}


def public_methods(kind):
    return {name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")}


def assert_honours_or_refuses(figure, weighted, oracle):
    try:
        actual = figure(weighted)
    except fof.FairnessError as error:
        assert REFUSAL in str(error)
        return False
    np.testing.assert_allclose(np.array(actual, dtype=float), np.array(figure(oracle), dtype=float), atol=1e-9)
    return True


def test_every_public_method_is_tried_with_weights():
    assert public_methods(fof.Audit) <= {*FIGURES, *NO_FIGURES, *AS_FINDINGS}
    assert public_methods(fof.Comparison) <= {*CHANGES, "count", "view"}


@pytest.mark.parametrize("name", FIGURES)
def test_a_method_honours_weights_or_refuses(audits, name):
    honours = assert_honours_or_refuses(FIGURES[name], *audits)
    assert honours or name in {"thresholds", "class_report", "confusion", "class_gaps"}


@pytest.mark.parametrize("name", CHANGES)
def test_a_comparison_takes_the_weights_of_either_audit(rows, audits, later, name):
    oracle = fof.compare(audits[1], later[1])
    for pair in ((audits[0], later[0]), (audits[0], classify(rows, "later")), (classify(rows), later[0])):
        assert assert_honours_or_refuses(CHANGES[name], fof.compare(*pair), oracle)


def test_audits_with_different_weights_are_not_compared(rows, audits):
    with pytest.raises(fof.FairnessError, match="different sampling weights"):
        fof.compare(audits[0], classify(rows.assign(w=rows["w"] + 1), weights="w"))


OPTIONS = {"attribute": "hair", "limit": 0.1, "method": "diff"}
OPTIONS_OF_CHECK = {"parity": {"method": "to_overall"}}


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_honours_weights_or_refuses(audits, later, name):
    from fiftyone_fairness.checks.engine import policy, safeguards
    from fiftyone_fairness.checks.engine.subject import Subject

    check = CHECKS[name]
    if not check.honours_weights:
        subject = Subject(audits[0].inquiry, [], None, None, None, None, None)
        with pytest.raises(fof.FairnessError, match=REFUSAL):
            safeguards.run(policy.Step(name, None, {}, "the policy"), subject)
        return
    given = OPTIONS | {"metric": "fpr"} | OPTIONS_OF_CHECK.get(name, {})
    options = {option.name: given[option.name] for option in check.options if option.name in given}
    baseline_of = dict(zip(audits, later, strict=True))

    def values(audit):
        baseline = baseline_of[audit] if check.needs_baseline else None
        return fof.run_check(name, audit, baseline=baseline, **options).table["value"]

    assert assert_honours_or_refuses(values, *audits)


def test_what_would_ignore_the_weights_is_refused(rows, audits):
    audit = audits[0]
    refused = (
        lambda: audit.outcomes.scores["recall"],
        lambda: audit.estimate(metric="f1"),
        lambda: audit.curve("roc"),
        lambda: fof.plan_labels(audit, 20),
        lambda: fof.run_check("disparity", audit, attribute="hair", method="chi2", limit=0.05),
        lambda: fof.run_check("data_shift", classify(rows), baseline=audit, attribute="hair", limit=1.25),
    )
    for call in refused:
        with pytest.raises(fof.FairnessError, match=REFUSAL):
            call()


def test_rates_and_errors_match_scikit_learn(rows, audits):
    flagged = rows["score"] >= 0.5
    for name in ("recall", "precision", "accuracy"):
        expected = getattr(sklearn_metrics, f"{name}_score")(rows["truth"], flagged, sample_weight=rows["w"])
        assert audits[0].estimate(metric=name).value == pytest.approx(expected)

    errors = fof.evaluate_table(rows, truth="score", prediction="later", task="regression", attributes=[], weights="w")
    expected = sklearn_metrics.mean_absolute_error(rows["score"], rows["later"], sample_weight=rows["w"])
    assert errors.estimate(metric="mae").value == pytest.approx(expected)


def test_counts_are_of_real_people(rows):
    few = rows.assign(w=1000 * rows["w"], hair=np.where(rows.index < 9, "curly", "wavy"))
    audit = fof.evaluate_table(few, score="score", attributes=["hair"], weights="w")
    assert (len(audit), audit.recall(GROUP).n) == (240, 9)
    assert audit.disparity(GROUP).too_small


def test_the_scale_of_the_weights_changes_nothing(rows, audits):
    def gap(audit):
        return dataclasses.astuple(audit.disparity(GROUP))

    assert gap(classify(rows.assign(w=rows["w"] * 1e-9), weights="w")) == pytest.approx(gap(audits[0]))
    assert gap(classify(rows.assign(w=7), weights="w")) == gap(classify(rows))


def test_a_report_and_a_saved_audit_keep_the_weights(audits, tmp_path):
    weighted, oracle = audits
    report = json.loads(fof.write_report(weighted, tmp_path / "card.json").read_text())["models"][0]
    assert report["overall"]["recall"]["value"] == pytest.approx(oracle.recall().value)
    assert "Figures are weighted" in fof.write_report(weighted, tmp_path / "card.html").read_text()
    assert fof.open_audit(weighted.save(tmp_path / "saved.audit")).recall(GROUP) == weighted.recall(GROUP)


@pytest.mark.parametrize("weight", [0, -1, None, 1e300])
def test_a_weight_that_is_not_above_zero_names_its_row(weight):
    frame = pd.DataFrame({"found": [1, 0, 1], "w": [1, weight, 2]})
    with pytest.raises(fof.FairnessError, match=r"row \d: the weight w is"):
        fof.evaluate_table(frame, score="found", attributes=[], weights="w")


def test_labels_that_follow_the_misses_are_called_biased():
    found = np.repeat([0, 1], [100, 900])
    is_labelled = (found == 0) | (np.arange(1000) % 9 == 0)
    frame = pd.DataFrame({"found": found, "hair": np.where(is_labelled, "curly", None)})
    with pytest.warns(fof.FairnessWarning, match=r"hair is known for 100\.0% .* but for 11\.1%"):
        assert "is biased" in " ".join(str(fof.evaluate_table(frame, score="found", attributes=["hair"])).split())

    frame["hair"] = np.where(np.arange(1000) % 5 == 0, "curly", None)
    assert not fof.evaluate_table(frame, score="found", attributes=["hair"]).outcomes.cautions


def test_a_dataset_takes_weights_from_its_samples(dataset):
    dataset.set_values("w", [3 if path.endswith("park.jpg") else 1 for path in dataset.values("filepath")])
    audit = fof.evaluate(dataset, "pred", weights="w")

    assert audit.attributes == ["hair"]
    assert audit.recall(GROUP).value == pytest.approx((3 * 1 + 3 * 0.1 + 0.3 + 0) / 8)
    assert audit.why_missed(GROUP)["lost"].sum() == pytest.approx(1 - audit.recall(GROUP).value)
    assert fof.load_audit(dataset, "pred").recall(GROUP) == audit.recall(GROUP)
    assert not audit.is_stale
    dataset.set_values("w", [1] * len(dataset))
    assert audit.is_stale
