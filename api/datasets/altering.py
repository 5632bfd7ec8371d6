"""Auditing an audit's own model again, on worse versions of its photos."""

import re
from typing import Any

from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.datasets import audits, classifying, evaluation, homes, inference, model_setup, segmenting
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.provenance import Provenance
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.models.base import BackEnd
from fiftyone_fairness.store.private import Samples


def altered(audit: Audit, alteration: str, model: Any, progress: Progress) -> Audit:
    """The predictions and the audit are stored under the audit's own names plus the alteration, and are reused."""
    record = audit.record.model
    if audit.home is None or record is None or not _can_repeat(record):
        raise FairnessError(
            "It runs the model again, so it needs an audit of predictions from apply_detector or apply_clip, or "
            "from apply_classifier."
        )
    if record.alteration is not None:
        raise FairnessError(f"The audit {audit.key!r} is already of altered photos. Check the original one.")
    if record.transform is not None:
        raise FairnessError(
            f"{record.model} ran with a transform, which is not stored. Run apply_classifier with alteration= and "
            "compare the two audits, or give a function that applies the transform itself."
        )
    view = homes.of(audit).evaluated_view()
    parameters = audit.record.parameters
    suffix = re.sub(r"\W", "_", alteration)
    field = f"{parameters['pred_field']}_{suffix}"
    key = f"{audit.key}_{suffix}"
    _require_free(homes.of(audit).dataset, key, field)
    try:
        chosen = _recorded_model(record) if model is None else model
        _repeat(view, record, chosen, label_field=field, alteration=alteration, progress=progress)
    except FairnessError as error:
        if model is not None:
            raise
        raise FairnessError(f"{error} To say where the model is, pass model= or --model.") from error
    options = {**parameters, "pred_field": field}
    return evaluation.evaluate(view, key=key, progress=progress, **options)


def _require_free(dataset: Samples, key: str, field: str) -> None:
    """An earlier run of the same check may be replaced, but no audit that only has the same name."""
    if key in audits.list_audits(dataset) and homes.find(dataset, key).record.pred_field != field:
        raise FairnessError(f"It stores its results as {key!r}, which is another audit. Rename that one first.")


def _back_ends() -> list[BackEnd]:
    return [*inference.DETECTORS, *inference.zero_shot_back_ends(), *classifying.CLASSIFIERS]


def _can_repeat(record: Provenance) -> bool:
    """Whether one back end, with one set of settings, wrote the field that has this record."""
    return record.mixed_from is None and any(back_end.wrote(record) for back_end in _back_ends())


def _recorded_model(record: Provenance) -> str:
    """The name to load the model by. A record may come with someone else's dataset, so it never starts code."""
    for back_end in _back_ends():
        if back_end.runs_users_code and (back_end.wrote(record) or back_end.recognises(record.model)):
            raise FairnessError(f"{record.model} is your own code, which is not stored with its predictions.")
    return record.model


def _repeat(
    samples: Samples, record: Provenance, model: Any, *, label_field: str, alteration: str, progress: Progress
) -> None:
    """Run a model on altered photos with the settings of `record`. One with other weights is refused."""
    shared: dict[str, Any] = {
        "label_field": label_field,
        "alteration": alteration,
        "half": record.half,
        "reduced_decode": record.reduced_decode,
        "progress": progress,
    }
    with model_setup.expecting_weights(record.weights):
        # Only classifiers record how their pictures were made square, and of those only zero-shot ones have a prompt.
        size = record.image_size
        shorter_side = min(size.values()) if isinstance(size, dict) else size
        if segmenting.MATTE in record.other:
            segmenting.apply_segmenter(
                samples,
                model,
                classes=record.kept_classes,
                categories=record.categories,
                matte=record.other[segmenting.MATTE],
                image_size=shorter_side,
                **shared,
            )
        elif record.fit is None:
            inference.apply_detector(
                samples,
                model,
                classes=record.kept_classes,
                categories=record.categories,
                prompt=record.prompt,
                image_size=shorter_side,
                **shared,
            )
        elif record.prompt is None:
            classifying.apply_classifier(
                samples, model, categories=record.categories, patches_field=record.patches_field, **shared
            )
        else:
            inference.apply_clip(
                samples,
                model,
                classes=record.classes,
                prompt=record.prompt,
                patches_field=record.patches_field,
                fit=record.fit,
                **shared,
            )
