"""A table as CSV in which no text can become a formula."""

import csv
import io
import re
from typing import Any

import pandas as pd

from fiftyone_fairness.core.values import plain

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def render(frame: pd.DataFrame) -> str:
    """With a byte-order mark, without which Excel does not read UTF-8."""
    buffer = io.StringIO()
    rows = [frame.columns, *frame.itertuples(index=False, name=None)]
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows([_cell(value) for value in row] for row in rows)
    return "\ufeff" + buffer.getvalue()


def _cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else plain(value)
