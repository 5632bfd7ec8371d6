"""Do the intervals cover, and do findings appear when they should and only then? Prints Markdown tables."""

import argparse
import itertools
import warnings

import finding_simulations
import form_simulations
import simulations
import threshold_simulations
import verdict_simulations

import fiftyone_fairness as fof


def shares(options):
    print("| people in group, reference | coverage | width |\n|---|--:|--:|")
    for scenario in simulations.SCENARIOS:
        coverage, width = simulations.calibrate(scenario, options.runs)
        print(f"| {_starred(scenario)} | {coverage:.3f} | {width:.2f} |", flush=True)


def findings(options):
    audits = options.audits
    print(f"| {audits:,} audits each | result |\n|---|---|")
    primary, of_any_family = finding_simulations.false_findings(audits)
    _row("FACET-shaped, no disparity", f"{primary:.1%} report a primary finding, and {of_any_family:.1%} any")
    _row("the same, with a gap of 10 points", f"ranked first in {finding_simulations.planted_first(audits):.1%}")
    raw_gap, holds_zero, no_primary = finding_simulations.simpson(audits)
    _row(
        f"Simpson's paradox: a mean raw gap of {raw_gap:.3f}",
        f"the adjusted interval holds 0 in {holds_zero:.1%}; {no_primary:.1%} have no primary finding",
    )


def repeats(options):
    print(f"| 60 people of 30 frames, no gap, {options.audits:,} audits | with a finding |\n|---|--:|")
    for label, with_subject in (("with `subject_id`", True), ("without it", False)):
        _row(label, f"{finding_simulations.repeated_frames(options.audits, with_subject=with_subject):.1%}")


def coinciding(options):
    print(f"| groups that coincide with a class, {options.audits:,} audits | no gap: any finding ", end="")
    print("| a gap of 40 points: that group is found |\n|---|--:|--:|")
    for label, draw in finding_simulations.COINCIDING.items():
        with_any_finding, _ = finding_simulations.coinciding(draw, 0.0, options.audits)
        _, with_that_group = finding_simulations.coinciding(draw, 0.4, options.audits)
        _row(label, f"{with_any_finding:.1%}", f"{with_that_group:.1%}")


def forms(options):
    print("| metric, size of each group | coverage | width | of the gap | of the ratio |\n|---|--:|--:|--:|--:|")
    for form in form_simulations.FORMS:
        figures = "{:.3f} | {:.2f} | {:.3f} | {:.3f}".format(*form_simulations.calibrate(form, options.runs))
        _row(_starred(form), figures.replace("nan", "").replace("inf", "unbounded at times"))


def verdicts(options):
    print("| check | groups | people in each | passes | fails |\n|---|--:|--:|--:|--:|")
    for name in verdict_simulations.CHECKS:
        sizes = (30, 400, 5000) if name == "max_gap" else (400,)
        for groups, each in itertools.product((2, 10), sizes):
            passed, failed = verdict_simulations.at_the_limit(name, groups, each, 2 * options.audits)
            _row(f"`{name}`", str(groups), f"{each:,}", f"{passed:.1%}", f"{failed:.1%}")


def looks(options):
    print(f"| 100 looks, {options.audits:,} runs | each taken singly | `repeated: true` |\n|---|--:|--:|")
    _, passes, fails = verdict_simulations.looked_at_often(0.0, options.audits)
    for label, verdict in (("passes", passes), ("fails", fails)):
        _row(f"at the limit, ever {label}", *(f"{share:.1%}" for share in verdict.any(axis=2).mean(axis=0)))
    sizes, passes, _ = verdict_simulations.looked_at_often(0.03, options.audits)
    needed = verdict_simulations.people_needed(sizes, passes)
    _row("3 points inside it, people until half pass", *(f"{people:,}" for people in needed))


def thresholds(options):
    print("| groups | people in each | keeps the floor | false positives over MAPIE's |\n|---|--:|--:|--:|")
    for label, means, each in (("one of three is behind", (1, 2, 2), 500), ("two alike", (1.5, 1.5), 100)):
        kept = threshold_simulations.floor_kept(means, each, options.audits)
        cost = threshold_simulations.cost_against_mapie(means, each, options.audits // 10)
        _row(label, f"{each:,}", f"{kept:.1%}", f"{cost:.3f}")


def _starred(scenario):
    """A star marks the intervals that are meant to be at most a quarter wider than an oracle's."""
    return f"{scenario.name} *" if scenario.tight else scenario.name


def _row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parts = {
        part.__name__: part for part in (shares, findings, repeats, coinciding, forms, verdicts, looks, thresholds)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--runs", type=int, default=4000, help="runs of each scenario")
    parser.add_argument(
        "--audits", type=int, default=1000, help="audits of each kind of table; verdicts get twice that"
    )
    options = parser.parse_args()
    if not set(options.parts) <= set(parts):
        parser.error(f"choose parts from {', '.join(parts)}")
    warnings.simplefilter("ignore", fof.FairnessWarning)
    for name in options.parts or parts:
        parts[name](options)
        print(flush=True)


if __name__ == "__main__":
    main()
