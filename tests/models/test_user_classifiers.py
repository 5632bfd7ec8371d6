"""Functions and torch modules as classifiers, on the scene whose people are red or blue."""

import numpy as np
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main
from fiftyone_fairness.models import categories
from fiftyone_fairness.models.user_classifiers import read_output
from support.app_forms import send

COLOURS = ["red", "blue", "red", "blue", "red", "red"]
NAMES = {0: "no", 1: "yes"}
# Its three scores are the means of red, green and blue. In training mode, the dropout would zero them all.
MEAN_COLOUR = """
import torch
from torchvision import transforms

model = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Dropout(1))
as_tensor = transforms.ToTensor()
"""


@pytest.mark.parametrize(
    ("output", "label", "confidence"),
    [
        ("yes", "yes", None),
        (np.int64(1), "yes", None),
        (True, "yes", None),
        (("yes", 0.8), "yes", 0.8),
        ((np.array(0), np.float64(0.8)), "no", 0.8),
        ({"label": 1, "confidence": 0.8}, "yes", 0.8),
        ({"no": 0.2, "yes": 0.8}, "yes", 0.8),
        ([{"label": "no", "score": 0.2}, {"label": "yes", "score": 0.8}], "yes", 0.8),
        ([0.2, 0.8], "yes", 0.8),
        ((0.8, 0.2), "no", 0.8),
        (np.array([[np.log(4) - 3, -3]]), "no", 0.8),
    ],
    ids=repr,
)
def test_each_way_of_naming_a_class_is_read(output, label, confidence):
    answer = read_output(output, NAMES, "f")

    assert (answer.label, answer.confidence) == (label, pytest.approx(confidence))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (0.8, "a single number"),
        ([0.1, 0.2, 0.7], "one name for each score"),
        (2, "categories names only 0"),
        (None, "Return a class"),
        ({}, "Return a class"),
        (["yes", "no"], "Return a class"),
        (("yes", 80.0), "from 0 to 1"),
        ({"no": -1.2, "yes": 3.0}, "from 0 to 1"),
        ([np.nan, 1], "not numbers"),
    ],
    ids=repr,
)
def test_output_with_two_meanings_or_none_is_refused(output, message):
    with pytest.raises(fof.FairnessError, match=message):
        read_output(output, NAMES, "f")


@pytest.mark.parametrize("given", ["person", {"person": 1}, {1: None}, [], {"person"}], ids=repr)
def test_categories_that_are_not_names_by_number_are_refused(given):
    with pytest.raises(fof.FairnessError, match="Give the class names by number"):
        categories.by_number(given)


def test_a_module_classifies_people_from_the_form_and_whole_images_from_the_command(dataset, scene, capsys):
    file = scene.write("colour.py", MEAN_COLOUR)
    own_code = {"model": f"{file}:model", "transform": f"{file}:as_tensor"}

    send("apply_classifier", dataset, label_field="colour", categories="0=red; 1=green; 2=blue", _more=True, **own_code)
    flags = ["--dataset", dataset.name, "--label-field", "whole", "--whole-image"]
    assert main(["predict", "classifier", f"{file}:model", *flags, "--categories", "0=r", "1=g", "2=b"]) == 0

    assert "normalised as for ImageNet" in capsys.readouterr().err
    dataset.reload()
    assert dataset.values("ground_truth.detections.colour", unwind=True) == COLOURS
    red = np.exp(np.array([220, 30, 30]) / 255)
    assert dataset.first().ground_truth.detections[0].colour_confidence == pytest.approx(red[0] / red.sum(), abs=0.01)
    # The last photo is plain grey, which ImageNet's means and deviations turn into mostly blue.
    grey = np.exp((128 / 255 - np.array([0.485, 0.456, 0.406])) / [0.229, 0.224, 0.225])
    assert (dataset.last().whole.label, dataset.last().whole.confidence) == ("b", pytest.approx(grey[2] / grey.sum()))
    with pytest.raises(fof.FairnessError, match="differs in transform"):
        fof.apply_classifier(dataset, own_code["model"], label_field="colour", categories=["red", "green", "blue"])


def test_images_with_a_class_each_are_classified_whole_and_audited(fo, scene, name):
    dataset = fo.Dataset(name)
    dataset.add_samples(
        fo.Sample(str(scene.images / file), ground_truth=fo.Classification(label=label))
        for file, label in (("park.jpg", "wide"), ("shop.jpg", "tall"), ("lane.jpg", "wide"), ("wall.jpg", "tall"))
    )

    def shape(picture):
        return int(picture.height > picture.width)

    fof.apply_classifier(dataset.limit(1), shape, label_field="shape", categories=["wide", "tall"])
    with pytest.raises(fof.FairnessError, match="differs in categories"):
        fof.apply_classifier(dataset, shape, label_field="shape")
    rest = fof.apply_classifier(dataset, shape, label_field="shape", categories=["wide", "tall"])

    audit = fof.evaluate(dataset, "shape")
    assert (rest.already_done, audit.estimate().value, len(audit)) == (1, 0.75, 4)
    blurred = fof.run_check("robustness", audit, limit=0.1, alterations=["blur:0.01"], model=shape)
    assert blurred.figures["changes"]["blur:0.01", "everyone"] == 0
