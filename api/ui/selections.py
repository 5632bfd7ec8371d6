"""What a click in the panel puts in the App's grid."""

from dataclasses import dataclass
from typing import Any

from fiftyone_fairness.analysis.evidence import misses
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.parts import Shown
from fiftyone_fairness.api.audit import Audit, GroupSpec, require_home
from fiftyone_fairness.api.comparison import Comparison
from fiftyone_fairness.store import private
from fiftyone_fairness.store.private import Samples


@dataclass(frozen=True)
class Selection:
    """A view, or None if it would be empty, and its size in words: `n`, `unit` and `which`, as in "3 people missed"."""

    view: Samples | None
    n: int
    unit: str
    which: str = ""

    @property
    def has_patches(self) -> bool:
        """Whether its tiles are people rather than images. Some tasks have only images to show."""
        return self.view is not None and private.is_generated(self.view)

    @property
    def is_video(self) -> bool:
        """Whether it holds videos, so that its patches are clips."""
        return self.view is not None and self.view.media_type == "video"


def stages_of(view: Samples) -> str:
    """The JSON from which the App makes the view."""
    return private.view_to_json(view)


def of_people(
    audit: Audit, group: GroupSpec | None, concept: Any, *, missed: bool, patches: bool, cause: str | None = None
) -> Selection:
    table = audit.outcomes
    rows = table.members(table.resolve(group)) & table.in_concept(concept)
    if cause is not None:
        rows &= misses.with_cause(table, cause)
    n = int((rows & (table.missed if missed else table.people)).sum())
    view = audit.view(group, concept=concept, missed=missed, patches=patches, cause=cause) if n else None
    if not missed:
        return Selection(view, n, table.unit)
    # In some tasks, an image that holds a false positive is shown among the misses.
    if (table.missed & ~table.people).any():
        return Selection(view, n, "errors")
    return Selection(view, n, table.unit, "missed")


def of_images(audit: Audit, group: GroupSpec | None, metric: Metric, *, with_errors: bool) -> Selection:
    """Whole images, for a metric that counts false positives. A patch of a person would not show those."""
    table = audit.outcomes
    assert table.sample_ids is not None
    # The people's rows have NaN, which fails both comparisons.
    counts = table.scores_to_weigh(metric.name)
    rows = table.members(table.resolve(group)) & (counts > 0 if with_errors else counts >= 0)
    n = int(rows.sum())
    view = require_home(audit).view(Shown(table.sample_ids[rows], None), patches=False, beside={}) if n else None
    return Selection(view, n, metric.unit, "with a false positive" if with_errors else "")


def of_changed(
    comparison: Comparison, group: GroupSpec | None, concept: Any, *, changed: str, patches: bool
) -> Selection:
    n = comparison.count(group, concept=concept, changed=changed)
    view = comparison.view(group, concept=concept, changed=changed, patches=patches) if n else None
    return Selection(view, n, comparison.baseline.outcomes.unit, "gained or lost" if changed == "either" else changed)
