"""Running a model over many images: decoding ahead of it, in batches that shrink when memory runs out."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models.base import Job, Model


@dataclass
class Done:
    """A finished batch: the results by job, and why each other job's image could not be read."""

    results: list[tuple[Job, Any]]
    unreadable: dict[str, str]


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
    """Feeds batches to one model, and decodes the next batch while it runs."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._largest_batch: int | None = None

    def run(self, work: Iterable[list[Job]]) -> Iterator[Done]:
        # On a CPU, more decoders than one would only take cores from the model.
        workers = 1 if self.model.device == "cpu" else min(os.cpu_count() or 1, 16)
        ahead: deque[list[tuple[Job, Future[Any]]]] = deque()
        pool = ThreadPoolExecutor(workers, thread_name_prefix="fairness-decode")
        try:
            for batch in work:
                ahead.append([(job, pool.submit(self.model.prepare, job)) for job in batch])
                if len(ahead) > 1:
                    yield self._finish(ahead.popleft())
            while ahead:
                yield self._finish(ahead.popleft())
        finally:
            pool.shutdown(cancel_futures=True)

    def _finish(self, pending: list[tuple[Job, Future[Any]]]) -> Done:
        ready = []
        unreadable = {}
        for job, future in pending:
            try:
                ready.append((job, future.result()))
            except FairnessError as error:
                unreadable[job.path] = str(error)
        results = self._predict([prepared for _, prepared in ready])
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
