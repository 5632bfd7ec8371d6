"""A task and an option are each declared once. `docs/adding-a-task.md` walks through the toy task below."""

import inspect
import json
import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.api.json_values import to_json
from fiftyone_fairness.cli.main import main
from fiftyone_fairness.core import fields
from fiftyone_fairness.evaluators import option_hints, registry
from fiftyone_fairness.evaluators.options import AMOUNT, DATASET, PAIRS, TABLE, Options, option
from fiftyone_fairness.evaluators.shared import answers
from fiftyone_fairness.evaluators.shared.answers import AnswerOptions
from fiftyone_fairness.evaluators.task import OnDatasets, OnTables, Task, TaskScores
from support.app_forms import form, send
from support.flags import commands

ROOT = Path(fof.__file__).parent

CLOSE = Metric("close", "Close guesses", "the share of close guesses")


@dataclass(frozen=True, kw_only=True)
class GuessOptions(AnswerOptions):
    leeway: float = option(
        AMOUNT, "Leeway", "How far off a close guess may be", 1.0, usual=True, sources=(DATASET, TABLE)
    )


def score(truths, guesses, options):
    # A row that is kept without a guess holds NaN, which is never close.
    is_close = np.abs(guesses - truths) <= options.leeway
    return TaskScores(metrics=(CLOSE,), scores={CLOSE.name: is_close.astype(float)}, missed=~is_close)


def score_dataset(rows, options):
    truths = rows.truth_from(options.truth)
    rows.relabel(None)  # the labels are numbers, and no classes
    rows.drop(pd.isna(truths), "no true value")
    guesses = answers.read(rows, options).cells
    rows.drop_unanswered(pd.isna(guesses), "no guess")
    kept = rows.kept()
    return score(truths[kept].astype(float), guesses[kept].astype(float), options)


def score_table(rows, options):
    truth, guess = rows.roles.truth, rows.roles.prediction
    rows.require_truth(truth, numeric=True)
    rows.require_answer(guess, "guess", numeric=True)
    table, _ = rows.remaining()
    return score(table.numbers(truth), table.numbers(guess, required=False), options)


TASK = Task(
    name="guessing",
    title="Close guesses",
    method="A guess is close if it lies within the leeway of the true number.",
    options=GuessOptions,
    on_datasets=OnDatasets(lambda kinds: kinds.truth == fields.REGRESSION, score_dataset),
    on_tables=OnTables(lambda roles: None not in (roles.truth, roles.prediction), score_table),
)

# Everyone is 30. In the north every guess is exact; in the south half are off by 2, and half by 5.
GUESSES = pd.DataFrame({"site": ["north"] * 100 + ["south"] * 100, "age": 30, "guess": [30] * 100 + [32, 35] * 50})
ON_AGES = {"gt_field": "age", "task": "guessing"}
GAP_POLICY = {"checks": [{"check": "max_gap", "attribute": "site", "limit": 0.1}]}


@pytest.fixture
def toy_task():
    registry.register(TASK)
    yield
    del registry.TASKS[TASK.name]


@pytest.fixture
def ages(fo, name, toy_task):
    dataset = fo.Dataset(name)
    dataset.add_samples(
        fo.Sample(f"/photos/{i}.jpg", site=site, age=fo.Regression(value=age), guess=fo.Regression(value=guess))
        for i, site, age, guess in GUESSES.itertuples()
    )
    return dataset


def close_by_site(audit):
    return audit.by_group("site").set_index("site")["value"].to_dict()


def test_the_toy_task_audits_a_dataset_and_is_stored(ages):
    fof.evaluate(ages, "guess", leeway=2, **ON_AGES)

    stored = fof.load_audit(ages, "guess")
    assert (stored.task, close_by_site(stored)) == ("guessing", {"north": 1, "south": 0.5})
    assert close_by_site(fof.rerun_audit(ages, "guess")) == {"north": 1, "south": 0.5}
    assert "the share of close guesses" in str(stored).lower()
    assert len(stored.view({"site": "south"}, missed=True)) == 50


def test_the_toy_task_audits_a_table_with_its_default(toy_task):
    audit = fof.evaluate_table(GUESSES, truth="age", prediction="guess", attributes=["site"], task="guessing")

    assert close_by_site(audit) == {"north": 1, "south": 0}


def test_the_toy_option_is_validated(ages):
    with pytest.raises(fof.FairnessError, match=r"leeway is -1\. Give a number of 0 or more"):
        fof.evaluate(ages, "guess", leeway=-1, **ON_AGES)


def test_the_toy_task_accounts_for_everyone(ages):
    ages.skip(190).clear_sample_field("guess")

    left_out = fof.evaluate(ages, "guess", **ON_AGES)
    as_missed = fof.evaluate(ages, "guess", unpredicted="missed", **ON_AGES)

    assert (left_out.estimate().n, sum(left_out.left_out.values())) == (190, 10)
    assert (as_missed.estimate().n, as_missed.estimate().value) == (200, 0.5)


def test_the_toy_task_works_in_the_command(ages, tmp_path, capsys):
    GUESSES.to_csv(tmp_path / "guesses.csv", index=False)
    of_dataset = ["--dataset", ages.name, "--gt-field", "age", "--pred-field", "guess"]
    of_table = ["--table", str(tmp_path / "guesses.csv"), "--truth", "age", "--prediction", "guess"]

    for source in (of_dataset, of_table):
        assert main(["evaluate", *source, "--task", "guessing", "--leeway", "2", "--by", "site"]) == 0
        assert "south 0.500" in " ".join(capsys.readouterr().out.split())
    with pytest.raises(SystemExit):
        main(["evaluate", "--help"])
    assert "For guessing: How far off a close guess may be" in " ".join(capsys.readouterr().out.split())


def test_the_toy_task_works_in_the_form(ages):
    shown = form("evaluate", ages, pred_field="guess", **ON_AGES)
    send("evaluate", ages, pred_field="guess", leeway=2, **ON_AGES)

    assert "Close guesses" in [choice.label for choice in shown["task"].view.choices]
    assert (shown["leeway"].view.label, shown["leeway"].default) == ("Leeway", 1)
    assert "leeway" not in form("evaluate", ages, pred_field="guess", gt_field="age", task="regression")
    assert close_by_site(fof.load_audit(ages, "guess")) == {"north": 1, "south": 0.5}


def test_the_toy_task_is_compared_and_checked(ages):
    before = fof.evaluate(ages, "guess", leeway=2, **ON_AGES)
    ages.clone_sample_field("age", "exact")
    after = fof.evaluate(ages, "exact", leeway=2, **ON_AGES)

    comparison = fof.compare(before, after)

    assert (comparison.change().value, comparison.count(changed="gained")) == (pytest.approx(0.25), 50)
    assert (fof.check(before, GAP_POLICY).verdict, fof.check(after, GAP_POLICY).verdict) == ("fail", "pass")
    assert fof.run_check("no_regression", before, baseline=after, limit=0.05).verdict == "fail"


def test_the_toy_task_answers_the_panel(ages):
    from fiftyone_fairness.panels import answers as panel

    def ask(what, **about):
        return json.loads(json.dumps(to_json(panel.QUESTIONS[what](ages, key="guess", **about)), allow_nan=False))

    fof.evaluate(ages, "guess", leeway=2, **ON_AGES)

    assert [audit["task"] for audit in panel.start(ages)["audits"]] == ["guessing"]
    assert "Close guesses" in json.dumps(ask("audit"))
    assert "south" in json.dumps(ask("overview")["findings"])
    assert {row["group"]: row["value"] for row in ask("groups", attribute="site")["rows"]} == {"north": 1, "south": 0.5}
    assert ask("question", group={"site": "south"})["gap"]["value"] == pytest.approx(-0.5)
    assert isinstance(ask("details", attribute="site", dark=False), list)
    assert len(panel.show(ages, "guess", group={"site": "south"}, missed=True)[0]) == 50


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_the_toy_task_has_a_report(ages, tmp_path, suffix):
    audit = fof.evaluate(ages, "guess", leeway=2, **ON_AGES)

    text = fof.write_report(audit, tmp_path / f"report.{suffix}", policy=GAP_POLICY).read_text()

    assert TASK.method in text
    assert "Close guesses" in text


def test_the_page_on_adding_a_task_shows_this_one():
    page = (ROOT / "docs" / "adding-a-task.md").read_text()

    for part in (GuessOptions, score, score_dataset, score_table):
        assert inspect.getsource(part) in page


@pytest.mark.parametrize(
    ("source", "function", "hints"),
    [
        (DATASET, "evaluate", option_hints.DatasetOptions),
        (TABLE, "evaluate_table", option_hints.TableOptions),
        (PAIRS, "evaluate_pairs", option_hints.PairOptions),
    ],
)
def test_the_api_and_the_flags_offer_every_declared_option(source, function, hints):
    in_the_api = {*inspect.signature(getattr(fof, function)).parameters, *hints.__annotations__}
    renamed = {"baseline_group": "baseline", "face_table": "faces"}
    in_the_flags = {renamed.get(action.dest, action.dest) for action in commands()["evaluate"]}
    only_for_python = {"samples", "progress", "task_options", "options", "embed", "images"}

    assert set(registry.options_of(source)) <= in_the_api
    assert in_the_api - in_the_flags <= only_for_python


def test_every_flag_of_evaluate_is_an_argument_of_the_api():
    functions = (fof.evaluate, fof.evaluate_table, fof.evaluate_pairs, fof.evaluate_files)
    hints = (option_hints.DatasetOptions, option_hints.TableOptions, option_hints.PairOptions)
    in_the_api = {name for function in functions for name in inspect.signature(function).parameters}
    in_the_api |= {name for hint in hints for name in hint.__annotations__}

    in_the_flags = {action.dest for action in commands()["evaluate"]}

    assert in_the_flags - in_the_api == {
        "help",
        "dataset",
        "by",
        "save",
        "ground_truth",
        "baseline_group",
        "face_table",
        "slices",
    }


@pytest.fixture
def every_kind_of_field(fo, name):
    """People with masks in a frame, and predictions of boxes, classes and pixels: every option can apply to one."""
    person = {"label": "person", "bounding_box": [0, 0, 1, 1], "mask": np.ones((2, 2), dtype=bool)}
    sample = fo.Sample(
        "/photos/one.jpg",
        ground_truth=fo.Detections(detections=[fo.Detection(**person)]),
        boxes=fo.Detections(detections=[fo.Detection(**person, confidence=0.9)]),
        answer=fo.Classification(label="person"),
        pixels=fo.Segmentation(mask=person["mask"]),
        frame_number=1,
    )
    dataset = fo.Dataset(name)
    dataset.add_sample(sample)
    return dataset


def options_in(shown):
    """The fields of a form that are options, rather than what it audits or switches of its own."""
    others = {"view_target", "gt_field", "pred_field", "task", "attributes", "key", "pairs", "similarity"}
    return {name for name in shown if name not in others and not name.startswith("_")}


@pytest.mark.parametrize("task", [task for task in registry.TASKS.values() if task.on_datasets], ids=lambda t: t.name)
def test_the_form_offers_a_tasks_options_and_no_others(every_kind_of_field, task):
    kinds = {"boxes": fields.DETECTIONS, "answer": fields.CLASSIFICATION, "pixels": fields.SEGMENTATION}
    pred_field = next(
        field
        for field, kind in kinds.items()
        if task.on_datasets.accepts(fields.Kinds(fields.DETECTIONS, kind, of_frames=True))
    )

    shown = form("evaluate", every_kind_of_field, pred_field=pred_field, task=task.name, _more=True, _any_field=True)

    assert options_in(shown) == set(task.options.declared(DATASET))


def test_the_form_offers_a_workflows_options(every_kind_of_field):
    def always_right(truth, prediction):
        return {"right": True}

    fof.evaluate(every_kind_of_field, "answer", task=always_right)

    shown = form("evaluate", every_kind_of_field, _workflow="always_right", pred_field="answer", _more=True)

    assert options_in(shown) == {*Options.declared(DATASET), "lower_is_better", "shares"}


def test_the_form_offers_the_options_of_pairs(every_kind_of_field, scene):
    pairs = scene.table([["genuine", "similarity"], [1, 0.9], [0, 0.1]], "pairs.csv")

    shown = form("evaluate_pairs", every_kind_of_field, pairs={"absolute_path": str(pairs)}, _more=True)

    columns = {"image_columns", "identity_columns", "genuine"}
    assert options_in(shown) == {*registry.options_of(PAIRS), *columns}


def test_the_hints_for_an_ide_are_those_of_the_declarations():
    script = runpy.run_path(str(ROOT / "scripts" / "write_option_hints.py"))

    assert Path(option_hints.__file__).read_text() == script["text"](), "Run scripts/write_option_hints.py."
