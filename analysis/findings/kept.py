"""What a search leaves to be kept with a stored audit, so that the next reader need not search again."""

import hashlib
import json
import zlib
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import scipy

from fiftyone_fairness.analysis.findings.search import Test
from fiftyone_fairness.analysis.outcomes import Outcomes
from fiftyone_fairness.analysis.results import Gap


class Shelf(Protocol):
    """Bytes by name, which belong to one table that never changes."""

    def load(self, name: str, edition: str) -> bytes | None:
        """None unless they were saved under this edition."""

    def save(self, name: str, edition: str, content: bytes) -> None: ...


@dataclass(frozen=True)
class Searched:
    """`notable` are the tests that survive, or that would but for those who have no prediction."""

    n_tests: int
    notable: list[Test]
    findings: pd.DataFrame


def _digest_of_code() -> str:
    package = Path(__file__).parents[2]
    digest = hashlib.sha256(f"{np.__version__} {scipy.__version__} {pd.__version__}".encode())
    for path in sorted([*package.glob("analysis/**/*.py"), *package.glob("core/*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()


EDITION = _digest_of_code()
"""What was kept by any other code is searched anew. It is taken on import, so that it is that of the running code."""


def encode(searched: Searched) -> bytes:
    tests = [{**vars(test), "metric": test.metric.name, "gap": astuple(test.gap)} for test in searched.notable]
    columns = {name: [str(cells.dtype), cells.tolist()] for name, cells in searched.findings.items()}
    content = {"n_tests": searched.n_tests, "notable": tests, "findings": columns}
    return zlib.compress(json.dumps(content, default=np.generic.item).encode())


def decode(data: bytes, table: Outcomes) -> Searched:
    content = json.loads(zlib.decompress(data))
    tests = [_test(fields, table) for fields in content["notable"]]
    columns = {name: pd.Series(cells, dtype=dtype) for name, (dtype, cells) in content["findings"].items()}
    return Searched(content["n_tests"], tests, pd.DataFrame(columns))


def _test(fields: dict[str, Any], table: Outcomes) -> Test:
    fields["metric"] = table.metric(fields["metric"])
    fields["gap"] = Gap(*fields["gap"])
    return Test(**fields)
