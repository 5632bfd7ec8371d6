"""Models on real video files, and the files of MOTChallenge and Ultralytics."""

import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.core import videos
from support import app_forms, footage
from support.footage import find_red
from support.gates import passes


@pytest.fixture
def files(tmp_path):
    """Two sequences of twelve frames, and a perfect tracker's results."""
    return footage.write_mot(tmp_path)


@pytest.fixture
def walks(files, name):
    return fof.import_dataset(files[0], name=name)


def with_predictions(dataset, field="pred"):
    return dataset.match_frames({"$gt": [f"$$this.{field}", None]}, omit_empty=False).values("frames.frame_number")


def test_a_detector_runs_on_every_frame_and_opens_each_video_once(walks, monkeypatch):
    opened = []
    read_frames = videos.read_frames
    monkeypatch.setattr(videos, "read_frames", lambda path, numbers: opened.append(path) or read_frames(path, numbers))
    loaded = walks.first().frames[1]
    run = fof.apply_detector(walks, find_red, label_field="pred", batch_size=1)

    assert (run.label_field, run.processed, len(opened)) == ("frames.pred", 24, 2)
    assert len(loaded.pred.detections) == 1
    audit = fof.evaluate(walks, "frames.pred")
    # A box from the frame before or after would overlap by 78%.
    assert audit.recall().value >= 0.9
    assert audit.info["model"]["model"] == "find_red"


def test_a_run_on_every_nth_frame_is_audited_there_and_can_be_completed(walks):
    run = fof.apply_detector(walks, find_red, label_field="pred", every=5)
    assert with_predictions(walks) == [[1, 6, 11]] * 2
    audit = fof.evaluate(walks, "pred")
    assert (run.processed, len(audit), sum(audit.left_out.values())) == (6, 6, 18)
    assert passes(audit) and passes(fof.evaluate(walks, "pred", task="tracks"))

    rest = fof.apply_detector(walks, find_red, label_field="frames.pred")
    assert (rest.processed, rest.already_done) == (18, 6)
    fof.apply_detector(walks, find_red, label_field="pred", every=6, overwrite=True)
    assert with_predictions(walks) == [[1, 7]] * 2


def test_deleting_frames_of_a_run_on_every_nth_takes_away_its_excuse(walks):
    fof.apply_detector(walks, find_red, label_field="pred", every=2)
    walks.limit(1).set_values("frames.pred", [[None] * 12])

    assert not passes(fof.evaluate(walks, "pred"))


def test_a_stopped_run_continues_where_it_was(walks):
    calls = []

    def stumbling(picture):
        calls.append(1)
        if len(calls) == 17:
            raise KeyboardInterrupt
        return find_red(picture)

    with pytest.raises(KeyboardInterrupt):
        fof.apply_detector(walks, stumbling, label_field="pred")
    rest = fof.apply_detector(walks, stumbling, label_field="pred")

    assert (rest.already_done, rest.processed) == (16, 8)
    assert fof.evaluate(walks, "pred").recall().value >= 0.9


def test_nothing_outside_clips_or_a_view_of_frames_changes(fo, walks):
    fof.apply_detector(walks.to_clips([[(2, 4), (4, 5)], []]), find_red, label_field="pred")
    assert with_predictions(walks) == [[2, 3, 4, 5], []]

    frames = walks.to_frames(sample_frames="dynamic").match(fo.ViewField("frame_number") == 9)
    fof.apply_detector(frames, find_red, label_field="pred")
    assert with_predictions(walks) == [[2, 3, 4, 5, 9], [9]]
    assert frames.count("pred.detections") == 2


def test_a_video_without_labels_or_metadata_gets_valid_frames(fo, files):
    dataset = fo.Dataset()
    dataset.add_sample(fo.Sample(files[0] / "north/north.avi"))
    fof.apply_detector(dataset, find_red, label_field="pred")

    sample = dataset.first()
    sample.frames[12].pred.detections[0].label = "walker"
    sample.save()
    assert dataset.clone().count_values("frames.pred.detections.label") == {"person": 11, "walker": 1}


def test_a_truncated_and_a_missing_video_are_named_and_counted(walks, files):
    north = files[0] / "north/north.avi"
    content = north.read_bytes()
    north.write_bytes(content[: (content.index(b"movi") + len(content)) // 2])
    (files[0] / "south/south.avi").unlink()
    with pytest.warns(fof.FairnessWarning, match=r"2 videos.*north.avi is cut short.*south.avi cannot be read"):
        run = fof.apply_detector(walks, find_red, label_field="pred")

    assert 3 <= run.processed <= 9
    assert f"leaves {12 - run.processed} frames unread" in run.unreadable[str(north)]
    assert sum(fof.evaluate(walks, "pred").left_out.values()) == 24 - run.processed


@pytest.mark.parametrize("as_images", [False, True])
def test_mot_labels_and_results_go_to_an_audit_of_tracks_with_attributes(name, tmp_path, as_images):
    labels, results = footage.write_mot(tmp_path, as_images=as_images)
    lines = (results / "south.txt").read_text().splitlines()
    (results / "south.txt").write_text("\n".join(lines[3:8] + [line.replace(",7,", ",8,") for line in lines[8:]]))
    dataset = fof.import_dataset(labels, name=name)
    fof.add_attributes(
        dataset, pd.DataFrame({"track_id": ["north/1", "south/1"], "hat": ["cap", "hood"]}), on="track_id"
    )
    imported = fof.import_predictions(dataset, results, label_field="pred")
    audit = fof.evaluate(dataset, "pred", task="tracks")

    assert (dataset.media_type, imported.predictions) == ("image" if as_images else "video", 21)
    rows = audit.to_pandas()[["hat", "frames_found", "time_to_find", "id_switches"]]
    assert rows.to_numpy().tolist() == [["cap", 1, 0, 0], ["hood", 0.75, pytest.approx(3 if as_images else 0.3), 1]]
    assert len(audit.view({"hat": "hood"}, patches=True)) == (12 if as_images else 1)
    assert fof.evaluate(dataset, "pred").recall({"hat": "cap"}).value == 1


def test_mot_boxes_count_from_one_and_distractors_are_neither_missed_nor_false(files, name):
    labels, results = files
    extra = {2: "150,1,20,40,0,12,1", 3: "150,50,20,40,0,1,1", 4: "175,1,20,40,1,3,1"}
    with (labels / "north/gt/gt.txt").open("a") as file:
        file.writelines(f"1,{track},{rest}\n" for track, rest in extra.items())
    with (results / "north.txt").open("a") as file:
        file.writelines(f"1,{track},{rest.rsplit(',', 3)[0]},0.9,-1,-1,-1\n" for track, rest in extra.items())
    dataset = fof.import_dataset(labels, name=name)
    fof.import_predictions(dataset, results, label_field="pred")
    audit = fof.evaluate(dataset, "pred")

    first = dataset.first().frames[1].ground_truth.detections[0]
    assert np.multiply(first.bounding_box, [200, 100, 200, 100]).tolist() == pytest.approx([8, 16, 32, 64])
    # Only the box on the car is false.
    assert (len(audit), audit.recall().value, audit.estimate(metric="fppi").value) == (24, 1, pytest.approx(1 / 24))


def test_results_on_every_nth_frame_must_be_declared(walks, files):
    for path in files[1].iterdir():
        path.write_text("\n".join(path.read_text().splitlines()[::2]))
    with pytest.raises(fof.FairnessError, match="pass every=2"):
        fof.import_predictions(walks, files[1], label_field="pred")

    fof.import_predictions(walks, files[1], label_field="pred", every=2)
    assert passes(fof.evaluate(walks, "pred", task="tracks"))
    fof.import_predictions(walks, files[1], label_field="pred", every=1)
    assert fof.evaluate(walks, "pred").recall().value == 0.5


def test_results_end_early_only_where_the_model_was_given_frames(walks, files, recwarn):
    for path in files[1].iterdir():
        path.write_text(path.read_text().splitlines()[0])
    fof.import_predictions(walks, files[1], label_field="pred", every=12)
    assert not [warning for warning in recwarn if "second half" in str(warning.message)]

    with pytest.warns(fof.FairnessWarning, match=r"second half of north, south, so everyone there counts as missed\.$"):
        fof.import_predictions(walks, files[1], label_field="pred", every=6)


def test_mot_files_with_a_bom_crlf_and_blank_lines_give_the_clean_result(files, name):
    labels, results = files
    for path in (labels / "south/gt/gt.txt", results / "south.txt"):
        path.write_bytes(("\ufeff" + path.read_text().replace("\n", "\r\n\r\n")).encode())
    dataset = fof.import_dataset(labels, name=name)
    fof.import_predictions(dataset, results, label_field="pred")

    for field in ("ground_truth", "pred"):
        for key in ("bounding_box", "index", "confidence"):
            clean, variant = dataset.values(f"frames.{field}.detections.{key}")
            assert variant == clean and len(clean) == 12


def test_a_video_without_a_file_of_results_cannot_help_a_model_pass(walks, files):
    with pytest.warns(fof.FairnessWarning, match=r"nothing for 1 video \(south\)"):
        fof.import_predictions(walks, files[1] / "north.txt", label_field="pred", model="tracker")
    assert not passes(fof.evaluate(walks, "pred"))

    fof.import_predictions(walks, files[1] / "south.txt", label_field="pred", model="tracker")
    assert passes(fof.evaluate(walks, "pred"))


@pytest.mark.parametrize("stride", [1, 3])
def test_ultralytics_tracked_text_lands_on_its_frames(walks, tmp_path, stride):
    (tmp_path / "labels").mkdir()
    for video in ("north", "south"):
        for count, (left, top, width, height) in enumerate(footage.walking(12)[1][stride - 1 :: stride], start=1):
            centre = f"{(left + width / 2) / 200} {(top + height / 2) / 100}"
            line = f"0 {centre} {width / 200} {height / 100} 0.9 {1 + (count > 2)}\n"
            (tmp_path / "labels" / f"{video}_{count}.txt").write_text(line)
    app_forms.send(
        "import_predictions",
        walks,
        _kind="folder",
        source={"absolute_path": str(tmp_path / "labels")},
        label_field="pred",
        every=stride,
    )

    assert fof.evaluate(walks, "pred").recall().value == 1
    assert fof.evaluate(walks, "pred", task="tracks").to_pandas()["id_switches"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0,7,9,17,32,64,0.9,-1,-1,-1", "line 13: there is no such frame"),
        ("13,7,9,17,32,64,0.9,-1,-1,-1", "line 13: the dataset has no such frame of north"),
        ("3,7,9,17,32,64,0.9,-1,-1,-1", "line 13: this frame has a box with that id already"),
        ("3,8,9,17,-32,64,0.9,-1,-1,-1", "line 13: the box has a negative width"),
        ("3,8,,9,17,32,64,0.9,-1,-1,-1", "line 13 is '3,8,,9"),
        ("3,8,9,17,32,6", "line 13 has 6 numbers, and the first line 10"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_written(walks, files, line, message):
    with (files[1] / "north.txt").open("a") as file:
        file.write(line)
    with pytest.raises(fof.FairnessError, match=f"north.txt, {message}"):
        fof.import_predictions(walks, files[1], label_field="pred")

    assert not walks.has_frame_field("pred")
