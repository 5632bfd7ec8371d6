"""The demo: synthetic people through the real loader and evaluator."""

import shutil
from pathlib import Path

import fiftyone as fo

from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets.evaluation import evaluate
from fiftyone_fairness.api.datasets.importing import import_predictions
from fiftyone_fairness.api.datasets.loading import load_facet
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders.facet import SYNTHETIC_MARKER
from fiftyone_fairness.store import app, datasets
from fiftyone_fairness.synthetic import writer

NAME = "fairness-demo-synthetic"
IMAGES = 1200
_DETECTOR_THRESHOLD = 0.25


def demo(folder: str | Path | None = None, *, name: str = NAME, images: int = IMAGES) -> tuple[fo.Dataset, Audit]:
    """Write a synthetic set in FACET's layout, and audit two simulated detectors and a simulated classifier on it.

    Args:
        folder: where to write the files. By default, a folder of the dataset's name in FiftyOne's dataset folder.
        name: the dataset's name. An earlier demo of that name is replaced, and any other dataset is left alone.
        images: how many pictures to draw. They hold 2.2 people on average.

    Returns:
        The dataset, and the audit of the first detector. The other two audits are stored with the dataset.

    Example:
        >>> from fiftyone_fairness.api.datasets.demo import demo
        >>> people, detector_audit = demo("synthetic", name="small-demo", images=10)
        >>> len(people), detector_audit.recall().n
        (10, 22)
    """
    if images < 1:
        raise FairnessError(f"The demo needs at least one image, not {images}.")
    if name in datasets.names() and not datasets.info(datasets.load(name)).get("synthetic"):
        raise FairnessError(f"The dataset {name!r} exists and is not the demo's. Choose another name.")
    home = Path(folder or Path(fo.config.default_dataset_dir) / name).expanduser()
    _clear_earlier_demo(home)
    prediction_files = writer.write_demo(home, images)

    dataset = load_facet(home, name=name, overwrite=True)
    app.show_boxes_only(dataset)
    for field, path in prediction_files.items():
        import_predictions(dataset, path, label_field=field, model=f"simulated {field.replace('_', ' ')} (synthetic)")
    # The first detector is audited last, so that its audit is the newest and the one that the App opens on.
    evaluate(dataset, "classifier")
    evaluate(dataset, "retrained_detector", min_confidence=_DETECTOR_THRESHOLD)
    return dataset, evaluate(dataset, "detector", min_confidence=_DETECTOR_THRESHOLD)


def _clear_earlier_demo(home: Path) -> None:
    """Remove what an earlier demo wrote. A folder that holds anything else is refused."""
    is_empty = not home.exists() or (home.is_dir() and not any(home.iterdir()))
    if not is_empty and not (home / SYNTHETIC_MARKER).exists():
        raise FairnessError(f"{home} holds other files than the demo's. Choose an empty folder.")
    for subfolder in writer.FOLDERS:
        shutil.rmtree(home / subfolder, ignore_errors=True)
