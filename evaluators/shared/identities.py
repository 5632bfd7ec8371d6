"""Identity switches, as the CLEAR MOT measures count them."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from fiftyone_fairness.analysis.attributes import Floats, Ints

Pair = tuple[int, int, float]
"""A person, a predicted identity, and the overlap of their boxes."""


def count_switches(moments: Ints, people: Ints, identities: Ints, ious: Floats, n_people: int) -> Ints:
    """How often each person is matched with another predicted identity than the last time that they were matched.

    The arrays have an entry for each pair of a true and a predicted box that overlap enough to match.

    Args:
        moments: a number for each pair's frame, which rises with time. No two videos share a person or an identity.
            Of two people in a frame who last had the same identity, the earlier one keeps it.
    """
    order = np.argsort(moments, kind="stable")
    pairs = list(zip(people[order].tolist(), identities[order].tolist(), ious[order].tolist(), strict=True))
    starts = np.flatnonzero(np.diff(moments[order], prepend=-1)).tolist()
    switches = np.zeros(n_people, dtype=np.intp)
    last_identity: dict[int, int] = {}
    for start, end in zip(starts, [*starts[1:], len(pairs)], strict=False):
        for person, identity in _new_matches(pairs[start:end], last_identity):
            switches[person] += last_identity.get(person, identity) != identity
            last_identity[person] = identity
    return switches


def _new_matches(pairs: list[Pair], last_identity: dict[int, int]) -> list[tuple[int, int]]:
    """In one frame, people keep their identity while it still fits. The rest are matched so as to overlap the most."""
    kept: dict[int, int] = {}
    for person, identity, _ in pairs:
        if last_identity.get(person) == identity:
            kept.setdefault(identity, person)
    settled = set(kept.values())
    open_pairs = [pair for pair in pairs if pair[0] not in settled and pair[1] not in kept]
    if len(open_pairs) <= 1:
        return [(person, identity) for person, identity, _ in open_pairs]
    of_people, of_identities, ious = zip(*open_pairs, strict=True)
    people, rows = np.unique(of_people, return_inverse=True)
    identities, columns = np.unique(of_identities, return_inverse=True)
    # One more match is worth more than any gain in overlap.
    worth = np.zeros((len(people), len(identities)))
    worth[rows, columns] = len(open_pairs) + np.array(ious)
    matches = zip(*linear_sum_assignment(worth, maximize=True), strict=True)
    return [(int(people[row]), int(identities[column])) for row, column in matches if worth[row, column] > 0]
