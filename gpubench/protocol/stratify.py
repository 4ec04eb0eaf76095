"""Dealing samples into parts, so that each class is shared out in proportion and no group is divided."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray


def deal(
    labels: NDArray[np.bool_], groups: NDArray[np.intp], luck: NDArray[np.float64], shares: Sequence[float]
) -> NDArray[np.intp]:
    """Each sample's part. `groups` are small integers, and a group's samples have the same `luck`."""
    size = int(groups.max()) + 1
    counts = np.bincount(2 * groups + labels, minlength=2 * size).reshape(size, 2)
    turn = np.zeros(size)
    turn[groups] = luck
    present = np.flatnonzero(counts.any(axis=1))
    return _deal_in_turn(
        counts / np.maximum(counts.sum(axis=0), 1), present[np.argsort(turn[present])], np.array(shares)
    )[groups]


@njit(cache=True, nogil=True)
def _deal_in_turn(sizes: NDArray[np.float64], order: NDArray[np.intp], shares: NDArray[np.float64]) -> NDArray[np.intp]:
    """Give each group to the part that most lacks its classes. `sizes` are shares of each class."""
    held, dealt = np.zeros((len(shares), 2)), np.zeros(2)
    parts = np.zeros(len(sizes), np.intp)
    for group in order:
        dealt[0], dealt[1] = dealt[0] + sizes[group, 0], dealt[1] + sizes[group, 1]
        best, most = 0, -np.inf
        for part in range(len(shares)):
            lack = 0.0
            for label in range(2):
                lack += sizes[group, label] * (shares[part] * dealt[label] - held[part, label])
            if lack > most + 1e-18:
                best, most = part, lack
        parts[group] = best
        held[best, 0], held[best, 1] = held[best, 0] + sizes[group, 0], held[best, 1] + sizes[group, 1]
    return parts
