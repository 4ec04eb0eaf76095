"""Correlations between features, a tile at a time, so that no features x features matrix is ever held."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.threads import blocks, parallel_map

TILE = 512
SCREEN_MARGIN = 6  # unrelated features are this many times too far apart on the samples that screen
ROUNDING = 1e-4  # of the float32 screen


class Correlations:
    """Of the rows of a features x samples array. Sums of products of calls are exact, even in float32."""

    def __init__(self, by_feature: NDArray[Any]) -> None:
        self._calls = by_feature.dtype == np.int8
        self.mean = by_feature.mean(axis=1)
        self._values = by_feature if self._calls else by_feature - self.mean[:, None]
        self._offset = self.mean if self._calls else np.zeros_like(self.mean)
        squares = np.einsum("ij,ij->i", self._values, self._values, dtype="i4" if self._calls else "f8")
        self.sd = np.sqrt(np.maximum(squares / by_feature.shape[1] - self._offset**2, 0))
        self.inverse_sd = np.divide(1, self.sd, out=np.zeros_like(self.sd), where=self.sd > 0)

    def between(self, first: Any, second: Any) -> NDArray[np.float64]:
        """Both index features. A constant feature has correlation 0 with all."""
        left = self._numbers(first)
        products = (left @ (left if second is first else self._numbers(second)).T).astype("f8")
        products /= self._values.shape[1]
        products -= np.outer(self._offset[first], self._offset[second])
        products *= self.inverse_sd[first, None]
        products *= self.inverse_sd[second]
        return products

    def _numbers(self, features: Any) -> NDArray[Any]:
        return self._values[features].astype("f4" if self._calls else "f8", copy=False)


class CloseFinder:
    """Finds the pairs whose absolute correlation is over a limit, without computing most correlations.

    As unit vectors such a pair is close, up to sign, and is no further apart on a few of the samples than on all.
    So those few rule out nearly every pair, and can never rule out a close one.
    """

    def __init__(self, training: NDArray[Any], limit: float) -> None:
        self._correlations, self._limit = Correlations(np.ascontiguousarray(training.T)), limit
        few = training[:: max(int(1 / (SCREEN_MARGIN * (1 - limit))), 1)] - self._correlations.mean
        self._few = np.ascontiguousarray((few * (self._correlations.inverse_sd / len(training) ** 0.5)).T, "f4")
        self._halves = (np.einsum("ij,ij->i", self._few, self._few) - (1 - limit + ROUNDING)) / 2

    def between(self, first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.bool_]:
        products = np.abs(self._few[first] @ self._few[second].T)
        products -= self._halves[first, None]
        possible = products >= self._halves[second]
        rows, columns = np.flatnonzero(possible.any(axis=1)), np.flatnonzero(possible.any(axis=0))
        if len(rows):
            possible[np.ix_(rows, columns)] = (
                abs(self._correlations.between(first[rows], second[columns])) > self._limit
            )
        return possible


def uncorrelated(training: NDArray[Any], limit: float) -> NDArray[np.bool_]:
    """Which columns to keep: each goes if its absolute correlation with an earlier one that stays is over `limit`."""
    keep = np.ones(training.shape[1], bool)
    if limit >= 1:
        return keep
    finder = CloseFinder(training, limit)
    for block in blocks(len(keep), TILE):
        own, earlier = np.arange(block.start, block.stop), np.flatnonzero(keep[: block.start])
        tiles = [own, *(earlier[tile] for tile in blocks(len(earlier), TILE))]
        within, *with_earlier = parallel_map(partial(finder.between, own), tiles)
        for close in with_earlier:
            keep[block] &= ~close.any(axis=1)
        later = np.triu(within, 1)
        for feature in np.flatnonzero(later.any(axis=1)):
            if keep[own[feature]]:
                keep[block] &= ~later[feature]
    return keep
