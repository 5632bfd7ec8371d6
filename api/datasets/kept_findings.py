"""Keeping an audit's findings with its run."""

from fiftyone_fairness.analysis.findings.inquiry import Inquiry
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import homes
from fiftyone_fairness.store import private, runs


def keeping_findings(audit: Audit) -> Audit:
    """Let an audit that was just stored or opened share its searches through its run. A subset must not."""
    home = homes.of(audit)
    audit.inquiry = Inquiry(audit.outcomes, runs.Shelf(private.dataset_id(home.dataset), home.run.run_key))
    return audit
