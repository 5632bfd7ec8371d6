"""Finding the image files that a table or a label file names."""

import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fiftyone_fairness.core import images
from fiftyone_fairness.core.images import Header
from fiftyone_fairness.core.progress import Progress, track
from fiftyone_fairness.errors import FairnessError, check_choice, counted, listing, tell

MISSING_IMAGES = ("skip", "error", "keep")


def walk(folder: Path) -> list[str]:
    """Every file under a folder, through links, but for hidden ones and the litter that archivers leave."""
    found: list[str] = []
    seen: set[str] = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(root)
        folders[:] = [] if real in seen else sorted(f for f in folders if not f.startswith(".") and f != "__MACOSX")
        if real not in seen:
            found.extend(f"{root}{os.sep}{name}" for name in sorted(names) if not name.startswith("."))
        seen.add(real)
    return found


def list_images(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise FairnessError(f"{folder} is not a folder. Give the folder that holds the images.")
    return [path for path in walk(folder) if path.lower().endswith(images.SUFFIXES)]


class ImageIndex:
    """Looks up images by a name that may have folders, backslashes, another letter case or no suffix."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = paths
        self._parts = [_parts(path) for path in paths]
        self._one_folder = len({tuple(parts[:-1]) for parts in self._parts}) <= 1
        self._by_name: dict[str, list[int]] = {}
        self._by_stem: dict[str, list[int]] = {}
        for i, parts in enumerate(self._parts):
            name = parts[-1].casefold()
            self._by_name.setdefault(name, []).append(i)
            self._by_stem.setdefault(name.rpartition(".")[0], []).append(i)

    def locate(self, names: Iterable[str], source: str) -> dict[str, int]:
        """The position of each name's image. Names that match none are absent, and one that matches two is an error."""
        exact: dict[str, int] = {}
        loose: dict[str, int] = {}
        for name in dict.fromkeys(names):
            parts = _parts(name)
            last = parts[-1].casefold()
            candidates = self._by_name.get(last) or self._by_stem.get(last) or []
            if len(candidates) == 1 and len(parts) == 1:
                exact[name] = candidates[0]
            elif candidates:
                best, agreeing = self._closest(parts, candidates)
                if len(best) > 1 and (agreeing or len(parts) == 1):
                    raise FairnessError(
                        f"{source} names {name!r}, which could be {listing(self.paths[i] for i in best)}. "
                        "Write the name with its folder and suffix."
                    )
                if agreeing or len(parts) == 1:
                    exact[name] = best[0]
                elif self._one_folder and len(best) == 1:
                    loose[name] = best[0]
        # "val/1.jpg" may be the "1.jpg" of a flat folder of another name, unless "train/1.jpg" could be too.
        claims: dict[int, set[tuple[str, ...]]] = {}
        for name, i in [*exact.items(), *loose.items()]:
            claims.setdefault(i, set()).add(tuple(_parts(name)[:-1]))
        taken = set(exact.values())
        for name, i in loose.items():
            if i not in taken and len(claims[i]) > 1:
                raise FairnessError(
                    f"{source} names {name!r} and the same file in another folder, but there is only {self.paths[i]}. "
                    "Give the folder that holds those sub-folders."
                )
        loose = {name: i for name, i in loose.items() if i not in taken}
        if loose:
            name, i = next(iter(loose.items()))
            tell(f"{source}: its folder names do not match, so images were found by name: {name} is {self.paths[i]}.")
        return exact | loose

    def _closest(self, parts: list[str], candidates: list[int]) -> tuple[list[int], int]:
        """The candidates whose folders agree longest with the name's, and how many folders that is."""

        def agreement(i: int) -> tuple[int, bool]:
            own = self._parts[i]
            pairs = zip(reversed(parts[:-1]), reversed(own[:-1]), strict=False)
            depth = next((n for n, (a, b) in enumerate(pairs) if a.casefold() != b.casefold()), None)
            return min(len(parts), len(own)) - 1 if depth is None else depth, own[-1] == parts[-1]

        scores = [agreement(i) for i in candidates]
        return [i for i, score in zip(candidates, scores, strict=True) if score == max(scores)], max(scores)[0]


def read_headers(
    paths: Mapping[str, str | None], source: str, folder: Path, missing: str, progress: Progress
) -> dict[str, Header]:
    """The header of each named image that can be read, having dealt with the rest as `missing` says.

    Args:
        paths: each name's file, or None if there is none.
        missing: "skip" warns that the rest are left out, "error" stops, and "keep" leaves them to the caller.
    """
    check_choice("missing_images", missing, MISSING_IMAGES)
    headers, damaged = {}, []
    with track(progress, "Reading image headers", len(paths)) as advance:
        for name, path in paths.items():
            if path is not None:
                try:
                    headers[name] = images.read_header(path)
                except FairnessError as error:
                    damaged.append(str(error))
            advance(1)
    absent = [name for name in paths if name not in headers]
    if absent:
        problem = (
            f"{source} names {counted(len(absent), 'image')} (of {len(paths):,}) that {folder} lacks or that cannot "
            f"be read: {listing(absent)}. {damaged[0] + ' ' if damaged else ''}"
        )
        if missing == "error" or (missing == "skip" and not headers):
            raise FairnessError(f"{problem}Check the folder, or pass missing_images='keep' to load the labels alone.")
        tell(problem + ("They and their people are left out." if missing == "skip" else "Their labels are kept."))
    return headers


def _parts(name: str) -> list[str]:
    text = name if name.isascii() else unicodedata.normalize("NFC", name)
    return [part for part in text.strip().replace("\\", "/").split("/") if part not in ("", ".")] or [""]
