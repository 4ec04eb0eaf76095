"""The layout of matrices for growing trees.

A node tries `mtry` neighbouring features, from a random start, in one of several random orders of the features.
Each node's features are thus a uniform random subset, as in any random forest, but lie side by side in memory:
one load brings a row's calls at all of them. If none can split the node, it goes on until one does.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gpubench.matrix import Matrix
from gpubench.solvers.device import Device
from gpubench.solvers.team import Array

GROVES = 8  # tasks to a forest, and the fewest orders
MOST_ORDERS = 64
WINDOW = 64  # features counted at once
CODES = (0x00, 0x01, 0x11)  # a call's low half counts "1 or more" and its high half "2", so bytes can be summed


class Table(NamedTuple):
    """The matrices, laid out for trees."""

    values: Array  # calls: uint8 [matrices, orders, rows + a row of zeros, features + WINDOW], in order, wrapped
    # otherwise: float64 [matrices, 1, features, rows]
    orders: Array  # uint32 [matrices, orders, features]
    order_count: Array  # int32 [matrices]
    ranks: Array  # uint32 [matrices, features, training rows]; not used for calls
    levels: Array  # int32 [matrices, features]: the number of ranks


def table_of_numbers(device: Device, matrices: Sequence[Matrix], columns: Array, ranks: Array, levels: Array) -> Table:
    orders = _orders(matrices, [MOST_ORDERS] * len(matrices))
    return Table(
        columns[:, None], device.xp.asarray(orders), device.xp.full(len(orders), MOST_ORDERS, "i4"), ranks, levels
    )


def table_of_calls(device: Device, matrices: Sequence[Matrix]) -> Table:
    xp, counts = device.xp, [order_count(matrix.features) for matrix in matrices]
    orders, rows = xp.asarray(_orders(matrices, counts)), max(len(matrix.values) for matrix in matrices)
    values = xp.zeros((*orders.shape[:2], rows + 1, orders.shape[2] + WINDOW), "u1")
    for place, matrix in enumerate(matrices):
        _lay_out(device, matrix, orders[place, : counts[place]], values[place])
    return Table(values, orders, xp.asarray(counts, "i4"), xp.zeros((1, 1, 1), "u4"), xp.zeros((1, 1), "i4"))


def order_count(markers: int) -> int:
    """Each order costs a copy of the calls. Few markers offer few starts, so they get more orders."""
    return min(GROVES * -(-1024 // markers), MOST_ORDERS)


def _orders(matrices: Sequence[Matrix], counts: Sequence[int]) -> Array:
    orders = np.zeros((len(matrices), max(counts), max(matrix.features for matrix in matrices)), "u4")
    shuffled = cache(_shuffled)  # one turn's matrices share a seed
    for own, matrix, count in zip(orders, matrices, counts, strict=True):
        own[:count, : matrix.features] = shuffled(matrix.seed, count, matrix.features)
    return orders


def _shuffled(seed: int, count: int, features: int) -> Array:
    return np.random.default_rng(seed).permuted(np.tile(np.arange(features, dtype="u4"), (count, 1)), axis=1)


def _lay_out(device: Device, matrix: Matrix, orders: Array, out: Array) -> None:
    xp, (rows, features) = device.xp, matrix.values.shape
    coded, wrapped = xp.asarray(CODES, "u1")[xp.asarray(matrix.values)], xp.arange(features + WINDOW) % features

    def copy(order: int) -> None:
        out[order, :rows, : len(wrapped)] = coded.take(orders[order][wrapped], axis=1)

    device.each(copy, range(len(orders)))
