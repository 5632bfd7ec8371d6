"""What an audit of a dataset reads. Evaluating and telling whether an audit is stale both read it this way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fiftyone_fairness.analysis.stored.record import Fingerprint
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.fields import FRAMES, OBJECTS, WHOLE_MASKS, Fields
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, no_such, warn
from fiftyone_fairness.evaluators.shared import people
from fiftyone_fairness.evaluators.task import OnDatasets
from fiftyone_fairness.store import blind_views, copies, fingerprints, private, reading, schema, views
from fiftyone_fairness.store.private import Samples

EVERY_SAMPLE = "filepath"
"""Every sample has this field, so as a ground truth it makes a row of each sample."""
_IN_SPACE = ("point-cloud", "3d")


@dataclass(frozen=True)
class Target:
    """The fields that an audit is about. With `on_people`, the predictions are an attribute of the true labels."""

    gt_field: str
    pred_field: str
    on_people: bool = False

    def prediction_path(self, fields: Fields) -> str:
        return f"{fields.label_path(self.gt_field)}.{self.pred_field}" if self.on_people else self.pred_field


def describe(samples: Samples) -> Fields:
    """The fields of a view's samples. Those of patches, clips and frames are the dataset's own."""
    return schema.describe(private.root(samples) if private.is_generated(samples) else samples)


def audited_samples(samples: Samples, fields: Fields, target: Target) -> Samples:
    """The samples that a view stands for: chosen blind to the predictions, and of every slice that has the fields."""
    blind = blind_views.blind_to(samples, fields, target.gt_field, target.pred_field, on_people=target.on_people)
    for note in blind.notes:
        warn(note)
    if fields.is_of_frames(target.gt_field):
        if private.shows_frames(blind.view) and not blind.view.limit(1):
            raise FairnessError(
                "This view holds no frames. By default, to_frames() leaves out those that have no image file. Pass "
                'the videos themselves, or call it with sample_frames="dynamic".'
            )
        # Without the steps that were ignored, it shows more of its copy than has been checked.
        return copies.up_to_date(blind.view) if blind.notes else blind.view
    chosen = views.as_source(blind.view, target.gt_field)
    if fields.kind_of(target.gt_field) in OBJECTS and chosen.media_type in _IN_SPACE:
        raise FairnessError(
            f"These samples are of the type {chosen.media_type}, and boxes in three dimensions are not supported. "
            "Objects are audited in images and videos."
        )
    if chosen.media_type != "group":
        return chosen
    every_slice = views.every_slice(chosen)
    slice_path = f"{fields.group_field}.name"
    labelled = every_slice.exists(target.gt_field).distinct(slice_path)
    unlabelled = sorted(set(chosen.group_slices) - set(labelled))
    if not unlabelled:
        return every_slice
    warn(f"The slices {', '.join(unlabelled)} hold no images with {target.gt_field}, so they are not audited.")
    return every_slice.match({slice_path: {"$in": labelled}})


def read_labels(
    samples: Samples,
    fields: Fields,
    target: Target,
    task: OnDatasets,
    *,
    asked: Collection[str | None],
    use_masks: bool,
    true_masks: str | None = None,
    progress: Progress = False,
) -> Scenes:
    """The labels and predictions. What models wrote is skipped, unless it is `asked` for by name."""
    fields.require_kind(target.gt_field, "ground-truth")
    wanted = {fold_name(name) for name in (*asked, *task.reads_truth)}
    skipped = {
        name for name in (*fields.model_outputs(target.gt_field), *people.UNREAD) if fold_name(name) not in wanted
    }
    if target.on_people:
        skipped.discard(target.pred_field)
    pred_field = None if target.on_people else target.pred_field
    if true_masks is not None:
        true_masks = _true_masks(fields, target, true_masks)
    request = reading.Request(target.gt_field, pred_field, use_masks, skipped, task.reads_predictions, true_masks)
    return reading.read_scenes(samples, fields, request, progress)


def _true_masks(fields: Fields, target: Target, name: str) -> str:
    of_frames = fields.is_of_frames(target.gt_field)
    beside = [field for field in fields.of_kinds(*WHOLE_MASKS) if fields.is_of_frames(field) == of_frames]
    candidates = [field for field in beside if field != target.pred_field]
    for field in (name, FRAMES + name):
        if field in candidates:
            return field
    raise no_such("field of true masks named", name, candidates)


def read_samples(
    samples: Samples,
    fields: Fields,
    asked: Sequence[str] | None,
    progress: Progress = False,
    gt_field: str | None = None,
) -> Scenes:
    """The samples, or the frames that hold a ground truth of frames, with their attributes.

    This is for a task whose rows are no labels.
    """
    wanted = set(map(fold_name, asked or ()))
    skipped = [name for name in fields.model_outputs(EVERY_SAMPLE) if fold_name(name) not in wanted]
    labelled_in = gt_field if fields.is_of_frames(gt_field) else None
    request = reading.Request(EVERY_SAMPLE, None, skipped=skipped, labelled_in=labelled_in)
    return reading.read_scenes(samples, fields, request, progress)


def fingerprint_of_fields(samples: Samples, watched: Collection[str], gt_field: str | None = None) -> Fingerprint:
    """For such a task: a digest of whatever the watched fields hold."""
    top_level = {path.partition(".")[0] for path in watched}
    fields = describe(samples)
    if fields.is_of_frames(gt_field):
        top_level |= {FRAMES + path.removeprefix(FRAMES).partition(".")[0] for path in watched}
    names = sorted(top_level & set(fields.paths) - {"id"})
    return Fingerprint(fingerprints.of_fields(samples, names, gt_field), fields=names)
