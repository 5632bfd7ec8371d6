"""Attribute values as people write them: one spelling for each, and a sensible order."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.errors import listing, warn

Value = str | int | float | bool

EXACT_INTEGERS = 2**53
"""A float holds every whole number below this one, and only some above it."""

UNKNOWN = "unknown"
UNSET_WORDS = frozenset({"__undefined__", "undefined", "unspecified"})
"""What CVAT, BDD100K and Pascal VOC write for an attribute that nobody set."""
# "NA" and "None" are missing from this on purpose: they are also North America, and no headwear.
UNKNOWN_WORDS = UNSET_WORDS | frozenset(
    {"", UNKNOWN, "nan", "n/a", "null", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
)
YES_NO = (("1", "0"), ("1", "-1"), ("true", "false"), ("yes", "no"), ("y", "n"), ("positive", "negative"))

_MONTH = "jan|feb|mar|mär|mrz|apr|may|mai|jun|jul|aug|sep|oct|okt|nov|dec|dez"
_DATE = re.compile(
    rf"\d{{1,2}}[-. /]+({_MONTH})\.?|({_MONTH})[-. /]+\d{{1,2}}"
    rf"|\d{{4}}-\d\d-\d\d([ t][\d:]+)?|\d\d?[./]\d\d?[./]\d{{2,4}}",
    re.IGNORECASE,
)
_RANGE = re.compile(r"\d+ ?[-\u2013] ?\d+|\d+\+")
_MOST_MERGES_SHOWN = 6


def clean(text: str) -> str:
    """Text without stray or invisible space, with accents in one form."""
    visible = unicodedata.normalize("NFC", text).replace("\u200b", "").replace("\ufeff", "")
    return " ".join(visible.split())


def fold(value: object) -> str:
    """The form under which two spellings of a value are equal: 8, 8.0 and "8"; "Female", "female " and "female."."""
    text = str(plain(value))
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return clean(text).casefold().rstrip(". ")


def fold_name(name: object) -> str:
    """The form under which two names of a column are equal: "Skin tone", "skin_tone" and "SkinTone"."""
    return re.sub(r"[\s_.-]+", "", fold(name))


def plain(value: Any) -> Any:
    """A Python scalar, with whole floats as integers and NaN as None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if math.isnan(value):
            return None
        if value.is_integer() and abs(value) < EXACT_INTEGERS:
            return int(value)
    return value


def ascii_to_text(texts: NDArray[np.bytes_]) -> NDArray[np.str_]:
    """As `astype(str)`, several times as quickly: each byte only becomes four."""
    return np.ascontiguousarray(texts).view(np.uint8).astype(np.uint32).view(f"U{texts.itemsize}")


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def natural_key(value: Value) -> tuple[float, str]:
    """Sort "3-9" before "10-19", "under 3" before both, and plain words alphabetically."""
    if not isinstance(value, str):
        return float(value), ""
    first_number = re.search(r"-?\d{1,15}(\.\d+)?", value)
    if first_number is None:
        return math.inf, value.casefold()
    position = float(first_number.group())
    if re.match(r"under|less|below|<", value, re.IGNORECASE):
        position -= 1e-6
    return position, value.casefold()


def unify(counts: Mapping[Any, int], where: str, unknown: Collection[str] = ()) -> dict[Any, Value | None]:
    """Map each raw value to its group's commonest spelling, or to None if it means unknown, and say what changed.

    Args:
        counts: how often each raw value occurs.
        where: the file and column, for the warnings.
        unknown: the user's words for unknown.
    """
    unknown_words = UNKNOWN_WORDS | {fold(word) for word in unknown}
    groups: dict[str, list[Any]] = {}
    surprising_unknowns = []
    for raw in counts:
        folded = "" if plain(raw) is None else fold(raw)
        if folded not in unknown_words:
            groups.setdefault(folded, []).append(raw)
        elif folded in UNKNOWN_WORDS and folded not in ("", UNKNOWN):
            surprising_unknowns.append(repr(raw))

    unified: dict[Any, Value | None] = dict.fromkeys(counts)
    spellings = []
    merges = []
    for members in groups.values():
        spelling = _commonest_spelling(members, counts)
        spellings.append(spelling)
        for raw in members:
            unified[raw] = spelling
        texts = [raw for raw in members if isinstance(raw, str)]
        if len(texts) > 1:
            merges.append(f"{listing(map(repr, texts))} as {spelling!r}")

    if merges:
        shown = "; ".join(merges[:_MOST_MERGES_SHOWN])
        warn(f"{where}: spellings that differ in case, space or a dot are one group. Read {shown}.")
    if surprising_unknowns:
        warn(f"{where}: read {listing(surprising_unknowns)} as unknown.")
    _warn_of_dates(spellings, where)
    return unified


def _commonest_spelling(members: list[Any], counts: Mapping[Any, int]) -> Value:
    if len(members) == 1:
        return _spelling(members[0])
    uses: Counter[Value] = Counter()
    for raw in members:
        uses[_spelling(raw)] += counts[raw]

    def rank(spelling: Value) -> tuple[int, int, str]:
        # On a tie, the spelling of the fewest bytes is the plainest: it has no final dot and no full-width letters.
        n_bytes = len(str(spelling).encode("utf-8", "replace"))
        return uses[spelling], -n_bytes, str(spelling)

    return max(uses, key=rank)


def _spelling(raw: Any) -> Value:
    value = plain(raw)
    if isinstance(value, int | float):
        return value
    return clean(str(value))


def _warn_of_dates(values: Iterable[Value], where: str) -> None:
    """Spreadsheets turn the age range 10-19 into October 2019."""
    texts = [value for value in values if isinstance(value, str)]
    dates = [text for text in texts if _DATE.fullmatch(text)]
    if not dates:
        return
    among_ranges = any(_RANGE.fullmatch(text) for text in texts)
    named_age = re.search(r"\bage", where, re.IGNORECASE)
    if among_ranges or named_age:
        warn(
            f"{where} holds dates ({listing(dates)}), so a spreadsheet has probably rewritten ranges such as 10-19. "
            "They stay separate groups. To get the ranges back, export again with that column as text."
        )
