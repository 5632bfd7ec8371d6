"""Running a model on Dask workers. They get paths and return labels; only the client touches the database."""

import contextlib
import itertools
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models import base
from fiftyone_fairness.models.base import Job, Model
from fiftyone_fairness.models.runner import Done, Runner

_WAIT_SECONDS = 60
_BATCHES_PER_WORKER = 3
_loaded: dict[str, Runner] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Recipe:
    """How a worker gets the model. `per_machine` workers share the cores of one machine."""

    load: Callable[..., Model]
    model: Any
    settings: Any
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    per_machine: int = 1


@contextlib.contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    distributed = base.need("distributed", "distributed")
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise FairnessError(
            f"No Dask scheduler answers at {scheduler!r}. Give an address such as 'tcp://host:8786'."
        ) from error
    with client:
        yield client


class ClusterEngine:
    """Runs batches on the workers of a Dask cluster."""

    def __init__(self, client: Any, recipe: Recipe) -> None:
        self.client = client
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            raise FairnessError(
                "The Dask cluster has no workers. Start one with `dask worker ADDRESS --nthreads 1`."
            ) from error
        machines = Counter(urlsplit(address).hostname for address in client.nthreads())
        self.recipe = replace(recipe, per_machine=max(machines.values(), default=1))
        self.identity, device = client.submit(_describe, self.recipe, pure=False).result()
        self.device = f"{device} (Dask)"

    def run(self, work: Iterable[list[Job]]) -> Iterator[Done]:
        """Keep a few batches per worker in flight. Dask gives a lost worker's batch to another."""
        from distributed import KilledWorker, as_completed

        batches = iter(work)
        in_flight = as_completed(loop=self.client.loop)

        def top_up() -> None:
            room = _BATCHES_PER_WORKER * max(len(self.client.nthreads()), 1) - in_flight.count()
            for batch in itertools.islice(batches, max(room, 0)):
                in_flight.add(self.client.submit(_run_batch, self.recipe, self.identity.weights, batch, pure=False))

        top_up()
        for future in in_flight:
            try:
                done = future.result()
            except KilledWorker as error:
                raise FairnessError(
                    "One batch killed every worker that tried it, most likely for lack of memory. Lower batch_size "
                    "and run again."
                ) from error
            future.release()
            top_up()
            yield done


def _runner(recipe: Recipe) -> Runner:
    """A worker loads the model once, and keeps only the latest."""
    if recipe.token not in _loaded:
        while _loaded:
            _loaded.popitem()[1].close()
        _loaded[recipe.token] = Runner(recipe.load(recipe.model, recipe.settings), recipe.per_machine)
    return _loaded[recipe.token]


def _describe(recipe: Recipe) -> tuple[Provenance, str]:
    with _lock:
        model = _runner(recipe).model
    return model.identity, model.device


def _run_batch(recipe: Recipe, weights: str | None, batch: list[Job]) -> Done:
    with _lock:
        runner = _runner(recipe)
        if runner.model.identity.weights != weights:
            raise FairnessError(
                f"The workers hold different weights under the name {recipe.model}. Give them all the same file."
            )
        return runner.run_one(batch)
