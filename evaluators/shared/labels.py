"""Class names as people spell them, and the usual words for a person."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import attributes
from fiftyone_fairness.analysis.attributes import Attribute, Bools, Ints
from fiftyone_fairness.analysis.outcomes import CONCEPT
from fiftyone_fairness.core import facet
from fiftyone_fairness.core.columns import Labels
from fiftyone_fairness.core.values import fold, plain

SECOND_CLASS = "class2"
IGNORE_FLAGS = ("ignore", "difficult")
"""COCO's and PASCAL VOC's marks for a label that counts neither as found nor as missed."""

ANY_PERSON = frozenset({"person", "persons", "people", "human", "pedestrian", "pedestrians", "/m/01g317"})
"""Words that cover everyone. The last is Open Images' id for Person."""
SOME_PERSON = frozenset(
    {
        "man", "woman", "boy", "girl", "men", "women", "child", "children", "kid", "baby", "adult", "rider", "cyclist",
        "other person", "person sitting", "sitting person", "static person", "person on vehicle", "wheelchair user",
        "/m/04yx4", "/m/03bt1vf", "/m/01bl7v", "/m/05r655",
    }
)  # fmt: skip
"""Words for some people only, as Open Images, BDD100K, KITTI and MOTChallenge have them."""
PERSON_WORDS = ANY_PERSON | SOME_PERSON
OCCUPATIONS = frozenset(name.replace("_", " ") for name in facet.CLASSES)
THINGS = frozenset(
    {
        "car", "truck", "bus", "van", "train", "tram", "trailer", "vehicle", "other vehicle", "bicycle", "bike",
        "motorcycle", "motorbike", "motor", "traffic light", "traffic sign", "dog", "cat", "horse", "dontcare", "misc",
    }
)  # fmt: skip
"""What shares a street with people, for labels that name people only by their part, such as "guard"."""


_SET = (1, "1", "true", "True")


def key(label: object) -> str:
    """The form under which two class names are equal: "Tennis player" and "tennis_player"."""
    return "" if plain(label) is None else fold(label).replace("_", " ")


def among(labels: Any, names: Iterable[object]) -> Bools:
    """Which labels are among the names, in any spelling."""
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    wanted = set(map(key, names))
    return np.array([key(label) in wanted for label in distinct], dtype=bool)[codes]


def names_in(labels: np.ndarray) -> list[str]:
    return sorted(str(label) for label in pd.unique(labels))


def class_codes(labels: np.ndarray) -> tuple[Ints, list[str | None]]:
    """A code for each label under which spellings of one class are equal, and each code's first spelling."""
    codes, spellings = pd.factorize(labels, use_na_sentinel=False)
    code_of_spelling = pd.factorize(np.array([key(label) for label in spellings], dtype=object))[0]
    first_spellings = [spellings[position] for position in np.unique(code_of_spelling, return_index=True)[1]]
    return code_of_spelling[codes], [name if key(name) else None for name in first_spellings]


def flagged(labels: Labels, names: Collection[str]) -> Bools:
    """Which labels have any of these flags set."""
    is_set = np.zeros(len(labels), dtype=bool)
    for name in set(names) & set(labels.fields):
        is_set |= np.fromiter(map(_SET.__contains__, labels.fields[name]), bool, len(labels))
    return is_set


def classes_of(truth: Labels, rows: Ints) -> list[tuple[Any, ...]]:
    """Each person's primary and secondary class, or their set of labels."""
    firsts = truth.labels[rows].tolist()
    if SECOND_CLASS not in truth.fields and tuple not in set(map(type, firsts)):
        return list(zip(firsts))
    second_classes = truth.field_or_none(SECOND_CLASS)
    classes = []
    for row, first in zip(rows.tolist(), firsts, strict=True):
        if type(first) is tuple:
            classes.append(first)
        elif second_classes[row] in (None, "none"):
            classes.append((first,))
        else:
            classes.append((first, second_classes[row]))
    return classes


def as_concepts(classes: Sequence[Any]) -> Attribute:
    return attributes.build(CONCEPT, classes, categorical=True)
