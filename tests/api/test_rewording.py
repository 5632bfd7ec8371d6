import ast
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fiftyone_fairness as fof
from fiftyone_fairness.api.ui.rewording import Field, reword

FIELDS = {
    "overwrite": Field("Replace", folded=True),
    "label_field": Field("Field"),
    "check": Field("Stop"),
    "box_format": Field("Box format", {"xyxy": "Two corners"}),
    "categories": Field("Class numbers"),
    "baseline": Field("Baseline"),
    "allow_stale": Field("Pass on a stale audit"),
}
PYTHON_SYNTAX = re.compile(r"\b[a-z_]{2,}=(True|False|None|['\"\[{]|[.,]?(\s|$))|\b[a-z_]+\(\)|`")


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        (
            "Choose another label_field, or pass overwrite=True.",
            "Choose another <Field>, or tick <Replace> (under More options).",
        ),
        ("If it is this poor, pass check=False.", "If it is this poor, untick <Stop>."),
        ("They leave. Pass box_format='xyxy' if so.", "They leave. Set <Box format> to <Two corners> if so."),
        ("As in categories={0: 'person', 1: 'dog'}.", "As in <Class numbers> set to <0=person; 1=dog>."),
        ("It needs one. Pass baseline=, or --baseline.", "It needs one. Fill in <Baseline>."),
        ("To pass, add `allow_stale: true`.", "To pass, tick <Pass on a stale audit>."),
        ('Pass unpredicted="missed" or "left_out".', "Set <Those without a prediction> to <missed> or <left_out>."),
        ("findings(metric='mar') has 3 more.", "The panel has 3 more."),
        ("See coverage().", "See the panel."),
        ("It failed. Pass unpack_dir=.", "It failed. Use the Python option <unpack_dir>."),
    ],
)
def test_an_argument_is_called_by_its_field(message, reworded):
    assert reword(message, FIELDS) == reworded.replace("<", "\u201c").replace(">", "\u201d")


@pytest.mark.parametrize(
    "text",
    [
        "0.5 (0.1 to 0.9; n=6, too few to judge)",
        "/runs/check=False/label_field is empty.",
        "overwrite=True.csv, row 2: img(1).jpg is missing.",
        "There is no column 'label_field'. The model's cell is \"check=False\".",
        "hair = curly, such as site=north or age=18,40",
    ],
)
def test_figures_paths_and_the_users_text_stay_as_they_are(text):
    assert reword(text, FIELDS) == text


@given(st.lists(st.sampled_from(["pass ", "check", "=", "False", "`", "()", " ", ".", "label_field"]), max_size=8))
def test_whatever_is_quoted_stays(pieces):
    message = f"There is no column {''.join(pieces)!r}."
    assert reword(message, FIELDS) == message


def written_texts(path):
    """The file's strings but for its docstrings, with 'x' for each value that is filled in."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(part.value if isinstance(part, ast.Constant) else "'x'" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_no_sentence_of_the_package_keeps_its_python_syntax():
    root = Path(fof.__file__).parent
    folders = ("analysis", "api", "checks", "evaluators", "loaders", "models", "store")
    texts = [text for folder in folders for path in (root / folder).rglob("*.py") for text in written_texts(path)]
    sentences = [text for text in texts if " " in text and text.endswith(".") and PYTHON_SYNTAX.search(text)]

    assert len(sentences) > 50
    assert [text for text in map(reword, sentences) if PYTHON_SYNTAX.search(text)] == []


def test_a_function_is_called_by_its_form():
    from fiftyone_fairness.operators import OPERATORS

    labels = {operator.NAME: operator.LABEL for operator in OPERATORS}

    assert (
        reword("It is YOLO. Use import_dataset.") == f"It is YOLO. Use the form \u201c{labels['import_dataset']}\u201d."
    )
