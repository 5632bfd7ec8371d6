"""The task for tracks. The synthetic videos run at ten frames a second."""

import motmetrics
import numpy as np
import pytest
import track_simulations
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_masks

import fiftyone_fairness as fof
from support import footage
from support.draws import draws
from support.footage import LEFT, MIDDLE, RIGHT, box, found, walker


def tracks_of(videos, **options):
    return fof.evaluate(footage.dataset_of(videos), "frames.pred", task="tracks", **options)


def test_each_person_has_a_row_with_their_share_their_wait_and_their_longest_gap(fo):
    rows = tracks_of([walker("xxxxx"), walker("..x...xx.x"), walker("...."), walker("x..")]).to_pandas()

    assert rows["frames_found"].tolist() == pytest.approx([1, 0.4, 0, 1 / 3])
    assert rows["ever_found"].tolist() == [1, 1, 0, 1]
    assert rows["time_to_find"].tolist() == pytest.approx([0, 0.2, 0.4, 0])
    assert rows["longest_gap"].tolist() == pytest.approx([0, 0.3, 0.4, 0.2])
    assert rows["missed"].tolist() == [False, False, True, False]


def test_a_long_track_counts_no_more_than_a_short_one_and_each_is_a_cluster(fo):
    frames = [{"ground_truth": [box(LEFT, index=1)], "pred": [found()]} for _ in range(50)]
    frames[0]["ground_truth"].append(box(RIGHT, index=2))
    audit = tracks_of([{"frames": frames}])

    assert (audit.estimate().value, len(audit)) == (0.5, 2)
    assert len(np.unique(audit.outcomes.clusters[audit.outcomes.people])) == 2


def test_the_interval_of_a_wait_allows_for_a_person_who_is_never_found(fo):
    wait = tracks_of([walker("x" * 10) for _ in range(20)]).estimate(metric="time_to_find")

    # Twenty people without a miss leave a chance of 3.69 in 20, and a miss would wait for one second.
    assert (wait.value, wait.low, wait.high) == pytest.approx((0, 0, 3.69 / 20), abs=0.001)


def test_on_every_nth_frame_a_gap_keeps_its_length(fo):
    with pytest.raises(fof.FairnessError, match='unpredicted="left_out"'):
        tracks_of([walker("x??.??.??x??")])
    audit = tracks_of([walker("x??.??.??x??")], unpredicted="left_out")

    assert audit.to_pandas()[["frames_found", "longest_gap"]].to_numpy().tolist() == [[0.5, pytest.approx(0.6)]]
    assert "cover 4 of 12 labelled frames" in " ".join(str(audit).split())


def test_a_frame_lasts_until_the_next_scored_one_but_not_across_a_hole(fo):
    uneven = walker("x" * 6 + ".??" * 2)
    with_a_hole = walker("x.." + "?" * 6 + "xxx")
    one_frame = walker(".??")

    def gaps(*videos):
        return tracks_of(videos, unpredicted="left_out").to_pandas()["longest_gap"].tolist()

    assert gaps(uneven, with_a_hole) == pytest.approx([0.6, 0.2])
    assert gaps(one_frame) == pytest.approx([0.3])


def test_a_corrected_frame_rate_makes_only_the_audit_of_tracks_stale(fo):
    dataset = footage.dataset_of([walker(".x")])
    audits = [fof.evaluate(dataset, "pred", task=task, key=task) for task in ("tracks", "person_detection")]
    assert not audits[0].is_stale
    dataset.set_values("metadata.frame_rate", [1.0])

    assert [audit.is_stale for audit in audits] == [True, False]


def test_a_track_has_the_attributes_that_it_usually_has(fo):
    hats = ["hood", None, "cap", "cap", None]
    lights = ["night", "day", "day", "day", "night"]
    frames = [
        {"ground_truth": [box(index=1, hat=hat)], "pred": [], "light": light}
        for hat, light in zip(hats, lights, strict=True)
    ]
    audit = tracks_of([{"frames": frames, "site": "north"}])

    assert [audit.values(name) for name in ("hat", "light", "site")] == [["cap"], ["day"], ["north"]]


def test_boxes_without_a_track_are_counted_and_two_of_one_track_are_refused(fo):
    def video(*people):
        return [{"frames": [{"ground_truth": list(people), "pred": [found()]}]}]

    assert tracks_of(video(box(index=1), box(RIGHT))).left_out == {"boxes with no track id": 1}
    assert len(tracks_of(video(box(index=1), box(RIGHT, "rider", index=1)))) == 2
    with pytest.raises(fof.FairnessError, match="No person has a track id"):
        tracks_of(video(box()))
    with pytest.raises(fof.FairnessError, match=r"clip0.mp4, frame 1: two people have the same index"):
        tracks_of(video(box(index=1), box(RIGHT, index=1)))


def test_images_without_frame_numbers_are_refused(dataset):
    with pytest.raises(fof.FairnessError, match="takes the frames of videos"):
        fof.evaluate(dataset, "pred", task="tracks")


def with_ids(*ids):
    return {"frames": [{"ground_truth": [box(index=1)], "pred": [found(index=each)]} for each in ids]}


def test_dropping_or_repeating_ids_hides_no_switches(fo):
    rows = tracks_of([with_ids(1, 1, 2, 2, 1), with_ids(1, None, None, 1)]).to_pandas()
    assert rows["id_switches"].tolist() == [2, 3]

    same_id = with_ids(1, 1)
    same_id["frames"][0]["pred"].append(found(MIDDLE, index=1))
    with pytest.warns(fof.FairnessWarning, match="two predictions have the same index"):
        assert "id_switches" not in tracks_of([same_id]).metrics


def test_one_missed_track_in_twelve_is_no_finding(fo):
    videos = [walker("x" * 40, site="north") for _ in range(12)] + [walker("x" * 40, site="south") for _ in range(11)]
    dataset = footage.dataset_of([*videos, walker("." * 300, site="south")])

    for task in ("person_detection", "tracks"):
        audit = fof.evaluate(dataset, "pred", task=task)
        assert all(audit.findings(metric=metric).empty for metric in audit.metrics)


def crowd(rng):
    """People who cross each other's paths, and a tracker that is a little off, loses them, and mixes them up."""
    places = rng.uniform(0.2, 0.45, (4, 2))
    ids = np.arange(4)
    frames = []
    for _ in range(30):
        places += rng.normal(0, 0.02, places.shape)
        if rng.random() < 0.2:
            ids = rng.permutation(6)[:4]
        people = [box([*places[n], 0.3, 0.3], index=int(n)) for n in rng.permutation(4) if rng.random() < 0.9]
        seen = [n for n in range(4) if rng.random() < 0.8]
        boxes = [found([*places[n] + rng.normal(0, 0.03, 2), 0.3, 0.3], rng.random(), index=int(ids[n])) for n in seen]
        frames.append({"ground_truth": people, "pred": boxes})
    return {"frames": frames}


def switches_by_motmetrics(video, threshold):
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for frame in video["frames"]:
        sides = frame["ground_truth"], [label for label in frame["pred"] if label["confidence"] >= threshold]
        people, boxes = ([label["bounding_box"] for label in side] for side in sides)
        ious = np.reshape(coco_masks.iou(people, boxes, [0] * len(boxes)), (len(people), len(boxes)))
        accumulator.update(
            *([label["index"] for label in side] for side in sides), np.where(ious >= 0.5, 1 - ious, np.nan)
        )
    events = accumulator.mot_events
    return [int(((events["Type"] == "SWITCH") & (events["OId"] == person)).sum()) for person in range(4)]


@settings(max_examples=draws(6))
@given(seed=st.integers(0, 10**6), threshold=st.sampled_from([0.0, 0.3]))
def test_identity_switches_equal_those_of_motmetrics(fo, seed, threshold):
    rng = np.random.default_rng(seed)
    videos = [crowd(rng) for _ in range(4)]
    rows = tracks_of(videos, min_confidence=threshold).to_pandas().set_index("id")

    ours = np.zeros((4, 4))
    for position, video in enumerate(videos):
        for person in (person for frame in video["frames"] for person in frame["ground_truth"]):
            ours[position, person["index"]] += rows["id_switches"].get(str(person["_id"]), 0)
    assert ours.tolist() == [switches_by_motmetrics(video, threshold) for video in videos]
    assert ours.sum() > 10


def test_intervals_over_tracks_cover_and_null_audits_find_little():
    """`benchmarks/track_simulations.py` runs the same at a size that can show the rates to a point."""
    for rates in track_simulations.simulate(n_audits=25, n_tracks=24, seed=0).values():
        assert min(rates["coverage"].values()) >= 0.88
        assert rates["findings"] <= 0.08
