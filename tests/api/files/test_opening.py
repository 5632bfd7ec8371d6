"""Audits as files: what is kept, and what is refused."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from support.draws import draws
from support.scene import Scene

TABLE = pd.DataFrame({"truth": [1, 0, 1, 0], "score": [0.9, 0.2, None, 0.7], "site": ["é", "é", "b", "b"]})
PAIRS = pd.DataFrame({"genuine": [1, 1, 0, 0], "similarity": [0.9, 0.4, 0.6, 0.1], "site": "a"})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("saved"))
    return fof.evaluate_files(scene.coco(), scene.results()).save(scene.folder / "release.audit")


@pytest.mark.parametrize(
    "make",
    [
        lambda scene: fof.evaluate_files(scene.coco(), scene.results(), min_confidence=0.5),
        lambda scene: fof.evaluate_files(scene.coco(), scene.results(), task="detection"),
        lambda _: fof.evaluate_table(TABLE, truth="truth", score="score", attributes=["site"]),
        lambda _: fof.evaluate_pairs(PAIRS, attributes=["site"], threshold=0.5),
    ],
)
def test_an_opened_audit_has_every_figure_of_the_saved_one(scene, make):
    audit = make(scene)

    opened = fof.open_audit(audit.save(scene.folder / "new folder/release.audit"))

    pd.testing.assert_frame_equal(opened.to_pandas(), audit.to_pandas())
    assert opened.to_dict() == audit.to_dict()
    assert opened.info == audit.info | {"source": "release.audit"}
    assert str(opened).splitlines()[1:] == str(audit).splitlines()[1:]


def test_saving_does_not_hide_that_an_audit_is_stale(dataset, tmp_path):
    policy = {"checks": [{"check": "min_value", "attribute": "hair", "limit": 0.1, "decide": "point"}]}
    audit = fof.evaluate(dataset, "pred")
    fresh = audit.save(tmp_path / "fresh.audit")
    dataset.limit(1).clear_sample_field("pred")

    stale = fof.check(fof.open_audit(audit.save(tmp_path / "old.audit")), policy)

    assert fof.check(fof.open_audit(fresh), policy).verdict == "pass"
    assert stale.verdict == "inconclusive"
    assert "The audit 'old.audit' is stale" in str(stale)


def as_npy(array, **options):
    buffer = io.BytesIO()
    np.save(buffer, array, **options)
    return buffer.getvalue()


def rewritten(saved, change, compression=zipfile.ZIP_DEFLATED):
    """A copy whose members, and the tree in its header, `change` has altered."""
    with zipfile.ZipFile(saved) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(np.load(io.BytesIO(members["header.npy"])).item())
    change(members, header, header["outcomes"]["fields"])
    members["header.npy"] = as_npy(np.array(json.dumps(header)))
    copy = saved.with_name("changed.audit")
    with zipfile.ZipFile(copy, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return copy


def with_column(field, content):
    def change(members, _, table):
        node = table["scores"]["dict"][field] if field == "mar" else table[field]
        members[f"{node['array']}.npy"] = content

    return change


def header_only(shape, kind):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": kind, "fortran_order": False, "shape": shape})
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_column("ids", as_npy(np.array([print] * 10), allow_pickle=True)), "neither numbers nor text"),
        (with_column("ids", header_only((10**12,), "<f8")), "an array of the wrong size"),
        (with_column("ids", header_only((10**12,), "|S0")), "neither numbers nor text"),
        (with_column("missed", as_npy(np.zeros(3, dtype=bool))), "columns of different lengths"),
        (with_column("clusters", as_npy(np.full(10, 10**12))), "impossible clusters"),
        (with_column("mar", as_npy(np.full(10, 7.0))), "shares outside 0 to 1"),
        (lambda _, __, table: table["ids"].update(dtype="<U500000000"), "over the limit"),
        (lambda _, __, table: table["ids"].update(dtype="O"), "neither numbers nor text"),
        (lambda _, __, table: table["evidence"].update({"class": "Popen"}), "holds a Popen"),
        (lambda _, header, __: header.update(version=99), "a newer fiftyone-fairness"),
        (lambda members, *_: members.pop("fairness_record.npy"), "is not a saved audit"),
    ],
)
def test_a_file_that_was_put_together_wrongly_is_refused_by_name(saved, change, message):
    with pytest.raises(fof.FairnessError, match=f"changed.audit.*{message}"):
        fof.open_audit(rewritten(saved, change))


def test_a_file_that_unpacks_too_far_is_refused_before_it_is_unpacked(saved, monkeypatch):
    monkeypatch.setenv("FAIRNESS_MAX_AUDIT_BYTES", "100000")
    padded = rewritten(saved, lambda members, *_: members.update({"padding.npy": bytes(10**6)}))

    with pytest.raises(fof.FairnessError, match=r"changed.audit has 1,0.* bytes when unpacked, over the limit"):
        fof.open_audit(padded)
    with pytest.raises(fof.FairnessError, match="an unknown compression"):
        fof.open_audit(rewritten(saved, lambda *_: None, zipfile.ZIP_BZIP2))


@settings(max_examples=draws(40))
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_changed_byte_or_a_lost_end_never_changes_a_figure(saved, place, flipped_bits, cut_off):
    content = bytearray(saved.read_bytes())
    position = int(place * len(content))
    content[position] ^= flipped_bits
    damaged = saved.with_name("damaged.audit")
    damaged.write_bytes(content[:position] if cut_off else content)

    try:
        opened = fof.open_audit(damaged)
    except fof.FairnessError as error:
        assert "damaged.audit" in str(error)
    else:
        # A zip file has bytes that nothing reads, such as dates.
        assert opened.to_pandas().equals(fof.open_audit(saved).to_pandas())
