import fiftyone_fairness as fof


def passes(audit, attribute="label"):
    """Whether the main metric is at least 0.9. By default it is judged for everyone, who all have one label."""
    policy = {"decide": "point", "checks": [{"check": "min_value", "limit": 0.9, "attribute": attribute}]}
    return fof.check(audit, policy).results[0].verdict == "pass"


def against(baseline, audit, attribute="label", **options):
    """The result of `no_regression`."""
    return fof.run_check(
        "no_regression", audit, baseline=baseline, attribute=attribute, limit=0.02, decide="point", **options
    )
