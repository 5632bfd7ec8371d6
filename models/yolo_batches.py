"""An Ultralytics predictor for boxes that handles a batch in a few large steps, with the stock one's results.

The stock one takes some sixty small steps for each image. On a GPU those cost far more than the network does, as each
gives Python's lock away to the threads that decode. This imports Ultralytics, so `yolo.import_ultralytics` goes first.
"""

from typing import Any

import numpy as np
import torch
import torchvision
from ultralytics.engine.results import Results
from ultralytics.models.yolo.detect import DetectionPredictor
from ultralytics.utils import ops

# Ultralytics' own: how far classes are moved apart so as not to suppress each other, and the most candidates.
_CLASS_OFFSET, _MOST_CANDIDATES = 7680, 30_000


class BatchPredictor(DetectionPredictor):
    """Every image of a batch has the same shape."""

    def preprocess(self, images: Any) -> Any:
        padded = self.pre_transform(images)
        pinned = torch.empty((len(padded), *padded[0].shape), dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        np.stack(padded, out=pinned.numpy())
        batch = pinned.to(self.device, non_blocking=self.device.type == "cuda").permute(0, 3, 1, 2).contiguous().flip(1)
        return (batch.half() if self.model.fp16 else batch.float()).div_(255)

    def postprocess(self, output: Any, batch: Any, images: Any, **options: Any) -> list[Any]:
        raw = output[0] if isinstance(output, list | tuple) else output
        unusual = getattr(self.model, "end2end", False) or raw.shape[1] != 4 + len(self.model.names)
        if unusual or self.args.agnostic_nms or raw.shape[2] > _MOST_CANDIDATES or raw.shape[2] == 6:
            return super().postprocess(output, batch, images, **options)
        confidence, label = raw[:, 4:].max(dim=1)
        wanted = confidence > self.args.conf
        if self.args.classes is not None:
            wanted &= torch.isin(label, torch.tensor(self.args.classes, device=label.device))
        image, anchor = wanted.nonzero(as_tuple=True)
        corners = ops.xywh2xyxy(raw[image, :4, anchor])
        found = torch.cat((corners, confidence[image, anchor, None], label[image, anchor, None].float()), dim=1)
        sizes = wanted.sum(dim=1).tolist()
        parts = (found, found[:, :4] + found[:, 5:] * _CLASS_OFFSET, found[:, 4].contiguous())
        kept = [
            own.index_select(0, torchvision.ops.nms(boxes, scores, self.args.iou)[: self.args.max_det])
            for own, boxes, scores in zip(*(part.split(sizes) for part in parts), strict=True)
        ]
        found = torch.cat(kept)
        found[:, :4] = ops.scale_boxes(batch.shape[2:], found[:, :4], images[0].shape)
        each = np.split(found.cpu().numpy(), np.cumsum([len(own) for own in kept])[:-1])
        return [Results(own, "", self.model.names, boxes=boxes) for own, boxes in zip(images, each, strict=True)]
