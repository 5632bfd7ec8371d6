"""Unpacking tar and zip archives: regular files only, inside their own folder, all or nothing."""

import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from fiftyone_fairness.core import limits
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders.files import check_expansion

_SUFFIXES = (".gz", ".tgz", ".tar", ".zip")
_MEGABYTE = 2**20


def is_archive(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith(_SUFFIXES) and not name.endswith((".csv.gz", ".json.gz")) and not name.startswith(".")


def unpack(archive: Path, into: Path, progress: Progress) -> Path:
    """Unpack into a folder under `into` that is named after the archive and its size, unless that exists already."""
    target = into / f"{archive.name}-{archive.stat().st_size}"
    if target.is_dir():
        return target
    try:
        into.mkdir(parents=True, exist_ok=True)
        for leftover in into.iterdir():
            if leftover.name.startswith(f".{target.name}."):
                shutil.rmtree(leftover, ignore_errors=True)
        staging = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=into))
    except OSError as error:
        raise FairnessError(f"Cannot unpack {archive.name} into {into} ({error}). Pass unpack_dir=.") from error
    try:
        _extract(archive, staging, progress)
        staging.chmod(into.stat().st_mode)
        staging.rename(target)
    except (OSError, EOFError, ValueError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, FairnessError):
            raise
        raise FairnessError(
            f"{archive.name} cannot be unpacked ({str(error).splitlines()[0]}). If the download was cut off, "
            "download it again."
        ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return target


def _extract(archive: Path, folder: Path, progress: Progress) -> None:
    total = position = 0
    megabytes = archive.stat().st_size // _MEGABYTE
    with archive.open("rb") as raw, track(progress, f"Unpacking {archive.name} (MB)", megabytes) as advance:
        for count, (name, size, content) in enumerate(_members(raw), start=1):
            parts = PurePosixPath(name.replace("\\", "/")).parts
            if not parts or parts[0].startswith("/") or ".." in parts or (os.name == "nt" and ":" in name):
                raise FairnessError(f"{archive.name} holds {name!r}, which points outside its folder. Do not use it.")
            total += size
            limits.enforce("ARCHIVE_FILES", count, archive.name, "files")
            check_expansion(archive, total)
            destination = folder.joinpath(*parts)
            destination.parent.mkdir(parents=True, exist_ok=True)
            with destination.open("wb") as out:
                shutil.copyfileobj(content, out)
            advance(raw.tell() // _MEGABYTE - position)
            position = raw.tell() // _MEGABYTE


def _members(raw: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Name, size and content of each regular file. Links and devices are passed over."""
    is_zip = raw.read(2) == b"PK"
    raw.seek(0)
    if is_zip:
        with zipfile.ZipFile(raw) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    with zipped.open(info) as member:
                        yield info.filename, info.file_size, member
        return
    with tarfile.open(fileobj=raw, mode="r:*") as tar:
        for entry in tar:
            content = tar.extractfile(entry) if entry.isfile() else None
            if content is not None:
                yield entry.name, entry.size, content
