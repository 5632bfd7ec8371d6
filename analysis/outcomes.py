"""The outcome table: a row per person or record, with who they are and how well the model did on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.metrics import SHARE, Metric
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
        scores: by metric name; NaN where a row is not eligible. A metric of classes may have none.
        missed: the rows that the model failed outright.
        details: what curves, explanations and views need, by name.
        settings: the evaluator's settings that those details are read with.
        parts: tables with any number of entries to a row, by name. Each has a column "row".
        auxiliary: rows that stand for an image rather than a person, for what belongs to nobody in it.
    """

    task: str
    ids: NDArray[Any]
    clusters: Ints
    attributes: dict[str, Attribute]
    metrics: tuple[Metric, ...]
    scores: dict[str, Floats]
    missed: Bools
    details: dict[str, NDArray[Any]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, dict[str, NDArray[Any]]] = field(default_factory=dict)
    auxiliary: Bools | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def people(self) -> Bools:
        return np.ones(len(self), dtype=bool) if self.auxiliary is None else ~self.auxiliary

    @property
    def headcount(self) -> int:
        return len(self) - (0 if self.auxiliary is None else int(self.auxiliary.sum()))

    @property
    def unit(self) -> str:
        """What the rows are."""
        return str(self.settings.get("unit", "people"))

    @property
    def searched(self) -> list[str]:
        """The attributes that describe people."""
        return [name for name, attribute in self.attributes.items() if name != CONCEPT and not attribute.derived]

    @property
    def concepts(self) -> tuple[Value, ...]:
        return self.attributes[CONCEPT].values

    def metric(self, name: str | None) -> Metric:
        """The named metric. None is the main one, and so is "recall" if that is a share of successes."""
        by_name = {fold_name(metric.name): metric for metric in self.metrics}
        if name is not None and fold_name(name) in by_name:
            return by_name[fold_name(name)]
        if name is None or (name == "recall" and self.metrics[0].form == SHARE and self.metrics[0].higher_is_better):
            return self.metrics[0]
        raise no_such("metric", name, [metric.name for metric in self.metrics])

    @property
    def other_error(self) -> Metric | None:
        """The metric of the second way to be wrong, which the main one cannot show: a false match or positive."""
        name = "fpr" if "positive" in self.settings else "precision" if "predictions" in self.parts else "fmr"
        return next((metric for metric in self.metrics[1:] if metric.name == name), None)

    def levels(self, name: str) -> list[Value]:
        """An attribute's values, then "unknown" if anyone is."""
        attribute = self.attributes[name]
        return [*attribute.values, *([] if (attribute.known | ~self.people).all() else [UNKNOWN])]

    def splits_by_concept(self, metric: Metric) -> bool:
        """Not if the concept is the true class and the metric spans classes."""
        return bool(metric.within_classes or self.settings.get("own_concepts"))

    def like_for_like(self, metric: Metric) -> list[str]:
        """What findings adjust for."""
        return [CONCEPT] if metric.is_mean and self.concepts and self.splits_by_concept(metric) else []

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
        return self.members(self.resolve(group)) & self.in_concept(concept) & self.people

    def sides(self, group: Mapping[str, Any], reference: Mapping[str, Any] | None) -> tuple[Bools, Bools]:
        """The rows of a group and of its reference: by default everyone else whose values are known."""
        resolved, others = self.resolve_sides(group, reference)
        inside = self.members(resolved)
        if others is None:
            return inside, np.logical_and.reduce([~inside, *(self.attributes[name].known for name in resolved)])
        return inside, self.members(others)

    def resolve_sides(
        self, group: Mapping[str, Any], reference: Mapping[str, Any] | None
    ) -> tuple[Group, Group | None]:
        resolved, others = self.resolve(group), None if reference is None else self.resolve(reference)
        if not resolved:
            raise FairnessError('A gap needs a group, such as {"hairtype": "curly"}.')
        if any(UNKNOWN in values for values in (others or {}).values()):
            raise FairnessError(
                "Unknown is not a value, so it cannot be in a reference. Name the values to compare with."
            )
        return resolved, others

    def take(self, rows: Ints) -> "Outcomes":
        position = np.full(len(self), -1)
        position[rows] = np.arange(len(rows))
        parts = {}
        for name, part in self.parts.items():
            moved = position[part["row"]]
            parts[name] = {column: cells[moved >= 0] for column, cells in {**part, "row": moved}.items()}
        return replace(
            self,
            parts=parts,
            auxiliary=None if self.auxiliary is None else self.auxiliary[rows],
            ids=self.ids[rows],
            clusters=self.clusters[rows],
            attributes={name: attribute.take(rows) for name, attribute in self.attributes.items()},
            scores={name: scores[rows] for name, scores in self.scores.items()},
            missed=self.missed[rows],
            details={name: detail[rows] for name, detail in self.details.items()},
        )
