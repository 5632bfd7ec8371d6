"""Rows that repeat a person are one cluster: the subject, else the track, else the video, else the image.

The cameras of a rig see the same people under different track ids. So there, only a subject parts a group's rows.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fiftyone_fairness.analysis.attributes import Attribute, Ints
from fiftyone_fairness.analysis.results import MIN_PEOPLE
from fiftyone_fairness.core.dataset_scenes import CAMERA
from fiftyone_fairness.core.values import UNKNOWN_WORDS, fold_name
from fiftyone_fairness.errors import listing, no_such, warn

SUBJECT = "subject_id"
_SUBJECTS = (SUBJECT, "identity", "identity_id", "patient_id", "participant_id")
_TRACKS = ("track_id", "tracklet_id", "instance")
_PERHAPS_SUBJECTS = ("subject", "person_id", "person")
_PERHAPS_TRACKS = ("track", "index")
"""Names that often mean something else, such as a person's number within one image."""
VIDEOS = ("video_id", "video", "sequence_id", "sequence", "clip_id")
_IMAGES = ("image_id", "image", "filename", "filepath", "image_name", "image_path", "sample_id")
NAMES_OF_IDS = (*_SUBJECTS, *_TRACKS, *_PERHAPS_SUBJECTS, *_PERHAPS_TRACKS, *VIDEOS)
"""The usual names of what joins the rows of several images."""
_TAKES = ("video", "sample_id")
_VIDEO_OR_GROUP = "video or group"
# Trackers give -1 to a box that they could not follow.
_NO_ID = UNKNOWN_WORDS | {"-1", "none"}


@dataclass(frozen=True)
class Clusters:
    """A code for each row.

    Attributes:
        column: where the codes come from, unless from the images or the rows themselves.
        of_people: whether each cluster is one person.
    """

    codes: Ints
    column: str | None = None
    of_people: bool = False

    @property
    def subject(self) -> str | None:
        return self.column if self.of_people else None


@dataclass(frozen=True)
class Ids:
    """The columns in which to look for who is who.

    Attributes:
        names: every column's name. `cells` reads one, with a cell for each row.
        images: a code for each row's image or, where that is unknown, for the row itself.
        takes: each row's video, where the store knows that.
        groups: in a grouped dataset, each row's group.
    """

    names: Collection[str]
    cells: Callable[[str], Sequence[Any]]
    images: Ints
    takes: Sequence[Any] | None = None
    groups: Sequence[Any] | None = None

    def find(self, usual: Iterable[str], taken: Collection[str] = ()) -> list[str]:
        spelled = {fold_name(name): name for name in self.names if name not in taken}
        return [spelled[fold_name(name)] for name in usual if fold_name(name) in spelled]

    def codes(self, name: str) -> Ints:
        """-1 where a row has no id. A track's number is only unique within its video."""
        codes = id_codes(self.cells(name))
        videos = self.video_codes()
        if videos is None or not _is_one_of(name, (*_TRACKS, *_PERHAPS_TRACKS)):
            return codes
        return np.where(codes < 0, -1, pd.factorize(codes * (videos.max() + 2) + videos + 1)[0])

    def video_codes(self) -> Ints | None:
        """The videos that a rig shot together count as one."""
        if self.takes is not None:
            return id_codes(self.takes if self.groups is None else self.groups)
        columns = self.find(VIDEOS)
        return id_codes(self.cells(columns[0])) if columns else None


def named(ids: Ids, subject: str) -> Clusters:
    """The clusters of the subject that the user named."""
    if subject in ids.names:
        of_people = not _is_one_of(subject, (*VIDEOS, *_IMAGES))
        return Clusters(_filled(ids.codes(subject), ids.images), subject, of_people)
    videos = ids.video_codes()
    if videos is None and ids.groups is not None:
        videos = id_codes(ids.groups)
    if subject in _TAKES and videos is not None:
        return Clusters(_filled(videos, ids.images), subject)
    raise no_such("attribute for the subject", subject, ids.names)


def recognised(
    ids: Ids, attributes: Mapping[str, Attribute], taken: Collection[str], track_ids: str | None = None
) -> Clusters:
    """The clusters that the columns' usual names point to. `taken` are columns that serve something else.

    Args:
        track_ids: where each row is a whole track, the column that tells them apart.
    """
    clusters = _joined_by_group(_of_scenes(ids, taken), ids)
    column = _person_column(ids, attributes, taken) or track_ids
    if column is not None:
        codes = ids.codes(column)
        clusters = Clusters(_filled(codes, clusters.codes), column, of_people=bool((codes >= 0).mean() > 0.5))
        if _is_one_of(column, (*_TRACKS, *_PERHAPS_TRACKS)):
            clusters = _joined_by_group(clusters, ids)
    has_a_row_each = track_ids is not None and len(np.unique(clusters.codes)) == len(clusters.codes)
    if clusters.column is not None and not has_a_row_each:
        warn(
            f"Rows that share a value of {clusters.column} count as one cluster, so the intervals rest on "
            f"{len(np.unique(clusters.codes)):,} clusters, not on {len(clusters.codes):,} rows."
        )
    return clusters


def given(ids: Ids, column: str, codes: Ints, attributes: Mapping[str, Attribute], taken: Collection[str]) -> Clusters:
    """The clusters of a table's `cluster=`, with a warning if they split the rows of one person."""
    of_people = _is_one_of(column, (*_SUBJECTS, *_TRACKS, *_PERHAPS_SUBJECTS, *_PERHAPS_TRACKS))
    other = None if of_people else _person_column(ids, attributes, [*taken, column])
    if other is not None and not _is_constant_within(codes, ids.codes(other)):
        warn(
            f"Rows with one {other} lie in several clusters of {column}, so they count as different people and the "
            f"intervals are too narrow. Pass cluster={other!r}, or leave cluster out."
        )
    return Clusters(codes, column, of_people)


def of_whole_images(ids: Ids, column: str) -> Ints:
    """Each image's own cluster, given the column that the people's come from. `ids` has a row for each image."""
    if column in ids.names:
        return _filled(ids.codes(column), ids.images)
    videos = ids.video_codes()
    return _joined_by_group(Clusters(ids.images if videos is None else _filled(videos, ids.images)), ids).codes


def linked(clusters: Ints, images: Ints, n_images: int) -> Ints:
    """A code for each image that it shares with every image that it is linked to through somebody's cluster."""
    size = n_images + int(clusters.max(initial=-1)) + 1
    links = sparse.coo_array((np.ones(len(images)), (images, n_images + clusters)), shape=(size, size))
    return sparse.csgraph.connected_components(links, directed=False)[1][:n_images].astype(np.intp)


def _joined_by_group(clusters: Clusters, ids: Ids) -> Clusters:
    """Clusters that share a group become one."""
    if ids.groups is None:
        return clusters
    groups = _filled(id_codes(ids.groups), ids.images)
    return Clusters(linked(clusters.codes, groups, int(groups.max(initial=-1)) + 1)[groups], _VIDEO_OR_GROUP)


def _of_scenes(ids: Ids, taken: Collection[str]) -> Clusters:
    """By video if there is one, else by image."""
    if ids.takes is not None:
        return Clusters(_filled(id_codes(ids.takes), ids.images), _VIDEO_OR_GROUP)
    for column in ids.find((*VIDEOS, *_IMAGES), taken):
        codes = ids.codes(column)
        # A column with a single value, or with few, would leave next to nothing to judge by.
        if _joins_images(codes, ids.images) and (codes.max() + 1 >= MIN_PEOPLE or column in ids.find(VIDEOS)):
            return Clusters(_filled(codes, ids.images), column)
    return Clusters(ids.images)


def _person_column(ids: Ids, attributes: Mapping[str, Attribute], taken: Collection[str]) -> str | None:
    doubtful = []
    for column in ids.find((*_SUBJECTS, *_PERHAPS_SUBJECTS, *_TRACKS, *_PERHAPS_TRACKS), taken):
        codes = ids.codes(column)
        if not _joins_images(codes, ids.images):
            continue
        in_video = _is_one_of(column, _PERHAPS_TRACKS) and ids.video_codes() is not None
        # Each camera of a rig numbers its own tracks, so that a number keeps to one camera says nothing.
        is_per_camera = ids.groups is not None and _is_one_of(column, _PERHAPS_TRACKS)
        no_evidence = (column, CAMERA) if is_per_camera else (column,)
        others = [attribute for name, attribute in attributes.items() if name not in no_evidence]
        if in_video or _is_one_of(column, (*_SUBJECTS, *_TRACKS)) or _fits_people(codes, others):
            return column
        doubtful.append(column)
    if doubtful:
        warn(
            f"Values of {listing(doubtful)} repeat, but with different attributes, so they are not taken for one "
            "person. If they are, name that column with subject= or, for a table, cluster=."
        )
    return None


def _fits_people(codes: Ints, attributes: Sequence[Attribute]) -> bool:
    """Whether some attribute differs between the ids but never within one, as it would if each were a person."""
    varying = [attribute.codes for attribute in attributes if attribute.codes.min() < attribute.codes.max()]
    return any(_is_constant_within(values, codes) for values in varying)


def _is_constant_within(values: Ints, codes: Ints) -> bool:
    known = codes >= 0
    last_value = np.zeros(codes.max(initial=0) + 1, dtype=values.dtype)
    last_value[codes[known]] = values[known]
    return bool((last_value[codes[known]] == values[known]).all())


def _joins_images(codes: Ints, images: Ints) -> bool:
    """Whether any id occurs in more than one image. If none does, the images are the larger clusters."""
    return bool((codes >= 0).any()) and not _is_constant_within(images, codes)


def _is_one_of(column: str, names: Iterable[str]) -> bool:
    return fold_name(column) in map(fold_name, names)


def id_codes(cells: Sequence[Any]) -> Ints:
    """A code for each cell, and -1 for one that holds no id."""
    codes, distinct = pd.factorize(np.fromiter(map(str, cells), object, len(cells)))
    is_no_id = np.fromiter(map(_NO_ID.__contains__, map(str.casefold, distinct)), bool, len(distinct))
    return np.where(is_no_id[codes], -1, codes)


def _filled(codes: Ints, otherwise: Ints) -> Ints:
    return np.where(codes < 0, codes.max(initial=-1) + 1 + otherwise, codes)
