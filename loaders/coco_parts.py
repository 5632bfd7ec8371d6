"""The parts that COCO ground truth, COCO results and FACET's masks have in common.

The functions that read a whole column take it in one step where every value is of the usual type. Otherwise they go
through it value by value, which reads the other spellings and names the entry at fault.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fiftyone_fairness.core import limits, rle
from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.values import clean, plain
from fiftyone_fairness.errors import FairnessError, shorten, warn
from fiftyone_fairness.loaders.labelled_columns import Columns, as_columns

Entry = dict[str, Any]
"""One object of a JSON list, as it is in the file."""

Where = Callable[[int], str]
"""Names the entry at a position, for messages."""

IMAGE_KEYS = ("id", "file_name", "width", "height")
_NO_BOX = [math.nan] * 4


@dataclass(frozen=True)
class CocoImage:
    """An entry of "images"."""

    file_name: str
    width: int | None
    height: int | None


class CocoImages(NamedTuple):
    """All the entries of "images". A size that is not given is NaN."""

    ids: list[str]
    file_names: list[str]
    sizes: Floats
    entries: list[Entry]
    columns: Columns

    def at(self, position: int) -> CocoImage:
        width, height = self.sizes[position].tolist()
        if math.isnan(width):
            return CocoImage(self.file_names[position], None, None)
        return CocoImage(self.file_names[position], int(width), int(height))


def key(value: Any) -> str:
    """An id as text, so that 1, 1.0 and "1" are the same."""
    return str(value) if type(value) is int else clean(str(plain(value)))


def entries(document: Any, section: str, source: str) -> list[Entry]:
    """One of the lists of a COCO file, such as "images"."""
    listed = document.get(section) if isinstance(document, dict) else None
    if not isinstance(listed, list):
        raise FairnessError(f"{source} has no list named {section!r}, so it is not a COCO label file. Check the file.")
    return objects(listed, f"{source}, {section}")


def objects(listed: list[Any], source: str) -> list[Entry]:
    """The list, once it is known to hold nothing but objects."""
    if _all_of_type(listed, dict):
        return listed
    for position, entry in enumerate(listed, start=1):
        if not isinstance(entry, dict):
            raise FairnessError(f"{source}: entry {position} is not an object. Each entry must be {{...}}.")
    return listed


def required(entry: Entry, name: str, where: str) -> str | float:
    return _given(entry.get(name), name, where)


def _given(value: Any, name: str, where: str) -> str | float:
    if not isinstance(value, str | int | float) or value == "":
        raise FairnessError(f"{where} has no {name}. Add it.")
    return value


class Keys(NamedTuple):
    """A column of ids: the distinct ones as text, in order of first use, and each entry's position among those."""

    distinct: list[str]
    codes: Ints

    def each(self) -> list[str]:
        return np.array(self.distinct, dtype=object)[self.codes].tolist()


def keys(values: Sequence[Any], name: str, where: Where) -> Keys:
    """A column of ids, each of which must be given."""
    if _all_of_type(values, int):
        with contextlib.suppress(OverflowError):
            return whole_keys(np.fromiter(values, np.int64, len(values)))
    if _all_of_type(values, str) and all(values):
        key_of = {value: key(value) for value in set(values)}
        texts = list(map(key_of.__getitem__, values))
    else:
        texts = [key(_given(value, name, where(row))) for row, value in enumerate(values)]
    code_of = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return Keys(list(code_of), np.fromiter(map(code_of.__getitem__, texts), np.intp, len(texts)))


def whole_keys(whole_numbers: Ints) -> Keys:
    codes, distinct = pd.factorize(whole_numbers)
    return Keys(list(map(str, distinct.tolist())), codes)


def numbers(values: Sequence[Any], name: str, where: Where) -> Floats:
    """A column of finite numbers."""
    column = _plain_numbers(values, len(values))
    if column is None:
        return np.array([number(value, name, where(row)) for row, value in enumerate(values)], dtype=float)
    return column


def boxes(values: Sequence[Any], where: Where) -> Floats:
    """A column of bbox, with NaN where there is none."""
    if _all_of_type(values, list) and set(map(len, values)) == {4}:
        column = _plain_numbers(itertools.chain.from_iterable(values), 4 * len(values))
        if column is not None:
            return column.reshape(-1, 4)
    return np.array([_read_box(box, where(row)) for row, box in enumerate(values)], dtype=float).reshape(-1, 4)


def _plain_numbers(values: Iterable[Any], count: int) -> Floats | None:
    """The values as an array, if all are finite numbers."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        column = np.fromiter(values, float, count)
        if np.isfinite(column).all():
            return column
    return None


def _all_of_type(values: Sequence[Any], wanted: type) -> bool:
    return set(map(type, values)) <= {wanted}


def read_images(document: Any, source: str) -> dict[str, CocoImage]:
    """The file's images, by id."""
    images = read_image_columns(document, source)
    return {image_id: images.at(position) for position, image_id in enumerate(images.ids)}


def read_image_columns(document: Any, source: str) -> CocoImages:
    listed = entries(document, "images", source)

    def where(position: int) -> str:
        return f"{source}, image {position + 1}"

    columns: Columns = {name: [None] * len(listed) for name in IMAGE_KEYS} | as_columns(listed)
    ids = keys(columns["id"], "id", where).each()
    if len(set(ids)) < len(ids):
        first_use: dict[str, int] = {}
        for position, image_id in enumerate(ids):
            if first_use.setdefault(image_id, position) != position:
                raise FairnessError(
                    f"{where(position)}: the id {image_id} is used twice. Give each image a different one."
                )
    sizes = _read_sizes(listed, columns, where)
    names = columns["file_name"]
    if not (_all_of_type(names, str) and all(names)):
        names = [str(_given(name, "file_name", where(position))) for position, name in enumerate(names)]
    return CocoImages(ids, names, sizes, listed, columns)


def _read_sizes(listed: list[Entry], columns: Columns, where: Where) -> Floats:
    sides = _plain_numbers(columns["width"] + columns["height"], 2 * len(listed))
    most_pixels = limits.limit("IMAGE_PIXELS")
    if sides is not None and ((sides >= 1) & (sides <= most_pixels)).all():
        sizes = sides.reshape(2, -1).T
        if (sizes.prod(axis=1) <= most_pixels).all():
            return np.floor(sizes)
    one_by_one = [read_size(entry, where(position)) or (math.nan, math.nan) for position, entry in enumerate(listed)]
    return np.array(one_by_one, dtype=float).reshape(-1, 2)


def read_size(entry: Entry, where: str, names: tuple[str, str] = ("width", "height")) -> tuple[int, int] | None:
    """The width and the height, or None unless both are given. Some tools write 0 for a size not known."""
    sides = [number(entry[side], side, where) for side in names if entry.get(side) not in (None, 0, "0")]
    if len(sides) < 2:
        return None
    width, height = sides
    if min(width, height) < 1:
        raise FairnessError(f"{where}: its size is {width:g} x {height:g}. Correct it.")
    pixels = min(width * height, 1e30)  # the product of two finite numbers may be infinite
    limits.enforce("IMAGE_PIXELS", pixels, where, "pixels")
    return int(width), int(height)


def read_categories(document: Any, source: str) -> dict[str, str]:
    """The name of each category, by id."""
    names: dict[str, str] = {}
    for position, entry in enumerate(entries(document, "categories", source), start=1):
        where = f"{source}, category {position}"
        category_id = key(required(entry, "id", where))
        name = key(required(entry, "name", where))
        if names.setdefault(category_id, name) != name:
            raise FairnessError(
                f"{where}: the id {category_id} is both {names[category_id]!r} and {name!r}. Correct it."
            )
    return names


def check_size(image: CocoImage, header: Header, source: str) -> None:
    """Labels in pixels mean nothing unless they were drawn on a picture of this size."""
    if image.width is None or image.height is None or (image.width, image.height) == (header.width, header.height):
        return
    if header.sideways and (image.height, image.width) == (header.width, header.height):
        fix = "The labels ignore the photo's EXIF rotation. Remove that tag from the photo, or turn the labels upright."
    else:
        fix = "Use the pictures that were labelled, or scale the labels."
    raise FairnessError(
        f"{source} says that {image.file_name} is {image.width} x {image.height}, but it is {header.width} x "
        f"{header.height}. {fix}"
    )


def number(value: Any, name: str, where: str) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise FairnessError(f"{where}: {name} is {shorten(repr(value), 60)}, which is not a number. Correct it.")
    return result


def _read_box(box: Any, where: str) -> list[float]:
    if box is None or box == []:
        return _NO_BOX
    if not isinstance(box, list) or len(box) != 4:
        raise FairnessError(f"{where}: bbox must be four numbers, [x, y, width, height]. Correct it.")
    return [number(value, "a value in bbox", where) for value in box]


def read_mask(segmentation: Any, width: int, height: int, where: str) -> rle.Runs | None:
    """Checked runs from RLE or polygons, or None if there is no mask."""
    if segmentation is None or segmentation in ([], {}, [[]]):
        return None
    try:
        if isinstance(segmentation, list):
            return _polygons(segmentation, width, height, where)
        if not isinstance(segmentation, dict):
            raise FairnessError("the segmentation is neither RLE nor a list of polygons")
        if segmentation.get("size") != [height, width]:
            raise FairnessError(
                f"the mask's size is {shorten(segmentation.get('size'), 60)}, but the image is {width} wide and "
                f"{height} high, so it must be [{height}, {width}] (height first)"
            )
        return rle.parse(segmentation.get("counts"), height, width)
    except FairnessError as error:
        raise FairnessError(f"{where}: {str(error).rstrip('.')}. Export the masks again.") from None


def _polygons(listed: list[Any], width: int, height: int, where: str) -> rle.Runs | None:
    if not isinstance(listed[0], list):
        listed = [listed]  # a single polygon, without the list round it
    polygons = []
    for polygon in listed:
        _check_polygon(polygon, reach=3 * max(width, height))
        if len(polygon) >= 6:
            polygons.append(polygon)
        else:
            warn(f"{where}: a polygon has under three points and so no area. It is left out.")
    if not polygons:
        return None
    return rle.from_polygons(polygons, height, width)


def _check_polygon(polygon: Any, reach: int) -> None:
    if not isinstance(polygon, list) or len(polygon) % 2 or not all(type(value) in (int, float) for value in polygon):
        raise FairnessError("a polygon is not a flat list of x and y numbers")
    if not all(-reach <= value <= reach for value in polygon):
        raise FairnessError("a polygon has a point far outside the image")
    # pycocotools walks every pixel of the outline, five times over.
    outline = sum(abs(value - next_value) for value, next_value in zip(polygon, polygon[2:], strict=False))
    limits.enforce("RLE_LENGTH", 5 * outline, "a polygon's outline", "steps")
