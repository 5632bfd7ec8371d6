"""A dataset in MOTChallenge's layout: a folder for each sequence, with `gt/gt.txt` and a video or `img1/`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fiftyone_fairness.core import videos
from fiftyone_fairness.core.dataset_scenes import FRAME_NUMBER
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import GROUND_TRUTH, Label, LabelledPhotos, Photo
from fiftyone_fairness.core.videos import VideoHeader
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import files, mot, photos
from fiftyone_fairness.loaders.mot import Rows

SEQUENCE = "sequence"
"""The field that names the video of a frame that is an image of its own."""
INFO = {"source": "MOTChallenge"}

_CLASSES = (
    "pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "vehicle", "static person", "distractor",
    "occluder", "occluder on the ground", "occluder full", "reflection", "crowd",
)  # fmt: skip
# A box on one of these is neither right nor wrong, so they are stored as people who are to be ignored.
_LIKE_A_PERSON = ("distractor", "reflection", "crowd")
_NUMBER_AT_THE_END = re.compile(r"\d{1,9}$")


@dataclass(frozen=True)
class LabelledVideo:
    """`frames` holds the labels of each frame that was labelled, by its number."""

    path: str
    header: VideoHeader
    frames: dict[int, list[Label]]


@dataclass(frozen=True)
class _Sequence:
    name: str
    folder: Path
    rows: Rows
    classes: Sequence[str]


def read(path: Path, media: Path | None, progress: Progress) -> list[LabelledVideo] | LabelledPhotos:
    """Videos, if each sequence has a file of that kind. Otherwise, the frames as images.

    Args:
        path: one file of labels, or a folder with some under it.
        media: the folder of the videos or the frames, if they are not with the labels.
    """
    sequences = _sequences(path)
    video_paths = [_video_of(sequence, media, alone=len(sequences) == 1) for sequence in sequences]
    if all(video_paths):
        return [_as_video(sequence, str(video)) for sequence, video in zip(sequences, video_paths, strict=True)]
    frames = [photo for sequence in sequences for photo in _as_photos(sequence, media, progress)]
    return LabelledPhotos(frames, classes_in([photo.listed(GROUND_TRUTH) for photo in frames]), dict(INFO))


def classes_in(frames: Sequence[Sequence[Label]]) -> list[str]:
    return sorted({str(label.label) for labels in frames for label in labels})


def _sequences(path: Path) -> list[_Sequence]:
    texts = [Path(name) for name in photos.walk(path) if name.lower().endswith(".txt")] if path.is_dir() else [path]
    label_files = [text for text in texts if text.name == "gt.txt"] or [text for text in texts if text.stem != "labels"]
    if not label_files:
        raise FairnessError(f"{path} holds no gt.txt. Give the folder of MOTChallenge's sequences, or of one.")
    sequences: dict[str, _Sequence] = {}
    for file in label_files:
        folder = file.parent.parent if file.parent.name == "gt" else file.parent
        name = folder.name if file.parent.name == "gt" or file.name == "gt.txt" else file.stem
        if name in sequences:
            raise FairnessError(f"{path} holds two sequences named {name}. Give the folder of one split.")
        rows = mot.read_rows(file, str(file.relative_to(folder.parent)))
        if not len(rows.frames):
            raise FairnessError(f"{rows.source} is empty. Export it again, or take that sequence away.")
        sequences[name] = _Sequence(name, folder, rows, _class_names(file.with_name("labels.txt")))
    return list(sequences.values())


def _class_names(path: Path) -> Sequence[str]:
    """CVAT lists its own beside the labels."""
    return [line.strip() for line in files.read_text(path).splitlines() if line.strip()] if path.is_file() else _CLASSES


def _video_of(sequence: _Sequence, media: Path | None, *, alone: bool) -> Path | None:
    """The one that has the sequence's name, or else the only one that can be its own."""
    folders = [sequence.folder, sequence.folder.parent] if media is None else [media]
    of_folders = [_videos_in(folder) for folder in folders]
    named = [video for of_folder in of_folders for video in of_folder if video.stem == sequence.name]
    has_its_own_folder = alone or (media is None and sequence.folder.name == sequence.name)
    candidates = named or (of_folders[0] if has_its_own_folder else [])
    if len(candidates) > 1:
        raise FairnessError(f"The video of {sequence.name} could be {listing(candidates)}. Pass its folder as images=.")
    return candidates[0] if candidates else None


def _videos_in(folder: Path) -> list[Path]:
    return sorted(
        path for path in (folder.iterdir() if folder.is_dir() else [folder]) if path.suffix.lower() in videos.SUFFIXES
    )


def _as_video(sequence: _Sequence, path: str) -> LabelledVideo:
    header, rows = videos.read_header(path), sequence.rows
    if header.n_frames is not None:
        problem = f"{path} has only {counted(header.n_frames, 'frame')}. Is it cut short, or another video?"
        rows.refuse(rows.frames > header.n_frames, problem)
    labelled = _labels(sequence)
    return LabelledVideo(
        path,
        header,
        {number: _in_fractions(labels, header.width, header.height) for number, labels in labelled.items()},
    )


def _as_photos(sequence: _Sequence, media: Path | None, progress: Progress) -> list[Photo]:
    folder = sequence.folder if media is None else media
    if (folder / sequence.name).is_dir():
        folder /= sequence.name
    paths = _numbered_frames(folder)
    if not paths:
        raise FairnessError(
            f"There is neither a video nor a folder of frames for {sequence.name} in {folder}. Pass their folder as "
            "images=."
        )
    rows = sequence.rows
    rows.refuse(rows.frames > max(paths), f"{folder} ends at frame {max(paths):,}. Are these another video's labels?")
    labelled = _labels(sequence)
    wanted = {f"frame {number}": paths.get(number) for number in labelled}
    headers = photos.read_headers(wanted, rows.source, folder, "skip", progress)
    if len(paths) > len(labelled):
        warn(f"{rows.source} covers {len(labelled):,} of {len(paths):,} frames. The others are left out.")
    frames = []
    for number, labels in labelled.items():
        header = headers.get(f"frame {number}")
        if header is not None:
            in_fractions = _in_fractions(labels, header.width, header.height)
            fields = {SEQUENCE: sequence.name, FRAME_NUMBER: number}
            frames.append(Photo(paths[number], header, {GROUND_TRUTH: in_fractions}, fields))
    return frames


def _numbered_frames(folder: Path) -> Mapping[int, str]:
    """By frame number. CVAT names the first file 0, and MOTChallenge 1."""
    paths: dict[int, str] = {}
    for path in photos.list_images(folder / "img1" if (folder / "img1").is_dir() else folder):
        if ending := _NUMBER_AT_THE_END.search(Path(path).stem):
            if int(ending[0]) in paths:
                raise FairnessError(f"{path} and {paths[int(ending[0])]} have one number. Give each sequence a folder.")
            paths[int(ending[0])] = path
    return {number + (0 in paths): path for number, path in paths.items()}


def _labels(sequence: _Sequence) -> dict[int, list[Label]]:
    """With boxes in pixels. Between the first and the last frame that the file names, one without a line is empty."""
    rows = sequence.rows
    labelled = range(int(rows.frames.min()), int(rows.frames.max()) + 1, rows.step)
    frames: dict[int, list[Label]] = {number: [] for number in labelled}
    n_columns = rows.further.shape[1]
    is_ignored = rows.further[:, 0] == 0 if n_columns else np.zeros(len(rows.frames), dtype=bool)
    # MOT15 has three coordinates in the world where the later years have a class and a visibility.
    has_classes = n_columns in (2, 3) and not (rows.further[:, 1] == -1).all()
    numbers = rows.further[:, 1] if has_classes else np.ones(len(rows.frames))
    unknown = ~np.isin(numbers, np.arange(1, len(sequence.classes) + 1))
    rows.refuse(unknown, f"the class is none of 1 to {len(sequence.classes)}. List the names in labels.txt beside it.")
    visibility = rows.further[:, 2] if n_columns == 3 else np.full(len(rows.frames), -1.0)
    rows.refuse(visibility > 1, "the visibility, in the ninth column, is a share from 0 to 1.")

    for row, (frame, track) in enumerate(zip(rows.frames.tolist(), rows.tracks.tolist(), strict=True)):
        name = sequence.classes[int(numbers[row]) - 1]
        label = Label(name, tuple(rows.boxes[row].tolist()))
        if track != mot.NO_TRACK:
            label.fields |= {"index": track, "track_id": f"{sequence.name}/{track}"}
        if name in _LIKE_A_PERSON:
            label.label = "other person"
            label.fields |= {"supercategory": name, "iscrowd": name == "crowd"}
        if is_ignored[row] or name in _LIKE_A_PERSON:
            label.fields["ignore"] = True
        if visibility[row] >= 0:
            label.fields["visibility"] = float(visibility[row])
        frames[frame].append(label)
    return frames


def _in_fractions(labels: list[Label], width: int, height: int) -> list[Label]:
    scaled = []
    for label in labels:
        left, top, box_width, box_height = label.box or (0, 0, 0, 0)
        scaled.append(replace(label, box=(left / width, top / height, box_width / width, box_height / height)))
    return scaled
