"""A batch as the user gives it, with a dict for each image. Every error names the batch and the image."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.values import plain
from fiftyone_fairness.errors import FairnessError, listing, shorten
from fiftyone_fairness.evaluators.shared.labels import IGNORE_FLAGS, SECOND_CLASS
from fiftyone_fairness.evaluators.shared.rows import CROWD_FLAGS

IMAGE_ID = "image_id"
ImageId = int | str
Categories = Mapping[int, str] | None

ONLY_OF_LABELS = (*CROWD_FLAGS, *IGNORE_FLAGS, SECOND_CLASS)
"""Evaluators look for these on the labels, so a single value stands for each label's."""
_SCALARS = (str, int, float, bool, type(None))
_PLAIN_TYPES = frozenset(_SCALARS)


def to_numpy(value: Any) -> NDArray[Any]:
    """A tensor is known by its methods, so that this works without torch."""
    if not hasattr(value, "detach"):
        return np.asarray(value)
    try:
        return value.numpy()
    except (TypeError, RuntimeError):
        # It is on another device, has gradients, or is of a type that NumPy lacks, such as bfloat16.
        tensor = value.detach().cpu()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def to_python(value: Any) -> Any:
    """Plain values, in new lists."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple):
        if _PLAIN_TYPES.issuperset(map(type, value)):
            return list(value)
        return [to_python(item) for item in value]
    return value


class Side:
    """The targets of a batch, or its predictions.

    Attributes:
        counts: how many labels each image has, once `count_by` has set that.
    """

    def __init__(self, dicts: Any, role: str, batch_number: int) -> None:
        is_list_of_dicts = isinstance(dicts, list | tuple) and all(isinstance(item, Mapping) for item in dicts)
        if not is_list_of_dicts:
            raise FairnessError(
                f"Batch {batch_number}: the {role}s are {shorten(repr(dicts), 60)}. Give a list with a dict for each "
                "image, in update(predictions, targets)."
            )
        self.dicts: Sequence[Mapping[str, Any]] = dicts
        self.role = role
        self.batch_number = batch_number
        self.counts = [0] * len(dicts)
        self._arrays: dict[str, list[NDArray[Any]]] = {}

    def __len__(self) -> int:
        return len(self.dicts)

    def error(self, image: int, problem: str) -> FairnessError:
        return FairnessError(f"Batch {self.batch_number}, {self.role}s[{image}]: {problem}")

    def has(self, key: str) -> bool:
        return any(key in item for item in self.dicts)

    def images(self) -> Ints:
        """Each label's image."""
        return np.arange(len(self)).repeat(self.counts)

    def count_by(self, key: str) -> None:
        """Take each image's number of labels from the length of this key's value."""
        self.counts = [len(array) if array.ndim else 1 for array in self.arrays(key)]

    def arrays(self, key: str) -> list[NDArray[Any]]:
        """Every image's value, converted once."""
        if key not in self._arrays:
            self._arrays[key] = [self.array(image, key) for image in range(len(self.dicts))]
        return self._arrays[key]

    def array(self, image: int, key: str) -> NDArray[Any]:
        item = self.dicts[image]
        if key not in item:
            raise self.error(image, f"there is no {key!r}. It has {listing(map(repr, item), 12) or 'no keys'}.")
        try:
            return to_numpy(item[key])
        except (ValueError, TypeError, RuntimeError) as error:
            raise self.error(image, f"{key!r} cannot be read as an array. Give rows of one length.") from error

    def numbers(self, key: str, *shape: int, finite: bool = True) -> Floats:
        """The numbers of every label in the batch, where each label's have this shape."""
        parts = []
        for image, (array, count) in enumerate(zip(self.arrays(key), self.counts, strict=True)):
            if count == 0 and array.size == 0:
                continue
            if array.shape != (count, *shape):
                array = self._reshaped(image, key, array, (count, *shape))
            if array.dtype.kind not in "biuf":
                raise self.error(image, f"{key!r} holds {shorten(repr(array.tolist()), 60)}. Give numbers.")
            parts.append(array)
        numbers = np.concatenate(parts).astype(float) if parts else np.zeros((0, *shape))
        if finite:
            self.refuse(~np.isfinite(numbers), key, numbers, "Give finite numbers.")
        return numbers

    def _reshaped(self, image: int, key: str, array: NDArray[Any], wanted: tuple[int, ...]) -> NDArray[Any]:
        """A column may stand for a flat array, and a single label's numbers need no axis for the labels."""
        is_column = len(wanted) == 1 and array.size == wanted[0]
        if is_column or (1, *array.shape) == wanted:
            return array.reshape(wanted)
        raise self.error(image, f"{key!r} has the shape {array.shape}. Give it the shape {wanted}.")

    def shares(self, key: str) -> Floats:
        numbers = self.numbers(key, finite=False)
        are_shares = (numbers >= 0) & (numbers <= 1)
        self.refuse(~are_shares, key, numbers, "Give numbers from 0 to 1, as after a sigmoid.")
        return numbers

    def refuse(self, wrong: NDArray[np.bool_], key: str, values: NDArray[Any], fix: str) -> None:
        """Raise at the first label that has anything wrong."""
        if not wrong.any():
            return
        label = int(np.nonzero(wrong)[0][0])
        image = int(self.images()[label])
        row = label - sum(self.counts[:image])
        raise self.error(image, f"{key}[{row}] is {shorten(repr(to_python(values[label])))}. {fix}")

    def class_names(self, key: str, categories: Categories) -> NDArray[np.object_]:
        """Each label's class. Numbers are named by `categories`, or else by their digits."""
        cells = []
        for image, (array, count) in enumerate(zip(self.arrays(key), self.counts, strict=True)):
            if array.size != count:
                raise self.error(image, f"{key!r} has the shape {array.shape}. Give it the shape {(count,)}.")
            cells += array.ravel().tolist()
        # Labels share a few strings, so each costs only a pointer.
        names = {}
        for cell in set(cells):
            names[cell] = class_name(cell, categories)
        named = np.array(list(map(names.__getitem__, cells)), dtype=object)
        if None in names.values():
            fix = "Give a name, or a whole number." if categories is None else "Add it to `categories`."
            self.refuse(np.equal(named, None), key, np.array(cells, dtype=object), fix)  # type: ignore[call-overload]
        return named

    def ids(self) -> list[ImageId] | None:
        if not self.has(IMAGE_ID):
            return None
        given: list[Any] = [item.get(IMAGE_ID) for item in self.dicts]
        if {int, str}.issuperset(map(type, given)):
            return given
        ids = []
        for image in range(len(self)):
            array = self.array(image, IMAGE_ID)
            image_id = plain(array.item()) if array.size == 1 else None
            if not isinstance(image_id, int | str):
                raise self.error(image, f"{IMAGE_ID} is {shorten(repr(array.tolist()))}. Give one name or integer.")
            ids.append(image_id)
        return ids

    def attributes(
        self, required: Collection[str], optional: Collection[str]
    ) -> tuple[dict[str, list[Any]], dict[str, list[Any]]]:
        """The cells of the labels, and of the images. A list describes the labels, and a single value the image."""
        keys = set().union(*self.dicts)
        of_labels, of_images = {}, {}
        for name in dict.fromkeys([*required, *(name for name in optional if name in keys)]):
            if (plain_cells := self._plain_cells(name)) is not None:
                of_labels[name] = plain_cells
                continue
            label_cells: list[Any] = []
            image_cells = []
            for image, count in enumerate(self.counts):
                value = self._attribute(image, name, is_required=name in required)
                is_list = isinstance(value, list)
                label_cells += value if is_list else [None] * count
                image_cells.append(None if is_list else value)
            of_labels[name] = label_cells
            if any(cell is not None for cell in image_cells):
                of_images[name] = image_cells
        return of_labels, of_images

    def _plain_cells(self, name: str) -> list[Any] | None:
        """The quick way for the usual case, in which every image has a list of plain values, one for each label."""
        values: list[Any] = [item.get(name) for item in self.dicts]
        if set(map(type, values)) != {list} or list(map(len, values)) != self.counts:
            return None
        cells = list(chain.from_iterable(values))
        return cells if _PLAIN_TYPES.issuperset(map(type, cells)) else None

    def _attribute(self, image: int, name: str, *, is_required: bool) -> Any:
        item, count = self.dicts[image], self.counts[image]
        if name not in item and is_required and count:
            raise self.error(
                image,
                f"there is no {name!r}. It has {listing(map(repr, item), 12)}. Give a value for each label, or one "
                "for the image, with None for unknown.",
            )
        value = to_python(item.get(name))
        if name in ONLY_OF_LABELS and not isinstance(value, list):
            value = [value] * count
        if isinstance(value, list) and len(value) != count:
            raise self.error(
                image,
                f"{name!r} has a length of {len(value):,}, and the labels of {count:,}. Give a value for each label, "
                "or one for the image that is not in a list.",
            )
        for cell in value if isinstance(value, list) else [value]:
            members = cell if isinstance(cell, list) else [cell]
            if not all(isinstance(member, _SCALARS) for member in members):
                raise self.error(image, f"{name!r} holds {shorten(repr(cell))}. Give text, numbers or None.")
        return value


def class_name(cell: Any, categories: Categories) -> str | None:
    """None if the cell names no class."""
    if isinstance(cell, str):
        return cell
    number = plain(cell)
    if not isinstance(number, int):
        return None
    return str(int(number)) if categories is None else categories.get(number)
