"""A long column as its few distinct cells, so that each of them is looked at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


@dataclass(frozen=True, eq=False)
class Coded(Sequence[Any]):
    """A cell for each row. `codes` holds each row's position in `distinct`, in which two cells may be equal."""

    codes: NDArray[np.intp]
    distinct: Sequence[Any]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: Any) -> Any:
        return self.distinct[self.codes[row]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def map(self, change: Callable[[Any], Any]) -> "Coded":
        return Coded(self.codes, [change(cell) for cell in self.distinct])

    def to_array(self, dtype: DTypeLike = object) -> NDArray[Any]:
        return np.fromiter(self.distinct, dtype, len(self.distinct))[self.codes]

    def to_list(self) -> list[Any]:
        """Rows that hold a list each get their own."""
        cells = self.to_array().tolist()
        if any(isinstance(cell, list) for cell in self.distinct):
            return [list(cell) if isinstance(cell, list) else cell for cell in cells]
        return cells
