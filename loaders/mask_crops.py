"""Cropping many run-length masks on every core. Worker processes import this file, so it imports little."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from fiftyone_fairness.core import masks, rle, workers

Cropped = tuple[masks.Box, masks.Mask]
Segmentation = tuple[Any, int, int]
"""COCO's segmentation, and the width and height of its image."""

_FEWEST_FOR_PROCESSES = 3000
_AT_ONCE = 200


@contextlib.contextmanager
def cropping(segmentations: Sequence[Segmentation]) -> Iterator[Iterator[Cropped | None]]:
    """Each mask, cropped to its bounds. None for a polygon or a broken mask, which the caller must read and report."""
    is_many = len(segmentations) >= _FEWEST_FOR_PROCESSES
    with contextlib.closing(workers.Workers(_crop, workers.cores() if is_many else 1)) as pool:
        pool.start_processes()
        parts = [
            pool.submit(segmentations[start : start + _AT_ONCE]) for start in range(0, len(segmentations), _AT_ONCE)
        ]
        results = itertools.chain.from_iterable(part.result() for part in parts)
        yield (result if isinstance(result, tuple) else None for result in results)


def _crop(item: Segmentation) -> Cropped | None:
    segmentation, width, height = item
    if not isinstance(segmentation, dict) or segmentation.get("size") != [height, width]:
        return None
    return masks.from_runs(rle.parse(segmentation.get("counts"), height, width), None, width, height)
