"""Video files: what their headers say, and their frames as pictures. Frames are numbered from 1."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError

SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv")
MOST_FRAMES = 10_000_000
"""Four days at 30 frames a second. A higher frame number comes from a damaged file."""


@dataclass(frozen=True, slots=True)
class VideoHeader:
    """What is known of a video without decoding it. The rate and the count are None where the file gives none."""

    width: int
    height: int
    frame_rate: float | None
    n_frames: int | None


def read_header(path: str) -> VideoHeader:
    import cv2

    with _opened(path) as capture:
        width = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        frame_rate = capture.get(cv2.CAP_PROP_FPS)
        n_frames = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    limits.enforce("IMAGE_PIXELS", width * height, path, "pixels in a frame")
    return VideoHeader(
        width, height, frame_rate if frame_rate > 0 else None, n_frames if 0 < n_frames <= MOST_FRAMES else None
    )


def read_frames(path: str, numbers: Sequence[int]) -> Iterator[tuple[int, Image.Image]]:
    """These frames, whose numbers must rise, in one pass over the file. Raises where the file ends before them.

    It never seeks, as in many formats a seek lands near the frame that was asked for, and not on it.
    """
    import cv2

    with _opened(path) as capture:
        position = 0
        for number in numbers:
            while position < number and capture.grab():
                position += 1
            pixels = capture.retrieve()[1] if position == number else None
            if pixels is None:
                raise FairnessError(
                    f"{path} is cut short or damaged: it ends after frame {min(position, number - 1):,}, and should "
                    f"reach frame {numbers[-1]:,}."
                )
            yield number, Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    import cv2

    # OpenCV would also take an address on the network, or a pattern of file names.
    if not Path(path).is_file():
        raise FairnessError(f"{path} cannot be read: the file is missing.")
    capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise FairnessError(f"{path} cannot be read: it is cut short, damaged or not a video.")
        yield capture
    finally:
        capture.release()
