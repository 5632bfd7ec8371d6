"""An audit of every validation that Ultralytics runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from fiftyone_fairness.api.arguments import names_list
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.training.meter import Meter
from fiftyone_fairness.api.training.settings import OF_BOXES
from fiftyone_fairness.api.training.yolo_attributes import YoloAttributes
from fiftyone_fairness.errors import FairnessError, check_choice
from fiftyone_fairness.evaluators import detection, person_detection
from fiftyone_fairness.evaluators.option_hints import DatasetOptions
from fiftyone_fairness.reports import flat

if TYPE_CHECKING:
    from fiftyone_fairness.models.yolo_validation import ValidatedImage

PREFIX = "fairness/"
_LOGGED = ("/value", "/low", "/high", "/bound")


class ValidationAudits:
    """What `audit_validations` has measured.

    Attributes:
        latest: the audit of the last validation, or None before the first. After training, it is that of best.pt.

    Example:
        >>> from ultralytics import YOLO
        >>> print(fof.audit_validations(YOLO("yolov5mu.pt"), attributes=["box_size"]).latest)
        None
    """

    def __init__(self) -> None:
        self.latest: Audit | None = None


def audit_validations(
    model: Any,
    *,
    attributes: Sequence[str],
    table: Any = None,
    task: str = person_detection.TASK.name,
    **options: Unpack[DatasetOptions],
) -> ValidationAudits:
    """Add a callback that audits the boxes of every validation of an Ultralytics model, in `train` and in `val`.

    Each group's figure joins the metrics, under the names of `Audit.to_dict` with "fairness/" before them. The worst
    group's lower bound is "fairness/mar/worst_group/bound".

    Args:
        model: an `ultralytics.YOLO` or `RTDETR` that detects, segments or finds poses.
        attributes: columns of `table`, or conditions that follow from the boxes, such as "box_size".
        table: a file or a DataFrame with a row for each `filename`. With a column `line`, each row describes the
            person on that line of the image's label file, counted from 1.
        task: "person_detection", or "detection" for every class.
        options: the task's, as for `evaluate`, such as `min_confidence` and `classes`.

    Returns:
        An object whose `latest` is the audit of the last validation.

    Example:
        >>> from ultralytics import YOLO
        >>> model = YOLO("yolov5mu.pt")
        >>> audits = fof.audit_validations(model, attributes=["box_size"], min_confidence=0.25)
        >>> audits.latest is None  # until model.train(...) or model.val(...) has validated
        True
    """
    check_choice("task", task, [person_detection.TASK.name, detection.TASK.name])
    if options.get("use_masks"):
        raise FairnessError("The callback audits boxes. For masks, use Meter, or apply_detector and evaluate.")
    listener = _Listener(names_list(attributes, "attributes"), table, {"task": task, **options})

    # It imports Ultralytics and torch, which are optional.
    from fiftyone_fairness.models import yolo_validation

    yolo_validation.listen(model, listener)
    return listener.audits


class _Listener:
    """Feeds a new meter in each validation."""

    def __init__(self, attributes: list[str], table: Any, options: dict[str, Any]) -> None:
        self.audits = ValidationAudits()
        self.attributes = attributes
        self.options = options
        # Making one here refuses a bad option before an epoch has been spent.
        self.meter = Meter(attributes=attributes, **options)
        columns = [name for name in [*attributes, options.get("subject")] if name and name not in OF_BOXES]
        if columns and table is None:
            raise FairnessError(f"YOLO's labels hold no {columns[0]!r}. Pass table= with a column of that name.")
        self.table = None if table is None else YoloAttributes(table, columns, options.get("unknown") or ())

    def start(self, class_names: Mapping[int, str], paths: Sequence[Path]) -> None:
        if self.table is not None:
            self.table.check_images(paths)
        self.meter = Meter(attributes=self.attributes, categories=class_names, **self.options)

    def add(self, images: Sequence["ValidatedImage"]) -> None:
        predictions = [{"boxes": seen.boxes, "labels": seen.classes, "scores": seen.confidences} for seen in images]
        self.meter.update(predictions, [self._target(image) for image in images])

    def share(self) -> Meter:
        return self.meter

    def finish(self, of_other_processes: Sequence[Meter]) -> dict[str, float]:
        for meter in of_other_processes:
            self.meter.merge(meter)
        audit = self.audits.latest = self.meter.compute()
        self.meter.reset()
        figures = flat.of_outcomes(audit.outcomes, None, None, with_gaps=False)
        return {PREFIX + name: number for name, number in figures.items() if name.endswith(_LOGGED)}

    def names_to_log(self, figures: Mapping[str, float]) -> list[str]:
        assert self.audits.latest is not None
        return [*figures, *_names_of_other_error(self.audits.latest, figures)]

    def _target(self, image: "ValidatedImage") -> dict[str, Any]:
        target = {
            "image_id": str(image.path),
            "image_size": image.size,
            "boxes": image.true_boxes,
            "labels": image.true_classes,
        }
        if self.table is None:
            return target
        return self.table.of_image(image.path, image.label_path, len(image.true_classes)) | target


def _names_of_other_error(audit: Audit, figures: Mapping[str, float]) -> list[str]:
    """Precision is undefined, and so absent, until the model is sure of something. It needs its columns before."""
    main, other = audit.outcomes.metrics[0], audit.outcomes.other_error()
    if other is None:
        return []
    splits = [flat.slug(name) for name in audit.outcomes.searched_for(other)]
    parts = ["overall", *splits, "worst_group"] if splits else ["overall"]
    of_main = f"{PREFIX}{main.name}/"
    endings = [name.removeprefix(of_main) for name in figures if name.startswith(of_main)]
    return [f"{PREFIX}{other.name}/{ending}" for ending in endings if ending.partition("/")[0] in parts]
