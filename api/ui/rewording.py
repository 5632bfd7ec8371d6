"""A message that was written for Python, in the words of a form. `errors.py` gives the convention that this reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.api.ui import declarations

_QUOTED = r"""'[^']*'|"[^"]*\""""
_PYTHON_VALUE = rf"True|False|None|\.\.\.|\[[^\]]*\]|\{{[^}}]*\}}|(?:{_QUOTED})(?:\ or\ (?:{_QUOTED}))*"
# A name inside a path or a longer word is the user's own text.
_WORD_STARTS = r"(?<![\w/\\.=-])"
_WORD_ENDS = r"(?=[.,;:)]?(?:\s|$))"
_NAME = r"[a-z][a-z_]+"
_IN_THE_PANEL = ("findings", "conditions", "coverage", "by_group", "class_report")
_SYNTAX = re.compile(
    rf"""
      (?<!\w)(?:{_QUOTED})(?!\w)                                # the user's text, which is stepped over
    | (?P<flag>,?\ or\ --[a-z-]+(?:\ [A-Z][A-Z:]+)?)             # the same advice for the command
    | {_WORD_STARTS}(?:\w+\.)?(?P<function>{_NAME})\((?:\w*[=,][^()]*)?\){_WORD_ENDS}
    | (?:\b(?P<verb>[Pp]ass|[Aa]dd)\ )?{_WORD_STARTS}(?:
          (?P<argument>{_NAME})=(?P<value>{_PYTHON_VALUE})?{_WORD_ENDS}
        | `(?P<key>{_NAME}):\ (?P<yaml>[^`]+)`
      )
    | `(?P<code>[^`]+)`
    | {_WORD_STARTS}(?P<bare>[a-z]+(?:_[a-z]+)+){_WORD_ENDS}
    """,
    re.VERBOSE,
)
_TICKED, _UNTICKED = ("True", "true"), ("False", "false")

FORM_LABELS: dict[str, str] = {}
"""What the App calls each function that has a form. Each operator adds its own as it is defined."""


@dataclass(frozen=True)
class Field:
    """A field of a form, with the labels of its choices. It is `folded` if only "More options" shows it."""

    label: str
    choices: Mapping[str, str] = field(default_factory=dict)
    folded: bool = False

    def __str__(self) -> str:
        return _quoted(self.label)


def may_change(text: str) -> bool:
    """Whether `reword` could change the text, which saves working out a form's fields for most messages."""
    return any(match.lastgroup is not None for match in _SYNTAX.finditer(text))


def reword(text: str, fields: Mapping[str, Field] | None = None) -> str:
    """The text with each argument called by its field's label.

    Args:
        fields: the open form's, by name. An option of a task that is not among them has its label in Evaluate.
    """
    known = {**_fields_of_tasks(), **(fields or {})}
    reworded = _SYNTAX.sub(lambda match: _in_words(match, known), text)
    if reworded == text:
        return text
    return re.sub(r"(?<=\. )Pass (?=another|the)", "Give ", reworded).replace(" pass the right ", " give the right ")


def _fields_of_tasks() -> dict[str, Field]:
    fields = {}
    for name, by_task in declarations.by_name(declarations.DATASET).items():
        option = next(iter(by_task.values()))
        fields[name] = Field(option.label)
    return fields


def _in_words(match: re.Match[str], fields: Mapping[str, Field]) -> str:
    if match["flag"]:
        return ""
    if match["function"]:
        return _as_placed(_function(match["function"]), match)
    if match["argument"] or match["key"]:
        return _argument(match, fields)
    if match["code"]:
        name = match["code"].removesuffix("=")
        return _located(fields[name]) if name in fields else _quoted(name)
    if match["bare"] in _IN_THE_PANEL:
        return _as_placed(_function(match["bare"]), match)
    if match["bare"] in fields:
        return str(fields[match["bare"]])
    if match["bare"] in FORM_LABELS:
        return _as_placed(_function(match["bare"]), match)
    return match[0]


def _function(name: str) -> str:
    if name in _IN_THE_PANEL:
        return "the panel"
    if name in FORM_LABELS:
        return f"the form {_quoted(FORM_LABELS[name])}"
    return f"Python's {_quoted(name)}"


def _argument(match: re.Match[str], fields: Mapping[str, Field]) -> str:
    name = match["argument"] or match["key"]
    value = match["value"] or match["yaml"] or ""
    target = fields.get(name)
    if target is None:
        option = f"the Python option {_quoted(name)}"
        return _as_placed(f"use {option}" if match["verb"] else option, match)
    words = _instruction(target, value) if match["verb"] else _setting(target, value)
    return _as_placed(words, match)


def _instruction(target: Field, value: str) -> str:
    """What to do, in the place of "pass name=value"."""
    if value in _TICKED:
        return f"tick {_located(target)}"
    if value in _UNTICKED:
        return f"untick {_located(target)}"
    shown = _shown_value(target, value)
    return f"set {_located(target)} to {shown}" if shown else f"fill in {_located(target)}"


def _setting(target: Field, value: str) -> str:
    """The field and its state, in the place of "name=value"."""
    if value in _TICKED:
        return f"a tick at {_located(target)}"
    if value in _UNTICKED:
        return f"no tick at {_located(target)}"
    shown = _shown_value(target, value)
    return f"{_located(target)} set to {shown}" if shown else _located(target)


def _shown_value(target: Field, value: str) -> str:
    """The value as the form shows it. It is empty if the message leaves the value to the user."""
    if not value or "..." in value:
        return ""
    if value == "None":
        # A dropdown has its own words for that, if it offers it at all.
        return "" if target.choices else _quoted("no limit")
    if value[0] in "[{":  # a form takes {0: 'person', 1: 'dog'} as 0=person; 1=dog
        separator = "; " if value[0] == "{" else ", "
        return _quoted(re.sub("['\"]", "", value[1:-1]).replace(": ", "=").replace(", ", separator))
    alternatives = [text[1:-1] for text in re.findall(_QUOTED, value)] or [value]
    return " or ".join(_quoted(target.choices.get(choice, choice)) for choice in alternatives)


def _located(target: Field) -> str:
    return f"{target} (under More options)" if target.folded else str(target)


def _as_placed(words: str, match: re.Match[str]) -> str:
    """With a capital, if the words start a sentence."""
    before = match.string[: match.start()]
    starts_sentence = not before or before.endswith(". ") or match[0][0].isupper()
    return wording.opening(words) if starts_sentence else words


def _quoted(text: str) -> str:
    return f"\u201c{text}\u201d"
