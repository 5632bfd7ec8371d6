"""The quick reader of COCO results gives what the full one gives, or nothing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fiftyone_fairness.core.records import StoredImage
from fiftyone_fairness.loaders import plain_results, results

IMAGES = [StoredImage(str(number), f"photo{number}.jpg", 100, 100, str(number)) for number in range(3)]
ENTRY = {"image_id": 1, "category_id": 1, "score": 0.5, "bbox": [1, 2, 3, 4]}
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**53), 2**53)
ENTRIES = st.fixed_dictionaries(
    {
        "image_id": st.integers(0, 2),
        "category_id": st.integers(-1, 90),
        "score": NUMBERS,
        "bbox": st.lists(NUMBERS, min_size=4, max_size=4),
    },
    optional={"id": st.integers(), "note": st.text("ab ")},
)


@given(entries=st.lists(ENTRIES, min_size=1, max_size=5), separators=st.sampled_from([(", ", ": "), (",", ":")]))
def test_both_readers_agree_to_the_last_digit(tmp_path_factory, entries, separators):
    path = tmp_path_factory.getbasetemp() / "plain.json"
    path.write_text(json.dumps(entries, separators=separators))

    quick = results.from_plain(plain_results.read(path), path.name, IMAGES, results.Stated())
    full = results.read_coco(path, IMAGES, results.Stated())

    assert (quick.images.tolist(), quick.categories) == (full.images.tolist(), full.categories)
    assert (quick.scores.tolist(), quick.boxes.numbers.tolist()) == (full.scores.tolist(), full.boxes.numbers.tolist())
    assert quick.boxes.where(0) == full.boxes.where(0)


ODD_PARTS = [
    {"image_id": "1"}, {"image_id": 1.5}, {"image_id": 2**70}, {"category_id": True}, {"score": None},
    {"score": float("nan")}, {"score": "0.5"}, {"bbox": [1, 2, 3]}, {"bbox": [1, 2, 3, None]}, {"bbox": None},
    {"bbox": [1, 2, 3, float("inf")]}, {"segmentation": []}, {"file_name": "photo2.jpg"},
    {"segmentation": {"size": [1, 1], "counts": "1"}}, {"keypoints": [1, 2, 2]}, {"note": "}, {"},
]  # fmt: skip
ONE = json.dumps([ENTRY])
ODD_TEXTS = ["", "[]", "null", "[null]", "[1]", ONE[:-1], ONE + ONE, f'{ONE}}}{{"entries":{ONE}', json.dumps(ENTRY)]


@pytest.mark.parametrize("text", [*(json.dumps([ENTRY, ENTRY | part]) for part in ODD_PARTS), *ODD_TEXTS])
def test_anything_else_is_left_to_the_full_reader(tmp_path, text):
    path = tmp_path / "results.json"
    path.write_text(text)

    assert plain_results.read(path) is None


def test_a_file_of_several_megabytes_is_read_the_quick_way(tmp_path):
    path = tmp_path / "results.json"
    path.write_text(json.dumps([ENTRY] * 40_000))

    assert plain_results.read(path).boxes.shape == (40_000, 4)
