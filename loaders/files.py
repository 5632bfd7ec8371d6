"""Files as bytes, text or JSON, however they were saved."""

import codecs
import gzip
import json
import os
import zlib
from pathlib import Path
from typing import Any

from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError, tell

PathLike = str | os.PathLike[str]

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def existing(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or not str(path).strip():
        raise FairnessError(f"Expected the path of a file or folder, but got {type(path).__name__} {str(path)[:60]!r}.")
    found = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (keeps the user's links)
    try:
        found.stat()
    except (OSError, ValueError) as error:
        raise FairnessError(f"{found} does not exist, or cannot be opened. Check the path.") from error
    return found


def read_bytes(path: Path) -> bytes:
    """The file's content, unzipped if it is gzip."""
    if not path.is_file():
        raise FairnessError(f"{path} is not a file. Give the path of the file itself.")
    limits.enforce("FILE_BYTES", path.stat().st_size, path.name, "bytes")
    try:
        data = path.read_bytes()
        if not data.startswith(b"\x1f\x8b"):
            return data
        parts, size = [], 0
        with gzip.open(path) as stream:
            while part := stream.read(2**24):
                parts.append(part)
                size += len(part)
                check_expansion(path, size)
                limits.enforce("FILE_BYTES", size, f"{path.name}, unzipped,", "bytes")
        return b"".join(parts)
    except (OSError, EOFError, zlib.error) as error:
        raise FairnessError(f"{path.name} cannot be read ({error}). Copy or download it again.") from error


def check_expansion(path: Path, unpacked: int) -> None:
    limits.enforce("ARCHIVE_BYTES", unpacked, path.name, "bytes when unpacked")
    if unpacked > 2**26:
        limits.enforce("ARCHIVE_RATIO", unpacked / path.stat().st_size, path.name, "unpacked bytes for each packed one")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Text by its byte-order mark, else UTF-16 if it looks so, else UTF-8, else Windows-1252."""
    chosen = encoding or next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    head = data[:2000]
    if chosen is None and head.count(0) > len(head) / 4:
        chosen = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        text = data.decode(chosen or "utf-8")
    except LookupError as error:
        raise FairnessError(f"{encoding!r} is not an encoding. Try 'utf-8' or 'cp1252'.") from error
    except UnicodeError as error:
        if chosen is not None:
            raise FairnessError(f"{name} is not valid {chosen} text. Save it again as UTF-8.") from error
        text = data.decode("cp1252", errors="replace")
        tell(f"{name} is not UTF-8, so it was read as Windows-1252. If accents look wrong, save it as UTF-8.")
    text = text.lstrip("\ufeff").rstrip("\x1a\0")
    if "\0" in text:
        raise FairnessError(f"{name} is not a text file. Save it as CSV, or as an .xlsx workbook.")
    return text


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path.name, encoding)


def read_json(path: Path) -> Any:
    """A JSON document, or a list of them if the file has one a line."""
    text = read_text(path)
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" or not text.lstrip().startswith("{"):
                raise
            try:
                return [json.loads(line) for line in text.splitlines() if line.strip()]
            except json.JSONDecodeError:
                raise error from None
    except json.JSONDecodeError as error:
        raise FairnessError(
            f"{path.name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). If it was cut "
            "off, copy it again; JSON allows no comments, single quotes or trailing commas."
        ) from error
    except RecursionError as error:
        raise FairnessError(f"{path.name} is nested deeper than the limit of some hundreds of levels.") from error
    except ValueError as error:
        raise FairnessError(f"{path.name} holds a number with thousands of digits. Export it again.") from error
