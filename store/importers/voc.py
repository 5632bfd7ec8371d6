"""Pascal VOC's labels: an XML file for each image."""

import os
from pathlib import Path
from typing import Any

from fiftyone.utils.voc import VOCObject

from fiftyone_fairness.core.progress import track
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders import coco_parts, files, formats, photos
from fiftyone_fairness.loaders.drafts import Draft, Drafts, Request, Shape
from fiftyone_fairness.store.importers.shared import as_written, naming_failures, read_xml

_TITLE = formats.TITLES[formats.VOC]
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SPLITS = ("train", "val", "valid", "test")
# The boxes of a person's head, hands and feet, and a point on their body.
_NOT_ATTRIBUTES = ("part", "point")


def read(request: Request) -> Drafts:
    paths = _label_files(request.labels)
    label_folder = Path(os.path.commonpath([path.parent for path in paths]))
    split_of_name = _image_sets(label_folder.parent / "ImageSets" / "Main")
    drafts = []
    with track(request.progress, "Reading labels", len(paths)) as advance:
        for path in paths:
            draft = _draft(path, name=str(path.relative_to(label_folder).with_suffix("")))
            # Roboflow has a folder for each split.
            named_split = path.parent.name if path.parent.name in _SPLITS else None
            draft.split = split_of_name.get(path.stem, named_split)
            drafts.append(draft)
            advance(1)
    return Drafts(request.labels.name, request.images or _photo_folder(request.labels), drafts, relative=False)


def _label_files(labels: Path) -> list[Path]:
    if not labels.is_dir():
        return [labels]
    paths = [Path(path) for path in photos.walk(labels) if path.lower().endswith(".xml")]
    if not paths:
        raise FairnessError(f"{labels} holds no .xml files. Give the folder of the {_TITLE} labels.")
    return paths


def _photo_folder(labels: Path) -> Path:
    folder = formats.photo_folder(labels)
    # VOC's other folders hold masks under the same names as the photos.
    only_photos = [*folder.glob("JPEGImages"), *folder.glob("*/JPEGImages")]
    return only_photos[0] if len(only_photos) == 1 else folder


def _image_sets(folder: Path) -> dict[str, str]:
    """The split of each image that VOC's lists name."""
    split_of_name: dict[str, str] = {}
    for split in _SPLITS:
        path = folder / f"{split}.txt"
        if path.is_file():
            split_of_name |= {line.strip(): split for line in files.read_text(path).splitlines()}
    return split_of_name


def _draft(path: Path, name: str) -> Draft:
    annotation = read_xml(path, "annotation", _TITLE, lists=["object"])
    # The name within the file goes stale when a photo and its labels are renamed, so the file's own comes first.
    draft = Draft([name])
    if isinstance(annotation.get("filename"), str):
        draft.names.append(annotation["filename"])
    if isinstance(annotation.get("size"), dict):
        draft.size = coco_parts.read_size(annotation["size"], path.name)
    for position, element in enumerate(annotation.get("object", ()), start=1):
        draft.shapes.append(_shape(element, f"{path.name}, object {position}"))
    return draft


def _shape(element: dict[str, Any], where: str) -> Shape:
    with naming_failures(where, _TITLE):
        # FiftyOne cuts the corners to whole pixels, which costs small people more overlap than large ones.
        corners = [coco_parts.number(element["bndbox"][name], name, where) for name in _CORNERS]
        if not element.get("attributes"):
            element.pop("attributes", None)
        parsed = VOCObject.from_annotation_dict(element)
    if not isinstance(parsed.name, str):
        raise FairnessError(f"{where} must have one <name>, which is its class. Correct it.")
    attributes = {
        name: as_written(value, element.get(name))
        for name, value in sorted(parsed.attributes.items())
        if name not in _NOT_ATTRIBUTES
    }
    # CVAT exports a turned rectangle as it was before the turn.
    degrees = coco_parts.number(attributes.pop("rotation", None) or 0, "rotation", where)
    return Shape(parsed.name, where, corners, degrees=degrees, attributes=attributes)
