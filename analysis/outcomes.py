"""The outcome table: a row per person or record, with who they are and how well the model did on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.core.values import UNKNOWN, Value, fold_name
from fiftyone_fairness.errors import FairnessError, no_such

CONCEPT = "concept"
Group = dict[str, list[Value]]
"""A group with its names and values spelled as the table spells them."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Every array has a first axis of rows.

    Attributes:
        ids: each row's stable id.
        clusters: a code that rows share when they are not independent: the subject if known, else the image.
        attributes: by name. "concept" holds the classes.
        metrics: the main one first.
        scores: by metric name; NaN where a row is not eligible.
        missed: the rows that the model failed outright.
        details: what curves, explanations and views need, by name.
        settings: the evaluator's settings that those details are read with.
    """

    task: str
    ids: NDArray[np.str_]
    clusters: Ints
    attributes: dict[str, Attribute]
    metrics: tuple[Metric, ...]
    scores: dict[str, Floats]
    missed: Bools
    details: dict[str, NDArray[Any]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def searched(self) -> list[str]:
        """The attributes that describe people."""
        return [name for name, attribute in self.attributes.items() if name != CONCEPT and not attribute.derived]

    @property
    def concepts(self) -> tuple[Value, ...]:
        return self.attributes[CONCEPT].values

    def metric(self, name: str | None) -> Metric:
        """The named metric. None and "recall" are the main one."""
        by_name = {fold_name(metric.name): metric for metric in self.metrics}
        if name is not None and fold_name(name) in by_name:
            return by_name[fold_name(name)]
        if name is None or name == "recall":
            return self.metrics[0]
        raise no_such("metric", name, [metric.name for metric in self.metrics])

    def like_for_like(self, metric: Metric) -> list[str]:
        """What findings adjust for: the concept, unless that is the true class and the metric spans classes."""
        return [CONCEPT] if metric.within_classes or self.settings.get("own_concepts") else []

    def name_of(self, attribute: object) -> str:
        """The attribute's name as the table spells it."""
        if isinstance(attribute, str) and attribute in self.attributes:
            return attribute
        alike = [name for name in self.attributes if fold_name(name) == fold_name(attribute)]
        if len(alike) != 1:
            raise no_such("attribute", attribute, self.attributes)
        return alike[0]

    def resolve(self, group: Mapping[str, Any] | None) -> Group:
        if group is None:
            return {}
        if not isinstance(group, Mapping):
            raise FairnessError(f'A group is a dict such as {{"hairtype": "curly"}}, but this one is {group!r}.')
        resolved: Group = {}
        for asked, values in group.items():
            name = self.name_of(asked)
            listed = list(values) if isinstance(values, list | tuple | set | range | np.ndarray) else [values]
            if not listed or name in resolved:
                raise FairnessError(f"Give {name!r} once in a group, with at least one value.")
            resolved[name] = [self.attributes[name].resolve(value, name) for value in listed]
        return resolved

    def members(self, group: Group) -> Bools:
        """Keys combine with AND, and a key's values with OR."""
        rows = np.ones(len(self), dtype=bool)
        for name, values in group.items():
            rows &= self.attributes[name].having(values)
        return rows

    def in_concept(self, concept: object) -> Bools:
        return self.members({} if concept is None else self.resolve({CONCEPT: concept}))

    def select(self, group: Mapping[str, Any] | None, concept: object) -> Bools:
        return self.members(self.resolve(group)) & self.in_concept(concept)

    def sides(self, group: Mapping[str, Any], reference: Mapping[str, Any] | None) -> tuple[Bools, Bools]:
        """The rows of a group and of its reference: by default everyone else whose values are known."""
        resolved = self.resolve(group)
        if not resolved:
            raise FairnessError('A gap needs a group, such as {"hairtype": "curly"}.')
        inside = self.members(resolved)
        if reference is None:
            return inside, np.logical_and.reduce([~inside, *(self.attributes[name].known for name in resolved)])
        others = self.resolve(reference)
        if any(UNKNOWN in values for values in others.values()):
            raise FairnessError(
                "Unknown is not a value, so it cannot be in a reference. Name the values to compare with."
            )
        return inside, self.members(others)

    def take(self, rows: Ints) -> "Outcomes":
        return replace(
            self,
            ids=self.ids[rows],
            clusters=self.clusters[rows],
            attributes={name: attribute.take(rows) for name, attribute in self.attributes.items()},
            scores={name: scores[rows] for name, scores in self.scores.items()},
            missed=self.missed[rows],
            details={name: detail[rows] for name, detail in self.details.items()},
        )
