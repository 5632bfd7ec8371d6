"""The evidence of a classifier with two classes, of which one is positive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis import metrics, wording
from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.evidence import classes, curves, parity
from fiftyone_fairness.analysis.evidence.classes import Calls, ClassEvidence
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Evidence, Group, Outcomes
from fiftyone_fairness.analysis.parts import Cause
from fiftyone_fairness.analysis.sweeps import CONFIDENCES, Sweep
from fiftyone_fairness.analysis.units import Units
from fiftyone_fairness.core.values import YES_NO, Value
from fiftyone_fairness.errors import FairnessError, check_choice

_YES = {yes for yes, _ in YES_NO}


@dataclass(frozen=True, eq=False, kw_only=True)
class YesOrNoEvidence(ClassEvidence):
    """A 2 x 2 table, row by row.

    Attributes:
        actual, flagged: who is positive, and who is predicted to be.
        confidence: the positive class's score, if the model gave one.
        threshold: the score or confidence from which a prediction counted as positive, if one was applied.
    """

    explains_misses = True

    positive: str
    actual: Bools
    flagged: Bools
    confidence: Floats | None = None
    threshold: float | None = None

    @property
    def threshold_text(self) -> str:
        return "" if self.threshold is None else wording.at_score(self.threshold)

    def statements(self) -> list[str]:
        return [f"The positive class is {self.positive}."]

    def columns(self) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {"predicted": np.where(self.flagged, "positive", "negative")}
        if self.confidence is not None:
            columns |= {"confidence": self.confidence, "right_label": self.actual}
        return columns

    def outputs(self) -> dict[str, NDArray[Any]]:
        outputs: dict[str, NDArray[Any]] = {"prediction": self.flagged.astype(int), "truth": self.actual.astype(int)}
        if self.confidence is not None:
            outputs |= {"confidence": self.confidence, "score": self.confidence}
        return outputs

    def n_other_truth(self, table: Outcomes, other: Outcomes) -> int:
        if not isinstance(other.evidence, YesOrNoEvidence):
            return 0
        return int((self.actual != other.evidence.actual).sum())

    def comparable_with(self, candidate: Evidence) -> list[str]:
        if not isinstance(candidate, YesOrNoEvidence):
            raise FairnessError(
                f"The baseline has the positive class {self.positive!r}, and the candidate none. Compare audits of "
                "one task, with the same positive=."
            )
        both_mean_yes = {self.positive, candidate.positive} <= _YES
        if candidate.positive != self.positive and not both_mean_yes:
            raise FairnessError(
                f"The positive class is {self.positive!r} in the baseline and {candidate.positive!r} in the candidate, "
                "so their rates mean different things. Evaluate both with the same positive=."
            )
        return super().comparable_with(candidate)

    def units(self, table: Outcomes, metric: Metric, concepts: Sequence[Sequence[Value]]) -> Units:
        units = super().units(table, metric, concepts)
        if metric.form == metrics.RANKING and self.confidence is not None:
            return replace(units, confidence=self.confidence[units.rows])
        return units

    def metric_across_classes(self) -> str | None:
        return metrics.ACCURACY.name

    def sweep(self, table: Outcomes, metric: str | None, concept: object) -> Sweep:
        if self.confidence is None or not curves.are_shares(self.confidence):
            raise FairnessError("This audit holds decisions only. Evaluate the positive class's score from 0 to 1.")
        check_choice("metric", metric, (None, metrics.TPR.name))
        negatives = ~self.actual & table.in_concept(concept if table.separate_concepts else None)
        return Sweep(
            recall=table.metric(metrics.TPR.name),
            second_error=table.metric(metrics.FPR.name),
            positives=np.flatnonzero(self.actual),
            found_up_to=self.confidence[self.actual, None],
            exposed=negatives,
            false_rows=np.flatnonzero(negatives),
            false_confidence=self.confidence[negatives],
            current=self.threshold,
            current_false_counts=np.where(negatives, self.flagged, np.nan),
            # At 0 everyone is positive, even those on whom the model failed.
            steps=CONFIDENCES[1:],
        )

    def recall_curves(self) -> list[str]:
        return ["confidence"] if curves.are_shares(self.confidence) else []

    def trade_off_curves(self) -> list[str]:
        return [] if self.confidence is None else ["roc", "pr"]

    def curve(self, table: Outcomes, kind: str, group: Group, concept: object) -> pd.DataFrame:
        assert self.confidence is not None
        if kind == "confidence":
            positives = curves.scored_rows(table, concept)
            return curves.recall_by_confidence(table, group, positives, self.confidence[positives, None])
        rows = table.select(group, concept)
        return curves.trade_off(kind, self.confidence[rows], self.actual[rows])

    def causes(self, table: Outcomes, rows: Bools) -> list[Cause]:
        missed = table.missed[rows]
        if not missed.any():
            return []
        return [Cause("mistaken for negative", table.mean_over(rows, missed), np.flatnonzero(rows & table.missed))]

    def exhibits(self, table: Outcomes, attribute: str, concept: object) -> list[Exhibit]:
        within = concept if table.separate_concepts else None
        return [parity.exhibit(table, attribute, within), *classes.confusion_exhibits(table, attribute)]

    def class_calls(self) -> tuple[list[Any], Calls]:
        everyone = np.arange(len(self.actual))
        return [self.positive], Calls(everyone, np.zeros_like(everyone), self.actual, self.flagged)

    def confusion(self, table: Outcomes, rows: Bools) -> pd.DataFrame:
        actual, flagged = self.actual[rows], self.flagged[rows]
        counts = [[(truth & guess).sum() for guess in (flagged, ~flagged)] for truth in (actual, ~actual)]
        return classes.matrix(np.array(counts), ["positive", "negative"], ["positive", "negative"])
