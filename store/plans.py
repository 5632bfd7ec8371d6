"""Label plans as stock FiftyOne custom runs, under their audit's key. The newest complete run of a key is the plan."""

import time
import uuid
from typing import Any

import fiftyone as fo

from fiftyone_fairness.store import private

METHOD = "fiftyone_fairness_plan"


def keys(dataset: fo.Dataset) -> list[str]:
    """The keys of the audits that have a plan."""
    return sorted({config.audit_key for _, config in _runs(dataset) if config.complete})


def load(dataset: fo.Dataset, key: str) -> str | None:
    """The plan's text, or None if the audit has no plan."""
    complete = [run_key for run_key, config in _runs(dataset) if config.audit_key == key and config.complete]
    if not complete:
        return None
    return dataset.load_run_results(complete[-1], cache=False, load_view=False).plan


def save(dataset: fo.Dataset, key: str, text: str) -> None:
    """A process that dies at any point leaves either the old plan or the new one."""
    earlier = [(run_key, config) for run_key, config in _runs(dataset) if config.audit_key == key]
    # The time in microseconds orders runs, unless a clock has gone back.
    sequence = max([time.time_ns() // 1000, *(config.sequence + 1 for _, config in earlier)])
    run_key = f"fairness_plan_{uuid.uuid4().hex[:12]}"
    config = dataset.init_run(method=METHOD, audit_key=key, sequence=sequence, complete=False)
    dataset.register_run(run_key, config)
    dataset.save_run_results(run_key, dataset.init_run_results(run_key, plan=text), cache=False)
    config.complete = True
    dataset.update_run_config(run_key, config)
    for earlier_key, _ in earlier:
        dataset.delete_run(earlier_key)


def delete(dataset: fo.Dataset, key: str) -> None:
    # Oldest first, so that an interrupted deletion never brings an older plan back.
    for run_key, config in _runs(dataset):
        if config.audit_key == key:
            dataset.delete_run(run_key)


def follow_audit(dataset: fo.Dataset, key: str, new_key: str) -> None:
    """Move the plan of an audit that has been renamed, unless that would replace another."""
    text = load(dataset, key)
    if text is not None and new_key not in keys(dataset):
        save(dataset, new_key, text)
        delete(dataset, key)


def _runs(dataset: fo.Dataset) -> list[tuple[str, Any]]:
    private.refresh_runs(dataset)
    runs = [(run_key, dataset.get_run_info(run_key).config) for run_key in dataset.list_runs(method=METHOD)]
    return sorted(runs, key=lambda run: run[1].sequence)
