"""How a model's second error has grown from a baseline: as a ratio, for everyone and for each group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.attributes import Floats
from fiftyone_fairness.analysis.changes import Pair
from fiftyone_fairness.analysis.metrics import FPPI, Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.parts import RankedBoxes
from fiftyone_fairness.analysis.results import Estimate
from fiftyone_fairness.analysis.scope import between, to_ratios
from fiftyone_fairness.analysis.stats.intervals import LEVEL, Contrast
from fiftyone_fairness.analysis.stats.sequences import level_of_one_look

EVERYONE = "everyone"
# At equal recall, the candidate is allowed this many people, plus some for each one that only one model finds.
_SPARE_PEOPLE, _SPARE_PER_ROOT = 5, 2.0


@dataclass(frozen=True)
class Growth:
    """One group's second error before and after, and their ratio with its interval."""

    label: str
    before: float
    after: float
    ratio: Estimate


@dataclass(frozen=True)
class SecondErrors:
    """The second error of two models, in a form in which more is worse.

    Attributes:
        basis: how the two were made comparable, if they had to be.
        lenient: at equal recall, the same with the candidate at a slightly lower recall. Where a model reaches a
            recall is itself a matter of chance, so the low end of a ratio is taken from this.
    """

    metric: Metric
    pair: Pair
    concept: object = None
    basis: str = ""
    lenient: Pair | None = None

    def usable(self, names: Sequence[str]) -> list[str]:
        """Those of the attributes that this error can be split by."""
        return [name for name in names if name not in self.metric.blind_to and name != CONCEPT]

    def growth(self, names: Sequence[str], level: float = LEVEL) -> list[Growth]:
        """Everyone's growth, and that of each value of these attributes that has the error defined."""
        contrasts = self._contrasts(self.pair, names)
        ratios = to_ratios(self.metric, list(contrasts.values()), level)
        if self.lenient is not None:
            lenient = to_ratios(self.metric, list(self._contrasts(self.lenient, names).values()), level)
            ratios = [
                replace(ratio, low=min(ratio.low, other.low)) for ratio, other in zip(ratios, lenient, strict=True)
            ]
        return [
            Growth(label, contrast.b.mean, contrast.a.mean, ratio)
            for (label, contrast), ratio in zip(contrasts.items(), ratios, strict=True)
            if label == EVERYONE or not math.isnan(ratio.value)
        ]

    def clearly_above(self, names: Sequence[str], limit: float, *, at_any_look: bool = False) -> list[Growth]:
        """The growths that exceed a ratio even after correction for their number, the clearest first."""
        growths = self.growth(names)
        if not any(growth.ratio.low > limit for growth in growths):
            return []
        level = 1 - (1 - LEVEL) / len(growths)
        if at_any_look:
            levels = [level_of_one_look(level, growth.ratio.n) for growth in growths]
        else:
            levels = [level] * len(growths)
        at_level = {each: self.growth(names, each) for each in set(levels)}
        corrected = [at_level[each][position] for position, each in enumerate(levels)]
        clear = [growth for growth, strict in zip(growths, corrected, strict=True) if strict.ratio.low > limit]
        return sorted(clear, key=lambda growth: -growth.ratio.low)

    def sentence(self, growth: Growth) -> str:
        """Such as "For site = south, the false match rate (FMR) goes from 0.6% to 16.1% (900 impostor pairs)..."."""
        before, after = wording.levels(self.metric, growth.before, growth.after)
        ratio = growth.ratio
        facts = wording.count(ratio.n, self.metric.unit)
        if growth.before > 0:
            high = "\u221e" if math.isinf(ratio.high) else f"{ratio.high:,.2f}"
            facts = f"a factor of {ratio.value:,.2f}, 95% interval {ratio.low:,.2f} to {high}; {facts}"
        change = f"For {growth.label}, {self.metric.noun} goes from {before} to {after} ({facts})"
        return wording.ending(change, self.basis if growth.label == EVERYONE else "")

    def _contrasts(self, pair: Pair, names: Sequence[str]) -> dict[str, Contrast]:
        names = self.usable(names)
        before, after = pair.scopes(self.concept, self.metric.name, names)
        groups = [{}, *({name: [value]} for name in names for value in pair.before.attributes[name].values)]
        return {
            wording.label(group): between(after, after.members(group), before, before.members(group))
            for group in groups
        }


def of(pair: Pair, concept: object = None) -> SecondErrors | None:
    """None if the task has no second error, or if either audit lacks it."""
    metric = pair.before.other_error(concept)
    if metric is None or pair.after.other_error(concept) is None:
        return None
    before = pair.before.evidence.ranked_boxes(pair.before, concept)
    after = pair.after.evidence.ranked_boxes(pair.after, concept)
    if before is None or after is None:
        # One true class of two has either kind of error, never both.
        splits = metric.by_class or pair.before.separate_concepts
        return SecondErrors(metric, pair, concept if splits else None)

    # Precision mixes in recall and cannot fall below 0, so detectors are compared by their false positives.
    fppi = replace(FPPI, blind_to=metric.blind_to)
    if before.has_threshold and after.has_threshold:
        return SecondErrors(fppi, _with_counts(pair, fppi, before.false_counts, after.false_counts))
    return _at_equal_recall(pair, fppi, before, after)


def _at_equal_recall(pair: Pair, fppi: Metric, before: RankedBoxes, after: RankedBoxes) -> SecondErrors:
    """With no threshold, count each model's false positives down to where both have found equally many people."""
    table = pair.before
    # With sampling weights, people are counted by what they stand for, in units of a typical one.
    weights = np.ones(len(table)) if table.weights is None else table.weights / table.typical_weight
    n_found = min(weights[before.found].sum(), weights[after.found].sum())
    cut_before, cut_after = _cut_for(before, weights, n_found), _cut_for(after, weights, n_found)
    only_one_finds = (before.match_confidence >= cut_before) != (after.match_confidence >= cut_after)
    spare = math.ceil(_SPARE_PEOPLE + _SPARE_PER_ROOT * math.sqrt((weights[only_one_finds] ** 2).sum()))
    lenient_cut = _cut_for(after, weights, n_found - min(spare, n_found // 2))
    how_many = wording.count(int(n_found), table.unit) if table.weights is None else "the same weighted share"
    counts_before = _counts_from(before, cut_before)
    return SecondErrors(
        fppi,
        _with_counts(pair, fppi, counts_before, _counts_from(after, cut_after)),
        basis=f"where each model has found {how_many}, as a threshold was not set",
        lenient=_with_counts(pair, fppi, counts_before, _counts_from(after, lenient_cut)),
    )


def _cut_for(boxes: RankedBoxes, weights: Floats, n_found: float) -> float:
    """The highest confidence at which so many are found."""
    if not n_found:
        return math.inf
    confidences = boxes.match_confidence[boxes.found]
    falling = np.argsort(-confidences)
    found_so_far = np.cumsum(weights[boxes.found][falling])
    # Rounding can leave the last sum just short of the total.
    position = min(int(np.searchsorted(found_so_far, n_found)), len(falling) - 1)
    return float(confidences[falling[position]])


def _counts_from(boxes: RankedBoxes, cut: float) -> Floats:
    # The confidences may be stored in single precision, and a tie must stay a tie.
    counted = boxes.false_confidence >= boxes.false_confidence.dtype.type(cut)
    counts = np.bincount(boxes.false_rows[counted], minlength=len(boxes.false_counts))
    return np.where(np.isnan(boxes.false_counts), np.nan, counts)


def _with_counts(pair: Pair, fppi: Metric, before: Floats, after: Floats) -> Pair:
    def counting(table: Outcomes, counts: Floats) -> Outcomes:
        return replace(table, metrics=(fppi,), scores={fppi.name: counts})

    return Pair(counting(pair.before, before), counting(pair.after, after))
