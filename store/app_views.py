"""The App's current view, as the panel sends it: its stages, the sidebar's filters, and what other panels add."""

import datetime
import math
import textwrap
from collections.abc import Mapping
from typing import Any

import fiftyone as fo
from bson import ObjectId, json_util
from fiftyone.server.view import get_view

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private
from fiftyone_fairness.store.private import Samples

_LONGEST_STEP = 160
_MOST_ITEMS = 8


def to_text(view: Samples) -> str:
    """A view as the panel would send it."""
    return f'{{"stages": {private.view_to_json(view)}}}'


def from_text(dataset: fo.Dataset, text: str) -> Samples:
    parts = json_util.loads(text)
    try:
        return get_view(
            dataset, stages=parts["stages"], filters=parts.get("filters"), extended_stages=parts.get("extended")
        )
    except (ValueError, KeyError, AttributeError) as error:
        raise FairnessError(
            f"The view no longer fits the dataset ({error}). Change it, or switch off 'Limit to current view'."
        ) from error


def steps_in_words(text: str) -> list[str]:
    """Each stage and filter of a view. Long lists are only counted, and a long step is cut short."""
    parts = json_util.loads(text)
    stages = [(stage["_cls"], dict(stage["kwargs"])) for stage in parts["stages"]]
    stages += (parts.get("extended") or {}).items()
    steps = [_stage_in_words(kind, arguments) for kind, arguments in stages]
    steps += [_filter_in_words(path, chosen) for path, chosen in (parts.get("filters") or {}).items()]
    return [textwrap.shorten(step, _LONGEST_STEP, placeholder=" ...") for step in steps]


def _stage_in_words(kind: str, arguments: Mapping[str, Any]) -> str:
    stated = [
        f"{name}={_briefly(value)}"
        for name, value in arguments.items()
        if value is not None and not name.startswith("_")
    ]
    return f"{kind.rpartition('.')[2]}({', '.join(stated)})"


def _briefly(value: Any) -> str:
    if isinstance(value, list) and len(value) > _MOST_ITEMS:
        return f"{len(value):,} items"
    return repr(value)


def _filter_in_words(path: str, chosen: Mapping[str, Any]) -> str:
    verb = "is not" if chosen.get("exclude") else "is"
    if chosen.get("values"):
        return f"{path} {verb} {' or '.join(map(str, chosen['values']))}"
    if chosen.get("range"):
        low, high = chosen["range"]
        ends = [f"{word} {end}" for word, end in (("from", low), ("up to", high)) if end is not None]
        return f"{path} {verb} {' '.join(ends)}"
    ticked = [str(value) for value, name in ((True, "true"), (False, "false")) if chosen.get(name)]
    return f"{path} {verb} {' or '.join(ticked)}" if ticked else f"a filter on {path}"


def as_python(view: Samples) -> tuple[list[str], list[str]]:
    """The imports and the lines that make this view again, as `view`, from a dataset named `dataset`."""
    imports: set[str] = set()
    lines = ["view = dataset.view()"]
    for stage in private.stages(view):
        arguments = private.stage_arguments(stage)
        # It names the temporary collection of a patches view, which the stage makes again.
        arguments.pop("_state", None)
        written = [f"{name}={_literal(value, imports)}" for name, value in arguments.items() if value is not None]
        lines.append(f"view = view.add_stage(fo.{type(stage).__name__}({', '.join(written)}))")
    return sorted(imports), lines


def _literal(value: Any, imports: set[str]) -> str:
    """Python that gives the value. What it needs is added to `imports`."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_literal(item, imports)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | set):
        return "[" + ", ".join(_literal(item, imports) for item in value) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, datetime.date):
        imports.add("import datetime")
        return f"datetime.{type(value).__name__}.fromisoformat({value.isoformat()!r})"
    if isinstance(value, ObjectId):
        imports.add("from bson import ObjectId")
    return repr(value)
