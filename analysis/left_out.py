"""Who went into an audit and has no row in it, by reason and by group."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Attribute, Bools, joined

NOT_RUN = "the model was not run on them"
OUTSIDE_THE_VIEW = "outside the view"


def _no_text() -> NDArray[Any]:
    return np.zeros(0, dtype=str)


def _no_flags() -> Bools:
    return np.zeros(0, dtype=bool)


@dataclass(frozen=True, eq=False)
class LeftOut:
    """The arrays have an entry for each person. Labels that are nobody, such as crowds and cars, are only counted.

    Attributes:
        counts: how many labels or rows, by reason.
        attributes: empty in an audit that was stored in format 1 or 2.
        wanted: whether the user meant to audit them, which those outside a chosen view were not.
        unanswered: whether they lack a prediction, be the model to blame or not.
        maybe_failures: whether they may be absent because the model failed on them.
        n_unexplained_images: how many images have no prediction field, though the model may have run and found
            nothing there. They are missing from the false positives per image, whether or not they show anyone.
    """

    counts: dict[str, int] = field(default_factory=dict)
    ids: NDArray[Any] = field(default_factory=_no_text)
    reasons: NDArray[Any] = field(default_factory=_no_text)
    attributes: dict[str, Attribute] = field(default_factory=dict)
    wanted: Bools = field(default_factory=_no_flags)
    unanswered: Bools = field(default_factory=_no_flags)
    maybe_failures: Bools = field(default_factory=_no_flags)
    n_unexplained_images: int = 0

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def n_maybe_failures(self) -> int:
        return int(self.maybe_failures.sum())

    @property
    def in_doubt(self) -> bool:
        """Whether any figure would change if having no prediction meant that the model failed, or found nothing."""
        return bool(self.n_maybe_failures or self.n_unexplained_images)

    def narrowed(self, inside: Bools) -> "LeftOut":
        """Those who are not `inside` stay counted, but no longer bear on a verdict."""
        return replace(self, wanted=self.wanted & inside, maybe_failures=self.maybe_failures & inside)

    def with_outsiders(
        self, ids: NDArray[Any], attributes: dict[str, Attribute], reason: str = OUTSIDE_THE_VIEW
    ) -> "LeftOut":
        """Add people who had a row until a view was chosen, or a sample was drawn."""
        if len(ids) == 0:
            return self
        if len(self):
            attributes = {name: joined(earlier, attributes[name]) for name, earlier in self.attributes.items()}
        nobody = np.zeros(len(ids), dtype=bool)
        return replace(
            self,
            counts=self.counts | {reason: self.counts.get(reason, 0) + len(ids)},
            ids=np.concatenate((self.ids, ids.astype(str))),
            reasons=np.concatenate((self.reasons, np.full(len(ids), reason))),
            attributes=attributes,
            wanted=np.concatenate((self.wanted, nobody)),
            unanswered=np.concatenate((self.unanswered, nobody)),
            maybe_failures=np.concatenate((self.maybe_failures, nobody)),
        )
