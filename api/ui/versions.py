"""`side_by_side` as the panel shows it."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import exhibits, wording
from fiftyone_fairness.analysis.exhibits import Chart, Exhibit
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.training.versions import SideBySide
from fiftyone_fairness.api.ui import presenters
from fiftyone_fairness.api.ui.rewording import reword
from fiftyone_fairness.core.values import UNKNOWN
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.reports.model_table import EVERYONE, ModelTable


def side_by_side(
    audits: Mapping[str, Audit], attribute: str, concept: Any, metric: str | None, dark: bool
) -> dict[str, Any]:
    """A table for each kind of error, and a chart of the gaps. An audit that cannot join the first is named.

    The notes leave out which audits are stale. The tab has notices for that, so that its figures need not wait.
    """

    def set_beside(chosen: Mapping[str, Audit]) -> SideBySide:
        return SideBySide(chosen, attribute, concept, metric, check_stale=False)

    notes: list[str] = []
    try:
        versions = set_beside(audits)
    except FairnessError:
        fitting, notes = _those_that_fit(audits, set_beside)
        versions = set_beside(fitting)
    return {
        "tables": [_table(part, dark) for part in versions.parts],
        "gaps": presenters.exhibit(_gaps(versions.parts[0]), dark) | {"rows": _rows(versions.parts[0])},
        "notes": [reword(note) for note in (*notes, *versions.notes)],
        "sources": _sources(versions.audits),
    }


def _those_that_fit(
    audits: Mapping[str, Audit], set_beside: Callable[[Mapping[str, Audit]], SideBySide]
) -> tuple[dict[str, Audit], list[str]]:
    """The first audit with those that can stand beside it, and a note on each of the rest."""
    (first_key, first), *later = audits.items()
    fitting = {first_key: first}
    notes = []
    for key, audit in later:
        try:
            set_beside({first_key: first, key: audit})
        except FairnessError as error:
            notes.append(f"{key} is not shown. {error}")
        else:
            fitting[key] = audit
    return fitting, notes


def _sources(audits: Mapping[str, Audit]) -> dict[str, str]:
    """What a download says of the audits in it. Each was counted at a threshold of its own."""
    thresholds = {key: audit.outcomes.evidence.threshold_text for key, audit in audits.items()}
    return {
        "audits": ", ".join(audits),
        "threshold": "; ".join(f"{key} {threshold}" for key, threshold in thresholds.items() if threshold),
    }


def _table(part: ModelTable, dark: bool) -> dict[str, Any]:
    exhibit = Exhibit(f"Side by side: {wording.axis(part.metric)}", "With 95% intervals.", part.as_text())
    return presenters.exhibit(exhibit, dark) | {"rows": _rows(part)}


def _rows(part: ModelTable) -> pd.DataFrame:
    """The numbers, with a row for each group and model."""
    return part.figures.rename_axis("group").stack("model").reset_index()


def _gaps(part: ModelTable) -> Exhibit:
    rows = _rows(part)
    rows = rows[~rows["group"].isin([EVERYONE, UNKNOWN])]
    labels = []
    for row in rows.to_dict("records"):
        too_few = min(row["n"], row["n_reference"]) < MIN_PEOPLE
        labels.append(f"{row['group']}{' (too few)' if too_few else ''}: {row['model']}")
    dots = pd.DataFrame({"label": labels, "value": rows["gap"], "low": rows["gap_low"], "high": rows["gap_high"]})
    axis = f"Gap in {part.metric.noun}{wording.axis(part.metric, gap=True)}"
    chart = Chart(exhibits.DOTS, dots, axis, line=0.0, line_label="no gap", percent=part.metric.bounded)
    return Exhibit("Each gap, model by model", "Gaps are against the rest, with 95% intervals.", chart=chart)
