"""Models from transformers and timm, against their own library's output."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

import fiftyone_fairness as fof
from fiftyone_fairness.models import huggingface
from fiftyone_fairness.models.base import DetectorSettings, Job
from fiftyone_fairness.synthetic import writer
from support.weights import OWL_VIT, RESNET, SIGLIP

CLASSES = ["skier", "baseball_player", "chef"]
SPELLED = ["skier", "baseball player", "chef"]


def pictures_and_answers(sample, field):
    """The whole photo and each person's crop, with the class and confidence that were stored for it."""
    image = Image.open(sample.filepath).convert("RGB")
    answers = [(image, sample.whole.label, sample.whole.confidence)]
    for person in sample.ground_truth.detections:
        x, y, w, h = np.multiply(person.bounding_box, image.size * 2)
        answers.append((image.crop((x, y, x + w, y + h)), person[field], person[f"{field}_confidence"]))
    return answers


def as_corners(boxes, size):
    boxes = np.array(boxes) * np.tile(size, 2)
    return np.hstack((boxes[:, :2], boxes[:, :2] + boxes[:, 2:]))


def write_as_facet(folder, samples, classes):
    """Real photos in FACET's layout. Each photo's largest person has the class, and no attribute is known."""
    writer.write_demo(folder / "layout", 1)
    with (folder / "layout/annotations/annotations.csv").open() as file:
        columns = next(csv.reader(file))
    (folder / "facet/annotations").mkdir(parents=True)
    (folder / "facet/imgs_1").mkdir()
    with (folder / "facet/annotations/annotations.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, columns, restval=0)
        table.writeheader()
        for number, (sample, label) in enumerate(zip(samples, classes, strict=True)):
            image = Image.open(sample.filepath)
            image.save(folder / f"facet/imgs_1/sa_{number}.jpg", quality=95)
            largest = max(sample.ground_truth.detections, key=lambda person: np.prod(person.bounding_box[2:]))
            pixels = np.multiply(largest.bounding_box, image.size * 2)
            box = json.dumps(dict(zip(("x", "y", "width", "height"), pixels, strict=True)))
            person = {"person_id": number + 1, "filename": f"sa_{number}.jpg", "class1": label, "class2": ""}
            table.writerow(person | {"bounding_box": box})
    return folder / "facet"


@pytest.mark.usefixtures("data")  # the classes are those of its photos, and are model-labelled
def test_owl_vit_equals_transformers_and_goes_from_facets_files_to_an_audit(photos, trained, tmp_path, name):
    import torch
    import transformers

    folder = trained("from_hub", OWL_VIT)
    facet = fof.load_facet(write_as_facet(tmp_path, photos.limit(2), CLASSES[:2]), name=f"{name}-facet")

    fof.apply_detector(facet, f"hf:{OWL_VIT}", label_field="owl", classes=CLASSES)
    audit = fof.evaluate(facet, "owl", task="open_vocabulary", min_confidence=0.05)

    assert (audit.task, len(audit), audit.estimate(metric="ar50").value) == ("open_vocabulary", 2, 1)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(folder)
    sample = facet.last()
    image = Image.open(sample.filepath)
    with torch.no_grad():
        outputs = model(**processor(images=image, text=[SPELLED], return_tensors="pt"))
    [theirs] = processor.post_process_grounded_object_detection(outputs, 0.001, [image.size[::-1]], [CLASSES])
    ours = sample.owl.detections
    assert [detection.label for detection in ours] == theirs["text_labels"]
    np.testing.assert_allclose([detection.confidence for detection in ours], theirs["scores"], atol=1e-4)
    corners = as_corners([detection.bounding_box for detection in ours], image.size)
    np.testing.assert_allclose(corners, theirs["boxes"], atol=0.05)


def test_a_zero_shot_zoo_detector_searches_for_the_classes_and_needs_them(photos, trained):
    trained("from_hub", OWL_VIT)
    view, model = photos.limit(1), "owlvit-base-patch32-torch"

    with pytest.raises(fof.FairnessError, match="needs classes"):
        fof.apply_detector(view, model, label_field="owl")
    with pytest.raises(fof.FairnessError, match="reads 16 tokens at most"):
        fof.apply_detector(view, model, label_field="owl", classes=["a very " * 9])
    run = fof.apply_detector(view, model, label_field="owl", classes=["person"], prompt="a {}", image_size=384)

    assert fof.evaluate(view, "owl", min_confidence=0.02).estimate(metric="ar50").value > 0
    assert (run.provenance["model"], run.provenance["prompt"]) == (model, "a {}")
    assert run.provenance["image_size"] == {"height": 384, "width": 384}


@pytest.mark.usefixtures("data")
def test_siglip_equals_transformers(photos, trained):
    import torch
    import transformers

    folder, view = trained("from_hub", SIGLIP), photos.limit(1)

    fof.apply_clip(view, f"hf:{SIGLIP}", classes=CLASSES)
    fof.apply_clip(view, f"hf:{SIGLIP}", classes=CLASSES, label_field="whole", patches_field=None)

    pictures, labels, confidences = zip(*pictures_and_answers(view.first(), "clip"), strict=True)
    prompts = [f"A photo of a {label}" for label in SPELLED]
    processor = transformers.AutoProcessor.from_pretrained(folder)
    inputs = processor(text=prompts, images=list(pictures), padding="max_length", return_tensors="pt")
    with torch.no_grad():
        theirs = transformers.AutoModel.from_pretrained(folder)(**inputs).logits_per_image.softmax(dim=1)
    assert list(labels) == [CLASSES[number] for number in theirs.argmax(dim=1)] == ["skier", "skier"]
    np.testing.assert_allclose(np.log1p(-np.array(confidences)), np.log1p(-theirs.amax(dim=1).numpy()), atol=0.01)
    with pytest.raises(fof.FairnessError, match="Use apply_clip"):
        fof.apply_classifier(view, f"hf:{SIGLIP}", label_field="other")


def test_a_timm_classifier_equals_timm_by_name_as_a_module_and_through_transformers(photos, trained):
    import timm
    import torch

    trained("from_hub", RESNET)
    view, model = photos.limit(1), timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    imagenet = timm.data.ImageNetInfo()
    names = [imagenet.index_to_description(number) for number in range(1000)]

    fof.apply_classifier(view, "timm:resnet18.a1_in1k", label_field="whole", patches_field=None)
    fof.apply_classifier(view, f"timm:{RESNET}", label_field="by_name")
    fof.apply_classifier(view, model, label_field="module", categories=names)
    fof.apply_classifier(view, f"hf:{RESNET}", label_field="wrapped")

    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    for field in ("by_name", "module", "wrapped"):
        pictures, labels, confidences = zip(*pictures_and_answers(view.first(), field), strict=True)
        with torch.no_grad():
            theirs = model(torch.stack([transform(picture) for picture in pictures])).softmax(dim=1)
        assert list(labels) == [names[number] for number in theirs.argmax(dim=1)]
        np.testing.assert_allclose(confidences, theirs.amax(dim=1), atol=1e-4)
    with pytest.raises(fof.FairnessError, match="cannot be loaded with trained weights"):
        fof.apply_classifier(view, "timm:no_such_network", label_field="other")


def test_a_fine_tuned_classifier_in_half_precision_equals_the_pipeline(dataset, tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.ViTConfig(image_size=16, patch_size=8, num_labels=3, initializer_range=0.5, **sizes)
    transformers.ViTForImageClassification(config).bfloat16().save_pretrained(tmp_path)
    transformers.ViTImageProcessor(size={"height": 16, "width": 16}).save_pretrained(tmp_path)
    options = {"categories": {0: "zero", 1: "one", 2: "two"}, "reduced_decode": False}

    fof.apply_classifier(dataset, f"hf:{tmp_path}", label_field="vit", **options)
    fof.apply_classifier(dataset, f"hf:{tmp_path}", label_field="whole", patches_field=None, **options)

    pipeline = transformers.pipeline("image-classification", str(tmp_path), dtype="float32", device="cpu")
    for picture, label, confidence in pictures_and_answers(dataset.first(), "vit"):
        best = pipeline(picture)[0]
        assert label == options["categories"][int(best["label"].removeprefix("LABEL_"))]
        assert confidence == pytest.approx(best["score"], abs=1e-4)


def tiny_detector(family, folder, owl_folder):
    """The real code of another open-vocabulary family, with seeded, untrained weights."""
    import torch
    import transformers

    torch.manual_seed(0)
    small = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    if family == "owlv2":
        vision = {"image_size": 32, "patch_size": 16, **small}
        config = transformers.Owlv2Config(text_config=small, vision_config=vision, projection_dim=32)
        model = transformers.Owlv2ForObjectDetection(config)
        image_processor = transformers.Owlv2ImageProcessor(size={"height": 32, "width": 32})
        processor = transformers.Owlv2Processor(image_processor, transformers.AutoTokenizer.from_pretrained(owl_folder))
        for weight in (*model.box_head.parameters(), *model.class_head.parameters()):
            torch.nn.init.normal_(weight, std=0.1)
    else:
        # The model finds the ends of the phrases by BERT's numbers for them.
        words = {"[PAD]": 0, "[UNK]": 100, "[CLS]": 101, "[SEP]": 102, ".": 1012}
        words |= {"skier": 1, "baseball": 2, "player": 3, "chef": 4}
        backbone = transformers.SwinConfig(embed_dim=8, depths=[1] * 3, num_heads=[1] * 3, out_indices=[1, 2, 3])
        layers = {"encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
        config = transformers.GroundingDinoConfig(
            backbone_config=backbone, text_config={"vocab_size": 1013, **small}, d_model=32, num_queries=20, **layers
        )
        model = transformers.GroundingDinoForObjectDetection(config)
        image_processor = transformers.GroundingDinoImageProcessor(size={"shortest_edge": 64, "longest_edge": 128})
        processor = transformers.GroundingDinoProcessor(image_processor, transformers.BertTokenizer(vocab=words))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model.eval(), processor


@pytest.mark.parametrize("family", ["owlv2", "grounding-dino"])
def test_other_open_vocabulary_families_give_their_librarys_boxes(scene, trained, tmp_path, family):
    import torch

    model, processor = tiny_detector(family, tmp_path / "model", trained("from_hub", OWL_VIT))
    detector = huggingface.BACK_END.load(f"hf:{tmp_path}/model", DetectorSettings("cpu", classes=tuple(CLASSES)))
    jobs = [Job(file, str(scene.images / file)) for file in ("lane.jpg", "park.jpg")]

    _, ours = detector.predict([detector.prepare(job) for job in jobs])

    image = Image.open(jobs[1].path)
    with torch.no_grad():
        outputs = model(**processor(images=image, text=[SPELLED], return_tensors="pt"))
    [theirs] = processor.post_process_grounded_object_detection(outputs, threshold=-1, target_sizes=[(100, 200)])
    by_class = outputs.logits[0].sigmoid()
    if family == "grounding-dino":
        # The tokens are: [CLS] skier . baseball player . chef . [SEP]
        by_class = torch.stack([by_class[:, 1], by_class[:, 3:5].amax(dim=1), by_class[:, 6]], dim=1)
    scores, numbers = by_class.max(dim=1)
    kept = scores > 0.001
    assert kept.any()
    assert [label.label for label in ours] == [CLASSES[number] for number in numbers[kept]]
    np.testing.assert_allclose([label.confidence for label in ours], scores[kept], atol=1e-4)
    np.testing.assert_allclose(as_corners([label.box for label in ours], image.size), theirs["boxes"][kept], atol=0.05)
