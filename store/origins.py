"""Where the documents that hold a field come from: a view's samples, or its videos' frames. Readers take either."""

from collections.abc import Collection, Iterator

from bson import ObjectId

from fiftyone_fairness.store import private, selecting
from fiftyone_fairness.store.frames import Frames
from fiftyone_fairness.store.private import Document, Samples


class OwnSamples:
    """A view's samples, with the same methods as `Frames`."""

    n_unlabelled = 0

    def __init__(self, samples: Samples) -> None:
        self.dataset = private.root(samples)
        self.is_view = bool(private.stages(samples))
        self._samples = samples

    def __len__(self) -> int:
        return len(self._samples)

    def read(self, paths: Collection[str], unread: Collection[str] = ()) -> Iterator[Document]:
        return private.documents(self._samples, selecting.projections(paths, unread))

    def stored(self, ids: list[ObjectId], further_stages: list[Document]) -> Iterator[Document]:
        """These samples as the dataset holds them, whatever the view does to them."""
        return private.aggregate(self.dataset, [{"$match": {"_id": {"$in": ids}}}, *further_stages])


Origin = OwnSamples | Frames


def of_truth(samples: Samples, gt_field: str | None) -> Origin:
    """Whatever can hold this ground truth. Frames that nobody has labelled are not among it."""
    if gt_field is not None and private.is_frame_path(private.root(samples), gt_field):
        return Frames(samples, labelled_in=gt_field)
    return OwnSamples(samples)
