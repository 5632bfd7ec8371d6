"""Numbers as they are typed around the world: 8.5, "8,5", "1 234,5", "95%"."""

import math
import re
import unicodedata
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+", re.ASCII) for mark in ".,"}
_SPACED = re.compile("(?<=\\d)[ \u00a0\u202f'\u2019](?=\\d{3}(\\D|$))")


def parse(text: str, decimal: str) -> float | None:
    """The number, if the text is one under this decimal mark."""
    text = _SPACED.sub("", unicodedata.normalize("NFKC", text).replace("\u2212", "-"))
    percent = text.endswith("%")
    whole, mark, fraction = text.removesuffix("%").strip().partition(decimal)
    thousands = "," if decimal == "." else "."
    if thousands in whole and _GROUPED[thousands].fullmatch(whole):
        whole = whole.replace(thousands, "")
    if thousands in whole + fraction:
        return None
    digits = whole + ("." if mark else "") + fraction
    if not _PLAIN.fullmatch(digits):
        return None
    number = float(f"{digits}e-2") if percent and "e" not in digits.lower() else float(digits) / (100 if percent else 1)
    return number if math.isfinite(number) else None


def marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use. "8,5" proves the comma; "1,234" proves nothing."""
    shown = set()
    for text in texts:
        if "," in text or "." in text:
            readable = [mark for mark in ".," if parse(text, mark) is not None]
            if len(readable) == 1:
                shown.add(readable[0])
    return shown
