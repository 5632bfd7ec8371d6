"""The flags that several commands share."""

import argparse
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

Parser: TypeAlias = argparse.ArgumentParser


class Flags(Protocol):
    """A parser, or a group of its flags."""

    def add_argument(self, *names: str, **details: Any) -> argparse.Action: ...


class Pairs(argparse.Action):
    """Reads NAME=VALUE, any number of times, into a dict."""

    def read(self, text: str) -> Any:
        return text

    def __call__(
        self, parser: Parser, namespace: argparse.Namespace, values: Any, option_string: str | None = None
    ) -> None:
        pairs = dict(getattr(namespace, self.dest, {}))
        for pair in values:
            try:
                name, text = pair.split("=", 1)
                pairs[name] = self.read(text)
            except ValueError:
                parser.error(f"{option_string} takes {self.metavar}")
        setattr(namespace, self.dest, pairs)


class Bins(Pairs):
    def read(self, text: str) -> list[float]:
        return [float(edge) for edge in text.split(",")]


def command(group: Any, name: str, run: Callable[..., Any], summary: str) -> Parser:
    parser = group.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    parser.set_defaults(run=run)
    return parser


def app(parser: Flags) -> None:
    parser.add_argument("--port", type=int, help="the App's port on 127.0.0.1 (5151)")
    parser.add_argument("--no-browser", action="store_true", help="serve the App without opening a browser")


def new_dataset(parser: Flags) -> None:
    parser.add_argument("--name", help="the dataset's name")
    parser.add_argument("--overwrite", action="store_true", help="replace a dataset of that name")


def target(parser: Flags) -> None:
    parser.add_argument("--dataset", required=True, metavar="NAME", help="the dataset to write to")
    parser.add_argument("--overwrite", action="store_true", help="replace what the field holds")


def slices(parser: Flags) -> None:
    parser.add_argument("--slices", nargs="+", metavar="NAME", help="of a grouped dataset, only these cameras")


def every(parser: Flags, hint: str) -> None:
    parser.add_argument("--every", type=int, metavar="N", help=hint)


def boxes(parser: Flags) -> None:
    parser.add_argument(
        "--box-format",
        choices=["xywh", "xyxy", "cxcywh"],
        help="left, top and size; two corners; or centre and size. Only where the file does not make it clear",
    )
    parser.add_argument("--box-units", choices=["pixels", "relative"], help="pixels, or fractions of the image")


def sides(parser: Flags) -> None:
    for flag, what in (("--image-columns", "images"), ("--identity-columns", "identities")):
        hint = f"the two columns of a pair's {what}, where they do not have the usual names"
        parser.add_argument(flag, nargs=2, metavar="COLUMN", help=hint)


def spread_attributes(parser: Flags) -> None:
    """For attributes that are not one plain column."""
    parser.add_argument(
        "--one-hot", nargs="+", metavar="PREFIX", help="attributes with a column of 0 and 1 for each value"
    )
    parser.add_argument("--votes", nargs="+", metavar="PREFIX", help="attributes with a column of votes for each value")
    parser.add_argument(
        "--lists", nargs="+", action=Pairs, metavar="COLUMN=SEPARATOR", help="columns that hold several values"
    )


def attributes_to_load(parser: Flags) -> None:
    parser.add_argument("--attributes", nargs="+", metavar="NAME", help="the plain columns to keep, by default all")
    spread_attributes(parser)
    parser.add_argument("--unknown", nargs="+", metavar="WORD", help="your words for unknown")
    parser.add_argument(
        "--bins", nargs="+", action=Bins, metavar="NAME=EDGE,EDGE", help="where to cut a number, such as age=18,40,65"
    )
    reading(parser)


def reading(parser: Flags) -> None:
    parser.add_argument("--sheet", help="the sheet of a workbook")
    parser.add_argument("--encoding", help="a text table's encoding, such as cp1252, where the guess is wrong")
    parser.add_argument("--separator", help="the character between a text table's columns")
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: a point or a comma")
