"""Opening audits of formats 1 and 2, which kept their evidence under string keys.

Everything here describes what those releases wrote, so it never changes with today's tasks.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis.attributes import Attribute
from fiftyone_fairness.analysis.evidence.classes import Calls
from fiftyone_fairness.analysis.evidence.matches import IOU, OKS, MatchEvidence
from fiftyone_fairness.analysis.evidence.numbers import RegressionEvidence, WorkflowEvidence
from fiftyone_fairness.analysis.evidence.objects import ObjectEvidence, Predictions
from fiftyone_fairness.analysis.evidence.pairs import PairEvidence
from fiftyone_fairness.analysis.evidence.several_classes import AnswerEvidence, MulticlassEvidence, MultilabelEvidence
from fiftyone_fairness.analysis.evidence.yes_or_no import YesOrNoEvidence
from fiftyone_fairness.analysis.left_out import NOT_RUN, LeftOut
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import Evidence, Outcomes
from fiftyone_fairness.analysis.stored.record import Record

Arrays = Mapping[str, NDArray[Any]]
# Reasons for leaving out, as those formats word them.
_OF_NOBODY = ("crowd regions", "labels of other classes", "marked to be ignored")
_OF_A_BLANK_ANSWER = ("no predicted value",)


@dataclass(frozen=True)
class _Stored:
    details: Arrays
    settings: Mapping[str, Any]
    parts: Mapping[str, Arrays]
    scores: Arrays
    parameters: Mapping[str, Any]


def migrate(header: Mapping[str, Any], arrays: Arrays, record: Record) -> Outcomes:
    metrics = tuple(map(_metric, header["metrics"]))
    scores = {metric.name: arrays[f"scores{i}"] for i, metric in enumerate(metrics) if f"scores{i}" in arrays}
    details = {name: arrays[f"detail{i}"] for i, name in enumerate(header["details"])}
    parts = {
        name: {column: arrays[f"part{i}_{column}"] for column in columns}
        for i, (name, columns) in enumerate(header.get("parts", {}).items())
    }
    settings = header["settings"]
    read_evidence, second_error = _TASKS[header["task"]]
    evidence = read_evidence(_Stored(details, settings, parts, scores, record.parameters))
    return Outcomes(
        task=header["task"],
        ids=arrays["ids"],
        clusters=arrays["clusters"].astype(np.intp),
        attributes={entry["name"]: _attribute(entry, arrays, i) for i, entry in enumerate(header["attributes"])},
        metrics=metrics,
        scores=scores,
        missed=arrays["missed"],
        evidence=evidence,
        auxiliary=arrays.get("auxiliary"),
        sample_ids=details.get("sample_id"),
        second_error=None if type(evidence) is AnswerEvidence else second_error,
        unit=settings.get("unit", "people"),
        numbered_rows=settings.get("numbered_rows", False),
        separate_concepts=settings.get("own_concepts", False),
        cautions=tuple(settings.get("cautions", ())),
        left_out=_left_out(record),
    )


def _metric(stored: Mapping[str, Any]) -> Metric:
    kept = {name: value for name, value in stored.items() if name != "phrase"}
    label = stored["label"]
    is_abbreviation = label[1:2].isupper() or label[1:2].isdigit()
    noun = label if is_abbreviation else label[:1].lower() + label[1:]
    if noun.endswith((" rate", " index", " error", " score")):
        noun = f"the {noun}"
    return Metric(**{**kept, "noun": noun, "blind_to": tuple(stored.get("blind_to", ()))})


def _attribute(entry: Mapping[str, Any], arrays: Arrays, position: int) -> Attribute:
    return Attribute(
        values=tuple(entry["values"]),
        sets=tuple(map(tuple, entry["sets"])),
        codes=arrays[f"codes{position}"].astype(np.intp),
        ordered=entry["ordered"],
        derived=entry["derived"],
        numbers=arrays.get(f"numbers{position}"),
    )


def _left_out(record: Record) -> LeftOut:
    """Only the counts were kept. The people stand as entries with no id and no group, so that checks see them."""
    of_people = {reason: count for reason, count in record.left_out.items() if reason not in _OF_NOBODY}
    reasons = np.repeat(np.array(list(of_people), dtype=str), list(of_people.values()))
    # Where we ran the model or imported detections, a sample without the field was never run.
    never_run = record.model is not None and bool(record.model.classes)
    suspect_reasons = _OF_A_BLANK_ANSWER if never_run else (*_OF_A_BLANK_ANSWER, NOT_RUN)
    return LeftOut(
        counts=dict(record.left_out),
        ids=np.full(len(reasons), ""),
        reasons=reasons,
        wanted=np.ones(len(reasons), dtype=bool),
        unanswered=np.isin(reasons, (*_OF_A_BLANK_ANSWER, NOT_RUN)),
        maybe_failures=np.isin(reasons, suspect_reasons),
    )


def _matches(stored: _Stored) -> Evidence:
    overlap = stored.settings.get("overlap", IOU)
    return MatchEvidence(
        matched_confidence=stored.details["matched_confidence"],
        best_iou=stored.details["best_iou"],
        free_iou=stored.details["own_iou"],
        prediction_id=stored.details["prediction_id"],
        taken_by=stored.details["taken_by"],
        ious=stored.settings["ious"],
        min_confidence=stored.settings["min_confidence"],
        overlap=overlap,
        use_masks=stored.settings.get("use_masks", False),
        max_detections=20 if overlap == OKS else 100,
    )


def _objects(stored: _Stored) -> Evidence:
    settings = stored.settings
    return ObjectEvidence(
        labels=settings["labels"],
        calls=Calls(**stored.parts["calls"]),
        predictions=Predictions(**stored.parts["predictions"]),
        match_confidence=stored.details["match_confidence"],
        prediction_id=stored.details["prediction_id"],
        matching=settings["matching"],
        ious=settings["ious"],
        main_layer=settings["main_layer"],
        ap_layers=settings["ap_layers"],
        thresholds=settings["thresholds"],
    )


def _classes(stored: _Stored) -> Evidence:
    if "positive" in stored.settings:
        return _yes_or_no(stored)
    answers: dict[str, Any] = {
        "predicted": stored.details["predicted"],
        "confidence": stored.details.get("confidence"),
        "right_label": stored.details.get("right_label"),
        "min_confidence": stored.settings["min_confidence"],
    }
    if "calls" not in stored.parts:
        return AnswerEvidence(**answers)
    return MulticlassEvidence(**answers, **_calls(stored))


def _yes_or_no(stored: _Stored) -> Evidence:
    flagged = stored.scores["selection_rate"] == 1
    confidence = stored.details.get("confidence")
    # The threshold was not kept. It is the one that the call implies, if that explains every prediction.
    threshold = _threshold(stored)
    explains = confidence is not None and np.array_equal(confidence >= threshold, flagged)
    return YesOrNoEvidence(
        positive=stored.settings["positive"],
        actual=~np.isnan(stored.scores["recall"]),
        flagged=flagged,
        confidence=confidence,
        threshold=threshold if explains else None,
    )


def _label_sets(stored: _Stored) -> Evidence:
    return MultilabelEvidence(
        **_calls(stored), threshold=_threshold(stored) if "class_scores" in stored.details else None
    )


def _calls(stored: _Stored) -> dict[str, Any]:
    return {
        "labels": stored.settings["labels"],
        "calls": Calls(**stored.parts["calls"]),
        "class_scores": stored.details.get("class_scores"),
    }


def _threshold(stored: _Stored) -> float:
    return stored.parameters.get("threshold", stored.parameters.get("min_confidence") or 0.5)


def _regression(stored: _Stored) -> Evidence:
    return RegressionEvidence(
        true_value=stored.details["true_value"],
        predicted_value=stored.details["predicted_value"],
        tolerance=stored.settings["tolerance"],
    )


def _pairs(stored: _Stored) -> Evidence:
    kept = ("images", "sample_ids", "sign", "targets", "thresholds", "baseline")
    return PairEvidence(**stored.details, **{name: stored.settings[name] for name in kept})  # type: ignore[arg-type]


def _workflow(stored: _Stored) -> Evidence:
    return WorkflowEvidence(packed_exhibits=stored.settings.get("exhibits", {}))


_TASKS = {
    "person_detection": (_matches, "fppi"),
    "open_vocabulary": (_matches, "fppi"),
    "keypoints": (_matches, "fppi"),
    "detection": (_objects, "precision"),
    "classification": (_classes, "fpr"),
    "multilabel": (_label_sets, "fpr"),
    "regression": (_regression, None),
    "verification": (_pairs, "fmr"),
    "custom": (_workflow, None),
}
"""Each task's reader, and the name of its second error."""
