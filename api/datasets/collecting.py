"""What to collect: the images of an unlabelled pool that resemble the people whom a model misses."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.analysis.slices import resemblance
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import audits, homes, slice_inputs
from fiftyone_fairness.api.datasets.embedding import Running
from fiftyone_fairness.api.datasets.slice_inputs import People
from fiftyone_fairness.api.discovery import latest
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.errors import FairnessError, counted, warn
from fiftyone_fairness.models import embedding as encoders
from fiftyone_fairness.store import private, schema, views
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples

MOST_IMAGES = 5_000


@reporting_lost_connection
def similar(
    audit: Audit,
    pool: Samples | str,
    group: Mapping[str, Any] | int | None = None,
    *,
    k: int = 100,
    concept: Any = None,
    embeddings: Any = None,
    pool_field: str | None = None,
    device: str = "auto",
    scheduler: Any = None,
    image_size: int | None = None,
    progress: Progress = True,
) -> Samples:
    """Rank a pool of images by how much they resemble a group's misses, with variety.

    The audited photos and their near copies are left out, so that training on the result does not spoil the audit.
    Resemblance says nothing of who is in an image.

    Args:
        audit: a stored one.
        pool: a dataset, its name, or a view. It needs no labels.
        group: attribute values, or the number of a slice from the audit's latest `discover`. By default, everyone.
        k: how many images to return, at most 5,000.
        concept: only the misses of this class.
        embeddings: a model as in `discover`, by default "hf:facebook/dinov2-small"; a field that both datasets have;
            or two arrays, in the order of `audit.to_pandas()` and of the pool.
        pool_field: a field of boxes in the pool, such as a detector's at a low threshold. People's crops are then
            compared with those, and otherwise a model compares whole images.
        device: for a model, as in `discover`.
        scheduler: for a model, as in `discover`.
        image_size: for a model, as in `discover`.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        A view of the pool with the best image first, to tag or export.

    Example:
        >>> import fiftyone as fo, numpy as np
        >>> pool = fo.Dataset.from_images(["new/a.jpg", "new/b.jpg"])
        >>> of_people = np.eye(6, 8)
        >>> of_pool = np.array([[0, 0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 0, 1, 1, 0]])
        >>> fof.similar(audit, pool, {"hair": "curly"}, k=1, embeddings=(of_people, of_pool)).first().filename
        'b.jpg'
    """
    if not isinstance(audit, Audit):
        raise FairnessError(f"similar takes an audit, not a {type(audit).__name__}. Evaluate a model first.")
    if not isinstance(k, Integral) or not 1 <= k <= MOST_IMAGES:
        raise FairnessError(f"k is {k!r}. Give a whole number from 1 to {MOST_IMAGES:,}.")
    if homes.of(audit).has_changed(trust_stamp=True):
        raise FairnessError(f"The audit {audit.key!r} is stale, and may name the wrong people. Rerun it first.")
    pool = audits.open_dataset(pool) if isinstance(pool, str) else pool
    schema.check_samples(pool)
    of_audit, of_pool = _for_each_side(embeddings)

    by_model = of_audit is None or (isinstance(of_audit, str) and encoders.spelled_out(of_audit) is not None)
    audited, missed = _audited(audit, _missed_rows(audit, group, concept), whole_images=by_model and not pool_field)
    candidates = slice_inputs.people_in(pool, pool_field)
    if not candidates.ids:
        raise FairnessError("The pool is empty, so there is nothing to rank.")
    running = Running(device, scheduler, image_size, progress)
    known = slice_inputs.read(audited, of_audit, running)
    if not (missed & known.has_vector).any():
        raise FairnessError("None of the missed people has an embedding, so nothing can resemble them.")
    new = slice_inputs.read(candidates, of_pool, running)

    rows = np.flatnonzero(new.has_vector & ~_among_the_audited(candidates, audit))
    if not len(rows):
        raise FairnessError("Every image of the pool was audited. Give a pool of other images.")
    sample_ids, images = np.unique(np.array(candidates.sample_ids)[rows], return_inverse=True)
    embedded = known.has_vector
    ranking = resemblance.rank(known.vectors[embedded], missed[embedded], new.vectors[rows], images, int(k))
    if ranking.n_copies:
        warn(f"Left out: {counted(ranking.n_copies, 'near copy', 'near copies')} of the audited photos.")
    return views.of_images(private.root(pool), sample_ids[ranking.images], {})


def _for_each_side(embeddings: Any) -> tuple[Any, Any]:
    if embeddings is None or isinstance(embeddings, str):
        return embeddings, embeddings
    is_two_arrays = isinstance(embeddings, tuple | list) and [np.ndim(side) for side in embeddings[:3]] == [2, 2]
    if not is_two_arrays:
        raise FairnessError("Give embeddings as a model, a field, or two arrays: the audit's, and the pool's.")
    return embeddings[0], embeddings[1]


def _missed_rows(audit: Audit, group: Mapping[str, Any] | int | None, concept: Any) -> Bools:
    table = audit.outcomes
    if group is None or isinstance(group, Mapping):
        chosen = table.select(group, concept)
    else:
        discovery = latest.discovery_of(audit)
        if discovery is None:
            raise FairnessError(f"The audit {audit.key!r} has no slice {group!r}. Give a dict, or run discover first.")
        chosen = table.select(None, concept) & np.isin(table.ids, discovery.ids(group))
    missed = chosen & table.missed
    if not missed.any():
        raise FairnessError("Nobody in this group was missed, so there is nothing to resemble.")
    if missed.sum() < MIN_PEOPLE:
        warn(f"The ranking rests on only {counted(int(missed.sum()), 'miss', 'misses')}.")
    return missed


def _audited(audit: Audit, missed: Bools, *, whole_images: bool) -> tuple[People, Bools]:
    """What to embed of the audit, and which of that is a miss."""
    table = audit.outcomes
    if not whole_images:
        return slice_inputs.people_of(audit), missed[table.people]
    assert table.sample_ids is not None
    everything = slice_inputs.people_in(homes.of(audit).dataset, None)
    ids = np.unique(table.sample_ids).tolist()
    wanted = set(ids)
    jobs = [job for job in everything.jobs if job.sample_id in wanted]
    return replace(everything, ids=ids, sample_ids=ids, jobs=jobs), np.isin(ids, table.sample_ids[missed])


def _among_the_audited(candidates: People, audit: Audit) -> Bools:
    """Which rows of the pool are of the very files that were audited, whatever their embeddings say."""
    assert audit.outcomes.sample_ids is not None
    audited_ids = set(audit.outcomes.sample_ids.tolist())
    ids, paths = views.every_slice(homes.of(audit).dataset).values(["id", "filepath"])
    audited_paths = {path for sample_id, path in zip(ids, paths, strict=True) if sample_id in audited_ids}
    path_of = {job.sample_id: job.path for job in candidates.jobs}
    return np.array([path_of[sample_id] in audited_paths for sample_id in candidates.sample_ids], dtype=bool)
