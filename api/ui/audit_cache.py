"""Audits that the panel keeps open between clicks, and its views for the grid."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import cachetools
import fiftyone as fo

from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.comparison import Comparison, compare
from fiftyone_fairness.api.datasets import audits, homes
from fiftyone_fairness.core import fields
from fiftyone_fairness.errors import collect_notes
from fiftyone_fairness.reports.privacy import without_paths
from fiftyone_fairness.store import app_views, private, schema
from fiftyone_fairness.store.private import Samples


def open_audit(dataset: fo.Dataset, key: str, view: str | None = None) -> Audit:
    """An audit, or its subset for a view as the panel sends it. It is read once, however many questions follow."""
    home = homes.find(dataset, key)
    identity = (private.dataset_id(dataset), home.run.run_key, key)
    audit = _remember(identity, lambda: audits.load_audit(dataset, key, check_stale=False))
    # Each request comes with the dataset as it is now.
    audit.home = home
    if view is None:
        return audit
    return _remember((identity, view, homes.stamp(dataset)), lambda: _limited(audit, dataset, view))


def open_comparison(dataset: fo.Dataset, baseline: str, candidate: str, view: str | None = None) -> Comparison:
    both = open_audit(dataset, baseline, view), open_audit(dataset, candidate, view)
    return _remember(both, lambda: compare(*both))


def is_stale(dataset: fo.Dataset, key: str) -> bool:
    home = homes.find(dataset, key)
    stamp = homes.stamp(dataset, home.record.gt_field, home.record.pred_field)
    state = ("stale", private.dataset_id(dataset), home.run.run_key, stamp)
    return homes.files_have_changed(home.record) or _remember(state, lambda: home.has_changed(trust_stamp=True))


def save_view(view: Samples) -> str:
    return app_views.to_text(view)


def restore_view(dataset: fo.Dataset, view: str) -> Samples:
    return app_views.from_text(dataset, view)


def limit_sentence(view: str) -> str:
    """What must be said wherever figures that are limited to this view go. It names no file."""
    return without_paths(f"Limited to a view of the dataset: {'; '.join(app_views.steps_in_words(view))}.")


def uncluttered(view: Samples, *shown: Audit) -> Samples:
    """The view without the label fields that these audits are not about."""
    records = [audit.record for audit in shown]
    # The user's own workflow may be about any field.
    if any(record.rows_field is not None and record.pred_field is not None for record in records):
        return view
    kept = {field for record in records for field in (record.gt_field, record.pred_field)}
    others = [name for name in schema.fields_of(view, *fields.BOXES) if name not in kept]
    return view.exclude_fields(others) if others else view


def _limited(audit: Audit, dataset: fo.Dataset, view: str) -> Audit:
    """The subset. What there is to say about the view is among its cautions, which every report and check repeats."""
    with collect_notes() as notes:
        subset = audit.subset(restore_view(dataset, view))
    table = replace(subset.outcomes, cautions=(*subset.outcomes.cautions, limit_sentence(view), *notes))
    return Audit(table, subset.record, subset.home)


@cachetools.cached(cachetools.LRUCache(maxsize=24), key=lambda key, make: key, lock=threading.Lock())
def _remember(key: Hashable, make: Callable[[], Any]) -> Any:
    return make()
