"""Writing a policy's results to the files that a CI job reads."""

from fiftyone_fairness.checks.engine.results import CheckReport
from fiftyone_fairness.core.output_files import write_text


def write_verdicts(results: CheckReport, *, junit: str | None, markdown: str | None) -> None:
    if junit is not None:
        write_text(junit, results.to_junit())
    if markdown is not None:
        write_text(markdown, results.to_markdown())
