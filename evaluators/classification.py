"""Classification: a prediction is correct when it names any of the row's classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fiftyone_fairness.analysis import metrics
from fiftyone_fairness.analysis.attributes import MOST_NUMBERS_UNBINNED, Bools, Floats, factorize
from fiftyone_fairness.analysis.evidence.several_classes import AnswerEvidence, MulticlassEvidence
from fiftyone_fairness.analysis.evidence.yes_or_no import YesOrNoEvidence
from fiftyone_fairness.core import fields
from fiftyone_fairness.core.coded import Coded
from fiftyone_fairness.core.values import UNKNOWN_WORDS, plain
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.evaluators import options as kinds
from fiftyone_fairness.evaluators.options import DATASET, TABLE, option
from fiftyone_fairness.evaluators.shared import answers, class_calls, labels, yes_or_no
from fiftyone_fairness.evaluators.shared.answers import AnswerOptions, ClassScores
from fiftyone_fairness.evaluators.shared.labels import key
from fiftyone_fairness.evaluators.shared.rows import Cells, Roles, SceneRows, TableRows, shares
from fiftyone_fairness.evaluators.task import OnDatasets, OnTables, Task, TaskScores

_USUAL_THRESHOLD = 0.5


@dataclass(frozen=True, kw_only=True)
class ClassificationOptions(AnswerOptions):
    min_confidence: float = option(
        kinds.SHARE,
        "Confidence threshold",
        "As deployed: a class under it is no answer. 0 counts every one; for one score of yes or no, it means 0.5",
        0.0,
        usual=True,
    )
    positive: Any = option(
        kinds.VALUE,
        "Positive class",
        "The class to take against the rest, where the labels are not 1 and 0, true and false, or yes and no",
        usual=True,
        sources=(DATASET, TABLE),
    )
    threshold: float | None = option(
        kinds.NUMBER,
        "Score threshold",
        "The score from which a prediction is positive, by default 0.5. For a table's labels, what the best must reach",
        sources=(DATASET, TABLE),
    )


@dataclass(frozen=True)
class _Guesses:
    """One predicted class for each row.

    Attributes:
        classes: None is wrong, as is a class whose confidence is under `min_confidence`.
        failed: the rows that have no prediction and count as failures.
        scored: every class's score, if the model gave those.
    """

    classes: Sequence[Any]
    failed: Bools
    confidences: Floats | None = None
    min_confidence: float = 0.0
    scored: ClassScores | None = None

    @property
    def has_confidences(self) -> bool:
        return self.confidences is not None and not np.isnan(self.confidences).all()

    @property
    def unsure(self) -> Bools:
        if self.confidences is None:
            return np.zeros(len(self.classes), dtype=bool)
        return self.confidences < self.min_confidence


def score_scenes(rows: SceneRows, options: ClassificationOptions) -> TaskScores:
    """Score each person's predicted class: a name, the best of several, or the positive class's score."""
    rows.relabel(rows.truth_from(options.truth))
    rows.drop(labels.among(rows.scenes.truth.labels, UNKNOWN_WORDS), "no true class")
    predicted = answers.read(rows, options)
    kept = rows.kept()
    truths = _coded(labels.classes_of(rows.scenes.truth, kept))
    cells, confidences, failed = predicted.cells[kept].tolist(), predicted.confidences[kept], rows.failed[kept]
    unused = answers.unused(rows)

    scored = None
    if any(isinstance(cell, tuple) for cell in cells):
        scored = answers.class_scores(rows, kept, cells)
        cells, confidences = scored.top()
    if options.threshold is not None or any(map(_is_fraction, cells)):
        scores = answers.numbers(rows, kept, cells, "the score", "Leave `threshold` out, as these are class names.")
        if ((scores < 0) | (scores > 1)).any():
            raise FairnessError("The predictions are numbers outside 0 to 1. Scale them, or pass task='regression'.")
        if options.threshold is not None:
            unused["min_confidence"] = "threshold is given"
        threshold = (options.min_confidence or None) if options.threshold is None else options.threshold
        return replace(_of_scores(truths, scores, failed, threshold, options.positive), unused=unused)

    guesses = _Guesses(cells, failed, confidences, options.min_confidence, scored)
    if not guesses.has_confidences:
        unused["min_confidence"] = "the predictions have no confidence"
    return replace(_of_guesses(truths, guesses, options.positive, by_class=True), unused=unused)


def score_table(rows: TableRows, options: ClassificationOptions) -> TaskScores:
    roles = rows.roles
    assert roles.truth is not None
    rows.require_truth(roles.truth)
    if roles.prediction is not None:
        rows.require_answer(roles.prediction, "prediction")
    elif roles.score is not None:
        rows.require_answer(roles.score, "score", numeric=True)
    for column in (roles.labels or {}).values():
        rows.require_answer(column, "score", numeric=True)
    table, failed = rows.remaining()
    truths = table.coded_attribute(roles.truth).map(lambda cell: tuple(cell) if isinstance(cell, list) else (cell,))
    by_class = roles.concept is None

    scored = answers.table_class_scores(table, roles)
    if scored is not None:
        scored.scores[failed] = np.nan
        classes, confidences = scored.top()
        least = -math.inf if options.threshold is None else options.threshold
        return _of_guesses(truths, _Guesses(classes, failed, confidences, least, scored), options.positive, by_class)
    if roles.prediction is None:
        assert roles.score is not None
        return _of_scores(truths, shares(table, roles.score), failed, options.threshold, options.positive)
    guesses = _Guesses(_predicted_classes(table, roles.prediction, truths), failed)
    scores = _with_curves(_of_guesses(truths, guesses, options.positive, by_class), table, roles.score, failed)
    return replace(scores, unused={"threshold": f"{roles.prediction} already holds the decisions"})


def _coded(cells: Sequence[Any]) -> Coded:
    return cells if isinstance(cells, Coded) else Coded(*factorize(cells))


def _is_fraction(cell: Any) -> bool:
    return isinstance(cell, float) and not cell.is_integer()


def _predicted_classes(table: Cells, column: str, truths: Coded) -> Coded:
    predicted = table.coded_attribute(column)
    if any(isinstance(cell, list) for cell in predicted.distinct):
        raise FairnessError(f"{table.name}: {column} holds lists. Give one class a row, or pass task='multilabel'.")
    true_classes = {label for classes in truths.distinct for label in classes}
    fractions = {cell for cell in predicted.distinct if _is_fraction(cell)} - true_classes
    if fractions and yes_or_no.positive_class(set(map(key, true_classes)), None):
        raise FairnessError(
            f"{table.name}: {column} holds {listing(sorted(fractions), 3)}, but the truth is yes or no. If it is the "
            "positive class's score, name it as score=."
        )
    if sum(isinstance(cell, float) for cell in set(predicted.distinct)) > MOST_NUMBERS_UNBINNED:
        warn(
            f"{table.name}: {column} looks like measurements, not classes. Pass task='regression' "
            "or, if it is the positive class's score, name it as score=."
        )
    return predicted


def _with_curves(scores: TaskScores, table: Cells, column: str | None, failed: Bools) -> TaskScores:
    """Add the positive class's scores to yes-or-no decisions, for AUC and curves."""
    if column is None:
        return scores
    evidence = scores.evidence
    if not isinstance(evidence, YesOrNoEvidence):
        warn(f"{column} has no effect, as there is no positive class. For a score of each class, pass labels=[...].")
        return scores
    confidence = np.full(len(table), np.nan)
    try:
        confidence[~failed] = table.take(np.flatnonzero(~failed)).numbers(column)
    except FairnessError as error:
        warn(f"There is no AUC and no curve. {error}")
        return scores
    with_scores = yes_or_no.score(evidence.positive, evidence.actual, evidence.flagged, failed, confidence, None)
    return replace(with_scores, concepts=scores.concepts)


def _of_scores(truths: Coded, scores: Floats, failed: Bools, threshold: float | None, positive: object) -> TaskScores:
    """Yes-or-no labels against the positive class's score, which is positive at or above the threshold."""
    threshold = _USUAL_THRESHOLD if threshold is None else threshold
    if not 0 <= threshold <= 1:
        raise FairnessError(f"threshold is {threshold!r}. Give a number from 0 to 1.")
    keys = {classes: key(classes[0]) for classes in truths.distinct}
    yes = yes_or_no.positive_class(set(keys.values()), positive)
    if yes is None:
        raise FairnessError(
            f"The true classes are {listing(sorted(set(keys.values())))}. Pass positive= with the one that the score "
            "is for."
        )
    actual = truths.map(lambda classes: keys[classes] == yes).to_array(bool)
    rates = yes_or_no.score(yes, actual, scores >= threshold, failed, scores, threshold)
    return replace(rates, concepts=labels.as_concepts(truths))


def _of_guesses(truths: Coded, guesses: _Guesses, positive: object, by_class: bool) -> TaskScores:
    """Yes-or-no labels get the rates of a 2 x 2 table. With `by_class`, so does each of several classes."""
    true_keys = {classes: [key(label) for label in classes] for classes in truths.distinct}
    guessed = _coded(guesses.classes)
    guess_keys = {label: key(label) for label in guessed.distinct}
    occurring = {name for names in true_keys.values() for name in names} - UNKNOWN_WORDS
    possible = set(guess_keys.values()) - {""} | set(map(key, guesses.scored.names if guesses.scored else ()))
    translation = yes_or_no.in_the_truths_words(occurring, possible)
    if translation:
        warn(f"The model says yes and no in other words than the truth: {_as_read(translation)}.")
        guess_keys = {label: translation.get(name, name) for label, name in guess_keys.items()}
        possible = {translation[name] for name in possible}
    yes = yes_or_no.positive_class(occurring | possible, positive)
    # One class on each side may simply be a model that is always wrong.
    if yes is None or len(occurring | possible) > 2:
        _require_one_vocabulary(occurring, possible)

    concepts = labels.as_concepts(truths)
    if yes is None:
        right = [guess_keys[guess] in true_keys[truth] for truth, guess in zip(truths, guesses.classes, strict=True)]
        scores = replace(_of_several_classes(np.array(right, dtype=bool), guesses), concepts=concepts)
        return _with_each_class(scores, guesses.scored) if by_class else scores
    actual = truths.map(lambda truth: true_keys[truth][0] == yes).to_array(bool)
    says_yes = guessed.map(lambda guess: guess_keys[guess] == yes).to_array(bool)
    ranking = None
    if guesses.confidences is not None:
        ranking = yes_or_no.positive_scores(says_yes, guesses.confidences, guesses.failed)
    threshold = guesses.min_confidence if guesses.has_confidences and guesses.min_confidence > 0 else None
    rates = yes_or_no.score(yes, actual, says_yes & ~guesses.unsure, guesses.failed, ranking, threshold)
    return replace(rates, concepts=concepts)


def _as_read(translation: dict[str, str]) -> str:
    return " and ".join(f"{theirs} is read as {ours}" for theirs, ours in translation.items() if theirs != ours)


def _of_several_classes(right_label: Bools, guesses: _Guesses) -> TaskScores:
    spelled = {label: str(plain(label)) if key(label) else "" for label in set(guesses.classes)}
    names = np.array([spelled[label] for label in guesses.classes], dtype=str)
    correct = right_label & ~guesses.unsure
    evidence = AnswerEvidence(
        predicted=np.where(guesses.unsure, "", names),
        confidence=guesses.confidences if guesses.has_confidences else None,
        right_label=right_label if guesses.has_confidences else None,
        min_confidence=guesses.min_confidence,
    )
    return TaskScores((metrics.RECALL,), {metrics.RECALL.name: correct.astype(float)}, ~correct, evidence)


def _with_each_class(scores: TaskScores, scored: ClassScores | None) -> TaskScores:
    """Add the metrics of each class against the rest."""
    answered, concepts = scores.evidence, scores.concepts
    assert isinstance(answered, AnswerEvidence) and concepts is not None
    predicted = [(name,) if name else () for name in answered.predicted.tolist()]
    names, calls = class_calls.calls_of(concepts, predicted, () if scored is None else scored.names)
    # Naming either of a person's two classes is right, so the other one is no miss.
    calls = calls.where(calls.flagged | scores.missed[calls.row])
    added = [*class_calls.by_class(class_calls.AGAINST_THE_REST), replace(metrics.FNR, noun="the share misclassified")]
    if scored is not None:
        added += class_calls.by_class([metrics.AUC])
    pooled = {
        **class_calls.pooled_rates(concepts, calls),
        metrics.ACCURACY.name: (~scores.missed).astype(float),
        metrics.FNR.name: scores.missed.astype(float),
    }
    evidence = MulticlassEvidence(
        **vars(answered), labels=names, calls=calls, class_scores=class_calls.scores_by_label(scored, names)
    )
    return replace(scores, metrics=(*scores.metrics, *added), scores=scores.scores | pooled, evidence=evidence)


def _require_one_vocabulary(truths: set[str], guesses: set[str]) -> None:
    if guesses and truths.isdisjoint(guesses) and (len(truths) > 1 or len(guesses) > 1):
        raise FairnessError(
            f"No prediction names a true class, so every one would count as wrong. The predictions say "
            f"{listing(sorted(guesses))} and the truth says {listing(sorted(truths))}. Use the same names in both."
        )


def _accepts_fields(kinds_of_fields: fields.Kinds) -> bool:
    has_one_class = kinds_of_fields.truth != fields.CLASSIFICATIONS and fields.REGRESSION not in kinds_of_fields
    return answers.are_answers(kinds_of_fields) and has_one_class


def _accepts_columns(roles: Roles) -> bool:
    return roles.truth is not None


TASK = Task(
    name="classification",
    title="Classification",
    method="Recall is the share that is classified correctly; for yes-or-no labels, the share of positives.",
    options=ClassificationOptions,
    second_error=metrics.FPR.name,
    on_datasets=OnDatasets(_accepts_fields, score_scenes),
    on_tables=OnTables(_accepts_columns, score_table),
)
