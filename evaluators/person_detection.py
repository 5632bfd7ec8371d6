"""Person detection: a person's score is the share of IoU thresholds at which a prediction claims them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools, Ints
from fiftyone_fairness.analysis.metrics import FPPI
from fiftyone_fairness.core import fields
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.errors import FairnessError, listing, no_such, warn
from fiftyone_fairness.evaluators import options as kinds
from fiftyone_fairness.evaluators.options import Options, option
from fiftyone_fairness.evaluators.shared import labels, matching, overlaps, person_matches
from fiftyone_fairness.evaluators.shared.labels import ANY_PERSON, OCCUPATIONS, PERSON_WORDS, THINGS, key
from fiftyone_fairness.evaluators.shared.person_matches import MatchProblem, Settings
from fiftyone_fairness.evaluators.shared.rows import SceneRows
from fiftyone_fairness.evaluators.task import OnDatasets, Task, TaskScores


@dataclass(frozen=True, kw_only=True)
class PersonDetectionOptions(Options):
    min_confidence: float = kinds.min_confidence_option()
    target_fppi: float | None = kinds.target_fppi_option()
    use_masks: bool = kinds.use_masks_option()
    classes: Sequence[str] | None = option(
        kinds.NAMES, "Classes to audit", "The true labels to audit. By default, the people", offers=kinds.TRUE_CLASSES
    )
    person_labels: Sequence[str] | None = option(
        kinds.NAMES,
        "Labels that mean a person",
        "The predicted labels that mean a person. By default the usual words, such as person, pedestrian or woman",
        offers=kinds.PREDICTED_LABELS,
    )
    max_detections: int | None = kinds.max_detections_option(matching.MAX_PREDICTIONS)


def score(rows: SceneRows, options: PersonDetectionOptions) -> TaskScores:
    return person_matches.score(rows, match_problem(rows, options), settings_of(options))


def settings_of(options: PersonDetectionOptions) -> Settings:
    return Settings(options.min_confidence, options.target_fppi, options.max_detections, options.use_masks)


def match_problem(rows: SceneRows, options: PersonDetectionOptions, *, leave_out_not_run: bool = True) -> MatchProblem:
    """Drop whoever cannot be scored, and say who competes for which predictions."""
    scenes = rows.scenes
    truth, predicted = scenes.truth, scenes.predictions
    audited = audited_labels(scenes, options.classes)
    rows.keep_classes(audited)
    ignored = person_matches.drop_ignored(rows)
    if leave_out_not_run:
        rows.drop_not_run()
    counting, by_class = _counting(rows, options)
    competing = rows.people & ~ignored & rows.ran[truth.images]
    if options.use_masks:
        person_matches.drop_unmasked(rows, counting)
        competing &= truth.masked

    # A box on a person whom this audit does not match is no false positive.
    are_people = audited if by_class else audited | labels.among(truth.labels, PERSON_WORDS | OCCUPATIONS)
    people, predictions = np.flatnonzero(competing), np.flatnonzero(counting)
    people_groups, prediction_groups = truth.images[people], predicted.images[predictions]
    if by_class:
        people_groups, prediction_groups = _by_image_and_class(scenes, people, predictions)
    return MatchProblem(
        people=people,
        predictions=predictions,
        excusing=np.flatnonzero(are_people & ~competing),
        people_groups=people_groups,
        prediction_groups=prediction_groups,
        cap_groups=prediction_groups,
        overlap=partial(overlaps.of_masks if options.use_masks else overlaps.of_boxes, scenes),
    )


def accepts(kinds_of_fields: fields.Kinds) -> bool:
    return kinds_of_fields.truth in fields.BOXES and kinds_of_fields.prediction in fields.BOXES


def audited_labels(scenes: Scenes, classes: Sequence[str] | None) -> Bools:
    """Which true labels are the people."""
    true_labels = scenes.truth.labels
    if classes is not None:
        for name in classes:
            if not labels.among(true_labels, [name]).any():
                raise no_such("ground-truth class", name, labels.names_in(true_labels))
        return labels.among(true_labels, classes)

    if labels.among(true_labels, ANY_PERSON).any():
        are_people = labels.among(true_labels, PERSON_WORDS)
    elif labels.among(true_labels, PERSON_WORDS).any():
        are_people = labels.among(true_labels, PERSON_WORDS | OCCUPATIONS)
    else:
        are_people = ~labels.among(true_labels, THINGS)
    if are_people.all() or not are_people.any():
        return np.ones(len(true_labels), dtype=bool)
    warn(
        f"Only the ground truth labelled {listing(map(repr, labels.names_in(true_labels[are_people])))} is audited, "
        f"not {listing(labels.names_in(true_labels[~are_people]))}. Pass classes=[...] to choose."
    )
    return are_people


def _counting(rows: SceneRows, options: PersonDetectionOptions) -> tuple[Bools, bool]:
    """Which predictions count, and whether each counts for its own class only."""
    predicted = rows.scenes.predictions.labels
    possible = {key(name): name for name in [*rows.model.classes, *labels.names_in(predicted)]}
    if options.person_labels is not None:
        if possible and not any(key(name) in possible for name in options.person_labels):
            raise no_such("predicted label", listing(options.person_labels), possible.values())
        return labels.among(predicted, options.person_labels), False

    audited = labels.names_in(rows.scenes.truth.labels[rows.people])
    shared = [name for name in audited if key(name) in possible]
    if shared and _names_classes(set(map(key, audited)), set(possible), chosen=options.classes is not None):
        unnamed = [name for name in audited if name not in shared]
        if unnamed:
            warn(
                f"A prediction counts only for its own class, and none is labelled {listing(unnamed)}, so those are "
                "all missed."
            )
        return labels.among(predicted, shared), len(audited) > 1
    if possible and PERSON_WORDS.isdisjoint(possible):
        raise FairnessError(
            f"No prediction is labelled 'person', so everyone would count as missed. The labels are "
            f"{listing(possible.values())}. Pass person_labels=[...] with those that mean a person."
        )
    uncounted = [name for name in shared if key(name) not in PERSON_WORDS]
    if uncounted:
        warn(f"Only 'person' predictions count. To match {listing(uncounted)} by class instead, pass classes=[...].")
    return labels.among(predicted, PERSON_WORDS), False


def _names_classes(audited: set[str], possible: set[str], *, chosen: bool) -> bool:
    """Whether a prediction must name the person's class, rather than any word for a person."""
    if audited <= ANY_PERSON:
        return False
    if chosen:
        return True
    # A woman whom the model calls a girl has been found.
    return ANY_PERSON.isdisjoint(possible) and not audited <= PERSON_WORDS


def _by_image_and_class(scenes: Scenes, people: Ints, predictions: Ints) -> tuple[Ints, Ints]:
    """A code for each person and prediction, so that matching keeps the classes apart."""
    classes, names = labels.class_codes(
        np.concatenate((scenes.truth.labels[people], scenes.predictions.labels[predictions]))
    )
    images = np.concatenate((scenes.truth.images[people], scenes.predictions.images[predictions]))
    groups = np.unique(images * len(names) + classes, return_inverse=True)[1]
    return groups[: len(people)], groups[len(people) :]


TASK = Task(
    name="person_detection",
    title="Person detection",
    method=person_matches.METHOD.format(overlap="overlap (IoU)", metric="mAR (mean average recall)"),
    options=PersonDetectionOptions,
    second_error=FPPI.name,
    on_datasets=OnDatasets(accepts, score),
)
