"""An audit that is fed batch by batch, as in a validation loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from fiftyone_fairness.analysis.stored.record import Record
from fiftyone_fairness.api.arguments import names_list, now
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.auditing import Input, make_audit
from fiftyone_fairness.api.training import answer_batches, object_batches, tallies
from fiftyone_fairness.api.training.batches import IMAGE_ID, ImageId, Side
from fiftyone_fairness.api.training.settings import Settings, read_categories
from fiftyone_fairness.api.training.tallies import Tally
from fiftyone_fairness.core.boxes import Ints
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.errors import FairnessError, check_choice, counted, listing, warn
from fiftyone_fairness.evaluators import (
    classification,
    detection,
    keypoints,
    open_vocabulary,
    person_detection,
    registry,
    regression,
)
from fiftyone_fairness.evaluators.option_hints import DatasetOptions
from fiftyone_fairness.evaluators.options import DATASET
from fiftyone_fairness.evaluators.shared import labels
from fiftyone_fairness.evaluators.shared.people import Grouping
from fiftyone_fairness.evaluators.shared.rows import AboutTheModel
from fiftyone_fairness.evaluators.shared.sources import SceneSource


class _Reader(NamedTuple):
    """How a task's batches are read. With `of_answers`, each label has one prediction of its own."""

    read: Callable[[Side, Side, Settings], Tally]
    of_answers: bool = False


_READERS = {
    person_detection.TASK.name: _Reader(object_batches.of_boxes_or_masks),
    detection.TASK.name: _Reader(object_batches.of_boxes_or_masks),
    open_vocabulary.TASK.name: _Reader(object_batches.of_boxes_or_masks),
    keypoints.TASK.name: _Reader(object_batches.of_poses),
    classification.TASK.name: _Reader(answer_batches.of_classes, of_answers=True),
    regression.TASK.name: _Reader(answer_batches.of_numbers, of_answers=True),
}


class Meter:
    """An audit that takes batches of NumPy arrays or tensors, with no database. It gives what `evaluate` gives.

    It keeps each person's attributes and box, and each prediction's class, score and overlaps. It keeps no tensor,
    mask, pose or predicted box. It can be pickled. `docs/training.md` lists the keys of a batch.

    The attributes `settings`, `tallies`, `ids` and `places` serve the package, and may change in any release.

    Args:
        attributes: the keys of the targets to group by.
        categories: the names of integer labels, as a dict or as a list by position.
        task: "person_detection", "detection", "open_vocabulary", "keypoints", "classification" or "regression".
        options: the task's, as for `evaluate`, such as `min_confidence`, `use_masks`, `classes` and `bins`.

    Example:
        >>> meter = fof.Meter(attributes=["hair"], categories={1: "person"})
        >>> target = {"boxes": [[0, 0, 10, 20], [30, 0, 40, 20]], "labels": [1, 1], "hair": ["curly", "wavy"]}
        >>> meter.update([{"boxes": [[0, 0, 10, 20]], "labels": [1], "scores": [0.9]}], [target])
        >>> meter.compute().by_group("hair")["value"].tolist()
        [1.0, 0.0]
    """

    def __init__(
        self,
        *,
        attributes: Sequence[str],
        categories: Mapping[int, str] | Sequence[str] | None = None,
        task: str = person_detection.TASK.name,
        **options: Unpack[DatasetOptions],
    ) -> None:
        check_choice("task", task, _READERS)
        stated = registry.TASKS[task].options.stated(options, DATASET, task)
        if "truth" in stated:
            raise FairnessError("A meter takes the truth from each target's 'labels'. Leave `truth` out.")
        self.settings = Settings(task, names_list(attributes, "attributes"), read_categories(categories), stated)
        self.reset()

    def update(self, predictions: Any, targets: Any) -> None:
        """Add a batch. One that is refused leaves the meter as it was.

        Args:
            predictions: a dict for each image, of `boxes` (corners in pixels), `labels` and `scores`, with `masks` or
                `keypoints` if those are matched. For classes or numbers, it may be one array with a row for each.
            targets: a dict for each image, of `boxes`, `labels` and a list for each attribute. With an `image_id`,
                an image that comes twice counts once. For classes or numbers, it may be one dict of columns.

        Returns:
            None.

        Example:
            >>> meter = fof.Meter(attributes=["site"], task="classification", categories=["cook", "nurse", "pilot"])
            >>> meter.update([0, 1, 1], {"labels": [0, 1, 2], "site": ["a", "a", "b"]})
            >>> meter.compute().recall({"site": "a"}).value
            1.0
        """
        number = len(self.tallies) + 1
        reader = _READERS[self.settings.task_name]
        if reader.of_answers and isinstance(targets, Mapping):
            predictions, targets = answer_batches.as_dicts(predictions, targets, number)
        predicted, true = Side(predictions, "prediction", number), Side(targets, "target", number)
        if len(predicted) != len(true):
            raise FairnessError(
                f"Batch {number} has predictions for {counted(len(predicted), 'image')} and targets for "
                f"{len(true):,}. Give both for every image, with empty arrays where there is nothing."
            )
        if len(true) == 0:
            return
        ids = true.ids() or []
        _require_same_images(predicted, ids)
        with no_garbage_collection():
            tally = reader.read(predicted, true, self.settings)
        self._add([tally], ids, f"Batch {number}")

    def merge(self, other: "Meter") -> Self:
        """Add what another meter holds, such as that of another process.

        Args:
            other: a meter that was made with the same arguments. It does not change.

        Returns:
            This meter.

        Example:
            >>> first, second = (fof.Meter(attributes=["site"], task="regression") for _ in range(2))
            >>> first.update([31.0], {"labels": [30.0], "site": ["a"]})
            >>> second.update([43.0], {"labels": [40.0], "site": ["b"]})
            >>> first.merge(second).compute().estimate().value
            2.0
        """
        if not isinstance(other, Meter) or other is self:
            raise FairnessError("merge takes another Meter, such as that of another process.")
        ours, theirs = asdict(self.settings), asdict(other.settings)
        differing = [name for name in ours if ours[name] != theirs[name]]
        if differing:
            name = differing[0]
            raise FairnessError(f"One meter has {ours[name]!r} and the other {theirs[name]!r}. Make both alike.")
        self._add(other.tallies, other.ids, "The other meter")
        return self

    def compute(self) -> Audit:
        """Audit everything that was added since the last `reset`. The meter does not change.

        Returns:
            The audit, which is not stored. With ids, its rows are in their order, whatever that of the batches.

        Example:
            >>> meter = fof.Meter(attributes=["site"], task="regression")
            >>> meter.update([31.0, 43.0], {"labels": [30.0, 40.0], "site": ["a", "b"]})
            >>> meter.compute().by_group("site")["value"].tolist()
            [1.0, 3.0]
        """
        if not self.tallies:
            raise FairnessError("The meter is empty. Call update(predictions, targets) first.")
        with no_garbage_collection():
            return make_audit(self._read, self.settings.options)

    def reset(self) -> None:
        """Forget every batch, as before the next epoch.

        Returns:
            None.

        Example:
            >>> meter = fof.Meter(attributes=["site"], task="regression")
            >>> meter.update([31.0], {"labels": [30.0], "site": ["a"]})
            >>> meter.reset()
            >>> meter
            <Meter for regression: 0 images>
        """
        self.tallies: list[Tally] = []
        self.ids: list[ImageId] = []
        # The batch in which each id came first, and its position there.
        self.places: dict[str, tuple[Tally, int]] = {}

    def __repr__(self) -> str:
        n_images = len(self.places) or sum(map(len, self.tallies))
        return f"<Meter for {self.settings.task_name}: {counted(n_images, 'image')}>"

    def _add(self, added: Sequence[Tally], ids: Sequence[ImageId], source: str) -> None:
        """The only step that changes the meter, after the last checks."""
        if added and self.tallies and bool(ids) != bool(self.ids):
            raise FairnessError(f"{source}: only some images have an {IMAGE_ID}. Give every image one, or none.")
        places = [(tally, image) for tally in added for image in range(len(tally))] if ids else []
        new_places: dict[str, tuple[Tally, int]] = {}
        for name, (tally, image) in zip(map(str, ids), places, strict=True):
            earlier = self.places.get(name) or new_places.get(name)
            if earlier is None:
                new_places[name] = (tally, image)
            elif Tally.truth_of(*earlier) != tally.truth_of(image):
                raise FairnessError(
                    f"{source}: the {IMAGE_ID} {name} has come before, with other labels or attributes. Give each "
                    "image an id that is unique in the whole dataset."
                )
        self.tallies += added
        self.ids += ids
        self.places |= new_places

    def _read(self) -> Input:
        settings = self.settings
        tally = tallies.joined(self.tallies)
        if self.ids:
            images = _each_once(tally, self.ids)
            ids: Sequence[ImageId] = [self.ids[image] for image in images.tolist()]
        else:
            images, ids = np.arange(len(tally)), range(len(tally))
        scenes = tally.to_scenes(images, ids, use_masks=settings.use_masks)
        if _READERS[settings.task_name].of_answers:
            model = AboutTheModel(attribute=answer_batches.ANSWER)
        else:
            model = _about_the_detector(scenes, settings)
        parameters = {"task": settings.task_name, "attributes": list(settings.attributes)}
        return Input(
            settings.task,
            SceneSource(scenes, model, Grouping(settings.attributes)),
            Record(now(), parameters, source="batches", samples=len(images)),
            finish=lambda table: replace(table, numbered_rows=not self.ids),
        )


def _require_same_images(predictions: Side, ids: Sequence[ImageId]) -> None:
    for image, (predicted, true) in enumerate(zip(predictions.ids() or (), ids, strict=False)):
        if str(predicted) != str(true):
            raise predictions.error(image, f"its {IMAGE_ID} is {predicted}, and its target's {true}. Use one order.")


def _each_once(tally: Tally, ids: Sequence[ImageId]) -> Ints:
    """The position at which each image came first, in the order of the ids."""
    first_of: dict[str, int] = {}
    firsts = np.array([first_of.setdefault(str(image_id), image) for image, image_id in enumerate(ids)])
    repeats = np.flatnonzero(firsts != np.arange(len(ids)))
    alike = tally.same_predictions(firsts[repeats], repeats) if len(repeats) else []
    changed = {str(ids[image]) for image, same in zip(repeats.tolist(), alike, strict=True) if not same}
    # A sampler repeats a few images. Most of them again is another epoch, whose model would go unmeasured.
    if len(changed) > len(first_of) / 2:
        raise FairnessError(
            f"{len(changed):,} of {len(first_of):,} images came again with other predictions. Call reset() before "
            "each validation."
        )
    if changed:
        warn(f"These images came again with other predictions, and the first count: {listing(sorted(changed))}.")
    return np.array(sorted(first_of.values(), key=lambda image: (isinstance(ids[image], str), ids[image])))


def _about_the_detector(scenes: Scenes, settings: Settings) -> AboutTheModel:
    """In an early epoch a detector may find nobody. That is a result, as its labels are numbered like the truth's."""
    true_names = labels.names_in(scenes.truth.labels)
    if settings.categories is None:
        are_numbers = all(name.isdecimal() for name in true_names)
        if are_numbers and len(true_names) > 1 and "classes" not in settings.options:
            warn(f"The labels {listing(true_names)} have no names, so all are audited. Name them with `categories`.")
        return AboutTheModel()
    if labels.among(scenes.predictions.labels, labels.PERSON_WORDS).any():
        return AboutTheModel()
    return AboutTheModel(classes=true_names)
