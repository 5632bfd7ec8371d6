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

from fiftyone_fairness.models import base

# Ultralytics' own: how far classes are moved apart so as not to suppress each other, and the most candidates.
_CLASS_OFFSET = 7680
_MOST_CANDIDATES = 30_000


class BatchPredictor(DetectionPredictor):
    """Every image of a batch has the same shape."""

    def preprocess(self, images: Any) -> Any:
        height, width, _ = images[0].shape
        # A black picture shows where Ultralytics puts one of this size within its grey border.
        (framed,) = self.pre_transform([np.zeros((height, width, 3), np.uint8)])
        rows = np.flatnonzero(framed[:, framed.shape[1] // 2, 0] == 0)
        columns = np.flatnonzero(framed[framed.shape[0] // 2, :, 0] == 0)
        if (len(rows), len(columns)) != (height, width):
            return super().preprocess(images)  # it scales them too

        frame = np.ascontiguousarray(framed[..., 0])
        stacked = base.empty_pixels((len(images), 3, *frame.shape), str(self.device))
        for planes, image in zip(stacked.numpy(), images, strict=True):
            planes[:] = frame
            # Channels come first, and BGR becomes RGB.
            planes[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] = image.transpose(2, 0, 1)[::-1]
        batch = base.as_fractions(stacked, str(self.device))
        return batch.half() if self.model.fp16 else batch

    def postprocess(self, output: Any, batch: Any, images: Any, **options: Any) -> list[Any]:
        raw = output[0] if isinstance(output, list | tuple) else output
        if not self._is_usual(raw):
            return super().postprocess(output, batch, images, **options)
        candidates, counts = self._candidates(raw)
        kept = self._suppress(candidates, counts)
        rows = torch.cat(kept)
        rows[:, :4] = ops.scale_boxes(batch.shape[2:], rows[:, :4], images[0].shape)
        ends = np.cumsum([len(rows_of_image) for rows_of_image in kept])
        by_image = np.split(rows.cpu().numpy(), ends[:-1])
        return [
            Results(image, "", self.model.names, boxes=boxes) for image, boxes in zip(images, by_image, strict=True)
        ]

    def _is_usual(self, raw: Any) -> bool:
        """Whether the output is a box and the class scores for each anchor, to be suppressed class by class."""
        _, values, anchors = raw.shape
        # Ultralytics also takes a last dimension of 6 to mean that the network has done its own suppression.
        suppressed = getattr(self.model, "end2end", False) or anchors == 6
        if suppressed or self.args.agnostic_nms:
            return False
        return values == 4 + len(self.model.names) and anchors <= _MOST_CANDIDATES

    def _candidates(self, raw: Any) -> tuple[Any, list[int]]:
        """Rows of corners, confidence and class for the whole batch, and how many of them each image has."""
        confidence, label = raw[:, 4:].max(dim=1)
        wanted = confidence > self.args.conf
        if self.args.classes is not None:
            wanted &= torch.isin(label, torch.tensor(self.args.classes, device=label.device))
        image, anchor = wanted.nonzero(as_tuple=True)
        corners = ops.xywh2xyxy(raw[image, :4, anchor])
        rows = torch.cat((corners, confidence[image, anchor, None], label[image, anchor, None].float()), dim=1)
        return rows, wanted.sum(dim=1).tolist()

    def _suppress(self, candidates: Any, counts: list[int]) -> list[Any]:
        """The rows of each image that non-maximum suppression keeps."""
        moved_apart = candidates[:, :4] + candidates[:, 5:] * _CLASS_OFFSET
        confidences = candidates[:, 4].contiguous()
        by_image = zip(candidates.split(counts), moved_apart.split(counts), confidences.split(counts), strict=True)
        return [
            rows.index_select(0, torchvision.ops.nms(boxes, scores, self.args.iou)[: self.args.max_det])
            for rows, boxes, scores in by_image
        ]
