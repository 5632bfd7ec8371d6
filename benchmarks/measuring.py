"""Timing, peak memory and the table that the benchmarks print."""

import gc
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor


def seconds(work, repeat=1):
    """The best of `repeat` runs."""
    times = []
    for _ in range(repeat):
        gc.collect()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def alone(statement, setup="", database=True):
    """The seconds that a statement takes in a new process, and that process's peak memory in GB."""
    imports = (
        "import fiftyone as fo, fiftyone_fairness as fof, fiftyone_fairness.store.reading\n"
        "fof.load_facet, fof.evaluate, fo.list_datasets()\n"
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run, statement, imports + setup if database else setup).result()


def _run(statement, setup):
    warnings.simplefilter("ignore")
    scope = {}
    exec(setup, scope)
    return seconds(lambda: exec(statement, scope)), _peak_gigabytes()


def _peak_gigabytes():
    # On Linux, ru_maxrss would include the parent's memory at the fork.
    try:
        with open("/proc/self/status") as status:  # noqa: PTH123
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1e6
    except OSError:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def heading(title):
    print(f"\n### {title}\n\n| ours | s | peer | s | ratio | target |\n|---|--:|---|--:|--:|---|", flush=True)


def faster(ours, our_time, peer, peer_time, at_least=None):
    ratio = peer_time / our_time
    target = "" if at_least is None else f"{at_least:,} or more{'' if ratio >= at_least else ': **missed**'}"
    print(
        f"| {ours} | {_figure(our_time)} | {peer} | {_figure(peer_time)} | {_figure(ratio)} times as fast | {target} |",
        flush=True,
    )


def longer(ours, our_time, peer, peer_time, at_most=None):
    ratio = our_time / peer_time
    target = "" if at_most is None else f"{at_most} or less{'' if ratio <= at_most else ': **missed**'}"
    print(
        f"| {ours} | {_figure(our_time)} | {peer} | {_figure(peer_time)} | {ratio:.2f} times as long | {target} |",
        flush=True,
    )


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
