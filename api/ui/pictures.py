"""Small pictures of people and of pairs, for the panel and for a report that asks for them."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from fiftyone_fairness.analysis.evidence import pairs
from fiftyone_fairness.api.audit import Audit, GroupSpec
from fiftyone_fairness.api.datasets import homes
from fiftyone_fairness.core import images, masks
from fiftyone_fairness.errors import FairnessError, warn
from fiftyone_fairness.store import reading, views

_SIDE = 240
_WHOLE_IMAGE = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class PicturedPair:
    """A pair's score, and its two images' names and JPEGs. A JPEG is None if its file cannot be read."""

    score: float
    names: list[str]
    jpegs: list[bytes | None]


def of_pairs(audit: Audit, group: GroupSpec | None, errors: str, most: int) -> tuple[int, list[PicturedPair]]:
    """How many such errors there are, and the worst of them."""
    table = audit.outcomes
    evidence = pairs.of(table)
    rows = evidence.worst_first(table, table.select(group, None), errors)
    sides = evidence.sides_of(rows[:most])
    sample_ids = np.array(evidence.sample_ids)[sides]
    samples = views.every_slice(homes.of(audit).dataset).select(np.unique(sample_ids).tolist())
    paths = dict(zip(*samples.values(["id", "filepath"]), strict=True))
    return len(rows), [
        PicturedPair(
            score=float(evidence.similarity[row]) * evidence.sign,
            names=[evidence.images[image] for image in two_images],
            jpegs=[jpeg_of(paths.get(sample_id), _WHOLE_IMAGE) for sample_id in two_samples],
        )
        for row, two_images, two_samples in zip(rows, sides.tolist(), sample_ids.tolist(), strict=False)
    ]


def of_missed(audit: Audit, group: GroupSpec, concept: Any, most: int) -> list[bytes]:
    """JPEGs of a group's first missed people, or of the images of its worst pairs."""
    table = audit.outcomes
    record = audit.record
    if isinstance(table.evidence, pairs.PairEvidence):
        _, pictured = of_pairs(audit, group, "both", most // 2)
        return [jpeg for pair in pictured for jpeg in pair.jpegs if jpeg]
    if homes.of(audit).is_of_frames:
        warn("Pictures are not taken from videos, so the report shows none. Use audit.view() to see the clips.")
        return []
    missed = table.select(group, concept) & table.missed
    shown = table.evidence.shown(table, missed & (np.cumsum(missed) <= most), False)
    view = homes.of(audit).view(shown, patches=False, beside={})
    jpegs = []
    for image in reading.read_images(view, record.rows_field or record.gt_field):
        boxes = [person.box or _WHOLE_IMAGE for person in image.people] or [_WHOLE_IMAGE]
        jpegs += [jpeg_of(image.path, box) for box in boxes]
    return [jpeg for jpeg in jpegs if jpeg]


def jpeg_of(path: str | None, box: masks.Box) -> bytes | None:
    """None if the file cannot be read. The picture carries none of the file's metadata."""
    if path is None:
        return None
    try:
        image = images.read_detailed(path, _SIDE, (box[2], box[3]))
    except FairnessError:
        return None
    image = image.crop(masks.window(box, image.width, image.height))
    image.thumbnail((_SIDE, _SIDE))
    image.info.clear()
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
