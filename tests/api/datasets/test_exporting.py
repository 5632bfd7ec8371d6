import json
import shutil

import pandas as pd
import pytest
import yaml
from pycocotools.coco import COCO

import fiftyone_fairness as fof
from fiftyone_fairness.core import output_folders
from support.processes import python

PEOPLE = "ground_truth.detections"


@pytest.fixture
def audit(dataset):
    return fof.evaluate(dataset, "pred")


def people_by_file(dataset):
    paths, boxes = dataset.values(["filepath", f"{PEOPLE}.bounding_box"])
    return {
        path.rpartition("/")[2]: sorted([round(number, 4) for number in box] for box in of_image)
        for path, of_image in zip(paths, boxes, strict=True)
    }


def test_an_export_loads_again_with_every_person_of_its_images(fo, dataset, name, tmp_path):
    curly = dataset.filter_labels("ground_truth", fo.ViewField("hair") == "curly")
    audit = fof.evaluate(curly, "pred")
    with pytest.warns(fof.FairnessWarning, match="spoils this audit"):
        folder = audit.export(tmp_path / "out", {"hair": "curly"})

    again = fof.load_coco(folder / "images", folder / "labels.json", name=f"{name}-again")

    whole_images = dataset.select(curly.values("id"))
    assert people_by_file(again) == people_by_file(whole_images)
    assert again.values(f"{PEOPLE}.hair") == whole_images.values(f"{PEOPLE}.hair")
    assert len(COCO(folder / "labels.json").anns) == whole_images.count(PEOPLE) > len(audit)


def test_the_table_says_who_was_missed_and_why(audit, tmp_path):
    folder = audit.export(tmp_path / "out", missed=True)

    (person,) = pd.read_csv(folder / "people.csv").to_dict("records")
    assert person["id"] == audit.view(missed=True).values(f"{PEOPLE}.id", unwind=True)[0]
    assert (folder / person["file"]).is_file()
    assert (person["cause"], pd.isna(person["confidence"])) == ("no prediction near", True)


def test_yolo_keeps_photos_of_one_name_apart(fo, dataset, tmp_path):
    first, second = dataset.limit(2)
    (tmp_path / "other").mkdir()
    second.filepath = str(shutil.copy(second.filepath, tmp_path / "other" / first.filename))
    second.save()

    folder = fof.evaluate(dataset, "pred").export(tmp_path / "out", format="yolo")

    again = fo.Dataset.from_dir(dataset_type=fo.types.YOLOv5Dataset, yaml_path=str(folder / "data.yaml"), split="train")
    with_people = [boxes for boxes in people_by_file(dataset.skip(1)).values() if boxes]
    with_people += people_by_file(dataset.limit(1)).values()
    assert sorted(people_by_file(again).values()) == sorted(with_people)
    assert yaml.safe_load((folder / "data.yaml").read_text())["names"] == {0: "person"}


def test_real_masks_and_crowds_come_back_pixel_for_pixel(data, name, tmp_path):
    source = data / "coco_people"
    dataset = fof.load_coco(source / "images", source / "instances.json", name=name)
    fof.import_predictions(dataset, source / "detr_results.json", label_field="pred")

    exported = COCO(fof.evaluate(dataset, "pred").export(tmp_path / "out", missed=True) / "labels.json")

    def areas(coco, file_name):
        (image,) = (number for number, entry in coco.imgs.items() if entry["file_name"] == file_name)
        return sorted((entry["iscrowd"], int(coco.annToMask(entry).sum())) for entry in coco.imgToAnns[image])

    original = COCO(source / "instances.json")
    assert exported.imgs
    for image in exported.imgs.values():
        assert areas(exported, image["file_name"]) == areas(original, image["file_name"])


def test_a_folder_that_holds_other_files_is_left_alone(audit, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".mine").write_text("kept")

    with pytest.raises(fof.FairnessError, match="no empty folder"):
        audit.export(tmp_path / "out")

    assert [path.name for path in (tmp_path / "out").iterdir()] == [".mine"]


def test_a_stopped_export_leaves_nothing(audit, tmp_path):
    def stop(share, _label):
        if share > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        audit.export(tmp_path / "parent" / "out", progress=stop)

    assert list((tmp_path / "parent").iterdir()) == []


def test_a_killed_process_leaves_no_folder_and_the_next_clears_its_draft(tmp_path):
    folder = tmp_path / "out"
    python(f"""
import os, pathlib
from fiftyone_fairness.core import output_folders
with output_folders.drafting(pathlib.Path({str(folder)!r})) as draft:
    (draft / "half").touch()
    os._exit(0)""")
    assert not folder.exists()

    with output_folders.drafting(folder) as draft:
        (draft / "whole").touch()

    assert [path.name for path in tmp_path.rglob("*")] == ["out", "whole"]


def test_facet_is_refused_however_it_was_loaded(dataset, tmp_path):
    sample = dataset.first()
    for attribute in ("skin_tone", "hairtype", "class2"):
        sample.ground_truth.detections[0][attribute] = "any"
    sample.save()

    with pytest.raises(fof.FairnessError, match="forbids training"):
        fof.evaluate(dataset, "pred").export(tmp_path / "out")

    assert not (tmp_path / "out").exists()


def test_a_stale_audit_or_a_missing_photo_is_refused(dataset, audit, tmp_path):
    (tmp_path / "gone.jpg").write_text(json.dumps("no photo"))
    shutil.copy(tmp_path / "gone.jpg", dataset.first().filepath)
    with pytest.raises(fof.FairnessError, match=dataset.first().filename):
        audit.export(tmp_path / "out")

    dataset.clear_sample_field("pred")
    with pytest.raises(fof.FairnessError, match="stale"):
        audit.export(tmp_path / "out")
