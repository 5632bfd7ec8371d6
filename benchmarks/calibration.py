"""Do the intervals cover, and do findings appear when they should and only then? Prints Markdown tables."""

import argparse
import itertools
import warnings

import form_simulations
import numpy as np
import simulations
import verdict_simulations

import fiftyone_fairness as fof


def audit_of(table, attributes):
    return fof.evaluate_table(table, score="score", attributes=attributes, concept="class", cluster="image")


def false_findings(audits, seed=1):
    """The share of audits with no disparity that report a primary finding, and any finding."""
    rng = np.random.default_rng(seed)
    tables = (simulations.facet_shaped(rng, simulations.KINDS[i % 2]) for i in range(audits))
    families = [set(audit_of(table, simulations.FACET_ATTRIBUTES).findings()["family"]) for table in tables]
    return np.mean(["primary" in own for own in families]), np.mean([bool(own) for own in families])


def planted_first(audits, seed=2):
    """The share of audits that rank a planted gap of 10 points in about 1,000 people first."""
    rng = np.random.default_rng(seed)
    tables = (simulations.facet_shaped(rng, simulations.KINDS[i % 2], planted=-0.1) for i in range(audits))
    found = (audit_of(table, simulations.FACET_ATTRIBUTES).findings() for table in tables)
    return np.mean(
        [len(own) > 0 and own["group"][0] == simulations.PLANTED and own["concept"][0] is None for own in found]
    )


def simpson(tables, seed=3):
    """The mean raw gap, and the shares of tables whose adjusted interval holds 0 and that have no primary finding."""
    rng, rows = np.random.default_rng(seed), []
    for i in range(tables):
        audit = audit_of(simulations.Simpson("", 10_000).table(rng, simulations.KINDS[i % 2]), ["group"])
        adjusted = audit.disparity({"group": True}, adjust=["concept"])
        clean = "primary" not in set(audit.findings()["family"])
        rows.append((audit.disparity({"group": True}).value, adjusted.low <= 0 <= adjusted.high, clean))
    return np.mean(rows, axis=0)


def shares(options):
    print("| people in group, reference | coverage | width |\n|---|--:|--:|")
    for scenario in simulations.SCENARIOS:
        coverage, width = simulations.calibrate(scenario, options.runs)
        print(f"| {scenario.name}{' *' * scenario.tight} | {coverage:.3f} | {width:.2f} |", flush=True)


def findings(options):
    print("No disparity: {:.1%} with a primary finding, {:.1%} with any".format(*false_findings(options.audits)))
    print(f"Planted gap ranked first: {planted_first(options.audits):.1%}", flush=True)
    said = "Simpson: raw gap {:.3f}; adjusted holds 0 in {:.1%}; no primary finding in {:.1%}"
    print(said.format(*simpson(options.audits)))


def forms(options):
    print("| metric, size of each group | coverage | width | of the gap | of the ratio |\n|---|--:|--:|--:|--:|")
    for form in form_simulations.FORMS:
        figures = "{:.3f} | {:.2f} | {:.3f} | {:.3f}".format(*form_simulations.calibrate(form, options.runs))
        print(f"| {form.name}{' *' * form.tight} | {figures.replace('nan', '')} |", flush=True)


def verdicts(options):
    print("| check | groups | people in each | passes | fails |\n|---|--:|--:|--:|--:|")
    for name in verdict_simulations.CHECKS:
        for groups, each in itertools.product((2, 10), (30, 400, 5000) if name == "max_gap" else (400,)):
            passed, failed = verdict_simulations.at_the_limit(name, groups, each, 2 * options.audits)
            print(f"| `{name}` | {groups} | {each:,} | {passed:.1%} | {failed:.1%} |", flush=True)


def main():
    parts = {part.__name__: part for part in (shares, findings, forms, verdicts)}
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
        print()


if __name__ == "__main__":
    main()
