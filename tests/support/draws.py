"""How many random cases a test draws. `scripts/test --quick` runs the same tests on a fifth as many."""

import math
import os

IS_QUICK = bool(os.environ.get("FAIRNESS_TEST_QUICK"))
_DIVISOR = 5 if IS_QUICK else 1


def draws(in_full):
    return max(in_full // _DIVISOR, 2)


def bound(in_full, expected):
    """The bound on a figure that is estimated from `draws`. With fewer of them, it strays further from `expected`."""
    return in_full + (in_full - expected) * (math.sqrt(_DIVISOR) - 1)
