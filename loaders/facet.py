"""FACET as it is downloaded: archives or folders, whole or in part."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fiftyone_fairness.core import facet, images, masks
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH, MASKS, PERSON, Label, LabelledPhotos, Photo
from fiftyone_fairness.core.values import fold
from fiftyone_fairness.errors import FairnessError, check_choice, counted, listing, shorten, tell
from fiftyone_fairness.loaders import archives, coco_parts, files, photos
from fiftyone_fairness.loaders.coco_parts import key
from fiftyone_fairness.loaders.reader import read_table
from fiftyone_fairness.loaders.table import Table

MASK_CHOICES = {"all": (PERSON, "clothing", "hair"), "person": (PERSON,), "none": ()}
SYNTHETIC_MARKER = "SYNTHETIC.txt"
SYNTHETIC_NOTICE = "Synthetic drawn figures in FACET's layout. They are not real people, and no part of FACET."
LICENCE_NOTICE = "FACET is licensed by Meta for evaluation only. Do not train on it or pass it on."
_TABLES = tuple(f"annotations.{suffix}" for suffix in ("csv", "csv.gz", "tsv", "txt", "xlsx", "parquet"))
_KEY_COLUMNS = ("person_id", "filename", "class1", "class2", "bounding_box")


@dataclass
class _Download:
    """The files of a download, by base name."""

    root: Path
    paths: dict[str, list[str]]

    def one(self, *names: str) -> Path | None:
        found = next((self.paths[name] for name in names if name in self.paths), [])
        # The same file may lie both in its archive and where the user unpacked it.
        if len({Path(path).stat().st_size for path in found}) > 1:
            raise FairnessError(f"There are two different files of one name: {listing(found)}. Remove the wrong one.")
        return Path(found[0]) if found else None


def read_facet(sources: Sequence[Path], *, masks: str, unpack_dir: Path | None, progress: Progress) -> LabelledPhotos:
    check_choice("masks", masks, MASK_CHOICES)
    download, table = _gather(sources, unpack_dir, masks != "none", progress)
    names = table.text(table.require("filename"), required=True).tolist()
    people = _people(table)

    paths = {name: _image_path(download, name) for name in dict.fromkeys(names)}
    if not any(paths.values()):
        raise FairnessError(
            f"None of the images in {table.name}, such as {names[0]}, is under {download.root}. Put the imgs_1, "
            "imgs_2 and imgs_3 downloads there too."
        )
    headers = photos.read_headers(paths, table.name, download.root, "skip", progress)
    found = {name: Photo(str(paths[name]), header, {GROUND_TRUTH: []}) for name, header in headers.items()}
    flat = []
    for row, (name, person) in enumerate(zip(names, people, strict=True)):
        if name in found and person.box is not None:
            header, (x, y, w, h) = found[name].header, person.box
            if x >= header.width or y >= header.height:
                raise FairnessError(
                    f"{table.where(row)}: the box starts at ({x:g}, {y:g}), outside {name}, which is {header.width} x "
                    f"{header.height}. Use the images at their original size."
                )
            if w * h == 0:
                flat.append(table.lines[row])
            person.box = (x / header.width, y / header.height, w / header.width, h / header.height)
            found[name].add(GROUND_TRUTH, person)
    absent = sum(name not in found for name in names)
    if absent:
        tell(f"This is part of FACET: {absent:,} of its {len(names):,} people are left out with their images.")
    if flat:
        tell(f"{table.name}, row {listing(flat)}: a box with no area can only count as missed.")

    _add_coco_files(download, found, MASK_CHOICES[masks], progress)
    classes = sorted({c for p in people for c in (p.label, p.fields["class2"]) if c is not None})
    synthetic = SYNTHETIC_MARKER.lower() in download.paths
    info = {"source": "FACET", "synthetic": synthetic, "people_left_out": absent}
    description, tags = (SYNTHETIC_NOTICE, ("synthetic",)) if synthetic else (LICENCE_NOTICE, ())
    return LabelledPhotos(list(found.values()), classes, info, description, tags)


def _gather(
    sources: Sequence[Path], unpack_dir: Path | None, want_masks: bool, progress: Progress
) -> tuple[_Download, Table]:
    """Find the files, and unpack the archives unless everything is already there without them."""
    root = sources[0] if sources[0].is_dir() else sources[0].parent
    download = _Download(root, {})
    packed: list[Path] = []

    def add(paths: Sequence[str]) -> None:
        for path in paths:
            alike = download.paths.setdefault(path.rpartition(os.sep)[2].lower(), [])
            if path not in alike:
                alike.append(path)

    for source in sources:
        paths = photos.walk(source) if source.is_dir() else [str(source)]
        add(paths)
        packed += [Path(p) for p in paths if not p.endswith(".jpg") and archives.is_archive(Path(p))]

    def table() -> Table | None:
        path = download.one(*_TABLES)
        return None if path is None else read_table(path, _KEY_COLUMNS)

    found = table()
    if packed and not (found is not None and _is_complete(download, found, want_masks)):
        for archive in packed:
            folder = archives.unpack(archive, unpack_dir or archive.parent / "unpacked", progress)
            add(photos.walk(folder))
        found = found or table()
    if found is None:
        raise FairnessError(
            f"There is no annotations.csv in {listing(sources)}. Give the folder that holds FACET's downloads, "
            "packed or unpacked."
        )
    return download, found


def _is_complete(download: _Download, table: Table, want_masks: bool) -> bool:
    names = table.text(table.require("filename"))
    return all(_base(name) in download.paths for name in names) and (
        "coco_masks.json" in download.paths or not want_masks
    )


def _base(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2].lower()


def _image_path(download: _Download, name: str) -> str | None:
    paths = download.paths.get(_base(name))
    if not paths or not paths[0].lower().endswith(images.SUFFIXES):
        return None
    return paths[0] if len(paths) == 1 else str(download.one(_base(name)))


def _people(table: Table) -> list[Label]:
    """A label per row, its box still in pixels."""
    first = [fold(name) for name in table.text(table.require("class1"), required=True)]
    second = [fold(name) if name else "" for name in table.text(table.require("class2"))]
    votes = np.column_stack([_counts(table, facet.column("skin_tone", tone), 99) for tone in facet.TONES])
    tones = _chosen(votes > 0, facet.TONES)
    columns: dict[str, list[Any]] = {
        "person_id": table.unique_ids(table.require("person_id")).tolist(),
        "class2": [None if name in ("", "none", "nan") else name for name in second],
        "skin_tone": tones,
        "skin_tone_votes": votes.tolist(),
        "skin_tone_na_votes": _counts(table, "skin_tone_na", 99).tolist(),
        "skin_tone_group": _chosen(
            np.column_stack([votes[:, np.array(group) - 1].any(axis=1) for group in facet.TONE_GROUPS.values()]),
            tuple(facet.TONE_GROUPS),
        ),
    }
    unsure, described = [], votes.any(axis=1) | (np.array(columns["skin_tone_na_votes"]) > 0)
    for field, (prefix, values) in facet.CHOICES.items():
        marked = np.column_stack([_counts(table, facet.column(prefix, value), 1) for value in values]) > 0
        unsure.append(_counts(table, f"{prefix}_na", 1) > 0)
        described |= marked.any(axis=1) | unsure[-1]
        columns[field] = _chosen(marked, values)
        if field in facet.SINGLE_VALUED:
            several = table.lines[marked.sum(axis=1) > 1]
            if len(several):
                tell(
                    f"{table.name}, row {listing(several)}: more than one {prefix} is set, so it reads as "
                    "unknown. Leave one set to use it."
                )
            columns[field] = [own[0] if len(own) == 1 else None for own in columns[field]]
    columns["marked_na"] = _chosen(np.column_stack(unsure), tuple(facet.CHOICES))
    flags = {field: _counts(table, column, 1) > 0 for field, column in facet.FLAGS.items()}
    described |= np.logical_or.reduce(list(flags.values()))
    # A row of nothing but zeros was never annotated: its flags are unknown, not false.
    columns |= {
        field: np.where(described, marked.astype(object), np.array(None)).tolist() for field, marked in flags.items()
    }

    boxes = _boxes(table)
    rows = zip(*columns.values(), strict=True)
    return [
        Label(c, box, fields=dict(zip(columns, row, strict=True)))
        for c, box, row in zip(first, boxes, rows, strict=True)
    ]


def _counts(table: Table, name: str, most: int) -> np.ndarray:
    column = table.require(name, fix="Use FACET's annotations.csv with all its columns.")
    values = table.numbers(column)
    for row in np.flatnonzero((values < 0) | (values > most) | (values % 1 != 0))[:1]:
        allowed = "0 or 1" if most == 1 else "a count of votes"
        raise FairnessError(f"{table.where(row)}: {column} is {values[row]:g}, but must be {allowed}. Correct it.")
    return values.astype(int)


def _chosen(marked: np.ndarray, values: Sequence[Any]) -> list[list[Any]]:
    """The marked values of each row. Rows that are alike share a list."""
    patterns = marked @ (1 << np.arange(len(values)))
    lists = {p: [value for i, value in enumerate(values) if p >> i & 1] for p in np.unique(patterns).tolist()}
    return [lists[pattern] for pattern in patterns.tolist()]


def _boxes(table: Table) -> list[masks.Box]:
    boxes = []
    for row, text in enumerate(table.text(table.require("bounding_box"), required=True).tolist()):
        try:
            parsed = json.loads(text)
            box = (float(parsed["x"]), float(parsed["y"]), float(parsed["width"]), float(parsed["height"]))
            sound = abs(box[0]) < 1e7 and abs(box[1]) < 1e7 and 0 <= box[2] < 1e7 and 0 <= box[3] < 1e7
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            sound = False
        if not sound:
            raise FairnessError(
                f"{table.where(row)}: bounding_box is {shorten(text, 80)!r}. It must be JSON with numbers for x, y, "
                "width and height, and no negative size."
            )
        boxes.append(box)
    return boxes


def _add_coco_files(download: _Download, found: dict[str, Photo], kinds: Sequence[str], progress: Progress) -> None:
    """Take masks from coco_masks.json, and from either COCO file the image ids that results will refer to."""
    masks_path = download.one("coco_masks.json") if kinds else None
    if kinds and masks_path is None:
        tell(f"There is no coco_masks.json under {download.root}, so the masks are left out.")
    by_name = {_base(name): photo for name, photo in found.items()}
    for path in (masks_path, download.one("coco_boxes.json")):
        if path is None:
            continue
        document = files.read_json(path)
        listed = coco_parts.read_images(document, path.name)
        by_id = {i: by_name[_base(image.file_name)] for i, image in listed.items() if _base(image.file_name) in by_name}
        for image_id, photo in by_id.items():
            coco_parts.check_size(listed[image_id], photo.header, path.name)
            photo.fields["coco_id"] = image_id
        if path == masks_path:
            _add_masks(document, path.name, by_id, set(listed), kinds, progress)


def _add_masks(
    document: Any, source: str, by_id: dict[str, Photo], listed: set[str], kinds: Sequence[str], progress: Progress
) -> None:
    categories = {category: fold(name) for category, name in coco_parts.read_categories(document, source).items()}
    if PERSON not in categories.values():
        raise FairnessError(f"{source} has no category named 'person', only {listing(categories.values())}.")
    annotations = coco_parts.entries(document, "annotations", source)
    orphans = []
    with track(progress, "Reading masks", len(annotations)) as advance:
        for position, entry in enumerate(annotations, start=1):
            advance(1)
            where = f"{source}, annotation {position}"
            image_id, category = (key(coco_parts.required(entry, name, where)) for name in ("image_id", "category_id"))
            if image_id not in listed or category not in categories:
                raise FairnessError(f"{where}: its image_id or category_id is not in the file. Download it again.")
            photo = by_id.get(image_id)
            if photo is None or categories[category] not in kinds:
                continue
            person_id = key(entry.get("facet_person_id", entry.get("person_id")))
            if not any(person.fields["person_id"] == person_id for person in photo.listed(GROUND_TRUTH)):
                orphans.append(position)
            width, height = photo.header.width, photo.header.height
            runs = coco_parts.read_mask(entry.get("segmentation"), width, height, f"{where} ({Path(photo.path).name})")
            if runs is None:
                raise FairnessError(f"{where} has no segmentation. Download the file again, or pass masks='none'.")
            box, mask = masks.from_runs(runs, None, width, height)
            photo.add(MASKS, Label(categories[category], box, mask=mask, fields={"person_id": person_id}))
    if orphans:
        tell(
            f"{source}: {counted(len(orphans), 'mask')} name no person of their image (annotation {listing(orphans)})."
        )
