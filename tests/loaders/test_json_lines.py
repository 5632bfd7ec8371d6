import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.loaders.reader import read_table


def table_of(tmp_path, text):
    (tmp_path / "metadata.jsonl").write_text(text)
    return read_table(tmp_path / "metadata.jsonl")


def test_each_line_is_a_row_with_its_types_and_exact_ids(tmp_path):
    table = table_of(tmp_path, '{"id": 9007199254740993, "who": {"age": 30}, "kit": ["cap"]}\n\n{"zip": "12"}\n')

    assert table.ids("id", required=False).tolist() == ["9007199254740993", ""]
    assert (table.attribute("who_age"), table.attribute("zip")) == ([30, None], [None, "12"])
    assert table.where(1) == "metadata.jsonl, row 3"


def test_an_images_objects_are_rows_that_its_own_id_and_size_do_not_overwrite(tmp_path):
    table = table_of(tmp_path, '{"id": 7, "width": 640, "objects": {"id": [1, 2], "bbox": [[1,2,3,4], [5,6,7,8]]}}')

    assert table.numbers("width").tolist() == [3, 7]
    assert (table.ids("id").tolist(), table.ids("image_id").tolist()) == (["1", "2"], ["7", "7"])


def test_results_in_json_lines_can_be_audited(tmp_path):
    table_of(tmp_path, '{"found": 1, "hair": "curly"}\n{"found": 0, "hair": "curly"}\n{"found": 1, "hair": null}\n')

    audit = fof.evaluate_table(tmp_path / "metadata.jsonl", score="found", attributes=["hair"])

    assert audit.recall({"hair": "curly"}).value == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": ', "line 2 is not a whole JSON object"),
        ('// people\n{"a": 1}', "line 1 is not a whole JSON object"),
        ('{"a": 1}\n[1]', "line 2 is not a JSON object"),
        ('{"ID": "a", "gtboxes": [{"tag": "person"}]}', "gtboxes holds nested lists or objects, so this is JSON"),
        ('{"objects": {"bbox": [[1, 2]]}}', "line 1: each bbox must be four numbers"),
    ],
)
def test_a_line_that_is_no_row_is_named(tmp_path, text, message):
    with pytest.raises(fof.FairnessError, match=message):
        table_of(tmp_path, text)
