import json

import pytest
from PIL import Image

import fiftyone_fairness as fof
from fiftyone_fairness.models import clip
from support.scene import PEOPLE

CLASSES = ["skier", "baseball_player", "chef"]


@pytest.mark.usefixtures("data")  # the expected classes are those of its photos
def test_patches_and_whole_images_equal_open_clip(photos, trained):
    import open_clip
    import torch

    name, view = trained("siglip"), photos.limit(2)

    fof.apply_clip(view, name, classes=CLASSES)
    fof.apply_clip(view, name, classes=CLASSES, label_field="whole", patches_field=None)

    model, _, preprocess = open_clip.create_model_and_transforms(name)
    prompts = open_clip.get_tokenizer(name)(["A photo of a skier", "A photo of a baseball player", "A photo of a chef"])
    with torch.no_grad():
        text = model.eval().encode_text(prompts, normalize=True)
        for sample in view:
            image = Image.open(sample.filepath)
            answers = [(image, sample.whole.label, sample.whole.confidence)]
            for person in sample.ground_truth.detections:
                x, y, w, h = (v * side for v, side in zip(person.bounding_box, image.size * 2, strict=True))
                answers.append((image.crop((x, y, x + w, y + h)), person.clip, person.clip_confidence))
            for picture, label, confidence in answers:
                logits = (
                    model.encode_image(preprocess(picture)[None], normalize=True) @ text.T * model.logit_scale.exp()
                )
                assert (label, confidence) == (
                    CLASSES[logits.argmax()],
                    pytest.approx(float(logits.softmax(1).max()), abs=1e-4),
                )
    assert view.values("whole.label") == ["skier", "baseball_player"]


def test_each_person_is_cropped_upright_and_classified_among_the_datasets_classes(fo, scene, name, trained):
    exif = Image.Exif()
    exif[274] = 8
    Image.open(scene.images / "shop.jpg").rotate(-90, expand=True).save(scene.images / "shop.jpg", exif=exif)
    colours = ["label", *("red" if hair == "curly" else "blue" for _, _, hair, _, _ in PEOPLE)]
    dataset = fof.load_table(
        scene.images, scene.table([[*row, c] for row, c in zip(scene.rows, colours, strict=True)]), name=name
    )
    wavy = dataset.filter_labels("ground_truth", fo.ViewField("hair") == "wavy")
    options = {"model": trained("siglip"), "prompt": "a plain {} background"}

    fof.apply_clip(wavy.to_patches("ground_truth"), **options)
    assert dataset.count("ground_truth.detections.clip") == 2
    fof.apply_clip(dataset, **options)
    audit = fof.evaluate(dataset, "clip")

    assert (audit.recall().value, audit.recall().n, audit.attributes) == (1, 6, ["hair"])
    assert (audit.info["model"]["classes"], audit.info["model"]["prompt"]) == (["blue", "red"], options["prompt"])
    assert set(audit.info["model"]) == {
        *("model", "library", "weights", "classes", "prompt", "fit", "patches_field", "half", "reduced_decode"),
        *("alteration", "device", "created"),
    }


def test_a_model_without_weights_is_refused(dataset, tmp_path):
    import open_clip

    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": open_clip.get_model_config("ViT-S-32")}))

    for model, message in (("ViT-S-32", "random"), (f"local-dir:{tmp_path}", "trained weights")):
        with pytest.raises(fof.FairnessError, match=message):
            fof.apply_clip(dataset, model, classes=CLASSES)
    with pytest.raises(fof.FairnessError, match="two or more"):
        fof.apply_clip(dataset)


@pytest.mark.parametrize("name", [clip.DEFAULT_MODEL, "ViT-B/32", "ViT-B-32:openai"])
def test_openais_weights_get_their_own_activation(name):
    import open_clip

    architecture, tag = clip.split_name(name, open_clip)

    assert (architecture, tag) == ("ViT-B-32-quickgelu", "openai")
    assert open_clip.get_pretrained_cfg(architecture, tag)["quick_gelu"]
