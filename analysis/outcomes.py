"""The outcome table: a row per person or record, with who they are and how well the model did on them.

`Evidence` stands beside it because each refers to the other. Its kinds are in `analysis/evidence`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.left_out import LeftOut
from fiftyone_fairness.analysis.metrics import SHARE, Metric
from fiftyone_fairness.analysis.parts import Cause, Entries, RankedBoxes, Shown
from fiftyone_fairness.analysis.sweeps import Sweep
from fiftyone_fairness.analysis.units import Units
from fiftyone_fairness.core.values import UNKNOWN, Value, fold_name
from fiftyone_fairness.errors import FairnessError, no_such

CONCEPT = "concept"
Group = dict[str, list[Value]]
"""A group with its names and values spelled as the table spells them."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """What a task keeps beyond its scores, and the questions that only it can answer. This base keeps nothing.

    In a subclass, every array has an entry for each row of the table, and `Entries` have any number to a row.
    """

    explains_misses: ClassVar[bool] = False
    second_error_needs_a_class: ClassVar[bool] = False
    """Among several classes, each miss is another class's false positive, so the two differ only for one class."""

    @property
    def threshold_text(self) -> str:
        """The operating point, to follow a figure: such as "at confidence 0.25 or more". Empty if there is none."""
        return ""

    def statements(self) -> list[str]:
        """What a reader must know about how the figures were counted."""
        return []

    def columns(self) -> dict[str, NDArray[Any]]:
        """What `to_pandas` shows of it."""
        return {}

    def outputs(self) -> dict[str, NDArray[Any]]:
        """The model's answers, by the names that a check of distributions knows them by."""
        return {}

    def comparable_with(self, candidate: "Evidence") -> list[str]:
        """How a candidate's settings differ from these. Raises if the comparison would have no meaning."""
        if not isinstance(candidate, type(self)) and not isinstance(self, type(candidate)):
            raise FairnessError("These audits measure different things. Compare audits of one task.")
        if self.threshold_text == candidate.threshold_text:
            return []
        return [
            f"The audits differ in threshold: the baseline is {self.threshold_text or 'without one'}, and the "
            f"candidate {candidate.threshold_text or 'without one'}."
        ]

    def identifying(self) -> dict[str, NDArray[Any]]:
        """Columns that must agree before rows that are known only by their number count as the same."""
        return {}

    def excused(self, table: "Outcomes") -> Bools:
        """The rows that have no answer and yet count as right."""
        return np.zeros(len(table), dtype=bool)

    def rightly_unscored(self, table: "Outcomes") -> Bools:
        """The rows that lack the main score because the model was right, as where both masks are empty."""
        return np.zeros(len(table), dtype=bool)

    def n_other_truth(self, table: "Outcomes", other: "Outcomes") -> int:
        """On how many rows a table with the same rows has another ground truth. Unless a task knows, on none."""
        return 0

    def aligned_with(self, baseline: "Evidence") -> Self:
        """This evidence with its classes or identities numbered as in the baseline."""
        return self

    def units(self, table: "Outcomes", metric: Metric, concepts: Sequence[Sequence[Value]]) -> Units:
        """The units of a metric that lie in each of these sets of concepts."""
        eligible = table.has_score(metric.name)
        for values in concepts:
            eligible &= table.attributes[CONCEPT].having(values)
        rows = np.flatnonzero(eligible)
        return Units(rows, table.scores_to_weigh(metric.name)[rows])

    def metric_across_classes(self) -> str | None:
        """A metric that every row has, to compare groups by where the main one covers a single class."""
        return None

    def found_rate(self, metric: Metric) -> str | None:
        """For a metric that also loses points for loose boxes, the one that says who was found at all."""
        return None

    def ranked_boxes(self, table: "Outcomes", concept: object) -> RankedBoxes | None:
        """A detector's matches and false positives, from which both can be counted at any threshold."""
        return None

    def sweep(self, table: "Outcomes", metric: str | None, concept: object) -> Sweep:
        """Both errors at any threshold. `metric` names the kind of recall, where there are several."""
        raise FairnessError(
            "This audit has no threshold to move. Detection, keypoints, yes-or-no scores and face verification have."
        )

    def recall_curves(self) -> list[str]:
        """The kinds of curve of recall, which have intervals."""
        return []

    def trade_off_curves(self) -> list[str]:
        """The kinds of curve of one error against the other."""
        return []

    def curve(self, table: "Outcomes", kind: str, group: Group, concept: object) -> pd.DataFrame:
        raise NotImplementedError

    def causes(self, table: "Outcomes", rows: Bools) -> list[Cause]:
        raise FairnessError("This audit holds scores only, so it cannot say why anyone was missed.")

    def exhibits(self, table: "Outcomes", attribute: str, concept: object) -> list[Exhibit]:
        """Tables and charts for one attribute, beyond its metrics and curves."""
        return []

    def shown(self, table: "Outcomes", rows: Bools, patches: bool) -> Shown:
        """What a view of these rows holds."""
        assert table.sample_ids is not None
        people = rows & table.people
        return Shown(table.sample_ids[people], table.ids[people])

    def rows_in(self, table: "Outcomes", label_ids: set[str], sample_ids: set[str]) -> Bools:
        """Which rows a view holds. A row that stands for an image has its sample's id."""
        is_person = table.people.tolist()
        inside = (
            row_id in (label_ids if person else sample_ids)
            for row_id, person in zip(table.ids.tolist(), is_person, strict=True)
        )
        return np.fromiter(inside, bool, len(table))

    def take(self, rows: Ints, n_rows: int) -> Self:
        changes: dict[str, Any] = {}
        for declared in fields(self):
            value = getattr(self, declared.name)
            if isinstance(value, np.ndarray):
                changes[declared.name] = value[rows]
            elif isinstance(value, Entries):
                changes[declared.name] = value.of_rows(rows, n_rows)
        return replace(self, **changes)


def no_weights(what: str) -> FairnessError:
    """The refusal of whatever would give an unweighted figure for weighted rows."""
    return FairnessError(
        f"{what} cannot use sampling weights, and would be biased without them. Use an audit that has no weights, "
        "or a weighted figure such as estimate, disparity or findings."
    )


class _GuardedScores(dict[str, Floats]):
    """The scores of a weighted table. Looking one up refuses, so that code which ignores weights gives no figure."""

    def __getitem__(self, name: str) -> Floats:
        raise no_weights("This figure")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Every array has a first axis of rows.

    Attributes:
        ids: each row's stable id.
        clusters: a code that rows share when they are not independent: the subject, else the track, else the image.
        attributes: by name. "concept" holds the classes.
        metrics: the main one first.
        scores: by metric name; NaN where a row is not eligible. A metric of classes may have none. With weights,
            looking one up raises: code that applies them reads `scores_to_weigh`, or goes through a `Scope`.
        missed: the rows that the model failed outright.
        auxiliary: rows that stand for an image rather than a person, for what belongs to nobody in it.
        sample_ids: each row's sample, in the audit of a dataset.
        second_error: the name of the metric for the way of being wrong that the main metric cannot show.
        unit: what the rows are.
        numbered_rows: whether the ids are only the rows' numbers.
        separate_concepts: whether the concepts come from a column of their own, rather than from the true class.
        subject: the attribute that the clusters come from, if each cluster is one person.
        cautions: what must be said wherever the audit shows.
        as_failures: the table as it would be if those who may be absent through the model's fault counted as failures.
        weights: how many each row stands for, if the rows were drawn with unequal chances. Counts stay counts of rows.
        drawn_from: each row's stratum, if a label plan drew exactly these rows.
        drawn_by: the score by which a label plan chose each row, if this is the model that it was made for.
        typical_weight: the weight of the row that stands for a typical person. Some rows may lack any like it by luck.
        unweighable: the names of the task's metrics that are not given, as they have no weighted interval.
    """

    task: str
    ids: NDArray[Any]
    clusters: Ints
    attributes: dict[str, Attribute]
    metrics: tuple[Metric, ...]
    scores: dict[str, Floats]
    missed: Bools
    evidence: Evidence = field(default_factory=Evidence)
    auxiliary: Bools | None = None
    sample_ids: NDArray[Any] | None = None
    second_error: str | None = None
    unit: str = "people"
    numbered_rows: bool = False
    separate_concepts: bool = False
    subject: str | None = None
    cautions: tuple[str, ...] = ()
    left_out: LeftOut = field(default_factory=LeftOut)
    as_failures: "Outcomes | None" = None
    weights: Floats | None = None
    drawn_from: Ints | None = None
    drawn_by: Floats | None = None
    typical_weight: float = 1.0
    unweighable: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        kind = dict if self.weights is None else _GuardedScores
        object.__setattr__(self, "scores", kind(self.scores.items()))

    def __len__(self) -> int:
        return len(self.ids)

    def require_unweighted(self, what: str) -> None:
        """Refuse to go on if the rows have weights. `what` starts the message, such as "A confusion matrix"."""
        if self.weights is not None:
            raise no_weights(what)

    def scores_to_weigh(self, name: str) -> Floats:
        """A metric's scores, for a caller that applies the weights or takes no figure over the rows."""
        return dict(self.scores.items())[name]

    def has_score(self, name: str) -> Bools:
        """The rows that are eligible for a metric."""
        return ~np.isnan(self.scores_to_weigh(name))

    def mean_over(self, rows: Bools, values: NDArray[Any]) -> float:
        """The weighted mean of values that have an entry, or a row of entries, for each of `rows`."""
        if not rows.any():
            return np.nan
        if self.weights is None:
            return float(values.mean())
        return float(np.average(values, axis=0, weights=self.weights[rows]).mean())

    @property
    def people(self) -> Bools:
        return np.ones(len(self), dtype=bool) if self.auxiliary is None else ~self.auxiliary

    @property
    def headcount(self) -> int:
        return len(self) if self.auxiliary is None else int((~self.auxiliary).sum())

    @property
    def searched(self) -> list[str]:
        """The attributes that describe people."""
        return [name for name, attribute in self.attributes.items() if name != CONCEPT and not attribute.derived]

    def searched_for(self, metric: Metric) -> list[str]:
        return [name for name in self.searched if name not in metric.blind_to]

    @property
    def concepts(self) -> tuple[Value, ...]:
        return self.attributes[CONCEPT].values

    def metric(self, name: str | None) -> Metric:
        """The named metric. None is the main one, and so is "recall" if that is a share of successes."""
        main = self.metrics[0]
        if name is None:
            return main
        by_name = {fold_name(metric.name): metric for metric in self.metrics}
        if fold_name(name) in by_name:
            return by_name[fold_name(name)]
        if name == "recall" and main.form == SHARE and main.higher_is_better:
            return main
        if fold_name(name) in map(fold_name, self.unweighable):
            raise no_weights(f"The metric {name}")
        if name == self.second_error:
            raise FairnessError(f"This audit was stored without {name}. Rerun it to add that.")
        raise no_such("metric", name, [metric.name for metric in self.metrics])

    def other_error(self, concept: object = None) -> Metric | None:
        """The metric of the second error, if the audit has it and it differs from the first."""
        if self.evidence.second_error_needs_a_class and concept is None:
            return None
        return next((metric for metric in self.metrics[1:] if metric.name == self.second_error), None)

    @property
    def lacks_second_error(self) -> bool:
        """Whether the task has a second error that this audit, being from an earlier release, does not hold."""
        return self.second_error is not None and all(metric.name != self.second_error for metric in self.metrics)

    def rows_for(self, metric: Metric) -> Bools:
        """The rows among which a metric's groups exist, whether or not they have a score."""
        if metric.of_images or metric.unit == "images":
            return np.ones(len(self), dtype=bool)
        return self.people

    def levels(self, name: str) -> list[Value]:
        """An attribute's values, then "unknown" if anyone is."""
        attribute = self.attributes[name]
        anyone_unknown = (self.people & ~attribute.known).any()
        return [*attribute.values, UNKNOWN] if anyone_unknown else list(attribute.values)

    def splits_by_concept(self, metric: Metric) -> bool:
        """Not if the concept is the true class and the metric spans classes."""
        return metric.within_classes or self.separate_concepts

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

    def everyone_else(self, group: Mapping[str, Any]) -> Bools:
        """A group's default reference: the other rows whose values are known."""
        resolved, _ = self.resolve_sides(group, None)
        known = [self.attributes[name].known for name in resolved]
        return np.logical_and.reduce([~self.members(resolved), *known])

    def resolve_sides(
        self, group: Mapping[str, Any], reference: Mapping[str, Any] | None
    ) -> tuple[Group, Group | None]:
        resolved = self.resolve(group)
        others = None if reference is None else self.resolve(reference)
        if not resolved:
            raise FairnessError('A gap needs a group, such as {"hairtype": "curly"}.')
        if others and any(UNKNOWN in values for values in others.values()):
            raise FairnessError(
                "Unknown is not a value, so it cannot be in a reference. Name the values to compare with."
            )
        return resolved, others

    def take(self, rows: Ints) -> "Outcomes":
        """These rows alone, with no account of the others. `accounting.subset` keeps that."""
        return replace(
            self,
            ids=self.ids[rows],
            clusters=self.clusters[rows],
            attributes={name: attribute.take(rows) for name, attribute in self.attributes.items()},
            scores={name: scores[rows] for name, scores in self.scores.items()},
            missed=self.missed[rows],
            evidence=self.evidence.take(rows, len(self)),
            auxiliary=None if self.auxiliary is None else self.auxiliary[rows],
            sample_ids=None if self.sample_ids is None else self.sample_ids[rows],
            left_out=LeftOut(),
            as_failures=None,
            weights=None if self.weights is None else self.weights[rows],
            # Some of a draw's rows are no longer a set number from each stratum.
            drawn_from=None,
            drawn_by=None if self.drawn_by is None else self.drawn_by[rows],
        )
