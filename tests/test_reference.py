"""Every reference case, through the public API. The cases are read from `$FAIRNESS_TEST_DATA/reference`."""

import dataclasses
import json
import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof

FOLDER = Path(os.environ.get("FAIRNESS_TEST_DATA") or "none").resolve() / "reference"
CASES = [case for path in sorted(FOLDER.glob("*.json")) for case in json.loads(path.read_text(encoding="utf-8"))]
NO_CASES = [pytest.param(None, marks=pytest.mark.skip(reason="FAIRNESS_TEST_DATA has no reference cases"))]


@pytest.mark.parametrize("case", CASES or NO_CASES, ids=lambda case: case and case["id"])
def test_case(case, request):
    family = case["id"].partition("/")[0]
    if family == "detection":
        request.getfixturevalue("fo")
    solve = globals()[family]

    if case["expected"] == {"error": True}:
        with pytest.raises(fof.FairnessError):
            solve(case["inputs"], **case["parameters"])
    else:
        found = solve(case["inputs"], **case["parameters"])
        for key, expected in case["expected"].items():
            assert_same(found[key], expected, key)


def assert_same(found, expected, where):
    """Below the top level, the keys must be the same too."""
    found = found.item() if isinstance(found, np.generic) else found
    if isinstance(expected, dict):
        found = {str(key): value for key, value in found.items()}
        assert set(found) - {"all_passed"} == set(expected), where
        for key in expected:
            assert_same(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for i, own in enumerate(expected):
            assert_same(found[i], own, f"{where}[{i}]")
    elif expected is None:
        assert found is None or (isinstance(found, float) and math.isnan(found)), f"{where} is {found}"
    elif isinstance(expected, bool):
        assert found is expected, where
    elif isinstance(expected, str) and expected not in ("inf", "-inf"):
        assert found == expected, where
    else:
        assert found == pytest.approx(float(expected), abs=1e-9, rel=0), where


def table_of(given):
    if isinstance(given, str):
        return pd.read_csv(FOLDER / given, keep_default_na=False, na_values=[""], float_precision="round_trip")
    return pd.DataFrame(given)


def model_of(given):
    def predict(rows):
        total = pd.Series(float(given["intercept"]), index=rows.index)
        for column, weight in given["weights"].items():
            if isinstance(weight, dict):
                total += rows[column].map(lambda value, weight=weight: weight.get(str(value), 0.0)).astype(float)
            else:
                total += weight * rows[column]
        return (total if given["link"] == "identity" else 1 / (1 + np.exp(-total))).to_numpy()

    return predict


def audit_of(inputs, attributes, metric=None, truth="truth", **results):
    task = "regression" if metric in ("mse", "mae") else None
    results = results or {"prediction": "prediction"}
    options = {"task": task} if task else {"positive": 1}
    return fof.evaluate_table(table_of(inputs["table"]), attributes=attributes, truth=truth, **results, **options)


def figures(name, subject=None, **options):
    """By point comparison, the verdict must be the peer's."""
    result = fof.run_check(name, subject, decide="point", **options)
    passed = result.figures.get("all_passed", result.figures.get("passed"))
    assert result.verdict == {True: "pass", False: "fail", None: "inconclusive"}[passed]
    assert fof.run_check(name, subject, **options).summary
    return result.figures


def disparity(inputs, attribute, metric, truth="truth", prediction="prediction", **options):
    audit = audit_of(inputs, [attribute], metric, truth, prediction=prediction)
    found = figures("disparity", audit, attribute=attribute, metric=metric, **options)
    return {**found, "intervals": found["verifyml_intervals"]}


def min_max(inputs, attribute, metric, threshold, score_threshold=None, **columns):
    audit = audit_of(inputs, [attribute], metric, **columns)
    options = {"attribute": attribute, "metric": metric, "threshold": threshold, "score_threshold": score_threshold}
    return figures("min_max", audit, **options)


def perturbation(inputs, **options):
    given = {"model": model_of(inputs["model"]), "permutation": inputs["permutation"]}
    return figures("perturbation", table_of(inputs["table"]), **given, **options)


def importance(inputs, **options):
    return figures("importance", **inputs, **options)


def data_shift(inputs, **options):
    return figures("data_shift", table_of(inputs["current"]), baseline=table_of(inputs["reference"]), **options)


def freq_vs_freq(inputs, **options):
    return figures("freq_vs_freq", table_of(inputs["table"]), **options)


def freq_vs_ref(inputs, **options):
    return figures("freq_vs_ref", table_of(inputs["table"]), **options)


def risk(inputs, **options):
    return figures("risk", table_of(inputs["table"]), **options)


def gaps(inputs, attribute, **columns):
    return figures("gaps", audit_of(inputs, [attribute], **columns), attribute=attribute, limit=0.1)


def consistency(inputs, **options):
    return figures("consistency", table_of(inputs["table"]), model=model_of(inputs["model"]), limit=0.9, **options)


def parity(inputs, attributes, method, aggregate, **columns):
    audit = audit_of(inputs, attributes, **columns)
    found = figures("parity", audit, attributes=attributes, method=method, aggregate=aggregate, limit=0.1)
    direct = dataclasses.asdict(audit.parity(*attributes, method=method, aggregate=aggregate))
    np.testing.assert_equal(direct, {name: found[name] for name in direct})
    return found


def biometric_summary(inputs, alpha):
    return dataclasses.asdict(fof.biometric_summary(inputs["fmr"], inputs["fnmr"], alpha=alpha))


RATES = ["precision", "recall", "f1", "fpr", "accuracy"]


def classification(inputs, task, threshold, zero_division=None, labels=None):
    results = {"score": "score", "positive": 1} if task == "binary" else {"labels": labels}
    audit = fof.evaluate_table(
        table_of(inputs["table"]),
        attributes=[],
        truth="truth",
        task="multilabel" if task == "multilabel" else None,
        threshold=threshold,
        **results,
    )
    report = audit.class_report(zero_division=zero_division)
    if task == "binary":
        return report.classes.iloc[0].to_dict()
    return {
        "classes": report.classes[["tp", "fp", "fn", "tn", *RATES]].to_dict("index"),
        "macro": {name: report.macro[name] for name in RATES},
        "predicted": [name or None for name in audit.to_pandas().get("predicted", [])],
        **report.overall,
    }


def detection(inputs, zero_division=None, **options):
    import fiftyone as fo

    objects = [own for image in inputs["images"] for own in image["truths"] + image["detections"]]
    shapes = {shape for own in objects for shape in ("box", "polygon", "mask") if shape in own}
    holder, name = (fo.Polylines, "polylines") if "polygon" in shapes else (fo.Detections, "detections")
    samples = []
    for i, image in enumerate(inputs["images"]):
        masks = [own["mask"]["size"] for own in image["truths"] + image["detections"] if "mask" in own]
        height, width = masks[0] if masks else (1024, 1024)
        fields = {side: holder(**{name: [label_of(own, width, height) for own in image[side]]}) for side in image}
        metadata = fo.ImageMetadata(width=width, height=height)
        samples.append(fo.Sample(f"{i}.png", metadata=metadata, truth=fields["truths"], found=fields["detections"]))
    dataset = fo.Dataset()
    dataset.add_samples(samples)

    audit = fof.evaluate(
        dataset, "found", gt_field="truth", task="detection", matching="voc", use_masks="mask" in shapes, **options
    )
    report, matches = audit.class_report(zero_division=zero_division), audit.matches().set_index("id")
    outcomes = [
        [
            truths.index(matches.truth_id[own]) if matches.status[own] == "matched" else matches.status[own]
            for own in found or ()
        ]
        for truths, found in zip(*dataset.values([f"truth.{name}.id", f"found.{name}.id"]), strict=True)
    ]
    rates = ["precision", "recall", "f1"]
    return {
        "matches": outcomes,
        "classes": report.classes[["threshold", "tp", "fp", "fn", *rates, "ap"]].to_dict("index"),
        "macro": {rate: report.macro[rate] for rate in [*rates, "ap"]},
        "micro": {rate: report.micro[rate] for rate in rates},
        **report.overall,
    }


def label_of(own, width, height):
    import fiftyone as fo

    fields = {"label": own["label"], "confidence": own.get("score"), **({"ignore": True} if own.get("ignore") else {})}
    if "mask" in own:
        runs = own["mask"]["counts"]
        pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
        return fo.Detection(bounding_box=[0, 0, 1, 1], mask=pixels, **fields)
    if "polygon" in own:
        points = [(x / width, y / height) for x, y in own["polygon"]]
        return fo.Polyline(points=[points], closed=True, filled=True, **fields)
    x1, y1, x2, y2 = own["box"]
    return fo.Detection(bounding_box=[x1 / width, y1 / height, (x2 - x1) / width, (y2 - y1) / height], **fields)


COUNTS = ["genuine", "impostor", "false_matches", "false_non_matches", "failed_pairs", "fmr", "fnmr"]


def verification(inputs, attribute, **options):
    audit = fof.evaluate_pairs(
        table_of(inputs["table"]),
        attributes=[] if attribute is None else [attribute],
        embeddings=inputs.get("embeddings"),
        **options,
    )
    report = audit.verification(attribute)
    return {
        "threshold": report.threshold,
        "overall": {name: report.overall[name] for name in COUNTS},
        "groups": None if attribute is None else report.groups[[*COUNTS, "delta_fnmr"]].to_dict("index"),
        "similarity": audit.to_pandas()["similarity"].tolist(),
        "fte_rate": report.overall.get("fte_rate"),
    }
