"""Do the intervals cover, and do findings appear when they should and only then? Prints Markdown tables."""

import argparse
import warnings

import numpy as np
import simulations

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000, help="runs of each scenario")
    parser.add_argument("--audits", type=int, default=1000, help="audits of each kind of table")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fof.FairnessWarning)

    print("| people in group, reference | coverage | width |\n|---|--:|--:|")
    for scenario in simulations.SCENARIOS:
        coverage, width = simulations.calibrate(scenario, options.runs)
        print(f"| {scenario.name}{' *' * scenario.tight} | {coverage:.3f} | {width:.2f} |", flush=True)
    print(
        "\nNo disparity: {:.1%} with a primary finding, {:.1%} with any".format(*false_findings(options.audits)),
        flush=True,
    )
    print(f"Planted gap ranked first: {planted_first(options.audits):.1%}", flush=True)
    print(
        "Simpson: raw gap {:.3f}; adjusted holds 0 in {:.1%}; no primary finding in {:.1%}".format(
            *simpson(options.audits)
        )
    )


if __name__ == "__main__":
    main()
