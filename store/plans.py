"""Label plans as stock FiftyOne custom runs, under their audit's key. The newest complete run of a key is the plan."""

import fiftyone as fo

from fiftyone_fairness.store import private, runs

METHOD = "fiftyone_fairness_plan"


def keys(dataset: fo.Dataset) -> list[str]:
    """The keys of the audits that have a plan."""
    return sorted({config.audit_key for _, config in runs.configs(dataset, METHOD) if config.complete})


def load(dataset: fo.Dataset, key: str) -> str | None:
    """The plan's text, or None if the audit has no plan."""
    complete = [
        run_key for run_key, config in runs.configs(dataset, METHOD) if config.audit_key == key and config.complete
    ]
    if not complete:
        return None
    private.refresh_runs(dataset)
    return dataset.load_run_results(complete[-1], cache=False, load_view=False).plan


def save(dataset: fo.Dataset, key: str, text: str) -> None:
    """A process that dies at any point leaves either the old plan or the new one."""
    earlier = {run_key: config.sequence for run_key, config in runs.configs(dataset, METHOD) if config.audit_key == key}
    runs.write(dataset, "fairness_plan", {"method": METHOD, "audit_key": key}, {"plan": text}, earlier)


def delete(dataset: fo.Dataset, key: str) -> None:
    private.refresh_runs(dataset)
    # Oldest first, so that an interrupted deletion never brings an older plan back.
    for run_key, config in runs.configs(dataset, METHOD):
        if config.audit_key == key:
            dataset.delete_run(run_key)


def follow_audit(dataset: fo.Dataset, key: str, new_key: str) -> None:
    """Move the plan of an audit that has been renamed, unless that would replace another."""
    text = load(dataset, key)
    if text is not None and new_key not in keys(dataset):
        save(dataset, new_key, text)
        delete(dataset, key)
