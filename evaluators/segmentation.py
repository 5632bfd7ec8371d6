"""Semantic segmentation and matting: a row for each image or, where the ground truth is people, for each of them."""

from dataclasses import replace

import numpy as np

from fiftyone_fairness.analysis.attributes import Floats
from fiftyone_fairness.analysis.evidence.segments import ClassOverlaps, SegmentEvidence
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.core import fields
from fiftyone_fairness.core.whole_masks import SceneMasks
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.evaluators.shared import kept_people, labels, pixels
from fiftyone_fairness.evaluators.shared.labels import key
from fiftyone_fairness.evaluators.shared.mask_pairs import PREDICTED, TRUE, MaskOptions, MaskReader
from fiftyone_fairness.evaluators.shared.pixels import BACKGROUND, FOREGROUND, VOID, Agreement, Picture
from fiftyone_fairness.evaluators.shared.rows import SceneRows
from fiftyone_fairness.evaluators.task import OnDatasets, Task, TaskScores

IOU = Metric("iou", "IoU", "IoU", by_class=True, unit="images")
DICE = Metric("dice", "Dice", "the Dice score", by_class=True, unit="images")
BOUNDARY_IOU = Metric("boundary_iou", "Boundary IoU", "IoU along the edges", by_class=True, unit="images")
BACKGROUND_KEPT = replace(kept_people.BACKGROUND_KEPT, because="")
MAE = Metric("mae", "MAE of the matte", "the matte's mean absolute error", False, unit="images", margin=0.01)
_BY_CLASS = (IOU, DICE, BOUNDARY_IOU)


def score(rows: SceneRows, options: MaskOptions) -> TaskScores:
    reader = MaskReader(rows, options)
    return kept_people.score(rows, reader) if reader.source.has_people else _score_images(rows, reader)


def _score_images(rows: SceneRows, reader: MaskReader) -> TaskScores:
    n_images = len(rows.scenes.ids)
    comparer = _Comparer(reader)
    for scene in reader.source:
        comparer.compare(scene)

    # Each image has one label, so the rows and the images are numbered alike.
    reader.leave_out_unusable(rows, TRUE)
    rows.drop(~np.isin(np.arange(n_images), list(comparer.agreements)), "no true mask")
    reader.leave_out_unusable(rows, PREDICTED)
    rows.drop_not_run(~comparer.answered & ~reader.unusable(PREDICTED))
    kept = rows.kept()
    _require_a_shared_class(reader, comparer)

    agreements = [comparer.agreements[image] for image in kept.tolist()]
    overlaps = ClassOverlaps(
        row=np.repeat(np.arange(len(kept)), [len(agreement.names) for agreement in agreements]),
        name=np.array([name for agreement in agreements for name in agreement.names], dtype=str),
        **{metric.name: np.concatenate([getattr(each, metric.name) for each in agreements]) for metric in _BY_CLASS},
    )
    scores = {metric: _means(overlaps, metric, len(kept)) for metric in _BY_CLASS}
    scores[BACKGROUND_KEPT] = np.array([agreement.background_kept for agreement in agreements])
    if comparer.any_soft:
        scores[MAE] = comparer.errors[kept]
    # A mask that cannot be used is not an empty one, which would be right for an image of nobody.
    is_unusable = reader.unusable(PREDICTED)[kept]
    by_name = {
        metric.name: np.where(is_unusable, float(not metric.higher_is_better), column)
        for metric, column in scores.items()
    }
    true_classes = [tuple(np.array(each.names, dtype=object)[each.in_truth]) for each in agreements]
    evidence = SegmentEvidence(overlaps=overlaps, notes=tuple(_notes(comparer, by_name[IOU.name])))
    return TaskScores(
        metrics=tuple(scores),
        scores=by_name,
        missed=by_name[IOU.name] < kept_people.MISSED_BELOW,
        evidence=reader.with_settings(evidence),
        concepts=labels.as_concepts(true_classes),
        unit="images",
        unused={"true_masks": "the ground truth is a mask already"},
    )


class _Comparer:
    """Compares one image at a time. An image without a prediction is compared with an empty mask.

    Attributes:
        agreements: by image, of those that have a true mask.
        answered: the images that have a prediction which could be used.
        errors: each image's mean absolute error as a matte.
        foreign: predicted classes that the ground truth has no name for, and that count as background.
    """

    def __init__(self, reader: MaskReader) -> None:
        scenes = reader.scenes
        self.reader = reader
        self.agreements: dict[int, Agreement] = {}
        self.answered = np.zeros(len(scenes.ids), dtype=bool)
        self.errors = np.full(len(scenes.ids), np.nan)
        self.any_soft = False
        self._is_shown = np.isin(np.arange(len(scenes.ids)), scenes.predictions.images)
        # A label that a view hides, or that is missing, has been given its image's id.
        self._is_labelled = scenes.truth.ids != scenes.ids
        true_classes = set(map(key, reader.legends[TRUE].classes()))
        self.foreign = [name for name in reader.legends[PREDICTED].classes() if key(name) not in true_classes]

    def compare(self, scene: SceneMasks) -> None:
        reader, image = self.reader, scene.image
        truth = reader.read(TRUE, image, scene.truth if self._is_labelled[image] else None)
        if truth is None:
            return
        shape = truth.codes.shape
        prediction = reader.read(PREDICTED, image, scene.prediction if self._is_shown[image] else None)
        if prediction is not None:
            predicted_shape = prediction.codes.shape
            if shape != predicted_shape == reader.image_shape(image) and not reader.may_rescale(shape, predicted_shape):
                reader.note_size(TRUE, image, shape, predicted_shape)
                return
            prediction = reader.in_shape(prediction, image, shape)
        self.answered[image] = prediction is not None
        prediction = prediction or Picture(np.zeros(shape, np.uint8), [BACKGROUND])
        if truth.alpha is not None or prediction.alpha is not None:
            self._compare_mattes(image, truth, prediction)
            return
        names = [BACKGROUND if name in self.foreign else name for name in prediction.names]
        agreement = self.agreements[image] = pixels.agreement(truth, replace(prediction, names=names))
        self.errors[image] = agreement.foreground_error

    def _compare_mattes(self, image: int, truth: Picture, prediction: Picture) -> None:
        self.any_soft = True
        true_alpha = self.reader.as_alpha(TRUE, truth)
        predicted_alpha = self.reader.as_alpha(PREDICTED, prediction)
        is_void = truth.where([VOID])
        names = [BACKGROUND, FOREGROUND, VOID] if is_void.any() else [BACKGROUND, FOREGROUND]
        true_codes = np.where(is_void, np.uint8(2), true_alpha >= 0.5)
        predicted = Picture((predicted_alpha >= 0.5).view(np.uint8), names[:2])
        self.agreements[image] = pixels.agreement(Picture(true_codes, names), predicted)
        if not is_void.all():
            self.errors[image] = np.abs(true_alpha - predicted_alpha).mean(where=~is_void, dtype=float)


def _means(overlaps: ClassOverlaps, metric: Metric, n_rows: int) -> Floats:
    """Over each image's classes. NaN for an image that rightly has none."""
    counts = np.bincount(overlaps.row, minlength=n_rows)
    sums = np.bincount(overlaps.row, getattr(overlaps, metric.name), minlength=n_rows)
    return np.divide(sums, counts, out=np.full(n_rows, np.nan), where=counts > 0)


def _require_a_shared_class(reader: MaskReader, comparer: _Comparer) -> None:
    """Two sides that name their classes differently would score 0, and pass for a bad model."""
    true_classes, predicted = (reader.seen[side] - {BACKGROUND, VOID} for side in (TRUE, PREDICTED))
    can_give = {*predicted, *reader.legends[PREDICTED].classes()}
    if comparer.any_soft or not (true_classes and predicted) or set(map(key, true_classes)) & set(map(key, can_give)):
        return
    raise FairnessError(
        f"The true masks hold {listing(sorted(true_classes))} and the predicted ones {listing(sorted(predicted))}, so "
        "they share no class. Give each field's classes the same names in the dataset's mask_targets."
    )


def _notes(comparer: _Comparer, ious: Floats) -> list[str]:
    notes = []
    if comparer.any_soft:
        notes.append("For IoU and the like, a soft matte is cut at a half.")
    elif comparer.foreign:
        notes.append(f"The ground truth has no class {listing(comparer.foreign)}, so that counts as background.")
    if np.isnan(ious).any():
        notes.append(f"IoU is undefined for the {int(np.isnan(ious).sum()):,} whose masks are both empty.")
    return notes


def accepts(kinds: fields.Kinds) -> bool:
    return kinds.truth in (*fields.WHOLE_MASKS, *fields.BOXES) and kinds.prediction in fields.WHOLE_MASKS


TASK = Task(
    name="segmentation",
    title="Segmentation and matting",
    method=(
        "An image's IoU, Dice score and boundary IoU are means over the classes in its true or its predicted mask, "
        "other than the background. Boundary IoU counts only the pixels within 2% of the image's diagonal of a "
        "class's edge. Where the rows are people, each one's score is the share of their pixels that the predicted "
        "mask keeps. The share of the background that is kept is the second error. Every image, or person, counts "
        "the same, whatever its size."
    ),
    options=MaskOptions,
    second_error=BACKGROUND_KEPT.name,
    on_datasets=OnDatasets(accepts, score, reads_truth=labels.IGNORE_FLAGS),
)
