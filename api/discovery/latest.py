"""An audit's latest search for slices, for its report and for the panel."""

from dataclasses import replace

from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.discovery.result import Discovery
from fiftyone_fairness.reports.slices import SliceSummary

_PICTURES = 8


def discovery_of(audit: Audit) -> Discovery | None:
    """None if these outcomes were never searched."""
    search = audit.inquiry.slices
    if audit.home is not None:
        from fiftyone_fairness.api.datasets import stored_slices

        search = stored_slices.load_search(audit) or search
    return None if search is None else Discovery(audit, search)


def summary_of(audit: Audit, *, with_pictures: bool) -> SliceSummary | None:
    discovery = discovery_of(audit)
    if discovery is None:
        return None
    if not with_pictures:
        return discovery.summary
    from fiftyone_fairness.api.ui import slice_pictures

    return replace(discovery.summary, pictures=slice_pictures.of_typical(discovery, _PICTURES))
