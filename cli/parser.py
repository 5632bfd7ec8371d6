"""The command's flags. Only those that the user gives are passed on, so the defaults are the API's."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

from fiftyone_fairness import __version__
from fiftyone_fairness.cli import commands, gate

Parser = argparse.ArgumentParser


def build_parser() -> Parser:
    parser = Parser(prog="fiftyone-fairness", description="Find out for whom a vision model works worse.")
    parser.add_argument("--version", action="version", version=__version__)
    group = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = _command(group, "demo", commands.demo, "audit simulated models on synthetic people, and open the App")
    demo.add_argument("--no-app", action="store_true", help="print the gaps and stop")
    demo.add_argument("--folder", help="where to write the synthetic files")
    demo.add_argument("--name", help="the dataset's name")
    demo.add_argument("--images", type=int, help="how many images to draw (1200)")
    _app_flags(demo)

    _load_commands(group.add_parser("load", help="load labels, attributes or predictions"))
    _predict_commands(group.add_parser("predict", help="run a detector or CLIP"))
    _evaluate_flags(_command(group, "evaluate", commands.evaluate, "audit predictions in a dataset, or a table"))

    _gate_commands(group)

    app = _command(group, "app", commands.app, "open the App on the disparity panel")
    app.add_argument("--dataset", metavar="NAME")
    _app_flags(app)
    setup = _command(group, "setup", commands.setup, "give FiftyOne the plugin, and a database if it has none")
    setup.add_argument("--mongod", metavar="PATH", help="by default the one on PATH")
    return parser


def _command(group: Any, name: str, run: Callable[..., Any], summary: str) -> Parser:
    parser = group.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    parser.set_defaults(run=run)
    return parser


def _app_flags(parser: Parser) -> None:
    parser.add_argument("--port", type=int, help="the App's port on 127.0.0.1 (5151)")
    parser.add_argument("--no-browser", action="store_true", help="serve the App without opening a browser")


def _load_commands(parser: Parser) -> None:
    group = parser.add_subparsers(required=True, metavar="WHAT")
    facet = _command(group, "facet", partial(commands.load, "load_facet"), "FACET, packed or unpacked")
    facet.add_argument("source", nargs="+", help="the folder of the downloads, or the archives")
    facet.add_argument("--masks", choices=["all", "person", "none"])
    facet.add_argument("--unpack-dir", metavar="FOLDER")

    coco = _command(group, "coco", partial(commands.load, "load_coco"), "photos with COCO labels")
    table = _command(group, "table", commands.load_table, "photos with a table of people or labels")
    pairs = _command(group, "pairs", partial(commands.load, "load_pairs"), "the faces that a list of pairs names")
    pairs.add_argument("images", help="the folder of photos")
    pairs.add_argument("pairs", help="a table of pairs, BFW's table, LFW's pairs.txt or RFW's folder")
    pairs.add_argument("--attributes", nargs="+", metavar="NAME")
    _side_flags(pairs)
    for own in (coco, table):
        own.add_argument("images", help="the folder of photos")
        own.add_argument("labels", nargs=None if own is coco else "?", help="the label file")
        own.add_argument("--missing-images", choices=["skip", "error", "keep"])
        _box_flags(own)
    for own in (facet, coco, table, pairs):
        own.add_argument("--name", help="the dataset's name")
        own.add_argument("--overwrite", action="store_true", help="replace a dataset of that name")
    table.add_argument("--preset", choices=["miap", "fairface", "celeba", "utkface"])
    table.add_argument("--preview", action="store_true", help="show the first rows and the groups, and write nothing")
    table.add_argument("--box-columns", nargs="+", metavar="COLUMN")
    for role in ("image", "label", "id", "subject"):
        table.add_argument(f"--{role}-column", metavar="COLUMN")
    _attribute_flags(table)

    joined = _command(group, "attributes", commands.load_attributes, "join a table onto a dataset")
    joined.add_argument("table")
    joined.add_argument("--on", required=True, metavar="COLUMN", help="the column of file names or person ids")
    _attribute_flags(joined)

    imported = _command(group, "predictions", commands.load_predictions, "COCO results, a YOLO folder or a table")
    imported.add_argument("source")
    imported.add_argument("--label-field", required=True, metavar="FIELD")
    imported.add_argument("--model", help="what to record as the model's name")
    imported.add_argument("--categories", nargs="+", action=_Pairs, metavar="ID=NAME")
    imported.add_argument("--skip-unknown-images", action="store_true")
    imported.add_argument(
        "--no-check", dest="check", action="store_false", help="do not compare the boxes with the people"
    )
    _box_flags(imported)
    _reading_flags(imported)
    for own in (joined, imported):
        _target_flags(own)
        own.add_argument("--gt-field", metavar="FIELD")


def _predict_commands(parser: Parser) -> None:
    group = parser.add_subparsers(required=True, metavar="MODEL")
    detector = _command(
        group, "detector", partial(commands.predict, "apply_detector"), "YOLO, hf:ORG/NAME or a zoo model"
    )
    detector.add_argument("model")
    detector.add_argument("--label-field", required=True, metavar="FIELD")
    detector.add_argument("--image-size", type=int)
    clip = _command(group, "clip", partial(commands.predict, "apply_clip"), "open_clip zero-shot")
    clip.add_argument("model", nargs="?", help="ARCHITECTURE:WEIGHTS, hf-hub:ORG/NAME or local-dir:FOLDER")
    clip.add_argument("--label-field", metavar="FIELD")
    clip.add_argument("--prompt")
    clip.add_argument("--patches-field", metavar="FIELD")
    clip.add_argument("--whole-image", dest="patches_field", action="store_const", const=None)
    clip.add_argument("--fit", choices=["squash", "pad", "crop", "model"])
    for own in (detector, clip):
        _target_flags(own)
        own.add_argument("--classes", nargs="+", metavar="CLASS")
        own.add_argument("--device", help="auto, cpu, mps, cuda or cuda:N")
        own.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler")
        own.add_argument("--batch-size", type=int)
        own.add_argument("--alteration", help="darker, brighter, blur, low_resolution or jpeg, or such as blur:0.01")
        own.add_argument("--half", action="store_true", help="half precision")
        own.add_argument("--full-decode", dest="reduced_decode", action="store_false", help="decode JPEGs at full size")


def _evaluate_flags(parser: Parser) -> None:
    parser.add_argument("--dataset", metavar="NAME")
    parser.add_argument("--by", nargs="+", metavar="ATTRIBUTE", help="also print these attributes' groups")
    _file_flags(parser)
    dataset = parser.add_argument_group("with --dataset", argument_default=argparse.SUPPRESS)
    for flag in ("--pred-field", "--gt-field", "--key", "--subject"):
        dataset.add_argument(flag)
    dataset.add_argument("--use-masks", action="store_true")
    dataset.add_argument("--matching", choices=["coco", "voc"])
    for flag in ("--min-confidence", "--iou", "--min-score"):
        dataset.add_argument(flag, type=float)
    dataset.add_argument("--sigmas", nargs="+", type=float, metavar="NUMBER")
    for flag in ("--classes", "--person-labels", "--lower-is-better", "--shares"):
        dataset.add_argument(flag, nargs="+", metavar="NAME")


def _gate_commands(group: Any) -> None:
    check = _command(
        group, "check", gate.check, "run a policy; exit 0 on pass, 1 on fail, 2 on bad input and 3 on inconclusive"
    )
    check.add_argument("policy", help="a YAML file")
    check.add_argument("--junit", metavar="FILE", help="write JUnit XML")
    check.add_argument("--markdown", metavar="FILE", help="write a summary for a pull request")
    check.add_argument("--report", metavar="FILE", help="write the whole report")
    report = _command(group, "report", gate.report, "write a model card")
    report.add_argument("path", help="a file that ends in .html, .md, .json or .csv")
    report.add_argument("--policy", metavar="FILE")
    report.add_argument("--title")
    report.add_argument("--intended-use", metavar="TEXT")
    report.add_argument("--faces", action="store_true", help="include photos of missed people")
    report.add_argument("--paths", action="store_true", help="keep file paths")
    for own in (check, report):
        own.add_argument("--dataset", metavar="NAME")
        own.add_argument("--audit", nargs=None if own is check else "+", metavar="KEY", help="of that dataset")
        own.add_argument("--baseline", metavar="KEY_OR_FILE", help="an audit of the dataset, or a file like the table")
        own.add_argument("--model", help="MODULE:NAME or FILE.py:NAME; for robustness, the detector or CLIP model")
        own.add_argument("--data", metavar="FILE", help="the model's inputs, by default the table")
        _file_flags(own)


def _file_flags(parser: Parser) -> None:
    """The arguments of `evaluate_table` and `evaluate_pairs`."""
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--table", metavar="FILE", help="a table of results; starts no database")
    source.add_argument("--pairs", metavar="FILE", help="pairs of faces; starts no database")
    parser.add_argument("--task")
    parser.add_argument("--positive", metavar="CLASS")
    parser.add_argument("--threshold", type=_threshold, metavar="NUMBER", help="for detection, also f1_optimal")
    parser.add_argument("--tolerance", type=float)
    _attribute_flags(parser)
    table = parser.add_argument_group("with --table", argument_default=argparse.SUPPRESS)
    for flag in ("--score", "--truth", "--prediction", "--concept", "--cluster", "--id"):
        table.add_argument(flag, metavar="COLUMN")
    table.add_argument("--labels", nargs="+", metavar="COLUMN", help="a score column for each class")
    table.add_argument("--header", nargs="+", metavar="COLUMN", help="the columns of a file with no header row")
    pairs = parser.add_argument_group("with --pairs", argument_default=argparse.SUPPRESS)
    pairs.add_argument("--target-fmr", nargs="+", type=float, metavar="RATE")
    pairs.add_argument("--baseline-group", nargs="+", action=_Pairs, metavar="ATTRIBUTE=VALUE")
    pairs.add_argument("--rule", choices=["at_most", "nearest"])
    for flag in ("--similarity", "--distance", "--genuine"):
        pairs.add_argument(flag, metavar="COLUMN")
    for flag in ("--embeddings", "--face-table"):
        pairs.add_argument(flag, metavar="FILE")
    _side_flags(pairs)


def _side_flags(parser: Any) -> None:
    for flag in ("--image-columns", "--identity-columns"):
        parser.add_argument(flag, nargs=2, metavar="COLUMN")


def _threshold(text: str) -> float | str:
    try:
        return text if text == "f1_optimal" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number") from None


def _target_flags(parser: Parser) -> None:
    parser.add_argument("--dataset", required=True, metavar="NAME")
    parser.add_argument("--overwrite", action="store_true", help="replace what the field holds")


def _box_flags(parser: Parser) -> None:
    parser.add_argument("--box-format", choices=["xywh", "xyxy", "cxcywh"])
    parser.add_argument("--box-units", choices=["pixels", "relative"])


def _attribute_flags(parser: Parser) -> None:
    parser.add_argument("--attributes", nargs="+", metavar="NAME")
    parser.add_argument("--one-hot", nargs="+", metavar="PREFIX")
    parser.add_argument("--votes", nargs="+", metavar="PREFIX")
    parser.add_argument("--lists", nargs="+", action=_Pairs, metavar="COLUMN=SEPARATOR")
    parser.add_argument("--unknown", nargs="+", metavar="WORD", help="your words for unknown")
    parser.add_argument("--bins", nargs="+", action=_Bins, metavar="NAME=EDGE,EDGE")
    _reading_flags(parser)


def _reading_flags(parser: Parser) -> None:
    for flag in ("--sheet", "--encoding", "--separator"):
        parser.add_argument(flag)
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK")


class _Pairs(argparse.Action):
    def read(self, text: str) -> Any:
        return text

    def __call__(
        self, parser: Parser, namespace: argparse.Namespace, values: Any, option_string: str | None = None
    ) -> None:
        try:
            pairs = {name: self.read(text) for name, text in (value.split("=", 1) for value in values)}
        except ValueError:
            parser.error(f"{option_string} takes {self.metavar}")
        setattr(namespace, self.dest, {**getattr(namespace, self.dest, {}), **pairs})


class _Bins(_Pairs):
    def read(self, text: str) -> Any:
        return [float(edge) for edge in text.split(",")]
