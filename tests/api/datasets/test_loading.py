import pandas as pd
import pytest
from PIL import Image

import fiftyone_fairness as fof
from support import exports
from support.scene import PEOPLE, RECALL, SIZES, recalls


def audit_of(scene, name, rows=None, **options):
    dataset = fof.load_table(scene.images, scene.table(rows), name=name, overwrite=True, **options)
    fof.import_predictions(dataset, scene.detection_table(), label_field="pred")
    return fof.evaluate(dataset, "pred")


def with_boxes(columns, convert):
    return [
        ["file", *columns, "hair"],
        *([name, *convert(*box, *SIZES[name]), hair] for name, box, hair, _, _ in PEOPLE),
    ]


def corners(x, y, w, h, *_):
    return x, y, x + w, y + h


def centres(x, y, w, h, *_):
    return x + w / 2, y + h / 2, w, h


def fractions(x, y, w, h, width, height):
    return x / width, y / height, w / width, h / height


@pytest.mark.parametrize(
    ("columns", "convert", "options"),
    [
        (["Left", "Top", "W", "H"], lambda *box: box[:4], {}),
        (["xmin", "ymin", "xmax", "ymax", "width", "height"], lambda *box: (*corners(*box), *box[4:]), {}),
        (["x1", "y1", "x2", "y2"], lambda *box: corners(*fractions(*box)), {}),
        (["cx", "cy", "w", "h"], centres, {}),
        (["x_center", "y_center", "width", "height"], lambda *box: centres(*fractions(*box)), {}),
        (["x", "y", "w", "h"], fractions, {"box_format": "xywh"}),
        (["bbox"], lambda *box: [f'"{list(corners(*box))}"'], {}),
        (list("abcd"), centres, {"box_columns": list("abcd"), "box_format": "cxcywh"}),
    ],
)
def test_every_box_convention_gives_the_same_audit(scene, name, columns, convert, options):
    audit = audit_of(scene, name, with_boxes(columns, convert), **options)

    assert (recalls(audit), audit.attributes) == (RECALL, ["hair"])


@pytest.mark.parametrize(
    ("columns", "convert", "message"),
    [
        (["x", "y", "w", "h"], fractions, "people.csv: the boxes are relative.*box_format"),
        (["x", "y", "w", "h"], corners, "box_format='xyxy'"),
        (["x", "y", "w", "h"], lambda x, y, w, h, *_: (x * 9, y * 9, w * 9, h * 9), "pictures of another size"),
        (["x", "y", "w", "h"], lambda x, y, w, h, *_: (x, y, "" if x == 70 else w, h), "people.csv, row 3: w is empty"),
        (["x", "y", "w", "h"], lambda x, y, w, h, *_: (x, y, -w if x == 70 else w, h), "row 3: .* negative size"),
        (["x", "y", "w", "tall"], lambda *box: box[:4], "three of a box's four columns"),
    ],
)
def test_boxes_that_are_ambiguous_or_broken_are_asked_about(fo, scene, name, columns, convert, message):
    with pytest.raises(fof.FairnessError, match=message):
        audit_of(scene, name, with_boxes(columns, convert))
    assert not any(other.startswith(name) for other in fo.list_datasets())


def test_attributes_may_be_one_hot_votes_lists_signs_or_numbers(scene, name):
    extra = [
        ["top_red", "top_blue", "top_na", "tone_1", "tone_2", "kit", "hat", "age", "mood"],
        [1, 0, 0, 3, 0, "bag+cane", 1, 8, "calm"],
        [1, 1, 0, 2, 1, "bag", -1, 30, "declined"],
        *[[0, 0, 1, 0, 0, "", -1, 70, "calm"]] * 4,
    ]
    rows = [row + more for row, more in zip(scene.rows, extra, strict=True)]

    audit = audit_of(
        scene,
        name,
        rows,
        one_hot=["top"],
        votes=["tone"],
        lists={"kit": "+"},
        unknown=["declined"],
        bins={"age": [18, 65]},
    )

    assert {a: dict(audit.by_group(a)[[a, "n"]].to_numpy().tolist()) for a in audit.attributes if a != "hair"} == {
        "top": {"blue": 1, "red": 2, "unknown": 4},
        "tone": {1: 2, 2: 1, "unknown": 4},
        "kit": {"bag": 2, "cane": 1, "unknown": 4},
        "hat": {False: 5, True: 1},
        "age": {"under 18": 1, "18-64": 1, "65 or more": 4},
        "mood": {"calm": 5, "unknown": 1},
    }


def test_a_subject_id_becomes_the_cluster(scene, name):
    rows = [[*row, who] for row, who in zip(scene.rows, ["who", "a", "b", "c", "a", "", "a"], strict=True)]

    clusters = audit_of(scene, name, rows, subject_column="who").to_pandas()["cluster"]

    assert pd.factorize(clusters)[0].tolist() == [0, 1, 2, 0, 3, 0]


def test_names_that_fiftyone_reserves_are_changed_and_said(scene, name):
    rows = [[*row, *(["has_mask", "a.b"] if i == 0 else ["yes", "x"])] for i, row in enumerate(scene.rows)]

    with pytest.warns(fof.FairnessWarning, match="'has_mask' as 'has_mask_attribute', 'a.b' as 'a_b'"):
        assert audit_of(scene, name, rows).attributes == ["hair", "has_mask_attribute", "a_b"]


def test_a_repeated_row_is_not_a_second_person(scene, name):
    with pytest.raises(fof.FairnessError, match="row 8 repeats the image and box of row 2"):
        audit_of(scene, name, [*scene.rows, scene.rows[1]])


def test_a_phone_photo_is_measured_upright(scene, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(scene.images / "shop.jpg").rotate(90, expand=True).save(scene.images / "shop.jpg", exif=exif)

    assert recalls(audit_of(scene, name)) == RECALL


@pytest.mark.parametrize(
    "spell", [str.upper, lambda n: n[:-4], lambda n: f"C:\\Users\\me\\photos\\{n}", lambda n: f"./old/{n}"]
)
def test_images_are_found_however_their_names_are_written(scene, name, spell):
    assert (
        recalls(audit_of(scene, name, [scene.rows[0], *([spell(row[0]), *row[1:]] for row in scene.rows[1:])]))
        == RECALL
    )


def test_a_name_that_fits_two_photos_is_refused_and_another_folders_photo_is_never_taken(scene, name):
    for folder in ("east", "west"):
        (scene.images / folder).mkdir()
        Image.new("RGB", (9, 9)).save(scene.images / folder / "1.jpg")

    with pytest.raises(fof.FairnessError, match=r"'1\.jpg', which could be .*east.*west"):
        fof.load_table(scene.images, scene.table([["file", "g"], ["1.jpg", "a"]]), name=name)
    with pytest.warns(fof.FairnessWarning, match="north/1.jpg. They and their people are left out"):
        dataset = fof.load_table(
            scene.images, scene.table([["file", "g"], ["west/1.jpg", "a"], ["north/1.jpg", "b"]]), name=name
        )
    assert dataset.values("filepath") == [str(scene.images / "west" / "1.jpg")]


def test_whole_image_labels_evaluate_against_imported_classes(scene, name):
    labels = scene.table(
        [["image", "label", "site"], ["park.jpg", "open", "a"], ["shop.jpg", "shut", "a"], ["lane.jpg", "open", "b"]]
    )
    dataset = fof.load_table(scene.images, labels, name=name)
    guesses = pd.DataFrame({"filename": ["park.jpg", "shop.jpg", "lane.jpg"], "prediction": "open", "score": 0.8})

    fof.import_predictions(dataset, guesses, label_field="model")

    assert recalls(fof.evaluate(dataset, "model"), "site") == {"a": 0.5, "b": 1}


def test_miap(scene, name):
    header = (
        "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsTruncated,IsGroupOf,IsDepictionOf,IsInsideOf"
    )
    rows = [
        "park,/m/01g317,1,0.1,0.4,0.2,0.9,-1,0,0,0,0,Unknown,Middle",
        "park,/m/01g317,1,0.5,0.9,0.2,0.9,1,0,1,0,0,Predominantly Feminine,Young",
    ]
    path = scene.write("miap.csv", "\n".join([f"{header},GenderPresentation,AgePresentation", *rows]))

    dataset = fof.load_table(scene.images, path, preset="miap", name=name)
    fof.import_predictions(dataset, scene.write("none.json", []), label_field="pred")

    first = dataset.first().ground_truth.detections[0]
    assert (len(dataset), first.label, first.GenderPresentation, first.AgePresentation, first.IsOccluded) == (
        1,
        "person",
        None,
        "Middle",
        None,
    )
    assert first.bounding_box == pytest.approx([0.1, 0.2, 0.3, 0.7])
    assert fof.evaluate(dataset, "pred").left_out == {"crowd regions": 1}


@pytest.mark.parametrize(
    "content",
    [
        "2\nBald Male Smiling Young \npark.jpg -1  1 -1  1\nshop.jpg -1 -1  1  1\n",
        "image_id,Bald,Male,Smiling,Young\npark.jpg,-1,1,-1,1\nshop.jpg,-1,-1,1,1\n",
    ],
)
def test_celeba(scene, name, content):
    dataset = fof.load_table(scene.images, scene.write("list_attr_celeba.txt", content), preset="celeba", name=name)

    assert dataset.values(["Bald", "Male", "Young"]) == ([False, False], [True, False], [True, True])


def test_utkface(tmp_path, name):
    for file in (
        "34_1_2_20170101120000000.jpg.chip.jpg",
        "39_0_20170101120000001.jpg",
        "5_0_1_20170101120000002 .jpg",
        "logo.jpg",
    ):
        Image.new("RGB", (8, 8)).save(tmp_path / file)

    with pytest.warns(fof.FairnessWarning, match="logo.jpg"):
        dataset = fof.load_table(tmp_path, preset="utkface", label_column="gender", name=name)

    assert list(dataset.values(["age", "gender", "race"])) == [
        [34, 39, 5],
        ["female", "male", "male"],
        ["Asian", None, "Black"],
    ]
    dataset.set_values("guess", ["male"] * 3)
    assert fof.evaluate(dataset, "guess").recall({"age": "30-39"}).value == 0.5


def test_fairface_counts_equal_pandas(data, name):
    path = data / "fairface/fairface_label_val.csv"

    dataset = fof.load_table(path.parent, path, preset="fairface", name=name, missing_images="keep")

    for column in ("age", "gender", "race"):
        assert dataset.count_values(column) == pd.read_csv(path)[column].value_counts().to_dict()


def test_fairface_after_a_spreadsheet_is_named(data, name):
    path = data / "fairface/fairface_label_val_spreadsheet.csv"

    with pytest.warns(fof.FairnessWarning, match="age holds dates .*9-Mar"):
        fof.load_table(path.parent, path, preset="fairface", name=name, missing_images="keep")


def test_fhibe(scene, name):
    table = exports.fhibe(scene)
    table.write_text(table.read_text().replace("pronoun", "Pronoun").replace("0. Africa", "0.\u00a0Africa", 1))
    dataset = fof.load_table(scene.folder, table, preset="fhibe", name=name)
    fof.import_predictions(dataset, scene.detection_table(), label_field="pred")
    audit = fof.evaluate(dataset, "pred")

    assert recalls(audit, "Pronoun") == {"she/her/hers": 0.35, "he/him/his": 0.8}
    assert recalls(audit, "apparent_skin_color") == {"4": 0.35, "2": 0.8}
    assert (audit.recall({"ancestry": "Africa"}).n, audit.recall({"ancestry": "Asia"}).n) == (6, 4)
    assert dataset.distinct("ground_truth.detections.subject_id") == ["s0", "s1", "s2"]
    assert not dataset.has_field("ground_truth.detections.keypoints")


def test_fhibe_faces_are_whole_images(scene, name):
    rows = "filepath,subject_id,age,pronoun,model\nphotos/park.jpg,s1,24,['1. He/him/his'],V2230\n"

    face = fof.load_table(scene.folder, scene.write("faces.csv", rows), preset="fhibe", name=name).first()

    assert (face.subject_id, face.pronoun, face.has_field("model")) == ("s1", "He/him/his", False)
