"""Small things that several public functions need: checks of arguments, and the time."""

import datetime
import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import Any

from fiftyone_fairness.errors import FairnessError, no_such


def names_list(value: Any, argument: str) -> list[str]:
    """One name or several, as a list."""
    if isinstance(value, str):
        return [value]
    if not isinstance(value, Iterable):
        raise FairnessError(f"{argument} is {value!r}. Give a list of names.")
    return [str(name) for name in value]


def optional_names(value: Any, argument: str) -> list[str] | None:
    return None if value is None else names_list(value, argument)


def share(value: Any, argument: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise FairnessError(f"{argument} is {value!r}. Give a number from 0 to 1.")
    return float(value)


def amount(value: Any, argument: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise FairnessError(f"{argument} is {value!r}. Give a number of 0 or more.")
    return float(value)


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def check_options(options: Mapping[str, Any], allowed: Collection[str], task: str) -> None:
    for name in options:
        if name not in allowed:
            raise no_such(f"option for {task} named", name, allowed)
