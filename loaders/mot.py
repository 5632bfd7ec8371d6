"""MOTChallenge's text files, of labels or of results.

A line is `frame, id, left, top, width, height` and then, in labels, whether the box counts, its class and how much of
it is visible; or in results, a confidence. Frames and pixels both count from 1.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.core.records import PERSON
from fiftyone_fairness.core.videos import MOST_FRAMES
from fiftyone_fairness.errors import FairnessError, shorten
from fiftyone_fairness.loaders import files, yolo_text
from fiftyone_fairness.loaders.boxes import RawBoxes
from fiftyone_fairness.loaders.results import Results, Stated

NO_TRACK = -1
_HEADING = re.compile(r"\W*frame\w*\W+(track\W?)?id\b", re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"([^",]*)"')
_EMPTY_CELL = re.compile(r"(^|[,;])\s*[,;]")
_LAYOUT = "'frame, id, left, top, width, height', and up to four numbers more"
_LARGEST = 10**9
# With fewer frames than this, an even step between them may be chance.
_FRAMES_TO_SHOW_A_STEP = 5


@dataclass(frozen=True)
class Rows:
    """One file's lines.

    Attributes:
        boxes: left, top, width and height, in pixels that count from 0.
        further: the columns after the box.
    """

    source: str
    lines: Ints
    frames: Ints
    tracks: Ints
    boxes: Floats
    further: Floats

    def where(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"

    @property
    def step(self) -> int:
        """The n, if the file only ever speaks of every nth frame."""
        frames = np.unique(self.frames)
        return int(np.gcd.reduce(np.diff(frames))) if len(frames) >= _FRAMES_TO_SHOW_A_STEP else 1

    def refuse(self, is_wrong: np.ndarray | np.bool_, problem: str) -> None:
        if is_wrong.any():
            raise FairnessError(f"{self.where(int(is_wrong.argmax()))}: {problem}")


def starts_as_one(path: Path) -> bool:
    """Whether a file starts as MOTChallenge's do, and not with the header of some other table."""
    start = files.read_text(path).lstrip()
    return start[:1].isdecimal() or _HEADING.match(start) is not None


def read_rows(path: Path, source: str) -> Rows:
    lines, values = _numbers(path, source)
    is_whole = (values[:, :2] == np.round(values[:, :2])).all(axis=1) & (np.abs(values) < _LARGEST).all(axis=1)
    frames, tracks = np.where(is_whole[:, None], values[:, :2], 0).astype(np.intp).T
    rows = Rows(source, lines, frames, tracks, values[:, 2:6] - (1, 1, 0, 0), values[:, 6:])
    rows.refuse(~is_whole, f"the frame and the id must be whole numbers, and none may be huge. A line is {_LAYOUT}.")
    rows.refuse((frames < 1) | (frames > MOST_FRAMES), "there is no such frame. MOTChallenge counts frames from 1.")
    rows.refuse(tracks < NO_TRACK, f"an id is a whole number of 0 or more, or {NO_TRACK} for none.")
    rows.refuse((rows.boxes[:, 2:] < 0).any(axis=1), "the box has a negative width or height. Correct it.")
    is_repeated = pd.MultiIndex.from_arrays([frames, tracks]).duplicated() & (tracks != NO_TRACK)
    rows.refuse(is_repeated, "this frame has a box with that id already. Was the file written to twice?")
    return rows


def _numbers(path: Path, source: str) -> tuple[Ints, Floats]:
    """Each line's number, and its values."""
    lines: list[int] = []
    values: list[list[float]] = []
    for number, line in enumerate(files.read_text(path).splitlines(), start=1):
        # A spreadsheet may quote the cells, and pad a row with empty ones.
        text = _QUOTED_CELL.sub(r"\1", line).strip().rstrip(",; \t")
        if not text or text.startswith("#") or (not values and _HEADING.match(text)):
            continue
        place = f"{source}, line {number}"
        numbers = yolo_text.numbers_in(text, place)
        if not 6 <= len(numbers) <= 10 or _EMPTY_CELL.search(text):
            raise FairnessError(f"{place} is {shorten(text, 60)!r}, but must be {_LAYOUT}.")
        if values and len(numbers) != len(values[0]):
            raise FairnessError(
                f"{place} has {len(numbers)} numbers, and the first line {len(values[0])}. If the file was cut off, "
                "copy it again."
            )
        lines.append(number)
        values.append(numbers)
    return np.array(lines, dtype=np.intp), np.array(values, dtype=float) if values else np.zeros((0, 6))


def to_results(
    of_videos: Mapping[str, Rows], positions: Mapping[str, Mapping[int, int]], source: str, stated: Stated
) -> Results:
    """Several videos' results as one.

    Args:
        positions: for each video, the position among the dataset's images of each frame, by its number.
    """
    images, places = [], []
    for name, rows in of_videos.items():
        of_rows = np.array([positions[name].get(frame, -1) for frame in rows.frames.tolist()], dtype=np.intp)
        if not stated.skip_unknown_images:
            fix = "Check that the file is of this video, or pass skip_unknown_images=True."
            rows.refuse(of_rows < 0, f"the dataset has no such frame of {name}. {fix}")
        images.append(of_rows)
        places += [(rows, row) for row in np.flatnonzero(of_rows >= 0).tolist()]
    is_known = np.concatenate(images) >= 0
    every = of_videos.values()
    boxes = np.concatenate([rows.boxes for rows in every])[is_known]
    tracks = np.concatenate([rows.tracks for rows in every])[is_known].tolist()

    def where(entry: int) -> str:
        rows, row = places[entry]
        return rows.where(row)

    if stated.box_format is not None or stated.box_units is not None:
        # A file in another layout is no longer MOTChallenge's, and counts its pixels from 0.
        boxes = boxes + np.array([1, 1, 0, 0])
    return Results(
        images=np.concatenate(images)[is_known],
        categories=[PERSON] * len(boxes),
        scores=np.concatenate([_confidences(rows) for rows in every])[is_known],
        boxes=RawBoxes(boxes, stated.box_format, stated.box_units, "xywh", source, where),
        tracks={entry: track for entry, track in enumerate(tracks) if track != NO_TRACK},
    )


def _confidences(rows: Rows) -> Floats:
    """A tracker that has none writes -1, or nothing."""
    if rows.further.shape[1] == 0 or (rows.further[:, 0] == -1).all():
        return np.ones(len(rows.frames))
    return rows.further[:, 0]
