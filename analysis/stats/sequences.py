"""Confidence levels for intervals that hold at every look, however often the data grows and is looked at again.

This is the normal-mixture confidence sequence (Robbins, 1970). It needs no memory of earlier looks.
"""

import math

from scipy import special

# The sequence is tightest at about eight times this many people. It must not depend on the data.
_TUNED_SIZE = 200
# Beyond this quantile, a wrong interval is so rare that no number of looks matters, and a level would round to 1.
_LARGEST_QUANTILE = 6.0
# Quantiles are rounded up to a multiple of this, so that groups of similar size share one computation.
_QUANTILE_STEP = 0.02


def level_of_one_look(level: float, n: int) -> float:
    """The level at which to take an interval on `n` people, so that those of all looks hold together at `level`."""
    ratio = max(n, 1) / _TUNED_SIZE
    quantile = math.sqrt((1 + 1 / ratio) * math.log((1 + ratio) / (1 - level) ** 2))
    quantile = min(math.ceil(quantile / _QUANTILE_STEP) * _QUANTILE_STEP, _LARGEST_QUANTILE)
    return float(1 - 2 * special.ndtr(-quantile))
