"""Which fields an audit is about, and which task fits them."""

from dataclasses import replace

from fiftyone_fairness.api.datasets.inputs import Target
from fiftyone_fairness.core.dataset_scenes import FRAME_NUMBER
from fiftyone_fairness.core.fields import FRAMES, OBJECTS, OF_SAMPLES, Fields, Kinds
from fiftyone_fairness.errors import FairnessError, no_such
from fiftyone_fairness.evaluators import registry
from fiftyone_fairness.evaluators.task import Task
from fiftyone_fairness.store import private, writing
from fiftyone_fairness.store.private import Samples


def at_their_level(samples: Samples, fields: Fields, gt_field: str, pred_field: str) -> tuple[str, str]:
    """The names with "frames." before them, where they can only mean fields of a video's frames."""
    if f"{FRAMES}{pred_field}" in fields.frame_fields and pred_field not in fields.names:
        pred_field = FRAMES + pred_field
    of_frames = private.shows_frames(samples) or fields.is_of_frames(pred_field) or gt_field not in fields.names
    if of_frames and f"{FRAMES}{gt_field}" in fields.frame_fields:
        gt_field = FRAMES + gt_field
    if fields.is_of_frames(gt_field) and f"{FRAMES}{pred_field}" in fields.frame_fields:
        pred_field = FRAMES + pred_field
    both_exist = isinstance(pred_field, str) and gt_field in fields.paths and pred_field in fields.names
    if both_exist and fields.is_of_frames(gt_field) != fields.is_of_frames(pred_field):
        raise FairnessError(
            f"Of {gt_field} and {pred_field}, one belongs to whole videos and the other to their frames. Name two "
            "fields of the frames, or two of the videos."
        )
    return gt_field, pred_field


def find(samples: Samples, fields: Fields, gt_field: str, pred_field: object) -> Target:
    """`pred_field` names a sample field, or an attribute of the people with or without its path."""
    truth_kind = fields.require_kind(gt_field, "ground-truth")
    prefix = fields.label_path(gt_field) + "."
    name = pred_field.removeprefix(prefix) if isinstance(pred_field, str) else ""
    if name == gt_field:
        raise FairnessError(f"{gt_field} cannot be both the ground truth and the predictions. Name another pred_field.")
    if name == pred_field and fields.kind_of(name) is not None:
        return Target(gt_field, name)
    # An attribute of the people need not be declared, so the samples themselves are asked.
    could_be_attribute = name.isprintable() and name[:1].isalnum() and "." not in name and truth_kind not in OF_SAMPLES
    if could_be_attribute and writing.in_use(samples, prefix + name):
        return Target(gt_field, name, on_people=True)
    fields.refuse_unsupported(pred_field)
    raise no_such("field of predictions named", pred_field, fields.predictions_for(gt_field))


def _kinds(fields: Fields, target: Target) -> Kinds:
    prediction_kind = None if target.on_people else fields.kind_of(target.pred_field)
    of_frames = FRAME_NUMBER in fields.attributes_beside(target.gt_field)
    return Kinds(fields.require_kind(target.gt_field, "ground-truth"), prediction_kind, of_frames)


def fitting_tasks(fields: Fields, target: Target) -> list[Task]:
    """The tasks that these fields allow, the usual one first."""
    kinds = _kinds(fields, target)
    tasks = registry.for_fields(kinds)
    if tasks:
        return tasks
    if kinds.prediction in OBJECTS:
        raise FairnessError(
            f"{target.pred_field} holds detections, but {target.gt_field} has no boxes to match them to. Pass gt_field."
        )
    raise FairnessError(f"No task compares {target.pred_field} with {target.gt_field}. Name other fields.")


def choose_task(fields: Fields, target: Target, asked: str | None) -> Task:
    fitting = {task.name: task for task in fitting_tasks(fields, target)}
    if asked is None:
        return next(iter(fitting.values()))
    if asked not in fitting:
        needs_frames = registry.TASKS[asked] in registry.for_fields(replace(_kinds(fields, target), of_frames=True))
        if needs_frames:
            raise FairnessError(
                f"The task {asked} takes the frames of videos, or images that have a {FRAME_NUMBER}. Leave `task` out."
            )
        raise FairnessError(
            f"{target.pred_field} holds predictions for {' or '.join(fitting)}, not {asked}. Leave `task` out."
        )
    return fitting[asked]
