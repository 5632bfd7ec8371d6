"""How a check declares an option, and the options that several checks share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Final, Literal

from fiftyone_fairness.errors import shorten, warn

Kind = Literal[
    "name",
    "names",
    "text",
    "value",
    "values",
    "choice",
    "flag",
    "number",
    "amount",
    "chance",
    "count",
    "whole",
    "wholes",
    "mapping",
    "mappings",
    "shares",
    "tests",
    "data",
]
"""The type of an option. `option_values.py` says what each one accepts."""

Decide = Literal["interval", "point", "sequence"]
"""Whether a verdict allows for sampling error, compares the bare figure with the limit, or allows for many looks.

A policy asks for the last with `repeated: true`.
"""
INTERVAL: Final = "interval"
POINT: Final = "point"
SEQUENCE: Final = "sequence"


@dataclass(frozen=True)
class Option:
    """One option of a check. The panel builds its form from these fields.

    Attributes:
        offers: what a form should offer for it: "attribute", "metric", "concept", "group", "output" or "alteration".
        aliases: other names for it, mostly those that other libraries use.
    """

    name: str
    kind: Kind
    label: str
    default: Any = None
    required: bool = False
    choices: tuple[str, ...] = ()
    offers: str = ""
    aliases: tuple[str, ...] = ()

    @property
    def names_a_file(self) -> bool:
        """Whether text given for it is a path, which a policy file gives relative to its folder."""
        return self.kind == "data"

    @property
    def lists_checks(self) -> bool:
        """Whether its value is a list of other checks, as for the risk score."""
        return self.kind == "tests"

    def warn_unused(self, value: object, because: str) -> None:
        """Tell the user that a value was not used. The default asks for nothing, so it gets no warning."""
        if value != self.default:
            warn(f"`{self.name}: {shorten(value)}` has no effect, because {because}.")


def choice(name: str, label: str, choices: Iterable[str]) -> Option:
    """An option with a fixed set of values. The first is the default."""
    listed = tuple(choices)
    return Option(name, "choice", label, default=listed[0], choices=listed)


NAME = Option("name", "text", "Name")
DECIDE = choice("decide", "Decide by", (INTERVAL, POINT))
REPEATED = Option("repeated", "flag", "Will be run again as data grows", default=False)
ALLOW_STALE = Option("allow_stale", "flag", "Pass on a stale audit", default=False)
ALLOW_LOST_GROUPS = Option("allow_lost_groups", "flag", "Pass when a group has lost all its rows", default=False)
ALLOW_UNPREDICTED = Option(
    "allow_unpredicted", "flag", "Pass whatever those without a prediction change", default=False
)
ALLOW_UNLABELLED = Option(
    "allow_unlabelled", "flag", "Pass when the labelled people do not stand for everyone", default=False
)
ALLOWANCES = (ALLOW_STALE, ALLOW_LOST_GROUPS, ALLOW_UNPREDICTED, ALLOW_UNLABELLED)
"""How a policy opts out of a safeguard: at its top, or for one check."""

ATTRIBUTES = Option("attribute", "names", "Attribute", required=True, offers="attribute", aliases=("attributes",))
ONE_ATTRIBUTE = replace(ATTRIBUTES, kind="name")
LIMIT = Option("limit", "amount", "Limit", required=True, aliases=("threshold", "margin"))
METRIC = Option("metric", "name", "Metric", offers="metric")
CONCEPT = Option("concept", "value", "Concept", offers="concept")
GROUPS = Option("groups", "values", "Only these groups", offers="group")
METHOD = choice("method", "Method", ("ratio", "diff", "chi2"))
SEED = Option("seed", "whole", "Seed", default=0)
SCORE_THRESHOLD = Option("score_threshold", "number", "Positive above", default=0.5)
POSITIVE = Option("positive", "value", "Positive class")
