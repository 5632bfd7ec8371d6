"""Audits as stock FiftyOne custom runs. `docs/storage.md` gives the format.

Every save is a new run, marked complete as its last step. An audit is the newest complete run with its key, so a
process that dies at any point leaves either the old audit or the new one.
"""

import base64
import contextlib
import hashlib
import json
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import fiftyone as fo
from pymongo.errors import PyMongoError

from fiftyone_fairness.analysis.stored.codec import FORMAT_VERSION
from fiftyone_fairness.errors import FairnessError, no_such
from fiftyone_fairness.store import private
from fiftyone_fairness.store.private import Document, Samples

METHOD = "fiftyone_fairness"
_KEPT = "fairness_kept"
# A run's document holds at most 16 MB, for all its metrics.
_MOST_KEPT_BYTES = 2**18


@dataclass(frozen=True)
class Run:
    """A stored audit. `key` is the user's name for it, and `run_key` is FiftyOne's.

    `view_stages` are FiftyOne's JSON texts. They are kept here so that an open audit outlives a rerun.
    """

    run_key: str
    key: str
    complete: bool
    sequence: int
    record: dict[str, Any]
    view_stages: list[str]


@dataclass(frozen=True)
class Shelf:
    """What was worked out from a run's table, kept in the run's own document so that it goes when the run does.

    A run's table never changes. This only saves time, so a database that cannot be reached or written to is no error.
    """

    dataset_id: Any
    run_key: str

    def load(self, name: str, edition: str) -> bytes | None:
        slot = _slot(name)
        with contextlib.suppress(PyMongoError):
            wanted = {**self._run, f"{_KEPT}.{slot}.edition": edition}
            found = private.database().runs.find_one(wanted, [f"{_KEPT}.{slot}"])
            if found is not None:
                return bytes(found[_KEPT][slot]["content"])
        return None

    def save(self, name: str, edition: str, content: bytes) -> None:
        if len(content) > _MOST_KEPT_BYTES:
            return
        entry = {f"{_KEPT}.{_slot(name)}": {"edition": edition, "content": content}}
        with contextlib.suppress(PyMongoError):
            private.database().runs.update_one(self._run, {"$set": entry})

    @property
    def _run(self) -> Document:
        return {"_dataset_id": self.dataset_id, "key": self.run_key}


def _slot(name: str) -> str:
    """A metric's name may hold a dot, and that of a field may not."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]


def check_key(key: object, role: str = "an audit's key") -> None:
    if not isinstance(key, str) or not key.strip() or not key.isprintable():
        raise FairnessError(f"{key!r} cannot be {role}. Give a short line of text.")


def current(samples: Samples, key: str | None = None) -> dict[str, Run]:
    """The run of each audit, or of the one with this key, by its key."""
    runs = sorted((run for run in _runs(private.root(samples), key) if run.complete), key=lambda run: run.sequence)
    return dict(sorted({run.key: run for run in runs}.items()))


def find(samples: Samples, key: str) -> Run:
    found = current(samples, key) if isinstance(key, str) else {}
    if not found:
        raise no_such(f"audit in {private.root(samples).name!r} with the key", key, current(samples))
    return found[key]


def save(samples: Samples, key: str, record: dict[str, Any], table: bytes) -> Run:
    dataset = private.root(samples)
    config = {"method": METHOD, "format_version": FORMAT_VERSION, "audit_key": key, "record": json.dumps(record)}
    earlier = {run.run_key: run.sequence for run in _runs(dataset, key)}
    run_key, sequence = write(samples, "fairness", config, {"outcomes": base64.b64encode(table).decode()}, earlier)
    return Run(run_key, key, True, sequence, record, private.run_view_stages(dataset, run_key))


def write(
    samples: Samples, prefix: str, config: Document, results: Document, earlier: Mapping[str, int]
) -> tuple[str, int]:
    """Store a run, mark it complete, and only then delete those that it replaces. Returns its key and its sequence.

    Args:
        prefix: how its key starts.
        earlier: the sequence of each run that it replaces, by that run's key.
    """
    dataset = private.root(samples)
    # The time in microseconds orders runs, unless a clock has gone back.
    sequence = max([time.time_ns() // 1000, *(before + 1 for before in earlier.values())])
    run_key = f"{prefix}_{uuid.uuid4().hex[:12]}"
    run_config = samples.init_run(**config, sequence=sequence, complete=False)
    samples.register_run(run_key, run_config)
    samples.save_run_results(run_key, samples.init_run_results(run_key, **results), cache=False)
    run_config.complete = True
    dataset.update_run_config(run_key, run_config)
    if earlier:
        private.refresh_runs(dataset)  # another process may have stored their results since
    for earlier_key in earlier:
        dataset.delete_run(earlier_key)
    return run_key, sequence


def load_table(samples: Samples, run: Run) -> bytes:
    private.refresh_runs(private.root(samples))
    results = private.root(samples).load_run_results(run.run_key, cache=False, load_view=False)
    if results is None:
        raise FairnessError(f"The results of the audit {run.key!r} are gone. Evaluate again.")
    return base64.b64decode(results.outcomes)


def load_view(samples: Samples, run: Run) -> Samples:
    """The dataset or view that was evaluated."""
    if not run.view_stages:
        return private.root(samples)
    try:
        return private.view_from_json(private.root(samples), f"[{', '.join(run.view_stages)}]")
    except (ValueError, KeyError, AttributeError) as error:
        raise FairnessError(
            f"The view of the audit {run.key!r} no longer fits the dataset ({error}). Evaluate again."
        ) from error


def rename(samples: Samples, key: str, new_key: str) -> None:
    check_key(new_key)
    dataset = private.root(samples)
    run = find(samples, key)
    private.refresh_runs(dataset)
    if new_key != key and current(dataset, new_key):
        raise FairnessError(f"An audit with the key {new_key!r} exists. Choose another key, or delete that one first.")
    # Older runs that a killed save left behind would otherwise become the audit of the old key.
    for other in _runs(dataset, key):
        if other.run_key != run.run_key:
            dataset.delete_run(other.run_key)
    config = dataset.get_run_info(run.run_key).config
    config.audit_key = new_key
    dataset.update_run_config(run.run_key, config)


def delete(samples: Samples, key: str) -> None:
    dataset = private.root(samples)
    find(dataset, key)
    private.refresh_runs(dataset)
    # Oldest first, so that an interrupted deletion never brings an older run back.
    for run in sorted(_runs(dataset, key), key=lambda run: run.sequence):
        dataset.delete_run(run.run_key)


def stored(dataset: fo.Dataset, config: Document) -> list[Document]:
    """The documents of the runs with these values in their config, as the database has them now.

    `list_runs(method=...)` takes time in the square of the number of runs.
    """
    database = private.database()
    linked = (database.datasets.find_one({"_id": private.dataset_id(dataset)}, ["runs"]) or {}).get("runs", {})
    if set(linked) != set(dataset.list_runs()):
        private.refresh_runs(dataset)
    wanted = {f"config.{name}": value for name, value in config.items()}
    return list(database.runs.find({"_id": {"$in": list(linked.values())}, **wanted}, ["key", "config", "view_stages"]))


def configs(dataset: fo.Dataset, method: str) -> list[tuple[str, Any]]:
    """The key and the config of each run of this method, oldest first."""
    found = [(run["key"], SimpleNamespace(**run["config"])) for run in stored(dataset, {"method": method})]
    return sorted(found, key=lambda run: run[1].sequence)


def _runs(dataset: fo.Dataset, key: str | None = None) -> list[Run]:
    wanted = {"method": METHOD} if key is None else {"method": METHOD, "audit_key": key}
    runs = []
    for document in stored(dataset, wanted):
        config = document["config"]
        record = json.loads(config["record"])
        view_stages = document.get("view_stages") or []
        runs.append(
            Run(document["key"], config["audit_key"], config["complete"], config["sequence"], record, view_stages)
        )
    return runs
