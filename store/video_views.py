"""From the ids of people in frames to a view of their videos or their clips, and back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import fiftyone as fo
import numpy as np
from bson import ObjectId
from numpy.typing import NDArray

from fiftyone_fairness.core import fields
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import id_sets, schema, selecting
from fiftyone_fairness.store.frames import FRAME_NUMBER_PATH, VIDEO_ID, Frames
from fiftyone_fairness.store.label_reader import dig
from fiftyone_fairness.store.private import Document, Samples

Ids = NDArray[np.str_]
Span = tuple[int, int]
"""The first frame of a clip, and its last."""

# Each id may stand twice in the view's one command of at most 16 MB.
MOST_IDS = 210_000
# People who have no track id share a clip while they are shown at least this often: once a second, or so.
_LONGEST_PAUSE = 30


def of_frames(
    dataset: fo.Dataset, gt_field: str, frame_ids: Ids, labels: Mapping[str, Ids], *, clips: bool
) -> fo.DatasetView:
    """The videos of these frames or, with `clips`, a clip for each person who is shown in them.

    Args:
        labels: by field, the only labels to draw. Unless it names the ground truth, the other frames are hidden.
    """
    distinct_frames = np.unique(frame_ids).tolist()
    is_of_people = gt_field in labels
    size = sum(map(len, labels.values())) + (0 if is_of_people else len(distinct_frames))
    if size > MOST_IDS:
        raise FairnessError(f"A view holds at most {MOST_IDS:,} boxes, and these are {size:,}. Narrow the group.")
    spans = _spans(dataset, gt_field, distinct_frames, set(labels[gt_field].tolist()) if is_of_people else None)
    view = selecting.every_slice(dataset, "video").select(list(spans))
    if clips and spans:
        view = view.to_clips([spans[video_id] for video_id in view.values("id")], other_fields=True)
    if not is_of_people:
        view = view.match_frames(id_sets.among(distinct_frames), omit_empty=False)
    for field, label_ids in labels.items():
        if dataset.has_field(field):
            view = view.filter_labels(field, id_sets.among(label_ids.tolist()), only_matches=False)
    return view


def people_in(view: Samples, gt_field: str, rows_field: str) -> tuple[list[str], list[str]]:
    """The ids of the rows in any view of the videos, and of its frames."""
    dataset_kind = schema.kind_of(Frames(view).dataset, gt_field)
    path = fields.label_path(gt_field, dataset_kind)
    are_frames = rows_field != gt_field or dataset_kind in fields.OF_SAMPLES
    documents = list(Frames(view).read([] if are_frames else [f"{path}._id"]))
    frame_ids = [str(document["_id"]) for document in documents]
    if are_frames:
        return frame_ids, frame_ids
    return [str(label["_id"]) for document in documents for label in _labels(document, path)], frame_ids


def _spans(
    dataset: fo.Dataset, gt_field: str, frame_ids: list[str], label_ids: set[str] | None
) -> dict[str, list[Span]]:
    """By video: one from first to last for each track, and one for each run of whatever has no track."""
    path = schema.label_path(dataset, gt_field)
    paths = [VIDEO_ID, FRAME_NUMBER_PATH]
    if label_ids is not None:
        paths += [f"{path}.{key}" for key in ("_id", "index", "instance", "track_id")]
    numbers = defaultdict(list)
    for frame in Frames(dataset).stored(list(map(ObjectId, frame_ids)), selecting.projections(paths)):
        tracks: set[str | None] = {None}
        if label_ids is not None:
            tracks = {_track(label) for label in _labels(frame, path) if str(label["_id"]) in label_ids}
        for track in tracks:
            numbers[str(frame[VIDEO_ID]), track].append(dig(frame, FRAME_NUMBER_PATH))
    spans: dict[str, list[Span]] = defaultdict(list)
    for (video_id, track), of_track in numbers.items():
        spans[video_id] += _runs(of_track) if track is None else [(min(of_track), max(of_track))]
    return {video_id: sorted(of_video) for video_id, of_video in sorted(spans.items())}


def _labels(frame: Document, path: str) -> Iterator[Document]:
    labels = dig(frame, path) or []
    return (label for label in ([labels] if isinstance(labels, dict) else labels) if "_id" in label)


def _track(label: Document) -> str | None:
    ids = (dig(label, "instance._id"), label.get("index"), label.get("track_id"))
    return next((str(track) for track in ids if track not in (None, -1)), None)


def _runs(numbers: list[int]) -> list[Span]:
    rising = np.unique(numbers)
    runs = np.split(rising, np.flatnonzero(np.diff(rising) > _LONGEST_PAUSE) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs]
