"""What the forms and the panel show of what would help a group."""

from fiftyone_fairness.analysis import metrics, wording
from fiftyone_fairness.analysis.wording import label
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets.exporting import SPOILS_THE_AUDIT
from fiftyone_fairness.api.fixes.choosing import ThresholdChoice
from fiftyone_fairness.api.ui.readouts import Readout, Section

__all__ = ["SPOILS_THE_AUDIT", "causes", "label", "readout_of_choice"]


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
