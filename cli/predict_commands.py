"""The `predict` commands and their flags."""

from functools import partial
from typing import Any

from fiftyone_fairness.cli import commands, flags
from fiftyone_fairness.cli.flags import Parser


def add(group: Any) -> None:
    predict = group.add_parser("predict", help="run a detector or CLIP")
    models = predict.add_subparsers(required=True, metavar="MODEL")
    _predict_detector(models)
    _predict_clip(models)


def _predict_detector(group: Any) -> None:
    run = partial(commands.predict, "apply_detector")
    parser = flags.command(group, "detector", run, "YOLO, hf:ORG/NAME or a zoo model")
    add = parser.add_argument
    add("model", help="an Ultralytics name or file, hf:ORG/NAME, or a name from FiftyOne's zoo")
    add("--label-field", required=True, metavar="FIELD", help="the field for the predictions")
    add("--classes", nargs="+", metavar="CLASS", help="the labels to store, by default all")
    add("--image-size", type=int, help="the network's input size, by default the model's own")
    _inference_flags(parser)


def _predict_clip(group: Any) -> None:
    parser = flags.command(group, "clip", partial(commands.predict, "apply_clip"), "open_clip zero-shot")
    add = parser.add_argument
    add("model", nargs="?", help="ARCHITECTURE:WEIGHTS, hf-hub:ORG/NAME or local-dir:FOLDER")
    add("--label-field", metavar="FIELD", help="the name under which each person's class is stored (clip)")
    add("--classes", nargs="+", metavar="CLASS", help="the classes to choose from, by default the dataset's")
    add("--prompt", help="the sentence that each picture is compared with, with {} where the class goes")
    add("--patches-field", metavar="FIELD", help="the people to crop (ground_truth)")
    add("--whole-image", dest="patches_field", action="store_const", const=None, help="classify images, not people")
    add("--fit", choices=["squash", "pad", "crop", "model"], help="how a picture becomes square")
    _inference_flags(parser)


def _inference_flags(parser: Parser) -> None:
    flags.target(parser)
    add = parser.add_argument
    add("--device", help="auto, cpu, mps, cuda or cuda:N")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler")
    add("--batch-size", type=int, help="how many pictures run together")
    add("--alteration", help="darker, brighter, blur, low_resolution or jpeg, or such as blur:0.01")
    add("--half", action="store_true", help="half precision")
    add("--full-decode", dest="reduced_decode", action="store_false", help="decode JPEGs at full size")
