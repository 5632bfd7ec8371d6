"""Groups and gaps in plain words."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.results import Gap, decimals
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import counted

_PHRASES = {
    "skin_tone": "with skin tone {}",
    "skin_tone_group": "with {} skin tone",
    "hairtype": "with {} hair",
    "haircolor": "with {} hair",
    "lighting": "in {} scenes",
    "perceived_gender_presentation": "with {} gender presentation",
    "perceived_age_presentation": "of {} perceived age",
    "box_size": "who fill {} of the image",
    "people_per_image": "in images with a head count of {}",
}
_FLAGS = {
    "has_facial_hair": "facial hair",
    "has_tattoo": "a tattoo",
    "has_cap": "a cap",
    "has_face_mask": "a face mask",
    "has_headscarf": "a headscarf",
    "has_eyeware": "eyewear",
    "visible_torso": "a visible torso",
    "visible_face": "a visible face",
    "visible_minimal": "minimal visibility",
}
_SPECIAL = {("hairtype", "bald"): "who are bald", ("hairtype", "dreadlocks"): "with dreadlocks"}


def people(group: Mapping[str, Any], concept: object = None, noun: str = "people") -> str:
    """Such as "People with darker skin tone and with curly hair in the class gymnast"."""
    phrases = [_phrase(name, values if isinstance(values, list) else [values]) for name, values in group.items()]
    scope = "" if concept is None else f" in the class {concept}"
    return f"{noun.capitalize()} {' and '.join(phrases)}".strip() + scope


def label(group: Mapping[str, Any], concept: object = None) -> str:
    """Such as "gymnast: hairtype = curly"."""
    parts = [
        f"{name} = {' or '.join(map(str, values)) if isinstance(values, list) else values}"
        for name, values in group.items()
    ]
    return ("" if concept is None else f"{concept}: ") + (", ".join(parts) or "everyone")


def sentence(group: Mapping[str, Any], concept: object, gap: Gap, metric: Metric) -> str:
    """Such as "People with darker skin tone are found 12 points less often (8 to 16; 3,104 people)"."""
    direction = -1 if gap.value < 0 else 1
    near, far = sorted((gap.low * direction, gap.high * direction))
    if metric.bounded:
        digits = decimals(100 * gap.value, least=1) if abs(gap.value) < 0.005 else 1 if abs(near) < 0.01 else 0
    else:
        digits = decimals(gap.value, least=0)
    amount, near_text, far_text = (
        f"{(100 if metric.bounded else 1) * x:,.{digits}f}" for x in (abs(gap.value), near, far)
    )
    points = amount + ("" if not metric.bounded else " point" if amount == "1" else " points")
    less, lower = ("less", "lower") if direction < 0 else ("more", "higher")
    claim = metric.phrase.format(points=points, less=less, lower=lower)
    return f"{people(group, concept)} {claim} ({near_text} to {far_text}; {count(gap.n, metric.unit)})"


def count(n: int, unit: str) -> str:
    return counted(n, "person" if unit == "people" else unit.removesuffix("s"), unit)


def size(gap: float, metric: Metric) -> str:
    """A round gap, such as a limit, in the metric's own terms."""
    return f"{100 * gap:.4g} point{'' if gap == 0.01 else 's'}" if metric.bounded else f"{gap:.4g}"


def interval(value: float, low: float, high: float, metric: Metric, *, signed: bool = False) -> str:
    """Such as "-12.1 (-16.0 to -8.2)": in points if the metric is a share."""
    if math.isnan(value):
        return "undefined"
    shown = [(100 if metric.bounded else 1) * x for x in (value, low, high)]
    style = f"{'+' if signed else ''},.{decimals(*shown, least=1 if metric.bounded else 2)}f"
    return "{} ({} to {})".format(*(format(x, style).replace("inf", "\u221e") for x in shown))


def intervals(frame: pd.DataFrame, metric: Metric, name: str = "value", *, signed: bool = False) -> list[str]:
    """`interval` for each row: of `value, low, high`, or of another column and its `_low` and `_high`."""
    ends = ["low", "high"] if name == "value" else [f"{name}_low", f"{name}_high"]
    rows = frame[[name, *ends]].to_numpy(dtype=float)
    return [interval(value, low, high, metric, signed=signed) for value, low, high in rows]


def _phrase(name: str, values: list[Value]) -> str:
    if len(values) == 1 and isinstance(values[0], bool):
        return f"{'with' if values[0] else 'without'} {_FLAGS.get(name, name.removeprefix('has_').replace('_', ' '))}"
    text = " or ".join(map(str, values))
    if (name, text) in _SPECIAL:
        return _SPECIAL[name, text]
    return _PHRASES[name].format(text) if name in _PHRASES else f"whose {name.replace('_', ' ')} is {text}"
