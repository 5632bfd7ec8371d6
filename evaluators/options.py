"""A task's options, each declared once. Validation, the form's fields and the command's flags all follow this."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from fiftyone_fairness.analysis.attributes import checked_bins
from fiftyone_fairness.core.values import is_number, plain
from fiftyone_fairness.errors import FairnessError, check_choice, no_such, shorten

DATASET, TABLE, PAIRS = "dataset", "table", "pairs"
MISSED, LEFT_OUT = "missed", "left_out"

SHARE, AMOUNT, NUMBER, COUNT, NUMBERS = "share", "amount", "number", "count", "numbers"
FLAG, CHOICE, VALUE, NAME, NAMES, BINS, GROUP = "flag", "choice", "value", "name", "names", "bins", "group"
"""The kinds of option."""

ATTRIBUTES, TRUE_CLASSES, PREDICTED_LABELS, IF_MASKS = "attributes", "true classes", "predicted labels", "if masks"
"""What a form offers for an option. With IF_MASKS, it shows only where the predictions have masks."""


@dataclass(frozen=True)
class Option:
    """One option.

    Attributes:
        choices: the values of a CHOICE. For any other kind, further values that it takes, such as None.
        usual: whether a form shows it without "More options".
        sources: where it can be given.
    """

    kind: str
    label: str
    help: str
    default: Any = None
    choices: tuple[Any, ...] = ()
    offers: str = ""
    usual: bool = False
    sources: tuple[str, ...] = (DATASET,)
    name: str = ""

    def read(self, value: Any) -> Any:
        """The value as JSON can hold it. Raises unless it fits."""
        value = plain(value.tolist() if hasattr(value, "tolist") else value)
        if self.kind == CHOICE:
            check_choice(self.name, value, self.choices)
        if self.kind == CHOICE or (isinstance(value, str | None) and value in self.choices):
            return value
        if self.kind == BINS:
            return checked_bins(value)
        if self.kind == NAMES:
            return names_list(value, self.name)
        fits, wanted = _RULES[self.kind]
        if not fits(value):
            also = "".join(f", or {choice!r}" for choice in self.choices)
            raise FairnessError(f"{self.name} is {shorten(repr(value))}. Give {wanted}{also}.")
        if self.kind == NUMBERS:
            return [plain(number) for number in value]
        return bool(value) if self.kind == FLAG else value


def option(kind: str, label: str, help: str, default: Any = None, **details: Any) -> Any:
    """Declare a field of an `Options` class. `details` are further fields of `Option`."""
    return field(default=default, metadata={"option": Option(kind, label, help, default, **details)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """What every task takes. A task's own options are a subclass."""

    bins: Mapping[str, Sequence[float]] | None = option(
        BINS, "Bins", "Edges at which to cut a numeric attribute, such as age=18,40,65", sources=(DATASET, TABLE, PAIRS)
    )
    unknown: Sequence[str] | None = option(
        NAMES,
        "Words for unknown",
        "Your words for unknown, such as 'prefer not to say'",
        sources=(DATASET, TABLE, PAIRS),
    )
    subject: str | None = option(
        NAME,
        "Subject",
        "The attribute that names a person across images, or 'index' or 'video'. By default, a subject or track id",
    )
    unpredicted: str | None = option(
        CHOICE,
        "Those without a prediction",
        "Whether they count as missed, or are left out as never run. By default both figures are given",
        choices=(MISSED, LEFT_OUT),
        sources=(DATASET, TABLE),
    )
    weights: str | None = option(
        NAME,
        "Sampling weights",
        "The field or column that says how many each person stands for, if they were not drawn with equal chances",
        sources=(DATASET, TABLE),
    )

    @classmethod
    def declared(cls, source: str | None = None) -> dict[str, Option]:
        """The options by name: all of them, or those of one source."""
        options = [replace(member.metadata["option"], name=member.name) for member in fields(cls)]
        return {entry.name: entry for entry in options if source is None or source in entry.sources}

    @classmethod
    def stated(cls, given: Mapping[str, Any], source: str, whose: str) -> dict[str, Any]:
        """The given options, checked. None means that one was not given, unless it is among its choices."""
        declared = cls.declared(source)
        for name in given:
            if name not in declared:
                raise no_such(f"option for {whose} named", name, declared)
        return {
            name: declared[name].read(value)
            for name, value in given.items()
            if value is not None or None in declared[name].choices
        }

    def counting_failures(self) -> Self:
        return replace(self, unpredicted=MISSED)


def min_confidence_option() -> Any:
    hint = "The confidence threshold that you deploy. 0 counts every prediction"
    return option(SHARE, "Confidence threshold", hint, 0.0, usual=True)


def target_fppi_option() -> Any:
    hint = "Set the threshold by its cost: the lowest with at most so many false positives per image, such as 0.1"
    return option(AMOUNT, "Target false positives per image", hint)


def use_masks_option() -> Any:
    hint = "Match by mask IoU rather than by box. People without a mask are left out"
    return option(FLAG, "Match by mask rather than by box", hint, False, usual=True, offers=IF_MASKS)


def max_detections_option(default: int) -> Any:
    hint = "How many of an image's surest predictions count, as in COCO. None lifts the cap"
    return option(COUNT, "Most predictions in an image", hint, default, choices=(None,))


def names_list(value: Any, argument: str) -> list[str]:
    """One name or several, as a list."""
    if isinstance(value, str):
        return [value]
    if not isinstance(value, Iterable):
        raise FairnessError(f"{argument} is {value!r}. Give a list of names.")
    return [str(name) for name in value]


def _is_finite(value: Any) -> bool:
    return is_number(value) and math.isfinite(value)


def _are_positive(values: Any) -> bool:
    listed = [plain(value) for value in values] if isinstance(values, list | tuple) else []
    return bool(listed) and all(_is_finite(value) and value > 0 for value in listed)


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    SHARE: (lambda value: is_number(value) and 0 <= value <= 1, "a number from 0 to 1"),
    AMOUNT: (lambda value: _is_finite(value) and value >= 0, "a number of 0 or more"),
    NUMBER: (is_number, "a number"),
    COUNT: (lambda value: is_number(value) and isinstance(value, int) and value >= 1, "a whole number of 1 or more"),
    NUMBERS: (_are_positive, "a list of numbers above 0"),
    FLAG: (lambda value: value in (True, False), "True or False"),
    VALUE: (lambda value: isinstance(value, str | int | float), "one value"),
    NAME: (lambda value: isinstance(value, str), "one name"),
    GROUP: (lambda value: isinstance(value, Mapping), 'a group such as {"race": "Asian"}'),
}
