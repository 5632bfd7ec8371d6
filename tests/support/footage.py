"""Synthetic videos: datasets of frames that are written in bulk, and real files."""

import datetime

import numpy as np
from bson import ObjectId
from pymongo import UpdateOne

WIDTH, HEIGHT, RATE = 200, 100, 10.0
LEFT, RIGHT, MIDDLE = [0.1, 0.1, 0.2, 0.8], [0.7, 0.1, 0.2, 0.8], [0.4, 0.1, 0.2, 0.8]


def box(bounding_box=LEFT, label="person", **attributes):
    """A detection as FiftyOne stores it."""
    document = {"_id": ObjectId(), "_cls": "Detection", "tags": [], "attributes": {}, "label": label}
    return {**document, "bounding_box": list(bounding_box), **attributes}


def found(bounding_box=LEFT, confidence=0.9, **attributes):
    return box(bounding_box, confidence=confidence, **attributes)


def _stored(value):
    if isinstance(value, list):
        return {"_cls": "Detections", "detections": value}
    return value.to_dict() if hasattr(value, "to_dict") else value


def dataset_of(videos, name=None):
    """Each video is a dict of its own fields, and of `frames`: a dict of fields for each, with lists for detections."""
    import fiftyone as fo

    dataset = fo.Dataset(name)
    samples = []
    for position, video in enumerate(videos):
        size = {"frame_width": WIDTH, "frame_height": HEIGHT}
        metadata = fo.VideoMetadata(**size, frame_rate=RATE, total_frame_count=len(video["frames"]))
        fields = {"filepath": f"/synthetic/clip{position}.mp4", "metadata": metadata} | video
        del fields["frames"]
        samples.append(fo.Sample(**fields))
    ids = dataset.add_samples(samples, progress=False)
    _declare(dataset, [frame for video in videos for frame in video["frames"]])
    now = datetime.datetime.now(datetime.UTC)
    shared = {"_dataset_id": dataset._doc.id, "created_at": now, "last_modified_at": now}
    dataset._frame_collection.insert_many(
        {"_sample_id": ObjectId(video_id), "frame_number": number, **shared}
        | {field: _stored(value) for field, value in frame.items()}
        for video_id, video in zip(ids, videos, strict=True)
        for number, frame in enumerate(video["frames"], start=1)
    )
    return dataset


def set_frames(dataset, path, values):
    """As `set_values` with one value for each frame, and several times as quick."""
    field = path.removeprefix("frames.")
    _declare(dataset, [{field: value} for value in values])
    frames = dataset._frame_collection
    both = zip(frames.find({}, {"_id": True}), values, strict=True)
    frames.bulk_write([UpdateOne(frame, {"$set": {field: _stored(value)}}) for frame, value in both])


def _declare(dataset, frames):
    import fiftyone as fo

    values = {field: value for frame in frames for field, value in frame.items() if value is not None}
    plain = {str: fo.StringField, float: fo.FloatField, int: fo.IntField}
    for field, value in values.items():
        if type(value) in plain:
            dataset.add_frame_field(field, plain[type(value)])
        else:
            kind = fo.Detections if isinstance(value, list) else type(value)
            dataset.add_frame_field(field, fo.EmbeddedDocumentField, embedded_doc_type=kind)


def walker(pattern, **fields):
    """A video of one person. In each frame they are found (x), missed (.), or there is no prediction field (?)."""
    predictions = {"x": lambda: [found()], ".": list, "?": lambda: None}
    return {"frames": [{"ground_truth": [box(index=1)], "pred": predictions[sign]()} for sign in pattern], **fields}


def write_video(path, pictures, codec="MJPG"):
    """`pictures` are RGB arrays of one size. Motion JPEG in an .avi file can still be read when it is cut short."""
    import cv2

    height, width = np.shape(pictures[0])[:2]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), RATE, (width, height))
    for picture in pictures:
        writer.write(np.ascontiguousarray(np.asarray(picture)[..., ::-1]))
    writer.release()
    return path


def walking(n_frames):
    """A red figure that moves right by four pixels a frame, and its box in pixels in each."""
    boxes = [(8 + 4 * step, 16, 32, 64) for step in range(n_frames)]
    pictures = np.full((n_frames, HEIGHT, WIDTH, 3), 60, dtype=np.uint8)
    for picture, (left, top, width, height) in zip(pictures, boxes, strict=True):
        picture[top : top + height, left : left + width] = (230, 30, 30)
    return pictures, boxes


def find_red(picture):
    """A detector for `walking`."""
    red, _, blue = np.asarray(picture).astype(int).transpose(2, 0, 1)
    rows, columns = np.nonzero(red - blue > 100)
    boxes = [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]] if len(rows) else []
    return {"boxes": boxes, "scores": [0.9] * len(boxes), "labels": ["person"] * len(boxes)}


def write_mot(folder, names=("north", "south"), n_frames=12, *, as_images=False):
    """Sequences of `walking` in MOTChallenge's layout, and in `tracker/` the results of one that is always right."""
    from PIL import Image

    pictures, boxes = walking(n_frames)
    places = [f"{left + 1},{top + 1},{width},{height}" for left, top, width, height in boxes]
    (folder / "tracker").mkdir(parents=True)
    for name in names:
        sequence = folder / "mot" / name
        (sequence / "gt").mkdir(parents=True)
        (sequence / "gt/gt.txt").write_text("".join(f"{n},1,{at},1,1,1.0\n" for n, at in enumerate(places, 1)))
        results = "".join(f"{n},7,{at},0.9,-1,-1,-1\n" for n, at in enumerate(places, 1))
        (folder / "tracker" / f"{name}.txt").write_text(results)
        if as_images:
            (sequence / "img1").mkdir()
            for number, picture in enumerate(pictures, start=1):
                Image.fromarray(picture).save(sequence / "img1" / f"{number:06d}.jpg")
        else:
            write_video(sequence / f"{name}.avi", pictures)
    return folder / "mot", folder / "tracker"
