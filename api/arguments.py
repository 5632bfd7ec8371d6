"""Small things that several public functions need: checks of arguments, and the time."""

import datetime
import math
from collections.abc import Iterable
from typing import Any

from fiftyone_fairness.core.values import is_number, plain
from fiftyone_fairness.errors import FairnessError, shorten
from fiftyone_fairness.evaluators import options
from fiftyone_fairness.evaluators.options import Option, names_list

__all__ = ["amount", "names_list", "now", "numbers", "optional_names", "share"]


def optional_names(value: Any, argument: str) -> list[str] | None:
    return None if value is None else names_list(value, argument)


def share(value: Any, argument: str) -> float:
    return float(Option(options.SHARE, "", "", name=argument).read(value))


def amount(value: Any, argument: str) -> float:
    return float(Option(options.AMOUNT, "", "", name=argument).read(value))


def numbers(value: Any, argument: str) -> list[float]:
    """One finite number or several, as a list."""
    listed = [plain(item) for item in value] if isinstance(value, Iterable) else [plain(value)]
    if not listed or not all(is_number(item) and math.isfinite(item) for item in listed):
        raise FairnessError(f"{argument} is {shorten(repr(value))}. Give a list of numbers.")
    return [float(item) for item in listed]


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
