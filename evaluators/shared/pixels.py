"""What the pixels of a true or a predicted mask stand for, and how two masks agree.

Classes are compared by name, as a model and a labelling tool seldom number them alike.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.core.whole_masks import Targets, WholeMask
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.evaluators.shared.labels import key

Codes = NDArray[np.uint8]
BACKGROUND, VOID = "", "(void)"
"""What stands in the place of a class's name, for pixels of nothing and for those that nobody labelled."""
FOREGROUND = "foreground"
"""The one class of a matte."""

_BACKGROUND_WORDS = {"background", "bg"}
_VOID_WORDS = {"void", "ignore", "ignored"}
_WHITE = 255
# No image shows this many classes. A soft matte, or a mask that was saved as a JPEG, has hundreds of values.
_MOST_UNNAMED_VALUES = 64
_MOST_CLASSES = 120
_BOUNDARY_SHARE = 0.02
_FOR_A_MATTE = "For a soft matte, pass matte=True; a true one can have neither class names nor `ignore`."


@dataclass(frozen=True)
class Picture:
    """A decoded mask.

    Attributes:
        codes: for each pixel, a position in `names`.
        alpha: for a soft matte, how much of each pixel is foreground, from 0 to 1. `codes` then cuts it at a half.
    """

    codes: Codes
    names: Sequence[str]
    alpha: NDArray[np.float32] | None = None

    def where(self, names: Collection[str]) -> NDArray[np.bool_]:
        return self.recoded([name in names for name in self.names]).view(bool)

    def recoded(self, new_codes: Sequence[int]) -> Codes:
        """`new_codes` has an entry for each of `names`."""
        return _look_up(self.codes, np.arange(len(new_codes)), new_codes)

    def stretched(self, shape: tuple[int, ...]) -> "Picture":
        import cv2

        size = (shape[1], shape[0])
        if self.alpha is not None:
            return _of_alpha(np.asarray(cv2.resize(self.alpha, size, interpolation=cv2.INTER_LINEAR), np.float32))
        codes = cv2.resize(self.codes, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return Picture(np.asarray(codes, np.uint8), self.names)


@dataclass(frozen=True)
class Legend:
    """How to read one field's masks.

    Attributes:
        targets: the names that the dataset gives to its values or colours.
        background: the user's names or values for the background.
        ignore: the value of pixels that nobody labelled.
        is_matte: whether a mask of whole numbers is a soft matte, unless `targets` name all of its values.
    """

    targets: Targets
    background: Collection[str] = ()
    ignore: int | None = None
    is_matte: bool = False

    def read(self, mask: WholeMask, pixels: NDArray[Any], where: str) -> Picture:
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            raise FairnessError(f"{where} holds values that are not numbers. Correct it, or delete it.")
        holds_shares = pixels.dtype.kind == "f" and pixels.max() <= 1 and not self._names_whole(pixels)
        if mask.is_matte or holds_shares or (self.is_matte and not self._names_all(pixels)):
            return _of_alpha(_alpha(mask, pixels, where))
        values, has_colours = _as_values(pixels, self.targets, where)
        present = _distinct(values)
        names = [self.name_of(value) for value in self._spelled(present.tolist(), has_colours, where)]
        return Picture(_look_up(values, present, range(len(present))), names)

    def name_of(self, value: int | str) -> str:
        name = self._named().get(value)
        if value == self.ignore or key(name) in _VOID_WORDS:
            return VOID
        stated = set(map(key, self.background))
        is_nothing = value in (0, "#000000") if name is None else key(name).strip() in _BACKGROUND_WORDS
        if is_nothing or key(name or str(value)) in stated or str(value) in self.background:
            return BACKGROUND
        return name or str(value)

    def classes(self) -> list[str]:
        """The names that the dataset gives to anything but the background."""
        return [name for name in map(self.name_of, self._named()) if name not in (BACKGROUND, VOID)]

    def _named(self) -> dict[int | str, str]:
        return {value.lower() if isinstance(value, str) else value: name for value, name in self.targets.items()}

    def _names_all(self, pixels: NDArray[Any]) -> bool:
        if not self.classes():
            return False
        if any(isinstance(value, str) for value in self.targets):
            return pixels.ndim == 3 and pixels.shape[2] == 3 and not _is_grey(pixels)
        return pixels.ndim == 2 and set(_distinct(pixels).tolist()) <= {0, *self.targets}

    def _names_whole(self, pixels: NDArray[Any]) -> bool:
        """Whether a mask of floats is one of classes, which merely has no class above 1."""
        return len(self.classes()) > 1 and bool((pixels == np.round(pixels)).all())

    def _spelled(self, values: list[int], has_colours: bool, where: str) -> Sequence[int | str]:
        """The values as the dataset's targets spell them. Raises where they could be read in two ways."""
        spelled: Sequence[int | str] = [f"#{value:06x}" for value in values] if has_colours else values
        unnamed = [value for value in spelled if value not in self._named()]
        if len(unnamed) > _MOST_UNNAMED_VALUES or len(values) > _MOST_CLASSES:
            raise FairnessError(
                f"{where} has {len(values):,} different values, so it seems to hold no classes. {_FOR_A_MATTE} "
                "If it was saved as a JPEG, save it as a PNG."
            )
        if _WHITE not in unnamed or self.ignore == _WHITE:
            return spelled
        if set(values) <= {0, _WHITE} and len(self.classes()) <= 1:
            # A mask in black and white is that of one class.
            only_class = next((value for value in self._named() if self.name_of(value) in self.classes()), 1)
            return [only_class if value else 0 for value in values]
        raise FairnessError(
            f"{where} has the values {listing(values)}, and 255 has no name. If it marks true pixels that nobody "
            f"labelled, pass ignore=255. {_FOR_A_MATTE} Otherwise name it in the dataset's mask_targets, as a class or "
            'as "void".'
        )


class Agreement(NamedTuple):
    """How two masks of one image agree. The arrays have an entry for each class in either, but the background.

    Attributes:
        in_truth: whether the true mask holds the class.
        background_kept: the share of the true background that is given to some class. NaN if there is none.
        foreground_error: the share of the pixels that only one of the masks gives to a class.
    """

    names: list[str]
    in_truth: NDArray[np.bool_]
    iou: NDArray[np.float64]
    dice: NDArray[np.float64]
    boundary_iou: NDArray[np.float64]
    background_kept: float
    foreground_error: float


def looks_like_classes(pixels: NDArray[Any]) -> bool:
    """Whether whole numbers are low but for 255, as those of classes are. A soft matte has the rest too."""
    if pixels.dtype.kind not in "iu" or pixels.ndim != 2 or pixels.max() <= 1:
        return False
    between = set(_distinct(pixels).tolist()) - {0, _WHITE}
    return bool(between) and max(between) < _MOST_UNNAMED_VALUES


def agreement(truth: Picture, prediction: Picture) -> Agreement:
    """Pixels that are void in the truth count for nothing. A void prediction is one of background."""
    spellings = {key(name): name for name in (*prediction.names, *truth.names) if name not in (BACKGROUND, VOID)}
    positions = {name: position for position, name in enumerate(spellings, start=1)}
    n_codes = len(positions) + 1
    true_codes = truth.recoded([n_codes if name == VOID else positions.get(key(name), 0) for name in truth.names])
    predicted_codes = prediction.recoded([positions.get(key(name), 0) for name in prediction.names])

    # The void has the code after the last class, and so falls outside these tables.
    counts = _joint_counts(true_codes, predicted_codes, n_codes)
    if VOID in truth.names:
        is_void = true_codes == n_codes
        # Nobody knows where an edge runs through the void, so there the truth takes the prediction's.
        true_edges = np.where(is_void, n_codes, _near_edges(np.where(is_void, predicted_codes, true_codes)))
    else:
        true_edges = _near_edges(true_codes)
    edge_counts = _joint_counts(true_edges, _near_edges(predicted_codes), n_codes)

    in_truth = counts.sum(axis=1)[1:] > 0
    in_either = in_truth | (counts.sum(axis=0)[1:] > 0)
    iou = _iou(counts)[in_either]
    at_edges = _iou(edge_counts)[in_either]
    n_background = counts[0].sum()
    return Agreement(
        names=[name for name, is_there in zip(spellings.values(), in_either.tolist(), strict=True) if is_there],
        in_truth=in_truth[in_either],
        iou=iou,
        dice=2 * iou / (1 + iou),
        # A class that fills the image has no edge, and is as right at its edges as it is elsewhere.
        boundary_iou=np.where(np.isnan(at_edges), iou, at_edges),
        background_kept=float(1 - counts[0, 0] / n_background) if n_background else np.nan,
        foreground_error=float(counts[0, 1:].sum() + counts[1:, 0].sum()) / counts.sum() if counts.any() else np.nan,
    )


def _iou(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each class but the background, from a table of true against predicted codes."""
    shared = np.diag(counts)
    union = counts.sum(axis=0) + counts.sum(axis=1) - shared
    return np.divide(shared, union, out=np.full(len(shared), np.nan), where=union > 0)[1:]


def _near_edges(codes: Codes) -> Codes:
    """The pixels that have another class within 2% of the image's diagonal keep theirs. The rest are background."""
    import cv2

    reach = max(round(_BOUNDARY_SHARE * float(np.hypot(*codes.shape))), 1)
    square = np.ones((2 * reach + 1, 2 * reach + 1), dtype=np.uint8)
    return codes * (cv2.morphologyEx(codes, cv2.MORPH_GRADIENT, square) > 0)


def _joint_counts(first: Codes, second: Codes, n_codes: int) -> NDArray[np.float64]:
    import cv2

    counts = cv2.calcHist([first, second], [0, 1], None, [n_codes, n_codes], [0, n_codes, 0, n_codes])
    return counts.reshape(n_codes, n_codes).astype(float)


def _distinct(values: NDArray[Any]) -> NDArray[Any]:
    import cv2

    if values.dtype != np.uint8:
        return np.unique(values)
    return np.flatnonzero(cv2.calcHist([values], [0], None, [256], [0, 256]))


def _look_up(values: NDArray[Any], present: NDArray[Any], new_codes: Sequence[int]) -> Codes:
    """Replace each of the `present` values, which rise, by its new code."""
    import cv2

    if values.dtype != np.uint8:
        return np.array(new_codes, dtype=np.uint8)[np.searchsorted(present, values)]
    table = np.zeros(256, dtype=np.uint8)
    table[present] = new_codes
    return np.asarray(cv2.LUT(values, table), np.uint8)


def _as_values(pixels: NDArray[Any], targets: Targets, where: str) -> tuple[NDArray[Any], bool]:
    """A whole number for each pixel, and whether those are colours. Greys are plain numbers, unless they are named."""
    if pixels.dtype.kind == "f" and (pixels != np.round(pixels)).any():
        raise FairnessError(f"{where} holds fractions above 1. Scale a soft matte to between 0 and 1.")
    if pixels.ndim == 3 and pixels.shape[2] != 3 and np.ptp(pixels[..., -1]) > 0:
        raise FairnessError(f"{where} is partly transparent. If that is the mask, pass matte=True.")
    has_colours = pixels.ndim == 3 and pixels.shape[2] >= 3
    if has_colours and (any(isinstance(value, str) for value in targets) or not _is_grey(pixels)):
        red, green, blue = np.moveaxis(pixels[..., :3].astype(np.int32), 2, 0)
        return red << 16 | green << 8 | blue, True
    values = pixels[..., 0] if pixels.ndim == 3 else pixels
    fits_a_byte = values.dtype == np.uint8 or (values.min() >= 0 and values.max() <= _WHITE)
    return np.ascontiguousarray(values, dtype=np.uint8 if fits_a_byte else np.int64), False


def _is_grey(pixels: NDArray[Any]) -> bool:
    return bool((pixels[..., 1:3] == pixels[..., :1]).all())


def _alpha(mask: WholeMask, pixels: NDArray[Any], where: str) -> NDArray[np.float32]:
    if pixels.ndim == 3:
        is_plain_grey = pixels.shape[2] >= 3 and _is_grey(pixels)
        has_alpha = pixels.shape[2] != 3 and (np.ptp(pixels[..., -1]) > 0 or not is_plain_grey)
        if not has_alpha and not is_plain_grey:
            raise FairnessError(f"{where} is in colour, so it is no matte. Save it in grey, or with transparency.")
        pixels = pixels[..., -1 if has_alpha else 0]
    low, high = mask.span or (0, _usual_top(mask, pixels))
    if high <= low or pixels.min() < low or pixels.max() > high:
        raise FairnessError(
            f"{where} has values from {pixels.min():g} to {pixels.max():g}, and a matte's lie from {low:g} to "
            f"{high:g}. Scale it, or set the heat map's range."
        )
    return (pixels.astype(np.float32) - np.float32(low)) / np.float32(high - low)


def _usual_top(mask: WholeMask, pixels: NDArray[Any]) -> int:
    """The value of a pixel that is all foreground. A mask of 0 and 1 is a hard matte."""
    if pixels.dtype.kind in "bf" or (pixels.max() <= 1 and not mask.is_matte):
        return 1
    return 2**16 - 1 if pixels.dtype == np.uint16 else _WHITE


def _of_alpha(alpha: NDArray[np.float32]) -> Picture:
    return Picture((alpha >= 0.5).view(np.uint8), [BACKGROUND, FOREGROUND], alpha)
