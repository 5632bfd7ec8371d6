"""What stands between a check's figures and its verdict, for every check alike.

A check cannot pass on a stale audit, on a group that has lost all its rows, or because of people who may be absent
through the model's fault. It also says which of the model's two errors it did not judge.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fiftyone_fairness.analysis import queries, wording
from fiftyone_fairness.analysis.findings.inquiry import Inquiry
from fiftyone_fairness.analysis.metrics import FALSE_ALARMS, MISSES, Metric
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.checks.engine import doubts, options, phrases
from fiftyone_fairness.checks.engine.policy import Step
from fiftyone_fairness.checks.engine.results import INCONCLUSIVE, PASS, CheckResult
from fiftyone_fairness.checks.engine.subject import Subject
from fiftyone_fairness.errors import counted

_ON_RETRYING = "If you will add data and run this again, set `repeated: true`: each retry is a chance of a wrong pass."


def run(step: Step, subject: Subject) -> CheckResult:
    """Run one check. Every caller goes through this."""
    if subject.inquiry is not None and not step.declaration.honours_weights:
        subject.table.require_unweighted(f"The check {step.check}")
    result = step.run(subject)
    if _invites_another_look(result, step):
        result = replace(result, summary=phrases.sentences(result.summary, _ON_RETRYING))
    if subject.inquiry is None:
        return result
    if result.verdict == PASS:
        result = _unless_in_doubt(result, step, subject)
    return replace(result, summary=phrases.sentences(result.summary, *_unjudged_errors(step, subject.inquiry)))


def _invites_another_look(result: CheckResult, step: Step) -> bool:
    asks_for_more = result.verdict == INCONCLUSIVE and step.options[options.DECIDE.name] == options.INTERVAL
    return asks_for_more and step.declaration.repeatable and not step.repeated


def _unless_in_doubt(result: CheckResult, step: Step, subject: Subject) -> CheckResult:
    blocking, waived = [], []
    for doubt in doubts.about(step, subject):
        if doubt.waiver in step.allowed:
            waived.append(f"{doubt.sentence} The policy allows that.")
        else:
            blocking.append(f"{doubt.sentence} To pass regardless, add `{doubt.waiver}: true`.")
    if not blocking:
        return replace(result, summary=phrases.sentences(result.summary, *waived))
    summary = phrases.sentences(*blocking, f"On the rows that are there: {result.summary}", *waived)
    return replace(result, verdict=INCONCLUSIVE, summary=summary)


def _unjudged_errors(step: Step, inquiry: Inquiry) -> Iterator[str]:
    table = inquiry.table
    if step.declaration.judges_both_errors and step.options[options.METRIC.name] is None:
        return
    if table.lacks_second_error:
        yield "It does not judge false positives, which this audit lacks. A rerun adds them."
        return
    concept = step.options.get(options.CONCEPT.name)
    other = table.other_error(concept)
    if other is None:
        return
    judged = doubts.judged_metrics(step, table)
    for error, metric in ((MISSES, table.metrics[0]), (FALSE_ALARMS, other)):
        if not any(seen.sees(error) for seen in judged):
            yield _not_judged(inquiry, metric, concept if metric.by_class else None)


def _not_judged(inquiry: Inquiry, metric: Metric, concept: object) -> str:
    (overall,) = wording.levels(metric, queries.estimate(inquiry.table, None, concept, metric.name).value)
    sentence = f"It does not judge {metric.noun}, which is {overall} for everyone."
    worse = inquiry.worse_served(metric).to_dict("records")
    return f"{sentence} There is a finding in it: {_briefly(inquiry.table, worse)}." if worse else sentence


def _briefly(table: Outcomes, findings: Sequence[dict]) -> str:
    first = findings[0]
    metric = table.metric(first["metric"])
    level, others = wording.levels(metric, first["level"], first["reference_level"])
    text = f"for {wording.label(first['group'], first['concept'])}, {metric.noun} is {level} against {others}"
    return (
        text
        if len(findings) == 1
        else f"{text}, and {counted(len(findings) - 1, 'more group is', 'more groups are')} worse served"
    )
