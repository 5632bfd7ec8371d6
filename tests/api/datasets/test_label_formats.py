import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.errors import collect_notes
from fiftyone_fairness.loaders import drafts, formats
from support import exports
from support.draws import draws
from support.scene import PEOPLE, RECALL, SIZES, Scene, recalls

WITH_ATTRIBUTES = [exports.voc, exports.cvat, exports.bdd, exports.label_studio]
VOC_FILE = "Annotations/park.xml"
YOLO_FILE = "labels/val/park.txt"


def read(path, split=None):
    """The photos by name, as `import_dataset` would store them."""
    from fiftyone_fairness.api.datasets.label_formats import READERS

    labels = formats.find(path)
    content = drafts.finish(READERS[labels.format](drafts.Request(labels.path, split=split)), split, False)
    return {photo.path.rpartition("/")[2]: photo for photo in content.photos}


def people(path, image="park.jpg"):
    return read(path)[image].listed(GROUND_TRUTH)


def in_pixels(label, image="park.jpg"):
    return (np.array(label.box) * np.tile(SIZES[image], 2)).round(3).tolist()


def edited(path, old, new, part=None):
    """Replace the first `old` in the export, or in one of its files."""
    file = path
    if part is not None:
        file = (path if path.is_dir() else path.parent) / part
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))
    return path


@pytest.mark.parametrize("export", [exports.yolo, *WITH_ATTRIBUTES])
def test_every_format_is_recognised_from_its_folder_and_keeps_fractions_of_a_pixel(fo, scene, export):
    export(scene)

    photos = read(next(scene.folder.glob("street-*")))

    boxes = [(image, in_pixels(label, image)) for image in SIZES for label in photos[image].labels[GROUND_TRUTH]]
    assert boxes == [(image, list(box)) for image, box, *_ in PEOPLE]


@pytest.mark.parametrize("export", WITH_ATTRIBUTES)
def test_attributes_are_kept(fo, scene, export):
    assert [label.fields["hair"] for label in people(export(scene))] == ["curly", "wavy", "curly"]


@pytest.mark.parametrize("export", [exports.cvat, exports.json_lines])
def test_an_import_leads_to_an_audit(scene, name, export):
    dataset = fof.import_dataset(export(scene), name=name)
    fof.import_predictions(dataset, scene.detection_table(), label_field="pred")

    assert (len(dataset), dataset.persistent) == (4, True)
    assert recalls(fof.evaluate(dataset, "pred")) == RECALL


def test_real_people_score_the_same_after_a_round_trip_through_each_format(fo, data, tmp_path, name):
    folder = data / "coco_people"
    original = fof.load_coco(folder / "images", folder / "instances.json", name=name)
    # YOLO cannot mark a crowd, so all formats get the 138 people alone.
    only_people = original.filter_labels(GROUND_TRUTH, fo.ViewField("iscrowd") == 0, only_matches=False)
    types = (fo.types.YOLOv5Dataset, fo.types.VOCDetectionDataset, fo.types.CVATImageDataset, fo.types.BDDDataset)

    mean_recalls = []
    for kind in types:
        exported = tmp_path / kind.__name__
        only_people.export(str(exported), kind, label_field=GROUND_TRUTH, export_media="symlink")
        dataset = fof.import_dataset(exported, name=f"{name}-again", overwrite=True)
        fof.import_predictions(dataset, folder / "detr_results.json", label_field="detr", categories={1: "person"})
        recall = fof.evaluate(dataset, "detr").recall()

        assert (len(dataset), recall.n) == (28, 138)
        mean_recalls.append(recall.value)

    # These are pycocotools' figures. FiftyOne's VOC exporter cuts the corners to whole pixels, which costs 0.0051.
    yolo, voc, cvat, bdd = mean_recalls
    assert [yolo, cvat, bdd] == pytest.approx([0.628261] * 3, abs=0.005)
    assert voc == pytest.approx(0.623188, abs=1e-6)


def test_other_formats_go_through_their_importer_in_fiftyone(fo, dataset, tmp_path, name):
    dataset.export(str(tmp_path / "kitti"), fo.types.KITTIDetectionDataset, label_field=GROUND_TRUTH)
    dataset.export(str(tmp_path / "native"), fo.types.FiftyOneDataset)

    kitti = fof.import_dataset(tmp_path / "kitti", name=f"{name}-kitti")
    native = fof.import_dataset(tmp_path / "native", name=f"{name}-native", format=fo.types.FiftyOneDataset)

    assert kitti.count("ground_truth.detections") == 6
    assert recalls(fof.evaluate(native, "pred")) == RECALL


@pytest.mark.parametrize(
    ("export", "part", "old", "new", "message"),
    [
        (exports.yolo, YOLO_FILE, "0 ", "7 ", "park.txt, line 1: the class 7 has no name"),
        (exports.yolo, YOLO_FILE, "0 ", "-1 ", "the class -1 has no name"),
        (exports.yolo, YOLO_FILE, "0.8\n", "0.8 0.9\n", "line 1 has 5 numbers .* import_predictions"),
        (exports.yolo, YOLO_FILE, "0.1275", "25.5", "line 1 has the value 25.5, but .* fractions"),
        (exports.yolo, YOLO_FILE, "0.15", "-0.15", "line 1: .* negative size"),
        (exports.yolo, None, "val: images/val", "val: [", "data.yaml is not valid YAML"),
        (exports.yolo, None, "images/val", "elsewhere", "leads to no labelled photos"),
        (exports.voc, VOC_FILE, "</annotation>", "", "park.xml is not valid XML"),
        (exports.voc, VOC_FILE, "<xmin>10.5</xmin>", "", "park.xml, object 1 lacks 'xmin'"),
        (exports.voc, VOC_FILE, "10.5", "10,5", "object 1: xmin is '10,5', which is not a number"),
        (exports.voc, VOC_FILE, "<width>200", "<width>400", "park.jpg is 400 x 100, but it is 200 x 100"),
        (exports.voc, VOC_FILE, "<annotation>", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>', "entities are disabled"),
        (exports.cvat, None, ' xtl="10.5"', "", "park.jpg, box 1 lacks 'xtl'"),
        (exports.cvat, None, "lane.jpg", "park.jpg", "labels the image .*park.jpg twice"),
        (exports.cvat, None, "<version>", "<track/><version>", "tracks of a video"),
        (exports.bdd, None, '"x1": 10.5', '"x1": null', "park.jpg, label 1: x1 is None"),
        (exports.bdd, None, "}]}", "}]", "det_val.json, line 1, column .* not valid JSON"),
        (exports.label_studio, None, '"annotations": [', '"annotations": [{"result": []}, ', "task 1 has 2 annot"),
        (exports.label_studio, None, '["person"]', "[]", "task 1, region r0 has no class"),
        (exports.json_lines, None, '"person", ', "", "line 1: each key of 'objects' must hold a list with one entry"),
    ],
)
def test_a_bad_file_is_named_and_leaves_no_dataset(fo, scene, name, export, part, old, new, message):
    path = edited(export(scene), old, new, part)

    with pytest.raises(fof.FairnessError, match=message):
        fof.import_dataset(path, name=name)

    assert [other for other in fo.list_datasets() if other.startswith(name)] == []


def test_an_importer_that_finds_nothing_leaves_the_old_dataset(fo, dataset, tmp_path):
    (tmp_path / "data").mkdir()

    with pytest.raises(fof.FairnessError, match=r"Read as KITTIDetectionDataset, .* has no samples"):
        fof.import_dataset(tmp_path, name=dataset.name, format="kitti", overwrite=True)

    assert [other for other in fo.list_datasets() if other.startswith(dataset.name)] == [dataset.name]
    assert len(dataset) == 4


def test_a_folder_with_two_sets_of_labels_is_not_guessed_at(scene):
    exports.cvat(scene)
    scene.coco()

    with pytest.raises(fof.FairnessError, match=r"labels.json \(COCO\), street-cvat/annotations.xml \(CVAT\)"):
        formats.find(scene.folder)
    assert formats.find(scene.folder, "cvat").path.name == "annotations.xml"


@pytest.mark.parametrize("export", [exports.yolo, *WITH_ATTRIBUTES, Scene.coco])
def test_load_table_points_to_the_right_function(scene, name, export):
    with pytest.raises(fof.FairnessError, match="load_coco" if export is Scene.coco else "import_dataset"):
        fof.load_table(scene.images, export(scene), name=name)


def test_the_tools_words_for_not_set_are_unknown_and_leave_numbers_numbers(fo, scene):
    ages = edited(exports.cvat(scene), '"hair">curly', '"age">__undefined__')
    edited(ages, '"hair">wavy', '"age">34')

    assert [label.fields.get("age") for label in people(ages)] == [None, 34, None]
    assert "pose" not in people(exports.voc(scene))[0].fields
    assert {photo.fields.get("weather") for photo in read(exports.bdd(scene)).values()} == {None, "rainy"}


def test_a_range_with_an_underscore_is_not_a_number(fo, scene):
    assert people(edited(exports.cvat(scene), '"hair">curly', '"age">20_29'))[0].fields["age"] == "20_29"
    assert people(edited(exports.voc(scene), "<hair>", "<age>20_29</age><hair>", VOC_FILE))[0].fields["age"] == "20_29"


def test_yolo_splits_are_named_and_one_can_be_chosen(fo, scene):
    path = exports.yolo(scene)
    for kind, file in (("images", "shop.jpg"), ("labels", "shop.txt")):
        (path.parent / "train" / kind).mkdir(parents=True)
        shutil.move(path.parent / kind / "val" / file, path.parent / "train" / kind)
    edited(path, "val:", "path: /on/another/machine\ntrain: ../train/images\nval:")

    with pytest.warns(fof.FairnessWarning, match="looks better than it is on the photos that it was trained on"):
        assert read(path)["shop.jpg"].fields == {"split": "train"}
    assert sorted(read(path, "val")) == ["lane.jpg", "park.jpg", "wall.jpg"]


def test_yolo_polygons_become_masks_and_poses_keypoints(fo, scene):
    path = exports.yolo(scene)
    for other in ("shop", "lane"):
        (path.parent / f"labels/val/{other}.txt").unlink()

    (path.parent / YOLO_FILE).write_text("0 0.1 0.1 0.5 0.1 0.1 0.9\n")
    (outlined,) = people(path)
    (path.parent / YOLO_FILE).write_text("0 0.3 0.5 0.4 0.8 0.2 0.3 2 0 0 0\n")
    (posed,) = people(edited(path, "val:", "kpt_shape: [2, 3]\nval:"))

    assert in_pixels(outlined) == in_pixels(posed) == [20, 10, 80, 80]
    assert outlined.mask is not None
    assert posed.fields["keypoints"] == [40, 30, 2, 0, 0, 0]


def test_what_yolo_leaves_out_is_said(fo, scene):
    path = edited(exports.yolo(scene), "0 ", "0 0.1275 0.5 0.15 0.8\n0 ", YOLO_FILE)
    (path.parent / "images/val/shop.jpg").unlink()

    with collect_notes() as notes:
        assert len(people(path)) == 3

    assert notes == [
        "data.yaml: left out 1 label file with no photo in it: shop.txt.",
        "data.yaml: left out 1 repeated line (park.txt, line 2).",
    ]


def test_voc_photos_are_not_confused_with_their_masks_or_a_stale_name(fo, scene):
    path = edited(exports.voc(scene), "park.jpg", "lane.jpg", VOC_FILE)
    scene.write("street-voc/SegmentationClass/park.png", "")
    scene.write("street-voc/ImageSets/Main/val.txt", "park\n")

    assert {name: len(photo.labels[GROUND_TRUTH]) for name, photo in read(path, "val").items()} == {"park.jpg": 3}


def test_cvat_rotations_masks_grouped_polygons_and_tags_are_not_lost(fo, scene):
    more = (
        '<mask label="person" rle="0, 200" left="5" top="6" width="10" height="20"/>'
        '<polygon label="person" points="0,0;10,0;0,10" group_id="4"/>'
        '<polygon label="person" points="20,20;30,20;30.5,40" group_id="4"/>'
        '<tag label="night"><attribute name="site">north</attribute></tag>'
    )
    path = edited(edited(exports.cvat(scene), 'xtl="70"', 'rotation="90" xtl="70"'), "</image>", more + "</image>")

    park = read(path)["park.jpg"]

    boxes = [in_pixels(label) for label in park.labels[GROUND_TRUTH]]
    assert (boxes[1], *boxes[3:]) == ([60, 30, 60, 40], [0, 0, 30.5, 40], [5, 6, 10, 20])
    assert park.fields == {"tag": "night", "site": "north"}


def test_spellings_of_a_class_are_one_class(fo, scene):
    with pytest.warns(fof.FairnessWarning, match="Read 'Person.', 'person' as 'person'"):
        assert people(edited(exports.bdd(scene), '"person"', '"Person."'))[0].label == "person"


def test_a_bdd_crowd_is_a_crowd(fo, scene):
    assert people(edited(exports.bdd(scene), '"hair": "curly"', '"crowd": true'))[0].fields["iscrowd"]


def test_label_studio_reads_the_whole_image_and_leaves_out_what_nobody_labelled(fo, scene):
    tasks = json.loads(exports.label_studio(scene).read_text())
    tasks[0]["data"]["site"] = "north"
    tasks[0]["annotations"][0]["result"].append({"type": "number", "from_name": "lux", "value": {"number": 40}})
    tasks[0]["annotations"][0]["result"][0]["type"] = "RectangleLabels"
    tasks[1]["annotations"][0]["was_cancelled"] = True

    with pytest.warns(fof.FairnessWarning, match="left out 1 task that nobody labelled: 2"):
        photos = read(scene.write("street-studio/export.json", tasks))

    assert sorted(photos) == ["lane.jpg", "park.jpg", "wall.jpg"]
    assert photos["park.jpg"].fields == {"site": "north", "lux": 40}
    assert len(photos["park.jpg"].labels[GROUND_TRUTH]) == 3


@settings(max_examples=draws(8))
@given(degrees=st.floats(-360, 360))
def test_a_label_studio_box_turns_about_its_top_left_corner(fo, scene, degrees):
    path = edited(exports.label_studio(scene), '"x": 35.0', f'"rotation": {degrees}, "x": 35.0')
    corners = 70 + 20j + np.array([0, 40, 60j, 40 + 60j]) * np.exp(1j * np.radians(degrees))

    expected = [corners.real.min(), corners.imag.min(), np.ptp(corners.real), np.ptp(corners.imag)]
    assert in_pixels(people(path)[1]) == pytest.approx(expected, abs=0.001)


def test_yolo_predictions_of_the_datasets_own_classes_get_their_names(scene, name):
    dataset = fof.import_dataset(exports.yolo(scene), name=name)

    with pytest.warns(fof.FairnessWarning, match=r"read as the labels number them: 0 \(person\), 1 \(dog\)"):
        fof.import_predictions(dataset, scene.yolo(), label_field="pred")

    assert dataset.count_values("pred.detections.label") == {"person": 5, "dog": 1}


def test_the_operator_imports_one_split(fo, scene, name):
    import fiftyone.operators as foo

    foo.get_operator("@community/fairness/import_dataset")(str(exports.yolo(scene)), name=name, split="val")

    assert fo.load_dataset(name).count("ground_truth.detections") == 6
