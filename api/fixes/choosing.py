"""One threshold for everyone, chosen so that every group's recall clears a floor."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import queries, thresholds, wording
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import Estimate, Gap
from fiftyone_fairness.api.arguments import share
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.reports import thresholds as in_words

_WIDTH = 116


@dataclass(frozen=True, eq=False)
class ThresholdChoice:
    """The strictest threshold that keeps a floor for every group, or the reason why there is none.

    `choose_threshold` returns one, and `str(choice)` gives all of it in words.

    Args:
        threshold: the one to deploy for everyone, or None if no threshold keeps the floor.
        binding_group: the value of the attribute that keeps the threshold from being stricter.
        second_error: the name of the metric that it costs: "fppi", "fpr" or "fmr".
        cost: that metric at the threshold, or None without one.
        current_cost: that metric at the audit's own threshold.
        gap: the binding group's recall minus everyone else's, at the threshold. Without a threshold it is taken at the
            most lenient one, and so is the part of the gap that no threshold can close.
        table: each group's `recall` there, its one-sided 95% bound `at_least`, and its `n`.
        summary: the result in words.

    Example:
        >>> choice = fof.choose_threshold(audit, "hair", min_recall=0.9)
        >>> choice.threshold, choice.binding_group
        (None, 'wavy')
    """

    threshold: float | None
    binding_group: Value
    second_error: str
    cost: Estimate | None
    current_cost: Estimate
    gap: Gap
    table: pd.DataFrame
    summary: str

    def __str__(self) -> str:
        return textwrap.fill(self.summary, _WIDTH)

    def __repr__(self) -> str:
        return str(self)


def choose_threshold(
    audit: Audit,
    attribute: str,
    *,
    min_recall: float,
    groups: Sequence[Value] | None = None,
    concept: Any = None,
    metric: str | None = None,
) -> ThresholdChoice:
    """Find the strictest single threshold at which every group's recall clears a floor, with 95% confidence.

    There is never a threshold for each group, as that would need a person's attributes when the model runs. People who
    may lack a prediction through the model's fault count as missed.

    Args:
        audit: of detection, keypoints, yes-or-no scores or face verification.
        attribute: the groups are its values.
        min_recall: the floor, such as 0.9.
        groups: judge only these values. By default all, so one group of a few people can rule out every threshold.
        concept: count only the people of this class.
        metric: for person detection and keypoints, "mar" or "ar75". By default, recall means found at IoU 0.5.

    Returns:
        The threshold, its cost against the audit's own, and the group that binds.

    Example:
        >>> import numpy as np, pandas as pd
        >>> scores = np.r_[np.linspace(0.3, 1, 200), np.linspace(0, 0.5, 200)]
        >>> table = pd.DataFrame({"truth": [1] * 200 + [0] * 200, "score": scores, "site": ["north", "south"] * 200})
        >>> scored = fof.evaluate_table(table, truth="truth", score="score", attributes=["site"])
        >>> fof.choose_threshold(scored, "site", min_recall=0.8).threshold
        0.39
    """
    if not isinstance(audit, Audit):
        raise FairnessError(f"Expected an audit, but got {type(audit).__name__}. Get one from evaluate or load_audit.")
    floor = share(min_recall, "min_recall")
    only = [groups] if isinstance(groups, str) else groups
    asked = thresholds.question(_counting_failures(audit.outcomes), attribute, concept, metric)
    choice = thresholds.choose(asked, floor, only)

    threshold, cost = None, None
    if choice.threshold is not None:
        threshold = choice.threshold * asked.sweep.sign
        cost = asked.cost(asked.at(choice.threshold))
    recalls = choice.groups.values()
    figures = {
        "recall": [recall.value for recall in recalls],
        "at_least": [recall.low for recall in recalls],
        "n": [recall.n for recall in recalls],
    }
    return ThresholdChoice(
        threshold=threshold,
        binding_group=choice.binding,
        second_error=asked.sweep.second_error.name,
        cost=cost,
        current_cost=asked.current_cost(),
        gap=choice.gap,
        table=queries.frame([asked.name], [(value,) for value in choice.groups], figures),
        summary=" ".join([*in_words.sentences(asked, choice, floor), *_cautions(audit, only)]),
    )


def _counting_failures(table: Outcomes) -> Outcomes:
    if not table.left_out.n_maybe_failures:
        return table
    if table.as_failures is None:
        raise FairnessError("Some people have no prediction, and this audit cannot count them as missed. Rerun it.")
    return table.as_failures


def _cautions(audit: Audit, only: Sequence[Value] | None) -> list[str]:
    table = audit.outcomes
    cautions = list(table.cautions)
    if only is not None:
        cautions.append(f"Only these groups were judged: {', '.join(map(str, only))}.")
    if table.left_out.n_maybe_failures:
        absent = wording.count(table.left_out.n_maybe_failures, table.unit)
        cautions.append(f"Those without a prediction ({absent}) count as missed.")
    if audit.is_stale:
        cautions.append("The audit is stale: labels or predictions have changed since. Rerun it first.")
    if audit.record.synthetic:
        cautions.append("The data is synthetic.")
    return cautions
