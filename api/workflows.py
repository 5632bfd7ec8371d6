"""Finding the user's workflows by name, for the App, the command and reruns. An audit never stores code."""

import functools
import importlib.util
import inspect
import os
from pathlib import Path
from typing import Any

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.evaluators.custom import Workflow

VARIABLE = "FAIRNESS_WORKFLOWS"
_used: dict[str, Workflow] = {}


def known() -> dict[str, Workflow]:
    """Those in the files that `FAIRNESS_WORKFLOWS` lists, and those that this process has run."""
    paths = [Path(path).expanduser() for path in os.environ.get(VARIABLE, "").split(os.pathsep) if path]
    for path in paths:
        if not path.is_file():
            raise FairnessError(f"{VARIABLE} names {path}, which is not a file. Give the path of a Python file.")
    return {own.name: own for path in paths for own in _in_file(path, path.stat().st_mtime_ns)} | _used


def resolve(task: Any) -> Workflow | None:
    """The workflow that a `task` is or names, if any."""
    if isinstance(task, str) or task is None:
        return known().get(task or "")
    workflow = task if isinstance(task, Workflow) else Workflow(task)
    _used[workflow.name] = workflow
    return workflow


@functools.cache
def _in_file(path: Path, version: int) -> list[Workflow]:
    """A file's `Workflow` objects or, if it has none, its own public functions."""
    spec = importlib.util.spec_from_file_location(f"fairness_workflows_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise FairnessError(f"{VARIABLE} names {path}, which is not a Python file.")
    module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise FairnessError(f"{path} raised {type(error).__name__}: {error}. Correct that file.") from error
    public = [value for name, value in vars(module).items() if not name.startswith("_")]
    functions = [own for own in public if inspect.isfunction(own) and own.__module__ == spec.name]
    return [own for own in public if isinstance(own, Workflow)] or list(map(Workflow, functions))
