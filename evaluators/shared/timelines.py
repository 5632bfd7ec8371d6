"""Who is who over the frames of videos, and when each frame was shot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.core.columns import Labels, Scenes
from fiftyone_fairness.core.dataset_scenes import CAMERA, FRAME_NUMBER, FRAME_RATE, frame_rates_of
from fiftyone_fairness.core.values import is_number
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.evaluators.shared import clusters, labels, sources

TRACK_IDS = ("instance", "index", "track_id")
"""Where a label's track is, in order of preference."""
TIMING = (FRAME_NUMBER, FRAME_RATE, CAMERA, *clusters.VIDEOS)
"""What a timeline is made from."""


@dataclass(frozen=True)
class Timeline:
    """An entry for each frame.

    Attributes:
        videos: a code for its video. Each camera of a rig has its own.
        moments: its place among all frames, by video and then by time.
        durations: how long it stands for, if it is scored.
        unit: that of the durations, "seconds" or "frames".
    """

    videos: Ints
    moments: Ints
    durations: Floats
    unit: str


def of_scenes(scenes: Scenes, scored: Bools) -> Timeline:
    numbers = pd.to_numeric(pd.Series(scenes.fields[FRAME_NUMBER], dtype=object), errors="coerce").to_numpy(float)
    if np.isnan(numbers).any():
        raise FairnessError(f"{scenes.paths[np.isnan(numbers).argmax()]} has no {FRAME_NUMBER}. Give every image one.")
    videos = _videos(scenes)
    order = np.lexsort((numbers, videos))
    repeats = order[1:][(np.diff(numbers[order]) == 0) & (np.diff(videos[order]) == 0)]
    if len(repeats):
        raise FairnessError(
            f"{scenes.paths[repeats[0]]} has the {FRAME_NUMBER} of another image. If they are of different videos, "
            "give each image a video_id."
        )
    moments = np.empty(len(order), dtype=np.intp)
    moments[order] = np.arange(len(order))

    in_turn = order[scored[order]]
    of_videos = pd.Series(numbers).groupby(videos)
    spans = (of_videos.transform("max") - of_videos.transform("min") + 1).to_numpy()
    durations = np.ones(len(order))
    durations[in_turn] = _steps(numbers[in_turn], videos[in_turn], moments[in_turn], spans[in_turn])
    rates = frame_rates_of(scenes)
    if rates is None or np.isnan(rates).any():
        return Timeline(videos, moments, durations, "frames")
    return Timeline(videos, moments, durations / rates, "seconds")


def _steps(numbers: Floats, videos: Ints, moments: Ints, spans: Floats) -> Floats:
    """How many frames each scored one stands for: those up to the next. A video's last repeats the step before.

    Args:
        numbers: of the scored frames, by video and then by time.
        moments: each one's place among all labelled frames.
        spans: for each, how many frames lie from the first labelled one of its video to the last.
    """
    to_next = -pd.Series(numbers).groupby(videos).diff(-1)
    # A step longer than both of its neighbours is a hole, as between two clips, where nobody is known to be missed.
    before, after = to_next.groupby(videos).shift(1), to_next.groupby(videos).shift(-1)
    neighbours = np.fmax(before, after)
    # A video's first or last step has one neighbour, and may be a stride. It is a hole only if labels are lacking too.
    is_labelled = to_next == -pd.Series(moments).diff(-1)
    is_hole = (to_next > neighbours) & ((before.notna() & after.notna()) | ~is_labelled)
    steps = to_next.mask(is_hole, neighbours).groupby(videos).ffill()
    # A video's only scored frame has no step of its own.
    usual = steps.median() if steps.notna().any() else np.inf
    return np.where(steps.isna(), np.minimum(spans, usual), steps)


def tracks_of(boxes: Labels, videos: Ints, chosen: Bools) -> tuple[Ints, str | None]:
    """A code for each chosen label's track, and -1 for the rest; and the attribute that most of them come from.

    An id belongs to its video. It belongs to its class too, if that is all that tells two labels of a frame apart.
    """
    codes = np.full(len(boxes), -1)
    uses = {}
    for name in (name for name in TRACK_IDS if name in boxes.fields):
        ids = clusters.id_codes(boxes.fields[name])
        filling = chosen & (codes < 0) & (ids >= 0)
        codes = np.where(filling, codes.max(initial=-1) + 1 + ids, codes)
        uses[name] = int(filling.sum())
    codes = _within(codes, videos[boxes.images])
    if first_repeat(codes, boxes.images) is not None:
        codes = _within(codes, labels.class_codes(boxes.labels)[0])
    return codes, max(uses, key=uses.__getitem__) if any(uses.values()) else None


def first_repeat(tracks: Ints, images: Ints) -> int | None:
    """The position of a label whose track has another label in the same frame."""
    tracked = np.flatnonzero(tracks >= 0)
    repeats = tracked[pd.Index(tracks[tracked] * (images.max(initial=0) + 1) + images[tracked]).duplicated()]
    return int(repeats[0]) if len(repeats) else None


def typical_boxes(truth: Labels, members: Sequence[Ints]) -> Ints:
    """Each track's box of median size. It depends on no model, so two audits know a person by the same one."""
    areas = truth.boxes[:, 2] * truth.boxes[:, 3]
    return np.array([rows[np.argsort(areas[rows], kind="stable")[len(rows) // 2]] for rows in members], dtype=np.intp)


def with_usual_values(scenes: Scenes, members: Sequence[Ints], typical: Ints) -> Scenes:
    """Give each typical box its track's usual attributes: the commonest value, or the median of fractions.

    An attribute is often labelled on the key frames alone, or differs in a few frames by mistake.
    """
    truth = scenes.truth
    of_boxes = [rows.tolist() for rows in members]
    of_frames = [truth.images[rows].tolist() for rows in members]
    fields = {name: list(cells) for name, cells in truth.fields.items()}
    for name, cells in fields.items():
        for box, rows in zip(typical.tolist(), of_boxes, strict=True):
            cells[box] = cells[box] if name in TRACK_IDS else _usual([cells[row] for row in rows])
    for name, cells in scenes.fields.items():
        values = [[cells[frame] for frame in frames] for frames in of_frames]
        # What never changes during a track stays its frames' attribute, by which false positives can be split too.
        if name == FRAME_NUMBER or all(of_track.count(of_track[0]) == len(of_track) for of_track in values):
            continue
        personal = fields.setdefault(name, [None] * len(truth))
        for box, of_track in zip(typical.tolist(), values, strict=True):
            if personal[box] is None:
                personal[box] = _usual(of_track)
    return replace(scenes, truth=replace(truth, fields=fields))


def _usual(cells: list[Any]) -> Any:
    if cells.count(cells[0]) == len(cells):
        return cells[0]
    known = [cell for cell in cells if cell is not None]
    if all(map(is_number, known)) and any(isinstance(cell, float) for cell in known):
        return float(pd.Series(known).median())
    # Lists cannot be counted as they are.
    texts = list(map(repr, known))
    return known[texts.index(Counter(texts).most_common(1)[0][0])]


def _videos(scenes: Scenes) -> Ints:
    videos = replace(sources.image_ids(scenes), groups=None).video_codes()
    videos = np.zeros(len(scenes.ids), dtype=np.intp) if videos is None else videos + 1
    if CAMERA in scenes.fields:
        videos = _within(videos, clusters.id_codes(scenes.fields[CAMERA]) + 1)
    return videos


def _within(codes: Ints, scopes: Ints) -> Ints:
    """Codes from 0 that are equal where both are, and -1 where there was none."""
    known = codes >= 0
    combined = np.full(len(codes), -1)
    combined[known] = pd.factorize(codes[known] * (scopes.max(initial=0) + 1) + scopes[known])[0]
    return combined
