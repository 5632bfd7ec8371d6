"""When and how an audit was made. It is stored as JSON beside the outcome table."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from fiftyone_fairness.core.provenance import Provenance

_INTERNAL = ("stamp", "fingerprint", "rows_field", "unstored", "workflow", "truth_sha256", "silent_images", "opened")


@dataclass(frozen=True)
class Fingerprint:
    """A digest of an audit's inputs: of the labels and the attributes in `of`, or else of whole sample `fields`."""

    sha256: str
    of: list[str] | None = None
    fields: list[str] | None = None


@dataclass(frozen=True)
class FileMark:
    """A file that the audit read, with its time of change in nanoseconds."""

    path: str
    modified: int
    sha256: str


@dataclass(frozen=True)
class WorkflowMark:
    """What tells one function from another of the same name.

    Attributes:
        token: known only to the process that ran it.
        file: a digest of the name of the file that defines it.
    """

    token: str
    file: str | None


@dataclass(frozen=True)
class Record:
    """Fields that do not apply to an audit are None.

    Attributes:
        parameters: the arguments of the call, as JSON holds them. A rerun passes them again.
        left_out: how many labels or rows were left out when it was made, by reason.
        source: the name of the table or of the pairs.
        on_people: whether the predictions are an attribute of the people, rather than a field of the samples.
        stamp: a quick sign that no sample has been written since.
        rows_field: the field whose labels are the rows, if that is not the ground truth.
        unstored: for pairs, the arguments that were Python objects, without which there is no rerun.
        plan: for the weighted audit of a label plan, its audit's key, rounds and strata.
        truth_sha256: a digest of the images and labels alone, which two audits of one ground truth share.
        silent_images: the labelled images of which a detector's file says nothing, unless the user has said why.
        saved_stale: whether it was stale when it was saved to a file.
        opened: whether it comes from such a file.
    """

    created: str
    parameters: dict[str, Any]
    model: Provenance | None = None
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    source: str | None = None
    dataset: str | None = None
    synthetic: bool | None = None
    samples: int | None = None
    samples_not_run: int | None = None
    on_people: bool | None = None
    stamp: str | None = None
    fingerprint: Fingerprint | None = None
    rows_field: str | None = None
    unstored: list[str] | None = None
    files: list[FileMark] | None = None
    workflow: WorkflowMark | None = None
    plan: dict[str, Any] | None = None
    truth_sha256: str | None = None
    silent_images: list[str] | None = None
    saved_stale: bool | None = None
    opened: bool | None = None

    @property
    def task(self) -> str:
        """The task's name or, for the user's own workflow, its function's."""
        return self.parameters["task"]

    @property
    def gt_field(self) -> str | None:
        return self.parameters.get("gt_field")

    @property
    def pred_field(self) -> str | None:
        return self.parameters.get("pred_field")

    def to_json(self) -> dict[str, Any]:
        stated = {name: value for name, value in asdict(self).items() if value is not None}
        return {**stated, "model": None if self.model is None else self.model.to_json()}

    def for_users(self) -> dict[str, Any]:
        """Without what only serves to find its inputs again, or to vouch for them."""
        return deepcopy({name: value for name, value in self.to_json().items() if name not in _INTERNAL})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Record":
        values = {declared.name: stored[declared.name] for declared in fields(cls) if declared.name in stored}
        if values.get("model"):
            values["model"] = Provenance.from_json(values["model"])
        if values.get("fingerprint"):
            values["fingerprint"] = Fingerprint(**values["fingerprint"])
        if values.get("files"):
            values["files"] = [FileMark(**mark) for mark in values["files"]]
        if values.get("workflow"):
            values["workflow"] = WorkflowMark(**values["workflow"])
        return cls(**values)
