"""Audit every epoch of a plain PyTorch loop, and keep the checkpoint whose worst group is best served.

    python examples/training_loop.py [best.pt]

The data is synthetic: a bright square in one of four corners, on noise. One image in five is dim, which is harder.
"""

import sys

import torch
from torch import nn
from torch.utils.data import DataLoader

import fiftyone_fairness as fof

CLASSES = ["top left", "top right", "bottom left", "bottom right"]
SIDE, SQUARE = 8, 3
BOUND = "recall/worst_group/bound"


def synthetic_images(n, seed):
    generator = torch.Generator().manual_seed(seed)
    examples = []
    for image_id in range(n):
        label = int(torch.randint(len(CLASSES), (), generator=generator))
        lighting = "dim" if image_id % 5 == 0 else "bright"
        pixels = torch.randn(1, SIDE, SIDE, generator=generator)
        top, left = (corner * (SIDE - SQUARE) for corner in divmod(label, 2))
        pixels[0, top : top + SQUARE, left : left + SQUARE] += 0.6 if lighting == "dim" else 1.5
        examples.append((pixels, {"labels": label, "lighting": lighting, "image_id": image_id}))
    return examples


@torch.no_grad()
def audit(model, examples):
    model.eval()
    meter = fof.Meter(attributes=["lighting"], categories=CLASSES, task="classification")
    for pixels, targets in DataLoader(examples, batch_size=128):
        meter.update(model(pixels), targets)
    return meter.compute()


def main(checkpoint="best.pt", epochs=8):
    torch.manual_seed(0)
    training, validation, test = synthetic_images(300, 1), synthetic_images(500, 2), synthetic_images(500, 3)
    model = nn.Sequential(nn.Flatten(), nn.Linear(SIDE * SIDE, 32), nn.ReLU(), nn.Linear(32, len(CLASSES)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)

    bounds = []
    for epoch in range(1, epochs + 1):
        model.train()
        for pixels, targets in DataLoader(training, batch_size=32, shuffle=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(pixels), targets["labels"]).backward()
            optimizer.step()

        figures = audit(model, validation).to_dict()
        print(f"Epoch {epoch}: {figures['recall/overall/value']:.1%} right; worst group, at least {figures[BOUND]:.1%}")
        if figures[BOUND] > max(bounds, default=-1):
            torch.save(model.state_dict(), checkpoint)
        bounds.append(figures[BOUND])

    # The best of several noisy bounds flatters its checkpoint, so the figure to report comes from other images.
    model.load_state_dict(torch.load(checkpoint))
    final = audit(model, test)
    print(f"\nThe chosen checkpoint, on synthetic images that took no part in the choice:\n{final}")
    return model, bounds, final


if __name__ == "__main__":
    main(*sys.argv[1:2])
