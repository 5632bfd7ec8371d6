"""Batching and devices, on a stand-in model: no GPU is needed, and none is exercised."""

import operator
import time
from dataclasses import dataclass

import pytest
from PIL import Image

from fiftyone_fairness import FairnessError
from fiftyone_fairness.models import base, engines, runner
from fiftyone_fairness.models.base import DetectorSettings, Job
from fiftyone_fairness.models.runner import batches

JOBS = [Job(str(i), str(i)) for i in range(40)]


@dataclass
class Doubler:
    device: str
    room: int = 99
    error: Exception | None = None

    def __post_init__(self):
        self.identity, self.sizes = {}, []

    def prepare(self, job):
        return int(job.path)

    def predict(self, batch):
        if len(batch) > self.room:
            import torch

            raise self.error or torch.cuda.OutOfMemoryError()
        self.sizes.append(len(batch))
        time.sleep(0.01)
        return [2 * number for number in batch]


def results(engine, size):
    return sorted(result for done in engine.run(batches(JOBS, size)) for _, result in done.results)


def test_a_batch_shrinks_when_memory_runs_out():
    model = Doubler("cuda:0", room=5)

    assert results(engines.LocalEngine([model]), 16) == list(range(0, 80, 2))
    assert max(model.sizes) == 4
    with pytest.raises(FairnessError, match="One image does not fit"):
        results(engines.LocalEngine([Doubler("cuda:0", room=0)]), 16)


def test_a_plain_error_shrinks_the_batch_on_mps_and_is_never_taken_for_lack_of_memory():
    error = RuntimeError("out of memory, or perhaps not")

    assert results(engines.LocalEngine([Doubler("mps", 5, error)]), 16) == list(range(0, 80, 2))
    for device, room in (("mps", 0), ("cpu", 5)):
        with pytest.raises(RuntimeError, match="perhaps not"):
            results(engines.LocalEngine([Doubler(device, room, error)]), 16)


def test_every_gpu_gets_a_copy_and_a_share(monkeypatch):
    monkeypatch.setattr(base, "gpus", lambda: ["cuda:0", "cuda:1"])

    with engines.start(lambda _, settings: Doubler(settings.device), "name", DetectorSettings(), None) as engine:
        assert results(engine, 2) == list(range(0, 80, 2))

    assert engine.device == "cuda:0, cuda:1"
    assert all(model.sizes for model in engine.models)


def test_a_failure_on_one_gpu_stops_the_run():
    with pytest.raises(FairnessError):
        results(engines.LocalEngine([Doubler("cuda:0"), Doubler("cuda:1", room=0)]), 2)


@pytest.mark.parametrize(
    ("gpus", "mps", "expected"), [(["cuda:0"], True, "cuda:0"), ([], True, "mps"), ([], False, "cpu")]
)
def test_auto_prefers_cuda_then_mps(monkeypatch, gpus, mps, expected):
    monkeypatch.setattr(base, "gpus", lambda: gpus)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: mps)

    assert base.choose_device("auto") == expected
    with pytest.raises(FairnessError, match="no device 'cuda:7'"):
        base.choose_device("cuda:7")


class PhotoMeasurer:
    """Its workers can be processes. Each result is the size of a photo, as it is decoded."""

    device = "cpu"
    portable_prepare = staticmethod(operator.methodcaller("read", None))

    def predict(self, batch):
        return [size for _, size in batch]


def test_processes_take_over_the_decoding_and_end_with_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_WAITED", 0)
    monkeypatch.setattr(runner, "_SHARE_WAITED", 0)
    for width in range(1, 8):
        Image.new("RGB", (width, 5)).save(tmp_path / f"{width}.png")
    jobs = [Job(str(width), str(tmp_path / f"{width}.png")) for width in range(8)]
    running = runner.Runner(PhotoMeasurer())

    def until_processes_have_worked():
        deadline = time.monotonic() + 60
        while running._workers._ready.empty():
            assert time.monotonic() < deadline
            yield jobs
        yield from [jobs] * 5

    for done in running.run(until_processes_have_worked()):
        assert [size for _, size in done.results] == [(width, 5) for width in range(1, 8)]
        assert list(done.unreadable) == [jobs[0].path]
    assert all(process._child.returncode is not None for process in running._workers._processes)
