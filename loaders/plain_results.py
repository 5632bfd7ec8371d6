"""COCO results in their plainest form, which Arrow reads without a Python object for each, and beside other work."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fiftyone_fairness.core.boxes import Floats, Ints
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders import files

_PLAIN = {"image_id": pa.int64(), "category_id": pa.int64(), "score": pa.float64(), "bbox": pa.list_(pa.float64())}
# Any value under one of these keys fails to parse. Other keys mean nothing to the full reader either.
_BEYOND_PLAIN = dict.fromkeys(("file_name", "segmentation", "keypoints"), pa.null())
_FIRST_BYTES = 10_000


class PlainResults(NamedTuple):
    image_ids: Ints
    category_ids: Ints
    scores: Floats
    boxes: Floats


def read(path: Path) -> PlainResults | None:
    """None unless it is a list on one line, in which every entry has two whole ids, a finite score and a finite box.

    Any other file is for `results.read_coco` to read, or to find fault with.
    """
    try:
        if path.suffix.lower() != ".json" or not path.is_file():
            return None
        entries = _entries(files.read_bytes(path))
    except (OSError, ValueError, FairnessError):
        return None
    if entries is None:
        return None
    image_ids, category_ids, scores, boxes = (entries[name].combine_chunks() for name in _PLAIN)
    if any(column.null_count for column in (image_ids, category_ids, scores, boxes)):
        return None
    if not pc.all(pc.equal(pc.list_value_length(boxes), 4)).as_py():
        return None
    # A missing number becomes NaN here.
    plain = PlainResults(np.array(image_ids), np.array(category_ids), np.array(scores), np.array(boxes.flatten()))
    if not (np.isfinite(plain.scores).all() and np.isfinite(plain.boxes).all()):
        return None
    return plain._replace(boxes=plain.boxes.reshape(-1, 4))


def _entries(data: bytes) -> pa.Table | None:
    """Arrow reads an object to a line. Breaking the line anywhere but between two entries makes it invalid."""
    listed = data.strip()
    if not (listed.startswith(b"[{") and listed.endswith(b"}]")) or b"\n" in listed:
        return None
    between_entries = b"}, {" if listed.find(b"}, {", 0, _FIRST_BYTES) >= 0 else b"},{"
    lines = listed[1:-1].replace(between_entries, b"}\n{")
    entries = pyarrow.json.read_json(
        pa.BufferReader(lines),
        pyarrow.json.ReadOptions(use_threads=False),
        pyarrow.json.ParseOptions(pa.schema(_PLAIN | _BEYOND_PLAIN), unexpected_field_behavior="ignore"),
    )
    return entries if len(entries) == lines.count(b"\n") + 1 else None
