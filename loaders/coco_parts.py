"""The parts that COCO ground truth, COCO results and FACET's masks have in common."""

import math
from dataclasses import dataclass
from typing import Any

from fiftyone_fairness.core import limits, rle
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.values import clean, plain
from fiftyone_fairness.errors import FairnessError, shorten, tell


@dataclass(frozen=True)
class CocoImage:
    file_name: str
    width: int | None
    height: int | None
    extras: dict[str, Any]


def key(value: Any) -> str:
    """An id as text, so that 1, 1.0 and "1" are the same."""
    return clean(str(plain(value)))


def entries(document: Any, section: str, source: str) -> list[dict[str, Any]]:
    listed = document.get(section) if isinstance(document, dict) else None
    if not isinstance(listed, list):
        raise FairnessError(f"{source} has no list named {section!r}, so it is not a COCO label file. Check the file.")
    return objects(listed, f"{source}, {section}")


def objects(listed: list[Any], source: str) -> list[dict[str, Any]]:
    for position, entry in enumerate(listed, start=1):
        if not isinstance(entry, dict):
            raise FairnessError(f"{source}: entry {position} is not an object. Each entry must be {{...}}.")
    return listed


def required(entry: dict[str, Any], name: str, where: str) -> Any:
    value = entry.get(name)
    if not isinstance(value, str | int | float) or value == "":
        raise FairnessError(f"{where} has no {name}. Add it.")
    return value


def read_images(document: Any, source: str) -> dict[str, CocoImage]:
    found: dict[str, CocoImage] = {}
    for position, entry in enumerate(entries(document, "images", source), start=1):
        where = f"{source}, image {position}"
        image_id = key(required(entry, "id", where))
        if image_id in found:
            raise FairnessError(f"{where}: the id {image_id} is used twice. Give each image its own.")
        width, height = (None if entry.get(side) in (None, 0) else number(entry[side], side, where) for side in _SIDES)
        if width is not None and height is not None:
            if min(width, height) < 1:
                raise FairnessError(f"{where}: its size is {width:g} x {height:g}. Correct it.")
            limits.enforce("IMAGE_PIXELS", min(width * height, 1e30), where, "pixels")
        extras = {name: value for name, value in entry.items() if name not in ("id", "file_name", *_SIDES)}
        name = str(required(entry, "file_name", where))
        found[image_id] = CocoImage(name, (width and int(width)) or None, (height and int(height)) or None, extras)
    return found


_SIDES = ("width", "height")


def read_categories(document: Any, source: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for position, entry in enumerate(entries(document, "categories", source), start=1):
        where = f"{source}, category {position}"
        category_id, name = key(required(entry, "id", where)), key(required(entry, "name", where))
        if names.setdefault(category_id, name) != name:
            raise FairnessError(
                f"{where}: the id {category_id} is both {names[category_id]!r} and {name!r}. Correct it."
            )
    return names


def check_size(image: CocoImage, header: Header, source: str) -> None:
    """Labels in pixels mean nothing unless they were drawn on a picture of this size."""
    if image.width is None or image.height is None or (image.width, image.height) == (header.width, header.height):
        return
    turned = header.sideways and (image.height, image.width) == (header.width, header.height)
    fix = (
        "The labels ignore the photo's EXIF rotation. Remove that tag from the photo, or turn the labels upright."
        if turned
        else "Use the pictures that were labelled, or scale the labels."
    )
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


def read_box(entry: dict[str, Any], where: str) -> list[float] | None:
    box = entry.get("bbox")
    if box is None or box == []:
        return None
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
    polygons = []
    for polygon in listed if isinstance(listed[0], list) else [listed]:
        if not isinstance(polygon, list) or len(polygon) % 2 or not all(type(v) in (int, float) for v in polygon):
            raise FairnessError("a polygon is not a flat list of x and y numbers")
        reach = 3 * max(width, height)
        if not all(-reach <= value <= reach for value in polygon):
            raise FairnessError("a polygon has a point far outside the image")
        # pycocotools walks every pixel of the outline, five times over.
        outline = sum(abs(a - b) for a, b in zip(polygon, polygon[2:], strict=False))
        limits.enforce("RLE_LENGTH", 5 * outline, "a polygon's outline", "steps")
        if len(polygon) >= 6:
            polygons.append(polygon)
        else:
            tell(f"{where}: a polygon has under three points and so no area. It is left out.")
    return rle.from_polygons(polygons, height, width) if polygons else None
