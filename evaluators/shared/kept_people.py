"""Segmentation by person: how much of each one the predicted mask keeps, and how much background with them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.evidence.segments import SegmentEvidence
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.core import images, masks
from fiftyone_fairness.core.masks import Box, Mask
from fiftyone_fairness.core.whole_masks import SceneMasks, UnreadableMaskError, WholeMask
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.evaluators import person_detection
from fiftyone_fairness.evaluators.options import MISSED
from fiftyone_fairness.evaluators.shared import labels, person_matches
from fiftyone_fairness.evaluators.shared.labels import OCCUPATIONS, PERSON_WORDS
from fiftyone_fairness.evaluators.shared.mask_pairs import PREDICTED, TRUE, MaskReader
from fiftyone_fairness.evaluators.shared.pixels import FOREGROUND, VOID, Picture
from fiftyone_fairness.evaluators.shared.rows import SceneRows
from fiftyone_fairness.evaluators.task import TaskScores

KEPT = Metric("kept", "Share kept", "the share of a person that is kept")
BACKGROUND_KEPT = Metric(
    "background_kept",
    "Background kept",
    "the share of the background that is kept",
    higher_is_better=False,
    within_classes=False,
    unit="images",
    margin=0.02,
    because="The background belongs to no person. Group by an attribute of the images instead.",
)
MISSED_BELOW = 0.5


def score(rows: SceneRows, reader: MaskReader) -> TaskScores:
    scenes, truth = rows.scenes, rows.scenes.truth
    audited = person_detection.audited_labels(scenes, None)
    rows.keep_classes(audited)
    person_matches.drop_ignored(rows)
    measurer = _Measurer(reader, audited | labels.among(truth.labels, PERSON_WORDS | OCCUPATIONS))
    for scene in reader.source:
        measurer.measure(scene)

    if reader.options.true_masks is None and not measurer.any_instances:
        raise FairnessError(
            "None of these people has a mask, and a box alone does not say which pixels are theirs. Name the field "
            "of their images' true masks with true_masks=."
        )
    has_pixels = ~np.isnan(measurer.kept)
    reader.leave_out_unusable(rows, TRUE)
    rows.drop(~has_pixels & ~measurer.unplaced[truth.images], "no mask")
    reader.leave_out_unusable(rows, PREDICTED)
    rows.drop_not_run(~measurer.answered[truth.images] & ~reader.unusable(PREDICTED)[truth.images])

    kept = np.nan_to_num(measurer.kept[rows.kept()])
    counts_failures = rows.unpredicted == MISSED
    background_kept = np.where(reader.unusable(PREDICTED), 1.0, measurer.background_kept)
    is_counted = (measurer.answered | counts_failures) & ~reader.unusable(TRUE)
    of_images = np.flatnonzero(is_counted & ~np.isnan(background_kept))
    no_score = np.full(len(of_images), np.nan)
    scores = np.concatenate((kept, no_score))
    return TaskScores(
        metrics=(KEPT, BACKGROUND_KEPT),
        scores={
            KEPT.name: scores,
            BACKGROUND_KEPT.name: np.concatenate((np.full(len(kept), np.nan), background_kept[of_images])),
        },
        missed=scores < MISSED_BELOW,
        evidence=reader.with_settings(SegmentEvidence(notes=(_what_counts(reader),))),
        images=of_images,
    )


def _what_counts(reader: MaskReader) -> str:
    seen = Picture(np.zeros((1, 1), np.uint8), sorted(reader.seen[PREDICTED]))
    of_mattes = [FOREGROUND] if PREDICTED in reader.gave_mattes else []
    counted = [*of_mattes, *reader.person_classes(PREDICTED, seen)]
    classes = listing(counted, 20) or "nothing, as no class of a person was predicted"
    return f"Counted as kept: {classes}."


class _Measurer:
    """Measures one image at a time. An image without a prediction is measured as one of which nothing is kept.

    Attributes:
        kept: for each label. NaN for one that has no pixels.
        answered: the images that have a prediction which could be used.
        unplaced: the images that have neither a size nor such a prediction, so that nobody's pixels are known.
    """

    def __init__(self, reader: MaskReader, are_people: NDArray[np.bool_]) -> None:
        self.reader = reader
        self.truth = reader.scenes.truth
        n_images = len(reader.scenes.ids)
        self.kept = np.full(len(self.truth), np.nan)
        self.background_kept = np.full(n_images, np.nan)
        self.answered = np.zeros(n_images, dtype=bool)
        self.unplaced = np.zeros(n_images, dtype=bool)
        self.any_instances = False
        people = np.flatnonzero(are_people)
        self._people_of = np.split(people, np.searchsorted(self.truth.images[people], np.arange(1, n_images)))
        self._is_shown = np.isin(np.arange(n_images), reader.scenes.predictions.images)

    def measure(self, scene: SceneMasks) -> None:
        reader, image = self.reader, scene.image
        self.any_instances |= bool(scene.instances)
        truth = reader.read(TRUE, image, scene.truth)
        prediction = reader.read(PREDICTED, image, scene.prediction if self._is_shown[image] else None)
        shape = self._shape(image, truth, prediction)
        if shape is None:
            self.unplaced[image] = True
            return
        if truth is not None and truth.codes.shape != shape:
            if not reader.may_rescale(truth.codes.shape, shape):
                reader.note_size(TRUE, image, truth.codes.shape, shape)
                return
            truth = truth.stretched(shape)
        if prediction is not None:
            prediction = reader.in_shape(prediction, image, shape)
        self.answered[image] = prediction is not None
        alpha = np.zeros(shape, np.float32) if prediction is None else reader.as_alpha(PREDICTED, prediction)
        try:
            self._measure_people(image, alpha, truth, scene.instances)
        except UnreadableMaskError as error:
            reader.note(TRUE, image, error.reason, str(error))

    def _shape(self, image: int, truth: Picture | None, prediction: Picture | None) -> tuple[int, ...] | None:
        """The image's own, from its metadata or its file. Failing both, that of a mask."""
        shape = self.reader.image_shape(image)
        if shape is not None:
            return shape
        try:
            header = images.read_header(self.reader.scenes.paths[image])
        except FairnessError:
            picture = truth or prediction
            return None if picture is None else picture.codes.shape
        return header.height, header.width

    def _measure_people(
        self,
        image: int,
        alpha: NDArray[np.float32],
        truth: Picture | None,
        instances: Mapping[str, tuple[Mask | str, Box]],
    ) -> None:
        height, width = alpha.shape
        of_anyone = None if truth is None else self.reader.as_alpha(TRUE, truth) >= 0.5
        is_background = np.ones(alpha.shape, dtype=bool)
        if truth is not None and of_anyone is not None:
            is_background = ~of_anyone & ~truth.where([VOID])
        for row in self._people_of[image].tolist():
            instance = instances.get(str(self.truth.ids[row]))
            if instance is not None:
                placed = masks.placed(_as_mask(instance[0]), instance[1], width, height)
                rows, columns = placed.pixels.shape
                window = np.s_[placed.top : placed.top + rows, placed.left : placed.left + columns]
                pixels = placed.pixels
            elif np.isfinite(self.truth.boxes[row]).all():
                left, top, right, bottom = np.maximum(masks.window(tuple(self.truth.boxes[row]), width, height), 0)
                window = np.s_[top:bottom, left:right]
                if of_anyone is None:
                    # Any pixel in the box may be theirs, so none is counted as background.
                    is_background[window] = False
                    continue
                pixels = of_anyone[window]
            else:
                continue
            is_background[window] &= ~pixels
            if pixels.any():
                self.kept[row] = alpha[window][pixels].mean(dtype=float)
        if is_background.any():
            self.background_kept[image] = alpha[is_background].mean(dtype=float)


def _as_mask(stored: Mask | str) -> Mask:
    if isinstance(stored, Mask):
        return stored
    pixels = WholeMask(path=stored).load()
    return Mask(masks.encode((pixels[..., 0] if pixels.ndim == 3 else pixels) > 0))
