"""The options that a user states for an audit of labels, whether those are in a dataset or in files."""

from collections.abc import Mapping
from typing import Any

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.evaluators.options import DATASET
from fiftyone_fairness.evaluators.task import Task


def stated_options(task: Task, name: str, matching: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The task's options. Those in `matching` have arguments of their own, and count only if they were changed."""
    changed = {option: value for option, value in matching.items() if value}
    refused = [option for option in changed if option not in task.options.declared(DATASET)]
    if refused:
        raise FairnessError(f"{refused[0]} does not apply to {name}. Leave it out.")
    return task.options.stated({**changed, **given}, DATASET, name)
