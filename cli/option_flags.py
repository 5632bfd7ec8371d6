"""The flags of the tasks' options, drawn from their declarations. Importing this file imports every task."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fiftyone_fairness.api.ui import declarations
from fiftyone_fairness.api.ui.declarations import DATASET, PAIRS, TABLE, Option, kinds
from fiftyone_fairness.cli import flags
from fiftyone_fairness.cli.flags import Flags, Parser

# In `check` and `report`, --baseline is the audit to compare with.
_RENAMED = {"baseline": "baseline_group"}
_SOURCE_FLAGS = {DATASET: "--dataset or --ground-truth", TABLE: "--table", PAIRS: "--pairs"}
# What argparse needs for each kind of option that takes a value, but for a choice.
_SHAPES: dict[str, dict[str, Any]] = {
    kinds.SHARE: {"type": float, "metavar": "NUMBER"},
    kinds.AMOUNT: {"type": float, "metavar": "NUMBER"},
    kinds.NUMBER: {"type": float, "metavar": "NUMBER"},
    kinds.COUNT: {"type": int, "metavar": "COUNT"},
    kinds.NUMBERS: {"type": float, "nargs": "+", "metavar": "NUMBER"},
    kinds.VALUE: {"metavar": "VALUE"},
    kinds.NAME: {"metavar": "NAME"},
    kinds.NAMES: {"nargs": "+", "metavar": "NAME"},
    kinds.BINS: {"nargs": "+", "action": flags.Bins, "metavar": "NAME=EDGE,EDGE"},
    kinds.GROUP: {"nargs": "+", "action": flags.Pairs, "metavar": "ATTRIBUTE=VALUE"},
}


def add(parser: Parser, *, existing: Mapping[str, argparse.Action], with_tables: bool = True) -> None:
    """Add --task, and a flag for each option. One of the `existing` flags, by name, only gains the option's help."""
    sources = [DATASET, TABLE, PAIRS] if with_tables else [DATASET]
    group = parser.add_argument_group("the task and its options", argument_default=argparse.SUPPRESS)
    group.add_argument("--task", help=_task_help(with_tables))
    by_source = {source: declarations.by_name(source) for source in sources}
    names = dict.fromkeys(name for options in by_source.values() for name in options)
    for name in names:
        taken_with = [source for source in sources if name in by_source[source]]
        by_task = {task: option for source in taken_with for task, option in by_source[source][name].items()}
        hint = _help(by_task)
        if taken_with != sources:
            hint = f"[with {' or '.join(_SOURCE_FLAGS[source] for source in taken_with)}] {hint}"
        if name in existing:
            existing[name].help = f"{existing[name].help}. {hint}"
        else:
            _add_flag(group, list(by_task.values()), hint)


def _task_help(with_tables: bool) -> str:
    hint = f"By default, the usual one for the input. For labels: {', '.join(declarations.task_names(DATASET))}"
    if with_tables:
        hint += f", or with --dataset a workflow's name. For a table: {', '.join(declarations.task_names(TABLE))}"
    return hint


def _add_flag(group: Flags, namesakes: Sequence[Option], hint: str) -> None:
    """One flag serves every task that has an option of this name. The chosen task then checks the value."""
    option = namesakes[0]
    flag = "--" + _RENAMED.get(option.name, option.name).replace("_", "-")
    choices = list(dict.fromkeys(choice for namesake in namesakes for choice in namesake.choices))
    if option.kind == kinds.FLAG:
        can_be_turned_off = any(namesake.default for namesake in namesakes)
        group.add_argument(
            flag, action=argparse.BooleanOptionalAction if can_be_turned_off else "store_true", help=hint
        )
    elif option.kind == kinds.CHOICE:
        words = _words(choices)
        metavar = "{" + ",".join(words) + "}"
        group.add_argument(flag, type=_word_or(str, words), choices=choices, metavar=metavar, help=hint)
    else:
        shape = dict(_SHAPES[option.kind])
        if choices:
            words = _words(choices)
            shape["type"] = _word_or(shape.get("type", str), words)
            shape["metavar"] = "|".join([shape["metavar"], *words])
        group.add_argument(flag, help=hint, **shape)


def _words(choices: Sequence[Any]) -> dict[str, Any]:
    """Each choice, by the word that is typed for it."""
    return {"none" if choice is None else str(choice): choice for choice in choices}


def _word_or(convert: Callable[[str], Any], words: Mapping[str, Any]) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        for word, choice in words.items():
            if text.casefold() == word.casefold():
                return choice
        try:
            return convert(text)
        except ValueError:
            wanted = "a whole number" if convert is int else "a number"
            raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}, or {' or '.join(words)}") from None

    return read


def _help(by_task: Mapping[str, Option]) -> str:
    """The option's help, which names the tasks unless they all take it."""
    tasks_by_text: dict[str, list[str]] = {}
    for task, option in by_task.items():
        tasks_by_text.setdefault(_with_default(option), []).append(task)
    if declarations.is_common(next(iter(by_task.values()))):
        sentences = list(tasks_by_text)
    else:
        sentences = [f"For {', '.join(tasks)}: {text}" for text, tasks in tasks_by_text.items()]
    return ". ".join(sentences).replace("%", "%%")  # argparse formats help with %


def _with_default(option: Option) -> str:
    if option.kind != kinds.FLAG and isinstance(option.default, str | int | float):
        return f"{option.help} (default: {option.default})"
    return option.help
