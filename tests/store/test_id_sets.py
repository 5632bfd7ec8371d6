"""The short form of a set of ids picks, in MongoDB, exactly what Python's `in` picks."""

import pytest
from bson import ObjectId, json_util
from hypothesis import given, settings
from hypothesis import strategies as st

from fiftyone_fairness.store import id_sets, private
from support.draws import draws

# Few digits, so that ids share their starts and their ends in every way.
IDS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["0" * 20, "a" * 20]),
    st.sampled_from(["00", "01", "10"]),
    st.text("01a", min_size=2, max_size=2),
)


@pytest.fixture(scope="module")
def kept(fo):
    """The ids that pass a condition, as labels of the patch with this id."""

    def keep(condition, ids, patch_id="f" * 24):
        document = {"_id": ObjectId(patch_id), "labels": [{"_id": ObjectId(one_id)} for one_id in ids]}
        filtered = {"$filter": {"input": "$labels", "cond": condition.to_mongo()}}
        (result,) = private.database().aggregate([{"$documents": [document]}, {"$set": {"labels": filtered}}])
        return [str(label["_id"]) for label in result["labels"]]

    return keep


@settings(max_examples=draws(60))
@given(st.lists(IDS), st.lists(IDS))
def test_among(kept, wanted, stored):
    assert kept(id_sets.among(wanted), stored) == [one_id for one_id in stored if one_id in wanted]


@settings(max_examples=draws(60))
@given(st.dictionaries(IDS, st.tuples(IDS | st.just(""), st.integers(0, 1)), min_size=1, max_size=6), IDS)
def test_a_patch_keeps_its_own_prediction_and_an_unlisted_one_keeps_all(kept, by_person, other):
    predictions, images = zip(*by_person.values(), strict=True)
    condition = id_sets.of_this_patch(list(by_person), predictions, images)

    for person, (prediction, image) in by_person.items():
        in_the_image = {each for each, where in by_person.values() if each and where == image}
        assert kept(condition, in_the_image, person) == ([prediction] if prediction else [])
    if other not in by_person:
        assert kept(condition, ["0" * 24], other) == ["0" * 24]


def test_ids_that_were_made_together_take_under_four_bytes_each():
    ids = [f"6b349b47eb517ef7dd{count:06x}" for count in range(0, 90_000, 3)]

    assert len(json_util.dumps(id_sets.among(ids).to_mongo())) < 4 * len(ids)
