"""How wide a gap's interval will be, before anybody is labelled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.plans.drawing import Draw, main_scores
from fiftyone_fairness.analysis.stats import intervals
from fiftyone_fairness.analysis.stats.intervals import LEVEL, NOBODY, Contrast

USUAL_SHARE = 0.2
COLUMNS = ["budget", "margin", "random_margin", "random_budget"]


def forecast(table: Outcomes, draw: Draw, budgets: Sequence[int], share: float = USUAL_SHARE) -> pd.DataFrame:
    """For each budget, how far the interval of a group's gap reaches each way, with the plan and at random.

    The group is `share` of everyone and has no gap. People who share a cluster are taken to share their group, which
    is the worst case. `random_budget` is how many labels at random would be as precise as the plan.
    """
    rows, scores = main_scores(table)
    positions = draw.positions_of(table)[rows]
    covered = positions >= 0
    rows, scores, strata = rows[covered], scores[covered], draw.strata[positions[covered]]
    if len(rows) == 0:
        return pd.DataFrame([[budget, np.nan, np.nan, budget] for budget in budgets], columns=COLUMNS)

    effects = (scores - scores.mean()) / len(rows)
    squares = np.bincount(strata, effects**2, len(draw.names))
    by_cluster = np.bincount(table.clusters[rows], effects)
    # Labelling fewer does not change what is due to people sharing clusters.
    from_clusters = max(intervals.dot(by_cluster, by_cluster) - squares.sum(), 0.0)
    sizes = np.bincount(draw.strata, minlength=len(draw.names))

    figures = []
    for asked in budgets:
        budget = min(asked, len(draw.ids))
        n_drawn = np.bincount(draw.strata[:budget], minlength=len(sizes))
        with_plan = float((squares * sizes / np.maximum(n_drawn, 1)).sum())
        at_random = float(squares.sum()) * len(draw.ids) / budget
        margins = [
            _margin(
                table.metrics[0], float(scores.mean()), variance + from_clusters, len(rows) * budget / sum(sizes), share
            )
            for variance in (with_plan, at_random)
        ]
        random_budget = round(budget * at_random / with_plan) if with_plan else budget
        figures.append([budget, *margins, random_budget])
    return pd.DataFrame(figures, columns=COLUMNS)


def _margin(metric: Metric, mean: float, variance: float, n_labelled: float, share: float) -> float:
    """Half the width of a gap's interval, given the variance that everyone's mean would have as a group's."""
    if not metric.bounded:
        return float(special.ndtri((1 + LEVEL) / 2) * np.sqrt(variance / (share * (1 - share))))
    # Where all score alike, each label is one trial.
    size = mean * (1 - mean) / variance if variance > 1e-20 else n_labelled
    group = NOBODY._replace(mean=mean, size=size * share)
    others = NOBODY._replace(mean=mean, size=size * (1 - share))
    _, low, high, _ = intervals.gaps([Contrast(group, others, 1.0, 0.0, 0, 0)])
    return float(high[0] - low[0]) / 2
