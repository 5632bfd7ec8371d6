"""Bounds on input, set well above real use. `FAIRNESS_MAX_<NAME>` in the environment moves one."""

import os

import psutil

from fiftyone_fairness.errors import FairnessError

# A cell that is read by itself takes about this many bytes, and one that is read in bulk half as many.
_BYTES_PER_CELL = 100

DEFAULTS = {
    "FILE_BYTES": 4 * 2**30,
    "TABLE_CELLS": max(psutil.virtual_memory().total // _BYTES_PER_CELL, 200_000_000),
    "IMAGE_PIXELS": 170_000_000,
    "RLE_LENGTH": 20_000_000,
    "ARCHIVE_BYTES": 500 * 2**30,
    "ARCHIVE_RATIO": 1_000,
    "ARCHIVE_FILES": 5_000_000,
    "GROUPS": 1_000,
    "CELLS": 200_000,
    "DISTANCES": 20_000,
    "AUDIT_BYTES": 2**30,
}


def limit(name: str) -> int:
    text = os.environ.get(f"FAIRNESS_MAX_{name}")
    if text is None:
        return DEFAULTS[name]
    if not text.isdecimal():
        raise FairnessError(f"FAIRNESS_MAX_{name} is {text!r}. Set it to a whole number.")
    return int(text)


def enforce(name: str, amount: float, subject: str, unit: str, advice: str = "") -> None:
    """Refuse an `amount` over the limit, as in "<subject> has <amount> <unit>"."""
    most = limit(name)
    if amount <= most:
        return
    sentences = [f"{subject} has {int(amount):,} {unit}, over the limit of {most:,}."]
    if advice:
        sentences.append(advice)
    sentences.append(f"If that size is intended, raise FAIRNESS_MAX_{name} in the environment.")
    raise FairnessError(" ".join(sentences))
