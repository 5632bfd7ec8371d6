"""Why people were missed, from the causes that the evidence names."""

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.parts import Cause
from fiftyone_fairness.core.values import fold
from fiftyone_fairness.errors import no_such


def why_missed(table: Outcomes, rows: Bools) -> pd.DataFrame:
    """Split the recall that `rows` lose. `lost` sums to 1 minus their recall; `n` counts the people affected."""
    causes = [(cause.cause, cause.lost, len(cause.rows)) for cause in _causes(table, rows)]
    frame = pd.DataFrame(causes, columns=["cause", "lost", "n"]).astype({"lost": float, "n": int})
    total = frame["lost"].sum()
    frame.insert(2, "share", frame["lost"] / total if total > 0 else np.nan)
    return frame


def with_cause(table: Outcomes, name: str) -> Bools:
    """The people whom `why_missed` counts for a cause."""
    causes = _causes(table, table.people)
    named = [cause for cause in causes if fold(cause.cause) == fold(name)]
    if not named:
        raise no_such("cause", name, [cause.cause for cause in causes])
    return np.isin(np.arange(len(table)), named[0].rows)


def causes_in_words(table: Outcomes) -> list[str]:
    """Each row's causes in words, or "" if it has none or the task names none."""
    of_rows: list[list[str]] = [[] for _ in range(len(table))]
    if table.evidence.explains_misses:
        for cause in _causes(table, table.people):
            for row in cause.rows.tolist():
                of_rows[row].append(cause.cause)
    return ["; ".join(causes) for causes in of_rows]


def _causes(table: Outcomes, rows: Bools) -> list[Cause]:
    has_score = table.has_score(table.metrics[0].name) if table.evidence.explains_misses else rows
    return table.evidence.causes(table, rows & has_score)
