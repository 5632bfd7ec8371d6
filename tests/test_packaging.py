"""The main job runs from a plain plugin folder, a wheel and a git URL, with no help from the checkout."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

import fiftyone_fairness as fof

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
# With -S, Python reads no .pth file, so the dependencies are there and the editable install is not.
PRELUDE = f"import sys; sys.path += {[str(ROOT / 'tests/support/absent'), *site.getsitepackages()]!r}\n"
MAIN_JOB = """
import fiftyone as fo, fiftyone.operators as foo
def operator(name): return foo.get_operator("@community/fairness/" + name)
operator("load_coco")("photos", "labels.json", name=NAME)
operator("import_predictions")(fo.load_dataset(NAME), "results.json", label_field="pred")
result = operator("evaluate")(fo.load_dataset(NAME), "pred").result
print(result["overall"]["value"], sys.modules["fiftyone_fairness"].__file__)
assert foo.operator_exists("@community/fairness/disparity_panel")
"""


def call(*command, cwd=None, **environment):
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "any-name"
    return shutil.copytree(
        ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    )


def main_job(scene, name, plugins, first=""):
    scene.coco()
    scene.results()
    code = f"{PRELUDE}NAME = {name!r}\n{first}\n{MAIN_JOB}"
    value, module = call(
        sys.executable, "-S", "-c", code, cwd=scene.folder, FIFTYONE_PLUGINS_DIR=str(plugins), PYTHONPATH=""
    ).split()[-2:]
    assert float(value) == pytest.approx(0.5)
    return Path(module)


def test_a_plain_folder_in_the_plugins_directory(source, scene, name):
    assert main_job(scene, name, source.parent) == source / "__init__.py"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy(source, scene, name, tmp_path, route):
    copy, target, plugins = shutil.copytree(source, tmp_path / "clone"), tmp_path / "site", tmp_path / "plugins"
    if route == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", copy)
        requirement = next((copy / "dist").glob("*.whl"))
    else:
        for step in (
            ["init", "-q"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "test"],
        ):
            call("git", *step, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    # This environment's setuptools builds it, which saves making a new environment for each build.
    options = ("-q", "--no-deps", "--no-build-isolation", "--no-compile", "--target", target)
    call(sys.executable, "-m", "pip", "install", *options, requirement)
    setup = (
        f"sys.path.insert(0, {str(target)!r})\nfrom fiftyone_fairness.cli.main import main\nassert main(['setup']) == 0"
    )

    module = main_job(scene, name, plugins, setup)

    assert module.is_relative_to(target)
    assert (target / "bin" / "fiftyone-fairness").exists()
    scripts = [
        sorted(path.name for path in (folder / "panels/web").glob("*.js"))
        for folder in (ROOT, plugins / "@community/fairness")
    ]
    assert scripts[0] == scripts[1]
    assert [*target.rglob("*.mjs"), *target.rglob("package.json")] == []
    templates = [{path.name for path in (folder / "reports/templates").iterdir()} for folder in (ROOT, module.parent)]
    assert templates[0] == templates[1]


def test_a_checkout_is_never_linked_where_the_app_would_serve_it(fo):
    installed = Path(fo.config.plugins_dir) / "@community/fairness"

    assert not installed.is_symlink()
    assert not (installed / ".git").exists()


def test_with_no_database_one_sentence_says_how_to_get_one(tmp_path):
    code = f"""
import sys, psutil, fiftyone.constants
psutil.process_iter = lambda *_, **__: []  # or FiftyOne would join the tests' own database
fiftyone.constants.FIFTYONE_DB_BIN_DIR = {str(tmp_path)!r}
from fiftyone_fairness.cli.main import main
sys.stderr = sys.stdout
assert main(["demo", "--no-app"]) == 2"""
    environment = {
        k: v for k, v in os.environ.items() if k not in ("FIFTYONE_DATABASE_URI", "FIFTYONE_PRIVATE_DATABASE_PORT")
    }

    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)

    (line,) = done.stdout.splitlines()
    assert line.startswith("error: FiftyOne has no database here: install MongoDB")
    assert ". " not in line


def test_every_public_name_resolves_twice_to_the_same_thing():
    assert [getattr(fof, name) for name in fof.__all__] == [getattr(fof, name) for name in fof.__all__]
    assert all(callable(getattr(fof, name)) for name in fof.__all__)
