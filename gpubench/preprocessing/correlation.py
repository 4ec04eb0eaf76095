"""Correlations between features, a tile at a time, so that no features x features matrix is ever held."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import runs
from gpubench._utils.threads import blocks
from gpubench.solvers.backends.team import Array
from gpubench.solvers.stack import Stack

LEAST_TILE = 512  # features
SCREEN_MARGIN = 6  # unrelated features are this many times too far apart on the samples that screen
ROUNDING = 1e-4  # of the float32 screen


class Correlations:
    """Of the rows of a features x samples array. Sums of products of calls are exact, even in float32."""

    def __init__(self, xp: Any, columns: Array) -> None:
        self._calls = columns.dtype == np.int8
        self.mean = columns.sum(axis=1, dtype="i4" if self._calls else "f8") / columns.shape[1]
        self._values = columns if self._calls else columns - self.mean[:, None]
        self._offset = self.mean if self._calls else xp.zeros_like(self.mean)
        squares = (self._values * self._values).sum(axis=1, dtype="i4" if self._calls else "f8")
        self.sd = xp.sqrt(xp.maximum(squares / columns.shape[1] - self._offset**2, 0))
        self.inverse_sd = 1 / xp.where(self.sd > 0, self.sd, np.inf)

    def between(self, first: Any, second: Any) -> Array:
        """Both index features. A constant feature has correlation 0 with all."""
        left = self._numbers(first)
        products = (left @ (left if second is first else self._numbers(second)).T).astype("f8")
        products /= self._values.shape[1]
        products -= self._offset[first, None] * self._offset[second]
        products *= self.inverse_sd[first, None]
        products *= self.inverse_sd[second]
        return products

    def _numbers(self, features: Any) -> Array:
        return self._values[features].astype("f4" if self._calls else "f8", copy=False)


class CloseFinder:
    """Finds the pairs whose absolute correlation is over a limit, without computing most correlations.

    As unit vectors such a pair is close, up to sign, and is no further apart on a few of the samples than on all.
    So those few rule out nearly every pair, and can never rule out a close one.
    """

    def __init__(self, xp: Any, columns: Array, limit: float) -> None:
        self._xp, self._correlations, self._limit = xp, Correlations(xp, columns), limit
        few = columns[:, :: max(int(1 / (SCREEN_MARGIN * (1 - limit))), 1)] - self._correlations.mean[:, None]
        self._few = (few * (self._correlations.inverse_sd[:, None] / columns.shape[1] ** 0.5)).astype("f4")
        self._halves = ((self._few * self._few).sum(axis=1) - (1 - limit + ROUNDING)) / 2

    def between(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The features of each close pair, sorted by that of `first`."""
        products = self._xp.abs(self._few[first] @ self._few[second].T)
        products -= self._halves[first, None]
        possible = products >= self._halves[second]
        first, second = first[possible.any(axis=1)], second[possible.any(axis=0)]
        if not len(first):
            return first, second
        rows, columns = self._xp.nonzero(self._xp.abs(self._correlations.between(first, second)) > self._limit)
        return first[rows], second[columns]


def stand_ins(stack: Stack, limit: float) -> NDArray[np.intp]:
    """For each feature, an earlier one that stays and whose absolute correlation with it is over `limit`; or -1."""
    found = np.full(stack.feature_index.shape, -1)
    if limit < 1:
        stack.device.each(lambda matrix: _find_stand_ins(stack, matrix, limit, found[matrix]), range(len(stack)))
    return found


def _find_stand_ins(stack: Stack, matrix: int, limit: float, found: NDArray[np.intp]) -> None:
    device, xp, side = stack.device, stack.device.xp, max(LEAST_TILE, math.isqrt(stack.device.tile))
    finder = CloseFinder(xp, stack.columns_of(matrix)[:, : stack.n_train[matrix]], limit)
    for block in blocks(int(stack.n_features[matrix]), side):
        own, earlier = xp.arange(block.start, block.stop), xp.asarray(np.flatnonzero(found[: block.start] < 0))
        tiles = [own, *(earlier[tile] for tile in blocks(len(earlier), side))]
        within, *with_earlier = device.each(partial(finder.between, own), tiles)
        for close, stays in reversed(with_earlier):  # so that the earliest stands
            found[device.to_host(close)[::-1]] = device.to_host(stays)[::-1]
        first, second = map(device.to_host, within)
        first, second = first[first < second], second[first < second]
        for run in runs(first):
            if found[stays := first[run.start]] < 0:
                found[second[run][found[second[run]] < 0]] = stays
