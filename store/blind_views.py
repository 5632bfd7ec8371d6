"""Views that choose their people without looking at the predictions.

A view that picks images or people by the prediction field hides those whom the model missed. Rather than know every
stage that can do so, this runs a stage with and without the predictions, and sees whether it picks the same people.
"""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import fiftyone as fo
from bson import ObjectId
from fiftyone import ViewField
from pymongo.errors import OperationFailure

from fiftyone_fairness.core.fields import FRAMES, OBJECTS, Fields
from fiftyone_fairness.errors import FairnessError, listing
from fiftyone_fairness.store import private
from fiftyone_fairness.store.private import Document, Samples

_FILTERS = (fo.FilterLabels, fo.FilterField, fo.FilterKeypoints)
_GENERATORS = (fo.ToPatches, fo.ToFrames, fo.ToClips, fo.ToTrajectories)


@dataclass(frozen=True)
class BlindView:
    """`notes` say what was changed."""

    view: Samples
    notes: list[str]


def blind_to(samples: Samples, fields: Fields, gt_field: str, pred_field: str, *, on_people: bool) -> BlindView:
    """The view without the stages that pick by the predictions. A filter on them still applies to them alone."""
    stages = private.stages(samples)
    predictions = _Predictions(fields, gt_field, pred_field, on_people)
    if not any(map(predictions.may_be_read_by, stages)):
        return BlindView(samples, [])

    rebuilt = _Rebuilder(private.root(samples), predictions)
    for position, stage in enumerate(stages):
        if predictions.are_tiled_by(stage):
            rebuilt.ignore_patches(stage, stages[position + 1 :])
            break
        for step in _conditions_apart(stage):
            rebuilt.add(step)

    notes = []
    if rebuilt.ignored:
        notes.append(
            f"The view picks images or people by {pred_field}, which would hide those whom the model missed. That "
            f"step ({listing(rebuilt.ignored)}) is ignored."
        )
    if rebuilt.keeps_more_images:
        notes.append(
            f"The view filters {pred_field} and drops the images where no prediction passes, which hides the people "
            "missed there. Those images are kept."
        )
    return BlindView(rebuilt.view, notes)


def filters(samples: Samples, field: str) -> bool:
    """Whether a view hides or replaces some of a field's labels."""
    for stage in private.stages(samples):
        if isinstance(stage, (*_FILTERS, fo.LimitLabels, fo.SetField)) and _top_field(stage) == _bare(field):
            return True
        if isinstance(stage, fo.ExcludeLabels) and _names_a_label_of(stage, private.root(samples), field):
            return True
    return False


class _Predictions:
    """Where the predictions are, with the results that FiftyOne's own evaluations derive from them."""

    def __init__(self, fields: Fields, gt_field: str, pred_field: str, on_people: bool) -> None:
        self.field = pred_field
        self.gt_field = gt_field
        self.on_people = on_people
        self.truth_path = fields.label_path(gt_field)
        self.names = {_bare(pred_field), f"{_bare(pred_field)}_confidence", *fields.evaluation_results}
        self.of_frames = fields.is_of_frames(gt_field)
        of_samples = fields.evaluation_results if on_people else self.names
        of_people = self.names if on_people else fields.evaluation_results
        # In a patches view, the person is the field itself.
        self.paths = [
            *of_samples,
            *(f"{parent}.{name}" for parent in {_bare(self.truth_path), _bare(gt_field)} for name in of_people),
        ]
        # A view names a frame's fields with "frames." before `to_frames`, and without it afterwards.
        if self.of_frames:
            self.paths += [FRAMES + path for path in self.paths]
        of_scenes = [_bare(name) for name in fields.names if fields.kind_of(name) not in OBJECTS and name != gt_field]
        self.other_names = {*of_scenes, *fields.label_attributes.get(gt_field, ()), "filepath"} - {
            "frame_number",
            *self.names,
        }

    def are_tiled_by(self, stage: Any) -> bool:
        if isinstance(stage, fo.ToClips | fo.ToTrajectories):
            return self.are_named_by(stage)
        return isinstance(stage, fo.ToEvaluationPatches) or (
            isinstance(stage, fo.ToPatches) and stage.field == _bare(self.field)
        )

    def are_filtered_by(self, stage: Any) -> bool:
        return not self.on_people and isinstance(stage, _FILTERS) and _top_field(stage) == _bare(self.field)

    def are_named_by(self, stage: Any) -> bool:
        # The state of a generated view repeats every stage before it.
        arguments = {name: value for name, value in private.stage_arguments(stage).items() if name != "_state"}
        return not self.names.isdisjoint(_names_in(arguments))

    def may_be_read_by(self, stage: Any) -> bool:
        # These read every label field unless they are told which.
        reads_any_field = isinstance(stage, fo.MatchLabels | fo.SelectLabels | fo.ExcludeLabels)
        return reads_any_field or self.are_tiled_by(stage) or self.are_named_by(stage)

    def decide(self, stage: Any, view: Samples) -> bool:
        """Whether the view, which ends in this stage, would pick other people if there were no predictions."""
        pipeline = private.pipeline_with_frames(view) if self.of_frames else private.pipeline(view)
        try:
            picked = self._picked(view, pipeline)
            # A condition that no prediction meets picks nobody either way.
            if not picked and self.are_named_by(stage):
                return True
            return picked != self._picked(view, self._without_them(pipeline))
        except OperationFailure:
            # An expression that cannot do without them depends on them.
            return True

    def require_only_theirs(self, stage: Any, names: set[str]) -> None:
        others = sorted(names & self.other_names)
        if others:
            raise FairnessError(
                f"One step of this view ({type(stage).__name__}) picks by {listing(others)} and by the predictions "
                f"in {self.field}, which hides the people that the model missed. Pick by {listing(others)} alone, and "
                "set the threshold with min_confidence."
            )

    def _without_them(self, pipeline: list[Document]) -> list[Document]:
        """They are taken away at the start, and wherever frames or the samples of other slices come in."""
        steps = [{"$unset": self.paths}]
        for step in pipeline:
            steps += [step, steps[0]] if "$lookup" in step or "$replaceRoot" in step else [step]
        return steps

    def _picked(self, view: Samples, pipeline: list[Document]) -> set[str]:
        picked = [f"${_bare(self.truth_path)}._id"]
        if self.of_frames:
            picked += [f"${self.truth_path}._id", f"${FRAMES}_id"]
        projection = {"$project": {"people": picked}}
        return set(map(repr, private.aggregate(view, [*pipeline, projection])))


class _Rebuilder:
    """Makes a view again, stage by stage.

    Attributes:
        ignored: the names of the stages that were dropped.
        keeps_more_images: whether a filter on the predictions was kept from dropping images.
    """

    def __init__(self, dataset: fo.Dataset, predictions: _Predictions) -> None:
        self.view: Samples = dataset.view()
        self.ignored: list[str] = []
        self.keeps_more_images = False
        self._predictions = predictions
        # Once a stage has read the predictions, any later one may pick by what it left behind.
        self._were_read = False
        self._order_is_theirs = False

    def add(self, stage: Any) -> None:
        predictions = self._predictions
        self._were_read |= predictions.may_be_read_by(stage)
        if isinstance(stage, fo.SortBy | fo.GroupBy | fo.Shuffle):
            self._order_is_theirs = predictions.are_named_by(stage)

        if isinstance(stage, fo.SelectLabels):
            self._select_labels(stage)
        elif isinstance(stage, fo.ExcludeLabels):
            # It would drop an image that has no label left, and so keep one for its false positives alone.
            self.view = self._with(_changed(stage, omit_empty=False))
        elif predictions.are_filtered_by(stage):
            self.keeps_more_images |= bool(private.stage_arguments(stage)["only_matches"])
            self.view = self._with(_changed(stage, only_matches=False))
        elif isinstance(stage, fo.Concat) and predictions.are_named_by(stage):
            raise FairnessError(
                f"This view appends another that uses {predictions.field}, which may hide the people that the model "
                "missed. Pick the images by other fields."
            )
        elif self._order_is_theirs and isinstance(stage, fo.Limit | fo.Skip):
            self.ignored.append(type(stage).__name__)
        elif isinstance(stage, fo.Flatten) and not private.is_dynamic_groups(self.view):
            # Its groups were made by the predictions, and have been ignored.
            return
        else:
            self._add_unless_they_decide(stage)

    def ignore_patches(self, stage: Any, later_stages: list[Any]) -> None:
        """Whatever follows the predictions' patches chooses among those, and is ignored with them."""
        for later in later_stages:
            self._predictions.require_only_theirs(later, set(_names_in(private.stage_arguments(later))))
        self.ignored.append(type(stage).__name__)

    def _add_unless_they_decide(self, stage: Any) -> None:
        longer = self._with(stage)
        if not self._were_read or isinstance(stage, _GENERATORS) or not self._predictions.decide(stage, longer):
            self.view = longer
            return
        added = private.pipeline(longer)[len(private.pipeline(self.view)) :]
        self._predictions.require_only_theirs(stage, set(_names_in(added)))
        self.ignored.append(type(stage).__name__)

    def _select_labels(self, stage: Any) -> None:
        """The stage would empty every other field. Choosing people must leave the predictions, and the reverse."""
        predictions = self._predictions
        both_fields = [predictions.gt_field, predictions.field]
        if private.shows_frames(self.view):
            both_fields = [_bare(field) for field in both_fields]
        named = [field for field in both_fields if _names_a_label_of(stage, self.view, field)]
        if not named:
            self.view = self._with(stage)
        for field in named:
            of_people = field == both_fields[0]
            self.keeps_more_images |= stage.omit_empty and not of_people
            self.view = self.view.filter_labels(field, _is_named_by(stage), only_matches=stage.omit_empty and of_people)

    def _with(self, stage: Any) -> Samples:
        return private.with_stages(private.root(self.view), [*private.stages(self.view), stage])


def _conditions_apart(stage: Any) -> list[Any]:
    """The App joins all of its sidebar's filters in one `Match`. Apart, those on other fields can stay."""
    if not isinstance(stage, fo.Match):
        return [stage]
    query = private.stage_arguments(stage)["filter"]
    conditions = [*query.get("$and", ()), *({key: value} for key, value in query.items() if key != "$and")]
    return [fo.Match(condition) for condition in conditions]


def _top_field(stage: Any) -> str:
    return _bare(stage.field).partition(".")[0]


def _bare(field: str) -> str:
    return field.removeprefix(FRAMES)


def _changed(stage: Any, **arguments: Any) -> Any:
    return type(stage)(**private.stage_arguments(stage) | arguments)


def _names_a_label_of(stage: Any, samples: Samples, field: str) -> bool:
    """Whether `select_labels` or `exclude_labels` singles out any label of a field."""
    if stage.labels is not None:
        return any(label["field"] == field for label in stage.labels)
    if stage.fields is not None and field not in stage.fields:
        return False
    if not isinstance(samples.get_field(field), fo.EmbeddedDocumentField):
        return False
    return len(samples.filter_labels(field, _is_named_by(stage)).limit(1)) > 0


def _is_named_by(stage: Any) -> Any:
    """The condition by which `select_labels` or `exclude_labels` singles out a label."""
    if stage.labels is not None:
        return ViewField("_id").is_in([ObjectId(label["label_id"]) for label in stage.labels])
    conditions = [fo.ViewExpression(True)]
    for path, ids in (("_id", stage.ids), ("instance._id", stage.instance_ids)):
        if ids is not None:
            conditions.append(ViewField(path).is_in(list(map(ObjectId, ids))))
    if stage.tags is not None:
        conditions.append(ViewField("tags").if_null([]).contains(stage.tags))
    return functools.reduce(operator.and_, conditions)


def _names_in(expression: Any) -> Iterator[str]:
    """Every word of a stage's arguments or of a pipeline that could be a field's name."""
    if isinstance(expression, dict):
        yield from _names_in([*expression, *expression.values()])
    elif isinstance(expression, list | tuple):
        for item in expression:
            yield from _names_in(item)
    elif isinstance(expression, str):
        yield from expression.lstrip("$").split(".")
