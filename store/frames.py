"""The frames that a view stands for, whether it is of videos, of clips, of frames or of their patches.

A view from `to_frames()` is a copy, which misses whatever has been written since. So it only says which frames are
meant and what is done to their labels. The labels themselves always come from the dataset.
"""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import fiftyone as fo
from bson import ObjectId

from fiftyone_fairness.core import videos
from fiftyone_fairness.core.fields import FRAMES, LISTS, label_path
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import id_sets, private, schema, selecting
from fiftyone_fairness.store.private import Document, Samples

VIDEO_ID = "_sample_id"
FRAME_NUMBER_PATH = f"{FRAMES}frame_number"
_CHANGE_LABELS = (
    fo.FilterLabels,
    fo.FilterField,
    fo.FilterKeypoints,
    fo.MapLabels,
    fo.MapValues,
    fo.SetField,
    fo.SelectLabels,
    fo.ExcludeLabels,
    fo.LimitLabels,
)


@dataclass(frozen=True)
class StoredVideo:
    """A video of a view. Its size and rate are None if neither its metadata nor its file gives them.

    Attributes:
        numbers: the frames that the view holds of it, rising. For a whole video, all that it is known to have.
    """

    id: str
    path: str
    width: int | None
    height: int | None
    numbers: Sequence[int]


def frame_key(video_id: object, number: int) -> str:
    """What a frame is known by when it is written to. One that has no labels has no id yet."""
    return f"{video_id}:{number}"


def split_key(key: str) -> tuple[ObjectId, int]:
    video_id, _, number = key.partition(":")
    return ObjectId(video_id), int(number)


class Frames:
    """A view's frames as documents. Each is its video's document with the frame's `_id`, and the frame in `frames`.

    So a path such as "frames.pred.detections" means in them what it means to FiftyOne.

    Args:
        labelled_in: a frame field. Frames in which the dataset holds nothing there are passed over.

    Attributes:
        n_unlabelled: how many frames the last reading passed over.
    """

    def __init__(self, samples: Samples, labelled_in: str | None = None) -> None:
        if any(isinstance(stage, fo.ToTrajectories) for stage in private.stages(samples)):
            raise FairnessError(
                "A view from to_trajectories() hides the predictions, and everyone but one person in each clip. Use "
                'to_clips(field, trajectories=True), or audit the videos with task="tracks".'
            )
        self.dataset = private.root(samples)
        self.is_view = bool(private.stages(samples))
        self.labelled_in = labelled_in
        self.n_unlabelled = 0
        self._samples = selecting.ungrouped(samples)
        self._videos = selecting.every_slice(_before_frames(self._samples), "video")

    def __len__(self) -> int:
        """At least their number, which is quick to know, for a bar of progress."""
        return private.frame_collection(self.dataset).estimated_document_count()

    def read(self, paths: Collection[str], unread: Collection[str] = ()) -> Iterator[Document]:
        """Each frame once, with these paths of it and of its video, and without the `unread` ones below those."""
        of_videos = self._video_documents([path for path in paths if not path.startswith(FRAMES)])
        of_frames = [path for path in paths if path.startswith(FRAMES)]
        pipeline = [
            *private.frames_pipeline(self._videos),
            *_label_steps(self._samples),
            private.AS_FRAME,
            *selecting.projections([VIDEO_ID, FRAME_NUMBER_PATH, *of_frames], unread),
        ]
        chosen, unlabelled = self._chosen, self._unlabelled()
        clips_may_differ = private.is_generated(self._videos) and private.looks_into_frames(self._videos)
        seen: dict[tuple[ObjectId, int], int | None] = {}
        self.n_unlabelled = 0
        for document in private.aggregate(self._videos, pipeline):
            frame = (document[VIDEO_ID], document["frames"]["frame_number"])
            if chosen is not None and frame not in chosen:
                continue
            content = hash(repr(document["frames"])) if clips_may_differ else None
            # Clips may overlap.
            if frame in seen:
                if seen[frame] != content:
                    raise FairnessError(
                        f"Two clips of this view show frame {frame[1]} of {of_videos[frame[0]]['filepath']} with "
                        "different labels. Filter the labels alike in every clip."
                    )
                continue
            seen[frame] = content
            if document["_id"] in unlabelled:
                self.n_unlabelled += 1
            else:
                yield {**of_videos[document[VIDEO_ID]], **document}

    def stored(self, ids: list[ObjectId], further_stages: list[Document]) -> Iterator[Document]:
        """These frames as the dataset holds them, whatever the view does to them."""
        these = {"$match": {"_id": {"$in": ids}}}
        return private.frame_collection(self.dataset).aggregate([these, private.AS_FRAME, *further_stages])

    def videos(self) -> list[StoredVideo]:
        """The videos, each with the frames that a model is to be given."""
        listed = self._listed_numbers()
        highest = {"$group": {"_id": f"${VIDEO_ID}", "last": {"$max": "$frame_number"}}}
        last_stored = {row["_id"]: row["last"] for row in private.frame_collection(self.dataset).aggregate([highest])}
        stored_videos = []
        for video_id, document in self._video_documents(["filepath"]).items():
            metadata = document["metadata"]
            numbers: Sequence[int]
            if listed is None:
                numbers = range(1, max(metadata["n_frames"] or 0, last_stored.get(video_id, 0)) + 1)
            elif video_id in listed:
                numbers = sorted(listed[video_id])
            else:
                continue
            size = metadata["width"], metadata["height"]
            stored_videos.append(StoredVideo(str(video_id), document["filepath"], *size, numbers))
        return stored_videos

    @cached_property
    def _chosen(self) -> set[tuple[ObjectId, int]] | None:
        """For a view of frames or of their patches, each one's video and number."""
        if not private.shows_frames(self._samples):
            return None
        documents = private.documents(self._samples, [{"$project": {VIDEO_ID: True, "frame_number": True}}])
        return {(document[VIDEO_ID], document["frame_number"]) for document in documents}

    def _listed_numbers(self) -> dict[ObjectId, set[int]] | None:
        """Each video's frames, unless the view holds whole videos."""
        numbers = defaultdict(set)
        if self._chosen is not None:
            for video_id, number in self._chosen:
                numbers[video_id].add(number)
        elif private.looks_into_frames(self._videos):
            for document in self.read([]):
                numbers[document[VIDEO_ID]].add(document["frames"]["frame_number"])
        elif private.is_generated(self._videos):
            for clip in private.documents(self._videos, [{"$project": {VIDEO_ID: True, "support": True}}]):
                first, last = clip["support"]
                numbers[clip[VIDEO_ID]].update(range(first, last + 1))
        else:
            return None
        return numbers

    def _unlabelled(self) -> set[ObjectId]:
        """A view turns a missing field into an empty list, so the dataset is asked."""
        if self.labelled_in is None:
            return set()
        lacking = {self.labelled_in.removeprefix(FRAMES): None}
        return {frame["_id"] for frame in private.frame_collection(self.dataset).find(lacking, {"_id": True})}

    def _video_documents(self, paths: Collection[str]) -> dict[ObjectId, Document]:
        of_videos = [path for path in paths if not path.startswith("metadata") and path != VIDEO_ID]
        projection = selecting.projections(["filepath", "metadata", *of_videos])
        if private.is_generated(self._videos):
            # A clip has few of its video's fields.
            video_ids = list(map(ObjectId, self._videos.distinct("sample_id")))
            documents = private.aggregate(self.dataset, [{"$match": {"_id": {"$in": video_ids}}}, *projection])
        else:
            documents = private.documents(self._videos, projection)
        return {document["_id"]: {**document, "metadata": _metadata(document)} for document in documents}


def _metadata(video: Document) -> dict[str, Any]:
    """FiftyOne needs ffprobe to fill in a video's metadata, so it is often missing. The file's header then gives it."""
    stored = video.get("metadata") or {}
    metadata = {
        "width": stored.get("frame_width"),
        "height": stored.get("frame_height"),
        "frame_rate": stored.get("frame_rate"),
        "n_frames": stored.get("total_frame_count"),
    }
    if not all(metadata.values()):
        with contextlib.suppress(FairnessError):
            header = videos.read_header(video["filepath"])
            metadata = {name: value or getattr(header, name) for name, value in metadata.items()}
    return metadata


def _before_frames(samples: Samples) -> Samples:
    """The view of videos or clips that a view's frames come from."""
    if not private.is_generated(samples):
        return samples
    stages = private.stages(samples)
    # The fields of a generated view are taken to be the dataset's own, so none may stay hidden.
    kept = [stage for stage in stages[: _position(stages, fo.ToFrames)] if not selecting.hides_fields(stage)]
    if len(kept) == len(stages):
        return samples
    return selecting.ungrouped(private.with_stages(private.root(samples), kept))


def _label_steps(samples: Samples) -> list[Document]:
    """What a view of frames does to their labels, as steps of a pipeline over the dataset's own frames."""
    if not private.shows_frames(samples):
        return []
    dataset, stages = private.root(samples), private.stages(samples)
    steps = []
    for position in range(_position(stages, fo.ToFrames) + 1, _position(stages, fo.ToPatches)):
        if isinstance(stages[position], _CHANGE_LABELS):
            before = private.with_stages(dataset, stages[:position])
            after = private.with_stages(dataset, stages[: position + 1])
            steps += private.pipeline(after)[len(private.pipeline(before)) :]
    field = private.patches_field(samples)
    kind = None if field is None else schema.kind_of(dataset, FRAMES + field)
    if field is not None and kind in LISTS:
        path = label_path(field, kind)
        has_a_patch = id_sets.among(samples.values("id")).to_mongo()
        steps.append({"$set": {path: {"$filter": {"input": f"${path}", "cond": has_a_patch}}}})
    return steps


def _position(stages: list[Any], kind: type) -> int:
    """Of the first stage of a kind, or else the end."""
    return next((position for position, stage in enumerate(stages) if isinstance(stage, kind)), len(stages))
