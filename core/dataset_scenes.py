"""What a dataset can know of its scenes beyond their labels: when and with which others each was shot, and masks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.whole_masks import MaskSource

CAMERA = "camera"
"""The attribute that holds a grouped dataset's slice."""
FRAME_NUMBER = "frame_number"
"""The field that holds a frame's place in its video, from 1."""
FRAME_RATE = "frame_rate"
"""What a task names among the things that it reads, if its scores depend on how fast each video runs."""


@dataclass
class DatasetScenes(Scenes):
    """`takes` holds each frame's video.

    Attributes:
        groups: in a grouped dataset, the id of each image's group. A rig's cameras see the same people.
        frame_rates: for frames, that of each one's video; NaN where it is not known.
        masks: the masks of whole images, where the predictions are such.
    """

    groups: list[str | None] | None = None
    frame_rates: NDArray[np.float64] | None = None
    masks: MaskSource | None = None


def groups_of(scenes: Scenes) -> list[str | None] | None:
    return scenes.groups if isinstance(scenes, DatasetScenes) else None


def frame_rates_of(scenes: Scenes) -> NDArray[np.float64] | None:
    return scenes.frame_rates if isinstance(scenes, DatasetScenes) else None


def masks_of(scenes: Scenes) -> MaskSource | None:
    return scenes.masks if isinstance(scenes, DatasetScenes) else None
