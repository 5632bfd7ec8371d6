"""Where a model runs: in this process, on every GPU of the machine, or on a Dask cluster."""

import contextlib
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from fiftyone_fairness.models import base
from fiftyone_fairness.models.base import Job, Model
from fiftyone_fairness.models.runner import Done, Runner


class Engine:
    """Runs batches on one model, or on a copy per device."""

    def __init__(self, models: list[Model]) -> None:
        self.models = models
        self.identity = models[0].identity
        self.device = ", ".join(model.device for model in models)

    def usual_batch(self, on_cpu: int, on_gpu: int) -> int:
        return on_cpu if self.device.startswith("cpu") else on_gpu

    def run(self, work: Iterable[list[Job]]) -> Iterator[Done]:
        if len(self.models) == 1:
            yield from Runner(self.models[0]).run(work)
            return
        waiting: queue.SimpleQueue[list[Job]] = queue.SimpleQueue()
        for batch in work:
            waiting.put(batch)
        finished: queue.SimpleQueue[Done | None] = queue.SimpleQueue()

        def take() -> Iterator[list[Job]]:
            with contextlib.suppress(queue.Empty):
                while True:
                    yield waiting.get_nowait()

        def serve(model: Model) -> None:
            try:
                for done in Runner(model).run(take()):
                    finished.put(done)
            finally:
                list(take())  # after a failure, the other devices stop too
                finished.put(None)

        with ThreadPoolExecutor(len(self.models)) as pool:
            threads = [pool.submit(serve, model) for model in self.models]
            try:
                for _ in threads:
                    yield from iter(finished.get, None)
            finally:
                list(take())
            for thread in threads:
                thread.result()


@contextlib.contextmanager
def start(load: Callable[..., Model], model: Any, settings: Any, scheduler: Any) -> Iterator[Engine]:
    """Load `model` with `load(model, settings)` wherever it is to run."""
    if scheduler is not None:
        from fiftyone_fairness.models import cluster

        with cluster.connect(scheduler) as client:
            yield cluster.ClusterEngine(client, cluster.Recipe(load, model, settings))
    elif settings.device == "auto" and isinstance(model, str) and len(gpus := base.gpus()) > 1:
        yield Engine([load(model, replace(settings, device=gpu)) for gpu in gpus])
    else:
        yield Engine([load(model, settings)])
