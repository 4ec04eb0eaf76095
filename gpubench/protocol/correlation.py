"""Correlations between features, a tile at a time, so that no features x features matrix is ever held."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.threads import blocks, parallel_map

TILE = 512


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


def uncorrelated(training: NDArray[Any], limit: float) -> NDArray[np.bool_]:
    """Which columns to keep: each goes if its absolute correlation with an earlier one that stays is over `limit`."""
    keep = np.ones(training.shape[1], bool)
    if limit >= 1:
        return keep
    correlations = Correlations(np.ascontiguousarray(training.T))
    for block in blocks(len(keep), TILE):
        earlier = np.flatnonzero(keep[: block.start])
        tiles = [block, *(earlier[tile] for tile in blocks(len(earlier), TILE))]

        def close(tile: Any, block: slice = block) -> Any:
            pairs = np.abs(correlations.between(block, tile)) > limit
            return np.triu(pairs, 1) if tile is block else pairs.any(axis=1)

        within, *with_earlier = parallel_map(close, tiles)
        own = keep[block]
        own &= ~np.any(with_earlier, axis=0)
        for feature in np.flatnonzero(within.any(axis=1)):
            if own[feature]:
                own &= ~within[feature]
    return keep
