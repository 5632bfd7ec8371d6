"""The commands on label files and saved audits, and the gate against baselines that could flatter a model."""

import json

import pytest

from fiftyone_fairness.cli.main import main

EVERYONE, FIRST_HALF = range(80), range(40)
BOX = [10, 10, 40, 60]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line among synthetic files, with one person in each image."""
    monkeypatch.chdir(tmp_path)

    def labels(name, images, box=BOX):
        document = {
            "images": [{"id": i, "file_name": f"photo{i}.jpg", "width": 100, "height": 100} for i in images],
            "categories": [{"id": 1, "name": "person"}],
            "annotations": [
                {"id": i, "image_id": i, "category_id": 1, "bbox": box, "site": "ab"[i % 2]} for i in images
            ],
        }
        (tmp_path / name).write_text(json.dumps(document))

    def results(name, images):
        entries = [{"image_id": i, "category_id": 1, "bbox": BOX, "score": 0.9} for i in images]
        (tmp_path / name).write_text(json.dumps(entries))

    labels("all.json", EVERYONE)
    labels("half.json", FIRST_HALF)
    labels("redrawn.json", EVERYONE, [10, 10, 40, 60.4])
    results("good.json", EVERYONE)
    results("bad.json", FIRST_HALF)
    results("cut_short.json", FIRST_HALF)
    (tmp_path / "policy.yml").write_text("checks: [{check: no_regression, limit: 0.2}]")

    def run(line):
        status = main(line.split())
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return run


def gate(run, labels, predictions, baseline):
    return run(f"check policy.yml --ground-truth {labels} --predictions {predictions} --baseline {baseline}")


def test_the_baseline_is_other_predictions_or_a_saved_audit(run):
    run("evaluate --ground-truth all.json --predictions good.json --save last")

    assert [gate(run, "all.json", "good.json", baseline)[0] for baseline in ("good.json", "last")] == [0, 0]
    assert [gate(run, "all.json", "bad.json", baseline)[0] for baseline in ("good.json", "last")] == [1, 1]


def test_a_baseline_that_was_cut_short_does_not_let_a_bad_model_pass(run):
    status, printed = gate(run, "all.json", "bad.json", "cut_short.json")

    assert status == 3
    assert "The baseline's file has nothing for 40 labelled images" in printed
    assert gate(run, "all.json", "good.json", "cut_short.json")[0] == 0
    assert gate(run, "all.json", "bad.json", "cut_short.json --unpredicted missed")[0] == 0


@pytest.mark.parametrize("metric", ["recall", "f1", "ap"])
def test_nor_does_it_in_detection_with_classes(run, tmp_path, metric):
    check = {"check": "no_regression", "limit": 0.3, "metric": metric, "decide": "point"}
    (tmp_path / "policy.yml").write_text(json.dumps({"checks": [check]}))
    (tmp_path / "sites.csv").write_text("filename,camera\n" + "".join(f"photo{i}.jpg,c{i % 2}\n" for i in EVERYONE))

    status, printed = gate(run, "all.json", "bad.json", "cut_short.json --task detection --attribute-table sites.csv")

    assert status == 3
    assert "The baseline's file has nothing for 40 labelled images" in printed


@pytest.mark.parametrize(
    ("then", "now", "doubt"),
    [
        ("half.json --predictions bad.json", "all.json bad.json", "The baseline lacks 40 people of this audit"),
        ("all.json --predictions good.json", "half.json bad.json", "scored on other images or labels"),
        ("redrawn.json --predictions good.json", "all.json good.json", "scored on other images or labels"),
    ],
)
def test_an_audit_file_of_other_people_or_labels_is_no_ground_for_a_pass(run, then, now, doubt):
    run(f"evaluate --ground-truth {then} --save last.audit")

    status, printed = gate(run, *now.split(), "last.audit")

    assert status == 3
    assert doubt in printed


def test_saved_audits_are_checked_reported_and_compared_without_their_files(run, tmp_path):
    for model in ("good", "bad", "cut_short"):
        run(f"evaluate --ground-truth all.json --predictions {model}.json --save {model}.audit")

    checked = run("check policy.yml --audit bad.audit --baseline good.audit --junit junit.xml --markdown summary.md")
    run("report card.md --audit good.audit bad.audit")
    _, of_two = run("compare good.audit bad.audit --by site")
    _, of_three = run("compare good.audit bad.audit cut_short.json --ground-truth all.json")

    assert checked[0] == 1
    assert "<failure" in (tmp_path / "junit.xml").read_text()
    assert "bad.audit" in (tmp_path / "card.md").read_text()
    assert "a 1.000 0.500 -0.500" in of_two
    assert "site n good.audit bad.audit cut_short.json a 40 100.0 (91.2 to 100.0) 50.0" in of_three


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate --ground-truth all.json", "--ground-truth and --predictions go together"),
        ("check policy.yml --audit x.audit --ground-truth all.json", "Name what to use"),
        ("check policy.yml --audit all.json", "all.json is damaged, or is not a saved audit"),
        ("check policy.yml --audit x.audit --min-confidence 0.5", "Leave out --min-confidence"),
        ("compare good.json --ground-truth all.json", "Name two or more different models"),
    ],
)
def test_flags_that_do_not_go_together_are_bad_input(run, line, message):
    status, printed = run(line)

    assert status == 2
    assert message in printed
