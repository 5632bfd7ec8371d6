"""Running Python in another process, on the tests' database."""

import multiprocessing
import subprocess
import sys
import time
import warnings

# Importing FiftyOne takes seconds. A server does that once, and each process that needs it is a fork of the server.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["fiftyone", "fiftyone_fairness.api.datasets.audits"])
_IMPORTS = "import fiftyone as fo, fiftyone_fairness as fof\n"
_TIMEOUT = 240


def python(code, *, timeout=_TIMEOUT, **options):
    """What the code prints in a new interpreter, which has imported nothing."""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def exit_status(code):
    """Of a process that runs the code, with `fo` and `fof` imported."""
    process = _FORKS.Process(target=_run, args=(code,))
    process.start()
    process.join(_TIMEOUT)
    process.kill()
    return process.exitcode


def kill_during(setup, work, delay):
    """Run `work` over and over, and SIGKILL the process `delay` seconds after it began."""
    reader, writer = _FORKS.Pipe(duplex=False)
    process = _FORKS.Process(target=_run, args=(f"{setup}\nready.send(True)\nwhile True:\n    {work}", writer))
    process.start()
    writer.close()
    try:
        assert reader.recv()
        time.sleep(delay)
        assert process.is_alive()
    finally:
        process.kill()
        process.join()


def _run(code, ready=None):
    warnings.simplefilter("ignore")
    exec(_IMPORTS + code, {"ready": ready})
