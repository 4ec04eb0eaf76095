"""Rows against rows: products, distances and rankings.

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


def pairwise_of(stack: Stack, scale: bool, finish: Finish, dtype: str, by_training_row: bool = True) -> Array:
    """[matrices, training rows, all rows], or with the last two axes swapped."""
    shape = (stack.shape.n_train, stack.shape.n_rows)
    out = stack.device.aligned((len(stack), *(shape if by_training_row else shape[::-1])), dtype)

    def fill(matrix: int) -> None:
        centred = stack.centred(matrix, scale)
        training = centred[: stack.n_train[matrix]]
        left, right = (training, centred) if by_training_row else (centred, training)
        fill_pairwise(stack.device, left, right, finish, out[matrix])

    stack.device.each(fill, range(len(stack)))
    return out


def fill_pairwise(device: Device, left: Array, right: Array, finish: Finish, out: Array) -> None:
    """Write `finish(xp, products, sums of squared lengths)` into out[:len(left), :len(right)]."""
    right_lengths = device.xp.empty(len(right))

    def measure(tile: slice) -> None:
        right_lengths[tile] = (right[tile] * right[tile]).sum(axis=1)

    def fill(tile: slice) -> None:
        rows = left[tile]
        lengths = (rows * rows).sum(axis=1)[:, None] + right_lengths
        out[tile, : len(right)] = finish(device.xp, rows @ right.T, lengths)

    device.each(measure, blocks(len(right), TILE_ROWS))
    device.each(fill, blocks(len(left), TILE_ROWS))


def products(xp: Any, product: Array, lengths: Array) -> Array:
    return product


def squared_distances(xp: Any, product: Array, lengths: Array) -> Array:
    distances = lengths - 2 * product
    return xp.where(distances > ROUNDING * lengths, distances, 0)


def rankings(xp: Any, product: Array, lengths: Array) -> Array:
    """The right-hand rows from nearest to farthest; equal distances go to the earlier row."""
    bits = squared_distances(xp, product, lengths).astype("f4").view("i4").astype("i8")
    return xp.sort((bits << 32) | xp.arange(bits.shape[1]), axis=1) & 0xFFFFFFFF
