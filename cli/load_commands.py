"""The `load` commands and their flags."""

from functools import partial
from typing import Any

from fiftyone_fairness.cli import commands, flags
from fiftyone_fairness.cli.flags import Parser

_PHOTOS = "the folder of photos"


def add(group: Any) -> None:
    load = group.add_parser("load", help="load labels, attributes or predictions")
    loaders = load.add_subparsers(required=True, metavar="WHAT")
    for add_loader in (
        _load_dataset,
        _load_facet,
        _load_coco,
        _load_table,
        _load_pairs,
        _load_attributes,
        _load_predictions,
    ):
        add_loader(loaders)


def _load_dataset(group: Any) -> None:
    summary = "YOLO, Pascal VOC, CVAT, BDD100K, Label Studio, MOTChallenge and other labels"
    parser = flags.command(group, "dataset", partial(commands.load, "import_dataset"), summary)
    add = parser.add_argument
    add("path", help="the label file, such as data.yaml, or the dataset's folder")
    add("--format", help="yolo, voc, cvat, bdd, label_studio, mot, or one of FiftyOne's dataset types")
    add("--images", metavar="FOLDER", help="the folder of photos or videos, if they are not with the labels")
    add("--split", help="load only this part, such as val")
    flags.new_dataset(parser)


def _load_facet(group: Any) -> None:
    parser = flags.command(group, "facet", partial(commands.load, "load_facet"), "FACET, packed or unpacked")
    parser.add_argument("source", nargs="+", help="the folder of the downloads, or the archives")
    parser.add_argument("--masks", choices=["all", "person", "none"], help="which masks to load")
    parser.add_argument("--unpack-dir", metavar="FOLDER", help="where to unpack archives, by default beside them")
    flags.new_dataset(parser)


def _load_coco(group: Any) -> None:
    parser = flags.command(group, "coco", partial(commands.load, "load_coco"), "photos with COCO labels")
    parser.add_argument("images", help=_PHOTOS)
    parser.add_argument("labels", help="the COCO JSON file")
    _labelled_photo_flags(parser)


def _load_table(group: Any) -> None:
    parser = flags.command(group, "table", commands.load_table, "photos with a table of people or labels")
    add = parser.add_argument
    add("images", help=_PHOTOS)
    add("labels", nargs="?", help="a CSV, TSV, xlsx, Parquet or JSON Lines file")
    _labelled_photo_flags(parser)
    add("--preset", choices=["miap", "fairface", "celeba", "utkface", "fhibe"], help="the layout of a public dataset")
    add("--preview", action="store_true", help="show the first rows and the groups, and write nothing")
    add("--box-columns", nargs="+", metavar="COLUMN", help="four columns, or one that holds four numbers")
    add("--image-column", metavar="COLUMN", help="the file names")
    add("--label-column", metavar="COLUMN", help="the true class")
    add("--id-column", metavar="COLUMN", help="each person's id")
    add("--subject-column", metavar="COLUMN", help="who is shown; photos of one subject count as one cluster")
    flags.attributes_to_load(parser)


def _labelled_photo_flags(parser: Parser) -> None:
    parser.add_argument(
        "--missing-images",
        choices=["skip", "error", "keep"],
        help="leave out images that are missing or damaged, stop at one, or load their labels all the same",
    )
    flags.boxes(parser)
    flags.new_dataset(parser)


def _load_pairs(group: Any) -> None:
    parser = flags.command(group, "pairs", partial(commands.load, "load_pairs"), "the faces that a list of pairs names")
    add = parser.add_argument
    add("images", help=_PHOTOS)
    add("pairs", help="a table of pairs, BFW's table, LFW's pairs.txt or RFW's folder")
    add("--attributes", nargs="+", metavar="NAME", help="those to keep, by default those with a column for each side")
    flags.sides(parser)
    flags.new_dataset(parser)


def _load_attributes(group: Any) -> None:
    parser = flags.command(group, "attributes", commands.load_attributes, "join a table onto a dataset")
    parser.add_argument("table", help="a CSV, TSV, xlsx, Parquet or JSON Lines file")
    parser.add_argument("--on", required=True, metavar="COLUMN", help="the column of file names or person ids")
    parser.add_argument("--gt-field", metavar="FIELD", help="the field of the people (ground_truth)")
    flags.target(parser)
    flags.slices(parser)
    flags.attributes_to_load(parser)


def _load_predictions(group: Any) -> None:
    parser = flags.command(group, "predictions", commands.load_predictions, "COCO results, a YOLO folder or a table")
    add = parser.add_argument
    add("source", help="a COCO results file, a folder of YOLO text files, a table, or MOTChallenge results")
    add("--label-field", required=True, metavar="FIELD", help="the field for the predictions")
    add("--gt-field", metavar="FIELD", help="the field of the people (ground_truth)")
    add("--model", help="what to record as the model's name")
    add("--categories", nargs="+", action=flags.Pairs, metavar="ID=NAME", help="the source's class names by number")
    add("--skip-unknown-images", action="store_true", help="leave out entries for images that the dataset lacks")
    add("--no-check", dest="check", action="store_false", help="do not compare the boxes with the people")
    flags.every(parser, "for videos, that the model ran on every Nth frame only")
    flags.target(parser)
    flags.slices(parser)
    flags.boxes(parser)
    flags.reading(parser)
