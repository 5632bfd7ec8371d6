"""Which covariate it is that takes a gap away."""

from collections.abc import Mapping
from typing import Any

from fiftyone_fairness.analysis import queries
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.results import Gap


def fades(finding: Mapping[str, Any]) -> bool:
    """Whether the gap of a row of `findings` is no longer clear once it is adjusted."""
    return bool(finding["adjusted_for"]) and finding["adjusted_low"] <= 0 <= finding["adjusted_high"]


def covariates_behind(table: Outcomes, finding: Mapping[str, Any]) -> list[str]:
    """The covariates that take a fading gap away, each by itself. Empty if it takes several together.

    Adjusting also widens an interval. So a covariate counts only if it takes away a third of the gap as well.
    """
    # A finding is tested among people of one class already, so the class stays in every comparison.
    always = [name for name in finding["adjusted_for"] if name == CONCEPT]
    behind = []
    for name in finding["adjusted_for"]:
        if name not in always:
            gap = queries.disparity(
                table, finding["group"], None, finding["concept"], finding["metric"], [*always, name]
            )
            if gap.low <= 0 <= gap.high and shrinks(finding["value"], gap):
                behind.append(name)
    return behind


def shrinks(before: float, after: Gap | float) -> bool:
    return float(after) / before <= 2 / 3


def sentence(table: Outcomes, finding: Mapping[str, Any]) -> str:
    """What to say after a fading finding."""
    behind = [in_words(name) for name in covariates_behind(table, finding)]
    if behind:
        return f"Adjusting for {' or for '.join(behind)} is what removes it."
    if shrinks(finding["value"], finding["adjusted"]):
        return "No one of them removes it by itself."
    return "The gap keeps most of its size, and is only less certain."


def in_words(name: str) -> str:
    return "class" if name == CONCEPT else name.replace("_", " ")
