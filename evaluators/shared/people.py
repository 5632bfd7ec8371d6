"""What is known about the people of a dataset: their attributes, from their labels and their images."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fiftyone_fairness.analysis import attributes
from fiftyone_fairness.analysis.attributes import Attribute, Ints
from fiftyone_fairness.analysis.conditions import BOX_SIZE, HEAD_COUNT
from fiftyone_fairness.analysis.outcomes import CONCEPT
from fiftyone_fairness.core import facet
from fiftyone_fairness.core.coded import Coded
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.values import UNKNOWN_WORDS, fold, fold_name, is_number
from fiftyone_fairness.errors import listing, no_such, warn
from fiftyone_fairness.evaluators.shared import conditions
from fiftyone_fairness.evaluators.shared.clusters import SUBJECT
from fiftyone_fairness.evaluators.shared.labels import SECOND_CLASS
from fiftyone_fairness.evaluators.shared.rows import CROWD_FLAGS, SceneRows

BOOKKEEPING = (SECOND_CLASS, *CROWD_FLAGS, "ignore", "difficult", "person_id", SUBJECT, "index", "instance")
"""Attributes of a label that evaluators read for their own ends."""
UNREAD = ("skin_tone_votes", "skin_tone_na_votes", "marked_na", "keypoints", "coco_id", "tags")
"""What is no attribute, and is not even read, unless it is asked for. Tags may mark the model's own failures."""

_NOT_ABOUT_PEOPLE = {fold_name(name) for name in (*UNREAD, "num_keypoints", "supercategory", "frame_number")}
_MOST_DETECTED_VALUES = 60
_ALWAYS_DERIVED = ("label", BOX_SIZE, HEAD_COUNT)


@dataclass(frozen=True)
class Grouping:
    """How to find and read the attributes.

    Attributes:
        names: the attributes to use, or None to detect them.
        bins: edges for numeric attributes.
        unknown: the user's words for unknown.
        ignored: what not to detect as an attribute, such as the prediction.
    """

    names: Sequence[str] | None = None
    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)
    unknown: Collection[str] = ()
    ignored: Collection[str] = ()

    def edges(self, name: str) -> Sequence[float] | None:
        return next((edges for key, edges in self.bins.items() if fold_name(key) == fold_name(name)), None)


@dataclass(frozen=True)
class Described:
    """Attributes with a row for each person and then for each image.

    Attributes:
        of_images: those that describe a whole image. The others are unknown in the images' rows.
        passed_over: fields that could be groups, but are named like ids.
    """

    attributes: dict[str, Attribute]
    of_images: set[str]
    passed_over: list[str]


def describe(rows: SceneRows, people: Ints, images: Ints, grouping: Grouping, also: Collection[str] = ()) -> Described:
    """The attributes, and the derived ones. `also` are those that the task derives, which may be asked for by name."""
    scenes = rows.scenes
    read = cells_of(scenes, people)
    of_labels = _label_fields(scenes)
    of_images = {name for name in scenes.fields if _is_empty(of_labels.get(name, ()))}
    derived = _derive(rows, people, images, grouping)
    # What was measured of the photos has fixed levels, so it comes as a derived attribute and not as a field.
    cells = {name: _coded(name, values) for name, values in read.items() if not conditions.is_measured(name, values)}
    available = {fold_name(name): name for name in [*also, *derived, *cells]}
    for asked in [*(grouping.names or ()), *grouping.bins]:
        if fold_name(asked) not in available:
            raise no_such("attribute", asked, [*cells, *derived])

    passed_over = []
    if grouping.names is None:
        candidates = [name for name in cells if name not in grouping.ignored and name not in rows.not_attributes]
        names = [name for name in candidates if _describes_people(name, cells[name])]
        passed_over = [name for name in candidates if _is_id_of_groups(name, cells[name])]
    else:
        names = [asked if asked in cells else available[fold_name(asked)] for asked in grouping.names]

    table = {}
    for name in names:
        if name in cells:
            for_images = _pick(scenes.fields[name], images) if name in of_images else []
            attribute = _built(name, cells[name], for_images, grouping)
            table[f"{name}_attribute" if name == CONCEPT else name] = attribute.padded(len(images) - len(for_images))
        elif name in derived:
            table[name] = derived[name]
    # An attribute of the user's keeps its name, in whatever way that is spelled.
    taken = set(map(fold_name, table))
    for name, attribute in derived.items():
        if name not in table and (name in _ALWAYS_DERIVED or fold_name(name) not in taken):
            table[name] = replace(attribute, derived=True)
    return Described(table, of_images, passed_over)


def cells_of(scenes: Scenes, people: Ints) -> dict[str, list[Any]]:
    """Every field's cells for these people. A person's own value goes before their image's."""
    cells = {name: _pick(values, scenes.truth.images[people]) for name, values in scenes.fields.items()}
    everyone_in_order = np.array_equal(people, np.arange(len(scenes.truth)))
    for name, values in _label_fields(scenes).items():
        personal = values if everyone_in_order else _pick(values, people)
        if name in cells:
            personal = [theirs if mine is None else mine for mine, theirs in zip(personal, cells[name], strict=True)]
        cells[name] = personal
    _read_tutorial_style(cells)
    return cells


def could_describe_people(name: str) -> bool:
    technical = name in BOOKKEEPING or fold_name(name) in _NOT_ABOUT_PEOPLE
    return not technical and not name.casefold().endswith(("_id", "_confidence", "_url"))


def _label_fields(scenes: Scenes) -> dict[str, list[Any]]:
    """The labels' fields. COCO's `area` in pixels must not hide an image's `area` in words, such as "rural"."""
    of_labels = scenes.truth.fields
    if _has_words(scenes.fields.get("area", ())) and not _has_words(of_labels.get("area", ())):
        return {name: cells for name, cells in of_labels.items() if name != "area"}
    return of_labels


def _has_words(cells: Sequence[Any]) -> bool:
    return not {str, list, tuple}.isdisjoint(map(type, cells))


def _coded(name: str, cells: list[Any]) -> Sequence[Any]:
    """The cells of what may become an attribute are told apart once, for all the questions about them."""
    if could_describe_people(name):
        with contextlib.suppress(TypeError):
            return Coded(*attributes.factorize(cells))
    return cells


def _built(name: str, of_people: Sequence[Any], of_images: list[Any], grouping: Grouping) -> Attribute:
    unknown = [*grouping.unknown, "na"] if name in facet.CHOICES else grouping.unknown
    cells = [*of_people, *of_images] if of_images else of_people
    return attributes.build(name, cells, unknown=unknown, edges=grouping.edges(name), n_people=len(of_people))


def _pick(cells: list[Any], rows: Ints) -> list[Any]:
    return list(map(cells.__getitem__, rows.tolist()))


def _is_empty(cells: Sequence[Any]) -> bool:
    return all(cell is None for cell in cells)


def _read_tutorial_style(cells: dict[str, list[Any]]) -> None:
    """Voxel51's FACET tutorial keeps skin tone as a dict of votes."""
    if dict not in set(map(type, cells.get("skin_tone", []))):
        return
    votes = [cell if isinstance(cell, dict) else {} for cell in cells["skin_tone"]]
    cells["skin_tone"] = [[tone for tone in facet.TONES if cast.get(f"skin_tone_{tone}")] for cast in votes]
    cells.setdefault("skin_tone_group", [facet.tone_groups(tones) for tones in cells["skin_tone"]])


def _derive(rows: SceneRows, people: Ints, images: Ints, grouping: Grouping) -> dict[str, Attribute]:
    """The label and the conditions, with a row for each person and then for each image."""
    scenes = rows.scenes
    label = attributes.build("label", scenes.truth.labels[people].tolist(), categorical=True)
    of_people = {"label": label} if label.values else {}
    of_people |= conditions.of_boxes(scenes, rows.people, people, grouping.edges)
    of_photos = conditions.of_photos(scenes, np.concatenate((scenes.truth.images[people], images)), grouping.edges)
    return {name: attribute.padded(len(images)) for name, attribute in of_people.items()} | of_photos


def _describes_people(name: str, cells: Sequence[Any]) -> bool:
    """Whether a field is an attribute to group by, rather than an id, a measurement of the label or free text."""
    if not could_describe_people(name):
        return False
    # COCO gives every label its area in pixels. Only words make an attribute of that name.
    if fold_name(name) == "area" and not _has_words(cells):
        return False
    groups, one_number_each = _groups_in(cells)
    if len(groups) > _MOST_DETECTED_VALUES and not one_number_each:
        warn(f"{name} has {len(groups):,} different values, so it is not used. Name it in `attributes` to group by it.")
        return False
    return bool(groups)


def _is_id_of_groups(name: str, cells: Sequence[Any]) -> bool:
    """Whether a field such as "site_id" has few enough values to be worth a word."""
    if not name.casefold().endswith("_id") or name in BOOKKEEPING:
        return False
    return 1 < len(_groups_in(cells)[0]) <= min(_MOST_DETECTED_VALUES, len(cells) / 10)


def _groups_in(cells: Sequence[Any]) -> tuple[set[str], bool]:
    """The distinct known values, none if any is nested; and whether each row has at most one number."""
    try:
        distinct = attributes.factorize(cells)[1]
    except TypeError:
        return set(), False
    lists = [cell for cell in distinct if type(cell) is tuple]
    values = {cell for cell in distinct if type(cell) is not tuple}.union(*lists) - {None}
    if not all(isinstance(value, str | int | float) for value in values):
        return set(), False
    return {fold(value) for value in values} - UNKNOWN_WORDS, not lists and all(map(is_number, values))


def warn_of_passed_over(names: Sequence[str]) -> None:
    if names:
        warn(f"{listing(names)} is named like an id, so it is not used. Name it in `attributes` to group by it.")
