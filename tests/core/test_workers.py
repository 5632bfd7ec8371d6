"""Worker processes give what threads give, wherever they are started, and never outlive their parent."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import fiftyone_fairness as fof
from fiftyone_fairness.core import limits, workers

pytestmark = pytest.mark.skipif(os.name != "posix", reason="only threads are used here")

# It has no guard for its main module, and prints its workers' ids once they are ready.
SCRIPT = """
import time, psutil
from fiftyone_fairness.core import workers
pool = workers.Workers(abs, 2)
pool.start_processes()
while pool._ready.qsize() < 2:
    time.sleep(0.02)
print(*(child.pid for child in psutil.Process().children()), flush=True)
time.sleep(60)
"""


@contextlib.contextmanager
def started(function):
    with contextlib.closing(workers.Workers(function, 2)) as pool:
        pool.start_processes()
        deadline = time.monotonic() + 60
        while pool._ready.qsize() < 2:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        yield pool


def test_arrays_come_back_whole_from_processes_and_then_from_threads_if_those_die():
    with started(np.arange) as pool:
        pool.function = None  # so that no thread can do the work
        results = [pool.submit([0, size, 3]).result() for size in (500_000, 10)]
        pool.function = np.arange
        for process in pool._processes:
            process._child.kill()
        results += [pool.submit([0, 7, 3]).result() for _ in range(3)]

    for arrays, size in zip(results, (500_000, 10, 7, 7, 7), strict=True):
        assert [array.tolist() for array in arrays] == [[], list(range(size)), [0, 1, 2]]


def test_an_error_is_that_of_the_function_itself(monkeypatch):
    monkeypatch.setenv("FAIRNESS_MAX_CELLS", "many")

    with started(limits.limit) as pool:
        groups, refused = pool.submit(["GROUPS", "CELLS"]).result()
        with pytest.raises(KeyError, match="OTHER"):
            pool.submit(["OTHER"]).result()

    assert groups == 1000 and isinstance(refused, fof.FairnessError)
    assert all(process._child.returncode is not None for process in pool._processes)


def test_a_killed_script_leaves_no_process_behind(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as script:
        children = [psutil.Process(int(pid)) for pid in script.stdout.readline().split()]
        script.send_signal(signal.SIGKILL)

    def is_running(child):
        with contextlib.suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 15
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(children) == 2 and not any(map(is_running, children))
