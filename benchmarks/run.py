"""Print every speed ratio, each with its peer's time from the same run, as Markdown. All data here is synthetic."""

import argparse
import importlib
import logging
import os
import sys
import tempfile
import uuid
import warnings
from pathlib import Path

PARTS = {
    "loading": "storage",
    "evaluating": "storage",
    "matching": "storage",
    "from_files": "from_files",
    "ten_times": "storage",
    "queries": "queries",
    "pairs": "pairs",
    "inference": "inference",
    "panel": "panel",
    "floor": "floor",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--scale", type=float, default=1.0, help="the share of FACET's size")
    parser.add_argument("--work", type=Path, help="a folder in which to keep the generated files between runs")
    parser.add_argument("--rows", nargs="+", metavar="ROW", help="of the part floor, only the rows with these names")
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"choose parts from {', '.join(PARTS)}")

    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory(prefix="fairness-benchmarks-") as home:
        database = f"fairness_benchmarks_{uuid.uuid4().hex[:8]}"
        os.environ.update(
            FIFTYONE_DATABASE_DIR=f"{home}/db", FIFTYONE_DATABASE_NAME=database, FIFTYONE_PLUGINS_DIR=f"{home}/plugins"
        )
        os.environ.update(FIFTYONE_DO_NOT_TRACK="true", FIFTYONE_SHOW_PROGRESS_BARS="false")
        import fiftyone as fo

        logging.disable(logging.WARNING)
        work = options.work or Path(home) / "work"
        work.mkdir(parents=True, exist_ok=True)
        fo.list_datasets()
        try:
            for part in options.parts or PARTS:
                only = {"rows": options.rows} if part == "floor" else {}
                getattr(importlib.import_module(PARTS[part]), part)(work, options.scale, **only)
        finally:
            fo.core.odm.get_db_client().drop_database(database)


if __name__ == "__main__":
    main()
