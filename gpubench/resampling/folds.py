"""Assigning samples to folds, so that each stratum is shared out in proportion and no group is divided."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled
from gpubench._utils.compile_cache import cached_njit


def assign_folds(
    strata: NDArray[np.integer], n_strata: int, uniform: NDArray[np.float64], lengths: Any, shares: Sequence[float]
) -> NDArray[np.int32]:
    """Each sample's fold, in each line of samples; -1 for padding. A group is the samples with one `uniform`."""
    order = np.argsort(np.where(is_filled(lengths, uniform.shape[1]), uniform, np.inf))
    folds = np.full(order.shape, -1, "i4")
    _assign_in_order(
        np.ascontiguousarray(strata), n_strata, uniform, order, lengths.astype("i4"), np.array(shares), folds
    )
    return folds


@cached_njit
def _assign_in_order(
    strata: Any, n_strata: int, uniform: Any, order: Any, lengths: Any, shares: Any, folds: Any
) -> None:
    """Give each group in turn to the fold that most lacks its strata. Amounts are shares of each stratum."""
    for line in range(len(order)):
        totals, group, seen = np.zeros(n_strata), np.zeros(n_strata), np.zeros(n_strata)
        held, first = np.zeros((len(shares), n_strata)), 0
        for row in range(lengths[line]):
            totals[strata[line, row]] += 1
        for place in range(lengths[line]):
            group[strata[line, order[line, place]]] += 1
            if place + 1 < lengths[line] and uniform[line, order[line, place + 1]] == uniform[line, order[line, place]]:
                continue
            for stratum in range(n_strata):
                group[stratum] /= max(totals[stratum], 1)
                seen[stratum] += group[stratum]
            best, most = 0, -np.inf
            for fold in range(len(shares)):
                lack = 0.0
                for stratum in range(n_strata):
                    lack += group[stratum] * (shares[fold] * seen[stratum] - held[fold, stratum])
                if lack > most + 1e-18:
                    best, most = fold, lack
            for stratum in range(n_strata):
                held[best, stratum] += group[stratum]
                group[stratum] = 0
            for member in range(first, place + 1):
                folds[line, order[line, member]] = best
            first = place + 1
