"""Opening an audit that `Audit.save` wrote."""

from dataclasses import replace
from pathlib import Path

from fiftyone_fairness.analysis.stored import audit_file
from fiftyone_fairness.api.audit import Audit
from fiftyone_fairness.core import limits
from fiftyone_fairness.errors import FairnessError, warn
from fiftyone_fairness.evaluators import registry  # noqa: F401 (the tasks declare the classes that a file may hold)
from fiftyone_fairness.loaders import files
from fiftyone_fairness.loaders.files import PathLike

_USUAL_SUFFIXES = (".audit", ".npz")


def open_audit(path: PathLike) -> Audit:
    """Open an audit that `Audit.save` wrote. The file holds no code, and none is run.

    Args:
        path: the file.

    Returns:
        The audit, with every figure that it had. It has no dataset, so it cannot show images.

    Example:
        >>> _ = fof.evaluate_files("labels.json", "results.json").save("release.audit")
        >>> len(fof.open_audit("release.audit"))
        6
    """
    file = files.existing(path)
    if not file.is_file():
        raise FairnessError(f"{file} is not a file. Give the path that the audit was saved to.")
    limits.enforce("AUDIT_BYTES", file.stat().st_size, file.name, "bytes")
    table, record = audit_file.read(file)
    if record.saved_stale:
        warn(f"{file.name} was saved from a stale audit: its labels or predictions had changed since it ran.")
    return Audit(table, replace(record, source=file.name, opened=True))


def is_audit_file(path: str) -> bool:
    """Whether a file is meant as a saved audit, even a damaged one, rather than as predictions or a table."""
    file = Path(path).expanduser()
    return file.is_file() and (file.suffix.lower() in _USUAL_SUFFIXES or audit_file.starts_like_one(file))
