"""The one way in which the samples of a dataset are changed: check, stage, and then commit.

Until the commit, the dataset is untouched, so a call that is refused or killed before it changes nothing. The commit
marks the fields, moves every value in one command, and takes the marks off. A call that is killed just then leaves its
marks, and the fields are refused until it has been run again.
"""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Self

from fiftyone_fairness.core.fields import FRAMES
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.store import documents, provenance, staging
from fiftyone_fairness.store.places import Place, Target, Values
from fiftyone_fairness.store.provenance import FieldNotes, WriteState

_UNKNOWN_SCOPE = "unknown"


class Change:
    """New values for some targets. Use it in a `with` block, which drops whatever was not committed.

    Attributes:
        targets: whose values are replaced. A target that is given no new value loses its old one.
        holders: for each field, who holds a value now, in the whole dataset.
        written: who has been given new values so far.
    """

    def __init__(self, place: Place, targets: Collection[Target], holders: Mapping[str, set[Target]]) -> None:
        self.place = place
        self.targets = frozenset(targets)
        self.holders = holders
        self.written: set[Target] = set()
        self._staging = staging.Staging(place)
        self._refuse_unwritable()

    def __enter__(self) -> Self:
        staging.drop_abandoned()
        return self

    def __exit__(self, *_: object) -> None:
        self._staging.drop()

    def kept(self, name: str) -> set[Target]:
        """Who holds a value in this field that the change leaves alone."""
        return self.holders[name] - self.targets

    def replaced(self) -> set[Target]:
        """Who holds a value that the change takes away."""
        return set().union(*self.holders.values()) & self.targets

    def repeats_stopped_call(self, name: str) -> bool:
        """Whether a call that was stopped in its commit was writing this field to the same targets."""
        stopped = _stopped_scopes(provenance.read_notes(self.place.dataset, self.place.path_of(name)))
        return bool(stopped) and scope_of(self.targets) in stopped

    def add(self, values: Values) -> None:
        """Stage values. Each target comes once."""
        self._staging.add(values)
        self.written.update(values)

    def commit(self, notes: Mapping[str, FieldNotes]) -> None:
        """Write everything that is staged, and leave these notes on the fields that they name."""
        unanswered = self.replaced() - self.written
        self._staging.add({target: dict.fromkeys(self.place.fields) for target in unanswered})
        self._staging.require_whole()
        scope = scope_of(self.targets)
        # Another stopped call stops mattering only once none of the values that it may have touched are left.
        other_stops = {name: self._stops_that_remain(name, scope) for name in notes}
        self.declare()
        if self.written or unanswered:
            self.leave_notes({name: _marked(notes[name], (*other_stops[name], scope)) for name in notes})
            self._staging.merge()
        self.leave_notes({name: _marked(notes[name], other_stops[name]) for name in notes})
        still_mixed = [self.place.path_of(name) for name in notes if other_stops[name]]
        if still_mixed:
            warn(
                f"An earlier call was stopped as it wrote {listing(still_mixed)} to other samples. Run that one again, "
                "or write to the whole dataset: until then, audits refuse the field."
            )

    def flush(self) -> None:
        """Write what is staged at once, and with no mark. This is only for targets that have no value to lose."""
        self._staging.merge()
        self._staging.clear()

    def declare(self) -> None:
        """Declare the fields. One of another type has no values left to keep, and goes."""
        place = self.place
        absent = [name for name in place.fields if place.declared(name) is None]
        unfit = [name for name in place.fields if name not in absent and not place.fits(name)]
        # FiftyOne may refuse a new name, so those come before anything is deleted.
        if absent:
            documents.declare(place.dataset, {place.path_of(name): place.fields[name] for name in absent})
        if unfit:
            paths = [place.path_of(name) for name in unfit]
            if place.of_frames:
                place.dataset.delete_frame_fields([path.removeprefix(FRAMES) for path in paths])
            else:
                place.dataset.delete_sample_fields(paths)
            documents.declare(place.dataset, {place.path_of(name): place.fields[name] for name in unfit})

    def leave_notes(self, notes: Mapping[str, FieldNotes]) -> None:
        provenance.record_notes(self.place.dataset, {self.place.path_of(name): notes[name] for name in notes})

    def _refuse_unwritable(self) -> None:
        place = self.place
        for path in [*map(place.path_of, place.fields), place.people_path]:
            declared = None if path is None else place.dataset.get_field(path)
            if declared is not None and declared.read_only:
                raise FairnessError(f"{path} is read-only. Choose another field, or set its read_only to False.")
        for name in place.fields:
            if self.kept(name) and place.declared(name) is not None and not place.fits(name):
                raise FairnessError(
                    f"{place.path_of(name)} holds another type of value, and this call would leave "
                    f"{counted(len(self.kept(name)), 'such value')} in it. Use another name, or delete the field first."
                )

    def _stops_that_remain(self, name: str, scope: str) -> tuple[str, ...]:
        if not self.kept(name):
            return ()
        stopped = _stopped_scopes(provenance.read_notes(self.place.dataset, self.place.path_of(name)))
        return tuple(other for other in stopped if other != scope)


def scope_of(targets: Collection[Target]) -> str:
    """A digest of some targets, by which a later call sees that it writes to the same ones."""
    ids = sorted(f"{target.sample_id}{target.person_id or ''}" for target in targets)
    return hashlib.sha256(" ".join(ids).encode()).hexdigest()[:16]


def _stopped_scopes(notes: FieldNotes) -> tuple[str, ...]:
    if notes.state is not None:
        return notes.state.stopped
    # Version 0.2 marked a stopped import without saying whom it was writing to.
    return (_UNKNOWN_SCOPE,) if notes.provenance is not None and notes.provenance.unfinished else ()


def _marked(notes: FieldNotes, stopped: tuple[str, ...]) -> FieldNotes:
    if not stopped:
        return notes
    unfinished = None if notes.provenance is None else replace(notes.provenance, unfinished=True)
    return FieldNotes(unfinished, replace(notes.state or WriteState(), stopped=stopped))
