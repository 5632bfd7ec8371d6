"""The commands for data without attributes."""

from typing import Any

import fiftyone_fairness as fof
from fiftyone_fairness.cli import flags
from fiftyone_fairness.errors import FairnessError, listing


def add(group: Any) -> None:
    _conditions(group)
    _discover(group)
    _keep_slice(group)
    _apply_slice(group)


def _conditions(group: Any) -> None:
    parser = flags.command(group, "conditions", conditions, "measure each photo's light, contrast and sharpness")
    flags.target(parser)
    parser.add_argument("--gt-field", metavar="FIELD", help="the people, whose pixels are left out (ground_truth)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler")


def _discover(group: Any) -> None:
    parser = flags.command(group, "discover", discover, "find slices of look-alikes that are worse served")
    _audit_flags(parser)
    add = parser.add_argument
    add("--embeddings", metavar="FIELD_OR_MODEL", help="a field, hf:ORG/NAME or ARCHITECTURE:WEIGHTS (DINOv2 small)")
    add("--metric", help="the metric to search, by default the main one")
    add("--adjust", nargs="*", metavar="ATTRIBUTE", help="compare people alike in these, by default class and size")
    add("--image-size", type=int, help="the side that each crop is squashed to, by default the model's own")
    add("--seed", type=int, help="the same seed gives the same slices (0)")
    _running_flags(parser)


def _keep_slice(group: Any) -> None:
    parser = flags.command(group, "keep-slice", keep_slice, "keep a discovered slice as an attribute")
    parser.add_argument("slice", type=int, help="its number")
    parser.add_argument("name", help="the attribute's name")
    _audit_flags(parser)


def _apply_slice(group: Any) -> None:
    parser = flags.command(group, "apply-slice", apply_slice, "write a kept slice onto new photos")
    add = parser.add_argument
    add("name", help="the name that it was kept under")
    add("--dataset", required=True, metavar="NAME", help="the dataset to write to")
    add("--source", metavar="NAME", help="the dataset that it was kept in, if that is another")
    add("--embeddings", metavar="FIELD_OR_MODEL", help="by default, those that it was found with")
    add("--gt-field", metavar="FIELD", help="the people, by default the field that it was found in")
    _running_flags(parser)


def _audit_flags(parser: flags.Parser) -> None:
    parser.add_argument("--dataset", required=True, metavar="NAME", help="the dataset that holds the audit")
    parser.add_argument("--audit", metavar="KEY", help="the dataset's audit, if it has several")


def _running_flags(parser: flags.Parser) -> None:
    parser.add_argument("--device", help="auto, cpu, mps, cuda or cuda:N")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler")


def discover(*, dataset: str, audit: str | None = None, **options: Any) -> None:
    print(fof.discover(fof.load_audit(dataset, _key(dataset, audit), check_stale=False), **options))


def keep_slice(*, dataset: str, slice: int, name: str, audit: str | None = None) -> None:
    print(fof.keep_slice(fof.load_discovery(dataset, _key(dataset, audit)), slice, name))


def apply_slice(*, dataset: str, name: str, **options: Any) -> None:
    print(fof.apply_slice(_open(dataset), name, **options))


def conditions(*, dataset: str, **options: Any) -> None:
    print(fof.measure_conditions(_open(dataset), **options))


def _key(dataset: str, given: str | None) -> str:
    if given is not None:
        return given
    keys = fof.list_audits(dataset)
    if len(keys) != 1:
        raise FairnessError(f"Name an audit with --audit. The dataset has: {listing(keys, 20) or 'none'}.")
    return keys[0]


def _open(name: str) -> Any:
    # FiftyOne takes seconds to import, for which --help should not wait.
    from fiftyone_fairness.api.datasets.audits import open_dataset

    return open_dataset(name)
