"""What a meter was asked to do, checked. Two meters can be merged if these are equal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fiftyone_fairness.analysis import conditions
from fiftyone_fairness.api.training.batches import ONLY_OF_LABELS, Categories, Side, class_name, to_python
from fiftyone_fairness.api.training.tallies import Columns
from fiftyone_fairness.errors import FairnessError, shorten
from fiftyone_fairness.evaluators import registry, regression
from fiftyone_fairness.evaluators.shared import clusters, people
from fiftyone_fairness.evaluators.task import Task

OF_BOXES = tuple(name for name in conditions.CONDITIONS if name not in conditions.MEASURED)
"""The attributes that follow from the people's boxes and the size of their image."""
_DERIVED = (*OF_BOXES, "label", regression.TRUE_RANGE)


@dataclass(frozen=True)
class Settings:
    """`options` are those of the task that the user gave. The task is kept by name, so that this can be pickled."""

    task_name: str
    attributes: list[str]
    categories: Categories
    options: dict[str, Any]

    @property
    def task(self) -> Task:
        return registry.TASKS[self.task_name]

    @property
    def use_masks(self) -> bool:
        return self.options.get("use_masks", False)

    def fields_of(self, targets: Side) -> tuple[Columns, Columns]:
        """The columns of the labels and of the images: the attributes, and whatever evaluators read besides."""
        assert self.task.on_datasets is not None
        named = [*self.attributes, *filter(None, [self.options.get("subject"), self.options.get("weights")])]
        required = [name for name in named if name not in _DERIVED]
        for_the_task = [name for name in self.task.on_datasets.reads_truth if name != "keypoints"]
        optional = [*named, *ONLY_OF_LABELS, *people.BOOKKEEPING, *clusters.NAMES_OF_IDS, *for_the_task]
        return targets.attributes(required, optional)


def read_categories(categories: Any) -> Categories:
    """A dict from each label to its name, or a list of names by position."""
    if categories is None:
        return None
    given = dict(categories) if isinstance(categories, Mapping) else to_python(categories)
    if isinstance(given, list):
        given = dict(enumerate(given))
    if isinstance(given, dict):
        digits = [class_name(number, None) or "" for number in given]
        if all(text.removeprefix("-").isdecimal() for text in digits):
            return dict(zip(map(int, digits), map(str, given.values()), strict=True))
    raise FairnessError(f"categories is {shorten(repr(categories))}. Give a list of names, or a dict by number.")
