"""Attribute values as people write them: one spelling for each, and a sensible order."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from fiftyone_fairness.errors import listing, tell

Value = str | int | float | bool

UNKNOWN = "unknown"
# "NA" and "None" are missing from this on purpose: they are also North America, and no headwear.
UNKNOWN_WORDS = frozenset(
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


def clean(text: str) -> str:
    """Text without stray or invisible space, with accents in one form."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").replace("\ufeff", "").split())


def fold(value: object) -> str:
    """The form under which two spellings of a value are equal: 8, 8.0 and "8"; "Female", "female " and "female."."""
    text = str(plain(value))
    return clean(text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold().rstrip(". ")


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
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
    return value


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def natural_key(value: Value) -> tuple[float, str]:
    """Sort "3-9" before "10-19", "under 3" before both, and plain words alphabetically."""
    if not isinstance(value, str):
        return float(value), ""
    number = re.search(r"-?\d{1,15}(\.\d+)?", value)
    if number is None:
        return math.inf, value.casefold()
    below = re.match(r"under|less|below|<", value, re.IGNORECASE)
    return float(number.group()) - (1e-6 if below else 0), value.casefold()


def unify(counts: Mapping[Any, int], where: str, unknown: Collection[str] = ()) -> dict[Any, Value | None]:
    """Map each raw value to its group's commonest spelling, or to None if it means unknown, and say what changed.

    Args:
        counts: how often each raw value occurs.
        where: the file and column, for the warnings.
        unknown: the user's own words for unknown.
    """
    unknown_words = UNKNOWN_WORDS | {fold(word) for word in unknown}
    spellings: dict[str, Counter[Value]] = {}
    keys: dict[Any, str | None] = {}
    surprising = []
    for raw, count in counts.items():
        value = plain(raw)
        key = "" if value is None else fold(value)
        keys[raw] = None if key in unknown_words else key
        if key not in unknown_words:
            spelling = value if isinstance(value, int | float) else clean(str(value))
            spellings.setdefault(key, Counter())[spelling] += count
        elif key not in ("", UNKNOWN) and key in UNKNOWN_WORDS:
            surprising.append(repr(raw))

    chosen = {key: max(seen.items(), key=_commonest_then_plainest)[0] for key, seen in spellings.items()}
    merged: dict[str, list[Any]] = {}
    for raw, group in keys.items():
        if group is not None and isinstance(raw, str):
            merged.setdefault(group, []).append(raw)
    merges = [f"{listing(map(repr, raws))} as {chosen[key]!r}" for key, raws in merged.items() if len(raws) > 1]
    if merges:
        tell(f"{where}: spellings that differ in case, space or a dot are one group. Read {'; '.join(merges[:6])}.")
    if surprising:
        tell(f"{where}: read {listing(surprising)} as unknown.")
    _name_dates(chosen.values(), where)
    return {raw: None if key is None else chosen[key] for raw, key in keys.items()}


def _commonest_then_plainest(item: tuple[Value, int]) -> tuple[int, int, str]:
    spelling, count = item
    return count, -len(str(spelling).encode("utf-8", "replace")), str(spelling)


def _name_dates(values: Iterable[Value], where: str) -> None:
    texts = [value for value in values if isinstance(value, str)]
    dates = [text for text in texts if _DATE.fullmatch(text)]
    if dates and (any(_RANGE.fullmatch(text) for text in texts) or re.search(r"\bage", where, re.IGNORECASE)):
        tell(
            f"{where} holds dates ({listing(dates)}), so a spreadsheet has probably rewritten ranges such as 10-19. "
            "They stay groups of their own. To get the ranges back, export again with that column as text."
        )
