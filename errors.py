"""How the package speaks up: an error when it must stop, a warning when it changed or left out something.

A message is written for Python. It names an argument as name=, name=value or `name`, and a function as name(). It puts
the user's own text in quotes. The App relies on that to say the same in a form's words: see `api/ui/rewording.py`.
"""

import difflib
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

__all__ = ["FairnessError", "FairnessWarning"]


class FairnessError(ValueError):
    """Something that the user can put right. The message says where, what and how.

    Example:
        >>> try:
        ...     fof.load_coco("photos", "no_such_labels.json")
        ... except fof.FairnessError as error:
        ...     print(error)
        /.../no_such_labels.json does not exist, or cannot be opened. Check the path.
    """


class FairnessWarning(UserWarning):
    """The input was read, but something in it was changed or left out.

    Example:
        To stop at anything of the kind, turn these warnings into errors:

        >>> import warnings
        >>> with warnings.catch_warnings(action="error", category=fof.FairnessWarning):
        ...     dataset = fof.load_coco("photos", "labels.json", name="strict", overwrite=True)
    """


_listeners: ContextVar[tuple[list[str], ...]] = ContextVar("fairness_notes", default=())
_quiet: ContextVar[bool] = ContextVar("fairness_quiet", default=False)


def warn(note: str) -> None:
    """Warn the user, and hand the note to everyone who is collecting."""
    if _quiet.get():
        return
    for notes in _listeners.get():
        notes.append(note)
    warnings.warn(note, FairnessWarning, stacklevel=_callers_level())


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather what `warn` says in this thread, so that it can be stored or shown in the App."""
    notes: list[str] = []
    token = _listeners.set((*_listeners.get(), notes))
    try:
        yield notes
    finally:
        _listeners.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Say nothing in this thread, for work that repeats what has been reported already."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def _callers_level() -> int:
    """The stack level of the first frame outside this package, so that a warning points at the user's line."""
    frame = inspect.currentframe()
    level = 0
    while frame is not None and frame.f_globals.get("__name__", "").startswith("fiftyone_fairness"):
        frame = frame.f_back
        level += 1
    return level


def listing(items: Iterable[object], most: int = 6) -> str:
    """Name the first few items, and count the rest."""
    names = [shorten(item) for item in items]
    text = ", ".join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text


def shorten(item: object, most: int = 120) -> str:
    """The item as text of at most `most` characters."""
    text = str(item)
    if len(text) <= most:
        return text
    return text[: most - 3] + "..."


def counted(n: int, one: str, many: str | None = None) -> str:
    """A count with its noun, such as "1 box" or "2 boxes". By default, the plural adds an s."""
    if n == 1:
        return f"1 {one}"
    plural = many or f"{one}s"
    return f"{n:,} {plural}"


def no_such(kind: str, asked: object, choices: Iterable[object]) -> FairnessError:
    """The error for a name that does not exist, with its near matches and the valid choices."""
    names = [str(choice) for choice in choices]
    sentences = [f"There is no {kind} {shorten(repr(asked))}."]
    near_matches = difflib.get_close_matches(str(asked), names, n=3)
    if near_matches:
        sentences.append(f"Did you mean {' or '.join(map(repr, near_matches))}?")
    if names:
        sentences.append(f"Choose from: {listing(names, 20)}.")
    else:
        sentences.append("There are none to choose from.")
    return FairnessError(" ".join(sentences))


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse an argument that is not one of its choices."""
    allowed = list(choices)
    if value not in allowed:
        raise FairnessError(f"{name} is {shorten(repr(value))}. Choose from: {', '.join(map(repr, allowed))}.")
