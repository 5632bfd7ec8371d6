"""Searches for slices, and slices that were kept, as stock FiftyOne custom runs. The newest of a name counts."""

import base64
import time
import uuid
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import fiftyone as fo

from fiftyone_fairness.store import private, runs

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Runs:
    """Stored bytes by name. `method` tells these runs from all others."""

    method: str

    def names(self, dataset: fo.Dataset) -> list[str]:
        return sorted({config.stored_name for _, config in self._all(dataset) if config.complete})

    def load(self, dataset: fo.Dataset, name: str) -> bytes | None:
        run_keys = [key for key, config in self._all(dataset) if config.stored_name == name and config.complete]
        if not run_keys:
            return None
        private.refresh_runs(dataset)
        results = dataset.load_run_results(run_keys[-1], cache=False, load_view=False)
        return None if results is None else base64.b64decode(results.content)

    def save(self, dataset: fo.Dataset, name: str, content: bytes, *, owner: str | None = None) -> None:
        """Replace what has this name or this `owner`. A call that is killed leaves the old or the new."""
        earlier = [
            (run_key, config)
            for run_key, config in self._all(dataset)
            if config.stored_name == name or (owner is not None and config.owner == owner)
        ]
        sequence = max([time.time_ns() // 1000, *(config.sequence + 1 for _, config in earlier)])
        config = dataset.init_run(
            method=self.method,
            format_version=FORMAT_VERSION,
            stored_name=name,
            owner=owner,
            sequence=sequence,
            complete=False,
        )
        run_key = f"fairness_slices_{uuid.uuid4().hex[:12]}"
        dataset.register_run(run_key, config)
        results = dataset.init_run_results(run_key, content=base64.b64encode(content).decode())
        dataset.save_run_results(run_key, results, cache=False)
        config.complete = True
        dataset.update_run_config(run_key, config)
        for earlier_key, _ in earlier:
            dataset.delete_run(earlier_key)

    def delete_owned_by(self, dataset: fo.Dataset, owner: str) -> None:
        for run_key, config in self._all(dataset):
            if config.owner == owner:
                dataset.delete_run(run_key)

    def _all(self, dataset: fo.Dataset) -> list[tuple[str, Any]]:
        stored = runs.stored(dataset, {"method": self.method})
        configs = [(run["key"], SimpleNamespace(**run["config"])) for run in stored]
        return sorted(configs, key=lambda run: run[1].sequence)


SEARCHES = Runs("fiftyone_fairness_discovery")
"""By a digest of the audit's outcomes, so that a search outlives a rename, or a rerun that changes no score."""
KEPT = Runs("fiftyone_fairness_slice")
"""By the name of the attribute."""
