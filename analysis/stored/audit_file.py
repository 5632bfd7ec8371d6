"""An audit as one file: the stored table's archive, with the record as its first array.

Such a file may come from anywhere, so its sizes are checked before it is unpacked, and its table before it is used.
"""

import json
import lzma
import math
import tokenize
import zipfile
import zlib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis import queries
from fiftyone_fairness.analysis.attributes import Attribute
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.analysis.parts import Entries
from fiftyone_fairness.analysis.stored import codec
from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError, shorten

_RECORD = "fairness_record"
_ZIP_START = b"PK\x03\x04"
_FIRST_NAME_AT = 30
"""Where a zip file has the name of its first member."""
_MOST_ARRAYS = 10_000
# Cluster codes index arrays. They have gaps where a view or a subject left rows out, but never this many.
_HIGHEST_CLUSTER = 10**8
# All the ways in which zipfile, NumPy, JSON and the stored classes refuse what they are given.
_DAMAGE = (
    OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, SyntaxError,
    AssertionError, MemoryError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, tokenize.TokenError,
)  # fmt: skip


def to_bytes(table: Outcomes, record: Record, *, stale: bool) -> bytes:
    """What only serves to find the inputs again on this machine is left out."""
    portable = replace(record, stamp=None, files=None, workflow=None, opened=None, saved_stale=stale or None)
    return codec.encode(table, {_RECORD: np.array(json.dumps(portable.to_json()).encode())})


def starts_like_one(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(_FIRST_NAME_AT + len(_RECORD))
    except OSError:
        return False
    return start.startswith(_ZIP_START) and start.endswith(_RECORD.encode())


def read(path: Path) -> tuple[Outcomes, Record]:
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = _read_arrays(archive, path.name)
        record = Record.from_json(json.loads(arrays[_RECORD].item()))
        table = codec.from_arrays(arrays, record, most_bytes=limits.limit("AUDIT_BYTES"))
        _check_record(record)
        _check_table(table)
    except FairnessError as error:
        raise FairnessError(f"{path.name} cannot be opened. {error}") from error
    except _DAMAGE as error:
        raise FairnessError(
            f"{path.name} is damaged, or is not a saved audit ({type(error).__name__}: {shorten(error)}). Copy or save "
            "it again. If it is kept with Git LFS, fetch it first."
        ) from error
    return table, record


def _read_arrays(archive: zipfile.ZipFile, name: str) -> codec.Arrays:
    members = archive.infolist()
    _require(len(members) <= _MOST_ARRAYS, "too many arrays")
    # zipfile stops at a member's stated size, so their sum bounds what is unpacked.
    limits.enforce("AUDIT_BYTES", sum(member.file_size for member in members), name, "bytes when unpacked")
    return {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """`np.load` would set aside whatever memory the array's own header asks for."""
    # zipfile unpacks the other methods with no bound on a step's size.
    _require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "an unknown compression")
    with archive.open(member) as stream:
        _require(np.lib.format.read_magic(stream) == (1, 0), "an unknown kind of array")
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        _require(dtype.kind in codec.PLAIN_KINDS and dtype.itemsize > 0, "an array of neither numbers nor text")
        _require(math.prod(shape) * dtype.itemsize == member.file_size - stream.tell(), "an array of the wrong size")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _check_record(record: Record) -> None:
    _require(isinstance(record.created, str) and isinstance(record.task, str), "a record without its time or task")
    for texts in (record.notes, record.silent_images or []):
        _require(isinstance(texts, list) and all(isinstance(text, str) for text in texts), "notes that are not text")


def _check_table(table: Outcomes) -> None:
    """A zip file's checksums find accidents. These find a file that was put together wrongly."""
    _require(isinstance(table, Outcomes) and CONCEPT in table.attributes, "no table of outcomes")
    n_rows = len(table)
    for part in (table, table.evidence):
        for declared in fields(part):
            _check_rows(getattr(part, declared.name), n_rows)
    _require(_are_codes(table.clusters, _HIGHEST_CLUSTER), "impossible clusters")
    if table.weights is not None:
        _require((np.isfinite(table.weights) & (table.weights > 0)).all(), "impossible weights")
    if table.drawn_from is not None:
        _require(_are_codes(table.drawn_from, _HIGHEST_CLUSTER), "impossible strata")
    for attribute in table.attributes.values():
        _check_attribute(attribute, n_rows)
    for attribute in table.left_out.attributes.values():
        _check_attribute(attribute, len(table.left_out))

    shares = {metric.name for metric in table.metrics if metric.bounded and metric.is_mean}
    for name, scores in table.scores.items():
        _require(scores.shape == (n_rows,), "columns of different lengths")
        _require(name not in shares or not ((scores < 0) | (scores > 1)).any(), "shares outside 0 to 1")
    queries.estimate(table, None, None, None)
    if table.as_failures is not None:
        _check_table(table.as_failures)


def _check_rows(value: object, n_rows: int) -> None:
    if isinstance(value, np.ndarray):
        _require(len(value) == n_rows, "columns of different lengths")
    elif isinstance(value, Entries):
        _require(_are_codes(value.row, n_rows), "entries of rows that it lacks")
        lengths = {len(getattr(value, column.name)) for column in fields(value)}
        _require(len(lengths) == 1, "columns of different lengths")


def _check_attribute(attribute: Attribute, n_rows: int) -> None:
    _require(attribute.codes.shape == (n_rows,), "columns of different lengths")
    positions = np.array([position for members in attribute.sets for position in members], dtype=int)
    is_whole = _are_codes(attribute.codes, len(attribute.sets)) and _are_codes(positions, len(attribute.values))
    _require(is_whole, "an attribute that lacks some of its values")


def _are_codes(codes: NDArray[Any], n_values: int) -> bool:
    return codes.size == 0 or (codes.dtype.kind in "iu" and codes.min() >= 0 and codes.max() < n_values)


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(f"it has {fault}")
