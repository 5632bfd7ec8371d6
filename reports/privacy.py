"""Keeping file paths, and the names of photos, out of a report."""

import re
from collections.abc import Mapping
from typing import Any

from fiftyone_fairness.core.images import SUFFIXES

_FOLDERS = re.compile(r"(?<![\w/\\.'\"#])(?:[A-Za-z]:|~|\.\.?)?[\\/]+(?:[^\\/\n,;:'\"]*[\\/]+)+")
_QUOTED = re.compile(r"(?<=['\"])(?:[A-Za-z]:|~|\.\.?)?[\\/][^\n'\"]*[\\/]")
_PHOTOS = re.compile(rf"[^\s,;:'\"(]+({'|'.join(map(re.escape, SUFFIXES))})\b", re.IGNORECASE)
_RELATIVE = re.compile(r"[^\s,;:'\"(]+[\\/](?=[^\s\\/]+\.[A-Za-z]\w{1,11}\b(?![\\/]))")


def without_paths(value: Any) -> Any:
    """Text with only the last part of each path, and "(a photo)" for an image's; or lists and dicts of such text."""
    if isinstance(value, Mapping):
        return {key: without_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(item) for item in value]
    if not isinstance(value, str):
        return value
    for pattern in (_QUOTED, _FOLDERS, _RELATIVE):
        value = pattern.sub("", value)
    return _PHOTOS.sub("(a photo)", value)
