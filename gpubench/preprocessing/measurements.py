"""Steps for continuous features: filling gaps with the median, and taming values that would overflow a solver."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled
from gpubench._utils.storable import storable
from gpubench.solvers.stack import Range, Stack

EXTREME = 1e15  # of a range: solvers square values in float32, whose limit is 3e38
FARTHEST = 1e9  # training ranges


@storable
class MedianImputer(NamedTuple):
    columns: NDArray[np.intp]  # places in `Stack.all_columns`
    medians: NDArray[np.float64]

    def transform(self, stack: Stack) -> Stack:
        xp = stack.device.xp

        def fill(tile: slice) -> None:
            values = stack.all_columns[columns := xp.asarray(self.columns[tile])]
            stack.all_columns[columns] = xp.where(xp.isnan(values), xp.asarray(self.medians[tile, None]), values)

        stack.device.each(fill, stack.tiles(len(self.columns)))
        return replace(stack)


def fit_median_imputer(stack: Stack, every_feature: bool) -> MedianImputer:
    xp, (training, test) = stack.device.xp, stack.ranges
    columns = np.flatnonzero((training.gaps + test.gaps > 0) | every_feature)
    n_train = stack.n_train[columns // stack.shape.n_features]
    known = n_train - training.gaps.ravel()[columns].astype(int)

    def middle_pairs(tile: slice) -> NDArray[np.float64]:
        is_training = xp.asarray(is_filled(n_train[tile]))
        values = stack.all_columns[xp.asarray(columns[tile])][:, : is_training.shape[1]]
        rising = xp.sort(xp.where(is_training, values, np.inf), axis=1)
        places = np.column_stack([np.maximum(known[tile] - 1, 0), known[tile]]) // 2
        return stack.device.to_host(xp.take_along_axis(rising, xp.asarray(places), axis=1))

    pairs = np.vstack([np.empty((0, 2)), *stack.device.each(middle_pairs, stack.tiles(len(columns)))])
    return MedianImputer(columns, np.where(known > 0, (pairs / 2).sum(axis=1), 0))


@storable
class RangeGuard(NamedTuple):
    """Holds a test value within FARTHEST training ranges, then divides a feature in extreme units."""

    columns: NDArray[np.intp]  # places in `Stack.all_columns`
    limits: NDArray[np.float64]  # [3, columns, 1]: floor, ceiling and divisor

    def transform(self, stack: Stack) -> Stack:
        xp = stack.device.xp
        for tile in stack.tiles(len(self.columns)):
            columns, (floor, ceiling, divisor) = xp.asarray(self.columns[tile]), xp.asarray(self.limits[:, tile])
            stack.all_columns[columns] = xp.clip(stack.all_columns[columns], floor, ceiling) / divisor
        return replace(stack)


def fit_range_guard(stack: Stack, training: Range, test: Range | None) -> RangeGuard:
    """Given the test rows' range, it leaves alone the features that need nothing."""
    lowest, highest, divisor = training.lowest, training.highest, np.ones_like(training.lowest)
    with np.errstate(over="ignore"):
        floor, ceiling = lowest - FARTHEST * (highest - lowest), highest + FARTHEST * (highest - lowest)
    half_range, varies = highest / 2 - lowest / 2, (lowest < highest) & (stack.feature_index >= 0)
    extreme = varies & ((half_range > EXTREME) | (half_range < 1 / EXTREME))
    for matrix in np.flatnonzero(extreme.any(axis=1)).tolist():
        values = stack.device.to_host(stack.columns[matrix, :, : stack.n_train[matrix]])
        divisor[matrix, extreme[matrix]] = _powers_of_ten(values[extreme[matrix]])
    far = True if test is None else (test.lowest < floor) | (test.highest > ceiling)
    columns = np.flatnonzero(extreme | (varies & far))
    return RangeGuard(columns, np.stack([own.ravel()[columns, None] for own in (floor, ceiling, divisor)]))


def _powers_of_ten(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Those that bring each column's SD near 1.

    Columns of about the same size share one, so that a table in extreme units keeps its proportions.
    """
    size = np.abs(columns).max(axis=1)
    exponents = np.log10(size) + np.log10((columns / size[:, None]).std(axis=1))
    alike = np.abs(exponents[:, None] - (decades := np.unique(exponents.round()))) < np.log10(EXTREME) / 2
    shared = np.array([np.median(exponents[members]) for members in alike.T]).round()
    return 10.0 ** shared[decades.searchsorted(exponents.round())].clip(-323, 308)
