"""Filling a new dataset with videos and their frames' labels."""

import datetime
import itertools
import mimetypes
from collections.abc import Sequence

import fiftyone as fo
from bson import ObjectId

from fiftyone_fairness.core.fields import FRAMES
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.loaders import mot_labels
from fiftyone_fairness.loaders.mot_labels import LabelledVideo
from fiftyone_fairness.store import documents, private
from fiftyone_fairness.store.datasets import INFO_KEY
from fiftyone_fairness.store.frames import VIDEO_ID

_BATCH = 1000


def fill(dataset: fo.Dataset, videos: Sequence[LabelledVideo], progress: Progress) -> None:
    dataset.media_type = "video"
    video_ids = dataset.add_samples([_sample(video) for video in videos], progress=False)
    every_frame = [labels for video in videos for labels in video.frames.values()]
    _declare(dataset, [label.fields for labels in every_frame for label in labels])

    ids = documents.new_ids()
    now = datetime.datetime.now(datetime.UTC)
    shared = {"_dataset_id": private.dataset_id(dataset), "created_at": now, "last_modified_at": now}
    frames = (
        {VIDEO_ID: ObjectId(video_id), "frame_number": number, GROUND_TRUTH: documents.of_labels(labels, ids), **shared}
        for video_id, video in zip(video_ids, videos, strict=True)
        for number, labels in video.frames.items()
    )
    with track(progress, "Storing frames", len(every_frame)) as advance:
        while batch := list(itertools.islice(frames, _BATCH)):
            private.frame_collection(dataset).insert_many(batch)
            advance(len(batch))

    dataset.default_classes = mot_labels.classes_in(every_frame)
    dataset.info = {INFO_KEY: dict(mot_labels.INFO)}
    dataset.save()
    dataset.reload()


def _sample(video: LabelledVideo) -> fo.Sample:
    header = video.header
    metadata = fo.VideoMetadata(
        mime_type=mimetypes.guess_type(video.path)[0],
        frame_width=header.width,
        frame_height=header.height,
        frame_rate=header.frame_rate,
        total_frame_count=header.n_frames,
        duration=header.n_frames / header.frame_rate if header.n_frames and header.frame_rate else None,
    )
    return fo.Sample(video.path, media_type="video", metadata=metadata)


def _declare(dataset: fo.Dataset, attributes: list[dict]) -> None:
    field = FRAMES + GROUND_TRUTH
    documents.declare_labels(dataset, field, detections=True)
    names = dict.fromkeys(itertools.chain.from_iterable(attributes))
    of_labels = {
        f"{field}.detections.{name}": documents.field_for(row.get(name) for row in attributes) for name in names
    }
    documents.declare(dataset, of_labels)
