"""How many labels a plan saves, and whether its intervals hold, on seeded synthetic tables with a known truth.

Usage: python benchmarks/plan_simulations.py [RUNS]
"""

import functools
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from simulations import MAR_ODDS, MAR_STEPS, quantiles, scores

from fiftyone_fairness.analysis import metrics, queries
from fiftyone_fairness.analysis.attributes import Attribute
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.plans import drawing, forecast, labelled
from fiftyone_fairness.errors import quietly

PEOPLE_PER_IMAGE = 1.3
GROUP = {"group": "a"}


@dataclass(frozen=True)
class Scenario:
    """`missed` is the share of everyone who scores 0. The group is `gap` behind the rest, and has its own images."""

    kind: str
    missed: float
    share: float
    gap: float
    labels: int
    people: int = 30_000

    @property
    def means(self):
        """The group's true mean, and that of the rest."""
        everyone = (1 - self.missed) * (MAR_ODDS @ MAR_STEPS if self.kind == "mar" else 1.0)
        return everyone - self.gap * (1 - self.share), everyone + self.gap * self.share

    def population(self, rng):
        """A table without attributes, and who is in the group."""
        n = self.people
        images = np.repeat(np.arange(n), rng.geometric(1 / PEOPLE_PER_IMAGE, n))[:n]
        in_group = (rng.random(n) < self.share)[images]
        results = scores(quantiles(rng, images), np.where(in_group, *self.means), self.kind)
        no_concept = Attribute((), ((),), np.zeros(n, dtype=np.intp))
        ids = _ids(n)
        table = Outcomes(
            "scores", ids, images, {CONCEPT: no_concept}, (metrics.SCORE,), {"score": results}, results == 0
        )
        return table, in_group

    def run(self, rng):
        """One population's weighted estimate and gap, the forecast margin, and the gap of as many labels at random."""
        table, in_group = self.population(rng)
        draw = drawing.draw(table, self.labels, int(rng.integers(2**31)))
        asked = draw.asked().tolist()
        answers = {"group": {row_id: "a" if in_group[int(row_id)] else "b" for row_id in asked}}
        # A sample with nobody of the group gives no interval to judge.
        if "a" not in answers["group"].values():
            return None
        with quietly():
            weighted = labelled.weighted_table(table, draw, answers, {})
        estimate = queries.estimate(weighted, GROUP, None, None)
        gap = queries.disparity(weighted, GROUP, None, None, None)
        margin = forecast.forecast(table, draw, [self.labels], self.share)["margin"].item()
        return estimate, gap, margin, self._variance_at_random(rng, table.scores["score"], in_group)

    def _variance_at_random(self, rng, results, in_group, draws=20):
        """The mean squared error of the gap in simple random samples."""
        rows = np.stack([rng.choice(self.people, self.labels, replace=False) for _ in range(draws)])
        inside, sampled = in_group[rows], results[rows]
        with np.errstate(invalid="ignore"):
            gaps = (sampled * inside).sum(1) / inside.sum(1) - (sampled * ~inside).sum(1) / (~inside).sum(1)
        return np.nanmean((gaps + self.gap) ** 2)


SCENARIOS = (
    Scenario("binary", 0.02, 0.2, 0.02, 1000),
    Scenario("binary", 0.02, 0.2, 0.0, 1000),
    Scenario("binary", 0.05, 0.2, 0.0, 1000),
    Scenario("binary", 0.05, 0.2, 0.03, 1000),
    Scenario("binary", 0.05, 0.2, 0.05, 100),
    Scenario("binary", 0.10, 0.2, 0.05, 1000),
    Scenario("binary", 0.25, 0.2, 0.05, 1000),
    Scenario("binary", 0.05, 0.03, 0.10, 300),
    Scenario("mar", 0.05, 0.2, 0.03, 1000),
    Scenario("mar", 0.05, 0.2, 0.0, 1000),
)


def measure(scenario, runs, seed=0):
    """`saving` is a random sample's squared error over the plan's. `width` is the mean width over the oracle's."""
    rng = np.random.default_rng(seed)
    results = filter(None, (scenario.run(rng) for _ in range(runs)))
    estimates, gaps, margins, at_random = zip(*results, strict=True)
    of_gap, of_estimate = _judged(gaps, -scenario.gap), _judged(estimates, scenario.means[0])
    return {
        "saving": np.mean(at_random) / np.mean([(gap.value + scenario.gap) ** 2 for gap in gaps]),
        "coverage": of_gap["coverage"],
        "width": of_gap["width"],
        "bias": of_gap["bias"],
        "p<0.05": np.mean([gap.p_value < 0.05 for gap in gaps]),
        "group_coverage": of_estimate["coverage"],
        "group_width": of_estimate["width"],
        "forecast": np.mean(margins) / np.mean([(gap.high - gap.low) / 2 for gap in gaps]),
    }


def _judged(figures, truth):
    value, low, high = np.array([(figure.value, figure.low, figure.high) for figure in figures]).T
    return {
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "width": np.mean(high - low) / (3.92 * value.std()),
        "bias": value.mean() - truth,
    }


@functools.cache
def _ids(n):
    return np.arange(n).astype(f"U{len(str(n))}")


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    rows = [{**vars(scenario), **measure(scenario, runs)} for scenario in SCENARIOS]
    print(pd.DataFrame(rows).drop(columns="people").round(3).to_string(index=False))
