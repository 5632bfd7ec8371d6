"""The demo holds the gaps that were planted in it, and the classes that Voxel51's FACET tutorial asks about."""

import itertools

import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.core import facet
from fiftyone_fairness.synthetic import drawing


@pytest.fixture(scope="module")
def audit(demo):
    return fof.load_audit(demo, "detector")


def test_the_demos_classes_are_facets():
    assert set(drawing.OUTFITS) <= set(facet.CLASSES)


@pytest.mark.parametrize("concept", ["astronaut", "singer", "judge", "student"])
def test_recall_by_concept_and_attribute_runs_for_the_tutorials_classes(demo, audit, concept):
    columns = [demo.values(f"ground_truth.detections.{name}") for name in ("label", "class2", "hairtype")]
    people = zip(*map(itertools.chain.from_iterable, columns), strict=True)
    expected = sum(concept in (label, second) and "straight" in hair for label, second, hair in people)

    recall = audit.recall({"hairtype": "straight"}, concept=concept)

    assert recall.n == expected > 0
    assert 0 < recall.value < 1


def test_darker_skin_tones_and_poor_light_are_found_less_often(audit):
    assert audit.disparity({"skin_tone_group": "darker"}).high < -0.05
    assert audit.disparity({"lighting": ["dimly lit", "underexposed"]}).high < 0
