"""Tracks: a row for each person of a video, from what person detection makes of their boxes."""

from dataclasses import dataclass, replace

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools, Floats, Ints
from fiftyone_fairness.analysis.evidence.matches import MatchEvidence
from fiftyone_fairness.analysis.evidence.tracks import TrackBoxes, TrackEvidence
from fiftyone_fairness.analysis.metrics import AMOUNT, AR50, COUNT, FPPI, Metric
from fiftyone_fairness.core import fields
from fiftyone_fairness.errors import FairnessError, quietly, warn
from fiftyone_fairness.evaluators import person_detection
from fiftyone_fairness.evaluators.person_detection import PersonDetectionOptions
from fiftyone_fairness.evaluators.shared import identities, matching, person_matches, timelines
from fiftyone_fairness.evaluators.shared.person_matches import MatchProblem
from fiftyone_fairness.evaluators.shared.rows import SceneRows
from fiftyone_fairness.evaluators.shared.timelines import TRACK_IDS, Timeline
from fiftyone_fairness.evaluators.task import OnDatasets, Task, TaskScores

FRAMES_FOUND = Metric("frames_found", "Frames found", "the share of frames found")
EVER_FOUND = Metric("ever_found", "Ever found", "the share ever found")
TIME_TO_FIND = Metric(
    "time_to_find", "Time until first found", "the time until first found", higher_is_better=False, form=AMOUNT
)
LONGEST_GAP = Metric("longest_gap", "Longest gap", "the longest gap", higher_is_better=False, form=AMOUNT)
ID_SWITCHES = Metric(
    "id_switches",
    "Identity switches",
    "the number of identity switches per person",
    higher_is_better=False,
    form=COUNT,
    margin=0.25,
)
# A gap that matters: a quarter of a second, or about that many frames.
_MARGINS = {"seconds": 0.25, "frames": 8.0}
_MATCHING_IOU = matching.COCO_IOUS[0]


@dataclass(frozen=True)
class _People:
    """The tracks that get a row, in the order of their rows.

    Attributes:
        boxes: the labels that are scored, by track and then by time.
        rows: each of those labels' row.
    """

    boxes: Ints
    rows: Ints
    n: int


def score(rows: SceneRows, options: PersonDetectionOptions) -> TaskScores:
    # Every box is matched as in person detection. Who stays is then settled for whole tracks.
    of_boxes = SceneRows(rows.scenes, rows.model, options.unpredicted)
    problem = person_detection.match_problem(of_boxes, options, leave_out_not_run=False)
    timeline = timelines.of_scenes(rows.scenes, rows.ran)
    tracks, column = _tracks(of_boxes, timeline)
    people = _merge_tracks(rows, of_boxes, tracks, timeline)

    of_boxes.present = np.isin(np.arange(len(tracks)), people.boxes)
    matched = person_matches.score(of_boxes, problem, person_detection.settings_of(options))
    evidence = matched.evidence
    assert isinstance(evidence, MatchEvidence) and matched.images is not None
    among_matched = np.searchsorted(np.flatnonzero(of_boxes.present), people.boxes)
    is_found = matched.scores[AR50.name][among_matched] > 0

    frames = rows.scenes.truth.images[people.boxes]
    scores = _scores_over_time(people, is_found, timeline, frames)
    switches, notes = _switches(rows, problem, people, tracks, timeline, evidence)
    if switches is not None:
        scores[ID_SWITCHES] = np.where(scores[EVER_FOUND] > 0, switches, np.nan)
    if not rows.ran.all():
        notes.append(f"The model's predictions cover {int(rows.ran.sum()):,} of {len(rows.ran):,} labelled frames.")

    no_score = np.full(len(matched.images), np.nan)
    by_name = {metric.name: np.concatenate((column_of, no_score)) for metric, column_of in scores.items()}
    by_name[FPPI.name] = np.concatenate((np.full(people.n, np.nan), matched.scores[FPPI.name][len(people.boxes) :]))
    track_boxes = TrackBoxes(
        row=people.rows,
        label_id=rows.scenes.truth.ids[people.boxes],
        frame_id=rows.scenes.ids[frames],
        prediction_id=evidence.prediction_id[among_matched],
    )
    return TaskScores(
        metrics=(*scores, FPPI),
        scores=by_name,
        missed=by_name[EVER_FOUND.name] == 0,
        evidence=TrackEvidence(
            track_boxes=track_boxes,
            n_frames=np.concatenate((np.bincount(people.rows), no_score)),
            time_in_view=np.concatenate((np.bincount(people.rows, timeline.durations[frames]), no_score)),
            time_unit=timeline.unit,
            min_confidence=evidence.min_confidence,
            target_fppi=evidence.target_fppi,
            notes=(*evidence.statements(), *notes),
        ),
        images=matched.images,
        unused=matched.unused,
        track_ids=column,
    )


def _tracks(of_boxes: SceneRows, timeline: Timeline) -> tuple[Ints, str]:
    """Each person's track, also of those whom the view hides, and the attribute that holds it."""
    scenes = of_boxes.scenes
    of_boxes.kept()
    tracks, column = timelines.tracks_of(scenes.truth, timeline.videos, of_boxes.people)
    if column is None:
        raise FairnessError(
            "No person has a track id. Give each label an index or an instance, or audit the frames with "
            'task="person_detection".'
        )
    repeat = timelines.first_repeat(tracks, scenes.truth.images)
    if repeat is not None:
        raise FairnessError(f"{of_boxes.path_of(repeat)}: two people have the same {column}. Give each their own.")
    return tracks, column


def _merge_tracks(rows: SceneRows, of_boxes: SceneRows, tracks: Ints, timeline: Timeline) -> _People:
    """Leave one row for each track, and account for those that the model has not been run on."""
    truth = rows.scenes.truth
    rows.take_over(of_boxes)
    rows.drop(tracks < 0, "boxes with no track id")
    boxes = rows.kept()
    boxes = boxes[np.lexsort((timeline.moments[truth.images[boxes]], tracks[boxes]))]
    members = np.split(boxes, np.flatnonzero(np.diff(tracks[boxes])) + 1)
    typical = timelines.typical_boxes(truth, members)
    rows.scenes = timelines.with_usual_values(rows.scenes, members, typical)
    rows.merge_into(typical)

    has_run = [rows.scenes.ran[truth.images[of_track]] for of_track in members]
    # Frames that lack the field may be just those in which the model lost the person, unless someone says otherwise.
    in_doubt = not rows.scenes.ran.all() and rows.unpredicted is None and not rows.model.gaps_never_run()
    is_lacking = np.array([not (ran.all() if in_doubt else ran.any()) for ran in has_run], dtype=bool)
    if in_doubt and is_lacking.all():
        raise FairnessError(
            "Every track has frames with no prediction field. If the model was run on only some frames, pass "
            'unpredicted="left_out". If it found nobody in the others, pass unpredicted="missed".'
        )
    rows.drop_not_run(np.isin(np.arange(len(truth)), typical[is_lacking]))

    staying = [members[track] for track in np.argsort(typical).tolist() if rows.present[typical[track]]]
    ran = rows.ran
    scored = [of_track[ran[truth.images[of_track]]] for of_track in staying]
    return _People(np.concatenate(scored), np.repeat(np.arange(len(scored)), list(map(len, scored))), len(scored))


def _scores_over_time(people: _People, is_found: Bools, timeline: Timeline, frames: Ints) -> dict[Metric, Floats]:
    """Whoever is never found waits for as long as they are in view, so that they cannot shorten a group's wait."""
    n_found = np.bincount(people.rows, is_found, people.n)
    is_first = np.diff(people.rows, prepend=-1) > 0
    # A stretch starts with each track and at each box that is found. Its other boxes are one run of misses.
    starts = is_first | is_found
    lengths = np.bincount(np.cumsum(starts) - 1, np.where(is_found, 0.0, timeline.durations[frames]))
    longest = np.zeros(people.n)
    np.maximum.at(longest, people.rows[starts], lengths)
    waits = np.where(is_found[is_first], 0.0, lengths[is_first[starts]])

    def timed(metric: Metric) -> Metric:
        unit = timeline.unit
        return replace(metric, label=f"{metric.label} ({unit})", noun=f"{metric.noun} in {unit}", margin=_MARGINS[unit])

    return {
        FRAMES_FOUND: n_found / np.bincount(people.rows),
        EVER_FOUND: (n_found > 0).astype(float),
        timed(TIME_TO_FIND): waits,
        timed(LONGEST_GAP): longest,
    }


def _switches(
    rows: SceneRows, problem: MatchProblem, people: _People, tracks: Ints, timeline: Timeline, evidence: MatchEvidence
) -> tuple[Ints | None, list[str]]:
    """Each row's identity switches, if the predictions have track ids; and what there is to say of them."""
    scenes = rows.scenes
    with quietly():
        confidences = person_matches.confidences_of(scenes, problem.predictions)
    is_sure = (confidences >= evidence.min_confidence) & matching.surest(
        problem.cap_groups, confidences, evidence.max_detections
    )
    predictions = problem.predictions[is_sure]
    is_counted = np.isin(np.arange(len(scenes.predictions)), predictions)
    predicted, column = timelines.tracks_of(scenes.predictions, timeline.videos, is_counted)
    if column is None:
        return None, ["The predictions have no track ids, so identity switches were not measured."]
    repeat = timelines.first_repeat(predicted, scenes.predictions.images)
    if repeat is not None:
        # A model that gave everyone the same id would never switch.
        where = scenes.paths[scenes.predictions.images[repeat]]
        warn(f"{where}: two predictions have the same {column}. Give each track its own, to count identity switches.")
        return None, ["The predictions repeat track ids within a frame, so identity switches were not measured."]
    without_id = predictions[predicted[predictions] < 0]
    predicted[without_id] = predicted.max() + 1 + np.arange(len(without_id))

    is_tracked = tracks[problem.people] >= 0
    boxes = problem.people[is_tracked]
    pairs = matching.overlapping(
        problem.people_groups[is_tracked],
        problem.prediction_groups[is_sure],
        confidences[is_sure],
        problem.overlap(boxes, predictions),
        None,
    )
    close = np.flatnonzero(pairs.iou >= _MATCHING_IOU)
    close = close[np.argsort(pairs.person[close], kind="stable")]
    close_boxes = boxes[pairs.person[close]]
    by_track = identities.count_switches(
        timeline.moments[scenes.truth.images[close_boxes]],
        tracks[close_boxes],
        predicted[predictions[pairs.prediction[close]]],
        pairs.iou[close],
        int(tracks.max()) + 1,
    )
    notes = [f"Each prediction without a track id is an identity of its own ({len(without_id):,} have none)."]
    first_boxes = people.boxes[np.diff(people.rows, prepend=-1) > 0]
    return by_track[tracks[first_boxes]], notes if len(without_id) else []


def accepts(kinds: fields.Kinds) -> bool:
    return kinds.of_frames and person_detection.accepts(kinds)


TASK = Task(
    name="tracks",
    title="People over time (tracks)",
    method=(
        "Each person is one row, however long they are in view. In a frame, predictions claim people by falling "
        "confidence, as in COCO's evaluation, and a person is found at an overlap (IoU) of 0.50. The time until first "
        "found and the longest gap count the labelled frames in which they are missed: all of them, for someone who is "
        "never found. Identity switches are those of the CLEAR MOT measures, among the people who are ever found. A "
        "false positive is a prediction that matches nobody, and each labelled frame is an image."
    ),
    options=PersonDetectionOptions,
    second_error=FPPI.name,
    on_datasets=OnDatasets(accepts, score, reads_truth=(*TRACK_IDS, *timelines.TIMING), reads_predictions=TRACK_IDS),
)
