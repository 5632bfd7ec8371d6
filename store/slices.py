"""Searches for slices, and slices that were kept, as stock FiftyOne custom runs. The newest of a name counts."""

import base64
from dataclasses import dataclass

import fiftyone as fo

from fiftyone_fairness.store import private, runs

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Runs:
    """Stored bytes by name. `method` tells these runs from all others."""

    method: str

    def names(self, dataset: fo.Dataset) -> list[str]:
        return sorted({config.stored_name for _, config in runs.configs(dataset, self.method) if config.complete})

    def load(self, dataset: fo.Dataset, name: str) -> bytes | None:
        run_keys = [
            key for key, config in runs.configs(dataset, self.method) if config.stored_name == name and config.complete
        ]
        if not run_keys:
            return None
        private.refresh_runs(dataset)
        results = dataset.load_run_results(run_keys[-1], cache=False, load_view=False)
        return None if results is None else base64.b64decode(results.content)

    def save(self, dataset: fo.Dataset, name: str, content: bytes, *, owner: str | None = None) -> None:
        """Replace what has this name or this `owner`. A call that is killed leaves the old or the new."""
        earlier = {
            run_key: config.sequence
            for run_key, config in runs.configs(dataset, self.method)
            if config.stored_name == name or (owner is not None and config.owner == owner)
        }
        config = {"method": self.method, "format_version": FORMAT_VERSION, "stored_name": name, "owner": owner}
        runs.write(dataset, "fairness_slices", config, {"content": base64.b64encode(content).decode()}, earlier)

    def delete_owned_by(self, dataset: fo.Dataset, owner: str) -> None:
        for run_key, config in runs.configs(dataset, self.method):
            if config.owner == owner:
                dataset.delete_run(run_key)


SEARCHES = Runs("fiftyone_fairness_discovery")
"""By a digest of the audit's outcomes, so that a search outlives a rename, or a rerun that changes no score."""
KEPT = Runs("fiftyone_fairness_slice")
"""By the name of the attribute."""
