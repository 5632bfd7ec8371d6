"""Audit a scikit-learn income model on UCI Adult, run every VerifyML and BRIO check, and write a report.

    python examples/adult.py FOLDER [REPORT]

FOLDER holds `adult.data` and `adult.test` as published, gzipped or not. This needs scikit-learn and SHAP. The data is
from the 1994 US Census, extracted by Barry Becker and Ronny Kohavi (CC BY 4.0).
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fiftyone_fairness as fof

COLUMNS = [
    "age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation", "relationship", "race",
    "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country", "income",
]  # fmt: skip
NUMBERS = ["age", "education-num", "capital-gain", "capital-loss", "hours-per-week"]
CATEGORIES = ["workclass", "marital-status", "occupation", "relationship", "race", "sex"]
POLICY = Path(__file__).with_name("adult.yml")


def read(folder: Path, name: str) -> pd.DataFrame:
    """As in the SenSeI paper (arXiv:2006.14168), rows with a missing cell are dropped, and race is White or not."""
    path = folder / name if (folder / name).exists() else folder / f"{name}.gz"
    rows = pd.read_csv(path, names=COLUMNS, skipinitialspace=True, na_values="?", comment="|").dropna()
    return rows.assign(income=rows.income.str.rstrip("."), race=rows.race.where(rows.race == "White", "Other"))


def train(rows: pd.DataFrame) -> Pipeline:
    prepare = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(handle_unknown="ignore"), CATEGORIES))
    model = make_pipeline(prepare, LogisticRegression(class_weight="balanced", max_iter=500))
    return model.fit(rows[NUMBERS + CATEGORIES], rows.income)


def main(folder: str, report: str = "adult.html") -> tuple[Pipeline, dict[str, float], fof.CheckReport]:
    training, test = read(Path(folder), "adult.data"), read(Path(folder), "adult.test")
    model = train(training)
    test["score"] = model.predict_proba(test[NUMBERS + CATEGORIES])[:, 1]
    test["prediction"] = model.predict(test[NUMBERS + CATEGORIES])
    audit = fof.evaluate_table(
        test, attributes=["sex", "race"], truth="income", prediction="prediction", score="score", positive=">50K"
    )

    checked = fof.check(audit, POLICY, model=model, data=test, baseline=training)

    figures = {result.name: result.figures["consistency"] for result in checked if result.check == "consistency"}
    for result in (result for result in checked if result.check == "gaps"):
        by = result.parameters["attribute"][0]
        figures["Balanced accuracy"] = result.figures["balanced_accuracy"]
        figures |= {f"RMS gap, {by}": result.figures["gap_rms"], f"Maximum gap, {by}": result.figures["gap_max"]}
    print(pd.Series(figures).round(3).to_string(), checked, sep="\n\n")
    use = "An example only. It predicts whether someone in the 1994 US Census earned over $50,000."
    print("Wrote", fof.write_report({"Income model": audit}, report, policy=checked, intended_use=use))
    return model, figures, checked


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
