"""Embeddings: those that we keep for reuse, and those in the user's fields.

Ours are in FiftyOne's key-value store of the dataset, which goes when the dataset does. On the samples, they would
slow every reading of the labels down.
"""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import fiftyone as fo
import numpy as np
from fiftyone.core.utils import deserialize_numpy_array
from fiftyone.operators.store import ExecutionStore

from fiftyone_fairness.store import private
from fiftyone_fairness.store.label_reader import dig
from fiftyone_fairness.store.private import Samples

KEY_BYTES = 16
# MongoDB takes at most 16 MB in one document.
_BYTES_TO_A_PART = 4_000_000


class Shelf:
    """Rows of one type and length, each under a key of `KEY_BYTES` bytes."""

    def __init__(self, dataset: fo.Dataset, name: str) -> None:
        self._store = ExecutionStore.create(f"fiftyone_fairness_{name}", private.dataset_id(dataset))

    def add(self, keys: Sequence[bytes], rows: np.ndarray) -> None:
        """Each part is written whole, so a stopped call leaves nothing half done."""
        step = max(_BYTES_TO_A_PART // (KEY_BYTES + rows[0].nbytes), 1)
        for start in range(0, len(keys), step):
            part = {
                "keys": b"".join(keys[start : start + step]),
                "rows": rows[start : start + step].tobytes(),
                "dtype": rows.dtype.str,
            }
            self._store.set(uuid.uuid4().hex, part)

    def parts(self) -> Iterator[tuple[list[bytes], np.ndarray]]:
        for name in self._store.list_keys():
            part = self._store.get(name)
            keys = [part["keys"][start : start + KEY_BYTES] for start in range(0, len(part["keys"]), KEY_BYTES)]
            yield keys, np.frombuffer(part["rows"], part["dtype"]).reshape(len(keys), -1)


def read_field(samples: Samples, name: str, label_path: str | None) -> Iterator[tuple[str, Any]]:
    """The id and the value of each sample that has this field or, with `label_path`, of each such label."""
    paths = [name] if label_path is None else [f"{label_path}._id", f"{label_path}.{name}"]
    for document in private.documents(samples, [{"$project": dict.fromkeys(paths, True)}]):
        held = document if label_path is None else dig(document, label_path) or []
        for holder in held if isinstance(held, list) else [held]:
            value = holder.get(name)
            if value is not None:
                yield str(holder["_id"]), deserialize_numpy_array(value) if isinstance(value, bytes) else value
