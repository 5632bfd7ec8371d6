"""Writing a file whole or not at all."""

import contextlib
import os
import shutil
import uuid
from pathlib import Path

from fiftyone_fairness.errors import FairnessError


def target(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not str(path).strip() or "\0" in str(path):
        raise FairnessError(f"Expected the path of a file to write, but got {str(path)[:60]!r}.")
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (pathlib's raises for an unknown user)


def write_text(path: object, text: str) -> Path:
    return write_bytes(path, text.encode("utf-8", "replace"))


def write_bytes(path: object, data: bytes) -> Path:
    """Make the folder if need be. A file that is replaced keeps its mode, and one that is read-only is refused."""
    file = target(path)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists() and not file.is_file():
            # A pipe or a device, such as /dev/stdout, cannot be replaced.
            file.write_bytes(data)
        else:
            _replace(file.resolve(), data)
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise FairnessError(f"{file} cannot be written: {reason}. Choose another.") from error
    return file


def _replace(file: Path, data: bytes) -> None:
    replaces = file.exists()
    if replaces:
        # Renaming onto it would succeed even if the user may not write to it.
        file.open("ab").close()
    draft = file.with_name(f".{uuid.uuid4().hex}.part")
    try:
        # The draft has the file's mode before it has its content.
        draft.touch(0o600 if replaces else 0o666)
        if replaces:
            shutil.copymode(file, draft)
        draft.write_bytes(data)
        draft.replace(file)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink(missing_ok=True)
