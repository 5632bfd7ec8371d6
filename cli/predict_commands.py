"""The `predict` commands and their flags."""

from functools import partial
from typing import Any

from fiftyone_fairness.cli import commands, flags
from fiftyone_fairness.cli.flags import Parser

_EVERY = "for videos, run on the first frame and on every Nth after it"


def add(group: Any) -> None:
    predict = group.add_parser("predict", help="run a detector, a segmentation model, a classifier or CLIP")
    models = predict.add_subparsers(required=True, metavar="MODEL")
    _predict_detector(models)
    _predict_segmenter(models)
    _predict_classifier(models)
    _predict_clip(models)


def _predict_detector(group: Any) -> None:
    run = partial(commands.predict, "apply_detector")
    parser = flags.command(group, "detector", run, "YOLO, hf:ORG/NAME, a zoo model or your own")
    add = parser.add_argument
    add("model", help="an Ultralytics name or file, hf:ORG/NAME, a name from FiftyOne's zoo, or FILE.py:NAME")
    add("--label-field", required=True, metavar="FIELD", help="the field for the predictions")
    add("--classes", nargs="+", metavar="CLASS", help="the labels to store, or for an open vocabulary to find")
    add("--prompt", help="for an open-vocabulary model, the sentence with {} where the class goes")
    _categories_flag(parser)
    add("--image-size", type=int, help="the network's input size, by default the model's own")
    flags.every(parser, _EVERY)
    _inference_flags(parser)


def _predict_segmenter(group: Any) -> None:
    run = partial(commands.predict, "apply_segmenter")
    parser = flags.command(group, "segmenter", run, "semantic segmentation or matting: hf:ORG/NAME or your own")
    add = parser.add_argument
    add("model", help="hf:ORG/NAME, or FILE.py:NAME of a function")
    add("--label-field", required=True, metavar="FIELD", help="the field for the masks")
    add("--classes", nargs="+", metavar="CLASS", help="the classes to keep; the rest become background")
    add("--matte", action="store_true", help="store a soft matte")
    _categories_flag(parser)
    add("--image-size", type=int, help="the network's input size, by default the model's own")
    flags.every(parser, _EVERY)
    _inference_flags(parser)


def _predict_classifier(group: Any) -> None:
    run = partial(commands.predict, "apply_classifier")
    parser = flags.command(group, "classifier", run, "hf:ORG/NAME, timm:NAME or your own")
    add = parser.add_argument
    add("model", help="hf:ORG/NAME, timm:NAME, or FILE.py:NAME of a function or a torch module")
    add("--label-field", required=True, metavar="FIELD", help="the name under which the class is stored")
    _categories_flag(parser)
    add("--transform", metavar="FILE.py:NAME", help="for a torch module, what turns a picture into its tensor")
    _patches_flags(parser)
    _inference_flags(parser)


def _predict_clip(group: Any) -> None:
    parser = flags.command(group, "clip", partial(commands.predict, "apply_clip"), "CLIP or its like, zero-shot")
    add = parser.add_argument
    add("model", nargs="?", help="ARCHITECTURE:WEIGHTS, hf-hub:ORG/NAME or local-dir:FOLDER; or hf:ORG/NAME")
    add("--label-field", metavar="FIELD", help="the name under which each person's class is stored (clip)")
    add("--classes", nargs="+", metavar="CLASS", help="the classes to choose from, by default the dataset's")
    add("--prompt", help="the sentence that each picture is compared with, with {} where the class goes")
    _patches_flags(parser)
    add("--fit", choices=["squash", "pad", "crop", "model"], help="how a picture becomes square")
    _inference_flags(parser)


def _categories_flag(parser: Parser) -> None:
    hint = "the names of the model's class numbers"
    parser.add_argument("--categories", nargs="+", action=flags.Pairs, metavar="ID=NAME", help=hint)


def _patches_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--patches-field", metavar="FIELD", help="the people to crop (ground_truth)")
    add("--whole-image", dest="patches_field", action="store_const", const=None, help="classify images, not people")


def _inference_flags(parser: Parser) -> None:
    flags.target(parser)
    flags.slices(parser)
    add = parser.add_argument
    add("--device", help="auto, cpu, mps, cuda or cuda:N")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler")
    add("--batch-size", type=int, help="how many pictures run together")
    add("--alteration", help="darker, brighter, blur, low_resolution or jpeg, or such as blur:0.01")
    add("--half", action="store_true", help="half precision")
    add("--full-decode", dest="reduced_decode", action="store_false", help="decode JPEGs at full size")
