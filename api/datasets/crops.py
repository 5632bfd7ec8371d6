"""Where the pixels of a dataset's images and people are, as jobs for a model."""

from collections import defaultdict

import numpy as np

from fiftyone_fairness.api.datasets import inputs
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.fields import OBJECTS
from fiftyone_fairness.core.masks import Box
from fiftyone_fairness.errors import no_such
from fiftyone_fairness.evaluators.shared import overlaps
from fiftyone_fairness.models.base import Job
from fiftyone_fairness.store import reading, views
from fiftyone_fairness.store.private import Samples

WHOLE_IMAGE: Box = (0.0, 0.0, 1.0, 1.0)
_EMBEDDING = "A model of embeddings"


def with_every_box(who: str, samples: Samples, gt_field: str) -> list[Job]:
    """A job for each image, with all its boxes: also those of crowds, and those that the view hides."""
    scenes = _read_boxes(who, samples, gt_field)
    return _jobs(scenes, np.ones(len(scenes.truth), dtype=bool))


def of_people(samples: Samples, gt_field: str) -> list[Job]:
    """A job for each image in which the view shows anyone, with those people."""
    scenes = _read_boxes(_EMBEDDING, samples, gt_field)
    return [job for job in _jobs(scenes, ~scenes.truth.hidden) if job.people]


def of_images(samples: Samples) -> list[Job]:
    """A job for each image, with one box that is all of it and has the sample's id."""
    ids, paths = views.images_for(_EMBEDDING, samples, None).values(["id", "filepath"])
    return [Job(sample_id, path, ((sample_id, WHOLE_IMAGE),)) for sample_id, path in zip(ids, paths, strict=True)]


def _read_boxes(who: str, samples: Samples, gt_field: str) -> Scenes:
    source = views.images_for(who, samples, gt_field)
    fields = inputs.describe(source)
    if fields.kind_of(gt_field) not in OBJECTS:
        raise no_such("field of people with boxes named", gt_field, fields.of_kinds(*OBJECTS))
    unneeded = [*fields.sample_attributes, *fields.label_attributes.get(gt_field, ())]
    return overlaps.in_fractions(reading.read_scenes(source, fields, reading.Request(gt_field, None, skipped=unneeded)))


def _jobs(scenes: Scenes, chosen: np.ndarray) -> list[Job]:
    truth = scenes.truth
    rows = np.flatnonzero(chosen & np.isfinite(truth.boxes).all(axis=1))
    people: dict[int, list[tuple[str, Box]]] = defaultdict(list)
    columns = truth.images[rows].tolist(), truth.ids[rows].tolist(), truth.boxes[rows].tolist()
    for image, label_id, box in zip(*columns, strict=True):
        people[image].append((label_id, tuple(box)))
    images = enumerate(zip(scenes.ids.tolist(), scenes.paths, strict=True))
    return [Job(sample_id, path, tuple(people[image])) for image, (sample_id, path) in images]
