"""Whether a finding folds must not turn on the last bit of a sum, which differs between processors."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.analysis.findings import folding


@pytest.mark.parametrize("n", range(32, 97, 8))
def test_a_group_that_is_always_missed_is_one_finding_and_not_one_for_each_class(n):
    cells = [(site, job, site == "north") for site in ("north", "south") for job in ("guard", "dancer")]
    table = pd.DataFrame(cells * n, columns=["site", "job", "found"])

    findings = fof.evaluate_table(table, score="found", attributes=["site"], concept="job").findings()

    assert findings[["group", "concept"]].to_numpy().tolist() == [[{"site": "south"}, None]]
    assert {"guard: site = south", "dancer: site = south"} <= set(findings["restates"][0])


@pytest.mark.parametrize("gap", [-0.2, 0.2])
def test_a_finding_that_lowers_both_sides_alike_does_not_account_for_their_gap(gap):
    lead_members = np.arange(10) < 3
    # These add up to 0, but for rounding.
    weights = np.array([0.1, 0.2, -0.3])
    shape = folding._Shape(np.arange(10) < 2, np.arange(3), weights)
    test = SimpleNamespace(gap=SimpleNamespace(value=gap))

    assert folding._explanation(test, shape, gap, {0: -1.0 * lead_members}, {0: lead_members}) is None
