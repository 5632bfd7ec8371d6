"""A scratch collection in which new values wait, until one command of the database moves them onto the samples.

MongoDB finishes a `$merge` even if the process that asked for it dies, and it changes each sample whole.
"""

import datetime
from typing import Any

from bson import ObjectId
from bson.errors import BSONError
from pymongo.errors import OperationFailure

from fiftyone_fairness.core.fields import FRAMES
from fiftyone_fairness.errors import FairnessError, shorten
from fiftyone_fairness.store import private, schema, tokens
from fiftyone_fairness.store.frames import VIDEO_ID, split_key
from fiftyone_fairness.store.places import Place, Values
from fiftyone_fairness.store.private import Document

# With this prefix, FiftyOne's `drop_orphan_collections` clears leftovers away too.
_PREFIX = "samples.fairness-staged."


class Staging:
    """Values that wait to be written to a place."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._collection = private.database()[_PREFIX + tokens.new()]
        self._sample_ids: list[str] = []

    def add(self, values: Values) -> None:
        staged = _of_samples(values) if self._place.gt_field is None else _of_people(values)
        if not staged:
            return
        try:
            self._collection.insert_many(staged)
        except (BSONError, OperationFailure, UnicodeError) as error:
            raise self._unstorable(error) from error
        self._sample_ids += [str(document["sample"]) for document in staged]

    def require_whole(self) -> None:
        if self._collection.count_documents({}) != len(self._sample_ids):
            raise FairnessError(f"Something deleted the new values of {self._place.path} as they waited. Run it again.")

    def merge(self) -> None:
        """Move every waiting value onto its sample."""
        if not self._sample_ids:
            return
        header = {"_id": "$sample", "last_modified_at": datetime.datetime.now(datetime.UTC)}
        try:
            if self._place.of_frames:
                self._merge_frames(header["last_modified_at"])
            elif self._place.gt_field is None:
                steps: list[Document] = [{"$replaceWith": {"$mergeObjects": [header, "$values"]}}]
                private.update(self._place.dataset, self._collection, steps, self._sample_ids, "merge")
            else:
                steps = [{"$set": header}]
                private.update(self._place.dataset, self._collection, steps, self._sample_ids, self._people_update())
        except OperationFailure as error:
            raise self._unstorable(error) from error

    def clear(self) -> None:
        """Forget the waiting values, to take more."""
        self._collection.delete_many({})
        self._sample_ids = []

    def drop(self) -> None:
        self._collection.drop()

    def _merge_frames(self, now: Any) -> None:
        """A frame that holds nothing yet has no document, and gets one."""
        dataset = self._place.dataset
        header = {VIDEO_ID: "$sample", "frame_number": "$frame", "last_modified_at": now}
        if self._place.gt_field is not None:
            steps: list[Document] = [{"$set": header}, {"$unset": "_id"}]
            private.update_frames(dataset, self._collection, steps, self._people_update(), insert=False)
            return
        of_a_new_frame = {"created_at": now, "_dataset_id": private.dataset_id(dataset)}
        steps = [{"$replaceWith": {"$mergeObjects": [header, of_a_new_frame, "$values"]}}]
        unchanged = {"_id": "$_id", "created_at": "$created_at"}
        how = [{"$replaceWith": {"$mergeObjects": ["$$ROOT", "$$new", unchanged]}}]
        private.update_frames(dataset, self._collection, steps, how, insert=True)

    def _people_update(self) -> list[Document]:
        """The update of one sample's people, in which `$$new` is its staged document."""
        place = self._place
        path = str(place.people_path).removeprefix(FRAMES) if place.of_frames else str(place.people_path)
        if schema.kind_of(place.dataset, str(place.gt_field)) == schema.DETECTIONS:
            people = {"$map": {"input": f"${path}", "in": _updated_person("$$this")}}
        else:
            people = _updated_person(f"${path}")
        return [{"$set": {path: people, "last_modified_at": "$$new.last_modified_at"}}]

    def _unstorable(self, error: Exception) -> FairnessError:
        return FairnessError(
            f"The new values of {self._place.path} cannot be stored ({shorten(error, 200)}). "
            "A sample must be valid Unicode and under 16 MB."
        )


def drop_abandoned() -> None:
    """Clear away what killed calls had staged."""
    database = private.database()
    for name in database.list_collection_names(filter={"name": {"$gt": _PREFIX, "$lt": _PREFIX + "~"}}):
        if tokens.is_abandoned(name.removeprefix(_PREFIX)):
            database.drop_collection(name)


def _of_samples(values: Values) -> list[Document]:
    return [{**_address(target.sample_id), "values": cells} for target, cells in values.items()]


def _address(sample_id: str) -> Document:
    """A sample's id or, for a frame, its video's id and its number."""
    if ":" not in sample_id:
        return {"sample": ObjectId(sample_id)}
    video_id, number = split_key(sample_id)
    return {"sample": video_id, "frame": number}


def _of_people(values: Values) -> list[Document]:
    """A document for each sample, with its people's ids and their values in two lists of the same order."""
    by_sample: dict[str, Document] = {}
    for (sample_id, person_id), cells in values.items():
        if sample_id not in by_sample:
            by_sample[sample_id] = {**_address(sample_id), "people": [], "values": []}
        by_sample[sample_id]["people"].append(person_id)
        by_sample[sample_id]["values"].append(cells)
    return list(by_sample.values())


def _updated_person(person: str) -> dict[str, Any]:
    """The expression for a person with their staged values, if they have any."""
    position = {"$indexOfArray": ["$$new.people", {"$toString": f"{person}._id"}]}
    updated = {"$mergeObjects": [person, {"$arrayElemAt": ["$$new.values", "$$position"]}]}
    return {"$let": {"vars": {"position": position}, "in": {"$cond": [{"$lt": ["$$position", 0]}, person, updated]}}}
