"""The slow questions about one outcome table, each answered once."""

from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from functools import cached_property

import pandas as pd

from fiftyone_fairness.analysis.conditions import CONDITIONS
from fiftyone_fairness.analysis.findings import coverage, kept, ranking, search
from fiftyone_fairness.analysis.findings.kept import Searched, Shelf
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.slices.results import SliceSearch
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.values import Value

CONDITION = "condition"
_COLUMNS_OF_CONTAINERS = {"group", "restates", "adjusted_for"}


class Inquiry:
    """With a `shelf`, the usual searches are kept there, under names that start with `prefix`."""

    def __init__(self, table: Outcomes, shelf: Shelf | None = None, prefix: str = "") -> None:
        self.table = table
        self._shelf = shelf
        self._prefix = prefix
        self._searched: dict[str, Searched] = {}
        # The latest search for slices. It needs embeddings, so it is made only when the user asks.
        self.slices: SliceSearch | None = None
        self._tests: dict[Hashable, list[search.Test]] = {}
        self._frames: dict[Hashable, pd.DataFrame] = {}

    @cached_property
    def as_failures(self) -> "Inquiry | None":
        table = self.table.as_failures
        return None if table is None else Inquiry(table, self._shelf, f"{self._prefix}as failures: ")

    def findings(
        self, metric: Metric, names: Sequence[str] | None = None, *, folded: bool = False, progress: Progress = True
    ) -> pd.DataFrame:
        searched = self._names(metric, names)

        def make() -> pd.DataFrame:
            if not folded and searched == self._names(metric, None):
                return self.searched(metric, progress).findings
            return ranking.findings(self.table, self.tests(metric, searched, progress), folded=folded)

        return self.kept(("findings", metric.name, searched, folded), make)

    def searched(self, metric: Metric, progress: Progress = True) -> Searched:
        """The usual search, which is of every attribute. Callers must not change what it gives."""
        if metric.name not in self._searched:
            self._searched[metric.name] = self._load_or_search(metric, progress)
        return self._searched[metric.name]

    def _load_or_search(self, metric: Metric, progress: Progress) -> Searched:
        name = self._prefix + metric.name
        stored = None if self._shelf is None else self._shelf.load(name, kept.EDITION)
        if stored is not None:
            return kept.decode(stored, self.table)
        tests = self.tests(metric, None, progress)
        notable = [test for test in tests if test.survives or test.depends_on_left_out]
        searched = Searched(len(tests), notable, ranking.findings(self.table, tests, folded=False))
        if self._shelf is not None:
            self._shelf.save(name, kept.EDITION, kept.encode(searched))
        return searched

    def worse_served(self, metric: Metric) -> pd.DataFrame:
        findings = self.findings(metric)
        return findings[findings["worse"]]

    def coverage(
        self, metric: Metric, crossed: Sequence[str] = (), concept: Value | None = None, margin: float | None = None
    ) -> pd.DataFrame:
        """Of the combinations of the `crossed` attributes or, with none, of each attribute's values."""
        crossings = [list(crossed)] if crossed else [[name] for name in self._names(metric, None)]
        margin = metric.margin if margin is None else margin
        return self.kept(
            ("coverage", metric.name, tuple(crossed), concept, margin),
            lambda: coverage.coverage(self.table, crossings, concept, metric, margin, self.searched(metric).notable),
        )

    def tests(self, metric: Metric, names: Sequence[str] | None, progress: Progress = False) -> list[search.Test]:
        searched = self._names(metric, names)
        if (metric.name, searched) not in self._tests:
            tests = search.search(self.table, metric, searched, progress)
            if self.as_failures is not None and metric.name in (other.name for other in self.as_failures.table.metrics):
                counterpart = self.as_failures.table.metric(metric.name)
                tests = search.confirmed(tests, self.as_failures.tests(counterpart, searched, progress))
            self._tests[metric.name, searched] = tests
        return self._tests[metric.name, searched]

    def conditions(self, metric: Metric, *, folded: bool = False) -> pd.DataFrame:
        """The conditions under which the model works worse. They are corrected apart from findings about people."""

        def worse_conditions() -> pd.DataFrame:
            worse = [test for test in self.condition_tests(metric) if test.worse]
            return ranking.findings(self.table, worse, folded=folded).assign(family=CONDITION)

        return self.kept(("conditions", metric.name, folded), worse_conditions)

    def condition_names(self, metric: Metric) -> list[str]:
        """A condition that the user named as an attribute is searched with those instead."""
        derived = [name for name, attribute in self.table.attributes.items() if attribute.derived]
        return [name for name in derived if name in CONDITIONS and name not in metric.blind_to]

    def condition_tests(self, metric: Metric) -> list[search.Test]:
        key = (metric.name, CONDITION)
        if key not in self._tests:
            names = self.condition_names(metric)
            tests = search.search_values(self.table, metric, names) if names else []
            if self.as_failures is not None and metric.name in (other.name for other in self.as_failures.table.metrics):
                counterpart = self.as_failures.table.metric(metric.name)
                tests = search.confirmed(tests, self.as_failures.condition_tests(counterpart))
            self._tests[key] = tests
        return self._tests[key]

    def kept(self, key: Hashable, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """A table that is made once. Each caller gets a copy, down to its dicts and lists."""
        if key not in self._frames:
            self._frames[key] = make()
        frame = self._frames[key].copy()
        for column in _COLUMNS_OF_CONTAINERS & set(frame):
            frame[column] = frame[column].map(deepcopy)
        return frame

    def _names(self, metric: Metric, names: Sequence[str] | None) -> tuple[str, ...]:
        spelled = self.table.searched_for(metric) if names is None else map(self.table.name_of, names)
        return tuple(name for name in dict.fromkeys(spelled) if name != CONCEPT)
