import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main
from support.processes import python
from support.scene import RECALL, recalls


@pytest.fixture
def run(capsys):
    def run(*arguments, code=0):
        assert main([str(argument) for argument in arguments]) == code
        printed = capsys.readouterr()
        return printed.out + printed.err

    return run


def test_load_add_import_and_evaluate(fo, run, scene, name):
    preview = run("load", "table", scene.images, scene.table(), "--name", name, "--preview")
    assert "hair: curly (4), wavy (2)" in preview
    assert not fo.dataset_exists(name)

    run("load", "table", scene.images, scene.table(), "--name", name)
    ages = scene.table([["person_id", "age"], [1, 30], [77, 9]], "ages.csv")
    joined = run("load", "attributes", ages, "--dataset", name, "--on", "person_id", "--bins", "age=18,65")
    run(
        "load",
        "predictions",
        scene.yolo(),
        "--dataset",
        name,
        "--label-field",
        "pred",
        "--categories",
        "0=person",
        "1=dog",
    )
    printed = run("evaluate", "--dataset", name, "--pred-field", "pred", "--by", "hair", "age")

    assert "note: ages.csv: 1 row matched no person" in joined
    assert "curly 0.350" in printed
    assert "18-64 1.000" in printed
    assert recalls(fof.load_audit(name, "pred")) == RECALL


def test_load_coco_and_predict(run, scene, name, trained):
    run("load", "coco", scene.images, scene.coco(), "--name", name)

    printed = run(
        "predict", "detector", trained("yolo"), "--dataset", name, "--label-field", "yolo", "--image-size", 64
    )

    assert "on 4 images into 'yolo'" in printed


def test_the_demo_prints_its_planted_gap_as_synthetic_and_can_run_again(fo, run, name, tmp_path):
    run("demo", "--no-app", "--images", 5, "--name", name, "--folder", tmp_path)

    printed = run("demo", "--no-app", "--images", 800, "--name", name, "--folder", tmp_path)

    assert "SYNTHETIC DATA" in printed
    assert "1. For people with darker skin tone, mAR is" in printed
    assert fo.load_dataset(name).count_sample_tags() == {"synthetic": 800}
    assert "Loaded 800 images" in run("load", "facet", tmp_path, "--name", name, "--overwrite", "--masks", "none")


def test_the_demo_harms_no_dataset_or_folder_of_the_users(run, dataset, scene):
    assert "not the demo's" in run("demo", "--no-app", "--name", dataset.name, code=2)
    assert "other files" in run("demo", "--no-app", "--folder", scene.folder, code=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "--dataset", "nope", "--pred-field", "x"], "no dataset 'nope'"),
        (["evaluate", "--table", "nope.csv", "--score", "y"], "does not exist"),
        (["load", "facet", "nope"], "does not exist"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(fo, run, arguments, message):
    printed = run(*arguments, code=2)

    assert printed.startswith("error: ")
    assert message in printed
    assert len(printed.splitlines()) == 1


def test_a_table_is_audited_without_fiftyone_or_torch(scene):
    table = scene.table([["g", "y"], ["a", 1], ["a", 0]])
    code = f"""
import sys
from fiftyone_fairness.cli.main import main
main(["evaluate", "--table", {str(table)!r}, "--score", "y", "--by", "g"])
assert not {{"fiftyone", "torch"}} & set(sys.modules)"""

    assert "Mean score  0.500" in python(code)
