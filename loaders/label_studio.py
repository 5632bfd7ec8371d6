"""Label Studio's JSON export.

A task is an image, and its annotation is a list of results. The results that share an id describe one region: its
shape, its class and its attributes. Any other result describes the whole image. Coordinates are percentages.
"""

import math
import re
from collections import Counter
from typing import Any
from urllib.parse import parse_qs, unquote

from fiftyone_fairness.core import images
from fiftyone_fairness.core.values import fold
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import coco_parts, files, formats
from fiftyone_fairness.loaders.coco_parts import Entry
from fiftyone_fairness.loaders.drafts import Draft, Drafts, Request, Shape

_RECTANGLES = ("rectanglelabels", "rectangle")
_POLYGONS = ("polygonlabels", "polygon")
_CLASS_KEYS = ("rectanglelabels", "polygonlabels", "labels")
# Where each kind of control keeps its answer, in a result's "value".
_ANSWER_KEYS = {
    "choices": "choices",
    "number": "number",
    "rating": "rating",
    "textarea": "text",
    "taxonomy": "taxonomy",
}
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}-(?=.)")


def read(request: Request) -> Drafts:
    source = request.labels.name
    tasks = _objects(files.read_json(request.labels), f"{source} (Label Studio's tasks)")
    drafts = []
    unlabelled = []
    unread_kinds: Counter[str] = Counter()
    for position, task in enumerate(tasks, start=1):
        task_id = coco_parts.key(task.get("id", position))
        where = f"{source}, task {task_id}"
        annotation = _annotation(task, where)
        if annotation is None:
            unlabelled.append(task_id)
        else:
            drafts.append(_draft(task, _objects(annotation.get("result"), f"{where}, result"), where, unread_kinds))
    if unlabelled:
        warn(f"{source}: left out {counted(len(unlabelled), 'task')} that nobody labelled: {listing(unlabelled)}.")
    if unread_kinds:
        counts = listing(f"{count:,} {kind}" for kind, count in unread_kinds.items())
        warn(f"{source}: only rectangles and polygons are read, so these regions are left out: {counts}.")
    return Drafts(source, request.images or formats.photo_folder(request.labels), drafts, relative=True)


def _annotation(task: Entry, where: str) -> Entry | None:
    """The task's one annotation. A task that was skipped, or never opened, has none."""
    listed = _objects(task.get("annotations") or task.get("completions") or [], f"{where}, annotations")
    submitted = [annotation for annotation in listed if not annotation.get("was_cancelled")]
    chosen = [annotation for annotation in submitted if annotation.get("ground_truth")] or submitted
    if len(chosen) > 1:
        raise FairnessError(
            f"{where} has {len(chosen)} annotations, and nothing says which is right. Mark one as the ground truth, or "
            "delete the others."
        )
    return chosen[0] if chosen else None


def _draft(task: Entry, results: list[Entry], where: str, unread_kinds: Counter[str]) -> Draft:
    data = _object(task.get("data"), f"{where}, data")
    image_key = _image_key(data, where)
    draft = Draft(_file_names(data[image_key]))
    draft.attributes = {name: value for name, value in data.items() if name != image_key}

    regions: dict[str, list[Entry]] = {}
    for position, result in enumerate(results, start=1):
        result["type"] = fold(result.get("type"))
        if result["type"] != "relation":
            regions.setdefault(coco_parts.key(result.get("id", f"number {position}")), []).append(result)
    for region_id, parts in regions.items():
        place = f"{where}, region {region_id}"
        answers = _answers(parts, place)
        drawn = [part for part in parts if part["type"] not in _ANSWER_KEYS]
        outlines = [part for part in drawn if part["type"] in (*_RECTANGLES, *_POLYGONS)]
        if len(outlines) > 1:
            raise FairnessError(f"{place}: {len(outlines)} shapes have this id. Give each a different one.")
        if outlines:
            size = coco_parts.read_size(outlines[0], place, ("original_width", "original_height"))
            draft.size = size or draft.size
            draft.shapes.append(_shape(outlines[0], _class_name(drawn, place), size, place))
            draft.shapes[-1].attributes = answers
        elif drawn:
            unread_kinds[drawn[0]["type"]] += 1
        else:
            draft.attributes |= answers
    return draft


def _image_key(data: Entry, where: str) -> str:
    """Which of the task's data is the image. The project's author chooses that name."""
    keys = [key for key, value in data.items() if isinstance(value, str) and _is_image(value)]
    if "image" in keys:
        return "image"
    if len(keys) != 1:
        raise FairnessError(
            f"{where} must name one image file in its data, but names {len(keys)}. Call that one 'image'."
        )
    return keys[0]


def _is_image(address: str) -> bool:
    return _file_names(address)[0].lower().endswith(images.SUFFIXES)


def _file_names(address: str) -> list[str]:
    """What the file behind an address may be called. The address itself is never fetched."""
    path, _, query = address.partition("?")
    local_file = parse_qs(query).get("d")
    if local_file:
        return local_file[:1]
    if "/upload/" not in path:
        return list(dict.fromkeys([unquote(path), path]))
    # Label Studio puts eight random digits before the name of a file that was uploaded to it.
    name = unquote(path).rpartition("/")[2]
    prefix = _UPLOAD_PREFIX.match(name)
    return [name, name[prefix.end() :]] if prefix else [name]


def _answers(parts: list[Entry], where: str) -> dict[str, Any]:
    """What was chosen or typed, by the name of its control."""
    answers = {}
    for part in parts:
        key = _ANSWER_KEYS.get(part["type"])
        if key is None:
            continue
        answer = _value(part, where).get(key)
        if isinstance(answer, list):
            # A taxonomy's answer is a path from its root.
            answer = [" > ".join(map(str, item)) if isinstance(item, list) else item for item in answer]
            if len(answer) == 1:
                answer = answer[0]
        answers[str(coco_parts.required(part, "from_name", where))] = answer
    return answers


def _class_name(parts: list[Entry], where: str) -> str:
    names: list[str] = []
    for part in parts:
        value = _value(part, where)
        for key in _CLASS_KEYS:
            if isinstance(value.get(key), list):
                names += map(str, value[key])
    if len(set(names)) > 1:
        raise FairnessError(f"{where} has the classes {listing(names)}. Keep one, and make the rest attributes.")
    if names:
        return names[0]
    # A plain Rectangle or Polygon has no classes, so all that it draws go by its own name.
    is_plain = parts[0]["type"] in ("rectangle", "polygon")
    return str(parts[0].get("from_name") or "") if is_plain else ""


def _shape(outline: Entry, class_name: str, size: tuple[int, int] | None, where: str) -> Shape:
    value = _value(outline, where)
    if outline["type"] in _POLYGONS:
        points = value.get("points")
        if not isinstance(points, list) or not all(isinstance(point, list) and len(point) == 2 for point in points):
            raise FairnessError(f"{where}: points must be a list of [x, y]. Export it again.")
        polygon = [coco_parts.number(number, "a point", where) / 100 for point in points for number in point]
        return Shape(class_name, where, polygons=[polygon])

    left, top, width, height = (
        coco_parts.number(value.get(name), name, where) / 100 for name in ("x", "y", "width", "height")
    )
    degrees = coco_parts.number(value.get("rotation") or 0, "rotation", where) % 360
    if degrees:
        if size is None:
            raise FairnessError(f"{where} is rotated, but has no original_width and original_height. Export it again.")
        # The box turns clockwise about its top left corner. That is a turn about its centre, and a move of the centre.
        aspect = size[0] / size[1]
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        left += (width * cos - height * sin / aspect - width) / 2
        top += (height * cos + width * sin * aspect - height) / 2
    return Shape(class_name, where, (left, top, left + width, top + height), degrees=degrees)


def _value(result: Entry, where: str) -> Entry:
    return _object(result.get("value"), f"{where}, value")


def _object(value: Any, where: str) -> Entry:
    if not isinstance(value, dict):
        raise FairnessError(f"{where} is missing, or is not an object. Export the project again as JSON.")
    return value


def _objects(value: Any, where: str) -> list[Entry]:
    if not isinstance(value, list):
        raise FairnessError(f"{where} is missing, or is not a list. Export the project again as JSON.")
    return coco_parts.objects(value, where)
