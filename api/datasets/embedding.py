"""Embedding a dataset's people or images. What was embedded once is kept with the dataset, and not embedded again."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import fiftyone as fo
import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.slices.results import EmbeddingSource
from fiftyone_fairness.api.datasets import crops
from fiftyone_fairness.core.masks import Box
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.models import embedding, engines
from fiftyone_fairness.models.base import Job
from fiftyone_fairness.models.embedding import DEFAULT_MODEL, EmbedderSettings
from fiftyone_fairness.models.engines import Engine
from fiftyone_fairness.models.runner import batches
from fiftyone_fairness.store import private
from fiftyone_fairness.store.embeddings import KEY_BYTES, Shelf
from fiftyone_fairness.store.private import Samples

_SECONDS_BETWEEN_SAVES = 10
_SMALLEST_SIDE, _LARGEST_SIDE = 16, 2048


@dataclass(frozen=True)
class Running:
    """Where and how an embedding model runs. `discover` describes each."""

    device: str = "auto"
    scheduler: Any = None
    image_size: int | None = None
    progress: Progress = True


@dataclass(frozen=True)
class Embedded:
    """A row for each person or image.

    Attributes:
        ids: the labels' ids or, for whole images, the samples'.
        vectors: zeros where there is none, as for an image that cannot be read.
        n_new: how many were embedded in this call, rather than found kept.
    """

    ids: NDArray[np.str_]
    sample_ids: NDArray[np.str_]
    vectors: NDArray[np.float16]
    has_vector: NDArray[np.bool_]
    source: EmbeddingSource
    n_new: int


def embed(
    samples: Samples, gt_field: str | None, model: str = DEFAULT_MODEL, running: Running | None = None
) -> Embedded:
    """Embed the crop of each person of `gt_field` that the view shows or, with None, each whole image."""
    jobs = crops.of_images(samples) if gt_field is None else crops.of_people(samples, gt_field)
    return embed_jobs(private.root(samples), jobs, model, running or Running())


def embed_jobs(dataset: fo.Dataset, jobs: Sequence[Job], model: str, running: Running) -> Embedded:
    """Embed each box of these jobs. A run that was stopped continues where it was."""
    name = embedding.spelled_out(model) if isinstance(model, str) else None
    if name is None:
        raise FairnessError(f"{model!r} names no embedding model. Give {embedding.TAKES}.")
    side = running.image_size
    if side is not None and not (isinstance(side, Integral) and _SMALLEST_SIDE <= side <= _LARGEST_SIDE):
        raise FairnessError(f"image_size is {side!r}. Give {_SMALLEST_SIDE} to {_LARGEST_SIDE} pixels, such as 224.")
    people = [(job, person, box) for job in jobs for person, box in job.people or ()]
    if not people:
        raise FairnessError("These samples hold nobody to embed.")

    files = {job.path: _file_mark(job.path) for job in jobs}
    keys = {person: _key(files[job.path], box) for job, person, box in people}
    table = _Table(list(keys.values()))
    with engines.start(embedding.load, name, EmbedderSettings(running.device, side), running.scheduler) as engine:
        weights, used_side = engine.identity.weights, engine.identity.image_size
        assert isinstance(used_side, int)
        shelf = Shelf(dataset, f"embeddings_{hashlib.sha256(f'{weights} {used_side}'.encode()).hexdigest()[:16]}")
        for kept_keys, kept_vectors in shelf.parts():
            table.fill(kept_keys, kept_vectors)
        n_kept = int(table.filled.sum())
        waiting = {person for person, is_kept in zip(keys, table.filled.tolist(), strict=True) if not is_kept}
        unreadable = _run(engine, only(jobs, waiting), keys, table, shelf, running.progress)

    if not table.filled.any():
        raise FairnessError(f"Nothing could be embedded: {listing(unreadable.values(), 3)}")
    if unreadable:
        warn(f"Could not embed everyone in {counted(len(unreadable), 'image')}: {listing(unreadable.values())}")
    sample_of = {person: job.sample_id for job, person, _ in people}
    return Embedded(
        ids=np.array(list(keys)),
        sample_ids=np.array(list(sample_of.values())),
        vectors=table.vectors,
        has_vector=table.filled,
        source=EmbeddingSource(model=name, weights=weights, image_size=used_side),
        n_new=int(table.filled.sum()) - n_kept,
    )


def only(jobs: Sequence[Job], people: set[str]) -> list[Job]:
    """The jobs, narrowed to these people."""
    narrowed = (replace(job, people=tuple(one for one in job.people or () if one[0] in people)) for job in jobs)
    return [job for job in narrowed if job.people]


class _Table:
    """Vectors in the order of some keys, as they arrive."""

    def __init__(self, keys: Sequence[bytes]) -> None:
        self._rows: dict[bytes, list[int]] = {}
        for row, key in enumerate(keys):
            self._rows.setdefault(key, []).append(row)
        self.filled = np.zeros(len(keys), dtype=bool)
        self.vectors = np.zeros((len(keys), 0), dtype=np.float16)

    def fill(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        if self.vectors.shape[1] == 0:
            self.vectors = np.zeros((len(self.filled), vectors.shape[1]), dtype=np.float16)
        for key, vector in zip(keys, vectors, strict=True):
            for row in self._rows.get(key, ()):
                self.vectors[row] = vector
                self.filled[row] = True


def _run(
    engine: Engine, jobs: list[Job], keys: dict[str, bytes], table: _Table, shelf: Shelf, progress: Progress
) -> dict[str, str]:
    """Embed into the table and the shelf. Returns why each image that has someone without a vector does."""
    unreadable: dict[str, str] = {}
    unsaved: dict[bytes, np.ndarray] = {}

    def save() -> None:
        if not unsaved:
            return
        new_keys = list(unsaved)
        with np.errstate(over="ignore"):
            vectors = np.stack([unsaved.pop(key) for key in new_keys]).astype(np.float16)
        if not np.isfinite(vectors).all():
            raise FairnessError(f"{engine.identity.model} gives embeddings that are not finite. Use another model.")
        table.fill(new_keys, vectors)
        shelf.add(new_keys, vectors)

    saved_at = time.monotonic()
    batch_size = engines.usual_batch(engine, on_cpu=32, on_gpu=256)
    with track(progress, f"Embedding with {engine.identity.model}", len(jobs)) as advance:
        try:
            for done in engine.run(batches(jobs, batch_size)):
                unreadable.update(done.unreadable)
                for job, vectors in done.results:
                    for (person, _), vector in zip(job.people or (), vectors, strict=True):
                        if vector is None:
                            unreadable[job.path] = f"{job.path}: a box lies outside it."
                        else:
                            unsaved[keys[person]] = vector
                advance(len(done.results) + len(done.unreadable))
                if time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                    save()
                    saved_at = time.monotonic()
        finally:
            save()
    return unreadable


def _file_mark(path: str) -> str:
    try:
        status = Path(path).stat()
    except OSError:
        return path
    return f"{path} {status.st_size} {status.st_mtime_ns}"


def _key(file_mark: str, box: Box) -> bytes:
    """A vector is kept under what it shows, so one of a moved box or of a replaced file is never taken again."""
    return hashlib.blake2b(ascii((file_mark, box)).encode(), digest_size=KEY_BYTES).digest()
