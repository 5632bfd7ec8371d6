"""The settings inside torchvision's detectors, which are changed for the length of a batch and then put back."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from fiftyone_fairness.core.records import MIN_STORED_CONFIDENCE


def input_size(network: Any, asked: int | None) -> int | None:
    """The shorter side to which the detector will scale each photo, or None if that cannot be chosen."""
    resizers = _resizers(network)
    if not resizers:
        return None
    return asked or resizers[0].min_size[-1]


@contextlib.contextmanager
def adjusted(network: Any, image_size: int | None) -> Iterator[None]:
    """Keep the boxes that the detector would drop, usually those under 0.05, and scale photos to `image_size`.

    The surer boxes stay as they are. Any other kind of network is left alone.
    """
    with contextlib.ExitStack() as changes:
        for part in _parts_that_cut(network):
            changes.enter_context(_changed(part, "score_thresh", min(part.score_thresh, MIN_STORED_CONFIDENCE)))
        if image_size is not None:
            for resizer in _resizers(network):
                longer_side = round(resizer.max_size * image_size / resizer.min_size[-1])
                changes.enter_context(_changed(resizer, "max_size", longer_side))
                changes.enter_context(_changed(resizer, "min_size", (image_size,)))
        yield


def _parts(network: Any) -> list[Any]:
    # Nothing can be torchvision's unless that is imported.
    if "torchvision" not in sys.modules or not isinstance(network, sys.modules["torch"].nn.Module):
        return []
    return list(network.modules())


def _parts_that_cut(network: Any) -> list[Any]:
    """The last stages. A cut in the region proposals is part of the model: without it, the surer boxes would change."""
    parts = _parts(network)
    if not parts:
        return []
    from torchvision.models import detection

    kinds = (detection.roi_heads.RoIHeads, detection.RetinaNet, detection.FCOS, detection.ssd.SSD)
    return [part for part in parts if isinstance(part, kinds)]


def _resizers(network: Any) -> list[Any]:
    """The steps that scale photos. SSD's has a fixed size, to which its anchors belong."""
    parts = _parts(network)
    if not parts:
        return []
    from torchvision.models.detection.transform import GeneralizedRCNNTransform

    return [part for part in parts if isinstance(part, GeneralizedRCNNTransform) and part.fixed_size is None]


@contextlib.contextmanager
def _changed(part: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(part, name)
    setattr(part, name, value)
    try:
        yield
    finally:
        setattr(part, name, before)
