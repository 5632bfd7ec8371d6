"""What a check runs on: an outcome table, the columns of a table, a baseline and a model, as far as they were given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import attributes, changes, queries
from fiftyone_fairness.analysis.attributes import Attribute, Floats, Ints
from fiftyone_fairness.analysis.changes import Pair
from fiftyone_fairness.analysis.findings.inquiry import Inquiry
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.checks.engine.unshared import Unshared, explain
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, no_such


class Columns(Protocol):
    """Rows with named columns, from an audit, a table or a dataset."""

    def has(self, name: str) -> bool: ...

    def attribute(self, name: str, *, categorical: bool = False) -> Attribute: ...

    def numbers(self, name: str) -> Floats:
        """NaN where a row has none."""

    def clusters(self) -> Ints: ...

    def where(self, row: int) -> str: ...


class OutcomeColumns:
    """An audit's attributes, and of the model's output `prediction`, `confidence`, `missed` and each mean's score."""

    def __init__(self, table: Outcomes) -> None:
        self._whole = table

    @cached_property
    def table(self) -> Outcomes:
        """Without the rows that stand for images."""
        self._whole.require_unweighted("A check that counts rows")
        return self._whole if self._whole.auxiliary is None else self._whole.take(np.flatnonzero(self._whole.people))

    @cached_property
    def outputs(self) -> dict[str, Any]:
        scores = {metric.name: self.table.scores[metric.name] for metric in queries.row_metrics(self.table)}
        return {"missed": self.table.missed, **scores, **self.table.evidence.outputs()}

    def names(self) -> list[str]:
        described = [name for name, attribute in self.table.attributes.items() if attribute.values or name != CONCEPT]
        return list(dict.fromkeys([*described, *self.outputs]))

    def has(self, name: str) -> bool:
        return fold_name(name) in map(fold_name, self.names())

    def attribute(self, name: str, *, categorical: bool = False) -> Attribute:
        name = self._spelled(name)
        if name in self.table.attributes:
            return self.table.attributes[name]
        return attributes.build(name, self.outputs[name].tolist(), categorical=categorical)

    def numbers(self, name: str) -> Floats:
        name = self._spelled(name)
        cells = self.outputs[name] if name in self.outputs else self.table.attributes[name].numbers
        if cells is None or cells.dtype.kind not in "biuf":
            raise FairnessError(f"{name} holds classes, not numbers. Leave `bins` out.")
        return cells.astype(float)

    def clusters(self) -> Ints:
        return self.table.clusters

    def where(self, row: int) -> str:
        return f"the audit, id {self.table.ids[row]}"

    def _spelled(self, name: str) -> str:
        alike = [known for known in self.names() if fold_name(known) == fold_name(name)]
        if not alike:
            raise no_such("attribute or output of the audit named", name, self.names())
        return name if name in alike else alike[0]


@dataclass(frozen=True)
class Subject:
    """What the checks of one policy run on. The callables read or run only when a check asks.

    Attributes:
        inquiry: the audit's table, if an audit was given.
        given_rows: the user's `data`, and the rows that were given in the audit's place.
        frame: the model's inputs.
        baseline: the baseline audit's table.
        earlier: the columns of a check's `reference`, or with None of the baseline.
        altered: the table of the same model on photos with an alteration.
        truth, positive: what the audit knows of those in `frame`.
        stale, stale_baseline: the key of that audit if its inputs have changed since it ran.
        other_people: why a baseline from files may not be of the audit's people; "" if nothing suggests that.
        fewer_frames: a sentence on the frames that only the baseline was scored on; "" if there are none.
        baseline_silent_on: the images of which the baseline's file of detections says nothing.
    """

    inquiry: Inquiry | None
    given_rows: Sequence[Columns]
    model: Any
    frame: Callable[[], pd.DataFrame]
    baseline: Callable[[], Outcomes]
    earlier: Callable[[Any], Columns]
    altered: Callable[[str], Outcomes]
    truth: str | None = None
    positive: Any = None
    stale: str | None = None
    stale_baseline: str | None = None
    other_people: Callable[[], str] = str
    fewer_frames: Callable[[], str] = str
    baseline_silent_on: Callable[[], Sequence[str]] = list

    @property
    def table(self) -> Outcomes:
        if self.inquiry is None:
            raise FairnessError("This check needs an audit. Make one with evaluate or evaluate_table.")
        return self.inquiry.table

    @cached_property
    def sources(self) -> list[Columns]:
        """The places in which to look for columns, in order."""
        return list(self.given_rows) if self.inquiry is None else [*self.given_rows, OutcomeColumns(self.table)]

    @cached_property
    def paired(self) -> Pair:
        """The baseline and the audit, joined."""
        return changes.pair(self.baseline(), self.table)

    @cached_property
    def unshared(self) -> Unshared:
        return explain(self.baseline(), self.table, self.paired)

    def with_tables(self, table: Outcomes, baseline: Callable[[], Outcomes]) -> "Subject":
        return replace(self, inquiry=Inquiry(table), baseline=baseline)

    def columns(self, *names: str) -> Columns:
        """The first source that has them all or, for its error, the one that has the most."""
        if not self.sources:
            raise FairnessError("This check needs an audit or a table.")
        return max(self.sources, key=lambda source: sum(map(source.has, names)))
