"""Progress of a long step, as a terminal bar or through the caller's function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

Progress = bool | Callable[[float, str], None]
"""True for a bar, False for silence, or a function of the share done and a label."""


@contextmanager
def track(progress: Progress, label: str, total: int) -> Iterator[Callable[[int], object]]:
    """Yield a function that counts finished items."""
    if not callable(progress):
        with tqdm(total=total, desc=label, disable=None if progress else True, delay=1, leave=False) as bar:
            yield bar.update
        return

    done, reported = 0, -1

    def advance(n: int) -> None:
        nonlocal done, reported
        done += n
        share = min(done / max(total, 1), 1.0)
        if int(share * 100) > reported:
            reported = int(share * 100)
            progress(share, f"{label}: {done:,} of {total:,}")

    advance(0)
    yield advance
