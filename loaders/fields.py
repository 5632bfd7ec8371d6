"""Users' columns and keys as fields that FiftyOne can store."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from fiftyone_fairness.core.values import EXACT_INTEGERS, clean
from fiftyone_fairness.errors import FairnessError, listing, warn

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


def storable_names(names: Iterable[str], source: str, taken: Collection[str] = ()) -> dict[str, str]:
    """Each name as it will be stored. Any that has to change is announced.

    Args:
        taken: the fields that the loader fills from elsewhere, which an attribute must not overwrite either.
    """
    stored: dict[str, str] = {}
    for name in names:
        safe = re.sub(r"[^\w -]+", "_", clean(name)).strip("_ ") or "attribute"
        if safe in _RESERVED or safe in taken:
            safe = f"{safe}_attribute"
        if safe in stored.values():
            raise FairnessError(f"{source}: {name!r} and another column would both be stored as {safe!r}. Rename one.")
        stored[name] = safe
    changes = [f"{name!r} as {safe!r}" for name, safe in stored.items() if name != safe]
    if changes:
        warn(f"{source}: FiftyOne cannot store some names as they are, so it has {listing(changes)}.")
    return stored


def one_type(cells: Sequence[Any]) -> list[Any]:
    """The cells of one field under one type: all lists or none; all booleans, all numbers, or else all text."""
    if _has_one_type(cells):
        return list(cells)
    if not any(isinstance(cell, list) for cell in cells):
        convert = _common_type([cell for cell in cells if cell is not None])
        return [None if cell is None else convert(cell) for cell in cells]

    lists = [_as_list(cell) for cell in cells]
    convert = _common_type([item for items in lists for item in items])
    return [None if cell is None else list(map(convert, items)) for cell, items in zip(cells, lists, strict=True)]


def _has_one_type(cells: Sequence[Any]) -> bool:
    """Whether there is nothing to convert, which can be told far sooner than each cell is converted."""
    types = set(map(type, cells)) - {type(None)}
    if types == {int}:
        return max(map(abs, filter(None, cells)), default=0) < EXACT_INTEGERS
    if types == {str}:
        return all(_text(text) == text for text in set(cells) - {None})
    return types in ({bool}, {float})


def _as_list(cell: Any) -> list[Any]:
    items = cell if isinstance(cell, list) else [cell]
    return [item for item in items if item is not None]


def _common_type(items: list[Any]) -> Callable[[Any], Any]:
    if all(isinstance(item, bool) for item in items):
        return bool
    if all(map(_is_small_integer, items)):
        return int
    if all(isinstance(item, float) or _is_small_integer(item) for item in items):
        return float
    return _text


def _is_small_integer(item: Any) -> bool:
    """The App's JavaScript would round a larger one, so that is stored as text."""
    return type(item) is int and abs(item) < EXACT_INTEGERS


def _text(item: Any) -> str:
    try:
        text = item if isinstance(item, str) else json.dumps(item)
    except RecursionError as error:
        raise FairnessError("An attribute is nested hundreds of levels deep. Flatten it.") from error
    # JSON can hold half of a surrogate pair, which the database refuses.
    return text.encode("utf-8", "replace").decode()
