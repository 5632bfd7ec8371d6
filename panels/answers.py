"""The data behind each tab. Every figure comes from `Audit` or `Comparison`."""

from collections.abc import Callable
from typing import Any

import fiftyone as fo
import pandas as pd

import fiftyone_fairness as fof
from fiftyone_fairness.api.ui import (
    audit_cache,
    choices,
    descriptions,
    freshness,
    leads,
    presenters,
    remedies,
    selections,
    snippets,
    versions,
)
from fiftyone_fairness.api.ui.rewording import reword
from fiftyone_fairness.panels import gating

Answer = dict[str, Any]
Group = dict[str, Any]

_MOST_EXPLAINED = 24


def start(dataset: fo.Dataset) -> Answer:
    truths = choices.truth_fields(dataset)
    truth = next((name for name in ("ground_truth", "frames.ground_truth", *truths) if name in truths), None)
    return {
        **freshness.listing(dataset),
        "truth": truth,
        "predictions": [] if truth is None else choices.prediction_fields(dataset, truth),
    }


def audit(dataset: fo.Dataset, key: str, view: str | None = None) -> Answer:
    described = descriptions.describe(audit_cache.open_audit(dataset, key, view))
    subset = None if view is None else audit_cache.limit_sentence(view)
    # The user has just asked for the limit, so the header states it rather than warns of it.
    cautions = [caution for caution in described["cautions"] if subset is None or caution != reword(subset)]
    # That of the whole audit, so that a tab keeps its settings while the view changes.
    vocabulary = descriptions.vocabulary(audit_cache.open_audit(dataset, key))
    return {**described, "subset": subset, "cautions": cautions, "vocabulary": vocabulary}


def overview(dataset: fo.Dataset, key: str, view: str | None = None, metric: str | None = None) -> Answer:
    return descriptions.overview(audit_cache.open_audit(dataset, key, view), metric)


def conditions(dataset: fo.Dataset, key: str, view: str | None = None) -> Answer | None:
    return leads.conditions(audit_cache.open_audit(dataset, key, view))


def slices(dataset: fo.Dataset, key: str) -> Answer | None:
    return leads.slices(audit_cache.open_audit(dataset, key))


def plan(dataset: fo.Dataset, key: str) -> Answer:
    return leads.plan(audit_cache.open_audit(dataset, key))


def groups(
    dataset: fo.Dataset,
    key: str,
    attribute: str,
    view: str | None = None,
    metric: str | None = None,
    concept: Any = None,
    reference: Group | None = None,
) -> Answer:
    opened = audit_cache.open_audit(dataset, key, view)
    estimates = _keyed(opened.by_group(attribute, concept=concept, metric=metric), "group")
    gaps = _keyed(opened.disparities(attribute, reference=reference, concept=concept, metric=metric), "group")
    rows = [{**estimate, "gap": gap} for estimate, gap in zip(estimates, gaps, strict=True)]
    if opened.outcomes.evidence.explains_misses:
        largest = sorted(rows, key=lambda row: -row["n"])[:_MOST_EXPLAINED]
        for row in largest:
            row["causes"] = opened.why_missed({attribute: row["group"]}, concept=concept)
    return {"rows": rows, "reference": opened.estimate(reference, concept=concept, metric=metric)}


def curves(
    dataset: fo.Dataset,
    key: str,
    group: Group,
    view: str | None = None,
    concept: Any = None,
    reference: Group | None = None,
) -> Answer:
    opened = audit_cache.open_audit(dataset, key, view)
    return {
        kind: {
            "group": opened.curve(kind, group, concept=concept),
            "reference": opened.curve(kind, reference, concept=concept),
        }
        for kind in opened.outcomes.evidence.recall_curves()
    }


def grid(
    dataset: fo.Dataset, key: str, rows: str, columns: str, view: str | None = None, metric: str | None = None
) -> Answer:
    frame = audit_cache.open_audit(dataset, key, view).disparities(rows, columns, metric=metric)
    return {"cells": _keyed(frame, "row", "column")}


def question(
    dataset: fo.Dataset,
    key: str,
    group: Group,
    view: str | None = None,
    metric: str | None = None,
    reference: Group | None = None,
    concept: Any = None,
    adjust: list[str] | None = None,
) -> Answer:
    opened = audit_cache.open_audit(dataset, key, view)
    # The call that the tab shows names only the options that differ from their defaults.
    options: dict[str, Any] = {}
    if concept is not None:
        options["concept"] = concept
    if metric not in (None, opened.metrics[0]):
        options["metric"] = metric
    if adjust:
        options["adjust"] = adjust
    gap = opened.disparity(group, reference, **options)
    if reference:
        others = opened.estimate(reference, concept=concept, metric=metric)
    else:
        others = descriptions.of_everyone_else(opened, group, concept, metric)
    arguments = [repr(side) for side in (group, reference) if side]
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    return {
        "gap": gap,
        "raw": opened.disparity(group, reference, concept=concept, metric=metric),
        "group": opened.estimate(group, concept=concept, metric=metric),
        "reference": others,
        "sentence": descriptions.verdict(
            opened, gap, group, reference, concept=concept, metric=metric, adjust=adjust or ()
        ),
        "overlap": descriptions.overlap(opened, group, reference, concept, metric) if reference else None,
        "code": snippets.script(dataset, key, view, f"audit.disparity({', '.join(arguments)})"),
    }


def compare(
    dataset: fo.Dataset,
    key: str,
    candidate: str,
    attribute: str | None = None,
    view: str | None = None,
    metric: str | None = None,
    concept: Any = None,
) -> Answer:
    comparison = audit_cache.open_comparison(dataset, key, candidate, view)
    rows = []
    if attribute is not None:
        rows = _keyed(comparison.by_group(attribute, concept=concept, metric=metric), "group")
    return {
        **descriptions.change(comparison),
        "change": comparison.change(concept=concept, metric=metric),
        "gained": comparison.count(concept=concept, changed="gained"),
        "lost": comparison.count(concept=concept, changed="lost"),
        "rows": rows,
        "tones": [descriptions.tone_of(row["verdict"]) for row in rows],
    }


def side_by_side(
    dataset: fo.Dataset,
    key: str,
    beside: list[str],
    attribute: str,
    dark: bool,
    view: str | None = None,
    metric: str | None = None,
    concept: Any = None,
) -> Answer:
    audits = {name: audit_cache.open_audit(dataset, name, view) for name in (key, *beside)}
    return versions.side_by_side(audits, attribute, concept, metric, dark)


def what_would_help(
    dataset: fo.Dataset, key: str, group: Group, view: str | None = None, concept: Any = None
) -> Answer:
    return remedies.for_the_panel(audit_cache.open_audit(dataset, key, view), group, concept)


def details(
    dataset: fo.Dataset, key: str, attribute: str, dark: bool, view: str | None = None, concept: Any = None
) -> Any:
    exhibits = audit_cache.open_audit(dataset, key, view).exhibits(attribute, concept=concept)
    return [presenters.exhibit(exhibit, dark) for exhibit in exhibits]


def pairs(
    dataset: fo.Dataset,
    key: str,
    errors: str,
    most: int,
    view: str | None = None,
    group: Group | None = None,
    others: bool = False,
) -> Answer:
    opened = audit_cache.open_audit(dataset, key, view)
    if others:
        return presenters.pairs(descriptions.everyone_else(opened, group or {}, None), None, errors, most)
    return presenters.pairs(opened, group, errors, most)


def suite(
    dataset: fo.Dataset, name: str, models: list[str], metric: str, dark: bool, view: str | None = None
) -> Answer:
    audits = [audit_cache.open_audit(dataset, key, view) for key in models]
    return presenters.suite(fof.run_suite(dataset, name, audits, metric=metric), dark)


def show(
    dataset: fo.Dataset,
    key: str,
    view: str | None = None,
    group: Group | None = None,
    concept: Any = None,
    metric: str | None = None,
    missed: bool = False,
    patches: bool = False,
    others: bool = False,
    candidate: str | None = None,
    changed: str | None = None,
    saved_view: str | None = None,
    cause: str | None = None,
    slice: int | None = None,
) -> tuple[fo.DatasetView | None, Answer]:
    """The view for a click, or None if it has nobody; and what to say about it.

    Args:
        metric: that of the figure which was clicked. One that counts false positives shows whole images.
        others: show everyone else, rather than the group.
        changed: show those who gained or lost under the `candidate`.
        cause: show those who lose recall to this.
        slice: show the people of the discovered slice with this number.
    """
    opened = audit_cache.open_audit(dataset, key, view)
    label = descriptions.label(group or {}, concept)
    if saved_view is not None:
        opened = opened.subset(dataset.load_saved_view(saved_view))
        label = saved_view
    if slice is not None:
        opened = leads.of_slice(audit_cache.open_audit(dataset, key), opened, slice)
        label = f"slice {slice}"
    if cause is not None:
        label = f"{label}, {cause}"
    if others:
        opened = descriptions.everyone_else(opened, group or {}, concept)
        label = f"everyone but {label}"
        group = None

    measured = opened.outcomes.metric(metric)
    audits = [opened]
    is_of_changes = candidate is not None and changed is not None
    is_of_images = not is_of_changes and descriptions.is_per_image(measured)
    if candidate is not None and changed is not None:
        comparison = audit_cache.open_comparison(dataset, key, candidate, view)
        selection = selections.of_changed(comparison, group, concept, changed=changed, patches=patches)
        audits.append(comparison.candidate)
    elif is_of_images:
        selection = selections.of_images(opened, group, measured, with_errors=missed)
    else:
        selection = selections.of_people(opened, group, concept, missed=missed, patches=patches, cause=cause)

    has_only_images = is_of_images or (patches and not selection.has_patches)
    about = {
        "n": selection.n,
        "unit": selection.unit,
        "which": selection.which,
        "label": label,
        # What the two toggles must show. None stands for one that has no say in this selection.
        "missed": None if is_of_changes else missed,
        "patches": None if has_only_images else patches,
        "video": selection.is_video,
        "printed": _printed_on_patches(audits),
    }
    if selection.view is None:
        return None, about
    return audit_cache.uncluttered(selection.view, *audits), about


def show_in_app(dataset: fo.Dataset, **target: Any) -> Answer:
    """As `show`, with the view as the stages that the App takes."""
    view, about = show(dataset, **target)
    return {**about, "stages": None if view is None else selections.stages_of(view)}


def _printed_on_patches(audits: list["fof.Audit"]) -> Answer | None:
    """Predictions that are attributes of the people are not drawn unless the App is told to print them."""
    records = [audit.record for audit in audits if audit.record.on_people]
    if not records:
        return None
    return {"field": records[0].gt_field, "attributes": [record.pred_field for record in records]}


def _keyed(frame: pd.DataFrame, *names: str) -> list[dict[Any, Any]]:
    """The rows, with the attribute columns under fixed names."""
    return frame.set_axis([*names, *frame.columns[len(names) :]], axis=1).to_dict("records")


QUESTIONS: dict[str, Callable[..., Any]] = {
    "start": start,
    "audit": audit,
    "listing": freshness.listing,
    "changes": freshness.changes,
    "show": show_in_app,
    "overview": overview,
    "conditions": conditions,
    "slices": slices,
    "plan": plan,
    "groups": groups,
    "curves": curves,
    "grid": grid,
    "question": question,
    "compare": compare,
    "side_by_side": side_by_side,
    "remedies": what_would_help,
    "details": details,
    "pairs": pairs,
    "suites": fof.list_suites,
    "suite": suite,
    "check_kinds": gating.kinds,
    "check": gating.run,
    "policy_yaml": gating.as_yaml,
    "policy_form": gating.from_yaml,
    "report": gating.report,
}
