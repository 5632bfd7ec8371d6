import csv
import gzip
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, true_negative_rate, true_positive_rate
from sklearn.metrics import balanced_accuracy_score

EXAMPLE = Path(__file__).parent.parent / "examples" / "adult.py"


def test_the_adult_example_equals_an_independent_computation(data, tmp_path):
    example = runpy.run_path(str(EXAMPLE))

    model, figures, checked = example["main"](data / "adult", tmp_path / "adult.html")

    with gzip.open(data / "adult/adult.test.gz", "rt") as file:
        lines = [row for row in csv.reader(file, skipinitialspace=True) if len(row) == 15 and "?" not in row]
    rows = pd.DataFrame(lines, columns=example["COLUMNS"]).astype(dict.fromkeys(example["NUMBERS"], float))
    rows["race"], truth = np.where(rows.race == "White", "White", "Other"), rows.income == ">50K."

    def predict(**changes):
        return model.predict(rows.assign(**changes)[model.feature_names_in_]) == ">50K"

    four = [predict(sex=sex, race=race) for sex in ("Male", "Female") for race in ("White", "Other")]
    expected = {
        "Balanced accuracy": balanced_accuracy_score(truth, predict()),
        "S-Con, by relationship": np.mean(predict(relationship="Husband") == predict(relationship="Wife")),
        "S-Con, by marital status": np.mean(predict() == predict(**{"marital-status": "Married-civ-spouse"})),
        "GR-Con": np.mean(np.sum(four, axis=0) % 4 == 0),
    }
    for by in ("sex", "race"):
        rates = {"tpr": true_positive_rate, "tnr": true_negative_rate}
        gaps = MetricFrame(metrics=rates, y_true=truth, y_pred=predict(), sensitive_features=rows[by]).difference()
        expected |= {f"RMS gap, {by}": np.sqrt(np.mean(gaps**2)), f"Maximum gap, {by}": gaps.max()}
    assert len(rows) == 16_281 - 1_221
    assert figures == pytest.approx(expected, abs=1e-9)
    theirs = {"disparity", "min_max", "perturbation", "importance", "data_shift", "freq_vs_freq", "freq_vs_ref", "risk"}
    assert theirs <= {result.check for result in checked}
    assert (tmp_path / "adult.html").read_text(encoding="utf-8").count("<svg") > len(checked.results)
