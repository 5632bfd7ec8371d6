"""The commands and their flags. Only the flags that the user gives are passed on, so the defaults are the API's."""

import argparse
from typing import Any

from fiftyone_fairness import __version__
from fiftyone_fairness.cli import (
    commands,
    compare_command,
    discovery_commands,
    file_flags,
    fix_commands,
    flags,
    gate,
    load_commands,
    plan_commands,
    predict_commands,
)
from fiftyone_fairness.cli.flags import Parser

_WITH_TASK_OPTIONS = ("evaluate", "check", "report", "compare")


def build_parser(first_word: str | None = None) -> Parser:
    """The whole parser, or enough of it for a command line that starts with `first_word`.

    The tasks' options take a second to import, for which `--help` and the other commands should not wait.
    """
    parser = Parser(prog="fiftyone-fairness", description="Find out for whom a vision model works worse.")
    parser.add_argument("--version", action="version", version=__version__)
    group = parser.add_subparsers(required=True, metavar="COMMAND")

    _demo(group)
    load_commands.add(group)
    predict_commands.add(group)
    discovery_commands.add(group)
    plan_commands.add(group)
    fix_commands.add(group)
    evaluate, check, report = _evaluate(group), _check(group), _report(group)
    compare = compare_command.add(group)
    _app(group)
    _setup(group)

    if first_word is None or first_word in _WITH_TASK_OPTIONS:
        for command in (evaluate, check, report):
            _audit_flags(command)
        compare_command.add_evaluation_flags(compare)
    return parser


def _demo(group: Any) -> None:
    parser = flags.command(group, "demo", commands.demo, "audit simulated models on synthetic people, and open the App")
    parser.add_argument("--no-app", action="store_true", help="print the gaps and stop")
    parser.add_argument("--folder", help="where to write the synthetic files")
    parser.add_argument("--name", help="the dataset's name")
    parser.add_argument("--images", type=int, help="how many images to draw (1200)")
    flags.app(parser)


def _app(group: Any) -> None:
    parser = flags.command(group, "app", commands.app, "open the App on the disparity panel")
    parser.add_argument("--dataset", metavar="NAME", help="the dataset to open")
    flags.app(parser)


def _setup(group: Any) -> None:
    parser = flags.command(group, "setup", commands.setup, "give FiftyOne the plugin, and a database if it has none")
    parser.add_argument("--mongod", metavar="PATH", help="MongoDB's server, by default the one on PATH")


def _evaluate(group: Any) -> Parser:
    parser = flags.command(
        group, "evaluate", commands.evaluate, "audit predictions in a dataset, files, a table or pairs of faces"
    )
    parser.add_argument("--dataset", metavar="NAME", help="the dataset to audit; with --pairs, that of the faces")
    parser.add_argument("--by", nargs="+", metavar="ATTRIBUTE", help="also print these attributes' groups")
    file_flags.save(parser)
    dataset = parser.add_argument_group("with --dataset", argument_default=argparse.SUPPRESS)
    dataset.add_argument("--pred-field", metavar="FIELD", help="the predictions")
    dataset.add_argument("--gt-field", metavar="FIELD", help="the true labels (ground_truth)")
    flags.slices(dataset)
    dataset.add_argument("--key", help="the name to store the audit under, by default the predictions' field")
    return parser


def _check(group: Any) -> Parser:
    summary = "run a policy; exit 0 on pass, 1 on fail, 2 on bad input and 3 on inconclusive"
    parser = flags.command(group, "check", gate.check, summary)
    parser.add_argument("policy", help="a YAML file")
    parser.add_argument("--junit", metavar="FILE", help="write JUnit XML")
    parser.add_argument("--markdown", metavar="FILE", help="write a summary for a pull request")
    parser.add_argument("--report", metavar="FILE", help="write the whole report")
    parser.add_argument("--audit", metavar="KEY_OR_FILE", help="a saved audit, or the dataset's if it has several")
    file_flags.save(parser)
    _gate_flags(parser)
    return parser


def _report(group: Any) -> Parser:
    parser = flags.command(group, "report", gate.report, "write a model card")
    parser.add_argument("path", help="a file that ends in .html, .md, .json or .csv")
    parser.add_argument("--policy", metavar="FILE", help="a YAML file of checks to run and include")
    parser.add_argument("--title", help="the report's title")
    parser.add_argument("--intended-use", metavar="TEXT", help="the text of that section")
    parser.add_argument("--faces", action="store_true", help="include photos of missed people")
    parser.add_argument("--paths", action="store_true", help="keep file paths")
    parser.add_argument("--audit", nargs="+", metavar="KEY_OR_FILE", help="an audit, or several to set side by side")
    _gate_flags(parser)
    return parser


def _gate_flags(parser: Parser) -> None:
    parser.add_argument("--dataset", metavar="NAME", help="the dataset that holds the audit")
    parser.add_argument("--baseline", metavar="KEY_OR_FILE", help="an audit, or a file like the predictions or table")
    parser.add_argument("--model", help="MODULE:NAME or FILE.py:NAME; for robustness, the detector or CLIP model")
    parser.add_argument("--data", metavar="FILE", help="the model's inputs, by default the table")


def _audit_flags(parser: Parser) -> None:
    """The arguments of `evaluate_files`, `evaluate_table` and `evaluate_pairs`, and the tasks' options."""
    from fiftyone_fairness.cli import option_flags

    source = parser.add_mutually_exclusive_group()
    source.add_argument("--table", metavar="FILE", help="a table of results; starts no database")
    source.add_argument("--pairs", metavar="FILE", help="pairs of faces; starts no database")
    file_flags.sources(parser, source)
    parser.add_argument("--attributes", nargs="+", metavar="NAME", help="the attributes to group by")
    file_flags.reading(parser)

    add = parser.add_argument_group("with --table", argument_default=argparse.SUPPRESS).add_argument
    add("--score", metavar="COLUMN", help="results from 0 to 1; with --truth, the positive class's score")
    truth = add("--truth", metavar="COLUMN", help="the true classes or numbers")
    add("--prediction", metavar="COLUMN", help="the predicted classes or numbers")
    add("--labels", nargs="+", metavar="COLUMN", help="a score column for each class")
    add("--concept", metavar="COLUMN", help="the classes to slice by, by default the true class")
    add("--cluster", metavar="COLUMN", help="what rows share when they are not independent, such as their subject")
    add("--id", metavar="COLUMN", help="unique ids, on which two tables are compared")

    pairs = parser.add_argument_group("with --pairs", argument_default=argparse.SUPPRESS)
    add = pairs.add_argument
    add("--similarity", metavar="COLUMN", help="each pair's score, where higher means more alike")
    add("--distance", metavar="COLUMN", help="each pair's score, where lower means more alike")
    add("--genuine", metavar="COLUMN", help="whether a pair is of one person")
    add("--embeddings", metavar="FILE", help="an .npz file of each image's vector, or a field of the dataset")
    add("--face-table", metavar="FILE", help="a table with a row for each image, and its attributes or identity")
    flags.sides(pairs)

    reading = parser.add_argument_group("reading a file", argument_default=argparse.SUPPRESS)
    reading.add_argument("--header", nargs="+", metavar="COLUMN", help="the columns of a file with no header row")
    flags.spread_attributes(reading)
    flags.reading(reading)

    option_flags.add(parser, existing={truth.dest: truth})
