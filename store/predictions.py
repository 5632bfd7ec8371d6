"""Writing a model's predictions to a field, with a record that stays true of everything in that field."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from fiftyone_fairness.core.provenance import Provenance, mix
from fiftyone_fairness.core.records import Label
from fiftyone_fairness.core.whole_masks import WholeMask
from fiftyone_fairness.errors import FairnessError, counted, warn
from fiftyone_fairness.store import documents, private, provenance
from fiftyone_fairness.store.changes import Change
from fiftyone_fairness.store.places import Place, Target, confidence_name
from fiftyone_fairness.store.private import Samples
from fiftyone_fairness.store.provenance import FieldNotes, WriteState

Predictions = Mapping[Target, list[Label] | Label | WholeMask]
"""The detections, the class or the mask of each target."""


class PredictionField:
    """What a field of predictions holds before a call writes to it.

    Attributes:
        earlier: who wrote its values; None if it has none, or if this package did not write them.
        state: how that writing went.
        holders: who holds a prediction.
        in_use: whether it holds anything, or the confidence beside it does.
    """

    def __init__(self, place: Place) -> None:
        self.place = place
        self.holders_by_name = place.holders()
        self.holders = self.holders_by_name[place.name]
        self.in_use = any(self.holders_by_name.values())
        notes = provenance.read_notes(place.dataset, place.path)
        self.earlier = notes.provenance if self.in_use else None
        self.state = notes.state or WriteState()


class PredictionChange(Change):
    """A `Change` of predictions, which keeps the field's record.

    Args:
        samples: what the user passed.
        record: the model that is writing.
        same_model: whether that model, with the same settings, also wrote what the field holds.

    Attributes:
        record: what the field will say of itself.
    """

    def __init__(
        self,
        samples: Samples,
        field: PredictionField,
        targets: Collection[Target],
        record: Provenance,
        *,
        same_model: bool,
    ) -> None:
        super().__init__(field.place, targets, field.holders_by_name)
        self._ids = documents.new_ids()
        self._kept = self.kept(field.place.name)
        self._whole_dataset = not private.stages(samples) and self.place.dataset.group_field is None
        self._started = False
        self._mixes = bool(self._kept) and not same_model
        self.record = mix(field.earlier, record) if self._mixes else record
        if self._kept and not self.place.fits(self.place.name):
            raise FairnessError(f"{self.place.path} holds other values outside these samples. Use another label_field.")
        self._earlier_gaps_never_run = not self._kept or provenance.shows_never_run(samples, self.place.path)

    def add_predictions(self, predictions: Predictions) -> None:
        self.add({target: self._values(labels) for target, labels in predictions.items()})

    def store_so_far(self) -> None:
        """Write the staged predictions now, so that a long run can be continued. Nobody may have a value to lose."""
        if not self._started:
            self._started = True
            self.declare()
            self._note(WriteState(holders=len(self._kept), gaps_never_run=self._earlier_gaps_never_run))
        self.flush()

    def finish(self, *, everyone_answered: bool, source_digest: str | None = None) -> None:
        """Write what is staged, and complete the record.

        Args:
            everyone_answered: false if the model may have been given someone for whom it has no prediction.
        """
        if self._mixes and not self.written and not self.replaced():
            return  # nothing changes, so the field is still the earlier model's alone
        gaps_never_run = everyone_answered and (self._whole_dataset or self._earlier_gaps_never_run)
        state = WriteState((), len(self._kept) + len(self.written), gaps_never_run, source_digest)
        if self._started:
            self.flush()
            self._note(state)
        else:
            self.commit({self.place.name: FieldNotes(self.record, state)})
        if self._mixes:
            warn(
                f"{self.place.path} keeps {counted(len(self._kept), 'earlier prediction')} outside these samples, so "
                f"it is recorded as {self.record.model}. To compare models, give each its own label_field."
            )

    def note_unreadable(self, paths: Collection[str]) -> None:
        self.record = replace(self.record, unreadable=tuple(paths))

    def _note(self, state: WriteState) -> None:
        self.leave_notes({self.place.name: FieldNotes(self.record, state)})

    def _values(self, labels: list[Label] | Label | WholeMask) -> dict[str, Any]:
        name = self.place.name
        if isinstance(labels, WholeMask):
            document = {"_id": next(self._ids), "tags": []}
            if labels.is_matte:
                return {name: {**document, "_cls": "Heatmap", "map": labels.data, "range": [0, 255]}}
            return {name: {**document, "_cls": "Segmentation", "mask": labels.data}}
        if isinstance(labels, Label) and self.place.gt_field is not None:
            return {name: labels.label, confidence_name(name): labels.confidence}
        return {name: documents.of_labels(labels, self._ids)}
