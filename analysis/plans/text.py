"""A plan as JSON text, in which form a dataset or a file holds it. `docs/label-plans.md` gives the format."""

import json
from typing import Any

import numpy as np

from fiftyone_fairness.analysis.plans.drawing import Draw
from fiftyone_fairness.analysis.plans.labelled import Answers
from fiftyone_fairness.errors import FairnessError

FORMAT_VERSION = 1
_MARK = "label_plan"


def encode(draw: Draw, answers: Answers) -> str:
    document = {
        _MARK: FORMAT_VERSION,
        "seed": draw.seed,
        "rounds": draw.rounds,
        "names": draw.names,
        "ids": draw.ids.tolist(),
        "strata": draw.strata.tolist(),
        "answers": answers,
    }
    return json.dumps(document)


def decode(document: Any, name: str) -> tuple[Draw, Answers]:
    """`document` is the parsed text, and `name` says where it came from."""
    if not isinstance(document, dict) or type(document.get(_MARK)) is not int:
        raise FairnessError(f"{name} is not a label plan. Name a file that LabelPlan.save wrote.")
    if document[_MARK] > FORMAT_VERSION:
        raise FairnessError(f"{name} was stored by a newer fiftyone-fairness. Upgrade to open it.")
    damaged = _damaged_part(document)
    if damaged is not None:
        raise FairnessError(f"{name} is damaged in its part {damaged!r}. Use a copy as LabelPlan.save wrote it.")
    ids = np.array(document["ids"], dtype=str)
    strata = np.array(document["strata"], dtype=np.intp)
    draw = Draw(ids, strata, tuple(document["names"]), tuple(document["rounds"]), document["seed"])
    return draw, document["answers"]


def _damaged_part(document: dict[str, Any]) -> str | None:
    for part, kind in (("ids", str), ("names", str), ("strata", int), ("rounds", int)):
        items = document.get(part)
        if not isinstance(items, list) or set(map(type, items)) != {kind}:
            return part
    ids, strata, rounds = document["ids"], document["strata"], document["rounds"]
    if len(set(ids)) != len(ids):
        return "ids"
    if len(strata) != len(ids) or min(strata) < 0 or max(strata) >= len(document["names"]):
        return "strata"
    if min(rounds) < 1 or sum(rounds) > len(ids):
        return "rounds"
    if type(document.get("seed")) is not int or document["seed"] < 0:
        return "seed"
    answers = document.get("answers")
    asked = set(ids[: sum(rounds)])
    if not isinstance(answers, dict) or not all(_are_answers(by_id, asked) for by_id in answers.values()):
        return "answers"
    return None


def _are_answers(by_id: Any, asked: set[str]) -> bool:
    return isinstance(by_id, dict) and asked.issuperset(by_id) and all(map(_is_answer, by_id.values()))


def _is_answer(cell: Any) -> bool:
    values = cell if isinstance(cell, list) else [cell]
    return all(isinstance(value, str | int | float | None) for value in values)
