"""Telling the format of a dataset's labels from its files, and finding its photos."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fiftyone_fairness.core import images
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.loaders import files, json_lines, photos

YOLO, VOC, CVAT, BDD, LABEL_STUDIO, COCO, TABLE = "yolo", "voc", "cvat", "bdd", "label_studio", "coco", "table"
MOT = "mot"
# FiftyOne reads these with no help from us, so they go by the names of its dataset types.
KITTI = "KITTIDetectionDataset"
FIFTYONE = "FiftyOneDataset"
FIFTYONE_DETECTIONS = "FiftyOneImageDetectionDataset"
FIFTYONE_CLASSES = "FiftyOneImageClassificationDataset"
CLASS_FOLDERS = "ImageClassificationDirectoryTree"

TITLES = {
    YOLO: "YOLO",
    VOC: "Pascal VOC",
    CVAT: "CVAT",
    BDD: "BDD100K",
    LABEL_STUDIO: "Label Studio",
    COCO: "COCO",
    TABLE: "table",
    MOT: "MOTChallenge",
    KITTI: "KITTI",
    FIFTYONE: "FiftyOne dataset",
    FIFTYONE_DETECTIONS: "FiftyOne detection",
    FIFTYONE_CLASSES: "FiftyOne classification",
    CLASS_FOLDERS: "folder-per-class",
}
YOLO_NAME_FILES = ("obj.names", "classes.txt", "classes.names")
YAML_SUFFIXES = (".yaml", ".yml")

_TABLE_SUFFIXES = (*json_lines.SUFFIXES, ".csv", ".tsv", ".xlsx", ".parquet")
_XML_FORMATS = {"annotation": VOC, "annotations": CVAT}
_FIRST_XML_TAG = re.compile(r"<(\w+)")
_YOLO_CLASS_NAMES = re.compile(r"""\bnames["']?\s*:""")
_KITTI_LINE = re.compile(r"[A-Za-z]\S*( +[-+.\deE]+){7,}\s*")
_LABEL_FOLDERS = ("annotations", "annotation", "labels", "label")
_NO_CLASSES = ("train", "val", "valid", "validation", "test", "images", "data", *_LABEL_FOLDERS)
_FILES_TRIED_IN_A_FOLDER = 20
_DEEPEST_FOLDER = 3


class Labels(NamedTuple):
    """A format, and the file or the folder that holds labels in it."""

    format: str
    path: Path


def find(path: Path, stated_format: str | None = None) -> Labels:
    """The labels at a path, or the only ones under it. A stated format settles which are meant."""
    if not path.is_dir():
        if path.stat().st_size == 0:
            raise FairnessError(f"{path.name} is empty. Export it again.")
        label_format = stated_format or of_file(path)
        if label_format is None:
            raise _unrecognised(f"{path.name} is not in a format that is recognised")
        return Labels(label_format, path)

    damage: list[FairnessError] = []
    candidates = [labels for labels in _in_folder(path, damage) if stated_format in (None, labels.format)]
    # A table beside other labels is a list of credits, say, or attributes to add later.
    candidates = [labels for labels in candidates if labels.format != TABLE] or candidates
    if len(candidates) > 1:
        choices = listing(f"{labels.path.relative_to(path)} ({TITLES[labels.format]})" for labels in candidates)
        raise FairnessError(f"{path} holds several sets of labels: {choices}. Give the path of one, or pass format=.")
    if candidates:
        return candidates[0]
    if damage:
        raise damage[0]
    if stated_format in (CVAT, BDD, LABEL_STUDIO, COCO, TABLE):
        raise FairnessError(f"{path} holds no {TITLES[stated_format]} file. Give the path of the label file itself.")
    if stated_format is not None:
        return Labels(stated_format, path)
    if _has_a_folder_for_each_class(path):
        return Labels(CLASS_FOLDERS, path)
    raise _unrecognised(f"{path} holds no labels in a format that is recognised")


def of_file(path: Path) -> str | None:
    """The format of one file, or None if it is not known."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.name in YOLO_NAME_FILES:
        return YOLO
    if path.match("gt/gt.txt"):
        return MOT
    if suffix in YAML_SUFFIXES:
        return YOLO if _YOLO_CLASS_NAMES.search(files.read_text(path)) else None
    if suffix == ".xml":
        first_tag = _FIRST_XML_TAG.search(files.read_text(path))
        return _XML_FORMATS.get(first_tag[1]) if first_tag else None
    if suffix == ".json":
        return _of_json(files.read_json(path))
    return TABLE if suffix in _TABLE_SUFFIXES else None


def refuse_as_table(path: Path) -> None:
    """Point to the right function if what was given as a table is labels in another format."""
    if path.is_dir():
        raise FairnessError(
            f"{path} is a folder, not a table. Give the table's file or, for YOLO, Pascal VOC and the like, use "
            "import_dataset."
        )
    label_format = of_file(path)
    if label_format not in (None, TABLE):
        function = "load_coco" if label_format == COCO else "import_dataset"
        raise FairnessError(f"{path.name} holds {TITLES[label_format]} labels, not a table. Use {function}.")


def photo_folder(labels: Path) -> Path:
    """Where to look for the photos: round the labels or, if they have a folder to themselves, round that."""
    folder = labels if labels.is_dir() else labels.parent
    if photos.list_images(folder):
        return folder
    for label_folder in (folder, folder.parent):
        if label_folder.name.lower() in _LABEL_FOLDERS:
            return label_folder.parent
    return folder


def _of_json(document: Any) -> str | None:
    if isinstance(document, list):
        return _of_json_list(document)
    if not isinstance(document, dict):
        return None
    if "images" in document and "annotations" in document:
        return COCO
    if isinstance(document.get("frames"), list) and "name" not in document:
        return BDD
    labels = document.get("labels")
    if isinstance(labels, dict) and "classes" in document:
        has_boxes = any(isinstance(label, list) for label in labels.values())
        return FIFTYONE_DETECTIONS if has_boxes else FIFTYONE_CLASSES
    return None


def _of_json_list(entries: list[Any]) -> str | None:
    keys = {key for entry in entries if isinstance(entry, dict) for key in entry}
    if "data" in keys and keys & {"annotations", "completions"}:
        return LABEL_STUDIO
    if keys >= {"name", "labels"}:
        return BDD
    return None


def _in_folder(root: Path, damage: list[FairnessError]) -> list[Labels]:
    """Each set of labels under a folder. What is wrong with the files that cannot be read goes into `damage`."""
    if (root / "samples.json").is_file() and (root / "metadata.json").is_file():
        return [Labels(FIFTYONE, root)]
    sets_of_labels = []
    for path in _files_to_try(root):
        try:
            label_format = KITTI if _is_kitti(path, root) else of_file(path)
        except FairnessError as error:
            damage.append(error)
            continue
        if label_format in (VOC, KITTI, MOT):  # these have a file for each image or video
            sets_of_labels.append(Labels(label_format, root))
        elif label_format is not None:
            sets_of_labels.append(Labels(label_format, path))
    # Beside a YAML file, a list of class names only repeats what that says.
    if any(labels.path.suffix.lower() in YAML_SUFFIXES for labels in sets_of_labels):
        sets_of_labels = [labels for labels in sets_of_labels if labels.path.name not in YOLO_NAME_FILES]
    return list(dict.fromkeys(sets_of_labels))


def _files_to_try(root: Path) -> Iterator[Path]:
    """The files that may be labels, but only the first few where a folder has many of one suffix."""
    counts: dict[tuple[Path, str], int] = {}
    for name in photos.walk(root):
        if name.lower().endswith(images.SUFFIXES):
            continue
        path = Path(name)
        kind = (path.parent, path.suffix)
        counts[kind] = counts.get(kind, 0) + 1
        is_near = len(path.parts) - len(root.parts) <= _DEEPEST_FOLDER or path.name == "gt.txt"
        if is_near and (counts[kind] <= _FILES_TRIED_IN_A_FOLDER or path.name in YOLO_NAME_FILES):
            yield path


def _is_kitti(path: Path, root: Path) -> bool:
    if path.suffix != ".txt" or path.parent != root / "labels":
        return False
    first_line = files.read_text(path).partition("\n")[0]
    return _KITTI_LINE.fullmatch(first_line) is not None


def _has_a_folder_for_each_class(root: Path) -> bool:
    paths = [Path(name) for name in photos.walk(root)]
    only_photos_in_folders = all(
        path.parent.parent == root and path.suffix.lower() in images.SUFFIXES for path in paths
    )
    classes = {path.parent.name.lower() for path in paths}
    return only_photos_in_folders and len(classes) > 1 and classes.isdisjoint(_NO_CLASSES)


def _unrecognised(problem: str) -> FairnessError:
    return FairnessError(
        f"{problem}. Give YOLO's data.yaml, a folder of Pascal VOC files, CVAT's XML, the JSON of BDD100K, COCO or "
        "Label Studio (not JSON-MIN), MOTChallenge's folders, or a table. "
        "For another of FiftyOne's dataset types, pass its name as format=."
    )
