"""Why people were missed, from the causes that the evidence names."""

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.outcomes import Outcomes


def why_missed(table: Outcomes, rows: Bools) -> pd.DataFrame:
    """Split the recall that `rows` lose. `lost` sums to 1 minus their recall; `n` counts the people affected."""
    has_score = table.has_score(table.metrics[0].name) if table.evidence.explains_misses else rows
    causes = table.evidence.causes(table, rows & has_score)
    frame = pd.DataFrame(causes, columns=["cause", "lost", "n"]).astype({"lost": float, "n": int})
    total = frame["lost"].sum()
    frame.insert(2, "share", frame["lost"] / total if total > 0 else np.nan)
    return frame
