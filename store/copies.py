"""Views of frames and of clips. FiftyOne keeps each as a copy, which misses later changes to the dataset."""

from typing import Any

import fiftyone as fo

from fiftyone_fairness.errors import FairnessError, warn
from fiftyone_fairness.store import private, selecting
from fiftyone_fairness.store.private import Samples

# These pick by what a new copy does not share with the old one: its ids, its random numbers or its tags.
_BOUND_TO_A_COPY = (fo.Take, fo.Shuffle, fo.Select, fo.Exclude, fo.MatchTags)
_MAKE_AGAIN = "Make the view again from the dataset, and evaluate that."


def up_to_date(samples: Samples) -> Samples:
    """The view itself if it holds what its stages would pick today. Otherwise, a new one that does."""
    stages = private.stages(samples)
    first = next((position for position, stage in enumerate(stages) if _can_go_stale(stage)), None)
    if first is None:
        return samples
    bound = (position for position in range(first, len(stages)) if isinstance(stages[position], _BOUND_TO_A_COPY))
    end = next(bound, len(stages))
    dataset = private.root(samples)
    old = samples if end == len(stages) else private.with_stages(dataset, stages[:end])
    try:
        new, new_copies = private.with_new_copies(private.with_stages(dataset, stages[:first]), stages[first:end])
    except ValueError as error:
        raise FairnessError(f"This view no longer fits the dataset ({error}). {_MAKE_AGAIN}") from error

    is_current = _members(old) == _members(new)
    if not is_current and end == len(stages):
        warn("This view is a copy of frames or clips from before the dataset changed, so it was made again.")
        return new
    for copy in new_copies:
        copy.delete()
    if not is_current:
        raise FairnessError(
            f"One step of this view ({type(stages[end]).__name__}) picks from a copy of frames or clips, and the "
            f"dataset has changed since that was made. {_MAKE_AGAIN}"
        )
    return samples


def _can_go_stale(stage: Any) -> bool:
    """Clips that were listed by hand stay as they are. Their list is matched to the videos by position alone."""
    if isinstance(stage, fo.ToClips):
        return not isinstance(stage.field_or_expr, list | tuple)
    return isinstance(stage, fo.ToFrames)


def _members(view: Samples) -> set[str]:
    """Each frame, clip or patch, by what it is a copy of. Only a patch is sure to keep its id."""
    is_of_patches = private.patches_field(view) is not None
    wanted = {"_id": is_of_patches, "_sample_id": True, "frame_number": True, "support": True}
    documents = private.documents(selecting.ungrouped(view), [{"$project": wanted}])
    return {repr([document.get(name) for name in wanted]) for document in documents}
