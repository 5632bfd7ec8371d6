"""Scoring two classes of which one is positive: the rates of a 2 x 2 table, and AUC where there are scores."""

from collections.abc import Collection

import numpy as np

from fiftyone_fairness.analysis import metrics, units
from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.evidence.yes_or_no import YesOrNoEvidence
from fiftyone_fairness.core.values import YES_NO
from fiftyone_fairness.errors import no_such
from fiftyone_fairness.evaluators.shared.labels import key
from fiftyone_fairness.evaluators.task import TaskScores

_RATES = (
    metrics.TPR, metrics.FNR, metrics.FPR, metrics.TNR, metrics.PRECISION, metrics.ACCURACY, metrics.SELECTION_RATE,
    metrics.F1,
)  # fmt: skip
_ACTUAL = np.array([False, False, True, True])
_FLAGGED = np.array([False, True, False, True])


def score(
    positive: str, actual: Bools, flagged: Bools, failed: Bools, scores: Floats | None, threshold: float | None
) -> TaskScores:
    """`failed` rows have no answer, and count as wrong whichever class they are."""
    flagged = np.where(failed, ~actual, flagged)
    # There are only four kinds of row, and looking a rate up by the kind is quicker than working it out for each.
    kinds = 2 * actual + flagged
    rates = {rate: units.rate(rate.name, _ACTUAL, _FLAGGED)[kinds] for rate in _RATES}
    if scores is not None and failed.any():
        answered = scores[~failed]
        worst_scores = np.where(actual, answered.min(initial=0), answered.max(initial=1))
        scores = np.where(failed, worst_scores, scores)
    if scores is not None:
        rates[metrics.AUC] = actual.astype(float)
    evidence = YesOrNoEvidence(
        positive=positive, actual=actual, flagged=flagged, confidence=scores, threshold=threshold
    )
    return TaskScores(tuple(rates), {rate.name: column for rate, column in rates.items()}, actual != flagged, evidence)


def positive_class(keys: Collection[str], asked: object) -> str | None:
    """The key of the positive class, or None if these are not yes-or-no labels."""
    if asked is None:
        return next((yes for yes, no in YES_NO if set(keys) <= {yes, no}), None)
    if key(asked) not in keys and len(keys) > 1:
        raise no_such("class to take as positive", asked, sorted(keys))
    return key(asked)


def in_the_truths_words(truths: set[str], guesses: set[str]) -> dict[str, str]:
    """Where both sides say yes and no, but in different words, the truth's word for each of the model's."""
    if any(truths | guesses <= set(pair) for pair in YES_NO):
        return {}
    of_truth = next((pair for pair in YES_NO if truths <= set(pair)), None)
    of_model = next((pair for pair in YES_NO if guesses <= set(pair)), None)
    return dict(zip(of_model, of_truth, strict=True)) if of_truth and of_model else {}


def positive_scores(flagged: Bools, confidences: Floats, failed: Bools) -> Floats | None:
    """The positive class's score, if the confidences show whether they are that or the predicted class's."""
    given, says_yes = confidences[~failed], flagged[~failed]
    if len(given) == 0 or not ((given >= 0) & (given <= 1)).all():
        return None
    if given.min() >= 0.5:
        return np.where(flagged, confidences, 1 - confidences)
    separates_the_answers = given[~says_yes].max(initial=0) < given[says_yes].min(initial=1)
    return confidences if separates_the_answers else None
