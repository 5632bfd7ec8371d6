"""How the package speaks up: an error when it must stop, a warning when it changed or left out something."""

import difflib
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

__all__ = ["FairnessError", "FairnessWarning"]


class FairnessError(ValueError):
    """Something that the user can put right. The message says where, what and how."""


class FairnessWarning(UserWarning):
    """The input was read, but something in it was changed or left out."""


_listeners: ContextVar[tuple[list[str], ...]] = ContextVar("fairness_notes", default=())


def tell(note: str) -> None:
    """Warn the user, and hand the note to everyone who is collecting."""
    for notes in _listeners.get():
        notes.append(note)
    warnings.warn(note, FairnessWarning, stacklevel=_callers_level())


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather what `tell` says in this thread, so that it can be stored or shown in the App."""
    notes: list[str] = []
    token = _listeners.set((*_listeners.get(), notes))
    try:
        yield notes
    finally:
        _listeners.reset(token)


def _callers_level() -> int:
    frame, level = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__name__", "").startswith("fiftyone_fairness"):
        frame, level = frame.f_back, level + 1
    return level


def listing(items: Iterable[object], most: int = 6) -> str:
    """Name the first few items, and count the rest."""
    names = [shorten(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def shorten(item: object, most: int = 120) -> str:
    text = str(item)
    return text if len(text) <= most else text[: most - 3] + "..."


def counted(n: int, one: str, many: str | None = None) -> str:
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def no_such(kind: str, asked: object, choices: Iterable[object]) -> FairnessError:
    """The error for a name that does not exist, with its near matches and the valid choices."""
    names = [str(choice) for choice in choices]
    near = difflib.get_close_matches(str(asked), names, n=3)
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    valid = f" Choose from: {listing(names, 20)}." if names else " There are none to choose from."
    return FairnessError(f"There is no {kind} {shorten(repr(asked))}.{hint}{valid}")


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    allowed = list(choices)
    if value not in allowed:
        raise FairnessError(f"{name} is {shorten(repr(value))}. Choose from: {', '.join(map(repr, allowed))}.")
