import io
import json
import shutil
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco_mask

import fiftyone_fairness as fof
from fiftyone_fairness.core import facet
from fiftyone_fairness.loaders import archives
from fiftyone_fairness.synthetic import writer

PARTS = ("annotations", "imgs_1", "imgs_2", "imgs_3")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic-facet")
    writer.write_demo(folder, 24)
    return folder


@pytest.fixture
def source(original, tmp_path):
    return shutil.copytree(original, tmp_path / "facet")


def rows_of(source):
    return pd.read_csv(source / "annotations/annotations.csv", dtype=str, keep_default_na=False, index_col=0)


def people_of(dataset):
    return {person.person_id: person for sample in dataset for person in sample.ground_truth.detections}


def test_all_47_attribute_columns_can_be_written_back_from_the_dataset(source, name):
    rows = rows_of(source)
    rows.loc[
        rows.index[0], ["hairtype_curly", "hairtype_wavy", "hairtype_na", "lighting_well_lit", "lighting_dimly_lit"]
    ] = "1"
    rows.to_csv(source / "annotations/annotations.csv")

    people = people_of(fof.load_facet(source, name=name))

    for row in rows.to_dict("records"):
        person = people[row["person_id"]]
        back = {f"skin_tone_{i}": n for i, n in enumerate(person.skin_tone_votes, start=1)} | {
            "skin_tone_na": person.skin_tone_na_votes
        }
        back |= {column: person[field] for field, column in facet.FLAGS.items()}
        for field, (prefix, values) in facet.CHOICES.items():
            own = person[field] if isinstance(person[field], list) else [person[field]]
            back |= {facet.column(prefix, value): value in own for value in values} | {
                f"{prefix}_na": field in person.marked_na
            }
        assert {column: str(int(value)) for column, value in back.items()} == dict(list(row.items())[5:])
        assert len(back) == 47
        assert person.skin_tone == [tone for tone in range(1, 11) if row[f"skin_tone_{tone}"] != "0"]
        assert ("darker" in person.skin_tone_group) == (max(person.skin_tone, default=0) >= 8)
        assert (person.label, person.class2 or "") == (row["class1"], row["class2"])
        assert np.multiply(person.bounding_box, (420, 300) * 2) == pytest.approx(
            list(json.loads(row["bounding_box"]).values())
        )


def test_masks_equal_the_files_and_name_their_person(source, name):
    annotations = json.loads((source / "annotations/coco_masks.json").read_text())["annotations"]

    dataset = fof.load_facet(source, name=name)

    stored = {
        (m.person_id, m.label): m for sample in dataset.exists("coco_masks") for m in sample.coco_masks.detections
    }
    assert len(stored) == len(annotations) > 0
    for entry in annotations:
        x, y, w, h = map(int, entry["bbox"])
        mask = stored[str(entry["facet_person_id"]), writer.MASK_KINDS[entry["category_id"] - 1]].mask
        assert np.array_equal(mask, coco_mask.decode(entry["segmentation"])[y : y + h, x : x + w])
    assert fof.load_facet(source, name=name, masks="person", overwrite=True).distinct(
        "coco_masks.detections.label"
    ) == ["person"]
    assert not fof.load_facet(source, name=name, masks="none", overwrite=True).has_field("coco_masks")


def test_a_row_of_zeros_is_unknown_not_false(source, name):
    rows = rows_of(source)
    rows.iloc[0, 5:] = "0"
    rows.iloc[0, 3] = "none"
    rows.to_csv(source / "annotations/annotations.csv")

    person = people_of(fof.load_facet(source, name=name))[rows["person_id"].iloc[0]]

    assert (person.has_cap, person.skin_tone, person.perceived_age_presentation, person.class2) == (
        None,
        [],
        None,
        None,
    )


def test_the_download_loads_as_it_arrives_and_is_unpacked_once(source, tmp_path, name, caplog):
    downloads = tmp_path / "downloads"
    downloads.mkdir()
    for part in PARTS:
        with tarfile.open(downloads / f"{part}.gz", "w:gz") as tar:
            tar.add(source / part, part)

    dataset = fof.load_facet(downloads, name=name)
    written = {path: path.stat().st_mtime_ns for path in downloads.rglob("*")}

    assert (len(dataset), dataset.persistent, set(people_of(dataset))) == (24, True, set(rows_of(source)["person_id"]))
    assert "evaluation only" in caplog.text
    assert len(fof.load_facet([downloads / "annotations.gz", downloads / "imgs_1.gz"], name=name, overwrite=True)) == 8
    assert {path: path.stat().st_mtime_ns for path in downloads.rglob("*")} == written


def test_a_partial_download_loads_and_says_what_it_left_out(source, name):
    shutil.rmtree(source / "imgs_2")
    (source / "annotations/coco_masks.json").unlink()
    next((source / "imgs_1").iterdir()).write_bytes(b"cut off")

    with pytest.warns(fof.FairnessWarning) as notes:
        dataset = fof.load_facet(source, name=name)

    said, left_out = " ".join(str(note.message) for note in notes), len(rows_of(source)) - len(people_of(dataset))
    assert len(dataset) == 15
    assert all(part in said for part in ("9 images (of 24)", f"{left_out} of its", "no coco_masks.json"))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("bounding_box", '{"x": 1}', "row 4: bounding_box is"),
        ("bounding_box", '{"x": 900, "y": 1, "width": 5, "height": 5}', "row 4: the box starts at .* original size"),
        ("person_id", "9.0072E+15", "row 4: person_id .* as text"),
        ("hairtype_curly", "2", "row 4: hairtype_curly is 2, but must be 0 or 1"),
        ("skin_tone_3", "", "row 4: skin_tone_3 is empty"),
        ("class1", "", "row 4: class1 is empty"),
    ],
)
def test_a_bad_cell_is_named_and_the_old_dataset_stays(fo, source, name, column, value, message):
    fof.load_facet(source, name=name, masks="none")
    rows = rows_of(source)
    rows.loc[rows.index[2], column] = value
    rows.to_csv(source / "annotations/annotations.csv")

    with pytest.raises(fof.FairnessError, match=f"annotations.csv, {message}"):
        fof.load_facet(source, name=name, overwrite=True)

    assert len(fo.load_dataset(name)) == 24


def test_the_wrong_folder_is_named(source, name):
    with pytest.raises(fof.FairnessError, match=r"no annotations\.csv"):
        fof.load_facet(source / "imgs_1", name=name)
    with pytest.raises(fof.FairnessError, match="None of the images"):
        fof.load_facet(source / "annotations", name=name)


def tar_of(path, *members):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname = tarfile.SYMTYPE, content
            else:
                info.size = len(content)
            tar.addfile(info, None if isinstance(content, str) else io.BytesIO(content))
    return path


def test_archives_never_write_outside_their_folder(tmp_path):
    outside, into = tmp_path / "outside", tmp_path / "into"
    outside.mkdir()
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as zipped:
        zipped.writestr("..\\..\\outside\\x", "x")

    for archive in (
        tar_of(tmp_path / "a.gz", ("../../outside/x", b"x")),
        tar_of(tmp_path / "b.gz", (f"{outside}/x", b"x")),
        tmp_path / "c.zip",
    ):
        with pytest.raises(fof.FairnessError, match="points outside"):
            archives.unpack(archive, into, False)
    archives.unpack(tar_of(tmp_path / "d.gz", ("link", str(outside)), ("link/x", b"x")), into, False)

    assert list(outside.iterdir()) == []


def test_an_archive_that_is_cut_off_or_expands_too_far_leaves_nothing(tmp_path, monkeypatch):
    archive = tar_of(tmp_path / "a.gz", ("a", np.random.default_rng(0).bytes(50_000)), ("b", b"b"))
    (tmp_path / "cut.gz").write_bytes(archive.read_bytes()[:20_000])

    with pytest.raises(fof.FairnessError, match=r"cut\.gz cannot be unpacked.*download it again"):
        archives.unpack(tmp_path / "cut.gz", tmp_path / "into", False)
    monkeypatch.setenv("FAIRNESS_MAX_ARCHIVE_BYTES", "1000")
    with pytest.raises(fof.FairnessError, match="over the limit"):
        archives.unpack(archive, tmp_path / "into", False)

    assert list((tmp_path / "into").iterdir()) == []
