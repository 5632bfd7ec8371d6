"""Regression: each row's error is its prediction minus its truth."""

from dataclasses import replace

import numpy as np

from fiftyone_fairness.analysis import attributes
from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats
from fiftyone_fairness.analysis.metrics import AMOUNT, SIGNED, Metric
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.evaluators.classification import Marks

TASK = "regression"
_LARGEST = 1e70


def mark(truth: Floats, predicted: Floats, tolerance: float | None) -> Marks:
    """A row counts as missed when it is off by more than `tolerance`, by default when it is in the worst tenth."""
    error = predicted - truth
    size = np.abs(error)
    if not size.max() < _LARGEST:
        raise FairnessError(f"A prediction is off by {size.max():g}, which is too much to square. Check the units.")
    mae = Metric(
        "mae", "MAE", "have a mean absolute error that is {points} {lower}", False, form=AMOUNT, margin=tenth(size)
    )
    mse = Metric(
        "mse", "MSE", "have a mean squared error that is {points} {lower}", False, form=AMOUNT, margin=tenth(size**2)
    )
    signed = Metric(
        "error",
        "Signed error",
        "have predictions that lean {points} {lower}",
        False,
        form=SIGNED,
        best_at_zero=True,
        margin=tenth(size),
    )
    return Marks(
        (mae, mse, signed),
        {"mae": size, "mse": size**2, "error": error},
        worst_tenth(size) if tolerance is None else size > tolerance,
        {"true_value": truth, "predicted_value": predicted},
        {"tolerance": tolerance},
    )


def true_ranges(truth: Floats) -> Attribute:
    """The truth in quarters. Errors often depend on it, so gaps are adjusted for it too."""
    edges = np.unique(np.quantile(truth, [0.25, 0.5, 0.75], method="higher")).tolist()
    return replace(attributes.binned("true_range", truth, sorted({float(f"{e:.3g}") for e in edges})), derived=True)


def tenth(sizes: Floats) -> float:
    """A round tenth of the mean: a gap that matters."""
    return float(f"{np.nanmean(sizes) / 10:.1g}") or 1.0


def worst_tenth(badness: Floats) -> Bools:
    return badness > np.nanquantile(badness, 0.9)
