"""An audit's figures as flat names and numbers, for an experiment tracker."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from fiftyone_fairness.analysis import accounting, queries
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.core.values import UNKNOWN, fold

_FIGURES = ("value", "low", "high", "n")
_SIGNS = {"<": " under ", ">": " over ", "+": " plus ", "%": " percent "}
# MLflow takes names of up to 250 characters, and a name has three such parts.
_LONGEST_PART = 64


def of_outcomes(
    table: Outcomes, attributes: Sequence[str] | None, metrics: Sequence[str] | None, *, with_gaps: bool = True
) -> dict[str, float]:
    """`Audit.to_dict` describes the names. None of them starts another, as MLflow makes a folder of each part."""
    names = table.searched if attributes is None else [table.name_of(name) for name in attributes]
    if metrics is None:
        measured = [metric for metric in (table.metrics[0], table.other_error()) if metric is not None]
    else:
        measured = [table.metric(name) for name in metrics]

    figures: dict[str, Any] = {"audited": table.headcount, "left_out": len(table.left_out)}
    for metric in measured:
        of_metric = _of_metric(table, metric, names, with_gaps)
        figures |= {f"{slug(metric.name)}/{name}": number for name, number in of_metric.items()}
    return {name: float(number) for name, number in figures.items() if math.isfinite(number)}


def _of_metric(table: Outcomes, metric: Metric, attributes: Sequence[str], with_gaps: bool) -> dict[str, float]:
    overall = queries.estimate(table, None, None, metric.name)
    figures = {f"overall/{figure}": getattr(overall, figure) for figure in _FIGURES}
    known_groups = []
    for attribute, attribute_slug in zip(attributes, _distinct_slugs(attributes), strict=True):
        if attribute in metric.blind_to:
            continue
        values = table.levels(attribute)
        groups = queries.by_group(table, [attribute], None, metric.name)[list(_FIGURES)].to_dict("records")
        gaps = [math.nan] * len(values)
        # The first gap in a process loads scipy.stats, which a training callback should not wait for.
        if with_gaps:
            gaps = queries.gaps_by_group(table, [attribute], None, None, metric.name)["value"].tolist()
        for value, value_slug, group, gap in zip(values, _distinct_slugs(values), groups, gaps, strict=True):
            prefix = f"{attribute_slug}/{value_slug}"
            figures |= {f"{prefix}/{figure}": number for figure, number in group.items()}
            figures[f"{prefix}/gap"] = gap
            if value != UNKNOWN and math.isfinite(group["value"]):
                known_groups.append(group)
    if _may_hide_the_worst(table, [name for name in attributes if name not in metric.blind_to]):
        return figures
    return figures | _worst_group(metric, known_groups)


def _may_hide_the_worst(table: Outcomes, attributes: Sequence[str]) -> bool:
    """A model must not look better for having given no answer where it would have failed."""
    return bool(table.left_out.n_maybe_failures) or any(accounting.lost_groups(table, [name]) for name in attributes)


def _worst_group(metric: Metric, groups: Sequence[Mapping[Any, float]]) -> dict[str, float]:
    """The worst value of any group, and the worst that any group's interval allows."""
    if not groups or metric.best_at_zero:
        return {}
    worst, end = (min, "low") if metric.higher_is_better else (max, "high")
    ends = [group[end] for group in groups]
    # A group without an interval could be anywhere, so the others' bounds would flatter the model.
    bound = worst(ends) if all(map(math.isfinite, ends)) else math.nan
    return {"worst_group/value": worst(group["value"] for group in groups), "worst_group/bound": bound}


def slug(text: object) -> str:
    """Lower-case ASCII letters, digits and underscores. A text that loses more than punctuation gains a checksum."""
    spelled = re.sub(r"(?<![\w.])-(?=\d)", " minus ", fold(text))
    spelled = spelled.translate(str.maketrans(_SIGNS))
    short = "_".join(re.findall(r"[a-z0-9]+", spelled))
    loses_letters = any(character.isalnum() and not character.isascii() for character in spelled)
    if short and len(short) <= _LONGEST_PART and not loses_letters:
        return short
    return _with_checksum(short, fold(text))


def _distinct_slugs(texts: Sequence[object]) -> list[str]:
    slugs = [slug(text) for text in texts]
    uses = Counter(slugs)
    return [name if uses[name] == 1 else _with_checksum(name, text) for name, text in zip(slugs, texts, strict=True)]


def _with_checksum(name: str, text: object) -> str:
    checksum = zlib.crc32(str(text).encode("utf-8", "replace"))
    return f"{name[:_LONGEST_PART]}_{checksum:08x}"
