"""Users' columns and keys as fields that FiftyOne can store."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from fiftyone_fairness.core.values import clean, is_number
from fiftyone_fairness.errors import FairnessError, listing, tell

# What a label or a sample already has. An attribute of such a name would overwrite it.
_RESERVED = frozenset(
    [
        "id",
        "label",
        "tags",
        "attributes",
        "bounding_box",
        "mask",
        "mask_path",
        "mask_overflow",
        "has_mask",
        "confidence",
        "index",
        "instance",
        "instance_id",
        "logits",
        "filepath",
        "filename",
        "metadata",
        "media_type",
        "created_at",
        "last_modified_at",
        "ground_truth",
        "dataset",
        "frames",
        "copy",
        "save",
        "reload",
        "validate",
        "clean",
        "merge",
        "field_names",
        "in_dataset",
        "dataset_id",
        "sample_id",
        "pk",
    ]
)


def storable_names(names: Iterable[str], source: str) -> dict[str, str]:
    """Each name as it will be stored. Any that has to change is announced."""
    stored: dict[str, str] = {}
    for name in names:
        safe = re.sub(r"[^\w -]+", "_", clean(name)).strip("_ ") or "attribute"
        safe = f"{safe}_attribute" if safe in _RESERVED else safe
        if safe in stored.values():
            raise FairnessError(f"{source}: {name!r} and another column would both be stored as {safe!r}. Rename one.")
        stored[name] = safe
    changed = [f"{name!r} as {safe!r}" for name, safe in stored.items() if name != safe]
    if changed:
        tell(f"{source}: FiftyOne cannot store some names as they are, so it has {listing(changed)}.")
    return stored


def one_type(cells: Sequence[Any]) -> list[Any]:
    """The cells of one field under one type: all lists or none; all booleans, all numbers, or else all text."""
    lists = any(isinstance(cell, list) for cell in cells)
    items = [item for cell in cells for item in (cell if isinstance(cell, list) else [cell]) if item is not None]
    if all(isinstance(item, bool) for item in items):
        convert: Any = bool
    elif all(type(item) is int and abs(item) < 2**53 for item in items):
        convert = int
    elif all(is_number(item) and (isinstance(item, float) or abs(item) < 2**53) for item in items):
        convert = float
    else:
        convert = _text
    if not lists:
        return [None if cell is None else convert(cell) for cell in cells]
    wrapped = [cell if isinstance(cell, list | None) else [cell] for cell in cells]
    return [None if cell is None else [convert(item) for item in cell if item is not None] for cell in wrapped]


def _text(item: Any) -> str:
    try:
        text = item if isinstance(item, str) else json.dumps(item)
    except RecursionError as error:
        raise FairnessError("An attribute is nested hundreds of levels deep. Flatten it.") from error
    return text.encode("utf-8", "replace").decode()
