"""BDD100K's labels: one JSON file with an entry for each frame, as the labelling tool Scalabel writes it.

FiftyOne's importer is not used here. It stops at a frame whose labels are null and at the first missing image, and of
two frames with one name it silently keeps the last.
"""

from typing import Any

from fiftyone_fairness.errors import FairnessError, counted, warn
from fiftyone_fairness.loaders import coco_parts, files, formats
from fiftyone_fairness.loaders.coco_parts import Entry
from fiftyone_fairness.loaders.drafts import Draft, Drafts, Request, Shape

_CORNERS = ("x1", "y1", "x2", "y2")
# Scalabel's flags, and the names under which the evaluators look for them.
_FLAGS = {"crowd": "iscrowd", "ignored": "ignore"}


def read(request: Request) -> Drafts:
    source = request.labels.name
    document = files.read_json(request.labels)
    frames = document.get("frames") if isinstance(document, dict) else document
    if not isinstance(frames, list):
        raise FairnessError(f"{source} has no list of frames, so it is not a BDD100K label file. Check the file.")
    drafts = []
    n_without_box = 0
    for position, frame in enumerate(coco_parts.objects(frames, source), start=1):
        name = str(coco_parts.required(frame, "name", f"{source}, frame {position}"))
        where = f"{source}, {name}"
        draft = Draft([name], attributes=_object(frame, "attributes", where))
        if frame.get("videoName"):
            draft.attributes["video_id"] = frame["videoName"]
        for number, label in enumerate(_labels(frame, where), start=1):
            if label.get("box2d") is None:
                n_without_box += 1
            else:
                draft.shapes.append(_shape(label, f"{where}, label {number}"))
        drafts.append(draft)
    if n_without_box:
        warn(f"{source}: left out {counted(n_without_box, 'label')} with no box2d, as lanes and drivable areas have.")
    return Drafts(source, request.images or formats.photo_folder(request.labels), drafts, relative=False)


def _labels(frame: Entry, where: str) -> list[Entry]:
    labels = frame.get("labels") or []
    if not isinstance(labels, list):
        raise FairnessError(f"{where}: labels must be a list. Export it again.")
    return coco_parts.objects(labels, where)


def _shape(label: Entry, where: str) -> Shape:
    box = _object(label, "box2d", where)
    corners = [coco_parts.number(box.get(name), name, where) for name in _CORNERS]
    attributes = {_FLAGS.get(name, name): value for name, value in _object(label, "attributes", where).items()}
    return Shape(str(coco_parts.required(label, "category", where)), where, corners, attributes=attributes)


def _object(entry: Entry, name: str, where: str) -> dict[str, Any]:
    value = entry.get(name) or {}
    if not isinstance(value, dict):
        raise FairnessError(f"{where}: {name} must be an object, {{...}}. Export it again.")
    return value
