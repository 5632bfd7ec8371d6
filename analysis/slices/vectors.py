"""Checking embeddings that come from outside."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fiftyone_fairness.analysis.slices.space import Vectors, parts
from fiftyone_fairness.errors import FairnessError


def as_matrix(given: Any, n_rows: int | None) -> Vectors:
    """An array, a tensor, a data frame or a list of vectors as rows of numbers. An array is not copied."""
    if hasattr(given, "detach"):
        given = given.detach().cpu().float().numpy()
    try:
        matrix = np.asarray(given)
        if matrix.dtype.kind not in "fiubc":
            matrix = np.array(matrix.tolist(), dtype=float)
    except (TypeError, ValueError) as error:
        raise FairnessError(
            "The embeddings are not numbers in rows of one length. Give an array with a vector for each person."
        ) from error
    if matrix.ndim != 2 or matrix.shape[1] == 0 or matrix.dtype.kind == "c":
        raise FairnessError(
            f"The embeddings have the shape {matrix.shape} and the type {matrix.dtype}. Give an array of real numbers, "
            "with a row for each person and a column for each dimension."
        )
    if n_rows is not None and len(matrix) != n_rows:
        raise FairnessError(
            f"The embeddings have {len(matrix):,} rows, and the audit has {n_rows:,}. Give one for each row of "
            "audit.to_pandas(), in that order. Whoever is in audit.left_out has no row there."
        )
    return matrix


def require_finite(vectors: Vectors, name_of_row: Callable[[int], str]) -> None:
    is_finite = np.ones(len(vectors), dtype=bool)
    for part in parts(len(vectors)):
        is_finite[part] = np.isfinite(vectors[part]).all(axis=1)
    bad = np.flatnonzero(~is_finite)
    if len(bad):
        others = f", as do {len(bad) - 1:,} more" if len(bad) > 1 else ""
        raise FairnessError(
            f"The embedding of {name_of_row(int(bad[0]))} holds NaN or infinity{others}. Make those again."
        )
