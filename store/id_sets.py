"""Conditions on the ids of labels or frames, in a form that stays short for many of them.

The App sends its whole view with every request, and FiftyOne copies it many times over, so its length sets the pace.
Ids that were made together differ only in their last digits. They are therefore listed by their shared start, the stem:
one text holds the stems, and another the endings that each stem has.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import fiftyone as fo

_ID_LENGTH = 24
_ENDING_LENGTH = 2
_STEM_LENGTH = _ID_LENGTH - _ENDING_LENGTH
_THIS_ID = {"$toString": "$$this._id"}
_PATCH_ID = {"$toString": "$_id"}


def among(ids: Sequence[str]) -> Any:
    """The condition that a label, or a frame, has one of these ids."""
    return fo.ViewExpression(_looked_up(_THIS_ID, ((one_id, "") for one_id in ids), _holds("$$ending")))


def of_this_patch(people: Sequence[str], predictions: Sequence[str], images: Sequence[Any]) -> Any:
    """The condition that a prediction is that of the patch's person, or that this person is not among `people`.

    Each person has an image, and a prediction or "" for none. It is for patches that hold no other predictions than
    those of their image's people.
    """
    length = _length_that_tells_apart(predictions, images)
    marks = (prediction[-length:] or "-" for prediction in predictions)
    mark_of_this = {"$substrBytes": [_THIS_ID, _ID_LENGTH - length, length]}
    is_theirs = _holds({"$concat": ["$$ending", mark_of_this]})
    condition = {"$or": [{"$not": [_holds("$$ending")]}, is_theirs]}
    return fo.ViewExpression(_looked_up(_PATCH_ID, zip(people, marks, strict=True), condition))


def _length_that_tells_apart(predictions: Sequence[str], images: Sequence[Any]) -> int:
    """How many of their last digits tell the predictions of each image apart."""
    distinct = set(zip(images, predictions, strict=True))
    for length in range(_ENDING_LENGTH, _ID_LENGTH):
        if len({(image, prediction[-length:]) for image, prediction in distinct}) == len(distinct):
            return length
    return _ID_LENGTH


def _looked_up(wanted_id: Any, entries: Iterable[tuple[str, str]], condition: Any) -> Any:
    """A condition on `$$ending`, that of the wanted id, and on `$$listed`, the entries with that id's stem.

    Args:
        entries: ids, each with a mark that is written after its ending.
    """
    by_stem: dict[str, list[str]] = {}
    for one_id, mark in entries:
        by_stem.setdefault(one_id[:_STEM_LENGTH], []).append(f" {one_id[_STEM_LENGTH:]}{mark}")
    # MongoDB splits each text once, and hashes the stems. `select_labels` would compare every label with every id.
    stems = {"$split": [",".join(by_stem), ","]}
    # A stem that is not there has the position -1, which is that of the empty text after the last comma.
    lists = {"$split": ["".join("".join(listed) + "," for listed in by_stem.values()), ","]}
    position = {"$indexOfArray": [stems, {"$substrBytes": ["$$wanted", 0, _STEM_LENGTH]}]}
    variables = {
        "listed": {"$arrayElemAt": [lists, position]},
        "ending": {"$concat": [" ", {"$substrBytes": ["$$wanted", _STEM_LENGTH, _ENDING_LENGTH]}]},
    }
    return {"$let": {"vars": {"wanted": wanted_id}, "in": {"$let": {"vars": variables, "in": condition}}}}


def _holds(text: Any) -> Any:
    return {"$gte": [{"$indexOfBytes": ["$$listed", text]}, 0]}
