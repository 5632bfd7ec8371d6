"""Running a policy, or one check, on an audit."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fiftyone_fairness.analysis import accounting, weighting, wording
from fiftyone_fairness.analysis.evidence.yes_or_no import YesOrNoEvidence
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.api import columns
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.api.comparison import Comparison, compare
from fiftyone_fairness.api.files.baselines import fewer_frames, other_people
from fiftyone_fairness.checks.engine import policy as policies
from fiftyone_fairness.checks.engine import safeguards, yaml_text
from fiftyone_fairness.checks.engine.policy import Policy
from fiftyone_fairness.checks.engine.results import CheckReport, CheckResult
from fiftyone_fairness.checks.engine.subject import Columns, Subject
from fiftyone_fairness.core.progress import Progress
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.loaders import files
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.reports.summary import size_of

PolicySource = PathLike | Mapping[str, Any] | Policy
_MOST_GROUPS_NAMED = 12


def check(
    audit: Audit,
    policy: PolicySource,
    *,
    baseline: Any = None,
    model: Any = None,
    data: Any = None,
    progress: Progress = True,
) -> CheckReport:
    """Run a policy's checks. `docs/checks.md` lists them.

    No check passes on a stale audit or baseline, on a group that has lost all its rows, or because of people who have
    no prediction, unless the policy allows that.

    Args:
        audit: the audit to judge.
        policy: a YAML file, or a dict of the same shape.
        baseline: the audit to compare with, for `no_regression`. For `data_shift`, a table, dataset or view will do.
        model: for `perturbation`, `consistency` and `importance`, a fitted estimator or a function of a DataFrame.
            For `robustness`, the detector or CLIP model, if the audit's record does not find it.
        data: the table of that model's inputs. BRIO's analyses and `data_shift` can use its columns too.
        progress: True for a bar while a model runs, False for none, or a function of the share done and a label.

    Returns:
        Each check's result, and the worst of their verdicts. It is true only for a pass.

    Example:
        >>> fof.check(audit, {"checks": [{"check": "max_gap", "attribute": "hair", "limit": 0.05}]}).verdict
        'inconclusive'
    """
    checked = read_policy(policy)
    given = _Given(audit, baseline, model, data, progress)
    subject = given.subject(checked)
    results = [safeguards.run(step, subject) for step in checked.steps]
    if not isinstance(audit, Audit):
        return CheckReport(results, "The given rows", checked.name)
    notes = cautions(audit, stale=subject.stale is not None)
    if checked.needs_baseline:
        notes += given.comparison.differences
        of_baseline = given.comparison.baseline.outcomes
        notes += [f"In the baseline: {note}" for note in (*weighting.sentences(of_baseline), *of_baseline.cautions)]
    if subject.stale_baseline is not None:
        notes.append(stale_note(subject.stale_baseline, "baseline"))
    table = audit.outcomes
    notes += table.evidence.statements()
    notes += accounting.sentences(table, attributes_of(checked, table) or None, _MOST_GROUPS_NAMED)
    return CheckReport(results, title_of(audit), checked.name, notes)


def run_check(
    name: str,
    audit: Any = None,
    /,
    *,
    baseline: Any = None,
    model: Any = None,
    data: Any = None,
    progress: Progress = True,
    **options: Any,
) -> CheckResult:
    """Run one check, with the options that it would have in a policy.

    Args:
        name: the kind of check, such as "max_gap".
        audit: an audit. The checks that only count rows or call a model also take a table, a dataset or a view.
        baseline: as in `check`.
        model: as in `check`.
        data: as in `check`.
        progress: as in `check`.
        options: the check's own, such as `attribute` and `limit`.

    Returns:
        Its verdict, with a summary, a table and figures.

    Example:
        >>> fof.run_check("min_value", audit, attribute="hair", limit=0.9, decide="point").verdict
        'fail'
    """
    step = policies.step({**options, "check": name})
    return safeguards.run(step, _Given(audit, baseline, model, data, progress).subject(Policy(name, [step])))


def read_policy(policy: PolicySource) -> Policy:
    """A table that a policy file names is looked for beside that file."""
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, str | os.PathLike):
        return policies.validate(policy)
    path = files.existing(policy)
    return from_text(files.read_text(path), path.name).relative_to(path.parent)


def from_text(text: str, name: str) -> Policy:
    document, lines = yaml_text.read(text, name)
    return policies.validate(document, name, lines)


def attributes_of(policy: Policy, table: Outcomes) -> list[str]:
    """The audit's attributes that a policy names."""
    named = [fold_name(name) for name, _ in policy.attributes()]
    return [name for name in table.attributes if fold_name(name) in named]


def title_of(audit: Audit) -> str:
    name = f"Audit {audit.key!r}" if audit.key else f"Audit of {audit.record.source}"
    title = f"{name}: {audit.task.replace('_', ' ')}, {size_of(audit.outcomes)}"
    return wording.qualified(title, audit.outcomes.evidence.threshold_text)


def cautions(audit: Audit, *, stale: bool) -> list[str]:
    """What anyone who relies on an audit must be told."""
    said = list(audit.outcomes.cautions)
    if audit.record.synthetic:
        said.append("The data is synthetic, so this says nothing about any real person or model.")
    if both_figures := accounting.both_figures(audit.outcomes):
        said.append(both_figures)
    elif audit.record.samples_not_run and audit.record.parameters.get("unpredicted") != "missed":
        said.append(f"The model was not run on {wording.count(audit.record.samples_not_run, 'samples')}.")
    if stale:
        said.append(stale_note(name_of(audit), "audit"))
    return said


def name_of(audit: Audit) -> str:
    """Its key, or the name of the file that it comes from."""
    return str(audit.key or audit.record.source)


def stale_note(key: str, role: str) -> str:
    return f"The {role} {key!r} is stale: its labels or predictions have changed since it ran."


class _Given:
    """The arguments of `check`, which become what each check asks for."""

    def __init__(self, audit: Any, baseline: Any, model: Any, data: Any, progress: Progress) -> None:
        self.audit = audit if isinstance(audit, Audit) else None
        self.baseline = baseline
        self.model = model
        self.progress = progress
        # Other tables are read the way that the audit's own was.
        is_of_a_table = self.audit is not None and self.audit.home is None
        self.settings = audit.record.parameters if is_of_a_table else {}
        rows = [data] if self.audit is not None else [data, audit]
        self.rows: Sequence[Columns] = [columns.columns_of(given, self.settings) for given in rows if given is not None]

    def subject(self, policy: Policy) -> Subject:
        audit = self.audit
        evidence = None if audit is None else audit.outcomes.evidence
        uses_baseline = policy.needs_baseline or policy.needs_earlier_data
        return Subject(
            inquiry=None if audit is None else audit.inquiry,
            given_rows=self.rows,
            model=self.model,
            frame=functools.cache(self._frame),
            baseline=lambda: self.comparison.baseline.outcomes,
            earlier=self._earlier,
            altered=functools.cache(self._altered),
            truth=self.settings.get("truth"),
            positive=evidence.positive if isinstance(evidence, YesOrNoEvidence) else None,
            stale=_key_if_stale(audit),
            stale_baseline=_key_if_stale(self.baseline) if uses_baseline else None,
            other_people=lambda: other_people(self.comparison),
            fewer_frames=lambda: fewer_frames(self.comparison),
            baseline_silent_on=lambda: self.comparison.baseline.record.silent_images or [],
        )

    @functools.cached_property
    def comparison(self) -> Comparison:
        if not isinstance(self.baseline, Audit) or self.audit is None:
            raise FairnessError("This check needs a baseline audit. Pass baseline=, or --baseline.")
        return compare(self.baseline, self.audit)

    def _frame(self) -> pd.DataFrame:
        if not self.rows or not isinstance(self.rows[0], columns.TableColumns):
            raise FairnessError("This check needs the model's inputs. Pass the table of them as data=.")
        return self.rows[0].frame()

    def _earlier(self, reference: Any) -> Columns:
        if reference is None and self.baseline is None:
            raise FairnessError("This check needs data to compare with. Pass baseline= or --baseline, or `reference`.")
        return columns.columns_of(self.baseline if reference is None else reference, self.settings)

    def _altered(self, alteration: str) -> Outcomes:
        from fiftyone_fairness.api.datasets import altering

        assert self.audit is not None
        return compare(
            self.audit, altering.altered(self.audit, alteration, self.model, self.progress)
        ).candidate.outcomes


def _key_if_stale(audit: object) -> str | None:
    """A gate reads the inputs again, as not every way of changing a dataset leaves a time stamp."""
    return name_of(audit) if isinstance(audit, Audit) and audit.is_stale else None
