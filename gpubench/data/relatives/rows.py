"""Passes over a large table of samples."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.threads import blocks, parallel_map

ROWS_AT_ONCE = 128  # few enough that what is made on the way stays in the cache


def by_rows(function: Callable[[NDArray[Any]], NDArray[Any]], values: NDArray[Any]) -> NDArray[Any]:
    """`function(values)` on all cores, for one that treats each row by itself."""
    of_none = function(values[:0])
    out = np.empty((len(values), *of_none.shape[1:]), of_none.dtype)

    def fill(rows: slice) -> None:
        out[rows] = function(values[rows])

    parallel_map(fill, blocks(len(values), ROWS_AT_ONCE))
    return out


def gaps_as_zero(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """In place."""
    values[np.isnan(values)] = 0
    return values
