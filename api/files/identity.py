"""Who is who in label files, so that the audits of two releases pair the same people.

Labelling tools number annotations anew at each export, so those numbers would pair strangers. A person is known by
their image's file name and their box instead, as in "park.jpg#70,20,40,60".
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.core.boxes import Floats
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.dataset_scenes import masks_of
from fiftyone_fairness.evaluators.shared import labels
from fiftyone_fairness.evaluators.shared.rows import CROWD_FLAGS
from fiftyone_fairness.loaders.labelled_columns import LabelledColumns

# What stands in for the width and the height of an image whose size is not known.
_NOMINAL_SIZE = 10_000
_BOX_DECIMALS = 6


def image_ids(paths: Sequence[str], folder: Path | None) -> list[str]:
    """Each file's name. One that several share keeps its folders, below the `folder` of the photos."""
    names = [path.replace("\\", "/").rpartition("/")[2] for path in paths]
    if len(set(names)) == len(names):
        return names
    uses = Counter(names)
    root = "" if folder is None else f"{folder.as_posix()}/"
    whole_names = [path.replace("\\", "/").removeprefix(root) for path in paths]
    return [name if uses[name] == 1 else whole for name, whole in zip(names, whole_names, strict=True)]


def label_ids(truth: LabelledColumns, of_images: Sequence[str]) -> list[str]:
    names = list(map(of_images.__getitem__, truth.images.tolist()))
    if not truth.has_boxes:
        return names
    sizes = np.nan_to_num(truth.sizes, nan=_NOMINAL_SIZE)[truth.images]
    # The first rounding undoes the error of a fraction, so that half a pixel always goes the same way.
    pixels = np.round(truth.boxes * np.tile(sizes, 2), _BOX_DECIMALS).round().astype(int)
    ids = list(map("%s#%d,%d,%d,%d".__mod__, zip(names, *pixels.T.tolist(), strict=True)))
    return ids if len(set(ids)) == len(ids) else _told_apart(ids, truth.classes, truth.boxes)


def _told_apart(ids: list[str], classes: Sequence[object], boxes: Floats) -> list[str]:
    """Number the labels that share a box, in an order that does not depend on the file's."""
    uses = Counter(ids)
    sharing = [row for row, label_id in enumerate(ids) if uses[label_id] > 1]
    seen: Counter[str] = Counter()
    distinct = list(ids)
    for row in sorted(sharing, key=lambda row: (str(classes[row]), boxes[row].tolist())):
        seen[ids[row]] += 1
        distinct[row] = f"{ids[row]}#{seen[ids[row]]}"
    return distinct


def truth_digest(scenes: Scenes) -> str:
    """A digest of the images and of the labels that are audited, in whatever order. Attributes are no part of it."""
    truth = scenes.truth
    shown = np.flatnonzero(~truth.hidden)
    rows = shown[np.argsort(truth.ids[shown], kind="stable")]
    digest = hashlib.sha256(_as_bytes(np.sort(scenes.ids, kind="stable")) + _as_bytes(truth.ids[rows]))
    digest.update(repr(truth.labels[rows].tolist()).encode("utf-8", "replace"))
    # Adding zero turns -0.0 into 0.0, whose bytes differ.
    digest.update(np.nan_to_num(np.round(truth.boxes[rows], _BOX_DECIMALS) + 0.0).astype("<f8").tobytes())
    digest.update(labels.flagged(truth, [*CROWD_FLAGS, "ignore"])[rows].tobytes())
    if truth.masks or truth.shapes or "keypoints" in truth.fields:
        poses = truth.field_or_none("keypoints")
        for row in rows.tolist():
            digest.update(repr((poses[row], truth.shapes.get(row))).encode())
            if row in truth.masks:
                digest.update(truth.masks[row][0].crop)
    whole_masks = masks_of(scenes)
    if whole_masks is not None:
        digest.update(whole_masks.true_digest().encode())
    return digest.hexdigest()


def _as_bytes(texts: NDArray[np.str_]) -> bytes:
    return "\n".join(texts.tolist()).encode("utf-8", "replace")
