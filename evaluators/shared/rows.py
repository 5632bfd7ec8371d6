"""Who stays in an audit. A task drops rows only through a `RowFilter`, which is how everyone is accounted for."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Attribute, Bools, Floats, Ints
from fiftyone_fairness.analysis.left_out import NOT_RUN, LeftOut
from fiftyone_fairness.core.coded import Coded
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.values import UNKNOWN, UNKNOWN_WORDS
from fiftyone_fairness.errors import FairnessError, counted, listing, no_such, warn
from fiftyone_fairness.evaluators.options import MISSED
from fiftyone_fairness.evaluators.shared import labels

CROWD_FLAGS = ("iscrowd", "IsGroupOf")


class RowFilter:
    """The rows that are still `present`, and why each of the others left.

    Attributes:
        failed: the rows that have no prediction and stay, to be scored as failures.
    """

    def __init__(self, present: Bools, unpredicted: str | None) -> None:
        self.present = present
        self.unpredicted = unpredicted
        self.failed = np.zeros(len(present), dtype=bool)
        self._counts: dict[str, int] = {}
        self._reasons = np.zeros(len(present), dtype=np.int16)  # positions in `_counts`
        self._dropped = np.zeros(len(present), dtype=bool)
        self._unanswered = np.zeros(len(present), dtype=bool)
        self._maybe_failures = np.zeros(len(present), dtype=bool)

    def drop(self, leaving: Bools, reason: str) -> None:
        """Leave out people who cannot be scored, through no fault of the model's."""
        dropped = leaving & self.present
        self.drop_others(leaving, reason)
        if dropped.any():
            self._reasons[dropped] = list(self._counts).index(reason)
            self._dropped |= dropped

    def drop_others(self, leaving: Bools, reason: str) -> None:
        """Leave out labels that are nobody, such as crowds and cars. They are counted, but belong to no group."""
        count = int((leaving & self.present).sum())
        if count:
            self._counts[reason] = self._counts.get(reason, 0) + count
        self.present = self.present & ~leaving

    def drop_unanswered(self, lacking: Bools, reason: str, *, never_run: bool = False) -> None:
        """Leave out those without a prediction, or keep them as `failed` if the user counts them as missed."""
        lacking = lacking & self.present
        if self.unpredicted == MISSED:
            self.failed |= lacking
            return
        self._unanswered |= lacking
        if self.unpredicted is None and not never_run:
            self._maybe_failures |= lacking
        self.drop(lacking, reason)

    def merge_into(self, standing_for_all: Ints) -> None:
        """Keep only these rows, which stand for the others too, as one box does for its track. Nobody is left out."""
        self.present = self.present & np.isin(np.arange(len(self.present)), standing_for_all)

    def kept(self) -> Ints:
        if not self.present.any():
            reasons = listing(f"{count:,} ({reason})" for reason, count in self._counts.items())
            raise FairnessError(f"There is nobody to evaluate. Left out: {reasons or 'none, as there are no labels'}.")
        return np.flatnonzero(self.present)

    def absent(self) -> Ints:
        """The people who were dropped."""
        return np.flatnonzero(self._dropped)

    def left_out(self, ids: NDArray[Any], attributes: dict[str, Attribute]) -> LeftOut:
        """`ids` are every row's, and `attributes` those of `absent()`."""
        absent = self.absent()
        return LeftOut(
            counts=dict(self._counts),
            ids=ids[absent].astype(str),
            reasons=np.array(list(self._counts), dtype=object)[self._reasons[absent]].astype(str),
            attributes=attributes,
            wanted=np.ones(len(absent), dtype=bool),
            unanswered=self._unanswered[absent],
            maybe_failures=self._maybe_failures[absent],
        )


@dataclass(frozen=True)
class AboutTheModel:
    """What is known of a dataset's predictions besides their values.

    Attributes:
        attribute: the people's attribute that holds them, or None if they are a field of the samples.
        classes: the labels that the model can give, if known.
        gaps_never_run: asks whether our own record shows that those without a prediction were never run.
        bystanders_unlabelled: whether it is known to see people who have no label, as in FACET.
    """

    attribute: str | None = None
    classes: Sequence[str] = ()
    gaps_never_run: Callable[[], bool] = bool
    bystanders_unlabelled: bool = False


class SceneRows(RowFilter):
    """A row for each label of a dataset's ground truth.

    Attributes:
        people: the labels that are people, whether or not they stay.
        crowds: the regions that hold many.
        not_attributes: fields that a task has used as its truth, so that they describe nobody.
    """

    def __init__(self, scenes: Scenes, model: AboutTheModel, unpredicted: str | None = None) -> None:
        super().__init__(~scenes.truth.hidden, unpredicted)
        self.scenes = scenes
        self.model = model
        self.not_attributes: list[str] = []
        self.crowds = labels.flagged(scenes.truth, CROWD_FLAGS)
        self.people = ~self.crowds
        self.drop_others(self.crowds, "crowd regions")

    @property
    def ran(self) -> Bools:
        """The images whose predictions count, which are all of them if a missing field means that nobody was found."""
        return np.ones_like(self.scenes.ran) if self.unpredicted == MISSED else self.scenes.ran

    def take_over(self, other: "SceneRows") -> None:
        """Leave out, for the same reasons, whoever has left another filter of the same labels."""
        self.present, self.people = other.present.copy(), other.people
        self._counts, self._reasons = dict(other._counts), other._reasons.copy()  # noqa: SLF001

    def keep_classes(self, wanted: Bools) -> None:
        """Labels of other classes are not people at all, so they do not count toward anyone's head count either."""
        self.people = self.people & wanted
        self.drop_others(~wanted, "labels of other classes")

    def drop_not_run(self, lacking: Bools | None = None) -> None:
        """Apply `drop_unanswered` to these people, by default to those whose sample has no prediction field."""
        if lacking is None:
            lacking = ~self.scenes.ran[self.scenes.truth.images]
        count = int((lacking & self.present).sum())
        if count and count == self.present.sum() and self.unpredicted != MISSED:
            raise FairnessError(
                "The model has not been run on any of these people. Add its predictions first or, if it found "
                'nobody, pass unpredicted="missed".'
            )
        never_run = count > 0 and self.unpredicted is None and self.model.gaps_never_run()
        if never_run:
            warn(
                f"{count:,} of the people have no prediction field, so they are left out rather than counted as missed."
            )
        self.drop_unanswered(lacking, NOT_RUN, never_run=never_run)

    def truth_from(self, attribute: str | None) -> NDArray[np.object_]:
        """Each label's class, or else its value of an attribute of the people or of their images."""
        scenes = self.scenes
        if attribute is None:
            return scenes.truth.labels
        if attribute in scenes.truth.fields:
            cells = scenes.truth.fields[attribute]
        elif attribute in scenes.fields:
            cells = [scenes.fields[attribute][image] for image in scenes.truth.images.tolist()]
        else:
            raise no_such("attribute with the truth named", attribute, [*scenes.truth.fields, *scenes.fields])
        self.not_attributes.append(attribute)
        return np.fromiter((tuple(cell) if isinstance(cell, list) else cell for cell in cells), object, len(cells))

    def relabel(self, classes: NDArray[np.object_] | None) -> None:
        """Put other classes, or none, in the place of the labels and of their second classes."""
        truth = self.scenes.truth
        if classes is truth.labels:
            return
        fields = {name: cells for name, cells in truth.fields.items() if name != labels.SECOND_CLASS}
        classes = np.full(len(truth), None) if classes is None else classes
        self.scenes = replace(self.scenes, truth=replace(truth, labels=classes, fields=fields))

    def path_of(self, row: int) -> str:
        return self.scenes.paths[self.scenes.truth.images[row]]


class Cells(Protocol):
    """A table's columns, as the loaders read them."""

    @property
    def name(self) -> str: ...

    @property
    def lines(self) -> NDArray[Any]: ...

    def __len__(self) -> int: ...

    def take(self, rows: NDArray[Any]) -> Self: ...

    def where(self, row: int) -> str: ...

    def text(self, column: str) -> NDArray[np.object_]: ...

    def coded_text(self, column: str) -> Coded: ...

    def coded_attribute(self, column: str, unknown: Collection[str] = (), separator: str | None = None) -> Coded: ...

    def numbers(self, column: str, *, required: bool = True) -> Floats: ...

    def attribute(self, column: str, unknown: Collection[str] = (), separator: str | None = None) -> list[Any]: ...


@dataclass(frozen=True)
class Roles:
    """The columns that hold a table's results. `labels` are a score column for each class, by the class's name."""

    truth: str | None = None
    prediction: str | None = None
    score: str | None = None
    concept: str | None = None
    labels: Mapping[str, str] | None = None


class TableRows(RowFilter):
    """A row for each row of a table. `separators` are those of the columns that hold lists."""

    def __init__(self, table: Cells, roles: Roles, separators: Mapping[str, str], unpredicted: str | None) -> None:
        super().__init__(np.ones(len(table), dtype=bool), unpredicted)
        self.table = table
        self.roles = roles
        self.separators = separators

    def require_truth(self, column: str, *, numeric: bool = False) -> None:
        blank = self._blank(column, numeric, UNKNOWN_WORDS)
        self._warn_of_blanks(column, blank, "left out")
        self.drop(blank, "no truth")

    def require_answer(self, column: str, role: str, *, numeric: bool = False) -> None:
        # A model that answers "unknown" has answered, and wrongly.
        blank = self._blank(column, numeric, UNKNOWN_WORDS - {UNKNOWN})
        self._warn_of_blanks(column, blank, "counted as missed" if self.unpredicted == MISSED else "left out")
        self.drop_unanswered(blank, f"no {role}")

    def remaining(self) -> tuple[Cells, Bools]:
        """The rows that are kept, and which of them have no answer."""
        if not self.present.any():
            raise FairnessError(f"No row of {self.table.name} has a result, so there is nothing to audit.")
        kept = self.kept()
        return self.table.take(kept), self.failed[kept]

    def _blank(self, column: str, numeric: bool, words: Collection[str]) -> Bools:
        if numeric:
            return np.isnan(self.table.numbers(column, required=False)) & self.present
        return self.table.coded_text(column).map(lambda text: text.casefold() in words).to_array(bool) & self.present

    def _warn_of_blanks(self, column: str, blank: Bools, fate: str) -> None:
        if blank.any():
            warn(
                f"{self.table.name}: {column} is empty on {counted(int(blank.sum()), 'row')}, now {fate}: "
                f"row {listing(self.table.lines[blank])}."
            )


def shares(table: Cells, column: str) -> Floats:
    """A column of numbers from 0 to 1; NaN where it is empty."""
    numbers = table.numbers(column, required=False)
    outside = np.flatnonzero((numbers < 0) | (numbers > 1))
    if len(outside):
        row = outside[0]
        raise FairnessError(
            f"{table.where(row)}: {column} is {table.text(column)[row]}. Scale scores to between 0 and 1."
        )
    return numbers
