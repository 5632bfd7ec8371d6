"""How a check declares itself, so that no other file has to know it by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fiftyone_fairness.checks.engine.options import METRIC, Option
from fiftyone_fairness.checks.engine.results import CheckResult


@dataclass(frozen=True, kw_only=True)
class Check:
    """One kind of check. It is declared beside its function, and listed in `catalog.py`.

    Attributes:
        name: what a policy calls it.
        title: what a form calls it.
        run: takes a `Subject` and then, by keyword, every option and `decide`.
        needs_baseline: it pairs the audit with a baseline audit, row by row.
        needs_earlier_data: it counts the rows of earlier data, which need not be an audit.
        needs_table_model: it calls a model on a table of inputs.
        needs_vision_model: it runs the audit's detector or classifier again, on all of the audit's images.
        groups_people: its `attribute` names columns that people are grouped by, rather than a model's features.
        attributes_in_turn: each attribute makes its groups alone, rather than combined; with none named, all do.
        judges: given its options, the names of the audit's metrics that it judges, with None for the main one. By
            default that is its option `metric`, or none if it has no such option.
        judges_both_errors: with no `metric`, it judges the second error too.
        repeatable: its intervals can be widened to hold at any number of looks, as `repeated: true` asks.
        honours_weights: its figures use an audit's sampling weights. Any other check refuses an audit that has them.
        in_risk_score: it can be one of the tests that the risk score sums up.
    """

    name: str
    title: str
    run: Callable[..., CheckResult]
    options: tuple[Option, ...]
    needs_baseline: bool = False
    needs_earlier_data: bool = False
    needs_table_model: bool = False
    needs_vision_model: bool = False
    groups_people: bool = True
    attributes_in_turn: bool = False
    judges: Callable[[Mapping[str, Any]], Sequence[str | None]] | None = None
    judges_both_errors: bool = False
    repeatable: bool = False
    honours_weights: bool = False
    in_risk_score: bool = False

    def judged_metrics(self, options: Mapping[str, Any]) -> Sequence[str | None]:
        if self.judges is not None:
            return self.judges(options)
        return [options[METRIC.name]] if METRIC in self.options else []
