"""Reading a tracker's files for the frames of a dataset: MOTChallenge's results, or Ultralytics' text."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fiftyone_fairness.core.dataset_scenes import FRAME_NUMBER
from fiftyone_fairness.core.records import StoredImage
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import files, mot, photos, results
from fiftyone_fairness.loaders.mot_labels import SEQUENCE
from fiftyone_fairness.loaders.reader import TableSource
from fiftyone_fairness.loaders.results import Results, Stated
from fiftyone_fairness.store import private, reading, schema, views
from fiftyone_fairness.store.frames import Frames, split_key
from fiftyone_fairness.store.private import Samples


@dataclass(frozen=True)
class Shot:
    """A frame, with the name of its video."""

    video: str
    number: int
    image: StoredImage


@dataclass(frozen=True)
class VideoResults:
    """A source that has been read.

    Attributes:
        known: the frames that `results` refers to.
        in_view: the ids of the view's frames.
        covered: of those, the ones that the model was given.
        passed_over: those that it was not given, as it ran on every nth.
    """

    results: Results
    name: str
    known: list[StoredImage]
    in_view: set[str]
    covered: set[str]
    passed_over: set[str]


def is_a_trackers(source: TableSource) -> bool:
    """Whether a source is a folder, or a file of MOTChallenge's lines."""
    if isinstance(source, pd.DataFrame):
        return False
    path = files.existing(source)
    return path.is_dir() or path.suffix.lower() == ".txt" or (path.suffix.lower() == ".csv" and mot.starts_as_one(path))


def of_videos(samples: Samples, source: TableSource, gt_field: str, stated: Stated, every: int | None) -> VideoResults:
    if isinstance(source, pd.DataFrame) or not is_a_trackers(source):
        raise FairnessError("For frames, give MOTChallenge's results, or the folder of Ultralytics' text files.")
    path = files.existing(source)
    in_view = _video_shots(Frames(samples), None)
    known = _unshadowed(_video_shots(Frames(private.root(samples)), gt_field), in_view)
    mot_files = _mot_files(path, known, in_view, stated)
    if mot_files:
        return _from_mot(path, mot_files, known, in_view, stated, every)
    if not path.is_dir():
        names = listing(dict.fromkeys(shot.video for shot in in_view))
        raise FairnessError(f"{path.name} has the name of none of the videos ({names}). Name it after its video.")
    return _from_ultralytics(path, known, in_view, stated, every or 1)


def of_image_sequences(
    samples: Samples, source: TableSource, gt_field: str, stated: Stated, every: int | None
) -> VideoResults | None:
    """For frames that are images of their own. None, unless the source is MOTChallenge's results for them."""
    dataset = private.root(samples)
    if isinstance(source, pd.DataFrame) or not {SEQUENCE, FRAME_NUMBER} <= schema.describe(dataset).paths:
        return None
    path = files.existing(source)
    in_view = _image_shots(samples, gt_field)
    known = _image_shots(views.every_slice(dataset), gt_field)
    mot_files = _mot_files(path, known, in_view, stated) if path.is_dir() or path.suffix.lower() == ".txt" else {}
    return _from_mot(path, mot_files, known, in_view, stated, every) if mot_files else None


def _video_shots(frames: Frames, gt_field: str | None) -> list[Shot]:
    shots = []
    for image in reading.read_frames(frames, gt_field):
        _, number = split_key(image.id)
        shots.append(Shot(Path(image.path).stem.removesuffix(f"_{number}"), number, image))
    return shots


def _image_shots(samples: Samples, gt_field: str) -> list[Shot]:
    ids, names, numbers = samples.values(["id", SEQUENCE, FRAME_NUMBER])
    images = {image.id: image for image in reading.read_images(samples, gt_field)}
    places = zip(ids, names, numbers, strict=True)
    return [Shot(str(name), number or 0, images[image_id]) for image_id, name, number in places]


def _unshadowed(known: list[Shot], in_view: list[Shot]) -> list[Shot]:
    """A name that a video of the view has means that one, as when each camera's folder holds an "a.mp4"."""
    names = {shot.video for shot in in_view}
    video_ids = {split_key(shot.image.id)[0] for shot in in_view}
    return [shot for shot in known if shot.video not in names or split_key(shot.image.id)[0] in video_ids]


def _mot_files(path: Path, known: list[Shot], in_view: list[Shot], stated: Stated) -> dict[str, Path]:
    """Each video's file, or none if the files are not named after videos."""
    names = {shot.video for shot in known}
    if not path.is_dir():
        viewed = {shot.video for shot in in_view}
        name = _video_named_by(path)
        if name not in names and len(viewed) == 1:
            (name,) = viewed
        return {name: path} if name in names else {}
    texts = [Path(name) for name in photos.walk(path) if name.lower().endswith(".txt")]
    texts = [text for text in texts if text.parent.name != "gt"]
    strangers = [text.name for text in texts if _video_named_by(text) not in names]
    is_of_frames = any(Path(name).stem.rpartition("_")[0] in names for name in strangers)
    if is_of_frames or len(strangers) == len(texts):
        return {}
    if strangers and not stated.skip_unknown_images:
        raise FairnessError(
            f"{path.name} has files for videos that the dataset lacks ({listing(strangers)}). If the dataset is a "
            "subset, pass skip_unknown_images=True."
        )
    twice = [name for name, n in Counter(map(_video_named_by, texts)).items() if n > 1 and name in names]
    if twice:
        raise FairnessError(f"{path.name} has several files for {listing(twice)}. Give the folder of one tracker.")
    return {_video_named_by(text): text for text in texts if _video_named_by(text) in names}


def _video_named_by(path: Path) -> str:
    """MOTChallenge keeps a sequence's public detections in its own folder."""
    return path.parent.parent.name if path.match("det/det.txt") else path.stem


def _from_mot(
    path: Path, paths: dict[str, Path], known: list[Shot], in_view: list[Shot], stated: Stated, every: int | None
) -> VideoResults:
    rows = {name: mot.read_rows(file, file.name) for name, file in paths.items()}
    positions: dict[str, dict[int, int]] = defaultdict(dict)
    for position, shot in enumerate(known):
        if shot.video in rows and positions[shot.video].setdefault(shot.number, position) != position:
            raise FairnessError(f"Several videos are named {shot.video}. Import onto a view that has one of them.")
    step = every or 1
    first_frames = {}
    for name, of_video in rows.items():
        if every is None and of_video.step > 1:
            raise FairnessError(
                f"{of_video.source} has boxes only on frames that are {of_video.step} apart. If the model ran on no "
                f"others, pass every={of_video.step}. If it found nobody there, pass every=1."
            )
        first_frames[name] = int(of_video.frames[0]) if len(of_video.frames) else 1
        of_video.refuse((of_video.frames - first_frames[name]) % step > 0, f"this frame does not fit every={step}.")
    passed_over = {
        shot.image.id for shot in in_view if shot.video in rows and (shot.number - first_frames[shot.video]) % step
    }
    read = mot.to_results(rows, positions, path.name, stated)
    return _finished(read, path, known, in_view, set(rows), passed_over, "")


def _from_ultralytics(path: Path, known: list[Shot], in_view: list[Shot], stated: Stated, every: int) -> VideoResults:
    """With `vid_stride=n`, Ultralytics takes the frames n, 2n and so on, and numbers its files 1, 2 and so on."""
    known = [shot for shot in known if shot.number % every == 0]
    named = [
        replace(shot.image, path=str(Path(shot.image.path).with_stem(f"{shot.video}_{shot.number // every}")))
        for shot in known
    ]
    read = results.read_yolo(path, named, (), stated)
    mentioned = {known[position].video for position in read.listed_images}
    passed_over = {shot.image.id for shot in in_view if shot.video in mentioned and shot.number % every}
    advice = " If Ultralytics ran with a vid_stride, pass that number as every=." if every == 1 else ""
    return _finished(read, path, known, in_view, mentioned, passed_over, advice)


def _finished(
    read: Results,
    path: Path,
    known: list[Shot],
    in_view: list[Shot],
    mentioned: set[str],
    passed_over: set[str],
    advice: str,
) -> VideoResults:
    """`advice` is for results that end early."""
    silent = [name for name in dict.fromkeys(shot.video for shot in in_view) if name not in mentioned]
    if silent:
        warn(
            f"{path.name} has nothing for {counted(len(silent), 'video')} ({listing(silent)}), so their frames get no "
            "predictions."
        )
    covered = {shot.image.id for shot in in_view if shot.video in mentioned} - passed_over
    _warn_of_early_ends(read, path, known, covered, advice)
    ids_in_view = {shot.image.id for shot in in_view}
    return VideoResults(read, path.name, [shot.image for shot in known], ids_in_view, covered, passed_over)


def _warn_of_early_ends(read: Results, path: Path, known: list[Shot], covered: set[str], advice: str) -> None:
    """Results that stop halfway, while people are still in view, were cut off or are numbered by a stride."""
    last_found: dict[str, float] = {}
    for shot in map(known.__getitem__, np.unique(read.images).tolist()):
        last_found[shot.video] = max(last_found.get(shot.video, 0), shot.number)
    with_people = [shot for shot in known if shot.image.people and shot.image.id in covered]
    early = {shot.video for shot in with_people if shot.number >= 2 * last_found.get(shot.video, np.inf)}
    if early:
        warn(
            f"{path.name} has nothing for the second half of {listing(sorted(early))}, so everyone there counts as "
            f"missed.{advice}"
        )
