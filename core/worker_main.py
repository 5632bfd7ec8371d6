"""The script that a worker process starts from. It imports the package by path, as its folder may have any name."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location("fiftyone_fairness", Path(__file__).parents[1] / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("fiftyone_fairness.core.workers").serve(*map(int, sys.argv[1:]))
