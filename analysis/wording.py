"""Groups and gaps in plain words."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis.conditions import CONDITIONS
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
    **{name: condition.phrase for name, condition in CONDITIONS.items()},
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
    """Such as "people with darker skin tone and with curly hair in the class gymnast"."""
    phrases = [_phrase(name, _listed(values)) for name, values in group.items()]
    scope = "" if concept is None else f" in the class {concept}"
    return f"{noun} {' and '.join(phrases)}".strip() + scope


def label(group: Mapping[str, Any], concept: object = None) -> str:
    """Such as "gymnast: hairtype = curly"."""
    parts = [f"{name} = {' or '.join(map(str, _listed(values)))}" for name, values in group.items()]
    who = ", ".join(parts) or "everyone"
    return who if concept is None else f"{concept}: {who}"


def count(n: int, unit: str, n_subjects: int | None = None) -> str:
    """Such as "30 people" or, where rows repeat them, "900 rows of 30 people"."""
    if n_subjects is not None and n_subjects < n:
        return f"{count(n, 'rows' if unit == 'people' else unit)} of {count(n_subjects, 'people')}"
    return counted(n, "person" if unit == "people" else unit.removesuffix("s"), unit)


def at_confidence(threshold: float) -> str:
    return f"at confidence {threshold:.4g} or more" if threshold else "with no confidence threshold"


def at_score(threshold: float) -> str:
    return f"at a score of {threshold:.4g} or more"


def qualified(text: str, qualifier: str) -> str:
    """The text, followed by a threshold or the like if there is one."""
    return f"{text}, {qualifier}" if qualifier else text


def ending(text: str, qualifier: str) -> str:
    return qualified(text, qualifier) + "."


def opening(text: str) -> str:
    """The text as the start of a sentence. A name such as "mAR" keeps its spelling."""
    return text[:1].upper() + text[1:] if text[:2].islower() else text


def axis(metric: Metric, *, gap: bool = False) -> str:
    """A heading for a metric's values, or with `gap` the unit to put after one for its differences."""
    if gap:
        return ", points" if metric.bounded else ""
    return f"{metric.label}, %" if metric.bounded else metric.label


def size(gap: float, metric: Metric) -> str:
    """A round gap, such as a limit, in the metric's own terms."""
    if not metric.bounded:
        return f"{gap:.4g}"
    return "1 point" if gap == 0.01 else f"{100 * gap:.4g} points"


def levels(metric: Metric, *values: float) -> list[str]:
    """Values to be read side by side, such as "58.1%" and "74.0%", with as many decimals as the largest needs."""
    shown = [_scale(metric) * value for value in values]
    digits = decimals(*shown, least=1 if metric.bounded else 2)
    unit = "%" if metric.bounded else ""
    return ["undefined" if math.isnan(value) else f"{value:,.{digits}f}{unit}" for value in shown]


def signed_gaps(metric: Metric, before: float, after: float) -> str:
    """Such as "-12.1 to -3.0 points"."""
    shown = [_scale(metric) * gap for gap in (before, after)]
    digits = decimals(*shown, least=1 if metric.bounded else 2)
    return f"{shown[0]:+,.{digits}f} to {shown[1]:+,.{digits}f}{' points' if metric.bounded else ''}"


def interval(value: float, low: float, high: float, metric: Metric, *, signed: bool = False, unit: str = "") -> str:
    """Such as "-12.1 (-16.0 to -8.2)": in points if the metric is a share. `unit` follows the value of a share."""
    if math.isnan(value):
        return "undefined"
    shown = [_scale(metric) * number for number in (value, low, high)]
    sign = "+" if signed else ""
    digits = decimals(*shown, least=1 if metric.bounded else 2)
    value_text, low_text, high_text = (f"{number:{sign},.{digits}f}".replace("inf", "\u221e") for number in shown)
    return f"{value_text}{unit if metric.bounded else ''} ({low_text} to {high_text})"


def intervals(frame: pd.DataFrame, metric: Metric, name: str = "value", *, signed: bool = False) -> list[str]:
    """`interval` for each row: of `value, low, high`, or of another column and its `_low` and `_high`."""
    ends = ["low", "high"] if name == "value" else [f"{name}_low", f"{name}_high"]
    rows = frame[[name, *ends]].to_numpy(dtype=float)
    return [interval(value, low, high, metric, signed=signed) for value, low, high in rows]


def difference(gap: Gap, metric: Metric) -> tuple[str, str]:
    """A gap and its interval, such as "12.1 points lower" and "8.2 to 16.0"."""
    direction = -1 if gap.value < 0 else 1
    near, far = sorted((gap.low * direction, gap.high * direction))
    shown = [_scale(metric) * number for number in (abs(gap.value), near, far)]
    digits = decimals(shown[0], least=1 if metric.bounded else 2)
    amount, near_text, far_text = (f"{number:,.{digits}f}".replace("inf", "\u221e") for number in shown)
    unit = " points" if metric.bounded else ""
    return f"{amount}{unit} {'lower' if direction < 0 else 'higher'}", f"{near_text} to {far_text}"


def _scale(metric: Metric) -> int:
    return 100 if metric.bounded else 1


def _listed(values: Any) -> list[Value]:
    return values if isinstance(values, list) else [values]


def _phrase(name: str, values: list[Value]) -> str:
    if len(values) == 1 and isinstance(values[0], bool):
        thing = _FLAGS.get(name, name.removeprefix("has_").replace("_", " "))
        return f"with {thing}" if values[0] else f"without {thing}"
    text = " or ".join(map(str, values))
    if (name, text) in _SPECIAL:
        return _SPECIAL[name, text]
    return _PHRASES[name].format(text) if name in _PHRASES else f"whose {name.replace('_', ' ')} is {text}"
