"""Classification: a prediction is correct when it names any of the row's classes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis import metrics, units
from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.core.values import UNKNOWN_WORDS, YES_NO, fold, plain
from fiftyone_fairness.errors import FairnessError, listing, no_such

TASK = "classification"
_OF_TWO_CLASSES = (
    metrics.TPR, metrics.FNR, metrics.FPR, metrics.TNR, metrics.PRECISION, metrics.ACCURACY, metrics.SELECTION_RATE,
    metrics.F1,
)  # fmt: skip


@dataclass(frozen=True)
class Marks:
    """The columns of an outcome table that depend on the task."""

    metrics: tuple[Metric, ...]
    scores: dict[str, Floats]
    missed: Bools
    details: dict[str, NDArray[Any]]
    settings: dict[str, Any]


def key(label: object) -> str:
    """The form under which two class names are equal: "Tennis player" and "tennis_player"."""
    return "" if plain(label) is None else fold(label).replace("_", " ")


def mark(
    classes: Sequence[tuple[Any, ...]],
    predicted: Sequence[Any],
    confidences: Floats | None = None,
    *,
    min_confidence: float = 0.0,
    positive: object = None,
    possible: Collection[Any] = (),
) -> Marks:
    """Score each row. Yes-or-no labels get the positive class's recall and the other rates of a 2 x 2 table.

    Args:
        classes: each row's true classes.
        predicted: each row's predicted class. None is wrong, as is a confidence under `min_confidence`.
        positive: the positive class, where the labels are two words that do not say which it is.
        possible: further classes that the model could have given.
    """
    keys = {label: key(label) for label in {*predicted, *(label for own in set(classes) for label in own)}}
    truths = {keys[label] for own in set(classes) for label in own} - UNKNOWN_WORDS
    guesses = {keys[label] for label in set(predicted)} - {""} | set(map(key, possible))
    yes = positive_class(truths | guesses, positive)
    if yes is not None:
        actual = np.array([keys[own[0]] == yes for own in classes], dtype=bool)
        flagged = np.array([keys[label] == yes for label in predicted], dtype=bool)
        answered = np.array([keys[label] != "" for label in predicted], dtype=bool)
        if confidences is not None:
            answered &= ~(confidences < min_confidence)
        scores = None if confidences is None else _positive_scores(flagged, confidences)
        return _mark_binary(actual, flagged & answered, scores, positive=yes)

    _require_one_vocabulary(truths, guesses)
    right = np.array([keys[p] in map(keys.get, own) for own, p in zip(classes, predicted, strict=True)], dtype=bool)
    names = np.array(["" if keys[label] == "" else str(plain(label)) for label in predicted], dtype=str)
    details: dict[str, NDArray[Any]] = {"predicted": names}
    correct = right
    if confidences is not None and not np.isnan(confidences).all():
        unsure = confidences < min_confidence
        details = {"predicted": np.where(unsure, "", names), "confidence": confidences, "right_label": right}
        correct = right & ~unsure
    return Marks((metrics.RECALL,), {"recall": correct * 1.0}, ~correct, details, {"min_confidence": min_confidence})


def mark_scores(truths: Sequence[Any], scores: Floats, threshold: float, positive: object) -> Marks:
    """Yes-or-no labels against the positive class's score, which is positive at or above the threshold."""
    keys = {label: key(label) for label in set(truths)}
    yes = positive_class(set(keys.values()), positive)
    if yes is None:
        raise FairnessError(
            f"The true classes are {listing(sorted(keys.values()))}. Pass positive= with the one that the score is for."
        )
    return _mark_binary(np.array([keys[label] == yes for label in truths]), scores >= threshold, scores, positive=yes)


def _positive_scores(flagged: Bools, confidences: Floats) -> Floats | None:
    """The positive class's score, if the confidences show whether they are that or the predicted class's."""
    if not ((confidences >= 0) & (confidences <= 1)).all():
        return None
    if confidences[~flagged].max(initial=0) < confidences[flagged].min(initial=1) and confidences.min() < 0.5:
        return confidences
    return np.where(flagged, confidences, 1 - confidences) if confidences.min() >= 0.5 else None


def _mark_binary(actual: Bools, flagged: Bools, scores: Floats | None = None, *, positive: str) -> Marks:
    rates = {metric: units.rate(metric.name, actual, flagged) for metric in _OF_TWO_CLASSES}
    details: dict[str, NDArray[Any]] = {"predicted": np.where(flagged, "positive", "negative")}
    if scores is not None:
        details |= {"confidence": scores, "right_label": actual}
        rates[metrics.AUC] = actual.astype(float)
    scored = {metric.name: rate for metric, rate in rates.items()}
    return Marks(tuple(rates), scored, actual != flagged, details, {"positive": positive})


def with_scores(marks: Marks, scores: Floats) -> Marks:
    """Yes-or-no marks, with the positive class's scores for AUC and curves."""
    actual, flagged = ~np.isnan(marks.scores["recall"]), marks.scores["selection_rate"] == 1
    return _mark_binary(actual, flagged, scores, positive=marks.settings["positive"])


def positive_class(labels: set[str], positive: object) -> str | None:
    """The key of the positive class, or None if these are not yes-or-no labels."""
    if positive is None:
        return next((yes for yes, no in YES_NO if labels <= {yes, no}), None)
    if key(positive) not in labels and len(labels) > 1:
        raise no_such("class to take as positive", positive, sorted(labels))
    return key(positive)


def _require_one_vocabulary(truths: set[str], guesses: set[str]) -> None:
    if guesses and truths.isdisjoint(guesses) and (len(truths) > 1 or len(guesses) > 1):
        raise FairnessError(
            f"No prediction names a true class, so every one would count as wrong. The predictions say "
            f"{listing(sorted(guesses))} and the truth says {listing(sorted(truths))}. Use the same names in both."
        )
