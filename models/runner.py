"""Running a model over many images: decoding ahead of it, in batches that shrink when memory runs out."""

import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from fiftyone_fairness.core import workers
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models.base import Job, Model

# The jobs that go to a worker together.
_JOBS_AT_ONCE = 4
# Processes take a moment and some memory to start. They are worth it once the model has spent this long, and this
# share of its time, waiting for images.
_SECONDS_WAITED = 0.5
_SHARE_WAITED = 0.2


@dataclass
class Done:
    """A finished batch: the results by job, and why each other job's image could not be read."""

    results: list[tuple[Job, Any]]
    unreadable: dict[str, str]


@dataclass
class _Pending:
    """A batch that is being decoded, in parts."""

    jobs: list[Job]
    parts: list[Future[list[Any]]]


def batches(jobs: Iterable[Job], size: int) -> Iterator[list[Job]]:
    """Whole images, until they hold `size` inputs."""
    batch: list[Job] = []
    inputs = 0
    for job in jobs:
        batch.append(job)
        inputs += job.size
        if inputs >= size:
            yield batch
            batch, inputs = [], 0
    if batch:
        yield batch


class Runner:
    """Feeds batches to one model, and decodes the next ones while it runs. `n_models` share the machine's cores."""

    def __init__(self, model: Model, n_models: int = 1) -> None:
        self.model = model
        self._largest_batch: int | None = None
        portable = getattr(model, "portable_prepare", None)
        self._is_portable = portable is not None
        count = max(workers.cores() // n_models, 2)
        # On a CPU, more decoders than one that share Python's lock would only take cores from the model.
        if model.device == "cpu" and not self._is_portable:
            count = 1
        self._workers = workers.Workers(portable or model.prepare, count)
        self._seconds_waited = self._seconds_predicted = 0.0

    def run(self, work: Iterable[list[Job]]) -> Iterator[Done]:
        """Run every batch, and then close."""
        ahead: deque[_Pending] = deque()
        try:
            for batch in work:
                ahead.append(self._start(batch))
                # However small the batches are, each process must have a task waiting.
                jobs_ahead = 2 * self._workers.count * _JOBS_AT_ONCE if self._may_leave(batch) else 1
                while sum(len(pending.jobs) for pending in ahead) - len(ahead[0].jobs) >= jobs_ahead:
                    yield self._finish(ahead.popleft())
            while ahead:
                yield self._finish(ahead.popleft())
        finally:
            self.close()

    def run_one(self, batch: list[Job]) -> Done:
        """Run a batch, and stay ready for more."""
        return self._finish(self._start(batch))

    def close(self) -> None:
        self._workers.close()

    def _start(self, batch: list[Job]) -> _Pending:
        may_leave = self._may_leave(batch)
        size = _JOBS_AT_ONCE if may_leave else 1
        parts = [batch[start : start + size] for start in range(0, len(batch), size)]
        return _Pending(batch, [self._workers.submit(part, here=not may_leave) for part in parts])

    def _may_leave(self, batch: list[Job]) -> bool:
        """Whether other processes can prepare these jobs. Another kind of job may hold its pixels already."""
        return self._is_portable and all(type(job) is Job for job in batch)

    def _finish(self, pending: _Pending) -> Done:
        started = time.perf_counter()
        prepared = [item for part in pending.parts for item in part.result()]
        decoded = time.perf_counter()
        ready = []
        unreadable = {}
        for job, item in zip(pending.jobs, prepared, strict=True):
            if isinstance(item, FairnessError):
                unreadable[job.path] = str(item)
            else:
                ready.append((job, item))
        results = self._predict([item for _, item in ready])

        self._seconds_waited += decoded - started
        self._seconds_predicted += time.perf_counter() - decoded
        is_kept_waiting = self._seconds_waited > max(_SECONDS_WAITED, _SHARE_WAITED * self._seconds_predicted)
        if is_kept_waiting and self._may_leave(pending.jobs):
            self._workers.start_processes()
        return Done([(job, result) for (job, _), result in zip(ready, results, strict=True)], unreadable)

    def _predict(self, inputs: Sequence[Any]) -> list[Any]:
        results: list[Any] = []
        while len(results) < len(inputs):
            part = inputs[len(results) :][: self._largest_batch]
            try:
                results += self.model.predict(part)
            except (RuntimeError, MemoryError) as error:
                out_of_memory = _is_out_of_memory(error)
                # MPS and some of CUDA's libraries run out with a plain RuntimeError, so there any is worth a retry.
                worth_a_retry = out_of_memory or self.model.device != "cpu"
                if worth_a_retry and len(part) > 1:
                    self._largest_batch = len(part) // 2
                elif out_of_memory:
                    raise FairnessError(
                        f"One image does not fit in the memory of {self.model.device}. Use a smaller model, half=True "
                        "or device='cpu'."
                    ) from error
                else:
                    raise
        return results


def _is_out_of_memory(error: Exception) -> bool:
    # A model that is a plain function may run where torch is not installed.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(error, torch.cuda.OutOfMemoryError):
        return True
    return isinstance(error, MemoryError)
