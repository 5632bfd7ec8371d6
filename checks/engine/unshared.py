"""Why each of a baseline's rows has no counterpart in the audit that is checked against it."""

from dataclasses import dataclass

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.changes import Pair
from fiftyone_fairness.analysis.outcomes import Outcomes


@dataclass(frozen=True)
class Unshared:
    """Each array has an entry for each of the baseline's rows.

    Attributes:
        in_view: all but those whom the user chose not to audit this time.
        suspects: the people for whom the audit has no score, and no reason that clears the model.
    """

    in_view: Bools
    suspects: Bools


def explain(baseline: Outcomes, table: Outcomes, pair: Pair) -> Unshared:
    unscored = pair.unscored()
    if len(pair.before) == len(baseline):
        return Unshared(in_view=np.ones(len(baseline), dtype=bool), suspects=unscored & baseline.people)

    ids = baseline.ids.astype(str)
    left_out = table.left_out
    audited = np.isin(ids, pair.before.ids.astype(str))
    wanted = np.isin(ids, left_out.ids[left_out.wanted])
    chosen_away = np.isin(ids, left_out.ids[~left_out.wanted])

    # Formats 1 and 2 have no ids for those who were left out.
    knows_who_went_in = table.sample_ids is not None and bool((left_out.ids != "").all())
    in_view = audited | wanted if knows_who_went_in else ~chosen_away

    # Those without a prediction are judged by `unpredicted`. Any other reason should have held for the baseline too.
    suspects = np.isin(ids, left_out.ids[left_out.wanted & ~left_out.unanswered])
    suspects[audited] |= unscored
    if table.sample_ids is None:
        # A model's table may simply lack the rows that it failed on. A dataset's people are there whatever it does.
        suspects |= ~(audited | wanted | chosen_away)
    return Unshared(in_view, suspects & baseline.people)
