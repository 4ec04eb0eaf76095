"""Rows against rows: products and distances.

The arithmetic is float64, on centred columns, in tiles of fixed shape; only the result is narrowed.
"""

from collections.abc import Callable
from typing import Any

from gpubench._utils.threads import blocks
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array
from gpubench.solvers.stack import Stack

TILE_ROWS = 256
ROUNDING = 1e-13  # of two rows' squared lengths: a smaller distance is that of duplicates

Finish = Callable[[Any, Array, Array], Array]


def pairwise_of(stack: Stack, scale: bool, finish: Finish, dtype: str) -> Array:
    """[matrices, training rows, all rows]. Among the training rows, one half is the other's mirror image."""
    device = stack.device
    out = device.aligned((len(stack), stack.shape.n_train, stack.shape.n_rows), dtype)

    def fill(matrix: int) -> None:
        X, n_train, own = stack.centred(matrix, scale), stack.n_train[matrix], out[matrix]
        lengths = squared_lengths(device, X)

        def fill_strip(tile: slice) -> None:
            later = slice(tile.start, len(X))
            own[tile, later] = finish(device.xp, X[tile] @ X[later].T, lengths[tile, None] + lengths[later])
            own[tile.stop : n_train, tile] = own[tile, tile.stop : n_train].T.copy()

        device.each(fill_strip, blocks(n_train, TILE_ROWS))

    device.each(fill, range(len(stack)))
    return out


def fill_pairwise(device: Device, left: Array, right: Array, finish: Finish, out: Array) -> None:
    """Write `finish(xp, products, sums of squared lengths)` into out[:len(left), :len(right)]."""
    right_lengths = squared_lengths(device, right)

    def fill(tile: slice) -> None:
        rows = left[tile]
        lengths = (rows * rows).sum(axis=1)[:, None] + right_lengths
        out[tile, : len(right)] = finish(device.xp, rows @ right.T, lengths)

    device.each(fill, blocks(len(left), TILE_ROWS))


def squared_lengths(device: Device, rows: Array) -> Array:
    lengths = device.xp.empty(len(rows))

    def measure(tile: slice) -> None:
        lengths[tile] = (rows[tile] * rows[tile]).sum(axis=1)

    device.each(measure, blocks(len(rows), TILE_ROWS))
    return lengths


def products(xp: Any, product: Array, lengths: Array) -> Array:
    return product


def squared_distances(xp: Any, product: Array, lengths: Array) -> Array:
    distances = lengths - 2 * product
    return xp.where(distances > ROUNDING * lengths, distances, 0)
