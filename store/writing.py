"""What may be written where, and the writing of attributes."""

import re
from collections.abc import Collection, Mapping, Sequence

import fiftyone as fo

from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.store import private, provenance, schema
from fiftyone_fairness.store.changes import Change
from fiftyone_fairness.store.datasets import INFO_KEY
from fiftyone_fairness.store.places import Place, Target, Values, confidence_name
from fiftyone_fairness.store.private import Document, Samples
from fiftyone_fairness.store.provenance import FieldNotes

_BUILTIN_NAMES = {*schema.LABEL_BUILTINS, "filepath", "metadata", "created_at", "last_modified_at", "has_mask"}


def check_field_name(name: object, *taken: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[^\W_][\w -]*", name) or name in {*_BUILTIN_NAMES, *taken}:
        raise FairnessError(f"{name!r} cannot be the label_field. Choose a new name of letters, digits, '_' and '-'.")


def in_use(samples: Samples, path: str, *, among: int | None = None) -> bool:
    """Whether anything is stored at a path, declared or not; or in the first `among` samples that have its parent."""
    pipeline: list[Document] = []
    if ".detections." in path:
        parent, _, name = path.rpartition(".")
        if among is not None:
            pipeline += [{"$match": {f"{parent}.0": {"$exists": True}}}, {"$limit": among}]
        pipeline.append({"$match": {parent: {"$elemMatch": {name: {"$ne": None}}}}})
    else:
        pipeline.append({"$match": {path: {"$ne": None}}})
    pipeline += [{"$limit": 1}, {"$project": {"_id": 1}}]
    return next(private.aggregate_at(private.root(samples), path, pipeline), None) is not None


def write_attributes(place: Place, values: Values, in_view: Collection[Target], *, overwrite: bool) -> None:
    """Set attributes of the targets in `values`, all or none. Unasked, only if nobody `in_view` has them yet."""
    _refuse_predictions(place)
    with Change(place, values, place.holders()) as change:
        held = [
            name
            for name, holders in change.holders.items()
            if not holders.isdisjoint(in_view) and not change.repeats_stopped_call(name)
        ]
        if held and not overwrite:
            raise FairnessError(
                f"The dataset already has {listing(held)}. Pass overwrite=True, or rename those columns."
            )
        change.add(values)
        change.commit(dict.fromkeys(place.fields, FieldNotes()))


def name_mask_classes(place: Place, targets: Mapping[int, str]) -> None:
    """Say what the values of a field's masks stand for, or with no targets that nothing is known of them."""
    dataset = place.dataset
    others = {field: named for field, named in dataset.mask_targets.items() if field != place.name}
    dataset.mask_targets = {**others, place.name: dict(targets)} if targets else others
    dataset.save()


def remember_bins(samples: Samples, bins: Mapping[str, Sequence[float]]) -> None:
    dataset = private.root(samples)
    recorded = dict(dataset.info.get(INFO_KEY) or {})
    every_bin = {**dict(recorded.get("bins", [])), **bins}
    recorded["bins"] = [[name, list(edges)] for name, edges in every_bin.items()]
    dataset.info = {**dataset.info, INFO_KEY: recorded}
    dataset.save()


def _refuse_predictions(place: Place) -> None:
    """A column must not replace labels, or pass for the work of the model that a field names."""
    outputs = provenance.model_fields(place.dataset)
    outputs |= {confidence_name(path) for path in outputs if "." in path}
    for name in place.fields:
        if isinstance(place.declared(name), fo.EmbeddedDocumentField) or place.path_of(name) in outputs:
            raise FairnessError(f"{place.path_of(name)} holds labels or predictions. Rename that column.")
