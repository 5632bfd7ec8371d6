"""FACET as it is downloaded: archives or folders, whole or in part."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fiftyone_fairness.core import masks
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.core.records import GROUND_TRUTH, MASKS, PERSON, Label, LabelledPhotos, Photo
from fiftyone_fairness.core.values import fold
from fiftyone_fairness.errors import FairnessError, check_choice, counted, listing, warn
from fiftyone_fairness.loaders import coco_parts, facet_download, facet_people, files, mask_crops, photos
from fiftyone_fairness.loaders.coco_parts import Entry, key
from fiftyone_fairness.loaders.facet_download import BOXES_FILE, MASKS_FILE, Download, base_name
from fiftyone_fairness.loaders.table import Table

MASK_CHOICES = {"all": (PERSON, "clothing", "hair"), "person": (PERSON,), "none": ()}
SYNTHETIC_MARKER = "SYNTHETIC.txt"
SYNTHETIC_NOTICE = "Synthetic drawn figures in FACET's layout. They are not real people, and no part of FACET."
LICENCE_NOTICE = "FACET is licensed by Meta for evaluation only. Do not train on it or pass it on."


def read_facet(
    sources: Sequence[Path], *, masks: str, unpack_dir: Path | None, progress: Progress, need_photos: bool = True
) -> LabelledPhotos:
    """Unless `need_photos`, a download with none of its photos is read with the sizes that its COCO files list."""
    check_choice("masks", masks, MASK_CHOICES)
    mask_kinds = MASK_CHOICES[masks]
    download, table = facet_download.gather(sources, unpack_dir, progress, want_masks=bool(mask_kinds))
    image_names = table.text(table.require("filename"), required=True).tolist()
    if need_photos or any(map(download.has, image_names)):
        photo_of_name = _photos(download, image_names, table.name, progress)
    else:
        photo_of_name = _listed_photos(download, image_names)
    n_left_out = sum(name not in photo_of_name for name in image_names)
    if n_left_out:
        warn(f"This is part of FACET: {n_left_out:,} of its {len(table):,} people are left out with their images.")

    photo_of_base_name = {base_name(name): photo for name, photo in photo_of_name.items()}
    annotations = _mask_annotations(download, photo_of_base_name, mask_kinds)
    # Other cores crop the masks while this one reads the rest.
    with mask_crops.cropping([annotation.segmentation for annotation in annotations]) as crops:
        people = facet_people.read_people(table)
        _add_people(people, image_names, photo_of_name, table)
        boxes_path = download.find(BOXES_FILE)
        if boxes_path is not None:
            _add_coco_ids(files.read_json(boxes_path), boxes_path.name, photo_of_base_name)
        if annotations:
            _add_masks(annotations, crops, progress)

    classes = {person.label for person in people} | {person.fields["class2"] for person in people}
    is_synthetic = download.has(SYNTHETIC_MARKER)
    return LabelledPhotos(
        list(photo_of_name.values()),
        sorted(name for name in classes if name is not None),
        info={"source": "FACET", "synthetic": is_synthetic, "people_left_out": n_left_out},
        description=SYNTHETIC_NOTICE if is_synthetic else LICENCE_NOTICE,
        tags=("synthetic",) if is_synthetic else (),
    )


def _photos(download: Download, names: list[str], source: str, progress: Progress) -> dict[str, Photo]:
    """A photo, as yet without labels, for each named image that is there and can be read."""
    paths = {name: download.find_image(name) for name in dict.fromkeys(names)}
    if not any(paths.values()):
        raise FairnessError(
            f"None of the images in {source}, such as {names[0]}, is under {download.root}. Put the imgs_1, "
            "imgs_2 and imgs_3 downloads there too."
        )
    headers = photos.read_headers(paths, source, download.root, "skip", progress)
    return {name: Photo(str(paths[name]), header, {GROUND_TRUTH: []}) for name, header in headers.items()}


def _listed_photos(download: Download, names: list[str]) -> dict[str, Photo]:
    """A photo, as yet without labels, for each named image whose size a COCO file of the download gives."""
    path = download.find(BOXES_FILE, MASKS_FILE)
    listed = {} if path is None else coco_parts.read_images(files.read_json(path), path.name)
    headers = {
        base_name(image.file_name): Header(image.width, image.height)
        for image in listed.values()
        if image.width and image.height
    }
    sized = [name for name in dict.fromkeys(names) if base_name(name) in headers]
    if not sized:
        raise FairnessError(
            f"Nothing under {download.root} gives the size of images such as {names[0]}. Put {BOXES_FILE} there, or "
            "pass images= with the folder of the photos."
        )
    return {name: Photo(name, headers[base_name(name)], {GROUND_TRUTH: []}) for name in sized}


def _add_people(people: list[Label], image_names: list[str], photo_of_name: dict[str, Photo], table: Table) -> None:
    """Put each person on their photo, with their box made relative to it."""
    without_area = []
    for row, (name, person) in enumerate(zip(image_names, people, strict=True)):
        if name not in photo_of_name or person.box is None:
            continue
        photo = photo_of_name[name]
        image = photo.header
        x, y, width, height = person.box
        if x >= image.width or y >= image.height:
            raise FairnessError(
                f"{table.where(row)}: the box starts at ({x:g}, {y:g}), outside {name}, which is {image.width} x "
                f"{image.height}. Use the images at their original size."
            )
        if width * height == 0:
            without_area.append(table.lines[row])
        person.box = (x / image.width, y / image.height, width / image.width, height / image.height)
        photo.add(GROUND_TRUTH, person)
    if without_area:
        warn(f"{table.name}, row {listing(without_area)}: a box with no area can only count as missed.")


def _add_coco_ids(document: Any, source: str, photo_of_base_name: dict[str, Photo]) -> dict[str, Photo | None]:
    """Give the photos the ids that results will refer to. Returns the photo of each id: None if it is left out."""
    photo_of_id = {}
    for image_id, image in coco_parts.read_images(document, source).items():
        photo = photo_of_base_name.get(base_name(image.file_name))
        photo_of_id[image_id] = photo
        if photo is not None:
            coco_parts.check_size(image, photo.header, source)
            photo.fields["coco_id"] = image_id
    return photo_of_id


class _Annotation(NamedTuple):
    source: str
    position: int
    entry: Entry
    kind: str
    photo: Photo

    @property
    def segmentation(self) -> mask_crops.Segmentation:
        return self.entry.get("segmentation"), self.photo.header.width, self.photo.header.height


def _mask_annotations(
    download: Download, photo_of_base_name: dict[str, Photo], kinds: Collection[str]
) -> list[_Annotation]:
    """The masks of these kinds and photos in coco_masks.json."""
    if not kinds:
        return []
    path = download.find(MASKS_FILE)
    if path is None:
        warn(f"There is no {MASKS_FILE} under {download.root}, so the masks are left out.")
        return []
    document = files.read_json(path)
    return _wanted_masks(document, path.name, _add_coco_ids(document, path.name, photo_of_base_name), kinds)


def _add_masks(annotations: list[_Annotation], crops: Iterable[mask_crops.Cropped | None], progress: Progress) -> None:
    source = annotations[0].source
    orphans = []
    with track(progress, "Reading masks", len(annotations)) as advance:
        for (_, position, entry, kind, photo), cropped in zip(annotations, crops, strict=True):
            advance(1)
            box, mask = cropped or _read_mask(entry, photo, f"{source}, annotation {position}")
            person_id = key(entry.get("facet_person_id", entry.get("person_id")))
            photo.add(MASKS, Label(kind, box, mask=mask, fields={"person_id": person_id}))
            if not any(person.fields["person_id"] == person_id for person in photo.listed(GROUND_TRUTH)):
                orphans.append(position)
    if orphans:
        warn(
            f"{source}: {counted(len(orphans), 'mask')} name no person of their image (annotation {listing(orphans)})."
        )


def _wanted_masks(
    document: Any, source: str, photo_of_id: dict[str, Photo | None], kinds: Collection[str]
) -> list[_Annotation]:
    categories = {category: fold(name) for category, name in coco_parts.read_categories(document, source).items()}
    if PERSON not in categories.values():
        raise FairnessError(f"{source} has no category named 'person', only {listing(categories.values())}.")
    wanted = []
    for position, entry in enumerate(coco_parts.entries(document, "annotations", source), start=1):
        where = f"{source}, annotation {position}"
        image_id = key(coco_parts.required(entry, "image_id", where))
        category = key(coco_parts.required(entry, "category_id", where))
        if image_id not in photo_of_id or category not in categories:
            raise FairnessError(f"{where}: its image_id or category_id is not in the file. Download it again.")
        photo = photo_of_id[image_id]
        if photo is not None and categories[category] in kinds:
            wanted.append(_Annotation(source, position, entry, categories[category], photo))
    return wanted


def _read_mask(entry: Entry, photo: Photo, where: str) -> mask_crops.Cropped:
    width, height = photo.header.width, photo.header.height
    runs = coco_parts.read_mask(entry.get("segmentation"), width, height, f"{where} ({Path(photo.path).name})")
    if runs is None:
        raise FairnessError(f"{where} has no segmentation. Download the file again, or pass masks='none'.")
    return masks.from_runs(runs, None, width, height)
