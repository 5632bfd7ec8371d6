"""Every case in the test data's `messy` folder gives its stated result."""

import json
import os
import warnings
from pathlib import Path

import pandas as pd
import pytest

import fiftyone_fairness as fof

_expected = Path(os.environ.get("FAIRNESS_TEST_DATA", "")) / "messy" / "expected.json"
CASES = json.loads(_expected.read_text()) if _expected.is_file() else [{"id": "no-data"}]
# What the user says, as options of the loader and of the import.
TOLD = {
    "relative, top-left corner": ({"box_format": "xywh"}, {}),
    "xyxy": ({}, {"box_format": "xyxy"}),
    "skip unknown images": ({}, {"skip_unknown_images": True}),
    "category 0 is person": ({}, {"categories": {0: "person", 1: "bicycle"}}),
}


def run(case, folder, name, loading, importing):
    by = [case["by"]] if isinstance(case["by"], str) else case["by"]
    if "records" in case:
        return fof.evaluate_table(
            folder / case["records"], truth="truth", prediction="prediction", attributes=by
        ).by_group(*by)
    load = fof.load_coco if case["labels"].endswith(".json") else fof.load_table
    dataset = load(folder / case["images"], folder / case["labels"], name=name, overwrite=True, **loading)
    if "attributes" in case:
        fof.add_attributes(dataset, folder / case["attributes"], on="person_id")
    fof.import_predictions(dataset, folder / case["predictions"], label_field="pred", **importing)
    return fof.evaluate(dataset, "pred", use_masks=case.get("masks", False)).by_group(*by)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(data, name, case):
    if "error" in case:
        with pytest.raises(fof.FairnessError) as error:
            run(case, data / "messy", name, {}, {})
        assert [part for part in case["error"] if part not in str(error.value)] == [], str(error.value)
        if "told" not in case:
            return

    with warnings.catch_warnings(record=True, action="always", category=fof.FairnessWarning) as caught:
        frame = run(case, data / "messy", name, *TOLD[case["told"]] if "told" in case else ({}, {}))

    groups = [" & ".join(map(str, key)) for key in frame.iloc[:, :-4].itertuples(index=False)]
    assert dict(zip(groups, frame["n"], strict=True)) == case["people"]
    assert {g: None if pd.isna(v) else v for g, v in zip(groups, frame["value"], strict=True)} == pytest.approx(
        case["recall"]
    )
    notes = [str(warning.message) for warning in caught if warning.category is fof.FairnessWarning]
    assert any(all(part in note for part in case["warning"]) for note in notes) if "warning" in case else True, notes
    assert notes == [] or case["id"] != "clean"
