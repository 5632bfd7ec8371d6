"""What the forms and the panel show of what would help a group."""

from typing import Any

from fiftyone_fairness.analysis import metrics, remedies, wording
from fiftyone_fairness.analysis.thresholds import Question
from fiftyone_fairness.analysis.wording import label
from fiftyone_fairness.api.audit import Audit, GroupSpec
from fiftyone_fairness.api.datasets.exporting import SPOILS_THE_AUDIT
from fiftyone_fairness.api.fixes.choosing import ThresholdChoice
from fiftyone_fairness.api.ui import descriptions
from fiftyone_fairness.api.ui.readouts import Readout, Section
from fiftyone_fairness.api.ui.rewording import reword

__all__ = ["SPOILS_THE_AUDIT", "causes", "for_the_panel", "label", "readout_of_choice"]


def causes(audit: Audit) -> list[str]:
    """The causes for which anyone was missed."""
    if not audit.outcomes.evidence.explains_misses:
        return []
    frame = audit.why_missed()
    return frame["cause"][frame["n"] > 0].tolist()


def readout_of_choice(choice: ThresholdChoice) -> Readout:
    rows = [["Group", "Recall", "At least", "n"]]
    for value, recall, at_least, n in choice.table.itertuples(index=False, name=None):
        rows.append([str(value), *wording.levels(metrics.TPR, recall, at_least), f"{n:,}"])
    title = "No threshold keeps the floor" if choice.threshold is None else f"Threshold {choice.threshold:.6g}"
    return Readout(title, [Section(paragraphs=[choice.summary], table=rows)])


def for_the_panel(audit: Audit, group: GroupSpec, concept: Any) -> dict[str, Any]:
    remedy = remedies.for_group(audit.outcomes, group, concept)
    return {
        "prices": None if remedy.asked is None else _prices(audit, remedy.asked),
        "about_thresholds": reword(remedy.about_thresholds),
        "causes": remedy.causes,
    }


def _prices(audit: Audit, asked: Question) -> dict[str, Any]:
    """Every step of the slider at once, so that moving it waits for nothing."""
    sweep = asked.sweep
    thresholds = remedies.with_the_current(asked, sweep.steps.tolist())
    prices = audit.thresholds(asked.name, at=thresholds, concept=asked.concept)
    cost = sweep.second_error.name
    steps = []
    for threshold, rows in prices.groupby("threshold", sort=False):
        groups = rows[["recall", "low", "high", "n"]].rename(columns={"recall": "value"}).assign(group=rows.iloc[:, 1])
        value, low, high = rows[[cost, f"{cost}_low", f"{cost}_high"]].iloc[0]
        of_everyone = {"value": value, "low": low, "high": high, "n": int(sweep.exposed.sum())}
        steps.append({"threshold": threshold, "groups": groups, "cost": of_everyone})
    current = None if sweep.current is None else sweep.current * sweep.sign
    return {
        "attribute": asked.name,
        "recall": descriptions.of_metric(sweep.recall),
        "second_error": descriptions.of_metric(sweep.second_error),
        "steps": steps,
        "current": thresholds.index(current) if current in thresholds else None,
    }
