"""Audits of the frames of videos, and what is refused by name."""

import contextlib
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import fiftyone_fairness as fof
from fiftyone_fairness.panels import answers
from support import app_forms, footage
from support.draws import draws
from support.footage import LEFT, MIDDLE, RIGHT, box, found, walker
from support.gates import against, passes


def street(fo):
    """Two videos of six frames. Whoever wears a hood is found only in daylight, which is the first three."""

    def frame(number):
        people = [box(LEFT, index=1, hat="cap"), box(RIGHT, index=2, hat="hood")]
        seen = [found(LEFT), found(RIGHT, 0.6)] if number <= 3 else [found(LEFT)]
        mood = fo.Classification(label="calm")
        guess = fo.Classification(label="calm" if number <= 3 else "busy")
        return {
            "ground_truth": people,
            "pred": seen,
            "light": "day" if number <= 3 else "night",
            "mood": mood,
            "guess": guess,
        }

    videos = [{"site": site, "frames": [frame(number) for number in range(1, 7)]} for site in ("north", "south")]
    return footage.dataset_of(videos)


@pytest.fixture(scope="module")
def videos(fo):
    return street(fo)


def recalls(audit, attribute):
    return dict(audit.by_group(attribute)[[attribute, "value"]].to_numpy().tolist())


def test_attributes_may_be_on_the_label_the_frame_or_the_video(videos):
    audit = fof.evaluate(videos, "frames.pred", gt_field="frames.ground_truth")

    assert (audit.task, len(audit), audit.recall().value) == ("person_detection", 24, 0.75)
    assert recalls(audit, "hat") == {"cap": 1, "hood": 0.5}
    assert recalls(audit, "light") == {"day": 1, "night": 0.5}
    assert recalls(audit, "site") == {"north": 0.75, "south": 0.75}
    assert "24 rows of 4 people" in str(audit)
    assert audit.estimate(metric="fppi").n == 12


def test_without_tracks_the_video_is_the_cluster(fo):
    frames = [[{"ground_truth": [box(LEFT), box(RIGHT)], "pred": [found()]} for _ in range(4)] for _ in range(3)]
    table = fof.evaluate(footage.dataset_of([{"frames": each} for each in frames]), "pred").outcomes

    assert len(np.unique(table.clusters[table.people])) == 3


def test_an_instance_is_a_track_too(fo):
    instances = [{"_id": box()["_id"], "_cls": "Instance"} for _ in range(2)]
    frames = [
        {
            "ground_truth": [box(at, instance=who) for at, who in zip((LEFT, RIGHT), instances, strict=True)],
            "pred": [found()],
        }
        for _ in range(4)
    ]
    dataset = footage.dataset_of([{"frames": frames}])

    assert "8 rows of 2 people" in str(fof.evaluate(dataset, "pred"))
    assert fof.evaluate(dataset, "pred", task="tracks").to_pandas()["frames_found"].tolist() == [1, 0]


def test_views_of_videos_clips_frames_and_patches_audit_what_they_show(fo, videos):
    field = fo.ViewField
    frames = videos.to_frames(sample_frames="dynamic")
    expected = [
        (videos.match(field("site") == "south"), 12, 0.75),
        (videos.match_frames(field("light") == "night"), 12, 0.5),
        (videos.filter_labels("frames.ground_truth", field("hat") == "hood"), 12, 0.5),
        (videos.to_clips([[(1, 4), (3, 4)], []]), 8, 7 / 8),
        (frames, 24, 0.75),
        (frames.match(field("frame_number") > 4), 8, 0.5),
        (frames.filter_labels("ground_truth", field("hat") == "hood"), 12, 0.5),
        (frames.to_patches("ground_truth").match(field("ground_truth.hat") == "hood"), 12, 0.5),
    ]
    whole = fof.evaluate(videos, "pred", key="whole")
    for view, n, recall in expected:
        audit = fof.evaluate(view, "pred", key="part")
        assert (len(audit), audit.recall().value, audit.estimate(metric="fppi").value) == (n, recall, 0)
        assert "site" in audit.attributes
        assert not fof.load_audit(videos, "part").is_stale
        assert len(fof.rerun_audit(videos, "part")) == len(whole.subset(view)) == n


def test_a_view_that_picks_frames_by_the_predictions_hides_nobody(fo, videos):
    has_two = fo.ViewField("pred.detections").length() == 2
    frames = videos.to_frames(sample_frames="dynamic")
    faint = videos.filter_labels("frames.pred", fo.ViewField("confidence") < 0.7)
    for view in (
        videos.match_frames(has_two),
        videos.to_clips(has_two),
        videos.match_frames(has_two).to_frames(sample_frames="dynamic", sparse=True),
        faint.to_clips("frames.pred"),
        frames.match(has_two),
        frames.filter_labels("pred", fo.ViewField("confidence") < 0.7),
        frames.to_patches("pred"),
    ):
        audit = fof.evaluate(view, "pred", key="picked")
        assert len(audit) == 24
        assert not passes(audit)


def test_frames_that_nobody_labelled_are_not_empty_scenes(fo):
    junk = [found(MIDDLE)]
    frames = [{"ground_truth": [box()], "pred": [found()]}, {"ground_truth": [], "pred": junk}]
    frames += [{"pred": [found(MIDDLE)]} for _ in range(8)]
    dataset = footage.dataset_of([{"frames": frames}])

    for samples in (dataset, dataset.filter_labels("frames.ground_truth", fo.ViewField("label") == "person")):
        with pytest.warns(fof.FairnessWarning, match="Nothing is labelled in 8 frames"):
            fppi = fof.evaluate(samples, "pred").estimate(metric="fppi")
        assert (fppi.value, fppi.n) == (0.5, 2)


@pytest.mark.parametrize("task", ["person_detection", "tracks"])
def test_frames_without_predictions_cannot_help_a_model_pass(fo, task):
    dataset = footage.dataset_of([walker("xxxxx"), *(walker("x????") for _ in range(3))])
    audit = fof.evaluate(dataset, "pred", task=task)

    assert audit.estimate().value == 1
    assert not passes(audit)
    assert fof.evaluate(dataset, "pred", task=task, unpredicted="missed").estimate().value == pytest.approx(0.4)
    assert passes(fof.evaluate(dataset, "pred", task=task, unpredicted="left_out"))


def test_a_change_to_a_frame_makes_the_audit_stale_also_through_a_view_of_frames(fo):
    dataset = footage.dataset_of([walker("xx..")])
    frames = dataset.to_frames(sample_frames="dynamic")
    fof.evaluate(dataset, "pred", key="videos")
    fof.evaluate(frames, "pred", key="frames")
    dataset.set_values("frames.pred", [[fo.Detections()] * 4])

    for key in ("videos", "frames"):
        with pytest.warns(fof.FairnessWarning, match="stale"):
            fof.load_audit(dataset, key)
    assert fof.evaluate(frames, "pred").recall().value == 0


def test_a_copy_of_frames_or_clips_takes_in_whoever_has_joined_it_since(fo):
    dataset = footage.dataset_of([walker("xx", site="north"), walker("..", site="south")])
    in_the_north = fo.ViewField("site") == "north"
    views = {
        "frames": dataset.match(in_the_north).to_frames(sample_frames="dynamic"),
        "clips": dataset.to_clips("frames.ground_truth", other_fields=True).match(in_the_north),
    }
    drawn = views["frames"].take(2)
    whole = fof.evaluate(dataset, "pred", key="whole")
    audits = [fof.evaluate(view, "pred", key=key) for key, view in {**views, "drawn": drawn}.items()]
    n_datasets = len(fo.core.dataset._list_datasets(include_private=True))
    assert not any(audit.is_stale for audit in audits)
    assert len(fo.core.dataset._list_datasets(include_private=True)) == n_datasets
    dataset.set_values("site", ["north", "north"])

    assert all(audit.is_stale for audit in audits)
    for key, view in views.items():
        with pytest.warns(fof.FairnessWarning, match="made again"):
            again = fof.rerun_audit(dataset, key)
        assert (len(again), again.recall().value, again.is_stale) == (4, 0.5, False)
        assert len(whole.subset(view)) == 4
    with pytest.raises(fof.FairnessError, match=r"\(Take\) picks from a copy"):
        fof.evaluate(drawn, "pred")
    assert dataset.count("frames") == 4


def test_clips_that_show_one_frame_in_two_ways_are_refused(fo, videos):
    whole = fof.evaluate(videos, "pred", key="whole")
    clips = videos.to_clips("frames.ground_truth", trajectories=True)
    its_own = fo.ViewField("index") == fo.ViewField("$ground_truth.index")

    assert len(whole.subset(clips)) == 24
    for view, message in (
        (videos.to_trajectories("frames.ground_truth"), "to_trajectories"),
        (clips.filter_labels("frames.ground_truth", its_own, only_matches=False), "with different labels"),
    ):
        with pytest.raises(fof.FairnessError, match=message):
            whole.subset(view)
        with pytest.raises(fof.FairnessError, match=message):
            fof.evaluate(view, "frames.pred", gt_field="frames.ground_truth", key="part")


@pytest.mark.parametrize("task", ["person_detection", "tracks"])
def test_a_model_that_was_scored_on_fewer_frames_than_its_baseline_does_not_pass(fo, task):
    dataset = footage.dataset_of([walker("xx") for _ in range(2)])
    footage.set_frames(dataset, "frames.sparse", [[found()], None, [found()], None])
    dense, sparse = (fof.evaluate(dataset, field, task=task, unpredicted="left_out") for field in ("pred", "sparse"))
    result = against(dense, sparse)

    assert result.verdict == "inconclusive"
    assert "not scored on 2 of the baseline's 4 frames" in result.summary
    assert against(sparse, sparse).verdict == against(dense, sparse, allow_unpredicted=True).verdict == "pass"


def test_other_tasks_and_a_function_take_frames(videos):
    def agrees(truth, prediction):
        return {"agrees": truth.label == prediction.label}

    for task in (None, agrees):
        audit = fof.evaluate(videos, "frames.guess", gt_field="frames.mood", task=task, attributes=["light"])
        assert recalls(audit, "light") == {"day": 1, "night": 0}
        assert len(np.unique(audit.outcomes.clusters)) == 2
        assert audit.view(missed=True).values("frames.frame_number") == [[4, 5, 6]] * 2
        assert len(audit.subset(videos.limit(1))) == 6
        assert not audit.is_stale
    objects = fof.evaluate(videos, "pred", task="detection")
    assert objects.estimate(metric="recall").value == 0.75
    assert objects.view(missed=True).count("frames.ground_truth.detections") == 6


def test_a_view_shows_exactly_those_people_as_videos_or_as_clips(videos):
    audit = fof.evaluate(videos, "pred")
    missed = audit.view({"site": "south"}, missed=True)
    clips = audit.view({"hat": "hood"}, missed=True, patches=True)

    assert missed.values("site") == ["south"]
    assert missed.values("frames.ground_truth.detections.hat", unwind=True) == ["hood"] * 3
    assert clips.values("support") == [[4, 6], [4, 6]]
    assert clips.values("frames.ground_truth.detections.hat", unwind=True) == ["hood"] * 6
    assert not audit.is_stale


@pytest.mark.parametrize("task", ["person_detection", "tracks"])
def test_the_form_the_panel_and_the_report_take_frames(videos, task, tmp_path):
    offered = app_forms.form("evaluate", videos)
    assert (offered["gt_field"].default, offered["pred_field"].type.values) == (
        "frames.ground_truth",
        ["frames.pred", "frames.guess"],
    )
    app_forms.send("evaluate", videos, pred_field="frames.pred", task=task, key=f"form {task}")
    key = f"form {task}"

    assert answers.start(videos)["predictions"] == ["frames.pred", "frames.guess"]
    assert answers.overview(videos, key)["headline"]
    assert answers.details(videos, key, "hat", False)
    assert answers.what_would_help(videos, key, {"hat": "hood"}) is not None
    view, about = answers.show(videos, key, group={"hat": "hood"}, patches=True)
    assert (view.values("support"), about["video"]) == ([[1, 6], [1, 6]], True)
    assert len(answers.show(videos, key, group={"site": "north"}, metric="fppi")[0]) == 1
    assert fof.write_report(fof.load_audit(videos, key), tmp_path / "card.html", faces=True).exists()


def test_a_video_of_over_100_megabytes_is_audited_whole_and_refused_through_a_filter(fo):
    frames = [{"ground_truth": [box(index=1)], "pred": [found(notes="x" * 2**20)]} for _ in range(105)]
    dataset = footage.dataset_of([{"frames": frames}])

    assert len(fof.evaluate(dataset, "pred")) == 105
    with pytest.raises(fof.FairnessError, match="over 100 MB"):
        fof.evaluate(dataset.match_frames(fo.ViewField("frame_number") > 3), "pred")
    dataset.delete()


def test_a_table_of_classes_is_about_whole_videos(fo):
    dataset = footage.dataset_of([walker("x", activity=fo.Classification(label="walk")) for _ in range(2)])
    table = pd.DataFrame({"filename": ["clip0.mp4", "clip1.mp4"], "prediction": ["walk", "run"]})
    fof.import_predictions(dataset, table, label_field="guess")

    assert fof.evaluate(dataset, "guess", gt_field="activity").estimate().value == 0.5


def test_what_needs_image_files_says_that_these_are_videos(videos, tmp_path):
    audit = fof.evaluate(videos, "pred")
    for call in (
        lambda: fof.apply_classifier(videos, lambda picture: "a", label_field="guess2"),
        lambda: fof.apply_clip(videos),
        lambda: fof.measure_conditions(videos),
        lambda: fof.discover(audit),
        lambda: fof.plan_labels(audit, 4),
        lambda: audit.export(tmp_path / "out"),
    ):
        with pytest.raises(fof.FairnessError, match="of the type video, which it does not support"):
            call()
    with pytest.raises(fof.FairnessError, match=r"^measure_conditions takes images"):
        fof.measure_conditions(videos)


def test_unsupported_fields_and_media_are_named(fo, videos):
    events = fo.Dataset()
    events.add_sample(
        fo.Sample(
            "/synthetic/a.mp4",
            ground_truth=fo.TemporalDetections(),
            pred=fo.TemporalDetections(),
            kind=fo.Classification(label="a"),
        )
    )
    with pytest.raises(
        fof.FairnessError, match="ground_truth is a field of the type TemporalDetections, which no task"
    ):
        fof.evaluate(events, "pred")
    with pytest.raises(fof.FairnessError, match="pred is a field of the type TemporalDetections"):
        fof.evaluate(events, "pred", gt_field="kind")
    with pytest.raises(fof.FairnessError, match="one belongs to whole videos and the other to their frames"):
        fof.evaluate(videos, "site", gt_field="frames.mood")

    with pytest.raises(fof.FairnessError, match="leaves out those that have no image file"):
        fof.evaluate(videos.to_frames(), "pred")

    clouds = fo.Dataset()
    clouds.add_sample(fo.Sample("/synthetic/a.pcd", ground_truth=fo.Detections(), pred=fo.Detections()))
    with pytest.raises(fof.FairnessError, match="of the type point-cloud"):
        fof.evaluate(clouds, "pred")
    with pytest.raises(fof.FairnessError, match="of the type point-cloud"):
        fof.apply_detector(clouds, footage.find_red, label_field="found")


def coco_recalls(frames):
    """By label id, the share of IoU thresholds at which pycocotools matches it."""
    scale = np.tile([footage.WIDTH, footage.HEIGHT], 2)

    def as_coco(field):
        labels = [(image, label) for image, frame in enumerate(frames) for label in frame[field]]
        coco = COCO()
        annotations = [
            {
                "id": n,
                "image_id": image,
                "category_id": 1,
                "iscrowd": 0,
                "area": 1,
                "score": label.get("confidence"),
                "bbox": (label["bounding_box"] * scale).round(6).tolist(),
            }
            for n, (image, label) in enumerate(labels, start=1)
        ]
        coco.dataset = {
            "images": [{"id": n} for n in range(len(frames))],
            "categories": [{"id": 1}],
            "annotations": annotations,
        }
        coco.createIndex()
        return coco, [str(label["_id"]) for _, label in labels]

    with contextlib.redirect_stdout(io.StringIO()):
        (truth, ids), (predictions, _) = as_coco("ground_truth"), as_coco("pred")
        evaluation = COCOeval(truth, predictions, "bbox")
        evaluation.params.areaRng = [[0, 1e10]]
        evaluation.evaluate()
    return {
        ids[number - 1]: share
        for image in filter(None, evaluation.evalImgs)
        for number, share in zip(image["gtIds"], (image["gtMatches"] > 0).mean(axis=0), strict=True)
    }


@settings(max_examples=draws(5))
@given(seed=st.integers(0, 10**6))
def test_frame_matches_equal_those_of_pycocotools(fo, seed):
    rng = np.random.default_rng(seed)

    def somewhere():
        return (np.array([*rng.integers(0, 12, 2), *rng.integers(30, 40, 2)]) / 100).tolist()

    def frame():
        people = [box(somewhere(), index=index) for index in range(rng.integers(1, 4))]
        return {
            "ground_truth": people,
            "pred": [found(somewhere(), rng.integers(1, 5) / 5) for _ in range(rng.integers(5))],
        }

    videos = [{"frames": [frame() for _ in range(25)]} for _ in range(3)]
    rows = fof.evaluate(footage.dataset_of(videos), "pred").to_pandas()

    expected = coco_recalls([frame for video in videos for frame in video["frames"]])
    assert dict(zip(rows["id"], rows["mar"], strict=True)) == pytest.approx(expected)
