"""The classes in which two groups differ most, as in the FACET paper, ranked by evidence."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import queries
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.scope import Scope, to_estimates, to_gaps
from fiftyone_fairness.analysis.stats.corrections import benjamini_hochberg
from fiftyone_fairness.errors import FairnessError

_COLUMNS = (
    CONCEPT,
    "group_value",
    "reference_value",
    "value",
    "low",
    "high",
    "p_value",
    "n",
    "n_reference",
    "too_few",
    "evidence",
)


def ranked(
    table: Outcomes, group: Mapping[str, Any], reference: Mapping[str, Any] | None, metric: str | None
) -> pd.DataFrame:
    """A row for each class. The largest gap that its interval vouches for comes first, and too few people last."""
    measured = table.metric(metric)
    members, others = table.resolve_sides(group, reference)
    split_by = [*members, *(others or ())]
    if not table.concepts:
        raise FairnessError("This audit has no classes. Use disparity() for the gap over everyone.")
    if CONCEPT in split_by:
        raise FairnessError(f"The two groups are compared within each class, so take {CONCEPT!r} out of them.")

    rows = []
    for concept in table.concepts:
        scope = Scope(table, measured, concept, by=split_by)
        inside, outside = scope.sides(members, others)
        gap = to_gaps(measured, [scope.sample.contrast(inside, outside)])[0]
        of_group, of_reference = to_estimates(measured, [scope.side(inside), scope.side(outside)])
        rows.append(
            {
                CONCEPT: concept,
                "group_value": of_group.value,
                "reference_value": of_reference.value,
                **asdict(gap),
                "too_few": gap.too_small or not queries.has_enough_people(scope, inside, outside),
            }
        )
    frame = pd.DataFrame(rows)

    # The interval's end that is nearest to no gap. It is negative where the interval holds 0.
    frame["at_least"] = np.maximum(frame["low"], -frame["high"])
    tested = ~frame["too_few"] & frame["p_value"].notna()
    survives = np.zeros(len(frame), dtype=bool)
    survives[tested] = benjamini_hochberg(frame["p_value"][tested].to_numpy()) <= queries.ALPHA
    frame["evidence"] = survives & (frame["at_least"] > 0)
    frame = frame.sort_values(["too_few", "evidence", "at_least"], ascending=[True, False, False], ignore_index=True)
    return frame[list(_COLUMNS)]
