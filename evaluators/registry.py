"""The list of tasks. Of those that fit an input, the first is the usual one."""

from fiftyone_fairness.core.fields import Kinds
from fiftyone_fairness.evaluators import (
    classification,
    custom,
    detection,
    keypoints,
    multilabel,
    open_vocabulary,
    person_detection,
    regression,
    scores,
    segmentation,
    tracks,
    verification,
)
from fiftyone_fairness.evaluators.options import Option
from fiftyone_fairness.evaluators.shared.rows import Roles
from fiftyone_fairness.evaluators.task import Task

TASKS: dict[str, Task] = {}


def register(task: Task) -> None:
    TASKS[task.name] = task


def for_fields(kinds: Kinds) -> list[Task]:
    return [task for task in TASKS.values() if task.on_datasets is not None and task.on_datasets.accepts(kinds)]


def for_columns(roles: Roles) -> list[Task]:
    return [task for task in TASKS.values() if task.on_tables is not None and task.on_tables.accepts(roles)]


def options_of(source: str) -> dict[str, dict[str, Option]]:
    """Every option that a source takes, by its name and then by the tasks that declare it."""
    options: dict[str, dict[str, Option]] = {}
    for task in TASKS.values():
        for name, declared in task.options.declared(source).items():
            options.setdefault(name, {})[task.name] = declared
    return options


for _module in (
    person_detection,
    detection,
    open_vocabulary,
    keypoints,
    tracks,
    segmentation,
    scores,
    classification,
    multilabel,
    regression,
    verification,
    custom,
):
    register(_module.TASK)
