"""The slices of one audit."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fiftyone_fairness.analysis.slices import kept, vectors
from fiftyone_fairness.analysis.slices.results import Slice, SliceSearch
from fiftyone_fairness.api.audit import Audit, require_home
from fiftyone_fairness.errors import no_such
from fiftyone_fairness.reports.slices import SliceSummary

if TYPE_CHECKING:
    from fiftyone_fairness.store.private import Samples

_COLUMNS = {"slice": int, "value": float, "low": float, "high": float, "p_value": float, "n": int}


class Discovery:
    """The sets of look-alikes on whom a model does worse than a search would find by chance.

    Get one from `discover` or `load_discovery`, and print it for a summary. Slices are numbered from 1, the strongest
    first. A later one shares at most a quarter of its people with earlier ones.

    The attributes `search` and `summary` serve the rest of the package, and may change in any release.

    Attributes:
        audit: the audit that was searched.
    """

    def __init__(self, audit: Audit, search: SliceSearch) -> None:
        self.audit = audit
        self.search = search
        self.summary = SliceSummary(audit.outcomes, search, bool(audit.record.synthetic))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each `slice`, strongest first.

        Returns:
            Its adjusted gap to everyone else as `value`, a simultaneous 95% interval from `low` to `high`, a
            `p_value` that is corrected for the search, and its `n` people.
        """
        rows = [
            (number, one.gap.value, one.gap.low, one.gap.high, one.gap.p_value, len(one.rows))
            for number, one in enumerate(self.search.slices, start=1)
        ]
        return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)

    def ids(self, slice: int, *, typical: bool = False) -> list[Any]:
        """List a slice's people.

        Args:
            slice: its number in `table`.
            typical: only the dozen who are nearest to its centre, the nearest first.

        Returns:
            Their ids, as in `Audit.to_pandas`.

        Example:
            >>> len(discovery.ids(1)), len(discovery.ids(1, typical=True))
            (40, 12)
        """
        one = slice_numbered(self, slice)
        return self.audit.outcomes.ids[one.typical if typical else one.rows].tolist()

    def traits(self, slice: int) -> pd.DataFrame:
        """Say what sets a slice apart: the conditions, classes and known attributes that are far more common in it.

        Args:
            slice: its number in `table`.

        Returns:
            A row for each `attribute` and `value`, with its `share` in the slice and its `share_elsewhere`. These
            describe the slice, and are no tested claims.

        Example:
            >>> discovery.traits(1)[["attribute", "value", "share"]]
              attribute  value  share
            0      site  north    1.0
        """
        traits = [vars(trait) for trait in slice_numbered(self, slice).traits]
        return pd.DataFrame(traits, columns=["attribute", "value", "share", "share_elsewhere"])

    def view(self, slice: int, *, missed: bool = False, typical: bool = False, patches: bool = False) -> "Samples":
        """Show exactly a slice's people, each with the prediction that matched them or came nearest.

        Args:
            slice: its number in `table`.
            missed: only those whom the model missed, as in `Audit.view`.
            typical: only the dozen who are nearest to its centre.
            patches: a tile for each person, rather than their images.

        Returns:
            A FiftyOne view.

        Example:
            >>> fof.discover(looks_audit, "look").view(1, missed=True).count("ground_truth.detections")
            32
        """
        one = slice_numbered(self, slice)
        home, table = require_home(self.audit), self.audit.outcomes
        rows = np.zeros(len(table), dtype=bool)
        rows[one.typical if typical else one.rows] = True
        if missed:
            rows &= table.missed
        return home.view(table.evidence.shown(table, rows, patches), patches=patches, beside={})

    def contains(self, slice: int, embeddings: Any) -> NDArray[np.bool_]:
        """Tell which of some new people belong to a slice: those whose nearest searched person does.

        Args:
            slice: its number in `table`.
            embeddings: a row for each, made as those of the search were. For a dataset, see `apply_slice`.

        Returns:
            True or False for each row, to use as a column of their table.

        Example:
            >>> discovery.contains(1, vectors[[0, 199]] + 0.01).tolist()
            [True, False]
        """
        one = slice_numbered(self, slice)
        matrix = vectors.as_matrix(embeddings, None)
        vectors.require_finite(matrix, lambda row: f"row {row}")
        is_inside, _ = kept.place(self.search.space, one.anchors, matrix, np.arange(len(matrix)))
        return is_inside

    def __str__(self) -> str:
        return self.summary.as_text()

    def __repr__(self) -> str:
        return str(self)


def slice_numbered(discovery: Discovery, number: object) -> Slice:
    """The number may come as text from a form, or as a float from a row of the table."""
    by_number = {str(position): one for position, one in enumerate(discovery.search.slices, start=1)}
    text = str(number).removesuffix(".0")
    if text not in by_number:
        raise no_such("slice", number, by_number)
    return by_number[text]
