"""Dealing samples into parts, so that each class is shared out in proportion and no group is divided."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpubench.compile_cache import cached_njit


def deal(
    labels: NDArray[np.bool_], groups: NDArray[np.intp], luck: NDArray[np.float64], shares: Sequence[float]
) -> NDArray[np.intp]:
    """Each sample's part. `groups` are small integers, and a group's samples have the same `luck`."""
    size, positives = int(groups.max()) + 1, np.count_nonzero(labels)
    sizes = np.bincount(2 * groups + labels, minlength=2 * size).astype("f8")
    totals, parts = (max(len(labels) - positives, 1), max(positives, 1)), np.full(size, -1)
    _deal_in_turn(sizes, totals, groups[np.argsort(luck)], np.array(shares), np.zeros((len(shares), 2)), parts)
    return parts[groups]


@cached_njit
def _deal_in_turn(
    sizes: NDArray[np.float64],
    totals: tuple[int, int],
    order: NDArray[np.intp],
    shares: NDArray[np.float64],
    held: NDArray[np.float64],
    parts: NDArray[np.intp],
) -> None:
    """Give each group to the part that most lacks its classes, in shares of each class."""
    negatives, positives = 0.0, 0.0
    for group in order:
        if parts[group] >= 0:
            continue
        negative, positive = sizes[2 * group] / totals[0], sizes[2 * group + 1] / totals[1]
        negatives, positives, best, most = negatives + negative, positives + positive, 0, -np.inf
        for part, share in enumerate(shares):
            lack = negative * (share * negatives - held[part, 0]) + positive * (share * positives - held[part, 1])
            if lack > most + 1e-18:
                best, most = part, lack
        parts[group], held[best, 0], held[best, 1] = best, held[best, 0] + negative, held[best, 1] + positive
