"""Models that give masks: the user's function, and a small SegFormer that is trained here on real photos."""

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main
from support import app_forms, footage, real_people


def left_half(picture):
    mask = np.zeros((picture.height, picture.width), dtype=int)
    mask[:, : picture.width // 2] = 7
    return mask


def test_a_functions_classes_are_stored_under_their_names(dataset):
    fof.apply_segmenter(dataset, left_half, label_field="masks", categories={3: "hair", 7: "person"})
    mask = dataset.first().masks.mask

    assert dataset.mask_targets["masks"] == {0: "background", 1: "hair", 2: "person"}
    assert (mask[0, 0], mask[0, -1], mask.dtype) == (2, 0, np.uint8)


def test_another_numbering_cannot_be_written_beside_the_old_one(dataset):
    fof.apply_segmenter(dataset, left_half, label_field="masks", categories={7: "person"})
    for samples, options in ((dataset, {}), (dataset.limit(1), {"overwrite": True})):
        with pytest.raises(fof.FairnessError, match="label_field"):
            fof.apply_segmenter(samples, left_half, label_field="masks", categories={7: "sofa"}, **options)
        assert dataset.mask_targets["masks"][1] == "person"

    fof.apply_segmenter(dataset, left_half, label_field="masks", categories={7: "sofa"}, overwrite=True)
    assert dataset.mask_targets["masks"][1] == "sofa"


def test_the_users_class_names_stay_until_another_model_replaces_the_masks(dataset):
    fof.apply_segmenter(dataset.limit(1), left_half, label_field="masks")
    dataset.mask_targets = {"masks": {7: "person"}}
    dataset.save()
    for samples, overwrite in ((dataset, False), (dataset.limit(1), True)):
        fof.apply_segmenter(samples, left_half, label_field="masks", overwrite=overwrite)
        assert dataset.mask_targets == {"masks": {7: "person"}}

    with pytest.warns(fof.FairnessWarning, match=r"class names of masks \(person\)"):
        fof.apply_segmenter(dataset, lambda picture: left_half(picture) // 7, label_field="masks", overwrite=True)
    assert dataset.mask_targets == {}


def test_a_matte_is_stored_as_a_heat_map_and_a_wrong_output_is_named(dataset):
    def faint(picture):
        return left_half(picture) / 14

    with pytest.raises(fof.FairnessError, match="matte=True"):
        fof.apply_segmenter(dataset, faint, label_field="alpha")
    with pytest.raises(fof.FairnessError, match=r"\.jpg, gives a mask of shape \(2, 2\)"):
        fof.apply_segmenter(dataset, lambda picture: np.ones((2, 2), int), label_field="alpha")
    fof.apply_segmenter(dataset, faint, label_field="alpha", matte=True)

    assert dataset.first().alpha.map[0, [0, -1]].tolist() == [128, 0]


def test_the_command_masks_the_frames_of_videos(name, tmp_path, capsys):
    dataset = fof.import_dataset(footage.write_mot(tmp_path)[0], name=name)
    words = ["predict", "segmenter", f"{__file__}:left_half", "--dataset", name, "--label-field", "masks"]

    assert main([*words, "--every", "4"]) == 0
    assert "on 6 frames into 'frames.masks'" in capsys.readouterr().out
    assert dataset.count("frames.masks") == 6


def test_a_hugging_face_models_masks_are_its_own_and_their_iou_is_scikit_learns(fo, data, trained, name):
    import torch
    from transformers import AutoImageProcessor, AutoModelForSemanticSegmentation

    folder = data / "coco_people"
    model = trained("segformer", folder)
    photos = fof.load_coco(folder / "images", folder / "instances.json", name=name)
    app_forms.send("apply_segmenter", photos, model=f"hf:{model}", label_field="pred", _more=True, reduced_decode=False)
    photos.reload()
    truths = real_people.person_masks(folder)
    photos.set_values("true_mask", [fo.Segmentation(mask=truths[photo.filename].astype(np.uint8)) for photo in photos])
    photos.mask_targets["true_mask"] = {1: "person"}
    photos.save()

    processor, network = (
        AutoImageProcessor.from_pretrained(model),
        AutoModelForSemanticSegmentation.from_pretrained(model),
    )
    expected = []
    for photo in photos:
        picture = Image.open(photo.filepath).convert("RGB")
        with torch.no_grad():
            outputs = network(**processor(images=picture, return_tensors="pt"))
        (classes,) = processor.post_process_semantic_segmentation(outputs, target_sizes=[picture.size[::-1]])
        is_person = classes.numpy() == network.config.label2id["person"]
        if is_person.any() or truths[photo.filename].any():
            expected.append(jaccard_score(truths[photo.filename].ravel(), is_person.ravel()))
    audit = fof.evaluate(photos, "pred", gt_field="true_mask")

    assert audit.to_pandas()["iou"].dropna().tolist() == pytest.approx(expected, abs=1e-3)
    assert audit.estimate().value > 0.3
    fof.apply_segmenter(photos, f"hf:{model}", label_field="alpha", classes=["person"], matte=True)
    assert fof.evaluate(photos, "alpha", gt_field="true_mask").estimate(metric="mae").value < 0.2
