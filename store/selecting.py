"""Small steps that views and readers share: slices, dynamic groups and projections."""

from collections.abc import Collection
from typing import Any

import fiftyone as fo

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private
from fiftyone_fairness.store.private import Document, Samples


def every_slice(samples: Samples, media_type: str | None = None) -> Samples:
    """A grouped collection shows one slice at a time. This has those of one kind of media: by default its images."""
    if samples.media_type != "group":
        return samples
    media_types = set(samples.group_media_types.values())
    if media_type is None:
        media_type = "image" if "image" in media_types or "video" not in media_types else "video"
    if media_type not in media_types:
        raise FairnessError(f"These groups have no slice of the type {media_type}, only {', '.join(media_types)}.")
    # The other slices' samples are fetched anew, so whatever the view does to labels must be done after that.
    stages = private.stages(samples)
    of_labels = [stage for stage in stages if isinstance(stage, fo.FilterLabels | fo.MapLabels)]
    groups = private.with_stages(private.root(samples), [stage for stage in stages if stage not in of_labels])
    groups.group_slice = samples.group_slice
    flat = groups.select_group_slices(media_type=media_type)
    return private.with_stages(private.root(samples), [*private.stages(flat), *of_labels])


def ungrouped(samples: Samples) -> Samples:
    """A view from `group_by` shows one sample for each group, and stands for them all."""
    if private.is_dynamic_groups(samples):
        samples = samples.flatten()
    # MongoDB gives groups in another order each time, which would make an audit of them look stale.
    was_grouped = any(isinstance(stage, fo.GroupBy) for stage in private.stages(samples))
    return samples.sort_by("id") if was_grouped else samples


def hides_fields(stage: Any) -> bool:
    return isinstance(stage, fo.SelectFields | fo.ExcludeFields)


def projections(paths: Collection[str], unread: Collection[str] = ()) -> list[Document]:
    """What to fetch, and then what to drop again of that."""
    fetch = {"$project": dict.fromkeys(paths, True)}
    return [fetch, {"$project": dict.fromkeys(unread, False)}] if unread else [fetch]
