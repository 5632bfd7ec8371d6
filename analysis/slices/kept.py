"""A slice as a rule, which says of any embedding whether it is inside."""

import io
import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Bools, Ints
from fiftyone_fairness.analysis.slices.results import EmbeddingSource
from fiftyone_fairness.analysis.slices.space import Projection, Space, Vectors
from fiftyone_fairness.errors import FairnessError

# One picture's embeddings differ this little from run to run.
_SAME_PICTURE = 0.005


@dataclass(frozen=True, eq=False)
class KeptSlice:
    """`found_on` are the ids of everyone who was searched, and `gt_field` is None if those are whole images."""

    space: Space
    anchors: Bools
    source: EmbeddingSource
    gt_field: str | None
    found_on: NDArray[np.str_]


def place(space: Space, anchors: Bools, vectors: Vectors, rows: Ints) -> tuple[Bools, Bools]:
    """For each of these rows, whether its nearest anchor is one of the slice's, and whether it is that very anchor."""
    length = len(space.projection.centre)
    if vectors.shape[1] != length:
        raise FairnessError(
            f"These embeddings have the length {vectors.shape[1]}, and the slice was found in ones of {length}. "
            "Make them with the same model."
        )
    points = space.projection.points(vectors, rows)
    nearest = space.nearest_anchors(points)
    points -= space.anchors[nearest]
    return anchors[nearest], np.linalg.norm(points, axis=1) < _SAME_PICTURE


def caution(name: str, n_seen: int, n_people: int) -> str:
    who = "these same people" if n_seen == n_people else f"data that holds {n_seen:,} of these {n_people:,} people"
    return (
        f"The slice {name} was found on {who}, and picked for its gap. Here that gap is likely overstated, its "
        "interval does not allow for that search, and another model will tend to look better on it. Confirm it on "
        "new photos."
    )


def encode(kept: KeptSlice) -> bytes:
    buffer = io.BytesIO()
    np.savez(
        buffer,
        header=np.array(json.dumps({"source": asdict(kept.source), "gt_field": kept.gt_field})),
        centre=kept.space.projection.centre,
        axes=kept.space.projection.axes,
        points=kept.space.anchors.astype(np.float16),
        anchors=kept.anchors,
        found_on=kept.found_on.astype("S"),
    )
    return buffer.getvalue()


def decode(data: bytes) -> KeptSlice:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        header: dict[str, Any] = json.loads(str(archive["header"]))
        space = Space(Projection(archive["centre"], archive["axes"]), archive["points"].astype(np.float32))
        source = EmbeddingSource(**header["source"])
        return KeptSlice(space, archive["anchors"], source, header["gt_field"], archive["found_on"].astype("U"))
