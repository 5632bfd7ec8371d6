"""Open-vocabulary detection, as in the FACET paper: a prediction counts only for someone whose class it names."""

from dataclasses import dataclass

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.metrics import FPPI
from fiftyone_fairness.core.boxes import Overlap
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.evaluators import options as kinds
from fiftyone_fairness.evaluators import person_detection
from fiftyone_fairness.evaluators.options import Options
from fiftyone_fairness.evaluators.shared import labels, matching, overlaps, person_matches
from fiftyone_fairness.evaluators.shared.person_matches import MatchProblem, Settings
from fiftyone_fairness.evaluators.shared.rows import SceneRows
from fiftyone_fairness.evaluators.task import OnDatasets, Task, TaskScores


@dataclass(frozen=True, kw_only=True)
class OpenVocabularyOptions(Options):
    min_confidence: float = kinds.min_confidence_option()
    target_fppi: float | None = kinds.target_fppi_option()
    use_masks: bool = kinds.use_masks_option()
    max_detections: int | None = kinds.max_detections_option(matching.MAX_PREDICTIONS)


def score(rows: SceneRows, options: OpenVocabularyOptions) -> TaskScores:
    """Each image keeps its surest predictions of each class, as in pycocotools."""
    scenes = rows.scenes
    truth, predicted = scenes.truth, scenes.predictions
    ignored = person_matches.drop_ignored(rows)
    rows.drop_not_run()
    second_classes = np.array(truth.field_or_none(labels.SECOND_CLASS), dtype=object)
    codes, names = labels.class_codes(np.concatenate((truth.labels, second_classes, predicted.labels)))
    first_class, second_class, predicted_class = np.split(codes, [len(truth), 2 * len(truth)])
    counting = _naming_a_class(np.concatenate((first_class, second_class)), predicted_class, names)
    competing = rows.people & ~ignored & rows.ran[truth.images]
    if options.use_masks:
        person_matches.drop_unmasked(rows, counting)
        competing &= truth.masked

    def overlap_if_named(people: Ints, predictions: Ints) -> Overlap:
        iou = (overlaps.of_masks if options.use_masks else overlaps.of_boxes)(scenes, people, predictions)

        def overlap(person: Ints, prediction: Ints) -> Floats:
            named = predicted_class[predictions[prediction]]
            is_theirs = (named == first_class[people[person]]) | (named == second_class[people[person]])
            result = np.zeros(len(person))
            result[is_theirs] = iou(person[is_theirs], prediction[is_theirs])
            return result

        return overlap

    people, predictions = np.flatnonzero(competing), np.flatnonzero(counting)
    problem = MatchProblem(
        people=people,
        predictions=predictions,
        excusing=np.flatnonzero(~competing),
        people_groups=truth.images[people],
        prediction_groups=predicted.images[predictions],
        cap_groups=predicted.images[predictions] * len(names) + predicted_class[predictions],
        overlap=overlap_if_named,
    )
    settings = Settings(options.min_confidence, options.target_fppi, options.max_detections, options.use_masks)
    return person_matches.score(rows, problem, settings)


def _naming_a_class(true_classes: Ints, predicted_class: Ints, names: list[str | None]) -> Bools:
    """Which predictions name a class that somebody has."""
    no_class = [code for code, name in enumerate(names) if labels.key(name) in ("", "none")]
    wanted = np.setdiff1d(true_classes, no_class)
    counting = np.isin(predicted_class, wanted)
    if len(predicted_class) == 0:
        return counting
    if not counting.any():
        raise FairnessError(
            f"No prediction names a person's class, so everyone would count as missed. The predictions say "
            f"{listing(names[code] for code in np.unique(predicted_class))} and the truth says "
            f"{listing(names[code] for code in wanted)}."
        )
    unnamed = np.setdiff1d(wanted, predicted_class)
    if len(unnamed):
        warn(f"No prediction is labelled {listing(names[code] for code in unnamed)}, so nobody is found as that.")
    return counting


TASK = Task(
    name="open_vocabulary",
    title="Open-vocabulary detection",
    method=person_matches.METHOD.format(overlap="overlap (IoU)", metric="mAR")
    + " A prediction must name one of the person's classes.",
    options=OpenVocabularyOptions,
    second_error=FPPI.name,
    on_datasets=OnDatasets(person_detection.accepts, score),
)
