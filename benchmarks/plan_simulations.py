"""How many labels a plan saves, and whether its intervals hold, on seeded synthetic tables with a known truth.

Usage: python benchmarks/plan_simulations.py [RUNS]
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
from simulations import MAR_ODDS, MAR_STEPS, quantiles, scores

from fiftyone_fairness.analysis import metrics, weighting
from fiftyone_fairness.analysis.attributes import Attribute
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.plans import drawing, forecast
from fiftyone_fairness.analysis.scope import Scope, to_estimates, to_gaps

PEOPLE_PER_IMAGE = 1.3
GROUP = {"group": ["a"]}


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
        n = self.people
        images = np.repeat(np.arange(n), rng.geometric(1 / PEOPLE_PER_IMAGE, n))[:n]
        in_group = (rng.random(n) < self.share)[images]
        results = scores(quantiles(rng, images), np.where(in_group, *self.means), self.kind)
        described = {
            CONCEPT: Attribute((), ((),), np.zeros(n, dtype=np.intp)),
            "group": Attribute(("rest", "a"), ((0,), (1,)), in_group.astype(np.intp)),
        }
        return Outcomes("scores", np.arange(n), images, described, (metrics.SCORE,), {"score": results}, results == 0)

    def run(self, rng):
        """One population's weighted estimate and gap, and the squared error of as many labels at random.

        It takes a plan's steps on row numbers, as looking up ids would take most of the time.
        """
        table = self.population(rng)
        rows, strata, _ = drawing.in_order(table, self.labels, int(rng.integers(2**31)))
        drawn_from = strata[: self.labels]
        weights = (np.bincount(strata) / np.bincount(drawn_from))[drawn_from]
        table = replace(table, drawn_by=drawing.drawn_by(table))
        weighted = weighting.weighted(table.take(rows[: self.labels]), weights, drawn_from)
        scope = Scope(weighted, metrics.SCORE)
        inside, outside = scope.sides(GROUP, None)
        at_random = self._variance_at_random(rng, table.scores["score"], table.members(GROUP))
        return scope.side(inside), scope.sample.contrast(inside, outside), at_random

    def forecast(self, rng):
        table = self.population(rng)
        return forecast.forecast(table, drawing.draw(table, self.labels, 0), [self.labels], self.share)["margin"].item()

    def _variance_at_random(self, rng, results, in_group, draws=4):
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
    results = [scenario.run(rng) for _ in range(runs)]
    # A sample with nobody of the group gives no interval to judge.
    sides, contrasts, at_random = zip(*(result for result in results if result[1].n), strict=True)
    estimates, gaps = to_estimates(metrics.SCORE, sides), to_gaps(metrics.SCORE, contrasts)
    of_gap, of_estimate = _judged(gaps, -scenario.gap), _judged(estimates, scenario.means[0])
    return {
        "saving": np.mean(at_random) / np.mean([(gap.value + scenario.gap) ** 2 for gap in gaps]),
        "coverage": of_gap["coverage"],
        "width": of_gap["width"],
        "bias": of_gap["bias"],
        "p<0.05": np.mean([gap.p_value < 0.05 for gap in gaps]),
        "group_coverage": of_estimate["coverage"],
        "group_width": of_estimate["width"],
        "forecast": scenario.forecast(rng) / np.mean([(gap.high - gap.low) / 2 for gap in gaps]),
    }


def _judged(figures, truth):
    value, low, high = np.array([(figure.value, figure.low, figure.high) for figure in figures]).T
    return {
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "width": np.mean(high - low) / (3.92 * value.std()),
        "bias": value.mean() - truth,
    }


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for scenario in SCENARIOS:
        figures = ", ".join(f"{name} {value:.3f}" for name, value in measure(scenario, runs).items())
        print(f"{scenario}: {figures}", flush=True)
