"""Importing a dataset from the format that a labelling tool or a public benchmark has."""

from collections.abc import Callable
from pathlib import Path

import fiftyone as fo

from fiftyone_fairness.api.datasets import loading
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, no_such
from fiftyone_fairness.loaders import bdd, drafts, files, formats, label_studio, mot_labels
from fiftyone_fairness.loaders.drafts import Drafts, Request
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.store import datasets, video_datasets
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.importers import any_type, cvat, voc, yolo

READERS: dict[str, Callable[[Request], Drafts]] = {
    formats.YOLO: yolo.read,
    formats.VOC: voc.read,
    formats.CVAT: cvat.read,
    formats.BDD: bdd.read,
    formats.LABEL_STUDIO: label_studio.read,
}
_LOADERS: dict[str, Callable[..., fo.Dataset]] = {formats.COCO: loading.load_coco, formats.TABLE: loading.load_table}
# FiftyOne's names for the formats that are checked here, which its importers alone would sometimes misread.
_OTHER_NAMES = {
    "YOLOv4Dataset": formats.YOLO,
    "YOLOv5Dataset": formats.YOLO,
    "VOCDetectionDataset": formats.VOC,
    "CVATImageDataset": formats.CVAT,
    "BDDDataset": formats.BDD,
    "COCODetectionDataset": formats.COCO,
}


@reporting_lost_connection
def import_dataset(
    path: PathLike,
    *,
    name: str | None = None,
    format: str | type | None = None,
    images: PathLike | None = None,
    split: str | None = None,
    overwrite: bool = False,
    progress: Progress = True,
) -> fo.Dataset:
    """Load YOLO, Pascal VOC, CVAT, BDD100K, Label Studio or other labels into a persistent dataset.

    The objects go into `ground_truth` with their attributes, and an image's attributes become sample fields.
    MOTChallenge's sequences become videos if each has a video file, and else images that have a `frame_number`.

    Args:
        path: the label file, such as `data.yaml`, or the dataset's folder.
        name: the dataset's name, by default that of the folder and of the file.
        format: "yolo", "voc", "cvat", "bdd", "label_studio", "coco", "table", "mot", or any of FiftyOne's dataset
            types, such as "KITTIDetectionDataset". By default it is recognised from the files.
        images: the folder of the photos or videos, if they are not with the labels.
        split: load only this part, such as "val", of YOLO, VOC or CVAT labels that have several.
        overwrite: replace a dataset of that name, once the new one is whole.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        The new dataset.

    Example:
        >>> street = fof.import_dataset("labels.json", name="imported-street")
        >>> len(street), street.distinct("ground_truth.detections.hair")
        (4, ['curly', 'wavy'])
    """
    given = files.existing(path)
    folder = None if images is None else files.existing(images)
    name = name or loading.default_name(given)
    datasets.check_name(name, overwrite)
    labels = _find_labels(given, format)

    if labels.format in READERS:
        request = Request(labels.path, folder, progress, split)
        read = READERS[labels.format]
        return loading.create(name, overwrite, progress, lambda: drafts.finish(read(request), split, progress))
    if split is not None:
        raise FairnessError(f"{given.name} is in a format that has no splits. Give the path of the split itself.")
    if labels.format == formats.MOT:
        return _load_mot(labels.path, folder, name, overwrite, progress)
    if labels.format in _LOADERS:
        return _load_with_its_loader(labels, folder, name, overwrite, progress)
    return datasets.build(
        name, lambda dataset: any_type.fill(dataset, labels.format, labels.path, folder), overwrite=overwrite
    )


def format_titles() -> dict[str, str]:
    """The name and the title of every format that can be stated, the commonest first."""
    return formats.TITLES | {name: name for name in any_type.type_names() if name not in _OTHER_NAMES}


def _find_labels(path: Path, stated: str | type | None) -> formats.Labels:
    """The labels at or under a path, in the stated format if there is one."""
    if stated is None:
        return formats.find(path)
    asked = stated.__name__ if isinstance(stated, type) else stated
    spellings = {name: name for name in format_titles()} | _OTHER_NAMES
    spellings |= {title: name for name, title in formats.TITLES.items()}
    for spelling, label_format in spellings.items():
        if fold_name(spelling) == fold_name(asked):
            return formats.find(path, label_format)
    raise no_such("format", asked, format_titles())


def _load_mot(path: Path, folder: Path | None, name: str, overwrite: bool, progress: Progress) -> fo.Dataset:
    with no_garbage_collection():
        content = mot_labels.read(path, folder, progress)
        if isinstance(content, list):
            return datasets.build(
                name, lambda dataset: video_datasets.fill(dataset, content, progress), overwrite=overwrite
            )
        return datasets.create(name, content, overwrite=overwrite, progress=progress)


def _load_with_its_loader(
    labels: formats.Labels, folder: Path | None, name: str, overwrite: bool, progress: Progress
) -> fo.Dataset:
    load = _LOADERS[labels.format]
    folder = folder or formats.photo_folder(labels.path)
    try:
        return load(folder, labels.path, name=name, overwrite=overwrite, progress=progress)
    except FairnessError as error:
        # The message may name an option that only the loader has.
        raise FairnessError(f"{error} For more options, read this file with {load.__name__}.") from error
