"""A split's prepared features, as engines receive them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROWS_AT_ONCE = 256  # so that calls are never all widened to float64 for a sum


@dataclass(frozen=True, eq=False)
class Matrix:
    """Training rows, then test rows. There are no gaps, and every feature varies on the training rows."""

    values: NDArray[Any]  # int8 calls or float64
    train_rows: int
    seed: int = 0

    @property
    def features(self) -> int:
        return int(self.values.shape[1])

    @property
    def training(self) -> NDArray[Any]:
        return self.values[: self.train_rows]

    @cached_property
    def mean(self) -> NDArray[np.float64]:
        return self.training.mean(axis=0)

    @cached_property
    def sd(self) -> NDArray[np.float64]:
        squares = np.zeros(self.features)
        for start in range(0, self.train_rows, ROWS_AT_ONCE):
            deviations = self.training[start : start + ROWS_AT_ONCE] - self.mean
            squares += np.einsum("ij,ij->j", deviations, deviations)
        return np.sqrt(squares / self.train_rows)

    def centred(self, scale: bool, xp: Any = np) -> Any:
        """In float64, where `xp` keeps its arrays: narrowing first would lose a feature with a large offset."""
        centred = xp.asarray(self.values) - xp.asarray(self.mean)
        if scale:
            centred /= xp.asarray(self.sd)
        return centred
