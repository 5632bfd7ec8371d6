"""The search behind findings: test every group, and correct for having looked at them all."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from fiftyone_fairness.analysis.attributes import Attribute, Bools
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.queries import ALPHA, has_enough_people
from fiftyone_fairness.analysis.results import MIN_PEOPLE, Gap
from fiftyone_fairness.analysis.scope import Scope, to_gaps
from fiftyone_fairness.analysis.stats.corrections import benjamini_hochberg, holm
from fiftyone_fairness.analysis.stats.intervals import Contrast, Sample
from fiftyone_fairness.analysis.stats.many_groups import ManyGroups
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.values import Value

PRIMARY, EXPLORATORY = "primary", "exploratory"
# Adjusting for class must leave this share of the information that the raw comparison has.
_LEAST_INFORMATION = 0.1
# Among fewer rows, a pass for each group takes no longer than setting up one for them all.
_FEWEST_ROWS_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Test:
    """One group against everyone else: within a concept, or else adjusted for concept.

    Attributes:
        metric: the searched one, unless that covers a single class with which the group coincides.
        mixed_with_class: whether the gap is raw, because the group shares few classes with the rest.
        depends_on_left_out: whether it would not survive if those without a prediction counted as failures.
    """

    group: dict[str, Value]
    concept: Value | None
    family: str
    metric: Metric
    gap: Gap
    p_corrected: float
    worse: bool
    mixed_with_class: bool = False
    depends_on_left_out: bool = False

    @property
    def who(self) -> Hashable:
        return self.concept, frozenset(self.group.items())

    @property
    def survives(self) -> bool:
        """Both the corrected test and the interval must rule out 0, so that a finding never contradicts itself."""
        excludes_zero = self.gap.high < 0 or self.gap.low > 0
        return self.p_corrected <= ALPHA and excludes_zero and not self.depends_on_left_out


@dataclass(frozen=True)
class _Candidate:
    group: dict[str, Value]
    concept: Value | None
    metric: Metric
    contrast: Contrast
    mixed_with_class: bool = False


def search(table: Outcomes, metric: Metric, names: Sequence[str], progress: Progress = False) -> list[Test]:
    """Test each value (primary), and each concept cell and intersection of two (exploratory)."""
    everyone = _Comparer(table, metric, names)
    primary = [*everyone.values(), *_across_classes(table, metric, names)]
    concepts = _concepts_to_search(table, metric)
    pairs = list(itertools.combinations(names, 2))
    exploratory: list[_Candidate] = []
    with track(progress, "Searching groups", len(concepts) + len(pairs)) as advance:
        for concept in concepts:
            exploratory += _Comparer(table, metric, names, concept).values()
            advance(1)
        for pair in pairs:
            exploratory += everyone.groups_of(pair)
            advance(1)
    halves = {name for name in names if _splits_in_two(table.attributes[name])}
    return [*_corrected(primary, PRIMARY, metric, halves), *_corrected(exploratory, EXPLORATORY, metric, halves)]


def search_values(table: Outcomes, metric: Metric, names: Sequence[str]) -> list[Test]:
    """Test each value and nothing else, as one family."""
    halves = {name for name in names if _splits_in_two(table.attributes[name])}
    return _corrected(list(_Comparer(table, metric, names).values()), PRIMARY, metric, halves)


def confirmed(tests: Sequence[Test], as_failures: Sequence[Test]) -> list[Test]:
    """Mark the findings that absent people could have made: those that the search with them as failures lacks."""
    standing = {(test.who, test.worse) for test in as_failures if test.survives}
    return [
        replace(test, depends_on_left_out=True) if test.survives and (test.who, test.worse) not in standing else test
        for test in tests
    ]


class _Comparer:
    """Compares groups with everyone else: within one concept, or across concepts and adjusted for them."""

    def __init__(self, table: Outcomes, metric: Metric, names: Sequence[str], concept: Value | None = None) -> None:
        self.concept = concept
        self.adjust = table.like_for_like(metric) if concept is None else []
        self.scope = Scope(table, metric, concept, self.adjust, by=names)
        self.names = names
        self._masks: dict[str, dict[Value, Bools]] = {}
        # Only the moments of plain shares follow from sums. Other forms, and weights, take each group in turn.
        self._at_once = None
        if type(self.scope.sample) is Sample and len(self.scope.rows) >= _FEWEST_ROWS_AT_ONCE:
            attributes = {name: table.attributes[name].take(self.scope.rows) for name in names}
            self._at_once = ManyGroups(self.scope.sample, attributes)

    def values(self) -> Iterator[_Candidate]:
        for name in self.names:
            yield from self.groups_of([name])

    def groups_of(self, names: Sequence[str]) -> Iterator[_Candidate]:
        """Each combination of these attributes' values."""
        if self._at_once is None:
            yield from self._each_in_turn(names)
            return
        for group, n, n_others, contrast in self._at_once.compare(names, MIN_PEOPLE):
            if contrast is not None and self._is_settled(contrast, n, n_others):
                yield _Candidate(group, self.concept, self.scope.metric, contrast)
            else:
                yield from self._compare(group, *self.scope.sides({name: [group[name]] for name in names}, None))

    def _is_settled(self, contrast: Contrast, n: int, n_others: int) -> bool:
        """Whether a group needs no look at its rows. A side has no fewer clusters than its effective number."""
        if self.scope.table.subject is not None and min(contrast.a.clusters, contrast.b.clusters) < MIN_PEOPLE:
            return False
        return not (self.adjust and _is_mixed_with_class(contrast, n, n_others))

    def _each_in_turn(self, names: Sequence[str]) -> Iterator[_Candidate]:
        known = self.scope.known(names)
        for chosen in itertools.product(*(self._large_enough(name).items() for name in names)):
            values, masks = zip(*chosen, strict=True)
            inside = reduce(np.logical_and, masks)
            if np.count_nonzero(inside) >= MIN_PEOPLE:
                yield from self._compare(dict(zip(names, values, strict=True)), inside, known & ~inside)

    def _large_enough(self, name: str) -> dict[Value, Bools]:
        if name not in self._masks:
            members = ((value, self.scope.having(name, value)) for value in self.scope.table.attributes[name].values)
            self._masks[name] = {value: inside for value, inside in members if np.count_nonzero(inside) >= MIN_PEOPLE}
        return self._masks[name]

    def _compare(self, group: dict[str, Value], inside: Bools, outside: Bools) -> Iterator[_Candidate]:
        if not has_enough_people(self.scope, inside, outside):
            return
        metric = self.scope.metric
        contrast = self.scope.sample.contrast(inside, outside)
        yield _Candidate(group, self.concept, metric, contrast)
        if not self.adjust:
            return
        if _is_mixed_with_class(contrast, int(np.count_nonzero(inside)), int(np.count_nonzero(outside))):
            yield _Candidate(group, self.concept, metric, self._raw.sample.contrast(inside, outside), True)

    @cached_property
    def _raw(self) -> Scope:
        return Scope(self.scope.table, self.scope.metric)


def _is_mixed_with_class(adjusted: Contrast, n: int, n_reference: int) -> bool:
    """Whether comparing within classes loses most of the group, or leaves next to nobody to compare it with."""
    if n_reference < MIN_PEOPLE:
        return False
    if adjusted.n < n / 2:
        return True
    adjusted_variance = 1 / adjusted.a.people + 1 / adjusted.b.people
    return _LEAST_INFORMATION * adjusted_variance > 1 / n + 1 / n_reference


def _across_classes(table: Outcomes, metric: Metric, names: Sequence[str]) -> Iterator[_Candidate]:
    """With yes-or-no labels, a group that coincides with a class has only one of the two errors.

    Neither error can then be compared between groups, as when a gender classifier is audited by gender. Accuracy can.
    """
    stand_in = table.evidence.metric_across_classes()
    if stand_in is None or metric.name != table.metrics[0].name:
        return
    accuracy = Scope(table, table.metric(stand_in))
    is_positive = table.has_score(metric.name)[accuracy.rows]
    by_class = accuracy.sample_of(
        accuracy.units_to_weigh.scores, table.clusters[accuracy.rows], is_positive.astype(np.intp)
    )
    for name in names:
        known = accuracy.known([name])
        for value in table.attributes[name].values:
            inside = accuracy.having(name, value)
            outside = known & ~inside
            n, n_reference = np.count_nonzero(inside), np.count_nonzero(outside)
            if n < MIN_PEOPLE or not has_enough_people(accuracy, inside, outside):
                continue
            if _is_mixed_with_class(by_class.contrast(inside, outside), int(n), int(n_reference)):
                raw = accuracy.sample.contrast(inside, outside)
                yield _Candidate({name: value}, None, accuracy.metric, raw, mixed_with_class=True)


def _concepts_to_search(table: Outcomes, metric: Metric) -> list[Value]:
    if not table.splits_by_concept(metric):
        return []
    scored = table.people if metric.by_class else table.has_score(metric.name)
    concepts = []
    for concept in table.concepts:
        within = table.attributes[CONCEPT].having([concept])
        # A concept that holds everyone would only repeat the primary tests.
        if 2 * MIN_PEOPLE <= np.count_nonzero(within) < np.count_nonzero(scored | within):
            concepts.append(concept)
    return concepts


def _splits_in_two(attribute: Attribute) -> bool:
    return len(attribute.values) == 2 and all(len(members) <= 1 for members in attribute.sets)


def _is_testable(contrast: Contrast) -> bool:
    defined = contrast.scale == 0 or not np.isnan(contrast.a.mean + contrast.b.mean)
    return defined and min(contrast.n, contrast.n_reference) >= MIN_PEOPLE


def _corrected(candidates: list[_Candidate], family: str, metric: Metric, halves: set[str]) -> list[Test]:
    tested = [candidate for candidate in candidates if _is_testable(candidate.contrast)]
    gaps = to_gaps(metric, [candidate.contrast for candidate in tested])
    questions = [_question(candidate, halves) for candidate in tested]
    p_values = {question: gap.p_value for question, gap in zip(questions, gaps, strict=True)}
    correct = holm if family == PRIMARY else benjamini_hochberg
    corrected = dict(zip(p_values, correct(np.array(list(p_values.values()))).tolist(), strict=True))
    return [
        Test(
            group=candidate.group,
            concept=candidate.concept,
            family=family,
            metric=candidate.metric,
            gap=gap,
            p_corrected=corrected[question],
            worse=candidate.metric.is_worse(candidate.contrast.a.mean, candidate.contrast.b.mean),
            mixed_with_class=candidate.mixed_with_class,
        )
        for candidate, gap, question in zip(tested, gaps, questions, strict=True)
    ]


def _question(candidate: _Candidate, halves: set[str]) -> Hashable:
    """The two values of a yes-or-no attribute are one test seen from both sides, and count once."""
    is_half = len(candidate.group) == 1 and halves.issuperset(candidate.group)
    who = tuple(candidate.group) if is_half else tuple(candidate.group.items())
    return who, candidate.concept, candidate.metric.name, candidate.mixed_with_class
