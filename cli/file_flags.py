"""The flags of `evaluate_files`."""

import argparse

from fiftyone_fairness.cli import flags
from fiftyone_fairness.cli.flags import Flags, Parser


def sources(parser: Parser, exclusive: Flags) -> None:
    """The two files. `exclusive` is the group of the flags that each name what to audit."""
    ground_truth(exclusive)
    parser.add_argument(
        "--predictions",
        metavar="FILE",
        help="COCO results, a YOLO folder or a table, for --ground-truth",
    )


def ground_truth(parser: Flags) -> None:
    parser.add_argument("--ground-truth", metavar="FILE", help="COCO labels, FACET or a table; starts no database")


def reading(parser: Parser) -> None:
    group = parser.add_argument_group("with --ground-truth", argument_default=argparse.SUPPRESS)
    add = group.add_argument
    add("--images", metavar="FOLDER", help="the photos, where the labels do not give their sizes")
    add("--attribute-table", metavar="FILE", help="further attributes, with a row for each person or image")
    add("--on", metavar="COLUMN", help="that table's column of person ids or file names")
    add("--categories", nargs="+", action=flags.Pairs, metavar="ID=NAME", help="the predictions' class names by number")
    flags.boxes(group)
    add("--skip-unknown-images", action="store_true", help="leave out predictions for images that the labels lack")
    add("--no-check", dest="check", action="store_false", help="do not compare the boxes with the people")
    add("--preset", choices=["miap", "fairface", "celeba", "utkface"], help="the layout of a public table of labels")
    add("--image-column", metavar="COLUMN", help="the labels' file names")
    add("--box-columns", nargs="+", metavar="COLUMN", help="the labels' four columns, or one that holds four numbers")
    add("--label-column", metavar="COLUMN", help="the true class")
    add("--id-column", metavar="COLUMN", help="each person's id")
    add("--subject-column", metavar="COLUMN", help="who is shown; photos of one subject count as one cluster")
    add("--label-box-format", choices=["xywh", "xyxy", "cxcywh"], help="as --box-format, for the labels")
    add("--label-box-units", choices=["pixels", "relative"], help="as --box-units, for the labels")


def save(parser: Flags) -> None:
    parser.add_argument("--save", metavar="FILE", help="write the audit to a file, for --audit or --baseline")
