"""The commands for data without attributes."""

from typing import Any

import fiftyone_fairness as fof
from fiftyone_fairness.cli import flags


def add(group: Any) -> None:
    _conditions(group)


def _conditions(group: Any) -> None:
    parser = flags.command(group, "conditions", conditions, "measure each photo's light, contrast and sharpness")
    flags.target(parser)
    parser.add_argument("--gt-field", metavar="FIELD", help="the people, whose pixels are left out (ground_truth)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler")


def conditions(*, dataset: str, **options: Any) -> None:
    print(fof.measure_conditions(_open(dataset), **options))


def _open(name: str) -> Any:
    # FiftyOne takes seconds to import, for which --help should not wait.
    from fiftyone_fairness.api.datasets.audits import open_dataset

    return open_dataset(name)
