"""Where a call writes: some fields of the samples, or some attributes of the people."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import fiftyone as fo

from fiftyone_fairness.core.fields import FRAMES
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.records import StoredImage
from fiftyone_fairness.store import documents, private, schema
from fiftyone_fairness.store.frames import FRAME_NUMBER_PATH, VIDEO_ID
from fiftyone_fairness.store.private import Document, Samples

_FRAME_KEY = {"$concat": [{"$toString": f"${VIDEO_ID}"}, ":", {"$toString": f"${FRAME_NUMBER_PATH}"}]}


class Target(NamedTuple):
    """A sample, or one person in it. For a frame, `sample_id` is its `frame_key`."""

    sample_id: str
    person_id: str | None = None

    @classmethod
    def at(cls, images: Sequence[StoredImage], image: int, person: int | None) -> Self:
        """The image at a position, or the person at a position in it."""
        if person is None:
            return cls(images[image].id)
        return cls(images[image].id, str(images[image].people[person].fields["_id"]))


Values = Mapping[Target, Mapping[str, Any]]
"""For each target, the value of each field by its name."""


@dataclass(frozen=True)
class Place:
    """Fields that are written together.

    Attributes:
        fields: how each is to be declared, by its name. For predictions, the first is the one that holds the labels.
        gt_field: the field of the people whose attributes these are, or None for fields of the samples.
        of_frames: whether they are written to the frames of videos.
    """

    dataset: fo.Dataset
    fields: Mapping[str, fo.Field]
    gt_field: str | None = None
    of_frames: bool = False

    @classmethod
    def of_detections(cls, samples: Samples, name: str, *, of_frames: bool = False) -> Self:
        return cls(private.root(samples), {name: fo.EmbeddedDocumentField(fo.Detections)}, None, of_frames)

    @classmethod
    def of_masks(cls, samples: Samples, name: str, *, matte: bool, of_frames: bool) -> Self:
        kind = fo.Heatmap if matte else fo.Segmentation
        return cls(private.root(samples), {name: fo.EmbeddedDocumentField(kind)}, None, of_frames)

    @classmethod
    def of_classes(cls, samples: Samples, name: str, gt_field: str | None) -> Self:
        """A class for each sample; or for each person of `gt_field`, with its confidence beside it."""
        if gt_field is None:
            return cls(private.root(samples), {name: fo.EmbeddedDocumentField(fo.Classification)})
        return cls(private.root(samples), {name: fo.StringField(), confidence_name(name): fo.FloatField()}, gt_field)

    @classmethod
    def of_attributes(cls, samples: Samples, columns: Mapping[str, Iterable[Any]], gt_field: str | None) -> Self:
        fields = {name: documents.field_for(cells) for name, cells in columns.items()}
        dataset = private.root(samples)
        return cls(dataset, fields, gt_field, gt_field is not None and private.is_frame_path(dataset, gt_field))

    @property
    def name(self) -> str:
        return next(iter(self.fields))

    @property
    def path(self) -> str:
        return self.path_of(self.name)

    @property
    def people_path(self) -> str | None:
        return None if self.gt_field is None else schema.label_path(self.dataset, self.gt_field)

    def path_of(self, name: str) -> str:
        if self.gt_field is not None:
            return f"{self.people_path}.{name}"
        return FRAMES + name if self.of_frames else name

    def declared(self, name: str) -> fo.Field | None:
        return self.dataset.get_field(self.path_of(name))

    def fits(self, name: str) -> bool:
        """Whether the dataset declares this field, and as the type that is to be written."""
        return _is_of_type(self.declared(name), self.fields[name])

    def holders(self) -> dict[str, set[Target]]:
        """For each field, the targets in the whole dataset that hold a value there, whether it is declared or not."""
        # In MongoDB's order, every value comes after null, and a missing one does not.
        has_values = [{"$gt": [f"${self.path_of(name)}", None]} for name in self.fields]
        pipeline: list[Document] = []
        sample = _FRAME_KEY if self.of_frames else {"$toString": "$_id"}
        shown: Document = {"_id": False, "sample": sample, "holds": has_values}
        if self.gt_field is not None:
            people = self.people_path
            wanted = [f"{people}._id", *map(self.path_of, self.fields)]
            if self.of_frames:
                wanted += [VIDEO_ID, FRAME_NUMBER_PATH]
            pipeline += [{"$project": dict.fromkeys(wanted, True)}, {"$unwind": f"${people}"}]
            shown["person"] = {"$toString": f"${people}._id"}
        pipeline += [{"$project": shown}, {"$match": {"holds": True}}]

        # Most targets hold the same fields, so sorting them by that is far quicker than adding each to every set.
        by_holdings: dict[tuple[bool, ...], set[Target]] = defaultdict(set)
        with no_garbage_collection():
            for document in private.aggregate_at(self.dataset, self.path, pipeline):
                by_holdings[tuple(document["holds"])].add(Target(document["sample"], document.get("person")))
        holders: dict[str, set[Target]] = {name: set() for name in self.fields}
        for holdings, targets in by_holdings.items():
            for name in itertools.compress(self.fields, holdings):
                holders[name] |= targets
        return holders


def targets_of(images: Iterable[StoredImage], *, people: bool) -> set[Target]:
    if not people:
        return {Target(image.id) for image in images}
    return {Target(image.id, str(person.fields["_id"])) for image in images for person in image.people}


def confidence_name(name: str) -> str:
    """The attribute that holds the confidence of a class that is written onto people."""
    return f"{name}_confidence"


def _is_of_type(declared: fo.Field | None, wanted: fo.Field) -> bool:
    if declared is None or not isinstance(declared, type(wanted)):
        return False
    if isinstance(wanted, fo.EmbeddedDocumentField):
        return declared.document_type is wanted.document_type
    if isinstance(wanted, fo.ListField):
        return declared.field is None or _is_of_type(declared.field, wanted.field)
    return True
