"""The lines that YOLO writes with `save_txt` and `save_conf`.

A line holds a class, a shape and a score, and from a tracker also the track's id. The shape is a box (centre, width
and height), a polygon, or a box and a pose, all in fractions of the image.
"""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fiftyone_fairness.errors import FairnessError, counted, listing, shorten, warn
from fiftyone_fairness.loaders import coco_parts, files

_POSE_POINTS = 17
_LINES_TESTED_FOR_POSES = 200
_NEEDS_SCORE = "Run YOLO with save_conf=True."


class Detection(NamedTuple):
    """One line.

    Attributes:
        file: the position of its file.
        place: its file and line, for messages.
        pose: x, y and visibility for each point.
    """

    file: int
    place: str
    category: int
    score: float
    box: list[float] | None
    polygon: list[float] | None
    pose: list[float] | None
    track: int | None


class _Line(NamedTuple):
    file: int
    place: str
    text: str
    values: list[float]


def read_files(paths: Sequence[Path], source: str) -> list[Detection]:
    lines = _read_lines(paths, source)
    values_per_point = _values_per_pose_point(lines)
    detections = [_detection(line, values_per_point) for line in lines]
    _refuse_score_before_pixels(detections)
    _refuse_tracks_without_scores(detections)
    return detections


def _read_lines(paths: Sequence[Path], source: str) -> list[_Line]:
    lines = []
    repeats = []
    for position, path in enumerate(paths):
        name = path.name
        seen = set()
        for number, raw_text in enumerate(files.read_text(path).splitlines(), start=1):
            text = raw_text.strip()
            if not text or text.startswith("#"):
                continue
            place = f"{name}, line {number}"
            if text in seen:
                repeats.append(place)
            else:
                seen.add(text)
                lines.append(_Line(position, place, text, numbers_in(text, place)))
    if repeats:
        warn(
            f"{source}: left out {counted(len(repeats), 'repeated line')} ({listing(repeats, 3)}). YOLO appends to "
            "the files of an earlier run, so give each run an empty folder."
        )
    return lines


def numbers_in(text: str, place: str) -> list[float]:
    words = text.replace(";", " ").split() or [text]
    if "," in text:
        commas_are_decimal = len(words) > 1 and not any(word.endswith(",") for word in words)
        words = [word.replace(",", ".") for word in words] if commas_are_decimal else re.split(r"[\s,]+", text)
    try:
        values = list(map(float, words))
    except ValueError:
        values = [math.nan]
    if math.isfinite(sum(values)):
        return values
    # Only a broken line comes this far. Reading it word by word is slower, but names the word.
    return [coco_parts.number(word, "a value", place) for word in words]


def _values_per_pose_point(lines: list[_Line]) -> int | None:
    """3 or 2 if the lines hold poses, with or without each point's confidence; None if they hold none.

    A polygon's line can be as long as a pose's. But poses all have one length, and their points lie in their boxes.
    """
    lengths = {len(line.values) for line in lines}
    for values_per_point in (3, 2):
        pose_end = 5 + _POSE_POINTS * values_per_point
        # After the pose come neither a score nor a track, a score, or both.
        if lengths and lengths <= {pose_end, pose_end + 1, pose_end + 2}:
            numbers = np.array([line.values[1:pose_end] for line in lines[:_LINES_TESTED_FOR_POSES]])
            points = numbers[:, 4:].reshape(len(numbers), _POSE_POINTS, values_per_point)[..., :2]
            if _lie_in_boxes(points, centres=numbers[:, None, :2], sizes=numbers[:, None, 2:4]):
                return values_per_point
    return None


def _lie_in_boxes(points: np.ndarray, centres: np.ndarray, sizes: np.ndarray) -> bool:
    near_box = (np.abs(points - centres) <= 0.75 * sizes).all(axis=2)
    unseen = (points == 0).all(axis=2)  # YOLO puts a point that it cannot see at (0, 0)
    # A polygon's first two points are neighbours, so read as a box, its "size" would all but equal its "centre".
    starts_like_polygon = (np.abs(centres - sizes) < 0.05).all()
    return bool((near_box | unseen).mean() >= 0.8 and not starts_like_polygon)


def _detection(line: _Line, values_per_point: int | None) -> Detection:
    category = line.values[0]
    numbers = line.values[1:]
    if values_per_point is None:
        # A box or a polygon has an even count of numbers, which leaves one or two for the ending.
        shape_length = (len(numbers) - 1) // 2 * 2
    else:
        shape_length = 4 + _POSE_POINTS * values_per_point
    shape, ending = numbers[:shape_length], numbers[shape_length:]
    has_score = len(ending) == 1
    has_score_and_track = len(ending) == 2 and ending[1] >= 1 and ending[1].is_integer()
    if len(shape) < 4 or not category.is_integer() or not (has_score or has_score_and_track):
        raise FairnessError(
            f"{line.place} is {shorten(line.text, 60)!r}, but must be a class, a shape and a score. The shape is "
            f"'cx cy w h', that and a pose of {_POSE_POINTS} keypoints, or a polygon. {_NEEDS_SCORE}"
        )

    is_polygon = values_per_point is None and len(shape) > 4
    return Detection(
        line.file,
        line.place,
        int(category),
        score=ending[0],
        box=None if is_polygon else shape[:4],
        polygon=shape if is_polygon else None,
        pose=None if values_per_point is None else _pose(shape[4:], values_per_point),
        track=int(ending[1]) if has_score_and_track else None,
    )


def _pose(numbers: list[float], values_per_point: int) -> list[float]:
    points = np.ones((_POSE_POINTS, 3))
    points[:, :values_per_point] = np.reshape(numbers, (_POSE_POINTS, values_per_point))
    return points.ravel().tolist()


def _refuse_score_before_pixels(detections: list[Detection]) -> None:
    """Tools that compute mAP write 'class score left top right bottom'. Only the score is then a fraction."""

    def starts_with_score(detection: Detection) -> bool:
        return detection.box is not None and 0 < detection.box[0] <= 1 < min(detection.box[3], detection.score)

    if detections and all(map(starts_with_score, detections)):
        raise FairnessError(
            f"{detections[0].place}: the score seems to come second, before a box in pixels. Write each line in the "
            "order 'class cx cy w h score'."
        )


def _refuse_tracks_without_scores(detections: list[Detection]) -> None:
    if all(detection.score.is_integer() for detection in detections):
        over_one = next((detection for detection in detections if detection.score > 1), None)
        if over_one is not None:
            raise FairnessError(
                f"{over_one.place} ends in {over_one.score:g}, and every line ends in a whole number, so these may be "
                f"track ids and not scores. {_NEEDS_SCORE} If they are percentages, divide them by 100."
            )
