"""Evaluating a dataset's predictions into a stored audit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fiftyone_fairness.analysis import attributes as attribute_tools
from fiftyone_fairness.analysis import codec
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.api.arguments import check_options, names_list, now, optional_names, share
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.memory import no_garbage_collection
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.records import GROUND_TRUTH
from fiftyone_fairness.core.values import fold_name, plain
from fiftyone_fairness.errors import FairnessError, check_choice, collect_notes, no_such, tell
from fiftyone_fairness.evaluators import classification, labelled_people, people, person_detection
from fiftyone_fairness.evaluators.people import Grouping

if TYPE_CHECKING:
    from fiftyone_fairness.store.private import Samples
    from fiftyone_fairness.store.runs import Run

_GROUPING_OPTIONS = ("bins", "unknown", "subject")
_OWN_OPTIONS = {
    person_detection.TASK: ("classes", "person_labels"),
    classification.TASK: ("positive", "single_person"),
}
TASK_OPTIONS = (*_GROUPING_OPTIONS, *(name for names in _OWN_OPTIONS.values() for name in names))


def evaluate(
    samples: "Samples",
    pred_field: str,
    *,
    gt_field: str = GROUND_TRUTH,
    key: str | None = None,
    task: str | None = None,
    attributes: Sequence[str] | None = None,
    use_masks: bool = False,
    min_confidence: float = 0.0,
    progress: Progress = True,
    **task_options: Any,
) -> Audit:
    """Score every person, and store the audit with the dataset. An audit of the same key is replaced.

    Args:
        samples: a dataset, or a view. People that a view hides still compete for predictions, but get no row.
        pred_field: a sample field, or an attribute of the people such as `apply_clip` writes.
        key: by default `pred_field`, plus "_masks" with masks.
        task: "person_detection" or "classification"; by default whichever the fields hold.
        attributes: of the people or their samples; by default all that could describe a group.
        use_masks: match by mask IoU. People without a mask are left out.
        min_confidence: the operating threshold. Predictions under it do not count.
        task_options: for any task, `bins`, `unknown` and `subject`; for detection, `classes` and `person_labels`; for
            classification, `positive` and `single_person`. `docs/evaluating.md` describes them.
    """
    from fiftyone_fairness.store import datasets, private, reading, runs, schema, views

    samples = views.as_source(samples, gt_field)
    pred_field, on_people, task = _find_task(samples, gt_field, pred_field, task, use_masks)
    key = pred_field + ("_masks" if use_masks else "") if key is None else key
    runs.check_key(key)
    check_options(task_options, (*_GROUPING_OPTIONS, *_OWN_OPTIONS[task]), task)
    parameters = {
        "pred_field": pred_field,
        "gt_field": gt_field,
        "task": task,
        "attributes": optional_names(attributes, "attributes"),
        "use_masks": bool(use_masks),
        "min_confidence": share(min_confidence, "min_confidence"),
        **_plain_options(task_options),
    }
    path = f"{schema.label_path(samples, gt_field)}.{pred_field}" if on_people else pred_field
    model = schema.provenance(samples, path) or {}
    if model.get("unfinished"):
        raise FairnessError(f"The import into {pred_field} was stopped before its end. Run it again.")

    with collect_notes() as notes, no_garbage_collection():
        if views.drops_unpredicted(samples, pred_field):
            tell(
                f"This view filters {pred_field} and drops the images where no prediction passes, which hides the "
                "people missed there. Use min_confidence, or filter_labels(..., only_matches=False)."
            )
        stamp = reading.stamp(samples, (gt_field, pred_field))
        scenes = _read(samples, parameters, on_people, progress)
        table, left_out = _score(scenes, parameters, on_people, model, dict(datasets.info(samples).get("bins", [])))
        watched = [
            *table.attributes,
            *people.BOOKKEEPING,
            pred_field,
            f"{pred_field}_confidence",
            task_options.get("subject") or people.SUBJECT,
        ]
        record = {
            "created": now(),
            "dataset": private.root(samples).name,
            "synthetic": bool(datasets.info(samples).get("synthetic")),
            "parameters": parameters,
            "on_people": on_people,
            "model": model or None,
            "left_out": left_out,
            "samples": len(scenes.ids),
            "samples_not_run": int((~scenes.ran).sum()),
            "notes": list(notes),
            "stamp": stamp,
            "fingerprint": {"of": watched, "sha256": reading.fingerprint(scenes, watched)},
        }
        run = runs.save(samples, key, record, codec.encode(table))
    return Audit(table, record, private.root(samples), run)


def has_changed(dataset: "Samples", run: "Run", *, trust_stamp: bool) -> bool:
    """Whether the inputs of a stored audit differ now. With `trust_stamp`, they are read only if any sample changed."""
    from fiftyone_fairness.store import reading, runs

    parameters, fingerprint = run.record["parameters"], run.record["fingerprint"]
    if (
        trust_stamp
        and reading.stamp(dataset, (parameters["gt_field"], parameters["pred_field"])) == run.record["stamp"]
    ):
        return False
    try:
        scenes = _read(runs.load_view(dataset, run), parameters, run.record["on_people"], False)
    except FairnessError:
        return True
    return reading.fingerprint(scenes, fingerprint["of"]) != fingerprint["sha256"]


def _find_task(
    samples: "Samples", gt_field: str, pred_field: str, task: str | None, use_masks: bool
) -> tuple[str, bool, str]:
    """The prediction field's plain name, whether it is an attribute of the people, and the task."""
    from fiftyone_fairness.store import schema, writing

    check_choice("task", task, [None, *_OWN_OPTIONS])
    truth = schema.require_kind(samples, gt_field, "ground-truth")
    prefix = schema.label_path(samples, gt_field) + "."
    name = pred_field.removeprefix(prefix) if isinstance(pred_field, str) else ""
    kind = schema.kind_of(samples, name) if name == pred_field else None
    on_people = kind is None
    if on_people and not (
        name.isprintable()
        and name[:1].isalnum()
        and "." not in name
        and truth != schema.VALUE
        and writing.in_use(samples, prefix + name)
    ):
        raise no_such("field of predictions named", pred_field, schema.prediction_fields(samples, gt_field))
    if name == gt_field:
        raise FairnessError(f"{gt_field} cannot be both the ground truth and the predictions. Name another pred_field.")
    boxes = (schema.DETECTIONS, schema.DETECTION)
    found = person_detection.TASK if kind in boxes else classification.TASK
    if kind in boxes and truth not in boxes:
        raise FairnessError(
            f"{pred_field} holds detections, but {gt_field} has no boxes to match them to. Pass gt_field."
        )
    if task not in (None, found):
        raise FairnessError(f"{pred_field} holds predictions for {found}, not {task}. Leave `task` out.")
    if use_masks and kind not in boxes:
        raise FairnessError(f"{pred_field} holds classes, which have no masks. Pass use_masks=False.")
    return name, on_people, found


def _plain_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as JSON can hold them."""
    given = {name: plain(value) for name, value in options.items() if value is not None}
    for name in {"classes", "person_labels", "unknown"} & set(given):
        given[name] = names_list(given[name], name)
    if "bins" in given:
        given["bins"] = attribute_tools.checked_bins(given["bins"])
    return given


def _read(samples: "Samples", parameters: dict[str, Any], on_people: bool, progress: Progress) -> Scenes:
    from fiftyone_fairness.store import reading, schema

    gt_field, pred_field = parameters["gt_field"], parameters["pred_field"]
    schema.require_kind(samples, gt_field, "ground-truth")
    asked = {fold_name(name) for name in parameters["attributes"] or ()}
    unwanted = (*schema.model_outputs(samples, gt_field), *people.UNREAD)
    skipped = {name for name in unwanted if fold_name(name) not in asked}
    if on_people:
        skipped.discard(pred_field)
    request = reading.Request(gt_field, None if on_people else pred_field, parameters["use_masks"], skipped)
    return reading.read_scenes(samples, request, progress)


def _score(
    scenes: Scenes, parameters: dict[str, Any], on_people: bool, model: dict[str, Any], stored_bins: dict[str, Any]
) -> tuple[Outcomes, dict[str, int]]:
    present = {fold_name(name) for name in (*scenes.fields, *scenes.truth.fields)}
    chosen = {fold_name(name) for name in parameters.get("bins", {})}
    bins = {name: edges for name, edges in stored_bins.items() if fold_name(name) in present - chosen}
    grouping = Grouping(
        parameters["attributes"],
        bins | parameters.get("bins", {}),
        parameters.get("unknown", ()),
        parameters.get("subject"),
        ignored=(parameters["pred_field"],),
    )
    options = {name: parameters[name] for name in _OWN_OPTIONS[parameters["task"]] if name in parameters}
    options["min_confidence"] = parameters["min_confidence"]
    if parameters["task"] == classification.TASK:
        return labelled_people.evaluate(
            scenes, grouping, attribute=parameters["pred_field"] if on_people else None, **options
        )
    classes = model.get("kept_classes") or model.get("classes") or ()
    return person_detection.evaluate(
        scenes, grouping, use_masks=parameters["use_masks"], model_classes=classes, **options
    )
