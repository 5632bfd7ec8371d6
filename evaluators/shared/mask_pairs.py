"""Decoding each image's true and predicted masks, and keeping account of those that cannot be used."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.evidence.segments import SegmentEvidence
from fiftyone_fairness.core.dataset_scenes import masks_of
from fiftyone_fairness.core.whole_masks import MaskSource, UnreadableMaskError, WholeMask
from fiftyone_fairness.errors import FairnessError, counted, listing, no_such, warn
from fiftyone_fairness.evaluators import options as kinds
from fiftyone_fairness.evaluators.options import Options, option
from fiftyone_fairness.evaluators.shared.labels import PERSON_WORDS, key
from fiftyone_fairness.evaluators.shared.pixels import BACKGROUND, FOREGROUND, VOID, Legend, Picture, looks_like_classes
from fiftyone_fairness.evaluators.shared.rows import SceneRows

TRUE, PREDICTED = "true", "predicted"
WRONG_SIZE = "is of the wrong size"


@dataclass(frozen=True, kw_only=True)
class MaskOptions(Options):
    matte: bool = option(
        kinds.FLAG, "Soft mattes", "Read masks of whole numbers as mattes from 0 to 255, and not as classes", False
    )
    ignore: float | None = option(
        kinds.NUMBER, "Unlabelled value", "The value of true pixels that count for nothing, such as 255", usual=True
    )
    background: list[str] | None = option(
        kinds.NAMES, "Background", "Further classes that are background, besides 0 and the class of that name"
    )
    resize_masks: bool = option(
        kinds.FLAG, "Stretch masks", "Stretch a predicted mask of another size, rather than leave it out", False
    )
    true_masks: str | None = option(
        kinds.NAME, "True masks", "For people who have only a box: the field of their images' true masks"
    )
    person_labels: list[str] | None = option(
        kinds.NAMES,
        "Labels that mean a person",
        "The predicted labels that mean a person. By default the usual words, such as person, pedestrian or woman",
        offers=kinds.PREDICTED_LABELS,
    )


class MaskReader:
    """Reads both sides of each image, and remembers which masks were of no use and why.

    Attributes:
        seen: the names of the classes that each side's masks have held, other than as mattes.
        gave_mattes: the sides of which a mask has been a matte.
    """

    def __init__(self, rows: SceneRows, options: MaskOptions) -> None:
        source = masks_of(rows.scenes)
        if source is None:
            raise FairnessError("Segmentation takes the Segmentation or Heatmap fields of a dataset. Call evaluate.")
        self.source = source
        self.scenes = rows.scenes
        self.options = options
        self.legends = _legends(source, options)
        self._truth_needs_names = not source.true_targets and len(self.legends[PREDICTED].classes()) > 1
        self.seen: dict[str, set[str]] = {TRUE: set(), PREDICTED: set()}
        self.gave_mattes: set[str] = set()
        self._problems: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)

    def read(self, side: str, image: int, mask: WholeMask | None) -> Picture | None:
        """None if there is no mask, or if it cannot be read."""
        if mask is None:
            return None
        try:
            pixels = mask.load()
        except UnreadableMaskError as error:
            self.note(side, image, error.reason, str(error) if mask.path else self.scenes.paths[image])
            return None
        legend, where = self.legends[side], mask.path or f"The {side} mask of {self.scenes.paths[image]}"
        if side == TRUE and legend.is_matte and not mask.is_matte and looks_like_classes(pixels):
            raise FairnessError(
                f"{where} seems to hold classes, and as a matte it would show next to nobody. Name its values in the "
                "dataset's mask_targets. If it is a matte, store it as a Heatmap."
            )
        picture = legend.read(mask, pixels, where)
        if side == TRUE and picture.alpha is None and self._truth_needs_names:
            raise FairnessError(
                "The predicted masks have names for their classes and the true ones have none, so it is not known "
                "which is which. Name the true values in the dataset's mask_targets."
            )
        if picture.alpha is None:
            self.seen[side].update(picture.names)
        else:
            self.gave_mattes.add(side)
        return picture

    def with_settings(self, evidence: SegmentEvidence) -> SegmentEvidence:
        """The evidence, with the options that decide what a pixel stands for."""
        options = self.options
        return replace(
            evidence,
            ignore=self.legends[TRUE].ignore,
            background=tuple(sorted(set(map(key, options.background or ())))),
            person_labels=tuple(sorted(set(map(key, options.person_labels or ())))),
            matte=options.matte,
        )

    def may_rescale(self, shape: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
        """Whether a true mask of this shape may be taken for the whole image at another resolution."""
        (height, width), (wanted_height, wanted_width) = shape, wanted
        # Each side may have been rounded by a pixel.
        slack = max(height + width, wanted_height + wanted_width)
        return self.options.resize_masks and abs(height * wanted_width - width * wanted_height) <= slack

    def in_shape(self, prediction: Picture, image: int, shape: tuple[int, ...]) -> Picture | None:
        """The prediction, if it has this shape or may be stretched to it."""
        if prediction.codes.shape == shape:
            return prediction
        if self.options.resize_masks:
            return prediction.stretched(shape)
        self.note_size(PREDICTED, image, prediction.codes.shape, shape)
        return None

    def image_shape(self, image: int) -> tuple[int, int] | None:
        width, height = self.scenes.sizes[image].tolist()
        return None if np.isnan(width * height) else (int(height), int(width))

    def note_size(self, side: str, image: int, shape: tuple[int, ...], wanted: tuple[int, ...]) -> None:
        sizes = f"{shape[1]} x {shape[0]}, not {wanted[1]} x {wanted[0]}"
        self.note(side, image, WRONG_SIZE, f"{self.scenes.paths[image]} ({sizes})")

    def note(self, side: str, image: int, reason: str, what: str) -> None:
        self._problems[side, reason][image] = what

    def unusable(self, side: str) -> Bools:
        """The images whose mask on this side is there, but of no use."""
        images = [image for (of, _), named in self._problems.items() if of == side for image in named]
        return np.isin(np.arange(len(self.scenes.ids)), images)

    def leave_out_unusable(self, rows: SceneRows, side: str) -> None:
        """A true mask is no fault of the model's. A predicted one may be its failure, and so cannot help it pass."""
        for (of, reason), named in self._problems.items():
            if of != side:
                continue
            advice = " To stretch them, pass resize_masks=True." if (side, reason) == (PREDICTED, WRONG_SIZE) else ""
            warn(f"The {side} mask {reason} for {counted(len(named), 'image')}: {listing(named.values())}.{advice}")
            theirs = np.isin(self.scenes.truth.images, list(named))
            if side == TRUE:
                rows.drop(theirs, f"the true mask {reason}")
            else:
                rows.drop_unanswered(theirs, f"the predicted mask {reason}")

    def person_classes(self, side: str, picture: Picture) -> Collection[str]:
        """The classes that mean a person: those named so, or else the only one that there is."""
        if picture.alpha is not None:
            return [FOREGROUND]
        named = self.legends[side].classes()
        classes = [name for name in picture.names if name not in (BACKGROUND, VOID)]
        stated = self.options.person_labels
        words = PERSON_WORDS | frozenset(map(key, stated or ()))
        if side == PREDICTED and stated is not None:
            words = frozenset(map(key, stated))
            if named and words.isdisjoint(map(key, named)):
                raise no_such("predicted class", listing(stated), named)
        elif classes and words.isdisjoint(map(key, named)):
            self._require_one_class(side, named)
            return classes
        return [name for name in classes if key(name) in words]

    def _require_one_class(self, side: str, named: Collection[str]) -> None:
        """Otherwise a model that takes people for chairs would keep them all."""
        known = sorted({*named, *self.seen[side]} - {BACKGROUND, VOID})
        if len(known) > 1:
            can_list = side == PREDICTED or named
            fix = "List those that do in person_labels" if can_list else "Name them in the dataset's mask_targets"
            raise FairnessError(
                f"The {side} masks have the classes {listing(known)}, and it is not known which mean a person. {fix}."
            )

    def as_alpha(self, side: str, picture: Picture) -> NDArray[np.float32]:
        """How much of each pixel is a person."""
        if picture.alpha is not None:
            return picture.alpha
        return picture.where(self.person_classes(side, picture)).astype(np.float32)


def _legends(source: MaskSource, options: MaskOptions) -> dict[str, Legend]:
    """A side of classes that has no names of its own is numbered as the other is. Only the truth has a void."""
    background = options.background or ()
    ignore = None if options.ignore is None else int(options.ignore)
    truth = Legend(source.true_targets, background, ignore)
    if options.matte and ignore is None and not truth.classes():
        truth = replace(truth, is_matte=True)
    elif not truth.targets:
        truth = replace(truth, targets=source.predicted_targets)
    predicted_targets = source.predicted_targets
    if not predicted_targets and not options.matte:
        predicted_targets = {value: name for value, name in truth.targets.items() if truth.name_of(value) != VOID}
    return {TRUE: truth, PREDICTED: Legend(predicted_targets, background, is_matte=options.matte)}
