"""The one way from a source's rows to an outcome table, whatever the source and the task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from fiftyone_fairness.analysis import accounting, weighting
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.errors import quietly, warn
from fiftyone_fairness.evaluators.task import Task


class Source(Protocol):
    """A dataset's scenes, a table or a list of pairs."""

    def outcomes(self, task: Task, options: Any) -> tuple[Outcomes, Mapping[str, str]]:
        """The table, and why each option that had no effect had none."""


@dataclass(frozen=True)
class Evaluated:
    """`effective` are those of the given options that took effect."""

    table: Outcomes
    effective: dict[str, Any]


def evaluate(task: Task, source: Source, stated: Mapping[str, Any]) -> Evaluated:
    """`stated` are the options that the user gave, checked by `Options.stated`."""
    options = task.options(**stated)
    table, unused = source.outcomes(task, options)
    declared = task.options.declared()
    # A default asks for nothing, so it cannot be ignored.
    ignored = [name for name, value in stated.items() if name in unused and value != declared[name].default]
    for name in ignored:
        warn(f"{name} has no effect here, as {unused[name]}.")
    table = _with_second_error(table, task)
    if cautions := weighting.lopsided_labels(table):
        table = replace(table, cautions=(*table.cautions, *cautions))
        for caution in cautions:
            warn(caution)
    if table.left_out.in_doubt:
        with quietly():
            as_failures, _ = source.outcomes(task, options.counting_failures())
        table = replace(table, as_failures=_with_second_error(as_failures, task))
        if both_figures := accounting.both_figures(table):
            warn(both_figures)
    return Evaluated(table, {name: value for name, value in stated.items() if name not in ignored})


def _with_second_error(table: Outcomes, task: Task) -> Outcomes:
    has_it = any(metric.name == task.second_error for metric in table.metrics)
    return replace(table, second_error=task.second_error) if has_it else table
