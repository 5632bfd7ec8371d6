"""What the readers that call on FiftyOne's importers have in common."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import xmltodict

from fiftyone_fairness.errors import FairnessError, shorten
from fiftyone_fairness.loaders import files

# Python reads "20_29" as 2029 and "007" as 7.
_ONLY_LOOKS_LIKE_A_NUMBER = re.compile(r"0\d+|[\d.]+(_[\d.]+)+")


@contextmanager
def naming_failures(where: str, title: str) -> Iterator[None]:
    """Turn whatever an importer raises into an error that says where. They check nothing, so it can be anything."""
    try:
        yield
    except FairnessError:
        raise
    except KeyError as error:
        missing = shorten(error.args[0]).lstrip("@") if error.args else "key"
        raise FairnessError(f"{where} lacks {missing!r}, which {title} needs. Add it, or export again.") from error
    except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, OSError, RecursionError) as error:
        raise FairnessError(f"{where} cannot be read as {title} ({shorten(error, 200)}). Export it again.") from error


def read_xml(path: Path, root: str, title: str, lists: Collection[str]) -> dict[str, Any]:
    """The root element, in the form that FiftyOne's parsers take. Those named in `lists` always come as lists."""
    try:
        document = xmltodict.parse(files.read_text(path).lstrip(), force_list=tuple(lists))
    except FairnessError:
        raise
    except (ExpatError, ValueError) as error:
        raise FairnessError(f"{path.name} is not valid XML ({error}). If it was cut off, copy it again.") from error
    if root not in document:
        raise FairnessError(f"{path.name} does not start with <{root}>, so it is not a {title} file. Check the file.")
    return document[root] if isinstance(document[root], dict) else {}


def as_written(parsed: Any, text: Any) -> Any:
    """An attribute as FiftyOne parsed it, unless that made a number of what is none."""
    if isinstance(text, str) and _ONLY_LOOKS_LIKE_A_NUMBER.fullmatch(text):
        return text
    return parsed
