"""Writing a folder whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from fiftyone_fairness.core import output_files
from fiftyone_fairness.errors import FairnessError


def new_target(path: object) -> Path:
    """The folder's full path. It must be new or empty."""
    folder = output_files.target(path).resolve()
    try:
        in_use = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    except OSError as error:
        raise _unwritable(folder, error) from error
    if in_use:
        raise FairnessError(f"{folder} is there already, and is no empty folder. Choose a new one.")
    return folder


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Give a hidden folder to write into, which takes the name of `folder` in one step if all goes well."""
    draft = folder.with_name(f".{folder.name}.{os.getpid()}.part")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(folder)
        draft.mkdir()
    except OSError as error:
        raise _unwritable(folder, error) from error
    try:
        yield draft
        if folder.exists():
            # This fails if anything was put there meanwhile.
            folder.rmdir()
        draft.rename(folder)
    except OSError as error:
        raise _unwritable(folder, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Those of processes that were killed while they wrote this folder."""
    for path in folder.parent.glob(".*.part"):
        name, _, process = path.stem.rpartition(".")
        if name == f".{folder.name}" and process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(path, ignore_errors=True)


def _unwritable(folder: Path, error: OSError) -> FairnessError:
    return FairnessError(f"{folder} cannot be written: {error.strerror or error}. Choose another.")
