"""The commands that lead from a gap to its fix."""

from collections.abc import Sequence
from typing import Any

import fiftyone_fairness as fof
from fiftyone_fairness.cli import commands, flags
from fiftyone_fairness.cli.flags import Parser

_NO_THRESHOLD = 1


def add(group: Any) -> None:
    _thresholds(group)
    _export(group)
    _similar(group)


def _thresholds(group: Any) -> None:
    summary = "list what each threshold gives and costs, or choose one; exit 1 if none keeps the floor"
    parser = flags.command(group, "thresholds", thresholds, summary)
    add = parser.add_argument
    add("attribute", help="the groups are its values")
    add("--audit", required=True, metavar="KEY_OR_FILE", help="an audit of the dataset, or a saved one")
    add("--dataset", metavar="NAME", help="the dataset that holds the audit")
    add("--concept", help="count only the people of this class")
    add("--metric", help="mar or ar75; by default, recall means found at IoU 0.5")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--at", nargs="+", type=float, metavar="THRESHOLD", help="those to list, by default about 100")
    either.add_argument("--min-recall", type=float, help="choose the strictest threshold that keeps this floor")
    add("--groups", nargs="+", metavar="VALUE", help="with --min-recall, judge only these groups")


def _export(group: Any) -> None:
    parser = flags.command(group, "export", export, "write a group's whole images with all their labels, to train on")
    parser.add_argument("folder", help="a new or empty folder")
    group_flags(parser)
    parser.add_argument("--missed", action="store_true", help="only the images of people who were missed")
    parser.add_argument("--cause", help="only the images of people who were missed for this cause")
    parser.add_argument("--format", choices=["coco", "yolo"], help="the format of the labels (coco)")


def _similar(group: Any) -> None:
    parser = flags.command(group, "similar", similar, "list the images of a pool that resemble a group's misses")
    group_flags(parser)
    add = parser.add_argument
    add("--slice", type=int, metavar="NUMBER", help="a discovered slice, in the place of --group")
    add("--pool", required=True, metavar="NAME", help="the dataset to choose from; it needs no labels")
    add("-k", type=int, help="how many images (100)")
    add("--tag", help="also give them this tag")
    add("--embeddings", help="a field of both datasets, hf:ORG/NAME or an open_clip model (DINOv2)")
    add("--pool-field", metavar="FIELD", help="boxes in the pool, to compare crops rather than whole images")
    add("--image-size", type=int, help="the model's input size, by default its own")
    add("--device", help="auto, cpu, mps, cuda or cuda:N")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler")


def group_flags(parser: Parser) -> None:
    """The flags that name some people of a stored audit."""
    add = parser.add_argument
    add("--dataset", required=True, metavar="NAME", help="the dataset that holds the audit")
    add("--audit", required=True, metavar="KEY", help="the audit")
    add("--group", nargs="+", action=flags.Pairs, metavar="ATTRIBUTE=VALUE", help="the people, by default everyone")
    add("--concept", help="only the people of this class")


def thresholds(
    *,
    audit: str,
    dataset: str | None = None,
    min_recall: float | None = None,
    groups: Sequence[str] | None = None,
    **options: Any,
) -> int:
    if min_recall is None and groups is not None:
        raise fof.FairnessError("--groups chooses whom a floor is for. Add --min-recall, or leave it out.")
    opened = commands.saved_or_stored(audit, dataset, check_stale=True)
    if min_recall is None:
        commands.print_frame(opened.thresholds(**options))
        return 0
    choice = fof.choose_threshold(opened, min_recall=min_recall, groups=groups, **options)
    print(choice, end="\n\n")
    commands.print_frame(choice.table)
    return _NO_THRESHOLD if choice.threshold is None else 0


def export(*, dataset: str, audit: str, **options: Any) -> None:
    print(f"Wrote {fof.load_audit(dataset, audit, check_stale=False).export(**options, progress=True)}.")


def similar(*, dataset: str, audit: str, slice: int | None = None, tag: str | None = None, **options: Any) -> None:
    if slice is not None and "group" in options:
        raise fof.FairnessError("Give --group or --slice, not both.")
    options.setdefault("group", slice)
    view = fof.similar(fof.load_audit(dataset, audit, check_stale=False), **options)
    if tag is not None:
        view.tag_samples(tag)
    print(*view.values("filepath"), sep="\n")
