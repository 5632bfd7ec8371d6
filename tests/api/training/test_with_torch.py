"""Tensors, and the example of a PyTorch loop."""

import runpy
from pathlib import Path

import pytest

import fiftyone_fairness as fof

EXAMPLE = Path(__file__).parents[3] / "examples" / "training_loop.py"


def test_tensors_in_torchvisions_form_are_read():
    import torch

    masks = torch.zeros(2, 20, 40, dtype=torch.uint8)
    masks[0, :, :10] = masks[1, :, 30:] = 1
    target = {
        "masks": masks,
        "labels": torch.tensor([1, 1]),
        "image_id": torch.tensor([7]),
        "age": torch.tensor([3, 9]),
    }
    scores = torch.tensor([0.75], dtype=torch.bfloat16, requires_grad=True)
    prediction = {"masks": 0.2 + 0.7 * masks[:1, None], "labels": torch.tensor([1]), "scores": scores}
    meter = fof.Meter(attributes=["age"], categories={1: "person"}, use_masks=True, min_confidence=0.75)

    meter.update([prediction], [target])

    rows = meter.compute().to_pandas()
    assert rows[["id", "age", "mar", "box_size"]].values.tolist() == [
        ["7#0", 3, 1, "20% or more"],
        ["7#1", 9, 0, "20% or more"],
    ]


def test_the_loop_keeps_the_checkpoint_with_the_best_bound(tmp_path):
    example = runpy.run_path(str(EXAMPLE))

    model, bounds, final = example["main"](tmp_path / "best.pt", epochs=4)

    again = example["audit"](model, example["synthetic_images"](500, 2))
    assert again.by_group("lighting")["low"].min() == pytest.approx(max(bounds))
    dim = [example for example in example["synthetic_images"](500, 3) if example[1]["lighting"] == "dim"]
    right = [model(pixels).argmax().item() == target["labels"] for pixels, target in dim]
    assert final.recall({"lighting": "dim"}).value == pytest.approx(sum(right) / len(dim))
