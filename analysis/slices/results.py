"""What a search for slices leaves, as plain values and as bytes."""

import hashlib
import io
import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fiftyone_fairness.analysis.attributes import Bools, Ints
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import Gap
from fiftyone_fairness.analysis.slices.space import Projection, Space
from fiftyone_fairness.core.values import Value


@dataclass(frozen=True)
class Trait:
    """A value that is far more common in a slice, with its share there and among everyone else."""

    attribute: str
    value: Value
    share: float
    share_elsewhere: float


@dataclass(frozen=True, eq=False)
class Slice:
    """People who look alike and are worse served.

    Attributes:
        rows: its rows of the outcome table.
        typical: those nearest to its centre, each of another cluster.
        anchors: which anchors of the space it holds.
        gap: adjusted, with a simultaneous interval and a corrected p-value.
        level, reference_level: its value and everyone else's, with no adjustment.
    """

    rows: Ints
    typical: Ints
    anchors: Bools
    gap: Gap
    level: float
    reference_level: float
    traits: list[Trait]


@dataclass(frozen=True)
class EmbeddingSource:
    """Where embeddings came from. For an array, all of it is None. `weights` is a digest of the model's."""

    model: str | None = None
    weights: str | None = None
    image_size: int | None = None
    field: str | None = None

    def __str__(self) -> str:
        if self.field is not None:
            return f"the field {self.field}"
        return self.model or "an array"


@dataclass(frozen=True, eq=False)
class SliceSearch:
    """One search of one audit.

    Attributes:
        placed: the rows of everyone who had an embedding, whether or not they had a score.
        anchor_of: the nearest anchor of each of those.
        n_searched: the rows that had a score and an embedding.
        n_unembedded: those that had a score and no embedding.
        n_copies: how many clusters were counted with another, as near copies of it.
    """

    metric: str
    slices: list[Slice]
    space: Space
    placed: Ints
    anchor_of: Ints
    adjusted_for: list[str]
    n_candidates: int
    n_searched: int
    n_unembedded: int
    n_copies: int
    seed: int
    source: EmbeddingSource


def digest_of(table: Outcomes) -> str:
    """A search belongs to every audit with these rows and scores, whatever its key."""
    digest = hashlib.sha256(" ".join(table.ids.astype(str).tolist()).encode())
    for name in sorted(table.scores):
        digest.update(name.encode() + table.scores_to_weigh(name).astype("<f8").tobytes())
    return digest.hexdigest()


def encode(search: SliceSearch) -> bytes:
    """An `.npz` archive with a JSON header and no pickles."""
    arrays: dict[str, Any] = {
        "centre": search.space.projection.centre,
        "axes": search.space.projection.axes,
        "anchors": search.space.anchors.astype(np.float16),
        "placed": search.placed.astype(np.int32),
        "anchor_of": search.anchor_of.astype(np.int32),
    }
    slices = []
    for number, one in enumerate(search.slices):
        arrays |= {f"rows{number}": one.rows, f"typical{number}": one.typical, f"anchors{number}": one.anchors}
        slices.append(
            {
                "gap": asdict(one.gap),
                "level": one.level,
                "reference_level": one.reference_level,
                "traits": [asdict(trait) for trait in one.traits],
            }
        )
    header = {name: value for name, value in vars(search).items() if name not in ("space", "placed", "anchor_of")}
    header |= {"slices": slices, "source": asdict(search.source)}
    buffer = io.BytesIO()
    np.savez(buffer, header=np.array(json.dumps(header)), **arrays)
    return buffer.getvalue()


def decode(data: bytes) -> SliceSearch:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        header = json.loads(str(archive["header"]))
        header["space"] = Space(Projection(archive["centre"], archive["axes"]), archive["anchors"].astype(np.float32))
        header["placed"] = archive["placed"].astype(np.intp)
        header["anchor_of"] = archive["anchor_of"].astype(np.intp)
        header["source"] = EmbeddingSource(**header["source"])
        header["slices"] = [
            Slice(
                rows=archive[f"rows{number}"],
                typical=archive[f"typical{number}"],
                anchors=archive[f"anchors{number}"],
                gap=Gap(**stored["gap"]),
                level=stored["level"],
                reference_level=stored["reference_level"],
                traits=[Trait(**trait) for trait in stored["traits"]],
            )
            for number, stored in enumerate(header["slices"])
        ]
    return SliceSearch(**header)
