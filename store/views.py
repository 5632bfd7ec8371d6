"""From people's ids to a view of exactly those people, and back."""

from collections.abc import Sequence
from typing import Any

import fiftyone as fo
import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private, schema
from fiftyone_fairness.store.private import Samples

Ids = NDArray[np.str_]
# A view travels as one MongoDB command of at most 16 MB, which holds about 450,000 ids.
MOST_IDS = 420_000
_FEW_SAMPLES = 5_000


def of_people(
    dataset: fo.Dataset, gt_field: str, ids: Ids, sample_ids: Ids, predictions: dict[str, Ids | None], *, patches: bool
) -> fo.DatasetView:
    """The images or patches of these people, and of nobody else.

    Args:
        predictions: fields to draw. With an id per person ("" for none), only those predictions are drawn.
    """
    if len(ids) > MOST_IDS:
        raise FairnessError(f"A view holds at most {MOST_IDS:,} people, and these are {len(ids):,}. Narrow the group.")
    images = np.unique(sample_ids)
    if schema.require_kind(dataset, gt_field, "ground-truth") not in schema.OBJECTS:
        return dataset.select(images.tolist())
    view = dataset.select(images.tolist()) if len(images) <= _FEW_SAMPLES else dataset
    view = view.filter_labels(gt_field, _among(ids.tolist()))

    drawn = {field: own for field, own in predictions.items() if dataset.has_field(field)}
    room = len(ids) * (1 + 3 * len(drawn)) <= MOST_IDS
    chosen = {field: own for field, own in drawn.items() if own is not None and room}
    for field, own in chosen.items():
        view = view.filter_labels(field, _among(np.unique(own[own != ""]).tolist()), only_matches=False)
    if not patches or schema.kind_of(dataset, gt_field) == schema.KEYPOINTS:
        return view

    view = view.to_patches(gt_field, other_fields=list(drawn) or None)
    # Only people who share an image with another of these can still have someone else's prediction on their patch.
    _, at, counts = np.unique(sample_ids, return_inverse=True, return_counts=True)
    sharing = counts[at] > 1
    for field, own in chosen.items() if sharing.any() else ():
        position = {"$indexOfArray": [ids[sharing].tolist(), {"$toString": "$_id"}]}
        theirs = {"$eq": [{"$toString": "$$this._id"}, {"$arrayElemAt": [own[sharing].tolist(), "$$at"]}]}
        keep = {"$let": {"vars": {"at": position}, "in": {"$or": [{"$lt": ["$$at", 0]}, theirs]}}}
        view = view.filter_labels(field, fo.ViewExpression(keep), only_matches=False)
    return view


def of_images(dataset: fo.Dataset, sample_ids: Ids, labels: dict[str, Ids]) -> fo.DatasetView:
    """These images in this order, with only the named labels of each field."""
    size = len(sample_ids) + sum(map(len, labels.values()))
    if size > MOST_IDS:
        raise FairnessError(
            f"A view holds at most {MOST_IDS:,} images and labels, and these are {size:,}. Narrow the group."
        )
    ids = list(dict.fromkeys(sample_ids.tolist()))
    view = dataset.select(ids, ordered=len(ids) <= _FEW_SAMPLES)
    for field, own in labels.items():
        view = view.filter_labels(field, _among(own.tolist()), only_matches=False) if dataset.has_field(field) else view
    return view


def saved_names(dataset: fo.Dataset) -> list[str]:
    private.refresh_saved_views(dataset)
    return dataset.list_saved_views()


def samples_in(view: Samples) -> list[str]:
    return view.values("sample_id" if private.is_generated(view) and view.has_field("sample_id") else "id")


def people_in(view: Samples, gt_field: str) -> list[str]:
    """The ids of the people in any view of the dataset."""
    if private.patches_field(view) == gt_field:
        return view.values("id")
    view = as_source(view, gt_field)
    if not view.has_field(gt_field):
        view = private.root(view).select(view.values("id"))
    if schema.kind_of(view, gt_field) in schema.OF_SAMPLES:
        return view.values("id")
    return [i for i in view.values(f"{schema.label_path(view, gt_field)}.id", unwind=True) if i is not None]


def as_source(samples: Samples, gt_field: str | None) -> Samples:
    """A view whose rows are the dataset's own samples. Patches of people become their images, showing only them."""
    schema.check_samples(samples)
    if not private.is_generated(samples):
        return samples
    if not samples.has_field("sample_id"):
        raise FairnessError(
            "This kind of view is not supported. Use the dataset, a view of its samples, or its patches."
        )
    dataset = private.root(samples)
    if gt_field is not None and private.patches_field(samples) == gt_field:
        return dataset.filter_labels(gt_field, _among(samples.values("id")))
    return dataset.select(list(dict.fromkeys(samples.values("sample_id"))))


def drops_unpredicted(samples: Samples, pred_field: str) -> bool:
    """Whether a filter on the predictions also drops the images where none passes, and so hides misses."""
    filters = [stage for stage in private.stages(samples) if isinstance(stage, fo.FilterLabels)]
    return any(stage.field == pred_field and stage.only_matches for stage in filters)


def _among(ids: Sequence[str]) -> Any:
    # MongoDB hashes a constant array here. `select_labels` would compare every label with every id.
    return fo.ViewExpression({"$gte": [{"$indexOfArray": [list(ids), {"$toString": "$$this._id"}]}, 0]})
