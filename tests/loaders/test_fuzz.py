from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from fiftyone_fairness.core import rle
from fiftyone_fairness.loaders import numbers
from support.draws import draws
from support.processes import python


def test_garbled_files_end_in_a_result_or_a_fairness_error_within_the_caps(tmp_path):
    rounds = draws(120)
    code = f"from pathlib import Path; from support import fuzz; fuzz.main(Path({str(tmp_path)!r}), {rounds})"

    read, refused = map(int, python(code, cwd=Path(__file__).parent.parent).split())

    assert read + refused == 20 * rounds
    assert min(read, refused) > draws(100)


@settings(max_examples=draws(300))
@given(
    st.text(st.characters(min_codepoint=40, max_codepoint=120), max_size=12) | st.lists(st.integers(-2, 14), max_size=5)
)
def test_any_counts_are_refused_or_cover_the_image_exactly(counts):
    try:
        runs = rle.parse(counts, 3, 4)
    except fof.FairnessError:
        return
    assert runs.min() >= 0
    assert runs.sum() == 12


@given(st.floats(-1e9, 1e9).map(lambda x: round(x, 3)), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_reads_back_under_any_marks(number, marks):
    text = f"{number:,.3f}".translate(str.maketrans(",.", marks))

    assert numbers.parse(text, marks[1]) == number
