"""Outcome tables as bytes: an `.npz` archive with a JSON header and no pickles. `docs/storage.md` gives the format.

The header holds the table as a tree of the stored classes' names and fields. Renaming one of those changes the format.
"""

import io
import json
import math
import zipfile
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Attribute
from fiftyone_fairness.analysis.left_out import LeftOut
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Evidence, Outcomes
from fiftyone_fairness.analysis.parts import Entries
from fiftyone_fairness.analysis.stored import earlier_formats
from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError, shorten

FORMAT_VERSION = 3
PLAIN_KINDS = "biufSUMm"
"""The kinds of array that a table may hold: booleans, numbers, text and times."""
Arrays = dict[str, NDArray[Any]]
_LAST_ASCII = 127


def encode(table: Outcomes, further: Arrays | None = None) -> bytes:
    """`further` are arrays to put in the archive before the table's."""
    arrays = dict(further or {})
    header = {"version": FORMAT_VERSION, "outcomes": _to_tree(table, arrays)}
    arrays["header"] = _compact(np.array(json.dumps(header)))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def decode(data: bytes, record: Record) -> Outcomes:
    """`record` supplies what formats 1 and 2 kept outside the table."""
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return from_arrays({name: archive[name] for name in archive.files}, record)


def from_arrays(arrays: Arrays, record: Record, most_bytes: float = math.inf) -> Outcomes:
    """`most_bytes` bounds the table's size once its arrays have their own types again."""
    header = json.loads(arrays["header"].item())
    if header["version"] > FORMAT_VERSION:
        raise FairnessError("This audit was stored by a newer fiftyone-fairness. Upgrade to open it.")
    if header["version"] < FORMAT_VERSION:
        return earlier_formats.migrate(header, {name: _as_text(array) for name, array in arrays.items()}, record)
    return _TreeReader(arrays, most_bytes).read(header["outcomes"])


def _to_tree(value: Any, arrays: Arrays) -> Any:
    """The value as JSON. Its arrays move into `arrays`, and everything but a list or a scalar is tagged."""
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = _compact(value)
        return {"array": name, "dtype": value.dtype.str}
    if is_dataclass(value):
        members = {member.name: _to_tree(getattr(value, member.name), arrays) for member in fields(value)}
        return {"class": type(value).__name__, "fields": members}
    if isinstance(value, dict):
        return {"dict": {name: _to_tree(item, arrays) for name, item in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": [_to_tree(item, arrays) for item in value]}
    if isinstance(value, list):
        return [_to_tree(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


class _TreeReader:
    """Undoes `_to_tree`. It makes objects of the stored classes only."""

    def __init__(self, arrays: Arrays, most_bytes: float) -> None:
        self.arrays = arrays
        self.most_bytes = most_bytes
        self.n_bytes = 0
        classes = [Outcomes, Attribute, Metric, LeftOut, *_with_subclasses(Evidence), *_with_subclasses(Entries)]
        self.classes = {stored.__name__: stored for stored in classes}

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.read(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return self._array(self.arrays[node["array"]], np.dtype(node["dtype"]))
        if "tuple" in node:
            return tuple(self.read(node["tuple"]))
        if "dict" in node:
            return {name: self.read(item) for name, item in node["dict"].items()}
        if node["class"] not in self.classes:
            raise FairnessError(
                f"This audit holds a {shorten(node['class'])}. Import the module that declares its task first."
            )
        return self.classes[node["class"]](**self.read({"dict": node["fields"]}))

    def _array(self, compact: NDArray[Any], dtype: np.dtype) -> NDArray[Any]:
        if dtype.kind not in PLAIN_KINDS or dtype.itemsize == 0:
            raise FairnessError("This audit holds an array of neither numbers nor text. Evaluate again.")
        self.n_bytes += compact.size * dtype.itemsize
        if self.n_bytes > self.most_bytes:
            limits.enforce("AUDIT_BYTES", self.n_bytes, "Its table", "bytes or more")
        return compact.astype(dtype, copy=False)


def _with_subclasses(base: type) -> list[type]:
    classes = [base]
    children: list[type] = base.__subclasses__()
    for child in children:
        classes += _with_subclasses(child)
    return classes


def _compact(array: NDArray[Any]) -> NDArray[Any]:
    """Codes in the fewest bytes that hold them, and ASCII text in one byte a character in place of four."""
    if array.dtype.kind == "i" and array.size and array.min() >= 0:
        return array.astype(np.min_scalar_type(array.max()))
    if array.dtype.kind != "U" or array.size == 0:
        return array
    # This is `astype("S")`, several times as quickly.
    characters = array.ravel().view(np.uint32)
    if characters.max() > _LAST_ASCII:
        return array
    return characters.astype(np.uint8).view(f"S{array.itemsize // 4}").reshape(array.shape)


def _as_text(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype("U") if array.dtype.kind == "S" else array
