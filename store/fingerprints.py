"""Signs by which a stored audit can tell that its inputs have changed."""

import hashlib
from collections.abc import Collection
from typing import Any

import numpy as np

from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.dataset_scenes import FRAME_RATE, frame_rates_of, masks_of
from fiftyone_fairness.core.fields import WHOLE_MASKS
from fiftyone_fairness.store import mask_reader, origins, private, schema
from fiftyone_fairness.store.private import Samples


def of_scenes(scenes: Scenes, attributes: Collection[str]) -> str:
    """A digest of the labels, the predictions and these attributes."""
    digest = hashlib.sha256(scenes.ids.tobytes() + scenes.ran.tobytes())
    for labels in (scenes.truth, scenes.predictions):
        for array in (labels.ids, labels.images.astype("<i8"), labels.boxes, labels.confidences, labels.hidden):
            digest.update(np.ascontiguousarray(array).data)
        digest.update(repr(labels.labels.tolist()).encode())
        for mask, _ in labels.masks.values():
            digest.update(mask.crop)
        digest.update(repr(labels.shapes).encode() if labels.shapes else b"")
    for fields in (scenes.fields, scenes.truth.fields, scenes.predictions.fields):
        for name in sorted(name for name in fields if name in attributes):
            digest.update(repr((name, fields[name])).encode())
    rates = frame_rates_of(scenes)
    if rates is not None and FRAME_RATE in attributes:
        digest.update(np.nan_to_num(rates).astype("<f8").tobytes())
    whole_masks = masks_of(scenes)
    if whole_masks is not None:
        digest.update(whole_masks.digest().encode())
    return digest.hexdigest()


def of_fields(samples: Samples, paths: Collection[str], gt_field: str | None = None) -> str:
    """A digest of whatever these fields hold, on the samples or the frames that hold the ground truth."""
    digest = hashlib.sha256()
    for document in origins.of_truth(samples, gt_field).read(["filepath", *paths]):
        digest.update(repr(sorted(document.items())).encode())
    return digest.hexdigest()


def stamp(samples: Samples, fields: Collection[str]) -> str:
    """A quick sign of change: while it stays the same, no sample or frame was written, added or deleted."""
    dataset = private.root(samples)
    signs = [_size_and_last_change(private.sample_collection(dataset))]
    if private.has_frames(dataset):
        signs.append(_size_and_last_change(private.frame_collection(dataset)))
    # The names of a mask's classes decide its scores, and belong to no sample.
    if dataset.mask_targets or dataset.default_mask_targets:
        names = ascii((dataset.mask_targets, dataset.default_mask_targets))
        signs.append(hashlib.sha256(names.encode()).hexdigest()[:16])
    if any(schema.kind_of(dataset, field) in WHOLE_MASKS for field in fields):
        signs += filter(None, [mask_reader.stamp_of_files(dataset)])
    return f"{' '.join(signs)} {[dataset.has_field(field) for field in fields]}"


def _size_and_last_change(collection: Any) -> str:
    """The collection itself is asked, as a grouped dataset would answer for one slice."""
    latest = collection.find_one({}, {"last_modified_at": True}, sort=[("last_modified_at", -1)]) or {}
    return f"{collection.estimated_document_count()} {latest.get('last_modified_at')}"
