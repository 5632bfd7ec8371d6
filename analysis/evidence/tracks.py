"""The evidence of the task for tracks: which boxes each person's row stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools, Floats
from fiftyone_fairness.analysis.evidence import boxes
from fiftyone_fairness.analysis.metrics import AMOUNT, Metric
from fiftyone_fairness.analysis.outcomes import Evidence, Outcomes
from fiftyone_fairness.analysis.parts import Entries, Shown
from fiftyone_fairness.analysis.units import Units
from fiftyone_fairness.core.values import Value
from fiftyone_fairness.errors import FairnessError


@dataclass(frozen=True, eq=False)
class TrackBoxes(Entries):
    """Each person's labels, with their frames and the predictions that matched them or came nearest."""

    label_id: NDArray[Any]
    frame_id: NDArray[Any]
    prediction_id: NDArray[Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackEvidence(Evidence):
    """What each person's row was made of.

    Attributes:
        n_frames: in how many frames each person was scored.
        time_in_view: how long those frames last.
        time_unit: "seconds", or "frames" where a frame rate is not known.
        notes: how the boxes were counted.
    """

    track_boxes: TrackBoxes
    n_frames: Floats
    time_in_view: Floats
    time_unit: str
    min_confidence: float
    target_fppi: float | None
    notes: tuple[str, ...] = ()

    @property
    def threshold_text(self) -> str:
        return boxes.threshold_text(self.min_confidence, self.target_fppi)

    def statements(self) -> list[str]:
        return list(self.notes)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {"n_frames": self.n_frames, "time_in_view": self.time_in_view}

    def units(self, table: Outcomes, metric: Metric, concepts: Sequence[Sequence[Value]]) -> Units:
        """Most waits are short. One person who is never found would add their whole time in view."""
        units = super().units(table, metric, concepts)
        if metric.form != AMOUNT or not len(units.rows):
            return units
        return replace(units, worst=float(self.time_in_view[units.rows].max()))

    def comparable_with(self, candidate: Evidence) -> list[str]:
        differences = super().comparable_with(candidate)
        if not isinstance(candidate, TrackEvidence):
            return differences
        if candidate.time_unit != self.time_unit:
            raise FairnessError("One audit counts time in seconds, and the other in frames. Rerun both.")
        if self.target_fppi is not None and self.target_fppi == candidate.target_fppi:
            # Two models' confidences have different scales, so at one cost their thresholds are bound to differ.
            differences = []
        if np.nansum(self.n_frames) != np.nansum(candidate.n_frames):
            differences.append("The two audits did not score the same number of frames.")
        return differences

    def shown(self, table: Outcomes, rows: Bools, patches: bool) -> Shown:
        theirs = self.track_boxes.where((rows & table.people)[self.track_boxes.row])
        return Shown(theirs.frame_id, theirs.label_id, theirs.prediction_id)
