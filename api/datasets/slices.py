"""Opening a stored search for slices, and applying a slice to photos."""

from dataclasses import dataclass, replace
from typing import Any

import fiftyone as fo
import numpy as np

from fiftyone_fairness.analysis.slices import kept
from fiftyone_fairness.analysis.slices.kept import KeptSlice
from fiftyone_fairness.api import workflows
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import audits, evaluation, homes, slice_inputs, stored_slices
from fiftyone_fairness.api.datasets.embedding import Running
from fiftyone_fairness.api.discovery.result import Discovery, slice_numbered
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.errors import FairnessError, counted, no_such
from fiftyone_fairness.evaluators.shared import people as describing
from fiftyone_fairness.store import private, schema, writing
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.places import Place, Target
from fiftyone_fairness.store.private import Samples
from fiftyone_fairness.store.slices import KEPT


@dataclass(frozen=True)
class AppliedSlice:
    """What `apply_slice` wrote: how many people are `inside` the slice and `outside` it, and how many are `unknown`."""

    name: str
    inside: int
    outside: int
    unknown: int

    def __str__(self) -> str:
        return (
            f"{self.name} holds {counted(self.inside, 'person', 'people')}; {self.outside:,} are outside it and "
            f"{self.unknown:,} have no embedding. Evaluate again to use it."
        )


@reporting_lost_connection
def load_discovery(dataset: Samples | str, key: str) -> Discovery:
    """Open the latest search for slices of a stored audit.

    Args:
        dataset: the dataset, a view of it, or its name.
        key: the audit's key.

    Returns:
        The discovery. It lasts for as long as the audit's people and scores stay the same.

    Example:
        >>> searched = fof.discover(looks_audit, "look")
        >>> fof.load_discovery(looks, "pred").table.equals(searched.table)
        True
    """
    audit = audits.load_audit(dataset, key)
    search = stored_slices.load_search(audit)
    if search is None:
        raise FairnessError(f"The audit {key!r} has not been searched for slices as it is. Run discover on it first.")
    return Discovery(audit, search)


@reporting_lost_connection
def keep(discovery: Discovery, number: int, name: str, progress: Progress) -> Audit:
    """`keep_slice`, for the audit of a dataset."""
    audit, search = discovery.audit, discovery.search
    one, home, table = slice_numbered(discovery, number), homes.of(audit), audit.outcomes
    gt_field = slice_inputs.box_field(audit)
    _require_free(home.dataset, gt_field, name)
    if home.has_changed(trust_stamp=True):
        raise FairnessError(f"The audit {home.key!r} is stale. Rerun it, and search it again.")
    if homes.find(home.dataset, home.key).record.parameters != audit.record.parameters:
        raise FairnessError(f"{home.key!r} was evaluated anew since this search, and would be lost. Search it again.")
    parameters = _parameters_with(audit, name)

    assert table.sample_ids is not None
    sample_ids = table.sample_ids[search.placed].tolist()
    ids = sample_ids if gt_field is None else table.ids[search.placed].tolist()
    is_inside = one.anchors[search.anchor_of]
    # The rule comes first, so that the attribute is never there without the record of whom it was found on.
    rule = KeptSlice(search.space, one.anchors, search.source, gt_field, np.array(ids))
    KEPT.save(home.dataset, name, kept.encode(rule))
    _write(
        home.dataset, gt_field, name, dict(zip(_targets(gt_field, sample_ids, ids), is_inside.tolist(), strict=True))
    )
    return evaluation.evaluate(home.evaluated_view(), key=home.key, progress=progress, **parameters)


@reporting_lost_connection
def apply_slice(
    samples: Samples,
    name: str,
    *,
    source: Samples | str | None = None,
    embeddings: Any = None,
    gt_field: str | None = None,
    device: str = "auto",
    scheduler: Any = None,
    progress: Progress = True,
) -> AppliedSlice:
    """Write a kept slice onto new people, as an attribute of the same name. An audit of them can then confirm it.

    Someone is in the slice if the searched person who looks most like them was. Applying it to the same people again
    replaces their values, also any that you corrected.

    Args:
        samples: a dataset, or a view of the new photos. Nothing outside a view changes.
        name: the name that `keep_slice` gave it.
        source: the dataset that it was kept in, or that dataset's name. By default, that of `samples`.
        embeddings: by default, the model or the field that the slice was found with. Else as in `discover`, with an
            array in the order of the samples and of their labels.
        gt_field: the field of the people. By default, the one that it was found in.
        device: for a model, as in `discover`.
        scheduler: for a model, as in `discover`.
        progress: True for a bar, False for none, or a function of the share done and a label.

    Returns:
        How many people are inside it and outside it.

    Example:
        >>> kept = fof.keep_slice(fof.discover(looks_audit, "look"), 1, "odd_look")
        >>> fof.apply_slice(looks, "odd_look").inside
        40
    """
    schema.check_samples(samples)
    dataset = private.root(samples)
    origin = dataset if source is None else audits.open_dataset(source)
    stored = KEPT.load(origin, name)
    if stored is None:
        raise no_such(f"kept slice in {origin.name!r} named", name, KEPT.names(origin))
    rule = kept.decode(stored)
    gt_field = gt_field or rule.gt_field
    held_here = KEPT.load(dataset, name)
    if held_here is None or not _is_same_rule(kept.decode(held_here), replace(rule, gt_field=gt_field)):
        _require_free(dataset, gt_field, name)
    given = (rule.source.model or rule.source.field) if embeddings is None else embeddings
    if given is None:
        raise FairnessError(f"{name} was found in an array of embeddings. Pass embeddings= made in the same way.")

    people = slice_inputs.people_in(samples, gt_field)
    embedded = slice_inputs.read(people, given, Running(device, scheduler, rule.source.image_size, progress))
    if rule.source.weights is not None and embedded.source.weights not in (None, rule.source.weights):
        raise FairnessError(f"{embedded.source} does not have the weights that {name} was found with. Use those.")
    rows = np.flatnonzero(embedded.has_vector)
    is_inside, was_searched = kept.place(rule.space, rule.anchors, embedded.vectors, rows)

    # A searched photo that was loaded again has new ids, and confirms nothing either.
    found_on = np.union1d(rule.found_on, np.array(people.ids)[rows[was_searched]])
    if held_here is not None:
        found_on = np.union1d(found_on, kept.decode(held_here).found_on)
    KEPT.save(dataset, name, kept.encode(replace(rule, gt_field=gt_field, found_on=found_on)))
    targets = _targets(gt_field, people.sample_ids, people.ids)
    _write(dataset, gt_field, name, dict(zip(map(targets.__getitem__, rows), is_inside.tolist(), strict=True)))
    return AppliedSlice(name, int(is_inside.sum()), int((~is_inside).sum()), len(targets) - len(rows))


def kept_names(samples: Samples) -> list[str]:
    return KEPT.names(private.root(samples))


def _is_same_rule(first: KeptSlice, second: KeptSlice) -> bool:
    same_space = np.array_equal(first.space.anchors, second.space.anchors)
    return first.gt_field == second.gt_field and same_space and np.array_equal(first.anchors, second.anchors)


def _require_free(dataset: fo.Dataset, gt_field: str | None, name: str) -> None:
    path = name if gt_field is None else f"{schema.label_path(dataset, gt_field)}.{name}"
    try:
        writing.check_field_name(name)
    except FairnessError as error:
        raise FairnessError(f"{name!r} cannot name a slice. Use letters, digits, '_' and '-'.") from error
    if not describing.could_describe_people(name):
        raise FairnessError(f"{name!r} is the name of an id or the like, which audits do not group by. Choose another.")
    if dataset.has_field(name) or writing.in_use(dataset, path):
        raise FairnessError(f"The dataset already has {name}. Choose another name, or delete that field first.")


def _parameters_with(audit: Audit, name: str) -> dict[str, Any]:
    """The arguments that make this audit again, with the slice among its attributes."""
    parameters = dict(audit.record.parameters)
    if parameters["attributes"] is not None:
        parameters["attributes"] = [*parameters["attributes"], name]
    if audit.record.rows_field is not None:
        parameters["task"] = workflows.of_audit(audit.record)
        if parameters["task"] is None:
            raise FairnessError(f"The function {audit.record.task} of this audit is not loaded. Evaluate again first.")
    return parameters


def _targets(gt_field: str | None, sample_ids: list[str], ids: list[str]) -> list[Target]:
    if gt_field is None:
        return list(map(Target, sample_ids))
    return list(map(Target, sample_ids, ids))


def _write(dataset: fo.Dataset, gt_field: str | None, name: str, is_inside: dict[Target, bool]) -> None:
    values = {target: {name: inside} for target, inside in is_inside.items()}
    writing.write_attributes(Place(dataset, {name: fo.BooleanField()}, gt_field), values, values, overwrite=True)
