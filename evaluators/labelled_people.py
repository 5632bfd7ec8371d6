"""Classification in a dataset: of whole images, or of each person's patch."""

import numpy as np

from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.values import UNKNOWN_WORDS
from fiftyone_fairness.errors import FairnessError, tell
from fiftyone_fairness.evaluators import classification, people
from fiftyone_fairness.evaluators.people import Grouping, Roll


def evaluate(
    scenes: Scenes,
    grouping: Grouping,
    *,
    attribute: str | None,
    min_confidence: float,
    positive: object = None,
    single_person: bool = True,
) -> tuple[Outcomes, dict[str, int]]:
    """Score each person's predicted class.

    Args:
        attribute: the person's attribute that holds the prediction, or None if their image has one for all of it.
        single_person: with whole-image predictions, keep only images of one person, as the FACET paper does.
    """
    truth = scenes.truth
    roll = Roll(scenes)
    if attribute is None:
        at = np.full(len(scenes.ids), -1)
        at[scenes.predictions.images] = np.arange(len(scenes.predictions))
        predicted = np.append(scenes.predictions.labels, np.array([None]))[at[truth.images]]
        confidences = np.append(scenes.predictions.confidences, np.nan)[at[truth.images]]
        roll.drop_not_run(~scenes.ran[truth.images])
        shared = np.bincount(truth.images[roll.people], minlength=len(scenes.ids))[truth.images] > 1
        if single_person and (shared & roll.present).any():
            tell(
                f"{(shared & roll.present).sum():,} people share an image, so its one prediction is not about them. "
                "They are left out. Pass single_person=False to score them against it."
            )
            roll.drop(shared, "several people in the image")
    else:
        cells, scores = truth.field_or_none(attribute), truth.field_or_none(f"{attribute}_confidence")
        if not all(isinstance(cell, str | int | dict | None) for cell in cells):
            raise FairnessError(f"The people's {attribute!r} does not hold class names. Name another `pred_field`.")
        predicted = np.array([cell.get("label") if isinstance(cell, dict) else cell for cell in cells], dtype=object)
        confidences = np.array(
            [
                cell.get("confidence") if isinstance(cell, dict) else own
                for cell, own in zip(cells, scores, strict=True)
            ],
            dtype=float,
        )
        roll.drop_not_run(np.array([cell is None for cell in cells], dtype=bool))
    roll.drop(people.labelled(truth.labels, [*UNKNOWN_WORDS]) | np.equal(truth.labels, None), "no true class")  # type: ignore[call-overload]
    rows = roll.rows()

    marks = classification.mark(
        people.classes_of(scenes, rows),
        predicted[rows].tolist(),
        confidences[rows],
        min_confidence=min_confidence,
        positive=positive,
    )
    table = Outcomes(
        task=classification.TASK,
        ids=truth.ids[rows],
        clusters=people.clusters(scenes, rows, grouping.subject),
        attributes=people.describe(roll, rows, grouping),
        metrics=marks.metrics,
        scores=marks.scores,
        missed=marks.missed,
        details={"sample_id": scenes.ids[truth.images[rows]], **marks.details},
        settings=marks.settings,
    )
    return table, roll.left_out
