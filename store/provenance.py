"""What this package notes on the fields that it writes: which model wrote them, and how far the writing got.

Both notes are JSON in the field's `info`. Only a model's output has the first, so attributes never look like one.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass

import fiftyone as fo

from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private
from fiftyone_fairness.store.datasets import INFO_KEY
from fiftyone_fairness.store.private import Document, Samples

_STATE_KEY = "fairness_state"


@dataclass(frozen=True)
class WriteState:
    """How the writing of a field went.

    Attributes:
        stopped: for each call that was stopped while it changed the field, a digest of whom it was writing to.
        holders: how many samples or people held a value when the writing last finished.
        gaps_never_run: whether those without a value were never given to the model.
        source_digest: a digest of the file that was imported.
    """

    stopped: tuple[str, ...] = ()
    holders: int = 0
    gaps_never_run: bool = False
    source_digest: str | None = None


@dataclass(frozen=True)
class FieldNotes:
    """Both notes of a field. Either is None where the field does not have it."""

    provenance: Provenance | None = None
    state: WriteState | None = None


def read(samples: Samples, path: str) -> Provenance | None:
    """The model and settings that wrote a field, if this package did."""
    return read_notes(samples, path).provenance


def read_notes(samples: Samples, path: str) -> FieldNotes:
    return _notes_in(private.field_info(private.root(samples), path))


def model_fields(samples: Samples) -> set[str]:
    """The paths of the fields whose model is recorded."""
    return {path for path, info in private.field_infos(private.root(samples)).items() if info.get(INFO_KEY)}


def record(samples: Samples, path: str, provenance: Provenance) -> None:
    """Note on a declared field which model wrote it."""
    record_notes(samples, {path: FieldNotes(provenance, read_notes(samples, path).state)})


def record_notes(samples: Samples, notes_by_path: Mapping[str, FieldNotes]) -> None:
    """Replace the notes of declared fields, in one step. The rest of their `info` stays."""
    dataset = private.root(samples)
    infos = private.field_infos(dataset)
    fields = {}
    for path, notes in notes_by_path.items():
        field = dataset.get_field(path)
        info = {key: value for key, value in infos.get(path, {}).items() if key not in (INFO_KEY, _STATE_KEY)}
        if notes.provenance is not None:
            info[INFO_KEY] = json.dumps(notes.provenance.to_json())
            field.description = f"Predictions of {notes.provenance.model}"
        if notes.state is not None:
            info[_STATE_KEY] = json.dumps(asdict(notes.state))
        field.info = info or None
        fields[path] = field
    private.save_fields(dataset, fields)


def require_finished(samples: Samples, paths: Iterable[str]) -> None:
    """Refuse fields that a stopped call left half written."""
    infos = private.field_infos(private.root(samples))
    for path in paths:
        notes = _notes_in(infos.get(path, {}))
        if notes.provenance is not None and notes.provenance.unfinished:
            call = "The import into" if notes.provenance.imported else "The writing of"
            raise FairnessError(
                f"{call} {path} was stopped before its end. Run it again, on the same samples or the whole dataset."
            )
        if notes.state is not None and notes.state.stopped:
            raise FairnessError(
                f"Adding the attribute {path} was stopped before its end, so old and new values may be mixed. "
                "Run add_attributes again with the same table."
            )


def shows_never_run(samples: Samples, path: str) -> bool:
    """Whether our record shows that the samples or people without a value were never given to the model.

    If it does not, they may be the ones on which the model failed.
    """
    notes = read_notes(samples, path)
    if notes.provenance is None or notes.provenance.unfinished:
        return False
    if notes.state is None:
        # Version 0.2 noted no state. Its models and its imports of boxes wrote to everyone that they were given, but
        # its tables of classes could leave anyone out.
        declared = private.root(samples).get_field(path)
        return not notes.provenance.imported or getattr(declared, "document_type", None) is fo.Detections
    return notes.state.gaps_never_run and count_holders(samples, path) >= notes.state.holders


def count_holders(samples: Samples, path: str) -> int:
    """How many samples of the whole dataset hold a value at a path; or for a path inside labels, how many people."""
    dataset = private.root(samples)
    parent = path.rpartition(".")[0]
    pipeline: list[Document] = []
    if parent:
        pipeline += [{"$project": {path: True}}, {"$unwind": f"${parent}"}]
    pipeline += [{"$match": {path: {"$ne": None}}}, {"$count": "holders"}]
    counted = next(private.aggregate_at(dataset, path, pipeline), {"holders": 0})
    return counted["holders"]


def _notes_in(info: Document) -> FieldNotes:
    provenance = Provenance.from_json(json.loads(info[INFO_KEY])) if info.get(INFO_KEY) else None
    if not info.get(_STATE_KEY):
        return FieldNotes(provenance)
    stored = json.loads(info[_STATE_KEY])
    state = WriteState(tuple(stored["stopped"]), stored["holders"], stored["gaps_never_run"], stored["source_digest"])
    return FieldNotes(provenance, state)
