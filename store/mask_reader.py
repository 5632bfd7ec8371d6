"""The masks of a collection's scenes, fetched one image at a time, so that memory does not grow with them."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import fiftyone as fo
from bson import ObjectId

from fiftyone_fairness.core import fields
from fiftyone_fairness.core.fields import Fields
from fiftyone_fairness.core.masks import Box, Mask
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import MASKS
from fiftyone_fairness.core.whole_masks import SceneMasks, Targets, WholeMask
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store import private, schema, selecting
from fiftyone_fairness.store.label_reader import MASK_KEYS, dig, person_masks
from fiftyone_fairness.store.origins import Origin
from fiftyone_fairness.store.private import Document, Samples

_IDS_AT_ONCE = 2000
_PIXELS = ("mask", "map", "range")
_FILES = ("mask_path", "map_path")


class StoredMasks:
    """A `MaskSource` for the scenes with these ids.

    Args:
        true_masks: where the ground truth is people, the field that holds the true masks of their images, if any.
    """

    def __init__(
        self,
        origin: Origin,
        ids: Sequence[str],
        described: Fields,
        gt_field: str,
        pred_field: str,
        true_masks: str | None,
        progress: Progress,
    ) -> None:
        self._origin = origin
        self._ids = ids
        self._progress = progress
        self._pred_field = pred_field
        self.has_people = described.kind_of(gt_field) not in fields.WHOLE_MASKS
        self._true_field = true_masks if self.has_people else gt_field
        self._people_path = described.label_path(gt_field) if self.has_people else None
        has_mask_field = described.kind_of(MASKS) == fields.DETECTIONS and gt_field != MASKS
        self._beside = [described.label_path(MASKS)] if self.has_people and has_mask_field else []

    @property
    def true_targets(self) -> Targets:
        return self._targets(self._true_field)

    @property
    def predicted_targets(self) -> Targets:
        return self._targets(self._pred_field)

    def __iter__(self) -> Iterator[SceneMasks]:
        positions = {scene_id: position for position, scene_id in enumerate(self._ids)}
        paths = self._mask_fields()
        if self._people_path is not None:
            paths += [f"{self._people_path}.{key}" for key in ("_id", "person_id", "bounding_box", *MASK_KEYS)]
        with track(self._progress, "Comparing masks", len(self._ids)) as advance:
            for document in self._documents(selecting.projections([*paths, *self._beside])):
                yield SceneMasks(
                    image=positions[str(document["_id"])],
                    truth=None if self._true_field is None else _whole_mask(dig(document, self._true_field)),
                    prediction=_whole_mask(dig(document, self._pred_field)),
                    instances={} if self._people_path is None else _instances(document, self._people_path),
                )
                advance(1)

    def digest(self) -> str:
        """A mask on disk is known by its size and its time of change."""
        return self._digest(self._mask_fields(), [self.true_targets, self.predicted_targets], _status)

    def true_digest(self) -> str:
        """A mask on disk is known by its content."""
        return self._digest(list(filter(None, [self._true_field])), [self.true_targets], _content)

    def refuse_changes(self, view: Samples) -> None:
        """The masks come from the dataset itself, so whatever a view puts in their place would go unseen."""
        whole = self._mask_fields()
        paths = [*whole, *(f"{path}.{key}" for path in self._with_people(whole) for key in (*_PIXELS, *_FILES))]
        bare_paths = {path.removeprefix(fields.FRAMES) for path in paths}
        for stage in private.stages(view):
            if isinstance(stage, fo.SetField | fo.MapValues) and stage.field.removeprefix(fields.FRAMES) in bare_paths:
                raise FairnessError(
                    f"This view changes {stage.field}, and masks are read as the dataset holds them. Save the view "
                    "or clone it, and evaluate that."
                )

    def _digest(self, mask_fields: list[str], targets: list[Targets], mark: Callable[[str], object]) -> str:
        """The database hashes the masks that it holds, and `mark` stands for one on disk."""
        paths = self._with_people(mask_fields)
        pixels = [f"${path}.{key}" for path in paths for key in _PIXELS]
        files = [f"${path}.{key}" for path in paths for key in _FILES]
        projection = {"$project": {"hash": {"$toHashedIndexKey": {"pixels": pixels}}, "files": files}}
        marks = [
            f"{document['_id']} {document['hash']} {list(map(mark, _flat(document['files'])))}"
            for document in self._documents([projection])
        ]
        names = [sorted(map(repr, named.items())) for named in targets]
        return hashlib.sha256(ascii((sorted(marks), names)).encode()).hexdigest()

    def _with_people(self, mask_fields: list[str]) -> list[str]:
        return [*mask_fields, *filter(None, [self._people_path]), *self._beside]

    def _mask_fields(self) -> list[str]:
        return [field for field in (self._true_field, self._pred_field) if field is not None]

    def _documents(self, further_stages: list[Document]) -> Iterator[Document]:
        for start in range(0, len(self._ids), _IDS_AT_ONCE):
            ids = list(map(ObjectId, self._ids[start : start + _IDS_AT_ONCE]))
            yield from self._origin.stored(ids, further_stages)

    def _targets(self, field: str | None) -> Targets:
        if field is None:
            return {}
        dataset = self._origin.dataset
        named = dataset.mask_targets or {}
        return dict(named.get(field) or named.get(field.removeprefix(fields.FRAMES)) or dataset.default_mask_targets)


def _whole_mask(label: Document | None) -> WholeMask | None:
    if label is None:
        return None
    is_matte = label.get("_cls") == "Heatmap"
    key = "map" if is_matte else "mask"
    data, path = label.get(key), label.get(f"{key}_path")
    if data is None and path is None:
        return None
    span = label.get("range")
    return WholeMask(data, path, is_matte, (span[0], span[1]) if is_matte and span else None)


def _instances(document: Document, people_path: str) -> dict[str, tuple[Mask | str, Box]]:
    people, beside = dig(document, people_path), person_masks(document)
    instances = {}
    for person in [people] if isinstance(people, dict) else people or ():
        is_bare = person.get("mask") is None and person.get("mask_path") is None
        label = beside.get(str(person["person_id"]), person) if is_bare and "person_id" in person else person
        mask = label.get("mask_path") if label.get("mask") is None else Mask(label["mask"], label.get("mask_overflow"))
        if mask is not None and len(label.get("bounding_box") or ()) == 4:
            instances[str(person["_id"])] = (mask, tuple(label["bounding_box"]))
    return instances


def stamp_of_files(dataset: fo.Dataset) -> str:
    """A sign that changes with any of a dataset's masks on disk, none of which is opened. Empty if it has none."""
    described = schema.describe(dataset)
    marks = []
    for field in described.of_kinds(*fields.WHOLE_MASKS, *fields.BOXES):
        path = described.label_path(field)
        has_a_file = {"$match": {"$or": [{f"{path}.{key}": {"$type": "string"}} for key in _FILES]}}
        projection = {"$project": {"files": [f"${path}.{key}" for key in _FILES]}}
        for document in private.aggregate_at(dataset, path, [has_a_file, projection]):
            marks += [ascii(_status(file)) for file in _flat(document["files"])]
    return hashlib.sha256("".join(sorted(marks)).encode()).hexdigest()[:16] if marks else ""


def _flat(paths: list[Any]) -> Iterator[str]:
    """The paths in a list that may be nested, and may have gaps."""
    for path in paths:
        if isinstance(path, list):
            yield from _flat(path)
        elif path is not None:
            yield path


def _status(path: str) -> tuple[object, ...]:
    try:
        status = Path(path).stat()
    except OSError:
        return path, None
    return path, status.st_size, status.st_mtime_ns


def _content(path: str) -> str | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return None
