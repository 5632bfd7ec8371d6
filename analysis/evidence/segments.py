"""The evidence of segmentation: how well each class was drawn in each image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis import queries, wording
from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Evidence, Outcomes
from fiftyone_fairness.analysis.parts import Entries
from fiftyone_fairness.analysis.units import Units
from fiftyone_fairness.core.values import Value, fold
from fiftyone_fairness.errors import listing

_MOST_CLASSES = 20


@dataclass(frozen=True, eq=False)
class ClassOverlaps(Entries):
    """An entry for each class that an image's true or predicted mask holds. The scores are named as their metrics."""

    name: NDArray[Any]
    iou: Floats
    dice: Floats
    boundary_iou: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class SegmentEvidence(Evidence):
    """`overlaps` is None where the rows are people. `notes` say how the pixels were read, and the rest are options."""

    overlaps: ClassOverlaps | None = None
    notes: tuple[str, ...] = ()
    ignore: int | None = None
    background: tuple[str, ...] = ()
    person_labels: tuple[str, ...] = ()
    matte: bool = False

    def statements(self) -> list[str]:
        return list(self.notes)

    def comparable_with(self, candidate: Evidence) -> list[str]:
        differences = super().comparable_with(candidate)
        if not isinstance(candidate, SegmentEvidence):
            return differences
        for option in ("ignore", "background", "person_labels", "matte"):
            before, after = getattr(self, option), getattr(candidate, option)
            if before != after:
                differences.append(
                    f"The audits differ in {option}: the baseline has {_in_words(before)}, and the candidate "
                    f"{_in_words(after)}."
                )
        return differences

    def n_other_truth(self, table: Outcomes, other: Outcomes) -> int:
        """These two options decide which true pixels count, and for what."""
        theirs = other.evidence
        if isinstance(theirs, SegmentEvidence) and (self.ignore, self.background) != (theirs.ignore, theirs.background):
            return int(table.people.sum())
        return 0

    def rightly_unscored(self, table: Outcomes) -> Bools:
        return table.people & ~table.has_score(table.metrics[0].name)

    def units(self, table: Outcomes, metric: Metric, concepts: Sequence[Sequence[Value]]) -> Units:
        """With a concept, a score is that class's own, and not the mean over the image's classes."""
        if not metric.by_class or not concepts or self.overlaps is None:
            return super().units(table, metric, concepts)
        positions = {
            fold(concept): position
            for position, concept in enumerate(table.concepts)
            if all(concept in values for values in concepts)
        }
        names, codes = np.unique(self.overlaps.name, return_inverse=True)
        classes = np.array([positions.get(fold(name), -1) for name in names.tolist()], dtype=np.intp)[codes]
        scores = getattr(self.overlaps, metric.name)
        return Units(self.overlaps.row, scores, classes).take((classes >= 0) & ~np.isnan(scores))

    def exhibits(self, table: Outcomes, attribute: str, concept: object) -> list[Exhibit]:
        if self.overlaps is None or concept is not None or len(table.concepts) < 2:
            return []
        iou = table.metrics[0]
        commonest = sorted(table.concepts, key=lambda name: -table.in_concept(name).sum())[:_MOST_CLASSES]
        columns = {
            f"{name}, %": wording.intervals(queries.by_group(table, [attribute], name, iou.name), iou)
            for name in commonest
        }
        by_class = queries.frame([attribute], [(value,) for value in table.levels(attribute)], columns)
        note = f"With 95% intervals, for the commonest classes, up to {_MOST_CLASSES}."
        return [Exhibit("IoU of each class", note, by_class)]


def _in_words(setting: object) -> str:
    if isinstance(setting, tuple):
        return listing(setting) or "none"
    return "none" if setting is None else str(setting)
