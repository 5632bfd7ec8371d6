"""How often a check passes or fails a synthetic model whose true figure sits exactly at the limit."""

import numpy as np
import pandas as pd
import simulations

import fiftyone_fairness as fof
from fiftyone_fairness.analysis import metrics
from fiftyone_fairness.analysis.scope import to_gaps
from fiftyone_fairness.analysis.stats.intervals import LEVEL, Sample
from fiftyone_fairness.checks.engine.judging import at_any_look

GAP = 0.05
# The options, and whether every group is at the limit or only the first.
CHECKS = {
    "max_gap": ({"check": "max_gap", "limit": GAP}, False),
    "min_value": ({"check": "min_value", "limit": simulations.MEAN - GAP}, True),
    "disparity, diff": ({"check": "disparity", "method": "diff", "limit": GAP}, False),
    "disparity, ratio": ({"check": "disparity", "limit": simulations.MEAN / (simulations.MEAN - GAP)}, False),
    "freq_vs_freq": ({"check": "freq_vs_freq", "target": "score", "limit": GAP}, False),
}


def at_the_limit(name, groups, each, runs, seed=0):
    """The shares of runs that pass and that fail. Half of the runs have mAR's scores, except for BRIO."""
    options, everyone = CHECKS[name]
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), each)
    verdicts = []
    for run in range(runs):
        image = rng.permutation(simulations.clusters_of(rng, len(group)))
        kind = "binary" if "target" in options else simulations.KINDS[run % 2]
        mean = simulations.MEAN - GAP * (everyone | (group == 0))
        score = simulations.scores(simulations.quantiles(rng, image), mean, kind)
        table = pd.DataFrame({"group": group, "image": image, "score": score})
        audit = fof.evaluate_table(table, score="score", attributes=["group"], cluster="image")
        verdicts.append(fof.check(audit, {"checks": [{**options, "attribute": "group"}]}).verdict)
    return verdicts.count("pass") / runs, verdicts.count("fail") / runs


def _looks(rng, gap, sizes, kind):
    """The ends of one gap's interval as its data grows: taken singly, and as `repeated: true` takes them."""
    image = simulations.clusters_of(rng, sizes[-1])
    group = rng.random(len(image)) < 0.5
    score = simulations.scores(simulations.quantiles(rng, image), simulations.MEAN - gap * group, kind)
    contrasts = [Sample(score[:n], image[:n]).contrast(group[:n], ~group[:n]) for n in sizes]

    def measure(level):
        return to_gaps(metrics.SCORE, contrasts, level)

    return [[(gap.low, gap.high) for gap in gaps] for gaps in (measure(LEVEL), at_any_look(measure)(LEVEL))]


def looked_at_often(inside, runs, looks=100, step=200, seed=0):
    """Who passes and who fails, with the true gap `inside` the limit. Returns the sizes, and two arrays of flags.

    Their axes are the run, single or repeated, and the look.
    """
    rng = np.random.default_rng(seed)
    sizes = step * np.arange(1, looks + 1)
    ends = np.array([_looks(rng, GAP - inside, sizes, simulations.KINDS[run % 2]) for run in range(runs)])
    return sizes, ends[..., 0] >= -GAP, ends[..., 1] < -GAP


def people_needed(sizes, passes):
    """The size at which half of the runs pass a single look, and by which half have passed a repeated gate."""
    single = passes[:, 0].mean(axis=0) >= 0.5
    repeated = np.logical_or.accumulate(passes[:, 1], axis=1).mean(axis=0) >= 0.5
    return sizes[single][0], sizes[repeated][0]
