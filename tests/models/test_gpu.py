"""On a CUDA GPU, the results are the CPU's. Skipped where there is none."""

import numpy as np
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.models import base, yolo

PEOPLE = ["Normal", "Fall"]


@pytest.fixture(autouse=True)
def torch():
    if not base.gpus():
        pytest.skip("there is no CUDA GPU")
    import torch

    return torch


def top_confidences(dataset, field):
    return [max(own, default=0) for own in dataset.values(f"{field}.detections.confidence")]


@pytest.mark.parametrize(("half", "tolerance"), [(False, 0.003), (True, 0.02)])
def test_yolo_finds_the_same_people(photos, trained, half, tolerance):
    fof.apply_detector(photos, trained("yolo"), label_field="cpu", device="cpu")
    run = fof.apply_detector(photos, trained("yolo"), label_field="gpu", half=half)

    audits = [fof.evaluate(photos, field, person_labels=PEOPLE) for field in ("cpu", "gpu")]
    assert (run.provenance["device"][:6], run.provenance["half"]) == ("cuda:0", half)
    assert top_confidences(photos, "gpu") == pytest.approx(top_confidences(photos, "cpu"), abs=tolerance)
    assert abs(fof.compare(*audits).change().value) <= tolerance


@pytest.mark.parametrize("half", [False, True])
def test_yolo_masks_cover_the_same_pixels(photos, trained, tmp_path, half):
    view, weights = photos.limit(4), trained("yolo_seg", tmp_path / "seg.pt")

    fof.apply_detector(view, weights, label_field="cpu", device="cpu")
    fof.apply_detector(view, weights, label_field="gpu", half=half)

    shares = [[sample[field].detections[0].mask.mean() for sample in view] for field in ("cpu", "gpu")]
    assert shares[1] == pytest.approx(shares[0], abs=0.03)


def test_a_batch_that_does_not_fit_shrinks(photos, trained, torch, monkeypatch):
    fof.apply_detector(photos, trained("yolo"), label_field="roomy", image_size=1280)
    sizes, predict = [], yolo.YoloDetector.predict
    monkeypatch.setattr(
        yolo.YoloDetector, "predict", lambda self, batch: sizes.append(len(batch)) or predict(self, batch)
    )
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.7e9 / torch.cuda.get_device_properties(0).total_memory, 0)
    try:
        fof.apply_detector(photos, trained("yolo"), label_field="tight", image_size=1280, device="cuda:0")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, 0)

    assert sizes[0] == 28 > sizes[-1]
    assert top_confidences(photos, "tight") == pytest.approx(top_confidences(photos, "roomy"), abs=0.003)


@pytest.mark.parametrize(("half", "tolerance"), [(False, 1e-3), (True, 5e-3)])
def test_clip_gives_the_same_confidences(photos, trained, half, tolerance):
    model, classes = ":".join(trained("untrained_clip")), ["skier", "chef", "surfer"]

    fof.apply_clip(photos, model, classes=classes, label_field="cpu", device="cpu")
    fof.apply_clip(photos, model, classes=classes, label_field="gpu", half=half)

    cpu, gpu = (
        np.array(photos.values(f"ground_truth.detections.{field}_confidence", unwind=True), dtype=float)
        for field in ("cpu", "gpu")
    )
    assert np.isfinite(gpu).sum() == 138
    np.testing.assert_allclose(gpu, cpu, atol=tolerance)


@pytest.mark.parametrize("half", [False, True])
def test_a_hugging_face_detector_gives_the_same_boxes(photos, torch, tmp_path, half):
    import transformers

    torch.manual_seed(0)
    config = transformers.YolosConfig(
        num_hidden_layers=2, hidden_size=96, num_attention_heads=3, num_detection_tokens=9
    )
    transformers.YolosForObjectDetection(config).save_pretrained(tmp_path)
    transformers.YolosImageProcessor(size={"shortest_edge": 256, "longest_edge": 400}).save_pretrained(tmp_path)

    fof.apply_detector(photos, f"hf:{tmp_path}", label_field="cpu", device="cpu")
    fof.apply_detector(photos, f"hf:{tmp_path}", label_field="gpu", half=half)

    cpu, gpu = (photos.values(f"{field}.detections.bounding_box") for field in ("cpu", "gpu"))
    assert np.shape(gpu) == (28, 9, 4)
    np.testing.assert_allclose(gpu, cpu, atol=2e-3)
