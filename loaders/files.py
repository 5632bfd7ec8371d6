"""Files as bytes, text or JSON, however they were saved."""

import contextlib
import gzip
import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

import chardet
import msgspec
import numpy as np

from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError, warn

PathLike = str | os.PathLike[str]

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# What Excel saves as CSV on Windows. Each further candidate makes a wrong guess on a short file more likely.
_WINDOWS = {
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1252": "Windows-1252 (Western European)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp932": "Shift-JIS (Japanese)",
    "cp949": "Windows-949 (Korean)",
    "gb18030": "GB 18030 (Simplified Chinese)",
    "big5hkscs": "Big5 (Traditional Chinese)",
}
# Space, line ends and punctuation: bytes that are never part of a letter in any of these encodings.
_GAP = re.compile(rb"[\x00-\x2f:;]+")
_SAMPLE_BYTES = 2**19
_GZIP_START = b"\x1f\x8b"
# A small file can pack very well, so the ratio to its packed size counts only above this many bytes.
_HARMLESS_BYTES = 2**26


def existing(path: PathLike) -> Path:
    """The absolute path of a file or folder that exists."""
    if not isinstance(path, str | os.PathLike) or not str(path).strip():
        raise FairnessError(f"Expected the path of a file or folder, but got {type(path).__name__} {str(path)[:60]!r}.")
    absolute = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (keeps the user's links)
    try:
        absolute.stat()
    except (OSError, ValueError) as error:
        raise FairnessError(f"{absolute} does not exist, or cannot be opened. Check the path.") from error
    return absolute


def read_bytes(path: Path) -> bytes:
    """The file's content, unzipped if it is gzip."""
    if not path.is_file():
        raise FairnessError(f"{path} is not a file. Give the path of the file itself.")
    limits.enforce("FILE_BYTES", path.stat().st_size, path.name, "bytes")
    try:
        data = path.read_bytes()
        if data.startswith(_GZIP_START):
            return _unzip(path)
        return data
    except (OSError, EOFError, zlib.error) as error:
        raise FairnessError(f"{path.name} cannot be read ({error}). Copy or download it again.") from error


def _unzip(path: Path) -> bytes:
    """Unzip in parts, so that a file that expands too far is refused before it fills the memory."""
    parts = []
    size = 0
    with gzip.open(path) as stream:
        while part := stream.read(2**24):
            parts.append(part)
            size += len(part)
            check_expansion(path, size)
            limits.enforce("FILE_BYTES", size, f"{path.name}, unzipped,", "bytes")
    return b"".join(parts)


def check_expansion(path: Path, unpacked: int) -> None:
    """Refuse a packed file that unpacks to too many bytes."""
    limits.enforce("ARCHIVE_BYTES", unpacked, path.name, "bytes when unpacked")
    if unpacked > _HARMLESS_BYTES:
        limits.enforce("ARCHIVE_RATIO", unpacked / path.stat().st_size, path.name, "unpacked bytes for each packed one")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """A file's text, in the stated encoding or else in the one that chardet detects."""
    codec = encoding or _detect_encoding(data)
    try:
        text = data.decode(codec)
    except LookupError as error:
        raise FairnessError(f"{encoding!r} is not an encoding. Try 'utf-8' or 'cp1252'.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise FairnessError(
            f"{name} is not valid {codec} text at line {line}. Save it again as UTF-8 or, for a table, pass encoding=."
        ) from error
    # Old Windows tools end a file with Ctrl-Z, or pad it with zeros.
    text = text.lstrip("\ufeff").rstrip("\x1a\0")
    if "\0" in text:
        raise FairnessError(f"{name} is not a text file. Save it as CSV, or as an .xlsx workbook.")
    if not encoding and codec in _WINDOWS:
        warn(
            f"{name} is not UTF-8, so it was read as {_WINDOWS[codec]}, which is a guess. If letters look wrong, save "
            f"it as UTF-8 or, for a table, pass the right encoding= in the place of {codec!r}."
        )
    return text


def _detect_encoding(data: bytes) -> str:
    guess = chardet.detect(_telling_part(data), include_encodings=(*_UNICODE, *_WINDOWS), compat_names=False)
    # chardet names no encoding for bytes with many control characters. `decode` refuses those that are not text.
    return guess["encoding"] or "utf-8"


def _telling_part(data: bytes) -> bytes:
    """What chardet is shown: the distinct words that hold a byte outside ASCII.

    chardet reads only the start of its input, and a long file's first accent may be on its last line. It also expects
    prose, and is misled by a table's columns of numbers and by its few words that repeat on every row.
    """
    if b"\0" in data[:100]:
        return data  # UTF-16 and UTF-32 cannot be cut into words byte by byte, and show from their first characters
    if data.isascii():
        return b""
    first_outside_ascii = int(np.argmax(np.frombuffer(data, np.uint8) > 127))
    start = max(first_outside_ascii - 100, 0)
    last_gap = _GAP.search(data, start + _SAMPLE_BYTES)
    stop = last_gap.start() if last_gap else len(data)
    words = dict.fromkeys(word for word in _GAP.split(data[start:stop]) if not word.isascii())
    return b" ".join(words) + b"\n"


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path.name, encoding)


def read_json(path: Path, usual_type: Any = Any) -> Any:
    """A JSON document, or a list of them if the file has one a line.

    Args:
        usual_type: what msgspec is to make of the file if it fits, such as a list of structs, which is quicker still.
    """
    data = read_bytes(path)
    # msgspec is several times as quick as `json`, but takes only strict JSON in UTF-8, and names no line in an error.
    with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(data, type=usual_type)
    text = decode(data, path.name)
    try:
        return _parse_json(text)
    except json.JSONDecodeError as error:
        raise FairnessError(
            f"{path.name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). If it was cut "
            "off, copy it again; JSON allows no comments, single quotes or trailing commas."
        ) from error
    except RecursionError as error:
        raise FairnessError(f"{path.name} is nested deeper than the limit of some hundreds of levels.") from error
    except ValueError as error:
        raise FairnessError(f"{path.name} holds a number with thousands of digits. Export it again.") from error


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error_of_whole_file:
        if not text.lstrip().startswith("{"):
            raise
        try:
            return [json.loads(line) for line in text.splitlines() if line.strip()]
        except json.JSONDecodeError:
            # The position of this second error is within one line, so the first is the one to show.
            raise error_of_whole_file from None
