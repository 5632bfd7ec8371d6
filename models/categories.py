"""The names that a user gives to a model's class numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fiftyone_fairness.errors import FairnessError, listing, shorten

Categories = Mapping[int, str] | Mapping[str, str] | Sequence[str]
"""Names by number, or in the order of their numbers from 0."""

_EXAMPLE = "{1: 'person'}"


def by_number(categories: Categories | None) -> dict[int, str] | None:
    """Check what the user gave. The numbers may be text, as they are in JSON and on a command line."""
    if categories is None:
        return None
    entries: list[tuple[Any, Any]]
    if isinstance(categories, Mapping):
        entries = list(categories.items())
    elif isinstance(categories, list | tuple | np.ndarray):
        entries = list(enumerate(categories))
    else:
        entries = []
    is_readable = all(str(number).removeprefix("-").isdecimal() and isinstance(name, str) for number, name in entries)
    if not entries or not is_readable:
        raise FairnessError(
            f"categories is {shorten(repr(categories))}. Give the class names by number, as in {_EXAMPLE}, or as a "
            "list that starts at class 0."
        )
    return {int(number): str(name) for number, name in entries}


def as_recorded(categories: Mapping[int, str] | None) -> dict[str, str] | None:
    return None if categories is None else {str(number): name for number, name in sorted(categories.items())}


def distinct_names(categories: Mapping[int, str] | None) -> tuple[str, ...] | None:
    return None if categories is None else tuple(dict.fromkeys(name for _, name in sorted(categories.items())))


def name_of(number: int, categories: Mapping[int, str] | None, source: str) -> str:
    """The name of a class number that `source` gave. Models start at 0 or at 1, so a number is never guessed at."""
    if categories is None:
        raise FairnessError(f"{source} gives its classes as numbers. Name them with categories=, as in {_EXAMPLE}.")
    if number not in categories:
        raise FairnessError(
            f"{source} gives the class {number}, but categories names only {listing(sorted(categories))}. "
            "Name every class that it can give."
        )
    return categories[number]


def of_outputs(n_outputs: int, categories: Mapping[int, str] | None, source: str) -> list[str]:
    """The name of each of a classifier's scores."""
    if n_outputs < 2:
        raise FairnessError(
            f"{source} gives a single number, which could be a probability, a logit or a measurement. Wrap it in a "
            "function that returns each class's probability, as in {'no': 1 - p, 'yes': p}."
        )
    if categories is None:
        raise FairnessError(f"{source} gives {n_outputs} scores with no names. Pass categories=[...] in their order.")
    if sorted(categories) != list(range(n_outputs)):
        raise FairnessError(
            f"{source} gives scores for the classes 0 to {n_outputs - 1}, but categories names "
            f"{listing(sorted(categories))}. Give one name for each score."
        )
    return [categories[number] for number in range(n_outputs)]


def renamed(names: Mapping[int, str], categories: Mapping[int, str] | None, model: str) -> dict[int, str]:
    """A model's own class names, with the user's in place of some or all."""
    unknown = sorted(set(categories or ()) - set(names))
    if unknown:
        raise FairnessError(f"{model} has no class {listing(unknown)}. Its classes are numbered {listing(names)}.")
    return {**names, **(categories or {})}
