"""From people's ids to a view of exactly those people, and back."""

import fiftyone as fo
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.core import fields
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private, schema
from fiftyone_fairness.store.id_sets import among, of_this_patch
from fiftyone_fairness.store.private import Samples
from fiftyone_fairness.store.selecting import every_slice, hides_fields, ungrouped

Ids = NDArray[np.str_]
# A view travels as one MongoDB command of at most 16 MB, which holds this many ids even if they share no digit.
MOST_IDS = 420_000
_FEW_SAMPLES = 5_000
_TO_IMAGES = {"video": "Save the frames as images, in a dataset of their own."}


def of_people(
    dataset: fo.Dataset, gt_field: str, ids: Ids, sample_ids: Ids, predictions: dict[str, Ids | None], *, patches: bool
) -> fo.DatasetView:
    """The images or patches of these people, and of nobody else.

    Args:
        predictions: fields to draw. With an id per person ("" for none), only those predictions are drawn.
    """
    if len(ids) > MOST_IDS:
        raise FairnessError(f"A view holds at most {MOST_IDS:,} people, and these are {len(ids):,}. Narrow the group.")
    kind = schema.kind_of(dataset, gt_field) or schema.describe(dataset).require_kind(gt_field, "ground-truth")
    image_of, distinct_images = pd.factorize(sample_ids.astype(object))
    images = sorted(distinct_images)
    view = every_slice(dataset)
    if kind not in fields.OBJECTS:
        return view.select(images)
    # Selecting the samples first is quicker while they are few.
    if len(images) <= _FEW_SAMPLES:
        view = view.select(images)
    view = view.filter_labels(gt_field, among(ids.tolist()))

    drawn = {field: nearest for field, nearest in predictions.items() if dataset.has_field(field)}
    # Each field's ids stand in the command up to three times.
    ids_fit = len(ids) * (1 + 3 * len(drawn)) <= MOST_IDS
    narrowed = {field: nearest for field, nearest in drawn.items() if nearest is not None and ids_fit}
    for field, nearest in narrowed.items():
        view = view.filter_labels(field, among(nearest[nearest != ""].tolist()), only_matches=False)
    if not patches or kind == fields.KEYPOINTS:
        return view

    view = view.to_patches(gt_field, other_fields=list(drawn) or None)
    # Only people who share an image with another of these can still have someone else's prediction on their patch.
    sharing = np.bincount(image_of)[image_of] > 1
    if sharing.any():
        for field, nearest in narrowed.items():
            is_theirs = of_this_patch(ids[sharing].tolist(), nearest[sharing].tolist(), image_of[sharing].tolist())
            view = view.filter_labels(field, is_theirs, only_matches=False)
    return view


def of_images(dataset: fo.Dataset, sample_ids: Ids, labels: dict[str, Ids]) -> fo.DatasetView:
    """These images in this order, with only the named labels of each field."""
    size = len(sample_ids) + sum(map(len, labels.values()))
    if size > MOST_IDS:
        raise FairnessError(
            f"A view holds at most {MOST_IDS:,} images and labels, and these are {size:,}. Narrow the group."
        )
    distinct = list(dict.fromkeys(sample_ids.tolist()))
    view = every_slice(dataset).select(distinct, ordered=len(distinct) <= _FEW_SAMPLES)
    for field, label_ids in labels.items():
        if dataset.has_field(field):
            view = view.filter_labels(field, among(label_ids.tolist()), only_matches=False)
    return view


def saved_names(dataset: fo.Dataset) -> list[str]:
    private.refresh_saved_views(dataset)
    return dataset.list_saved_views()


def people_in(view: Samples, gt_field: str) -> tuple[list[str], list[str]]:
    """The ids of the people in any view of the dataset, and of its samples."""
    view = ungrouped(view)
    if private.patches_field(view) == gt_field:
        return view.values(["id", "sample_id"])
    view = every_slice(as_source(view, gt_field))
    sample_ids = view.values("id")
    if not view.has_field(gt_field):
        view = every_slice(private.root(view)).select(sample_ids)
    if schema.kind_of(view, gt_field) in fields.OF_SAMPLES:
        return sample_ids, sample_ids
    label_ids = view.values(f"{schema.label_path(view, gt_field)}.id", unwind=True)
    return [label_id for label_id in label_ids if label_id is not None], sample_ids


def as_source(samples: Samples, gt_field: str | None) -> Samples:
    """A view whose rows are the dataset's own samples. Patches of people become their images, showing only them."""
    schema.check_samples(samples)
    samples = ungrouped(samples)
    if not private.is_generated(samples):
        return samples
    if not samples.has_field("sample_id"):
        raise FairnessError(
            "This kind of view is not supported. Use the dataset, a view of its samples, or its patches."
        )
    images = every_slice(_before_patches(samples))
    if gt_field is not None and private.patches_field(samples) == gt_field:
        return images.filter_labels(gt_field, among(samples.values("id")))
    return images.select(list(dict.fromkeys(samples.values("sample_id"))))


def require_images(samples: Samples, who: str, advice: str = "") -> None:
    """Refuse other media by name. `who` starts a sentence, such as "apply_clip"."""
    if samples.media_type not in ("image", None):
        raise FairnessError(
            f"{who} takes images, and these samples are of the type {samples.media_type}, which it does not support. "
            f"{advice or _TO_IMAGES.get(samples.media_type, '')}".strip()
        )


def slices_beside(samples: Samples) -> Samples | None:
    """Every sample of the slices that a view shows, if it shows only some of a grouped dataset's."""
    dataset = private.root(samples)
    if dataset.group_field is None:
        return None
    names = samples.distinct(f"{dataset.group_field}.name")
    return dataset.select_group_slices(names) if 0 < len(names) < len(dataset.group_slices) else None


def means_frames(samples: Samples, field: object) -> bool:
    """Whether a field that is to be written to these samples belongs to the frames of videos."""
    schema.check_samples(samples)
    dataset = private.root(samples)
    if not private.has_frames(dataset):
        return False
    if private.shows_frames(samples) or (isinstance(field, str) and field.startswith(fields.FRAMES)):
        return True
    return every_slice(ungrouped(samples)).media_type == "video"


def images_for(who: str, samples: Samples, gt_field: str | None) -> Samples:
    """The images that a view stands for, of every slice that it has."""
    images = every_slice(as_source(samples, gt_field))
    require_images(images, who)
    return images


def _before_patches(samples: Samples) -> Samples:
    """The view that the patches were cut from, so that its filters and mappings still hold. Else the dataset."""
    dataset = private.root(samples)
    stages = private.stages(samples)
    for position, stage in enumerate(stages):
        if isinstance(stage, fo.ToPatches):
            # Patches need no field but their own, so the view may have hidden the predictions and the attributes.
            kept = [step for step in stages[:position] if not hides_fields(step)]
            source = ungrouped(private.with_stages(dataset, kept))
            return dataset if private.is_generated(source) else source
    return dataset
