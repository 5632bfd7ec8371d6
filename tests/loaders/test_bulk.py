"""Reading in bulk gives what reading row by row and cell by cell gives, down to the messages."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from fiftyone_fairness.errors import collect_notes
from fiftyone_fairness.loaders import bulk, delimited
from fiftyone_fairness.loaders.reader import read_table
from fiftyone_fairness.loaders.table import Table
from support.draws import draws

HEADER = "id,site,found"
ROWS = [f"{row},{'ab'[row % 2]},0.{row % 10}" for row in range(400)]
ODD_LINES = [
    "", ",,", " ,\u00a0,", HEADER, "# a comment,,", "1,a", "1,a,1,", "1,a,1,x", '1,"a,b",1', '1,"a\nb",1', '1,"a,1',
    '1,a,"1', '1, "a,b"', '1," a",1', "1, a, 1", '1,a"b,1', '1,"a"b,1', '1,"a""b",1', "1,a,1\r2,b,1", "Total,,9",
    "\ufeff1,a,1", ",a,", "1,é,1",
]  # fmt: skip


def outcome(read):
    with collect_notes() as notes:
        try:
            return read(), notes
        except fof.FairnessError as error:
            return str(error), notes


def contents(path):
    table = read_table(path, HEADER.split(","))
    return table.lines.tolist(), {name: [cell or "" for cell in cells] for name, cells in table.columns.items()}


@settings(max_examples=draws(120))
@given(
    st.dictionaries(
        st.sampled_from([0, 299, 300, 301, 320, 338, 339, 340, 399]), st.sampled_from(ODD_LINES), max_size=2
    ),
    st.sampled_from([HEADER, f"A title\n\n{HEADER}", f"{HEADER},", ",site,found", "site,found"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_long_file_reads_as_it_does_row_by_row(tmp_path, odd_lines, top, ending):
    lines = [top, *(odd_lines.get(position, row) for position, row in enumerate(ROWS))]
    (tmp_path / "t.csv").write_bytes(ending.join(lines).encode())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "_CHARACTERS_AT_ONCE", 100)
        in_bulk = outcome(lambda: contents(tmp_path / "t.csv"))
        patch.setattr(delimited, "_read_in_bulk", lambda *_: None)
        assert in_bulk == outcome(lambda: contents(tmp_path / "t.csv"))


def test_a_long_file_with_a_title_and_a_total_is_read_in_bulk_and_an_error_names_its_row(tmp_path):
    text = "\n".join(["A title", "", HEADER, *ROWS, "Total,,9"]).replace("\n320,a,0.0", "\n320,a,high")
    (tmp_path / "t.csv").write_text(text)

    _, middle = delimited.read_rows(text, "t.csv", {"id", "site"}, None)

    assert middle.first_line < 324 < middle.first_line + len(middle.cells)
    with pytest.raises(fof.FairnessError, match="row 324: found is 'high'"):
        fof.evaluate_table(tmp_path / "t.csv", score="found", attributes=["site"])


def test_a_long_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("\n".join([HEADER, *ROWS * 5]))
    monkeypatch.setenv("FAIRNESS_MAX_TABLE_CELLS", "4000")

    with pytest.raises(fof.FairnessError, match="over the limit of 4,000"):
        read_table(tmp_path / "t.csv")


CELLS = st.text("0123456789.,eE+- ", max_size=5) | st.sampled_from(
    ["0.5", "0,5", "1.234", "1,234", "NA", "nan", "inf", "1e999", "0x1", "1_0", "true", '="07"', "7.0", "a b", None]
)


@settings(max_examples=draws(300))
@given(st.lists(CELLS, min_size=1, max_size=3), st.sampled_from([None, ".", ","]))
@example(["1.234", "2"], None)
def test_cells_read_as_they_do_one_by_one(cells, decimal):
    columns = {"x": np.array(cells, dtype=object), "other": np.array(["0,5"] * len(cells), dtype=object)}
    table = Table("t.csv", columns, np.arange(len(cells)), decimal)
    readers = (lambda: table.numbers("x", required=False), lambda: table.text("x"), lambda: table.ids("x"))

    def read_all():
        return [outcome(lambda read=read: repr(read().tolist())) for read in readers]

    in_bulk = read_all()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "as_texts", lambda _: None)
        assert in_bulk == read_all()


IDS = st.text("07a_-/. é", max_size=4) | st.sampled_from(["7", "7.0", "1e+15", "a\n", '="07"', "1" * 16, None])


@settings(max_examples=draws(300))
@given(st.lists(IDS, min_size=1, max_size=4), st.booleans())
@example(["7", "photos/a.jpg", "007"], True)
@example(["7", "a", "7"], True)
@example([f"{digit}{'0' * 17}" for digit in range(1, 8)], True)
def test_unique_ids_in_bulk_are_those_read_one_by_one(cells, from_a_long_file):
    column = np.array(cells, dtype=object)
    if from_a_long_file:
        column = pd.arrays.ArrowExtensionArray(pa.chunked_array([cells[:1], cells[1:]], pa.string()))
    table = Table("t.csv", {"id": column}, np.arange(len(cells)))

    one_by_one = outcome(lambda: repr(table.unique_ids("id").astype(str)))

    assert outcome(lambda: repr(table.unique_ids_as_text("id"))) == one_by_one


def test_a_long_files_ids_stay_with_their_rows(tmp_path):
    (tmp_path / "t.csv").write_text("\n".join([HEADER, *reversed(ROWS)]))

    audit = fof.evaluate_table(tmp_path / "t.csv", score="found", attributes=["site"], id="id")

    assert audit.outcomes.ids.tolist() == [str(row) for row in reversed(range(400))]


@pytest.mark.parametrize("n_rows", [1, 1000, 1001, 10_001])
def test_rows_without_ids_are_known_by_their_number(n_rows):
    audit = fof.evaluate_table(pd.DataFrame({"y": np.ones(n_rows), "g": "a"}), score="y", attributes=["g"])

    assert audit.outcomes.ids.tolist() == [str(row) for row in range(n_rows)]


def test_a_lone_decimal_comma_is_no_number_and_no_blank(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("site;score\n" + "a;0,3\n" * 20 + "a;,\n")

    with pytest.raises(fof.FairnessError, match="row 22: score is ',', which is not a number"):
        fof.evaluate_table(path, score="score", attributes=["site"])


def test_a_short_row_near_the_top_of_a_long_file_makes_no_lists(tmp_path):
    path = tmp_path / "scores.csv"
    rows = ["5,1" if row == 5 else f"{row},1,{'c|' if row > 470 else 'ab'[row % 2]}" for row in range(500)]
    path.write_text("\n".join(["id,found,site", *rows]))

    assert fof.evaluate_table(path, score="found", attributes=["site"]).values("site") == ["a", "b", "c|"]
