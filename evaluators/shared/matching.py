"""Greedy matching of predictions to people, as in pycocotools, for all images at once.

People and predictions compete within groups. A group is usually an image, and sometimes one class in an image.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.core.boxes import Overlap, ranges

COCO_IOUS = tuple(np.linspace(0.5, 0.95, 10).tolist())
MAX_PREDICTIONS = 100
# So few pairs stay in the processor's cache from one step to the next.
_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Matches:
    """What became of each person. Predictions are known by their position, and -1 is none.

    Attributes:
        prediction: shape (people, ious). Who matched the person at each threshold.
        best_iou: the highest IoU with any prediction.
        free_iou: the highest IoU with a prediction that no other person took at the lowest threshold.
        nearest: the person's match at the lowest threshold, else the prediction with `best_iou`.
        taker: the other person who took `nearest` at the lowest threshold.
    """

    prediction: Ints
    best_iou: Floats
    free_iou: Floats
    nearest: Ints
    taker: Ints


class Pairs(NamedTuple):
    """People and predictions that overlap, with each prediction's rank by confidence in its group."""

    person: Ints
    prediction: Ints
    rank: Ints
    iou: Floats


def match(
    person_groups: Ints,
    prediction_groups: Ints,
    confidences: Floats,
    overlap: Overlap,
    *,
    ious: Sequence[float] = COCO_IOUS,
    most: int | None = MAX_PREDICTIONS,
) -> Matches:
    """Let each group's `most` surest predictions claim people, by falling confidence, anew at each threshold.

    A prediction takes the free person that it overlaps most, and the later one on a tie. Pass everyone in the image:
    leaving a neighbour out frees their prediction. Crowds can be left out, as a prediction falls back on a crowd only
    when it could claim nobody.
    """
    n_people = len(person_groups)
    pairs = overlapping(person_groups, prediction_groups, confidences, overlap, most)
    person, prediction, _, iou = pairs
    matched = _claim(pairs, n_people, np.array(ious))

    found = np.flatnonzero(matched[:, 0] >= 0)
    owner = np.full(len(confidences), -1)
    owner[matched[found, 0]] = found
    is_free = (owner[prediction] < 0) | (owner[prediction] == person)
    best_iou = _largest(iou, person, n_people)

    nearest = np.full(n_people, -1)
    is_best = iou == best_iou[person]
    np.maximum.at(nearest, person[is_best], prediction[is_best])
    nearest[found] = matched[found, 0]
    taker = np.append(owner, -1)[nearest]
    taker[found] = -1
    return Matches(matched, best_iou, _largest(iou[is_free], person[is_free], n_people), nearest, taker)


def best_overlaps(person_groups: Ints, prediction_groups: Ints, overlap: Overlap) -> tuple[Floats, Floats]:
    """The highest overlap of each person with any prediction, and of each prediction with any person."""
    pairs = overlapping(person_groups, prediction_groups, np.zeros(len(prediction_groups)), overlap, None)
    of_people = _largest(pairs.iou, pairs.person, len(person_groups))
    return of_people, _largest(pairs.iou, pairs.prediction, len(prediction_groups))


def surest(groups: Ints, confidences: Floats, most: int | None) -> Bools:
    """Which predictions are among the `most` surest of their group."""
    kept = np.ones(len(groups), dtype=bool)
    counts = np.unique(groups, return_counts=True)[1]
    if most is not None and counts.max(initial=0) > most:
        kept[_by_group_then_confidence(groups, confidences)] = _ranks(counts) < most
    return kept


def overlapping(
    person_groups: Ints, prediction_groups: Ints, confidences: Floats, overlap: Overlap, most: int | None
) -> Pairs:
    """Every overlapping person and prediction of one group, in the order of the groups and then by confidence."""
    n_groups = max(person_groups.max(initial=-1), prediction_groups.max(initial=-1)) + 1
    predictions = _by_group_then_confidence(prediction_groups, confidences)
    ranks = _ranks(np.bincount(prediction_groups, minlength=n_groups))
    if most is not None:
        predictions, ranks = predictions[ranks < most], ranks[ranks < most]

    # With the people sorted by group, each prediction's rivals are one run of them.
    people = np.argsort(person_groups, kind="stable")
    group_sizes = np.bincount(person_groups, minlength=n_groups)
    run_starts = (np.cumsum(group_sizes) - group_sizes)[prediction_groups[predictions]]
    run_lengths = group_sizes[prediction_groups[predictions]]
    cuts = np.searchsorted(np.cumsum(run_lengths), np.arange(_PAIRS_AT_ONCE, run_lengths.sum(), _PAIRS_AT_ONCE))
    parts = []
    for chunk in np.split(np.arange(len(predictions)), cuts):
        person = people[ranges(run_starts[chunk], run_lengths[chunk])]
        position = np.repeat(chunk, run_lengths[chunk])
        iou = overlap(person, predictions[position])
        touching = np.flatnonzero(iou > 0)
        position = position[touching]
        parts.append(Pairs(person[touching], predictions[position], ranks[position], iou[touching]))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def _ranks(counts: Ints) -> Ints:
    """0, 1, 2, ... anew for each count."""
    return ranges(np.zeros(len(counts), dtype=np.intp), counts)


def _largest(values: Floats, owners: Ints, n_owners: int) -> Floats:
    largest = np.zeros(n_owners)
    np.maximum.at(largest, owners, values)
    return largest


def _by_group_then_confidence(groups: Ints, confidences: Floats) -> Ints:
    # Complex numbers sort by their real part first. On input that is already by image, this beats `lexsort`.
    keys = np.empty(len(groups), dtype=np.complex128)
    keys.real = groups
    keys.imag = -confidences
    return np.argsort(keys, kind="stable")


def _claim(pairs: Pairs, n_people: int, ious: Floats) -> Ints:
    """Each threshold is a bit, so one pass over the ranks matches at all of them, in all groups at once."""
    close_enough = np.flatnonzero(pairs.iou >= ious[0])
    person = pairs.person[close_enough]
    prediction = pairs.prediction[close_enough]
    rank = pairs.rank[close_enough]
    iou = pairs.iou[close_enough]
    first_pairs = np.flatnonzero(np.diff(prediction, prepend=-1))
    pair_counts = np.diff(first_pairs, append=len(prediction))
    claimant = np.repeat(np.arange(len(first_pairs)), pair_counts)

    # A prediction that reaches several people tries them in turn: highest IoU first, the later person on a tie.
    torn = np.flatnonzero(pair_counts[claimant] > 1)
    preference = np.zeros(len(person), dtype=np.intp)
    preference[torn[np.lexsort((-person[torn], -iou[torn], claimant[torn]))]] = _ranks(pair_counts[pair_counts > 1])
    turn = rank * (preference.max(initial=0) + 1) + preference
    # NumPy sorts small integers by radix, which is much quicker.
    order = np.argsort(turn.astype(np.min_scalar_type(turn.max(initial=0))), kind="stable")

    reached_bits = (1 << np.searchsorted(ious, iou, side="right")) - 1
    taken_bits = np.zeros(n_people, dtype=np.intp)
    used_bits = np.zeros(len(first_pairs), dtype=np.intp)
    won_bits = np.zeros_like(reached_bits)
    for step in np.split(order, np.flatnonzero(np.diff(turn[order])) + 1):
        people, claimants = person[step], claimant[step]
        won = reached_bits[step] & ~taken_bits[people] & ~used_bits[claimants]
        won_bits[step] = won
        taken_bits[people] |= won
        used_bits[claimants] |= won

    matched = np.full((len(ious), n_people), -1)
    for bit, at_threshold in enumerate(matched):
        winners = np.flatnonzero(won_bits & (1 << bit))
        at_threshold[person[winners]] = prediction[winners]
    return matched.T
