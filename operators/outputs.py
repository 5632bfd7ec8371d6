"""What the App shows when an operator has run, or has stopped."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fiftyone.operators import types

from fiftyone_fairness.operators import forms

Reword = Callable[[str], str]

_VIEW_OF_VERDICT = {"pass": types.Success, "inconclusive": types.Warning, "fail": types.Error}


def of_result(title: str, result: Mapping[str, Any], reword: Reword) -> types.Property:
    """The result's `readout` or, if it has none, its `summary`; and then its notes."""
    outputs = types.Object()
    summary = result.get("summary", "")
    if "readout" in result:
        _add_readout(outputs, result["readout"], reword)
    elif "\n" in summary:  # a table, whose columns must stay aligned
        forms.verbatim(outputs, "summary", reword(summary))
    else:
        outputs.view("summary", types.Success(label="Done", description=forms.literal(reword(summary))))
    forms.notes(outputs, [reword(note) for note in result.get("notes", ())])
    return types.Property(outputs, view=types.View(label=title))


def of_error(title: str, message: str, operator_uri: str, params: Mapping[str, Any]) -> types.Property:
    """The message. When it is closed, panels/web/form_return.js opens the form again with what was typed."""
    outputs = types.Object()
    outputs.view("error", types.Error(label="Stopped", description=forms.literal(message)))
    typed = {**params, forms.LAST_ERROR: message}
    outputs.view("_return", types.View(component="FairnessFormReturn", operator=operator_uri, typed=typed))
    return types.Property(outputs, view=types.View(label=title))


def _add_readout(outputs: types.Object, readout: Mapping[str, Any], reword: Reword) -> None:
    title = forms.literal(readout["title"])
    verdict = readout["verdict"]
    if verdict is None:
        outputs.view("summary", types.Success(label="Done", description=title))
    else:
        outputs.view("summary", _VIEW_OF_VERDICT[verdict](label=verdict.upper(), description=title))
    blocks = [block for section in readout["sections"] for block in _blocks(section, reword)]
    forms.markdown(outputs, "readout", blocks)


def _blocks(section: Mapping[str, Any], reword: Reword) -> Sequence[str]:
    blocks = [forms.literal(reword(paragraph)) for paragraph in section["paragraphs"] if paragraph]
    if section["table"]:
        blocks.append(forms.markdown_table(section["table"]))
    if section["heading"] and blocks:
        blocks.insert(0, f"**{forms.literal(section['heading'])}**")
    return blocks
