"""Running Python in another process, on the tests' database."""

import subprocess
import sys
import time


def python(code, *, timeout=240, **options):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def kill_during(setup, work, delay):
    """Run `work` over and over, and SIGKILL the process `delay` seconds after it began."""
    code = (
        f"import fiftyone as fo, fiftyone_fairness as fof\n{setup}\nprint('ready', flush=True)\nwhile True:\n    {work}"
    )
    with subprocess.Popen([sys.executable, "-W", "ignore", "-c", code], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line == "ready\n" for line in process.stdout)
            time.sleep(delay)
            assert process.poll() is None
        finally:
            process.kill()
