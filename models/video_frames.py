"""Running a model on the frames of videos. Each video is decoded once, and only as fast as the model takes it."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from PIL import Image

from fiftyone_fairness.core import alterations, videos
from fiftyone_fairness.errors import FairnessError, counted
from fiftyone_fairness.models.base import Job
from fiftyone_fairness.models.engines import Engine
from fiftyone_fairness.models.runner import Done, batches

# With several GPUs, an engine takes all its work at once. So it is given this many batches at a time.
_BATCHES_AT_ONCE = 8


@dataclass(frozen=True)
class FrameJob(Job):
    """A frame that is decoded already. Its `path` only serves messages."""

    picture: Image.Image | None = field(default=None, compare=False)

    def read(self, longest: int | None) -> tuple[Image.Image, tuple[int, int]]:
        assert self.picture is not None
        picture = self.picture if self.alteration is None else alterations.alter(self.picture, self.alteration)
        return picture, picture.size


@dataclass(frozen=True)
class VideoJob:
    """The frames to run of one video: their numbers, rising, and the key under which each result is stored."""

    path: str
    numbers: Sequence[int]
    keys: Sequence[str]


def run(engine: Engine, jobs: Iterable[VideoJob], batch_size: int, alteration: str | None) -> Iterator[Done]:
    """The results of each batch. A video that ends early is named, after the results of the frames that it has."""
    for job in jobs:
        unreadable: dict[str, str] = {}
        waiting = batches(_decoded(job, alteration, unreadable), batch_size)
        for first in waiting:
            yield from engine.run(itertools.chain([first], itertools.islice(waiting, _BATCHES_AT_ONCE - 1)))
        if unreadable:
            yield Done([], unreadable)


def _decoded(job: VideoJob, alteration: str | None, unreadable: dict[str, str]) -> Iterator[Job]:
    n_read = 0
    try:
        if not job.numbers:
            videos.read_header(job.path)
            raise FairnessError(f"{job.path} does not say how many frames it has. Run compute_metadata() first.")
        for key, (number, picture) in zip(job.keys, videos.read_frames(job.path, job.numbers), strict=True):
            n_read += 1
            yield FrameJob(key, f"{job.path}, frame {number}", None, alteration, picture=picture)
    except FairnessError as error:
        lost = f" That leaves {counted(len(job.numbers) - n_read, 'frame')} unread." if job.numbers else ""
        unreadable[job.path] = f"{error}{lost}"
