"""The `compare` command and its flags."""

from collections.abc import Mapping, Sequence
from typing import Any

import fiftyone_fairness as fof
from fiftyone_fairness.cli import commands, file_flags, flags
from fiftyone_fairness.cli.flags import Parser
from fiftyone_fairness.errors import FairnessError, warn

_OF_A_CHANGE = ["baseline", "candidate", "change", "change_low", "change_high", "n", "verdict"]


def add(group: Any) -> Parser:
    parser = flags.command(group, "compare", compare, "set models side by side; for two, test what has changed")
    parser.add_argument(
        "models",
        nargs="+",
        metavar="MODEL",
        help="two or more, the oldest first: audit files, keys in --dataset, or predictions for --ground-truth",
    )
    parser.add_argument("--by", nargs="+", metavar="ATTRIBUTE", help="the attributes to show, by default all")
    parser.add_argument("--metric", help="the metric of those tables, by default the main one")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--dataset", metavar="NAME", help="the dataset that holds the audits")
    file_flags.ground_truth(source)
    return parser


def add_evaluation_flags(parser: Parser) -> None:
    """The arguments of `evaluate_files`, and the tasks' options."""
    from fiftyone_fairness.cli import option_flags

    parser.add_argument("--attributes", nargs="+", metavar="NAME", help="the attributes to group by")
    file_flags.reading(parser)
    flags.spread_attributes(parser)
    flags.reading(parser)
    option_flags.add(parser, existing={}, with_tables=False)


def compare(
    *,
    models: Sequence[str],
    by: Sequence[str] = (),
    metric: str | None = None,
    dataset: str | None = None,
    **file_options: Any,
) -> None:
    if len(set(models)) < 2:
        raise FairnessError("Name two or more different models, the oldest first.")
    if "ground_truth" not in file_options:
        commands.refuse_settings(file_options)
    audits = {name: _audit(name, dataset, file_options) for name in models}
    first, *later = audits.values()
    shared = [name for name in first.attributes if all(name in audit.attributes for audit in later)]
    attributes = by or shared
    if len(audits) > 2 and not attributes:
        raise FairnessError("These audits share no attribute that describes people. Name one with --by.")
    tables = [str(fof.side_by_side(audits, attribute, metric=metric)) for attribute in attributes]
    if len(audits) == 2:
        _print_change(first, later[0], by, metric)
    print(*tables, sep="\n\n")


def _print_change(baseline: "fof.Audit", candidate: "fof.Audit", by: Sequence[str], metric: str | None) -> None:
    from fiftyone_fairness.api.files.baselines import other_people

    comparison = fof.compare(baseline, candidate)
    if doubt := other_people(comparison):
        warn(doubt)
    print(comparison, end="\n\n")
    for attribute in by:
        changes = comparison.by_group(attribute, metric=metric)
        commands.print_frame(changes[[changes.columns[0], *_OF_A_CHANGE]])
        print()


def _audit(name: str, dataset: str | None, file_options: Mapping[str, Any]) -> "fof.Audit":
    if "ground_truth" in file_options:
        return commands.of_predictions_or_saved(name, file_options)
    return commands.saved_or_stored(name, dataset, check_stale=True)
