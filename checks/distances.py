"""BRIO's distances between distributions, and intervals for them. Distributions lie along the last axis."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from fiftyone_fairness.analysis.attributes import Floats

_DRAWS = 2000
_STEP = 1e-4
Distance = Callable[..., Floats]


def kl(p: Floats, q: Floats) -> Floats:
    return special.rel_entr(p, q).sum(axis=-1) / math.log(2)


BETWEEN: dict[str, Distance] = {
    "tvd": lambda p, q: np.abs(p - q).sum(axis=-1) / 2,
    "max_gap": lambda p, q: np.abs(p - q).max(axis=-1),
    "js": lambda p, q: (kl(p, (p + q) / 2) + kl(q, (p + q) / 2)) / 2,
}
NORMALIZATIONS: dict[str, Callable[[float], float]] = {
    "D1": lambda k: 1 - 1 / (1 + k),
    "D0": lambda k: k,
    "D2": lambda k: 1 - math.exp(-k),
}


class Observed:
    """A group's distribution over the labels, and others that could have given its counts.

    Args:
        size: the effective number of independent rows.
    """

    def __init__(self, counts: Floats, size: float, seed: int) -> None:
        self.counts, self.size, self.shares = counts, size, counts / counts.sum()
        weights = self.shares * size + 0.5
        self.centre, self.draws = weights / weights.sum(), np.random.default_rng(seed).dirichlet(weights, _DRAWS)


class Span:
    """The interval of a convex distance of some distributions.

    A distance of samples leans high, so resampling alone would show a difference where there is none. The high end
    is a quantile of the draws all the same, which errs on the safe side. The low end is that of the distance's tangent
    plane, which lies under it everywhere, with Scheffe's allowance for having chosen the plane after seeing the data.
    """

    def __init__(self, distance: Distance, value: float, *sides: Observed) -> None:
        self.value, self.labels = value, len(sides[0].counts)
        self.centre = float(distance(*(side.centre for side in sides)))
        nudged = distance(*(side.centre + _STEP * (side.draws - side.centre) for side in sides))
        self.spread = float(np.sqrt(np.mean(((nudged - self.centre) / _STEP) ** 2)))
        self.drawn = np.sort(distance(*(side.draws for side in sides)))

    def ends(self, low_level: float, high_level: float) -> tuple[float, float]:
        reach = math.sqrt(special.chdtri(max(self.labels - 1, 1), 1 - low_level)) * self.spread
        high = float(self.drawn[min(int(_DRAWS * (1 + high_level) / 2), _DRAWS - 1)])
        return min(max(self.centre - reach, 0.0), self.value), max(high, self.value)
