"""Every column of a table of people is used, kept as an attribute, or named in a warning."""

import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.loaders.people_table import Layout, read_people

CORNERS = "filename,xmin,ymin,xmax,ymax"


def people_of(scene, header, *cells, **layout):
    rows = [f"park.jpg,{10 * row},0,{10 * row + 5},50,{extra}" for row, extra in enumerate(cells)]
    return read_people(scene.images, scene.write("t.csv", "\n".join([f"{CORNERS},{header}", *rows])), Layout(**layout))


def test_an_area_in_words_reaches_the_dataset(scene, name):
    areas = ["rural", "urban"] * 3
    table = scene.table([[*row, area] for row, area in zip(scene.rows, ["area", *areas], strict=True)])

    dataset = fof.load_table(scene.images, table, name=name)

    assert dataset.values("ground_truth.detections.area", unwind=True) == areas


@pytest.mark.parametrize(
    ("header", "cells", "attributes"),
    [
        ("height", "172", {"height": [172]}),
        ("width,height", "slim,tall", {"width": ["slim"], "height": ["tall"]}),
        ("width,height", "200,100", {}),
    ],
)
def test_a_height_is_an_attribute_unless_it_is_half_of_a_size(scene, header, cells, attributes):
    assert people_of(scene, header, cells).attributes == attributes


def test_an_attribute_does_not_overwrite_the_chosen_subject(scene):
    with pytest.warns(fof.FairnessWarning, match="'subject_id' as 'subject_id_attribute'"):
        people = people_of(scene, "who,subject_id", "ann,maths", subject="who")

    assert (people.keys, people.attributes) == ({"subject_id": ["ann"]}, {"subject_id_attribute": ["maths"]})


def test_every_filled_column_without_a_name_is_named_in_a_warning(scene):
    with pytest.warns(fof.FairnessWarning) as caught:
        people_of(scene, ",Unnamed: 6,hair", "a,b,curly")

    assert [str(warning.message) for warning in caught] == [
        f"t.csv: column {number} has no name, so it is left out." for number in (6, 7)
    ]


def test_open_images_classes_are_read_from_label_name(scene):
    people = people_of(scene, "LabelName", "Person", "Car", "/m/01g317", "/m/03bt1vf")

    assert [label.lower() for label in people.labels] == ["person", "car", "person", "woman"]


@pytest.mark.parametrize("first_name", ["", "Unnamed: 0"])
def test_file_names_under_an_empty_header_are_the_images(scene, first_name):
    table = scene.write("t.csv", f"{first_name},hair,site\npark.jpg,curly,north\nshop.jpg,wavy,south\n")

    assert read_people(scene.images, table, Layout()).images == ["park.jpg", "shop.jpg"]


def test_a_column_that_occurs_twice_with_the_same_cells_is_read_once(scene):
    assert people_of(scene, "hair,hair", "curly,curly", "wavy,wavy").attributes == {"hair": ["curly", "wavy"]}


def test_a_word_in_the_place_of_a_number_is_quoted(scene):
    with pytest.raises(fof.FairnessError, match="row 2: xmin is empty but for '#DIV/0!'"):
        read_people(scene.images, scene.write("t.csv", f"{CORNERS}\npark.jpg,#DIV/0!,0,5,50\n"), Layout())


def test_json_lines_that_are_no_table_are_named_as_json(scene):
    with pytest.raises(fof.FairnessError, match=r"val\.odgt, line 1: boxes .* this is JSON, not a table"):
        read_people(scene.images, scene.write("val.odgt", '{"ID": "park", "boxes": [[1, 2, 2, 2]]}\n' * 2), Layout())
