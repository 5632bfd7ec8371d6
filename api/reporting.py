"""The report: one file for someone who never opens the App."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fiftyone_fairness import __version__
from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.exhibits import Exhibit
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.api import checking
from fiftyone_fairness.api.arguments import now, optional_names
from fiftyone_fairness.api.audit import Audit, require_home
from fiftyone_fairness.api.checking import PolicySource
from fiftyone_fairness.api.comparison import compare
from fiftyone_fairness.api.discovery import latest
from fiftyone_fairness.api.json_values import to_json
from fiftyone_fairness.api.report_data import as_data, as_rows
from fiftyone_fairness.checks.engine.results import CheckReport
from fiftyone_fairness.core import output_files
from fiftyone_fairness.core.output_files import write_text
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, warn
from fiftyone_fairness.evaluators import registry
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.reports import card as cards
from fiftyone_fairness.reports import markdown, page, spreadsheet
from fiftyone_fairness.reports.card import Card
from fiftyone_fairness.reports.chapters import Change, Model
from fiftyone_fairness.reports.privacy import without_paths
from fiftyone_fairness.reports.summary import Summary

FORMATS = {".html": "html", ".htm": "html", ".md": "md", ".markdown": "md", ".json": "json", ".csv": "csv"}
Audits = Audit | Sequence[Audit] | Mapping[str, Audit]
_PICTURED_FINDINGS, _PICTURES = 3, 8


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What goes into a report besides its audits. `write_report` describes each."""

    policy: PolicySource | CheckReport | None = None
    baseline: Any = None
    model: Any = None
    data: Any = None
    title: str | None = None
    intended_use: str = ""
    sign_off: Mapping[str, str] | None = None
    attributes: Sequence[str] | None = None
    faces: bool = False
    paths: bool = False
    progress: Progress = True


def write_report(
    audit: Audits,
    path: PathLike,
    *,
    policy: PolicySource | CheckReport | None = None,
    baseline: Any = None,
    model: Any = None,
    data: Any = None,
    title: str | None = None,
    intended_use: str = "",
    sign_off: Mapping[str, str] | None = None,
    attributes: Sequence[str] | None = None,
    faces: bool = False,
    paths: bool = False,
    progress: Progress = True,
) -> Path:
    """Write a model card, whole or not at all. A file that is replaced keeps its mode.

    Args:
        audit: one audit, or several of one task to stand side by side: a list, or a dict by name.
        path: its suffix chooses the format: .html, .md or .json, or .csv for the groups alone.
        policy: to run on each audit; or the result of `check`.
        baseline: as in `check`. With an audit, the report leads with what changed from it.
        model: as in `check`.
        data: as in `check`.
        title: by default, "Fairness report" and the audits' names.
        intended_use: text for that section. Without it, the section is room to write in.
        sign_off: text for that section, by "Name and role", "Decision", "Date" and "Signature".
        attributes: those to give a chart and a table, by default all. Findings and blind spots always cover all.
        faces: add photos of missed people to the first findings, in HTML.
        paths: keep the paths of files, and the names of photos, in the provenance.
        progress: as in `check`.

    Returns:
        The file's absolute path.

    Example:
        >>> fof.write_report(audit, "card.md", intended_use="Counting visitors.").name
        'card.md'
    """
    file = output_files.target(path)
    if file.suffix.lower() not in FORMATS:
        raise FairnessError(f"{file.name} does not say which format to write. End it in .html, .md, .json or .csv.")
    contents = Contents(
        policy=policy,
        baseline=baseline,
        model=model,
        data=data,
        title=title,
        intended_use=intended_use,
        sign_off=sign_off,
        attributes=attributes,
        faces=faces,
        paths=paths,
        progress=progress,
    )
    return write_text(file, render(audit, FORMATS[file.suffix.lower()], contents))


def render(audits: Audits, kind: str, contents: Contents) -> str:
    """The report's text, in one of `FORMATS`."""
    named = _named(audits)
    if isinstance(contents.policy, CheckReport) and len(named) > 1:
        raise FairnessError("The result of check() is of one audit. For several, pass the policy itself.")
    if not isinstance(contents.sign_off, Mapping | None):
        raise FairnessError(f"sign_off is {contents.sign_off!r}. Give a dict with any of: {', '.join(cards.SIGN_OFF)}.")
    if contents.faces and kind != "html":
        warn("faces has no effect here, as only an HTML report holds photos.")
        contents = replace(contents, faces=False)
    baseline = contents.baseline
    card = Card(
        title=str(contents.title or f"Fairness report: {', '.join(named)}"),
        created=now(),
        version=__version__,
        models=[_model(name, audit, contents) for name, audit in named.items()],
        baseline=(baseline.key or "the baseline") if isinstance(baseline, Audit) else None,
        intended_use=str(contents.intended_use or ""),
        sign_off={str(name): str(value) for name, value in (contents.sign_off or {}).items()},
    )
    if kind == "json":
        return json.dumps(as_data(card, contents.paths), indent=1, allow_nan=False) + "\n"
    if kind == "csv":
        return spreadsheet.render(as_rows(card))
    return page.render(card.title, cards.blocks(card)) if kind == "html" else markdown.render(cards.blocks(card))


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that occurs more than once."""
    return [name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, start=1)]


def _named(given: Audits) -> dict[str, Audit]:
    if isinstance(given, Mapping):
        audits: list[Any] = list(given.values())
    else:
        audits = list(given) if isinstance(given, list | tuple) else [given]
    if not audits or not all(isinstance(audit, Audit) for audit in audits):
        raise FairnessError("A report takes an audit, or a list or dict of them. Open stored ones with load_audit.")
    if len({(audit.task, audit.outcomes.metrics[0].label) for audit in audits}) > 1:
        raise FairnessError("These audits measure different things, so they cannot stand side by side. Write one each.")
    names = list(given) if isinstance(given, Mapping) else [audit.key or audit.record.source for audit in audits]
    return dict(zip(distinct_names(list(map(str, names))), audits, strict=True))


def _model(name: str, audit: Audit, contents: Contents) -> Model:
    table = audit.outcomes
    asked = optional_names(contents.attributes, "attributes")
    names = (audit.attributes or audit.derived_attributes) if asked is None else list(map(table.name_of, asked))
    other = table.other_error()
    splitting_other = [] if other is None else [name for name in names if name not in other.blind_to]
    checks = _checks(audit, contents)
    summary = Summary(audit.key, audit.inquiry, audit.record, _attributes_checked(audit, checks))
    task = registry.TASKS.get(table.task)
    warnings = checking.cautions(audit, stale=audit.is_stale)
    change = _change(audit, contents.baseline, names, splitting_other)
    if change is not None and contents.baseline.is_stale:
        warnings.append(checking.stale_note(checking.name_of(contents.baseline), "baseline"))
    return Model(
        name=name,
        summary=summary,
        groups={name: _groups(audit, name, table.metrics[0]) for name in names},
        other_groups={name: _groups(audit, name, other) for name in splitting_other if other is not None},
        details={name: _details(audit, name) for name in names},
        method="" if task is None else task.method,
        provenance=_provenance(audit, contents.paths),
        warnings=warnings,
        checks=checks,
        change=change,
        slices=latest.summary_of(audit, with_pictures=contents.faces),
        pictures=_pictures(audit, summary) if contents.faces else {},
    )


def _checks(audit: Audit, contents: Contents) -> CheckReport | None:
    if contents.policy is None or isinstance(contents.policy, CheckReport):
        return contents.policy
    return checking.check(
        audit,
        contents.policy,
        baseline=contents.baseline,
        model=contents.model,
        data=contents.data,
        progress=contents.progress,
    )


def _attributes_checked(audit: Audit, checks: CheckReport | None) -> list[str]:
    if checks is None:
        return []
    named: set[str] = set()
    for result in checks.results:
        named.update(map(fold_name, optional_names(result.parameters.get("attribute"), "attribute") or ()))
    return [name for name in audit.attributes if fold_name(name) in named]


def _groups(audit: Audit, attribute: str, metric: Metric) -> pd.DataFrame:
    values = audit.by_group(attribute, metric=metric.name)
    gaps = audit.disparities(attribute, metric=metric.name)
    frame = values.set_axis(["group", *values.columns[1:]], axis=1)
    return frame.assign(
        gap=gaps["value"],
        gap_low=gaps["low"],
        gap_high=gaps["high"],
        p_value=gaps["p_value"],
        n_reference=gaps["n_reference"],
        evidence=gaps["evidence"],
        left_out=_left_out(audit, attribute, frame["group"]),
    )


def _left_out(audit: Audit, attribute: str, groups: pd.Series) -> pd.Series:
    """How many of each group; None where the audit does not hold that."""
    left_out = audit.outcomes.left_out
    counts: list[int | None] = [None if len(left_out) else 0] * len(groups)
    if attribute in left_out.attributes:
        counts = [int(left_out.attributes[attribute].having([group]).sum()) for group in groups]
    return pd.Series(counts, dtype=object)


def _details(audit: Audit, attribute: str) -> list[Exhibit]:
    """The other metrics, and the curves. Recall at single IoUs and the matrices are left to the App."""
    table = audit.outcomes
    if table.evidence.found_rate(table.metrics[0]) is not None:
        return []
    every_metric, *rest = audit.exhibits(attribute)
    kept = [exhibit for exhibit in rest if not exhibit.supplementary]
    if len(audit.metrics) == 1:
        return kept
    assert every_metric.table is not None
    # A page has more room for rows than for columns.
    if len(every_metric.table) < every_metric.table.shape[1] - 1:
        turned = every_metric.table.set_index(every_metric.table.columns[0]).T
        every_metric = replace(every_metric, table=turned.rename_axis("").reset_index(allow_duplicates=True))
    return [every_metric, *kept]


def _change(audit: Audit, baseline: Any, names: Sequence[str], splitting_other: Sequence[str]) -> Change | None:
    """None without a baseline audit, or if this is it."""
    if not isinstance(baseline, Audit) or baseline is audit:
        return None
    if baseline.home is not None and (baseline.key, baseline.record) == (audit.key, audit.record):
        return None
    comparison = compare(baseline, audit)
    other = baseline.outcomes.other_error()
    shared = [name for name in names if name in baseline.outcomes.attributes]
    of_other = {}
    if other is not None:
        splitting = [name for name in shared if name in splitting_other and name not in other.blind_to]
        of_other = {name: comparison.by_group(name, metric=other.name) for name in splitting}
    return Change(
        comparison.summary, comparison.change(), {name: comparison.by_group(name) for name in shared}, of_other
    )


def _provenance(audit: Audit, paths: bool) -> dict[str, Any]:
    table, fingerprint = audit.outcomes, audit.record.fingerprint
    digest = hashlib.sha256()
    for column in (table.ids, *table.scores.values()):
        digest.update(np.ascontiguousarray(column).tobytes())
    record = {
        "outcomes_sha256": digest.hexdigest(),
        **to_json(audit.info),
        "sha256": None if fingerprint is None else fingerprint.sha256,
    }
    return record if paths else without_paths(record)


def _pictures(audit: Audit, summary: Summary) -> dict[str, list[bytes]]:
    require_home(audit)
    from fiftyone_fairness.api.ui import pictures

    by_caption = {}
    for finding in summary.worse(audit.outcomes.metrics[0])[:_PICTURED_FINDINGS]:
        jpegs = pictures.of_missed(audit, finding["group"], finding["concept"], _PICTURES)
        if jpegs:
            by_caption[f"Missed: {wording.label(finding['group'], finding['concept'])}"] = jpegs
    return by_caption
