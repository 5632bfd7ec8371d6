"""The model card: what it holds of one or more audits, and the order of its chapters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from fiftyone_fairness.reports import chapters, conditions, label_plans, method, remedies, side_by_side, slices
from fiftyone_fairness.reports.blocks import Block, Facts, Heading, Items, Text, Together
from fiftyone_fairness.reports.chapters import Model

SIGN_OFF = ("Name and role", "Decision", "Date", "Signature")
_CHAPTER = 2


@dataclass(frozen=True)
class Card:
    title: str
    created: str
    version: str
    models: Sequence[Model]
    baseline: str | None
    intended_use: str
    sign_off: Mapping[str, str]

    @property
    def method(self) -> list[str]:
        return method.describe(model.method for model in self.models)


def blocks(card: Card) -> list[Block]:
    models = card.models
    several = len(models) > 1
    # With several models, each chapter has a heading for each, and its sections move down a level.
    section = _CHAPTER + 2 if several else _CHAPTER + 1

    def chapter(title: str, write: Callable[[Model], Iterable[Block]], among: Sequence[Model] = models) -> list[Block]:
        written: list[Block] = [Heading(title, _CHAPTER)] if among else []
        for model in among:
            if several:
                written.append(Heading(model.name, _CHAPTER + 1))
            written += write(model)
        return written

    warnings = dict.fromkeys(warning for model in models for warning in model.warnings)
    return [
        Heading(card.title, 1),
        Text(f"Written on {card.created[:10]} by fiftyone-fairness {card.version}.", "note"),
        *(Text(warning, "warning") for warning in warnings),
        *chapter("Summary", chapters.summary),
        Text(method.DISCLAIMER, "note"),
        *(side_by_side.blocks(models) if several else []),
        Together([Heading("Intended use", _CHAPTER), Facts({"What for, and for whom": card.intended_use})]),
        *chapter("Checks", lambda model: chapters.checks(model, section), [m for m in models if m.checks is not None]),
        *chapter("Findings", chapters.findings),
        *chapter("Conditions", conditions.chapter, [m for m in models if conditions.applies(m.summary)]),
        *chapter("Slices", lambda model: slices.chapter(model.slices), [m for m in models if m.slices is not None]),
        *chapter("What would help", lambda model: remedies.chapter(model, section), remedies.having_any(models)),
        *chapter("Blind spots", chapters.blind_spots),
        *chapter(label_plans.TITLE, label_plans.chapter, [m for m in models if label_plans.applies(m)]),
        *chapter("Groups", lambda model: chapters.groups(model, section), [m for m in models if m.groups]),
        *chapter(f"Change from {card.baseline}", chapters.changes, [m for m in models if m.change is not None]),
        Heading("Method", _CHAPTER),
        Items(card.method),
        *chapter("Provenance", chapters.provenance),
        Together([Heading("Sign-off", _CHAPTER), Facts(dict.fromkeys(SIGN_OFF, "") | dict(card.sign_off))]),
    ]
