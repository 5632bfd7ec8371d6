"""A stored audit's findings are searched for once, and never outlive its table or the code that found them."""

import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.analysis.findings import kept, search
from fiftyone_fairness.api.datasets.kept_findings import keeping_findings
from fiftyone_fairness.api.ui import audit_cache


@pytest.fixture
def gapped(fo):
    """The model is right about everyone but three in four of those with curly hair."""
    dataset = fo.Dataset()
    dataset.add_samples(
        fo.Sample(
            filepath=f"/{i}.jpg",
            hair="curly" if i < 40 else "wavy",
            ground_truth=fo.Classification(label="cat" if i % 2 else "dog"),
            pred=fo.Classification(label="fox" if i < 30 else "cat" if i % 2 else "dog"),
        )
        for i in range(80)
    )
    yield dataset
    dataset.delete()


def opened(dataset, key="pred"):
    return keeping_findings(fof.load_audit(dataset, key))


def test_the_next_reader_gets_the_same_without_searching(gapped, monkeypatch):
    fof.evaluate(gapped, "pred")
    first = audit_cache.open_audit(gapped, "pred")
    findings, printout = first.findings(), str(first)
    monkeypatch.setattr(search, "search", lambda *_: 1 / 0)

    assert findings["group"][0] == {"hair": "curly"}
    pd.testing.assert_frame_equal(opened(gapped).findings(), findings, check_exact=True)
    assert str(opened(gapped)) == printout
    fof.rename_audit(gapped, "pred", "renamed")
    assert len(opened(gapped, "renamed").findings()) == len(findings)
    assert len(gapped.list_runs()) == 1

    monkeypatch.setattr(kept, "EDITION", "of a later release")
    with pytest.raises(ZeroDivisionError):
        opened(gapped, "renamed").findings()


def test_a_subset_a_rerun_and_a_clone_have_their_own_findings(gapped):
    fof.evaluate(gapped, "pred")
    assert opened(gapped).subset(gapped.skip(30)).findings().empty
    assert not opened(gapped).findings().empty
    clone = gapped.clone()

    gapped.set_values("pred.label", gapped.values("ground_truth.label"))
    fof.rerun_audit(gapped, "pred")

    assert opened(gapped).findings().empty
    assert not opened(clone).findings().empty
    clone.delete()
