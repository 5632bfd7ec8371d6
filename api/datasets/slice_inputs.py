"""The embeddings of a dataset's people, from a model, a field or an array."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import fiftyone as fo
import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.slices import vectors as outside
from fiftyone_fairness.analysis.slices.results import EmbeddingSource
from fiftyone_fairness.analysis.slices.space import Vectors
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import crops, embedding, homes
from fiftyone_fairness.api.datasets.embedding import Running
from fiftyone_fairness.core.fields import OBJECTS
from fiftyone_fairness.errors import FairnessError, counted, no_such, warn
from fiftyone_fairness.models import embedding as encoders
from fiftyone_fairness.models.base import Job
from fiftyone_fairness.store import embeddings, private, schema, views
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.embeddings import KEY_BYTES, Shelf
from fiftyone_fairness.store.private import Samples


@dataclass(frozen=True)
class People:
    """Whom to embed, in order.

    Attributes:
        gt_field: the field of their boxes, or None if each is a whole image.
        ids: their labels' ids or, without `gt_field`, their samples'.
        jobs: their images and boxes.
    """

    samples: Samples
    gt_field: str | None
    ids: list[str]
    sample_ids: list[str]
    jobs: list[Job]


@dataclass(frozen=True)
class Embeddings:
    """A row for each of some `People`. Rows without a vector hold zeros."""

    vectors: Vectors
    has_vector: NDArray[np.bool_]
    source: EmbeddingSource


def box_field(audit: Audit) -> str | None:
    """The field of an audit's boxes, or None if its rows are whole images."""
    homes.of(audit).refuse_frames("The search for slices")
    field = audit.record.rows_field or audit.record.gt_field
    return field if schema.kind_of(homes.of(audit).dataset, str(field)) in OBJECTS else None


def people_in(samples: Samples, gt_field: str | None) -> People:
    jobs = crops.of_images(samples) if gt_field is None else crops.of_people(samples, gt_field)
    ids = [person for job in jobs for person, _ in job.people or ()]
    sample_ids = [job.sample_id for job in jobs for _ in job.people or ()]
    return People(views.every_slice(views.as_source(samples, gt_field)), gt_field, ids, sample_ids, jobs)


def people_of(audit: Audit) -> People:
    """An audit's people, in the order of its rows."""
    table, gt_field = audit.outcomes, box_field(audit)
    assert table.sample_ids is not None
    sample_ids = table.sample_ids[table.people].tolist()
    ids = sample_ids if gt_field is None else table.ids[table.people].tolist()
    # The audit's own view may pick by the predictions, which the audit ignored.
    everyone = people_in(homes.of(audit).dataset, gt_field)
    return replace(everyone, ids=ids, sample_ids=sample_ids, jobs=embedding.only(everyone.jobs, set(ids)))


@reporting_lost_connection
def of_audit(audit: Audit, given: Any, running: Running) -> Embeddings:
    if homes.of(audit).has_changed(trust_stamp=True):
        raise FairnessError(
            f"The audit {audit.key!r} is stale: its boxes, labels or predictions have changed since it ran, so "
            "embeddings would not show the people that it scored. Rerun it, and make your own embeddings again too."
        )
    return read(people_of(audit), given, running)


def read(people: People, given: Any, running: Running) -> Embeddings:
    """`given` is an array, the name of a field or a model, or None for the usual model."""
    if given is None or (isinstance(given, str) and encoders.spelled_out(given)):
        return _from_model(people, given or encoders.DEFAULT_MODEL, running)
    if isinstance(given, str):
        return _from_field(people, given)
    matrix = outside.as_matrix(given, len(people.ids))
    from_array = Embeddings(matrix, np.ones(len(matrix), dtype=bool), EmbeddingSource())
    outside.require_finite(matrix, lambda row: f"row {row} (the id {people.ids[row]})")
    _require_same_boxes(people, from_array)
    return from_array


def vector_fields(samples: Samples, gt_field: str | None) -> list[str]:
    """The declared fields of vectors: first the people's, and then the samples'."""
    dataset = private.root(samples)
    of_people = []
    if gt_field is not None:
        prefix = schema.label_path(dataset, gt_field)
        for name in schema.label_attributes(dataset, gt_field):
            if isinstance(dataset.get_field(f"{prefix}.{name}"), fo.VectorField | fo.ArrayField):
                of_people.append(name)
    return [*of_people, *schema.vector_fields(dataset)]


def _from_model(people: People, model: str, running: Running) -> Embeddings:
    embedded = embedding.embed_jobs(private.root(people.samples), people.jobs, model, running)
    position = {person: row for row, person in enumerate(embedded.ids.tolist())}
    rows = np.array([position.get(person, -1) for person in people.ids])
    return Embeddings(embedded.vectors[rows], embedded.has_vector[rows] & (rows >= 0), embedded.source)


def _from_field(people: People, field: str) -> Embeddings:
    """From an attribute of the people or, if they have none of that name, from a field of their samples."""
    source = EmbeddingSource(field=field)
    if people.gt_field is not None:
        label_path = schema.label_path(people.samples, people.gt_field)
        name = field.removeprefix(f"{label_path}.")
        of_people = _gathered(people.samples, name, label_path, people.ids, source)
        if of_people.has_vector.any():
            _require_same_boxes(people, of_people)
            return of_people
    of_samples = _gathered(people.samples, field, None, people.sample_ids, source)
    if of_samples.has_vector.any():
        return of_samples
    problem = no_such(
        "field with embeddings of these people named", field, vector_fields(people.samples, people.gt_field)
    )
    raise FairnessError(f"{problem} For a model, give {encoders.TAKES}.")


def _gathered(
    samples: Samples, name: str, label_path: str | None, ids: Sequence[str], source: EmbeddingSource
) -> Embeddings:
    rows_of: dict[str, list[int]] = {}
    for row, holder in enumerate(ids):
        rows_of.setdefault(holder, []).append(row)
    vectors = np.zeros((len(ids), 0), dtype=np.float32)
    has_vector = np.zeros(len(ids), dtype=bool)
    is_plain_name = name.replace("_", "").replace("-", "").replace(" ", "").isalnum()
    for holder, value in embeddings.read_field(samples, name, label_path) if is_plain_name else ():
        if holder not in rows_of:
            continue
        vector = np.asarray(value)
        if vector.ndim != 1 or vector.dtype.kind not in "fiu" or len(vector) == 0:
            raise FairnessError(f"{name} of the id {holder} is not one vector of numbers. Give a field of embeddings.")
        if vectors.shape[1] == 0:
            vectors = np.zeros((len(ids), len(vector)), dtype=np.float32)
        if len(vector) != vectors.shape[1]:
            raise FairnessError(
                f"{name} of the id {holder} has the length {len(vector)}, and others have {vectors.shape[1]}. "
                "Make all the embeddings with one model."
            )
        vectors[rows_of[holder]] = vector
        has_vector[rows_of[holder]] = True
    outside.require_finite(vectors, lambda row: f"the id {ids[row]} in {name}")
    if has_vector.any() and not has_vector.all():
        warn(f"{name} holds no embedding for {counted(int((~has_vector).sum()), 'person', 'people')}.")
    return Embeddings(vectors, has_vector, source)


def _require_same_boxes(people: People, given: Embeddings) -> None:
    """Refuse a vector that was used before, when its person had another box.

    The user's embeddings do not say what they were made from, so the box is noted when each is first used.
    """
    if people.gt_field is None:
        return
    boxes = {person: box for job in people.jobs for person, box in job.people or ()}
    unseen: dict[bytes, str] = {}
    for row, person in enumerate(people.ids):
        if given.has_vector[row] and person in boxes:
            vector = given.vectors[row].astype(np.float32).tobytes()
            unseen[hashlib.blake2b(person.encode() + vector, digest_size=KEY_BYTES).digest()] = person
    shelf = Shelf(private.root(people.samples), "boxes_of_embeddings")
    moved = []
    for keys, earlier_boxes in shelf.parts():
        for key, earlier_box in zip(keys, earlier_boxes.tolist(), strict=True):
            person = unseen.pop(key, "")
            if person and tuple(earlier_box) != boxes[person]:
                moved.append(person)
    if moved:
        raise FairnessError(
            f"The embeddings of {counted(len(moved), 'person', 'people')} in {given.source} were made before their "
            f"boxes changed, as for the id {moved[0]}. Make them again."
        )
    if unseen:
        shelf.add(list(unseen), np.array([boxes[person] for person in unseen.values()], dtype="<f8"))
