"""The `plan` commands and their flags: a step of a label plan each."""

from collections.abc import Callable, Sequence
from typing import Any

import fiftyone_fairness as fof
from fiftyone_fairness.cli import flags
from fiftyone_fairness.cli.flags import Parser


def add(group: Any) -> None:
    plan = group.add_parser("plan", help="pick whom to label, hand them out, and audit the answers")
    steps = plan.add_subparsers(required=True, metavar="STEP")

    parser = _step(steps, "new", _new, "pick the people, and say how precise a gap will be")
    parser.add_argument("--budget", type=int, required=True, help="how many people to label")
    parser.add_argument("--seed", type=int, help="the same seed picks the same people (0)")
    parser.add_argument("--overwrite", action="store_true", help="replace a plan even if it holds answers")

    parser = _step(steps, "show", _show, "say where the plan stands")
    parser.add_argument("--budgets", type=int, nargs="+", metavar="N", help="also forecast these numbers of labels")
    parser.add_argument("--save-view", metavar="NAME", help="save the people to label as a view, for the App")

    parser = _step(steps, "export", _export, "write a spreadsheet with a crop of each person who lacks an answer")
    parser.add_argument("path", help="a new file that ends in .xlsx or .csv")
    parser.add_argument("--attributes", nargs="+", required=True, metavar="NAME", help="the columns to fill in")

    parser = _step(steps, "audit", _audit, "keep the answers, and store their weighted audit")
    parser.add_argument("path", nargs="?", help="the sheet. Without it, --attributes are read from the labels")
    parser.add_argument("--attributes", nargs="+", metavar="NAME", help="by default, every column of the sheet")
    parser.add_argument("--key", help="the name of the weighted audit, by default the audit's plus _labelled")

    parser = _step(steps, "extend", _extend, "add a round")
    parser.add_argument("--budget", type=int, required=True, help="how many more people to label")

    _step(steps, "delete", _delete, "delete the plan and its answers")


def _step(steps: Any, name: str, run: Callable[..., None], summary: str) -> Parser:
    parser = flags.command(steps, name, run, summary)
    parser.add_argument("--dataset", required=True, metavar="NAME", help="the dataset that holds the audit")
    parser.add_argument("--audit", required=True, metavar="KEY", help="the audit that the plan draws from")
    return parser


def _new(*, dataset: str, audit: str, **options: Any) -> None:
    print(fof.plan_labels(fof.load_audit(dataset, audit), **options))


def _show(*, dataset: str, audit: str, budgets: Sequence[int] = (), save_view: str | None = None) -> None:
    plan = fof.load_plan(dataset, audit)
    print(plan)
    if budgets:
        print(plan.forecast(budgets).round(4).to_string(index=False))
    if save_view is not None:
        plan.view(save_as=save_view)
        print(f"Saved the view {save_view!r}.")


def _export(*, dataset: str, audit: str, path: str, attributes: Sequence[str]) -> None:
    print(f"Wrote {fof.load_plan(dataset, audit).export(path, attributes).name}.")


def _audit(
    *,
    dataset: str,
    audit: str,
    path: str | None = None,
    attributes: Sequence[str] | None = None,
    key: str | None = None,
) -> None:
    from fiftyone_fairness.api.plans.plan import audit_and_keep

    plan = fof.load_plan(dataset, audit)
    print(audit_and_keep(plan, path, attributes=attributes, bins=None, key=key or f"{audit}_labelled"))


def _extend(*, dataset: str, audit: str, budget: int) -> None:
    print(fof.load_plan(dataset, audit).extend(budget))


def _delete(*, dataset: str, audit: str) -> None:
    fof.delete_plan(dataset, audit)
    print(f"Deleted the plan of {audit!r}.")
