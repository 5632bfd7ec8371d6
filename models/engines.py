"""Where a model runs: in this process, on every GPU of the machine, or on a Dask cluster."""

import contextlib
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Protocol

from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.models import base, cluster
from fiftyone_fairness.models.base import Job, Model
from fiftyone_fairness.models.runner import Done, Runner


class Engine(Protocol):
    """A model that is ready to run, wherever it is."""

    identity: Provenance
    device: str

    def run(self, work: Iterable[list[Job]]) -> Iterator[Done]:
        """The results of each batch, in any order."""


class LocalEngine:
    """Runs batches on one model, or on a copy for each device."""

    def __init__(self, models: list[Model]) -> None:
        self.models = models
        self.identity = models[0].identity
        self.device = ", ".join(model.device for model in models)

    def run(self, work: Iterable[list[Job]]) -> Iterator[Done]:
        if len(self.models) == 1:
            return Runner(self.models[0]).run(work)
        return self._share(work)

    def _share(self, work: Iterable[list[Job]]) -> Iterator[Done]:
        """Each device has a thread, which takes the next batch whenever it is free."""
        waiting: queue.SimpleQueue[list[Job]] = queue.SimpleQueue()
        for batch in work:
            waiting.put(batch)
        # A device puts None here when it has stopped.
        finished: queue.SimpleQueue[Done | None] = queue.SimpleQueue()

        def take() -> Iterator[list[Job]]:
            with contextlib.suppress(queue.Empty):
                while True:
                    yield waiting.get_nowait()

        def discard_the_rest() -> None:
            list(take())

        def serve(model: Model) -> None:
            try:
                for done in Runner(model, len(self.models)).run(take()):
                    finished.put(done)
            finally:
                discard_the_rest()  # after a failure, the other devices stop too
                finished.put(None)

        with ThreadPoolExecutor(len(self.models)) as pool:
            threads = [pool.submit(serve, model) for model in self.models]
            try:
                for _ in threads:
                    yield from iter(finished.get, None)
            finally:
                discard_the_rest()
            for thread in threads:
                thread.result()


def usual_batch(engine: Engine, *, on_cpu: int, on_gpu: int) -> int:
    return on_cpu if engine.device.startswith("cpu") else on_gpu


@contextlib.contextmanager
def start(load: Callable[..., Model], model: Any, settings: Any, scheduler: Any) -> Iterator[Engine]:
    """Load `model` with `load(model, settings)` wherever it is to run."""
    if scheduler is not None:
        with cluster.connect(scheduler) as client:
            yield cluster.ClusterEngine(client, cluster.Recipe(load, model, settings))
        return
    # Only a name can be loaded several times. An object is one model, on one device.
    gpus = base.gpus() if settings.device == "auto" and isinstance(model, str) else []
    if len(gpus) > 1:
        yield LocalEngine([load(model, replace(settings, device=gpu)) for gpu in gpus])
    else:
        yield LocalEngine([load(model, settings)])
