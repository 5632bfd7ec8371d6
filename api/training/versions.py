"""Several models, or versions of one, side by side."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fiftyone_fairness.analysis import accounting, changes, weighting, wording
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.reports.model_table import ModelTable, can_split

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH = 116


class SideBySide:
    """Groups by models, with 95% intervals. Get one from `side_by_side`.

    The attribute `parts` and the argument `check_stale` serve the rest of the package, and may change in any release.

    Attributes:
        audits: the audits, by name.
        table: a row for each group and one for "(everyone)", and a column for each model and figure. The figures are
            `value, low, high, n`, and `gap, gap_low, gap_high, n_reference` against everyone else.
        notes: why the columns may not be comparable, as sentences.

    Example:
        >>> fof.side_by_side([audit], "hair").table["pred", "n"].tolist()
        [4, 2, 6]
    """

    def __init__(
        self,
        audits: Mapping[str, Audit],
        attribute: str,
        concept: Any,
        metric: str | None,
        *,
        check_stale: bool = True,
    ) -> None:
        self.audits = dict(audits)
        self.notes = _differences(audits, check_stale)
        self._concept = concept
        tables = {name: audit.outcomes for name, audit in audits.items()}
        first = next(iter(tables.values()))
        measured = first.metric(metric)
        for name, table in tables.items():
            try:
                is_split = can_split(table, attribute, measured)
            except FairnessError as error:
                raise FairnessError(f"{name}: {error}") from error
            if not is_split:
                raise FairnessError(f"{measured.label} cannot be split by {attribute}. {measured.because}")

        # A model can win on one error by losing on the other, so the printout has both.
        other = first.other_error(concept)
        if other is not None and other.name == measured.name:
            other = first.metrics[0]
        self.parts = [ModelTable.of(tables, attribute, concept, measured)]
        if other is not None:
            try:
                self.parts.append(ModelTable.of(tables, attribute, concept, other))
            except FairnessError as error:
                self.notes.append(f"The other error, {other.noun}, is not shown. {error}")
        self.table = self.parts[0].figures

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Draw each group's gap across the models, in their order, with its interval.

        Args:
            ax: the Matplotlib axes to draw on. By default, a new figure's.

        Returns:
            The Matplotlib figure. A mark is hollow where there are too few people to judge.

        Example:
            >>> strict = fof.evaluate(dataset, "pred", key="strict", min_confidence=0.5)
            >>> fof.side_by_side([audit, strict], "hair").plot().savefig("gaps.png")
        """
        synthetic = any(audit.record.synthetic for audit in self.audits.values())
        return self.parts[0].plot_gaps(ax, synthetic=synthetic)

    def __str__(self) -> str:
        thresholds = {audit.outcomes.evidence.threshold_text for audit in self.audits.values()}
        # Where the thresholds differ, a note names them.
        threshold = thresholds.pop() if len(thresholds) == 1 else ""
        scope = "" if self._concept is None else f"in the class {self._concept}"
        paragraphs = []
        for part in self.parts:
            heading = wording.qualified(wording.qualified(wording.axis(part.metric), scope), threshold)
            paragraphs.append(f"{heading} (95% intervals)\n{part.as_text().to_string(index=False)}")
        paragraphs += [textwrap.fill(note, _WIDTH) for note in self.notes]
        return "\n\n".join(paragraphs)

    def __repr__(self) -> str:
        return str(self)


def side_by_side(
    audits: Mapping[str, Audit] | Iterable[Audit], attribute: str, *, metric: str | None = None, concept: Any = None
) -> SideBySide:
    """Set several audits of one task beside each other, group by group, as the FACET paper's tables do.

    Each column is its own audit's figures. To test whether two models differ, use `compare`, which pairs people.
    It warns if the audits differ in their settings or their people.

    Args:
        audits: a dict by name, or a list. In a list, each is named by its key or its file, or else numbered.
        attribute: the groups are its values.
        metric: one of the audits' metrics. By default, the main one.
        concept: count only the people of this class.

    Returns:
        The figures as `.table`, and the gaps as `.plot()`. Printed, it gives both kinds of error.

    Example:
        >>> strict = fof.evaluate(dataset, "pred", key="strict", min_confidence=0.5)
        >>> versions = fof.side_by_side({"v1": audit, "v2": strict}, "hair")
        >>> versions.table.xs("value", axis=1, level="figure").round(3).loc["curly"].to_dict()
        {'v1': 0.35, 'v2': 0.325}
    """
    versions = SideBySide(_by_name(audits), attribute, concept, metric)
    for note in versions.notes:
        warn(note)
    return versions


def _by_name(audits: Any) -> dict[str, Audit]:
    given = audits.values() if isinstance(audits, Mapping) else audits
    listed = list(given) if isinstance(given, Iterable) else []
    if not listed or not all(isinstance(audit, Audit) for audit in listed):
        raise FairnessError('side_by_side takes a list of audits, or a dict such as {"v1": audit, "v2": other}.')
    if isinstance(audits, Mapping):
        names = [str(name) for name in audits]
    else:
        names = [audit.key or audit.record.source or "model" for audit in listed]
    named = {}
    for number, (name, audit) in enumerate(zip(names, listed, strict=True), start=1):
        is_shared = names.count(name) > 1
        named[f"{name} ({number})" if is_shared else name] = audit
    return named


def _differences(audits: Mapping[str, Audit], check_stale: bool) -> list[str]:
    """How the later audits differ from the first, and whose figures are in doubt. Raises if the tasks differ."""
    (first_name, first), *later = audits.items()
    notes = []
    of_other_people = []
    for name, audit in later:
        pair = f"With {first_name} as the baseline and {name} as the candidate"
        try:
            differences = changes.differences(first.outcomes, audit.outcomes)
        except FairnessError as error:
            raise FairnessError(f"{pair}: {error}") from error
        notes += [f"{pair}: {difference}" for difference in differences]
        if not np.array_equal(_people(first), _people(audit)):
            of_other_people.append(name)
    if of_other_people:
        notes.append(
            f"The people of {listing(of_other_people)} are not those of {first_name}, by their ids, so a difference "
            "may be due to who was audited."
        )
    for name, audit in audits.items():
        doubt = accounting.both_figures(audit.outcomes) if audit.outcomes.as_failures is not None else ""
        is_stale = check_stale and audit.is_stale
        stale = "It is stale: labels or predictions have changed since it ran." if is_stale else ""
        cautions = (stale, doubt, *weighting.sentences(audit.outcomes), *audit.outcomes.cautions)
        notes += [f"{name}: {caution}" for caution in cautions if caution]
    return notes


def _people(audit: Audit) -> np.ndarray:
    return np.sort(audit.outcomes.ids[audit.outcomes.people].astype(str))
