"""The policy file, and the command that runs it."""

import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fiftyone_fairness as fof
from fiftyone_fairness.checks.engine import catalog, yaml_text
from fiftyone_fairness.cli.main import main
from support.draws import draws

SIMPLEST = """checks:
  - {check: max_gap, attribute: skin_tone_group, limit: 0.05}
  - {check: min_value, attribute: skin_tone_group, limit: 0.70}
"""


def results(found, n=2000):
    rows = [(tone, int(i < share * n)) for tone, share in (("lighter", 0.9), ("darker", found)) for i in range(n)]
    return pd.DataFrame(rows, columns=["skin_tone_group", "found"])


@pytest.fixture(scope="module")
def audit():
    return fof.evaluate_table(results(0.8), score="found", attributes=["skin_tone_group"])


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(found, *flags, policy=SIMPLEST):
        results(found).to_csv("results.csv", index=False)
        Path("policy.yml").write_text(policy)
        return main(["check", "policy.yml", "--table", "results.csv", "--score", "found", *flags])

    return run


@pytest.mark.parametrize(
    "saved",
    [
        SIMPLEST.encode("utf-8-sig"),
        SIMPLEST.replace("\n", "\r\n").encode("utf-16"),
        SIMPLEST.replace("0.05", "5e-2").replace("0.70", "'.7'").encode(),
        SIMPLEST.replace("skin_tone_group", "\u201cSkin tone group\u201d").replace("  ", "\u00a0\u00a0").encode(),
        f"---\n# a comment\n{SIMPLEST}...\n".encode(),
    ],
)
def test_the_simplest_form_however_it_is_saved(audit, tmp_path, saved):
    (tmp_path / "policy.yml").write_bytes(saved)

    report = fof.check(audit, tmp_path / "policy.yml")

    assert [(own.verdict, own.parameters["limit"]) for own in report] == [("fail", 0.05), ("pass", 0.7)]
    assert (report.verdict, bool(report)) == ("fail", False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("min_value", "min_val", "line 3: There is no check 'min_val'. Did you mean 'min_value'"),
        ("limit: 0.70", "limt: 0.70", "line 3: There is no option of min_value named 'limt'"),
        (", limit: 0.05", "", "line 2: max_gap needs `limit`"),
        ("0.70", "70", "line 3: min_value: The limit is 70"),
        ("0.70", "70%", "line 3: limit is '70%'. Give a number"),
        ("0.70", ".nan", "line 3: limit is '.nan'"),
        ("0.05", "-0.05", "line 2: limit is -0.05"),
        ("0.05", "0,05", "line 2: a comma cuts a number"),
        ("0.70", "0.70, limit: 0.1", "line 3: 'limit' is given twice"),
        ("0.70", "0.70, threshold: 0.1", "line 3: threshold is another name for limit"),
        ("group, limit: 0.70", "grup, limit: 0.70", "line 3: min_value: There is no attribute 'skin_tone_grup'"),
        ("  - {check: min", "\t- {check: min", "line 3: not valid YAML"),
        ("checks", "check", "line 1: There is no option of a policy named 'check'"),
        ("max_gap", "no_regression", "line 2: no_regression: This check needs a baseline"),
        ("0.05", "!!python/object/apply:os.getcwd []", "line 2: a policy holds plain values only"),
        ("0.05", "&a [*a]", "line 2: this is too large or too deep"),
        ("checks:", "version: 2\nchecks:", "line 1: this is for a newer"),
        (SIMPLEST, "checks: []", "line 1: 'checks' must list one or more"),
        (SIMPLEST, "", "a policy starts with"),
    ],
)
def test_a_bad_policy_names_the_line(audit, tmp_path, old, new, message):
    (tmp_path / "policy.yml").write_text(SIMPLEST.replace(old, new))

    with pytest.raises(fof.FairnessError, match=rf"^policy\.yml(, |: ){re.escape(message)}"):
        fof.check(audit, tmp_path / "policy.yml")


VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, 1, 3, -1, 0.5, 1e308, "", "no", "010", "1e3", "score", "missed", "skin_tone_group"]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["darker", "lighter"]), inner),
    max_leaves=4,
)


@settings(max_examples=draws(150))
@given(st.sampled_from(list(catalog.CHECKS)), st.data())
def test_any_options_give_a_verdict_or_a_clear_error_and_survive_yaml(name, data):
    table = results(0.8, 15).assign(truth=1)
    small = fof.evaluate_table(table, score="found", truth="truth", attributes=["skin_tone_group"])
    valid = {"attribute": "skin_tone_group", "limit": 1, "target": "found", "top_n": 1, "metric": "fnr"}
    valid |= {"variants": [{"found": 0}, {"found": 1}], "reference": [0.5, 0.5], "importance": {"a": 1}}
    names = [option.name for option in catalog.CHECKS[name].options]
    options = {key: value for key, value in valid.items() if key in names}
    policy = {"checks": [{"check": name, **options, data.draw(st.sampled_from(names)): data.draw(VALUES)}]}

    assert yaml_text.read(yaml_text.write(policy), "policy")[0] == policy
    with contextlib.suppress(fof.FairnessError):
        report = fof.check(small, policy, baseline=small, data=table, model=lambda rows: rows.found)
        assert report.verdict in report.to_markdown()


@pytest.mark.parametrize(("found", "status"), [(0.9, 0), (0.8, 1), (0.85, 3)])
def test_the_exit_status_junit_and_markdown(command, found, status):
    assert command(found, "--junit", "out/junit.xml", "--markdown", "summary.md", "--report", "card.json") == status

    word = {0: "pass", 1: "fail", 3: "inconclusive"}[status]
    suite = ElementTree.parse("out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", str(int(status > 0)))
    assert [failure.get("type") for failure in suite.iter("failure")] == [word] * (status > 0)
    assert Path("summary.md").read_text(encoding="utf-8").startswith(f"## Fairness checks: {word}")
    assert json.loads(Path("card.json").read_text())["models"][0]["checks"]["verdict"] == word


def test_bad_input_exits_with_2(command, capsys):
    assert command(0.9, policy=SIMPLEST.replace("group, limit: 0.7", "grup, limit: 0.7")) == 2
    assert "policy.yml, line 3: results.csv has no column 'skin_tone_grup'" in capsys.readouterr().err
    assert command(0.9, "--dataset", "both") == command(0.9, "--junit", ".") == command(0.9, "--model", "no:no") == 2


def test_a_table_starts_no_database(command):
    command(0.9)
    code = "import sys; from fiftyone_fairness.cli.main import main; sys.exit(main() or 'fiftyone' in sys.modules)"

    done = subprocess.run(
        [sys.executable, "-c", code, "check", "policy.yml", "--table", "results.csv", "--score", "found"]
    )

    assert done.returncode == 0


def test_a_baseline_file_a_model_and_a_reference_beside_the_policy(command, capsys):
    results(0.9).to_csv("before.csv", index=False)
    Path("income.py").write_text("def model(rows):\n    return rows.found\n")
    policy = """checks:
      - {check: no_regression, attribute: skin_tone_group, margin: 0.02}
      - {check: data_shift, attribute: skin_tone_group, limit: 1.2, reference: before.csv}
      - {check: consistency, variants: [{skin_tone_group: darker}], include_original: true, limit: 0.99}
    """

    assert command(0.8, "--baseline", "before.csv", "--model", "income.py:model", policy=policy) == 1
    assert re.findall(r"^([A-Z]+) ", capsys.readouterr().out, re.MULTILINE) == ["FAIL", "PASS", "PASS"]


def test_a_stored_audit_by_command_and_by_operator(fo, demo, tmp_path, capsys):
    import fiftyone.operators as foo

    (tmp_path / "policy.yml").write_text(SIMPLEST)
    stored, card = ["--dataset", demo.name, "--audit", "detector"], tmp_path / "card.md"

    assert main(["check", str(tmp_path / "policy.yml"), *stored]) == 1
    assert "synthetic" in capsys.readouterr().out
    assert main(["report", str(card), *stored, "retrained_detector", "--policy", str(tmp_path / "policy.yml")]) == 0
    assert "## Side by side" in card.read_text(encoding="utf-8")
    for policy in (tmp_path / "policy.yml", yaml_text.read(SIMPLEST, "policy")[0]):
        assert foo.get_operator("@community/fairness/check")(demo, "detector", policy).result["verdict"] == "fail"
    foo.get_operator("@community/fairness/write_report")(demo, "retrained_detector", card, baseline="detector")
    assert "## Change from detector" in card.read_text(encoding="utf-8")


def test_the_docs_name_every_check_and_option():
    text = (Path(fof.__file__).parent / "docs" / "checks.md").read_text(encoding="utf-8")

    names = {*catalog.CHECKS, *(option.name for check in catalog.CHECKS.values() for option in check.options)}
    assert [name for name in names if f"`{name}" not in text] == []
