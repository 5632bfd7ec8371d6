"""Finding the dataset's image that each result refers to, by file name, COCO id or file stem."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fiftyone_fairness.core.records import StoredImage
from fiftyone_fairness.errors import FairnessError, counted, listing, warn
from fiftyone_fairness.loaders import photos

_NAME_STARTS_WITH_A_DIGIT = re.compile(r"[\n/\\]\d")


class Located(NamedTuple):
    """The position of each id's image.

    Attributes:
        by_stem: where the same ids lead when they are read as file stems, if they can be and that is elsewhere.
    """

    images: dict[str, int]
    by_stem: dict[str, int] | None = None


def locate(ids: Sequence[str], file_names: Mapping[str, str], images: Sequence[StoredImage], source: str) -> Located:
    """By file name if the source gives one; else by the dataset's COCO ids or by file stem, whichever finds more."""
    distinct_ids = list(dict.fromkeys(ids))
    with_name = [image_id for image_id in distinct_ids if image_id in file_names]
    without_name = [image_id for image_id in distinct_ids if image_id not in file_names]

    files = _by_file([file_names[image_id] for image_id in with_name], images, source)
    by_name = {image_id: files[file_names[image_id]] for image_id in with_name if file_names[image_id] in files}

    coco_ids = {image.coco_id: position for position, image in enumerate(images) if image.coco_id is not None}
    by_coco_id = {image_id: coco_ids[image_id] for image_id in without_name if image_id in coco_ids}
    by_number = _by_number(without_name, images)
    if by_coco_id and len(by_number) < len(without_name):
        by_number = {}  # among the many ids of a larger set, some equal a file's number by chance
    by_stem = by_number
    if len(by_coco_id) < len(without_name):
        by_stem = by_number | _by_file(without_name, images, source)

    if len(by_stem) > len(by_coco_id):
        if coco_ids and by_number:
            warn(f"{source}: its image ids are not the labels' COCO ids, so they are read as the photos' file names.")
        return Located(by_name | by_stem)
    if by_stem.keys() == by_coco_id.keys() and by_stem != by_coco_id:
        return Located(by_name | by_coco_id, by_stem=by_name | by_stem)
    return Located(by_name | by_coco_id)


def _by_file(names: Sequence[str], images: Sequence[StoredImage], source: str) -> dict[str, int]:
    if not names:
        return {}
    return photos.ImageIndex([image.path for image in images]).locate(names, source)


def _by_number(ids: Sequence[str], images: Sequence[StoredImage]) -> dict[str, int]:
    """Tools number "000000000785.jpg" as 785. A number that two files share finds neither."""
    if not any(map(str.isdigit, ids)):
        return {}
    # One search of all the paths at once spares most datasets the rest.
    if not _NAME_STARTS_WITH_A_DIGIT.search("\n".join(["", *(image.path for image in images)])):
        return {}
    # Making a Path of each image would take ten times as long.
    stems = [image.path.rpartition(os.sep)[2].rsplit(".", 1)[0] for image in images]
    numbers = {position: stem.lstrip("0") or "0" for position, stem in enumerate(stems) if stem.isdigit()}
    n_files = Counter(numbers.values())
    numbered = {number: position for position, number in numbers.items() if n_files[number] == 1}
    return {image_id: numbered[image_id] for image_id in ids if image_id in numbered}


def known_entries(
    ids: Sequence[str], located: Mapping[str, int], source: str, where: Callable[[int], str], *, skip_unknown: bool
) -> Sequence[int]:
    """The entries whose image was found. Any other is an error unless the user said to skip them."""
    if all(map(located.__contains__, ids)):
        return range(len(ids))
    strays = [entry for entry, image_id in enumerate(ids) if image_id not in located]
    unknown = list(dict.fromkeys(ids[entry] for entry in strays))
    problem = (
        f"{len(strays):,} of {len(ids):,} entries are for "
        f"{counted(len(unknown), 'image')} that the dataset lacks ({listing(unknown)})."
    )
    if not located:
        raise FairnessError(f"{where(strays[0])}: {problem} Use the dataset's image ids or file names.")
    if not skip_unknown:
        raise FairnessError(
            f"{where(strays[0])}: {problem} If the ids are the dataset's and it is a subset, "
            "pass skip_unknown_images=True."
        )
    warn(f"{source}: {problem} They are skipped.")
    return [entry for entry, image_id in enumerate(ids) if image_id in located]
