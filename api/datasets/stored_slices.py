"""What a dataset remembers of slices: each audit's latest search, and on whom each kept slice was found."""

import numpy as np

from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.slices import kept, results
from fiftyone_fairness.analysis.slices.results import SliceSearch
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import homes
from fiftyone_fairness.store import private
from fiftyone_fairness.store.database import reporting_lost_connection
from fiftyone_fairness.store.private import Samples
from fiftyone_fairness.store.slices import KEPT, SEARCHES


@reporting_lost_connection
def save_search(audit: Audit, search: SliceSearch) -> None:
    """The search of a subset is not stored, as no key opens that audit."""
    if audit.outcomes.left_out.counts == audit.record.left_out:
        digest = results.digest_of(audit.outcomes)
        SEARCHES.save(homes.of(audit).dataset, digest, results.encode(search), owner=audit.key)


@reporting_lost_connection
def load_search(audit: Audit) -> SliceSearch | None:
    dataset = homes.of(audit).dataset
    if dataset.deleted or not SEARCHES.names(dataset):
        return None
    stored = SEARCHES.load(dataset, results.digest_of(audit.outcomes))
    return None if stored is None else results.decode(stored)


def cautions(samples: Samples, table: Outcomes) -> list[str]:
    """A sentence for each of the table's attributes that is a slice which was found on some of its people."""
    dataset = private.root(samples)
    said = []
    for name in KEPT.names(dataset):
        stored = KEPT.load(dataset, name) if name in table.attributes else None
        if stored is None or table.sample_ids is None:
            continue
        found_on = kept.decode(stored).found_on
        is_seen = np.isin(table.ids, found_on) | np.isin(table.sample_ids, found_on)
        n_seen = int((is_seen & table.people).sum())
        if n_seen:
            said.append(kept.caution(name, n_seen, table.headcount))
    return said
