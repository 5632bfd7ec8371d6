"""COCO results in their plainest form, which Arrow reads without a Python object for each, and beside other work."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders import files

_ENTRY = pa.struct(
    {"image_id": pa.int64(), "category_id": pa.int64(), "score": pa.float64(), "bbox": pa.list_(pa.float64())}
)
# Arrow takes a file like this as one block, whose size must fit in 31 bits.
_MOST_BYTES = 2**30


class PlainResults(NamedTuple):
    image_ids: Ints
    category_ids: Ints
    scores: Floats
    boxes: Floats


def read(path: Path) -> PlainResults | None:
    """None unless it is a list in which every entry has just two whole ids, a finite score and a finite box.

    Any other file is for `results.read_coco` to read, or to find fault with.
    """
    try:
        if path.suffix.lower() != ".json" or not path.is_file() or path.stat().st_size > _MOST_BYTES:
            return None
        entries = _entries(files.read_bytes(path))
    except (OSError, ValueError, FairnessError):
        return None
    if entries is None:
        return None
    image_ids, category_ids, scores, boxes = entries.flatten()
    if any(column.null_count for column in (image_ids, category_ids, scores, boxes)):
        return None
    if not pc.all(pc.equal(pc.list_value_length(boxes), 4)).as_py():
        return None
    # A missing number becomes NaN here.
    plain = PlainResults(np.array(image_ids), np.array(category_ids), np.array(scores), np.array(boxes.flatten()))
    if not (np.isfinite(plain.scores).all() and np.isfinite(plain.boxes).all()):
        return None
    return plain._replace(boxes=plain.boxes.reshape(-1, 4))


def _entries(data: bytes) -> pa.StructArray | None:
    # Arrow reads objects only, so the list is given a key.
    wrapped = b"".join((b'{"entries":', data, b"}"))
    table = pyarrow.json.read_json(
        io.BytesIO(wrapped),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(wrapped) + 1),
        pyarrow.json.ParseOptions(
            pa.schema({"entries": pa.list_(_ENTRY)}), newlines_in_values=True, unexpected_field_behavior="error"
        ),
    )
    entries = table["entries"].combine_chunks().flatten()
    return entries if len(table) == 1 and len(entries) else None
