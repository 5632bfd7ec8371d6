"""Every public function and method describes its arguments and its result, and has an example that runs.

An example runs in a fresh folder, with `fof` imported. It can use:

- the files of `support.scene`: `photos/`, `labels.json`, `results.json`, `people.csv` and `detections.csv`;
- `dataset`, those labels with the results in the field "pred", and `audit`, which is `fof.evaluate(dataset, "pred")`;
- `looks`, the dataset of `support.looks`, with `looks_audit`; and `vectors` and `discovery`, the same as a table;
- `shop`, the dataset of `support.workflows`, with its `pairs.csv` and `faces/`;
- "yolov5mu.pt", `apply_clip` and "~/facet", for which the stand-ins of `test_docs.models` are set up.
"""

import doctest
import inspect
import re
import shutil

import pytest

import fiftyone_fairness as fof
from released import documents
from support import looks, workflows
from support.scene import Scene
from test_docs import home, models  # noqa: F401

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
NEEDS_WEIGHTS = re.compile(r"yolov5mu\.pt|apply_clip|~/facet")


def public_functions():
    functions = {}
    for name in fof.__all__:
        public = getattr(fof, name)
        if not inspect.isclass(public):
            functions[name] = public
            continue
        for member, method in inspect.getmembers(public):
            if not member.startswith("_") and (inspect.isfunction(method) or inspect.ismethod(method)):
                functions[f"{name}.{member}"] = method
    return functions


FUNCTIONS = public_functions()


def section(name, heading):
    """The indented text under a heading of a function's docstring, or "" if there is none."""
    docstring = inspect.getdoc(FUNCTIONS[name]) or ""
    match = re.search(rf"^{heading}:\n((?: {{4}}.*\n|\n)*)", docstring + "\n", re.MULTILINE)
    return match[1] if match else ""


def described_arguments(name):
    """The names that open an entry of `Args:`. One entry may describe several, as in "low, high: the limits"."""
    entries = re.findall(r"^ {4}([\w*, ]+):\s+\S", section(name, "Args"), re.MULTILINE)
    return {argument for entry in entries if not entry.startswith(" ") for argument in re.findall(r"\w+", entry)}


WITH_WEIGHTS = [name for name in FUNCTIONS if NEEDS_WEIGHTS.search(section(name, "Example"))]
WITHOUT_WEIGHTS = [name for name in FUNCTIONS if name not in WITH_WEIGHTS]


class SharedDataset:
    """A dataset that is built when an example first needs it, and put back as it was after one has changed it."""

    def __init__(self, fo, name, build):
        self.fo, self.name, self.build = fo, name, build
        self.as_built = None

    def get(self):
        if self.as_built is None:
            self.delete()
            self.build(self.name)
            self.as_built = documents.of_dataset(self.name)
        elif not self.fo.dataset_exists(self.name) or documents.of_dataset(self.name) != self.as_built:
            self.delete()
            documents.insert(self.as_built)
        return self.fo.load_dataset(self.name)

    def delete(self):
        if self.fo.dataset_exists(self.name):
            self.fo.delete_dataset(self.name)


@pytest.fixture(scope="module")
def shared_scene(fo, tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("scene"))

    def build(name):
        dataset = fof.load_coco(scene.images, scene.coco(), name=name)
        fof.import_predictions(dataset, scene.results(), label_field="pred")
        fof.evaluate(dataset, "pred")

    shared = SharedDataset(fo, "scene", build)
    yield shared
    shared.delete()


@pytest.fixture(scope="module")
def shop_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shop")


@pytest.fixture(scope="module")
def shared_shop(fo, shop_folder):
    shared = SharedDataset(fo, "shop", lambda name: workflows.build(shop_folder, name))
    yield shared
    shared.delete()


@pytest.fixture
def run_example(fo, scene, shared_scene, shared_shop, shop_folder, monkeypatch):
    """Runs a function's example in the scene's folder, and afterwards deletes the datasets that it made."""
    scene.coco()
    scene.results()
    scene.table()
    scene.detection_table()
    monkeypatch.chdir(scene.folder)
    monkeypatch.setattr(fo, "launch_app", lambda *_, **__: None)
    monkeypatch.setattr("fiftyone_fairness.store.private.start_app_server", lambda *_: None)

    def names_for(text):
        names = {"fof": fof}
        if re.search(r"\b(dataset|audit)\b", text):
            names["dataset"] = shared_scene.get()
            names["audit"] = fof.load_audit(names["dataset"], "pred")
        if re.search(r"\b(shop|pairs\.csv|faces)\b", text):
            names["shop"] = shared_shop.get()
            shutil.copytree(shop_folder, scene.folder, dirs_exist_ok=True)
        if re.search(r"\b(discovery|vectors)\b", text):
            names |= {"discovery": looks.discovery(), "vectors": looks.vectors()}
        if "looks_audit" in text:
            names["looks"] = looks.build(fo, "looks")
            names["looks_audit"] = fof.load_audit("looks", "pred")
        return names

    def run(name):
        text = section(name, "Example")
        example = doctest.DocTestParser().get_doctest(text, names_for(text), name, None, None)
        report = []
        result = doctest.DocTestRunner(optionflags=FLAGS, verbose=False).run(example, out=report.append)
        assert result.attempted > 0, f"{name} has no example"
        assert result.failed == 0, "".join(report)

    kept = {*fo.list_datasets(), shared_scene.name, shared_shop.name}
    yield run
    for name in set(fo.list_datasets()) - kept:
        fo.delete_dataset(name)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_docstring_has_every_part(name):
    signature = inspect.signature(FUNCTIONS[name])
    example = section(name, "Example")

    missing = sorted(set(signature.parameters) - {"self"} - described_arguments(name))
    if signature.return_annotation not in (None, "None") and not section(name, "Returns").strip():
        missing.append("Returns:")
    if not re.search(rf"\.{name.rpartition('.')[2]}\(", example):
        missing.append("an Example: that calls it")

    assert missing == []
    assert "+SKIP" not in example


@pytest.mark.parametrize("name", WITHOUT_WEIGHTS)
def test_the_example_runs(run_example, name):
    run_example(name)


@pytest.mark.parametrize("name", WITH_WEIGHTS)
@pytest.mark.usefixtures("models")
def test_the_example_runs_with_trained_weights(run_example, name):
    run_example(name)
