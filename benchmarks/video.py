"""Audits of frames and of masks, against FiftyOne's own evaluations: `python benchmarks/video.py`. All is synthetic."""

import argparse
import datetime
import logging
import os
import warnings

os.environ.setdefault("FIFTYONE_DO_NOT_TRACK", "true")
os.environ.setdefault("FIFTYONE_SHOW_PROGRESS_BARS", "false")

import fiftyone as fo
import numpy as np
from bson import ObjectId
from measuring import alone, faster, heading, seconds

import fiftyone_fairness as fof
from fiftyone_fairness.core.records import Label
from fiftyone_fairness.core.whole_masks import WholeMask
from fiftyone_fairness.store import documents

NAME = "fairness-benchmark-of-video"
FRAMES_IN_A_VIDEO = 500
PEOPLE_IN_A_FRAME = 3
MASK_SIDE = 512


def new_dataset():
    return fo.Dataset(NAME, persistent=True, overwrite=True)


def build_videos(n_frames):
    """Three people in each frame, who are replaced every 100 frames, and a tracker that finds nine in ten."""
    rng, ids = np.random.default_rng(0), documents.new_ids()
    dataset = new_dataset()
    metadata = fo.VideoMetadata(frame_width=1920, frame_height=1080, frame_rate=30, total_frame_count=FRAMES_IN_A_VIDEO)
    n_videos = n_frames // FRAMES_IN_A_VIDEO
    video_ids = dataset.add_samples(
        fo.Sample(f"/synthetic/{n}.mp4", metadata=metadata, site=f"site{n % 4}") for n in range(n_videos)
    )
    for field in ("ground_truth", "pred"):
        dataset.add_frame_field(field, fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections)
    now = datetime.datetime.now(datetime.UTC)
    shared = {"_dataset_id": dataset._doc.id, "created_at": now, "last_modified_at": now}
    for video_id in video_ids:
        frames = []
        for number, draws in enumerate(rng.random((FRAMES_IN_A_VIDEO, PEOPLE_IN_A_FRAME, 2)).tolist(), start=1):
            people, found = [], []
            for place, (shift, confidence) in enumerate(draws):
                index = (number - 1) // 100 * PEOPLE_IN_A_FRAME + place
                attributes = {"index": index, "hat": ("cap", "hood")[index % 2]}
                people.append(Label("person", (0.3 * place, 0.1, 0.2, 0.8), fields=attributes))
                if confidence > 0.1:
                    box = (0.3 * place + 0.04 * shift, 0.1, 0.2, 0.8)
                    found.append(Label("person", box, confidence, fields={"index": index}))
            labels = {"ground_truth": documents.of_labels(people, ids), "pred": documents.of_labels(found, ids)}
            frames.append({"_sample_id": ObjectId(video_id), "frame_number": number, **shared, **labels})
        dataset._frame_collection.insert_many(frames)
    return dataset


def build_masks(n_images):
    """A face and its hair, each a disc, and a prediction that is a few pixels off."""
    rng, ids = np.random.default_rng(0), documents.new_ids()
    rows, columns = np.ogrid[:MASK_SIDE, :MASK_SIDE]

    def draw(x, y):
        mask = np.zeros((MASK_SIDE, MASK_SIDE), dtype=np.uint8)
        mask[(rows - y + 40) ** 2 + (columns - x) ** 2 < 140**2] = 2
        mask[(rows - y) ** 2 + (columns - x) ** 2 < 120**2] = 1
        return WholeMask.of_pixels(mask).data

    drawn = [draw(*rng.integers(240, 270, 2)) for _ in range(50)]
    dataset = new_dataset()
    dataset.add_samples(fo.Sample(f"/synthetic/{n}.jpg", site=f"site{n % 4}") for n in range(n_images))
    dataset.default_mask_targets = {0: "background", 1: "face", 2: "hair"}
    for field in ("ground_truth", "pred"):
        dataset.add_sample_field(field, fo.EmbeddedDocumentField, embedded_doc_type=fo.Segmentation)
        masks = [
            {"_id": next(ids), "_cls": "Segmentation", "tags": [], "mask": drawn[n]}
            for n in rng.integers(50, size=n_images)
        ]
        dataset.set_values(field, masks, validate=False)
    dataset.save()
    return dataset


def ours(field, task):
    """In a process of its own, so that its peak memory is known."""
    return alone(
        f"fof.evaluate(dataset, {field!r}, task={task!r}, progress=False)", f"dataset = fo.load_dataset({NAME!r})"
    )


def frames(n_frames, peer_frames):
    dataset = build_videos(n_frames)
    heading(f"{n_frames:,} frames, {n_frames * PEOPLE_IN_A_FRAME:,} boxes of people")
    timed = {task: ours("frames.pred", task) for task in ("person_detection", "tracks")}
    # Without a key the peer would store nothing, and so could show nobody.
    part = dataset.limit(peer_frames // FRAMES_IN_A_VIDEO)
    for label, key in (("storing its results", "peer"), ("storing nothing", None)):
        peer = seconds(lambda key=key: part.evaluate_detections("frames.pred", "frames.ground_truth", eval_key=key))
        for task, (time, peak) in timed.items():
            name = f"`evaluate_detections`, {label}, scaled from {peer_frames:,} frames"
            faster(f"`{task}` ({peak:.1f} GB)", time, name, peer * n_frames / peer_frames)


def masks(sizes, peer_images):
    heading(f"Masks of {MASK_SIDE} x {MASK_SIDE} pixels")
    for n_images in sizes:
        dataset = build_masks(n_images)
        time, peak = ours("pred", "segmentation")
        part = dataset.limit(peer_images)
        peer = seconds(lambda part=part: part.evaluate_segmentations("pred", "ground_truth"))
        name = f"`evaluate_segmentations`, storing nothing, scaled from {peer_images:,} images"
        faster(f"{n_images:,} images ({peak:.2f} GB)", time, name, peer * n_images / peer_images)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["frames", "masks"], help="frames, masks or both")
    parser.add_argument("--frames", type=int, default=200_000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("fiftyone").setLevel(logging.WARNING)
    fof.list_audits(new_dataset())
    try:
        if "frames" in arguments.parts:
            frames(arguments.frames, peer_frames=1000)
        if "masks" in arguments.parts:
            masks((500, 4000), peer_images=200)
    finally:
        fo.delete_dataset(NAME)


if __name__ == "__main__":
    main()
