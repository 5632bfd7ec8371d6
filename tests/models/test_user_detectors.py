"""Functions and torch modules as detectors, on the scene whose right answers are known."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main
from fiftyone_fairness.models import user_code
from fiftyone_fairness.models.base import DetectorSettings
from fiftyone_fairness.models.user_detectors import read_output
from support.app_forms import send
from support.draws import draws
from support.scene import recalls

# It finds the people in blue, who are those with wavy hair. No photo has two.
BLUE_FINDER = """
import numpy as np

def find_blue(image):
    pixels = np.asarray(image).astype(int)
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 100)
    if not len(rows):
        return {"boxes": [], "scores": [], "labels": []}
    return {"boxes": [[columns.min(), rows.min(), columns.max(), rows.max()]], "scores": [0.9], "labels": [7]}
"""
ONE_BOX = {"boxes": [[20, 10, 60, 90]], "scores": [0.9], "labels": ["person"]}


@pytest.fixture
def finder(scene):
    return f"{scene.write('finder.py', BLUE_FINDER)}:find_blue"


def read(output, **options):
    return read_output(output, (200, 100), DetectorSettings(**options), "detect, on a.jpg,")


def test_a_function_goes_from_the_form_and_the_command_to_an_audit(dataset, finder):
    send("apply_detector", dataset, model=finder, label_field="form", categories="7=person", _more=True)
    flags = ["--dataset", dataset.name, "--label-field", "command", "--categories", "7=person"]
    assert main(["predict", "detector", finder, *flags]) == 0

    dataset.reload()
    audit = fof.evaluate(dataset, "form")
    assert recalls(audit) == {"curly": 0, "wavy": 1}
    assert dataset.values("command.detections.bounding_box") == dataset.values("form.detections.bounding_box")
    assert (audit.info["model"]["model"], audit.info["model"]["categories"]) == ("find_blue", {"7": "person"})

    with pytest.raises(fof.FairnessError, match=r"your own code.*pass model="):
        fof.run_check("robustness", audit, limit=0.1, alterations=["darker:4"])
    darker = fof.run_check("robustness", audit, limit=0.1, alterations=["darker:4"], model=finder)
    assert darker.figures["changes"]["darker:4", "everyone"] == pytest.approx(-2 / 6)


def test_a_function_that_fails_continues_where_it_was_and_another_cannot(dataset):
    seen = []

    def detect(image):
        seen.append(image.size)
        if len(seen) == 3:
            raise KeyError("its own error")
        return ONE_BOX

    with pytest.raises(KeyError, match=r"(?s)its own error.*detect, on .*lane\.jpg"):
        fof.apply_detector(dataset, detect, label_field="mine", batch_size=1)
    with pytest.warns(fof.FairnessWarning, match="known by its name, its code and its weights"):
        rest = fof.apply_detector(dataset, detect, label_field="mine", batch_size=1)

    def detect(image):
        return ONE_BOX

    assert (rest.already_done, rest.processed, len(seen)) == (2, 2, 5)
    with pytest.raises(fof.FairnessError, match="differs in weights"):
        fof.apply_detector(dataset, detect, label_field="mine")


def test_a_function_that_shrinks_its_picture_in_place_is_refused(dataset):
    def detect(image):
        image.thumbnail((50, 50))
        return ONE_BOX

    with pytest.raises(fof.FairnessError, match="resizes the picture"):
        fof.apply_detector(dataset, detect, label_field="mine")
    assert not dataset.has_field("mine")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"boxes": [[120, 30, 60, 60]]}, "width and height"),
        ({"boxes": [[0.1, 0.1, 0.3, 1.02]]}, "fractions of the image"),
        ({"boxes": [[20, 10, 60, np.nan]]}, "not four numbers"),
        ({"boxes": [[20, 10, 60, 90, 0.9]]}, "not four numbers"),
        ({"boxes": [[20, 10, 60, 90], [1]]}, "unequal lengths"),
        ({"boxes": [20, 10, 60, 90]}, "one entry for each box"),
        ({"scores": 0.9}, "one entry for each box"),
        ({"scores": [90]}, "from 0 to 1"),
        ({"scores": [np.nan]}, "from 0 to 1"),
        ({"scores": None}, "gives no scores"),
        ({"labels": [1]}, "Name them with categories"),
        ({"labels": [0.5]}, "whole number"),
        ({"masks": np.ones((1, 28, 28))}, "mask of shape"),
    ],
)
def test_output_that_could_be_misread_is_refused(change, message):
    with pytest.raises(fof.FairnessError, match=f"detect, on a.jpg, .*{message}"):
        read(ONE_BOX | change)


def test_a_class_number_without_a_name_is_refused():
    with pytest.raises(fof.FairnessError, match="the class 1, but categories names only 0"):
        read(ONE_BOX | {"labels": [1]}, categories={0: "person"})


@settings(max_examples=draws(25))
@given(st.lists(st.tuples(*[st.integers(2, 50)] * 4, st.floats(0, 1), st.booleans()), max_size=5))
def test_every_wanted_box_is_stored_as_a_share_of_the_photo(rows):
    output = {
        "boxes": np.array([[x, y, x + w, y + h] for x, y, w, h, _, _ in rows]),
        "scores": [score for *_, score, _ in rows],
        "labels": [float(is_person) for *_, is_person in rows],
    }

    labels = read(output, categories={0: "dog", 1: "person"}, classes=("person",))

    wanted = [row[:5] for row in rows if row[5] and row[4] >= 0.001]
    stored = [(*np.multiply(label.box, [200, 100, 200, 100]), label.confidence) for label in labels]
    np.testing.assert_allclose(stored, wanted)


def tiny_mask_rcnn():
    """Torchvision's own code, with a backbone of one layer and seeded, untrained weights."""
    import torch
    from torchvision.models import detection
    from torchvision.ops import MultiScaleRoIAlign

    torch.manual_seed(0)
    backbone = torch.nn.Conv2d(3, 4, 16, stride=16)
    backbone.out_channels = 4
    model = detection.MaskRCNN(
        backbone,
        num_classes=30,
        min_size=64,
        max_size=128,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((32,),), ((1.0,),)),
        rpn_post_nms_top_n_test=3,
        box_detections_per_img=3,
        box_roi_pool=MultiScaleRoIAlign(["0"], 7, 2),
        mask_roi_pool=MultiScaleRoIAlign(["0"], 2, 2),
    )
    # Thirty even classes put every score near 0.033, which is under torchvision's cut.
    torch.nn.init.normal_(model.roi_heads.box_predictor.cls_score.weight, std=0.001)
    return model


CATEGORIES = [f"class {number}" for number in range(30)]


def output_without_the_cut(sample, **sizes):
    import torch
    from PIL import Image
    from torchvision.transforms.functional import to_tensor

    model = tiny_mask_rcnn().eval()
    image = Image.open(sample.filepath)
    vars(model.transform).update(sizes)
    with torch.no_grad():
        assert not len(model([to_tensor(image)])[0]["scores"])
        model.roi_heads.score_thresh = 0.001
        output = model([to_tensor(image)])[0]
    return output | {"boxes": output["boxes"] / torch.tensor(image.size * 2)}


def assert_stored(detections, output):
    boxes = np.array([detection.bounding_box for detection in detections])
    assert [detection.label for detection in detections] == [CATEGORIES[number] for number in output["labels"]]
    np.testing.assert_allclose([detection.confidence for detection in detections], output["scores"], atol=1e-6)
    np.testing.assert_allclose(np.hstack((boxes[:, :2], boxes[:, :2] + boxes[:, 2:])), output["boxes"], atol=1e-5)


def test_a_torchvision_module_gives_its_boxes_under_its_cut_and_is_left_as_it_was(dataset):
    model = tiny_mask_rcnn().train()
    model.backbone.eval()

    fof.apply_detector(dataset, model, label_field="mine", categories=CATEGORIES)

    for sample in dataset.limit(2):
        assert_stored(sample.mine.detections, output_without_the_cut(sample))
        assert all(detection.has_mask for detection in sample.mine.detections)
    assert (model.training, model.backbone.training, model.roi_heads.score_thresh) == (True, False, 0.05)


def test_a_torchvision_model_from_fiftyone_takes_image_size_and_loses_its_cut(dataset):
    from fiftyone.utils.torch import TorchImageModel, TorchImageModelConfig

    config = {"classes": CATEGORIES, "output_processor_cls": "fiftyone.utils.torch.DetectorOutputProcessor"}
    model = TorchImageModel(TorchImageModelConfig({"model": tiny_mask_rcnn(), "confidence_thresh": 0.3, **config}))

    with pytest.warns(fof.FairnessWarning, match="half has no effect"):
        run = fof.apply_detector(dataset.limit(1), model, label_field="zoo", image_size=96, half=True)

    sample = dataset.first()
    assert_stored(sample.zoo.detections, output_without_the_cut(sample, min_size=(96,), max_size=192))
    assert (run.provenance["image_size"], run.provenance["half"]) == (96, False)
    with pytest.raises(fof.FairnessError, match=r"no class of .* named 'person'"):
        fof.apply_detector(dataset, model, label_field="other", classes=["person"])


def test_one_changed_weight_changes_the_digest_wherever_the_module_is_held():
    import torch

    module = torch.nn.Linear(100, 100).bfloat16()

    class Pipeline:
        def __init__(self):
            self.model = module

        def __call__(self, image):
            return self.model(image)

    pipeline = Pipeline()
    holders = [
        module,
        module.forward,
        pipeline,
        lambda image: module(image),
        lambda image: pipeline(image),
        lambda image, model=module: model(image),
        functools.partial(lambda model, image: model(image), module),
    ]
    before = [user_code.digest(holder) for holder in holders]
    assert before == [user_code.digest(holder) for holder in holders]

    module.weight.data[0, 1] += 1

    assert not set(before) & {user_code.digest(holder) for holder in holders}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def detect(image): ...", "Did you mean 'detect'"),
        ("class detector: ...", "is a class"),
        ("import no_such_package", "fails when it is run: ModuleNotFoundError"),
    ],
)
def test_a_file_without_that_model_is_refused(tmp_path, code, message):
    (tmp_path / "mine.py").write_text(code)

    with pytest.raises(fof.FairnessError, match=message):
        user_code.locate(f"{tmp_path}/mine.py:detector")
