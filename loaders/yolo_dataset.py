"""Where a YOLO dataset keeps its photos and labels, and what its label files must hold."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from fiftyone_fairness.errors import FairnessError, counted, listing, shorten, warn
from fiftyone_fairness.loaders import boxes, coco_parts, files, formats, photos

# A photo that is in several splits is taken to be in the first of these.
_SPLITS = ("val", "test", "train")
_BOX_LENGTH = 4


class LabelledImage(NamedTuple):
    """An image, and its label file. One without a file is a picture of nothing, as in Ultralytics."""

    image: str
    labels: Path | None
    split: str | None


class YoloDataset(NamedTuple):
    """What a `data.yaml`, or a list of class names, stands for.

    Attributes:
        pose: the number of keypoints on each line, and of values for each; None if there are none.
    """

    folder: Path
    images: list[LabelledImage]
    classes: dict[str, str]
    pose: tuple[int, int] | None = None


class Line(NamedTuple):
    """A line of a label file: its place for messages, its class name and the numbers after that."""

    where: str
    label: str
    numbers: tuple[float, ...]


def locate(path: Path, root: Path | None) -> YoloDataset:
    """Find the files.

    Args:
        root: the dataset's folder, if the user stated it.
    """
    if path.is_dir():
        raise FairnessError(f"{path} has no data.yaml and no classes.txt, so its classes have no names. Add one.")
    if path.suffix.lower() in formats.YAML_SUFFIXES:
        dataset = _from_yaml(path, root)
    else:
        folder = root or formats.photo_folder(path)
        names = [line.strip() for line in files.read_text(path).strip().splitlines()]
        dataset = YoloDataset(folder, _with_labels(photos.list_images(folder), None), _classes(names, path.name))
    if not any(image.labels for image in dataset.images):
        raise FairnessError(
            f"No photo of {path.name} has a label file. The labels of images/a.jpg go in labels/a.txt, or beside it."
        )
    _warn_of_labels_without_photos(dataset.images, path.name)
    return dataset


def read_lines(path: Path, dataset: YoloDataset) -> list[Line]:
    """The file's lines, once each is known to be a label of this dataset."""
    lines = []
    for number, text in enumerate(files.read_text(path).splitlines(), start=1):
        words = text.split()
        if not words:
            continue
        where = f"{path.name}, line {number}"
        class_number, *numbers = (coco_parts.number(word, "a value", where) for word in words)
        label = dataset.classes.get(coco_parts.key(class_number))
        if label is None:
            raise FairnessError(
                f"{where}: the class {shorten(words[0])} has no name. The classes are {listing(dataset.classes)}. "
                "Add it to the names, or correct the line."
            )
        _check_shape(numbers, dataset.pose, where)
        lines.append(Line(where, label, tuple(numbers)))
    return lines


def _check_shape(numbers: list[float], pose: tuple[int, int] | None, where: str) -> None:
    count = len(numbers)
    if pose is not None:
        is_whole = count == _BOX_LENGTH + pose[0] * pose[1]
        expected = f"'cx cy w h' and {pose[0]} keypoints of {pose[1]} numbers each, as kpt_shape says"
        coordinates = numbers[:_BOX_LENGTH]
    else:
        is_whole = count >= _BOX_LENGTH and count % 2 == 0
        expected = (
            "'cx cy w h' or a polygon. Poses need kpt_shape in the YAML file, and lines that end in a score are for "
            "import_predictions"
        )
        coordinates = numbers
    if not is_whole:
        raise FairnessError(f"{where} has {counted(count, 'number')} after its class, but must have {expected}.")
    largest = max(coordinates, key=abs)
    if abs(largest) > boxes.LARGEST_FRACTION:
        raise FairnessError(
            f"{where} has the value {largest:g}, but YOLO's coordinates are fractions of the image. Divide pixels by "
            "its width and height or, if these are poses, add kpt_shape to the YAML file."
        )


def _from_yaml(path: Path, stated_root: Path | None) -> YoloDataset:
    settings = _read_yaml(path)
    roots = [stated_root] if stated_root else []
    if isinstance(settings.get("path"), str):
        roots.append(path.parent / settings["path"])
    # "path" often names the place where the dataset was on its author's machine.
    roots.append(path.parent)

    images: dict[str, LabelledImage] = {}
    for split in _SPLITS:
        of_split = _of_split(settings.get(split) or [], split, roots, path.name)
        shared = [image.image for image in of_split if image.image in images]
        if shared:
            warn(
                f"{path.name}: {counted(len(shared), 'photo')} of {split} also belong to {images[shared[0]].split}, "
                "and are loaded once, under that name."
            )
        for image in of_split:
            images.setdefault(image.image, image)
    if not images:
        raise FairnessError(
            f"{path.name} leads to no labelled photos. Its train, val or test must name a folder such as images/val, "
            "whose labels are in labels/val. If the dataset is elsewhere, pass its folder as images=."
        )
    classes = _classes(settings.get("names"), path.name)
    return YoloDataset(path.parent, list(images.values()), classes, _pose(settings.get("kpt_shape"), path.name))


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        # This loader builds nothing but text, lists and dicts, so a class named "no" stays a word.
        settings = yaml.load(files.read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = shorten(" ".join(str(error).split()), 300)
        raise FairnessError(f"{path.name} is not valid YAML ({reason}). Correct it.") from error
    if not isinstance(settings, dict):
        raise FairnessError(f"{path.name} does not describe a YOLO dataset. It needs the keys val and names.")
    return settings


def _classes(names: Any, source: str) -> dict[str, str]:
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not names or not all(isinstance(name, str) for name in names.values()):
        raise FairnessError(f"{source} does not name its classes. List them, as in names: [person, dog].")
    return names


def _pose(shape: Any, source: str) -> tuple[int, int] | None:
    if shape is None:
        return None
    if isinstance(shape, list) and len(shape) == 2 and isinstance(shape[0], str) and shape[1] in ("2", "3"):
        return int(coco_parts.number(shape[0], "the first value of kpt_shape", source)), int(shape[1])
    raise FairnessError(f"{source}: kpt_shape must give the keypoints and their 2 or 3 values, as in [17, 3].")


def _of_split(entries: Any, split: str, roots: list[Path], source: str) -> list[LabelledImage]:
    """The split's photos. It is left out if it is absent, or has no labels, as a test set may not."""
    if not isinstance(entries, list):
        entries = [entries]
    if not all(isinstance(entry, str) for entry in entries):
        raise FairnessError(f"{source}: {split} must be a folder, a .txt list of photos, or a list of those.")
    paths = []
    for entry in entries:
        place = _existing_place(entry, roots)
        if place is None:
            warn(f"{source}: {shorten(entry)} does not exist, so that part of {split} is left out.")
        elif place.is_dir():
            paths += photos.list_images(place)
        else:
            lines = [line.strip() for line in files.read_text(place).splitlines() if line.strip()]
            paths += [str(_existing_place(line, [place.parent, *roots]) or place.parent / line) for line in lines]
    images = _with_labels(list(dict.fromkeys(paths)), split)
    if images and not any(image.labels for image in images):
        warn(f"{source}: no photo of {split} has a label file, so that split is left out.")
        return []
    return images


def _existing_place(entry: str, roots: list[Path]) -> Path | None:
    entry = entry.replace("\\", "/")
    # Roboflow writes ../train/images for a folder that is beside the YAML file. Ultralytics allows for that too.
    for spelling in (entry, entry.removeprefix("../")):
        for root in roots:
            place = os.path.normpath(root / spelling)
            if os.path.exists(place):  # noqa: PTH110 (never raises, whatever the name)
                return Path(place)
    return None


def _with_labels(images: list[str], split: str | None) -> list[LabelledImage]:
    return [LabelledImage(image, _label_file(image), split) for image in images]


def _label_file(image: str) -> Path | None:
    stem = os.path.splitext(image)[0]  # noqa: PTH122
    in_label_folder = f"{os.sep}labels{os.sep}".join(stem.rsplit(f"{os.sep}images{os.sep}", 1))
    for candidate in (f"{in_label_folder}.txt", f"{stem}.txt"):
        if os.path.isfile(candidate):  # noqa: PTH113
            return Path(candidate)
    return None


def _warn_of_labels_without_photos(images: list[LabelledImage], source: str) -> None:
    used = {image.labels for image in images if image.labels is not None}
    beside = {path for folder in {path.parent for path in used} for path in folder.glob("[!.]*.txt")}
    unused = sorted(path.name for path in beside - used if path.name not in formats.YOLO_NAME_FILES)
    if unused:
        warn(f"{source}: left out {counted(len(unused), 'label file')} with no photo in it: {listing(unused)}.")
