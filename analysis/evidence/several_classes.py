"""The evidence of classifiers with several classes: one to a row, or any number of labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis import metrics, units, wording
from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.evidence import classes, curves, parity
from fiftyone_fairness.analysis.evidence.classes import Calls, ClassEvidence
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Evidence, Group, Outcomes
from fiftyone_fairness.analysis.parts import Cause
from fiftyone_fairness.analysis.scope import Scope
from fiftyone_fairness.analysis.units import Units
from fiftyone_fairness.core.values import Value, fold
from fiftyone_fairness.errors import FairnessError

WITHOUT_TRUE_NEGATIVES = ("recall", "fnr", "precision", "f1")


@dataclass(frozen=True, eq=False, kw_only=True)
class CallEvidence(ClassEvidence):
    """Each class against the rest.

    Attributes:
        labels: the classes. They start with the table's concepts.
        class_scores: shape (rows, labels), if the model scored every class.
    """

    labels: list[Any]
    calls: Calls
    class_scores: Floats | None = None

    def class_calls(self) -> tuple[list[Any], Calls]:
        return self.labels, self.calls

    def n_other_truth(self, table: Outcomes, other: Outcomes) -> int:
        if not isinstance(other.evidence, CallEvidence):
            return 0
        disputed = self.true_labels() ^ other.evidence.true_labels()
        return len({row for row, _ in disputed})

    def true_labels(self) -> set[tuple[int, str]]:
        """Each row with each of its true labels."""
        names = [fold(label) for label in self.labels]
        rows, positions = self.calls.row[self.calls.actual], self.calls.label[self.calls.actual]
        return {(row, names[position]) for row, position in zip(rows.tolist(), positions.tolist(), strict=True)}

    def aligned_with(self, baseline: Evidence) -> Self:
        if not isinstance(baseline, CallEvidence):
            return self
        labels = list(dict.fromkeys([*baseline.labels, *self.labels]))
        return self.renumbered(labels, np.array([labels.index(label) for label in self.labels], dtype=np.intp))

    def renumbered(self, labels: list[Any], new_position: NDArray[np.intp]) -> Self:
        class_scores = None
        if self.class_scores is not None:
            class_scores = np.full((len(self.class_scores), len(labels)), np.nan)
            class_scores[:, new_position] = self.class_scores
        calls = replace(self.calls, label=new_position[self.calls.label])
        return replace(self, labels=labels, calls=calls, class_scores=class_scores)

    def units(self, table: Outcomes, metric: Metric, concepts: Sequence[Sequence[Value]]) -> Units:
        # With no class named, some rates have a score for each row, pooled over the classes.
        if not metric.by_class or (metric.name in table.scores and not concepts):
            return super().units(table, metric, concepts)
        wanted = [
            position for position, concept in enumerate(table.concepts) if all(concept in values for values in concepts)
        ]
        of_classes = self.units_of_classes(table, metric, wanted)
        eligible = ~np.isnan(of_classes.scores)
        if concepts:
            assert of_classes.classes is not None
            eligible &= np.isin(of_classes.classes, wanted)
        return of_classes.take(eligible)

    def units_of_classes(self, table: Outcomes, metric: Metric, wanted: list[int]) -> Units:
        if metric.name in WITHOUT_TRUE_NEGATIVES:
            scores = units.rate(metric.name, self.calls.actual, self.calls.flagged)
            return Units(self.calls.row, scores, self.calls.label)
        # True negatives have no call, so these rates need a unit for every row and class.
        rows = np.tile(np.arange(len(table)), len(wanted))
        labels = np.repeat(np.array(wanted, dtype=np.intp), len(table))
        actual, flagged = self._for_every_row(len(table), wanted)
        if metric.form != metrics.RANKING:
            return Units(rows, units.rate(metric.name, actual, flagged), labels)
        assert self.class_scores is not None
        confidence = self.class_scores[rows, labels]
        return Units(rows, np.where(np.isnan(confidence), np.nan, actual), labels, confidence)

    def trade_off_curves(self) -> list[str]:
        return [] if self.class_scores is None else ["roc", "pr"]

    def curve(self, table: Outcomes, kind: str, group: Group, concept: object) -> pd.DataFrame:
        """Without a concept, the classes are pooled."""
        scope = Scope(table, table.metric(metrics.AUC.name), concept, by=group)
        calls = scope.units.take(scope.members(group))
        assert calls.confidence is not None
        return curves.trade_off(kind, calls.confidence, calls.scores == 1)

    def exhibits(self, table: Outcomes, attribute: str, concept: object) -> list[Exhibit]:
        of_one_class = [] if concept is None else [parity.exhibit(table, attribute, concept)]
        return [*of_one_class, classes.each_class_exhibit(table)]

    def _for_every_row(self, n_rows: int, wanted: list[int]) -> tuple[Bools, Bools]:
        """Whether each row has each wanted class, and whether it is given it: class after class."""
        actual, flagged = np.zeros((2, len(wanted), n_rows), dtype=bool)
        for position, label in enumerate(wanted):
            calls = self.calls.where(self.calls.label == label)
            actual[position, calls.row] = calls.actual
            flagged[position, calls.row] = calls.flagged
        return actual.ravel(), flagged.ravel()


@dataclass(frozen=True, eq=False, kw_only=True)
class AnswerEvidence(Evidence):
    """One predicted class for each row.

    Attributes:
        predicted: "" for none, or for one under `min_confidence`.
        confidence, right_label: if the model gave confidences, each one and whether its class was right.
    """

    explains_misses = True
    second_error_needs_a_class = True

    predicted: NDArray[Any]
    confidence: Floats | None = None
    right_label: Bools | None = None
    min_confidence: float = 0.0

    @property
    def threshold_text(self) -> str:
        applied = self.confidence is not None and self.min_confidence not in (0, -np.inf)
        return wording.at_confidence(self.min_confidence) if applied else ""

    def columns(self) -> dict[str, NDArray[Any]]:
        if self.confidence is None or self.right_label is None:
            return {"predicted": self.predicted}
        return {"predicted": self.predicted, "confidence": self.confidence, "right_label": self.right_label}

    def outputs(self) -> dict[str, NDArray[Any]]:
        if self.confidence is None:
            return {"prediction": self.predicted}
        return {"prediction": self.predicted, "confidence": self.confidence, "score": self.confidence}

    def recall_curves(self) -> list[str]:
        return ["confidence"] if curves.are_shares(self.confidence) else []

    def curve(self, table: Outcomes, kind: str, group: Group, concept: object) -> pd.DataFrame:
        assert self.confidence is not None and self.right_label is not None
        rows = curves.scored_rows(table, concept)
        confidence_if_right = np.where(self.right_label, self.confidence, np.nan)
        return curves.recall_by_confidence(table, group, rows, confidence_if_right[rows, None])

    def causes(self, table: Outcomes, rows: Bools) -> list[Cause]:
        wrong = np.flatnonzero(rows & table.missed)
        labels, label_of_row = np.unique(self.predicted[wrong], return_inverse=True)
        weights = np.ones(len(table)) if table.weights is None else table.weights
        lost = np.bincount(label_of_row, weights[wrong], len(labels)) / (weights[rows].sum() or 1)
        causes = [
            Cause(f"mistaken for {label}" if label else "no prediction", share, wrong[label_of_row == code])
            for code, (label, share) in enumerate(zip(labels.tolist(), lost.tolist(), strict=True))
        ]
        return sorted(causes, key=lambda cause: -cause.lost)


@dataclass(frozen=True, eq=False, kw_only=True)
class MulticlassEvidence(AnswerEvidence, CallEvidence):
    """One predicted class for each row, where the concepts are the true classes."""

    def curve(self, table: Outcomes, kind: str, group: Group, concept: object) -> pd.DataFrame:
        if kind == "confidence":
            return AnswerEvidence.curve(self, table, kind, group, concept)
        return CallEvidence.curve(self, table, kind, group, concept)

    def exhibits(self, table: Outcomes, attribute: str, concept: object) -> list[Exhibit]:
        return [*super().exhibits(table, attribute, concept), *classes.confusion_exhibits(table, attribute)]

    def class_counts(self, table: Outcomes, rows: Bools) -> pd.DataFrame:
        counts = super().class_counts(table, rows)
        return counts[counts["tp"] + counts["fn"] > 0]

    def confusion(self, table: Outcomes, rows: Bools) -> pd.DataFrame:
        calls = self.calls.where(rows[self.calls.row])
        no_answer = len(self.labels)
        answer_of_row = np.full(len(table), no_answer)
        answer_of_row[calls.row[calls.flagged]] = calls.label[calls.flagged]
        truths = calls.where(calls.actual)
        counts = np.zeros((no_answer + 1, no_answer + 1), dtype=int)
        np.add.at(counts, (truths.label, answer_of_row[truths.row]), 1)
        return classes.open_matrix(counts, self.labels, classes.NO_PREDICTION)


@dataclass(frozen=True, eq=False, kw_only=True)
class MultilabelEvidence(CallEvidence):
    """Any number of labels for each row. `threshold` is the score from which one counted, if they had scores."""

    threshold: float | None = None

    @property
    def threshold_text(self) -> str:
        return "" if self.threshold is None else wording.at_score(self.threshold)

    def overall(self, table: Outcomes, rows: Bools, undefined: float) -> dict[str, float]:
        return classes.mean_scores(table, rows, ["exact_match", "jaccard"], undefined)

    def confusion(self, table: Outcomes, rows: Bools) -> pd.DataFrame:
        raise FairnessError("A row has several labels, so each label has its own matrix. class_report() has those.")
