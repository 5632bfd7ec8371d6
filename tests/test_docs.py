"""Every example in the README and the docs runs, page by page, on synthetic files, and prints what the page shows.

A block fenced as "text output" is what the example above it prints. Line breaks may differ, and `...` stands for
anything. With FAIRNESS_UPDATE_DOCS=1, a block that differs is written anew, and the test passes: read the diff.

The models that the examples name cannot all be downloaded everywhere, so the tests' trained ones stand in for them.
"""

import contextlib
import doctest
import inspect
import io
import os
import re
import shlex
import shutil
import textwrap
import warnings
from pathlib import Path

import pandas as pd
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.cli.main import main
from fiftyone_fairness.synthetic import writer
from support import exports, manual_data, weights, workflows

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
WITH_CODE = [page for page in DOCS if "```python" in page.read_text()]
WITH_MODELS = [page for page in WITH_CODE if re.search(r"yolov5mu\.pt|fof\.apply_clip", page.read_text())]
WITHOUT_MODELS = [page for page in WITH_CODE if page not in WITH_MODELS]

DEMO = "fairness-demo-synthetic"
WHOLE_DEMO = "demo-of-the-docs"
EXAMPLE = re.compile(
    r"```(?P<language>python|bash)\n(?P<code>.*?)```(?:\n\n```text output\n(?P<shown>.*?)```)?", re.DOTALL
)


def commands_in(block):
    """The arguments of each line that runs the command."""
    lines = [shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines()]
    return [words[1:] for words in lines if words[:1] == ["fiftyone-fairness"]]


def print_warning(message, category, *_):
    if issubclass(category, fof.FairnessWarning):
        print(textwrap.fill(f"FairnessWarning: {message}", 120))


def run_example(language, code, scope):
    """Return what it prints, with its warnings."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed), warnings.catch_warnings():
        warnings.simplefilter("always", fof.FairnessWarning)
        warnings.showwarning = print_warning
        if language == "python":
            exec(code, scope)
        else:
            for arguments in commands_in(code):
                assert main(arguments) == 0, printed.getvalue()
    return "".join(f"{line.rstrip()}\n" for line in printed.getvalue().rstrip().splitlines())


def run_page(page, demo_name):
    """Run a page's examples in order, check their output, and return the variables that they leave."""
    text = page.read_text()
    examples = list(EXAMPLE.finditer(text))
    assert sum(example["shown"] is not None for example in examples) == text.count("```text output")

    scope, outdated = {}, []
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for example in examples:
        printed = run_example(example["language"], example["code"].replace(DEMO, demo_name), scope)
        if example["shown"] is not None and not doctest.OutputChecker().check_output(example["shown"], printed, flags):
            outdated.append((example, printed))

    if os.environ.get("FAIRNESS_UPDATE_DOCS"):
        # Last first, so that the earlier blocks keep their positions.
        for example, printed in reversed(outdated):
            text = text[: example.start("shown")] + printed + text[example.end("shown") :]
        page.write_text(text)
    else:
        for example, printed in outdated:
            assert example["shown"] == printed, f"{page.name} is out of date. Run this with FAIRNESS_UPDATE_DOCS=1."
    return scope


@pytest.fixture(scope="module")
def whole_demo(fo):
    """The demo at the size that a reader gets. The other tests' smaller one has the usual name."""
    from fiftyone_fairness.api.datasets.demo import demo

    dataset, _ = demo(name=WHOLE_DEMO)
    yield dataset
    dataset.delete()


@pytest.fixture
def demo_name(request, home, name, page):
    """A copy that a page may change. `home` deletes it."""
    if DEMO not in page.read_text():
        return DEMO
    return request.getfixturevalue("whole_demo").clone(name).name


@pytest.fixture
def home(fo, scene, monkeypatch):
    """A home folder with the files that the examples name."""
    from fiftyone_fairness.cli import commands

    writer.write_demo(scene.folder / "facet", 16)
    scene.table()
    scene.detection_table()
    for export in (exports.yolo, exports.cvat, exports.json_lines):
        export(scene)
    scene.coco()
    scene.results()
    scores = pd.DataFrame({"found": [1, 0, 1, 1], "hair": ["curly", "curly", "wavy", None], "image": [1, 1, 2, 3]})
    scores.to_csv(scene.folder / "scores.csv")
    results = pd.DataFrame({"found": [1] * 90 + [0] * 9, "skin_tone_group": ["lighter", "medium", "darker"] * 33})
    pd.concat([results] * 20).to_csv(scene.folder / "results.csv")
    scene.write("policy.yml", re.search(r"```yaml\n(.*?)```", (ROOT / "docs/checks.md").read_text(), re.DOTALL)[1])
    monkeypatch.setattr(Path, "expanduser", lambda path: Path(re.sub("^~(?=/facet)", str(scene.folder), str(path))))
    monkeypatch.chdir(scene.folder)
    monkeypatch.setenv("COLUMNS", "120")  # pandas drops columns to fit the terminal
    monkeypatch.setattr(fo, "launch_app", lambda *_, **__: None)
    monkeypatch.setattr("fiftyone_fairness.store.private.start_app_server", lambda *_: None)
    monkeypatch.setattr(commands, "app", lambda dataset, **_: fof.launch_app(dataset))
    before = set(fo.list_datasets())
    yield scene.folder
    for name in set(fo.list_datasets()) - before - {WHOLE_DEMO}:
        fo.delete_dataset(name)
    shutil.rmtree(scene.folder / "facet")


@pytest.fixture
def models(home, monkeypatch, trained):
    """Trained weights under the names that the examples use."""
    from fiftyone_fairness.api.datasets import inference

    trained("yolo_seg", home / "yolov5mu.pt")
    for repository in (weights.OWL_VIT, weights.RESNET):
        trained("from_hub", repository)
    monkeypatch.setattr(inspect.unwrap(inference.apply_clip), "__defaults__", (trained("siglip"),))
    monkeypatch.setitem(inspect.unwrap(inference.apply_detector).__kwdefaults__, "image_size", 160)


@pytest.mark.slow
@pytest.mark.parametrize("page", WITHOUT_MODELS, ids=lambda page: page.name)
def test_the_examples_print_what_is_shown(fo, demo_name, home, page):
    if page.name in manual_data.FOR_PAGES:
        manual_data.FOR_PAGES[page.name](fo, home)
    if page.name == "workflows.md":
        workflows.build(home, "shop")

    assert run_page(page, demo_name)


@pytest.mark.parametrize("page", WITH_MODELS, ids=lambda page: page.name)
def test_the_examples_with_models_print_what_is_shown(demo_name, models, page):
    assert run_page(page, demo_name)


@pytest.mark.parametrize("page", [README], ids=lambda page: page.name)
def test_the_readme_goes_from_facets_files_to_a_summary_and_a_verdict(demo_name, models, home, page):
    scope = run_page(page, demo_name)
    gate = re.search(r"^fiftyone-fairness check .*", README.read_text(), re.MULTILINE)[0]
    status = main(commands_in(gate)[0])

    n_people = len(pd.read_csv(home / "facet/annotations/annotations.csv"))
    for key in ("yolov5m", "clip"):
        audit = fof.load_audit(scope["facet"], key)
        assert (len(audit), audit.left_out) == (n_people, {})
    audit = scope["audit"]
    summary = " ".join(str(audit).split())
    assert f"person detection, {n_people} people" in summary
    assert "at confidence 0.25 or more" in summary
    assert f"mAR {audit.recall().value:.3f}" in summary
    assert "False positives per image" in summary
    assert audit.estimate(metric="fppi").n == len(scope["facet"])
    assert "upper bound" in summary
    # Sixteen pictures can never show that a gap is under five points.
    assert status in (1, 3)
    assert "<failure" in (home / "junit.xml").read_text()
    assert "false positives per image" in (home / "card.html").read_text(encoding="utf-8").lower()


def headings_of(page):
    """As GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, *DOCS], ids=lambda page: page.name)
def test_links_between_pages_resolve(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not heading or heading in headings_of(target), f"{path}#{heading}"


def test_the_readme_lists_every_page():
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in README.read_text()] == []
