"""Face verification, after NIST's FRVT: one threshold for everyone, and each group's two kinds of error.

The table has a row for each pair and, if the images are known, an auxiliary row for each image.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis import attributes, metrics
from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.errors import FairnessError, check_choice, counted, tell

TASK = "verification"
Codes = NDArray[Any]
# Doddington's rule of 30: with fewer errors than this, a rate is not known to within 30%.
_ENOUGH_ERRORS = 30


@dataclass(frozen=True)
class Pairs:
    """What is known of each pair.

    Attributes:
        similarity: NaN where a face could not be enrolled.
        identities, images: each side's code, if known.
        enrolled: whether each image has a face, if known.
    """

    genuine: Bools
    similarity: Floats
    identities: tuple[Codes, Codes] | None
    images: tuple[Codes, Codes] | None
    n_images: int = 0
    enrolled: Bools | None = None


def attribute(name: str, values: Attribute, a: Codes, b: Codes, pairs: Pairs) -> Attribute:
    """A pair has the values that both its sides have, and an image those of its own sides."""
    sets = {members: i for i, members in enumerate(dict.fromkeys([*values.sets, ()]))}
    small = values.codes.astype(np.min_scalar_type(len(sets) ** 2))
    first, second, listed = small[a], small[b], list(sets)
    crossed = first * small.dtype.type(len(sets)) + second
    shared = np.zeros(len(sets) ** 2, dtype=np.intp)
    mixed, counts = 0, np.bincount(crossed, minlength=len(shared))
    for code in np.flatnonzero(counts).tolist():
        left, right = listed[code // len(listed)], listed[code % len(listed)]
        both = tuple(sorted(set(left) & set(right)))
        shared[code] = sets.setdefault(both, len(sets))
        mixed += int(counts[code]) * bool(left and right and not both)
    if mixed:
        tell(
            f'The two sides differ in {name} in {counted(mixed, "pair")}. Those are in no group, and show as "unknown".'
        )

    of_images: list[set[int]] = [set() for _ in range(pairs.n_images)]
    for images, side in zip(pairs.images or (), (first, second), strict=False):
        seen = np.zeros((pairs.n_images, len(listed)), dtype=bool)
        seen[images, side] = True
        for image, code in np.argwhere(seen).tolist():
            of_images[image].update(listed[code])
    own = [sets.setdefault(tuple(sorted(members)), len(sets)) for members in of_images]
    kind = np.min_scalar_type(len(sets))
    codes = np.concatenate((shared.astype(kind)[crossed], np.array(own, dtype=kind)))
    return replace(values, sets=tuple(sets), codes=codes, numbers=None)


def evaluate(
    pairs: Pairs,
    described: dict[str, Attribute],
    *,
    targets: Sequence[float],
    threshold: float | None,
    baseline: Mapping[str, Any] | None,
    rule: str,
) -> Outcomes:
    """A pair matches when its similarity is above the threshold: the given one, or else each target's."""
    check_choice("rule", rule, ["at_most", "nearest"])
    n, extra = len(pairs.genuine), pairs.n_images

    def whole(of_pairs: Any, of_images: Any, kind: Any) -> Any:
        if not extra:
            return np.asarray(of_pairs, dtype=kind)
        cells = np.empty(n + extra, dtype=kind)
        cells[:n], cells[n:] = of_pairs, of_images
        return cells

    first, second = pairs.identities or pairs.images or (np.arange(n), None)
    owners = np.arange(extra)
    for images, identities in zip(pairs.images or (), pairs.identities or (), strict=False):
        owners[images] = identities
    details = {"similarity": whole(pairs.similarity, np.nan, float), "genuine": whole(pairs.genuine, False, bool)}
    if second is not None:
        details["other_cluster"] = whole(second, owners, np.int32)
    for name, images in zip(("image_a", "image_b"), pairs.images or (), strict=False):
        details[name] = whole(images, np.arange(extra), np.int32)
    nobody = attributes.build(CONCEPT, [None])
    table = Outcomes(
        task=TASK,
        ids=whole(np.arange(n, dtype=np.int32), -1 - np.arange(extra), np.int32),
        clusters=whole(first, owners, np.int32),
        attributes={CONCEPT: replace(nobody, codes=np.zeros(n + extra, dtype=np.uint8)), **described},
        metrics=(),
        scores={},
        missed=np.zeros(n + extra, dtype=bool),
        details=details,
        auxiliary=whole(False, True, bool) if extra else None,
    )
    chosen = table.resolve(baseline)
    impostors = pairs.similarity[table.members(chosen)[:n] & ~pairs.genuine]
    if threshold is None and len(impostors) == 0:
        among = "these pairs" if baseline is None else f"the baseline {dict(baseline)}"
        raise FairnessError(f"There is no impostor pair among {among}, so no threshold can be set. Add some.")
    impostors[np.isnan(impostors)] = -np.inf
    thresholds = [threshold] if threshold is not None else [_threshold(impostors, target, rule) for target in targets]
    cautions = [_caution(target, len(impostors)) for target in targets if target * len(impostors) < _ENOUGH_ERRORS]
    if pairs.identities is None:
        known = "their images stand in for them" if pairs.images else "the pairs are taken as independent"
        cautions.append(f"The identities are unknown, so {known}. If people recur, the intervals are too narrow.")
    for caution in cautions:
        tell(caution)

    form = metrics.SHARE if second is None else metrics.PAIRS
    scores: dict[Metric, Any] = {}
    missed = None
    for i, cut in enumerate(thresholds):
        wrong = (pairs.similarity > cut) != pairs.genuine
        missed = wrong if missed is None else missed
        errors, nan = wrong.astype(np.float16), np.float16(np.nan)
        rate = targets[i] if targets else float(wrong[~pairs.genuine].sum() / max((~pairs.genuine).sum(), 1))
        fnmr, fmr = _metrics(f"{targets[i]:g}" if i else None, form, float(f"{rate:.1g}") or 1e-4)
        scores[fnmr] = whole(np.where(pairs.genuine, errors, nan), nan, np.float16)
        scores[fmr] = whole(np.where(pairs.genuine, nan, errors), nan, np.float16)
    if (failed := np.isnan(pairs.similarity)).any():
        phrase = "are in a pair that cannot be compared {points} {less} often"
        scores[Metric("failed", "Failed pairs", phrase, False, form=form, unit="pairs")] = whole(
            failed, np.nan, np.float16
        )
    if pairs.enrolled is not None:
        fte = Metric("fte", "Failure to enrol", "have no face found {points} {less} often", False, unit="images")
        scores[fte] = whole(np.nan, ~pairs.enrolled, np.float16)
    return replace(
        table,
        metrics=tuple(scores),
        scores={metric.name: own for metric, own in scores.items()},
        missed=whole(missed, False, bool),
        settings={
            "unit": "pairs",
            "numbered_rows": True,
            "targets": list(targets),
            "thresholds": thresholds,
            "baseline": chosen,
            "cautions": cautions,
        },
    )


def _threshold(impostors: Floats, target: float, rule: str) -> float:
    """With "at_most", the baseline's FMR never exceeds the target. "nearest" is Kolena's rule."""
    allowed = round(target * len(impostors), 9)
    rank, slack = (round(allowed), 1e-9) if rule == "nearest" and round(allowed) else (math.floor(allowed) + 1, 0.0)
    if rank > len(impostors):
        return -math.inf
    impostors.partition(len(impostors) - rank)
    return float(impostors[len(impostors) - rank]) - slack


def _caution(target: float, impostors: int) -> str:
    errors = counted(math.floor(round(target * impostors, 9)), "false match", "false matches")
    return (
        f"The baseline's {counted(impostors, 'impostor pair')} are too few to support a target FMR of {target:g}: the "
        f"threshold rests on {errors}. It takes "
        f"{math.ceil(_ENOUGH_ERRORS / target):,} pairs to see {_ENOUGH_ERRORS}."
    )


def _metrics(target: str | None, form: str, rate: float) -> tuple[Metric, Metric]:
    name, label = ("", "") if target is None else (f"@{target}", f" at FMR {target}")
    return (
        Metric(
            f"fnmr{name}", f"FNMR{label}", "are wrongly rejected {points} {less} often", False, unit="genuine pairs"
        ),
        Metric(
            f"fmr{name}",
            f"FMR{label}",
            "are matched to someone else {points} {less} often",
            False,
            form=form,
            unit="impostor pairs",
            margin=min(rate, 0.05),
        ),
    )
