"""Any other of FiftyOne's dataset types, read by its importer straight into a dataset."""

import inspect
from pathlib import Path

import fiftyone as fo
from fiftyone.utils.data import build_dataset_importer

from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.errors import FairnessError, counted, listing, shorten, warn
from fiftyone_fairness.store.importers.shared import naming_failures

_ABSTRACT = (
    "Dataset", "GroupDataset", "LabeledImageDataset", "LabeledVideoDataset", "UnlabeledImageDataset",
    "UnlabeledVideoDataset",
)  # fmt: skip


def type_names() -> list[str]:
    """The dataset types that have an importer, such as "KITTIDetectionDataset"."""
    types = inspect.getmembers(fo.types, inspect.isclass)
    return [name for name, kind in types if "get_dataset_importer_cls" in vars(kind) and name not in _ABSTRACT]


def fill(dataset: fo.Dataset, type_name: str, labels: Path, images: Path | None) -> None:
    """Import into an empty dataset, with every attribute declared and the main labels in `ground_truth`."""
    places = {"dataset_dir": str(labels if labels.is_dir() else labels.parent)}
    if not labels.is_dir():
        places["labels_path"] = str(labels)
    if images is not None:
        places["data_path"] = str(images)
    with naming_failures(labels.name, type_name):
        try:
            importer, unused = build_dataset_importer(getattr(fo.types, type_name), warn_unused=False, **places)
            if unused:
                raise FairnessError(f"{type_name} has a fixed layout. Give the path of its folder, and no images=.")
            # An importer of several kinds of label takes a name for each field.
            has_several_kinds = isinstance(getattr(importer, "label_cls", None), dict)
            label_field = {"detections": GROUND_TRUTH} if has_several_kinds else GROUND_TRUTH
            dataset.add_importer(importer, label_field=label_field, dynamic=True, progress=False)
        except ImportError as error:
            raise FairnessError(f"{type_name} needs another package: {shorten(error, 300)}") from error
    _check_media(dataset, labels.name, type_name)


def _check_media(dataset: fo.Dataset, source: str, type_name: str) -> None:
    """Importers make an empty dataset of a folder in another layout, and never look whether a file exists."""
    paths = dataset.values("filepath")
    missing = [path for path in paths if not Path(path).is_file()]
    if len(missing) == len(paths):
        raise FairnessError(f"Read as {type_name}, {source} has no samples whose files exist. Check its layout.")
    if missing:
        warn(f"{source} names {counted(len(missing), 'missing file')}: {listing(missing, 3)}. Their labels are kept.")
