"""Lists of unequal length, held as the rows of one array. Each row is filled from the left, and the rest is padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_filled(lengths: NDArray[np.integer], width: int = 0) -> NDArray[np.bool_]:
    """The mask of all but the padding. It is as wide as the longest list, unless `width` is given, and never empty."""
    return np.arange(width or lengths.max(initial=1), dtype="i4") < lengths[:, None]


def true_places(masks: NDArray[np.bool_]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Where each row is true, padded with 0; and how often."""
    counts = masks.sum(axis=1, dtype="i4")
    places = np.zeros((filled := is_filled(counts)).shape, "i4")
    places[filled] = np.broadcast_to(np.arange(masks.shape[1], dtype="i4"), masks.shape)[masks]
    return places, counts


def stacked(tables: Sequence[NDArray[Any]], padding: Any) -> NDArray[Any]:
    """The rows of all the tables, padded to the widest."""
    width = max(table.shape[1] for table in tables)
    return np.vstack([np.pad(own, [(0, 0), (0, width - own.shape[1])], constant_values=padding) for own in tables])


def runs(values: NDArray[Any] | Sequence[Any]) -> list[slice]:
    """The stretches of equal neighbours."""
    values = np.asarray(values)
    ends = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return list(map(slice, ends[:-1], ends[1:])) if len(values) else []
