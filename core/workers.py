"""Work on every core, in processes that cannot outlive their parent.

`multiprocessing` does not serve here. It runs an unguarded script again, is refused within a Dask worker, and leaves
its processes behind when the parent is killed. These start from `worker_main.py`, and end when their socket closes.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fiftyone_fairness.errors import FairnessError

_MOST_CORES = 16
_IDLE_SECONDS = 30
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
# glibc would hand each picture's memory back to the kernel, and getting it again takes a quarter of a worker's time.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


def cores() -> int:
    """How many this process may use, which in a container can be fewer than the machine has."""
    import joblib  # the worker processes import this file, and have no need of it

    return min(joblib.cpu_count(), _MOST_CORES)


class Workers:
    """Threads that apply a function to items. After `start_processes`, each hands its items to a process that is ready.

    Whatever a process cannot do, its thread does after all. So results and errors are the same with or without them.
    """

    def __init__(self, function: Callable[[Any], Any], count: int) -> None:
        self.function = function
        self.count = count
        self._threads = ThreadPoolExecutor(count, thread_name_prefix="fairness-worker")
        self._processes: list[_Process] = []
        self._ready: queue.SimpleQueue[_Process] = queue.SimpleQueue()

    def start_processes(self) -> None:
        """Start those that are lacking, without waiting for them. The function must pickle."""
        if os.name != "posix" or self.count == 1:
            return
        self._processes = [process for process in self._processes if not process.has_retired]
        with contextlib.suppress(OSError):
            while len(self._processes) < self.count:
                self._processes.append(_Process(self.function, self._ready.put))

    def submit(self, items: Sequence[Any], *, here: bool = False) -> Future[list[Any]]:
        """Each item's result, or the `FairnessError` that it raised. Items that do not pickle must be done `here`."""
        return self._threads.submit(self._in_thread if here else self._anywhere, items)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.stop()

    def _anywhere(self, items: Sequence[Any]) -> list[Any]:
        results = None
        with contextlib.suppress(queue.Empty, OSError, EOFError):
            process = self._ready.get_nowait()
            results = process.apply(items)
            self._ready.put(process)
        return self._in_thread(items) if results is None else results

    def _in_thread(self, items: Sequence[Any]) -> list[Any]:
        results = []
        for item in items:
            try:
                results.append(self.function(item))
            except FairnessError as error:
                results.append(error)
        return results


class _Process:
    """Items and results go through a socket. The arrays in the results go through memory that both sides share."""

    def __init__(self, function: Callable[[Any], Any], when_ready: Callable[["_Process"], None]) -> None:
        self._connection, theirs = Pipe()
        self._shared = _nameless_file()
        descriptors = (theirs.fileno(), self._shared.fileno())
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("worker_main.py"), *map(str, descriptors)],
                env={**os.environ, **_ONE_THREAD, **_KEEP_MEMORY, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        threading.Thread(target=self._watch, args=(pickle.dumps(function), when_ready), daemon=True).start()

    @property
    def has_retired(self) -> bool:
        """Whether it has ended for lack of work. One that failed is not worth starting again."""
        return self._child.returncode == 0

    def _watch(self, function: bytes, when_ready: Callable[["_Process"], None]) -> None:
        with contextlib.suppress(OSError, EOFError):
            self._connection.send_bytes(function)
            self._connection.recv()
            when_ready(self)
        self._child.wait()

    def apply(self, items: Sequence[Any]) -> list[Any] | None:
        """None if any item failed."""
        self._connection.send((items, Image.MAX_IMAGE_PIXELS))
        pickled, sizes = self._connection.recv()
        buffers = [np.empty(size, np.uint8).data for size in sizes]
        self._shared.seek(0)
        if [self._shared.readinto(buffer) for buffer in buffers] != sizes:
            return None
        return pickle.loads(pickled, buffers=buffers)

    def stop(self) -> None:
        self._child.kill()
        self._child.wait()
        self._shared.close()


def _nameless_file() -> Any:
    """It goes when its last user does. On Linux it lies in memory, and does not count against a small /dev/shm."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("fairness"), "r+b", buffering=0)
    return tempfile.TemporaryFile(buffering=0)


def serve(socket: int, shared_file: int) -> None:
    """A process's whole life. Once the parent is gone, reading from the socket or writing to it raises and ends it."""
    connection = Connection(socket)
    shared = os.fdopen(shared_file, "r+b", buffering=0)
    function = connection.recv()
    connection.send("ready")
    while connection.poll(_IDLE_SECONDS):
        # The user may have set Pillow's limit, and a photo must meet the same one wherever it is read.
        items, Image.MAX_IMAGE_PIXELS = connection.recv()
        try:
            results = [function(item) for item in items]
        except Exception:  # the parent does these items again, and so gets the error itself
            results = None
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(results, protocol=5, buffer_callback=buffers.append)
        sizes = [buffer.raw().nbytes for buffer in buffers]
        shared.seek(0)
        if [shared.write(buffer.raw()) for buffer in buffers] != sizes:
            raise OSError("The shared file is full.")
        connection.send((pickled, sizes))
