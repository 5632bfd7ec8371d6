"""The pieces that forms are made of, and the reading of what they send back."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeAlias

import fiftyone.operators as foo
from fiftyone.operators import types
from fiftyone.operators.constants import ViewTarget

from fiftyone_fairness.api.ui import previews
from fiftyone_fairness.api.ui.previews import Preview
from fiftyone_fairness.errors import FairnessError, counted, shorten

Context: TypeAlias = foo.ExecutionContext

# Fields that steer a form. Like all whose names start with "_", they are no function's arguments.
MORE, REPLACE, LAST_ERROR = "_more", "_replace", "_last_error"

_MOST_NOTES = 8
_WIDEST_CELL = 24
# The App's own style for Markdown has orange code, no space between paragraphs, and tables that break words.
_MARKDOWN_STYLE = {
    "& code, & code *": {"color": "inherit !important"},
    "& p": {"marginBottom": "8px", "fontWeight": 400, "overflowWrap": "anywhere"},
    "& strong": {"fontWeight": 700},
    "& .MuiTableContainer-root": {"marginBottom": "12px"},
    "& :is(td, th)": {"padding": "4px 10px", "whiteSpace": "nowrap"},
}
_BLANKS: tuple[object, ...] = (None, "", [], {})
# The API takes these as dicts, and a form as one line of text.
_TYPED_AS_PAIRS = ("bins", "lists", "categories")
# A semicolon ends a pair, unless it is the value's first character, as in the list separator "hair=;".
_PAIR = re.compile(r"\s*([^=\n]+)=(.[^;\n]*);?")
_BOX_FORMATS = {"xywh": "Left, top, width, height", "xyxy": "Two corners", "cxcywh": "Centre, width, height"}


def in_app(ctx: Context) -> bool:
    """Whether the request came from the App, which names the operator in it, rather than from Python."""
    return "operator_uri" in ctx.request_params


def values(ctx: Context, names: Collection[str]) -> dict[str, Any]:
    """The named parameters that are filled in. Paths and text such as "age=18,40" become what the API takes."""
    filled = {}
    for name, value in ctx.params.items():
        if isinstance(value, dict) and "absolute_path" in value:  # from a file chooser
            value = value["absolute_path"]
        if name not in names or value in _BLANKS:
            continue
        if name in _TYPED_AS_PAIRS and isinstance(value, str):
            value = bins(value) if name == "bins" else pairs(value)
        filled[name] = value
    return filled


def pairs(text: str) -> dict[str, str]:
    """Read a field's text, such as "0=person; 1=bicycle"."""
    entries = {key.strip(): value.strip() for key, value in _PAIR.findall(text)}
    if not entries:
        raise _unreadable(text)
    return entries


def bins(text: str) -> dict[str, list[float]]:
    """Read a field's text, such as "age=18,40; height=160"."""
    entries = pairs(text)
    try:
        return {key: [float(edge) for edge in edges.split(",")] for key, edges in entries.items()}
    except ValueError as error:
        raise _unreadable(text) from error


def _unreadable(text: str) -> FairnessError:
    return FairnessError(f"Cannot read {text!r}. Follow the example under that field.")


def literal(text: str) -> str:
    """Text that Markdown shows as it is, with no links or images."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def verbatim(inputs: types.Object, name: str, text: str) -> None:
    """Show text as a block of code. Its fence is longer than any run of backticks in the text, so none can end it."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    markdown(inputs, name, [f"{fence}\n{text}\n{fence}"])


def markdown(inputs: types.Object, name: str, blocks: Iterable[str]) -> None:
    """Show paragraphs and tables, in which any text of the user's has been through `literal`."""
    view = types.MarkdownView(read_only=True, componentsProps={"container": {"sx": _MARKDOWN_STYLE}})
    inputs.str(name, default="\n\n".join(blocks), view=view)


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row names its columns."""
    lines = [[literal(" ".join(cell.split())) for cell in row] for row in rows]
    lines.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def notes(inputs: types.Object, texts: Sequence[str]) -> None:
    shown = list(texts[:_MOST_NOTES])
    if len(texts) > _MOST_NOTES:
        shown.append(f"And {len(texts) - _MOST_NOTES} more notes.")
    for position, text in enumerate(shown):
        inputs.view(f"_note{position}", types.Warning(label="Note", description=literal(text)), error_message=text)


def last_error(ctx: Context, inputs: types.Object) -> None:
    """In a form that is open again after its run stopped, say why it did."""
    message = ctx.params.get(LAST_ERROR)
    if message:
        inputs.view("_stopped", types.Error(label="The last run stopped", description=literal(message)))


def block(inputs: types.Object, message: str) -> None:
    """Say why the form cannot be sent, and keep it from being sent."""
    view = types.Warning(label="Not ready", description=literal(message))
    inputs.view("_blocked", view, invalid=True, error_message=message)


def confirm_replacing(ctx: Context, inputs: types.Object, warning: str, label: str) -> None:
    """Say what the form would replace, and keep it from being sent without a tick. A Python caller is not asked."""
    if not in_app(ctx):
        return
    view = types.Warning(label="Already there", description=literal(warning))
    inputs.view("_replaces", view, invalid=not replacing_is_confirmed(ctx), error_message=warning)
    flag(inputs, REPLACE, label)


def replacing_is_confirmed(ctx: Context) -> bool:
    return bool(ctx.params.get(REPLACE))


def overwrite_option(ctx: Context, inputs: types.Object, label: str) -> None:
    """A tick under "More options", for a function that replaces nothing without `overwrite`."""
    flag(inputs, "overwrite", label)
    if ctx.params.get("overwrite"):
        inputs.view("_replaces", types.Warning(label="What is replaced cannot be brought back."))


def without_hidden_overwrite(ctx: Context, options: dict[str, Any]) -> dict[str, Any]:
    """The App still sends the tick of `overwrite_option` once it is folded away. That must not count."""
    if in_app(ctx) and not shows_more(ctx):
        return {**options, "overwrite": False}
    return options


def target(ctx: Context, inputs: types.Object, action: str) -> None:
    """The dataset or the current view. The dataset is the default: the view is often just the panel's last click."""
    # In a view of patches, FiftyOne offers all patches in the place of the dataset. Its "dataset view" is the images.
    shows_patches = ctx.view.has_field("sample_id") and not ctx.dataset.has_field("sample_id")
    default = ViewTarget.DATASET_VIEW if shows_patches else ViewTarget.DATASET
    inputs.view_target(ctx, action_description=action, allow_dataset_view=shows_patches, default_target=default)


def path(
    ctx: Context, inputs: types.Object, name: str, label: str, hint: str, *, folder: bool, required: bool = True
) -> Any:
    """A file chooser; Python callers give plain text. Returns the path so far."""
    given = ctx.params.get(name)
    if given is None or isinstance(given, dict):
        view = types.FileExplorerView(choose_dir=folder, button_label="Choose...")
        inputs.file(name, label=label, description=hint, required=required, view=view)
    return values(ctx, [name]).get(name)


def choice(
    ctx: Context,
    inputs: types.Object,
    name: str,
    label: str,
    options: list[str] | tuple[str, ...] | dict[str, str],
    *,
    default: str | None = None,
    required: bool = False,
    description: str | None = None,
) -> Any:
    """A dropdown of values, or of a dict's values with their labels. Returns the choice so far."""
    labels = options if isinstance(options, dict) else {option: option for option in options}
    view = types.DropdownView()
    for value, text in labels.items():
        view.add_choice(value, label=text)

    given = ctx.params.get(name)
    allowed = list(labels)
    if not in_app(ctx):
        # The public function judges a Python caller's value: it knows more than the form, and explains itself better.
        if given is not None and given not in labels:
            allowed.append(given)
        # Only the App fills in a default. For a Python caller, the public function has its own.
        if default is not None:
            required = False
    if given == "" and not required:  # a dropdown that was cleared
        allowed.append("")
    inputs.enum(name, allowed, label=label, description=description, view=view, default=default, required=required)
    return given if given in labels else default


def usual(options: Sequence[str], preferred: str) -> str | None:
    """The option to start on: the preferred one if it is there, else the first."""
    spellings = (preferred, f"frames.{preferred}", *options)
    return next((option for option in spellings if option in options), None)


def several(
    inputs: types.Object, name: str, label: str, options: Iterable[str], hint: str, *, free: bool = False
) -> None:
    """A list of any number of the options. With `free`, other text can be typed too."""
    view = types.AutocompleteView(allow_user_input=free, allow_duplicates=False, multiple=True)
    for option in options:
        view.add_choice(option, label=option)
    inputs.list(name, types.String(), label=label, description=hint, view=view)


def text(ctx: Context, inputs: types.Object, name: str, label: str, hint: str) -> None:
    """A line of text, for an argument that Python callers give as a dict."""
    if isinstance(ctx.params.get(name), str | None):
        inputs.str(name, label=label, description=hint)


def flag(inputs: types.Object, name: str, label: str, default: bool = False) -> None:
    inputs.bool(name, label=label, default=default, view=types.CheckboxView())


def more_options(ctx: Context, inputs: types.Object) -> bool:
    """The switch for the options that few people need. Returns whether it is on."""
    inputs.bool(MORE, label="More options", default=False, view=types.SwitchView())
    return shows_more(ctx)


def shows_more(ctx: Context) -> bool:
    return bool(ctx.params.get(MORE))


def box_options(ctx: Context, inputs: types.Object) -> None:
    hint = "Only where the file does not make it clear"
    choice(ctx, inputs, "box_format", "Box format", _BOX_FORMATS, description=hint)
    choice(ctx, inputs, "box_units", "Box units", {"pixels": "Pixels", "relative": "Fractions of the image"})


def attribute_options(ctx: Context, inputs: types.Object, columns: Sequence[str]) -> None:
    several(inputs, "attributes", "Attributes", columns, "The columns to keep. By default all")
    prefixes = sorted({column.rpartition("_")[0] for column in columns} - {""})
    for name, label in (("one_hot", "One-hot attributes"), ("votes", "Vote counts")):
        # A Python caller may give a dict, which FiftyOne would refuse for a list's field.
        if not isinstance(ctx.params.get(name), dict):
            several(inputs, name, label, prefixes, "The prefix of columns such as hair_black, hair_red", free=True)
    several(inputs, "unknown", "Words for unknown", [], "Such as: prefer not to say", free=True)
    text(ctx, inputs, "lists", "Columns of lists", "Each with its separator, such as: hair=|")
    text(ctx, inputs, "bins", "Bins", "Edges for numbers, such as: age=18,40,65; height=160,180")
    reading_options(ctx, inputs)


def reading_options(ctx: Context, inputs: types.Object) -> None:
    inputs.str("sheet", label="Sheet", description="Of a workbook with several")
    inputs.str("encoding", label="Encoding", description="Of a text table whose letters look wrong, such as cp1252")
    choice(ctx, inputs, "decimal", "Decimal mark", {".": "Point", ",": "Comma"})


def columns(ctx: Context, table: str) -> list[str]:
    """A table's columns, read as `reading_options` say."""
    return previews.columns(table, ctx.params.get("sheet") or None, ctx.params.get("encoding") or None)


def preview(ctx: Context, inputs: types.Object, read: Callable[[], Preview]) -> list[str]:
    """Show a file's first rows and groups, or why it cannot be read. Returns its columns."""
    if not in_app(ctx):
        return []
    try:
        contents = read()
    except FairnessError as error:
        block(inputs, str(error))
        return []
    # The App keeps the first default of a field, so each text gets a field of its own.
    head = [contents.columns, *([shorten(cell, _WIDEST_CELL) for cell in row] for row in contents.rows)]
    groups = [literal(" ".join(line.split())) for line in contents.group_lines]
    blocks = [f"**{counted(contents.n_rows, 'row')}**", markdown_table(head), *groups]
    markdown(inputs, f"_preview{abs(hash(str(contents)))}", blocks)
    notes(inputs, contents.notes)
    return contents.columns
