"""Listening to Ultralytics' validations: each batch as plain arrays, and further figures among its metrics."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from ultralytics.data.utils import img2label_paths
from ultralytics.utils import RANK, metrics

from fiftyone_fairness.core.boxes import Floats
from fiftyone_fairness.errors import FairnessError


class ValidatedImage(NamedTuple):
    """Boxes are corners in the pixels of the photo, and `size` is its height and width."""

    path: Path
    label_path: Path
    size: tuple[int, int]
    true_boxes: Floats
    true_classes: Floats
    boxes: Floats
    classes: Floats
    confidences: Floats


class Listener(Protocol):
    def start(self, class_names: Mapping[int, str], paths: Sequence[Path]) -> None:
        """A validation of these images begins."""

    def add(self, images: Sequence[ValidatedImage]) -> None: ...

    def share(self) -> Any:
        """What this process has seen, to be pickled."""

    def finish(self, of_other_processes: Sequence[Any]) -> dict[str, float]:
        """The figures to add to the metrics."""

    def names_to_log(self, figures: Mapping[str, float]) -> list[str]:
        """From the first epoch's figures, the names of all that a later epoch may have."""


class _WithFigures:
    """`results_dict` is what the trainer logs, and what `val()` gives."""

    fairness: Mapping[str, float] = {}

    @property
    def results_dict(self) -> dict[str, float]:
        return {**super().results_dict, **self.fairness}  # type: ignore[misc]


class DetMetrics(_WithFigures, metrics.DetMetrics):
    pass


class SegmentMetrics(_WithFigures, metrics.SegmentMetrics):
    pass


class PoseMetrics(_WithFigures, metrics.PoseMetrics):
    pass


_METRICS = {"detect": DetMetrics, "segment": SegmentMetrics, "pose": PoseMetrics}


def listen(model: Any, listener: Listener) -> None:
    if not hasattr(model, "add_callback"):
        raise FairnessError("The model is not one of Ultralytics'. Pass YOLO(...), or use Meter in your own loop.")
    if model.task not in _METRICS:
        raise FairnessError(f"This is a {model.task} model. Use a detection, -seg or -pose model, or else Meter.")
    # A notebook's cell may be run again, and then its listener takes the place of the earlier one.
    callbacks = model.callbacks["on_val_start"]
    callbacks[:] = [callback for callback in callbacks if getattr(callback, "func", None) is not _on_start]
    model.add_callback("on_val_start", partial(_on_start, listener))


def _on_start(listener: Listener, validator: Any) -> None:
    # Labels and predictions share one numbering, for which the dataset's names hold.
    listener.start(validator.data["names"], [Path(path) for path in validator.dataloader.dataset.im_files])
    if not isinstance(validator.metrics, _WithFigures):
        validator.metrics = _METRICS[validator.args.task]()
        # Callbacks are not given the batch, and come too late for the metrics. So two of its steps are wrapped.
        validator.update_metrics = partial(_update, listener, validator.update_metrics)
        validator.gather_stats = partial(_gather, listener, validator, validator.gather_stats)


def _update(listener: Listener, update_metrics: Any, predictions: Sequence[Any], batch: Mapping[str, Any]) -> None:
    # This comes first, as it merges the predicted classes for single_cls.
    update_metrics(predictions, batch)
    owners, true_classes = _array(batch["batch_idx"]), _array(batch["cls"]).ravel()
    height, width = batch["img"].shape[2:]
    centres, extents = np.hsplit(_array(batch["bboxes"]).reshape(-1, 4) * (width, height, width, height), 2)
    true_boxes = np.hstack((centres - extents / 2, centres + extents / 2))
    label_paths = img2label_paths(batch["im_file"])
    images = []
    for image, prediction in enumerate(predictions):
        size = tuple(batch["ori_shape"][image])
        in_photo = partial(_in_photo, size=size, ratio_pad=batch["ratio_pad"][image])
        images.append(
            ValidatedImage(
                path=Path(batch["im_file"][image]),
                label_path=Path(label_paths[image]),
                size=size,
                true_boxes=in_photo(true_boxes[owners == image]),
                true_classes=true_classes[owners == image],
                boxes=in_photo(_array(prediction["bboxes"])),
                classes=_array(prediction["cls"]),
                confidences=_array(prediction["conf"]),
            )
        )
    listener.add(images)


def _gather(listener: Listener, validator: Any, gather_stats: Any) -> None:
    gather_stats()
    shares: list[Any] = []
    if RANK >= 0:
        shares = [None] * torch.distributed.get_world_size()
        torch.distributed.gather_object(listener.share(), shares if RANK == 0 else None, dst=0)
    if RANK > 0:
        return
    figures = listener.finish(shares[1:])
    # The trainer writes the header of results.csv once, so a row must have exactly the columns of the first.
    if not validator.training:
        validator.metrics.fairness = figures
    elif validator.args.val:
        names = list(validator.metrics.fairness) or listener.names_to_log(figures)
        validator.metrics.fairness = {name: figures.get(name, np.nan) for name in names}


def _array(tensor: Any) -> Floats:
    return tensor.detach().cpu().double().numpy()


def _in_photo(corners: Floats, size: tuple[int, int], ratio_pad: Any) -> Floats:
    """Undo the resizing and the padding, and cut the boxes at the frame, as Ultralytics does when it predicts."""
    (gain_y, gain_x), padding = ratio_pad
    height, width = size
    unpadded = (corners - np.tile(padding, 2)) / (gain_x, gain_y, gain_x, gain_y)
    return np.clip(unpadded, 0, (width, height, width, height))
